#include "lib/match/groups.h"

/* What an opening event does if a group of the same name is open. */
typedef enum {
    NESTS,    /* it starts a group that hides the other until it closes */
    ABANDONS, /* it ends the other */
    ADDS,     /* it joins the other if that is of its own location, and else nests */
    JOINS     /* it joins the other, whose event may have come first at the same instant */
} reopening;

static const struct {
    reopening reopening;
    bool by_location; /* its groups have no key, and are known only on their own location */
} families[TRK_FAMILY_COUNT] = {
    [TRK_FAMILY_REQUEST] = { ABANDONS, false },
    [TRK_FAMILY_COLLECTIVE] = { ABANDONS, true },
    [TRK_FAMILY_RMA_COLLECTIVE] = { ABANDONS, true },
    /* Score-P gives one id to all the transfers that one event will complete. */
    [TRK_FAMILY_RMA_TRANSFER] = { ADDS, false },
    [TRK_FAMILY_RMA_LOCK] = { ADDS, false },
    [TRK_FAMILY_TEAM] = { NESTS, true },
    [TRK_FAMILY_THREAD] = { ABANDONS, true },
    [TRK_FAMILY_TASK] = { JOINS, false },
    [TRK_FAMILY_PROGRAM] = { ABANDONS, false },
};

trk_event_groups trk_groups_new(const trk_defs *defs, uint32_t slots, const uint32_t *slot_of,
                                trk_spill *spill)
{
    trk_event_groups g = { .defs = defs,
                           .spill = spill,
                           .slot_of = slot_of,
                           .serials = trk_zeroed(slots, sizeof *g.serials),
                           .open = TRK_POOL(spill, trk_event_group),
                           .innermost = TRK_SPILL_MAP(spill) };

    trk_spill_expect(spill, g.serials);
    return g;
}

void trk_groups_free(trk_event_groups *g)
{
    free(g->serials);
    trk_pool_free(&g->open);
    trk_spill_map_free(&g->innermost);
    trk_map_free(&g->teams);
}

/* Several fields become a hash. Only the names of open groups meet, so a collision is too rare to
 * count. */
trk_spill_key trk_action_name(const trk_defs *defs, trk_action action, uint32_t location,
                              const uint64_t *fields)
{
    uint64_t owner =
        families[action.family].by_location ? location : defs->ranks->process_of[location];
    trk_spill_key name = {
        (action.family < TRK_FAMILY_THREAD_START ? owner << 8 : 0) | action.family, 0
    };

    for (unsigned bits = action.key; bits; bits &= bits - 1)
        name.low = trk_hash_u64(name.low) ^ fields[__builtin_ctz(bits)];
    return name;
}

/* A fork and the team inside it are one group, although their keys differ. */
static trk_spill_key group_name(const trk_event_groups *g, trk_action action, uint32_t location,
                                const uint64_t *fields)
{
    action.key = families[action.family].by_location ? 0 : action.key;
    return trk_action_name(g->defs, action, location, fields);
}

static trk_event_group *group_at(trk_event_groups *g, uint32_t number)
{
    return trk_pool_at(&g->open, number);
}

/* Threads may use one name at the same time, so a group of the location itself comes first. */
static uint32_t find_open(trk_event_groups *g, trk_spill_key name, uint32_t location)
{
    uint32_t innermost = trk_spill_map_get(&g->innermost, name);

    for (uint32_t number = innermost; number; number = group_at(g, number)->outer)
        if (group_at(g, number)->location == location)
            return number;
    return innermost;
}

/* Moves an open group to those that have ended. */
static trk_event_group *end_group(trk_event_groups *g, uint32_t number)
{
    trk_event_group *ended = &g->ended[g->ended_count++];

    *ended = *group_at(g, number);
    group_at(g, number)->unclosed = 0;
    trk_pool_give(&g->open, number);

    uint32_t inner = trk_spill_map_set(&g->innermost, ended->name, ended->outer);
    if (inner != number) {
        trk_spill_map_set(&g->innermost, ended->name, inner);
        while (inner && group_at(g, inner)->outer != number)
            inner = group_at(g, inner)->outer;
        group_at(g, inner)->outer = ended->outer;
    }
    return ended;
}

/* One whose first event opens nothing has ended at once. */
static trk_event_group *start_group(trk_event_groups *g, trk_action action, trk_spill_key name,
                                    uint32_t location)
{
    bool opens = action.effect == TRK_OPENS || action.effect == TRK_CONTINUES;
    uint32_t number = opens ? trk_pool_take(&g->open) : 0;
    trk_event_group *group = opens ? group_at(g, number) : &g->ended[g->ended_count++];

    *group = (trk_event_group){ .outer = opens ? trk_spill_map_set(&g->innermost, name, number) : 0,
                                .location = location,
                                .serial = g->serials[g->slot_of[location]]++,
                                .name = name,
                                .unclosed = opens,
                                .family = action.family,
                                .is_new = true };
    return group;
}

/* Whether an opening event belongs to the open group of its name. */
static bool reopens(trk_event_groups *g, uint32_t number, const trk_event *ev)
{
    trk_event_group *group = group_at(g, number);

    switch (families[group->family].reopening) {
    case ABANDONS:
        end_group(g, number);
        return false;
    case ADDS:
        group->reopened |= group->location == trk_location(ev);
        return group->location == trk_location(ev);
    case NESTS:
        if (trk_kind(ev) != TRK_EV_THREAD_TEAM_BEGIN || group->last_kind != TRK_EV_THREAD_FORK)
            return false;
        group->unclosed++;
        return true;
    default:
        return true;
    }
}

static trk_event_group *group_for(trk_event_groups *g, trk_action action, const trk_event *ev,
                                  const uint64_t *fields)
{
    uint32_t location = trk_location(ev);

    if (action.effect == TRK_STANDS_ALONE)
        return start_group(g, action, (trk_spill_key){ 0 }, location);

    trk_spill_key name = group_name(g, action, location, fields);
    uint32_t number = find_open(g, name, location);
    if (!number || (action.effect == TRK_OPENS && !reopens(g, number, ev)))
        return start_group(g, action, name, location);

    trk_event_group *group = group_at(g, number);
    group->is_new = false;
    return action.effect == TRK_CLOSES && --group->unclosed == 0 ? end_group(g, number) : group;
}

static void add_key(trk_event_groups *g, trk_event_group *group, const trk_event *ev,
                    const uint64_t *fields)
{
    trk_action lifetime = trk_event_schema[trk_kind(ev)].lifetime;

    if (trk_kind(ev) == TRK_EV_THREAD_TEAM_BEGIN) {
        uint64_t *begun = trk_map_slot_for(&g->teams, fields[0] << 32 | trk_location(ev));
        group->team_ordinal = trk_spill_expect(g->spill, begun) ? (*begun)++ : 0;
        group->keys[group->key_count++] =
            trk_collective_key(g->defs, TRK_SERIES_OF_TEAMS, fields[0], trk_location(ev));
    } else if (lifetime.family && lifetime.effect != TRK_OBSERVES &&
               !trk_names_nothing(lifetime, fields)) {
        group->keys[group->key_count++] = trk_lifetime_key(lifetime, fields);
    }
}

trk_event_group *trk_groups_take(trk_event_groups *g, const trk_batch *batch, const trk_event *ev)
{
    trk_action action = trk_event_schema[trk_kind(ev)].group;
    const uint64_t *fields = trk_fields(batch, ev);

    g->ended_count = g->handed_out = 0;
    if (g->spill->failed || trk_names_nothing(action, fields))
        return NULL;

    trk_event_group *group = group_for(g, action, ev, fields);
    if (g->spill->failed)
        return NULL;
    group->last_kind = (uint8_t)trk_kind(ev);
    if (action.effect == TRK_OPENS)
        group->opener = group->last_kind;
    if (action.effect != TRK_OBSERVES) {
        group->has_cut |= trk_is_cut(ev);
        group->has_uncut |= !trk_is_cut(ev);
    }
    add_key(g, group, ev, fields);
    return group;
}

const trk_event_group *trk_groups_next(trk_event_groups *g)
{
    if (g->spill->failed)
        return NULL;
    if (g->handed_out < g->ended_count)
        return &g->ended[g->handed_out++];
    while (g->draining) {
        const trk_event_group *group = group_at(g, g->open.highest - --g->draining);
        if (group->unclosed)
            return group;
    }
    return NULL;
}

void trk_groups_finish(trk_event_groups *g)
{
    g->draining = g->open.highest;
}

trk_family trk_enclosing_family(trk_event_kind kind)
{
    const trk_schema *schema = &trk_event_schema[kind];

    if (schema->opener == TRK_EV_THREAD_TASK_CREATE)
        return TRK_FAMILY_TEAM;
    if (schema->group.family == TRK_FAMILY_WINDOW)
        return TRK_FAMILY_RMA_COLLECTIVE;
    return schema->group.family == TRK_FAMILY_COMM ? TRK_FAMILY_COLLECTIVE : TRK_NO_FAMILY;
}

trk_event_group *trk_groups_enclosing(trk_event_groups *g, const trk_event *ev)
{
    trk_action action = { .family = (uint8_t)trk_enclosing_family(trk_kind(ev)) };
    uint32_t location = trk_location(ev);
    uint32_t number =
        action.family ? find_open(g, group_name(g, action, location, NULL), location) : 0;

    return number ? group_at(g, number) : NULL;
}
