#!/usr/bin/env bats

load common

TOOLS=(gz:gzip zst:zstd)

# The suffixes of the formats that read and write a single file.
single_file_suffixes() {
    tconv --list-formats | awk '$2 == "yes" && $3 == "yes" && $4 ~ /^\./ && $4 !~ /otf/ { print $4 }'
}

@test "the suffix compresses any single file, as gzip and zstd see it" {
    single_file_suffixes | grep -x .txt
    for suffix in $(single_file_suffixes); do
        tconv -q "$DATA/demo" "t$suffix"
        tconv "t$suffix" >want
        for tool in "${TOOLS[@]}"; do
            tconv -q "$DATA/demo" "t$suffix.${tool%:*}"
            "${tool#*:}" -dc "t$suffix.${tool%:*}" | cmp - "t$suffix"
            tconv "t$suffix.${tool%:*}" | cmp - want
        done
    done
    zstd -l t.txt.zst | grep XXH64
}

@test "compression is recognised by content, in a file and in a pipe" {
    for suffix in $(single_file_suffixes); do
        tconv -q "$DATA/demo" "t$suffix"
        tconv "t$suffix" >want
        for tool in gzip zstd; do
            $tool -c "t$suffix" >nameless
            tconv nameless | cmp - want
            $tool -c "t$suffix" | tconv | cmp - want
        done
    done
}

@test "streams that follow each other are one" {
    tconv "$DATA/demo" >t.txt
    for tool in gzip zstd; do
        { head -c 5000 t.txt | $tool && tail -c +5001 t.txt | $tool; } | tconv | cmp - t.txt
    done
}

@test "--level trades time for size, and the threads change no byte" {
    for suffix in gz zst; do
        tconv "$DATA/demo" --level 1 fast.txt.$suffix
        tconv "$DATA/demo" --level 9 -j1 small.txt.$suffix
        tconv "$DATA/demo" --level 9 -j4 again.txt.$suffix
        [ "$(wc -c <small.txt.$suffix)" -lt "$(wc -c <fast.txt.$suffix)" ]
        cmp small.txt.$suffix again.txt.$suffix
    done
    tconv "$DATA/demo" --level 19 t.txt.zst
    fails_with 'from 1 to 9' tconv "$DATA/demo" --level 10 t.txt.gz
    fails_with "--level '0'" tconv "$DATA/demo" --level 0 u.txt.zst
}

@test "truncation and a changed byte are errors, up to the last checksum" {
    for suffix in $(single_file_suffixes); do
        tconv -q "$DATA/demo" "t$suffix"
        for tool in gzip zstd; do
            $tool -c "t$suffix" >good
            size=$(wc -c <good)
            for offset in 30 $((size / 2)) $((size - 6)) $((size - 1)); do
                fails_with 'standard input' tconv -o out.txt < <(head -c $offset good)
                cp good bad
                poke bad $offset "$(printf %02x $(($(od -An -tu1 -j$offset -N1 bad) ^ 16)))"
                fails_with 'tconv: bad' tconv bad -o out.txt
            done
        done
    done
    [ ! -e out.txt ]
}
