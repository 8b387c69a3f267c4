/* Point-to-point messages and their requests. */
#include <stdio.h>

#include "lib/analysis/check/checker.h"

static trk_spot spot_of_end(const trk_end *end)
{
    return (trk_spot){ end->time, end->location };
}

/* Takes a text that goes on from the description of a message. */
static void place_message(trk_checker *c, trk_fault fault, const trk_end *end, const char *rest)
{
    trk_check_place(c, fault, spot_of_end(end),
                    "message %" PRIu64 " from %s to %s with tag %" PRIu32 " on %s%s",
                    end->ordinal + 1, trk_label_process(c->defs, end->channel.sender).text,
                    trk_label_process(c->defs, end->channel.receiver).text, end->channel.tag,
                    trk_label_def(c->defs, TRK_COMMS, end->channel.comm).text, rest);
}

static void compare_ends(trk_checker *c, const trk_end *send, const trk_end *receive)
{
    bool lengths_known = send->bytes != UINT64_MAX && receive->bytes != UINT64_MAX;
    char rest[sizeof(trk_label)];

    if (receive->time < send->time &&
        trk_check_count(c, TRK_FAULT_CLOCK_SKEW, spot_of_end(receive), 1)) {
        snprintf(rest, sizeof rest, " is sent %s later",
                 trk_describe_duration(send->time - receive->time, c->defs->clock.resolution).text);
        place_message(c, TRK_FAULT_CLOCK_SKEW, receive, rest);
    }
    if (send->bytes != receive->bytes && lengths_known &&
        trk_check_count(c, TRK_FAULT_MESSAGE_LENGTH, spot_of_end(receive), 1)) {
        snprintf(rest, sizeof rest, " has %" PRIu64 " bytes when sent and %" PRIu64 " here",
                 send->bytes, receive->bytes);
        place_message(c, TRK_FAULT_MESSAGE_LENGTH, receive, rest);
    }
}

static void take_ends(trk_checker *c)
{
    for (const trk_end *end; (end = trk_messages_next(&c->messages));) {
        if (end->post.state == TRK_POST_ABANDONED)
            trk_check_report(
                c, TRK_FAULT_OPEN_REQUEST, ((trk_spot){ end->post.time, end->post.location }),
                "%s with request %" PRIu64,
                end->side == TRK_SEND ? "mpi_isend" : "mpi_irecv_request", end->post.request);
        c->overdue += end->post.state == TRK_POST_OVERDUE;

        const trk_end *partner = trk_matcher_add(&c->matcher, &c->messages, end);
        if (partner && end->side == TRK_SEND)
            compare_ends(c, end, partner);
        else if (partner)
            compare_ends(c, partner, end);
    }
}

bool trk_check_message(trk_checker *c, const trk_batch *batch, const trk_event *ev)
{
    trk_message_step step = trk_messages_step(&c->messages, c->defs, batch, ev);

    c->overdue -= !step.unknown && !step.end && trk_kind(ev) != TRK_EV_MPI_REQUEST_TEST;
    take_ends(c);
    return step.unknown;
}

static trk_fault unmatched(unsigned side)
{
    return side == TRK_SEND ? TRK_FAULT_UNMATCHED_SEND : TRK_FAULT_UNMATCHED_RECEIVE;
}

void trk_check_messages_end(trk_checker *c)
{
    const trk_tally *channels = &c->messages.channels;
    uint64_t surplus = 0, held = 0;

    trk_messages_finish(&c->messages);
    take_ends(c);
    /* These came out too early to have a place. */
    c->verdict->findings[TRK_FAULT_OPEN_REQUEST].count += c->overdue;

    for (size_t i = 0; i < channels->counts.count; i++) {
        const uint64_t *ends = channels->counts.items[i].of;
        unsigned side = ends[TRK_SEND] > ends[TRK_RECEIVE] ? TRK_SEND : TRK_RECEIVE;
        c->verdict->findings[unmatched(side)].count += ends[side] - ends[!side];
        surplus += ends[side] - ends[!side];
    }
    for (const trk_end *end; (end = trk_matcher_drain(&c->matcher)); held++)
        if (trk_check_count(c, unmatched(end->side), spot_of_end(end), 0))
            place_message(c, unmatched(end->side), end, "");

    uint64_t unseen = c->matcher.skipped + held - surplus;
    if (unseen)
        trk_note(c->ctx,
                 "too many messages were under way at once; the times and lengths of %" PRIu64
                 " were not compared",
                 unseen);
}
