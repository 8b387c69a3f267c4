/* A trace that a user gives record by record. The pipeline pulls its events, so they wait in the
 * spool until all are there, and the writer then becomes an input. */
#ifndef TRK_API_WRITER_H
#define TRK_API_WRITER_H

#include "lib/api/driver.h"
#include "lib/api/record.h"
#include "lib/order/spool.h"

struct trk_writer {
    trk_input input;
    trk_driver *driver; /* whose pipeline owns the writer, or NULL if it is lent to a format */
    trk_catalog catalog;
    trk_record record;
    bool pending;                       /* the record has yet to be added */
    uint64_t next_ids[TRK_TABLE_COUNT]; /* one past the highest */

    trk_scratch spool;
    trk_chain run;
    trk_batch batch;
    uint64_t *latest; /* by location */
    uint64_t first, last;
    trk_error damage; /* that follows the last event, unless its code is TRK_E_NONE */
};

/* A writer without a driver. The caller closes the input in *out, even if this returns NULL. */
trk_writer *trk_writer_new(trk_context *ctx, trk_input **out);

/* Makes an input of the records that were added. */
trk_status trk_writer_seal(trk_writer *writer, trk_error *err);

#endif
