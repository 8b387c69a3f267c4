/* The merged file, in which every receive needs an earlier send.
 *
 * At equal times the merge may bring the receive first. Its location then waits, with its further
 * events, until the send comes or the instant ends. A receive that is still alone is left out. So
 * is its send, if that would otherwise go to a later receive. A join waits in the same way for
 * the threads of its team. */
#include <inttypes.h>

#include "formats/epilog/encoder.h"

/* Messages in a row from one thread. */
typedef struct {
    uint32_t location;
    uint64_t count;
} send_run;

typedef struct {
    trk_counts seen;
    uint64_t owed;           /* sends yet to come whose receives were left out */
    TRK_VEC(send_run) sends; /* written and not received, from `first` on */
    size_t first;
} flow;

/* The events of a location from the one that waits. */
typedef struct {
    trk_batch events;
    size_t next;
} backlog;

typedef struct {
    const trk_elg_writer *w;
    trk_elg_event_file file;
    uint64_t records; /* of the last pass */
} merged_file;

typedef struct {
    const trk_elg_writer *w;
    trk_elg_encoder encoder;
    flow *flows;       /* by channel */
    backlog *backlogs; /* by location */
    uint64_t instant;  /* in which locations wait */
    trk_u32_vec waiting, woken;
} merged_lane;

static bool waits(const merged_lane *l, uint32_t location)
{
    return l->backlogs[location].events.count > 0;
}

static void queue_send(merged_lane *l, flow *f, uint32_t location)
{
    size_t count = f->sends.count;

    if (count && f->sends.items[count - 1].location == location)
        f->sends.items[count - 1].count++;
    else
        l->encoder.failed |= !trk_vec_push(&f->sends, (send_run){ location, 1 });
}

static uint32_t take_send(flow *f)
{
    uint32_t location = f->sends.items[f->first].location;

    f->first += --f->sends.items[f->first].count == 0;
    if (f->first == f->sends.count) {
        trk_vec_free(&f->sends);
        f->first = 0;
    }
    return location;
}

/* EXPERT matches by location, so each end has to name the very thread of the other. */
static void add_send(merged_lane *l, const trk_batch *batch, const trk_event *ev, uint32_t number,
                     uint32_t pid)
{
    flow *f = &l->flows[number];
    uint32_t receiver = l->w->receivers.items[number];
    bool expected = f->seen.of[TRK_RECEIVE] < l->w->channels.counts.items[number].of[TRK_RECEIVE];

    f->seen.of[TRK_SEND]++;
    if (f->owed && expected) {
        f->owed--;
        trk_elg_lose(&l->encoder, ELG_LOST_NO_RECEIVE, trk_kind(ev));
        return;
    }
    trk_elg_encode_message(&l->encoder, batch, ev,
                           receiver == TRK_NONE ? l->w->masters.items[pid] : receiver);
    if (!expected)
        return;
    queue_send(l, f, trk_location(ev));
    if (waits(l, receiver))
        l->encoder.failed |= !trk_vec_push(&l->woken, receiver);
}

/* A send is owed only if enough are left for this receive and all later ones. Otherwise its own was
 * never recorded. */
static void drop_receive(merged_lane *l, const trk_event *ev, uint32_t number, trk_elg_loss why)
{
    flow *f = &l->flows[number];
    trk_counts all = l->w->channels.counts.items[number];
    uint64_t receives = all.of[TRK_RECEIVE] - f->seen.of[TRK_RECEIVE]++;

    if (f->sends.count)
        take_send(f);
    else
        f->owed += all.of[TRK_SEND] - f->seen.of[TRK_SEND] >= f->owed + receives;
    trk_elg_lose(&l->encoder, why, trk_kind(ev));
}

/* The number of an event's channel, or TRK_NONE. */
static uint32_t find_channel(const merged_lane *l, const trk_batch *batch, const trk_event *ev,
                             trk_channel *channel)
{
    if (!trk_elg_channel(l->w, batch, ev, channel))
        return TRK_NONE;
    return trk_intern_find(&l->w->channels.keys, channel, sizeof *channel);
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
    trk_channel channel;

    if (is_join(ev) && has_busy_workers(l, trk_location(ev)))
        return false;
    if (!trk_has_envelope(trk_kind(ev))) {
        trk_elg_encode(&l->encoder, batch, ev, ev + 1);
        return true;
    }

    uint32_t number = find_channel(l, batch, ev, &channel);
    if (number == TRK_NONE) {
        trk_elg_lose(&l->encoder, ELG_LOST_WHOLE, trk_kind(ev));
    } else if (trk_is_send(trk_kind(ev))) {
        add_send(l, batch, ev, number, channel.receiver);
    } else if (trk_location(ev) != l->w->receivers.items[number]) {
        drop_receive(l, ev, number, ELG_LOST_OTHER_THREAD);
    } else if (l->flows[number].sends.count) {
        l->flows[number].seen.of[TRK_RECEIVE]++;
        trk_elg_encode_message(&l->encoder, batch, ev, take_send(&l->flows[number]));
    } else {
        return false;
    }
    return true;
}

static void resume(merged_lane *l, uint32_t location)
{
    backlog *b = &l->backlogs[location];

    while (b->next < b->events.count && try_event(l, &b->events, &b->events.events[b->next]))
        b->next++;
    if (b->next == b->events.count) {
        trk_batch_free(&b->events);
        b->next = 0;
    }
}

static void resume_woken(merged_lane *l)
{
    while (l->woken.count)
        resume(l, l->woken.items[--l->woken.count]);
}

/* Gets a location past the event that it waits at. If it is patient, it fails where the send may
 * yet come from a location that waits too. */
static bool force(merged_lane *l, const trk_batch *batch, const trk_event *ev, bool patient)
{
    trk_channel channel;

    if (is_join(ev)) {
        if (patient && has_busy_workers(l, trk_location(ev)))
            return false;
        trk_elg_encode(&l->encoder, batch, ev, ev + 1);
        return true;
    }

    uint32_t number = find_channel(l, batch, ev, &channel);
    if (patient && waits(l, l->w->masters.items[channel.sender]))
        return false;
    drop_receive(l, ev, number, ELG_LOST_NO_SEND);
    return true;
}

static void give_up(merged_lane *l, uint32_t location, bool patient)
{
    backlog *b = &l->backlogs[location];

    while (waits(l, location) && force(l, &b->events, &b->events.events[b->next], patient)) {
        b->next++;
        resume(l, location);
        resume_woken(l);
    }
}

static void end_instant(merged_lane *l)
{
    for (int patient = 1; patient >= 0; patient--)
        for (size_t i = 0; i < l->waiting.count; i++)
            give_up(l, l->waiting.items[i], patient);
    l->waiting.count = 0;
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
    trk_batch_copy(&l->backlogs[location].events, batch, ev);
    l->encoder.failed |= l->backlogs[location].events.failed;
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
    return trk_elg_encoder_check(&l->encoder, lane->err);
}

static trk_status begin(trk_lane *lane)
{
    merged_file *m = lane->self;
    merged_lane *l = lane->state;

    l->w = m->w;
    TRK_TRY(trk_elg_encoder_init(&l->encoder, m->w, lane, 1, lane->err));
    for (uint32_t slot = 0; slot < lane->count; slot++)
        l->encoder.threads[slot].file = &m->file;
    l->flows = trk_zeroed(m->w->receivers.count, sizeof *l->flows);
    l->backlogs = trk_zeroed(trk_defs_count(m->w->defs, TRK_LOCATIONS), sizeof *l->backlogs);
    return l->flows && l->backlogs ? TRK_OK : trk_fail_memory(lane->err);
}

static trk_status finish(trk_lane *lane)
{
    merged_file *m = lane->self;
    merged_lane *l = lane->state;

    end_instant(l);
    trk_elg_drain(&l->encoder, &m->file);
    m->records = l->encoder.records;
    if (m->records > UINT32_MAX)
        return trk_fail(lane->err, TRK_E_UNSUPPORTED,
                        "%s: the trace has %" PRIu64 " records, and a merged file counts them in "
                        "32 bits; write an epik directory",
                        m->w->pipeline->name, m->records);
    return trk_elg_encoder_finish(&l->encoder, lane->err);
}

static void end(trk_lane *lane)
{
    const trk_elg_writer *w = ((merged_file *)lane->self)->w;
    merged_lane *l = lane->state;

    for (size_t i = 0; l->flows && i < w->receivers.count; i++)
        trk_vec_free(&l->flows[i].sends);
    for (uint32_t i = 0; l->backlogs && i < trk_defs_count(w->defs, TRK_LOCATIONS); i++)
        trk_batch_free(&l->backlogs[i].events);
    trk_elg_encoder_free(&l->encoder);
    trk_vec_free(&l->waiting);
    trk_vec_free(&l->woken);
    free(l->flows);
    free(l->backlogs);
}

/* NUM_EVENTS precedes the events. A plain file gets it afterwards, and any other output from a
 * pass that only counts. */
static trk_status write_file(merged_file *m, trk_error *err)
{
    static const trk_stage_ops consumer = { .order = TRK_BY_TIME,
                                            .lane_size = sizeof(merged_lane),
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
