/* The matching of messages and collectives. */
#include "lib/match/matcher.h"
#include "lib/base/buf.h"
#include "tests/unit/small_run.h"

static trk_spill spill;
static trk_matcher matcher;

static void check_channel(const trk_event *ev, uint32_t sender, uint32_t receiver)
{
    trk_match_key channel = trk_channel_key(defs, ev, trk_fields(&batch, ev));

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

/* The model has all operations in order of posting. Each has its position + 1 as its length. */
enum { OPERATIONS = 20000, REQUEST_IDS = 12000 };

typedef struct {
    uint32_t process, peer, tag, side;
    bool takes_place;
    uint64_t partner; /* as the matcher says: its position + 1, or 0 */
    unsigned handed_out;
} operation;

static operation operations[OPERATIONS];

static void take_matches(void)
{
    for (const trk_match *match; (match = trk_matcher_next(&matcher));) {
        for (size_t i = 0; i < match->count; i++) {
            const trk_operation *part = &match->parts[i];
            operation *o = &operations[TRK_MAX(part->user[0], part->user[1]) - 1];
            o->handed_out++;
            o->partner = match->whole ? match->parts[!i].bytes : 0;
            CHECK_EQ(match->kind, o->takes_place ? TRK_MATCH_MESSAGE : TRK_MATCH_VOID);
            CHECK_EQ(part->side, o->side);
        }
    }
    CHECK(!spill.failed);
}

static void take(const trk_event *ev, uint64_t user)
{
    CHECK(trk_requests_take(&matcher.requests, &batch, ev, user));
    take_matches();
}

static void conclude_request(uint32_t location, uint64_t request, uint64_t number)
{
    operation *o = &operations[number - 1];

    o->takes_place = check_below(5) != 0;
    if (!o->takes_place)
        take(EVENT(location, MPI_REQUEST_CANCELLED, request), number);
    else if (o->side == TRK_SEND)
        take(EVENT(location, MPI_ISEND_COMPLETE, request), number);
    else
        take(EVENT(location, MPI_IRECV, o->peer, WORLD, o->tag, number, request), number);
}

/* With many ids, requests stay open for long. With few sends at first, receives pile up. */
static void draw_operations(uint32_t ids, uint32_t tags, bool backlog)
{
    static uint64_t open[PROCESSES][REQUEST_IDS]; /* position + 1 */

    memset(open, 0, sizeof open);
    for (uint64_t count = 0; count < OPERATIONS;) {
        uint32_t location = check_below(LOCATIONS), request = check_below(ids);
        uint64_t *slot = &open[location % PROCESSES][request];
        if (*slot && check_below(8)) {
            conclude_request(location, request, *slot);
            *slot = 0;
            continue;
        }

        operation *o = &operations[count++];
        bool blocking = check_below(2);
        *o = (operation){ .process = location % PROCESSES };
        o->peer = check_below(PROCESSES);
        o->tag = check_below(tags);
        o->side = backlog ? count < OPERATIONS / 2 : check_below(2);
        o->takes_place = blocking || o->side == TRK_SEND;
        if (blocking && o->side == TRK_SEND)
            take(EVENT(location, MPI_SEND, o->peer, WORLD, o->tag, count), count);
        else if (blocking)
            take(EVENT(location, MPI_RECV, o->peer, WORLD, o->tag, count), count);
        else if (o->side == TRK_SEND)
            take(EVENT(location, MPI_ISEND, o->peer, WORLD, o->tag, count, request), count);
        else
            take(EVENT(location, MPI_IRECV_REQUEST, request), count);
        if (!blocking)
            *slot = count;
    }
    trk_matcher_finish(&matcher);
    take_matches();
}

static bool is_receive_of(const operation *receive, const operation *send)
{
    return receive->takes_place && receive->side == TRK_RECEIVE && receive->tag == send->tag &&
           receive->process == send->peer && receive->peer == send->process;
}

/* Each send in turn takes the first receive of its channel that is left. */
static void check_partners(void)
{
    static uint64_t partners[OPERATIONS];

    memset(partners, 0, sizeof partners);
    for (size_t i = 0; i < OPERATIONS; i++) {
        bool sends = operations[i].takes_place && operations[i].side == TRK_SEND;
        for (size_t k = 0; sends && k < OPERATIONS && !partners[i]; k++) {
            if (!partners[k] && is_receive_of(&operations[k], &operations[i])) {
                partners[i] = k + 1;
                partners[k] = i + 1;
            }
        }
    }
    for (size_t i = 0; i < OPERATIONS; i++) {
        CHECK_EQ(operations[i].handed_out, 1);
        CHECK_EQ(operations[i].partner, partners[i]);
    }
}

static void messages_match_in_order_of_posting_with_any_budget(void)
{
    bool spilled = false;

    define();
    for (unsigned round = 0; round < 8; round++) {
        spill = (trk_spill){ .room = round % 3 == 2 ? 64 * TRK_MIB : 0 };
        matcher = trk_matcher_new(defs, &spill);
        draw_operations(round & 1 ? REQUEST_IDS : 5, round & 2 ? 1500 : 2, round & 4);
        check_partners();
        spilled |= matcher.parts.array.frames && matcher.requests.waiting.array.frames;
        trk_matcher_free(&matcher);
    }
    CHECK(spilled);
}

static void finished_channels_cost_nothing(void)
{
    define();
    matcher = trk_matcher_new(defs, &spill);
    for (uint64_t tag = 0; tag < (uint64_t)10 * TRK_NUMBERED_CHANNELS; tag++) {
        trk_requests_take(&matcher.requests, &batch, EVENT(0, MPI_SEND, 1, WORLD, tag, 8), 0);
        CHECK(!trk_matcher_next(&matcher));
        trk_requests_take(&matcher.requests, &batch, EVENT(1, MPI_RECV, 0, WORLD, tag, 8), 0);
        CHECK(trk_matcher_next(&matcher)->whole);
    }
    CHECK_EQ(matcher.channels.count, TRK_NUMBERED_CHANNELS);
    CHECK_EQ(matcher.backlogs.highest, TRK_NUMBERED_CHANNELS + 1);
    trk_matcher_free(&matcher);
}

/* Tells each match as "ops#ordinal/members". */
static const char *tell_matches(void)
{
    static trk_buf text;

    text.len = 0;
    for (const trk_match *match; (match = trk_matcher_next(&matcher));) {
        for (size_t i = 0; i < match->count; i++)
            trk_buf_u64(&text, match->parts[i].op);

        trk_buf_printf(&text, "#%d/%u ", (int)match->ordinal, match->members);
    }
    return trk_buf_string(&text);
}

#define CALL(...) \
    (trk_requests_take(&matcher.requests, &batch, EVENT(__VA_ARGS__), 0), tell_matches())

static void collectives_match_by_series_and_order_of_posting(void)
{
    define();
    matcher = trk_matcher_new(defs, &spill);
    CHECK_STR(CALL(0, MPI_COLLECTIVE_END, 1, WORLD, 0, 0, 0), "");
    CHECK_STR(CALL(1, MPI_COLLECTIVE_END, 2, WORLD, 0, 0, 0), "");
    CHECK_STR(CALL(3, MPI_COLLECTIVE_END, 7, WORLD, 0, 0, 0), "");
    CHECK_STR(CALL(2, RMA_COLLECTIVE_END, 8, 1, 0, 0, 0, 0), "");
    CHECK_STR(CALL(2, MPI_COLLECTIVE_END, 9, SELF, 0, 0, 0), "9#0/1 ");
    CHECK_STR(CALL(5, MPI_COLLECTIVE_END, 3, WORLD, 0, 0, 0), "123#0/3 ");

    for (uint32_t location = 1; location <= 2; location++) {
        CALL(location, NON_BLOCKING_COLLECTIVE_COMPLETE, 4, INTER, 0, 0, 0, 1);
        CALL(location, NON_BLOCKING_COLLECTIVE_COMPLETE, 5, INTER, 0, 0, 0, 1);
    }
    CALL(0, NON_BLOCKING_COLLECTIVE_REQUEST, 8);
    CALL(0, NON_BLOCKING_COLLECTIVE_REQUEST, 9);
    CHECK_STR(CALL(0, NON_BLOCKING_COLLECTIVE_COMPLETE, 5, INTER, 0, 0, 0, 9), "");
    CHECK_STR(CALL(3, NON_BLOCKING_COLLECTIVE_COMPLETE, 4, INTER, 0, 0, 0, 8), "444#0/3 555#1/3 ");

    trk_matcher_finish(&matcher);
    CHECK_STR(tell_matches(), "7#1/3 8#0/3 ");
    trk_matcher_free(&matcher);
}

CHECK_MAIN(CASE(channels_join_processes), CASE(messages_match_in_order_of_posting_with_any_budget),
           CASE(finished_channels_cost_nothing),
           CASE(collectives_match_by_series_and_order_of_posting))
