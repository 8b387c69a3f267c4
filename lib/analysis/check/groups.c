/* Event groups and lifetimes, such as teams, tasks, locks and I/O handles. One event opens each,
 * others use it, and another closes it. The schema says which events those are. */
#include "lib/analysis/check/checker.h"

typedef struct {
    trk_fault fault;
    const char *opening, *closing; /* no closing: it may stay open */
} rule;

static const rule fork_rule = { TRK_FAULT_FORK_JOIN, "fork", "join" };

static const rule rules[TRK_FAMILY_COUNT] = {
    [TRK_FAMILY_TEAM] = { TRK_FAULT_TEAM, "begin", "end" },
    [TRK_FAMILY_THREAD] = { TRK_FAULT_THREAD, "thread_begin", "thread_end" },
    [TRK_FAMILY_THREAD_START] = { TRK_FAULT_THREAD, "thread_create", "thread_begin" },
    [TRK_FAMILY_THREAD_WAIT] = { TRK_FAULT_THREAD, "thread_end", NULL },
    [TRK_FAMILY_TASK] = { TRK_FAULT_TASK, "creation", "completion" },
    [TRK_FAMILY_LOCK] = { TRK_FAULT_LOCK, "acquisition", "release" },
    [TRK_FAMILY_IO_HANDLE] = { TRK_FAULT_IO_HANDLE, "open handle", NULL },
    [TRK_FAMILY_IO_OPERATION] = { TRK_FAULT_IO_OPERATION, "begin", "completion" },
    [TRK_FAMILY_PROGRAM] = { TRK_FAULT_PROGRAM, "program_begin", "program_end" },
};

static const rule *rule_of(const trk_open_group *group)
{
    bool is_fork = group->family == TRK_FAMILY_TEAM &&
                   trk_event_schema[group->kind].opener != TRK_EV_THREAD_TEAM_BEGIN;

    return is_fork ? &fork_rule : &rules[group->family];
}

static void report(trk_checker *c, const trk_open_group *group)
{
    const rule *r = rule_of(group);
    bool named = group->handle != TRK_NONE;

    if (trk_check_count(c, r->fault, group->spot, (uint64_t)TRK_MAX(llabs(group->openings), 1)))
        trk_check_place(c, r->fault, group->spot, "%s%s%s has no %s",
                        trk_event_schema[group->kind].name, named ? " of " : "",
                        named ? trk_label_def(c->defs, TRK_IO_HANDLES, group->handle).text : "",
                        group->openings > 0 ? r->closing : r->opening);
}

/* A handle that was open before the trace began may be shared by processes. */
static bool is_exempt(const trk_checker *c, trk_action action, const uint64_t *fields)
{
    if (action.family != TRK_FAMILY_IO_HANDLE)
        return trk_names_nothing(action, fields);

    const trk_def *handle = trk_defs_get(c->defs, TRK_IO_HANDLES, trk_key_field(action, fields));
    return !handle || handle->placeholder ||
           handle->words[TRK_HANDLE_FLAGS] & TRK_IO_HANDLE_FLAG_PRE_CREATED;
}

/* A use or a closing of what is not open waits until the time moves on, because the opening may
 * stand at the same time on a location that sorts later. */
void trk_check_action(trk_checker *c, trk_spill_key name, trk_open_group now)
{
    uint32_t number = trk_spill_map_get(&c->group_of, name);
    if (!number) {
        trk_spill_map_set(&c->group_of, name, number = trk_pool_take(&c->groups));
        *(trk_open_group *)trk_pool_at(&c->groups, number) = now;
        return;
    }

    trk_open_group *group = trk_pool_at(&c->groups, number);
    bool waits = group->openings <= 0;
    bool in_vain = waits && (group->spot.time != now.spot.time ||
                             (now.openings > 0 && group->spot.location == now.spot.location));
    if (in_vain)
        report(c, group);
    group->openings += now.openings;
    if (in_vain || (waits && group->openings > 0)) {
        *group = now;
    } else if (group->openings == 0 && now.openings) {
        group->family = TRK_NO_FAMILY;
        trk_pool_give(&c->groups, trk_spill_map_set(&c->group_of, name, 0));
    }
}

static void act(trk_checker *c, trk_action action, uint8_t opener, const trk_event *ev,
                const uint64_t *fields)
{
    if (!rules[action.family].opening || action.effect == TRK_STANDS_ALONE ||
        is_exempt(c, action, fields))
        return;

    bool named = action.family == TRK_FAMILY_IO_HANDLE || action.family == TRK_FAMILY_IO_OPERATION;
    trk_open_group now = { .handle = named ? (uint32_t)fields[0] : TRK_NONE,
                           .family = action.family,
                           .kind = (uint8_t)trk_kind(ev),
                           .spot = trk_spot_of(ev),
                           .openings =
                               (action.effect == TRK_OPENS) - (action.effect == TRK_CLOSES) };
    trk_spill_key name = trk_action_name(c->defs, action, trk_location(ev), fields);
    name.high |= (uint64_t)opener << 56;
    if (c->owners && action.family >= TRK_FAMILY_THREAD_START)
        trk_check_send_action(c, name, now);
    else
        trk_check_action(c, name, now);
}

void trk_check_groups(trk_checker *c, const trk_batch *batch, const trk_event *ev)
{
    const trk_schema *schema = &trk_event_schema[trk_kind(ev)];
    const uint64_t *fields = trk_fields(batch, ev);

    if (trk_kind(ev) == TRK_EV_IO_DUPLICATE_HANDLE)
        act(c, trk_event_schema[TRK_EV_IO_SEEK].lifetime, 0, ev, fields);
    act(c, schema->lifetime, 0, ev, fields);
    act(c, schema->group, schema->opener, ev, fields);
}

void trk_check_groups_end(trk_checker *c)
{
    for (uint32_t number = 1; number <= c->groups.highest; number++) {
        const trk_open_group *group = trk_pool_at(&c->groups, number);
        if (group->family && (group->openings <= 0 || rule_of(group)->closing))
            report(c, group);
    }
}
