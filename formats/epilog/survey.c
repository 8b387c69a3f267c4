/* The pass before writing: enters without a leave, what the regions turn out to be, the
 * communicators in use, and for a merged file the other end of each message. */
#include "formats/epilog/writer.h"
#include "lib/model/collective_ops.h"

typedef struct {
    trk_stack stack; /* a frame's user[0] is the number of its enter, and user[1] its exit */
    uint64_t enters, messages;
    uint32_t teams;
} thread;

/* Marks a definition, unless the reference is a late one or none. */
static void mark(const trk_lane *lane, trk_table table, bool *flags, uint64_t ref)
{
    if (ref < trk_defs_count(lane->defs, table))
        trk_set_flag(&flags[ref]);
}

/* The user word of an end is its serial number, and in these bits its partner's pid + 1. */
enum { PID_BITS = 24 };

/* Channels go by pid, since the output has peers even where the definitions have none. */
static void add_settled(const trk_elg_writer *w, trk_partner_lane *own)
{
    for (const trk_operation *end; (end = trk_requests_next(&own->requests));) {
        bool send = end->side == TRK_SEND;
        uint64_t user = end->user[send ? TRK_POSTING : TRK_COMPLETION];
        uint32_t peer = (uint32_t)(user % (1u << PID_BITS)) - 1, pid = w->pids[end->location];
        trk_group_run run = trk_elg_run(end, user >> PID_BITS);

        run.key.sender = send ? pid : peer;
        run.key.receiver = send ? peer : pid;
        if (peer != TRK_NONE && trk_takes_place(end))
            trk_partner_lane_add(own, run);
        else if (peer != TRK_NONE)
            trk_partner_lane_give(own, run.location, run.serial, ELG_CANCELLED_SEND);
    }
}

static void see_request(const trk_elg_writer *w, trk_partner_lane *own, thread *t,
                        const trk_batch *batch, const trk_event *ev)
{
    uint64_t user = 0;

    if (trk_has_envelope(trk_kind(ev)))
        user = t->messages++ << PID_BITS | (trk_elg_partner(w, ev, trk_fields(batch, ev)) + 1);
    trk_requests_take(&own->requests, batch, ev, user);
    add_settled(w, own);
}

/* A send that nothing receives goes to the thread of the last receive. */
static void resolve_channel(void *self, trk_partners *channel)
{
    const trk_elg_writer *w = self;
    trk_group_run last = trk_partners_run(channel, channel->count - 1), other;
    uint64_t receives = last.ordinal + last.count, sends = 0, next = 0;

    for (uint64_t index = 0; last.partner == TRK_RECEIVE && index < channel->count; index++) {
        trk_group_run run = trk_partners_run(channel, index);
        for (uint64_t i = 0; run.partner == TRK_SEND && i < run.count; i++) {
            if (!trk_partners_find(channel, &next, TRK_RECEIVE, sends++, &other))
                other = last;
            if (other.location != w->masters.items[run.key.receiver])
                trk_partners_give(channel, &run, i, (other.location + 1) << ELG_VALUE_SHIFT);
        }
        for (uint64_t i = 0; run.partner == TRK_RECEIVE && sends < receives && i < run.count; i++)
            trk_partners_give(channel, &run, i, (receives - sends) << ELG_VALUE_SHIFT);
    }
    if (last.partner == TRK_RECEIVE)
        trk_partners_give(channel, &last, last.count - 1, ELG_LAST_RECEIVE);
}

static void see_collective(const trk_lane *lane, const thread *t, uint32_t location,
                           const uint64_t *fields)
{
    trk_elg_findings *found = lane->results;
    trk_frame *top = trk_stack_top(&t->stack);

    if (!top || top->user[1] ||
        !trk_elg_holds_collective(lane->self, location, top->region, fields))
        return;
    top->user[1] = ELG_MPI_COLLEXIT;
    mark(lane, TRK_COMMS, found->comms, fields[TRK_COLL_COMM]);
    trk_set_maximum(&found->shapes[top->region], trk_op_shape(fields[TRK_COLL_OP]));
}

static void see_window_collective(const trk_elg_writer *w, const thread *t, const uint64_t *fields)
{
    trk_frame *top = trk_stack_top(&t->stack);

    if (top && !top->user[1] && fields[TRK_RMA_COLL_WIN] < trk_defs_count(w->defs, TRK_RMA_WINS) &&
        top->region < trk_defs_count(w->defs, TRK_REGIONS) && w->regions[top->region].window)
        top->user[1] = ELG_MPI_WINCOLLEXIT;
}

static void see_other(const trk_lane *lane, thread *t, const trk_batch *batch, const trk_event *ev)
{
    const trk_elg_writer *w = lane->self;
    trk_elg_findings *found = lane->results;
    trk_event_kind kind = trk_kind(ev);

    found->has_epochs |= kind == TRK_EV_RMA_COLLECTIVE_END || kind == TRK_EV_RMA_GROUP_SYNC ||
                         kind == TRK_EV_RMA_RELEASE_LOCK;
    if (w->merged && trk_is_request(kind))
        see_request(w, lane->state, t, batch, ev);
    if (trk_has_envelope(kind))
        mark(lane, TRK_COMMS, found->comms, trk_fields(batch, ev)[TRK_MSG_COMM]);
    else if (kind == TRK_EV_MPI_COLLECTIVE_END)
        see_collective(lane, t, trk_location(ev), trk_fields(batch, ev));
    else if (kind == TRK_EV_RMA_COLLECTIVE_END)
        see_window_collective(w, t, trk_fields(batch, ev));
    else if (kind == TRK_EV_RMA_GROUP_SYNC)
        mark(lane, TRK_GROUPS, found->groups, trk_fields(batch, ev)[TRK_RMA_SYNC_GROUP]);
    else if (kind == TRK_EV_THREAD_FORK || kind == TRK_EV_OMP_FORK)
        found->has_forks |= trk_elg_is_openmp(batch, ev);
}

/* No other lane has this location. */
static void add_unclosed(const trk_lane *lane, uint32_t location, const trk_frame *frames,
                         size_t count)
{
    const trk_elg_writer *w = lane->self;
    trk_partner_lane *own = lane->state;

    for (size_t i = 0; i < count; i++)
        trk_spill_expect(&own->spill, trk_vec_push(&w->unclosed[location], frames[i].user[0]));
}

static void see_exit(const trk_lane *lane, thread *t, uint32_t location, trk_step step)
{
    const trk_elg_writer *w = lane->self;
    const trk_frame *frame = step.closed;

    if (!frame->user[1] || frame->user[1] == ELG_OMP_COLLEXIT)
        mark(lane, TRK_REGIONS, w->found.plain, frame->region);
    w->found.team_exits[location] += frame->user[1] == ELG_OMP_COLLEXIT;
    for (; frame < step.closed + step.closed_count; frame++)
        t->teams -= frame->user[1] == ELG_OMP_COLLEXIT &&
                    w->regions[frame->region].type == ELG_REGION_PARALLEL;
    add_unclosed(lane, location, step.closed + 1, step.closed_count - 1);
}

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    const trk_elg_writer *w = lane->self;
    trk_partner_lane *own = lane->state;
    thread *threads = lane->slots;
    const uint32_t regions = trk_defs_count(w->defs, TRK_REGIONS);

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        thread *t = &threads[trk_slot(lane, ev)];
        uint32_t region;
        trk_event_kind kind = trk_elg_flatten(w->defs, batch, ev, &region);
        if (kind == TRK_EV_ENTER) {
            if (!trk_stack_enter(&t->stack, ev->time, region).opened_count)
                return trk_fail_memory(lane->err);
            trk_stack_top(&t->stack)->user[0] = t->enters++;
            if (region < regions && w->regions[region].team &&
                trk_elg_enter_team_region(w, &t->stack, &t->teams))
                trk_stack_top(&t->stack)->user[1] = ELG_OMP_COLLEXIT;
        } else if (kind == TRK_EV_LEAVE) {
            trk_step step = trk_stack_leave(&t->stack, region);
            if (TRK_LIKELY(step.closed_count == 1 && !step.closed->user[1]))
                mark(lane, TRK_REGIONS, w->found.plain, step.closed->region);
            else if (step.closed_count)
                see_exit(lane, t, trk_location(ev), step);
        } else {
            see_other(lane, t, batch, ev);
        }
    }
    return trk_spill_check(&own->spill, lane->err);
}

static trk_status finish(trk_lane *lane)
{
    const trk_elg_writer *w = lane->self;
    trk_partner_lane *own = lane->state;
    thread *threads = lane->slots;

    for (uint32_t slot = 0; slot < lane->count; slot++) {
        const trk_stack *stack = &threads[slot].stack;
        add_unclosed(lane, lane->locations[slot], stack->task.frames.items, trk_stack_depth(stack));
        trk_vec_sort(&w->unclosed[lane->locations[slot]], trk_compare_u64);
        trk_spill_expect(&own->spill, !stack->failed);
    }
    trk_requests_abandon(&own->requests);
    add_settled(w, own);
    return w->merged ? trk_partner_lane_finish(own, lane->err)
                     : trk_spill_check(&own->spill, lane->err);
}

static void end_thread(void *slot)
{
    trk_stack_free(&((thread *)slot)->stack);
}

/* Both analysers take every thread of a process for a member of each team. EXPERT stops at a join
 * unless all have had every OMP_COLLEXIT, and so can do with plain exits. SCOUT goes by names. */
static void find_uneven_teams(trk_elg_writer *w)
{
    for (size_t lid = 0; lid < w->threads.count; lid++) {
        uint32_t location = w->threads.items[lid], pid = w->pids[location];
        if (w->found.team_exits[location] == w->found.team_exits[w->masters.items[pid]])
            continue;
        w->uneven[pid] = w->merged;
        if (!w->merged)
            trk_note(w->pipeline->ctx,
                     "some threads or accelerator streams are not in every OpenMP team of their "
                     "process, which SCOUT refuses; tfilter --drop-locations can leave them out");
    }
}

static trk_status run_pass(trk_elg_writer *w, trk_error *err)
{
    static const trk_reduction reductions[] = {
        TRK_REDUCE_BY(TRK_COMMS, TRK_UNION, trk_elg_findings, comms),
        TRK_REDUCE_BY(TRK_GROUPS, TRK_UNION, trk_elg_findings, groups),
        TRK_REDUCE_BY(TRK_REGIONS, TRK_UNION, trk_elg_findings, plain),
        TRK_REDUCE_BY(TRK_REGIONS, TRK_MAXIMUM, trk_elg_findings, shapes),
        TRK_REDUCE_BY(TRK_LOCATIONS, TRK_SUM, trk_elg_findings, team_exits),
        TRK_REDUCE(TRK_UNION, trk_elg_findings, has_forks),
        TRK_REDUCE(TRK_UNION, trk_elg_findings, has_epochs),
        { 0 },
    };
    /* The threads of a process share its requests and channels. */
    bool threaded = w->defs->ranks->process_count < trk_defs_count(w->defs, TRK_LOCATIONS);
    const trk_stage_ops survey = { .order =
                                       w->merged && threaded ? TRK_BY_PROCESS : TRK_BY_LOCATION,
                                   .lane_size = sizeof(trk_partner_lane),
                                   .slot_size = sizeof(thread),
                                   .results = TRK_RESULTS(trk_elg_writer, found, reductions),
                                   .begin = trk_partner_lane_begin,
                                   .batch = take_batch,
                                   .finish = finish,
                                   .end = trk_partner_lane_end,
                                   .end_slot = end_thread };
    trk_status st = w->merged ? trk_partners_begin(&w->partners, w->pipeline->input, err) : TRK_OK;

    if (st == TRK_OK)
        st = trk_pipeline_survey(w->pipeline, &survey, w, err);
    return w->merged ? trk_partners_resolve(&w->partners, st, resolve_channel, w, &w->messages, err)
                     : st;
}

trk_status trk_elg_survey(trk_elg_writer *w, trk_error *err)
{
    uint32_t regions = trk_defs_count(w->defs, TRK_REGIONS);

    w->regions = trk_zeroed(regions, sizeof *w->regions);
    w->unclosed = trk_zeroed(trk_defs_count(w->defs, TRK_LOCATIONS), sizeof *w->unclosed);
    w->uneven = trk_zeroed(w->masters.count, sizeof *w->uneven);
    if (!w->regions || !w->unclosed || !w->uneven)
        return trk_fail_memory(err);
    for (uint32_t i = 0; i < regions; i++)
        trk_elg_describe_region(w, i);
    TRK_TRY(run_pass(w, err));
    for (uint32_t i = 0; i < regions; i++)
        trk_elg_revise_region(w, i);
    find_uneven_teams(w);
    return TRK_OK;
}
