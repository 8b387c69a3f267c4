/* Messages and collectives: every operation has its partners, and they agree. */
#include <stdio.h>

#include "lib/analysis/check/checker.h"

static trk_spot spot_of(const trk_operation *o)
{
    return (trk_spot){ o->time, o->location };
}

/* Takes a text that goes on from the description of a message. */
static void place_message(trk_checker *c, trk_fault fault, const trk_match *message,
                          const trk_operation *end, const char *rest)
{
    char name[32] = "a message";

    if (message == &c->local.matcher.match && message->ordinal != TRK_NO_ORDINAL) {
        trk_local_place *place = trk_spill_at(&c->local.places, c->local.place_count++);
        *place = (trk_local_place){ fault, message->ordinal, *end, { "" } };
        snprintf(place->rest.text, sizeof place->rest.text, "%s", rest);
        return;
    }
    if (message->ordinal != TRK_NO_ORDINAL)
        snprintf(name, sizeof name, "message %" PRIu64, message->ordinal + 1);
    trk_check_place(c, fault, spot_of(end), "%s from %s to %s with tag %" PRIu32 " on %s%s", name,
                    trk_label_process(c->defs, end->key.sender).text,
                    trk_label_process(c->defs, end->key.receiver).text, end->key.tag,
                    trk_label_def(c->defs, TRK_COMMS, end->key.comm).text, rest);
}

static void check_message(trk_checker *c, const trk_match *message)
{
    const trk_operation *send = message->ends[TRK_SEND], *receive = message->ends[TRK_RECEIVE];
    char rest[sizeof(trk_label)];

    if (!send || !receive) {
        trk_fault fault = send ? TRK_FAULT_UNMATCHED_SEND : TRK_FAULT_UNMATCHED_RECEIVE;
        if (trk_check_count(c, fault, spot_of(message->parts), 1))
            place_message(c, fault, message, message->parts, "");
        return;
    }
    if (receive->time < send->time &&
        trk_check_count(c, TRK_FAULT_CLOCK_SKEW, spot_of(receive), 1)) {
        snprintf(rest, sizeof rest, " is sent %s later",
                 trk_describe_duration(send->time - receive->time, c->defs->clock.resolution).text);
        place_message(c, TRK_FAULT_CLOCK_SKEW, message, receive, rest);
    }
    if (send->bytes != receive->bytes && send->bytes != UINT64_MAX &&
        receive->bytes != UINT64_MAX &&
        trk_check_count(c, TRK_FAULT_MESSAGE_LENGTH, spot_of(receive), 1)) {
        snprintf(rest, sizeof rest, " has %" PRIu64 " bytes when sent and %" PRIu64 " here",
                 send->bytes, receive->bytes);
        place_message(c, TRK_FAULT_MESSAGE_LENGTH, message, receive, rest);
    }
}

void trk_check_local_end(trk_checker *c, size_t numbered_channels)
{
    trk_local_messages *n = &c->local;

    trk_check_unmatched(c, &n->matcher);
    for (uint64_t i = 0; i < n->place_count && !c->spill.failed; i++) {
        trk_local_place place = *(trk_local_place *)trk_spill_at(&n->places, i);
        if (trk_spill_map_get(&n->position_of, trk_channel_name(place.end.key)) > numbered_channels)
            place.ordinal = TRK_NO_ORDINAL;
        place_message(c, place.fault, &(trk_match){ .ordinal = place.ordinal }, &place.end,
                      place.rest.text);
    }
}

static trk_label label_series(const trk_checker *c, trk_match_key key)
{
    return trk_label_def(
        c->defs, key.series == TRK_SERIES_OF_RMA_COLLECTIVES ? TRK_RMA_WINS : TRK_COMMS, key.comm);
}

static const char *op_name(const trk_operation *call)
{
    const char *name = trk_enum_name(TRK_ENUM_COLLECTIVE_OP, call->op);

    return name ? name : "an unknown operation";
}

static const trk_requests *requests_of(const trk_checker *c, uint32_t process)
{
    const trk_parallel_matcher *m = c->parallel;
    uint32_t location = c->defs->ranks->processes[process].locations[0];

    return m ? &m->parts[m->part_of[location]].matcher.requests : &c->matcher.requests;
}

/* The member that has made the fewest calls of a series. */
static uint32_t find_absent(trk_checker *c, trk_match_key key)
{
    uint64_t least = UINT64_MAX;
    uint32_t absent = TRK_NONE;

    if (!trk_key_members(c->defs, key, &c->members))
        c->failed = true;
    for (size_t i = 0; i < c->members.count; i++) {
        uint32_t process = (uint32_t)c->members.items[i];
        uint64_t calls = trk_requests_calls(requests_of(c, process), key, process);
        absent = calls < least ? process : absent;
        least = TRK_MIN(least, calls);
    }
    return absent;
}

/* Each call is compared with the first, and its root with the first that any call names. */
static void check_collective(trk_checker *c, const trk_match *collective)
{
    const trk_operation *first = collective->parts;
    uint64_t number = collective->ordinal + 1;
    uint32_t agreed = TRK_NONE;

    for (const trk_operation *call = first; call < first + collective->count; call++) {
        uint32_t root = trk_root_process(c->defs, call);
        agreed = agreed == TRK_NONE ? root : agreed;
        if (call->op != first->op)
            trk_check_report(c, TRK_FAULT_COLLECTIVE_MISMATCH, spot_of(call),
                             "collective %" PRIu64 " on %s is %s here and %s on location %" PRIu64,
                             number, label_series(c, call->key).text, op_name(call), op_name(first),
                             trk_location_id(c->defs, first->location));
        else if (root != agreed && root != TRK_NONE)
            trk_check_report(c, TRK_FAULT_COLLECTIVE_MISMATCH, spot_of(call),
                             "the root of collective %" PRIu64 " on %s is %s here and %s elsewhere",
                             number, label_series(c, call->key).text,
                             trk_label_process(c->defs, root).text,
                             trk_label_process(c->defs, agreed).text);
    }
    if (!collective->whole)
        trk_check_report(c, TRK_FAULT_UNMATCHED_COLLECTIVE, spot_of(first),
                         "collective %" PRIu64 " on %s, %s, lacks %s", number,
                         label_series(c, first->key).text, op_name(first),
                         trk_label_process(c->defs, find_absent(c, first->key)).text);
}

/* Whether an operation has both the event that posts it and the one that completes it. */
static void check_operation(trk_checker *c, const trk_operation *o)
{
    const char *opener = trk_event_schema[o->opener].name;
    trk_spot posted = { o->post_time, o->post_location };
    bool is_request = trk_is_request(o->opener);

    if (o->state == TRK_OPERATION_ABANDONED && is_request)
        trk_check_report(c, TRK_FAULT_OPEN_REQUEST, posted, "%s with request %" PRIu64, opener,
                         o->request);
    else if (o->state == TRK_OPERATION_ABANDONED)
        trk_check_report(c, TRK_FAULT_COLLECTIVE_PAIR, posted, "%s has no end", opener);
    else if (o->unposted && is_request)
        trk_check_report(c, TRK_FAULT_UNKNOWN_REQUEST, posted, "%s of request %" PRIu64,
                         trk_event_schema[o->user[TRK_COMPLETION]].name, o->request);
    else if (o->unposted)
        trk_check_report(c, TRK_FAULT_COLLECTIVE_PAIR, posted, "%s has no begin",
                         trk_event_schema[o->user[TRK_COMPLETION]].name);
}

void trk_check_match(trk_checker *c, const trk_match *match)
{
    if (!match)
        return;
    for (size_t i = 0; i < match->count; i++)
        check_operation(c, &match->parts[i]);
    if (match->kind == TRK_MATCH_MESSAGE)
        check_message(c, match);
    else if (match->kind == TRK_MATCH_COLLECTIVE && match->members)
        check_collective(c, match);
    else if (match->kind == TRK_MATCH_OUTSIDER)
        trk_check_report(c, TRK_FAULT_RANK, spot_of(match->parts),
                         "%s on %s by a process that is no member", op_name(match->parts),
                         label_series(c, match->parts->key).text);
}

static void take_operations(trk_checker *c)
{
    for (const trk_operation *o; (o = trk_requests_next(&c->matcher.requests));) {
        if (c->owners && trk_takes_place(o))
            trk_check_match(c, trk_check_send_operation(c, o));
        else
            trk_check_match(c, trk_matcher_add(&c->matcher, o));
    }
}

/* The user word of an event is its kind. */
void trk_check_request(trk_checker *c, trk_requests *requests, const trk_batch *batch,
                       const trk_event *ev)
{
    if (!trk_requests_take(requests, batch, ev, trk_kind(ev)))
        trk_check_report(c, TRK_FAULT_UNKNOWN_REQUEST, trk_spot_of(ev), "%s of request %" PRIu64,
                         trk_kind_name(ev), trk_fields(batch, ev)[0]);
}

void trk_check_communication(trk_checker *c, const trk_batch *batch, const trk_event *ev)
{
    trk_check_request(c, &c->matcher.requests, batch, ev);
    take_operations(c);
}

void trk_check_requests_end(trk_checker *c)
{
    c->reached = (trk_spot){ UINT64_MAX, TRK_MAX_LOCATIONS };
    trk_requests_abandon_by_process(&c->matcher.requests);
    take_operations(c);
}

void trk_check_unmatched(trk_checker *c, trk_matcher *matcher)
{
    trk_matcher_finish(matcher);
    for (const trk_match *match; (match = trk_matcher_next(matcher));)
        trk_check_match(c, match);
}
