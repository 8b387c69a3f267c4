/* The driver carries out one run, for a command or for a function of tracekit.h: it opens the
 * input, salvages and filters it, writes the output, and hands over the notes. The settings of its
 * context are the options. All functions need the "C" locale. */
#ifndef TRK_API_DRIVER_H
#define TRK_API_DRIVER_H

#include "lib/api/config.h"
#include "lib/base/locale.h"
#include "lib/merge/join.h"
#include "lib/open/target.h"

/* It must not move. */
typedef struct {
    trk_context ctx;   /* the first member, by which a registered format finds the driver */
    trk_config config; /* has the user's stages, and the function that gets the notes */
    trk_pipeline pipeline;
    trk_target target;
    trk_sink report; /* on the target's output, if that is a report and not a trace */
    trk_buf summary; /* the last note, to which the filters add */
} trk_driver;

/* config may be NULL. Call trk_driver_free whatever the result. */
trk_status trk_driver_init(trk_driver *d, const trk_config *config, trk_error *err);

/* Parses the context's settings, and applies its limits. trk_driver_init does this for those of
 * the configuration. */
trk_status trk_driver_apply_settings(trk_driver *d, trk_error *err);

/* Discards an output that is not complete. */
void trk_driver_free(trk_driver *d);

/* For a handle of tracekit.h, in any locale: a driver that has opened an output, or else an input
 * with its filters. NULL after an error. */
trk_driver *trk_driver_new(const trk_config *config, const char *path, bool writing,
                           trk_error *err);
void trk_driver_delete(trk_driver *d);

/* Opens a trace, and salvages it if that is asked for. The pipeline is d->pipeline, or a zeroed one
 * that the caller closes whatever the result. */
trk_status trk_driver_open_input(trk_driver *d, trk_pipeline *pipeline, const char *path,
                                 trk_error *err);

/* The same for a run that makes an index, or reads by one. See trk_pipeline_open_reader for what
 * the events may lack. */
trk_status trk_driver_open_for_index(trk_driver *d, const char *path, trk_error *err);

/* The same for a run with filters, which uses an index if it has a window. With `summarises` it
 * does so in any case, and needs only the profile unless it has filters. */
trk_status trk_driver_open_to_filter(trk_driver *d, trk_pipeline *pipeline, const char *path,
                                     bool summarises, trk_error *err);

/* For a command that writes no trace: appends the filters that select events, up to the repair. */
enum { TRK_SELECTING_FILTERS = TRK_SIZE_FILTER + 2 }; /* the repair follows the sizes */
trk_status trk_driver_select(trk_driver *d, trk_pipeline *pipeline, trk_error *err);

/* Replaces the pipeline by one on an indexed copy of its trace. The driver removes that copy. */
trk_status trk_driver_index(trk_driver *d, trk_error *err);

/* Appends the filters and the user's stages, writes the trace, and puts it in place. */
trk_status trk_driver_write(trk_driver *d, trk_error *err);

/* Opens an input and an output, and writes. The ranks of a cluster share this work. */
trk_status trk_driver_convert(trk_driver *d, const char *input, const char *output, trk_error *err);

/* The same for several inputs, which are joined into one trace. */
trk_status trk_driver_merge(trk_driver *d, char *const *inputs, size_t count,
                            trk_alignment alignment, const char *output, trk_error *err);

/* After a run has failed: whether the ranks of a cluster are to try it once more. Its traces are
 * then closed. */
bool trk_driver_starts_over(trk_driver *d, trk_error *err);

/* After writing: the number of events that went into the first stage. */
uint64_t trk_driver_events_read(const trk_driver *d);

/* Opens an output that is one file and not a trace. A suffix such as .gz compresses it. In a
 * cluster, all ranks call this and trk_driver_commit_report, but only the root writes. */
trk_status trk_driver_open_report(trk_driver *d, const char *path, trk_error *err);

/* Appends a text to that file and empties the text. The second then puts the file in place. */
trk_status trk_driver_write_report(trk_driver *d, trk_buf *text, trk_error *err);
trk_status trk_driver_commit_report(trk_driver *d, trk_buf *text, trk_error *err);

/* Takes the result of the run in this process, and returns that of the whole run. It hands over the
 * notes, or else puts the error into the user's terms. */
trk_status trk_driver_conclude(trk_driver *d, trk_status st, trk_error *err);

#endif
