/* The course of writing, and what its steps share. */
#include "formats/epilog/writer.h"

#include "lib/model/collective_ops.h"

uint32_t trk_elg_peer(const trk_elg_writer *w, uint64_t comm, uint32_t location, uint64_t rank)
{
    const trk_ranks *ranks = w->defs->ranks;
    uint32_t peer = trk_rank_location(ranks, comm, location, rank);

    if (peer != TRK_NONE)
        return w->pids[peer];
    if (trk_comm_peers(ranks, comm, location) == TRK_NONE && rank < w->masters.count)
        return (uint32_t)rank;
    return TRK_NONE;
}

uint32_t trk_elg_rank(const trk_elg_writer *w, uint32_t group, uint32_t pid)
{
    if (w->groups.items[group].world)
        return pid;
    if (w->groups.items[group].self)
        return 0;

    const uint64_t *rank = trk_map_find(&w->ranks, (uint64_t)group << 32 | pid);
    return rank ? (uint32_t)*rank : TRK_NONE;
}

bool trk_elg_channel(const trk_elg_writer *w, const trk_batch *batch, const trk_event *ev,
                     trk_channel *channel)
{
    const uint64_t *f = trk_fields(batch, ev);
    uint32_t location = trk_location(ev), own = w->pids[location];
    uint32_t peer = trk_elg_peer(w, f[TRK_MSG_COMM], location, f[TRK_MSG_PEER]);
    bool send = trk_is_send(trk_kind(ev));

    *channel = (trk_channel){ (uint32_t)f[TRK_MSG_COMM], send ? own : peer, send ? peer : own,
                              (uint32_t)f[TRK_MSG_TAG] };
    return peer != TRK_NONE && own != TRK_NONE;
}

static bool is_alone(const trk_elg_writer *w, const trk_def *comm)
{
    const trk_def *group = trk_defs_get(w->defs, TRK_GROUPS, comm->words[TRK_COMM_GROUP]);

    return group ? trk_group_size(group) <= 1 : w->masters.count == 1;
}

/* EXPERT crashes on a gather or a reduction whose root has no partner. */
bool trk_elg_holds_collective(const trk_elg_writer *w, uint32_t location, uint32_t region,
                              const uint64_t *fields)
{
    const trk_def *comm = trk_defs_get(w->defs, TRK_COMMS, fields[TRK_COLL_COMM]);
    uint64_t op = fields[TRK_COLL_OP];
    uint32_t shape = trk_op_shape(op);

    if (region >= trk_defs_count(w->defs, TRK_REGIONS) || !comm || comm->kind != TRK_DEF_COMM)
        return false;
    if ((shape == TRK_ROLE_COLL_ONE2ALL || shape == TRK_ROLE_COLL_ALL2ONE) &&
        trk_elg_peer(w, fields[TRK_COLL_COMM], location, fields[TRK_COLL_ROOT]) == TRK_NONE)
        return false;
    if (w->merged && shape == TRK_ROLE_COLL_ALL2ONE && is_alone(w, comm))
        return false;

    const trk_elg_region *info = &w->regions[region];
    return info->paradigm == TRK_PARADIGM_MPI && !info->window &&
           (info->op == TRK_NONE ? op < TRK_OP_CREATE_HANDLE : info->op == op);
}

/* The measurement system gives each section the region of its construct. */
bool trk_elg_enter_team_region(const trk_elg_writer *w, const trk_stack *stack, uint32_t *teams)
{
    const trk_frame *frame = trk_stack_top(stack);
    unsigned type = w->regions[frame->region].type;

    *teams += type == ELG_REGION_PARALLEL;
    return *teams && !(type == ELG_REGION_SECTIONS && trk_stack_depth(stack) > 1 &&
                       frame[-1].region == frame->region);
}

static void free_writer(trk_elg_writer *w)
{
    for (uint32_t i = 0; w->unclosed && i < trk_defs_count(w->defs, TRK_LOCATIONS); i++)
        trk_vec_free(&w->unclosed[i]);
    for (size_t i = 0; i < w->groups.count; i++)
        trk_vec_free(&w->groups.items[i].members);

    void *arrays[] = {
        w->regions,       w->unclosed,      w->used_comms,     w->used_groups, w->receivers.items,
        w->pids,          w->lids,          w->gids,           w->wids,        w->comms,
        w->columns,       w->masters.items, w->threads.items,  w->team_exits,  w->uneven,
        w->members.items, w->groups.items,  w->comm_list.items
    };
    for (size_t i = 0; i < TRK_COUNT(arrays); i++)
        free(arrays[i]);
    trk_tally_free(&w->channels);
    trk_map_free(&w->ranks);
}

static trk_status write_trace(trk_elg_writer *w, trk_error *err)
{
    TRK_TRY(trk_elg_number_locations(w, err));
    if (w->masters.count == 0)
        return trk_fail(err, TRK_E_EMPTY, "%s: the trace has no thread, and EPILOG needs one",
                        w->pipeline->name);
    TRK_TRY(trk_elg_survey(w, err));
    TRK_TRY(trk_elg_number_comms(w, err));
    return w->merged ? trk_elg_write_merged(w, err) : trk_elg_write_directory(w, err);
}

trk_status trk_elg_write(trk_pipeline *pipeline, trk_output *out, bool merged, trk_error *err)
{
    trk_elg_writer w = {
        .pipeline = pipeline, .defs = pipeline->input->defs, .out = out, .merged = merged
    };
    trk_status st = write_trace(&w, err);

    free_writer(&w);
    return st;
}
