/* The pass before writing: enters without a leave, what the regions turn out to be, the
 * communicators in use, and the messages of each channel. */
#include <strings.h>

#include "formats/epilog/writer.h"
#include "lib/model/collective_ops.h"

typedef struct {
    trk_stack stack; /* a frame's user[0] is the number of its enter, and user[1] its exit */
    uint64_t enters;
    uint32_t teams;
} thread;

typedef struct {
    bool *plain;    /* by region, and one more for all others */
    trk_map shapes; /* by region */
    trk_map comms, groups;
    bool has_forks, has_epochs, failed;
    trk_tally channels;
    trk_u32_vec receivers;
} survey_lane;

static void mark(survey_lane *l, trk_map *set, uint64_t key)
{
    l->failed |= !trk_map_put(set, key, 0);
}

/* Where threads share a channel, the choice must not depend on the lanes. */
static bool add_receiver(trk_u32_vec *receivers, uint32_t channel, uint32_t location)
{
    if (channel == TRK_NONE || (channel == receivers->count && !trk_vec_push(receivers, TRK_NONE)))
        return false;
    receivers->items[channel] = TRK_MIN(receivers->items[channel], location);
    return true;
}

static void count_message(const trk_elg_writer *w, survey_lane *l, const trk_batch *batch,
                          const trk_event *ev)
{
    bool send = trk_is_send(trk_kind(ev));
    trk_channel channel;

    mark(l, &l->comms, trk_fields(batch, ev)[TRK_MSG_COMM]);
    if (!w->merged || l->failed || !trk_elg_channel(w, batch, ev, &channel))
        return;

    uint32_t number = trk_tally_number(&l->channels, &channel);
    if (add_receiver(&l->receivers, number, send ? TRK_NONE : trk_location(ev)))
        l->channels.counts.items[number].of[send ? TRK_SEND : TRK_RECEIVE]++;
    else
        l->failed = true;
}

static void see_collective(const trk_elg_writer *w, survey_lane *l, const thread *t,
                           uint32_t location, const uint64_t *fields)
{
    trk_frame *top = trk_stack_top(&t->stack);

    if (!top || top->user[1] || !trk_elg_holds_collective(w, location, top->region, fields))
        return;
    top->user[1] = ELG_MPI_COLLEXIT;
    mark(l, &l->comms, fields[TRK_COLL_COMM]);

    uint64_t *shape = trk_map_slot_for(&l->shapes, top->region);
    if (shape)
        *shape = TRK_MAX(*shape, trk_op_shape(fields[TRK_COLL_OP]));
    l->failed |= !shape;
}

static void see_window_collective(const trk_elg_writer *w, const thread *t, const uint64_t *fields)
{
    trk_frame *top = trk_stack_top(&t->stack);

    if (top && !top->user[1] && fields[TRK_RMA_COLL_WIN] < trk_defs_count(w->defs, TRK_RMA_WINS) &&
        top->region < trk_defs_count(w->defs, TRK_REGIONS) && w->regions[top->region].window)
        top->user[1] = ELG_MPI_WINCOLLEXIT;
}

static void see_other(const trk_elg_writer *w, survey_lane *l, const thread *t,
                      const trk_batch *batch, const trk_event *ev)
{
    trk_event_kind kind = trk_kind(ev);

    l->has_epochs |= kind == TRK_EV_RMA_COLLECTIVE_END || kind == TRK_EV_RMA_GROUP_SYNC ||
                     kind == TRK_EV_RMA_RELEASE_LOCK;
    if (trk_has_envelope(kind))
        count_message(w, l, batch, ev);
    else if (kind == TRK_EV_MPI_COLLECTIVE_END)
        see_collective(w, l, t, trk_location(ev), trk_fields(batch, ev));
    else if (kind == TRK_EV_RMA_COLLECTIVE_END)
        see_window_collective(w, t, trk_fields(batch, ev));
    else if (kind == TRK_EV_RMA_GROUP_SYNC)
        mark(l, &l->groups, trk_fields(batch, ev)[TRK_RMA_SYNC_GROUP]);
    else if (kind == TRK_EV_THREAD_FORK || kind == TRK_EV_OMP_FORK)
        l->has_forks |= trk_elg_is_openmp(batch, ev);
}

/* No other lane has this location. */
static void add_unclosed(const trk_elg_writer *w, survey_lane *l, uint32_t location,
                         const trk_frame *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        l->failed |= !trk_vec_push(&w->unclosed[location], frames[i].user[0]);
}

static void see_exit(const trk_elg_writer *w, survey_lane *l, thread *t, uint32_t location,
                     trk_step step)
{
    const trk_frame *frame = step.closed;

    if (!frame->user[1] || frame->user[1] == ELG_OMP_COLLEXIT)
        l->plain[TRK_MIN(frame->region, trk_defs_count(w->defs, TRK_REGIONS))] = true;
    w->team_exits[location] += frame->user[1] == ELG_OMP_COLLEXIT;
    for (; frame < step.closed + step.closed_count; frame++)
        t->teams -= frame->user[1] == ELG_OMP_COLLEXIT &&
                    w->regions[frame->region].type == ELG_REGION_PARALLEL;
    add_unclosed(w, l, location, step.closed + 1, step.closed_count - 1);
}

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    const trk_elg_writer *w = lane->self;
    survey_lane *l = lane->state;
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
                l->plain[TRK_MIN(step.closed->region, regions)] = true;
            else if (step.closed_count)
                see_exit(w, l, t, trk_location(ev), step);
        } else {
            see_other(w, l, t, batch, ev);
        }
    }
    return trk_lane_status(lane, l->failed);
}

static trk_status begin(trk_lane *lane)
{
    const trk_elg_writer *w = lane->self;
    survey_lane *l = lane->state;

    l->plain = trk_zeroed((size_t)trk_defs_count(w->defs, TRK_REGIONS) + 1, sizeof *l->plain);
    return l->plain ? TRK_OK : trk_fail_memory(lane->err);
}

static trk_status finish(trk_lane *lane)
{
    const trk_elg_writer *w = lane->self;
    survey_lane *l = lane->state;
    thread *threads = lane->slots;

    for (uint32_t slot = 0; slot < lane->count; slot++) {
        const trk_stack *stack = &threads[slot].stack;
        trk_u64_vec *unclosed = &w->unclosed[lane->locations[slot]];
        add_unclosed(w, l, lane->locations[slot], stack->task.frames.items, trk_stack_depth(stack));
        trk_vec_sort(unclosed, trk_compare_u64);
        l->failed |= stack->failed;
    }
    return trk_lane_status(lane, l->failed);
}

static void gather_set(const trk_map *set, bool *used, uint32_t count)
{
    for (size_t i = 0; i < set->capacity; i++)
        if (set->slots[i].used && set->slots[i].key < count)
            used[set->slots[i].key] = true;
}

static trk_status gather(trk_lane *lane)
{
    trk_elg_writer *w = lane->self;
    const survey_lane *l = lane->state;

    w->has_forks |= l->has_forks;
    w->has_epochs |= l->has_epochs;
    gather_set(&l->comms, w->used_comms, trk_defs_count(w->defs, TRK_COMMS));
    gather_set(&l->groups, w->used_groups, trk_defs_count(w->defs, TRK_GROUPS));
    for (uint32_t i = 0; i < trk_defs_count(w->defs, TRK_REGIONS); i++)
        w->regions[i].plain |= l->plain[i];
    for (size_t i = 0; i < l->shapes.capacity; i++) {
        const trk_map_slot *slot = &l->shapes.slots[i];
        if (slot->used && slot->value > w->regions[slot->key].shape)
            w->regions[slot->key].shape = (uint8_t)slot->value;
    }
    for (size_t i = 0; i < l->receivers.count; i++) {
        uint32_t number = trk_tally_number(&w->channels, trk_tally_key(&l->channels, i));
        if (!add_receiver(&w->receivers, number, l->receivers.items[i]))
            return trk_fail_memory(lane->err);
    }
    return trk_tally_add(&w->channels, &l->channels) ? TRK_OK : trk_fail_memory(lane->err);
}

/* The channels are for a merged file, which no team writes. */
static void combine(void *self, trk_reduce_buffer *buffer)
{
    trk_elg_writer *w = self;
    static const trk_reduction found[] = {
        TRK_REDUCE(TRK_UNION, trk_elg_writer, has_forks),
        TRK_REDUCE(TRK_UNION, trk_elg_writer, has_epochs),
        TRK_REDUCE_BY(TRK_COMMS, TRK_UNION, trk_elg_writer, used_comms),
        TRK_REDUCE_BY(TRK_GROUPS, TRK_UNION, trk_elg_writer, used_groups),
        TRK_REDUCE_BY(TRK_LOCATIONS, TRK_SUM, trk_elg_writer, team_exits),
        { 0 },
    };

    trk_combine_results(buffer, found, w, w->defs);
    for (uint32_t i = 0; i < trk_defs_count(w->defs, TRK_REGIONS); i++) {
        uint64_t shape = trk_transfer_word(buffer, w->regions[i].shape);
        w->regions[i].shape = (uint8_t)TRK_MAX(w->regions[i].shape, shape);
        w->regions[i].plain |= trk_transfer_word(buffer, w->regions[i].plain) != 0;
    }
}

static void end(trk_lane *lane)
{
    survey_lane *l = lane->state;
    thread *threads = lane->slots;

    for (uint32_t slot = 0; slot < lane->count; slot++)
        trk_stack_free(&threads[slot].stack);
    free(l->plain);
    trk_map_free(&l->shapes);
    trk_map_free(&l->comms);
    trk_map_free(&l->groups);
    trk_tally_free(&l->channels);
    trk_vec_free(&l->receivers);
}

/* Not every producer gives MPI and OpenMP regions their paradigm, so the name has a say. */
static uint8_t paradigm_of(const trk_defs *defs, const trk_def *region, const char *name)
{
    uint64_t paradigm = region->words[TRK_REGION_PARADIGM];
    uint32_t named = trk_paradigm_of_name(name);
    const char *description = trk_defs_string(defs, region->words[TRK_REGION_DESCRIPTION]);

    if (named == TRK_PARADIGM_UNKNOWN || paradigm == TRK_PARADIGM_COMPILER ||
        trk_elg_paradigm(description) == TRK_PARADIGM_USER)
        return (uint8_t)paradigm;
    return (uint8_t)named;
}

static void set_type(const trk_elg_writer *w, trk_elg_region *info, uint64_t role)
{
    uint32_t type = trk_elg_region_type(role, info->paradigm == TRK_PARADIGM_OPENMP);

    /* EXPERT does not know the ordered construct. */
    if (type == TRK_NONE || (w->merged && type >= ELG_REGION_ORDERED))
        type = ELG_REGION_FUNCTION;
    info->type = (uint8_t)type;
    info->team = trk_elg_is_team_region(type);
}

static void describe_region(trk_elg_writer *w, uint32_t index)
{
    const char *given = trk_defs_name(w->defs, TRK_REGIONS, index), *name = given ? given : "";
    const trk_def *region = trk_defs_get(w->defs, TRK_REGIONS, index);
    trk_elg_region *info = &w->regions[index];

    info->paradigm = paradigm_of(w->defs, region, name);
    info->op = trk_op_of_function(name);
    info->window = strncasecmp(name, "MPI_Win_", strlen("MPI_Win_")) == 0;
    info->completion = strcasecmp(name, "MPI_Win_complete") == 0;
    set_type(w, info, region->words[TRK_REGION_ROLE]);
}

/* Readers take a collective type for the promise of a collective exit, a function such as
 * MPI_Win_fence too, and a parallel region for that of a fork. */
static void revise_type(const trk_elg_writer *w, trk_elg_region *info)
{
    if (info->plain && info->type == ELG_REGION_PARALLEL && !w->has_forks && !w->merged)
        trk_note(w->pipeline->ctx,
                 "the trace has parallel regions without forks, which SCOUT refuses");
    if (info->shape)
        set_type(w, info, info->shape);

    bool collective =
        info->paradigm == TRK_PARADIGM_MPI && trk_elg_is_collective(trk_elg_role(info->type));
    if (info->plain && (collective || (info->type == ELG_REGION_PARALLEL && !w->has_forks)))
        set_type(w, info, TRK_ROLE_FUNCTION);
    if (info->plain && info->window && info->op != TRK_NONE)
        set_type(w, info, TRK_ROLE_UNKNOWN);
}

/* Both analysers take every thread of a process for a member of each team. EXPERT stops at a join
 * unless all have had every OMP_COLLEXIT, and so can do with plain exits. SCOUT goes by names. */
static void find_uneven_teams(trk_elg_writer *w)
{
    for (size_t lid = 0; lid < w->threads.count; lid++) {
        uint32_t location = w->threads.items[lid], pid = w->pids[location];
        if (w->team_exits[location] == w->team_exits[w->masters.items[pid]])
            continue;
        w->uneven[pid] = w->merged;
        if (!w->merged)
            trk_note(w->pipeline->ctx,
                     "some threads or accelerator streams are not in every OpenMP team of their "
                     "process, which SCOUT refuses; tfilter --drop-locations can leave them out");
    }
}

trk_status trk_elg_survey(trk_elg_writer *w, trk_error *err)
{
    static const trk_stage_ops consumer = { .lane_size = sizeof(survey_lane),
                                            .slot_size = sizeof(thread),
                                            .begin = begin,
                                            .batch = take_batch,
                                            .finish = finish,
                                            .gather = gather,
                                            .end = end,
                                            .combine = combine };
    uint32_t regions = trk_defs_count(w->defs, TRK_REGIONS);

    w->regions = trk_zeroed(regions, sizeof *w->regions);
    w->unclosed = trk_zeroed(trk_defs_count(w->defs, TRK_LOCATIONS), sizeof *w->unclosed);
    w->used_comms = trk_zeroed(trk_defs_count(w->defs, TRK_COMMS), sizeof(bool));
    w->used_groups = trk_zeroed(trk_defs_count(w->defs, TRK_GROUPS), sizeof(bool));
    w->team_exits = trk_zeroed(trk_defs_count(w->defs, TRK_LOCATIONS), sizeof *w->team_exits);
    w->uneven = trk_zeroed(w->masters.count, sizeof *w->uneven);
    if (!w->regions || !w->team_exits || !w->uneven || !w->unclosed || !w->used_comms ||
        !w->used_groups)
        return trk_fail_memory(err);
    for (uint32_t i = 0; i < regions; i++)
        describe_region(w, i);
    TRK_TRY(trk_pipeline_survey(w->pipeline, &consumer, w, err));
    for (uint32_t i = 0; i < regions; i++)
        revise_type(w, &w->regions[i]);
    find_uneven_teams(w);
    return TRK_OK;
}
