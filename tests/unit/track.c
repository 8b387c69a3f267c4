/* Call stacks, and the matching of messages and collectives. */
#include "lib/calls/stack.h"
#include "lib/track/collectives.h"
#include "tests/unit/check.h"

/* Location i belongs to process i % PROCESSES, so each process has two threads. */
enum { PROCESSES = 3, LOCATIONS = 2 * PROCESSES, REGIONS = 4 };
enum { WORLD, REVERSED, SELF, INTER, COMMS };
/* The contexts, as paths of regions: 0, 0-1, 0-1-2, 0-3, and 0-1 at another line. */
enum { AT_0, AT_01, AT_012, AT_03, AT_01_LATER };

static trk_defs *defs;
static trk_batch batch;
static uint64_t now;

static uint32_t add_group(uint64_t type, const uint64_t *members, size_t count)
{
    uint64_t words[TRK_GROUP_MEMBERS + PROCESSES] = { TRK_NONE, type, TRK_PARADIGM_MPI, 0 };

    memcpy(words + TRK_GROUP_MEMBERS, members, count * sizeof *members);
    return trk_defs_add(defs, TRK_DEF_GROUP, 0, words, TRK_GROUP_MEMBERS + count);
}

static void define(void)
{
    static const uint64_t up[] = { 0, 1, 2 }, down[] = { 2, 1, 0 };
    static const uint64_t contexts[][2] = {
        { 0, TRK_NONE }, { 1, AT_0 }, { 2, AT_01 }, { 3, AT_0 }, { 1, AT_0 }
    };
    const uint64_t none = TRK_NONE;
    trk_error err;

    CHECK((defs = trk_defs_new()));
    for (uint64_t i = 0; i < PROCESSES; i++)
        trk_defs_emit(defs, TRK_DEF_LOCATION_GROUP, i, none, TRK_LOCATION_GROUP_IS_PROCESS, none,
                      none);
    for (uint64_t i = 0; i < LOCATIONS; i++)
        trk_defs_emit(defs, TRK_DEF_LOCATION, i, none, TRK_LOCATION_IS_CPU_THREAD, 0,
                      i % PROCESSES);
    for (uint64_t i = 0; i < REGIONS; i++)
        trk_defs_emit(defs, TRK_DEF_REGION, i, none, 0, 0, none, 0, 0, none, none, 0);
    for (uint64_t i = 0; i < TRK_COUNT(contexts); i++)
        trk_defs_emit(defs, TRK_DEF_CALLING_CONTEXT, i, contexts[i][0], none, contexts[i][1]);
    add_group(TRK_GROUP_OF_COMM_LOCATIONS, up, 3);
    trk_defs_emit(defs, TRK_DEF_COMM, WORLD, none, add_group(TRK_GROUP_OF_COMM_GROUP, up, 3), none,
                  0);
    trk_defs_emit(defs, TRK_DEF_COMM, REVERSED, none, add_group(TRK_GROUP_OF_COMM_GROUP, down, 3),
                  none, 0);
    trk_defs_emit(defs, TRK_DEF_COMM, SELF, none, add_group(TRK_GROUP_OF_COMM_SELF, up, 0), none,
                  0);
    uint32_t a = add_group(TRK_GROUP_OF_COMM_GROUP, up, 1);
    uint32_t b = add_group(TRK_GROUP_OF_COMM_GROUP, down, 2);
    trk_defs_emit(defs, TRK_DEF_INTER_COMM, INTER, none, a, b, none, 0);
    trk_defs_emit(defs, TRK_DEF_RMA_WIN, 0, none, REVERSED, 0);
    CHECK_OK(trk_defs_seal(defs, &err), &err);
}

/* The next event, alone in `batch`. */
#define EVENT(location, kind, ...)                                                                 \
    (trk_batch_clear(&batch), trk_batch_emit(&batch, ++now, location, TRK_EV_##kind, __VA_ARGS__), \
     batch.events)

static trk_stack stack;

#define STEP(kind, ...) step_stack(EVENT(0, kind, __VA_ARGS__))

/* Tells a step as "closed regions/open regions/fault". */
static const char *step_stack(const trk_event *ev)
{
    static const char *const faults[] = { "", "stray", "unclosed", "distance" };
    static char text[64];
    trk_step step = trk_stack_step(&stack, defs, &batch, ev);
    char *at = text;

    for (uint32_t i = 0; i < step.closed_count; i++)
        *at++ = (char)('0' + step.closed[i].region);
    *at++ = '/';
    for (size_t i = 0; i < trk_stack_depth(&stack); i++) {
        if (i + step.opened_count == trk_stack_depth(&stack))
            *at++ = '+';
        *at++ = (char)('0' + stack.task.frames.items[i].region);
    }
    snprintf(at, 16, "/%s", faults[step.fault]);
    return text;
}

static void a_leave_closes_the_innermost_frame_of_its_region(void)
{
    define();
    CHECK_STR(STEP(LEAVE, 1), "//stray");
    CHECK_STR(STEP(ENTER, 1), "/+1/");
    CHECK_STR(STEP(ENTER, 1), "/1+1/");
    CHECK_STR(STEP(ENTER, 2), "/11+2/");
    CHECK_STR(STEP(LEAVE, 3), "/112/stray");
    CHECK_STR(STEP(LEAVE, 1), "12/1/unclosed");
    CHECK_STR(STEP(LEAVE, TRK_NONE), "1//");
    trk_stack_free(&stack);
}

static void tasks_have_frames_of_their_own(void)
{
    define();
    STEP(ENTER, 0);
    STEP(THREAD_TEAM_BEGIN, WORLD);
    CHECK_STR(STEP(THREAD_TASK_SWITCH, WORLD, 0, 1), "//");
    STEP(ENTER, 1);
    CHECK_STR(STEP(THREAD_TASK_SWITCH, WORLD, 1, 1), "//");
    STEP(ENTER, 2);
    CHECK_STR(STEP(THREAD_TASK_SWITCH, WORLD, 2, 0), "/0/");
    CHECK_STR(STEP(THREAD_TASK_SWITCH, WORLD, 0, 1), "/1/");
    CHECK_EQ(stack.task.paused, 3);

    /* The implicit task of a team that a task begins goes on in that task's frames. */
    STEP(THREAD_TEAM_BEGIN, REVERSED);
    CHECK_STR(STEP(THREAD_TASK_SWITCH, REVERSED, 0, 1), "//");
    CHECK_STR(STEP(THREAD_TASK_SWITCH, REVERSED, 0, 0), "/1/");
    STEP(THREAD_TASK_COMPLETE, REVERSED, 0, 1);
    STEP(THREAD_TEAM_END, REVERSED);

    CHECK_STR(STEP(THREAD_TASK_COMPLETE, WORLD, 0, 1), "1/0/unclosed");
    CHECK_EQ(trk_stack_drain(&stack, now).closed->region, 0);
    CHECK_EQ(trk_stack_drain(&stack, now).closed->region, 2);
    CHECK(!trk_stack_drain(&stack, now).switched);
    trk_stack_free(&stack);
}

static void calling_contexts_continue_across_tasks(void)
{
    define();
    CHECK_STR(STEP(THREAD_TASK_SWITCH, WORLD, 0, 1), "//");
    CHECK_STR(STEP(CALLING_CONTEXT_ENTER, AT_01, 3), "/+01/");
    CHECK_STR(STEP(THREAD_TASK_SWITCH, WORLD, 0, 2), "/01/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_012, 2, 0), "/01+2/");
    CHECK_STR(STEP(THREAD_TASK_COMPLETE, WORLD, 0, 2), "/012/");
    CHECK_STR(STEP(THREAD_TASK_COMPLETE, WORLD, 0, 1), "/012/");
    CHECK(!trk_stack_drain(&stack, now).switched);
    trk_stack_free(&stack);
}

static void unwind_distances_say_which_frames_are_new(void)
{
    define();
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_012, 4, 0), "/+012/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_012, 0, 0), "/012/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_012, 2, 0), "2/01+2/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_01_LATER, 1, 0), "2/01/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_03, 1, 0), "1/0+3/distance");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_03, 9, 0), "/03/distance");
    CHECK_STR(STEP(CALLING_CONTEXT_LEAVE, AT_03), "/03/stray");
    CHECK_STR(STEP(CALLING_CONTEXT_ENTER, AT_01, 2), "3/0+1/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_012, UINT32_MAX, 0), "/01+2/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_012, 4, 0), "/012/distance");
    CHECK_STR(STEP(CALLING_CONTEXT_LEAVE, AT_01_LATER), "12/0/");
    CHECK_STR(STEP(CALLING_CONTEXT_ENTER, AT_01, 2), "/0+1/");
    CHECK_STR(STEP(CALLING_CONTEXT_SAMPLE, AT_03, 2, 0), "1/0+3/unclosed");
    trk_stack_free(&stack);
}

static void check_channel(const trk_event *ev, uint32_t sender, uint32_t receiver)
{
    trk_channel channel = trk_channel_of(defs, &batch, ev);

    CHECK_EQ(channel.sender, sender);
    CHECK_EQ(channel.receiver, receiver);
}

static void channels_join_processes(void)
{
    define();
    check_channel(EVENT(4, MPI_SEND, 0, REVERSED, 7, 0), 1, 2);
    check_channel(EVENT(2, MPI_RECV, 1, REVERSED, 7, 0), 1, 2);
    check_channel(EVENT(3, MPI_SEND, 0, INTER, 7, 0), 0, 2);
    check_channel(EVENT(5, MPI_RECV, 0, INTER, 7, 0), 0, 2);
    check_channel(EVENT(4, MPI_SEND, 0, SELF, 7, 0), 1, 1);
    check_channel(EVENT(0, MPI_SEND, 3, WORLD, 7, 0), 0, TRK_NONE);
}

/* The naive model: all operations in order of posting. Each has its position as its length. */
enum { OPERATIONS = 600, REQUEST_IDS = 5 };

typedef struct {
    uint32_t process, peer, tag, side;
    bool counts;
    uint64_t ordinal, partner; /* as the tracker and the matcher say; the second plus 1 */
} operation;

static operation operations[OPERATIONS];
static trk_messages messages;
static trk_matcher matcher;

static void take_ends(void)
{
    for (const trk_end *end; (end = trk_messages_next(&messages));) {
        const trk_end *partner = trk_matcher_add(&matcher, &messages, end);
        operations[end->post.user[0]].ordinal = end->ordinal;
        if (end->ordinal != TRK_NO_ORDINAL)
            CHECK_EQ(end->bytes, end->post.user[0]);
        if (partner) {
            operations[end->bytes].partner = partner->bytes + 1;
            operations[partner->bytes].partner = end->bytes + 1;
        }
    }
}

static void step_message(const trk_event *ev, uint64_t index)
{
    trk_message_step step = trk_messages_step(&messages, defs, &batch, ev);

    CHECK(step.end && !step.unknown);
    step.end->post.user[0] = index;
    take_ends();
}

static void conclude_request(uint32_t location, uint64_t request, uint64_t index)
{
    operation *op = &operations[index];

    op->counts = check_below(5) != 0;
    if (!op->counts)
        step_message(EVENT(location, MPI_REQUEST_CANCELLED, request), index);
    else if (op->side == TRK_SEND)
        step_message(EVENT(location, MPI_ISEND_COMPLETE, request), index);
    else
        step_message(EVENT(location, MPI_IRECV, op->peer, WORLD, op->tag, index, request), index);
}

static void draw_operations(void)
{
    uint64_t open[PROCESSES][REQUEST_IDS] = { 0 }; /* position + 1 */

    for (uint64_t i = 0; i < OPERATIONS;) {
        uint32_t location = check_below(LOCATIONS), request = check_below(REQUEST_IDS);
        uint64_t *slot = &open[location % PROCESSES][request];
        if (*slot && check_below(8)) {
            conclude_request(location, request, *slot - 1);
            *slot = 0;
            continue;
        }

        operation *op = &operations[i];
        bool blocking = check_below(2);
        *op = (operation){ .process = location % PROCESSES };
        op->peer = check_below(PROCESSES);
        op->tag = check_below(2);
        op->side = check_below(2);
        op->counts = blocking || op->side == TRK_SEND;
        if (blocking && op->side == TRK_SEND)
            step_message(EVENT(location, MPI_SEND, op->peer, WORLD, op->tag, i), i);
        else if (blocking)
            step_message(EVENT(location, MPI_RECV, op->peer, WORLD, op->tag, i), i);
        else if (op->side == TRK_SEND)
            step_message(EVENT(location, MPI_ISEND, op->peer, WORLD, op->tag, i, request), i);
        else
            step_message(EVENT(location, MPI_IRECV_REQUEST, request), i);
        i++;
        if (!blocking)
            *slot = i;
    }
    trk_messages_finish(&messages);
    take_ends();
}

static bool goes(const operation *op, uint32_t side, uint32_t process, uint32_t peer, uint32_t tag)
{
    return op->counts && op->side == side && op->process == process && op->peer == peer &&
           op->tag == tag;
}

/* The position of the partner plus 1, or 0. */
static uint64_t check_ordinal(const operation *op)
{
    uint64_t ordinal = 0;

    for (const operation *before = operations; before < op; before++)
        ordinal += goes(before, op->side, op->process, op->peer, op->tag);
    CHECK_EQ(op->ordinal, op->counts ? ordinal : TRK_NO_ORDINAL);
    for (uint64_t i = 0; i < OPERATIONS && op->counts; i++)
        if (goes(&operations[i], !op->side, op->peer, op->process, op->tag) && ordinal-- == 0)
            return i + 1;
    return 0;
}

static void messages_match_in_order_of_posting(void)
{
    define();
    for (unsigned round = 0; round < 40; round++) {
        uint64_t unmatched = 0, unpaired = 0, held = 0;
        messages = (trk_messages){ 0 };
        matcher = (trk_matcher){ .limit = round % 2 ? 20 : 0 };
        draw_operations();
        for (const operation *op = operations; op < operations + OPERATIONS; op++) {
            uint64_t partner = check_ordinal(op);
            CHECK(op->partner == partner || (matcher.limit && !op->partner));
            unmatched += op->counts && !partner;
            unpaired += partner && !op->partner;
        }
        while (trk_matcher_drain(&matcher))
            held++;
        CHECK_EQ(held + matcher.skipped, unmatched + unpaired / 2);
        CHECK_EQ(matcher.skipped > 0, matcher.limit > 0);
        trk_messages_free(&messages);
        trk_matcher_free(&matcher);
    }
}

static uint64_t count_ends(const trk_event *ev)
{
    uint64_t count = 0;

    CHECK(!trk_messages_step(&messages, defs, &batch, ev).unknown);
    while (trk_messages_next(&messages))
        count++;
    return count;
}

static void an_open_request_holds_up_only_so_many_ends(void)
{
    const uint64_t steps = (uint64_t)5 * TRK_REQUEST_PATIENCE;
    uint64_t out = 0;
    trk_tally sum = { 0 };

    define();
    out += count_ends(EVENT(0, MPI_IRECV_REQUEST, 1));
    out += count_ends(EVENT(0, MPI_ISEND, 0, WORLD, 7, 0, 2));
    for (uint64_t i = 1; i <= steps; i++) {
        out += count_ends(EVENT(0, MPI_RECV, 0, WORLD, 7, 0));
        out += count_ends(EVENT(0, MPI_SEND, 0, WORLD, 7, 0));
        CHECK(2 * i - TRK_MIN(out, 2 * i) <= (uint64_t)2 * (TRK_REQUEST_PATIENCE + 2));
    }
    out += count_ends(EVENT(0, MPI_IRECV, 0, WORLD, 7, 0, 1));
    out += count_ends(EVENT(0, MPI_ISEND_COMPLETE, 2));
    CHECK_EQ(out, 2 * steps + 2);

    CHECK(trk_tally_add(&sum, &messages.channels) && trk_tally_add(&sum, &messages.channels));
    trk_counts counts = trk_tally_get(&sum, &(trk_channel){ WORLD, 0, 0, 7 });
    CHECK_EQ(counts.of[TRK_SEND], 2 * steps + 2);
    CHECK_EQ(counts.of[TRK_RECEIVE], 2 * steps + 2);
    trk_tally_free(&sum);
    trk_messages_free(&messages);
}

static trk_collectives collectives;

/* Tells what comes out as "op:family.scope#ordinal". */
static const char *step_collective(const trk_event *ev)
{
    static char text[128];
    size_t len = 0;

    text[0] = '\0';
    trk_collectives_step(&collectives, defs, &batch, ev);
    for (const trk_collective *call; (call = trk_collectives_next(&collectives, defs));)
        len += (size_t)snprintf(text + len, sizeof text - len, "%u:%u.%u#%d ", call->op,
                                call->series.family, call->series.scope, (int)call->ordinal);
    return text;
}

#define CALL(...) step_collective(EVENT(__VA_ARGS__))

static void collectives_count_by_process_and_series(void)
{
    trk_u64_vec members = { 0 };

    define();
    CHECK_STR(CALL(0, MPI_COLLECTIVE_END, 1, WORLD, 0, 0, 0), "1:0.0#0 ");
    CHECK_STR(CALL(1, MPI_COLLECTIVE_END, 1, WORLD, 0, 0, 0), "1:0.0#0 ");
    CHECK_STR(CALL(3, MPI_COLLECTIVE_END, 2, WORLD, 0, 0, 0), "2:0.0#1 ");
    CHECK_STR(CALL(3, RMA_COLLECTIVE_END, 3, 1, 0, 0, 0, 0), "3:2.0#0 ");
    CALL(0, NON_BLOCKING_COLLECTIVE_REQUEST, 8);
    CALL(0, NON_BLOCKING_COLLECTIVE_REQUEST, 9);
    CHECK_STR(CALL(0, NON_BLOCKING_COLLECTIVE_COMPLETE, 5, WORLD, 0, 0, 0, 9), "");
    CHECK_STR(CALL(3, NON_BLOCKING_COLLECTIVE_COMPLETE, 4, WORLD, 0, 0, 0, 8), "4:1.0#0 5:1.0#1 ");

    CHECK(trk_series_members(defs, (trk_series){ 0, INTER, TRK_NONE, 0 }, &members));
    CHECK(members.count == 3 && members.items[0] == 0 && members.items[2] == 2);
    CHECK(trk_series_members(defs, (trk_series){ 0, SELF, 1, 0 }, &members));
    CHECK(members.count == 1 && members.items[0] == 1);
    trk_vec_free(&members);
    trk_collectives_free(&collectives);
}

CHECK_MAIN(CASE(a_leave_closes_the_innermost_frame_of_its_region),
           CASE(tasks_have_frames_of_their_own), CASE(unwind_distances_say_which_frames_are_new),
           CASE(calling_contexts_continue_across_tasks), CASE(channels_join_processes),
           CASE(messages_match_in_order_of_posting),
           CASE(an_open_request_holds_up_only_so_many_ends),
           CASE(collectives_count_by_process_and_series))
