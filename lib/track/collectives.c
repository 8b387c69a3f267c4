#include "lib/track/collectives.h"

static const trk_post_type call_type = { sizeof(trk_collective), false };

uint32_t trk_series_comm(const trk_defs *defs, trk_series series)
{
    return series.family == TRK_RMA_COLLECTIVES ? trk_window_comm(defs, series.scope)
                                                : series.scope;
}

static const trk_def *comm_of(const trk_defs *defs, trk_series series)
{
    return trk_defs_get(defs, TRK_COMMS, trk_series_comm(defs, series));
}

static bool is_self(const trk_defs *defs, const trk_def *comm)
{
    const trk_def *group = comm && comm->kind == TRK_DEF_COMM
                               ? trk_defs_get(defs, TRK_GROUPS, comm->words[TRK_COMM_GROUP])
                               : NULL;

    return group && group->words[TRK_GROUP_TYPE] == TRK_GROUP_OF_COMM_SELF;
}

static void describe(trk_collective *call, const trk_defs *defs, const trk_event *ev,
                     const uint64_t *fields, uint32_t family)
{
    /* From its window on, an rma_collective_end is like the others from their communicator on. */
    const uint64_t *rest = fields + (family == TRK_RMA_COLLECTIVES);

    call->series = (trk_series){ family, (uint32_t)rest[TRK_COLL_COMM], TRK_NONE, 0 };
    if (is_self(defs, comm_of(defs, call->series)))
        call->series.process = defs->ranks->process_of[trk_location(ev)];
    call->time = ev->time;
    call->location = trk_location(ev);
    call->op = (uint32_t)fields[TRK_COLL_OP];
    call->root = (uint32_t)rest[TRK_COLL_ROOT];
    call->sent = rest[TRK_COLL_SENT];
    call->received = rest[TRK_COLL_RECEIVED];
}

static trk_post post_for(const trk_event *ev, trk_post_state state, bool blocking)
{
    return (trk_post){ .time = ev->time,
                       .location = trk_location(ev),
                       .state = (uint8_t)state,
                       .blocking = blocking };
}

/* Where a location keeps its blocking call of a family. NULL if memory runs out. */
static trk_collective *begun_call(trk_collectives *collectives, const trk_event *ev,
                                  uint32_t family)
{
    uint64_t *link =
        trk_map_slot_for(&collectives->begun_of, (uint64_t)trk_location(ev) << 2 | family);

    if (link && !*link &&
        trk_vec_push(&collectives->begun, (trk_collective){ .post.state = TRK_POST_DONE }))
        *link = collectives->begun.count;
    if (link && *link)
        return &collectives->begun.items[*link - 1];
    collectives->failed = true;
    return NULL;
}

static trk_collective *hand_over(trk_collectives *collectives, trk_collective *call,
                                 trk_post_state state)
{
    call->post.state = (uint8_t)state;
    collectives->ready = *call;
    collectives->has_ready = true;
    return &collectives->ready;
}

static trk_collective_step begin(trk_collectives *collectives, const trk_event *ev, uint32_t family)
{
    trk_collective *call = begun_call(collectives, ev, family);

    if (call && call->post.state == TRK_POST_OPEN)
        hand_over(collectives, call, TRK_POST_ABANDONED);
    if (call)
        *call =
            (trk_collective){ .post = post_for(ev, TRK_POST_OPEN, true), .series.family = family };
    return (trk_collective_step){ call, false };
}

static trk_collective_step end(trk_collectives *collectives, const trk_defs *defs,
                               const trk_event *ev, const uint64_t *fields, uint32_t family)
{
    trk_collective *call = begun_call(collectives, ev, family);

    if (!call)
        return (trk_collective_step){ 0 };

    bool unknown = call->post.state != TRK_POST_OPEN;
    if (unknown)
        call->post = post_for(ev, TRK_POST_DONE, true);
    describe(call, defs, ev, fields, family);
    return (trk_collective_step){ hand_over(collectives, call, TRK_POST_DONE), unknown };
}

static trk_collective_step settle(trk_collectives *collectives, uint32_t process, uint64_t request,
                                  trk_post_state state)
{
    trk_post *post = NULL;
    bool found =
        trk_requests_settle(&collectives->requests, &call_type, process, request, state, &post);

    return (trk_collective_step){ (trk_collective *)post, !found };
}

static trk_collective *add_request(trk_collectives *collectives, uint32_t process,
                                   const trk_event *ev, uint64_t request, trk_post_state state)
{
    trk_post post = post_for(ev, state, false);

    post.request = request;

    trk_collective *call = trk_requests_add(&collectives->requests, &call_type, process, &post);
    if (call)
        call->series.family = TRK_NON_BLOCKING_COLLECTIVES;
    else
        collectives->failed = true;
    return call;
}

trk_collective_step trk_collectives_step(trk_collectives *collectives, const trk_defs *defs,
                                         const trk_batch *batch, const trk_event *ev)
{
    trk_collective_step step = { 0 };

    if (!trk_collectives_heed(trk_kind(ev)))
        return step;

    const uint64_t *fields = trk_fields(batch, ev);
    uint32_t process = defs->ranks->process_of[trk_location(ev)];
    switch (trk_kind(ev)) {
    case TRK_EV_MPI_COLLECTIVE_BEGIN:
        return begin(collectives, ev, TRK_BLOCKING_COLLECTIVES);
    case TRK_EV_RMA_COLLECTIVE_BEGIN:
        return begin(collectives, ev, TRK_RMA_COLLECTIVES);
    case TRK_EV_MPI_COLLECTIVE_END:
        return end(collectives, defs, ev, fields, TRK_BLOCKING_COLLECTIVES);
    case TRK_EV_RMA_COLLECTIVE_END:
        return end(collectives, defs, ev, fields, TRK_RMA_COLLECTIVES);
    case TRK_EV_MPI_REQUEST_TEST:
        return settle(collectives, process, fields[0], TRK_POST_OPEN);
    case TRK_EV_MPI_REQUEST_CANCELLED:
        return settle(collectives, process, fields[0], TRK_POST_CANCELLED);
    case TRK_EV_NON_BLOCKING_COLLECTIVE_REQUEST:
        settle(collectives, process, fields[0], TRK_POST_ABANDONED);
        step.call = add_request(collectives, process, ev, fields[0], TRK_POST_OPEN);
        return step;
    default:
        step = settle(collectives, process, fields[TRK_COLL_REQUEST], TRK_POST_DONE);
        if (step.unknown)
            step.call =
                add_request(collectives, process, ev, fields[TRK_COLL_REQUEST], TRK_POST_DONE);
        if (step.call)
            describe(step.call, defs, ev, fields, TRK_NON_BLOCKING_COLLECTIVES);
        return step;
    }
}

static trk_collective *take(trk_collectives *collectives)
{
    while (collectives->requests.finished && !collectives->has_ready &&
           collectives->drained < collectives->begun.count) {
        trk_collective *call = &collectives->begun.items[collectives->drained++];
        if (call->post.state == TRK_POST_OPEN)
            hand_over(collectives, call, TRK_POST_ABANDONED);
    }
    if (!collectives->has_ready)
        return trk_requests_take(&collectives->requests, &call_type);
    collectives->has_ready = false;
    return &collectives->ready;
}

const trk_collective *trk_collectives_next(trk_collectives *collectives, const trk_defs *defs)
{
    trk_collective *call = take(collectives);

    if (!call)
        return NULL;
    call->ordinal = TRK_NO_ORDINAL;
    if (call->post.state != TRK_POST_DONE)
        return call;

    trk_series own = call->series;
    own.process = defs->ranks->process_of[call->location];
    uint32_t number = trk_tally_number(&collectives->series, &own);
    if (number == TRK_NONE)
        collectives->failed = true;
    else
        call->ordinal = collectives->series.counts.items[number].of[0]++;
    return call;
}

void trk_collectives_finish(trk_collectives *collectives)
{
    collectives->requests.finished = true;
}

void trk_collectives_free(trk_collectives *collectives)
{
    trk_requests_free(&collectives->requests);
    trk_vec_free(&collectives->begun);
    trk_map_free(&collectives->begun_of);
    trk_tally_free(&collectives->series);
}

static bool add_members(const trk_defs *defs, uint64_t ref, trk_u64_vec *processes)
{
    const trk_def *group = trk_defs_get(defs, TRK_GROUPS, ref);

    for (uint32_t i = 0; group && i < trk_group_size(group); i++) {
        uint32_t location = trk_group_location(defs->ranks, group, i);
        if (location != TRK_NONE && !trk_vec_push(processes, defs->ranks->process_of[location]))
            return false;
    }
    return true;
}

bool trk_series_members(const trk_defs *defs, trk_series series, trk_u64_vec *processes)
{
    const trk_def *comm = comm_of(defs, series);
    size_t distinct = 0;

    processes->count = 0;
    if (series.process != TRK_NONE)
        return trk_vec_push(processes, series.process);
    if (comm && !add_members(defs, comm->words[TRK_COMM_GROUP], processes))
        return false;
    if (comm && comm->kind == TRK_DEF_INTER_COMM &&
        !add_members(defs, comm->words[TRK_INTER_GROUP_B], processes))
        return false;
    trk_vec_sort(processes, trk_compare_u64);
    for (size_t i = 0; i < processes->count; i++)
        if (i == 0 || processes->items[i] != processes->items[i - 1])
            processes->items[distinct++] = processes->items[i];
    processes->count = distinct;
    return true;
}
