/* Packing and unpacking for team.h. Each piece is padded to whole words, to be read in place. */
#include "lib/pipeline/team.h"

const void *trk_pass_bytes(trk_parcel *parcel, const void *own, size_t size)
{
    static const uint64_t zeros;
    size_t padding = -size % sizeof zeros, left = parcel->bytes.len - parcel->taken;

    if (parcel->failed || parcel->exhausted)
        return NULL;
    if (size == 0)
        return &zeros;
    if (parcel->use == TRK_PACKING) {
        trk_buf_add(&parcel->bytes, own, size);
        trk_buf_add(&parcel->bytes, &zeros, padding);
        return own;
    }
    parcel->exhausted = size > left;
    if (parcel->exhausted)
        return NULL;
    parcel->taken += size + padding;
    return parcel->bytes.data + parcel->taken - padding - size;
}

uint64_t trk_pass_word(trk_parcel *parcel, uint64_t own)
{
    const uint64_t *word = trk_pass_bytes(parcel, &own, sizeof own);

    return word ? *word : 0;
}

const void *trk_pass_items(trk_parcel *parcel, const void *own, size_t *count, size_t item_size)
{
    size_t size = (size_t)trk_pass_word(parcel, *count * item_size);
    const void *items = trk_pass_bytes(parcel, own, size);

    *count = items ? size / item_size : 0;
    return items;
}

const char *trk_pass_text(trk_parcel *parcel, const char *own)
{
    size_t size = parcel->use == TRK_PACKING ? strlen(own) + 1 : 0;
    const char *text = trk_pass_items(parcel, own, &size, 1);

    parcel->exhausted |= size == 0 || text[size - 1] != '\0';
    return parcel->exhausted ? NULL : text;
}

uint64_t trk_combine_sum(trk_parcel *parcel, uint64_t own)
{
    return trk_pass_word(parcel, own) + (parcel->use == TRK_ADDING ? own : 0);
}

uint64_t trk_combine_min(trk_parcel *parcel, uint64_t own)
{
    uint64_t other = trk_pass_word(parcel, own);

    return TRK_MIN(own, other);
}

uint64_t trk_combine_max(trk_parcel *parcel, uint64_t own)
{
    uint64_t other = trk_pass_word(parcel, own);

    return TRK_MAX(own, other);
}

void trk_combine_least(void *self, trk_parcel *parcel)
{
    *(uint64_t *)self = trk_combine_min(parcel, *(uint64_t *)self);
}

void trk_combine_sums(trk_parcel *parcel, uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = trk_combine_sum(parcel, values[i]);
}

void trk_combine_flags(trk_parcel *parcel, bool *flags, size_t count)
{
    const uint8_t *others = trk_pass_bytes(parcel, flags, count);

    for (size_t i = 0; others && i < count; i++)
        flags[i] |= others[i] != 0;
}

void trk_combine_ordinals(trk_parcel *parcel, trk_ordinals *set)
{
    trk_ordinals other = { .count = set->count };

    other.items = (void *)trk_pass_items(parcel, set->items, &other.count, sizeof *set->items);
    if (parcel->use != TRK_PACKING)
        parcel->failed |= !trk_ordinals_unite(set, &other);
}
