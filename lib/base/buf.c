#include "lib/base/buf.h"

#include <stdio.h>

#include "lib/base/number.h"
#include "lib/base/vec.h"

bool trk_buf_grow(trk_buf *buf, size_t extra)
{
    /* The spare byte is for trk_buf_string's terminator. */
    if (extra < SIZE_MAX && trk_vec_grow(&buf->data, &buf->capacity, buf->len, extra + 1, 1))
        return true;
    buf->failed = true;
    return false;
}

void trk_buf_free(trk_buf *buf)
{
    free(buf->data);
    *buf = (trk_buf){ 0 };
}

void trk_buf_u64(trk_buf *buf, uint64_t value)
{
    char *at = trk_buf_room(buf, TRK_NUMBER_MAX);

    if (at)
        trk_buf_commit(buf, trk_put_u64(at, value));
}

void trk_buf_i64(trk_buf *buf, int64_t value)
{
    char *at = trk_buf_room(buf, TRK_NUMBER_MAX);

    if (at)
        trk_buf_commit(buf, trk_put_i64(at, value));
}

void trk_buf_vprintf(trk_buf *buf, const char *format, va_list args)
{
    va_list again;

    va_copy(again, args);
    int size = vsnprintf(NULL, 0, format, args);
    char *at = trk_buf_room(buf, size < 0 ? SIZE_MAX : (size_t)size);
    if (at)
        buf->len += (size_t)vsnprintf(at, (size_t)size + 1, format, again);
    va_end(again);
}

void trk_buf_printf(trk_buf *buf, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    trk_buf_vprintf(buf, format, args);
    va_end(args);
}

static uint64_t number_at(const void *items, size_t size, size_t index)
{
    return *(const uint64_t *)((const char *)items + index * size);
}

void trk_buf_ranges(trk_buf *buf, const void *items, size_t count, size_t size, size_t most)
{
    for (size_t next = 0, ranges = 0; next < count; ranges++) {
        uint64_t low = number_at(items, size, next), high = low;
        while (next < count && number_at(items, size, next) - high <= 1)
            high = number_at(items, size, next++);
        if (ranges >= most && next < count) {
            trk_buf_text(buf, ranges == most ? ",..." : "");
            continue;
        }
        trk_buf_text(buf, ranges ? "," : "");
        trk_buf_u64(buf, low);
        if (high > low) {
            trk_buf_char(buf, '-');
            trk_buf_u64(buf, high);
        }
    }
}

const char *trk_buf_string(trk_buf *buf)
{
    if (buf->failed || !buf->data)
        return "";
    buf->data[buf->len] = '\0';
    return buf->data;
}

char *trk_strf(const char *format, ...)
{
    trk_buf buf = { 0 };
    va_list args;

    va_start(args, format);
    trk_buf_vprintf(&buf, format, args);
    va_end(args);
    return buf.data;
}
