#include "lib/track/spans.h"

#include "lib/model/ranks.h"
#include "lib/track/shares.h"

/* The events that may wait for their groups, at 80 bytes each: this many, and more by location. */
enum { MOST_HELD = 1 << 17, MOST_HELD_PER_LOCATION = 64 };

typedef struct {
    trk_event event;
    uint64_t number;
    uint64_t fields[TRK_COLL_REQUEST + 1];
    uint32_t next; /* position + 1 */
} held_event;

/* The events of a link or a group, as positions + 1. A zeroed one is empty. */
typedef struct {
    uint32_t first, last;
    uint64_t first_slab;
    uint32_t missing; /* of a group: the links that have yet to come */
} chain;

struct trk_spans {
    trk_sharing sharing;
    trk_excerpt *crossing;
    uint32_t *identity; /* as the slots of the locations */
    uint64_t slab;

    TRK_VEC(held_event) held;
    uint32_t first_free;
    TRK_VEC(chain) links;  /* by position in the pool of links */
    TRK_VEC(chain) groups; /* of several links */
    trk_u32_vec free_groups;
    trk_map group_of; /* by a hash of the share: position + 1 */
    trk_intern series;
    trk_u32_vec sizes; /* by series: how many links have each ordinal; 0 if not ordinals */
    trk_u64_vec processes;
    bool given_up, failed;
};

static size_t field_words(trk_event_kind kind)
{
    return trk_schema_fixed_words(&trk_event_schema[kind]);
}

/* Lets a complete group's events go. One whose shares go by name belongs to every slab. */
static void release(trk_spans *s, chain *events, bool everywhere)
{
    trk_slab_span span = { 0, everywhere ? 0 : events->first_slab,
                           everywhere ? UINT64_MAX : s->slab };

    if (!events->first)
        return;
    for (uint32_t at = events->first; at && span.first_slab != span.last_slab;) {
        const held_event *h = &s->held.items[at - 1];
        trk_event_kind kind = trk_kind(&h->event);
        trk_batch_add(&s->crossing->events, h->event.time, trk_location(&h->event), kind,
                      (trk_payload){ h->fields, field_words(kind), NULL, 0 });
        span.number = h->number;
        trk_excerpt_span(s->crossing, span);
        at = h->next;
    }
    s->held.items[events->last - 1].next = s->first_free;
    s->first_free = events->first;
    *events = (chain){ 0 };
}

static void append(trk_spans *s, chain *to, chain *from)
{
    if (to->first)
        s->held.items[to->last - 1].next = from->first;
    to->first_slab = to->first ? TRK_MIN(to->first_slab, from->first_slab) : from->first_slab;
    to->first = to->first ? to->first : from->first;
    to->last = from->last;
    *from = (chain){ 0 };
}

/* The group of a share, which is opened if this is its first link. NULL if memory runs out. */
static chain *group_for(trk_spans *s, trk_share share, uint64_t name)
{
    uint64_t *position = trk_map_slot_for(&s->group_of, name);

    if (!position || !trk_vec_reserve(&s->groups, 1) || !trk_vec_reserve(&s->free_groups, 1))
        return NULL;
    if (*position == 0) {
        *position =
            s->free_groups.count ? s->free_groups.items[--s->free_groups.count] : ++s->groups.count;
        s->groups.items[*position - 1] = (chain){ .missing = s->sizes.items[share.series] };
    }
    return &s->groups.items[*position - 1];
}

static void settle(trk_links *links, const trk_link *link)
{
    trk_spans *s = (trk_spans *)links;
    size_t position = (size_t)(link - links->pool.items);

    if (s->failed || s->given_up)
        return;

    chain *events = &s->links.items[position];
    trk_share share = link->shares[0];
    if (link->share_count != 1 || s->sizes.items[share.series] == 0) {
        release(s, events, link->share_count > 0);
        return;
    }

    uint64_t name = trk_hash_u64(trk_hash_u64(share.series) ^ share.ordinal);
    chain *group = group_for(s, share, name);
    s->failed = !group;
    if (!group)
        return;
    append(s, group, events);
    if (--group->missing == 0) {
        release(s, group, false);
        s->free_groups.items[s->free_groups.count++] = (uint32_t)(group - s->groups.items) + 1;
        trk_map_remove(&s->group_of, name);
    }
}

/* More than there can be is safe: such a group just stays open. */
static uint32_t links_in_group(trk_spans *s, const trk_series_key *key)
{
    const trk_defs *defs = s->sharing.links.defs;

    if (key->family == TRK_LINK_REQUEST)
        return 2;
    if (key->family == TRK_LINK_COLLECTIVE) {
        trk_series series = { key->words[0], key->words[1], key->words[2], 0 };
        s->failed |= !trk_series_members(defs, series, &s->processes);
        return s->processes.count ? (uint32_t)s->processes.count : UINT32_MAX;
    }
    if (key->family != TRK_LINK_TEAM)
        return 0;

    const trk_def *team = trk_defs_get(defs, TRK_COMMS, key->words[1]);
    const trk_def *group =
        team ? trk_defs_get(defs, TRK_GROUPS, team->words[TRK_COMM_GROUP]) : NULL;
    if (group && group->words[TRK_GROUP_TYPE] == TRK_GROUP_OF_COMM_SELF)
        return defs->ranks->processes[key->words[0]].count;
    return group && trk_group_size(group) ? trk_group_size(group) : UINT32_MAX;
}

static uint32_t number_series(trk_sharing *sharing, const trk_series_key *key)
{
    trk_spans *s = (trk_spans *)sharing;
    uint32_t number = trk_intern_add(&s->series, key, sizeof *key);

    if (number == s->sizes.count && !trk_vec_push(&s->sizes, links_in_group(s, key)))
        number = TRK_NONE;
    s->failed |= number == TRK_NONE;
    return number;
}

trk_spans *trk_spans_new(const trk_defs *defs, trk_excerpt *crossing)
{
    uint32_t locations = trk_defs_count(defs, TRK_LOCATIONS);
    trk_spans *s = calloc(1, sizeof *s);

    if (!s || !(s->identity = trk_zeroed(locations, sizeof *s->identity))) {
        free(s);
        return NULL;
    }
    for (uint32_t location = 0; location < locations; location++)
        s->identity[location] = location;
    s->sharing.links =
        (trk_links){ .defs = defs, .slots = locations, .slot_of = s->identity, .settled = settle };
    s->sharing.number_series = number_series;
    s->crossing = crossing;
    return s;
}

static void hold(trk_spans *s, const trk_link *link, const trk_batch *batch, const trk_event *ev,
                 uint64_t number)
{
    size_t position = (size_t)(link - s->sharing.links.pool.items);

    while (s->links.count <= position && !s->failed)
        s->failed = !trk_vec_push(&s->links, (chain){ 0 });
    if (!s->first_free && !s->failed && trk_vec_push(&s->held, (held_event){ 0 }))
        s->first_free = (uint32_t)s->held.count;
    s->failed |= !s->first_free;
    if (s->failed)
        return;

    chain one = { s->first_free, s->first_free, s->slab, 0 };
    held_event *h = &s->held.items[s->first_free - 1];
    s->first_free = h->next;
    *h = (held_event){ .event = *ev, .number = number };
    memcpy(h->fields, trk_fields(batch, ev), field_words(trk_kind(ev)) * sizeof *h->fields);
    append(s, &s->links.items[position], &one);
}

static void check_memory(trk_spans *s)
{
    s->failed |= trk_sharing_failed(&s->sharing);
    s->crossing->events.failed |= s->failed;
}

void trk_spans_take(trk_spans *s, const trk_batch *batch, const trk_event *ev, uint64_t number,
                    uint64_t slab)
{
    if (s->given_up || s->failed)
        return;
    s->slab = slab;

    trk_link *link = trk_sharing_step(&s->sharing, batch, ev);
    if (link) {
        hold(s, link, batch, ev, number);
        trk_links_release(&s->sharing.links, link);
    }
    s->given_up =
        s->sharing.links.has_stragglers ||
        s->held.count > MOST_HELD + (size_t)MOST_HELD_PER_LOCATION * s->sharing.links.slots;
    check_memory(s);
}

bool trk_spans_finish(trk_spans *s, uint64_t slab)
{
    if (s->given_up || s->failed)
        return false;
    s->slab = slab;
    trk_sharing_finish(&s->sharing);
    for (size_t i = 0; i < s->groups.count && !s->failed; i++)
        release(s, &s->groups.items[i], false);
    check_memory(s);
    return true;
}

void trk_spans_free(trk_spans *s)
{
    if (!s)
        return;
    trk_sharing_free(&s->sharing);
    trk_map_free(&s->group_of);
    trk_intern_free(&s->series);
    free(s->identity);
    free(s->held.items);
    free(s->links.items);
    free(s->groups.items);
    free(s->free_groups.items);
    free(s->sizes.items);
    free(s->processes.items);
    free(s);
}
