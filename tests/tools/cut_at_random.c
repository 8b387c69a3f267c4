/* cut_at_random TRACE ROUNDS: marks events at random, repairs the trace, and checks it. */
#include <inttypes.h>
#include <stdio.h>

#include "lib/analysis/check/check.h"
#include "lib/base/map.h"
#include "lib/calls/stack.h"
#include "lib/filter/filter.h"

extern const trk_filter trk_filter_repair;

typedef struct {
    trk_stage stage;
    uint64_t seed;
} marker;

typedef struct {
    trk_stack stack;
    uint64_t events;
} place;

/* A leave is marked if its enter was. The marks are the same in each pass. */
static trk_status mark(trk_lane *lane, trk_batch *batch)
{
    uint64_t seed = ((marker *)lane->self)->seed;

    for (trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        place *p = (place *)lane->slots + trk_slot(lane, ev);
        uint64_t draw = trk_hash_u64(trk_hash_u64(seed << 32 | trk_location(ev)) ^ p->events++);
        bool cut = draw % (2 + seed % 30) == 0;
        trk_step step = trk_stack_step(&p->stack, lane->defs, batch, ev);
        if (trk_kind(ev) == TRK_EV_ENTER || trk_kind(ev) == TRK_EV_CALLING_CONTEXT_ENTER)
            trk_stack_top(&p->stack)->user[0] = cut;
        if (trk_kind(ev) == TRK_EV_LEAVE || trk_kind(ev) == TRK_EV_CALLING_CONTEXT_LEAVE)
            cut = step.closed_count && step.closed->user[0];
        if (cut)
            trk_cut(ev);
    }
    return TRK_OK;
}

static void end_slot(void *slot)
{
    trk_stack_free(&((place *)slot)->stack);
}

static trk_status cut_and_check(trk_filtering *filtering, uint64_t seed, trk_verdict *verdict,
                                trk_error *err)
{
    static const trk_stage_ops ops = {
        .size = sizeof(marker), .slot_size = sizeof(place), .batch = mark, .end_slot = end_slot
    };

    TRK_TRY(trk_pipeline_add(filtering->pipeline, &ops, &(marker){ .seed = seed }, err));
    trk_may_cut(filtering, TRK_ALL_CLASSES);
    TRK_TRY(trk_filter_repair.add(filtering, err));
    TRK_TRY(trk_check_run(filtering->pipeline, 1, verdict, err));
    for (size_t i = 0; i < TRK_FAULT_COUNT; i++)
        if (verdict->findings[i].places.count && i != TRK_FAULT_DECLARED_COUNT)
            return trk_fail(err, TRK_E_CORRUPT, "%s", verdict->findings[i].places.items[0].text);
    return TRK_OK;
}

int main(int argc, char **argv)
{
    trk_status st = argc == 3 ? TRK_OK : TRK_ERROR;

    for (uint64_t seed = 0; st == TRK_OK && seed < strtoull(argv[2], NULL, 10); seed++) {
        trk_context ctx;
        trk_pipeline pipeline;
        trk_buf summary = { 0 };
        trk_filtering filtering = { .pipeline = &pipeline, .summary = &summary };
        trk_verdict verdict = { 0 };
        trk_error err;

        trk_context_init(&ctx);
        ctx.threads = 1;
        st = trk_pipeline_open(&pipeline, &ctx, argv[1], NULL, &err);
        if (st == TRK_OK)
            st = cut_and_check(&filtering, seed, &verdict, &err);
        if (st != TRK_OK)
            fprintf(stderr, "%s, seed %" PRIu64 ": %s\n", argv[1], seed, err.message);
        trk_verdict_free(&verdict);
        trk_buf_free(&summary);
        trk_pipeline_close(&pipeline);
        trk_context_free(&ctx);
    }
    return st == TRK_OK ? 0 : 1;
}
