/* Packing and unpacking for cluster.h. Each piece is padded to whole words, to be read in place. */
#include "lib/cluster/cluster.h"

static const void *transfer_bytes(trk_reduce_buffer *buffer, const void *own, size_t size)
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
    const uint64_t *word = transfer_bytes(buffer, &own, sizeof own);

    return word ? *word : 0;
}

bool trk_transfer(trk_reduce_buffer *buffer, void *item, size_t size)
{
    const void *bytes = transfer_bytes(buffer, item, size);

    if (!bytes || buffer->use == TRK_PACKING)
        return false;
    if (size)
        memcpy(item, bytes, size);
    return true;
}

/* For bytes whose number the other ranks do not know. Also replaces *size. */
static const void *transfer_sized(trk_reduce_buffer *buffer, const void *own, size_t *size)
{
    *size = (size_t)trk_transfer_word(buffer, *size);
    return transfer_bytes(buffer, own, *size);
}

const char *trk_transfer_text(trk_reduce_buffer *buffer, const char *own)
{
    size_t size = own ? strlen(own) + 1 : 0;
    const char *text = transfer_sized(buffer, own, &size);

    buffer->exhausted |= !text || size == 0 || text[size - 1] != '\0';
    return buffer->exhausted ? NULL : text;
}

void trk_combine_results(trk_reduce_buffer *buffer, const trk_reduction *list, void *results,
                         const trk_defs *defs)
{
    for (const trk_reduction *r = list; r && r->how; r++) {
        size_t size;
        const void *values = trk_result_values(r, results, defs, &size);
        values = r->how == TRK_CONCATENATION ? transfer_sized(buffer, values, &size)
                                             : transfer_bytes(buffer, values, size);
        if (values && buffer->use != TRK_PACKING)
            buffer->failed |=
                !trk_result_add(r, results, values, size, buffer->use == TRK_ADOPTING);
    }
}

void trk_combine_number(trk_reduce_buffer *buffer, trk_reducer how, uint64_t *value)
{
    const trk_reduction list[] = { { how, 0, sizeof *value, TRK_NO_TABLE }, { 0 } };

    trk_combine_results(buffer, list, value, NULL);
}

void trk_combine_wide(trk_reduce_buffer *buffer, trk_u128 *sum)
{
    trk_u128 other = *sum;

    if (trk_transfer(buffer, &other, sizeof other))
        *sum = buffer->use == TRK_ADDING ? *sum + other : other;
}

void trk_combine_items(void *self, trk_reduce_buffer *buffer)
{
    const trk_any_vec *vec = self;
    size_t size = *vec->count * vec->item_size;
    char *items;

    memcpy(&items, vec->items, sizeof items);

    const void *more = transfer_sized(buffer, items, &size);
    size_t count = size / vec->item_size;
    if (buffer->use == TRK_ADOPTING)
        *vec->count = 0;
    if (buffer->use == TRK_PACKING || !more || !count)
        return;
    if (count > *vec->capacity - *vec->count &&
        !trk_vec_grow(vec->items, vec->capacity, *vec->count, count, vec->item_size)) {
        buffer->failed = true;
        return;
    }
    memcpy(&items, vec->items, sizeof items);
    memcpy(items + *vec->count * vec->item_size, more, count * vec->item_size);
    *vec->count += count;
}

void trk_combine_flag(trk_reduce_buffer *buffer, bool *flag)
{
    *flag |= trk_transfer_word(buffer, *flag) != 0;
}

void trk_combine_map(trk_reduce_buffer *buffer, trk_reducer how, trk_map *map)
{
    for (uint64_t left = trk_transfer_word(buffer, map->count), slot = 0; left; left--) {
        uint64_t entry[2] = { 0 }, *value;
        if (buffer->use == TRK_PACKING) {
            while (!map->slots[slot].used)
                slot++;
            entry[0] = map->slots[slot].key;
            entry[1] = map->slots[slot++].value;
        }
        if (!trk_transfer(buffer, entry, sizeof entry))
            continue;
        if ((value = trk_map_slot_for(map, entry[0])))
            *value = how == TRK_SUM && buffer->use == TRK_ADDING ? *value + entry[1]
                                                                 : TRK_MAX(*value, entry[1]);
        buffer->failed |= !value;
    }
}

void trk_combine_profile(trk_reduce_buffer *buffer, trk_profile *profile, const trk_defs *defs)
{
    trk_profile part = *profile;
    bool arrives = trk_transfer(buffer, &part, sizeof part);

    if (arrives && !(part.rows.items = trk_zeroed(part.rows.count, sizeof *part.rows.items))) {
        buffer->failed = true;
        return;
    }
    if (trk_transfer(buffer, part.rows.items, part.rows.count * sizeof *part.rows.items)) {
        if (buffer->use == TRK_ADOPTING) {
            trk_profile_free(profile);
            *profile = (trk_profile){ .resolution = part.resolution };
        }
        buffer->failed = !trk_profile_add(profile, defs, &part);
    }
    if (arrives)
        free(part.rows.items);
}

void trk_combine_remarks(trk_reduce_buffer *buffer, trk_context *ctx)
{
    bool packing = buffer->use == TRK_PACKING;

    if (buffer->use == TRK_ADOPTING)
        trk_context_forget_losses(ctx);
    for (uint64_t i = 0, count = trk_transfer_word(buffer, ctx->remarks.count); i < count; i++) {
        trk_remark own = packing ? ctx->remarks.items[i] : (trk_remark){ 0 };
        uint64_t lost = trk_transfer_word(buffer, own.count);
        const char *text = trk_transfer_text(buffer, own.text);
        if (!text)
            return;
        if (!packing)
            trk_add_remark(ctx, text, lost);
    }
    buffer->failed |= ctx->failed;
}
