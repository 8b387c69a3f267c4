/* A random trace with all that a view has to cope with: bursts and long silences, times that repeat
 * and fall, locations that start late or stop early, broken nesting, tasks, calling contexts,
 * messages with skewed clocks, and metrics of every mode. */
#ifndef TRK_TESTS_VIEW_TRACE_H
#define TRK_TESTS_VIEW_TRACE_H

#include <math.h>

#include "lib/base/number.h"
#include "lib/model/enums.h"
#include "lib/pipeline/pipeline.h"
#include "tests/unit/check.h"

enum { REGIONS = 9, NAMES = 7, CONTEXTS = 12, METRICS = 5, START = 1000 };

typedef struct {
    uint32_t processes, threads, steps;
    uint32_t message_share; /* against 16 for all other steps */
} recipe;

typedef struct {
    trk_batch events;
    trk_stack stack;
    uint32_t first_step, last_step;
    bool has_contexts;
    uint64_t total;
} actor;

typedef struct {
    trk_input input;
    recipe recipe;
    actor *actors; /* by location */
    uint64_t now;
} play;

typedef struct {
    trk_stream stream;
    const trk_batch *events;
} play_stream;

static inline void define_ranks(trk_defs *defs, recipe r)
{
    uint64_t *words = trk_zeroed(TRK_GROUP_MEMBERS + r.processes, sizeof *words);

    CHECK(words);
    for (uint32_t i = 0; i < r.processes; i++) {
        trk_defs_emit(defs, TRK_DEF_LOCATION_GROUP, i, TRK_NONE, 0, TRK_NONE, TRK_NONE);
        words[TRK_GROUP_MEMBERS + i] = i;
    }
    for (uint32_t i = 0; i < r.processes * r.threads; i++)
        trk_defs_emit(defs, TRK_DEF_LOCATION, i, TRK_NONE, 0, 0, i % r.processes);
    words[TRK_GROUP_NAME] = TRK_NONE;
    words[TRK_GROUP_PARADIGM] = TRK_PARADIGM_MPI;
    words[TRK_GROUP_TYPE] = TRK_GROUP_OF_COMM_LOCATIONS;
    trk_defs_add(defs, TRK_DEF_GROUP, 0, words, TRK_GROUP_MEMBERS + r.processes);
    words[TRK_GROUP_TYPE] = TRK_GROUP_OF_COMM_GROUP;
    trk_defs_add(defs, TRK_DEF_GROUP, 1, words, TRK_GROUP_MEMBERS + r.processes);
    trk_defs_emit(defs, TRK_DEF_COMM, 0, TRK_NONE, 1, TRK_NONE, 0);
    trk_defs_emit(defs, TRK_DEF_COMM, 1, TRK_NONE, 1, TRK_NONE, 0);
    free(words);
}

static inline trk_defs *random_defs(recipe r)
{
    trk_defs *defs = trk_defs_new();
    trk_error err;

    CHECK(defs);
    defs->clock.start = START;
    define_ranks(defs, r);
    for (uint32_t i = 0; i < REGIONS; i++)
        trk_defs_emit(defs, TRK_DEF_REGION, i,
                      trk_defs_add_string(defs, (char[]){ (char)('a' + i % NAMES), 0 }), 0, 0,
                      TRK_NONE, 0, 0, TRK_NONE, TRK_NONE, 0);
    for (uint32_t i = 0; i < CONTEXTS; i++)
        trk_defs_emit(defs, TRK_DEF_CALLING_CONTEXT, i, check_below(REGIONS), TRK_NONE,
                      i ? check_below(i) : TRK_NONE);
    for (uint32_t i = 0; i < 2 * METRICS; i++)
        trk_defs_emit(defs, TRK_DEF_METRIC_MEMBER, i, TRK_NONE, TRK_NONE, 0,
                      16 * check_below(4) + check_below(3), TRK_TYPE_DOUBLE, TRK_BASE_DECIMAL,
                      check_below(3), TRK_NONE);
    for (uint64_t i = 0; i < METRICS; i++)
        trk_defs_emit(defs, TRK_DEF_METRIC_CLASS, i, TRK_OCCURRENCE_ASYNCHRONOUS, 0, 2 * i,
                      2 * i + 1);
    CHECK_OK(trk_defs_seal(defs, &err), &err);
    return defs;
}

static inline void act_call(actor *a, uint64_t time, uint32_t location)
{
    const trk_frame *top = trk_stack_top(&a->stack);
    uint32_t any = check_below(60) ? check_below(REGIONS) : TRK_NONE;

    if (a->has_contexts && check_below(4))
        trk_batch_emit(&a->events, time, location, TRK_EV_CALLING_CONTEXT_SAMPLE,
                       check_below(CONTEXTS), check_below(5), TRK_NONE);
    else if (a->has_contexts && top && top->context != TRK_NONE && check_below(2))
        trk_batch_emit(&a->events, time, location, TRK_EV_CALLING_CONTEXT_LEAVE, top->context);
    else if (a->has_contexts)
        trk_batch_emit(&a->events, time, location, TRK_EV_CALLING_CONTEXT_ENTER,
                       check_below(CONTEXTS), UINT32_MAX);
    else if (check_below(8) >= trk_stack_depth(&a->stack))
        trk_batch_add_call(&a->events, time, location, TRK_EV_ENTER, any);
    else
        trk_batch_add_call(&a->events, time, location, TRK_EV_LEAVE,
                           top && check_below(12) ? top->region : any);
}

static inline void act_task(actor *a, uint64_t time, uint32_t location)
{
    uint32_t choice = check_below(8);

    if (choice < 6)
        trk_batch_emit(&a->events, time, location,
                       choice < 4 ? TRK_EV_THREAD_TASK_SWITCH : TRK_EV_THREAD_TASK_COMPLETE,
                       check_below(2), 0, check_below(3));
    else
        trk_batch_emit(&a->events, time, location,
                       choice == 6 ? TRK_EV_THREAD_TEAM_BEGIN : TRK_EV_THREAD_TEAM_END, 0);
}

static inline void act_metric(actor *a, uint64_t time, uint32_t location)
{
    double level = check_below(30) ? (double)check_below(2000) - 1000 : NAN;

    a->total += check_below(1000);
    trk_batch_emit(&a->events, time, location, TRK_EV_METRIC, check_below(1 + location % METRICS),
                   TRK_TYPE_UINT64, a->total, TRK_TYPE_DOUBLE, trk_double_to_bits(level));
}

/* A receive may come first or not at all, and then pairs with another send. */
static inline void act_message(play *p, uint32_t location)
{
    uint32_t processes = p->recipe.processes, peer = check_below(processes);
    uint32_t comm = check_below(2), tag = check_below(2);
    trk_batch *own = &p->actors[location].events;

    if (check_below(20))
        trk_batch_emit(own, p->now, location, TRK_EV_MPI_SEND, peer, comm, tag, check_below(9999));
    else
        trk_batch_emit(own, p->now, location, TRK_EV_MPI_ISEND, peer, comm, tag, 8, check_below(3));
    for (uint32_t n = check_below(20) ? 1 : check_below(3); n; n--)
        trk_batch_emit(&p->actors[peer].events, p->now += check_below(3), peer, TRK_EV_MPI_RECV,
                       location % processes, comm, tag, 1);
}

static inline void act(play *p, uint32_t location, bool falls)
{
    actor *a = &p->actors[location];
    uint32_t choice = check_below(16 + p->recipe.message_share);
    uint64_t time = p->now - (falls && !check_below(9) ? check_below(p->now - START + 1) % 50 : 0);

    if (choice >= 16)
        act_message(p, location);
    else if (choice < 3)
        act_metric(a, time, location);
    else if (choice == 3 && location % 3 == 1 && !a->has_contexts)
        act_task(a, time, location);
    else
        act_call(a, time, location);
    if (choice < 16)
        trk_stack_step(&a->stack, p->input.defs, &a->events,
                       &a->events.events[a->events.count - 1]);
}

static inline void perform(play *p, uint32_t locations)
{
    uint32_t steps = p->recipe.steps, pace = 1, slowest = 1 + check_below(30);
    bool falls = check_below(4) == 0;

    for (actor *a = p->actors; a < p->actors + locations; a++) {
        a->first_step = check_below(4) ? 0 : check_below(steps);
        a->last_step = check_below(4) ? steps : check_below(steps);
        a->has_contexts = check_below(4) == 0;
    }
    for (uint32_t step = 0; step < steps; step++) {
        uint32_t location = check_below(locations);
        if (check_below(steps / 8 + 1) == 0)
            pace = 1u << check_below(slowest);
        p->now += check_below(300) ? check_below(pace) : (uint64_t)pace << check_below(12);
        if (step >= p->actors[location].first_step && step <= p->actors[location].last_step)
            act(p, location, falls);
    }
}

static trk_status play_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    const trk_batch *events = ((play_stream *)stream)->events;

    (void)err;
    for (size_t i = 0; i < events->count; i++)
        trk_batch_copy(batch, events, &events->events[i]);
    return TRK_END;
}

static trk_status play_open(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                            trk_error *err)
{
    play_stream *s = malloc(sizeof *s);

    (void)memory, (void)err;
    CHECK(s);
    *s = (play_stream){ { .fill = play_fill }, &((play *)input)->actors[index].events };
    *out = &s->stream;
    return TRK_OK;
}

static void play_release(trk_input *input)
{
    actor *actors = ((play *)input)->actors;

    for (uint32_t i = 0; i < input->stream_count; i++) {
        trk_batch_free(&actors[i].events);
        trk_stack_free(&actors[i].stack);
    }
    free(actors);
}

static inline trk_input *random_input(trk_context *ctx, recipe r)
{
    static const trk_input_ops ops = { .open = play_open, .release = play_release };
    play *p = trk_input_new(sizeof *p, &ops, ctx);
    uint32_t locations = r.processes * r.threads;
    trk_error err;

    CHECK(p && (p->actors = trk_zeroed(locations, sizeof *p->actors)));
    p->recipe = r;
    p->now = START;
    p->input.defs = random_defs(r);
    CHECK_OK(trk_input_set_own_streams(&p->input, &err), &err);
    perform(p, locations);
    return &p->input;
}

#endif
