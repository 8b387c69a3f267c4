/* Writing a trace on trial, to learn how large it would be. */
#ifndef TRK_OPEN_DRY_RUN_H
#define TRK_OPEN_DRY_RUN_H

#include "lib/open/format.h"

/* Lets `extend` add stages, and stores the size of what the target would then get, in all its files
 * and after compression, in *bytes. All of that counts as a survey: afterwards the pipeline is as
 * it was, and nothing has been written or noted. */
trk_status trk_dry_run(const trk_target *target, trk_pipeline *pipeline,
                       trk_status (*extend)(void *self, trk_error *err), void *self,
                       uint64_t *bytes, trk_error *err);

#endif
