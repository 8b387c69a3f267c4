/* What the files of an archive tell about it when its anchor or its definitions are lost. */
#include <inttypes.h>

#include "formats/otf2/reader.h"
#include "lib/base/number.h"
#include "lib/model/builder.h"

/* Adds the ids of the event files, and stores that of the largest one in *largest. */
static trk_status list_event_files(const otf2_reader *reader, trk_u64_vec *ids, uint64_t *largest,
                                   trk_error *err)
{
    trk_names names = { 0 };
    trk_status st = trk_list_folder(reader->stem.text, &names, err);
    uint64_t most = 0;

    for (size_t i = 0; i < names.count && st == TRK_OK; i++) {
        const char *rest = names.items[i];
        uint64_t id;
        if (!trk_parse_u64(&rest, &id) || id == TRK_NO_ID || strcmp(rest, ".evt") != 0)
            continue;
        uint64_t size = most <= OTF2_LARGEST_CHUNK
                            ? trk_file_size(trk_join_path(reader->stem.text, names.items[i]).text)
                            : 0;
        if (size > most) {
            most = size;
            *largest = id;
        }
        if (!trk_vec_push(ids, id))
            st = trk_fail_memory(err);
    }
    trk_names_free(&names);
    return st;
}

/* The second chunk's header has the first one's byte order, and goes on with its event numbers. A
 * file without one may as well have the largest size. */
static trk_status measure_chunks(const char *path, uint64_t *chunk_size, trk_error *err)
{
    enum { AT_FIRST = 2, AT_LAST = 10 };
    trk_source s;
    bool missing = false;
    trk_status st = trk_source_open(&s, path, TRK_MIB, &missing, err);

    if (st == TRK_OK && !missing)
        st = trk_source_need(&s, OTF2_LARGEST_CHUNK + OTF2_CHUNK_HEADER_SIZE, err);
    for (*chunk_size = OTF2_LEAST_CHUNK; *chunk_size < OTF2_LARGEST_CHUNK; ++*chunk_size) {
        if (*chunk_size + OTF2_CHUNK_HEADER_SIZE > s.len) {
            *chunk_size = OTF2_LARGEST_CHUNK;
            break;
        }
        const uint8_t *header = s.data + *chunk_size;
        bool big_endian = s.data[1] == OTF2_BIG_ENDIAN;
        if (header[0] == OTF2_CHUNK_HEADER && header[1] == s.data[1] &&
            trk_load(header + AT_FIRST, 8, big_endian) ==
                trk_load(s.data + AT_LAST, 8, big_endian) + 1)
            break;
    }
    trk_source_close(&s);
    return st;
}

trk_status trk_otf2_guess_anchor(otf2_reader *reader, trk_error *err)
{
    otf2_anchor *anchor = &reader->anchor;
    trk_u64_vec ids = { 0 };
    uint64_t largest = 0;
    trk_status st = list_event_files(reader, &ids, &largest, err);

    trk_vec_free(&ids);
    TRK_TRY(st);
    *anchor = (otf2_anchor){ .major = 3, .definitions = UINT64_MAX };
    TRK_TRY(measure_chunks(trk_pathf("%s.def", reader->stem.text).text, &anchor->definition_chunk,
                           err));
    return measure_chunks(trk_pathf("%s/%" PRIu64 ".evt", reader->stem.text, largest).text,
                          &anchor->event_chunk, err);
}

/* An id for a new string, past those that a file can have. */
static uint64_t add_string(otf2_reader *reader, const char *word, uint64_t number)
{
    trk_map *index_of = &reader->ids.index_of[TRK_STRINGS];
    trk_defs *defs = reader->input.defs;
    uint64_t id = (uint64_t)UINT32_MAX + 1 + index_of->count;

    defs->failed |= !trk_map_put(index_of, id,
                                 trk_defs_add_string(defs, trk_name_by_number(word, number).text));
    return id;
}

/* Score-P's location ids are thread << 32 | rank, and a process's group has its rank as id. */
static void add_location(otf2_reader *reader, trk_builder *b, uint64_t id)
{
    uint64_t rank = id & UINT32_MAX;

    if (!trk_built(b, TRK_LOCATION_GROUPS, rank))
        trk_build(b, TRK_DEF_LOCATION_GROUP, rank, add_string(reader, "Process", rank),
                  TRK_LOCATION_GROUP_IS_PROCESS, 0, TRK_NO_ID);
    trk_build(b, TRK_DEF_LOCATION, id, add_string(reader, "Thread", id >> 32),
              TRK_LOCATION_IS_CPU_THREAD, UINT64_MAX, rank);
}

trk_status trk_otf2_guess_locations(otf2_reader *reader, trk_error *err)
{
    trk_builder b = { .defs = reader->input.defs, .ids = &reader->ids };
    trk_u64_vec ids = { 0 };
    uint64_t largest;
    trk_status st = list_event_files(reader, &ids, &largest, err);

    trk_ids_enter(b.ids, b.defs);
    for (size_t i = 0; i < ids.count && !b.defs->failed; i++)
        if (!trk_built(&b, TRK_LOCATIONS, ids.items[i]))
            add_location(reader, &b, ids.items[i]);
    trk_vec_free(&ids);
    return st == TRK_OK && b.defs->failed ? trk_fail_memory(err) : st;
}
