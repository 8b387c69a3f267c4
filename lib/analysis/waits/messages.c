/* From the ends of messages to instances. The pass sends both ends to the receiving process, whose
 * task matches them. Wrong order shows only in the order of receiving, so the messages of a
 * location are examined in that order, even if they are matched in another. */
#include "lib/analysis/waits/replay.h"

/* SCOUT remembers this many late senders of a location. */
enum { LATE_SENDERS = 100 };

/* The record of an end. It is cut short if one call both posts and completes it. */
typedef struct {
    trk_send_order order;
    uint32_t sender, side, comm, tag;
    uint64_t bytes;
    uint64_t time;
    uint64_t position;         /* of a receive, among those of its location */
    trk_sent_call main, other; /* the first is that of the event that describes it */
} message_end;

typedef struct {
    trk_sent_call calls[TRK_MESSAGE_CALLS]; /* without a send, the sender's number is 0 */
    uint64_t sent_at, bytes;
} message;

typedef struct {
    uint64_t sent_at, wait, enter, leave;
    uint32_t path, sender;
    bool has_data;
} late_message;

typedef struct {
    uint32_t next;   /* the position of the next receive to examine */
    message awaited; /* of the latest receiving call, if its sender's number is not 0 */
    /* A ring from `oldest` on. A receive takes out all that were sent after its own message, so the
     * times of sending ascend. */
    TRK_VEC(late_message) late;
    uint32_t oldest, late_count;
} inbox;

/* The task of a process. The first user word of an operation is its end in the pool. */
typedef struct {
    trk_workspace *ws;
    const trk_ranks *ranks;
    trk_matcher matcher;
    trk_pool ends, early;
    trk_spill_map early_at; /* by location and position */
    inbox *inboxes;         /* by thread */
} receiver;

static trk_instance instance_of(const message *m, trk_call *calls)
{
    for (size_t i = 0; i < TRK_MESSAGE_CALLS; i++) {
        trk_unpack_call_to(&calls[i], &m->calls[i]);
        calls[i].sent = i == TRK_SENDER || i == TRK_SEND_COMPLETION ? m->bytes : 0;
        calls[i].received = m->bytes - calls[i].sent;
    }
    return (trk_instance){ .calls = calls, .count = TRK_MESSAGE_CALLS, .bytes = m->bytes };
}

static void remember_late(receiver *r, inbox *box, late_message late)
{
    if (box->late_count == LATE_SENDERS) {
        box->oldest = (box->oldest + 1) % LATE_SENDERS;
        box->late_count--;
    }

    uint32_t at = (box->oldest + box->late_count) % LATE_SENDERS;
    if (at == box->late.count && !trk_vec_push(&box->late, late)) {
        r->ws->failed = true;
        return;
    }
    box->late.items[at] = late;
    box->late_count++;
}

/* A call that completes several receives waits once, for the one that is sent last. */
static void offer_awaited(receiver *r, inbox *box)
{
    message *m = &box->awaited;
    trk_call calls[TRK_MESSAGE_CALLS];

    if (!m->calls[TRK_SENDER].number)
        return;

    trk_instance in = instance_of(m, calls);
    trk_offer(r->ws, TRK_AT_AWAITED, &in);

    const trk_call *receipt = &calls[TRK_RECEIVER];
    uint64_t wait = trk_late_sender_wait(calls);
    if (wait)
        remember_late(r, box,
                      (late_message){ m->sent_at, wait, receipt->enter, receipt->leave,
                                      receipt->path, calls[TRK_SENDER].location, m->bytes > 0 });
    m->calls[TRK_SENDER].number = 0;
}

static void offer_overtaken(receiver *r, inbox *box, const message *m, const trk_call *calls)
{
    const uint32_t *process_of = r->ranks->process_of;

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
        trk_offer(r->ws, TRK_AT_OVERTAKEN,
                  &(trk_instance){ three, 3, .from = late->enter, .to = calls[TRK_RECEIVER].leave,
                                   .bytes = late->has_data, .amount = late->wait,
                                   .variety = same ? TRK_SAME_SOURCE : TRK_OTHER_SOURCE });
    }
}

/* Sends needs to the calls that complete the two ends of a message. The wait for a sender is
 * charged in this file, so a receiving call gets a need only if it may also wait for something
 * else. */
static void send_needs(trk_workspace *ws, const message *m, trk_instance *in)
{
    const trk_call *sender = &in->calls[TRK_SENDER], *post = &in->calls[TRK_RECEIVE_POST];
    const trk_call *send = &in->calls[TRK_SEND_COMPLETION];
    const trk_sent_call *receipt = &m->calls[TRK_RECEIVER], *posting = &m->calls[TRK_RECEIVE_POST];
    const trk_sent_call *completion = &m->calls[TRK_SEND_COMPLETION];
    bool blocks = send->kind == TRK_REGION_IS_RENDEZVOUS || send->kind == TRK_REGION_IS_EXCHANGE ||
                  send->kind == TRK_REGION_IS_TEST;

    trk_span_instance(in);
    if (receipt->traits & TRK_FOLLOWS_PROBE ||
        (sender->enter > receipt->enter &&
         (receipt->traits || receipt->kind == TRK_REGION_IS_TEST)))
        trk_send_need(ws, receipt, TRK_NEEDS_SENDER, sender, in);
    /* A probe before MPI_Irecv has seen the message, so it cannot have been sent any later. */
    if (posting->traits & TRK_FOLLOWS_PROBE && sender->enter <= post->enter)
        trk_send_need(ws, posting, TRK_NEEDS_SENDER, sender, in);
    if (blocks && post->enter < send->leave &&
        (post->enter > send->enter || completion->traits & TRK_FOLLOWS_PROBE))
        trk_send_need(ws, completion, TRK_NEEDS_RECEIVER, post, in);
}

static void examine(receiver *r, inbox *box, const message *m)
{
    trk_call calls[TRK_MESSAGE_CALLS];
    trk_instance in = instance_of(m, calls);
    const trk_sent_call *awaited = box->awaited.calls;

    box->next++;
    trk_offer(r->ws, TRK_AT_RECEIPT, &(trk_instance){ &calls[TRK_RECEIVER], 1, .bytes = m->bytes });
    if (!m->calls[TRK_SENDER].number)
        return;
    trk_offer(r->ws, TRK_AT_MESSAGE, &in);
    send_needs(r->ws, m, &in);
    if (awaited[TRK_RECEIVER].number != m->calls[TRK_RECEIVER].number)
        offer_awaited(r, box);
    offer_overtaken(r, box, m, calls);
    if (!awaited[TRK_SENDER].number || calls[TRK_SENDER].enter > awaited[TRK_SENDER].enter)
        box->awaited = *m;
}

static void deliver(receiver *r, const message *m, uint32_t position)
{
    uint32_t location = m->calls[TRK_RECEIVER].location, number;
    inbox *box = &r->inboxes[r->ranks->thread_of[location]];

    if (position != box->next) {
        number = trk_pool_take(&r->early);
        *(message *)trk_pool_at(&r->early, number) = *m;
        trk_spill_map_set(&r->early_at, (trk_spill_key){ location, position }, number);
        return;
    }
    examine(r, box, m);
    while (r->early_at.count &&
           (number = trk_spill_map_set(&r->early_at, (trk_spill_key){ location, box->next }, 0))) {
        m = trk_pool_at(&r->early, number);
        if (trk_workspace_failed(r->ws))
            return;
        examine(r, box, m);
        trk_pool_give(&r->early, number);
    }
}

static void take_match(receiver *r, const trk_match *match)
{
    const trk_operation *send = match->ends[TRK_SEND], *receive = match->ends[TRK_RECEIVE];
    uint32_t position = 0;
    message m = { 0 };

    if (receive) {
        const message_end *end = trk_pool_at(&r->ends, (uint32_t)receive->user[0]);
        m.calls[TRK_RECEIVER] = end->main;
        m.calls[TRK_RECEIVE_POST] = end->other;
        m.bytes = end->bytes;
        position = (uint32_t)end->position;
    }
    if (send) {
        const message_end *end = trk_pool_at(&r->ends, (uint32_t)send->user[0]);
        m.calls[TRK_SENDER] = end->main;
        m.calls[TRK_SEND_COMPLETION] = end->other;
        m.sent_at = end->time;
        m.bytes = end->bytes;
    }
    for (size_t i = 0; i < match->count; i++)
        trk_pool_give(&r->ends, (uint32_t)match->parts[i].user[0]);
    if (send && receive)
        r->ws->warnings[TRK_EARLY_RECEIVES] += receive->time < send->time;
    else
        r->ws->warnings[send ? TRK_LONE_SENDS : TRK_LONE_RECEIVES]++;
    if (receive && !trk_workspace_failed(r->ws))
        deliver(r, &m, position);
}

static void take_end(receiver *r, uint32_t process, const uint64_t *record)
{
    uint32_t number = trk_pool_take(&r->ends);
    message_end *end = trk_pool_at(&r->ends, number);

    memcpy(end, record, offsetof(message_end, other));
    if (trk_record_words(record) == sizeof *end / sizeof *record)
        memcpy(&end->other, record + offsetof(message_end, other) / sizeof *record,
               sizeof end->other);
    else
        end->other = end->main;

    trk_operation o = {
        .user = { number },
        .state = TRK_OPERATION_DONE,
        .side = (uint8_t)end->side,
        .key = { .comm = end->comm, .sender = end->sender, .receiver = process, .tag = end->tag },
        .time = end->time,
    };
    const trk_match *match = trk_matcher_add(&r->matcher, &o);
    if (match)
        take_match(r, match);
}

void trk_match_messages(trk_workspace *ws, uint32_t process)
{
    if (!trk_receive(ws, TRK_MESSAGE_ENDS, process, TRK_SEND_ORDER_WORDS))
        return;

    uint32_t threads = ws->w->defs->ranks->processes[process].count;
    receiver r = { ws,
                   ws->w->defs->ranks,
                   trk_matcher_new(ws->w->defs, &ws->spill),
                   TRK_POOL(&ws->spill, message_end),
                   TRK_POOL(&ws->spill, message),
                   TRK_SPILL_MAP(&ws->spill),
                   trk_zeroed(threads, sizeof(inbox)) };
    ws->failed |= !r.inboxes;
    if (!r.inboxes)
        return;
    for (const uint64_t *record; (record = trk_next_record(ws));)
        take_end(&r, process, record);
    trk_matcher_finish(&r.matcher);
    for (const trk_match *match; (match = trk_matcher_next(&r.matcher));)
        take_match(&r, match);
    for (uint32_t i = 0; i < threads; i++) {
        offer_awaited(&r, &r.inboxes[i]);
        trk_vec_free(&r.inboxes[i].late);
    }
    free(r.inboxes);
    trk_spill_map_free(&r.early_at);
    trk_pool_free(&r.early);
    trk_pool_free(&r.ends);
    trk_matcher_free(&r.matcher);
}

/* The pass. The user words of an operation are its held calls, and the upper half of the one that
 * completes a receive is its position. */

typedef struct trk_replay_messages {
    trk_requests requests;
    uint32_t *receives; /* by location: how many it has had */
} state;

static void send_end(trk_replay *r, const trk_operation *o, trk_send_order order,
                     const trk_sent_call calls[2])
{
    size_t main = o->side == TRK_SEND ? TRK_POSTING : TRK_COMPLETION;
    message_end end = { order,       o->key.sender,
                        o->side,     o->key.comm,
                        o->key.tag,  trk_known_bytes(o->bytes),
                        o->time,     o->user[TRK_COMPLETION] >> 32,
                        calls[main], calls[!main] };

    if (o->key.receiver == TRK_NONE)
        r->ws->warnings[TRK_LONE_SENDS]++;
    else if (end.other.number)
        trk_send(r->ws, TRK_MESSAGE_ENDS, o->key.receiver, &end, sizeof end, 0);
    else
        trk_send(r->ws, TRK_MESSAGE_ENDS, o->key.receiver, &end, offsetof(message_end, other), 0);
}

static void take_operations(trk_replay *r)
{
    for (const trk_operation *o; (o = trk_requests_next(&r->messages->requests));)
        trk_replay_send(
            r, o, o->key.series == TRK_SERIES_OF_MESSAGES && trk_takes_place(o) ? send_end : NULL);
}

static void take(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    trk_event_kind kind = trk_kind(ev);
    uint32_t location = trk_location(ev);
    bool sends = trk_is_send(kind) || kind == TRK_EV_MPI_ISEND_COMPLETE;
    bool looks = trk_is_receive(kind) || kind == TRK_EV_MPI_ISEND_COMPLETE ||
                 kind == TRK_EV_MPI_IRECV_REQUEST;
    uint64_t user = 0;

    if (!trk_is_request(kind))
        return;
    if (looks || sends)
        user = trk_replay_hold(r, location, sends ? TRK_COMPLETES_OTHERS : 0);
    if (trk_replay_failed(r))
        return;
    if (trk_is_send(kind)) {
        trk_call call = trk_replay_call(r, location, false);
        call.sent = trk_known_bytes(trk_fields(batch, ev)[TRK_MSG_BYTES]);
        trk_offer(r->ws, TRK_AT_SEND, &(trk_instance){ &call, 1, .bytes = call.sent });
    }
    if (looks)
        trk_replay_take_probe(r, (uint32_t)user);
    if (trk_is_receive(kind))
        user |= (uint64_t)r->messages->receives[location]++ << 32;
    if (!trk_requests_take(&r->messages->requests, batch, ev, user))
        trk_replay_release(r, (uint32_t)user);
    take_operations(r);
}

static void finish(trk_replay *r)
{
    trk_requests_abandon(&r->messages->requests);
    take_operations(r);
}

static void begin(trk_replay *r, void *zeroed, void *by_location)
{
    r->messages = zeroed;
    *r->messages = (state){ trk_requests_new(r->defs, &r->ws->spill), by_location };
}

static void end(trk_replay *r)
{
    trk_requests_free(&r->messages->requests);
}

const trk_replay_part trk_replay_messages = {
    TRK_CLASS_MPI, sizeof(state), sizeof(uint32_t), begin, take, finish, end
};

void trk_renumber_message_end(uint64_t *record, size_t words, const trk_u32_vec *numbers)
{
    trk_renumber_path(record, words, offsetof(message_end, main.path), numbers);
    trk_renumber_path(record, words, offsetof(message_end, other.path), numbers);
}
