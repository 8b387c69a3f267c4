/* The definitions of who runs where: machines, processes, communicators and topologies. */
#include "formats/epilog/def_writer.h"
#include "lib/base/number.h"

/* What fits into a CART_TOPOLOGY, and what EXPERT accepts. */
enum { MOST_DIMENSIONS = 26, MOST_MERGED_DIMENSIONS = 3 };

/* A machine or a node of the output. */
typedef struct {
    uint32_t index;          /* in the model, or TRK_NONE */
    uint32_t machine, count; /* of a node its machine and its threads; of a machine its nodes */
    uint64_t clock_rate;
} host;

typedef struct {
    TRK_VEC(host) list;
    trk_map ids; /* by index */
} hosts;

static host *host_for(trk_elg_def_writer *d, hosts *level, uint32_t index)
{
    const uint64_t *id = trk_map_find(&level->ids, index);
    host fresh = { .index = index, .machine = TRK_NONE, .clock_rate = trk_double_to_bits(1) };

    if (id)
        return &level->list.items[*id];
    if (trk_map_put(&level->ids, index, level->list.count) && trk_vec_push(&level->list, fresh))
        return &level->list.items[level->list.count - 1];
    d->body.failed = true;
    return NULL;
}

static uint32_t group_of(const trk_elg_def_writer *d, uint32_t location)
{
    return (uint32_t)trk_defs_word(d->defs, TRK_LOCATIONS, location, TRK_LOCATION_GROUP);
}

/* All threads of a process are on the node of the first. */
static uint32_t node_of(const trk_elg_def_writer *d, uint32_t location)
{
    uint32_t group = group_of(d, d->w->masters.items[d->w->pids[location]]);

    return (uint32_t)trk_defs_word(d->defs, TRK_LOCATION_GROUPS, group, TRK_LOCATION_GROUP_NODE);
}

/* Parents precede their children, except on a cycle. */
static uint32_t root_of(const trk_elg_def_writer *d, uint32_t node)
{
    for (uint64_t up; (up = trk_defs_word(d->defs, TRK_NODES, node, TRK_NODE_PARENT)) < node;)
        node = (uint32_t)up;
    return node;
}

static bool find_hosts(trk_elg_def_writer *d, hosts *machines, hosts *nodes)
{
    for (size_t lid = 0; lid < d->w->threads.count; lid++) {
        host *node = host_for(d, nodes, node_of(d, d->w->threads.items[lid]));
        host *machine = node ? host_for(d, machines, root_of(d, node->index)) : NULL;
        if (!machine)
            return false;
        machine->count += node->machine == TRK_NONE;
        node->machine = (uint32_t)(machine - machines->list.items);
        node->count++;
    }
    return true;
}

static void restore_carried(trk_elg_def_writer *d, hosts *machines, hosts *nodes)
{
    const trk_def_vec *details = &d->defs->tables[TRK_DETAILS];

    for (size_t i = 0; i < details->count; i++) {
        const uint64_t *words = details->items[i].words;
        if (details->items[i].kind != TRK_DEF_NODE_PROPERTY)
            continue;
        const char *name = trk_elg_text(d, words[TRK_PROPERTY_NAME]);
        bool rate = strcmp(name, ELG_CARRIED_CLOCK_RATE) == 0;
        hosts *level = strcmp(name, ELG_CARRIED_NODES) == 0          ? machines
                       : rate || strcmp(name, ELG_CARRIED_CPUS) == 0 ? nodes
                                                                     : NULL;
        const uint64_t *id = level ? trk_map_find(&level->ids, words[TRK_PROPERTY_OWNER]) : NULL;
        if (!id || *id >= level->list.count)
            continue;
        if (rate)
            level->list.items[*id].clock_rate = words[TRK_PROPERTY_VALUE];
        else
            level->list.items[*id].count = (uint32_t)words[TRK_PROPERTY_VALUE];
        d->held[TRK_DEF_NODE_PROPERTY]++;
    }
}

static uint32_t put_host_name(trk_elg_def_writer *d, const host *h)
{
    const char *name = trk_defs_name(d->defs, TRK_NODES, h->index);

    return trk_elg_put_text(d, name ? name : "unknown");
}

static void put_hosts(trk_elg_def_writer *d, const hosts *machines, const hosts *nodes)
{
    for (size_t i = 0; i < machines->list.count; i++) {
        const host *h = &machines->list.items[i];
        trk_elg_emit_def(&d->body, ELG_MACHINE, i, h->count, put_host_name(d, h));
        d->held[TRK_DEF_NODE] += h->index != TRK_NONE && !trk_map_find(&nodes->ids, h->index);
    }
    for (size_t i = 0; i < nodes->list.count; i++) {
        const host *h = &nodes->list.items[i];
        trk_elg_emit_def(&d->body, ELG_NODE, i, h->machine, h->count, put_host_name(d, h),
                         h->clock_rate);
        d->held[TRK_DEF_NODE] += h->index != TRK_NONE;
    }
}

/* The id of a name, or ELG_NO_ID if a reader would make up the same. */
static uint32_t put_own_name(trk_elg_def_writer *d, const char *name, const char *what,
                             uint32_t number)
{
    bool usual = !name || strcmp(name, trk_name_by_number(what, number).text) == 0;

    return usual ? ELG_NO_ID : trk_elg_put_text(d, name);
}

static void put_process(trk_elg_def_writer *d, uint32_t pid, uint32_t master)
{
    const char *given = trk_defs_name(d->defs, TRK_LOCATION_GROUPS, group_of(d, master));
    uint32_t name = put_own_name(d, given, ELG_PROCESS_NAME, pid);

    if (name != ELG_NO_ID)
        trk_elg_emit_def(&d->body, ELG_PROCESS, pid, name);
    d->held[TRK_DEF_LOCATION_GROUP] += group_of(d, master) != TRK_NONE;
}

static void put_thread(trk_elg_def_writer *d, uint32_t location, const hosts *nodes)
{
    uint32_t pid = d->w->pids[location], lid = d->w->lids[location];
    uint32_t tid = lid - d->w->lids[d->w->masters.items[pid]];
    uint64_t nid = *trk_map_find(&nodes->ids, node_of(d, location));

    if (tid == 0)
        put_process(d, pid, location);

    const char *given = trk_defs_name(d->defs, TRK_LOCATIONS, location);
    uint32_t name = put_own_name(d, given, ELG_THREAD_NAME, tid);
    if (name != ELG_NO_ID)
        trk_elg_emit_def(&d->body, ELG_THREAD, tid, pid, name);
    trk_elg_emit_def(&d->body, ELG_LOCATION, lid, nodes->list.items[nid].machine, nid, pid, tid);
    d->held[TRK_DEF_LOCATION]++;
}

void trk_elg_put_system(trk_elg_def_writer *d)
{
    hosts machines = { 0 }, nodes = { 0 };

    if (find_hosts(d, &machines, &nodes)) {
        restore_carried(d, &machines, &nodes);
        put_hosts(d, &machines, &nodes);
        for (size_t lid = 0; lid < d->w->threads.count; lid++)
            put_thread(d, d->w->threads.items[lid], &nodes);
    }
    trk_vec_free(&machines.list);
    trk_vec_free(&nodes.list);
    trk_map_free(&machines.ids);
    trk_map_free(&nodes.ids);
}

static void put_bit_set(trk_elg_def_writer *d, uint32_t id, bool is_group, const uint32_t *pids,
                        size_t count)
{
    size_t size = (d->w->masters.count + 7) / 8;
    uint8_t *set = (uint8_t *)trk_buf_room(&d->list, size);
    bool ascending = true;

    if (set) {
        memset(set, 0, size);
        for (size_t i = 0; i < count; i++) {
            set[pids[i] / 8] |= (uint8_t)(1u << pids[i] % 8);
            ascending &= i == 0 || pids[i - 1] < pids[i];
        }
        d->list.len = size;
    }
    trk_lose(d->ctx, !ascending, "orders of the ranks in a communicator");
    trk_elg_put_with_list(d, ELG_MPI_COMM,
                          (uint64_t[]){ id, is_group ? ELG_COMM_IS_GROUP : 0, size }, 1);
}

static void put_merged_comms(trk_elg_def_writer *d)
{
    for (size_t i = 0; i < d->w->comm_list.count; i++) {
        trk_elg_comm comm = d->w->comm_list.items[i];
        const trk_elg_group *group = &d->w->groups.items[comm.group];
        bool is_group = group->synchronises && group->comm == comm.id;
        if (!group->self)
            put_bit_set(d, comm.id, is_group, group->members.items, group->members.count);
        for (uint32_t pid = 0; group->self && pid < d->w->masters.count; pid++)
            put_bit_set(d, comm.id + pid, is_group, &pid, 1);
    }
}

static void put_groups_and_comms(trk_elg_def_writer *d)
{
    for (size_t i = 0; i < d->w->groups.count; i++) {
        const trk_elg_group *group = &d->w->groups.items[i];
        uint64_t mode = group->world ? ELG_GROUP_IS_WORLD : group->self ? ELG_GROUP_IS_SELF : 0;
        for (size_t k = 0; !mode && k < group->members.count; k++)
            trk_buf_fixed(&d->list, group->members.items[k], 4);
        trk_elg_put_with_list(d, ELG_MPI_GROUP, (uint64_t[]){ i, mode, group->members.count }, 4);
    }
    for (size_t i = 0; i < d->w->comm_list.count; i++)
        trk_elg_emit_def(&d->body, ELG_MPI_COMM_REF, i, d->w->comm_list.items[i].group);
}

/* The id of a communicator that is the same for all ranks, or ELG_NO_ID. */
static uint32_t shared_comm(const trk_elg_def_writer *d, uint64_t index)
{
    const trk_elg_comm *comm = index == TRK_NONE ? NULL : &d->w->comms[index];

    return !comm || comm->id == TRK_NONE || d->w->groups.items[comm->group].self ? ELG_NO_ID
                                                                                 : comm->id;
}

static bool put_topology(trk_elg_def_writer *d, uint32_t id, const trk_def *topology)
{
    enum { NAME, SIZE, PERIODIC };
    const uint64_t *dimensions = topology->words + TRK_TOPOLOGY_DIMENSIONS;
    size_t count = topology->count - TRK_TOPOLOGY_DIMENSIONS;

    if (count == 0 || count > (d->w->merged ? MOST_MERGED_DIMENSIONS : MOST_DIMENSIONS))
        return false;
    for (size_t i = 0; i < count; i++)
        if (dimensions[i] == TRK_NONE)
            return false;
    for (size_t i = 0; i < count; i++)
        trk_buf_fixed(&d->list, trk_defs_word(d->defs, TRK_CART_DIMENSIONS, dimensions[i], SIZE),
                      4);
    for (size_t i = 0; i < count; i++)
        trk_buf_fixed(&d->list,
                      trk_defs_word(d->defs, TRK_CART_DIMENSIONS, dimensions[i], PERIODIC), 1);
    for (size_t i = 0; i <= count; i++) {
        const trk_def *named =
            i ? trk_defs_get(d->defs, TRK_CART_DIMENSIONS, dimensions[i - 1]) : topology;
        const char *name = trk_elg_text(d, named->words[NAME]);
        trk_buf_fixed(&d->list, *name ? trk_elg_put_text(d, name) : ELG_NO_ID, 4);
    }
    trk_elg_put_with_list(
        d, ELG_CART_TOPOLOGY,
        (uint64_t[]){ id, shared_comm(d, topology->words[TRK_TOPOLOGY_COMM]), count }, 1);
    return true;
}

static void put_coordinates(trk_elg_def_writer *d, const trk_def *def, const uint32_t *ids)
{
    uint64_t index = def->words[TRK_COORDINATE_TOPOLOGY];
    size_t count = def->count - TRK_COORDINATE_VALUES;
    const trk_def *topology = trk_defs_get(d->defs, TRK_CART_TOPOLOGIES, index);

    if (!topology || ids[index] == TRK_NONE || topology->count - TRK_TOPOLOGY_DIMENSIONS != count)
        return;

    const trk_def *group = trk_comm_group(d->defs, topology->words[TRK_TOPOLOGY_COMM]);
    uint32_t location = trk_group_location(d->defs->ranks, group, def->words[TRK_COORDINATE_RANK]);
    if (location == TRK_NONE || d->w->lids[location] == TRK_NONE)
        return;
    for (size_t i = 0; i < count; i++)
        trk_buf_fixed(&d->list, def->words[TRK_COORDINATE_VALUES + i], 4);
    trk_elg_put_with_list(d, ELG_CART_COORDS,
                          (uint64_t[]){ ids[index], d->w->lids[location], count }, 1);
    d->held[TRK_DEF_CART_COORDINATE]++;
}

static void put_topologies(trk_elg_def_writer *d)
{
    const trk_def_vec *details = &d->defs->tables[TRK_DETAILS];
    uint32_t count = trk_defs_count(d->defs, TRK_CART_TOPOLOGIES), *ids = trk_nones(count),
             next = 0;

    d->body.failed |= !ids;
    for (uint32_t i = 0; ids && i < count; i++)
        if (put_topology(d, next, trk_defs_get(d->defs, TRK_CART_TOPOLOGIES, i)))
            ids[i] = next++;
    d->held[TRK_DEF_CART_TOPOLOGY] = next;
    for (size_t i = 0; ids && i < details->count; i++)
        if (details->items[i].kind == TRK_DEF_CART_COORDINATE)
            put_coordinates(d, &details->items[i], ids);
    free(ids);
}

static void put_windows(trk_elg_def_writer *d)
{
    for (uint32_t i = 0; i < trk_defs_count(d->defs, TRK_RMA_WINS); i++) {
        if (d->w->wids[i] == TRK_NONE)
            continue;
        trk_elg_emit_def(&d->body, ELG_MPI_WIN, d->w->wids[i],
                         d->w->comms[trk_window_comm(d->defs, i)].id);
        d->held[TRK_DEF_RMA_WIN]++;
    }
}

void trk_elg_put_communication(trk_elg_def_writer *d)
{
    if (d->w->merged)
        put_merged_comms(d);
    else
        put_groups_and_comms(d);
    put_topologies(d);
    put_windows(d);
}
