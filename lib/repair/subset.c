#include "lib/repair/subset.h"

#include "lib/model/details.h"
#include "lib/model/ranks.h"

uint32_t trk_first_chosen_thread(const trk_selection *s, uint32_t location)
{
    const trk_process *process = &s->defs->ranks->processes[s->defs->ranks->process_of[location]];

    for (uint32_t k = 0; k < process->count; k++)
        if (s->fates[process->locations[k]] & TRK_CHOSEN &&
            trk_is_thread(s->defs, process->locations[k]))
            return process->locations[k];
    return TRK_NONE;
}

static bool stays(const trk_selection *s, trk_table table, uint64_t ref)
{
    return !s->keep[table] || ref >= trk_defs_count(s->defs, table) || s->keep[table][ref];
}

/* The location that takes a member's place, or TRK_NONE. Where ranks are processes, another thread
 * takes the rank of a master that goes. */
static uint32_t successor(const trk_selection *s, const trk_def *group, uint32_t location)
{
    const trk_ranks *ranks = s->defs->ranks;
    uint64_t paradigm = group->words[TRK_GROUP_PARADIGM];

    if (s->fates[location] & TRK_CHOSEN)
        return location;
    if ((paradigm != TRK_PARADIGM_MPI && paradigm != TRK_PARADIGM_SHMEM &&
         paradigm != TRK_PARADIGM_GASPI && paradigm != TRK_PARADIGM_UPC) ||
        ranks->thread_of[location] != 0)
        return TRK_NONE;

    uint32_t world = trk_world_ref(s->defs->ranks, group);
    uint32_t thread = trk_first_chosen_thread(s, location);
    uint32_t place = trk_group_position(ranks, world, thread);
    bool has_rank =
        trk_group_location(ranks, trk_defs_listed(s->defs, TRK_GROUPS, world), place) == thread;
    return has_rank ? TRK_NONE : thread;
}

/* A member that the definitions do not resolve stays. */
static bool number_members(trk_selection *s, uint32_t index, trk_arena *arena)
{
    const trk_def *group = trk_defs_listed(s->defs, TRK_GROUPS, index);
    uint32_t *positions = trk_arena_alloc(arena, trk_group_size(group) * sizeof *positions);

    for (uint32_t i = 0; positions && i < trk_group_size(group); i++) {
        uint32_t location = trk_group_location(s->defs->ranks, group, i);
        bool goes = location != TRK_NONE && successor(s, group, location) == TRK_NONE;
        positions[i] = goes ? TRK_NONE : s->sizes[index]++;
        s->cuts_groups |= goes;
    }
    s->positions[index] = positions;
    return positions;
}

/* The new number of a position. One that is out of range, or no rank at all, stays as it is. */
static uint64_t new_position(const trk_selection *s, uint64_t group, uint64_t position)
{
    const trk_def *def = trk_defs_listed(s->defs, TRK_GROUPS, group);

    return def && s->positions[group] && position < trk_group_size(def)
               ? s->positions[group][position]
               : position;
}

static uint64_t new_rank(const trk_selection *s, uint64_t comm, uint32_t from, uint64_t rank)
{
    uint32_t peers = trk_comm_peers(s->defs->ranks, comm, from);
    const trk_def *group = trk_defs_listed(s->defs, TRK_GROUPS, peers);

    if (trk_counts_in_world(group))
        peers = trk_world_ref(s->defs->ranks, group);
    return new_position(s, peers, rank);
}

static void keep_locations(trk_selection *s)
{
    const trk_defs *defs = s->defs;

    for (uint32_t location = 0; location < trk_defs_count(defs, TRK_LOCATIONS); location++) {
        uint64_t own = trk_defs_listed(defs, TRK_LOCATIONS, location)->words[TRK_LOCATION_GROUP];
        uint32_t home = defs->ranks->processes[defs->ranks->process_of[location]].group;
        s->cuts_groups |= s->fates[location] & TRK_FOR_MATCHING;
        if (!(s->fates[location] & TRK_STAYS))
            continue;
        s->keep[TRK_LOCATIONS][location] = true;
        if (own != TRK_NONE)
            s->keep[TRK_LOCATION_GROUPS][own] = s->keep[TRK_LOCATION_GROUPS][home] = true;
    }
}

/* A group that loses all its ranks goes, and so does whatever is built on it. The list of a
 * paradigm's participants stays, since its other groups have to follow it. */
static bool keep_comms(trk_selection *s, trk_arena *arena)
{
    const trk_defs *defs = s->defs;

    for (uint32_t i = 0; i < trk_defs_count(defs, TRK_GROUPS); i++) {
        const trk_def *group = trk_defs_listed(defs, TRK_GROUPS, i);
        if (defs->ranks->members[i] && !number_members(s, i, arena))
            return false;
        s->keep[TRK_GROUPS][i] = group->words[TRK_GROUP_TYPE] != TRK_GROUP_OF_COMM_GROUP ||
                                 s->sizes[i] || !trk_group_size(group);
    }
    for (uint32_t i = 0; i < trk_defs_count(defs, TRK_COMMS); i++) {
        const trk_def *comm = trk_defs_listed(defs, TRK_COMMS, i);
        s->keep[TRK_COMMS][i] =
            stays(s, TRK_GROUPS, comm->words[TRK_COMM_GROUP]) &&
            (comm->kind == TRK_DEF_COMM || stays(s, TRK_GROUPS, comm->words[TRK_INTER_GROUP_B]));
    }
    for (uint32_t i = 0; i < trk_defs_count(defs, TRK_RMA_WINS); i++)
        s->keep[TRK_RMA_WINS][i] =
            stays(s, TRK_COMMS, trk_defs_listed(defs, TRK_RMA_WINS, i)->words[TRK_WIN_COMM]);
    for (uint32_t i = 0; i < trk_defs_count(defs, TRK_CART_TOPOLOGIES); i++)
        s->keep[TRK_CART_TOPOLOGIES][i] = stays(
            s, TRK_COMMS, trk_defs_listed(defs, TRK_CART_TOPOLOGIES, i)->words[TRK_TOPOLOGY_COMM]);
    return true;
}

bool trk_subset_derive(trk_selection *s, trk_arena *arena)
{
    static const trk_table tables[] = { TRK_LOCATION_GROUPS, TRK_LOCATIONS, TRK_GROUPS,
                                        TRK_COMMS,           TRK_RMA_WINS,  TRK_CART_TOPOLOGIES };
    uint32_t groups = trk_defs_count(s->defs, TRK_GROUPS);

    s->positions = trk_arena_alloc(arena, groups * sizeof *s->positions);
    s->sizes = trk_arena_alloc(arena, groups * sizeof *s->sizes);
    if (!s->positions || !s->sizes)
        return false;
    for (size_t i = 0; i < TRK_COUNT(tables); i++)
        if (!(s->keep[tables[i]] = trk_arena_alloc(arena, trk_defs_count(s->defs, tables[i]))))
            return false;
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++) {
        const trk_schema *schema = &trk_event_schema[kind];
        TRK_EACH_FIELD(walk, schema, trk_schema_fixed_words(schema))
            if (walk.field->type == TRK_F_RANK)
                s->rank_field[kind] = walk;
    }
    keep_locations(s);
    return keep_comms(s, arena);
}

static uint64_t event_rank(const trk_selection *s, const trk_event *ev, const uint64_t *fields)
{
    trk_walk rank = s->rank_field[trk_kind(ev)];
    uint32_t comm = trk_rank_comm(s->defs, &trk_event_schema[trk_kind(ev)], rank.field, fields);

    return new_rank(s, comm, trk_location(ev), fields[rank.at]);
}

bool trk_subset_lacks(const trk_selection *s, const trk_batch *batch, const trk_event *ev)
{
    const uint64_t *fields = trk_fields(batch, ev);
    trk_walk rank = s->rank_field[trk_kind(ev)];
    const trk_field *field = trk_event_schema[trk_kind(ev)].fields;

    /* No field of two words comes before a reference. */
    for (size_t at = 0; field[at].name && !(field[at].flags & TRK_REPEATS); at++)
        if (field[at].type == TRK_F_REF && !stays(s, field[at].of, fields[at]))
            return true;
    return rank.field && fields[rank.at] != TRK_NONE && event_rank(s, ev, fields) == TRK_NONE;
}

void trk_subset_renumber(const trk_selection *s, const trk_batch *batch, const trk_event *ev)
{
    trk_walk rank = s->rank_field[trk_kind(ev)];
    uint64_t *fields = trk_fields(batch, ev);

    if (rank.field)
        fields[rank.at] = event_rank(s, ev, fields);
}

static void shrink_group(const trk_selection *s, uint32_t index, trk_def *group)
{
    uint64_t *members = group->words + TRK_GROUP_MEMBERS;
    bool of_locations = group->words[TRK_GROUP_TYPE] == TRK_GROUP_OF_COMM_LOCATIONS;

    for (uint32_t i = 0; i < trk_group_size(group); i++) {
        uint32_t position = s->positions[index][i];
        if (position == TRK_NONE)
            continue;
        if (!of_locations)
            members[position] = new_position(s, trk_world_ref(s->defs->ranks, group), members[i]);
        else if (members[i] == TRK_NONE)
            members[position] = TRK_NONE;
        else
            members[position] = successor(s, group, (uint32_t)members[i]);
    }
    group->count = TRK_GROUP_MEMBERS + s->sizes[index];
}

/* False if it is that of a rank that goes. */
static bool renumber_coordinate(const trk_selection *s, uint64_t *words)
{
    uint64_t topology = words[TRK_COORDINATE_TOPOLOGY], *rank = &words[TRK_COORDINATE_RANK];

    *rank = new_rank(s, trk_defs_word(s->defs, TRK_CART_TOPOLOGIES, topology, TRK_TOPOLOGY_COMM),
                     TRK_NONE, *rank);
    return *rank != TRK_NONE || topology == TRK_NONE;
}

/* If the location or the process that a metric describes goes, the metric describes its node. */
static void rescope_instance(const trk_selection *s, uint64_t *words)
{
    uint64_t scope = words[TRK_INSTANCE_SCOPE], target = words[TRK_INSTANCE_TARGET];
    trk_table table = scope == TRK_METRIC_SCOPE_LOCATION ? TRK_LOCATIONS : TRK_LOCATION_GROUPS;

    if (scope > TRK_METRIC_SCOPE_LOCATION_GROUP || stays(s, table, target))
        return;
    if (table == TRK_LOCATIONS)
        target = trk_defs_listed(s->defs, TRK_LOCATIONS, target)->words[TRK_LOCATION_GROUP];

    const trk_def *group = trk_defs_listed(s->defs, TRK_LOCATION_GROUPS, target);
    words[TRK_INSTANCE_SCOPE] = TRK_METRIC_SCOPE_SYSTEM_TREE_NODE;
    words[TRK_INSTANCE_TARGET] = group ? group->words[TRK_LOCATION_GROUP_NODE] : TRK_NONE;
}

/* If a process goes, the others get their ranks as properties, in place of any that they had.
 * trk_defs_select drops the properties of the processes that go. */
static void shrink_details(const trk_selection *s, trk_defs *defs)
{
    const trk_ranks *ranks = s->defs->ranks;
    bool records = false;

    for (uint32_t i = 0; i < ranks->process_count; i++)
        records |= trk_first_chosen_thread(s, ranks->processes[i].master) == TRK_NONE;

    uint32_t name = records ? trk_defs_add_string(defs, TRK_ORIGINAL_RANK_PROPERTY) : TRK_NONE;
    TRK_REMOVE_DETAILS(defs, def,
                       def->kind == TRK_DEF_CART_COORDINATE
                           ? !renumber_coordinate(s, def->words)
                           : records && trk_is_original_rank(defs, def));
    for (uint32_t i = 0; records && i < ranks->process_count; i++)
        if (ranks->processes[i].group != TRK_NONE && ranks->processes[i].rank != TRK_NONE)
            trk_defs_emit(defs, TRK_DEF_LOCATION_GROUP_PROPERTY, 0, ranks->processes[i].group, name,
                          TRK_TYPE_UINT32, ranks->processes[i].rank);
}

trk_status trk_subset_shrink(const trk_selection *s, trk_defs *defs, trk_remap *remap,
                             trk_error *err)
{
    for (uint32_t i = 0; i < trk_defs_count(defs, TRK_GROUPS); i++)
        if (s->positions[i])
            shrink_group(s, i, &defs->tables[TRK_GROUPS].items[i]);
    for (uint32_t i = 0; i < trk_defs_count(defs, TRK_METRICS); i++)
        if (defs->tables[TRK_METRICS].items[i].kind == TRK_DEF_METRIC_INSTANCE)
            rescope_instance(s, defs->tables[TRK_METRICS].items[i].words);
    shrink_details(s, defs);
    return trk_defs_select(defs, s->keep, remap, err);
}
