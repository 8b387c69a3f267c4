/* From the ends of messages to instances.
 *
 * A message can be judged once it is matched and its four calls have ended, and wrong order shows
 * only in the order of receiving. So each location queues its receives, and whenever one is added,
 * those at the front that are ready go to the patterns. */
#include "lib/analysis/waits/replay.h"

/* SCOUT remembers this many late senders of a location. */
enum { LATE_SENDERS = 100 };

/* Past the budget, a channel or a location may still have a backlog of this size. */
enum { SMALL_BACKLOG = 64 };

/* The words of a trk_post: the call that posts it, and the call that completes a send or the
 * message of a receive. */
enum { POSTED_IN, COMPLETED };

typedef struct {
    uint32_t calls[TRK_MESSAGE_CALLS]; /* held, or 0 */
    uint64_t sent_at, bytes;
    uint32_t next;
    bool queued, settled; /* it is given back once it is settled and no longer queued */
} message;

typedef struct {
    uint64_t sent_at, wait, enter, leave;
    uint32_t path, sender;
    bool has_data;
} late_message;

typedef struct {
    uint32_t first, last, count;
    message awaited; /* of the latest receiving call; it holds its calls */
    /* A ring from `oldest` on. A receive takes out all that were sent after its own message, so the
     * times of sending ascend. */
    TRK_VEC(late_message) late;
    uint32_t oldest, late_count;
} inbox;

typedef struct trk_replay_messages {
    trk_messages tracker;
    trk_matcher matcher;
    TRK_POOL(message) pool;
    inbox *inboxes;
    size_t waiting; /* ends in the matcher, and queued messages */
    uint64_t examined;
} state;

static bool is_crowded(const trk_replay *r, uint64_t backlog)
{
    size_t spare = backlog > SMALL_BACKLOG ? 0 : (size_t)SMALL_BACKLOG * r->w->locations;

    return r->messages->waiting > r->budget + spare;
}

static void release_calls(trk_replay *r, message *m)
{
    for (size_t i = 0; i < TRK_MESSAGE_CALLS; i++) {
        trk_replay_release(r, m->calls[i]);
        m->calls[i] = 0;
    }
}

static const trk_held_call *call_at(const trk_replay *r, const message *m, size_t role)
{
    static const size_t same[TRK_MESSAGE_CALLS] = {
        [TRK_SEND_COMPLETION] = TRK_SENDER, [TRK_RECEIVE_POST] = TRK_RECEIVER
    };

    return trk_pool_at(&r->calls, m->calls[m->calls[role] ? role : same[role]]);
}

static trk_instance instance_of(const trk_replay *r, const message *m, trk_call *calls)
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
    trk_replay_offer(r, TRK_AT_AWAITED, instance_of(r, m, calls));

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
        trk_replay_offer(r, TRK_AT_OVERTAKEN,
                         (trk_instance){ three, 3, .bytes = late->has_data, .amount = late->wait });
    }
}

static void examine(trk_replay *r, inbox *box, message *m)
{
    trk_call calls[TRK_MESSAGE_CALLS];

    r->messages->examined++;
    trk_replay_offer(r, TRK_AT_MESSAGE, instance_of(r, m, calls));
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

static bool is_ready(const trk_replay *r, const message *m)
{
    for (size_t i = 0; i < TRK_MESSAGE_CALLS; i++)
        if (m->calls[i] && !trk_pool_at(&r->calls, m->calls[i])->ended)
            return false;
    return m->settled;
}

static void drain(trk_replay *r, inbox *box)
{
    state *s = r->messages;

    while (box->count) {
        uint32_t number = box->first;
        message *m = trk_pool_at(&s->pool, number);
        bool ready = is_ready(r, m);
        if (!ready && !is_crowded(r, box->count))
            return;

        trk_call receiver = call_at(r, m, TRK_RECEIVER)->call;
        receiver.received = m->bytes;
        trk_replay_offer(r, TRK_AT_RECEIPT, (trk_instance){ &receiver, 1, .bytes = m->bytes });
        if (ready && m->calls[TRK_SENDER])
            examine(r, box, m);
        release_calls(r, m);
        box->first = m->next;
        box->count--;
        s->waiting--;
        m->queued = false;
        if (m->settled)
            trk_pool_give(r->w, &s->pool, number);
    }
}

static uint32_t enqueue(trk_replay *r, const trk_end *end)
{
    state *s = r->messages;
    inbox *box = &s->inboxes[end->location];

    drain(r, box);

    uint32_t call = trk_replay_hold(r, end->location), number = trk_pool_take(r->w, &s->pool);
    if (r->w->failed)
        return 0;
    *trk_pool_at(&s->pool, number) = (message){ .calls[TRK_RECEIVER] = call,
                                                .bytes = end->bytes == UINT64_MAX ? 0 : end->bytes,
                                                .queued = true };
    *(box->count++ ? &trk_pool_at(&s->pool, box->last)->next : &box->first) = number;
    s->waiting++;
    return box->last = number;
}

/* Ends the matching of a send, a receive or both; the other may be NULL. */
static void settle(trk_replay *r, const trk_end *send, const trk_end *receive)
{
    state *s = r->messages;
    uint32_t number = receive ? (uint32_t)receive->post.user[COMPLETED] : 0;
    message unqueued = { 0 }, *m = number ? trk_pool_at(&s->pool, number) : &unqueued;

    if (receive)
        m->calls[TRK_RECEIVE_POST] = (uint32_t)receive->post.user[POSTED_IN];
    if (send) {
        m->calls[TRK_SENDER] = (uint32_t)send->post.user[POSTED_IN];
        m->calls[TRK_SEND_COMPLETION] = (uint32_t)send->post.user[COMPLETED];
        m->sent_at = send->time;
        m->bytes = send->bytes == UINT64_MAX ? 0 : send->bytes;
    }
    r->w->doubts[TRK_EARLY_RECEIVES] += send && receive && receive->time < send->time;
    m->settled = true;
    if (m->queued)
        return;
    release_calls(r, m);
    if (number)
        trk_pool_give(r->w, &s->pool, number);
}

static void settle_pair(trk_replay *r, const trk_end *end, const trk_end *partner)
{
    if (end->side == TRK_SEND)
        settle(r, end, partner);
    else
        settle(r, partner, end);
}

static void match(trk_replay *r, const trk_end *end)
{
    state *s = r->messages;

    if (end->ordinal == TRK_NO_ORDINAL) {
        settle_pair(r, end, NULL);
        return;
    }

    uint64_t partners = s->tracker.channels.counts.items[end->number].of[!end->side];
    if (end->ordinal < partners) {
        const trk_end *partner = trk_matcher_add(&s->matcher, &s->tracker, end);
        s->waiting -= partner != NULL;
        settle_pair(r, end, partner);
    } else if (is_crowded(r, end->ordinal - partners)) {
        settle_pair(r, end, NULL);
    } else {
        trk_matcher_add(&s->matcher, &s->tracker, end);
        s->waiting++;
    }
}

static void match_settled(trk_replay *r)
{
    state *s = r->messages;

    for (const trk_end *end; !r->w->failed && (end = trk_messages_next(&s->tracker));)
        match(r, end);
    r->w->failed |= s->tracker.failed || s->matcher.failed;
}

static void note_send(trk_replay *r, trk_end *end)
{
    trk_call call = trk_replay_call(r, end->location, false);

    call.sent = end->bytes == UINT64_MAX ? 0 : end->bytes;
    trk_replay_offer(r, TRK_AT_SEND, (trk_instance){ &call, 1, .bytes = call.sent });
    end->post.user[POSTED_IN] = trk_replay_hold(r, end->location);
}

static void take(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    trk_end *end = trk_messages_step(&r->messages->tracker, r->defs, batch, ev).end;
    trk_event_kind kind = trk_kind(ev);

    if (end && trk_is_send(kind))
        note_send(r, end);
    else if (end && trk_is_receive(kind))
        end->post.user[COMPLETED] = enqueue(r, end);
    else if (end && kind == TRK_EV_MPI_IRECV_REQUEST)
        end->post.user[POSTED_IN] = trk_replay_hold(r, trk_location(ev));
    else if (end && kind == TRK_EV_MPI_ISEND_COMPLETE)
        end->post.user[COMPLETED] = trk_replay_hold(r, trk_location(ev));
    match_settled(r);
}

static void finish(trk_replay *r)
{
    state *s = r->messages;
    uint64_t *doubts = r->w->doubts, pairs = 0;

    trk_messages_finish(&s->tracker);
    match_settled(r);
    for (const trk_end *end; !r->w->failed && (end = trk_matcher_drain(&s->matcher));)
        settle_pair(r, end, NULL);
    for (uint32_t l = 0; l < r->w->locations && !r->w->failed; l++) {
        drain(r, &s->inboxes[l]);
        offer_awaited(r, &s->inboxes[l]);
    }
    for (size_t i = 0; i < s->tracker.channels.counts.count; i++) {
        const uint64_t *ends = s->tracker.channels.counts.items[i].of;
        uint64_t both = TRK_MIN(ends[TRK_SEND], ends[TRK_RECEIVE]);
        doubts[TRK_LONE_SENDS] += ends[TRK_SEND] - both;
        doubts[TRK_LONE_RECEIVES] += ends[TRK_RECEIVE] - both;
        pairs += both;
    }
    doubts[TRK_UNEXAMINED] = pairs - s->examined;
}

static bool begin(trk_replay *r)
{
    return (r->messages = calloc(1, sizeof(state))) &&
           (r->messages->inboxes = trk_zeroed(r->w->locations, sizeof(inbox)));
}

static void end(trk_replay *r)
{
    state *s = r->messages;

    if (!s)
        return;
    for (uint32_t l = 0; s->inboxes && l < r->w->locations; l++)
        trk_vec_free(&s->inboxes[l].late);
    free(s->inboxes);
    trk_pool_free(&s->pool);
    trk_matcher_free(&s->matcher);
    trk_messages_free(&s->tracker);
    free(s);
}

const trk_replay_part trk_replay_messages = { TRK_CLASS_P2P, begin, take, finish, end };
