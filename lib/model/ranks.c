#include "lib/model/ranks.h"

#include <string.h>

/* The location group that stands for a location's process, or TRK_NONE. */
static uint32_t home_group(const trk_defs *defs, uint32_t location)
{
    uint64_t home = trk_defs_listed(defs, TRK_LOCATIONS, location)->words[TRK_LOCATION_GROUP];
    const trk_def *group = trk_defs_listed(defs, TRK_LOCATION_GROUPS, home);

    if (group && group->words[TRK_LOCATION_GROUP_TYPE] == TRK_LOCATION_GROUP_IS_ACCELERATOR &&
        group->words[TRK_LOCATION_GROUP_CREATOR] != TRK_NONE)
        home = group->words[TRK_LOCATION_GROUP_CREATOR];
    return (uint32_t)home;
}

/* Fills in process_of, and process_of_group, which arrives as all TRK_NONE. */
static void number_processes(trk_ranks *ranks, uint32_t *process_of_group)
{
    const trk_defs *defs = ranks->defs;
    uint32_t locations = trk_defs_count(defs, TRK_LOCATIONS);

    for (uint32_t location = 0; location < locations; location++)
        if (home_group(defs, location) != TRK_NONE)
            process_of_group[home_group(defs, location)] = 0;
    for (uint32_t group = 0; group < trk_defs_count(defs, TRK_LOCATION_GROUPS); group++)
        if (process_of_group[group] != TRK_NONE)
            process_of_group[group] = ranks->process_count++;
    for (uint32_t location = 0; location < locations; location++) {
        uint32_t group = home_group(defs, location);
        uint32_t process = group == TRK_NONE ? ranks->process_count++ : process_of_group[group];
        ranks->process_of[location] = process;
        ranks->processes[process].group = group;
        ranks->processes[process].count++;
    }
}

static bool is_cpu_thread(const trk_defs *defs, uint32_t location)
{
    return trk_defs_listed(defs, TRK_LOCATIONS, location)->words[TRK_LOCATION_TYPE] ==
           TRK_LOCATION_IS_CPU_THREAD;
}

static void list_locations(trk_ranks *ranks, uint32_t *lists)
{
    const trk_defs *defs = ranks->defs;
    size_t end = 0;

    for (uint32_t i = 0; i < ranks->process_count; i++) {
        end += ranks->processes[i].count;
        ranks->processes[i].locations = lists + end;
        ranks->processes[i].master = TRK_NONE;
    }
    /* The locations come in descending order, so the master ends up as the first CPU thread, or
     * as the first location if there is none. */
    for (uint32_t location = trk_defs_count(defs, TRK_LOCATIONS); location-- > 0;) {
        trk_process *process = &ranks->processes[ranks->process_of[location]];
        lists[--process->locations - lists] = location;
        if (process->master == TRK_NONE || is_cpu_thread(defs, location) ||
            !is_cpu_thread(defs, process->master))
            process->master = location;
    }
}

static bool is_group_property(const trk_defs *defs, const trk_def *def, const char *name)
{
    return def->kind == TRK_DEF_LOCATION_GROUP_PROPERTY &&
           def->words[TRK_PROPERTY_NAME] < defs->strings.keys.count &&
           strcmp(defs->strings.keys.items[def->words[TRK_PROPERTY_NAME]].bytes, name) == 0;
}

bool trk_is_original_rank(const trk_defs *defs, const trk_def *def)
{
    return is_group_property(defs, def, TRK_ORIGINAL_RANK_PROPERTY);
}

bool trk_is_stated_rank(const trk_defs *defs, const trk_def *def)
{
    return is_group_property(defs, def, TRK_STATED_RANK_PROPERTY);
}

static void take_ranks(trk_ranks *ranks, const uint32_t *process_of_group, const char *property)
{
    const trk_def_vec *details = &ranks->defs->tables[TRK_DETAILS];

    for (size_t i = 0; i < details->count; i++) {
        const trk_def *detail = &details->items[i];
        uint64_t group = is_group_property(ranks->defs, detail, property)
                             ? detail->words[TRK_PROPERTY_OWNER]
                             : TRK_NONE;
        if (group != TRK_NONE && process_of_group[group] != TRK_NONE)
            ranks->processes[process_of_group[group]].rank =
                (uint32_t)detail->words[TRK_PROPERTY_VALUE];
    }
}

static void assign_ranks(trk_ranks *ranks, const uint32_t *process_of_group)
{
    const trk_def *world = ranks->worlds[TRK_PARADIGM_MPI];
    uint32_t size = world ? trk_group_size(world) : 0;

    for (uint32_t i = 0; i < ranks->process_count; i++)
        ranks->processes[i].rank = size ? TRK_NONE : i;
    while (size-- > 0) {
        uint32_t location = trk_group_location(ranks, world, size);
        if (location != TRK_NONE) {
            ranks->processes[ranks->process_of[location]].rank = size;
            ranks->processes[ranks->process_of[location]].master = location;
        }
    }
    take_ranks(ranks, process_of_group, TRK_STATED_RANK_PROPERTY);
    take_ranks(ranks, process_of_group, TRK_ORIGINAL_RANK_PROPERTY);
}

static void sort_by_rank(trk_ranks *ranks)
{
    for (uint32_t i = 0; i < ranks->process_count; i++)
        ranks->by_rank[i] = (uint64_t)ranks->processes[i].rank << 32 | i;
    qsort(ranks->by_rank, ranks->process_count, sizeof *ranks->by_rank, trk_compare_u64);
    for (uint32_t i = 0; i < ranks->process_count; i++)
        ranks->by_rank[i] &= UINT32_MAX;
}

static void number_threads(trk_ranks *ranks)
{
    for (uint32_t i = 0; i < ranks->process_count; i++) {
        const trk_process *process = &ranks->processes[i];
        for (uint32_t k = 0, next = 1; k < process->count; k++)
            if (process->locations[k] != process->master)
                ranks->thread_of[process->locations[k]] = next++;
    }
}

static uint64_t member_key(const trk_ranks *ranks, uint32_t location)
{
    return location == TRK_NONE ? UINT64_MAX
                                : (uint64_t)ranks->process_of[location] << 32 | location;
}

static bool sort_members(trk_ranks *ranks, uint32_t index, trk_arena *arena)
{
    const trk_def *group = trk_defs_listed(ranks->defs, TRK_GROUPS, index);
    uint64_t type = group->words[TRK_GROUP_TYPE];

    if (type != TRK_GROUP_OF_COMM_GROUP && type != TRK_GROUP_OF_COMM_LOCATIONS)
        return true;

    trk_sort_key *members = trk_arena_alloc(arena, trk_group_size(group) * sizeof *members);
    if (!members)
        return false;
    for (uint32_t i = 0; i < trk_group_size(group); i++)
        members[i] = (trk_sort_key){ member_key(ranks, trk_group_location(ranks, group, i)), i };
    qsort(members, trk_group_size(group), sizeof *members, trk_compare_keys);
    ranks->members[index] = members;
    return true;
}

void trk_find_worlds(const trk_defs *defs, const trk_def *worlds[TRK_PARADIGM_LIMIT])
{
    for (uint32_t i = trk_defs_count(defs, TRK_GROUPS); i-- > 0;) {
        const trk_def *group = trk_defs_listed(defs, TRK_GROUPS, i);
        if (group->words[TRK_GROUP_TYPE] == TRK_GROUP_OF_COMM_LOCATIONS)
            worlds[(uint8_t)group->words[TRK_GROUP_PARADIGM]] = group;
    }
}

trk_ranks *trk_ranks_new(const trk_defs *defs, trk_arena *arena)
{
    size_t locations = trk_defs_count(defs, TRK_LOCATIONS);
    size_t groups = trk_defs_count(defs, TRK_GROUPS);
    size_t homes_size = trk_defs_count(defs, TRK_LOCATION_GROUPS) * sizeof(uint32_t);
    trk_ranks *ranks = trk_arena_alloc(arena, sizeof *ranks);
    uint32_t *lists = trk_arena_alloc(arena, locations * sizeof *lists);
    uint32_t *process_of_group = trk_arena_alloc(arena, homes_size);

    if (!ranks || !lists || !process_of_group)
        return NULL;
    ranks->defs = defs;
    ranks->processes = trk_arena_alloc(arena, locations * sizeof *ranks->processes);
    ranks->by_rank = trk_arena_alloc(arena, locations * sizeof *ranks->by_rank);
    ranks->process_of = trk_arena_alloc(arena, locations * sizeof *ranks->process_of);
    ranks->thread_of = trk_arena_alloc(arena, locations * sizeof *ranks->thread_of);
    ranks->members = trk_arena_alloc(arena, groups * sizeof(trk_sort_key *));
    if (!ranks->processes || !ranks->by_rank || !ranks->process_of || !ranks->thread_of ||
        !ranks->members)
        return NULL;

    trk_find_worlds(defs, ranks->worlds);
    number_processes(ranks, memset(process_of_group, 0xff, homes_size));
    list_locations(ranks, lists);
    assign_ranks(ranks, process_of_group);
    sort_by_rank(ranks);
    number_threads(ranks);
    for (uint32_t i = 0; i < groups; i++)
        if (!sort_members(ranks, i, arena))
            return NULL;
    return ranks;
}

uint32_t trk_rank_comm(const trk_defs *defs, const trk_schema *schema, const trk_field *field,
                       const uint64_t *words)
{
    trk_table table = (trk_table)schema->fields[field->of].of;

    if (table == TRK_COMMS)
        return (uint32_t)words[field->of];

    const trk_def *via = trk_defs_listed(defs, table, words[field->of]);
    size_t comm = table == TRK_RMA_WINS ? (size_t)TRK_WIN_COMM : (size_t)TRK_TOPOLOGY_COMM;
    return via ? (uint32_t)via->words[comm] : TRK_NONE;
}

uint32_t trk_group_location(const trk_ranks *ranks, const trk_def *group, uint64_t position)
{
    if (group && group->words[TRK_GROUP_TYPE] == TRK_GROUP_OF_COMM_GROUP) {
        if (position >= trk_group_size(group))
            return TRK_NONE;
        position = group->words[TRK_GROUP_MEMBERS + position];
        group = trk_world_of(ranks, group);
    }
    if (!group || group->words[TRK_GROUP_TYPE] != TRK_GROUP_OF_COMM_LOCATIONS ||
        position >= trk_group_size(group))
        return TRK_NONE;
    return (uint32_t)group->words[TRK_GROUP_MEMBERS + position];
}

/* The first member whose key is not below this one. */
static const trk_sort_key *lower_bound(const trk_sort_key *first, size_t count, uint64_t key)
{
    size_t low = 0;

    TRK_BISECT(low, count, i, first[i].key < key);
    return first + low;
}

uint32_t trk_group_position(const trk_ranks *ranks, uint64_t group, uint32_t location)
{
    const trk_def *def = trk_defs_listed(ranks->defs, TRK_GROUPS, group);

    if (!def || !ranks->members[group] || location >= trk_defs_count(ranks->defs, TRK_LOCATIONS))
        return TRK_NONE;

    const trk_sort_key *members = ranks->members[group], *end = members + trk_group_size(def);
    uint64_t key = member_key(ranks, location);
    const trk_sort_key *found = lower_bound(members, trk_group_size(def), key);
    if (found == end || found->key != key)
        found = lower_bound(members, trk_group_size(def), key >> 32 << 32);
    return found != end && found->key >> 32 == key >> 32 ? (uint32_t)found->index : TRK_NONE;
}

uint32_t trk_comm_peers(const trk_ranks *ranks, uint64_t comm, uint32_t location)
{
    const trk_def *def = trk_defs_listed(ranks->defs, TRK_COMMS, comm);

    if (!def)
        return TRK_NONE;
    if (def->kind == TRK_DEF_COMM)
        return (uint32_t)def->words[TRK_COMM_GROUP];

    /* A self group lists nobody, so whoever is not on the other side is in it. */
    uint64_t a = def->words[TRK_INTER_GROUP_A], b = def->words[TRK_INTER_GROUP_B];
    const trk_def *group = trk_defs_listed(ranks->defs, TRK_GROUPS, a);
    bool in_a = trk_is_self(group) ? trk_group_position(ranks, b, location) == TRK_NONE
                                   : trk_group_position(ranks, a, location) != TRK_NONE;
    return (uint32_t)(in_a ? b : a);
}

uint32_t trk_rank_location(const trk_ranks *ranks, uint64_t comm, uint32_t from, uint64_t rank)
{
    const trk_def *group =
        trk_defs_listed(ranks->defs, TRK_GROUPS, trk_comm_peers(ranks, comm, from));

    if (!group)
        return TRK_NONE;
    if (trk_is_self(group))
        return rank == 0 ? from : TRK_NONE;
    return trk_group_location(
        ranks, trk_counts_in_world(group) ? trk_world_of(ranks, group) : group, rank);
}

uint32_t trk_location_rank(const trk_ranks *ranks, uint64_t comm, uint32_t from, uint32_t to)
{
    uint32_t peers = trk_comm_peers(ranks, comm, from);
    const trk_def *group = trk_defs_listed(ranks->defs, TRK_GROUPS, peers);

    if (!group || to >= trk_defs_count(ranks->defs, TRK_LOCATIONS))
        return TRK_NONE;
    if (trk_is_self(group))
        return ranks->process_of[from] == ranks->process_of[to] ? 0 : TRK_NONE;

    uint32_t position = trk_group_position(ranks, peers, to);
    if (position != TRK_NONE && trk_counts_in_world(group))
        return (uint32_t)group->words[TRK_GROUP_MEMBERS + position];
    return position;
}
