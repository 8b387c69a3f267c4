/* A record as users see it: a view of an event or a definition, with a copy once it is changed. */
#ifndef TRK_API_RECORD_H
#define TRK_API_RECORD_H

#include "lib/api/catalog.h"
#include "lib/model/batch.h"

/* The clock is no record in the model, but users see it as a definition. */
extern const trk_schema trk_clock_schema;
enum { TRK_CLOCK_RESOLUTION, TRK_CLOCK_OFFSET, TRK_CLOCK_DATE, TRK_CLOCK_WORDS };

typedef struct {
    const trk_schema *schema;
    trk_payload payload;
    uint64_t time;     /* of an event */
    uint32_t location; /* of an event, or TRK_NONE */
    uint64_t ref;      /* of a definition in its table */
} trk_record_view;

/* TRK_WRITTEN is a record that its writer has added, and that can no longer be set. */
typedef enum { TRK_IN_READER, TRK_IN_STAGE, TRK_IN_WRITER, TRK_WRITTEN } trk_record_home;

/* A zeroed one needs only `catalog` and `home`, and must not move while it has a view. */
struct trk_record {
    trk_catalog *catalog;
    trk_record_home home;
    trk_map *losses; /* in a format's writer: the counts of trk_record_lose, by schema */

    trk_record_view view;
    uint64_t own_words[TRK_CLOCK_WORDS]; /* for a view of what is not laid out as words */
    trk_arena texts;                     /* handed out since the view began */

    bool changed, dropped;
    trk_u64_vec words, attributes; /* if it is changed */
    unsigned given;                /* a bit for each field that was set */
    uint64_t id;                   /* of a definition in a writer */
};

void trk_record_free(trk_record *record);

/* Each starts a new view. The batch has to stay as it is. */
void trk_record_show(trk_record *record, trk_record_view view);
void trk_record_show_event(trk_record *record, const trk_batch *batch, const trk_event *ev);

/* The second needs words with room for TRK_CLOCK_WORDS. */
trk_record_view trk_view_of_definition(const trk_defs *defs, trk_table table, uint64_t ref);
trk_record_view trk_view_of_clock(const trk_defs *defs, uint64_t *words);

/* Gives the fields that a writer's record lacks their defaults, and checks a changed record. */
trk_status trk_record_complete(trk_record *record, trk_error *err);

/* Keeps a mistake, as "KIND: FIELD: CAUSE". */
void trk_record_blame(const trk_record *record, const char *field, trk_error_code code,
                      const char *cause);

/* The kind of that name, or an error that lists all. Definitions include the clock. */
trk_status trk_find_kind(const char *name, bool event, const trk_schema **out, trk_error *err);

static inline bool trk_schema_has_id(const trk_schema *schema)
{
    return !schema->classes && schema->table != TRK_DETAILS;
}

#endif
