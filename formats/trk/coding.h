/* The pieces that every payload is made of: variable-length numbers and compressed sections. */
#ifndef TRK_TRK_CODING_H
#define TRK_TRK_CODING_H

#include "lib/base/varint.h"
#include "lib/base/vec.h"

/* The most that a section may expand to. */
#define TRKF_LARGEST_SECTION (1024 * TRK_MIB)

/* A number that has to be at most `most`; otherwise 0, and the cursor fails. */
static inline uint64_t trkf_get_up_to(trk_cursor *c, uint64_t most)
{
    uint64_t value = trk_get_num(c);

    c->failed |= value > most;
    return value > most ? 0 : value;
}

/* The count of items that follow and take at least a byte each. */
static inline size_t trkf_get_count(trk_cursor *c)
{
    return (size_t)trkf_get_up_to(c, trk_cursor_left(c));
}

/* A level for bytes that are not worth compressing. */
enum { TRKF_STORE = -1, TRKF_DEFAULT_LEVEL = 6 };

/* Appends content as a section, compressed at this zstd level, and frees it. */
void trk_trk_add_section(trk_buf *out, trk_buf *content, int level);

/* Keeps zstd's tables from one section to the next. It starts zeroed. */
typedef struct {
    struct ZSTD_CCtx_s *zstd;
} trkf_packer;

/* The same for content that consists of columns, which end at these offsets. A long column gets an
 * entropy code of its own. */
void trk_trk_add_columns(trk_buf *out, trk_buf *content, const trk_u64_vec *ends, int level,
                         trkf_packer *packer);

void trk_trk_free_packer(trkf_packer *packer);

/* Reads a section, and returns a cursor over its content, which may lie in `room`. If it is
 * malformed both cursors fail; if memory runs out `room` does too. */
trk_cursor trk_trk_get_section(trk_cursor *c, trk_buf *room);

#endif
