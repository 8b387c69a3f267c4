/* The type that a region gets in the output, and which exits its calls may have. */
#include <strings.h>

#include "formats/epilog/writer.h"
#include "lib/model/collective_ops.h"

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
    info->team = type >= ELG_REGION_FIRST_OPENMP &&
                 (role == TRK_ROLE_PARALLEL || role == TRK_ROLE_LOOP || role == TRK_ROLE_SECTIONS ||
                  role == TRK_ROLE_WORKSHARE || role == TRK_ROLE_BARRIER ||
                  role == TRK_ROLE_IMPLICIT_BARRIER);
}

void trk_elg_describe_region(trk_elg_writer *w, uint32_t index)
{
    const char *name = trk_name_or_empty(w->defs, TRK_REGIONS, index);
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
void trk_elg_revise_region(trk_elg_writer *w, uint32_t index)
{
    trk_elg_region *info = &w->regions[index];
    bool plain = w->found.plain[index];

    if (plain && info->type == ELG_REGION_PARALLEL && !w->found.has_forks && !w->merged)
        trk_note(w->pipeline->ctx,
                 "the trace has parallel regions without forks, which SCOUT refuses");
    if (w->found.shapes[index])
        set_type(w, info, w->found.shapes[index]);

    bool collective =
        info->paradigm == TRK_PARADIGM_MPI && trk_elg_is_collective(trk_elg_role(info->type));
    if (plain && (collective || (info->type == ELG_REGION_PARALLEL && !w->found.has_forks)))
        set_type(w, info, TRK_ROLE_FUNCTION);
    if (plain && info->window && info->op != TRK_NONE)
        set_type(w, info, TRK_ROLE_UNKNOWN);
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
    if (trk_op_has_root(op) &&
        trk_elg_peer(w, fields[TRK_COLL_COMM], location, fields[TRK_COLL_ROOT]) == TRK_NONE)
        return false;
    if (w->merged && shape == TRK_ROLE_COLL_ALL2ONE) {
        const trk_def *group = trk_comm_group(w->defs, fields[TRK_COLL_COMM]);
        if ((group ? trk_group_size(group) : w->masters.count) <= 1)
            return false;
    }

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
