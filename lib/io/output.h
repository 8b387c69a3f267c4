/* A trace on its way to disk, which appears under its name only when it is complete.
 *
 * Its files, the members, grow in the folder NAME.partial-xxxxxx beside it. A trace that it
 * replaces waits in NAME.replaced-xxxxxx while the members move into place. The member that
 * identifies a trace leaves first and arrives last, so it never stands among a mixture, and after
 * a kill one of the two traces is whole, in its place or in its folder. */
#ifndef TRK_IO_OUTPUT_H
#define TRK_IO_OUTPUT_H

#include "lib/io/sink.h"
#include "lib/io/workdir.h"

#define TRK_PARTIAL_MARK ".partial-"
#define TRK_REPLACED_MARK ".replaced-"

/* The files of a trace that has several. All zero for a single file. */
typedef struct {
    /* Whether member belongs to the trace called name. Both are relative to the folder that name
     * is in. A member that ends in a slash is a folder, which is searched if it belongs. */
    bool (*owns)(const char *name, const char *member);
    /* For a trace whose name is a folder: the file in it that identifies the trace. */
    const char *key;
} trk_layout;

typedef struct {
    const trk_layout *layout;
    bool force;        /* replace an existing trace */
    const char *input; /* a file that must not be replaced even so, or NULL */
    const trk_codec *codec;
    int level;
} trk_output_request;

typedef struct {
    trk_output_request request;
    char *path;       /* as the user gave it, without a slash at the end */
    char *folder;     /* that it is in; may be empty */
    const char *name; /* within that folder */
    bool stream;      /* a pipe or a device, which is written directly */
    bool joined;      /* another process opened it, and will commit or discard it */
    trk_workdir staging;
    _Atomic uint64_t *tally; /* if set, nothing is written, and the sizes add up there */
} trk_output;

/* "-" is the standard output. Call trk_output_close whatever the result. */
trk_status trk_output_open(trk_output *out, const char *path, const trk_output_request *request,
                           trk_error *err);

/* The same for a process that adds members to another's output, in that one's staging folder. */
trk_status trk_output_join(trk_output *out, const char *path, const trk_output_request *request,
                           const char *staging, trk_error *err);

/* Opens a sink on a new member, which the caller finishes or closes. A NULL member is the output
 * itself, compressed with the request's codec. Any thread may call this. */
trk_status trk_output_create(trk_output *out, const char *member, trk_sink *sink, trk_error *err);

trk_status trk_output_make_folder(trk_output *out, const char *member, trk_error *err);

/* Moves the members into place. */
trk_status trk_output_commit(trk_output *out, trk_error *err);

/* Discards whatever has not been committed. */
void trk_output_close(trk_output *out);

#endif
