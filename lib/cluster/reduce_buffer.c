/* Packing and unpacking for cluster.h. Each piece is padded to whole words, to be read in place. */
#include "lib/cluster/cluster.h"

const void *trk_transfer_bytes(trk_reduce_buffer *buffer, const void *own, size_t size)
{
    static const uint64_t zeros;
    size_t padding = -size % sizeof zeros, left = buffer->bytes.len - buffer->taken;

    if (buffer->failed || buffer->exhausted)
        return NULL;
    if (size == 0)
        return &zeros;
    if (buffer->use == TRK_PACKING) {
        trk_buf_add(&buffer->bytes, own, size);
        trk_buf_add(&buffer->bytes, &zeros, padding);
        return own;
    }
    buffer->exhausted = size > left;
    if (buffer->exhausted)
        return NULL;
    buffer->taken += size + padding;
    return buffer->bytes.data + buffer->taken - padding - size;
}

uint64_t trk_transfer_word(trk_reduce_buffer *buffer, uint64_t own)
{
    const uint64_t *word = trk_transfer_bytes(buffer, &own, sizeof own);

    return word ? *word : 0;
}

const void *trk_transfer_items(trk_reduce_buffer *buffer, const void *own, size_t *count,
                               size_t item_size)
{
    size_t size = (size_t)trk_transfer_word(buffer, *count * item_size);
    const void *items = trk_transfer_bytes(buffer, own, size);

    *count = items ? size / item_size : 0;
    return items;
}

const char *trk_transfer_text(trk_reduce_buffer *buffer, const char *own)
{
    size_t size = buffer->use == TRK_PACKING ? strlen(own) + 1 : 0;
    const char *text = trk_transfer_items(buffer, own, &size, 1);

    buffer->exhausted |= size == 0 || text[size - 1] != '\0';
    return buffer->exhausted ? NULL : text;
}

uint64_t trk_combine_sum(trk_reduce_buffer *buffer, uint64_t own)
{
    return trk_transfer_word(buffer, own) + (buffer->use == TRK_ADDING ? own : 0);
}

uint64_t trk_combine_min(trk_reduce_buffer *buffer, uint64_t own)
{
    uint64_t other = trk_transfer_word(buffer, own);

    return TRK_MIN(own, other);
}

uint64_t trk_combine_max(trk_reduce_buffer *buffer, uint64_t own)
{
    uint64_t other = trk_transfer_word(buffer, own);

    return TRK_MAX(own, other);
}

void trk_combine_least(void *self, trk_reduce_buffer *buffer)
{
    *(uint64_t *)self = trk_combine_min(buffer, *(uint64_t *)self);
}

void trk_combine_sums(trk_reduce_buffer *buffer, uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = trk_combine_sum(buffer, values[i]);
}

void trk_combine_flags(trk_reduce_buffer *buffer, bool *flags, size_t count)
{
    const uint8_t *others = trk_transfer_bytes(buffer, flags, count);

    for (size_t i = 0; others && i < count; i++)
        flags[i] |= others[i] != 0;
}

void trk_combine_ordinals(trk_reduce_buffer *buffer, trk_ordinals *set)
{
    trk_ordinals other = { .count = set->count };

    other.items = (void *)trk_transfer_items(buffer, set->items, &other.count, sizeof *set->items);
    if (buffer->use != TRK_PACKING)
        buffer->failed |= !trk_ordinals_unite(set, &other);
}
