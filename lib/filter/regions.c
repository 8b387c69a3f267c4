/* --drop-region, --keep-region, --drop-subtree and --filter-file.
 *
 * A leave shares the fate of the frame that it closes. One that closes none goes by its region. */
#include "lib/calls/synthetic.h"
#include "lib/filter/filter.h"

/* What a dropped subtree takes with it. The structure of threads and tasks stays, because calls on
 * other stacks stand within it. */
enum {
    SUBTREE_CLASSES = TRK_CLASS_REGION | TRK_CLASS_MPI | TRK_CLASS_RMA | TRK_CLASS_LOCK |
                      TRK_CLASS_IO | TRK_CLASS_METRIC | TRK_CLASS_PARAMETER
};

/* The bits of a frame's user[0]. The first two describe the innermost frame that was entered, which
 * is the one that other events are known to lie in. */
enum { CALL_GONE = TRK_CALL_GONE, CALL_IN_SUBTREE = 2, IN_SUBTREE = 4 };

typedef struct {
    trk_stage stage;
    /* By region, with a last entry for all that have no definition. */
    bool *gone, *roots;
    uint32_t last;
    /* By calling context: itself if it stays, or else its nearest ancestor that does, or TRK_NONE.
     */
    uint32_t *nearest;
    uint32_t contexts; /* their number, or 0 if all stay */
} region_stage;

/* Parents come before their children, except in a cycle, which this breaks. */
static uint32_t parent_of(const trk_defs *defs, uint32_t context)
{
    uint64_t parent = defs->tables[TRK_CALLING_CONTEXTS].items[context].words[TRK_CONTEXT_PARENT];

    return parent < context ? (uint32_t)parent : TRK_NONE;
}

static uint32_t new_parent(const region_stage *r, uint32_t context)
{
    uint32_t parent = parent_of(r->stage.input_defs, context);

    return parent == TRK_NONE ? TRK_NONE : r->nearest[parent];
}

/* Takes the regions that go out of the tree of calling contexts. No context changes its index. Each
 * gets its nearest ancestor that stays as its parent, so one whose region goes becomes a leaf,
 * which only marked events use. */
static trk_status thin_contexts(region_stage *r, trk_error *err)
{
    trk_stage *stage = &r->stage;
    const trk_def_vec *contexts = &stage->input_defs->tables[TRK_CALLING_CONTEXTS];
    bool changes = false;

    if (!(r->nearest = trk_arena_alloc(&stage->arena, contexts->count * sizeof *r->nearest)))
        return trk_fail_memory(err);
    for (uint32_t i = 0; i < contexts->count; i++) {
        uint64_t region = contexts->items[i].words[TRK_CONTEXT_REGION];
        bool goes = r->gone[TRK_MIN(region, r->last)];
        r->nearest[i] = goes ? new_parent(r, i) : i;
        changes |= goes;
    }
    if (!changes)
        return TRK_OK;
    r->contexts = (uint32_t)contexts->count;
    TRK_TRY(trk_stage_copy_defs(stage, err));
    for (uint32_t i = 0; i < contexts->count; i++)
        stage->defs->tables[TRK_CALLING_CONTEXTS].items[i].words[TRK_CONTEXT_PARENT] =
            new_parent(r, i);
    return TRK_OK;
}

/* How many of the innermost frames of a context stay. */
static uint32_t staying_frames(const region_stage *r, uint32_t context, uint64_t frames)
{
    uint32_t count = 0;

    for (; frames > 0 && context != TRK_NONE; frames--) {
        count += r->nearest[context] == context;
        context = parent_of(r->stage.input_defs, context);
    }
    return count;
}

/* Puts the fields of a calling context's enter or sample in terms of the new tree. Returns false
 * for a sample that has no frame left. */
static bool thin_event(const region_stage *r, trk_event_kind kind, uint64_t *fields)
{
    uint32_t context = (uint32_t)fields[TRK_UNWIND_CONTEXT];
    uint64_t *distance = &fields[TRK_UNWIND_DISTANCE];

    if (context >= r->contexts)
        return true;

    uint32_t nearest = r->nearest[context];
    bool is_sample = kind == TRK_EV_CALLING_CONTEXT_SAMPLE,
         moves = is_sample && nearest != TRK_NONE;
    if (*distance != 0 && *distance != UINT32_MAX)
        *distance = 1 + staying_frames(r, context, *distance - 1);
    if (moves)
        fields[TRK_UNWIND_CONTEXT] = nearest;
    else if (nearest != context && *distance != UINT32_MAX)
        *distance = TRK_MAX(*distance, 1) + 1; /* its own frame, which is now a leaf, is new */
    return moves || !is_sample;
}

static inline uint64_t frame_bits(const region_stage *r, uint64_t outer, uint32_t region,
                                  bool implied)
{
    region = TRK_MIN(region, r->last);
    if (implied)
        return outer | (r->roots[region] ? IN_SUBTREE : 0);
    if (outer & IN_SUBTREE || r->roots[region])
        return IN_SUBTREE | CALL_IN_SUBTREE | CALL_GONE;
    return r->gone[region] ? CALL_GONE : 0;
}

static inline uint64_t top_bits(const trk_stack *stack)
{
    const trk_frame *top = trk_stack_top(stack);

    return top ? top->user[0] : 0;
}

static bool other_event_goes(const region_stage *r, uint64_t bits, const trk_batch *batch,
                             const trk_event *ev)
{
    unsigned classes = trk_event_schema[trk_kind(ev)].classes;

    if (classes & TRK_CLASS_SAMPLE)
        return bits & IN_SUBTREE;
    if (classes & TRK_CLASS_PARAMETER)
        return bits & CALL_GONE;
    /* An asynchronous metric describes a time, and not the call that it happens to fall into. */
    return bits & CALL_IN_SUBTREE && classes & SUBTREE_CLASSES &&
           !(classes & TRK_CLASS_METRIC &&
             trk_occurrence(r->stage.input_defs, batch, ev) == TRK_OCCURRENCE_ASYNCHRONOUS);
}

static inline void open_frame(void *self, trk_frame *frame)
{
    const trk_visit *v = self;

    frame->user[0] = frame_bits(v->filter, top_bits(v->slot), frame->region, frame->implied);
    trk_cut_if(v->ev, !frame->implied && frame->user[0] & CALL_GONE);
}

static inline void take_other(void *self, trk_step step)
{
    const trk_visit *v = self;
    const region_stage *r = v->filter;
    trk_event_kind kind = trk_kind(v->ev);

    if (step.fault == TRK_NESTING_STRAY) {
        uint32_t region = trk_left_region(v->lane->defs, v->batch, v->ev);
        trk_cut_if(v->ev, frame_bits(r, top_bits(v->slot), region, false) & CALL_GONE);
    } else if (!trk_is_enter(kind) && !trk_is_leave(kind) && !trk_is_void(v->ev)) {
        trk_cut_if(v->ev, other_event_goes(r, top_bits(v->slot), v->batch, v->ev));
    }
    /* Marked events too, since the repair reads their distances. */
    if (kind == TRK_EV_CALLING_CONTEXT_ENTER || kind == TRK_EV_CALLING_CONTEXT_SAMPLE)
        trk_cut_if(v->ev, !thin_event(r, kind, trk_fields(v->batch, v->ev)));
}

static trk_status regions_batch(trk_lane *lane, trk_batch *batch)
{
    static const trk_walker walker = { .close = trk_leave_with_enter,
                                       .open = open_frame,
                                       .other = take_other };

    return trk_walk_batch(&walker, lane, sizeof(trk_stack), batch);
}

static void match_option(trk_context *ctx, const trk_defs *defs, const char *option, bool *matched)
{
    TRK_EACH_SETTING(glob, &ctx->settings, option)
        if (trk_match_regions(defs, glob->text, matched) == 0)
            trk_note(ctx, "--%s '%s' matches no region%s", option, glob->text,
                     strchr(glob->text, ',') ? "; give the option once for each pattern" : "");
}

static trk_status regions_prepare(trk_stage *stage, trk_error *err)
{
    region_stage *r = (region_stage *)stage;
    const trk_defs *defs = stage->input_defs;
    trk_context *ctx = stage->ctx;

    r->last = trk_defs_count(defs, TRK_REGIONS);
    r->gone = trk_arena_alloc(&stage->arena, (size_t)r->last + 1);
    r->roots = trk_arena_alloc(&stage->arena, (size_t)r->last + 1);
    if (!r->gone || !r->roots)
        return trk_fail_memory(err);
    match_option(ctx, defs, "keep-region", r->gone);
    if (trk_settings_get(&ctx->settings, "keep-region"))
        for (size_t region = 0; region <= r->last; region++)
            r->gone[region] = !r->gone[region];
    match_option(ctx, defs, "drop-region", r->gone);
    match_option(ctx, defs, "drop-subtree", r->roots);
    TRK_EACH_SETTING(file, &ctx->settings, "filter-file") {
        const char *path = file->text;
        if (strcmp(path, "-") == 0 && stage->pipeline->path &&
            strcmp(stage->pipeline->path, "-") == 0)
            return trk_fail(err, TRK_E_USAGE, "--filter-file -: the standard input is the trace");
        TRK_TRY(trk_check_input_path(ctx, path, err));
        TRK_TRY(trk_match_filter_file(ctx, defs, path, r->gone, err));
    }
    return thin_contexts(r, err);
}

static const trk_option options[] = {
    { "drop-region", "GLOB", "remove the calls of these regions, but not what is inside", 0 },
    { "keep-region", "GLOB", "remove the calls of all other regions", 0 },
    { "drop-subtree", "GLOB", "remove the calls of these regions with what is inside", 0 },
    { "filter-file", "FILE", "remove the calls that a Score-P filter file excludes", 0 },
    { 0 },
};

static trk_status add_regions(trk_filtering *filtering, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(region_stage),
                                       .slot_size = sizeof(trk_stack),
                                       .prepare = regions_prepare,
                                       .batch = regions_batch,
                                       .end_slot = trk_stack_free };

    trk_may_cut(filtering, trk_settings_get(&filtering->pipeline->ctx->settings, "drop-subtree")
                               ? SUBTREE_CLASSES
                               : TRK_CLASS_REGION | TRK_CLASS_PARAMETER);
    return trk_pipeline_add(filtering->pipeline, &ops, NULL, err);
}

const trk_filter trk_filter_regions = { "By region", options, add_regions };
