#include "lib/salvage/pairing.h"

/* One partner's part of a series. */
typedef struct {
    uint64_t end;         /* of its runs */
    uint64_t total;       /* of its groups */
    uint64_t front, back; /* those before its first gap, and after its last */
    bool has_gap;
} part;

/* The same over all partners. */
typedef struct {
    uint64_t partners;
    uint64_t front, back, least, most;
    uint64_t least_without_gap;
} agreement;

static part read_part(const trk_pairing *pairing, trk_partners *series, uint64_t first)
{
    trk_group_run start = trk_partners_run(series, first), run;
    uint64_t last_epoch = pairing->last_epochs[start.location];
    part p = { .end = first, .has_gap = last_epoch != 0 };

    for (; p.end < series->count; p.end++) {
        if ((run = trk_partners_run(series, p.end)).partner != start.partner)
            break;
        p.total += run.count;
        p.front += run.value >> 2 == 0 ? run.count : 0;
        p.back += run.value >> 2 == last_epoch ? run.count : 0;
    }
    return p;
}

static agreement compare_parts(const trk_pairing *pairing, trk_partners *series)
{
    agreement a = { 0, UINT64_MAX, UINT64_MAX, UINT64_MAX, 0, UINT64_MAX };

    for (part p = { 0 }; p.end < series->count; a.partners++) {
        p = read_part(pairing, series, p.end);
        a.front = TRK_MIN(a.front, p.front);
        a.back = TRK_MIN(a.back, p.back);
        a.least = TRK_MIN(a.least, p.total);
        a.most = TRK_MAX(a.most, p.total);
        if (!p.has_gap)
            a.least_without_gap = TRK_MIN(a.least_without_gap, p.total);
    }
    a.back = TRK_MIN(a.back, a.least - a.front);
    return a;
}

static uint64_t expected_partners(trk_pairing *pairing, trk_partners *series)
{
    trk_match_key key = trk_partners_run(series, 0).key;

    if (key.series == TRK_SERIES_OF_MESSAGES || key.series >= TRK_SERIES_OF_LIFETIME)
        return 2;
    trk_spill_expect(&series->spill, trk_key_members(pairing->defs, key, &pairing->members));
    return pairing->members.count;
}

void trk_pair_series(void *self, trk_partners *series)
{
    agreement a = compare_parts(self, series);
    uint64_t unexplained = a.least_without_gap < a.most ? TRK_UNEXPLAINED : 0;

    if (a.partners != expected_partners(self, series))
        a.front = a.back = 0;
    else if (a.least_without_gap == a.most && a.least == a.most)
        return;
    for (uint64_t i = 0; i < series->count;) {
        for (part p = read_part(self, series, i); i < p.end; i++) {
            trk_group_run run = trk_partners_run(series, i);
            uint64_t end = TRK_MIN(run.ordinal + run.count, p.total - a.back);
            for (uint64_t at = TRK_MAX(run.ordinal, a.front); at < end; at++)
                trk_partners_give(series, &run, at - run.ordinal, (run.value & 3) | unexplained);
        }
    }
}
