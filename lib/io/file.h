/* Files that are read and written at explicit offsets, within the limit on descriptors.
 *
 * A file keeps its descriptor while the process has some to spare. Past that it is opened again
 * for each call but the first, so any number can be in use at once. A merge reads its files in
 * turn, again and again, so closing the least recently used one would only add to the opens. */
#ifndef TRK_IO_FILE_H
#define TRK_IO_FILE_H

#include "lib/base/error.h"

/* A zeroed file is closed. */
typedef struct {
    char *name; /* for messages */
    char *path; /* set if the file is not to keep a descriptor */
    int fd, flags;
    bool held;     /* fd is ours to close */
    bool borrowed; /* this is a copy for another thread, which owns nothing */
    bool seekable; /* otherwise offsets are ignored, and calls have to come in order */
    bool scratch;
    _Atomic uint64_t *size_sum; /* set for a file that only has its size added to this */
    uint64_t length;            /* at its opening, or as far as it has been written */
} trk_file;

/* "-" is the standard input. If missing is not NULL, a file that does not exist is no error:
 * *missing says so, and the file stays closed. */
trk_status trk_file_open(trk_file *file, const char *path, bool *missing, trk_error *err);

/* Creates a file at path, which messages call name. */
trk_status trk_file_create(trk_file *file, const char *path, const char *name, trk_error *err);

/* A file that keeps nothing, and adds the size that it reaches to *size_sum. */
trk_status trk_file_count(trk_file *file, _Atomic uint64_t *size_sum, const char *name,
                          trk_error *err);

/* Opens a device or a pipe for writing. "-" is the standard output. */
trk_status trk_file_open_stream(trk_file *file, const char *path, trk_error *err);

/* A file in TMPDIR without a name. Outside lib/io, use scratch.h. */
trk_status trk_file_scratch(trk_file *file, trk_error *err);

/* TMPDIR, or its default. */
const char *trk_scratch_folder(void);

/* Reads up to size bytes. *got is 0 only at the end. */
trk_status trk_file_read(trk_file *file, uint64_t offset, void *bytes, size_t size, size_t *got,
                         trk_error *err);

trk_status trk_file_write(trk_file *file, uint64_t offset, const void *bytes, size_t size,
                          trk_error *err);

/* Closes a file that was written; a network file system may report a full disk only now. */
trk_status trk_file_finish(trk_file *file, trk_error *err);

void trk_file_close(trk_file *file);

/* The size of the regular file at path, or 0. */
uint64_t trk_file_size(const char *path);

/* The bytes that the process has moved so far, apart from scratch files. */
uint64_t trk_bytes_read(void);
uint64_t trk_bytes_written(void);

#endif
