#include "lib/filter/contexts.h"

/* Parents come before their children, except in a cycle, which this breaks. */
static uint32_t parent_of(const trk_defs *defs, uint32_t context)
{
    uint64_t parent = defs->tables[TRK_CALLING_CONTEXTS].items[context].words[TRK_CONTEXT_PARENT];

    return parent < context ? (uint32_t)parent : TRK_NONE;
}

static uint32_t new_parent(const trk_thinning *thinning, uint32_t context)
{
    uint32_t parent = parent_of(thinning->defs, context);

    return parent == TRK_NONE ? TRK_NONE : thinning->nearest[parent];
}

trk_status trk_thinning_start(trk_thinning *thinning, trk_stage *stage, const bool *gone,
                              trk_error *err)
{
    const trk_defs *defs = stage->input_defs;
    const trk_def_vec *contexts = &defs->tables[TRK_CALLING_CONTEXTS];
    bool changes = false;

    *thinning =
        (trk_thinning){ defs, trk_arena_alloc(&stage->arena, contexts->count * sizeof(uint32_t)),
                        0 };
    if (!thinning->nearest)
        return trk_fail_memory(err);
    for (uint32_t i = 0; i < contexts->count; i++) {
        uint64_t region = contexts->items[i].words[TRK_CONTEXT_REGION];
        bool goes = gone[TRK_MIN(region, trk_defs_count(defs, TRK_REGIONS))];
        thinning->nearest[i] = goes ? new_parent(thinning, i) : i;
        changes |= goes;
    }
    if (!changes)
        return TRK_OK;
    thinning->count = (uint32_t)contexts->count;
    TRK_TRY(trk_stage_copy_defs(stage, err));
    for (uint32_t i = 0; i < contexts->count; i++)
        stage->defs->tables[TRK_CALLING_CONTEXTS].items[i].words[TRK_CONTEXT_PARENT] =
            new_parent(thinning, i);
    return TRK_OK;
}

/* How many of the innermost frames of a context stay. */
static uint32_t staying_frames(const trk_thinning *thinning, uint32_t context, uint64_t frames)
{
    uint32_t count = 0;

    for (; frames > 0 && context != TRK_NONE; frames--) {
        count += thinning->nearest[context] == context;
        context = parent_of(thinning->defs, context);
    }
    return count;
}

bool trk_thin_event(const trk_thinning *thinning, trk_event_kind kind, uint64_t *fields)
{
    uint32_t context = (uint32_t)fields[TRK_UNWIND_CONTEXT];
    uint64_t *distance = &fields[TRK_UNWIND_DISTANCE];

    if (context >= thinning->count)
        return true;

    uint32_t nearest = thinning->nearest[context];
    bool is_sample = kind == TRK_EV_CALLING_CONTEXT_SAMPLE,
         moves = is_sample && nearest != TRK_NONE;
    if (*distance != 0 && *distance != UINT32_MAX)
        *distance = 1 + staying_frames(thinning, context, *distance - 1);
    if (moves)
        fields[TRK_UNWIND_CONTEXT] = nearest;
    else if (nearest != context && *distance != UINT32_MAX)
        *distance = TRK_MAX(*distance, 1) + 1; /* its own frame, which is now a leaf, is new */
    return moves || !is_sample;
}
