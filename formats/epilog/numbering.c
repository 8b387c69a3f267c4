/* The tools want every kind of definition numbered from 0 without gaps: processes by rank,
 * locations by process and thread, and the world as the first communicator. */
#include "formats/epilog/writer.h"
#include "lib/calls/metrics.h"
#include "lib/model/plain.h"

/* The master comes first. A location that only records metrics is no thread of control, and a
 * process with such a master is left out. The vectors have room for all locations. */
static void add_process(trk_elg_writer *w, uint32_t process)
{
    for (uint32_t thread = 0; thread < w->defs->ranks->processes[process].count; thread++) {
        uint32_t location = trk_plain_thread(w->defs, process, thread);
        if (trk_defs_word(w->defs, TRK_LOCATIONS, location, TRK_LOCATION_TYPE) ==
            TRK_LOCATION_IS_METRIC) {
            if (thread == 0)
                return;
            continue;
        }
        if (thread == 0)
            w->masters.items[w->masters.count++] = location;
        w->pids[location] = (uint32_t)w->masters.count - 1;
        w->lids[location] = (uint32_t)w->threads.count;
        w->threads.items[w->threads.count++] = location;
    }
}

/* The analysers accept nothing but running totals in integers. */
static bool is_counter(const trk_elg_writer *w, uint64_t member)
{
    const trk_def *def = trk_defs_get(w->defs, TRK_METRIC_MEMBERS, member);
    uint64_t type = def ? def->words[TRK_MEMBER_VALUE_TYPE] : TRK_TYPE_NONE;

    return (type == TRK_TYPE_UINT64 || type == TRK_TYPE_INT64) &&
           trk_member_mode(w->defs, member) == TRK_MODE_ACCUMULATED_START;
}

/* If there are too many, those that come with every call go first. */
static void number_metrics(trk_elg_writer *w)
{
    const trk_def_vec *metrics = &w->defs->tables[TRK_METRICS];

    for (uint64_t occurrence = 0; occurrence <= TRK_OCCURRENCE_ASYNCHRONOUS; occurrence++) {
        for (size_t i = 0; i < metrics->count; i++) {
            const uint64_t *words = metrics->items[i].words;
            if (metrics->items[i].kind != TRK_DEF_METRIC_CLASS ||
                words[TRK_METRIC_CLASS_OCCURRENCE] != occurrence ||
                words[TRK_METRIC_CLASS_RECORDER] == TRK_RECORDER_ABSTRACT)
                continue;
            for (size_t k = TRK_METRIC_CLASS_MEMBERS; k < metrics->items[i].count; k++) {
                if (w->column_count < ELG_MAX_METRICS && is_counter(w, words[k]) &&
                    w->columns[words[k]] == TRK_NONE) {
                    w->columns[words[k]] = w->column_count;
                    w->members[w->column_count++] = (uint32_t)words[k];
                }
            }
        }
    }
}

static void find_call_sites(trk_elg_writer *w)
{
    w->has_call_sites = true;
    for (uint32_t i = 0; i < trk_defs_count(w->defs, TRK_CALLSITES); i++)
        w->has_call_sites &=
            trk_defs_word(w->defs, TRK_CALLSITES, i, TRK_CALLSITE_ENTERED) != TRK_NONE;
    w->call_site_attribute = w->has_call_sites
                                 ? trk_find_named(w->defs, TRK_ATTRIBUTES, ELG_CARRIED_CALL_SITE)
                                 : TRK_NONE;
}

trk_status trk_elg_number_locations(trk_elg_writer *w, trk_error *err)
{
    const trk_ranks *ranks = w->defs->ranks;
    uint32_t locations = trk_defs_count(w->defs, TRK_LOCATIONS);

    w->pids = trk_nones(locations);
    w->lids = trk_nones(locations);
    w->columns = trk_nones(trk_defs_count(w->defs, TRK_METRIC_MEMBERS));
    if (!w->pids || !w->lids || !w->columns || !trk_vec_reserve(&w->threads, locations) ||
        !trk_vec_reserve(&w->masters, ranks->process_count))
        return trk_fail_memory(err);
    for (uint32_t i = 0; i < ranks->process_count; i++)
        add_process(w, (uint32_t)ranks->by_rank[i]);
    number_metrics(w);
    find_call_sites(w);
    return TRK_OK;
}

static bool is_rank_group(const trk_def *group)
{
    uint64_t type = group ? group->words[TRK_GROUP_TYPE] : TRK_GROUP_OF_UNKNOWN;

    return type >= TRK_GROUP_OF_COMM_LOCATIONS && type <= TRK_GROUP_OF_COMM_SELF;
}

static bool is_mpi_group(const trk_def *group)
{
    return is_rank_group(group) && group->words[TRK_GROUP_PARADIGM] == TRK_PARADIGM_MPI;
}

/* Adds the processes of a group of the model to the newest one, each once. */
static bool add_members(trk_elg_writer *w, const trk_def *def)
{
    uint64_t index = w->groups.count - 1;
    trk_elg_group *group = &w->groups.items[index];

    group->self = trk_is_self(def);
    for (uint32_t i = 0; is_rank_group(def) && i < trk_group_size(def); i++) {
        uint32_t location = trk_group_location(w->defs->ranks, def, i);
        uint32_t pid = location == TRK_NONE ? TRK_NONE : w->pids[location];
        if (pid == TRK_NONE || trk_map_find(&w->ranks, index << 32 | pid))
            continue;
        if (!trk_map_put(&w->ranks, index << 32 | pid, group->members.count) ||
            !trk_vec_push(&group->members, pid))
            return false;
    }
    return true;
}

/* Adds a group with the members of one or two of the model's, or of all processes if there is
 * none. Its index is the last. */
static bool add_group(trk_elg_writer *w, const trk_def *first, const trk_def *second)
{
    if (!trk_vec_push(&w->groups, (trk_elg_group){ .comm = TRK_NONE }) || !add_members(w, first) ||
        (second && !add_members(w, second)))
        return false;

    trk_elg_group *group = &w->groups.items[w->groups.count - 1];
    for (uint32_t pid = 0; !first && !second && pid < w->masters.count; pid++)
        if (!trk_vec_push(&group->members, pid))
            return false;
    group->self &= group->members.count == 0;
    group->world = group->members.count == w->masters.count;
    for (size_t i = 0; i < group->members.count; i++)
        group->world &= group->members.items[i] == i;
    return true;
}

static bool keeps_comm(const trk_elg_writer *w, uint32_t comm)
{
    const trk_def *group = trk_comm_group(w->defs, comm);

    /* In a merged file it becomes as many communicators as there are ranks. */
    if (w->merged && trk_is_self(group))
        return w->found.comms[comm];
    return w->found.comms[comm] ? is_rank_group(group) : is_mpi_group(group);
}

/* Groups keep their order. Both sides of an inter-communicator become one group. */
static bool number_groups(trk_elg_writer *w)
{
    const trk_def_vec *comms = &w->defs->tables[TRK_COMMS], *groups = &w->defs->tables[TRK_GROUPS];

    for (uint32_t i = 0; i < comms->count; i++)
        if (comms->items[i].kind == TRK_DEF_COMM && keeps_comm(w, i))
            w->gids[comms->items[i].words[TRK_COMM_GROUP]] = 0;
    for (uint32_t i = 0; i < groups->count; i++) {
        bool synchronises = w->found.groups[i] && is_mpi_group(&groups->items[i]);
        if (w->gids[i] == TRK_NONE && !synchronises)
            continue;
        w->gids[i] = (uint32_t)w->groups.count;
        if (!add_group(w, &groups->items[i], NULL))
            return false;
        w->groups.items[w->gids[i]].synchronises = synchronises;
    }
    for (uint32_t i = 0; i < comms->count; i++) {
        const uint64_t *words = comms->items[i].words;
        w->comms[i] = (trk_elg_comm){ TRK_NONE, TRK_NONE };
        if (!keeps_comm(w, i))
            continue;
        bool inter = comms->items[i].kind == TRK_DEF_INTER_COMM;
        if (inter && !add_group(w, trk_defs_get(w->defs, TRK_GROUPS, words[TRK_INTER_GROUP_A]),
                                trk_defs_get(w->defs, TRK_GROUPS, words[TRK_INTER_GROUP_B])))
            return false;
        w->comms[i].group = inter ? (uint32_t)w->groups.count - 1 : w->gids[words[TRK_COMM_GROUP]];
    }
    return true;
}

/* The communicator of all processes that has the usual name, or else the first; or TRK_NONE. */
static uint32_t find_world(const trk_elg_writer *w)
{
    uint32_t world = TRK_NONE;

    for (uint32_t i = 0; i < trk_defs_count(w->defs, TRK_COMMS); i++) {
        if (w->comms[i].group == TRK_NONE || !w->groups.items[w->comms[i].group].world)
            continue;
        if (strcmp(trk_name_or_empty(w->defs, TRK_COMMS, i), TRK_WORLD_NAME) == 0)
            return i;
        world = TRK_MIN(world, i);
    }
    return world;
}

/* Gives the next id to a communicator of this group. */
static bool list_comm(trk_elg_writer *w, trk_elg_comm *comm, uint32_t *next)
{
    trk_elg_group *group = &w->groups.items[comm->group];

    comm->id = *next;
    *next += w->merged && group->self ? (uint32_t)w->masters.count : 1;
    group->comm = TRK_MIN(group->comm, comm->id);
    return trk_vec_push(&w->comm_list, *comm);
}

static bool number_comms(trk_elg_writer *w)
{
    uint32_t world = find_world(w), next = 0;
    trk_elg_comm added = { TRK_NONE, (uint32_t)w->groups.count };

    if ((world == TRK_NONE && !add_group(w, NULL, NULL)) ||
        !list_comm(w, world == TRK_NONE ? &added : &w->comms[world], &next))
        return false;
    for (uint32_t i = 0; i < trk_defs_count(w->defs, TRK_COMMS); i++)
        if (i != world && w->comms[i].group != TRK_NONE && !list_comm(w, &w->comms[i], &next))
            return false;
    /* A merged file has no groups but those of communicators. */
    for (uint32_t i = 0; w->merged && i < w->groups.count; i++)
        if (w->groups.items[i].comm == TRK_NONE && !list_comm(w, &(trk_elg_comm){ 0, i }, &next))
            return false;
    return true;
}

trk_status trk_elg_number_comms(trk_elg_writer *w, trk_error *err)
{
    w->gids = trk_nones(trk_defs_count(w->defs, TRK_GROUPS));
    w->wids = trk_nones(trk_defs_count(w->defs, TRK_RMA_WINS));
    w->comms = trk_zeroed(trk_defs_count(w->defs, TRK_COMMS), sizeof *w->comms);
    if (!w->gids || !w->wids || !w->comms || !number_groups(w) || !number_comms(w))
        return trk_fail_memory(err);
    for (uint32_t i = 0, next = 0; i < trk_defs_count(w->defs, TRK_RMA_WINS); i++) {
        uint32_t index = trk_window_comm(w->defs, i);
        if (is_mpi_group(trk_comm_group(w->defs, index)) && w->comms[index].id != TRK_NONE &&
            !(w->merged && w->groups.items[w->comms[index].group].self))
            w->wids[i] = next++;
    }
    return TRK_OK;
}

uint32_t trk_elg_peer(const trk_elg_writer *w, uint64_t comm, uint32_t location, uint64_t rank)
{
    const trk_ranks *ranks = w->defs->ranks;
    uint32_t peer = trk_rank_location(ranks, comm, location, rank);

    if (peer != TRK_NONE)
        return w->pids[peer];
    if (trk_comm_peers(ranks, comm, location) == TRK_NONE && rank < w->masters.count)
        return (uint32_t)rank;
    return TRK_NONE;
}

uint32_t trk_elg_rank(const trk_elg_writer *w, uint32_t group, uint32_t pid)
{
    if (w->groups.items[group].world)
        return pid;
    if (w->groups.items[group].self)
        return 0;
    return (uint32_t)trk_map_get(&w->ranks, (uint64_t)group << 32 | pid, TRK_NONE);
}
