/* A growable run of bytes. A zeroed one is empty. Running out of memory sticks, so an encoder
 * writes a whole batch and tests `failed` once. */
#ifndef TRK_BASE_BUF_H
#define TRK_BASE_BUF_H

#include <stdarg.h>
#include <string.h>

#include "lib/base/common.h"

typedef struct {
    char *data;
    size_t len, capacity;
    bool failed;
} trk_buf;

bool trk_buf_grow(trk_buf *buf, size_t extra);
void trk_buf_free(trk_buf *buf);

/* Returns the end of the content with room for size bytes after it, or NULL. The caller writes
 * there and passes the new end to trk_buf_commit. */
static inline char *trk_buf_room(trk_buf *buf, size_t size)
{
    if (TRK_UNLIKELY(size >= buf->capacity - buf->len) && !trk_buf_grow(buf, size))
        return NULL;
    (void)TRK_ASSUME(buf->data);
    return buf->data + buf->len;
}

static inline void trk_buf_commit(trk_buf *buf, const char *end)
{
    buf->len = (size_t)(end - buf->data);
}

static inline void trk_buf_add(trk_buf *buf, const void *bytes, size_t size)
{
    char *at = trk_buf_room(buf, size);

    if (at && size) {
        memcpy(at, bytes, size);
        buf->len += size;
    }
}

static inline void trk_buf_char(trk_buf *buf, char c)
{
    trk_buf_add(buf, &c, 1);
}

static inline void trk_buf_text(trk_buf *buf, const char *text)
{
    trk_buf_add(buf, text, strlen(text));
}

/* For binary formats: a text with its zero byte, and a little-endian number of up to 8 bytes. */
static inline void trk_buf_terminated(trk_buf *buf, const char *text)
{
    trk_buf_add(buf, text, strlen(text) + 1);
}

static inline void trk_buf_fixed(trk_buf *buf, uint64_t value, unsigned size)
{
    for (; size > 0; size--, value >>= 8)
        trk_buf_char(buf, (char)value);
}

void trk_buf_u64(trk_buf *buf, uint64_t value);
void trk_buf_i64(trk_buf *buf, int64_t value);
void trk_buf_printf(trk_buf *buf, const char *format, ...) TRK_PRINTF(2, 3);
void trk_buf_vprintf(trk_buf *buf, const char *format, va_list args) TRK_PRINTF(2, 0);

/* Adds a list such as "0-3,8". Each item has `size` bytes and starts with its number, a uint64_t.
 * The numbers ascend and may repeat. After `most` ranges, "..." stands for all but the last one. */
void trk_buf_ranges(trk_buf *buf, const void *items, size_t count, size_t size, size_t most);

/* The content as a terminated string, valid until the next change; "" after a failure. */
const char *trk_buf_string(trk_buf *buf);

/* A formatted string for free(), or NULL if memory runs out. */
char *trk_strf(const char *format, ...) TRK_PRINTF(1, 2);

#endif
