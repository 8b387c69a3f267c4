#include "lib/order/group_table.h"

enum { ENTRY_WORDS = sizeof(trk_group_entry) / sizeof(uint64_t), KEY_WORDS = 3 };

struct trk_group_table {
    trk_shuffle added; /* until it is sealed */
    uint32_t locations;
    uint64_t values;
    pthread_mutex_t lock;
    trk_spill spill;
    trk_spill_array entries;
    uint64_t first[]; /* by location, and one more: where its entries start */
};

trk_status trk_group_table_new(trk_context *ctx, uint32_t locations, trk_group_table **out,
                               trk_error *err)
{
    trk_group_table *table = *out = calloc(1, sizeof *table + (locations + 1) * sizeof(uint64_t));

    if (!table)
        return trk_fail_memory(err);
    pthread_mutex_init(&table->lock, NULL);
    table->locations = locations;
    table->spill.room = ctx->memory / 32;
    table->entries = TRK_SPILL_ARRAY(&table->spill, trk_group_entry);
    trk_shuffle_init(&table->added, ctx, ENTRY_WORDS, KEY_WORDS, 0);
    return TRK_OK;
}

void trk_group_table_free(trk_group_table *table)
{
    if (!table)
        return;
    trk_shuffle_free(&table->added);
    trk_spill_array_free(&table->entries);
    pthread_mutex_destroy(&table->lock);
    free(table);
}

trk_status trk_group_table_flush(trk_group_table *table, trk_group_writer *writer, trk_error *err)
{
    size_t count = writer->count;

    writer->count = 0;
    return count ? trk_shuffle_add(&table->added, (const uint64_t *)writer->entries, count, err)
                 : TRK_OK;
}

static bool have_same_key(const trk_group_entry *a, const trk_group_entry *b)
{
    return a->location == b->location && a->block == b->block && a->value == b->value;
}

trk_status trk_group_table_add(trk_group_table *table, trk_group_writer *writer, uint64_t location,
                               uint64_t serial, uint64_t value, trk_error *err)
{
    trk_group_entry entry = { location, serial / 64, value, (uint64_t)1 << serial % 64 };

    if (writer->count && have_same_key(&writer->entries[writer->count - 1], &entry)) {
        writer->entries[writer->count - 1].bits |= entry.bits;
        return TRK_OK;
    }
    if (writer->count == TRK_COUNT(writer->entries))
        TRK_TRY(trk_group_table_flush(table, writer, err));
    writer->entries[writer->count++] = entry;
    return TRK_OK;
}

static trk_group_entry *entry_at(trk_group_table *table, uint64_t position)
{
    return trk_spill_at(&table->entries, position);
}

trk_status trk_group_table_seal(trk_group_table *table, trk_error *err)
{
    trk_status st;
    const uint64_t *record;
    uint64_t count = 0;

    TRK_TRY(trk_shuffle_exchange(&table->added, err));
    while ((st = trk_sorted_next(table->added.sorted, &record, err)) == TRK_OK) {
        trk_group_entry entry = { record[0], record[1], record[2], record[3] };
        table->values |= entry.value;
        if (count && have_same_key(entry_at(table, count - 1), &entry)) {
            entry_at(table, count - 1)->bits |= entry.bits;
        } else {
            *entry_at(table, count++) = entry;
            table->first[entry.location + 1]++;
        }
    }
    TRK_TRY(st);
    for (uint32_t location = 0; location < table->locations; location++)
        table->first[location + 1] += table->first[location];
    trk_shuffle_free(&table->added);
    return trk_spill_check(&table->spill, err);
}

uint64_t trk_group_table_values(const trk_group_table *table)
{
    return table->values;
}

uint64_t trk_group_table_seek(trk_group_table *table, trk_group_cursor *cursor, uint32_t location,
                              uint64_t serial, trk_spill *failures)
{
    const uint64_t *first = &table->first[location];
    uint64_t at = first[0] + cursor->position, end = first[1], value = 0;

    pthread_mutex_lock(&table->lock);
    for (; at < end && entry_at(table, at)->block < serial / 64; at++)
        cursor->position++;
    cursor->bits = 0;
    for (; at < end && entry_at(table, at)->block == serial / 64; at++) {
        const trk_group_entry *entry = entry_at(table, at);
        cursor->bits |= entry->bits;
        value |= entry->bits >> serial % 64 & 1 ? entry->value : 0;
    }
    /* Without any in this block, there are none before the next entry. */
    cursor->end = cursor->bits ? (serial | 63) + 1
                  : at < end   ? entry_at(table, at)->block * 64
                               : UINT64_MAX;
    TRK_SPILL_TRY(failures, trk_spill_check(&table->spill, &failures->error));
    pthread_mutex_unlock(&table->lock);
    return value;
}

trk_status trk_group_lane_begin(trk_lane *lane)
{
    trk_group_lane *own = lane->state;

    own->spill.room = lane->memory;
    own->groups = trk_groups_new(lane->defs, lane->count, lane->slot_of, &own->spill);
    own->ended = TRK_SPILL_MAP(&own->spill);
    return TRK_OK;
}

void trk_group_lane_end(trk_lane *lane)
{
    trk_groups_free(&((trk_group_lane *)lane->state)->groups);
    trk_spill_map_free(&((trk_group_lane *)lane->state)->ended);
}
