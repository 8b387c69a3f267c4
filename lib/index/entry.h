/* What a pass over a trace notes down so that a window need not read the rest.
 *
 * The time of the trace is divided into slabs, and a window reads some slabs in a row. Of the
 * others it needs the events that bring about the state at its start, and those that belong
 * together with one inside it. The repair then finds what it would in the whole trace. */
#ifndef TRK_INDEX_ENTRY_H
#define TRK_INDEX_ENTRY_H

#include "lib/base/varint.h"
#include "lib/io/spill.h"
#include "lib/order/shuffle.h"
#include "lib/stream/input.h"

/* Slab 1 starts at `second`, unless there are `starts`. The first and the last slab are open at one
 * end. */
typedef struct {
    uint64_t second, width;
    uint32_t count;
    const uint64_t *starts; /* by slab, or NULL */
} trk_slabs;

/* As the last slab of a span: it goes on to the end of the trace. */
#define TRK_ENDLESS UINT32_MAX

static inline uint32_t trk_slab_at(trk_slabs slabs, uint64_t time)
{
    uint32_t slab = 0;

    if (!slabs.starts && time >= slabs.second)
        return (uint32_t)TRK_MIN((time - slabs.second) / slabs.width + 1, slabs.count - 1);
    if (slabs.starts && slabs.count)
        TRK_BISECT(slab, slabs.count - 1, i, slabs.starts[i + 1] <= time);
    return slab;
}

static inline uint64_t trk_slab_start(trk_slabs slabs, uint32_t slab)
{
    return slab == 0             ? 0
           : slab >= slabs.count ? UINT64_MAX
           : slabs.starts        ? slabs.starts[slab]
                                 : slabs.second + (slab - 1) * slabs.width;
}

typedef enum {
    /* A window needs these two if it reads one of the slabs from `first` to `last`, but not `slab`.
     * Their content is the fields of an event. */
    TRK_ENTRY_EVENT,
    /* For `count` ends of messages, or calls of collectives, or thread teams, that only matter by
     * their number. The event is the one that completes them. */
    TRK_ENTRY_STAND_IN,

    /* These three are the checkpoint at the start of `slab`. */
    TRK_ENTRY_FRAME,    /* an event that brings about a part of a call stack; an enter has its
                           attributes too */
    TRK_ENTRY_NO_STATE, /* such events cannot bring about the tasks that are under way */
    /* The content is a position of the stream before the slab, or empty for its start. The stream
     * has `count` events before the slab, of which the latest is at `time`. */
    TRK_ENTRY_POSITION,

    /* These are about the whole. */
    TRK_ENTRY_EXTENT,     /* of a location's or a stream's events: from `count` to `time` */
    TRK_ENTRY_INCOMPLETE, /* entries are missing, so a window has to read all slabs */
    TRK_ENTRY_UNSETTLED,  /* a pass that stopped early has not read all that the window needs */
    TRK_ENTRY_LATE,       /* the window refers to a late placeholder */
    TRK_ENTRY_TYPES
} trk_entry_type;

typedef struct {
    uint8_t type, kind;
    uint32_t stream, location;
    uint32_t slab, first, last;
    uint64_t time, count;
    uint64_t number; /* orders the frames and the grouped events of a location */
    const uint8_t *content;
    size_t size;
} trk_entry;

/* The number of an entry that follows so many grouped events of its location. The frames among
 * those have their depth as `rank`. */
enum { TRK_GROUPED_RANK = (1 << 24) - 1 };

static inline uint64_t trk_entry_number(uint64_t grouped, uint64_t rank)
{
    return grouped << 24 | TRK_MIN(rank, TRK_GROUPED_RANK);
}

static inline bool trk_is_checkpoint_entry(const trk_entry *e)
{
    return e->type >= TRK_ENTRY_FRAME && e->type <= TRK_ENTRY_POSITION;
}

/* The entries of a section are mostly needed together. Those about the whole are in section 0. The
 * checkpoints follow, with this in the upper half of the key, and then the spans. */
enum { TRK_CHECKPOINT_SECTIONS = 1 };
uint64_t trk_entry_section(const trk_entry *e);

/* An entry as bytes, which are fewer the more it is like the one before. The content of the result
 * of the second function lies in the cursor's bytes. */
void trk_add_entry(trk_buf *out, const trk_entry *e, const trk_entry *before);
trk_entry trk_get_entry(trk_cursor *c, const trk_entry *before);

/* Appends the event of an entry, with this time. */
void trk_entry_event(const trk_entry *e, uint64_t time, trk_batch *batch);

/* Whether an event refers to a late placeholder. */
bool trk_uses_placeholder(const trk_batch *batch, trk_event *ev);

/* The entries that the lanes of a pass find meet in a shuffle, which gives all to every rank. */
void trk_entries_init(trk_shuffle *entries, trk_context *ctx);

/* What one thread has yet to hand over. The caller sets `to` and `spill`, which gets failures. */
typedef struct {
    trk_shuffle *to;
    trk_spill *spill;
    trk_u64_vec records;
    trk_buf bytes, fields;
} trk_entry_writer;

void trk_write_entry(trk_entry_writer *w, trk_entry e);

/* The same with these fields as its content. */
void trk_write_event_entry(trk_entry_writer *w, trk_entry e, const uint64_t *fields, size_t count);

trk_status trk_entry_writer_flush(trk_entry_writer *w, trk_error *err);
void trk_entry_writer_free(trk_entry_writer *w);

/* After the exchange: the next entry, by section. Its content lies in `room`. */
trk_status trk_next_entry(trk_shuffle *entries, trk_buf *room, trk_entry *e, trk_error *err);

#endif
