/* The definitions of a trace. A reader or a stage builds them, seals them, and from then on any
 * thread may read them.
 *
 * A reference is an index into a table. In a definition it is below the table's count, or
 * TRK_NONE. In an event it may also be a late placeholder, so code that indexes an array with an
 * event's reference compares it with the count first, as TRK_NONE demands anyway. */
#ifndef TRK_MODEL_DEFS_H
#define TRK_MODEL_DEFS_H

#include "lib/base/error.h"
#include "lib/base/intern.h"
#include "lib/model/schema.h"
#include "lib/model/time.h"

typedef struct {
    uint64_t id; /* in the input. Only that of a location means anything in the output. */
    uint64_t *words;
    uint32_t count; /* of words */
    uint8_t kind;
    bool placeholder; /* the input refers to it without defining it */
} trk_def;

typedef TRK_VEC(trk_def) trk_def_vec;

typedef struct trk_defs {
    trk_clock clock;
    trk_intern strings;                  /* the table TRK_STRINGS, whose entry below is empty */
    trk_intern texts;                    /* for TRK_F_TEXT, which stands outside the definitions */
    trk_def_vec tables[TRK_TABLE_COUNT]; /* locations are in ascending order of id */
    struct trk_ranks *ranks;             /* once sealed */
    struct trk_late *late;               /* see placeholder.h */
    bool owns_late;
    trk_arena arena, ranks_arena;
    /* Running out of memory sticks, and trk_defs_seal reports it. */
    bool failed;
} trk_defs;

/* Empty definitions with a clock of nanoseconds and no start. NULL if memory runs out. */
trk_defs *trk_defs_new(void);

/* An unsealed copy, to be changed. It shares the late placeholders of the original, which has to
 * outlive it. NULL if memory runs out. */
trk_defs *trk_defs_copy(const trk_defs *defs);

/* Ends the building, and derives the rank tables. */
trk_status trk_defs_seal(trk_defs *defs, trk_error *err);

void trk_defs_free(trk_defs *defs);

/* Each returns the index of what it adds, or TRK_NONE after setting `failed`. */
uint32_t trk_defs_add(trk_defs *defs, trk_def_kind kind, uint64_t id, const uint64_t *words,
                      size_t count);
uint32_t trk_defs_add_string(trk_defs *defs, const char *string);
uint32_t trk_defs_add_text(trk_defs *defs, const char *text);

/* trk_defs_add with the words as arguments. The arguments are evaluated once. */
#define trk_defs_emit(defs, kind, id, ...)                          \
    trk_defs_add(defs, kind, id, (const uint64_t[]){ __VA_ARGS__ }, \
                 TRK_COUNT(((const uint64_t[]){ __VA_ARGS__ })))

static inline uint32_t trk_defs_count(const trk_defs *defs, trk_table table)
{
    return (uint32_t)(table == TRK_STRINGS ? defs->strings.keys.count : defs->tables[table].count);
}

/* What any reference outside TRK_STRINGS stands for; NULL for TRK_NONE. */
const trk_def *trk_defs_get(const trk_defs *defs, trk_table table, uint64_t ref);

/* The same, but NULL for a late placeholder too. */
static inline const trk_def *trk_defs_listed(const trk_defs *defs, trk_table table, uint64_t ref)
{
    return ref < defs->tables[table].count ? &defs->tables[table].items[ref] : NULL;
}

/* One word of what trk_defs_get gives; TRK_NONE for TRK_NONE, so that references can be chained. */
uint64_t trk_defs_word(const trk_defs *defs, trk_table table, uint64_t ref, size_t word);

/* The string behind any reference; NULL for TRK_NONE. */
const char *trk_defs_string(const trk_defs *defs, uint64_t ref);

static inline const char *trk_defs_text(const trk_defs *defs, uint64_t text)
{
    return defs->texts.keys.items[text].bytes;
}

/* The "name" field of a definition, or the string itself. NULL if there is none. */
const char *trk_defs_name(const trk_defs *defs, trk_table table, uint64_t ref);

/* The same with "" for none. */
const char *trk_name_or_empty(const trk_defs *defs, trk_table table, uint64_t ref);

/* The first definition of a table that has this name, or TRK_NONE. */
uint32_t trk_find_named(const trk_defs *defs, trk_table table, const char *name);

/* Sets the entries of the regions whose name matches a shell pattern, or is that very text, and
 * returns how many match. The array has an entry for each region of the definitions. */
uint32_t trk_match_regions(const trk_defs *defs, const char *glob, bool *matched);

static inline uint64_t trk_location_id(const trk_defs *defs, uint32_t location)
{
    return defs->tables[TRK_LOCATIONS].items[location].id;
}

/* The index of the location with that id, or TRK_NONE. */
uint32_t trk_find_location(const trk_defs *defs, uint64_t id);

/* The class of a metric, which may be an instance. NULL if it has none. */
const trk_def *trk_metric_class(const trk_defs *defs, uint64_t metric);

/* The group of a communicator, or the first of an inter-communicator. NULL if there is none. */
const trk_def *trk_comm_group(const trk_defs *defs, uint64_t comm);

/* The communicator of an RMA window, or TRK_NONE. */
uint32_t trk_window_comm(const trk_defs *defs, uint64_t window);

/* The first of the details that has this kind, or NULL. */
const trk_def *trk_find_detail(const trk_defs *defs, trk_def_kind kind);

#endif
