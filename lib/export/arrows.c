/* Threads share the matching; see lib/match/parallel.h. A message comes after the event that
 * settles its later end, so the number of parts has no effect on where it stands. */
#include "lib/export/arrows.h"

#include "lib/match/launches.h"
#include "lib/match/parallel.h"
#include "lib/model/timeline.h"

/* A launch, or a message. */
typedef struct {
    trk_event_kind kind;
    uint64_t fields[TRK_MESSAGE_NUMBER];
} arrow;

#define NO_ARROW ((trk_event_kind)0)

/* The user words of an operation: its turn, and the round in which it came to its matcher. */
enum { TURN, ROUND };

typedef struct {
    trk_launches launches; /* zeroed if there are none to find */
    /* By result of the part: a launch, the message of which that is the later end, or NO_ARROW. */
    arrow arrows[TRK_MOST_PART_RESULTS];
    char padding[64]; /* so that no two threads write to one cache line */
} part;

typedef struct {
    trk_stage stage;
    const trk_gpu_tables *gpus;
    bool draws_flows;
} arrow_stage;

typedef struct {
    const arrow_stage *stage;
    trk_parallel_matcher parallel;
    part *parts;
    bool *has_flows;      /* by location */
    bool heeds[TRK_WIDE]; /* by kind, apart from the marked events */

    trk_batch in;
    trk_u32_vec assigned; /* the positions of the events that the parts take */
    size_t next;          /* the first position that is not out */
    bool unfinished;      /* `in` needs more rounds */
    uint64_t round, arrows;
    trk_event last;
    uint64_t closing_time;
    uint32_t closing_location;
} matching;

static bool is_message_end(const trk_operation *o)
{
    return o->key.series == TRK_SERIES_OF_MESSAGES && trk_takes_place(o);
}

static void fill_message(arrow *at, const trk_match *message)
{
    static const trk_operation missing = { .location = TRK_NONE };
    const trk_operation *send = message->ends[TRK_SEND] ? message->ends[TRK_SEND] : &missing;
    const trk_operation *receive =
        message->ends[TRK_RECEIVE] ? message->ends[TRK_RECEIVE] : &missing;
    const uint64_t fields[] = {
        send->location,           receive->location,       send->time,           receive->time,
        message->parts->key.comm, message->parts->key.tag, message->parts->bytes
    };

    at->kind = TRK_EV_MESSAGE;
    memcpy(at->fields, fields, sizeof fields);
}

static void take_event(void *self, unsigned index, uint32_t position)
{
    matching *m = self;
    part *p = &m->parts[index];
    const trk_event *ev = &m->in.events[position];

    if (trk_is_cut(ev)) {
        trk_gpu_step step;
        trk_launches_take(&p->launches, &m->in, ev, 0, &step);
        if (step.paired && !m->has_flows[step.launch.location] && !m->has_flows[step.work.location])
            p->arrows[trk_parallel_add_result(&m->parallel.parts[index])] =
                (arrow){ TRK_EV_LAUNCH,
                         { step.launch.location, step.work.location, step.launch.time,
                           step.work.time, TRK_NONE } };
    } else if (trk_is_request(trk_kind(ev))) {
        trk_requests_take(&m->parallel.parts[index].matcher.requests, &m->in, ev, 0);
    } else if (trk_flow_point_of(m->stage->stage.input_defs, trk_fields(&m->in, ev)[0]) !=
               TRK_NO_FLOW) {
        m->has_flows[trk_location(ev)] = true;
    }
}

static arrow *arrow_of_later_end(const matching *m, const trk_match *message)
{
    uint64_t turn = 0;

    for (const trk_operation *end = message->parts; end < message->parts + 2; end++)
        if (end->user[ROUND] == m->round)
            turn = TRK_MAX(turn, end->user[TURN]);
    return &m->parts[trk_turn_part(turn)].arrows[trk_turn_result(turn)];
}

static void match_end(void *self, unsigned index, trk_sent_operation *sent)
{
    matching *m = self;
    trk_operation *end = &sent->operation;

    if (!is_message_end(end))
        return;
    end->user[TURN] = sent->turn;
    end->user[ROUND] = m->round;

    const trk_match *message = trk_matcher_add(&m->parallel.parts[index].matcher, end);
    if (message)
        fill_message(arrow_of_later_end(m, message), message);
}

/* The arrow gets the time and the location of the last event, and its words go into `arena`. */
static void add_arrow(matching *m, trk_batch *out, trk_batch *arena, const arrow *at)
{
    enum { FIELDS = TRK_MESSAGE_NUMBER + 1 };

    out->failed |= !trk_batch_reserve(arena, 0, 1 + FIELDS);
    if (out->failed || !trk_batch_reserve(out, 1, 0))
        return;

    uint64_t *words = arena->arena.items + arena->arena.count;
    words[0] = trk_wide_sizes(FIELDS, 0);
    memcpy(words + 1, at->fields, sizeof at->fields);
    words[1 + TRK_MESSAGE_NUMBER] = m->arrows++;
    out->events[out->count++] =
        (trk_event){ m->last.time, trk_event_head(trk_location(&m->last), at->kind) | TRK_WIDE,
                     (uint32_t)arena->arena.count };
    arena->arena.count += 1 + FIELDS;
}

/* Passes on the events before `end`. Their words stay where they are. */
static void pass_events(matching *m, trk_batch *out, size_t end)
{
    if (end <= m->next || !trk_batch_reserve(out, end - m->next, 0))
        return;

    const trk_event *events = m->in.events;
    trk_event *to = out->events + out->count;
    for (size_t i = m->next; i < end; i++) {
        trk_event ev = events[i];
        if (TRK_UNLIKELY(ev.time == UINT64_MAX) && trk_kind(&ev) == TRK_EV_CLOSING) {
            m->closing_time = trk_fields(&m->in, &ev)[0];
            m->closing_location = trk_location(&ev);
            continue;
        }
        if (TRK_UNLIKELY(ev.time == UINT64_MAX) && trk_location(&ev) == m->closing_location)
            ev.time = m->closing_time;
        *to = ev;
        to += !trk_is_cut(&ev);
    }
    out->count = (size_t)(to - out->events);
    m->next = end;
    m->last = events[end - 1];
}

/* Moves *result on to the next arrow of a part, and returns the position of the event that it
 * follows. SIZE_MAX if there is none up to the horizon. */
static size_t next_arrow(const matching *m, unsigned index, unsigned *result)
{
    const trk_match_part *p = &m->parallel.parts[index];

    for (; *result < p->result_count && p->results[*result] <= m->parallel.horizon; ++*result)
        if (m->parts[index].arrows[*result].kind != NO_ARROW)
            return p->results[*result];
    return SIZE_MAX;
}

/* Passes on the events up to the horizon, with the arrows of all parts between them. */
static void pass_round(matching *m, trk_batch *out)
{
    unsigned results[TRK_MOST_MATCH_PARTS] = { 0 };
    size_t positions[TRK_MOST_MATCH_PARTS] = { SIZE_MAX };

    for (unsigned index = 0; index < m->parallel.count; index++)
        positions[index] = next_arrow(m, index, &results[index]);
    for (;;) {
        unsigned first = 0;
        for (unsigned index = 1; index < m->parallel.count; index++)
            if (positions[index] < positions[first])
                first = index;
        if (positions[first] == SIZE_MAX)
            break;

        arrow *next = &m->parts[first].arrows[results[first]++];
        pass_events(m, out, positions[first] + 1);
        add_arrow(m, out, &m->in, next);
        next->kind = NO_ARROW;
        positions[first] = next_arrow(m, first, &results[first]);
    }
    pass_events(m, out, m->unfinished ? (size_t)m->parallel.horizon + 1 : m->in.count);
}

static trk_status arrows_more(trk_lane *lane, trk_batch *batch)
{
    matching *m = lane->state;
    trk_u64_vec *arena = &m->in.arena, spare;
    size_t words = arena->count;

    trk_batch_clear(batch);
    if (!m->unfinished)
        return TRK_END;
    do {
        m->round++;
        trk_parallel_run_round(&m->parallel);
        m->unfinished = m->parallel.horizon != TRK_NO_HORIZON;
        TRK_TRY(trk_parallel_check(&m->parallel, lane->err));
        pass_round(m, batch);
    } while (m->unfinished && batch->count < 2 * m->in.count && !batch->failed);

    if (!m->unfinished) {
        spare = batch->arena;
        batch->arena = *arena;
        *arena = spare;
    } else if (trk_batch_reserve(batch, 0, arena->count)) {
        memcpy(batch->arena.items, arena->items, arena->count * sizeof *arena->items);
        batch->arena.count = arena->count;
        arena->count = words;
    }
    return TRK_OK;
}

/* Gives each part the positions of its events. False if memory runs out. */
static bool assign_events(matching *m)
{
    const trk_event *events = m->in.events;
    size_t count = 0;

    if (!trk_vec_reserve(&m->assigned, m->in.count))
        return false;

    uint32_t *positions = m->assigned.items;
    for (size_t i = 0, end = m->in.count; i < end; i++) {
        positions[count] = (uint32_t)i;
        count += (unsigned)trk_is_cut(&events[i]) | m->heeds[trk_kind(&events[i])];
    }
    for (size_t i = 0; i < count; i++)
        trk_parallel_assign(&m->parallel, &m->in, positions[i]);
    return true;
}

static trk_status arrows_batch(trk_lane *lane, trk_batch *batch)
{
    matching *m = lane->state;

    trk_batch_swap(batch, &m->in);
    m->next = 0;
    m->unfinished = true;
    return assign_events(m) ? arrows_more(lane, batch) : trk_fail_memory(lane->err);
}

/* After the last event: the messages behind the requests that are still open, in the order of the
 * processes, and then the ends without a partner. */
static const trk_match *next_of_rest(matching *m)
{
    trk_parallel_matcher *all = &m->parallel;

    for (const trk_operation *o; (o = trk_parallel_next_abandoned(all));) {
        trk_matcher *matcher = &all->parts[trk_parallel_part_for(all, o)].matcher;
        const trk_match *message = is_message_end(o) ? trk_matcher_add(matcher, o) : NULL;
        if (message)
            return message;
    }
    return trk_parallel_next_unmatched(all);
}

static trk_status arrows_flush(trk_lane *lane, trk_batch *batch)
{
    matching *m = lane->state;
    const trk_match *message = NULL;
    arrow at;

    m->last.time = UINT64_MAX;
    do {
        if ((message = next_of_rest(m))) {
            fill_message(&at, message);
            add_arrow(m, batch, batch, &at);
        }
    } while (message && !trk_batch_full(batch));
    TRK_TRY(trk_parallel_check(&m->parallel, lane->err));
    return message ? TRK_OK : TRK_END;
}

static trk_status arrows_begin(trk_lane *lane)
{
    static const trk_parallel_ops ops = { take_event, match_end };
    const arrow_stage *stage = lane->self;
    matching *m = lane->state;
    unsigned count = trk_parallel_part_count(lane->defs, lane->ctx->threads, lane->ctx->memory);

    m->stage = stage;
    m->closing_location = TRK_NONE;
    m->parts = trk_zeroed(count, sizeof *m->parts);
    m->has_flows = trk_zeroed(trk_defs_count(lane->defs, TRK_LOCATIONS), sizeof *m->has_flows);
    if (!m->parts || !m->has_flows ||
        !trk_parallel_init(&m->parallel, lane->defs, count, lane->ctx->memory / 4 / count, &ops, m))
        return trk_fail_memory(lane->err);
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        m->heeds[kind] = trk_is_request(kind);
    m->heeds[TRK_EV_PARAMETER_UNSIGNED_INT] = stage->gpus && stage->draws_flows;
    for (unsigned index = 0; stage->gpus && index < count; index++)
        m->parts[index].launches = trk_launches_new(stage->gpus, &m->parallel.parts[index].spill);
    return TRK_OK;
}

static void arrows_end(trk_lane *lane)
{
    matching *m = lane->state;

    for (unsigned index = 0; index < m->parallel.count; index++)
        trk_launches_free(&m->parts[index].launches);
    trk_parallel_free(&m->parallel);
    trk_vec_free(&m->assigned);
    free(m->parts);
    free(m->has_flows);
    trk_batch_free(&m->in);
}

trk_status trk_pipeline_add_arrows(trk_pipeline *pipeline, const trk_gpu_tables *gpus,
                                   bool draws_flows, trk_error *err)
{
    static const trk_stage_ops ops = { .order = TRK_BY_TIME,
                                       .size = sizeof(arrow_stage),
                                       .lane_size = sizeof(matching),
                                       .begin = arrows_begin,
                                       .batch = arrows_batch,
                                       .more = arrows_more,
                                       .flush = arrows_flush,
                                       .end = arrows_end };

    return trk_pipeline_add(pipeline, &ops,
                            &(arrow_stage){ .gpus = gpus, .draws_flows = draws_flows }, err);
}
