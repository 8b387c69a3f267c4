/* A source or a sink as a FILE, for a user's format. */
#ifndef TRK_API_STREAMS_H
#define TRK_API_STREAMS_H

#include "lib/io/sink.h"
#include "lib/io/source.h"

/* Set one of source and sink, and zero the rest. It must not move. */
typedef struct {
    trk_source *source;
    trk_sink *sink;
    FILE *file;
    trk_error failure; /* which stdio can only flag */
} trk_stdio;

trk_status trk_stdio_open(trk_stdio *stdio, trk_error *err);

/* Closes the FILE, but not the source or the sink. Takes the result of the work on it and returns
 * that, unless the stream has failed, which is then the cause. */
trk_status trk_stdio_close(trk_stdio *stdio, trk_status st, trk_error *err);

#endif
