#include "lib/match/requests.h"

typedef struct {
    uint32_t next, queue;
    trk_operation operation;
} waiting;

typedef struct trk_request_queue {
    uint64_t name; /* starts with its owner */
    uint32_t first, last;
} queue;

trk_requests trk_requests_new(const trk_defs *defs, trk_spill *spill)
{
    return (trk_requests){ .defs = defs,
                           .spill = spill,
                           .waiting = TRK_POOL(spill, waiting),
                           .open = TRK_SPILL_MAP(spill) };
}

void trk_requests_free(trk_requests *r)
{
    trk_pool_free(&r->waiting);
    trk_spill_map_free(&r->open);
    trk_vec_free(&r->queues);
    trk_map_free(&r->queue_of);
    trk_map_free(&r->calls);
}

static trk_series series_of(trk_event_kind opener)
{
    switch (opener) {
    case TRK_EV_MPI_COLLECTIVE_BEGIN:
        return TRK_SERIES_OF_COLLECTIVES;
    case TRK_EV_NON_BLOCKING_COLLECTIVE_REQUEST:
        return TRK_SERIES_OF_NON_BLOCKING_COLLECTIVES;
    case TRK_EV_RMA_COLLECTIVE_BEGIN:
        return TRK_SERIES_OF_RMA_COLLECTIVES;
    default:
        return TRK_SERIES_OF_MESSAGES;
    }
}

/* A request belongs to a process, and a blocking collective to a location. */
static uint64_t owner_of(const trk_requests *r, trk_event_kind kind, uint32_t location)
{
    unsigned family = trk_event_schema[kind].group.family;
    uint64_t owner = family == TRK_FAMILY_REQUEST ? r->defs->ranks->process_of[location] : location;

    return owner << 8 | family;
}

/* The position + 1 of the queue in which an operation waits. 0 if memory runs out. */
static uint32_t queue_for(trk_requests *r, const trk_operation *o)
{
    uint64_t owner = owner_of(r, o->opener, o->post_location);
    uint64_t name = owner << 8 | o->key.series << 1 | o->side;
    uint64_t *position = trk_map_slot_for(&r->queue_of, name);

    if (position && !*position && trk_vec_push(&r->queues, (queue){ .name = name }))
        *position = r->queues.count;
    trk_spill_expect(r->spill, position && *position);
    return position ? (uint32_t)*position : 0;
}

/* Puts the operation that was made in r->settled at the end of its queue. Returns its number, or 0
 * if it need not wait. */
static uint32_t enqueue(trk_requests *r)
{
    bool open = r->settled.state == TRK_OPERATION_OPEN;
    uint32_t position = open || r->waiting_count ? queue_for(r, &r->settled) : 0;
    queue *q = position ? &r->queues.items[position - 1] : NULL;

    r->has_settled = !open && (!q || !q->first);
    uint32_t number = q && !r->has_settled ? trk_pool_take(&r->waiting) : 0;
    if (!number)
        return 0;
    *(waiting *)trk_pool_at(&r->waiting, number) = (waiting){ 0, position, r->settled };
    *(q->first ? &((waiting *)trk_pool_at(&r->waiting, q->last))->next : &q->first) = number;
    q->last = number;
    r->waiting_count++;
    return number;
}

static trk_operation *begin(trk_requests *r, const trk_event *ev, trk_event_kind opener,
                            uint64_t request)
{
    r->settled = (trk_operation){
        .post_time = ev->time,
        .request = request,
        .post_location = trk_location(ev),
        .opener = (uint8_t)opener,
        .side = opener == TRK_EV_MPI_RECV || opener == TRK_EV_MPI_IRECV_REQUEST,
        .key.series = series_of(opener),
    };
    return &r->settled;
}

static bool describes(trk_event_kind kind)
{
    return trk_has_envelope(kind) || trk_ends_collective(kind);
}

static void describe(trk_operation *o, const trk_defs *defs, const trk_event *ev,
                     const uint64_t *fields)
{
    /* From its window on, an rma_collective_end is like the others from their communicator on. */
    const uint64_t *rest = fields + (o->key.series == TRK_SERIES_OF_RMA_COLLECTIVES);

    o->time = ev->time;
    o->location = trk_location(ev);
    if (o->key.series == TRK_SERIES_OF_MESSAGES) {
        o->key = trk_channel_key(defs, ev, fields);
        o->bytes = fields[TRK_MSG_BYTES];
        return;
    }
    o->key = trk_collective_key(defs, o->key.series, rest[TRK_COLL_COMM], o->location);
    o->op = (uint32_t)fields[TRK_COLL_OP];
    o->root = (uint32_t)rest[TRK_COLL_ROOT];
    o->bytes = rest[TRK_COLL_SENT];
    o->received = rest[TRK_COLL_RECEIVED];
}

static trk_operation *settle(trk_requests *r, uint32_t number, trk_operation_state state)
{
    waiting *w = trk_pool_at(&r->waiting, number);

    w->operation.state = (uint8_t)state;
    r->due = w->queue;
    return &w->operation;
}

static void post(trk_requests *r, const trk_event *ev, const uint64_t *fields, trk_spill_key name,
                 uint64_t user)
{
    trk_operation *o = begin(r, ev, trk_kind(ev), name.low);

    o->user[TRK_POSTING] = user;
    if (describes(trk_kind(ev)))
        describe(o, r->defs, ev, fields);

    uint32_t earlier = trk_spill_map_set(&r->open, name, enqueue(r));
    if (earlier)
        settle(r, earlier, TRK_OPERATION_ABANDONED);
}

/* For a blocking send or receive, and for a completion that has no posting. */
static void post_and_complete(trk_requests *r, const trk_event *ev, const uint64_t *fields,
                              uint64_t request, uint64_t user)
{
    trk_event_kind opener = trk_event_schema[trk_kind(ev)].opener;
    trk_operation *o = begin(r, ev, opener ? opener : trk_kind(ev), request);

    o->user[trk_kind(ev) == TRK_EV_MPI_SEND ? TRK_POSTING : TRK_COMPLETION] = user;
    o->state = TRK_OPERATION_DONE;
    o->unposted = opener != 0;
    describe(o, r->defs, ev, fields);
    enqueue(r);
}

static bool complete(trk_requests *r, const trk_event *ev, const uint64_t *fields,
                     trk_spill_key name, uint64_t user)
{
    trk_event_kind opener = trk_event_schema[trk_kind(ev)].opener;
    uint32_t number = trk_spill_map_set(&r->open, name, 0);

    if (number && opener &&
        ((waiting *)trk_pool_at(&r->waiting, number))->operation.opener != opener) {
        trk_spill_map_set(&r->open, name, number);
        return false;
    }
    if (!number)
        return false;

    trk_operation *o = settle(r, number, opener ? TRK_OPERATION_DONE : TRK_OPERATION_CANCELLED);
    o->user[TRK_COMPLETION] = user;
    if (describes(trk_kind(ev)))
        describe(o, r->defs, ev, fields);
    return true;
}

bool trk_requests_take(trk_requests *r, const trk_batch *batch, const trk_event *ev, uint64_t user)
{
    const uint64_t *fields = trk_fields(batch, ev);
    trk_action action = trk_event_schema[trk_kind(ev)].group;
    trk_spill_key name = { owner_of(r, trk_kind(ev), trk_location(ev)),
                           action.key ? trk_key_field(action, fields) : 0 };

    if (action.effect == TRK_OBSERVES)
        return trk_spill_map_get(&r->open, name) != 0;
    if (action.effect == TRK_OPENS) {
        post(r, ev, fields, name, user);
    } else if (action.effect == TRK_STANDS_ALONE || !complete(r, ev, fields, name, user)) {
        if (!describes(trk_kind(ev)))
            return false;
        post_and_complete(r, ev, fields, name.low, user);
    }
    return true;
}

/* Moves the first operation of a queue to r->settled, if it is settled. */
static bool dequeue(trk_requests *r, queue *q)
{
    uint32_t number = q->first;
    const waiting *w = number ? trk_pool_at(&r->waiting, number) : NULL;

    if (!w || (w->operation.state == TRK_OPERATION_OPEN && !r->draining))
        return false;
    r->settled = w->operation;
    if (r->settled.state == TRK_OPERATION_OPEN)
        r->settled.state = TRK_OPERATION_ABANDONED;
    q->first = w->next;
    r->waiting_count--;
    trk_pool_give(&r->waiting, number);
    return true;
}

static bool find_settled(trk_requests *r)
{
    if (r->has_settled) {
        r->has_settled = false;
        return true;
    }
    if (r->due && dequeue(r, &r->queues.items[r->due - 1]))
        return true;
    for (r->due = 0; r->draining; r->draining--)
        if (dequeue(r, &r->queues.items[r->queues.count - r->draining]))
            return true;
    return false;
}

static uint64_t calls_key(trk_match_key key, uint32_t process)
{
    return (uint64_t)key.comm << 32 | process << 4 | key.series;
}

const trk_operation *trk_requests_next(trk_requests *r)
{
    trk_operation *o = &r->settled;

    if (!find_settled(r))
        return NULL;
    if (o->key.series != TRK_SERIES_OF_MESSAGES && trk_takes_place(o)) {
        uint32_t process = r->defs->ranks->process_of[o->location];
        uint64_t *calls = trk_map_slot_for(&r->calls, calls_key(o->key, process));
        if (trk_spill_expect(r->spill, calls))
            o->ordinal = (*calls)++;
    }
    return r->spill->failed ? NULL : o;
}

void trk_requests_abandon(trk_requests *r)
{
    trk_spill_map_free(&r->open);
    r->draining = r->queues.count;
}

void trk_requests_abandon_by_process(trk_requests *r)
{
    trk_vec_sort(&r->queues, trk_compare_u64);
    trk_requests_abandon(r);
}

uint64_t trk_requests_calls(const trk_requests *r, trk_match_key key, uint32_t process)
{
    return trk_map_get(&r->calls, calls_key(key, process), 0);
}

uint32_t trk_root_process(const trk_defs *defs, const trk_operation *call)
{
    uint32_t location = call->root == TRK_ROOT_SELF
                            ? call->location
                            : trk_rank_location(defs->ranks, trk_key_comm(defs, call->key),
                                                call->location, call->root);

    return location == TRK_NONE ? TRK_NONE : defs->ranks->process_of[location];
}
