#include "lib/track/ordinals.h"

#include <string.h>

/* The position of the first run that ends after this word. */
static size_t find_run(const trk_ordinals *set, uint64_t word)
{
    size_t low = 0, high = set->count;

    if (high && set->items[high - 1].first <= word)
        low = high - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->items[middle].end <= word)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool trk_ordinals_has(const trk_ordinals *set, uint64_t ordinal)
{
    size_t at = find_run(set, ordinal / 64);

    return at < set->count && set->items[at].first <= ordinal / 64 &&
           set->items[at].bits >> ordinal % 64 & 1;
}

bool trk_ordinals_overlap(const trk_ordinals *a, const trk_ordinals *b)
{
    for (size_t i = 0, k = 0; i < a->count && k < b->count;) {
        trk_ordinal_run x = a->items[i], y = b->items[k];
        if (x.first < y.end && y.first < x.end && x.bits & y.bits)
            return true;
        i += x.end <= y.end;
        k += y.end <= x.end;
    }
    return false;
}

/* There is room for it. */
static void insert_run(trk_ordinals *set, size_t at, trk_ordinal_run run)
{
    memmove(set->items + at + 1, set->items + at, (set->count++ - at) * sizeof run);
    set->items[at] = run;
}

static void join_with_next(trk_ordinals *set, size_t at)
{
    trk_ordinal_run *run = &set->items[at];

    if (at + 1 >= set->count || run->end != run[1].first || run->bits != run[1].bits)
        return;
    run->end = run[1].end;
    memmove(run + 1, run + 2, (--set->count - at - 1) * sizeof *run);
}

bool trk_ordinals_add(trk_ordinals *set, uint64_t ordinal)
{
    uint64_t word = ordinal / 64;
    size_t at = find_run(set, word);

    if (!trk_vec_reserve(set, 2))
        return false;
    if (at == set->count || set->items[at].first > word)
        insert_run(set, at, (trk_ordinal_run){ word, word + 1, 0 });

    trk_ordinal_run old = set->items[at];
    set->items[at] = (trk_ordinal_run){ word, word + 1, old.bits | (uint64_t)1 << ordinal % 64 };
    if (old.end > word + 1)
        insert_run(set, at + 1, (trk_ordinal_run){ word + 1, old.end, old.bits });
    if (old.first < word)
        insert_run(set, at++, (trk_ordinal_run){ old.first, word, old.bits });
    join_with_next(set, at);
    if (at > 0)
        join_with_next(set, at - 1);
    return true;
}

/* The bits of a set at the word piece->first, which only rises. Lowers piece->end to where they
 * change. */
static uint64_t bits_at(const trk_ordinals *set, size_t *at, trk_ordinal_run *piece)
{
    while (*at < set->count && set->items[*at].end <= piece->first)
        ++*at;
    if (*at == set->count)
        return 0;

    trk_ordinal_run run = set->items[*at];
    bool inside = run.first <= piece->first;
    piece->end = TRK_MIN(piece->end, inside ? run.end : run.first);
    return inside ? run.bits : 0;
}

bool trk_ordinals_unite(trk_ordinals *set, const trk_ordinals *other)
{
    trk_ordinals both = { 0 };
    size_t i = 0, k = 0;

    if (other->count == 0)
        return true;
    for (uint64_t word = 0; word != UINT64_MAX;) {
        trk_ordinal_run piece = { word, UINT64_MAX, 0 };
        piece.bits = bits_at(set, &i, &piece);
        piece.bits |= bits_at(other, &k, &piece);
        if (piece.bits && !trk_vec_push(&both, piece)) {
            trk_vec_free(&both);
            return false;
        }
        if (both.count > 1)
            join_with_next(&both, both.count - 2);
        word = piece.end;
    }
    trk_vec_free(set);
    *set = both;
    return true;
}
