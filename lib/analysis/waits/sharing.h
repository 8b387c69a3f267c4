/* A search that the ranks of a cluster share. Without a cluster, these have nothing to do.
 *
 * A rank has the timelines, the tasks and the cells of its own locations. It numbers the call paths
 * in its own way, so a record changes to the root rank's numbers while it is between two ranks. */
#ifndef TRK_ANALYSIS_WAITS_SHARING_H
#define TRK_ANALYSIS_WAITS_SHARING_H

#include "lib/analysis/waits/workspace.h"

/* exchange.c */

/* After a step: takes the records to the ranks of their tasks. */
trk_status trk_exchange_records(trk_search *search, trk_error *err);

/* For a location: adds what other ranks have charged to it. */
trk_task_fn trk_receive_charges;

/* totals.c */

/* After the last wait is charged: every rank learns which properties occur on which paths. */
trk_status trk_share_found(trk_search *search, trk_error *err);

/* After the last step: the root rank gets all results but the cells. */
trk_status trk_add_up_ranks(trk_search *search, trk_error *err);

/* remote_cells.c */

/* After that: makes the root rank fetch the cells of the others when it reads them. */
trk_status trk_link_cells(trk_search *search, trk_error *err);

#endif
