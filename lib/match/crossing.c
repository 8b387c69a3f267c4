#include "lib/match/crossing.h"

#include "lib/match/groups.h"
#include "lib/match/matcher.h"

/* A reader loads all crossing events of a window at once, so an index is of no use with more. */
enum { MOST_HELD = 1 << 17, MOST_HELD_PER_LOCATION = 64 };

typedef struct {
    uint32_t next;
    trk_event event;
    uint64_t number;
    uint64_t fields[TRK_COLL_REQUEST + 1];
} held_event;

/* The events of one group. It is the user word of the group and of its operation. */
typedef struct {
    uint32_t first, last;
    uint64_t first_slab;
    bool in_matcher; /* so its set is complete when a match has it, and not when its group ends */
} event_list;

struct trk_crossing {
    trk_spill spill;
    trk_event_groups groups;
    trk_matcher matcher;
    trk_pool events, lists;
    trk_excerpt *found;
    uint64_t slab, most_held;
    bool given_up;
    uint32_t identity[]; /* as the slots of the locations */
};

trk_crossing *trk_crossing_new(const trk_defs *defs, trk_excerpt *found)
{
    uint32_t locations = trk_defs_count(defs, TRK_LOCATIONS);
    trk_crossing *c = calloc(1, sizeof *c + locations * sizeof *c->identity);

    if (!c)
        return NULL;
    for (uint32_t location = 0; location < locations; location++)
        c->identity[location] = location;
    c->spill.room = SIZE_MAX / 2; /* most_held is the bound */
    c->groups = trk_groups_new(defs, locations, c->identity, &c->spill);
    c->matcher = trk_matcher_new(defs, &c->spill);
    c->events = TRK_POOL(&c->spill, held_event);
    c->lists = TRK_POOL(&c->spill, event_list);
    c->found = found;
    c->most_held = MOST_HELD + (uint64_t)MOST_HELD_PER_LOCATION * locations;
    return c;
}

static event_list *list_at(trk_crossing *c, uint64_t number)
{
    return trk_pool_at(&c->lists, (uint32_t)number);
}

static size_t field_words(trk_event_kind kind)
{
    return trk_schema_fixed_words(&trk_event_schema[kind]);
}

/* Lets the events of a group go, to the excerpt if their set spans slabs. */
static void release(trk_crossing *c, uint64_t list, trk_slab_span span)
{
    for (uint32_t at = list_at(c, list)->first, next; at; at = next) {
        const held_event *h = trk_pool_at(&c->events, at);
        trk_event_kind kind = trk_kind(&h->event);
        if (span.first_slab != span.last_slab) {
            trk_batch_add(&c->found->events, h->event.time, trk_location(&h->event), kind,
                          (trk_payload){ h->fields, field_words(kind), NULL, 0 });
            span.number = h->number;
            trk_excerpt_span(c->found, span);
        }
        next = h->next;
        trk_pool_give(&c->events, at);
    }
    trk_pool_give(&c->lists, (uint32_t)list);
}

static uint64_t list_of(const trk_operation *o)
{
    return o->user[o->user[TRK_POSTING] ? TRK_POSTING : TRK_COMPLETION];
}

/* Takes the parts in turn, from the one at `start`. */
static void release_match(trk_crossing *c, const trk_match *match, size_t start)
{
    trk_slab_span span = { .first_slab = c->slab, .last_slab = c->slab };

    for (size_t i = 0; i < match->count; i++)
        span.first_slab =
            TRK_MIN(span.first_slab, list_at(c, list_of(&match->parts[i]))->first_slab);
    for (size_t i = 0; i < match->count; i++)
        release(c, list_of(&match->parts[(start + i) % match->count]), span);
}

static void add_operation(trk_crossing *c, const trk_operation *o)
{
    const trk_match *match = trk_matcher_add(&c->matcher, o);

    if (match)
        release_match(c, match, match->kind == TRK_MATCH_MESSAGE && o->side == TRK_SEND);
}

/* The events of threads and of lifetimes go by name, so they belong to every slab. */
static void end_group(trk_crossing *c, const trk_event_group *group)
{
    const event_list *list = list_at(c, group->user);

    if (group->family == TRK_FAMILY_TEAM && group->key_count)
        add_operation(c, &(trk_operation){ .user = { group->user },
                                           .state = TRK_OPERATION_DONE,
                                           .key = group->keys[0],
                                           .ordinal = group->team_ordinal });
    else if (group->family == TRK_FAMILY_THREAD || group->key_count)
        release(c, group->user, (trk_slab_span){ .last_slab = UINT64_MAX });
    else if (!list->in_matcher)
        release(c, group->user, (trk_slab_span){ 0, list->first_slab, c->slab });
}

static void settle(trk_crossing *c)
{
    for (const trk_event_group *group; (group = trk_groups_next(&c->groups));)
        end_group(c, group);
    for (const trk_operation *o; (o = trk_requests_next(&c->matcher.requests));)
        add_operation(c, o);
    c->found->events.failed |= c->spill.failed;
}

static void hold(trk_crossing *c, trk_event_group *group, const trk_batch *batch,
                 const trk_event *ev, uint64_t number)
{
    uint32_t at = trk_pool_take(&c->events);
    held_event *h = trk_pool_at(&c->events, at);

    *h = (held_event){ .event = *ev, .number = number };
    memcpy(h->fields, trk_fields(batch, ev), field_words(trk_kind(ev)) * sizeof *h->fields);
    if (group->is_new) {
        group->user = trk_pool_take(&c->lists);
        *list_at(c, group->user) = (event_list){ at, at, c->slab, false };
    } else {
        event_list *list = list_at(c, group->user);
        ((held_event *)trk_pool_at(&c->events, list->last))->next = at;
        list->last = at;
    }
}

void trk_crossing_take(trk_crossing *c, const trk_batch *batch, const trk_event *ev,
                       uint64_t number, uint64_t slab)
{
    trk_event_group *group = c->given_up ? NULL : trk_groups_take(&c->groups, batch, ev);

    c->slab = slab;
    c->given_up |= group && (trk_is_late_transfer(group) || trk_is_closed_wrongly(group) ||
                             c->events.highest > c->most_held);
    if (c->given_up)
        return;
    if (group) {
        hold(c, group, batch, ev, number);
        if (trk_is_operation(trk_kind(ev)) &&
            trk_requests_take(&c->matcher.requests, batch, ev, group->user))
            list_at(c, group->user)->in_matcher = true;
    }
    settle(c);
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

bool trk_crossing_finish(trk_crossing *c, uint64_t slab)
{
    if (c->given_up)
        return false;
    c->slab = slab;
    trk_groups_finish(&c->groups);
    trk_matcher_finish(&c->matcher);
    settle(c);
    for (const trk_match *match; (match = trk_matcher_next(&c->matcher));)
        release_match(c, match, 0);
    c->found->events.failed |= c->spill.failed;
    sort_by_location(c->found);
    return true;
}

void trk_crossing_free(trk_crossing *c)
{
    if (!c)
        return;
    trk_groups_free(&c->groups);
    trk_matcher_free(&c->matcher);
    trk_pool_free(&c->events);
    trk_pool_free(&c->lists);
    free(c);
}
