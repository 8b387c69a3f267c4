/* A location's own definitions. The ids and times in its event file are not final without them. */
#ifndef TRK_OTF2_LOCAL_H
#define TRK_OTF2_LOCAL_H

#include <math.h>

#include "formats/otf2/reader.h"

/* An id that it lacks maps to itself. */
typedef struct {
    trk_u64_vec dense;
    trk_map sparse;
} otf2_mapping;

typedef struct {
    uint64_t time, offset;
} otf2_clock_offset;

/* The line that corrects times, for the local times `from` to `from + length`. */
typedef struct {
    uint64_t from, length;
    otf2_clock_offset origin;
    double slope;
} otf2_clock_line;

typedef struct {
    otf2_mapping *mappings[TRK_TABLE_COUNT]; /* NULL where ids are global already */
    TRK_VEC(otf2_clock_offset) offsets;
    size_t interval; /* only ever rises, as in libotf2 */
    otf2_clock_line line;
} otf2_local;

/* The path of a location's file. suffix is "evt" or "def". */
trk_path trk_otf2_location_path(const otf2_reader *reader, uint32_t location, const char *suffix);

/* local arrives zeroed. Call trk_otf2_free_local whatever the result. */
trk_status trk_otf2_read_local(otf2_reader *reader, uint32_t location, size_t memory,
                               otf2_local *local, trk_error *err);
/* The reader's `after_pass`. */
void trk_otf2_note_missing_files(trk_input *input);

void trk_otf2_free_local(otf2_local *local);

/* The global id for a local one. Either may be TRK_NO_ID. */
uint64_t trk_otf2_map_id(const otf2_mapping *mapping, trk_table table, uint64_t id);

/* Builds the table for the ids of a mapping, or for global ids if that is NULL. False if memory
 * runs out. */
bool trk_otf2_id_table(const otf2_reader *reader, trk_table table, const otf2_mapping *mapping,
                       otf2_id_table *ids);

/* The index for an id, or TRK_NONE, where it takes no hash map to find it. */
static inline uint32_t otf2_direct_index(const otf2_id_table *global, const otf2_mapping *mapping,
                                         uint64_t id)
{
    if (mapping && id < mapping->dense.count)
        id = mapping->dense.items[id];
    else if (mapping && mapping->sparse.count)
        return TRK_NONE;
    return id < global->count ? global->index_of[id] : TRK_NONE;
}

/* The corrected form of any time. This moves the line to where the time is. */
uint64_t trk_otf2_correct(otf2_local *local, uint64_t time);

static inline bool otf2_line_covers(const otf2_clock_line *line, uint64_t time)
{
    return time - line->from <= line->length;
}

/* The same for a time that the line covers. The difference is taken in integers, before it is
 * rounded to a double, because real timestamps exceed 2^53. */
static inline uint64_t otf2_line_correct(const otf2_clock_line *line, uint64_t time)
{
    double distance = (double)(int64_t)(time - line->origin.time);

    return time + line->origin.offset + (uint64_t)llrint(line->slope * distance);
}

#endif
