/* The definitions of who runs where: machines, processes, communicators and topologies. */
#include <inttypes.h>

#include "formats/epilog/read_defs.h"
#include "lib/model/ranks.h"

static uint64_t text(trk_elg_builder *b, const char *string)
{
    return trk_defs_add_string(b->defs, string);
}

static void push(trk_elg_builder *b, uint64_t word)
{
    b->defs->failed |= !trk_vec_push(&b->words, word);
}

/* Adds a definition of the words so far, and begins the next. */
static void add_pushed(trk_elg_builder *b, trk_def_kind kind, uint64_t id)
{
    if (!b->defs->failed)
        trk_defs_add(b->defs, kind, id, b->words.items, b->words.count);
    b->words.count = 0;
}

static bool has_list(trk_elg_builder *b, const trk_elg_def *def, uint64_t count, unsigned size)
{
    b->status = trk_elg_expect(b->name, def, count, size, b->err);
    return b->status == TRK_OK;
}

static void carry(trk_elg_builder *b, uint64_t node, const char *name, uint64_t type, uint64_t bits)
{
    trk_defs_emit(b->defs, TRK_DEF_NODE_PROPERTY, 0, node, text(b, name), type, bits);
}

/* Machines and nodes share a table of the model. */
static uint64_t node_id(uint64_t id)
{
    return ELG_MADE_UP + id;
}

void trk_elg_add_machine(trk_elg_builder *b, trk_elg_def *def)
{
    uint64_t id = def->fields[0], name = trk_elg_string(b, def->fields[2]);

    trk_defs_emit(b->defs, TRK_DEF_NODE, id, name, text(b, "machine"), TRK_NO_ID);
    trk_defs_emit(b->defs, TRK_DEF_NODE_DOMAIN, 0, id, TRK_DOMAIN_MACHINE);
    carry(b, id, ELG_CARRIED_NODES, TRK_TYPE_UINT32, def->fields[1]);
}

void trk_elg_add_node(trk_elg_builder *b, trk_elg_def *def)
{
    uint64_t id = node_id(def->fields[0]), name = trk_elg_string(b, def->fields[3]);

    trk_defs_emit(b->defs, TRK_DEF_NODE, id, name, text(b, "node"), trk_elg_ref(def->fields[1]));
    trk_defs_emit(b->defs, TRK_DEF_NODE_DOMAIN, 0, id, TRK_DOMAIN_SHARED_MEMORY);
    carry(b, id, ELG_CARRIED_CPUS, TRK_TYPE_UINT32, def->fields[2]);
    carry(b, id, ELG_CARRIED_CLOCK_RATE, TRK_TYPE_DOUBLE, def->fields[4]);
}

void trk_elg_add_name(trk_elg_builder *b, trk_elg_def *def)
{
    const uint64_t *f = def->fields;
    bool process = def->type == ELG_PROCESS;
    uint64_t name = f[process ? 1 : 2];

    if (name != ELG_NO_ID)
        trk_elg_note(b, &b->names, process ? f[0] << 32 | ELG_NO_ID : f[1] << 32 | f[0],
                     trk_elg_string(b, name));
}

void trk_elg_add_location(trk_elg_builder *b, trk_elg_def *def)
{
    const uint64_t *f = def->fields;
    trk_elg_thread thread = { f[3] << 32 | f[4], (uint32_t)f[0], (uint32_t)f[2] };

    if (trk_map_find(&b->locations, thread.location)) {
        b->status = trk_fail_at(b->err, TRK_E_CORRUPT, b->name, def->offset,
                                "location %u is defined a second time", thread.location);
        return;
    }
    trk_elg_note(b, &b->locations, thread.location, 0);
    b->defs->failed |= !trk_vec_push(&b->threads, thread);
}

/* The name from a PROCESS or THREAD record, which is then used up, or else the usual one. */
static uint64_t take_name(trk_elg_builder *b, uint64_t key, const char *what, uint32_t number)
{
    const uint64_t *given = trk_map_find(&b->names, key);
    uint64_t name = given ? *given : text(b, trk_elg_name_by_number(what, number).text);

    trk_map_remove(&b->names, key);
    return name;
}

static uint32_t process_of(const trk_elg_builder *b, size_t thread)
{
    return (uint32_t)(b->threads.items[thread].key >> 32);
}

static bool is_master(const trk_elg_builder *b, size_t thread)
{
    return thread == 0 || process_of(b, thread - 1) != process_of(b, thread);
}

static void begin_group(trk_elg_builder *b, uint64_t type, uint64_t paradigm)
{
    push(b, text(b, ""));
    push(b, type);
    push(b, paradigm);
    push(b, 0);
}

static void add_world(trk_elg_builder *b, uint64_t id, uint64_t paradigm)
{
    begin_group(b, TRK_GROUP_OF_COMM_LOCATIONS, paradigm);
    for (size_t i = 0; i < b->threads.count; i++)
        if (paradigm != TRK_PARADIGM_MPI || is_master(b, i))
            push(b, b->threads.items[i].location);
    add_pushed(b, TRK_DEF_GROUP, id);
}

/* A communicator of the threads from first to end, with a group of the same id. */
static void add_thread_comm(trk_elg_builder *b, uint64_t id, const char *name, uint64_t paradigm,
                            size_t first, size_t end)
{
    begin_group(b, TRK_GROUP_OF_COMM_GROUP, paradigm);
    while (first < end)
        push(b, first++);
    add_pushed(b, TRK_DEF_GROUP, ELG_FIRST_GROUP + id);
    trk_defs_emit(b->defs, TRK_DEF_COMM, id, text(b, name), ELG_FIRST_GROUP + id, TRK_NO_ID, 0);
}

static void add_process(trk_elg_builder *b, size_t first, size_t end)
{
    uint32_t process = process_of(b, first);
    uint64_t position = b->positions.count, key = (uint64_t)process << 32 | ELG_NO_ID;
    uint64_t name = take_name(b, key, ELG_PROCESS_NAME, process);

    trk_elg_note(b, &b->positions, process, position);
    trk_defs_emit(b->defs, TRK_DEF_LOCATION_GROUP, process, name, TRK_LOCATION_GROUP_IS_PROCESS,
                  node_id(b->threads.items[first].node), TRK_NO_ID);
    for (size_t i = first; i < end; i++) {
        const trk_elg_thread *thread = &b->threads.items[i];
        name = take_name(b, thread->key, ELG_THREAD_NAME, (uint32_t)thread->key);
        trk_defs_emit(b->defs, TRK_DEF_LOCATION, thread->location, name, TRK_LOCATION_IS_CPU_THREAD,
                      UINT64_MAX, process);
    }
    if (b->has_teams)
        add_thread_comm(b, ELG_TEAM_COMM(position), "", TRK_PARADIGM_OPENMP, first, end);
}

void trk_elg_add_processes(trk_elg_builder *b, trk_elg_def *none)
{
    size_t count = b->threads.count;

    (void)none;
    if (count == 0 && b->r->directory) {
        b->status =
            trk_fail_at(b->err, TRK_E_TRUNCATED, b->name, trk_source_offset(&b->r->main.source),
                        "the file ends without having defined a location");
        return;
    }
    trk_vec_sort(&b->threads, trk_compare_u64);
    for (size_t first = 0, end = 1; first < count; end++) {
        if (end == count || is_master(b, end)) {
            add_process(b, first, end);
            first = end;
        }
    }
    if (b->has_teams)
        add_world(b, ELG_OPENMP_WORLD, TRK_PARADIGM_OPENMP);
    trk_lose(b->r->input.ctx, b->names.count, "PROCESS and THREAD records without a location");
}

static void begin_mpi_group(trk_elg_builder *b, uint64_t id, bool self)
{
    if (!b->has_mpi_world)
        add_world(b, ELG_MPI_WORLD, TRK_PARADIGM_MPI);
    b->has_mpi_world = true;
    if (self)
        trk_elg_note(b, &b->self_groups, id, 0);
    begin_group(b, self ? TRK_GROUP_OF_COMM_SELF : TRK_GROUP_OF_COMM_GROUP, TRK_PARADIGM_MPI);
}

/* Events of a directory count in the group, so leaving a member out would change their peers. */
static void add_member(trk_elg_builder *b, const trk_elg_def *def, uint64_t process)
{
    const uint64_t *position = trk_map_find(&b->positions, process);

    if (position)
        push(b, *position);
    else if (!b->r->directory)
        trk_lose(b->r->input.ctx, 1, "members of groups that have no location");
    else if (b->status == TRK_OK)
        b->status =
            trk_fail_at(b->err, TRK_E_CORRUPT, b->name, def->offset,
                        "a group has the member %" PRIu64 ", which has no location", process);
}

void trk_elg_add_group(trk_elg_builder *b, trk_elg_def *def)
{
    uint64_t id = def->fields[0], mode = def->fields[1], count = def->fields[2];
    bool self = mode & ELG_GROUP_IS_SELF, world = mode & ELG_GROUP_IS_WORLD;

    if (!self && !world && !has_list(b, def, count, 4))
        return;
    /* Nothing in the file backs the size of the world. One more than there are shows the fault. */
    if (world)
        count = TRK_MIN(count, b->positions.count + 1);
    begin_mpi_group(b, id, self);
    for (uint64_t i = 0; !self && i < count; i++)
        add_member(b, def, world ? i : trk_get_uint(&def->list, 4));
    add_pushed(b, TRK_DEF_GROUP, ELG_FIRST_GROUP + id);
}

static void add_mpi_comm(trk_elg_builder *b, uint64_t id, uint64_t group)
{
    bool self = trk_map_find(&b->self_groups, group);
    const char *name = id == 0 ? ELG_WORLD_NAME : self && !b->has_self_comm ? ELG_SELF_NAME : "";

    b->has_self_comm |= self;
    trk_defs_emit(b->defs, TRK_DEF_COMM, id, text(b, name), ELG_FIRST_GROUP + group, TRK_NO_ID, 0);
}

void trk_elg_add_comm(trk_elg_builder *b, trk_elg_def *def)
{
    uint64_t id = def->fields[0], bytes = def->fields[2];
    bool self = b->r->directory && def->fields[1] & ELG_COMM_IS_SELF;

    if (!has_list(b, def, bytes, 1))
        return;
    begin_mpi_group(b, id, self);
    for (uint64_t byte = 0; !self && byte < bytes; byte++)
        for (unsigned bits = trk_get_u8(&def->list); bits; bits &= bits - 1)
            add_member(b, def, byte * 8 + (unsigned)__builtin_ctz(bits));
    add_pushed(b, TRK_DEF_GROUP, ELG_FIRST_GROUP + id);
    add_mpi_comm(b, id, id);
}

void trk_elg_add_comm_ref(trk_elg_builder *b, trk_elg_def *def)
{
    add_mpi_comm(b, def->fields[0], def->fields[1]);
}

void trk_elg_add_window(trk_elg_builder *b, trk_elg_def *def)
{
    trk_defs_emit(b->defs, TRK_DEF_RMA_WIN, def->fields[0], text(b, ""),
                  trk_elg_ref(def->fields[1]), TRK_COMM_FLAG_CREATE_DESTROY_EVENTS);
}

/* The model's topologies all have a communicator. */
static uint64_t whole_comm(trk_elg_builder *b)
{
    if (!b->has_whole_comm) {
        add_world(b, ELG_WHOLE_WORLD, TRK_PARADIGM_MEASUREMENT_SYSTEM);
        add_thread_comm(b, ELG_WHOLE_COMM, "All locations", TRK_PARADIGM_MEASUREMENT_SYSTEM, 0,
                        b->threads.count);
    }
    b->has_whole_comm = true;
    return ELG_WHOLE_COMM;
}

void trk_elg_add_topology(trk_elg_builder *b, trk_elg_def *def)
{
    uint64_t count = def->fields[2];
    bool named = b->r->main.version >= ELG_VERSION;

    if (!has_list(b, def, named ? 9 * count + 4 : 5 * count, 1))
        return;

    uint64_t comm = def->fields[1] == ELG_NO_ID ? whole_comm(b) : def->fields[1];
    trk_cursor sizes = def->list, periods = sizes, names = sizes;
    periods.pos += 4 * count;
    names.pos += 5 * count;
    push(b, trk_elg_string(b, named ? trk_get_uint(&names, 4) : ELG_NO_ID));
    push(b, comm);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t id = trk_defs_count(b->defs, TRK_CART_DIMENSIONS);
        uint64_t name = trk_elg_string(b, named ? trk_get_uint(&names, 4) : ELG_NO_ID);
        trk_defs_emit(b->defs, TRK_DEF_CART_DIMENSION, id, name, trk_get_uint(&sizes, 4),
                      trk_get_u8(&periods) != 0);
        push(b, id);
    }
    add_pushed(b, TRK_DEF_CART_TOPOLOGY, def->fields[0]);
}

void trk_elg_add_coordinates(trk_elg_builder *b, trk_elg_def *def)
{
    uint32_t index = trk_ids_find(&b->r->ids, TRK_CART_TOPOLOGIES, def->fields[0]);
    uint32_t location = trk_find_location(b->defs, def->fields[1]), rank = TRK_NONE;
    const trk_def *topology = trk_defs_get(b->defs, TRK_CART_TOPOLOGIES, index);

    if (!has_list(b, def, def->fields[2], 4))
        return;
    if (topology && location != TRK_NONE)
        rank = trk_location_rank(b->defs->ranks, topology->words[TRK_TOPOLOGY_COMM], location,
                                 location);
    if (rank == TRK_NONE) {
        trk_lose(b->r->input.ctx, 1, "CART_COORDS records of locations outside their topology");
        return;
    }
    push(b, index);
    push(b, rank);
    for (uint64_t i = 0; i < def->fields[2]; i++)
        push(b, trk_get_uint(&def->list, 4));
    add_pushed(b, TRK_DEF_CART_COORDINATE, 0);
}
