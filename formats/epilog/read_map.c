/* epik.map: for each rank, its clock offsets, its id maps and the number of its records. */
#include <inttypes.h>

#include "formats/epilog/reader.h"
#include "lib/base/number.h"

typedef struct {
    trk_elg_reader *r;
    trk_elg_file file;
    trk_buf body, values;

    /* Of the section that is being read. `part` is NULL for a rank without locations. */
    trk_elg_part *part;
    unsigned offsets;
    double sync[2][2]; /* local time, and offset */
    uint8_t types[ELG_MAX_BODY];
    size_t type_count;
} map_reader;

static const uint8_t mapped_types[ELG_ID_KINDS] = {
    [ELG_LOCATION_IDS] = ELG_LOCATION,   [ELG_REGION_IDS] = ELG_REGION,
    [ELG_CALL_SITE_IDS] = ELG_CALL_SITE, [ELG_COMM_IDS] = ELG_MPI_COMM,
    [ELG_GROUP_IDS] = ELG_MPI_GROUP,     [ELG_WINDOW_IDS] = ELG_MPI_WIN,
};

uint32_t trk_elg_map_sparse(const trk_elg_id_map *map, uint32_t local)
{
    uint32_t low = 0;

    TRK_BISECT(low, map->count, at, map->sparse[at] >> 32 < local);
    return low < map->count && map->sparse[low] >> 32 == local ? (uint32_t)map->sparse[low]
                                                               : ELG_NO_ID;
}

static void begin_section(map_reader *m, uint64_t rank)
{
    uint32_t process = trk_ids_find(&m->r->ids, TRK_LOCATION_GROUPS, rank);

    m->part = process == TRK_NONE ? NULL : &m->r->parts[process];
    if (m->part)
        m->part->has_section = true;
    m->offsets = 0;
    m->type_count = 0;
    memcpy(m->sync, (const double[2][2]){ { 0, 0 }, { 1, 0 } }, sizeof m->sync);
}

static trk_status add_offset(map_reader *m, const trk_elg_def *def, trk_error *err)
{
    if (m->offsets == 2)
        return trk_fail_at(err, TRK_E_CORRUPT, m->file.source.file.name, def->offset,
                           "a rank has a third clock offset; expected two");
    m->sync[m->offsets][0] = trk_bits_to_double(def->fields[0]);
    m->sync[m->offsets++][1] = trk_bits_to_double(def->fields[1]);

    double interval = m->sync[1][0] - m->sync[0][0];
    m->part->sync_time = m->sync[0][0];
    m->part->offset = m->sync[0][1];
    m->part->drift = interval != 0 ? (m->sync[1][1] - m->sync[0][1]) / interval : 0;
    m->r->local = true;
    return TRK_OK;
}

static trk_status add_id_map(map_reader *m, trk_elg_def *def, trk_error *err)
{
    const uint8_t *type = memchr(mapped_types, (int)def->fields[0], sizeof mapped_types);
    bool sparse = def->fields[1];
    uint32_t count = (uint32_t)def->fields[2] / (sparse ? 2 : 1);

    TRK_TRY(trk_elg_expect(m->file.source.file.name, def, def->fields[2], 4, err));
    if (!type || count == 0)
        return TRK_OK;
    m->values.len = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t first = (uint32_t)trk_get_uint(&def->list, 4);
        uint64_t pair = sparse ? (uint64_t)first << 32 | trk_get_uint(&def->list, 4) : 0;
        trk_buf_add(&m->values, sparse ? (void *)&pair : &first, sparse ? 8 : 4);
    }
    if (m->values.failed)
        return trk_fail_memory(err);
    if (sparse)
        qsort(m->values.data, count, sizeof(uint64_t), trk_compare_u64);

    uint32_t number = trk_intern_add(&m->r->map_values, m->values.data, m->values.len);
    if (number == TRK_NONE)
        return trk_fail_memory(err);
    const void *values = m->r->map_values.keys.items[number].bytes;
    m->part->maps[type - mapped_types] =
        (trk_elg_id_map){ sparse ? NULL : values, sparse ? values : NULL, count };
    m->r->local = true;
    return TRK_OK;
}

static trk_status add_record(map_reader *m, trk_elg_def *def, trk_error *err)
{
    const char *name = m->file.source.file.name;

    if (def->type == ELG_MAP_SECTION) {
        begin_section(m, def->fields[0]);
        return TRK_OK;
    }
    switch (m->part ? def->type : 0) {
    case ELG_OFFSET:
        return add_offset(m, def, err);
    case ELG_IDMAP:
        return add_id_map(m, def, err);
    case ELG_EVENT_TYPES:
        TRK_TRY(trk_elg_expect(name, def, def->fields[0], 1, err));
        m->type_count = def->fields[0];
        memcpy(m->types, def->list.data + def->list.pos, m->type_count);
        return TRK_OK;
    case ELG_EVENT_COUNTS:
        TRK_TRY(trk_elg_expect(name, def, def->fields[0], 4, err));
        m->part->counted = m->type_count == def->fields[0];
        m->part->events = 0;
        for (size_t i = 0; i < m->type_count; i++) {
            uint32_t count = (uint32_t)trk_get_uint(&def->list, 4);
            m->part->events += m->types[i] >= ELG_FIRST_EVENT ? count : 0;
        }
        return TRK_OK;
    default:
        trk_lose(m->r->input.ctx, 1, "%s records in " EPIK_MAP, trk_elg_type_name(def->type).text);
        return TRK_OK;
    }
}

/* The file has no end mark, but each rank has a section, and all sections end alike. */
static trk_status check_complete(const map_reader *m, trk_error *err)
{
    const trk_elg_reader *r = m->r;
    const trk_source *source = &m->file.source;

    if (trk_source_left(source))
        return trk_fail_at(err, TRK_E_CORRUPT, source->file.name, trk_source_offset(source),
                           "this is an event; expected only maps");
    for (uint32_t i = 0; i < r->input.stream_count; i++) {
        if (!r->parts[i].has_section ||
            (&r->parts[i] == m->part && r->parts->counted && !m->part->counted))
            return trk_fail_at(err, TRK_E_TRUNCATED, source->file.name, trk_source_offset(source),
                               "the file ends without the whole section of rank %" PRIu64,
                               trk_defs_get(r->input.defs, TRK_LOCATION_GROUPS, i)->id);
    }
    return TRK_OK;
}

static trk_status read_sections(map_reader *m, trk_error *err)
{
    bool missing = false;
    trk_elg_def def;
    trk_status st;

    TRK_TRY(trk_elg_open(&m->file, trk_pathf("%s" EPIK_MAP, m->r->path).text, 64 * TRK_KIB,
                         m->r->needs_map ? NULL : &missing, err));
    if (missing)
        return TRK_OK;
    while ((st = trk_elg_read_def(&m->file, &def, &m->body, err)) == TRK_OK)
        TRK_TRY(add_record(m, &def, err));
    return st == TRK_END ? check_complete(m, err) : st;
}

trk_status trk_elg_read_map(trk_elg_reader *r, trk_error *err)
{
    map_reader m = { .r = r };
    trk_status st = read_sections(&m, err);

    trk_source_close(&m.file.source);
    trk_buf_free(&m.body);
    trk_buf_free(&m.values);
    return st;
}
