/* Each part follows the groups and requests of its processes. The part that matches a series (see
 * parallel.h) answers those that have sent to it, once the set is complete. */
#include "lib/match/crossing.h"

#include "lib/base/thread_pool.h"
#include "lib/match/groups.h"

/* A reader loads all crossing events of a window at once, so an index is of no use with more. */
enum { MOST_HELD = 1 << 17, MOST_HELD_PER_LOCATION = 64 };

/* Fewer operations are not worth waking a thread for. */
enum { OPERATIONS_PER_THREAD = 1024 };

typedef struct {
    trk_event event;
    uint64_t fields[TRK_COLL_REQUEST + 1];
} event_copy;

/* Most sets end in the batch where they begin, so an event is copied only when its batch ends. */
typedef struct {
    uint32_t next;
    uint32_t copy; /* 0 until then, and TRK_NONE once it is released */
    uint64_t number;
} held_event;

/* The events of one group. Its number is the user word of the group and of its operation. */
typedef struct {
    uint32_t first, last;
    uint64_t first_slab;
    bool in_matcher; /* so its set is complete when a match has it, and not when its group ends */
} event_list;

typedef struct {
    uint32_t list;
    uint64_t first_slab; /* of its set */
} answer;

typedef TRK_VEC(answer) answer_vec;

typedef struct {
    trk_spill *spill;       /* of the same part of the matcher */
    trk_requests *requests; /* likewise */
    trk_event_groups groups;
    trk_pool events, copies, lists;
    trk_excerpt found;
    answer_vec answers[TRK_MOST_MATCH_PARTS]; /* by the part that they are for */
    trk_crossing *whole;
    uint64_t held, sent;
    bool given_up, lacks_copies;
    char padding[64]; /* so that no two threads write to one cache line */
} part;

struct trk_crossing {
    part parts[TRK_MOST_MATCH_PARTS];
    trk_parallel_matcher parallel;
    trk_excerpt *found;
    const trk_batch *batch;
    uint64_t slab, first_number; /* of the batch and its first event */
    uint64_t most_held;
    bool given_up;
    uint32_t slot_of[]; /* all 0, since the serials of groups are of no use here */
};

void trk_excerpt_drain(trk_excerpt *to, trk_excerpt *from)
{
    to->events.failed |= from->events.failed;
    for (size_t i = 0; i < from->events.count && !to->events.failed; i++) {
        trk_batch_copy(&to->events, &from->events, &from->events.events[i]);
        trk_excerpt_span(to, from->spans.items[i]);
    }
    trk_excerpt_clear(from);
}

static event_list *list_at(part *p, uint64_t number)
{
    return trk_pool_at(&p->lists, (uint32_t)number);
}

static size_t field_words(trk_event_kind kind)
{
    return trk_schema_fixed_words(&trk_event_schema[kind]);
}

static event_copy copy_of(part *p, const held_event *h)
{
    if (h->copy)
        return *(const event_copy *)trk_pool_at(&p->copies, h->copy);

    const trk_batch *batch = p->whole->batch;
    event_copy copy = { .event = batch->events[h->number - p->whole->first_number] };
    memcpy(copy.fields, trk_fields(batch, &copy.event),
           field_words(trk_kind(&copy.event)) * sizeof *copy.fields);
    return copy;
}

static void keep_copy(part *p, held_event *h)
{
    event_copy copy = copy_of(p, h);

    h->copy = trk_pool_take(&p->copies);
    *(event_copy *)trk_pool_at(&p->copies, h->copy) = copy;
}

/* Lets the events of a group go, to the excerpt if their set spans slabs. */
static void release(part *p, uint64_t list, trk_slab_span span)
{
    for (uint32_t at = list_at(p, list)->first, next; at && !p->spill->failed; at = next) {
        held_event *h = trk_pool_at(&p->events, at);
        if (span.first_slab != span.last_slab) {
            event_copy copy = copy_of(p, h);
            trk_event_kind kind = trk_kind(&copy.event);
            trk_batch_add(&p->found.events, copy.event.time, trk_location(&copy.event), kind,
                          (trk_payload){ copy.fields, field_words(kind), NULL, 0 });
            span.number = h->number;
            trk_excerpt_span(&p->found, span);
        }
        if (h->copy)
            trk_pool_give(&p->copies, h->copy);
        h->copy = TRK_NONE;
        next = h->next;
        trk_pool_give(&p->events, at);
        p->held--;
    }
    trk_pool_give(&p->lists, (uint32_t)list);
}

/* The user words of an operation that has been sent. */
enum { SENT_PART_AND_LIST, SENT_FIRST_SLAB };

static void send_operation(part *p, const trk_operation *o)
{
    uint64_t list = o->user[o->user[TRK_POSTING] ? TRK_POSTING : TRK_COMPLETION];
    unsigned index = (unsigned)(p - p->whole->parts);
    trk_sent_operation *sent = trk_parallel_send(&p->whole->parallel, index, o);

    if (!sent)
        return;
    sent->operation.user[SENT_PART_AND_LIST] = (uint64_t)index << 32 | list;
    sent->operation.user[SENT_FIRST_SLAB] = list_at(p, list)->first_slab;
    p->sent++;
}

/* The events of threads and of lifetimes go by name, so they belong to every slab. */
static void end_group(part *p, const trk_event_group *group)
{
    const event_list *list = list_at(p, group->user);

    if (group->family == TRK_FAMILY_TEAM && group->key_count)
        send_operation(p, &(trk_operation){ .user = { group->user },
                                            .state = TRK_OPERATION_DONE,
                                            .key = group->keys[0],
                                            .ordinal = group->team_ordinal });
    else if (group->family == TRK_FAMILY_THREAD || group->key_count)
        release(p, group->user, (trk_slab_span){ .last_slab = UINT64_MAX });
    else if (!list->in_matcher)
        release(p, group->user, (trk_slab_span){ 0, list->first_slab, p->whole->slab });
}

static void pass_on(part *p)
{
    for (const trk_event_group *group; (group = trk_groups_next(&p->groups));)
        end_group(p, group);
    for (const trk_operation *o; (o = trk_requests_next(p->requests));)
        send_operation(p, o);
}

static void hold(part *p, trk_event_group *group, const trk_event *ev)
{
    const trk_batch *batch = p->whole->batch;
    uint32_t at = trk_pool_take(&p->events);
    held_event *h = trk_pool_at(&p->events, at);

    *h = (held_event){ .number = p->whole->first_number + (size_t)(ev - batch->events) };
    /* After a short batch, the search for what is still held would take longer than the batch. */
    if (batch->count < p->events.highest)
        keep_copy(p, h);
    else
        p->lacks_copies = true;
    p->held++;
    if (group->is_new) {
        group->user = trk_pool_take(&p->lists);
        *list_at(p, group->user) = (event_list){ at, at, p->whole->slab, false };
    } else {
        event_list *list = list_at(p, group->user);
        ((held_event *)trk_pool_at(&p->events, list->last))->next = at;
        list->last = at;
    }
}

void trk_crossing_take(trk_crossing *c, unsigned index, const trk_event *ev)
{
    const trk_batch *batch = c->batch;
    part *p = &c->parts[index];

    if (c->given_up || p->given_up)
        return;

    trk_event_group *group = trk_groups_take(&p->groups, batch, ev);
    p->given_up = group && (trk_is_late_transfer(group) || trk_is_closed_wrongly(group));
    if (p->given_up)
        return;
    if (group) {
        hold(p, group, ev);
        if (trk_is_operation(trk_kind(ev)) &&
            trk_requests_take(p->requests, batch, ev, group->user))
            list_at(p, group->user)->in_matcher = true;
    }
    pass_on(p);
}

static void answer_match(part *p, const trk_match *match)
{
    uint64_t first_slab = UINT64_MAX;

    for (size_t i = 0; i < match->count; i++)
        first_slab = TRK_MIN(first_slab, match->parts[i].user[SENT_FIRST_SLAB]);
    for (size_t i = 0; i < match->count; i++) {
        uint64_t word = match->parts[i].user[SENT_PART_AND_LIST];
        if (!trk_vec_push(&p->answers[word >> 32], (answer){ (uint32_t)word, first_slab }))
            trk_spill_expect(p->spill, false);
    }
}

static void match_operation(void *self, unsigned index, trk_sent_operation *sent)
{
    trk_crossing *c = self;
    const trk_match *match = trk_matcher_add(&c->parallel.parts[index].matcher, &sent->operation);

    if (match)
        answer_match(&c->parts[index], match);
}

static void take_answers(void *shared, unsigned index)
{
    trk_crossing *c = shared;
    part *p = &c->parts[index];

    for (part *from = c->parts; from < c->parts + c->parallel.count; from++) {
        answer_vec given = from->answers[index];
        for (size_t i = 0; i < given.count; i++)
            release(p, given.items[i].list,
                    (trk_slab_span){ 0, given.items[i].first_slab, p->whole->slab });
        from->answers[index].count = 0;
    }
}

trk_crossing *trk_crossing_new(const trk_defs *defs, unsigned parts, size_t memory,
                               trk_excerpt *found)
{
    static const trk_parallel_ops ops = { .match = match_operation };
    uint32_t locations = trk_defs_count(defs, TRK_LOCATIONS);
    trk_crossing *c = calloc(1, sizeof *c + locations * sizeof *c->slot_of);

    if (!c || !trk_parallel_init(&c->parallel, defs, parts, memory / parts, &ops, c)) {
        trk_crossing_free(c);
        return NULL;
    }
    for (unsigned index = 0; index < parts; index++) {
        trk_match_part *matching = &c->parallel.parts[index];
        trk_spill *spill = &matching->spill;
        matching->matcher.numbered_channels /= parts;
        c->parts[index] = (part){ .spill = spill,
                                  .requests = &matching->matcher.requests,
                                  .groups = trk_groups_new(defs, 1, c->slot_of, spill),
                                  .events = TRK_POOL(spill, held_event),
                                  .copies = TRK_POOL(spill, event_copy),
                                  .lists = TRK_POOL(spill, event_list),
                                  .whole = c };
    }
    c->found = found;
    c->most_held = MOST_HELD + (uint64_t)MOST_HELD_PER_LOCATION * locations;
    return c;
}

trk_status trk_crossing_check(const trk_crossing *c, trk_error *err)
{
    TRK_TRY(trk_parallel_check(&c->parallel, err));
    return c->found->events.failed ? trk_fail_memory(err) : TRK_OK;
}

void trk_crossing_settle(trk_crossing *c)
{
    uint64_t sent = 0, held = 0;

    for (part *p = c->parts; p < c->parts + c->parallel.count; p++) {
        sent += p->sent;
        p->sent = 0;
    }
    trk_parallel_match(&c->parallel, sent / OPERATIONS_PER_THREAD);
    trk_run_tasks(c->parallel.count, sent / OPERATIONS_PER_THREAD, take_answers, c);
    for (part *p = c->parts; p < c->parts + c->parallel.count; p++) {
        trk_excerpt_drain(c->found, &p->found);
        c->given_up |= p->given_up;
        held += p->held;
    }
    c->given_up |= held > c->most_held;
}

void trk_crossing_begin_batch(trk_crossing *c, const trk_batch *batch)
{
    c->batch = batch;
}

void trk_crossing_end_batch(trk_crossing *c)
{
    trk_crossing_settle(c);
    for (part *p = c->parts; p < c->parts + c->parallel.count; p++) {
        for (uint32_t at = 1; p->lacks_copies && at <= p->events.highest && !p->spill->failed;
             at++) {
            held_event *h = trk_pool_at(&p->events, at);
            if (!h->copy)
                keep_copy(p, h);
        }
        p->lacks_copies = false;
    }
    c->first_number += c->batch->count;
}

void trk_crossing_end_slab(trk_crossing *c)
{
    c->slab++;
}

/* Events that lack their partners are often many. In the order of their locations they compress. */
static void sort_by_location(trk_excerpt *excerpt)
{
    trk_excerpt sorted = { .events.failed = excerpt->events.failed };
    size_t count = sorted.events.failed ? 0 : excerpt->events.count;
    trk_sort_key *keys = trk_zeroed(count, sizeof *keys);

    sorted.events.failed |= !keys;
    for (size_t i = 0; keys && i < count; i++)
        keys[i] = (trk_sort_key){ (uint64_t)trk_location(&excerpt->events.events[i]) << 41 |
                                      excerpt->spans.items[i].number,
                                  i };
    if (keys)
        qsort(keys, count, sizeof *keys, trk_compare_keys);
    for (size_t i = 0; keys && i < count; i++) {
        trk_batch_copy(&sorted.events, &excerpt->events, &excerpt->events.events[keys[i].index]);
        trk_excerpt_span(&sorted, excerpt->spans.items[keys[i].index]);
    }
    free(keys);
    trk_excerpt_free(excerpt);
    *excerpt = sorted;
}

bool trk_crossing_finish(trk_crossing *c)
{
    if (c->given_up)
        return false;
    for (part *p = c->parts; p < c->parts + c->parallel.count; p++) {
        trk_groups_finish(&p->groups);
        trk_requests_abandon(p->requests);
        pass_on(p);
    }
    trk_parallel_match(&c->parallel, 1);
    for (const trk_match *match; (match = trk_parallel_next_unmatched(&c->parallel));)
        answer_match(&c->parts[c->parallel.drained], match);
    trk_crossing_settle(c);
    sort_by_location(c->found);
    return true;
}

void trk_crossing_free(trk_crossing *c)
{
    if (!c)
        return;
    for (part *p = c->parts; p < c->parts + c->parallel.count; p++) {
        trk_groups_free(&p->groups);
        trk_pool_free(&p->events);
        trk_pool_free(&p->copies);
        trk_pool_free(&p->lists);
        trk_excerpt_free(&p->found);
        for (unsigned i = 0; i < c->parallel.count; i++)
            trk_vec_free(&p->answers[i]);
    }
    trk_parallel_free(&c->parallel);
    free(c);
}
