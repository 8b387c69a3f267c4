#include "lib/match/parallel.h"

#include "lib/base/thread_pool.h"

/* Fewer events are not worth waking a thread for. */
enum { EVENTS_PER_THREAD = 512 };

#define MEMORY_PER_PART (32 * TRK_MIB)

unsigned trk_parallel_part_count(const trk_defs *defs, unsigned threads, size_t memory)
{
    size_t useful = TRK_MIN(memory / MEMORY_PER_PART, defs->ranks->process_count);
    /* Of two threads, one is busy enough with reading for the other. */
    unsigned most = threads > 2 ? TRK_MIN(threads, TRK_MOST_MATCH_PARTS) : 1;

    return (unsigned)TRK_CLAMP(useful, 1, most);
}

bool trk_parallel_init(trk_parallel_matcher *m, const trk_defs *defs, unsigned count, size_t room,
                       const trk_parallel_ops *ops, void *self)
{
    const trk_ranks *ranks = defs->ranks;
    uint32_t locations = trk_defs_count(defs, TRK_LOCATIONS);

    *m = (trk_parallel_matcher){ .ops = ops,
                                 .self = self,
                                 .parts = trk_zeroed(count, sizeof *m->parts),
                                 .part_of = trk_zeroed(locations, sizeof *m->part_of),
                                 .horizon = TRK_NO_HORIZON };
    if (!m->parts || !m->part_of)
        return false;
    m->count = count;
    for (uint32_t at = 0; at < locations; at++)
        m->part_of[at] = (uint8_t)((uint64_t)ranks->process_of[at] * count / ranks->process_count);
    for (trk_match_part *p = m->parts; p < m->parts + count; p++) {
        p->spill.room = room;
        p->matcher = trk_matcher_new(defs, &p->spill);
    }
    return true;
}

void trk_parallel_free(trk_parallel_matcher *m)
{
    for (unsigned index = 0; index < m->count; index++) {
        trk_match_part *p = &m->parts[index];
        trk_matcher_free(&p->matcher);
        trk_vec_free(&p->positions);
        for (unsigned to = 0; to < m->count; to++)
            trk_vec_free(&p->sent[to]);
    }
    free(m->parts);
    free(m->part_of);
}

trk_status trk_parallel_check(const trk_parallel_matcher *m, trk_error *err)
{
    for (unsigned index = 0; index < m->count; index++)
        TRK_TRY(trk_spill_check(&m->parts[index].spill, err));
    return TRK_OK;
}

static inline trk_sent_operation *send_in_turn(trk_parallel_matcher *m, trk_match_part *p,
                                               const trk_operation *o, uint64_t turn)
{
    trk_sent_operations *to = &p->sent[trk_parallel_part_for(m, o)];

    if (!trk_vec_reserve(to, 1)) {
        trk_spill_expect(&p->spill, false);
        return NULL;
    }

    trk_sent_operation *sent = &to->items[to->count++];
    sent->turn = turn;
    sent->operation = *o;
    return sent;
}

trk_sent_operation *trk_parallel_send(trk_parallel_matcher *m, unsigned from,
                                      const trk_operation *operation)
{
    return send_in_turn(m, &m->parts[from], operation, 0);
}

static void follow_requests(void *shared, unsigned index)
{
    trk_parallel_matcher *m = shared;
    trk_match_part *p = &m->parts[index];

    if (p->result_count && p->results[p->result_count - 1] > m->horizon)
        return;
    for (p->result_count = 0; p->result_count < TRK_MOST_PART_RESULTS;) {
        const trk_operation *o = trk_requests_next(&p->matcher.requests);
        if (o) {
            unsigned result = trk_parallel_add_result(p);
            send_in_turn(m, p, o, (uint64_t)p->results[result] << 32 | index << 16 | result);
        } else if (p->done < p->positions.count) {
            m->ops->take(m->self, index, p->positions.items[p->done++]);
        } else {
            return;
        }
    }
}

static void match_series(void *shared, unsigned index)
{
    trk_parallel_matcher *m = shared;
    size_t *taken = m->parts[index].taken;

    for (unsigned from = 0; from < m->count; from++) {
        const trk_sent_operations sent = m->parts[from].sent[index];
        size_t at = taken[from];
        for (; at < sent.count && sent.items[at].turn >> 32 <= m->horizon; at++)
            m->ops->match(m->self, index, &sent.items[at]);
        if (at == sent.count)
            at = m->parts[from].sent[index].count = 0;
        taken[from] = at;
    }
}

void trk_parallel_match(trk_parallel_matcher *m, size_t threads)
{
    trk_run_tasks(m->count, threads, match_series, m);
}

void trk_parallel_run_round(trk_parallel_matcher *m)
{
    trk_match_part *end = m->parts + m->count;
    size_t events = 0;

    for (const trk_match_part *p = m->parts; p < end; p++)
        events += p->positions.count;
    trk_run_tasks(m->count, events / EVENTS_PER_THREAD, follow_requests, m);
    m->horizon = TRK_NO_HORIZON;
    for (const trk_match_part *p = m->parts; p < end; p++)
        if (p->result_count == TRK_MOST_PART_RESULTS)
            m->horizon = TRK_MIN(m->horizon, p->results[TRK_MOST_PART_RESULTS - 1]);
    trk_parallel_match(m, events / EVENTS_PER_THREAD);
    for (trk_match_part *p = m->parts; m->horizon == TRK_NO_HORIZON && p < end; p++)
        p->positions.count = p->done = 0;
}

const trk_operation *trk_parallel_next_abandoned(trk_parallel_matcher *m)
{
    for (unsigned index = 0; !m->ended && index < m->count; index++)
        trk_requests_abandon_by_process(&m->parts[index].matcher.requests);
    m->ended = true;
    for (; m->abandoned < m->count; m->abandoned++) {
        const trk_operation *o = trk_requests_next(&m->parts[m->abandoned].matcher.requests);
        if (o)
            return o;
    }
    return NULL;
}

const trk_match *trk_parallel_next_unmatched(trk_parallel_matcher *m)
{
    for (; m->drained < m->count; m->drained++) {
        trk_matcher_finish(&m->parts[m->drained].matcher);

        const trk_match *match = trk_matcher_next(&m->parts[m->drained].matcher);
        if (match)
            return match;
    }
    return NULL;
}
