/* A trace that a user gives record by record. The pipeline pulls its events, so they wait in the
 * spool until all are there, and the draft then becomes an input. */
#ifndef TRK_API_DRAFT_H
#define TRK_API_DRAFT_H

#include "lib/api/record.h"
#include "lib/order/spool.h"

typedef struct {
    trk_input input;
    trk_catalog catalog;
    trk_record record;
    bool pending;                       /* the record has yet to be added */
    uint64_t next_ids[TRK_TABLE_COUNT]; /* one past the highest */

    trk_spool *spool;
    trk_batch batch;
    uint64_t *latest; /* by location */
    uint64_t first, last;
    trk_error damage; /* that follows the last event, unless its code is TRK_E_NONE */
} trk_draft;

/* A draft for trk_input_close. */
trk_status trk_draft_new(trk_context *ctx, trk_draft **out, trk_error *err);

/* Adds the pending record. Returns the first failure so far. */
trk_status trk_draft_settle(trk_draft *draft, trk_error *err);

/* Each settles the draft, and starts its next record. A failure sticks. */
void trk_draft_define(trk_draft *draft, const char *kind, const char *name);
void trk_draft_event(trk_draft *draft, const char *kind, uint64_t time, uint64_t location);

/* Makes an input of the records that were added. */
trk_status trk_draft_seal(trk_draft *draft, trk_error *err);

#endif
