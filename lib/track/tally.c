#include "lib/track/tally.h"

uint32_t trk_tally_number(trk_tally *tally, const void *key)
{
    if (!trk_vec_reserve(&tally->counts, 1))
        return TRK_NONE;

    uint32_t number = trk_intern_add(&tally->keys, key, TRK_TALLY_KEY_SIZE);
    if (number == tally->counts.count)
        tally->counts.items[tally->counts.count++] = (trk_counts){ 0 };
    return number;
}

trk_counts trk_tally_get(const trk_tally *tally, const void *key)
{
    uint32_t number = trk_intern_find(&tally->keys, key, TRK_TALLY_KEY_SIZE);

    return number == TRK_NONE ? (trk_counts){ 0 } : tally->counts.items[number];
}

bool trk_tally_add(trk_tally *to, const trk_tally *from)
{
    for (size_t i = 0; i < from->counts.count; i++) {
        uint32_t number = trk_tally_number(to, trk_tally_key(from, i));
        if (number == TRK_NONE)
            return false;
        to->counts.items[number].of[0] += from->counts.items[i].of[0];
        to->counts.items[number].of[1] += from->counts.items[i].of[1];
    }
    return true;
}

void trk_tally_free(trk_tally *tally)
{
    trk_intern_free(&tally->keys);
    trk_vec_free(&tally->counts);
}
