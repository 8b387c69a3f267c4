#include "lib/base/intern.h"

#include <string.h>

#include "lib/base/map.h"

static uint32_t hash_bytes(const char *bytes, size_t len)
{
    uint64_t hash = len, word;

    for (; len >= 8; bytes += 8, len -= 8) {
        memcpy(&word, bytes, 8);
        hash = trk_hash_u64(hash ^ word);
    }
    for (word = 0; len; len--)
        word = word << 8 | (uint8_t)*bytes++;
    return (uint32_t)trk_hash_u64(hash ^ word);
}

/* The slot that holds the key's number, or the free one where it belongs. */
static uint32_t *probe(const trk_intern *table, const void *key, size_t len, uint32_t hash)
{
    size_t mask = table->slot_count - 1;

    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        if (table->slots[at] == TRK_NONE)
            return &table->slots[at];
        const trk_interned *there = &table->keys.items[table->slots[at]];
        if (there->hash == hash && there->len == len && memcmp(there->bytes, key, len) == 0)
            return &table->slots[at];
    }
}

static bool grow(trk_intern *table)
{
    size_t count = table->slot_count ? table->slot_count * 2 : 16;
    uint32_t *slots = trk_nones(count);

    if (!slots)
        return false;
    free(table->slots);
    table->slots = slots;
    table->slot_count = count;
    for (uint32_t i = 0; i < table->keys.count; i++) {
        const trk_interned *key = &table->keys.items[i];
        *probe(table, key->bytes, key->len, key->hash) = i;
    }
    return true;
}

uint32_t trk_intern_find(const trk_intern *table, const void *key, size_t len)
{
    return table->keys.count ? *probe(table, key, len, hash_bytes(key, len)) : TRK_NONE;
}

uint32_t trk_intern_add(trk_intern *table, const void *key, size_t len)
{
    if (len >= INT32_MAX || table->keys.count >= INT32_MAX)
        return TRK_NONE;
    if (table->keys.count >= table->slot_count / 2 && !grow(table))
        return TRK_NONE;

    uint32_t hash = hash_bytes(key, len), *slot = probe(table, key, len, hash);
    if (*slot == TRK_NONE) {
        char *copy = trk_arena_alloc(&table->arena, len + 1);
        if (!copy || !trk_vec_push(&table->keys, (trk_interned){ copy, (uint32_t)len, hash }))
            return TRK_NONE;
        memcpy(copy, key, len);
        *slot = (uint32_t)table->keys.count - 1;
    }
    return *slot;
}

void trk_intern_free(trk_intern *table)
{
    free(table->keys.items);
    free(table->slots);
    trk_arena_free(&table->arena);
    *table = (trk_intern){ 0 };
}
