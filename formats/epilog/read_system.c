/* The definitions of who runs where: machines, processes, communicators and topologies. */
#include <inttypes.h>

#include "formats/epilog/read_defs.h"
#include "lib/model/ranks.h"

static bool has_list(trk_elg_loader *l, const trk_elg_def *def, uint64_t count, unsigned size)
{
    l->status = trk_elg_expect(l->name, def, count, size, l->err);
    return l->status == TRK_OK;
}

/* Machines and nodes share a table of the model. */
static uint64_t node_id(uint64_t id)
{
    return ELG_FIRST_ADDED_ID + id;
}

void trk_elg_add_machine(trk_elg_loader *l, trk_elg_def *def)
{
    uint64_t id = trk_build_machine(&l->build, def->fields[0], trk_elg_string(l, def->fields[2]));

    trk_defs_emit(l->defs, TRK_DEF_NODE_DOMAIN, 0, id, TRK_DOMAIN_MACHINE);
    trk_build_property(&l->build, TRK_DEF_NODE_PROPERTY, id, ELG_CARRIED_NODES, TRK_TYPE_UINT32,
                       def->fields[1]);
}

void trk_elg_add_node(trk_elg_loader *l, trk_elg_def *def)
{
    uint64_t id = trk_build_node(&l->build, node_id(def->fields[0]),
                                 trk_elg_string(l, def->fields[3]), trk_elg_ref(def->fields[1]));

    trk_defs_emit(l->defs, TRK_DEF_NODE_DOMAIN, 0, id, TRK_DOMAIN_SHARED_MEMORY);
    trk_build_property(&l->build, TRK_DEF_NODE_PROPERTY, id, ELG_CARRIED_CPUS, TRK_TYPE_UINT32,
                       def->fields[2]);
    trk_build_property(&l->build, TRK_DEF_NODE_PROPERTY, id, ELG_CARRIED_CLOCK_RATE,
                       TRK_TYPE_DOUBLE, def->fields[4]);
}

void trk_elg_add_name(trk_elg_loader *l, trk_elg_def *def)
{
    const uint64_t *f = def->fields;
    bool process = def->type == ELG_PROCESS;
    uint64_t name = f[process ? 1 : 2];

    if (name != ELG_NO_ID)
        trk_elg_note(l, &l->names, process ? f[0] << 32 | ELG_NO_ID : f[1] << 32 | f[0],
                     trk_elg_string_ref(l, name));
}

void trk_elg_add_location(trk_elg_loader *l, trk_elg_def *def)
{
    const uint64_t *f = def->fields;
    trk_elg_thread thread = { f[3] << 32 | f[4], (uint32_t)f[0], (uint32_t)f[2] };

    if (trk_map_find(&l->locations, thread.location)) {
        l->status = trk_fail_at(l->err, TRK_E_CORRUPT, l->name, def->offset,
                                "location %u is defined a second time", thread.location);
        return;
    }
    trk_elg_note(l, &l->locations, thread.location, 0);
    l->defs->failed |= !trk_vec_push(&l->threads, thread);
}

/* The name from a PROCESS or THREAD record, which is then used up, or else the usual one. */
static const char *take_name(trk_elg_loader *l, uint64_t key, const char *what, uint32_t number)
{
    const uint64_t *given = trk_map_find(&l->names, key);
    uint64_t name =
        given ? *given : trk_defs_add_string(l->defs, trk_name_by_number(what, number).text);

    trk_map_remove(&l->names, key);
    return trk_name_or_empty(l->defs, TRK_STRINGS, name);
}

static uint32_t process_of(const trk_elg_loader *l, size_t thread)
{
    return (uint32_t)(l->threads.items[thread].key >> 32);
}

static bool is_master(const trk_elg_loader *l, size_t thread)
{
    return thread == 0 || process_of(l, thread - 1) != process_of(l, thread);
}

/* Does nothing if that world exists. */
static void add_world(trk_elg_loader *l, uint64_t id, uint64_t paradigm)
{
    if (trk_built(&l->build, TRK_GROUPS, id))
        return;
    for (size_t i = 0; i < l->threads.count; i++)
        if (paradigm != TRK_PARADIGM_MPI || is_master(l, i))
            trk_build_push(&l->build, l->threads.items[i].location);
    trk_build_group(&l->build, id, "", TRK_GROUP_OF_COMM_LOCATIONS, paradigm);
}

/* A communicator of the threads from first to end, with a group of the same id. */
static void add_thread_comm(trk_elg_loader *l, uint64_t id, const char *name, uint64_t paradigm,
                            size_t first, size_t end)
{
    while (first < end)
        trk_build_push(&l->build, first++);
    trk_build_group(&l->build, ELG_FIRST_GROUP + id, "", TRK_GROUP_OF_COMM_GROUP, paradigm);
    trk_build_comm(&l->build, id, name, ELG_FIRST_GROUP + id);
}

static void add_process(trk_elg_loader *l, size_t first, size_t end)
{
    uint32_t process = process_of(l, first);
    uint64_t position = trk_defs_count(l->defs, TRK_LOCATION_GROUPS),
             key = (uint64_t)process << 32 | ELG_NO_ID;
    const char *name = take_name(l, key, ELG_PROCESS_NAME, process);

    trk_build_process(&l->build, process, name, node_id(l->threads.items[first].node));
    for (size_t i = first; i < end; i++) {
        const trk_elg_thread *thread = &l->threads.items[i];
        name = take_name(l, thread->key, ELG_THREAD_NAME, (uint32_t)thread->key);
        trk_build_location(&l->build, thread->location, name, TRK_LOCATION_IS_CPU_THREAD, process);
    }
    if (l->has_teams)
        add_thread_comm(l, ELG_TEAM_COMM(position), "", TRK_PARADIGM_OPENMP, first, end);
}

void trk_elg_add_processes(trk_elg_loader *l, trk_elg_def *none)
{
    size_t count = l->threads.count;

    (void)none;
    if (count == 0 && l->r->directory) {
        l->status =
            trk_fail_at(l->err, TRK_E_TRUNCATED, l->name, trk_source_offset(&l->r->main.source),
                        "the file ends without having defined a location");
        return;
    }
    trk_vec_sort(&l->threads, trk_compare_u64);
    for (size_t first = 0, end = 1; first < count; end++) {
        if (end == count || is_master(l, end)) {
            add_process(l, first, end);
            first = end;
        }
    }
    if (l->has_teams)
        add_world(l, ELG_OPENMP_WORLD, TRK_PARADIGM_OPENMP);
    trk_lose(l->r->input.ctx, l->names.count, "PROCESS and THREAD records without a location");
}

static void add_mpi_group(trk_elg_loader *l, uint64_t id, bool self)
{
    if (self)
        trk_elg_note(l, &l->self_groups, id, 0);
    trk_build_group(&l->build, ELG_FIRST_GROUP + id, "",
                    self ? TRK_GROUP_OF_COMM_SELF : TRK_GROUP_OF_COMM_GROUP, TRK_PARADIGM_MPI);
}

/* Events of a directory count in the group, so leaving a member out would change their peers. */
static void add_member(trk_elg_loader *l, const trk_elg_def *def, uint64_t process)
{
    uint32_t position = trk_ids_find(&l->r->ids, TRK_LOCATION_GROUPS, process);

    if (position != TRK_NONE)
        trk_build_push(&l->build, position);
    else if (!l->r->directory)
        trk_lose(l->r->input.ctx, 1, "members of groups that have no location");
    else if (l->status == TRK_OK)
        l->status =
            trk_fail_at(l->err, TRK_E_CORRUPT, l->name, def->offset,
                        "a group has the member %" PRIu64 ", which has no location", process);
}

void trk_elg_add_group(trk_elg_loader *l, trk_elg_def *def)
{
    uint64_t id = def->fields[0], mode = def->fields[1], count = def->fields[2];
    bool self = mode & ELG_GROUP_IS_SELF, world = mode & ELG_GROUP_IS_WORLD;

    if (!self && !world && !has_list(l, def, count, 4))
        return;
    /* Nothing in the file backs the size of the world. One more than there are shows the fault. */
    if (world)
        count = TRK_MIN(count, trk_defs_count(l->defs, TRK_LOCATION_GROUPS) + 1u);
    add_world(l, ELG_MPI_WORLD, TRK_PARADIGM_MPI);
    for (uint64_t i = 0; !self && i < count; i++)
        add_member(l, def, world ? i : trk_get_uint(&def->list, 4));
    add_mpi_group(l, id, self);
}

static void add_mpi_comm(trk_elg_loader *l, uint64_t id, uint64_t group)
{
    bool self = trk_map_find(&l->self_groups, group);
    const char *name = id == 0 ? TRK_WORLD_NAME : self && !l->has_self_comm ? TRK_SELF_NAME : "";

    l->has_self_comm |= self;
    trk_build_comm(&l->build, id, name, ELG_FIRST_GROUP + group);
}

void trk_elg_add_comm(trk_elg_loader *l, trk_elg_def *def)
{
    uint64_t id = def->fields[0], bytes = def->fields[2];
    bool self = l->r->directory && def->fields[1] & ELG_COMM_IS_SELF;

    if (!has_list(l, def, bytes, 1))
        return;
    add_world(l, ELG_MPI_WORLD, TRK_PARADIGM_MPI);
    for (uint64_t byte = 0; !self && byte < bytes; byte++)
        for (unsigned bits = trk_get_u8(&def->list); bits; bits &= bits - 1)
            add_member(l, def, byte * 8 + (unsigned)__builtin_ctz(bits));
    add_mpi_group(l, id, self);
    add_mpi_comm(l, id, id);
}

void trk_elg_add_comm_ref(trk_elg_loader *l, trk_elg_def *def)
{
    add_mpi_comm(l, def->fields[0], def->fields[1]);
}

void trk_elg_add_window(trk_elg_loader *l, trk_elg_def *def)
{
    trk_defs_emit(l->defs, TRK_DEF_RMA_WIN, def->fields[0], trk_defs_add_string(l->defs, ""),
                  trk_elg_ref(def->fields[1]), TRK_COMM_FLAG_CREATE_DESTROY_EVENTS);
}

/* The model's topologies all have a communicator. */
static uint64_t whole_comm(trk_elg_loader *l)
{
    if (!trk_built(&l->build, TRK_COMMS, ELG_WHOLE_COMM)) {
        add_world(l, ELG_WHOLE_WORLD, TRK_PARADIGM_MEASUREMENT_SYSTEM);
        add_thread_comm(l, ELG_WHOLE_COMM, "All locations", TRK_PARADIGM_MEASUREMENT_SYSTEM, 0,
                        l->threads.count);
    }
    return ELG_WHOLE_COMM;
}

void trk_elg_add_topology(trk_elg_loader *l, trk_elg_def *def)
{
    uint64_t count = def->fields[2];
    /* Older versions have no names for a topology and its dimensions. */
    bool named = l->r->main.version >= ELG_VERSION;

    if (!has_list(l, def, named ? 9 * count + 4 : 5 * count, 1))
        return;

    uint64_t comm = def->fields[1] == ELG_NO_ID ? whole_comm(l) : def->fields[1];
    trk_cursor sizes = def->list, periods = sizes, names = sizes;
    periods.pos += 4 * count;
    names.pos += 5 * count;

    uint64_t name = trk_elg_string_ref(l, named ? trk_get_uint(&names, 4) : ELG_NO_ID);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t id = trk_defs_count(l->defs, TRK_CART_DIMENSIONS);
        trk_build(&l->build, TRK_DEF_CART_DIMENSION, id,
                  trk_elg_string_ref(l, named ? trk_get_uint(&names, 4) : ELG_NO_ID),
                  trk_get_uint(&sizes, 4), trk_get_u8(&periods) != 0);
        trk_build_push(&l->build, id);
    }
    trk_build(&l->build, TRK_DEF_CART_TOPOLOGY, def->fields[0], name, comm);
}

void trk_elg_add_coordinates(trk_elg_loader *l, trk_elg_def *def)
{
    uint32_t index = trk_ids_find(&l->r->ids, TRK_CART_TOPOLOGIES, def->fields[0]);
    uint32_t location = trk_find_location(l->defs, def->fields[1]), rank = TRK_NONE;
    const trk_def *topology = trk_defs_get(l->defs, TRK_CART_TOPOLOGIES, index);

    if (!has_list(l, def, def->fields[2], 4))
        return;
    if (topology && location != TRK_NONE)
        rank = trk_location_rank(l->defs->ranks, topology->words[TRK_TOPOLOGY_COMM], location,
                                 location);
    if (rank == TRK_NONE) {
        trk_lose(l->r->input.ctx, 1, "CART_COORDS records of locations outside their topology");
        return;
    }
    for (uint64_t i = 0; i < def->fields[2]; i++)
        trk_build_push(&l->build, trk_get_uint(&def->list, 4));
    trk_build(&l->build, TRK_DEF_CART_COORDINATE, 0, index, rank);
}
