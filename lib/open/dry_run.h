/* Passes whose notes, losses and stages are all dropped afterwards, such as one that learns how
 * large an output would be. */
#ifndef TRK_OPEN_DRY_RUN_H
#define TRK_OPEN_DRY_RUN_H

#include "lib/open/format.h"

/* What has to be put back afterwards. */
typedef struct {
    trk_pipeline *pipeline;
    const trk_input *end;
    trk_remarks remarks;
    bool strict;
} trk_dry_run;

/* From here on every pass counts as a survey, and the caller may add stages. If this succeeds, call
 * trk_dry_run_end. */
trk_status trk_dry_run_begin(trk_dry_run *run, trk_pipeline *pipeline, trk_error *err);

/* Removes the stages that were added, and drops what was noted or lost. */
void trk_dry_run_end(const trk_dry_run *run);

#endif
