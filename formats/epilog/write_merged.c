/* The merged file, in which every receive needs an earlier send.
 *
 * At equal times the merge may bring the receive first. Its location then waits, with its further
 * events, until the send comes or the instant ends. A receive that is still alone is left out. So
 * is its send, if that would otherwise go to a later receive. A join waits in the same way for
 * the threads of its team. */
#include <inttypes.h>

#include "formats/epilog/encoder.h"

/* The slot of a location. */
typedef struct {
    trk_elg_position message;
    bool receiving;  /* the matcher has the receive at hand */
    uint32_t sender; /* of that receive, or TRK_NONE so far */
    uint64_t first,
        last; /* of its events from the one that waits, in `held`; first is 0 for none */
} thread;

/* The words of an event that is held. Its fields and attributes follow. */
enum { HELD_NEXT, HELD_TIME, HELD_KIND, HELD_FIELDS, HELD_ATTRIBUTES, HELD_WORDS };

/* For a channel whose last receive was left out. */
#define CLOSED UINT32_MAX

typedef struct {
    const trk_elg_writer *w;
    trk_elg_event_file file;
    uint64_t records; /* of the last pass */
} merged_file;

typedef struct {
    const trk_elg_writer *w;
    trk_elg_encoder encoder;
    trk_spill spill;
    trk_matcher matcher;  /* of the records, in the order of the file */
    trk_spill_map unsent; /* by channel: the receives that were taken for never sent, or CLOSED */
    uint64_t instant;     /* in which locations wait */
    trk_u32_vec waiting, woken;
    trk_spill_array held; /* the words of their events, from 1 up to held_end */
    uint64_t held_end;
    trk_batch recalled; /* one of those */
    trk_u64_vec words;
} merged_lane;

static thread *thread_of(const merged_lane *l, uint32_t location)
{
    return (thread *)l->encoder.lane->slots + l->encoder.lane->slot_of[location];
}

static bool waits(const merged_lane *l, uint32_t location)
{
    return thread_of(l, location)->first != 0;
}

static uint64_t *held_word(merged_lane *l, uint64_t index)
{
    return trk_spill_at(&l->held, index);
}

static void hold_words(merged_lane *l, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *held_word(l, ++l->held_end) = words[i];
}

static void hold(merged_lane *l, const trk_batch *batch, const trk_event *ev)
{
    thread *t = thread_of(l, trk_location(ev));
    uint64_t region, start = l->held_end + 1;
    trk_payload payload = trk_event_payload(batch, ev, &region);
    uint64_t head[] = { 0, ev->time, trk_kind(ev), payload.field_words, payload.attribute_count };

    hold_words(l, head, HELD_WORDS);
    hold_words(l, payload.fields, payload.field_words);
    hold_words(l, payload.attributes, payload.attribute_count * TRK_ATTR_WORDS);
    *(t->first ? held_word(l, t->last + HELD_NEXT) : &t->first) = start;
    t->last = start;
}

/* The first event that a location holds, in l->recalled. NULL if it has none, or after a failure.
 */
static const trk_event *recall(merged_lane *l, uint32_t location)
{
    uint64_t at = thread_of(l, location)->first, head[HELD_WORDS];

    if (!at)
        return NULL;
    for (size_t i = 0; i < HELD_WORDS; i++)
        head[i] = *held_word(l, at++);

    size_t count = head[HELD_FIELDS] + head[HELD_ATTRIBUTES] * TRK_ATTR_WORDS;
    if (l->spill.failed || !trk_spill_expect(&l->spill, trk_vec_reserve(&l->words, count + 1)))
        return NULL;
    for (size_t i = 0; i < count; i++)
        l->words.items[i] = *held_word(l, at++);
    trk_batch_clear(&l->recalled);
    trk_batch_add(&l->recalled, head[HELD_TIME], location, (trk_event_kind)head[HELD_KIND],
                  (trk_payload){ l->words.items, head[HELD_FIELDS],
                                 l->words.items + head[HELD_FIELDS], head[HELD_ATTRIBUTES] });
    return trk_spill_expect(&l->spill, !l->recalled.failed) ? l->recalled.events : NULL;
}

static void release_first(merged_lane *l, uint32_t location)
{
    thread *t = thread_of(l, location);

    t->first = *held_word(l, t->first + HELD_NEXT);
}

static uint64_t value_of(merged_lane *l, uint32_t location)
{
    trk_elg_position *at = &thread_of(l, location)->message;

    return trk_group_table_get(l->w->messages, &at->cursor, location, at->serial, &l->spill);
}

/* EXPERT matches by location, so each end has to name the very thread of the other. A channel here
 * leads from a process to a thread. */
static trk_match_key channel_of(const uint64_t *fields, uint32_t sender_pid, uint32_t receiver)
{
    return (trk_match_key){ .comm = (uint32_t)fields[TRK_MSG_COMM],
                            .sender = sender_pid,
                            .receiver = receiver,
                            .tag = (uint32_t)fields[TRK_MSG_TAG] };
}

/* Adds the end that a location has at hand. Returns the other end, or NULL if that is yet to come.
 */
static const trk_operation *add_end(merged_lane *l, trk_match_key channel, uint8_t side,
                                    uint32_t location)
{
    trk_operation end = { .user = { thread_of(l, location)->message.serial },
                          .state = TRK_OPERATION_DONE,
                          .side = side,
                          .key = channel,
                          .location = location };
    const trk_match *message = trk_matcher_add(&l->matcher, &end);

    return message ? &message->parts[!side] : NULL;
}

static void add_send(merged_lane *l, const trk_batch *batch, const trk_event *ev, uint32_t pid)
{
    uint32_t location = trk_location(ev);
    uint64_t value = value_of(l, location);

    if (value & ELG_CANCELLED_SEND) {
        l->encoder.lost[ELG_LOST_CANCELLED][trk_kind(ev)]++;
        return;
    }

    uint32_t receiver = value ? (uint32_t)(value >> ELG_VALUE_SHIFT) - 1 : l->w->masters.items[pid];
    trk_match_key channel = channel_of(trk_fields(batch, ev), l->w->pids[location], receiver);
    const trk_operation *receive = add_end(l, channel, TRK_SEND, location);
    if (receive && receive->user[0] == thread_of(l, receiver)->message.serial) {
        thread_of(l, receiver)->sender = location;
        l->encoder.failed |= !trk_vec_push(&l->woken, receiver);
    } else if (receive && trk_spill_map_get(&l->unsent, trk_channel_name(channel)) != CLOSED) {
        l->encoder.lost[ELG_LOST_NO_RECEIVE][trk_kind(ev)]++;
        return;
    }
    trk_elg_encode_message(&l->encoder, batch, ev, receiver);
}

/* False while it has no send. */
static bool add_receive(merged_lane *l, const trk_batch *batch, const trk_event *ev, uint32_t pid)
{
    uint32_t location = trk_location(ev);
    thread *t = thread_of(l, location);

    if (!t->receiving) {
        const trk_operation *send =
            add_end(l, channel_of(trk_fields(batch, ev), pid, location), TRK_RECEIVE, location);
        t->sender = send ? send->location : TRK_NONE;
    }
    t->receiving = t->sender == TRK_NONE;
    if (!t->receiving)
        trk_elg_encode_message(&l->encoder, batch, ev, t->sender);
    return !t->receiving;
}

/* The receive stays in the matcher, so that its send is recognised and left out too. But if the
 * channel has fewer sends than receives, the missing sends are taken to be those of the first
 * receives that are dropped. Each of these is matched at once, with a send that is not written. */
static void drop_receive(merged_lane *l, const trk_batch *batch, const trk_event *ev, uint32_t pid)
{
    uint32_t location = trk_location(ev);
    trk_match_key channel = channel_of(trk_fields(batch, ev), pid, location);
    uint32_t unsent = trk_spill_map_get(&l->unsent, trk_channel_name(channel));
    uint64_t value = value_of(l, location);

    if (unsent < value >> ELG_VALUE_SHIFT && add_end(l, channel, TRK_SEND, location))
        unsent++;
    trk_spill_map_set(&l->unsent, trk_channel_name(channel),
                      value & ELG_LAST_RECEIVE ? CLOSED : unsent);
    thread_of(l, location)->receiving = false;
    thread_of(l, location)->message.serial++;
    l->encoder.lost[ELG_LOST_NO_SEND][trk_kind(ev)]++;
}

static bool is_join(const trk_event *ev)
{
    return trk_kind(ev) == TRK_EV_THREAD_JOIN || trk_kind(ev) == TRK_EV_OMP_JOIN;
}

static bool has_busy_workers(const merged_lane *l, uint32_t master)
{
    const trk_elg_writer *w = l->w;

    for (size_t lid = (size_t)w->lids[master] + 1; lid < w->threads.count; lid++) {
        uint32_t worker = w->threads.items[lid];
        if (w->pids[worker] != w->pids[master])
            break;
        if (l->encoder.threads[l->encoder.lane->slot_of[worker]].teams)
            return true;
    }
    return false;
}

/* False for an event that has to wait. */
static bool try_event(merged_lane *l, const trk_batch *batch, const trk_event *ev)
{
    if (is_join(ev) && has_busy_workers(l, trk_location(ev)))
        return false;
    if (!trk_has_envelope(trk_kind(ev))) {
        trk_elg_encode(&l->encoder, batch, ev, ev + 1);
        return true;
    }

    uint32_t pid = trk_elg_partner(l->w, ev, trk_fields(batch, ev));
    if (pid == TRK_NONE)
        l->encoder.lost[ELG_LOST_WHOLE][trk_kind(ev)]++;
    else if (trk_is_send(trk_kind(ev)))
        add_send(l, batch, ev, pid);
    else if (!add_receive(l, batch, ev, pid))
        return false;
    thread_of(l, trk_location(ev))->message.serial++;
    return true;
}

static void resume(merged_lane *l, uint32_t location)
{
    for (const trk_event *ev; (ev = recall(l, location)) && try_event(l, &l->recalled, ev);)
        release_first(l, location);
}

static void resume_woken(merged_lane *l)
{
    while (l->woken.count)
        resume(l, l->woken.items[--l->woken.count]);
}

/* Gets a location past the events that it waits at. On the first try it stops at an event whose
 * partner may yet come from another location that waits. */
static void give_up(merged_lane *l, uint32_t location, bool first_try)
{
    for (const trk_event *ev; (ev = recall(l, location));) {
        if (is_join(ev)) {
            if (first_try && has_busy_workers(l, location))
                return;
            trk_elg_encode(&l->encoder, &l->recalled, ev, ev + 1);
        } else {
            uint32_t pid = trk_elg_partner(l->w, ev, trk_fields(&l->recalled, ev));
            if (first_try && waits(l, l->w->masters.items[pid]))
                return;
            drop_receive(l, &l->recalled, ev, pid);
        }
        release_first(l, location);
        resume(l, location);
        resume_woken(l);
    }
}

static void end_instant(merged_lane *l)
{
    for (int first_try = 1; first_try >= 0; first_try--)
        for (size_t i = 0; i < l->waiting.count; i++)
            give_up(l, l->waiting.items[i], first_try);
    l->waiting.count = l->held_end = 0;
}

static void offer(merged_lane *l, const trk_batch *batch, const trk_event *ev)
{
    uint32_t location = trk_location(ev);

    if (l->waiting.count && ev->time > l->instant)
        end_instant(l);
    if (!waits(l, location)) {
        if (try_event(l, batch, ev)) {
            resume_woken(l);
            return;
        }
        l->instant = TRK_MAX(l->instant, ev->time);
        l->encoder.failed |= !trk_vec_push(&l->waiting, location);
    }
    hold(l, batch, ev);
}

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    merged_lane *l = lane->state;
    const trk_event *ev = batch->events, *end = ev + batch->count;

    while (ev < end) {
        const trk_event *first = ev;
        while (!l->waiting.count && ev < end && !trk_has_envelope(trk_kind(ev)) && !is_join(ev))
            ev++;
        trk_elg_encode(&l->encoder, batch, first, ev);
        if (ev < end)
            offer(l, batch, ev++);
    }
    TRK_TRY(trk_spill_check(&l->spill, lane->err));
    return trk_elg_encoder_check(&l->encoder);
}

static trk_status begin(trk_lane *lane)
{
    merged_file *m = lane->self;
    merged_lane *l = lane->state;

    l->w = m->w;
    TRK_TRY(trk_elg_encoder_init(&l->encoder, m->w, lane, 1));
    for (uint32_t slot = 0; slot < lane->count; slot++)
        l->encoder.threads[slot].file = &m->file;
    l->spill.room = lane->memory;
    l->matcher = trk_matcher_new(lane->defs, &l->spill);
    l->held = TRK_SPILL_ARRAY(&l->spill, uint64_t);
    l->unsent = TRK_SPILL_MAP(&l->spill);
    return TRK_OK;
}

static trk_status finish(trk_lane *lane)
{
    merged_file *m = lane->self;
    merged_lane *l = lane->state;

    end_instant(l);
    TRK_TRY(trk_spill_check(&l->spill, lane->err));
    trk_elg_drain(&l->encoder, &m->file);
    m->records = l->encoder.records;
    if (m->records > UINT32_MAX)
        return trk_fail(lane->err, TRK_E_UNSUPPORTED,
                        "%s: the trace has %" PRIu64 " records, and a merged file counts them in "
                        "32 bits; write an epik directory",
                        m->w->pipeline->name, m->records);
    return trk_elg_encoder_finish(&l->encoder);
}

static void end(trk_lane *lane)
{
    merged_lane *l = lane->state;

    trk_elg_encoder_free(&l->encoder);
    trk_matcher_free(&l->matcher);
    trk_spill_map_free(&l->unsent);
    trk_vec_free(&l->waiting);
    trk_vec_free(&l->woken);
    trk_spill_array_free(&l->held);
    trk_batch_free(&l->recalled);
    trk_vec_free(&l->words);
}

/* NUM_EVENTS precedes the events. A plain file gets it afterwards, and any other output from a
 * pass that only counts. */
static trk_status write_file(merged_file *m, trk_error *err)
{
    static const trk_stage_ops consumer = { .order = TRK_BY_TIME,
                                            .lane_size = sizeof(merged_lane),
                                            .slot_size = sizeof(thread),
                                            .begin = begin,
                                            .batch = take_batch,
                                            .finish = finish,
                                            .end = end };
    trk_output *out = m->w->out;
    trk_buf *buf = &m->file.buf;
    bool plain = !out->stream && !out->request.codec;

    if (!plain) {
        TRK_TRY(trk_pipeline_survey(m->w->pipeline, &consumer, m, err));
        m->file = (trk_elg_event_file){ .buf = *buf };
    }
    trk_elg_put_header(buf);
    trk_elg_put_definitions(m->w, buf);
    trk_elg_emit_def(buf, ELG_NUM_EVENTS, m->records);

    uint64_t count_at = buf->len - 4;
    char count[8];
    trk_elg_emit_def(buf, ELG_LAST_DEF, 0);
    TRK_TRY(trk_output_create(out, NULL, &m->file.sink, err));
    TRK_TRY(trk_pipeline_run(m->w->pipeline, &consumer, m, err));
    trk_store(count, m->records, 4);
    if (plain)
        TRK_TRY(trk_file_write(&m->file.sink.file, count_at, count, 4, err));
    return trk_sink_finish(&m->file.sink, err);
}

trk_status trk_elg_write_merged(trk_elg_writer *w, trk_error *err)
{
    merged_file m = { .w = w };
    trk_status st = write_file(&m, err);

    trk_sink_close(&m.file.sink);
    trk_buf_free(&m.file.buf);
    return st;
}
