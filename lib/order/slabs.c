/* The merge works in rounds. First the threads read on in the streams. The stream whose events
 * reach least far then sets the horizon, before which no event is missing. Last, the threads divide
 * the time up to the horizon, and each collects and sorts a slab.
 *
 * Sorting would reorder a location whose time falls. So from there on a tournament takes over. */
#include "lib/order/slabs.h"

#include "lib/base/thread_pool.h"
#include "lib/order/time_sort.h"

/* A short slab stays in the cache while it is sorted, but each stream should have a run in it. */
enum { SHORTEST_SLAB = 4096, EVENTS_PER_RUN = 64, MOST_SLABS = 256 };

/* Each round brings every file's reader back into the cache, so it reads enough to pay for that. */
enum { EVENTS_PER_FILE = 128, SHORTEST_READ = 16 };

/* Both count in the events of one round. Once the streams hold more than MOST_HELD, a busy one
 * reads no more than the others. MEMORY_IN_ROUNDS covers what they hold and the slabs of two
 * rounds. */
enum { MOST_HELD = 4, MEMORY_IN_ROUNDS = 10 };

/* A stream, and the events that have been read of it. A position counts through both batches. */
typedef struct {
    trk_batch older, newer;
    size_t start, end; /* of this round's events */
    trk_event last;    /* that was read */
    trk_stream *stream;
    trk_error *error; /* that follows the events */
    bool opened, ended, falls;
} source;

/* The slabs of a round that a job has made ahead. */
typedef struct {
    trk_batch slabs[MOST_SLABS];
    uint32_t count, taken;
} made_round;

typedef struct {
    trk_stream stream; /* its source is the tournament, once that has taken over */
    source *sources;
    uint32_t count;
    unsigned threads;
    size_t slab_events, round_events; /* that are aimed at */

    /* The current round. */
    uint32_t slabs;
    size_t taken, held; /* events in it, and after it */
    const source *busiest;
    bool falls;
    trk_status st; /* of what follows it */
    trk_error err;
    atomic_uint next;   /* the source or the slab that a thread is to take */
    atomic_bool failed; /* memory ran out */

    uint64_t claims, collected; /* for trk_slab_claim */

    /* For `fill`. While the job is offered, it has `made` and the current round. */
    trk_job job;
    bool offered;
    made_round *used, *made, rounds[2];

    trk_contestant_opener *open;
    max_align_t self[];
} slab_merge;

static size_t length_of(const source *s)
{
    return s->older.count + s->newer.count;
}

static const trk_event *event_at(const source *s, size_t at)
{
    return at < s->older.count ? &s->older.events[at] : &s->newer.events[at - s->older.count];
}

/* The first position from `from` on whose event comes after the bound, or else `to`. Each slab
 * searches each source twice, so unlike TRK_BISECT this does not branch on the comparison. */
static size_t position_after(const source *s, size_t from, size_t to, const trk_event *bound)
{
    for (size_t left = to - from; left; left /= 2)
        from += trk_precedes(bound, event_at(s, from + left / 2)) ? 0 : (left + 1) / 2;
    return from;
}

static void check_order(source *s, const trk_batch *batch)
{
    const trk_event *before = &s->last;
    bool falls = false;

    for (size_t i = 0; i < batch->count; before = &batch->events[i++])
        falls |= trk_precedes(&batch->events[i], before);
    s->falls |= falls;
    s->last = *before;
}

/* A filter may leave few events of each batch, and the horizon would then hardly move. */
static trk_status read_batch(source *s, trk_batch *batch, trk_batch *spare, trk_error *err)
{
    trk_status st = trk_stream_next(s->stream, batch, err);

    if (st == TRK_ERROR)
        trk_batch_clear(batch);
    spare->limit = batch->limit;
    while (st == TRK_OK && batch->count < batch->limit / 2 && !trk_batch_full(batch)) {
        st = trk_stream_next(s->stream, spare, err);
        for (size_t i = 0; st == TRK_OK && i < spare->count; i++)
            trk_batch_copy(batch, spare, &spare->events[i]);
    }
    check_order(s, batch);
    return batch->failed ? trk_fail_memory(err) : st;
}

/* Each stream gets an even part of half a round, and a part of a whole one by its recent share. */
static size_t read_length(const slab_merge *m, const source *s)
{
    size_t even = TRK_MAX(m->round_events / 2 / m->count, SHORTEST_READ);

    if (m->taken == 0 || m->held > MOST_HELD * m->round_events)
        return even;
    return TRK_MAX(even, (size_t)((uint64_t)m->round_events * (s->end - s->start) / m->taken));
}

/* Replaces the batches that the last round has used up. */
static void read_on(slab_merge *m, uint32_t index, trk_batch *spare)
{
    source *s = &m->sources[index];
    size_t limit = read_length(m, s), unused;
    trk_status st = TRK_OK;
    trk_error err;

    if (!s->opened)
        st = m->open(m->self, index, &s->stream, &unused, &err);
    s->opened = true;
    s->start = s->end;
    while (st == TRK_OK && s->stream && s->start >= s->older.count) {
        s->start -= s->older.count;
        trk_batch_swap(&s->older, &s->newer);
        if (s->newer.capacity > 4 * limit)
            trk_batch_free(&s->newer);
        s->newer.limit = limit;
        st = read_batch(s, &s->newer, spare, &err);
    }
    if (st != TRK_OK) {
        trk_stream_close(s->stream);
        s->stream = NULL;
        s->ended = st == TRK_END;
    }
    if (st == TRK_ERROR && (s->error = malloc(sizeof err)))
        *s->error = err;
    else if (st == TRK_ERROR)
        m->failed = true;
    if (!s->stream && s->start == length_of(s)) {
        trk_batch_free(&s->older);
        trk_batch_free(&s->newer);
        s->start = 0;
    }
}

static void read_sources(void *shared)
{
    slab_merge *m = shared;
    uint32_t stride = TRK_MAX(m->count / m->threads / 16, 1);
    trk_batch spare = { 0 };

    for (uint32_t first; (first = atomic_fetch_add(&m->next, stride)) < m->count;)
        for (uint32_t index = first; index < TRK_MIN(first + stride, m->count); index++)
            read_on(m, index, &spare);
    trk_batch_free(&spare);
}

/* Sets the end of each source's events in this round. TRK_END if they are the last. */
static trk_status find_horizon(slab_merge *m, trk_error *err)
{
    const trk_event *horizon = NULL;

    m->held = m->taken = 0;
    for (const source *s = m->sources; s < m->sources + m->count; s++) {
        m->falls |= s->falls;
        if (s->error && s->start == length_of(s)) {
            *err = *s->error;
            return TRK_ERROR;
        }
        if (!s->ended && (!horizon || trk_precedes(&s->last, horizon)))
            horizon = &s->last;
    }
    m->busiest = m->sources;
    for (source *s = m->sources; s < m->sources + m->count && !m->falls; s++) {
        s->end = horizon ? position_after(s, s->start, length_of(s), horizon) : length_of(s);
        m->taken += s->end - s->start;
        m->held += length_of(s) - s->end;
        if (s->end - s->start > m->busiest->end - m->busiest->start)
            m->busiest = s;
    }
    return horizon || m->falls ? TRK_OK : TRK_END;
}

/* Where slab `index` begins in a source. The slabs divide the busiest one evenly. */
static size_t slab_start(const slab_merge *m, const source *s, uint32_t index)
{
    const source *b = m->busiest;

    if (index == 0 || index == m->slabs)
        return index ? s->end : s->start;
    return position_after(s, s->start, s->end,
                          event_at(b, b->start + (b->end - b->start) * index / m->slabs));
}

/* Appends events of a batch. As a rule their words lie in order, and are copied in one piece. */
static void add_run(trk_batch *slab, const trk_batch *from, size_t first, size_t end)
{
    const trk_event *events = from->events;
    size_t at = first;

    if (!trk_batch_reserve(slab, end - first, 0))
        return;

    trk_event *to = slab->events + slab->count;
    for (; at < end && !trk_is_wide(&events[at]); at++)
        *to++ = events[at];
    slab->count += at - first;
    if (at == end)
        return;

    uint32_t least = events[at].data, shift = (uint32_t)slab->arena.count - least, reach = 0;
    for (size_t i = at; i < end; i++, to++) {
        uint32_t data = events[i].data, wide = -(uint32_t)trk_is_wide(&events[i]);
        *to = events[i];
        to->data = data + (shift & wide);
        reach = TRK_MAX(reach, (data - least) & wide);
    }
    if (reach >= from->arena.count - least) {
        for (; at < end; at++)
            trk_batch_copy(slab, from, &events[at]);
        return;
    }

    size_t words = reach + trk_wide_words(from->arena.items[least + reach]);
    if (!trk_batch_reserve(slab, 0, words))
        return;
    memcpy(slab->arena.items + slab->arena.count, from->arena.items + least, words * 8);
    slab->arena.count += words;
    slab->count += end - at;
}

/* Replaces the batch's content by a slab's events, stream by stream. Returns their times. */
static trk_bounds collect(const slab_merge *m, uint32_t index, trk_batch *slab)
{
    trk_bounds times = TRK_NO_BOUNDS;

    if (slab->capacity > 4 * m->slab_events)
        trk_batch_free(slab);
    trk_batch_clear(slab);
    for (const source *s = m->sources; s < m->sources + m->count; s++) {
        size_t first = slab_start(m, s, index), end = slab_start(m, s, index + 1);
        size_t split = TRK_CLAMP(s->older.count, first, end);
        if (first == end)
            continue;
        if (first < split)
            add_run(slab, &s->older, first, split);
        if (split < end)
            add_run(slab, &s->newer, split - s->older.count, end - s->older.count);
        trk_bounds_include(&times, event_at(s, first)->time);
        trk_bounds_include(&times, event_at(s, end - 1)->time);
    }
    return times;
}

/* False if memory runs out. */
static bool sort_slab(trk_batch *slab, trk_bounds times, trk_batch *scratch)
{
    if (slab->failed || !trk_batch_reserve(scratch, slab->count, 0))
        return false;
    if (slab->count)
        trk_sort_by_time(slab->events, slab->count, times, scratch->events);
    return true;
}

static void begin_round(slab_merge *m)
{
    m->next = m->slabs = 0;
    trk_run_parallel(TRK_MIN(m->threads, m->count), read_sources, m);
    m->st = m->failed ? trk_fail_memory(&m->err) : find_horizon(m, &m->err);
    m->next = 0;
    if (m->st != TRK_ERROR && m->taken)
        m->slabs =
            (uint32_t)TRK_CLAMP((m->taken + m->slab_events / 2) / m->slab_events, 1, MOST_SLABS);
}

/* The rest of a source, for the tournament. */
static trk_status rest_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    source *s = stream->self;

    for (; s->start < length_of(s) && !trk_batch_full(batch); s->start++)
        trk_batch_copy(batch, s->start < s->older.count ? &s->older : &s->newer,
                       event_at(s, s->start));
    if (batch->count)
        return TRK_OK;
    if (s->error) {
        *err = *s->error;
        return TRK_ERROR;
    }
    return s->stream ? trk_stream_next(s->stream, batch, err) : TRK_END;
}

static trk_status open_rest(void *self, uint32_t index, trk_stream **out, size_t *limit,
                            trk_error *err)
{
    *out = NULL;
    *limit = EVENTS_PER_RUN;
    return trk_stream_wrap(out, rest_fill, *(source **)self + index, err);
}

/* After the slabs of a round: TRK_OK if another round or the tournament follows. */
static trk_status end_round(slab_merge *m, trk_error *err)
{
    if (m->st == TRK_ERROR)
        *err = m->err;
    if (m->st != TRK_OK || !m->falls)
        return m->st;
    return trk_tournament_open(m->count, open_rest, &m->sources, sizeof(source *), NULL,
                               &m->stream.source, err);
}

static void make_slabs(void *shared)
{
    slab_merge *m = shared;
    trk_batch scratch = { 0 };

    for (uint32_t index; (index = m->next++) < m->slabs;) {
        trk_batch *slab = &m->made->slabs[index];
        slab->failed = !sort_slab(slab, collect(m, index, slab), &scratch);
    }
    trk_batch_free(&scratch);
}

static void make_round(trk_job *job, bool by_owner)
{
    slab_merge *m = (slab_merge *)((char *)job - offsetof(slab_merge, job));

    (void)by_owner;
    begin_round(m);
    trk_run_parallel(TRK_MIN(m->threads, m->slabs), make_slabs, m);
    m->made->count = m->slabs;
    m->made->taken = 0;
}

static trk_status slabs_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    slab_merge *m = (slab_merge *)stream;
    made_round *used = m->used;

    if (stream->source)
        return trk_stream_next(stream->source, batch, err);
    if (used->taken < used->count) {
        trk_batch_swap(batch, &used->slabs[used->taken++]);
        return TRK_OK;
    }
    if (!m->offered) {
        trk_status st = end_round(m, err);
        if (st != TRK_OK || stream->source)
            return st;
        trk_job_offer(&m->job);
    }
    trk_job_finish(&m->job);
    m->used = m->made;
    m->made = used;
    m->offered = m->st == TRK_OK && !m->falls;
    if (m->offered)
        trk_job_offer(&m->job);
    return TRK_OK;
}

trk_status trk_slab_claim(trk_stream *stream, trk_slab *slab, trk_error *err)
{
    slab_merge *m = (slab_merge *)stream;

    slab->merge = NULL;
    while (stream->fill == slabs_fill && !stream->source) {
        if (m->next < m->slabs) {
            slab->merge = stream;
            slab->index = m->next++;
            m->claims++;
            return TRK_OK;
        }
        trk_turn_await(&m->collected, m->claims);

        trk_status st = end_round(m, err);
        if (st != TRK_OK)
            return st;
        if (!stream->source)
            begin_round(m);
    }
    return trk_stream_next(stream, &slab->batch, err);
}

trk_status trk_slab_complete(trk_slab *slab, trk_error *err)
{
    slab_merge *m = (slab_merge *)slab->merge;

    if (!m) {
        trk_fetch_words(&slab->batch);
        return TRK_OK;
    }

    trk_bounds times = collect(m, slab->index, &slab->batch);
    trk_turn_end(&m->collected);
    return sort_slab(&slab->batch, times, &slab->scratch) ? TRK_OK : trk_fail_memory(err);
}

static void slabs_release(trk_stream *stream)
{
    slab_merge *m = (slab_merge *)stream;

    trk_job_withdraw(&m->job);
    for (source *s = m->sources; s && s < m->sources + m->count; s++) {
        trk_stream_close(s->stream);
        trk_batch_free(&s->older);
        trk_batch_free(&s->newer);
        free(s->error);
    }
    for (size_t i = 0; i < MOST_SLABS; i++) {
        trk_batch_free(&m->rounds[0].slabs[i]);
        trk_batch_free(&m->rounds[1].slabs[i]);
    }
    free(m->sources);
}

static size_t fitting_round(size_t memory)
{
    return memory / MEMORY_IN_ROUNDS / TRK_BATCH_BYTES_PER_EVENT;
}

uint32_t trk_slabs_most_streams(size_t memory)
{
    return (uint32_t)TRK_MIN(fitting_round(memory) / SHORTEST_READ, UINT32_MAX);
}

trk_status trk_slabs_open(uint32_t count, trk_contestant_opener *open, const void *self,
                          size_t size, size_t files, size_t memory, trk_stream **out,
                          trk_error *err)
{
    slab_merge *m = trk_stream_new(sizeof *m + size, slabs_fill, slabs_release);

    if (!m)
        return trk_fail_memory(err);
    m->job.run = make_round;
    m->used = &m->rounds[0];
    m->made = &m->rounds[1];
    m->sources = trk_zeroed(count, sizeof *m->sources);
    m->count = count;
    m->threads = trk_thread_count();
    m->slab_events = TRK_MAX((size_t)count * EVENTS_PER_RUN, SHORTEST_SLAB);
    m->round_events = TRK_MAX(m->slab_events * m->threads, files * EVENTS_PER_FILE);
    m->round_events =
        TRK_MIN(m->round_events, TRK_MIN(fitting_round(memory), MOST_SLABS * m->slab_events / 2));
    m->slab_events = TRK_MIN(m->slab_events, m->round_events);
    m->open = open;
    memcpy(m->self, self, size);
    return trk_stream_opened(&m->stream, m->sources ? TRK_OK : trk_fail_memory(err), out);
}
