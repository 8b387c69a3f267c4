/* A trace as one of the tables of --table, for the formats that write rows. */
#ifndef TRK_EXPORT_TRACE_TABLE_H
#define TRK_EXPORT_TRACE_TABLE_H

#include "lib/export/json_names.h"
#include "lib/export/omissions.h"
#include "lib/export/table.h"

/* An Instant row is read as a parameter of this name, and such a parameter is written as one. */
#define TRK_INSTANT_PARAMETER "csv::instant"

extern const trk_option trk_trace_table_options[];

typedef struct {
    trk_pipeline *pipeline;
    const trk_defs *defs;
    const struct trk_table_kind *kind;
    trk_rows header; /* the columns, without rows */
    trk_cell_speller *spell;
    uint64_t *processes;
    uint32_t instant;                  /* the parameter TRK_INSTANT_PARAMETER, or TRK_NONE */
    trk_used_names names[TRK_DETAILS]; /* of the tables that the rows show */
    trk_json_names attributes;
    trk_omissions omissions;
    _Atomic uint64_t instants, lone_ends;
} trk_trace_table;

/* Adds the stages for the table that the settings choose. The format then encodes the pipeline.
 * Texts arrive in its rows as `spell` gives them. Call trk_trace_table_close whatever the result.
 */
trk_status trk_trace_table_open(trk_trace_table *table, trk_pipeline *pipeline,
                                trk_cell_speller *spell, trk_error *err);

/* For an encoder's `batch`: hands the batch's rows to `take`, some at a time. A text keeps its
 * number and its address until the last call, which has `last` set and may have no rows. */
typedef void trk_rows_taker(void *self, const trk_rows *rows, bool last);
trk_status trk_trace_table_rows(trk_trace_table *table, const trk_batch *batch,
                                trk_rows_taker *take, void *self, trk_error *err);

/* For an encoder's `in_turn`: counts what the rows of the batch leave out. */
void trk_trace_table_count(trk_trace_table *table, const trk_batch *batch);

/* Reports the losses. */
void trk_trace_table_close(trk_trace_table *table);

#endif
