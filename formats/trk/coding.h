/* The pieces that every payload is made of: variable-length numbers and compressed sections. */
#ifndef TRK_TRK_CODING_H
#define TRK_TRK_CODING_H

#include "lib/base/buf.h"
#include "lib/base/cursor.h"

enum { TRKF_LONGEST_NUMBER = 10 };

/* The most that a section may expand to. */
#define TRKF_LARGEST_SECTION (1024 * TRK_MIB)

/* Seven bits a byte, the low ones first; the high bit says that more follow. */
static inline char *trkf_put(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at = (char)value;
    return at + 1;
}

static inline void trkf_add(trk_buf *buf, uint64_t value)
{
    char *at = trk_buf_room(buf, TRKF_LONGEST_NUMBER);

    if (at)
        trk_buf_commit(buf, trkf_put(at, value));
}

static inline uint64_t trkf_get(trk_cursor *c)
{
    uint64_t value = trk_get_u8(c);

    if (TRK_LIKELY(value < 0x80))
        return value;
    value &= 0x7f;
    for (unsigned shift = 7; shift < 64; shift += 7) {
        uint64_t byte = trk_get_u8(c);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    c->failed = true;
    return 0;
}

/* A number that has to be at most `most`; otherwise 0, and the cursor fails. */
static inline uint64_t trkf_get_up_to(trk_cursor *c, uint64_t most)
{
    uint64_t value = trkf_get(c);

    c->failed |= value > most;
    return value > most ? 0 : value;
}

/* The count of items that follow and take at least a byte each. */
static inline size_t trkf_get_count(trk_cursor *c)
{
    return (size_t)trkf_get_up_to(c, trk_cursor_left(c));
}

/* Maps differences near zero, of either sign, to small numbers. */
static inline uint64_t trkf_fold(uint64_t difference)
{
    return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t trkf_unfold(uint64_t folded)
{
    return folded >> 1 ^ (0 - (folded & 1));
}

/* A level for bytes that are not worth compressing. */
enum { TRKF_STORE = -1 };

/* Appends content as a section, compressed at this zstd level, and empties it. */
void trk_trk_add_section(trk_buf *out, trk_buf *content, int level);

/* Reads a section, and returns a cursor over its content, which may lie in `room`. If it is
 * malformed both cursors fail; if memory runs out `room` does too. */
trk_cursor trk_trk_get_section(trk_cursor *c, trk_buf *room);

#endif
