/* The repair of GPU launches. As with a message, the calls at both ends stay if only the link
 * between them breaks. A correlation id without its partner does no harm. But where launches pair
 * by their order, one that has lost its partner would take that of the next. These stages give it
 * TRK_UNPAIRED_ATTRIBUTE. They add nothing to the pipeline of any other trace. */
#ifndef TRK_REPAIR_LAUNCHES_H
#define TRK_REPAIR_LAUNCHES_H

#include "lib/repair/repair.h"

/* Follows a window that starts at `from`, for the work that was launched before that. */
trk_status trk_add_launch_backlog(trk_pipeline *pipeline, uint64_t from, trk_error *err);

/* Follows the filters, for the partners of what they have marked. */
trk_status trk_add_launch_repair(const trk_repair *repair, trk_error *err);

#endif
