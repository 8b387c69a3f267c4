#include "lib/salvage/pairing.h"

typedef struct trk_party_count {
    trk_party party;
    uint64_t total, before; /* before the first gap */
    uint64_t after, epoch;  /* those of the latest epoch */
} party_count;

typedef struct trk_agreement {
    uint64_t partners, seen;
    uint64_t front, back, least, most; /* over the partners */
    uint64_t witnessed;                /* the least total of a partner without a gap */
} agreement;

static uint64_t party_key(const trk_party *party)
{
    return trk_hash_u64(party->name) ^ party->partner;
}

uint64_t trk_roll_count(trk_roll *roll, const trk_party *party)
{
    uint64_t *position = trk_map_slot_for(&roll->position_of, party_key(party));

    if (position && !*position && trk_vec_push(&roll->counts, (party_count){ .party = *party }))
        *position = roll->counts.count;
    if (!position || !*position) {
        roll->failed = true;
        return 0;
    }

    party_count *count = &roll->counts.items[*position - 1];
    count->before += roll->epoch == 0;
    count->after = count->epoch == roll->epoch ? count->after + 1 : 1;
    count->epoch = roll->epoch;
    return count->total++;
}

void trk_roll_free(trk_roll *roll)
{
    trk_vec_free(&roll->counts);
    trk_map_free(&roll->position_of);
}

/* NULL if memory runs out. */
static agreement *agreement_for(trk_pairing *pairing, const trk_defs *defs, const trk_party *party)
{
    uint64_t *position = trk_map_slot_for(&pairing->position_of, party->name);
    agreement fresh = { .partners = 2,
                        .front = UINT64_MAX,
                        .back = UINT64_MAX,
                        .least = UINT64_MAX,
                        .witnessed = UINT64_MAX };

    if (!position || *position)
        return position ? &pairing->agreements.items[*position - 1] : NULL;
    if (party->series.family != TRK_NONE) {
        if (!trk_series_members(defs, party->series, &pairing->members))
            return NULL;
        fresh.partners = pairing->members.count;
    }
    if (!trk_vec_push(&pairing->agreements, fresh))
        return NULL;
    *position = pairing->agreements.count;
    return &pairing->agreements.items[*position - 1];
}

bool trk_pairing_add(trk_pairing *pairing, const trk_defs *defs, const trk_roll *roll,
                     bool finished)
{
    for (size_t i = 0; i < roll->counts.count; i++) {
        const party_count *count = &roll->counts.items[i];
        agreement *a = agreement_for(pairing, defs, &count->party);
        if (!a || !trk_map_put(&pairing->totals, party_key(&count->party), count->total))
            return false;
        a->seen++;
        a->front = TRK_MIN(a->front, count->before);
        a->back = TRK_MIN(a->back, finished && count->epoch == roll->epoch ? count->after : 0);
        a->least = TRK_MIN(a->least, count->total);
        a->most = TRK_MAX(a->most, count->total);
        if (roll->epoch == 0)
            a->witnessed = TRK_MIN(a->witnessed, count->total);
        pairing->has_unexplained_loss |= a->witnessed < a->most;
    }
    return true;
}

bool trk_pairing_keeps(const trk_pairing *pairing, const trk_party *party, uint64_t ordinal)
{
    const uint64_t *position = trk_map_find(&pairing->position_of, party->name);
    const uint64_t *total = trk_map_find(&pairing->totals, party_key(party));

    if (!position || !total)
        return false;

    const agreement *a = &pairing->agreements.items[*position - 1];
    return a->seen == a->partners &&
           ((a->witnessed != UINT64_MAX && a->least == a->most) || ordinal < a->front ||
            *total - ordinal <= TRK_MIN(a->back, a->least - a->front));
}

void trk_pairing_free(trk_pairing *pairing)
{
    trk_vec_free(&pairing->agreements);
    trk_map_free(&pairing->position_of);
    trk_map_free(&pairing->totals);
    trk_vec_free(&pairing->members);
}
