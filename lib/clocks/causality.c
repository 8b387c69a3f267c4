/* The lanes of the survey number the points of their processes, and hand the operations to the
 * shuffle. The root rank of a cluster gets all of them, in about the order of time, and matches
 * them.
 */
#include "lib/clocks/causality.h"

#include "lib/match/matcher.h"
#include "lib/model/collective_ops.h"
#include "lib/order/shuffle.h"

/* Leaves room in 63 bits for a time, an offset and a shift. */
#define LONGEST_TRACE (UINT64_C(1) << 59)

/* A record of the shuffle: some operations of a process, whose user words are their points + 1. */
typedef struct {
    uint64_t time, process, number; /* the key */
    uint64_t count;
    trk_operation operations[8];
} block;

enum { KEY_WORDS = 3 };

/* All are by location. */
typedef struct {
    uint64_t *points;           /* of a process, at its master */
    uint64_t *earliness, *last; /* the first is UINT64_MAX - time, so 0 without events */
} findings;

typedef struct {
    trk_shuffle shuffle;
    block **blocks; /* by process: that being filled, or NULL */
    findings found;
} survey;

typedef struct {
    trk_spill spill;
    trk_requests requests;
} survey_lane;

static trk_status begin_lane(trk_lane *lane)
{
    survey_lane *own = lane->state;

    own->spill.room = lane->memory;
    own->requests = trk_requests_new(lane->defs, &own->spill);
    return TRK_OK;
}

static void hand_over(survey *s, survey_lane *own, block *b)
{
    if (b->count)
        TRK_SPILL_TRY(&own->spill, trk_shuffle_add(&s->shuffle, &b->time, 1, &own->spill.error));
    b->count = 0;
    b->number++;
}

static void take_operations(const trk_lane *lane)
{
    survey *s = lane->self;
    survey_lane *own = lane->state;

    for (const trk_operation *o; (o = trk_requests_next(&own->requests));) {
        if (!trk_takes_place(o) || o->key.series == TRK_SERIES_OF_RMA_COLLECTIVES)
            continue;

        uint32_t process = lane->defs->ranks->process_of[o->location];
        block *b = s->blocks[process];
        if (!b && !trk_spill_expect(&own->spill, (b = s->blocks[process] = calloc(1, sizeof *b))))
            return;
        b->process = process;
        b->time = TRK_MAX(b->time, o->time);
        b->operations[b->count++] = *o;
        if (b->count == TRK_COUNT(b->operations))
            hand_over(s, own, b);
    }
}

static bool is_point(trk_event_kind kind)
{
    return trk_has_envelope(kind) || trk_event_schema[kind].classes & TRK_CLASS_COLLECTIVE;
}

static trk_status survey_batch(trk_lane *lane, trk_batch *batch)
{
    const trk_ranks *ranks = lane->defs->ranks;
    const findings *found = lane->results;
    survey_lane *own = lane->state;

    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        uint64_t *extent = (uint64_t *)lane->slots + 2 * (size_t)trk_slot(lane, ev);
        extent[0] = TRK_MAX(extent[0], ~ev->time);
        extent[1] = TRK_MAX(extent[1], ev->time);
        if (!trk_is_wide(ev) || !trk_is_operation(trk_kind(ev)))
            continue;

        uint32_t master = ranks->processes[ranks->process_of[trk_location(ev)]].master;
        trk_requests_take(&own->requests, batch, ev,
                          is_point(trk_kind(ev)) ? ++found->points[master] : 0);
        take_operations(lane);
    }
    return trk_spill_check(&own->spill, lane->err);
}

static trk_status finish_lane(trk_lane *lane)
{
    survey *s = lane->self;
    survey_lane *own = lane->state;
    const uint64_t *extent = lane->slots;

    trk_requests_abandon(&own->requests);
    take_operations(lane);
    for (uint32_t slot = 0; slot < lane->count; slot++, extent += 2) {
        uint32_t location = lane->locations[slot];
        block **b = &s->blocks[lane->defs->ranks->process_of[location]];
        s->found.earliness[location] = extent[0];
        s->found.last[location] = extent[1];
        if (*b)
            hand_over(s, own, *b);
        free(*b);
        *b = NULL;
    }
    return trk_spill_check(&own->spill, lane->err);
}

static void end_lane(trk_lane *lane)
{
    trk_requests_free(&((survey_lane *)lane->state)->requests);
}

static trk_status list_processes(trk_causality *c, const trk_pipeline *pipeline,
                                 const findings *found, trk_error *err)
{
    const trk_defs *defs = pipeline->input->defs;
    uint64_t points = 0;

    c->zero = UINT64_MAX;
    for (uint32_t location = 0; location < trk_defs_count(defs, TRK_LOCATIONS); location++)
        c->zero = TRK_MIN(c->zero, ~found->earliness[location]);
    for (uint32_t i = 0; i < c->process_count; i++) {
        const trk_process *process = &defs->ranks->processes[i];
        uint64_t first = UINT64_MAX, last = 0;
        for (const uint32_t *l = process->locations; l < process->locations + process->count; l++) {
            first = TRK_MIN(first, ~found->earliness[*l]);
            last = TRK_MAX(last, found->last[*l]);
        }
        c->processes[i] = (trk_causal_process){ points, points, -1, -1 };
        if (first > last)
            continue;
        if (last - c->zero > LONGEST_TRACE)
            return trk_fail(err, TRK_E_UNSUPPORTED,
                            "%s: its clocks cannot be corrected, since it spans over 2^59 ticks",
                            pipeline->name);
        c->processes[i].end_point = points += found->points[process->master];
        c->processes[i].first = c->drift.lines[i].origin = (int64_t)(first - c->zero);
        c->processes[i].last = (int64_t)(last - c->zero);
    }
    trk_causal_point_at(c, points); /* so that pointers to the others hold */
    return TRK_OK;
}

/* The posting or the completion of an operation. */
typedef struct {
    trk_clock_reading at;
    uint64_t point;
} moment;

static moment moment_of(const trk_causality *c, const trk_defs *defs, const trk_operation *o,
                        int which)
{
    uint32_t process = defs->ranks->process_of[o->location];
    uint64_t time = which == TRK_POSTING ? o->post_time : o->time;

    return (moment){ { process, (int64_t)(time - c->zero) },
                     c->processes[process].first_point + o->user[which] - 1 };
}

static void set_point(trk_causality *c, moment m, unsigned role, uint64_t partner, uint32_t process)
{
    *trk_causal_point_at(c, m.point) =
        (trk_causal_point){ m.at.time, .partner = partner, .process = process,
                            .role = (uint8_t)role };
}

static void take_message(trk_causality *c, const trk_defs *defs, const trk_match *message)
{
    moment send = moment_of(c, defs, message->ends[TRK_SEND], TRK_POSTING);
    moment receive = moment_of(c, defs, message->ends[TRK_RECEIVE], TRK_COMPLETION);

    set_point(c, send, TRK_CAUSE, receive.point, receive.at.process);
    set_point(c, receive, TRK_EFFECT, send.point, send.at.process);
    c->violations.messages += receive.at.time < send.at.time;
    trk_drift_message(&c->drift, send.at, receive.at);
}

/* Who certainly waits for whom. Where the members give different counts, any pair may exchange
 * nothing, and an inter-communicator has two sides. */
static uint32_t certain_shape(const trk_defs *defs, const trk_match *collective)
{
    const trk_operation *first = collective->parts;
    const trk_def *comm = trk_defs_listed(defs, TRK_COMMS, first->key.comm);
    uint32_t op = first->op;

    for (const trk_operation *call = first; call < first + collective->count; call++)
        if (call->op != op || call->unposted)
            return TRK_ROLE_COLL_OTHER;
    if (!comm || comm->kind != TRK_DEF_COMM || op == TRK_OP_ALLGATHERV || op == TRK_OP_ALLTOALLV ||
        op == TRK_OP_ALLTOALLW || op == TRK_OP_REDUCE_SCATTER)
        return TRK_ROLE_COLL_OTHER;
    return trk_op_shape(op);
}

/* The bits TRK_CAUSE for its begin and TRK_EFFECT for its end. A call without data need not wait.
 */
static unsigned roles_of(const trk_defs *defs, const trk_operation *call, uint32_t shape,
                         uint32_t root)
{
    bool is_root = defs->ranks->process_of[call->location] == root;
    unsigned sends = call->bytes && call->bytes != UINT64_MAX ? TRK_CAUSE : 0;
    unsigned receives = call->received && call->received != UINT64_MAX ? TRK_EFFECT : 0;

    if (shape == TRK_ROLE_COLL_ONE2ALL)
        return is_root ? sends : receives;
    if (shape == TRK_ROLE_COLL_ALL2ONE)
        return is_root ? receives : sends;
    return shape == TRK_ROLE_BARRIER ? TRK_CAUSE | TRK_EFFECT : sends | receives;
}

/* What a collective tells about the clock of each member, against that of the hub. The hub is the
 * root, or else the first member. All leave a blocking collective without a root within about the
 * length of its shortest call. */
static void compare_clocks(trk_causality *c, const trk_defs *defs, const trk_match *collective,
                           uint32_t shape, uint32_t root)
{
    const trk_operation *hub = NULL, *end = collective->parts + collective->count;
    const uint32_t *process_of = defs->ranks->process_of;
    uint64_t shortest = UINT64_MAX;

    for (const trk_operation *call = collective->parts; call < end; call++) {
        uint32_t process = process_of[call->location];
        shortest = TRK_MIN(shortest, call->time - TRK_MIN(call->post_time, call->time));
        if (root == TRK_NONE ? !hub || process < process_of[hub->location] : process == root)
            hub = call;
    }
    for (const trk_operation *call = collective->parts; hub && call < end; call++) {
        unsigned roles = call == hub ? 0 : roles_of(defs, call, shape, root);
        trk_clock_reading left = moment_of(c, defs, call, TRK_COMPLETION).at;
        trk_clock_reading hub_left = moment_of(c, defs, hub, TRK_COMPLETION).at;
        if (root == TRK_NONE && call->key.series == TRK_SERIES_OF_COLLECTIVES && roles & TRK_EFFECT)
            trk_drift_coincidence(&c->drift, hub_left, left, (int64_t)shortest);
        if (roles & TRK_CAUSE)
            trk_drift_message(&c->drift, moment_of(c, defs, call, TRK_POSTING).at, hub_left);
        if (roles & TRK_EFFECT)
            trk_drift_message(&c->drift, moment_of(c, defs, hub, TRK_POSTING).at, left);
    }
}

static void take_collective(trk_causality *c, const trk_defs *defs, const trk_match *collective)
{
    const trk_operation *first = collective->parts, *end = first + collective->count;
    uint32_t shape = certain_shape(defs, collective), causes = 0;
    bool rooted = shape == TRK_ROLE_COLL_ONE2ALL || shape == TRK_ROLE_COLL_ALL2ONE;
    uint32_t root = rooted ? trk_root_process(defs, first) : TRK_NONE;
    trk_clock_reading last = { 0, INT64_MIN };

    if (shape == TRK_ROLE_COLL_OTHER || (rooted && root == TRK_NONE) || collective->count < 2)
        return;
    for (const trk_operation *call = first; call < end; call++) {
        moment begin = moment_of(c, defs, call, TRK_POSTING);
        if (!(roles_of(defs, call, shape, root) & TRK_CAUSE))
            continue;
        set_point(c, begin, TRK_CAUSE | TRK_OF_COLLECTIVE, c->collective_count, 0);
        last = begin.at.time > last.time ? begin.at : last;
        causes++;
    }
    if (causes == 0)
        return;
    for (const trk_operation *call = first; call < end; call++) {
        moment left = moment_of(c, defs, call, TRK_COMPLETION);
        if (!(roles_of(defs, call, shape, root) & TRK_EFFECT))
            continue;
        set_point(c, left, TRK_EFFECT | TRK_OF_COLLECTIVE, c->collective_count, last.process);
        c->violations.calls += left.at.time < last.time;
    }
    trk_causal_collective_at(c, c->collective_count++)->causes = causes;
    compare_clocks(c, defs, collective, shape, root);
}

static trk_status match_all(trk_causality *c, const trk_pipeline *pipeline, trk_shuffle *shuffle,
                            trk_error *err)
{
    const trk_defs *defs = pipeline->input->defs;
    trk_spill spill = { .room = pipeline->ctx->memory / 8 };
    trk_matcher matcher = trk_matcher_new(defs, &spill);
    trk_status st = trk_shuffle_exchange(shuffle, err);
    const uint64_t *record;

    while (st == TRK_OK && (st = trk_sorted_next(shuffle->sorted, &record, err)) == TRK_OK) {
        const block *b = (const block *)record;
        for (uint64_t i = 0; i < b->count; i++) {
            const trk_match *match = trk_matcher_add(&matcher, &b->operations[i]);
            if (match && match->whole && !spill.failed && match->kind == TRK_MATCH_MESSAGE)
                take_message(c, defs, match);
            else if (match && match->whole && !spill.failed && match->kind == TRK_MATCH_COLLECTIVE)
                take_collective(c, defs, match);
        }
        st = trk_spill_check(&spill, err);
    }
    trk_matcher_free(&matcher);
    return st == TRK_ERROR ? TRK_ERROR : trk_causality_check(c, err);
}

trk_status trk_causality_find(trk_causality *c, trk_pipeline *pipeline, trk_error *err)
{
    static const trk_reduction reductions[] = {
        TRK_REDUCE_BY(TRK_LOCATIONS, TRK_SUM, findings, points),
        TRK_REDUCE_BY(TRK_LOCATIONS, TRK_MAXIMUM, findings, earliness),
        TRK_REDUCE_BY(TRK_LOCATIONS, TRK_MAXIMUM, findings, last),
        { 0 },
    };
    static const trk_stage_ops ops = { .order = TRK_BY_PROCESS,
                                       .lane_size = sizeof(survey_lane),
                                       .slot_size = 2 * sizeof(uint64_t),
                                       .results = TRK_RESULTS(survey, found, reductions),
                                       .begin = begin_lane,
                                       .batch = survey_batch,
                                       .finish = finish_lane,
                                       .end = end_lane };
    trk_context *ctx = pipeline->ctx;
    uint32_t count = c->process_count = pipeline->input->defs->ranks->process_count;
    survey s = { .blocks = trk_zeroed(count, sizeof(block *)) };

    c->spills[0].room = ctx->memory / 4;
    c->spills[1].room = ctx->memory / 16;
    c->points = TRK_SPILL_ARRAY(&c->spills[0], trk_causal_point);
    c->collectives = TRK_SPILL_ARRAY(&c->spills[1], trk_causal_collective);
    c->processes = trk_zeroed(count, sizeof *c->processes);
    c->drift = (trk_drift){ count, pipeline->input->defs->clock.resolution,
                            .lines = trk_zeroed(count, sizeof *c->drift.lines) };
    trk_shuffle_init(&s.shuffle, ctx, sizeof(block) / sizeof(uint64_t), KEY_WORDS, 0);
    s.shuffle.only_for_root = true;

    trk_status st = s.blocks && c->processes && c->drift.lines
                        ? trk_pipeline_survey(pipeline, &ops, &s, err)
                        : trk_fail_memory(err);
    if (st == TRK_OK)
        st = list_processes(c, pipeline, &s.found, err);
    if (st == TRK_OK)
        st = match_all(c, pipeline, &s.shuffle, err);
    for (uint32_t i = 0; s.blocks && i < count; i++)
        free(s.blocks[i]);
    free(s.blocks);
    free(s.found.points);
    free(s.found.earliness);
    free(s.found.last);
    trk_shuffle_free(&s.shuffle);
    return st;
}

trk_status trk_causality_check(const trk_causality *c, trk_error *err)
{
    TRK_TRY(trk_spill_check(&c->spills[0], err));
    return c->drift.failed ? trk_fail_memory(err) : trk_spill_check(&c->spills[1], err);
}

void trk_causality_free(trk_causality *c)
{
    trk_spill_array_free(&c->points);
    trk_spill_array_free(&c->collectives);
    trk_drift_free(&c->drift);
    free(c->drift.lines);
    free(c->processes);
}
