#define _GNU_SOURCE /* fopencookie */
#include "lib/api/streams.h"

#include <errno.h>

static ssize_t take_bytes(void *cookie, char *bytes, size_t size)
{
    trk_stdio *stdio = cookie;
    trk_source *source = stdio->source;

    if (stdio->failure.code != TRK_E_NONE ||
        trk_source_need(source, 1, &stdio->failure) != TRK_OK) {
        errno = EIO;
        return -1;
    }
    size = TRK_MIN(size, trk_source_left(source));
    memcpy(bytes, source->data + source->pos, size);
    source->pos += size;
    return (ssize_t)size;
}

static ssize_t give_bytes(void *cookie, const char *bytes, size_t size)
{
    trk_stdio *stdio = cookie;

    if (stdio->failure.code == TRK_E_NONE &&
        trk_sink_write(stdio->sink, bytes, size, &stdio->failure) == TRK_OK)
        return (ssize_t)size;
    errno = EIO;
    return 0;
}

trk_status trk_stdio_open(trk_stdio *stdio, trk_error *err)
{
    cookie_io_functions_t functions = { .read = take_bytes, .write = give_bytes };

    stdio->file = fopencookie(stdio, stdio->source ? "r" : "w", functions);
    return stdio->file ? TRK_OK : trk_fail_memory(err);
}

trk_status trk_stdio_close(trk_stdio *stdio, trk_status st, trk_error *err)
{
    fclose(stdio->file);
    if (stdio->failure.code == TRK_E_NONE)
        return st;
    *err = stdio->failure;
    return TRK_ERROR;
}
