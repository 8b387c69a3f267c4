/* From processes and their groups to locations, the system tree, ranks and communicators. */
#include "formats/otf1/reader.h"
#include "lib/model/builder.h"

typedef struct {
    uint32_t root;       /* its topmost ancestor, or itself */
    uint32_t node;       /* of a root */
    uint32_t group;      /* of a root, its location group */
    uint32_t gpu_group;  /* of a root, that of its GPU streams; 0 without one */
    uint32_t world_rank; /* or TRK_NONE */
    uint32_t traits;     /* as bits */
    uint32_t visit;
} process;

typedef struct {
    uint32_t traits;
    uint32_t visit;
    bool host;
} group;

typedef struct {
    otf1_reader *reader;
    const otf1_catalog *catalog;
    trk_defs *defs;
    uint32_t process_count, group_count;
    process *processes;
    group *groups;
    bool labelled;       /* the producer tells communicators from other groups */
    trk_builder build;   /* the members in its list are locations at first */
    trk_u32_vec pending; /* ids that list_members has yet to visit */
    uint32_t visit;
    uint64_t undefined; /* members without a definition */
} hierarchy;

#define TRAIT(name) (1u << OTF1_##name)

/* Lists the processes of a group and of the groups in it, each once and in order. */
static void list_members(hierarchy *h, uint32_t index)
{
    h->build.list.count = 0;
    h->visit++;
    h->undefined = 0;
    for (uint32_t inner = index; inner != TRK_NONE || h->pending.count;) {
        if (inner != TRK_NONE && h->groups[inner].visit != h->visit) {
            const otf1_entry *entry = otf1_at(h->catalog, OTF1_DEF_GROUP, inner);
            h->groups[inner].visit = h->visit;
            for (size_t i = entry->list_count; i-- > 0;)
                h->defs->failed |= !trk_vec_push(&h->pending, entry->list[i]);
        }
        if (!h->pending.count)
            break;
        uint32_t id = h->pending.items[--h->pending.count];
        uint32_t location = otf1_position(h->catalog, OTF1_DEF_PROCESS, id);
        inner = location == TRK_NONE ? otf1_position(h->catalog, OTF1_DEF_GROUP, id) : TRK_NONE;
        h->undefined += location == TRK_NONE && inner == TRK_NONE;
        if (location != TRK_NONE && h->processes[location].visit != h->visit) {
            h->processes[location].visit = h->visit;
            trk_build_push(&h->build, location);
        }
    }
}

static process *member(const hierarchy *h, size_t k)
{
    return &h->processes[h->build.list.items[k]];
}

static uint64_t add_group(hierarchy *h, const char *name, uint64_t type, uint64_t paradigm)
{
    return trk_build_group(&h->build, trk_defs_count(h->defs, TRK_GROUPS), name, type, paradigm);
}

static uint32_t parent_of(const hierarchy *h, uint32_t location)
{
    uint64_t id = otf1_at(h->catalog, OTF1_DEF_PROCESS, location)->ref;

    return id ? otf1_position(h->catalog, OTF1_DEF_PROCESS, id) : TRK_NONE;
}

static void find_roots(hierarchy *h)
{
    uint64_t distant = 0;

    for (uint32_t i = 0; i < h->process_count; i++)
        h->processes[i] = (process){ .root = TRK_NONE, .world_rank = TRK_NONE };
    for (uint32_t i = 0; i < h->process_count; i++) {
        /* Each process on the way up is marked as a root, which ends the walk on a cycle too. */
        uint32_t top = i, length = 0;
        for (uint32_t up = i; up != TRK_NONE; up = parent_of(h, up), length++) {
            top = up;
            if (h->processes[up].root != TRK_NONE)
                break;
            h->processes[up].root = up;
        }
        top = h->processes[top].root;
        for (uint32_t up = i; length-- > 0; up = parent_of(h, up))
            h->processes[up].root = top;
        distant +=
            otf1_at(h->catalog, OTF1_DEF_PROCESS, i)->ref && (top == i || parent_of(h, i) != top);
    }
    trk_lose(h->reader->input.ctx, distant, "parents of OTF1 processes other than the topmost");
}

static uint32_t trait_bits(const otf1_entry *list)
{
    uint32_t traits = 0;

    for (size_t i = 0; list && i < list->list_count; i++)
        traits |= 1u << TRK_MIN(list->list[i], 31);
    return traits;
}

static bool is_labelled(const otf1_catalog *catalog)
{
    const otf1_entry *list, *creator = otf1_last(catalog, OTF1_DEF_CREATOR);

    for (uint32_t i = 0; (list = otf1_at(catalog, OTF1_DEF_TRAITS, i)); i++)
        if (trait_bits(list) & TRAIT(IS_COMMUNICATOR))
            return true;
    return creator && otf1_is_vampirtrace(creator->name);
}

static void apply_traits(hierarchy *h)
{
    const otf1_entry *assignment;
    uint64_t unknown = 0;

    for (uint32_t i = 0; (assignment = otf1_at(h->catalog, OTF1_DEF_TRAITS_OF, i)); i++) {
        uint32_t traits = trait_bits(otf1_find(h->catalog, OTF1_DEF_TRAITS, assignment->ref));
        uint32_t location = otf1_position(h->catalog, OTF1_DEF_PROCESS, assignment->id);
        uint32_t index = otf1_position(h->catalog, OTF1_DEF_GROUP, assignment->id);
        unknown += (traits & ~(TRAIT(IS_COMMUNICATOR) | TRAIT(IS_GPU_STREAM))) != 0;
        if (location != TRK_NONE)
            h->processes[location].traits |= traits;
        else if (index != TRK_NONE)
            h->groups[index].traits |= traits;
    }
    for (uint32_t i = 0; i < h->group_count; i++) {
        if (!(h->groups[i].traits & TRAIT(IS_GPU_STREAM)))
            continue;
        list_members(h, i);
        for (size_t k = 0; k < h->build.list.count; k++)
            member(h, k)->traits |= TRAIT(IS_GPU_STREAM);
    }
    trk_lose(h->reader->input.ctx, unknown, "attributes of OTF1 processes and groups");
}

static const char *group_name(const hierarchy *h, uint32_t index)
{
    return otf1_at(h->catalog, OTF1_DEF_GROUP, index)->name;
}

/* VampirTrace's RMA records refer to "MPI Group N", which has no label. */
static bool is_communicator(const hierarchy *h, uint32_t index)
{
    return !h->labelled || h->groups[index].traits & TRAIT(IS_COMMUNICATOR) ||
           strncmp(group_name(h, index), "MPI", 3) == 0;
}

/* Only its name tells a host from other groups, and that no process is on two. Lists its members.
 */
static bool is_host(hierarchy *h, uint32_t index)
{
    const char *name = group_name(h, index);

    if (is_communicator(h, index) || h->groups[index].traits || strcmp(name, "All") == 0 ||
        strchr(name, ' '))
        return false;
    list_members(h, index);
    for (size_t k = 0; k < h->build.list.count; k++)
        if (member(h, k)->node)
            return false;
    return h->build.list.count > 0;
}

static void add_nodes(hierarchy *h)
{
    uint64_t machine = trk_build_machine(&h->build, 0, "machine");

    for (uint32_t i = 0; i < h->group_count; i++) {
        if (!is_host(h, i))
            continue;
        uint32_t node = trk_defs_count(h->defs, TRK_NODES);
        trk_build_node(&h->build, node, group_name(h, i), machine);
        h->groups[i].host = true;
        for (size_t k = 0; k < h->build.list.count; k++)
            member(h, k)->node = node;
    }
}

/* The result may point into *made. */
static const char *process_name(const hierarchy *h, uint32_t location, trk_numbered_name *made)
{
    const otf1_entry *entry = otf1_at(h->catalog, OTF1_DEF_PROCESS, location);

    if (*entry->name)
        return entry->name;
    *made = trk_name_by_number("Process", entry->id);
    return made->text;
}

static void add_locations(hierarchy *h)
{
    trk_numbered_name made;
    uint32_t groups = 0;

    for (uint32_t i = 0; i < h->process_count; i++) {
        process *p = &h->processes[i];
        if (p->root == i)
            trk_build_process(&h->build, p->group = groups++, process_name(h, i, &made), p->node);
    }
    for (uint32_t i = 0; i < h->process_count; i++) {
        process *root = &h->processes[h->processes[i].root];
        const char *name = process_name(h, i, &made);
        bool gpu = h->processes[i].traits & TRAIT(IS_GPU_STREAM);
        bool offloaded = gpu && h->processes[i].root != i;
        if (offloaded && !root->gpu_group)
            trk_build_device(&h->build, root->gpu_group = groups++, name, root->node, root->group);
        trk_build_location(&h->build, otf1_at(h->catalog, OTF1_DEF_PROCESS, i)->id, name,
                           gpu ? TRK_LOCATION_IS_ACCELERATOR_STREAM : TRK_LOCATION_IS_CPU_THREAD,
                           offloaded ? root->gpu_group : root->group);
    }
}

static void list_everyone(hierarchy *h, bool roots_only)
{
    h->build.list.count = 0;
    for (uint32_t i = 0; i < h->process_count; i++)
        if (!roots_only || h->processes[i].root == i)
            trk_build_push(&h->build, i);
}

static void add_worlds(hierarchy *h)
{
    uint32_t world = 0;

    while (world < h->group_count && strcmp(group_name(h, world), TRK_WORLD_NAME) != 0)
        world++;
    if (world < h->group_count)
        list_members(h, world);
    else
        list_everyone(h, true);
    for (size_t k = 0; k < h->build.list.count; k++)
        member(h, k)->world_rank = (uint32_t)k;

    bool has_outsiders = h->build.list.count < h->process_count;
    add_group(h, "", TRK_GROUP_OF_COMM_LOCATIONS, TRK_PARADIGM_MPI);
    if (has_outsiders) {
        list_everyone(h, false);
        add_group(h, "", TRK_GROUP_OF_COMM_LOCATIONS, TRK_PARADIGM_UNKNOWN);
    }
}

/* Makes a communicator of the listed members. With a thread among them it is not MPI's, and counts
 * in the world of all locations. */
static uint32_t add_comm(hierarchy *h, const char *name)
{
    uint32_t comm = trk_defs_count(h->defs, TRK_COMMS);
    bool mpi = true;

    for (size_t k = 0; k < h->build.list.count; k++)
        mpi &= member(h, k)->world_rank != TRK_NONE;
    for (size_t k = 0; mpi && k < h->build.list.count; k++)
        h->build.list.items[k] = member(h, k)->world_rank;

    uint64_t members =
        add_group(h, "", TRK_GROUP_OF_COMM_GROUP, mpi ? TRK_PARADIGM_MPI : TRK_PARADIGM_UNKNOWN);
    trk_build_comm(&h->build, comm, name, members);
    trk_build(&h->build, TRK_DEF_RMA_WIN, comm, trk_defs_add_string(h->defs, name), comm, 0);
    return comm;
}

static void add_groups(hierarchy *h)
{
    trk_context *ctx = h->reader->input.ctx;

    for (uint32_t i = 0; i < h->group_count; i++) {
        const otf1_entry *entry = otf1_at(h->catalog, OTF1_DEF_GROUP, i);
        list_members(h, i);
        trk_lose(ctx, h->undefined, "undefined members of OTF1 process groups");
        for (size_t k = 0; k < entry->list_count; k++)
            trk_lose(ctx,
                     !otf1_find(h->catalog, OTF1_DEF_PROCESS, entry->list[k]) &&
                         otf1_find(h->catalog, OTF1_DEF_GROUP, entry->list[k]),
                     "nestings of OTF1 process groups");
        if (is_communicator(h, i))
            h->reader->comm_of[i] = add_comm(h, entry->name);
        else if (!h->groups[i].host)
            add_group(h, entry->name, TRK_GROUP_OF_LOCATIONS, TRK_PARADIGM_UNKNOWN);
    }
    list_everyone(h, false);
    h->reader->all_comm = add_comm(h, OTF1_NO_GROUP);
}

void trk_otf1_add_processes(otf1_reader *r)
{
    hierarchy h = { .reader = r,
                    .catalog = &r->catalog,
                    .defs = r->input.defs,
                    .build.defs = r->input.defs,
                    .labelled = is_labelled(&r->catalog),
                    .process_count = otf1_count(&r->catalog, OTF1_DEF_PROCESS),
                    .group_count = otf1_count(&r->catalog, OTF1_DEF_GROUP) };

    h.processes = trk_zeroed(h.process_count, sizeof *h.processes);
    h.groups = trk_zeroed(h.group_count, sizeof *h.groups);
    r->comm_of = trk_nones(h.group_count);
    if (h.processes && h.groups && r->comm_of) {
        find_roots(&h);
        apply_traits(&h);
        add_nodes(&h);
        add_locations(&h);
        add_worlds(&h);
        add_groups(&h);
    } else {
        h.defs->failed = true;
    }
    free(h.processes);
    free(h.groups);
    trk_vec_free(&h.build.list);
    trk_vec_free(&h.pending);
}
