#include "lib/io/sink.h"

#include <stdlib.h>

#include "lib/base/utf8.h"

#define PACKED_SIZE (64 * TRK_KIB)

trk_status trk_sink_encode(trk_sink *sink, const trk_codec *codec, int level, trk_error *err)
{
    sink->codec = codec;
    sink->state = codec->encoder.open(level);
    sink->packed = malloc(PACKED_SIZE);
    return sink->state && sink->packed ? TRK_OK : trk_fail_memory(err);
}

static trk_status show(trk_sink *sink, const void *bytes, size_t size, trk_error *err)
{
    trk_buf text = { 0 }, shown = { 0 };

    trk_buf_add(&text, bytes, size);

    const char *start = trk_buf_string(&text);
    for (size_t at = 0, len; !text.failed && at < size; at += TRK_MAX(len, 1)) {
        len = start[at] == '\t' || start[at] == '\n' ? 1 : trk_utf8_printable(start + at);
        if (len)
            trk_buf_add(&shown, start + at, len);
        else
            trk_buf_printf(&shown, "\\x%02x", (unsigned char)start[at]);
    }

    trk_status st = text.failed || shown.failed ? trk_fail_memory(err)
                                                : trk_file_write(&sink->file, sink->file.length,
                                                                 shown.data, shown.len, err);
    trk_buf_free(&text);
    trk_buf_free(&shown);
    return st;
}

static trk_status append(trk_sink *sink, const void *bytes, size_t size, trk_error *err)
{
    if (size == 0)
        return TRK_OK;
    return sink->terminal ? show(sink, bytes, size, err)
                          : trk_file_write(&sink->file, sink->file.length, bytes, size, err);
}

static trk_status pack(trk_sink *sink, const void *bytes, size_t size, bool last, trk_error *err)
{
    trk_codec_step step = { .in = bytes, .in_left = size, .last = last };

    while (step.in_left || (last && !step.complete)) {
        step.out = sink->packed;
        step.out_left = PACKED_SIZE;
        const char *fault = sink->codec->encoder.step(sink->state, &step);
        if (fault)
            return trk_fail(err, TRK_E_SYSTEM, "%s: cannot compress: %s", sink->file.name, fault);
        TRK_TRY(append(sink, sink->packed, PACKED_SIZE - step.out_left, err));
    }
    return TRK_OK;
}

trk_status trk_sink_write(trk_sink *sink, const void *bytes, size_t size, trk_error *err)
{
    return sink->codec ? pack(sink, bytes, size, false, err) : append(sink, bytes, size, err);
}

trk_status trk_sink_drain(trk_sink *sink, trk_buf *buf, trk_error *err)
{
    size_t size = buf->len;

    buf->len = 0;
    return buf->failed ? trk_fail_memory(err) : trk_sink_write(sink, buf->data, size, err);
}

trk_status trk_sink_finish(trk_sink *sink, trk_error *err)
{
    trk_status st = sink->codec ? pack(sink, "", 0, true, err) : TRK_OK;

    if (st == TRK_OK)
        st = trk_file_finish(&sink->file, err);
    trk_sink_close(sink);
    return st;
}

trk_status trk_sink_conclude(trk_sink *sink, trk_status st, trk_buf *last, trk_error *err)
{
    if (st == TRK_OK && trk_sink_drain(sink, last, err) == TRK_OK)
        return trk_sink_finish(sink, err);
    trk_sink_close(sink);
    return TRK_ERROR;
}

void trk_sink_close(trk_sink *sink)
{
    if (sink->state)
        sink->codec->encoder.close(sink->state);
    free(sink->packed);
    trk_file_close(&sink->file);
    *sink = (trk_sink){ 0 };
}
