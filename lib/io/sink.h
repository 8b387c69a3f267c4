/* Bytes on their way to a file or a pipe, compressed if need be. Callers write large pieces. */
#ifndef TRK_IO_SINK_H
#define TRK_IO_SINK_H

#include "lib/base/buf.h"
#include "lib/io/codec.h"
#include "lib/io/file.h"

/* A zeroed sink is closed. trk_output_create opens one. */
typedef struct {
    trk_file file;
    const trk_codec *codec;
    void *state;
    uint8_t *packed;
    bool terminal; /* if so, control characters other than tab and line feed become \xHH */
} trk_sink;

/* Compresses all that is written from here on. Level 0 is the codec's default. */
trk_status trk_sink_encode(trk_sink *sink, const trk_codec *codec, int level, trk_error *err);

trk_status trk_sink_write(trk_sink *sink, const void *bytes, size_t size, trk_error *err);

/* Writes a buffer and empties it, or reports that it ran out of memory. */
trk_status trk_sink_drain(trk_sink *sink, trk_buf *buf, trk_error *err);

/* Ends the compressed stream and closes the sink, whatever the result. */
trk_status trk_sink_finish(trk_sink *sink, trk_error *err);

/* Drains the last buffer into a sink and finishes it. st is the result of all before, its opening
 * included; after a failure it only closes the sink. */
trk_status trk_sink_conclude(trk_sink *sink, trk_status st, trk_buf *last, trk_error *err);

/* Closes a sink that is not to look complete. Harmless after trk_sink_finish. */
void trk_sink_close(trk_sink *sink);

#endif
