/* The repair: whatever belongs to a marked event goes with it. */
#include "lib/repair/repair.h"

#include <strings.h>

#include "lib/repair/ruling.h"

/* The first stage does nothing but own the counts that the others share. */
typedef struct {
    trk_stage stage;
    trk_repairs repairs;
} count_stage;

typedef struct {
    trk_stage stage;
    const trk_cuts *cuts; /* while it is prepared */
    bool windowed;
    trk_repairs *repairs;
    trk_ruling ruling;
} link_stage;

static bool cuts_all_of(const trk_cuts *cuts, unsigned classes)
{
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        if ((trk_event_schema[kind].classes & classes) == classes && cuts[kind] != TRK_CUTS_ALL)
            return false;
    return true;
}

static bool may_cut_family(const trk_cuts *cuts, unsigned family)
{
    for (trk_event_kind kind = 0; family != TRK_LINK_NONE && kind < TRK_EV_COUNT; kind++)
        if (trk_link_rules[kind].family == family && cuts[kind] != TRK_CUTS_NONE)
            return true;
    return false;
}

/* There is nothing to find out about a class of events that goes as a whole. */
static bool needs_survey(const trk_cuts *cuts)
{
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++) {
        trk_link_rule rule = trk_link_rules[kind];
        bool cuts_link = rule.family && rule.role != TRK_FOLLOWS && cuts[kind] != TRK_CUTS_NONE;
        if ((cuts_link || may_cut_family(cuts, rule.needs)) &&
            !cuts_all_of(cuts, trk_event_schema[kind].classes))
            return true;
    }
    return false;
}

/* Traces promise in these properties that no event of a family is missing. A window cannot keep
 * any such promise, since it may not have read what lies outside it. */
static void withdraw_promises(trk_defs *defs, const bool *loses, bool windowed)
{
    static const struct {
        const char *name;
        trk_link_family family;
    } promises[] = {
        { "OTF2::MPI_COMMUNICATION_COMPLETE", TRK_LINK_REQUEST },
        { "OTF2::MPI_COMMUNICATION_COMPLETE", TRK_LINK_COLLECTIVE },
        { "OTF2::THREAD_FORK_JOIN_EVENT_COMPLETE", TRK_LINK_TEAM },
        { "OTF2::THREAD_FORK_JOIN_EVENT_COMPLETE", TRK_LINK_TASK },
        { "OTF2::THREAD_CREATE_WAIT_EVENT_COMPLETE", TRK_LINK_THREAD },
        { "OTF2::THREAD_LOCK_EVENT_COMPLETE", TRK_LINK_LOCK },
    };

    for (size_t i = 0; i < defs->tables[TRK_DETAILS].count; i++) {
        const trk_def *detail = &defs->tables[TRK_DETAILS].items[i];
        for (size_t k = 0; detail->kind == TRK_DEF_TRACE_PROPERTY && k < TRK_COUNT(promises); k++) {
            const char *name = trk_defs_text(defs, detail->words[TRK_TRACE_PROPERTY_NAME]);
            if ((windowed || loses[promises[k].family]) && strcasecmp(name, promises[k].name) == 0)
                detail->words[TRK_TRACE_PROPERTY_VALUE] = trk_defs_add_text(defs, "false");
        }
    }
}

/* A communicator or a window whose creation or destruction goes then exists throughout. */
static void extend_lives(link_stage *l, trk_table table, trk_link_family family,
                         trk_event_kind creation)
{
    const trk_def_vec *entries = &l->stage.defs->tables[table];

    for (uint32_t ref = 0; ref < entries->count; ref++) {
        const trk_def *def = &entries->items[ref];
        if (l->cuts[creation] == TRK_CUTS_ALL || trk_ruling_cuts_life(&l->ruling, family, ref))
            def->words[trk_schema_field(&trk_def_schema[def->kind], "flags").at] &=
                ~(uint64_t)TRK_COMM_FLAG_CREATE_DESTROY_EVENTS;
    }
}

static void precreate_handles(link_stage *l)
{
    trk_defs *defs = l->stage.defs;
    uint64_t mode, status;

    for (uint32_t handle = 0; handle < trk_defs_count(defs, TRK_IO_HANDLES); handle++) {
        uint64_t *flags = &defs->tables[TRK_IO_HANDLES].items[handle].words[TRK_HANDLE_FLAGS];
        if (*flags & TRK_IO_HANDLE_FLAG_PRE_CREATED ||
            !trk_ruling_cuts_life(&l->ruling, TRK_LINK_HANDLE_LIFE, handle) ||
            !trk_ruling_handle_state(&l->ruling, handle, &mode, &status))
            continue;
        *flags |= TRK_IO_HANDLE_FLAG_PRE_CREATED;
        trk_defs_emit(defs, TRK_DEF_IO_HANDLE_STATE, 0, handle, mode, status);
    }
}

static trk_status link_prepare(trk_stage *stage, trk_error *err)
{
    link_stage *l = (link_stage *)stage;

    if (l->repairs && needs_survey(l->cuts))
        TRK_TRY(trk_ruling_find(&l->ruling, stage->pipeline, err));
    else
        for (unsigned family = 0; family < TRK_LINK_FAMILIES; family++)
            l->ruling.loses[family] = may_cut_family(l->cuts, family);
    if (!(stage->defs = trk_defs_copy(stage->input_defs)))
        return trk_fail_memory(err);
    withdraw_promises(stage->defs, l->ruling.loses, l->windowed);
    if (l->repairs) {
        extend_lives(l, TRK_COMMS, TRK_LINK_COMM_LIFE, TRK_EV_COMM_CREATE);
        extend_lives(l, TRK_RMA_WINS, TRK_LINK_WIN_LIFE, TRK_EV_RMA_WIN_CREATE);
        precreate_handles(l);
    }
    return trk_defs_seal(stage->defs, err);
}

static trk_status link_begin(trk_lane *lane)
{
    const trk_ruling *ruling = &((link_stage *)lane->self)->ruling;

    *(trk_links *)lane->state = (trk_links){ .defs = lane->defs,
                                             .slots = lane->count,
                                             .slot_of = lane->slot_of,
                                             .condemned = ruling->condemned,
                                             .expects_stragglers = ruling->has_stragglers };
    return TRK_OK;
}

static trk_status link_batch(trk_lane *lane, trk_batch *batch)
{
    trk_repairs *repairs = ((link_stage *)lane->self)->repairs;
    trk_links *links = lane->state;

    for (trk_event *ev = batch->events, *end = ev + batch->count; repairs && ev < end; ev++) {
        if (!trk_is_wide(ev) || !trk_is_linked(trk_kind(ev)))
            continue;
        trk_link *link = trk_links_step(links, batch, ev);
        if (!link)
            continue;
        if (link->condemned || (link->marked && !link->added_to))
            trk_cut_to_repair(repairs, ev);
        trk_links_release(links, link);
    }
    return trk_lane_status(lane, links->failed);
}

static void link_end(trk_lane *lane)
{
    trk_links_free(lane->state);
}

static void link_release(trk_stage *stage)
{
    trk_ruling_free(&((link_stage *)stage)->ruling);
}

static trk_status add_links(trk_filtering *filtering, trk_repairs *repairs, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(link_stage),
                                       .lane_size = sizeof(trk_links),
                                       .prepare = link_prepare,
                                       .begin = link_begin,
                                       .batch = link_batch,
                                       .end = link_end,
                                       .release = link_release };
    link_stage initial = { .stage.order = repairs ? TRK_BY_PROCESS : TRK_BY_LOCATION,
                           .cuts = filtering->cuts,
                           .windowed = filtering->windowed,
                           .repairs = repairs };

    TRK_TRY(trk_pipeline_add(filtering->pipeline, &ops, &initial, err));

    const link_stage *l = (link_stage *)trk_input_stage(filtering->pipeline->input);
    return repairs && l->ruling.loses[TRK_LINK_TASK] ? trk_add_dissolution(filtering, repairs, err)
                                                     : TRK_OK;
}

static bool may_cut(const trk_filtering *filtering, bool links_only)
{
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        if (filtering->cuts[kind] != TRK_CUTS_NONE && (!links_only || trk_is_linked(kind)))
            return true;
    return false;
}

static void combine_counts(void *self, trk_reduce_buffer *buffer)
{
    static const trk_reduction counts[] = { TRK_REDUCE(TRK_SUM, count_stage, repairs.of), { 0 } };

    trk_combine_results(buffer, counts, self, NULL);
}

static trk_status add_repair(trk_filtering *filtering, trk_error *err)
{
    static const trk_stage_ops count_ops = { .size = sizeof(count_stage),
                                             .combine = combine_counts };
    trk_repairs *repairs = NULL;

    if (!filtering->selection && !may_cut(filtering, false))
        return TRK_OK;
    if (!trk_settings_get(&filtering->pipeline->ctx->settings, "raw")) {
        TRK_TRY(trk_pipeline_add(filtering->pipeline, &count_ops, NULL, err));
        repairs = &((count_stage *)trk_input_stage(filtering->pipeline->input))->repairs;
        repairs->pass = &filtering->pipeline->input->pass;
    }
    if (filtering->selection)
        TRK_TRY(trk_add_isolation(filtering, repairs, err));
    if (may_cut(filtering, true))
        TRK_TRY(add_links(filtering, repairs, err));
    if (filtering->selection && repairs)
        TRK_TRY(trk_add_shrinking(filtering, err));
    return trk_add_sweep(filtering, repairs, err);
}

static const trk_option options[] = {
    { "raw", NULL, "only cut: repair nothing and renumber nothing", 0 },
    { 0 },
};

const trk_filter trk_filter_repair = { "Repair", options, add_repair };
