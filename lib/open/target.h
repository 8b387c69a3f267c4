/* From a name to a writer: choosing the format, and refusing what cannot work. */
#ifndef TRK_OPEN_TARGET_H
#define TRK_OPEN_TARGET_H

#include "lib/io/bundle.h"
#include "lib/open/format.h"

/* An output whose format is chosen and whose name is checked, so that a mistake shows before the
 * work and not after it. */
typedef struct {
    const trk_format *format;
    trk_output output; /* that the format writes to */

    /* For a bundle, that output lies in a temporary folder, which is packed into `bundle`. */
    const trk_bundle_kind *bundle_kind;
    const char *folder;
    trk_output bundle;
} trk_target;

/* path is "-" for the standard output. format is a name, or NULL to go by path. The settings
 * "force" and "level" and those of the formats apply. Call trk_target_close whatever the result;
 * the target must not move. */
trk_status trk_target_open(trk_target *target, trk_context *ctx, const char *path,
                           const char *format, trk_error *err);

/* Opens target->output as one file that is not a trace, on the root rank only. A suffix such as .gz
 * compresses it. */
trk_status trk_target_open_report(trk_target *target, trk_context *ctx, const char *path,
                                  trk_error *err);

/* Writes the pipeline's trace, and puts it in place. */
trk_status trk_target_write(trk_target *target, trk_pipeline *pipeline, trk_error *err);

/* The same in two steps. The second puts several targets of one format in place, all or none. */
trk_status trk_target_fill(trk_target *target, trk_pipeline *pipeline, trk_error *err);
trk_status trk_target_commit(trk_target *targets, size_t count, const trk_context *ctx,
                             trk_error *err);

/* Finds how many bytes the pipeline's trace takes in the target's format, and writes nothing. */
trk_status trk_target_measure(const trk_target *target, trk_pipeline *pipeline, uint64_t *bytes,
                              trk_error *err);

static inline bool trk_target_is_bundle_file(const trk_target *target)
{
    return target->bundle.staging.path != NULL;
}

/* The same for such a bundle under a name. What packing adds or saves shows only when it is done,
 * so this writes a bundle and discards it. */
trk_status trk_target_measure_packed(const trk_target *target, trk_pipeline *pipeline,
                                     const char *path, uint64_t *bytes, trk_error *err);

void trk_target_close(trk_target *target);

#endif
