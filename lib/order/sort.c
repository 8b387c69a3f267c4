/* Sorted runs collect in levels, and a full level is merged into one run of the next. */
#include "lib/order/sort.h"

#include "lib/order/spool.h"

/* A chunk that stays near the cache sorts faster, so more memory would not help. */
enum { FAN_IN = 64, LEVELS = 8, LONGEST_CHUNK = 1 << 17, BYTES_PER_EVENT = 128 };

typedef struct {
    trk_u128 tie;
    uint64_t time;
    uint32_t location;
    uint32_t index; /* in the chunk, or of the run */
} key;

struct trk_sorter {
    trk_sort_tie *tie;
    trk_batch chunk;
    TRK_VEC(key) keys; /* of the chunk, in order, once it is sorted */
    struct {
        trk_spool *spool;
        uint32_t runs;
    } levels[LEVELS];
};

/* A run in a spool, or, without a stream, the chunk. */
typedef struct {
    trk_stream *stream;
    trk_batch block;
    size_t next;
} run;

typedef struct {
    trk_stream stream;
    const trk_sorter *sorter;
    uint32_t run_count, heap_count;
    run runs[FAN_IN * LEVELS + 1]; /* the oldest first */
    key heap[FAN_IN * LEVELS + 1];
} merge;

static key key_of(const trk_sorter *s, const trk_batch *batch, const trk_event *ev, uint32_t index)
{
    return (key){ s->tie ? s->tie(batch, ev) : 0, ev->time, trk_location(ev), index };
}

static inline bool before(const key *a, const key *b)
{
    if (a->location != b->location)
        return a->location < b->location;
    if (a->time != b->time)
        return a->time < b->time;
    return a->tie != b->tie ? a->tie < b->tie : a->index < b->index;
}

static int compare_keys(const void *a, const void *b)
{
    return before(a, b) ? -1 : before(b, a);
}

static trk_status sort_chunk(trk_sorter *s, trk_error *err)
{
    if (s->keys.count == s->chunk.count)
        return TRK_OK;
    if (!trk_vec_reserve(&s->keys, s->chunk.count))
        return trk_fail_memory(err);
    for (uint32_t i = 0; i < s->chunk.count; i++)
        s->keys.items[s->keys.count++] = key_of(s, &s->chunk, &s->chunk.events[i], i);
    qsort(s->keys.items, s->keys.count, sizeof(key), compare_keys);
    return TRK_OK;
}

/* Stores the key of a run's next event, or returns TRK_END. */
static trk_status peek(merge *m, uint32_t index, key *next, trk_error *err)
{
    run *r = &m->runs[index];

    if (!r->stream) {
        if (r->next == m->sorter->keys.count)
            return TRK_END;
        *next = m->sorter->keys.items[r->next];
        next->index = index;
        return TRK_OK;
    }
    if (r->next == r->block.count) {
        trk_status st = trk_stream_next(r->stream, &r->block, err);
        if (st != TRK_OK)
            return st;
        r->next = 0;
    }
    *next = key_of(m->sorter, &r->block, &r->block.events[r->next], index);
    return TRK_OK;
}

static void sift_down(merge *m, uint32_t at)
{
    key moving = m->heap[at];

    for (uint32_t child; (child = 2 * at + 1) < m->heap_count; at = child) {
        child += child + 1 < m->heap_count && before(&m->heap[child + 1], &m->heap[child]);
        if (before(&moving, &m->heap[child]))
            break;
        m->heap[at] = m->heap[child];
    }
    m->heap[at] = moving;
}

static trk_status merge_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    merge *m = (merge *)stream;
    const trk_sorter *s = m->sorter;

    while (m->heap_count && !trk_batch_full(batch)) {
        run *r = &m->runs[m->heap[0].index];
        const trk_batch *from = r->stream ? &r->block : &s->chunk;
        trk_batch_copy(batch, from,
                       &from->events[r->stream ? r->next : s->keys.items[r->next].index]);
        r->next++;

        trk_status st = peek(m, m->heap[0].index, &m->heap[0], err);
        TRK_TRY(st);
        if (st == TRK_END)
            m->heap[0] = m->heap[--m->heap_count];
        sift_down(m, 0);
    }
    return m->heap_count ? TRK_OK : TRK_END;
}

static void merge_close(trk_stream *stream)
{
    merge *m = (merge *)stream;

    for (uint32_t i = 0; i < m->run_count; i++) {
        trk_stream_close(m->runs[i].stream);
        trk_batch_free(&m->runs[i].block);
    }
    free(m);
}

static trk_status enter_runs(merge *m, size_t levels, trk_error *err)
{
    const trk_sorter *s = m->sorter;

    while (levels-- > 0)
        for (uint32_t i = 0; i < s->levels[levels].runs; i++)
            TRK_TRY(
                trk_spool_open(s->levels[levels].spool, i, &m->runs[m->run_count++].stream, err));
    m->run_count++;
    for (uint32_t i = 0; i < m->run_count; i++) {
        trk_status st = peek(m, i, &m->heap[m->heap_count], err);
        TRK_TRY(st);
        m->heap_count += st == TRK_OK;
    }
    for (uint32_t at = m->heap_count / 2; at-- > 0;)
        sift_down(m, at);
    return TRK_OK;
}

/* Merges the chunk and that many of the lowest levels. */
static trk_status merge_open(trk_sorter *s, size_t levels, trk_stream **out, trk_error *err)
{
    TRK_TRY(sort_chunk(s, err));

    merge *m = calloc(1, sizeof *m);
    if (!m)
        return trk_fail_memory(err);
    m->stream = (trk_stream){ merge_fill, merge_close, false };
    m->sorter = s;
    if (enter_runs(m, levels, err) != TRK_OK) {
        merge_close(&m->stream);
        return TRK_ERROR;
    }
    *out = &m->stream;
    return TRK_OK;
}

static void clear_levels(trk_sorter *s, size_t levels)
{
    for (size_t i = 0; i < levels; i++) {
        trk_spool_free(s->levels[i].spool);
        s->levels[i].spool = NULL;
        s->levels[i].runs = 0;
    }
}

/* Makes one run of the chunk and the full levels, in the first level that has room. */
static trk_status spill(trk_sorter *s, trk_error *err)
{
    trk_batch block = { .limit = s->chunk.limit / FAN_IN / 2 };
    trk_stream *stream = NULL;
    size_t level = 0;
    trk_status st;

    while (level < LEVELS - 1 && s->levels[level].runs == FAN_IN)
        level++;
    if (!s->levels[level].spool)
        TRK_TRY(trk_spool_new(FAN_IN, &s->levels[level].spool, err));
    TRK_TRY(merge_open(s, level, &stream, err));
    while ((st = trk_stream_next(stream, &block, err)) == TRK_OK)
        if ((st = trk_spool_append(s->levels[level].spool, s->levels[level].runs, &block, err)) !=
            TRK_OK)
            break;
    trk_stream_close(stream);
    trk_batch_free(&block);
    s->levels[level].runs++;
    clear_levels(s, level);
    trk_batch_clear(&s->chunk);
    s->keys.count = 0;
    return st == TRK_ERROR ? TRK_ERROR : TRK_OK;
}

trk_status trk_sorter_new(const trk_context *ctx, trk_sort_tie *tie, trk_sorter **out,
                          trk_error *err)
{
    trk_sorter *s = calloc(1, sizeof *s);

    if (!s)
        return trk_fail_memory(err);
    s->tie = tie;
    s->chunk.limit =
        TRK_CLAMP(ctx->memory / 4 / BYTES_PER_EVENT, 4 * (size_t)FAN_IN, LONGEST_CHUNK);
    *out = s;
    return TRK_OK;
}

void trk_sorter_free(trk_sorter *sorter)
{
    if (!sorter)
        return;
    clear_levels(sorter, LEVELS);
    trk_batch_free(&sorter->chunk);
    trk_vec_free(&sorter->keys);
    free(sorter);
}

trk_status trk_sorter_add(trk_sorter *sorter, uint64_t time, uint32_t location, trk_event_kind kind,
                          trk_payload payload, trk_error *err)
{
    trk_batch_add(&sorter->chunk, time, location, kind, payload);
    if (sorter->chunk.failed)
        return trk_fail_memory(err);
    return trk_batch_full(&sorter->chunk) ? spill(sorter, err) : TRK_OK;
}

trk_status trk_sorter_open(trk_sorter *sorter, trk_stream **out, trk_error *err)
{
    return merge_open(sorter, LEVELS, out, err);
}
