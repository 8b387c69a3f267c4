/* From the ends of messages to instances.
 *
 * A message can be judged once it is matched and its four calls have ended, and wrong order shows
 * only in the order of receiving. So each location queues its receives, and whenever one is added,
 * those at the front that are ready go to the patterns. */
#include "lib/analysis/waits/replay.h"

/* SCOUT remembers this many late senders of a location. */
enum { LATE_SENDERS = 100 };

typedef struct {
    uint32_t calls[TRK_MESSAGE_CALLS]; /* held, or 0 */
    uint64_t sent_at, bytes;
    uint32_t next; /* in its inbox */
    bool matched;  /* or known to have no send */
} message;

typedef struct {
    uint64_t sent_at, wait, enter, leave;
    uint32_t path, sender;
    bool has_data;
} late_message;

typedef struct {
    uint32_t first, last;
    message awaited; /* of the latest receiving call; it holds its calls */
    /* A ring from `oldest` on. A receive takes out all that were sent after its own message, so the
     * times of sending ascend. */
    TRK_VEC(late_message) late;
    uint32_t oldest, late_count;
} inbox;

/* The user words of an operation are the call that posts it, and the call that completes a send or
 * the message of a receive. */
typedef struct trk_replay_messages {
    trk_matcher matcher;
    trk_pool messages;
    inbox inboxes[]; /* by location */
} state;

static message *message_at(trk_replay *r, uint32_t number)
{
    return trk_pool_at(&r->messages->messages, number);
}

static void release_calls(trk_replay *r, message *m)
{
    for (size_t i = 0; i < TRK_MESSAGE_CALLS; i++) {
        trk_replay_release(r, m->calls[i]);
        m->calls[i] = 0;
    }
}

static const trk_held_call *call_at(trk_replay *r, const message *m, size_t role)
{
    static const size_t same[TRK_MESSAGE_CALLS] = {
        [TRK_SEND_COMPLETION] = TRK_SENDER, [TRK_RECEIVE_POST] = TRK_RECEIVER
    };

    return trk_held(r, m->calls[m->calls[role] ? role : same[role]]);
}

static trk_instance instance_of(trk_replay *r, const message *m, trk_call *calls)
{
    for (size_t i = 0; i < TRK_MESSAGE_CALLS; i++) {
        calls[i] = call_at(r, m, i)->call;
        calls[i].sent = i == TRK_SENDER || i == TRK_SEND_COMPLETION ? m->bytes : 0;
        calls[i].received = m->bytes - calls[i].sent;
    }
    return (trk_instance){ .calls = calls, .count = TRK_MESSAGE_CALLS, .bytes = m->bytes };
}

static void remember_late(trk_replay *r, inbox *box, late_message late)
{
    if (box->late_count == LATE_SENDERS) {
        box->oldest = (box->oldest + 1) % LATE_SENDERS;
        box->late_count--;
    }

    uint32_t at = (box->oldest + box->late_count) % LATE_SENDERS;
    if (at == box->late.count && !trk_vec_push(&box->late, late)) {
        r->w->failed = true;
        return;
    }
    box->late.items[at] = late;
    box->late_count++;
}

/* A call that completes several receives waits once, for the one that is sent last. */
static void offer_awaited(trk_replay *r, inbox *box)
{
    message *m = &box->awaited;
    trk_call calls[TRK_MESSAGE_CALLS];

    if (!m->calls[TRK_RECEIVER])
        return;

    trk_instance in = instance_of(r, m, calls);
    trk_replay_offer(r, TRK_AT_AWAITED, in);

    const trk_call *receiver = &calls[TRK_RECEIVER];
    uint64_t wait = trk_late_sender_wait(calls);
    if (wait)
        remember_late(r, box,
                      (late_message){ m->sent_at, wait, receiver->enter, receiver->leave,
                                      receiver->path, calls[TRK_SENDER].location, m->bytes > 0 });
    release_calls(r, m);
}

static void offer_overtaken(trk_replay *r, inbox *box, const message *m, const trk_call *calls)
{
    const uint32_t *process_of = r->defs->ranks->process_of;

    for (; box->late_count; box->late_count--) {
        const late_message *late =
            &box->late.items[(box->oldest + box->late_count - 1) % LATE_SENDERS];
        if (late->sent_at <= m->sent_at)
            break;
        const trk_call three[] = { { .location = late->sender },
                                   { .enter = late->enter,
                                     .leave = late->leave,
                                     .own = late->wait,
                                     .location = calls[TRK_RECEIVER].location,
                                     .path = late->path },
                                   calls[TRK_SENDER] };
        bool same = process_of[late->sender] == process_of[calls[TRK_SENDER].location];
        trk_replay_offer(r, TRK_AT_OVERTAKEN,
                         (trk_instance){ three, 3, .from = late->enter,
                                         .to = calls[TRK_RECEIVER].leave, .bytes = late->has_data,
                                         .amount = late->wait,
                                         .variety = same ? TRK_SAME_SOURCE : TRK_OTHER_SOURCE });
    }
}

/* Tells the calls that complete the two ends of a message whom they need. */
static void note_needs(trk_replay *r, const message *m, trk_instance *in)
{
    const trk_call *sender = &in->calls[TRK_SENDER], *post = &in->calls[TRK_RECEIVE_POST];
    const trk_call *send = &in->calls[TRK_SEND_COMPLETION], *receiver = &in->calls[TRK_RECEIVER];
    uint32_t completion =
        m->calls[m->calls[TRK_SEND_COMPLETION] ? TRK_SEND_COMPLETION : TRK_SENDER];
    bool blocks = send->kind == TRK_REGION_IS_RENDEZVOUS || send->kind == TRK_REGION_IS_EXCHANGE ||
                  send->kind == TRK_REGION_IS_TEST;

    trk_span_instance(in);
    if (sender->enter > receiver->enter || trk_held(r, m->calls[TRK_RECEIVER])->probe)
        trk_replay_need(r, m->calls[TRK_RECEIVER], TRK_NEEDS_SENDER, sender, in);
    /* A probe before MPI_Irecv has seen the message, so it cannot have been sent any later. */
    if (m->calls[TRK_RECEIVE_POST] && sender->enter <= post->enter &&
        trk_held(r, m->calls[TRK_RECEIVE_POST])->probe)
        trk_replay_need(r, m->calls[TRK_RECEIVE_POST], TRK_NEEDS_SENDER, sender, in);
    if (!blocks || post->enter >= send->leave ||
        (post->enter <= send->enter && !trk_held(r, completion)->probe))
        return;

    /* Of two receives that are posted at once, the one for the later send counts. */
    trk_held_call *held = trk_held(r, completion);
    if (held->needed[TRK_NEEDS_RECEIVER].enter == post->enter && sender->enter > held->send_enter)
        held->needs &= (uint8_t) ~(1 << TRK_NEEDS_RECEIVER);
    if (trk_replay_need(r, completion, TRK_NEEDS_RECEIVER, post, in)) {
        held->send_enter = sender->enter;
        held->send_path = sender->path;
        held->has_data = m->bytes > 0;
    }
}

static void examine(trk_replay *r, inbox *box, message *m)
{
    trk_call calls[TRK_MESSAGE_CALLS];
    trk_instance in = instance_of(r, m, calls);

    trk_replay_offer(r, TRK_AT_MESSAGE, in);
    note_needs(r, m, &in);
    if (box->awaited.calls[TRK_RECEIVER] != m->calls[TRK_RECEIVER])
        offer_awaited(r, box);
    offer_overtaken(r, box, m, calls);
    if (!box->awaited.calls[TRK_RECEIVER] ||
        calls[TRK_SENDER].enter > call_at(r, &box->awaited, TRK_SENDER)->call.enter) {
        message earlier = box->awaited;
        box->awaited = *m;
        memcpy(m->calls, earlier.calls, sizeof m->calls);
    }
}

static bool is_ready(trk_replay *r, const message *m)
{
    for (size_t i = 0; m->matched && i < TRK_MESSAGE_CALLS; i++)
        if (m->calls[i] && !trk_held(r, m->calls[i])->ended)
            return false;
    return m->matched;
}

static void drain(trk_replay *r, inbox *box)
{
    while (box->first && !trk_replay_failed(r)) {
        uint32_t number = box->first;
        message *m = message_at(r, number);
        if (!is_ready(r, m))
            return;

        trk_call receiver = call_at(r, m, TRK_RECEIVER)->call;
        receiver.received = m->bytes;
        trk_replay_offer(r, TRK_AT_RECEIPT, (trk_instance){ &receiver, 1, .bytes = m->bytes });
        if (m->calls[TRK_SENDER])
            examine(r, box, m);
        release_calls(r, m);
        box->first = m->next;
        trk_pool_give(&r->messages->messages, number);
    }
}

static uint32_t enqueue(trk_replay *r, uint32_t location, uint64_t bytes)
{
    inbox *box = &r->messages->inboxes[location];

    drain(r, box);

    uint32_t call = trk_replay_hold(r, location), number = trk_pool_take(&r->messages->messages);
    trk_replay_take_probe(r, call);
    *message_at(r, number) = (message){ .calls[TRK_RECEIVER] = call, .bytes = bytes };
    *(box->first ? &message_at(r, box->last)->next : &box->first) = number;
    return box->last = number;
}

static void take_match(trk_replay *r, const trk_match *match)
{
    const trk_operation *send = match->ends[TRK_SEND], *receive = match->ends[TRK_RECEIVE];
    uint32_t number = receive ? (uint32_t)receive->user[TRK_COMPLETION] : 0;
    message unreceived = { 0 }, *m = number ? message_at(r, number) : &unreceived;

    if (receive)
        m->calls[TRK_RECEIVE_POST] = (uint32_t)receive->user[TRK_POSTING];
    if (send) {
        m->calls[TRK_SENDER] = (uint32_t)send->user[TRK_POSTING];
        m->calls[TRK_SEND_COMPLETION] = (uint32_t)send->user[TRK_COMPLETION];
        m->sent_at = send->time;
        m->bytes = trk_known_bytes(send->bytes);
    }
    m->matched = true;
    if (!number)
        release_calls(r, m);

    if (send && receive)
        r->w->doubts[TRK_EARLY_RECEIVES] += receive->time < send->time;
    else if (match->kind == TRK_MATCH_MESSAGE)
        r->w->doubts[send ? TRK_LONE_SENDS : TRK_LONE_RECEIVES]++;
}

static void take_matches(trk_replay *r)
{
    for (const trk_match *match; (match = trk_matcher_next(&r->messages->matcher));)
        if (match->parts->key.series == TRK_SERIES_OF_MESSAGES)
            take_match(r, match);
}

static void take(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    trk_event_kind kind = trk_kind(ev);
    uint32_t location = trk_location(ev), user = 0;
    uint64_t bytes =
        trk_has_envelope(kind) ? trk_known_bytes(trk_fields(batch, ev)[TRK_MSG_BYTES]) : 0;

    if (!trk_is_request(kind))
        return;
    if (trk_is_send(kind)) {
        trk_call call = trk_replay_call(r, location, false);
        call.sent = bytes;
        trk_replay_offer(r, TRK_AT_SEND, (trk_instance){ &call, 1, .bytes = bytes });
    }
    if (trk_is_receive(kind))
        user = enqueue(r, location, bytes);
    else if (trk_is_send(kind) || kind == TRK_EV_MPI_ISEND_COMPLETE ||
             kind == TRK_EV_MPI_IRECV_REQUEST)
        user = trk_replay_hold(r, location);
    if (kind == TRK_EV_MPI_ISEND_COMPLETE || kind == TRK_EV_MPI_IRECV_REQUEST)
        trk_replay_take_probe(r, user);
    if (!trk_requests_take(&r->messages->matcher.requests, batch, ev, user))
        trk_replay_release(r, user);
    take_matches(r);
}

static void finish(trk_replay *r)
{
    state *s = r->messages;

    trk_matcher_finish(&s->matcher);
    take_matches(r);
    for (uint32_t l = 0; l < r->w->locations && !trk_replay_failed(r); l++) {
        drain(r, &s->inboxes[l]);
        offer_awaited(r, &s->inboxes[l]);
    }
}

static void begin(trk_replay *r, void *zeroed)
{
    state *s = r->messages = zeroed;

    s->matcher = trk_matcher_new(r->defs, &r->spill);
    s->messages = TRK_POOL(&r->spill, message);
}

static void end(trk_replay *r)
{
    state *s = r->messages;

    for (uint32_t l = 0; l < r->w->locations; l++)
        trk_vec_free(&s->inboxes[l].late);
    trk_pool_free(&s->messages);
    trk_matcher_free(&s->matcher);
}

const trk_replay_part trk_replay_messages = {
    TRK_CLASS_MPI, sizeof(state), sizeof(inbox), begin, take, finish, end
};
