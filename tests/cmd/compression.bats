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

@test "zeros may follow the end, as bsdtar writes them to a pipe, and nothing else may" {
    tconv "$DATA/demo" >t.txt
    for option in --gzip --zstd --xz; do
        bsdtar -c $option -f - -C "$DATA" demo | cat >padded
        [ "$(tail -c 16 padded | tr -d '\0' | wc -c)" -eq 0 ]
        tconv padded | cmp - t.txt
    done
    for tool in gzip zstd; do
        { $tool -c t.txt && head -c 300000 /dev/zero; } | tee padded | tconv | cmp - t.txt
        echo junk >>padded
        fails_with "damaged $tool data" tconv padded -t null
    done
}

@test "the window of zstd may be as large as --memory" {
    tconv "$DATA/demo" | tee t.txt | zstd -q --long=29 >29.zst
    tconv "$DATA/demo" | zstd -q --long=31 >31.zst
    tconv 29.zst | cmp - t.txt
    fails_with 'larger than the 256 MiB that --memory allows' tconv 29.zst --memory 500M
    fails_with 'larger than the 512 MiB that --memory allows' tconv 31.zst
    tconv 31.zst --memory 2G | cmp - t.txt
    tconv "$DATA/demo" | zstd -19 | tconv --memory 1M | cmp - t.txt
}

@test "another compression is named as the cause" {
    tconv "$DATA/demo" >t.txt
    for tool in xz bzip2 lz4 lzma; do
        $tool -c t.txt >packed
        fails_with "packed: byte 0: this is compressed with $tool" tconv packed
        fails_with "compressed with $tool" tinfo -f text <packed
    done
    bsdtar -cjf t.tar.bz2 t.txt
    fails_with 'compressed with bzip2' tconv t.tar.bz2
    fails_with 'cannot be written with xz' tconv t.txt u.txt.xz
}

@test "a report is never plain text under the name of a compressed file" {
    fails_with 'r.xz: a report cannot be written with xz' tanalyze "$DATA/demo" -t json -o r.xz
    fails_with 'with tar or zip' tinfo "$DATA/demo" -t text -o r.tar.gz
    fails_with 'with tar or zip' tcheck "$DATA/demo" -t text -o r.zip
    run ! ls r.*
}

@test "standard streams may be non-blocking" {
    cat >slowly.py <<'END'
import fcntl, os, subprocess, sys, time
data = sys.stdin.buffer.read()
(stdin, feed), (drain, stdout) = os.pipe(), os.pipe()
os.set_blocking(stdin, False)
os.set_blocking(stdout, False)
fcntl.fcntl(feed, fcntl.F_SETPIPE_SZ, 1 << 20)
filled = os.write(stdout, bytes(1 << 20))
child = subprocess.Popen(sys.argv[1:], stdin=stdin, stdout=stdout, stderr=stdout)
os.close(stdout)
time.sleep(0.1)
os.write(feed, data)
os.close(feed)
time.sleep(0.1)
sys.stdout.buffer.write(os.fdopen(drain, "rb").read()[filled:])
sys.exit(child.wait())
END
    tconv "$DATA/demo" >t.txt
    for command in tconv tinfo 'tconv --help' 'tfilter --ranks 0 -t null'; do
        # shellcheck disable=SC2086 # with its options
        python3 slowly.py $command <t.txt >got
        $command < <(cat t.txt) >want 2>&1
        [ -s want ]
        cmp got want
    done
}
