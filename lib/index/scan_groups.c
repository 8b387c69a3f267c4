/* The part of the scan that sees the grouped events of each process. The events of a group that
 * spans slabs become entries, and each operation is counted. */
#include "lib/index/scan.h"
#include "lib/match/groups.h"
#include "lib/match/requests.h"

typedef struct {
    uint32_t next, slab;
    trk_event event;
    uint64_t number;
    uint64_t fields[TRK_COLL_REQUEST + 1];
} held_event;

/* Most requests complete in the slab in which they were posted. Such a one waits here, by a hash
 * of its id, and never becomes a group. */
typedef struct {
    held_event posting; /* its kind is 0 if there is none */
    uint64_t groups;    /* the open groups of requests with this hash */
} waiting_request;

enum { WAITING_REQUESTS = 64 };

typedef struct {
    trk_scan *scan;
    trk_spill spill;
    trk_entry_writer out;
    trk_operation_counter operations;
    trk_event_groups groups; /* the user word of one is its first held event << 32 | its last */
    trk_pool held;
    uint64_t open[TRK_FAMILY_COUNT]; /* how many of those groups a family has */
    uint32_t slab;
    uint64_t next_start;
    bool incomplete, unsettled;
    waiting_request waiting[WAITING_REQUESTS];
} scanned_process;

static waiting_request *waiting_for(scanned_process *p, uint64_t request)
{
    return &p->waiting[request * 0x9e3779b97f4a7c15 >> 58];
}

static TRK_ALWAYS_INLINE void count_message(scanned_process *p, const trk_event *ev,
                                            const uint64_t *fields, uint32_t first, uint32_t last)
{
    trk_part_of_series part = { trk_location(ev),
                                trk_is_send(trk_kind(ev)) ? TRK_EV_MPI_SEND : TRK_EV_MPI_RECV,
                                (uint32_t)fields[TRK_MSG_COMM],
                                (uint32_t)fields[TRK_MSG_PEER],
                                first,
                                last };

    trk_count_operation(&p->operations, &part, (uint32_t)fields[TRK_MSG_TAG]);
}

/* Counts the operation that an event describes, if any. */
static void count_event(scanned_process *p, const trk_event *ev, const uint64_t *fields,
                        uint32_t first, uint32_t last)
{
    trk_event_kind kind = trk_kind(ev);
    trk_part_of_series part = { trk_location(ev), kind, .first = first, .last = last };

    if (trk_has_envelope(kind)) {
        count_message(p, ev, fields, first, last);
    } else if (trk_ends_collective(kind)) {
        part.comm = (uint32_t)fields[TRK_COLL_COMM + (kind == TRK_EV_RMA_COLLECTIVE_END)];
        trk_count_operation(&p->operations, &part, 0);
    } else if (kind == TRK_EV_THREAD_TEAM_BEGIN) {
        part.kind = TRK_EV_THREAD_TEAM_END;
        part.comm = (uint32_t)fields[0];
        trk_count_operation(&p->operations, &part, 0);
    }
}

static void write_held(scanned_process *p, const held_event *h, uint32_t first, uint32_t last)
{
    uint32_t location = trk_location(&h->event);
    trk_entry e = { TRK_ENTRY_EVENT,
                    (uint8_t)trk_kind(&h->event),
                    p->scan->input->input.stream_of[location],
                    location,
                    h->slab,
                    first,
                    last,
                    h->event.time,
                    .number = h->number };

    trk_write_event_entry(&p->out, e, h->fields, trk_schema_fixed_words(&trk_event_schema[e.kind]));
}

/* Whether the output depends on the end of a group that has an event in this slab. It never does
 * for a thread team, which the window closes itself. */
static bool awaits_end(const trk_event_group *group, uint32_t slab)
{
    bool affects_others =
        group->family <= TRK_FAMILY_RMA_COLLECTIVE || group->family == TRK_FAMILY_TASK;

    return group->family != TRK_FAMILY_TEAM &&
           (slab == TRK_WINDOW_SLAB || (slab < TRK_WINDOW_SLAB && affects_others));
}

/* The events of threads and lifetimes are matched by name, so their entries span all slabs. Task
 * switches need no entries, since a window drops those outside it. */
static void end_group(scanned_process *p, const trk_event_group *group, uint32_t last)
{
    bool by_name = group->family == TRK_FAMILY_THREAD ||
                   (group->key_count && group->family != TRK_FAMILY_TEAM);
    uint32_t at = (uint32_t)(group->user >> 32);
    uint32_t first = ((const held_event *)trk_pool_at(&p->held, at))->slab;

    p->open[group->family]--;
    if (group->family == TRK_FAMILY_REQUEST && group->opener)
        waiting_for(p, group->name.low)->groups--;
    while (at && !p->spill.failed) {
        held_event h = *(const held_event *)trk_pool_at(&p->held, at);
        if (group->last_kind != TRK_EV_MPI_REQUEST_CANCELLED)
            count_event(p, &h.event, h.fields, first, last);
        if ((by_name || first != last) && !trk_is_task_switch(trk_kind(&h.event)))
            write_held(p, &h, by_name ? 0 : first, by_name ? TRK_ENDLESS : last);
        p->unsettled |= (by_name && h.slab == TRK_WINDOW_SLAB) ||
                        (last == TRK_ENDLESS && awaits_end(group, h.slab));
        trk_pool_give(&p->held, at);
        at = h.next;
    }
}

static void note_lifetime(const trk_lane *lane, const trk_event_group *group)
{
    const struct trk_scan_findings *found = lane->results;
    bool is_window = group->family == TRK_FAMILY_WINDOW;

    if ((is_window || group->family == TRK_FAMILY_COMM) && group->key_count &&
        group->keys[0].comm < trk_defs_count(lane->defs, is_window ? TRK_RMA_WINS : TRK_COMMS))
        trk_set_flag(&found->has_lifetime[is_window][group->keys[0].comm]);
}

static void add_to_group(const trk_lane *lane, const held_event *h)
{
    scanned_process *p = lane->state;
    uint64_t words[1 + TRK_COUNT(h->fields)] = { 0 };
    trk_event ev = { h->event.time, h->event.head, 0 };

    memcpy(words + 1, h->fields, sizeof h->fields);

    trk_event_group *group = trk_groups_take(&p->groups, &(trk_batch){ .arena.items = words }, &ev);
    if (group) {
        uint32_t at = trk_pool_take(&p->held);
        *(held_event *)trk_pool_at(&p->held, at) = *h;
        if (!group->is_new)
            ((held_event *)trk_pool_at(&p->held, (uint32_t)group->user))->next = at;
        group->user = (group->is_new ? at : group->user >> 32) << 32 | at;
        p->open[group->family] += group->is_new;
        if (group->is_new && group->family == TRK_FAMILY_REQUEST && group->opener)
            waiting_for(p, group->name.low)->groups++;
        p->incomplete |= trk_is_late_transfer(group) || trk_is_closed_wrongly(group);
        note_lifetime(lane, group);
    }
    for (const trk_event_group *ended; (ended = trk_groups_next(&p->groups));)
        end_group(p, ended, p->slab);
}

static void stop_waiting(const trk_lane *lane, waiting_request *w)
{
    if (trk_kind(&w->posting.event))
        add_to_group(lane, &w->posting);
    w->posting.event.head = 0;
}

static void stop_all_waiting(const trk_lane *lane)
{
    for (size_t i = 0; i < WAITING_REQUESTS; i++)
        stop_waiting(lane, &((scanned_process *)lane->state)->waiting[i]);
}

static size_t request_field(trk_event_kind kind)
{
    return (size_t)__builtin_ctz(trk_event_schema[kind].group.key);
}

/* Takes an event of a request. Returns false if the caller has to add it to a group. */
static bool take_request(const trk_lane *lane, const trk_event *ev, const uint64_t *fields,
                         uint64_t number)
{
    scanned_process *p = lane->state;
    trk_event_kind kind = trk_kind(ev);
    uint64_t request = fields[request_field(kind)];
    waiting_request *w = waiting_for(p, trk_hash_u64(0) ^ request);
    held_event *posting = &w->posting;
    trk_event_kind opener = trk_event_schema[kind].opener;

    if ((kind == TRK_EV_MPI_IRECV || kind == TRK_EV_MPI_ISEND_COMPLETE) &&
        posting->event.head == (trk_event_head(trk_location(ev), opener) | TRK_WIDE) &&
        posting->fields[request_field(opener)] == request) {
        if (kind == TRK_EV_MPI_IRECV)
            count_message(p, ev, fields, p->slab, p->slab);
        else
            count_message(p, &posting->event, posting->fields, p->slab, p->slab);
        posting->event.head = 0;
        return true;
    }
    stop_waiting(lane, w);
    if (w->groups || (kind != TRK_EV_MPI_ISEND && kind != TRK_EV_MPI_IRECV_REQUEST))
        return false;
    posting->slab = p->slab;
    posting->event = *ev;
    posting->number = number;
    if (kind == TRK_EV_MPI_ISEND)
        memcpy(posting->fields, fields, (TRK_MSG_REQUEST + 1) * sizeof *fields);
    else
        posting->fields[0] = request;
    return true;
}

/* Whether two events in a row are a whole group, which then needs no look-up. */
static bool is_whole_group(const scanned_process *p, const trk_batch *batch, const trk_event *ev)
{
    trk_action opens = trk_event_schema[trk_kind(ev)].group;
    trk_action closes = trk_event_schema[trk_kind(ev + 1)].group;
    unsigned families = 1 << TRK_FAMILY_COLLECTIVE | 1 << TRK_FAMILY_RMA_COLLECTIVE |
                        1 << TRK_FAMILY_RMA_TRANSFER | 1 << TRK_FAMILY_LOCK |
                        1 << TRK_FAMILY_IO_OPERATION;
    unsigned a = opens.key, b = closes.key;

    if (opens.effect != TRK_OPENS || closes.effect != TRK_CLOSES || opens.family != closes.family ||
        !(families >> opens.family & 1) || p->open[opens.family] ||
        trk_location(ev) != trk_location(ev + 1) || ev[1].time >= p->next_start)
        return false;
    for (; a && b; a &= a - 1, b &= b - 1)
        if (trk_fields(batch, ev)[__builtin_ctz(a)] != trk_fields(batch, ev + 1)[__builtin_ctz(b)])
            return false;
    return a == b;
}

/* A slot is the number of its location's events so far. */
static trk_status scan_groups(trk_lane *lane, trk_batch *batch)
{
    scanned_process *p = lane->state;

    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        const uint64_t *fields = trk_fields(batch, ev);
        trk_event_kind kind = trk_kind(ev);
        uint64_t number =
            trk_entry_number(((uint64_t *)lane->slots)[trk_slot(lane, ev)]++, TRK_GROUPED_RANK);
        if (TRK_UNLIKELY(ev->time >= p->next_start)) {
            stop_all_waiting(lane);
            trk_flush_operations(&p->operations);
            p->slab = trk_slab_at(p->scan->slabs, ev->time);
            p->next_start = trk_slab_start(p->scan->slabs, p->slab + 1);
        }
        if (kind == TRK_EV_MPI_SEND || kind == TRK_EV_MPI_RECV) {
            count_message(p, ev, fields, p->slab, p->slab);
        } else if (!trk_is_request(kind) && ev + 1 < end && is_whole_group(p, batch, ev)) {
            ((uint64_t *)lane->slots)[trk_slot(lane, ev++)]++;
            count_event(p, ev, trk_fields(batch, ev), p->slab, p->slab);
        } else if (!trk_is_request(kind) || !take_request(lane, ev, fields, number)) {
            held_event h = { .slab = p->slab, .event = *ev, .number = number };
            memcpy(h.fields, fields,
                   TRK_MIN((uint32_t)fields[-1], TRK_COUNT(h.fields)) * sizeof *fields);
            add_to_group(lane, &h);
        }
    }
    return trk_spill_check(&p->spill, lane->err);
}

static trk_status begin_process(trk_lane *lane)
{
    scanned_process *p = lane->state;

    p->scan = lane->self;
    p->spill.room = lane->memory;
    p->out = (trk_entry_writer){ .to = &p->scan->entries, .spill = &p->spill };
    p->operations = (trk_operation_counter){ .scan = p->scan, .spill = &p->spill };
    p->groups = trk_groups_new(lane->defs, lane->count, lane->slot_of, &p->spill);
    p->held = TRK_POOL(&p->spill, held_event);
    return TRK_OK;
}

static trk_status finish_process(trk_lane *lane)
{
    scanned_process *p = lane->state;

    stop_all_waiting(lane);
    trk_groups_finish(&p->groups);
    for (const trk_event_group *open; (open = trk_groups_next(&p->groups));)
        end_group(p, open, TRK_ENDLESS);
    trk_flush_operations(&p->operations);
    if (p->incomplete)
        trk_write_entry(&p->out, (trk_entry){ .type = TRK_ENTRY_INCOMPLETE });
    if (p->unsettled && p->scan->horizon != UINT64_MAX)
        trk_write_entry(&p->out, (trk_entry){ .type = TRK_ENTRY_UNSETTLED });
    return trk_entry_writer_flush(&p->out, lane->err);
}

static void end_process(trk_lane *lane)
{
    scanned_process *p = lane->state;

    trk_entry_writer_free(&p->out);
    trk_operation_counter_free(&p->operations);
    trk_groups_free(&p->groups);
    trk_pool_free(&p->held);
}

static const trk_reduction reductions[] = {
    TRK_REDUCE_BY(TRK_COMMS, TRK_UNION, struct trk_scan_findings, has_lifetime[0]),
    TRK_REDUCE_BY(TRK_RMA_WINS, TRK_UNION, struct trk_scan_findings, has_lifetime[1]),
    { 0 },
};

const trk_stage_ops trk_group_scan = { .order = TRK_BY_PROCESS,
                                       .lane_size = sizeof(scanned_process),
                                       .slot_size = sizeof(uint64_t),
                                       .results = TRK_RESULTS(trk_scan, found, reductions),
                                       .begin = begin_process,
                                       .batch = scan_groups,
                                       .finish = finish_process,
                                       .end = end_process };
