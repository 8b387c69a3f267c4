/* A trace on its way to disk, which appears under its name only when it is complete.
 *
 * Its files, the members, grow in the folder NAME.partial-xxxxxx beside it. A trace that it
 * replaces waits in NAME.replaced-xxxxxx while the members move into place. The member that
 * identifies a trace leaves first and arrives last, so it never stands among a mixture, and after
 * a kill one of the two traces is whole, in its place or in its folder. A trace that
 * replaces another is synced first, so that this holds after a power cut too.
 *
 * The file NAME.partial-lock lets one process at a time move members. If another run has put a
 * trace under the name since this one began, that trace stays and this run fails. */
#ifndef TRK_IO_OUTPUT_H
#define TRK_IO_OUTPUT_H

#include "lib/io/members.h"
#include "lib/io/sink.h"
#include "lib/io/workdir.h"

#define TRK_PARTIAL_MARK ".partial-"
#define TRK_REPLACED_MARK ".replaced-"

typedef struct {
    const trk_layout *layout;
    bool force;             /* replace an existing trace */
    trk_read_files *inputs; /* that must not be replaced even so, or NULL */
    const trk_codec *codec;
    int level;
    trk_folder_cache *cache; /* that several outputs share, or NULL */
} trk_output_request;

typedef struct {
    trk_output_request request;
    char *path;       /* as the user gave it, without a slash at the end */
    char *folder;     /* that it is in; may be empty */
    const char *name; /* within that folder */
    bool stream;      /* a pipe or a device, which is written directly */
    bool joined;      /* another process opened it, and will commit or discard it */
    trk_workdir staging;
    bool replaces;     /* something of a trace had the name when the output was opened */
    struct stat found; /* the member that identified that trace, or zeroed */
    char *backup;      /* the folder in which that trace waits while it is replaced, or NULL */
    size_t inputs_checked;
    _Atomic uint64_t *size_sum; /* if set, nothing is written, and the sizes add up there */
} trk_output;

/* "-" is the standard output. Call trk_output_close whatever the result. */
trk_status trk_output_open(trk_output *out, const char *path, const trk_output_request *request,
                           trk_error *err);

/* Fails if the output is one of the inputs that the request has gained since it was opened. */
trk_status trk_output_check_inputs(trk_output *out, trk_error *err);

/* As trk_output_open, for a process that adds members to the staging folder of another's. */
trk_status trk_output_join(trk_output *out, const char *path, const trk_output_request *request,
                           const char *staging, trk_error *err);

/* Opens a sink on a new member, which the caller finishes or closes. A NULL member is the output
 * itself, compressed with the request's codec. Any thread may call this. */
trk_status trk_output_create(trk_output *out, const char *member, trk_sink *sink, trk_error *err);

trk_status trk_output_make_folder(trk_output *out, const char *member, trk_error *err);

/* Moves the members into place. */
trk_status trk_output_commit(trk_output *out, trk_error *err);

/* The same for several outputs, of which the first gets its name last. If one fails, the others
 * are taken back, and the traces that they have replaced get their names again. */
trk_status trk_output_commit_all(trk_output *const *outs, size_t count, trk_error *err);

/* Discards whatever has not been committed. */
void trk_output_close(trk_output *out);

#endif
