/* Events move in batches: 16-byte entries, and an arena of words for what does not fit there. */
#ifndef TRK_MODEL_BATCH_H
#define TRK_MODEL_BATCH_H

#include <string.h>

#include "lib/base/vec.h"
#include "lib/model/schema.h"

#define TRK_MAX_LOCATIONS (1u << 23)

/* An enter or a leave without attributes, the bulk of most traces, has its region in `data`. Any
 * other event is wide, and `data` is its place in the arena. There it has a word with the sizes of
 * what follows, then its fields, then its attributes. */
typedef struct {
    uint64_t time;
    uint32_t head; /* location index << 9 | TRK_CUT | TRK_WIDE | kind */
    uint32_t data;
} trk_event;

/* TRK_CUT marks an event that a filter has rejected; see lib/filter/filter.h. */
enum { TRK_WIDE = 0x80, TRK_CUT = 0x100 };

/* An attribute is three words: its definition, and a typed value. */
enum { TRK_ATTR_REF, TRK_ATTR_TYPE, TRK_ATTR_VALUE, TRK_ATTR_WORDS };

/* A zeroed batch is empty. Running out of memory sticks, and the pipeline tests `failed` after
 * each reader and stage, so these need no error path of their own for it. */
typedef struct {
    trk_event *events;
    size_t count, capacity;
    trk_u64_vec arena;
    size_t limit; /* how many events the consumer asks for; a few more do no harm */
    bool failed;
} trk_batch;

static inline uint32_t trk_event_head(uint32_t location, trk_event_kind kind)
{
    return location << 9 | (uint32_t)kind;
}

static inline trk_event_kind trk_kind(const trk_event *ev)
{
    return (trk_event_kind)(ev->head & (TRK_WIDE - 1));
}

/* The index into the table of locations, not the id. Both have the same order. */
static inline uint32_t trk_location(const trk_event *ev)
{
    return ev->head >> 9;
}

static inline void trk_set_location(trk_event *ev, uint32_t location)
{
    ev->head = location << 9 | (ev->head & 0x1ff);
}

static inline bool trk_is_wide(const trk_event *ev)
{
    return ev->head & TRK_WIDE;
}

static inline void trk_cut(trk_event *ev)
{
    ev->head |= TRK_CUT;
}

static inline bool trk_is_cut(const trk_event *ev)
{
    return ev->head & TRK_CUT;
}

static inline bool trk_is_call(trk_event_kind kind)
{
    return kind == TRK_EV_ENTER || kind == TRK_EV_LEAVE;
}

/* The fields of a wide event, until the batch next grows. */
static inline uint64_t *trk_fields(const trk_batch *batch, const trk_event *ev)
{
    return batch->arena.items + ev->data + 1;
}

/* The region of an enter or a leave. */
static inline uint32_t trk_region(const trk_batch *batch, const trk_event *ev)
{
    return trk_is_wide(ev) ? (uint32_t)trk_fields(batch, ev)[0] : ev->data;
}

static inline void trk_set_region(trk_batch *batch, trk_event *ev, uint32_t region)
{
    if (trk_is_wide(ev))
        trk_fields(batch, ev)[0] = region;
    else
        ev->data = region;
}

/* The content of an event of either shape. */
typedef struct {
    const uint64_t *fields;
    size_t field_words;
    const uint64_t *attributes;
    size_t attribute_count;
} trk_payload;

/* *region is scratch space that the result may point to. */
static inline trk_payload trk_event_payload(const trk_batch *batch, const trk_event *ev,
                                            uint64_t *region)
{
    *region = ev->data;
    if (!trk_is_wide(ev))
        return (trk_payload){ region, 1, NULL, 0 };

    const uint64_t *fields = trk_fields(batch, ev);
    size_t field_words = (uint32_t)fields[-1];
    return (trk_payload){ fields, field_words, fields + field_words, fields[-1] >> 32 };
}

/* The arena's first word for an event, and the number of words that the event has there. */
static inline uint64_t trk_wide_sizes(size_t field_words, size_t attribute_count)
{
    return (uint64_t)attribute_count << 32 | field_words;
}

static inline size_t trk_wide_words(uint64_t sizes)
{
    return 1 + (uint32_t)sizes + (sizes >> 32) * TRK_ATTR_WORDS;
}

/* The memory that a full batch takes, roughly, for each event of its limit. */
enum { TRK_ARENA_WORDS_PER_EVENT = 4, TRK_BATCH_BYTES_PER_EVENT = 48 };

/* Whether a producer should stop adding. */
static inline bool trk_batch_full(const trk_batch *batch)
{
    return batch->count >= batch->limit || batch->failed ||
           batch->arena.count >= batch->limit * TRK_ARENA_WORDS_PER_EVENT;
}

static inline void trk_batch_clear(trk_batch *batch)
{
    batch->count = batch->arena.count = 0;
}

bool trk_batch_grow(trk_batch *batch, size_t events, size_t words);

/* Makes room for that many more events and arena words, or sets `failed`. */
static inline bool trk_batch_reserve(trk_batch *batch, size_t events, size_t words)
{
    return TRK_LIKELY(events <= batch->capacity - batch->count &&
                      words <= batch->arena.capacity - batch->arena.count) ||
           trk_batch_grow(batch, events, words);
}

/* Appends an enter or a leave without attributes. */
static inline void trk_batch_add_call(trk_batch *batch, uint64_t time, uint32_t location,
                                      trk_event_kind kind, uint32_t region)
{
    if (trk_batch_reserve(batch, 1, 0))
        batch->events[batch->count++] = (trk_event){ time, trk_event_head(location, kind), region };
}

/* Appends any event. The payload must not lie in the same batch. */
void trk_batch_add(trk_batch *batch, uint64_t time, uint32_t location, trk_event_kind kind,
                   trk_payload payload);

/* The same without attributes, with the fields as arguments. */
#define trk_batch_emit(batch, time, location, kind, ...)            \
    trk_batch_add(batch, time, location, kind,                      \
                  (trk_payload){ (const uint64_t[]){ __VA_ARGS__ }, \
                                 TRK_COUNT(((const uint64_t[]){ __VA_ARGS__ })), NULL, 0 })

/* Appends an event of another batch. */
static inline void trk_batch_copy(trk_batch *to, const trk_batch *from, const trk_event *ev)
{
    size_t words = trk_is_wide(ev) ? trk_wide_words(from->arena.items[ev->data]) : 0;

    if (!trk_batch_reserve(to, 1, words))
        return;
    to->events[to->count++] = *ev;
    if (words) {
        to->events[to->count - 1].data = (uint32_t)to->arena.count;
        memcpy(to->arena.items + to->arena.count, from->arena.items + ev->data, words * 8);
        to->arena.count += words;
    }
}

/* Exchanges the contents of two batches. Each keeps its limit. */
void trk_batch_swap(trk_batch *a, trk_batch *b);

void trk_batch_free(trk_batch *batch);

#endif
