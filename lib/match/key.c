#include "lib/match/key.h"

trk_match_key trk_channel_key(const trk_defs *defs, const trk_event *ev, const uint64_t *fields)
{
    const trk_ranks *ranks = defs->ranks;
    uint32_t location =
        trk_rank_location(ranks, fields[TRK_MSG_COMM], trk_location(ev), fields[TRK_MSG_PEER]);
    uint32_t self = ranks->process_of[trk_location(ev)];
    uint32_t peer = location == TRK_NONE ? TRK_NONE : ranks->process_of[location];
    bool sends = trk_is_send(trk_kind(ev));

    return (trk_match_key){ .series = TRK_SERIES_OF_MESSAGES,
                            .comm = (uint32_t)fields[TRK_MSG_COMM],
                            .sender = sends ? self : peer,
                            .receiver = sends ? peer : self,
                            .tag = (uint32_t)fields[TRK_MSG_TAG] };
}

uint32_t trk_key_comm(const trk_defs *defs, trk_match_key key)
{
    return key.series == TRK_SERIES_OF_RMA_COLLECTIVES ? trk_window_comm(defs, key.comm) : key.comm;
}

/* Stores the groups of a key's communicator, and returns how many it has. */
static size_t groups_of(const trk_defs *defs, trk_match_key key, const uint64_t **groups)
{
    const trk_def *comm = trk_defs_get(defs, TRK_COMMS, trk_key_comm(defs, key));

    *groups = comm ? comm->words + TRK_COMM_GROUP : NULL;
    return !comm ? 0 : comm->kind == TRK_DEF_INTER_COMM ? 2 : 1;
}

/* The group of a communicator that has just one, or NULL. */
static const trk_def *only_group(const trk_defs *defs, trk_match_key key)
{
    const uint64_t *groups;

    return groups_of(defs, key, &groups) == 1 ? trk_defs_get(defs, TRK_GROUPS, *groups) : NULL;
}

trk_match_key trk_collective_key(const trk_defs *defs, trk_series series, uint64_t comm,
                                 uint32_t location)
{
    trk_match_key key = { .series = series, .comm = (uint32_t)comm, .process = TRK_NONE };

    if (series == TRK_SERIES_OF_TEAMS || trk_is_self(only_group(defs, key)))
        key.process = defs->ranks->process_of[location];
    return key;
}

trk_match_key trk_lifetime_key(trk_action action, const uint64_t *fields)
{
    trk_match_key key = { .series = TRK_SERIES_OF_LIFETIME + action.family,
                          .comm = (uint32_t)trk_key_field(action, fields),
                          .process = TRK_NONE };

    if (action.family >= TRK_FAMILY_THREAD_START)
        memcpy(key.number, &fields[TRK_THREAD_SEQUENCE], sizeof key.number);
    return key;
}

bool trk_key_members(const trk_defs *defs, trk_match_key key, trk_u64_vec *processes)
{
    const uint64_t *groups;
    size_t distinct = 0;

    processes->count = 0;
    if (key.process != TRK_NONE)
        return trk_vec_push(processes, key.process);
    for (size_t side = groups_of(defs, key, &groups); side-- > 0;) {
        const trk_def *group = trk_defs_get(defs, TRK_GROUPS, groups[side]);
        for (uint32_t i = 0; group && i < trk_group_size(group); i++) {
            uint32_t location = trk_group_location(defs->ranks, group, i);
            if (location != TRK_NONE && !trk_vec_push(processes, defs->ranks->process_of[location]))
                return false;
        }
    }
    trk_vec_sort(processes, trk_compare_u64);
    for (size_t i = 0; i < processes->count; i++)
        if (i == 0 || processes->items[i] != processes->items[i - 1])
            processes->items[distinct++] = processes->items[i];
    processes->count = distinct;
    return true;
}

bool trk_key_has_member(const trk_defs *defs, trk_match_key key, uint32_t location)
{
    const uint64_t *groups;

    if (key.process != TRK_NONE)
        return true;
    for (size_t side = groups_of(defs, key, &groups); side-- > 0;)
        if (trk_group_position(defs->ranks, groups[side], location) != TRK_NONE)
            return true;
    return false;
}

uint32_t trk_team_size(const trk_defs *defs, trk_match_key key)
{
    const trk_def *group = only_group(defs, key);

    if (trk_is_self(group))
        return defs->ranks->processes[key.process].count;
    return group ? trk_group_size(group) : 0;
}
