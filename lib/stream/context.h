/* What all parts of one run share: its limits, its settings, and what it has to tell the user. */
#ifndef TRK_STREAM_CONTEXT_H
#define TRK_STREAM_CONTEXT_H

#include <pthread.h>
#include <stdatomic.h>

#include "lib/base/error.h"
#include "lib/base/thread_pool.h"
#include "lib/io/members.h"
#include "lib/stream/settings.h"

#define TRK_DEFAULT_MEMORY (512 * TRK_MIB)
#define TRK_LEAST_MEMORY TRK_MIB
#define TRK_MOST_DAMAGE_NOTES 20u
#define TRK_MORE_DAMAGE "there is more damage than is listed"

/* One kind of loss with its count, or a note, whose count is 0. */
typedef struct {
    char *text;
    uint64_t count;
} trk_remark;

/* Sorted by text, so they are the same for any number of threads. */
typedef TRK_VEC(trk_remark) trk_remarks;

typedef struct trk_cluster trk_cluster;

typedef struct {
    unsigned threads;
    size_t memory; /* for all buffers together */
    bool strict;   /* loss is failure */
    bool salvage;  /* read on past damage */
    trk_settings settings;
    trk_cluster *cluster; /* NULL for a run in one process; see lib/cluster */

    /* Whether the damage that ended the run is of a kind that `salvage` gets past. */
    atomic_bool salvage_helps;
    unsigned damage_notes; /* from trk_salvages */

    pthread_mutex_t lock;
    trk_remarks remarks;
    bool failed; /* a remark ran out of memory */

    struct trk_context_folder *folders;
    trk_read_files read_files;       /* which no output may replace */
    trk_folder_cache *output_folder; /* set while a run has many outputs */

    /* For a progress display: what trk_bytes_read was when the current pass began, and, only if
     * wants_progress is set, how much the pass is likely to read. */
    bool wants_progress;
    _Atomic uint64_t pass_first_byte, pass_bytes;
} trk_context;

/* Sets the defaults: a thread for each CPU available, and TRK_DEFAULT_MEMORY. */
void trk_context_init(trk_context *ctx);
void trk_context_free(trk_context *ctx);

/* Drops all losses and notes, or only the losses. */
void trk_context_forget(trk_context *ctx);
void trk_context_forget_losses(trk_context *ctx);

/* For work whose remarks may have to be dropped. The first takes all remarks so far out of the
 * context, and the second puts them back beside those that it holds by then. */
trk_remarks trk_set_remarks_aside(trk_context *ctx);
void trk_restore_remarks(trk_context *ctx, trk_remarks earlier);

/* Adds a remark with exactly this text. */
void trk_add_remark(trk_context *ctx, const char *text, uint64_t count);

/* Makes a folder in TMPDIR that lasts as long as the context, and stands for the file `shown`. */
trk_status trk_context_add_folder(trk_context *ctx, const char *shown, const char **path,
                                  trk_error *err);

/* Changes the paths into such folders in a message to SHOWN:MEMBER, for the user. */
void trk_context_show_paths(const trk_context *ctx, trk_error *err);

/* Counts what the output will lack. The text goes on from "lost 12 ", as in "mpi_request_test
 * events", and equal texts add up. It takes a lock, so call it once for a lane's total. The
 * planner drops what a survey or a dry run loses. */
void trk_lose(trk_context *ctx, uint64_t count, const char *format, ...) TRK_PRINTF(3, 4);

/* Adds a sentence for the user, once. */
void trk_note(trk_context *ctx, const char *format, ...) TRK_PRINTF(2, 3);

static inline bool trk_is_damage(const trk_error *err)
{
    return err->code == TRK_E_TRUNCATED || err->code == TRK_E_CORRUPT;
}

/* A reader calls this when it meets an error while it opens a trace, and could go on. True means
 * that it is to go on; the error has then become a note and a loss. For damage among the events,
 * see lib/open/gaps.h. */
bool trk_salvages(trk_context *ctx, const trk_error *err);

/* The same for a reader that counts the loss itself. */
bool trk_notes_damage(trk_context *ctx, const trk_error *err);

/* Fails if the run is strict and has lost something. */
trk_status trk_check_loss(trk_context *ctx, trk_error *err);

#endif
