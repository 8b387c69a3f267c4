/* Threads share the matching, in rounds. Each part follows the requests and the launches of some
 * processes, and sends their operations to the part that matches the channel. A message comes after
 * the event that settles its later end, so the number of parts has no effect on the result. */
#include "lib/export/arrows.h"

#include "lib/base/thread_pool.h"
#include "lib/match/launches.h"
#include "lib/match/matcher.h"
#include "lib/model/ranks.h"
#include "lib/model/timeline.h"

enum { MOST_PARTS = 16, EVENTS_PER_THREAD = 512 };

/* One event may settle any number of operations, so a part pauses when it has so many. */
enum { MOST_PLACES = 2048 };

#define MEMORY_PER_PART (32 * TRK_MIB)

/* Where a launch comes out, or the message of an operation if that is its later end. */
typedef struct {
    uint32_t position; /* of the event that it follows */
    uint8_t kind;
    bool filled;
    uint64_t fields[TRK_MESSAGE_NUMBER];
} place;

/* The user words of an operation: its position, part and place, and the round of its matching. */
enum { TURN, ROUND };

typedef TRK_VEC(trk_operation) operation_vec;

typedef struct {
    trk_spill spill;
    trk_matcher matcher;
    trk_launches launches; /* zeroed if there are none to find */
    trk_u32_vec positions; /* of its events in the batch */
    size_t done;           /* of those */
    TRK_VEC(place) places;
    size_t passed; /* of those */
    bool paused;
    operation_vec sent[MOST_PARTS]; /* by the part that they are for */
    size_t taken[MOST_PARTS];       /* of what each part has sent to this one */
    char padding[64];               /* so that no two threads write to one cache line */
} part;

typedef struct {
    trk_stage stage;
    const trk_gpu_tables *gpus;
    bool draws_flows;
} arrow_stage;

typedef struct {
    const arrow_stage *stage;
    part *parts;
    unsigned count;
    uint8_t *part_of;     /* by location */
    bool *has_flows;      /* likewise */
    bool heeds[TRK_WIDE]; /* by kind, apart from the marked events */

    trk_batch in;
    trk_u32_vec assigned; /* the positions of the events that the parts take */
    size_t next;          /* the first position that is not out */
    size_t horizon; /* the first position at which a part has paused; SIZE_MAX once all is out */
    uint64_t round, arrows;
    trk_event last;
    uint64_t closing_time;
    uint32_t closing_location;
    bool ended;
    unsigned abandoned, drained; /* parts */
} matching;

static bool is_message_end(const trk_operation *o)
{
    return o->key.series == TRK_SERIES_OF_MESSAGES && trk_takes_place(o);
}

static unsigned part_of_channel(const matching *m, const trk_operation *o)
{
    return (unsigned)((trk_hash_u64(trk_channel_name(o->key).high) >> 32) * m->count >> 32);
}

static void fill_message(place *at, const trk_match *message)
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
    at->filled = true;
    memcpy(at->fields, fields, sizeof fields);
}

static void take_event(matching *m, part *p, uint32_t position)
{
    const trk_event *ev = &m->in.events[position];

    if (trk_is_cut(ev)) {
        trk_gpu_step step;
        trk_launches_take(&p->launches, &m->in, ev, 0, &step);
        if (step.paired && !m->has_flows[step.launch.location] && !m->has_flows[step.work.location])
            p->places.items[p->places.count++] =
                (place){ position,
                         TRK_EV_LAUNCH,
                         true,
                         { step.launch.location, step.work.location, step.launch.time,
                           step.work.time, TRK_NONE } };
    } else if (trk_is_request(trk_kind(ev))) {
        trk_requests_take(&p->matcher.requests, &m->in, ev, 0);
    } else if (trk_flow_point_of(m->stage->stage.input_defs, trk_fields(&m->in, ev)[0]) !=
               TRK_NO_FLOW) {
        m->has_flows[trk_location(ev)] = true;
    }
}

static void send_operation(matching *m, unsigned index, const trk_operation *o)
{
    part *p = &m->parts[index];
    operation_vec *sent = &p->sent[part_of_channel(m, o)];
    uint32_t position = p->positions.items[p->done - 1];

    if (!trk_spill_expect(&p->spill, trk_vec_push(sent, *o)))
        return;
    sent->items[sent->count - 1].user[TURN] =
        (uint64_t)position << 32 | index << 16 | p->places.count;
    p->places.items[p->places.count++] = (place){ .position = position };
}

static void follow_processes(void *shared, unsigned index)
{
    matching *m = shared;
    part *p = &m->parts[index];

    if (p->passed < p->places.count)
        return;
    p->passed = p->places.count = 0;
    for (unsigned to = 0; to < m->count; to++)
        p->sent[to].count = m->parts[to].taken[index] = 0;
    while (p->places.count < MOST_PLACES) {
        const trk_operation *o = trk_requests_next(&p->matcher.requests);
        if (!o && p->done == p->positions.count)
            break;
        if (!o)
            take_event(m, p, p->positions.items[p->done++]);
        else if (is_message_end(o))
            send_operation(m, index, o);
    }
    p->paused = p->places.count == MOST_PLACES;
}

static place *place_of_later_end(const matching *m, const trk_match *message)
{
    uint64_t turn = 0;

    for (const trk_operation *end = message->parts; end < message->parts + 2; end++)
        if (end->user[ROUND] == m->round)
            turn = TRK_MAX(turn, end->user[TURN]);
    return &m->parts[(uint16_t)(turn >> 16)].places.items[(uint16_t)turn];
}

static void match_channels(void *shared, unsigned index)
{
    matching *m = shared;
    part *p = &m->parts[index];

    for (unsigned from = 0; from < m->count; from++) {
        const operation_vec sent = m->parts[from].sent[index];
        size_t at = p->taken[from];
        for (; at < sent.count && sent.items[at].user[TURN] >> 32 <= m->horizon; at++) {
            sent.items[at].user[ROUND] = m->round;

            const trk_match *message = trk_matcher_add(&p->matcher, &sent.items[at]);
            if (message)
                fill_message(place_of_later_end(m, message), message);
        }
        p->taken[from] = at;
    }
}

static void run_round(matching *m)
{
    m->round++;
    trk_run_tasks(m->count, m->assigned.count / EVENTS_PER_THREAD, follow_processes, m);
    m->horizon = m->in.count;
    for (const part *p = m->parts; p < m->parts + m->count; p++)
        if (p->paused)
            m->horizon = TRK_MIN(m->horizon, p->places.items[MOST_PLACES - 1].position);
    trk_run_tasks(m->count, m->assigned.count / EVENTS_PER_THREAD, match_channels, m);
}

/* The arrow gets the time and the location of the last event, and its words go into `arena`. */
static void add_arrow(matching *m, trk_batch *out, trk_batch *arena, const place *at)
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
        (trk_event){ m->last.time,
                     trk_event_head(trk_location(&m->last), (trk_event_kind)at->kind) | TRK_WIDE,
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

/* The part's first arrow up to the horizon that is not out yet, or NULL. */
static const place *next_arrow(const matching *m, part *p)
{
    for (; p->passed < p->places.count; p->passed++) {
        const place *at = &p->places.items[p->passed];
        if (at->position > m->horizon)
            break;
        if (at->filled)
            return at;
    }
    return NULL;
}

static void pass_round(matching *m, trk_batch *out)
{
    const place *heads[MOST_PARTS] = { 0 };

    for (unsigned index = 0; index < m->count; index++)
        heads[index] = next_arrow(m, &m->parts[index]);
    for (;;) {
        unsigned first = 0;
        for (unsigned index = 1; index < m->count; index++)
            if (heads[index] && (!heads[first] || heads[index]->position < heads[first]->position))
                first = index;
        if (!heads[first])
            break;
        pass_events(m, out, (size_t)heads[first]->position + 1);
        add_arrow(m, out, &m->in, heads[first]);
        m->parts[first].passed++;
        heads[first] = next_arrow(m, &m->parts[first]);
    }
    pass_events(m, out, TRK_MIN(m->horizon + 1, m->in.count));
}

static trk_status check_parts(const matching *m, trk_error *err)
{
    for (const part *p = m->parts; p < m->parts + m->count; p++)
        TRK_TRY(trk_spill_check(&p->spill, err));
    return TRK_OK;
}

static trk_status arrows_more(trk_lane *lane, trk_batch *batch)
{
    matching *m = lane->state;
    trk_u64_vec *arena = &m->in.arena, spare;
    size_t words = arena->count;

    trk_batch_clear(batch);
    if (m->horizon == SIZE_MAX)
        return TRK_END;
    do {
        run_round(m);
        TRK_TRY(check_parts(m, lane->err));
        pass_round(m, batch);
    } while (m->horizon < m->in.count && batch->count < 2 * m->in.count && !batch->failed);

    if (m->horizon == m->in.count) {
        m->horizon = SIZE_MAX;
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
    m->assigned.count = count;
    for (part *p = m->parts; p < m->parts + m->count; p++)
        p->positions.count = p->done = 0;
    for (size_t i = 0; i < count; i++)
        if (!trk_vec_push(&m->parts[m->part_of[trk_location(&events[positions[i]])]].positions,
                          positions[i]))
            return false;
    return true;
}

static trk_status arrows_batch(trk_lane *lane, trk_batch *batch)
{
    matching *m = lane->state;

    trk_batch_swap(batch, &m->in);
    m->next = m->horizon = m->assigned.count = 0;
    return assign_events(m) ? arrows_more(lane, batch) : trk_fail_memory(lane->err);
}

/* After the last event: the messages behind the requests that are still open, in the order of the
 * processes, and then the ends without a partner. */
static const trk_match *next_of_rest(matching *m)
{
    for (; m->abandoned < m->count; m->abandoned++)
        for (const trk_operation *o;
             (o = trk_requests_next(&m->parts[m->abandoned].matcher.requests));) {
            const trk_match *message =
                is_message_end(o) ? trk_matcher_add(&m->parts[part_of_channel(m, o)].matcher, o)
                                  : NULL;
            if (message)
                return message;
        }
    for (; m->drained < m->count; m->drained++) {
        trk_matcher_finish(&m->parts[m->drained].matcher);

        const trk_match *end = trk_matcher_next(&m->parts[m->drained].matcher);
        if (end)
            return end;
    }
    return NULL;
}

static trk_status arrows_flush(trk_lane *lane, trk_batch *batch)
{
    matching *m = lane->state;
    const trk_match *message = NULL;
    place at;

    for (part *p = m->parts; !m->ended && p < m->parts + m->count; p++)
        trk_requests_abandon_by_process(&p->matcher.requests);
    m->ended = true;
    m->last.time = UINT64_MAX;
    do {
        if ((message = next_of_rest(m))) {
            fill_message(&at, message);
            add_arrow(m, batch, batch, &at);
        }
    } while (message && !trk_batch_full(batch));
    TRK_TRY(check_parts(m, lane->err));
    return message ? TRK_OK : TRK_END;
}

static trk_status arrows_begin(trk_lane *lane)
{
    const arrow_stage *stage = lane->self;
    const trk_ranks *ranks = lane->defs->ranks;
    matching *m = lane->state;
    uint32_t locations = trk_defs_count(lane->defs, TRK_LOCATIONS);
    size_t useful = TRK_MIN(lane->ctx->memory / MEMORY_PER_PART, ranks->process_count);
    /* Of two threads, one is busy enough with reading for the other. */
    unsigned threads = lane->ctx->threads > 2 ? TRK_MIN(lane->ctx->threads, MOST_PARTS) : 1;
    unsigned count = (unsigned)TRK_CLAMP(useful, 1, threads);

    m->stage = stage;
    m->closing_location = TRK_NONE;
    m->parts = trk_zeroed(count, sizeof *m->parts);
    m->part_of = trk_zeroed(locations, sizeof *m->part_of);
    m->has_flows = trk_zeroed(locations, sizeof *m->has_flows);
    if (!m->parts || !m->part_of || !m->has_flows)
        return trk_fail_memory(lane->err);
    m->count = count;
    for (uint32_t at = 0; at < locations; at++)
        m->part_of[at] = (uint8_t)((uint64_t)ranks->process_of[at] * count / ranks->process_count);
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        m->heeds[kind] = trk_is_request(kind);
    m->heeds[TRK_EV_PARAMETER_UNSIGNED_INT] = stage->gpus && stage->draws_flows;
    for (part *p = m->parts; p < m->parts + count; p++) {
        p->spill.room = lane->ctx->memory / 4 / count;
        p->matcher = trk_matcher_new(lane->defs, &p->spill);
        if (stage->gpus)
            p->launches = trk_launches_new(stage->gpus, &p->spill);
        if (!trk_vec_reserve(&p->places, MOST_PLACES))
            return trk_fail_memory(lane->err);
    }
    return TRK_OK;
}

static void arrows_end(trk_lane *lane)
{
    matching *m = lane->state;

    for (unsigned index = 0; index < m->count; index++) {
        part *p = &m->parts[index];
        for (unsigned to = 0; to < m->count; to++)
            trk_vec_free(&p->sent[to]);
        trk_vec_free(&p->places);
        trk_vec_free(&p->positions);
        trk_launches_free(&p->launches);
        trk_matcher_free(&p->matcher);
    }
    trk_vec_free(&m->assigned);
    free(m->parts);
    free(m->part_of);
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
