#include "formats/otf2/local.h"

#include <inttypes.h>

enum { DENSE = 0, SPARSE = 1 };

trk_path trk_otf2_location_path(const otf2_reader *reader, uint32_t location, const char *suffix)
{
    return trk_pathf("%s/%" PRIu64 ".%s", reader->stem.text,
                     trk_location_id(reader->input.defs, location), suffix);
}

/* Score-P lists only the ids that change, and those are mostly small. Then an array of all ids up
 * to the highest is faster than the map, and no larger. */
static bool make_dense(otf2_mapping *mapping)
{
    const trk_map *map = &mapping->sparse;
    size_t most = map->capacity * sizeof *map->slots / sizeof *mapping->dense.items, range = 0;

    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].used && map->slots[i].key >= most)
            return true;
        if (map->slots[i].used)
            range = TRK_MAX(range, (size_t)map->slots[i].key + 1);
    }
    if (!trk_vec_reserve(&mapping->dense, range))
        return false;
    for (size_t id = 0; id < range; id++)
        mapping->dense.items[mapping->dense.count++] = trk_map_get(map, id, id);
    trk_map_free(&mapping->sparse);
    return true;
}

static bool get_entries(trk_cursor *c, otf2_mapping *mapping)
{
    uint64_t count = otf2_get_number(c, 8);
    unsigned mode = trk_get_u8(c);
    bool stored = true;

    c->failed |= mode != DENSE && mode != SPARSE;
    for (uint64_t i = 0; i < count && stored && !c->failed; i++) {
        uint64_t first = otf2_get_number(c, 8);
        stored = mode == DENSE ? trk_vec_push(&mapping->dense, first)
                               : trk_map_put(&mapping->sparse, first, otf2_get_number(c, 8));
    }
    return stored && make_dense(mapping);
}

/* A table of an unknown type is ignored, and of two of one type the first stays in force. */
static trk_status read_mapping(trk_cursor *c, otf2_local *local, trk_error *err)
{
    trk_table table = trk_type_table(TRK_TYPE_STRING + (uint64_t)trk_get_u8(c));

    if (table == TRK_NO_TABLE || local->mappings[table])
        return TRK_OK;
    local->mappings[table] = calloc(1, sizeof(otf2_mapping));
    return local->mappings[table] && get_entries(c, local->mappings[table]) ? TRK_OK
                                                                            : trk_fail_memory(err);
}

static trk_status read_offset(const otf2_chunk_reader *chunks, otf2_record *record,
                              otf2_local *local, trk_error *err)
{
    otf2_clock_offset next;
    size_t count = local->offsets.count;

    next.time = trk_get_uint(&record->body, 8);
    next.offset = otf2_get_number(&record->body, 8);
    if (!record->body.failed && count && next.time <= local->offsets.items[count - 1].time)
        return trk_fail_at(err, TRK_E_CORRUPT, chunks->source.file.name, record->offset,
                           "a clock offset for time %" PRIu64 " follows one for time %" PRIu64,
                           next.time, local->offsets.items[count - 1].time);
    return trk_vec_push(&local->offsets, next) ? TRK_OK : trk_fail_memory(err);
}

/* Other records describe local ids, and have no effect on the events. */
static trk_status read_records(otf2_chunk_reader *chunks, otf2_local *local, trk_error *err)
{
    otf2_record record;
    trk_status st;

    while ((st = trk_otf2_next_record(chunks, &record, err)) == TRK_OK) {
        bool is_mapping = record.type == OTF2_MAPPING_TABLE;
        if (is_mapping)
            TRK_TRY(read_mapping(&record.body, local, err));
        else if (record.type == OTF2_CLOCK_OFFSET)
            TRK_TRY(read_offset(chunks, &record, local, err));
        if (record.body.failed)
            return trk_otf2_bad_record(chunks, &record, is_mapping ? "mapping" : "clock offset",
                                       err);
    }
    return st == TRK_END ? TRK_OK : st;
}

/* Before the first offset and after the last, the nearest line goes on. A lone offset is ignored.
 */
static void set_line(otf2_local *local)
{
    const uint64_t reach = (uint64_t)1 << 62; /* within which a distance fits into an int64_t */

    if (local->offsets.count < 2) {
        local->line = (otf2_clock_line){ .length = UINT64_MAX };
        return;
    }

    otf2_clock_offset a = local->offsets.items[local->interval];
    otf2_clock_offset b = local->offsets.items[local->interval + 1];
    uint64_t end = local->interval + 2 < local->offsets.count ? b.time : UINT64_MAX;
    uint64_t from = a.time - TRK_MIN(a.time, reach), to = a.time + TRK_MIN(end - a.time, reach);
    double slope = (double)(int64_t)(b.offset - a.offset) / (double)(b.time - a.time);
    local->line = (otf2_clock_line){ from, to - from, a, slope };
}

uint64_t trk_otf2_correct(otf2_local *local, uint64_t time)
{
    const otf2_clock_line *line = &local->line;

    while (local->interval + 2 < local->offsets.count &&
           time > local->offsets.items[local->interval + 1].time) {
        local->interval++;
        set_line(local);
    }
    if (otf2_line_covers(line, time))
        return otf2_line_correct(line, time);

    uint64_t origin = line->origin.time;
    double distance = time >= origin ? (double)(time - origin) : -(double)(origin - time);
    return time + line->origin.offset + (uint64_t)llrint(line->slope * distance);
}

void trk_otf2_note_missing_files(trk_input *input)
{
    const otf2_reader *reader = (otf2_reader *)input;

    if (reader->missed_local_file && reader->found_local_file)
        trk_note(reader->input.ctx,
                 "%s: only some locations have a .def file; the others' ids and times may be wrong",
                 reader->stem.text);
}

trk_status trk_otf2_read_local(otf2_reader *reader, uint32_t location, size_t memory,
                               otf2_local *local, trk_error *err)
{
    otf2_chunk_reader chunks = { 0 };
    bool missing = false;
    trk_status st =
        trk_otf2_open_chunks(&chunks, trk_otf2_location_path(reader, location, "def").text,
                             reader->anchor.definition_chunk, memory, &missing, err);

    if (st == TRK_OK && !missing)
        st = read_records(&chunks, local, err);
    trk_source_close(&chunks.source);
    set_line(local);

    *(missing ? &reader->missed_local_file : &reader->found_local_file) = true;
    trk_otf2_note_missing_files(&reader->input);
    return st;
}

void trk_otf2_free_local(otf2_local *local)
{
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        if (local->mappings[table]) {
            free(local->mappings[table]->dense.items);
            trk_map_free(&local->mappings[table]->sparse);
            free(local->mappings[table]);
        }
    }
    free(local->offsets.items);
}

uint64_t trk_otf2_map_id(const otf2_mapping *mapping, trk_table table, uint64_t id)
{
    if (!mapping)
        return id;

    const uint64_t *global =
        id < mapping->dense.count ? &mapping->dense.items[id] : trk_map_find(&mapping->sparse, id);
    if (!global || table == TRK_LOCATIONS)
        return global ? *global : id;
    return (uint32_t)*global == UINT32_MAX ? TRK_NO_ID : (uint32_t)*global;
}

/* One more than the highest key that is small enough for a direct table. */
static size_t direct_range(const trk_map *map)
{
    size_t most = 4 * map->count + 1024, range = 0;

    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].used && map->slots[i].key < most)
            range = TRK_MAX(range, (size_t)map->slots[i].key + 1);
    return range;
}

bool trk_otf2_id_table(const otf2_reader *reader, trk_table table, const otf2_mapping *mapping,
                       otf2_id_table *ids)
{
    ids->count = mapping ? TRK_MAX(mapping->dense.count, direct_range(&mapping->sparse))
                         : direct_range(&reader->ids.index_of[table]);
    ids->index_of = trk_zeroed(ids->count, sizeof *ids->index_of);
    for (size_t id = 0; ids->index_of && id < ids->count; id++) {
        uint32_t index =
            mapping ? otf2_direct_index(&reader->direct[table], mapping, id) : TRK_NONE;
        if (index == TRK_NONE)
            index = trk_ids_find(&reader->ids, table, trk_otf2_map_id(mapping, table, id));
        ids->index_of[id] = index;
    }
    return ids->index_of != NULL;
}
