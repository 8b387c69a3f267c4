/* Collective operations: every member makes the same calls in the same order. */
#include "lib/analysis/check/checker.h"

/* As the first member to make the call has it. */
typedef struct {
    trk_spot spot;
    uint32_t op, root; /* the root's process, or TRK_NONE if no call has named it yet */
    uint32_t arrived;
} instance;

typedef struct trk_checked_series {
    uint32_t members;
    uint64_t begun; /* the instances that any member has joined */
    /* Those that some member has yet to join are items[first] and on, from this ordinal. */
    TRK_VEC(instance) waiting;
    size_t first;
    uint64_t first_ordinal;
} checked_series;

static trk_label label_series(const trk_checker *c, trk_series series)
{
    return trk_label_def(c->defs, series.family == TRK_RMA_COLLECTIVES ? TRK_RMA_WINS : TRK_COMMS,
                         series.scope);
}

static const char *op_name(uint32_t op)
{
    const char *name = trk_enum_name(TRK_ENUM_COLLECTIVE_OP, op);

    return name ? name : "an unknown operation";
}

/* NULL if memory runs out. */
static checked_series *find_series(trk_checker *c, trk_series series)
{
    uint32_t number =
        trk_vec_reserve(&c->rounds, 1) ? trk_tally_number(&c->series, &series) : TRK_NONE;

    if (number == c->rounds.count) {
        c->failed |= !trk_series_members(c->defs, series, &c->members);
        c->rounds.items[c->rounds.count++] =
            (checked_series){ .members = (uint32_t)c->members.count };
    }
    c->failed |= number == TRK_NONE;
    return number == TRK_NONE ? NULL : &c->rounds.items[number];
}

static instance *find_instance(const checked_series *s, uint64_t ordinal)
{
    uint64_t offset = ordinal - s->first_ordinal;

    return offset < s->waiting.count - s->first ? &s->waiting.items[s->first + offset] : NULL;
}

static void begin_instance(trk_checker *c, checked_series *s, const trk_collective *call)
{
    size_t held = s->waiting.count - s->first;

    if (s->first && s->first >= held) {
        memmove(s->waiting.items, s->waiting.items + s->first, held * sizeof(instance));
        s->waiting.count = held;
        s->first = 0;
    }
    if (held == 0)
        s->first_ordinal = s->begun;
    if (s->begun++ != s->first_ordinal + held || c->instances >= TRK_CHECK_HELD)
        return;
    c->instances++;
    c->failed |= !trk_vec_push(
        &s->waiting,
        (instance){ .spot = { call->time, call->location }, .op = call->op, .root = TRK_NONE });
}

static uint32_t root_process(const trk_defs *defs, const trk_collective *call)
{
    uint32_t location = call->root == TRK_ROOT_SELF
                            ? call->location
                            : trk_rank_location(defs->ranks, trk_series_comm(defs, call->series),
                                                call->location, call->root);

    return location == TRK_NONE ? TRK_NONE : defs->ranks->process_of[location];
}

static void compare_calls(trk_checker *c, instance *first, const trk_collective *call)
{
    uint32_t root = root_process(c->defs, call);
    trk_spot spot = { call->time, call->location };

    if (first->root == TRK_NONE)
        first->root = root;
    if (call->op != first->op)
        trk_check_report(c, TRK_FAULT_COLLECTIVE_MISMATCH, spot,
                         "collective %" PRIu64 " on %s is %s here and %s on location %" PRIu64,
                         call->ordinal + 1, label_series(c, call->series).text, op_name(call->op),
                         op_name(first->op), trk_location_id(c->defs, first->spot.location));
    else if (root != first->root && root != TRK_NONE)
        trk_check_report(c, TRK_FAULT_COLLECTIVE_MISMATCH, spot,
                         "the root of collective %" PRIu64 " on %s is %s here and %s elsewhere",
                         call->ordinal + 1, label_series(c, call->series).text,
                         trk_label_process(c->defs, root).text,
                         trk_label_process(c->defs, first->root).text);
}

static bool is_member(const trk_defs *defs, const trk_collective *call)
{
    const trk_def *comm = trk_defs_get(defs, TRK_COMMS, trk_series_comm(defs, call->series));

    return call->series.process != TRK_NONE ||
           trk_group_position(defs->ranks, comm->words[TRK_COMM_GROUP], call->location) !=
               TRK_NONE ||
           (comm->kind == TRK_DEF_INTER_COMM &&
            trk_group_position(defs->ranks, comm->words[TRK_INTER_GROUP_B], call->location) !=
                TRK_NONE);
}

static void join_instance(trk_checker *c, const trk_collective *call)
{
    checked_series *s = find_series(c, call->series);

    if (!s || s->members == 0)
        return;
    if (!is_member(c->defs, call)) {
        trk_check_report(c, TRK_FAULT_RANK, ((trk_spot){ call->time, call->location }),
                         "%s on %s by a process that is no member", op_name(call->op),
                         label_series(c, call->series).text);
        return;
    }
    if (call->ordinal == s->begun)
        begin_instance(c, s, call);

    instance *joined = find_instance(s, call->ordinal);
    if (!joined)
        return;
    compare_calls(c, joined, call);
    if (++joined->arrived == s->members) {
        s->first++;
        s->first_ordinal++;
        c->instances--;
    }
}

static void take_calls(trk_checker *c)
{
    for (const trk_collective *call; (call = trk_collectives_next(&c->collectives, c->defs));) {
        trk_spot posted = { call->post.time, call->post.location };
        if (call->ordinal != TRK_NO_ORDINAL)
            join_instance(c, call);
        else if (call->post.blocking)
            trk_check_report(c, TRK_FAULT_COLLECTIVE_PAIR, posted, "%s_collective_begin has no end",
                             call->series.family == TRK_RMA_COLLECTIVES ? "rma" : "mpi");
        else if (call->post.state == TRK_POST_ABANDONED)
            trk_check_report(c, TRK_FAULT_OPEN_REQUEST, posted,
                             "non_blocking_collective_request with request %" PRIu64,
                             call->post.request);
    }
}

bool trk_check_collective(trk_checker *c, const trk_batch *batch, const trk_event *ev)
{
    trk_collective_step step = trk_collectives_step(&c->collectives, c->defs, batch, ev);
    bool lone_end = step.unknown && step.call && step.call->post.blocking;

    if (lone_end)
        trk_check_report(c, TRK_FAULT_COLLECTIVE_PAIR, trk_spot_of(ev), "%s has no begin",
                         trk_kind_name(ev));
    take_calls(c);
    return step.unknown && !lone_end;
}

static void check_attendance(trk_checker *c, const checked_series *s, trk_series series)
{
    uint64_t least = s->begun;
    uint32_t absent = TRK_NONE;

    c->failed |= !trk_series_members(c->defs, series, &c->members);
    for (size_t i = 0; i < c->members.count; i++) {
        trk_series own = series;
        own.process = (uint32_t)c->members.items[i];
        uint64_t calls = trk_tally_get(&c->collectives.series, &own).of[0];
        if (calls < least) {
            least = calls;
            absent = own.process;
        }
    }
    c->verdict->findings[TRK_FAULT_UNMATCHED_COLLECTIVE].count += s->begun - least;

    const instance *lacking;
    for (uint64_t ordinal = least; (lacking = find_instance(s, ordinal)); ordinal++)
        if (trk_check_count(c, TRK_FAULT_UNMATCHED_COLLECTIVE, lacking->spot, 0))
            trk_check_place(c, TRK_FAULT_UNMATCHED_COLLECTIVE, lacking->spot,
                            "collective %" PRIu64 " on %s, %s, lacks %s", ordinal + 1,
                            label_series(c, series).text, op_name(lacking->op),
                            trk_label_process(c->defs, absent).text);
}

void trk_check_collectives_end(trk_checker *c)
{
    trk_collectives_finish(&c->collectives);
    take_calls(c);
    for (size_t number = 0; number < c->rounds.count; number++)
        check_attendance(c, &c->rounds.items[number],
                         *(const trk_series *)trk_tally_key(&c->series, number));
}

void trk_check_collectives_free(trk_checker *c)
{
    for (size_t number = 0; number < c->rounds.count; number++)
        trk_vec_free(&c->rounds.items[number].waiting);
    trk_vec_free(&c->rounds);
    trk_vec_free(&c->members);
    trk_tally_free(&c->series);
    trk_collectives_free(&c->collectives);
}
