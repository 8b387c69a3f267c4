# The trk and text files that released versions wrote still give the events that those listed.

load common

@test "each released trk file equals its listing" {
    needs_shared
    for trace in "$TRACES"/released/*/*.trk; do
        gzip -dc "${trace%.trk}.listing.gz" >want
        grep -q '^ENTER' want
        tconv -q "$trace" -t otf2-print | diff want -
    done
}

@test "each released text file equals its listing, apart from the ids of definitions" {
    needs_shared
    without_ids() { sed -E 's/<[0-9]+>/<>/g'; }
    for trace in "$TRACES"/released/*/*.txt.gz; do
        gzip -dc "${trace%.txt.gz}.listing.gz" | without_ids >want
        grep -q '^ENTER' want
        tconv -q "$trace" -t otf2-print | without_ids | diff want -
    done
}
