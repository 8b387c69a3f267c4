#include "lib/match/launches.h"

#include "lib/model/enums.h"

/* A launch or a piece of work that waits for its partner. */
typedef struct {
    uint32_t next; /* in its queue */
    bool waits;    /* false once it has been given back */
    bool is_work, is_graph;
    trk_launch_end end;
} waiting;

typedef struct {
    uint32_t first, last;
} queue;

/* A stream queues the launches that name it. The first stream of a process also queues those
 * that name none. Each sort has a queue for kernels and one for copies. */
enum { NAMED, UNNAMED };

typedef struct trk_launch_location {
    /* Of a stream. One call may start several pieces of work in a row. */
    queue queues[2][2];
    uint64_t last_correlation;
    trk_launch_end last_launch;
    uint32_t open_work, open_transfers;

    /* Of a thread: its outermost call, and what that or a call inside it has named. */
    uint32_t depth, launch, stream;
    uint64_t enter;
    bool names_event;
} location;

/* The attributes of an event. */
typedef struct {
    uint64_t correlation, event; /* or 0 */
    uint32_t stream;             /* or TRK_NONE */
    bool unpaired;
} names;

enum { CORRELATIONS, EVENTS };

trk_launches trk_launches_new(const trk_gpu_tables *tables, trk_spill *spill)
{
    return (trk_launches){ .tables = tables,
                           .spill = spill,
                           .waiting = TRK_POOL(spill, waiting),
                           .by_name = TRK_SPILL_MAP(spill) };
}

void trk_launches_free(trk_launches *l)
{
    trk_map_free(&l->index_of);
    trk_vec_free(&l->locations);
    trk_pool_free(&l->waiting);
    trk_spill_map_free(&l->by_name);
}

/* Gives a location its state, unless it has that. */
static bool add_location(trk_launches *l, uint32_t index)
{
    uint64_t *position = trk_map_slot_for(&l->index_of, index);

    if (position && !*position && trk_vec_push(&l->locations, (location){ 0 }))
        *position = l->locations.count;
    return trk_spill_expect(l->spill, position && *position);
}

static location *state_of(const trk_launches *l, uint32_t index)
{
    return &l->locations.items[*trk_map_find(&l->index_of, index) - 1];
}

/* The streams of a process get their states with its first location, so that none moves later. */
static location *find_state(trk_launches *l, uint32_t index)
{
    const uint64_t *position = trk_map_find(&l->index_of, index);
    uint32_t stream = trk_first_stream(l->tables, index);

    if (position)
        return &l->locations.items[*position - 1];
    if (!trk_map_find(&l->index_of, stream))
        for (; stream != TRK_NONE; stream = l->tables->next_stream[stream])
            add_location(l, stream);
    return add_location(l, index) && !l->spill->failed ? state_of(l, index) : NULL;
}

static names names_of(const trk_gpu_tables *t, const trk_batch *batch, const trk_event *ev)
{
    const uint32_t *process_of = t->defs->ranks->process_of;
    trk_payload payload = trk_event_payload(batch, ev, &(uint64_t){ 0 });
    names n = { .stream = TRK_NONE };

    for (size_t i = 0; i < payload.attribute_count; i++) {
        const uint64_t *a = payload.attributes + i * TRK_ATTR_WORDS;
        uint64_t value = a[TRK_ATTR_VALUE];
        bool is_integer = a[TRK_ATTR_TYPE] < TRK_TYPE_FLOAT;

        if (a[TRK_ATTR_REF] >= trk_defs_count(t->defs, TRK_ATTRIBUTES))
            continue;
        n.unpaired |= a[TRK_ATTR_REF] == t->unpaired;
        if (t->attributes[a[TRK_ATTR_REF]] == TRK_GPU_CORRELATION && is_integer)
            n.correlation = value;
        else if (t->attributes[a[TRK_ATTR_REF]] == TRK_GPU_EVENT && is_integer)
            n.event = value;
        else if (t->attributes[a[TRK_ATTR_REF]] == TRK_GPU_STREAM && value == TRK_NONE)
            n.unpaired = true; /* a cut has removed the stream */
        else if (t->attributes[a[TRK_ATTR_REF]] == TRK_GPU_STREAM &&
                 a[TRK_ATTR_TYPE] == TRK_TYPE_LOCATION &&
                 value < trk_defs_count(t->defs, TRK_LOCATIONS) &&
                 trk_is_stream(t, (uint32_t)value) &&
                 process_of[value] == process_of[trk_location(ev)])
            n.stream = (uint32_t)value;
    }
    return n;
}

static trk_spill_key key_of(const trk_launches *l, uint32_t at, unsigned sort, uint64_t number)
{
    return (trk_spill_key){ (uint64_t)l->tables->defs->ranks->process_of[at] << 1 | sort, number };
}

static waiting *waiting_at(trk_launches *l, uint32_t number)
{
    return trk_pool_at(&l->waiting, number);
}

static uint32_t add_waiting(trk_launches *l, waiting w)
{
    uint32_t number = trk_pool_take(&l->waiting);

    w.waits = true;
    *waiting_at(l, number) = w;
    return number;
}

static trk_launch_end remove_waiting(trk_launches *l, uint32_t number)
{
    waiting *w = waiting_at(l, number);
    trk_launch_end end = w->end;

    w->waits = false;
    trk_pool_give(&l->waiting, number);
    return end;
}

static void enqueue(trk_launches *l, queue *q, uint32_t number)
{
    if (q->first)
        waiting_at(l, q->last)->next = number;
    else
        q->first = number;
    q->last = number;
}

static trk_launch_end dequeue(trk_launches *l, queue *q)
{
    uint32_t number = q->first;

    q->first = waiting_at(l, number)->next;
    return remove_waiting(l, number);
}

/* Whether all work of a location's process is on one stream, or on one device. */
static bool has_one(const trk_gpu_tables *t, uint32_t at, bool device)
{
    uint32_t first = trk_first_stream(t, at), other = t->next_stream[first];

    while (device && other != TRK_NONE && t->device_of[other] == first)
        other = t->next_stream[other];
    return other == TRK_NONE;
}

static void launch_in_order(trk_launches *l, location *thread, trk_gpu_step *step, uint32_t stream)
{
    uint32_t at = step->launch.location;
    bool named = stream != TRK_NONE && !has_one(l->tables, at, false);
    location *owner = state_of(l, named ? stream : trk_first_stream(l->tables, at));

    thread->launch = add_waiting(l, (waiting){ .end = step->launch });
    enqueue(l, &owner->queues[named ? NAMED : UNNAMED][step->meaning.call == TRK_CALL_COPIES],
            thread->launch);
}

static void launch_by_id(trk_launches *l, location *thread, trk_gpu_step *step, uint64_t id)
{
    trk_spill_key key = key_of(l, step->launch.location, CORRELATIONS, id);
    waiting launch = { .is_graph = step->meaning.call == TRK_CALL_LAUNCHES_GRAPH,
                       .end = step->launch };
    uint32_t before = trk_spill_map_get(&l->by_name, key);

    if (before) {
        step->paired = waiting_at(l, before)->is_work;
        step->work = remove_waiting(l, before);
    }
    thread->launch = step->paired && !launch.is_graph ? 0 : add_waiting(l, launch);
    trk_spill_map_set(&l->by_name, key, thread->launch);
}

/* A call of the runtime may make one of the driver, and the two are one launch. Score-P records no
 * memsets, and does not say how much work a graph has. */
static void begin_call(trk_launches *l, location *thread, trk_gpu_step *step, names n)
{
    trk_gpu_call call = (trk_gpu_call)step->meaning.call;

    if (thread->depth++ == 0)
        *thread = (location){ .depth = 1, .stream = TRK_NONE, .enter = step->launch.time };
    if (!l->tables->by_order) {
        if ((step->pairs = call <= TRK_CALL_COPIES && n.correlation))
            launch_by_id(l, thread, step, n.correlation);
    } else if (thread->depth == 1 && (call == TRK_CALL_LAUNCHES || call == TRK_CALL_COPIES)) {
        if ((step->pairs = !n.unpaired))
            launch_in_order(l, thread, step, n.stream);
    }
}

/* A wait for an event does not cover what was launched after the event's record. */
static void give_up_launches(trk_launches *l, const location *thread, uint32_t at, bool device)
{
    const trk_gpu_tables *t = l->tables;
    bool all = (device || thread->stream != TRK_NONE) && has_one(t, at, device);

    for (uint32_t s = trk_first_stream(t, at); s != TRK_NONE; s = t->next_stream[s]) {
        for (unsigned i = 0; i < (all ? 4U : s == thread->stream ? 2U : 0U); i++) {
            queue *q = &state_of(l, s)->queues[i / 2][i % 2];
            while (q->first && waiting_at(l, q->first)->end.leave <= thread->enter &&
                   !l->spill->failed)
                dequeue(l, q);
        }
    }
}

static void end_call(trk_launches *l, location *thread, trk_gpu_step *step, const trk_event *ev)
{
    trk_gpu_call call = (trk_gpu_call)step->meaning.call;

    step->stream = thread->stream;
    if (--thread->depth)
        return;

    waiting *w = thread->launch ? waiting_at(l, thread->launch) : NULL;
    if (w && w->waits && w->end.location == trk_location(ev) && w->end.leave == UINT64_MAX)
        w->end.leave = ev->time;
    if (l->tables->by_order && !thread->names_event &&
        (call == TRK_CALL_WAITS || call == TRK_CALL_WAITS_FOR_DEVICE))
        give_up_launches(l, thread, trk_location(ev), call == TRK_CALL_WAITS_FOR_DEVICE);
}

static void note_names(trk_launches *l, location *thread, uint32_t at, unsigned call, names n)
{
    trk_spill_key key = key_of(l, at, EVENTS, n.event);

    if (n.stream != TRK_NONE)
        thread->stream = n.stream;
    if (!n.event)
        return;
    thread->names_event = true;
    if (call == TRK_CALL_RECORDS_EVENT)
        trk_spill_map_set(&l->by_name, key, thread->stream + 1);
    else if (thread->stream == TRK_NONE)
        thread->stream = trk_spill_map_get(&l->by_name, key) - 1;
}

static void find_in_order(trk_launches *l, location *stream, trk_gpu_step *step)
{
    bool copies = step->meaning.work == TRK_WORK_COPIES;
    queue *q = &stream->queues[NAMED][copies];

    if (!q->first)
        q = &state_of(l, trk_first_stream(l->tables, step->work.location))->queues[UNNAMED][copies];
    if ((step->paired = q->first != 0))
        step->launch = dequeue(l, q);
}

static void find_by_id(trk_launches *l, location *stream, trk_gpu_step *step, uint64_t id)
{
    trk_spill_key key = key_of(l, step->work.location, CORRELATIONS, id);
    uint32_t number = trk_spill_map_get(&l->by_name, key);
    const waiting *w = number ? waiting_at(l, number) : NULL;

    if (w && !w->is_work) {
        stream->last_correlation = id;
        stream->last_launch = w->end;
        if (!w->is_graph)
            remove_waiting(l, trk_spill_map_set(&l->by_name, key, 0));
    } else if (!w && id != stream->last_correlation) {
        number = add_waiting(l, (waiting){ .is_work = true, .end = step->work });
        trk_spill_map_set(&l->by_name, key, number);
    }
    step->paired = id == stream->last_correlation;
    step->launch = stream->last_launch;
}

/* One completion ends all transfers that are under way. */
static void take_on_stream(trk_launches *l, location *stream, trk_gpu_step *step,
                           trk_event_kind kind, names n)
{
    bool transfers = !trk_is_call(kind);
    uint32_t *open = transfers ? &stream->open_transfers : &stream->open_work;

    if (kind == TRK_EV_ENTER || kind == TRK_EV_RMA_PUT || kind == TRK_EV_RMA_GET) {
        step->kind = TRK_GPU_WORK_BEGINS;
        step->pairs = l->tables->by_order ? !n.unpaired : n.correlation != 0;
        ++*open;
        if (step->pairs && l->tables->by_order)
            find_in_order(l, stream, step);
        else if (step->pairs)
            find_by_id(l, stream, step, n.correlation);
    } else if (*open) {
        step->kind = TRK_GPU_WORK_ENDS;
        *open = transfers ? 0 : *open - 1;
    }
    step->busy = stream->open_work || stream->open_transfers;
}

static bool is_transfer(trk_event_kind kind)
{
    return kind == TRK_EV_RMA_PUT || kind == TRK_EV_RMA_GET ||
           kind == TRK_EV_RMA_OP_COMPLETE_BLOCKING || kind == TRK_EV_RMA_OP_COMPLETE_NON_BLOCKING;
}

void trk_launches_take(trk_launches *l, const trk_batch *batch, const trk_event *ev, uint64_t user,
                       trk_gpu_step *step)
{
    const trk_gpu_tables *t = l->tables;
    uint32_t at = trk_location(ev);
    trk_event_kind kind = trk_kind(ev);

    *step = (trk_gpu_step){ .stream = TRK_NONE,
                            .launch = { ev->time, UINT64_MAX, user, at },
                            .work = { ev->time, UINT64_MAX, user, at } };
    if (trk_is_call(kind))
        step->meaning = trk_gpu_meaning_of(t, trk_region(batch, ev));
    else if (is_transfer(kind))
        step->meaning.work = TRK_WORK_COPIES;
    if (!(trk_is_stream(t, at) ? step->meaning.work : step->meaning.call) ||
        trk_first_stream(t, at) == TRK_NONE || l->spill->failed)
        return;

    location *state = find_state(l, at);
    names n = names_of(t, batch, ev);
    if (!state)
        return;
    if (trk_is_stream(t, at)) {
        take_on_stream(l, state, step, kind, n);
    } else if (kind == TRK_EV_ENTER) {
        step->kind = TRK_GPU_CALL_BEGINS;
        begin_call(l, state, step, n);
        note_names(l, state, at, step->meaning.call, n);
    } else if (state->depth) {
        step->kind = TRK_GPU_CALL_ENDS;
        note_names(l, state, at, step->meaning.call, n);
        end_call(l, state, step, ev);
    }
}
