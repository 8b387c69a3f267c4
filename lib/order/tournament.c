/* The merge of a few streams by time and location: a tournament tree over their batches. */
#include "lib/order/merge.h"

enum { LOCATION_BITS = 23, PREFETCH_DISTANCE = 6, PREFETCH_WORDS = 16 };
_Static_assert(TRK_MAX_LOCATIONS == 1u << LOCATION_BITS, "a key holds a location");

typedef struct {
    const trk_event *next, *end;
    trk_batch batch;
    trk_stream *stream; /* NULL once it has ended, and for a part of a borrowed batch */
} contestant;

/* A key is one word, so that a match is one comparison: the time since `base`, the location, and
 * the contestant. A time before the base counts as 0, and one too long after it as `far`. */
typedef struct {
    uint64_t base, far;
    unsigned time_shift, location_shift;
    uint32_t location_mask;
} key_layout;

#define EXHAUSTED UINT64_MAX

typedef struct {
    trk_stream stream;
    uint32_t count, leaves; /* a power of two, so that every replay is equally long */
    contestant *contestants;
    key_layout keys;
    /* Node 0 is the winner. Node i, from 1, holds the loser of the match between the winners
     * under 2i and 2i + 1, and contestant c stands at leaves + c. */
    uint64_t *tree;
    bool started;
    const trk_batch *borrowed; /* that all contestants are parts of, or NULL */

    trk_contestant_opener *open;
    void (*release)(void *self);
    max_align_t self[];
} tournament;

static inline uint64_t key_of(const key_layout *keys, const trk_event *ev, uint32_t index)
{
    uint64_t since = ev->time - keys->base + 1;

    if (TRK_UNLIKELY(since - 1 >= keys->far || ev->time < keys->base))
        since = ev->time < keys->base ? 0 : keys->far;
    return since << keys->time_shift |
           (uint64_t)(trk_location(ev) & keys->location_mask) << keys->location_shift | index;
}

static uint64_t next_key(const tournament *t, uint32_t index)
{
    if (index >= t->count || t->contestants[index].next == t->contestants[index].end)
        return EXHAUSTED;
    return key_of(&t->keys, t->contestants[index].next, index);
}

/* Plays all matches under a node, and returns their winner. */
static uint64_t play(tournament *t, uint32_t node)
{
    if (node >= t->leaves)
        return next_key(t, node - t->leaves);

    uint64_t left = play(t, 2 * node), right = play(t, 2 * node + 1);
    t->tree[node] = TRK_MAX(left, right);
    return TRK_MIN(left, right);
}

/* Moves the base to the earliest event, and returns the winner. */
static uint64_t rebase(tournament *t)
{
    t->keys.base = UINT64_MAX;
    for (const contestant *c = t->contestants; c < t->contestants + t->count; c++)
        if (c->next != c->end)
            t->keys.base = TRK_MIN(t->keys.base, c->next->time);
    return play(t, 1);
}

/* Plays a contestant's new key up to the root. No branch depends on a match, because the next
 * location to have an event is as good as random. */
static inline uint64_t replay(uint64_t *tree, size_t leaf, uint64_t winner)
{
    for (size_t node = leaf / 2; node; node /= 2) {
        uint64_t held = tree[node], both = held ^ winner;
        winner = TRK_MIN(held, winner);
        tree[node] = both ^ winner;
    }
    return winner;
}

static trk_status refill(contestant *c, trk_error *err)
{
    trk_status st = c->stream ? trk_stream_next(c->stream, &c->batch, err) : TRK_END;

    if (st == TRK_OK) {
        c->next = c->batch.events;
        c->end = c->next + c->batch.count;
    } else if (st == TRK_END) {
        trk_stream_close(c->stream);
        trk_batch_free(&c->batch);
        *c = (contestant){ 0 };
    }
    return st;
}

static trk_status start(tournament *t, trk_error *err)
{
    t->started = true;
    for (uint32_t i = 0; t->open && i < t->count; i++) {
        contestant *c = &t->contestants[i];
        TRK_TRY(t->open(t->self, i, &c->stream, &c->batch.limit, err));
        /* The first read follows the opening at once, while the file may have a descriptor. */
        TRK_TRY(refill(c, err));
    }
    t->tree[0] = rebase(t);
    return TRK_OK;
}

/* Gives the copy of a wide event its words in the batch. False if the batch is full then. */
static inline bool move_words(trk_batch *batch, trk_event *copy, const trk_u64_vec *arena)
{
    const uint64_t *from = arena->items + copy->data;
    size_t words = trk_wide_words(*from), start = batch->arena.count;

    __builtin_prefetch(from + TRK_MIN(arena->count - copy->data, PREFETCH_WORDS));
    if (TRK_UNLIKELY(words > batch->arena.capacity - start) && !trk_batch_grow(batch, 0, words))
        return false;

    /* The words are too few for memcpy to pay. */
    uint64_t *to = batch->arena.items + start;
    for (size_t i = 0; i + 1 < words; i += 2)
        memcpy(to + i, from + i, 2 * sizeof *to);
    to[words - 1] = from[words - 1];
    copy->data = (uint32_t)start;
    batch->arena.count = start + words;
    return start + words < batch->limit * TRK_ARENA_WORDS_PER_EVENT;
}

/* Moves events to the batch until it is full, or the winner is far or exhausted. */
static trk_status take_winners(tournament *t, trk_batch *batch, trk_error *err)
{
    const key_layout keys = t->keys;
    const uint64_t far = keys.far << keys.time_shift;
    const uint32_t leaves = t->leaves;
    contestant *contestants = t->contestants;
    uint64_t *tree = t->tree, winner = tree[0];
    trk_event *out = batch->events + batch->count, *end = batch->events + batch->limit;

    while (out < end && winner < far) {
        uint32_t index = (uint32_t)winner & (leaves - 1);
        contestant *c = &contestants[index];
        const trk_event *ev = c->next++;
        *out++ = *ev;
        if (trk_is_wide(ev) &&
            !move_words(batch, out - 1, t->borrowed ? &t->borrowed->arena : &c->batch.arena))
            end = out;

        uint64_t key;
        if (TRK_LIKELY(ev + 1 < c->end)) {
            key = key_of(&keys, ev + 1, index);
            /* The processor does not follow so many sequences by itself. */
            __builtin_prefetch(ev + TRK_MIN(c->end - ev, PREFETCH_DISTANCE));
        } else {
            TRK_TRY(refill(c, err));
            key = next_key(t, index);
        }
        winner = replay(tree, leaves + index, key);
    }
    batch->count = batch->failed ? 0 : (size_t)(out - batch->events);
    tree[0] = winner != EXHAUSTED && winner >= far ? rebase(t) : winner;
    return TRK_OK;
}

static trk_status tournament_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    tournament *t = (tournament *)stream;

    if (!t->started)
        TRK_TRY(start(t, err));
    trk_batch_reserve(batch, batch->limit, 0);
    while (t->tree[0] != EXHAUSTED && !trk_batch_full(batch))
        TRK_TRY(take_winners(t, batch, err));
    return t->tree[0] == EXHAUSTED ? TRK_END : TRK_OK;
}

static void tournament_release(trk_stream *stream)
{
    tournament *t = (tournament *)stream;

    for (uint32_t i = 0; t->contestants && i < t->count; i++) {
        trk_stream_close(t->contestants[i].stream);
        trk_batch_free(&t->contestants[i].batch);
    }
    if (t->release)
        t->release(t->self);
    free(t->contestants);
    free(t->tree);
}

static tournament *tournament_new(uint32_t count, unsigned location_bits, size_t self_size)
{
    tournament *t = trk_stream_new(sizeof *t + self_size, tournament_fill, tournament_release);
    unsigned index_bits = 0;

    if (!t)
        return NULL;
    while (1u << index_bits < count)
        index_bits++;
    t->count = count;
    t->leaves = 1u << index_bits;
    t->keys = (key_layout){ .far = (UINT64_MAX >> (location_bits + index_bits)) - 1,
                            .time_shift = location_bits + index_bits,
                            .location_shift = index_bits,
                            .location_mask = (1u << location_bits) - 1 };
    t->contestants = trk_zeroed(count, sizeof *t->contestants);
    t->tree = trk_zeroed(t->leaves, sizeof *t->tree);
    if (t->contestants && t->tree)
        return t;
    trk_stream_close(&t->stream);
    return NULL;
}

trk_status trk_tournament_open(uint32_t count, trk_contestant_opener *open, const void *self,
                               size_t size, void (*release)(void *self), trk_stream **out,
                               trk_error *err)
{
    tournament *t = tournament_new(count, LOCATION_BITS, size);

    if (!t)
        return trk_fail_memory(err);
    t->open = open;
    memcpy(t->self, self, size);
    t->release = release;
    *out = &t->stream;
    return TRK_OK;
}

static int by_location(const void *left, const void *right)
{
    const trk_event *a = ((const contestant *)left)->next, *b = ((const contestant *)right)->next;

    TRK_ORDER_BY(trk_location(a), trk_location(b));
    return (a > b) - (a < b);
}

/* The contestants may be many. They stand in order of location, so a key needs no bits for that. */
trk_status trk_merge_batch(const trk_batch *batch, trk_stream **out, trk_error *err)
{
    uint32_t count = 0;

    for (size_t i = 0; i < batch->count; i++)
        count += i == 0 || trk_location(&batch->events[i]) != trk_location(&batch->events[i - 1]);

    tournament *t = tournament_new(count, 0, 0);
    if (!t)
        return trk_fail_memory(err);
    t->borrowed = batch;

    const trk_event *ev = batch->events;
    for (contestant *c = t->contestants; c < t->contestants + count; c++) {
        c->next = ev;
        while (ev < batch->events + batch->count && trk_location(ev) == trk_location(c->next))
            ev++;
        c->end = ev;
    }
    qsort(t->contestants, count, sizeof *t->contestants, by_location);
    *out = &t->stream;
    return TRK_OK;
}
