/* The time merge: a tournament tree over batches. */
#include "lib/pipeline/merge.h"

#include "lib/pipeline/spool.h"

/* With less than this for each location, reads get so small that a second pass is cheaper. */
#define LEAST_MEMORY_PER_LOCATION (8 * TRK_KIB)

/* Long enough to make a refill cheap, and short enough for many of them to stay in the cache. */
enum { LONGEST_BATCH = 512, SHORTEST_BATCH = 16 };

typedef struct {
    const trk_event *next, *end;
    trk_batch batch;
    trk_stream *stream; /* NULL once it has ended, and for a part of a borrowed batch */
} contestant;

/* Compared as one 128-bit number. */
typedef struct {
    uint64_t time, rest; /* rest is location << 32 | contestant */
} key;

static const key EXHAUSTED = { UINT64_MAX, UINT64_MAX };

typedef struct {
    trk_stream stream;
    uint32_t count;
    contestant *contestants;
    /* Node 0 is the winner. Node i, from 1, holds the loser of the match between the winners
     * under 2i and 2i + 1, and contestant c stands at count + c. */
    key *tree;
    bool started;
    trk_spool *spool;          /* the earlier pass, if there was one */
    const trk_batch *borrowed; /* that all contestants are parts of, or NULL */
} merge;

static inline key key_of(const trk_event *ev, uint32_t contestant_index)
{
    return (key){ ev->time, (uint64_t)trk_location(ev) << 32 | contestant_index };
}

static inline bool before(key a, key b)
{
    return ((trk_u128)a.time << 64 | a.rest) < ((trk_u128)b.time << 64 | b.rest);
}

/* Plays a contestant's new key up to the root. No branch depends on a match, because the next
 * location to have an event is as good as random. */
static inline key replay(key *tree, uint32_t leaf, key winner)
{
    for (uint32_t node = leaf / 2; node; node /= 2) {
        key held = tree[node];
        uint64_t swap = 0 - (uint64_t)before(held, winner);
        key change = { (held.time ^ winner.time) & swap, (held.rest ^ winner.rest) & swap };
        tree[node] = (key){ held.time ^ change.time, held.rest ^ change.rest };
        winner = (key){ winner.time ^ change.time, winner.rest ^ change.rest };
    }
    return winner;
}

static trk_status refill(merge *m, uint32_t index, key *next, trk_error *err)
{
    contestant *c = &m->contestants[index];

    *next = c->next != c->end ? key_of(c->next, index) : EXHAUSTED;
    if (!c->stream)
        return TRK_OK;

    trk_status st = trk_stream_next(c->stream, &c->batch, err);
    if (st == TRK_OK) {
        c->next = c->batch.events;
        c->end = c->next + c->batch.count;
        *next = key_of(c->next, index);
    } else if (st == TRK_END) {
        trk_stream_close(c->stream);
        c->stream = NULL;
        trk_batch_free(&c->batch);
    }
    return st;
}

/* Plays all matches under a node, and stores their winner. */
static trk_status play(merge *m, uint32_t node, key *winner, trk_error *err)
{
    key left, right;

    if (node >= m->count)
        return refill(m, node - m->count, winner, err);
    TRK_TRY(play(m, 2 * node, &left, err));
    TRK_TRY(play(m, 2 * node + 1, &right, err));
    *winner = before(left, right) ? left : right;
    m->tree[node] = before(left, right) ? right : left;
    return TRK_OK;
}

static trk_status merge_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    merge *m = (merge *)stream;

    if (!m->started && m->count)
        TRK_TRY(play(m, 1, &m->tree[0], err));
    m->started = true;
    if (!trk_batch_reserve(batch, batch->limit, 0))
        return TRK_OK;

    key *tree = m->tree, winner = tree[0];
    contestant *contestants = m->contestants;
    const uint32_t count = m->count;
    trk_event *out = batch->events, *end = out + batch->limit;
    while (out < end && winner.rest != EXHAUSTED.rest) {
        uint32_t index = (uint32_t)winner.rest;
        contestant *c = &contestants[index];
        const trk_event *ev = c->next++;
        if (TRK_UNLIKELY(trk_is_wide(ev))) {
            batch->count = (size_t)(out - batch->events);
            trk_batch_copy(batch, m->borrowed ? m->borrowed : &c->batch, ev);
            if (trk_batch_full(batch))
                end = out;
            out = batch->events + batch->count;
        } else {
            *out++ = *ev;
        }

        key next;
        if (TRK_LIKELY(c->next < c->end))
            next = key_of(c->next, index);
        else
            TRK_TRY(refill(m, index, &next, err));
        winner = replay(tree, count + index, next);
    }
    batch->count = (size_t)(out - batch->events);
    tree[0] = winner;
    return winner.rest == EXHAUSTED.rest ? TRK_END : TRK_OK;
}

static void merge_close(trk_stream *stream)
{
    merge *m = (merge *)stream;

    for (uint32_t i = 0; m->contestants && i < m->count; i++) {
        trk_stream_close(m->contestants[i].stream);
        trk_batch_free(&m->contestants[i].batch);
    }
    trk_spool_free(m->spool);
    free(m->contestants);
    free(m->tree);
    free(m);
}

/* A merge with places for count streams. */
static merge *merge_new(uint32_t count)
{
    merge *m = calloc(1, sizeof *m);

    if (!m)
        return NULL;
    m->stream = (trk_stream){ merge_fill, merge_close, false };
    m->contestants = trk_zeroed(count, sizeof *m->contestants);
    m->tree = trk_zeroed(count, sizeof *m->tree);
    if (!m->contestants || !m->tree) {
        merge_close(&m->stream);
        return NULL;
    }
    m->count = count;
    m->tree[0] = EXHAUSTED;
    return m;
}

static size_t batch_limit(size_t memory, size_t longest)
{
    return TRK_CLAMP(memory / TRK_BATCH_BYTES_PER_EVENT, SHORTEST_BATCH, longest);
}

/* A stream's claim on memory. It may itself be a merge of as many streams as it has locations. */
static size_t weight(const trk_input *input, uint32_t stream)
{
    return TRK_MAX(trk_input_lane(input, stream, 0).count, 1);
}

static trk_status open_one(trk_input *input, uint32_t stream, size_t memory, trk_stream **out,
                           trk_error *err)
{
    if (weight(input, stream) == 1)
        return input->ops->open(input, stream, memory, out, err);
    TRK_TRY(input->ops->open(input, stream, memory / 4 * 3, out, err));
    if (trk_order_ties(out, memory / 4, err) == TRK_OK)
        return TRK_OK;
    trk_stream_close(*out);
    *out = NULL;
    return TRK_ERROR;
}

/* How many of the streams fit into memory together, at least one. Stores their weight in *total. */
static uint32_t fitting(const trk_input *input, const uint32_t *streams, uint32_t count,
                        size_t memory, size_t *total)
{
    uint32_t taken = 0;

    for (*total = 0; taken < count; *total += weight(input, streams[taken++]))
        if (taken && *total + weight(input, streams[taken]) > memory / LEAST_MEMORY_PER_LOCATION)
            break;
    return taken;
}

static trk_status enter_streams(merge *m, trk_input *input, const uint32_t *streams, size_t share,
                                trk_error *err)
{
    for (uint32_t i = 0; i < m->count; i++) {
        size_t memory = share * weight(input, streams[i]);
        m->contestants[i].batch.limit = batch_limit(memory / 4, LONGEST_BATCH);
        TRK_TRY(open_one(input, streams[i], memory / 4 * 3, &m->contestants[i].stream, err));
    }
    return TRK_OK;
}

static trk_status spool_run(trk_spool *spool, uint32_t run, trk_stream *stream, size_t limit,
                            trk_error *err)
{
    trk_batch batch = { .limit = limit };
    trk_status st;

    while ((st = trk_stream_next(stream, &batch, err)) == TRK_OK)
        if ((st = trk_spool_append(spool, run, &batch, err)) != TRK_OK)
            break;
    trk_batch_free(&batch);
    trk_stream_close(stream);
    return st;
}

/* Merges as many streams at a time as fit into memory, and enters each result as a contestant. */
static trk_status enter_runs(merge *m, trk_input *input, const uint32_t *streams, uint32_t count,
                             size_t memory, trk_error *err)
{
    size_t limit = batch_limit(memory / 2 / m->count, 4096), total;

    TRK_TRY(trk_spool_new(m->count, &m->spool, err));
    for (uint32_t run = 0, done = 0; run < m->count; run++) {
        uint32_t taken = fitting(input, streams + done, count - done, memory, &total);
        trk_stream *part;
        TRK_TRY(trk_merge_open(input, streams + done, taken, memory, &part, err));
        TRK_TRY(spool_run(m->spool, run, part, limit, err));
        TRK_TRY(trk_spool_open(m->spool, run, &m->contestants[run].stream, err));
        done += taken;
    }
    return TRK_OK;
}

trk_status trk_merge_open(trk_input *input, const uint32_t *streams, uint32_t count, size_t memory,
                          trk_stream **out, trk_error *err)
{
    uint32_t runs = 0;
    size_t total = 1;

    if (count == 1)
        return open_one(input, streams[0], memory, out, err);
    for (uint32_t done = 0; done < count; runs++)
        done += fitting(input, streams + done, count - done, memory, &total);

    merge *m = merge_new(runs > 1 ? runs : count);
    if (!m)
        return trk_fail_memory(err);
    if ((runs > 1 ? enter_runs(m, input, streams, count, memory, err)
                  : enter_streams(m, input, streams, memory / total, err)) != TRK_OK) {
        merge_close(&m->stream);
        return TRK_ERROR;
    }
    *out = &m->stream;
    return TRK_OK;
}

trk_status trk_merge_batch(const trk_batch *batch, trk_stream **out, trk_error *err)
{
    uint32_t count = 0;

    for (size_t i = 0; i < batch->count; i++)
        count += i == 0 || trk_location(&batch->events[i]) != trk_location(&batch->events[i - 1]);

    merge *m = merge_new(count);
    if (!m)
        return trk_fail_memory(err);
    m->borrowed = batch;

    const trk_event *ev = batch->events;
    for (contestant *c = m->contestants; c < m->contestants + count; c++) {
        c->next = ev;
        while (ev < batch->events + batch->count && trk_location(ev) == trk_location(c->next))
            ev++;
        c->end = ev;
    }
    *out = &m->stream;
    return TRK_OK;
}
