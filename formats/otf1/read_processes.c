/* From processes and their groups to locations, the system tree, ranks and communicators. */
#include <inttypes.h>

#include "formats/otf1/reader.h"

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
    trk_u64_vec words;   /* of a group in the model; its members are locations at first */
    trk_u32_vec pending; /* ids that list_members has yet to visit */
    uint32_t visit;
    uint64_t strangers; /* members without a definition */
} builder;

#define TRAIT(name) (1u << OTF1_##name)

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void start_members(builder *b)
{
    b->words.count = TRK_GROUP_MEMBERS;
}

static void add_member(builder *b, uint32_t location)
{
    b->defs->failed |= !trk_vec_push(&b->words, location);
}

/* Lists the processes of a group and of the groups in it, each once and in order. */
static void list_members(builder *b, uint32_t index)
{
    start_members(b);
    b->visit++;
    b->strangers = 0;
    for (uint32_t inner = index; inner != TRK_NONE || b->pending.count;) {
        if (inner != TRK_NONE && b->groups[inner].visit != b->visit) {
            const otf1_entry *entry = otf1_at(b->catalog, OTF1_DEF_GROUP, inner);
            b->groups[inner].visit = b->visit;
            for (size_t i = entry->list_count; i-- > 0;)
                b->defs->failed |= !trk_vec_push(&b->pending, entry->list[i]);
        }
        if (!b->pending.count)
            break;
        uint32_t id = b->pending.items[--b->pending.count];
        uint32_t location = otf1_position(b->catalog, OTF1_DEF_PROCESS, id);
        inner = location == TRK_NONE ? otf1_position(b->catalog, OTF1_DEF_GROUP, id) : TRK_NONE;
        b->strangers += location == TRK_NONE && inner == TRK_NONE;
        if (location != TRK_NONE && b->processes[location].visit != b->visit) {
            b->processes[location].visit = b->visit;
            add_member(b, location);
        }
    }
}

static process *member(const builder *b, size_t word)
{
    return &b->processes[b->words.items[word]];
}

static uint32_t add_group(builder *b, const char *name, uint64_t type, uint64_t paradigm)
{
    b->words.items[TRK_GROUP_NAME] = trk_defs_add_string(b->defs, name);
    b->words.items[TRK_GROUP_TYPE] = type;
    b->words.items[TRK_GROUP_PARADIGM] = paradigm;
    b->words.items[TRK_GROUP_FLAGS] = 0;
    return trk_defs_add(b->defs, TRK_DEF_GROUP, trk_defs_count(b->defs, TRK_GROUPS), b->words.items,
                        b->words.count);
}

static uint32_t parent_of(const builder *b, uint32_t location)
{
    uint64_t id = otf1_at(b->catalog, OTF1_DEF_PROCESS, location)->ref;

    return id ? otf1_position(b->catalog, OTF1_DEF_PROCESS, id) : TRK_NONE;
}

static void find_roots(builder *b)
{
    uint64_t distant = 0;

    for (uint32_t i = 0; i < b->process_count; i++)
        b->processes[i] = (process){ .root = TRK_NONE, .world_rank = TRK_NONE };
    for (uint32_t i = 0; i < b->process_count; i++) {
        /* Each process on the way up is marked as a root, which ends the walk on a cycle too. */
        uint32_t top = i, length = 0;
        for (uint32_t up = i; up != TRK_NONE; up = parent_of(b, up), length++) {
            top = up;
            if (b->processes[up].root != TRK_NONE)
                break;
            b->processes[up].root = up;
        }
        top = b->processes[top].root;
        for (uint32_t up = i; length-- > 0; up = parent_of(b, up))
            b->processes[up].root = top;
        distant +=
            otf1_at(b->catalog, OTF1_DEF_PROCESS, i)->ref && (top == i || parent_of(b, i) != top);
    }
    trk_lose(b->reader->input.ctx, distant, "parents of OTF1 processes other than the topmost");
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

static void apply_traits(builder *b)
{
    const otf1_entry *assignment;
    uint64_t unknown = 0;

    for (uint32_t i = 0; (assignment = otf1_at(b->catalog, OTF1_DEF_TRAITS_OF, i)); i++) {
        uint32_t traits = trait_bits(otf1_find(b->catalog, OTF1_DEF_TRAITS, assignment->ref));
        uint32_t location = otf1_position(b->catalog, OTF1_DEF_PROCESS, assignment->id);
        uint32_t index = otf1_position(b->catalog, OTF1_DEF_GROUP, assignment->id);
        unknown += (traits & ~(TRAIT(IS_COMMUNICATOR) | TRAIT(IS_GPU_STREAM))) != 0;
        if (location != TRK_NONE)
            b->processes[location].traits |= traits;
        else if (index != TRK_NONE)
            b->groups[index].traits |= traits;
    }
    for (uint32_t i = 0; i < b->group_count; i++) {
        if (!(b->groups[i].traits & TRAIT(IS_GPU_STREAM)))
            continue;
        list_members(b, i);
        for (size_t k = TRK_GROUP_MEMBERS; k < b->words.count; k++)
            member(b, k)->traits |= TRAIT(IS_GPU_STREAM);
    }
    trk_lose(b->reader->input.ctx, unknown, "attributes of OTF1 processes and groups");
}

static const char *group_name(const builder *b, uint32_t index)
{
    return otf1_at(b->catalog, OTF1_DEF_GROUP, index)->name;
}

/* VampirTrace's RMA records refer to "MPI Group N", which has no label. */
static bool is_communicator(const builder *b, uint32_t index)
{
    return !b->labelled || b->groups[index].traits & TRAIT(IS_COMMUNICATOR) ||
           starts_with(group_name(b, index), "MPI");
}

/* Only its name tells a host from other groups, and that no process is on two. Lists its members.
 */
static bool is_host(builder *b, uint32_t index)
{
    const char *name = group_name(b, index);

    if (is_communicator(b, index) || b->groups[index].traits || strcmp(name, "All") == 0 ||
        strchr(name, ' '))
        return false;
    list_members(b, index);
    for (size_t k = TRK_GROUP_MEMBERS; k < b->words.count; k++)
        if (member(b, k)->node)
            return false;
    return b->words.count > TRK_GROUP_MEMBERS;
}

static uint32_t add_node(trk_defs *defs, const char *name, const char *class, uint32_t parent)
{
    uint32_t name_ref = trk_defs_add_string(defs, name);

    return trk_defs_emit(defs, TRK_DEF_NODE, trk_defs_count(defs, TRK_NODES), name_ref,
                         trk_defs_add_string(defs, class), parent);
}

static void add_nodes(builder *b)
{
    add_node(b->defs, "machine", "machine", TRK_NONE);
    for (uint32_t i = 0; i < b->group_count; i++) {
        if (!is_host(b, i))
            continue;
        uint32_t node = add_node(b->defs, group_name(b, i), "node", 0);
        b->groups[i].host = true;
        for (size_t k = TRK_GROUP_MEMBERS; k < b->words.count; k++)
            member(b, k)->node = node;
    }
}

static uint32_t process_name(const builder *b, uint32_t location)
{
    const otf1_entry *entry = otf1_at(b->catalog, OTF1_DEF_PROCESS, location);
    trk_buf made = { 0 };

    if (!*entry->name)
        trk_buf_printf(&made, "Process %" PRIu64, entry->id);

    uint32_t name = trk_defs_add_string(b->defs, made.len ? trk_buf_string(&made) : entry->name);
    trk_buf_free(&made);
    return name;
}

static uint32_t add_location_group(builder *b, uint32_t location, uint64_t type, uint32_t creator)
{
    return trk_defs_emit(b->defs, TRK_DEF_LOCATION_GROUP,
                         trk_defs_count(b->defs, TRK_LOCATION_GROUPS), process_name(b, location),
                         type, b->processes[b->processes[location].root].node, creator);
}

static void add_locations(builder *b)
{
    for (uint32_t i = 0; i < b->process_count; i++)
        if (b->processes[i].root == i)
            b->processes[i].group =
                add_location_group(b, i, TRK_LOCATION_GROUP_IS_PROCESS, TRK_NONE);
    for (uint32_t i = 0; i < b->process_count; i++) {
        process *root = &b->processes[b->processes[i].root];
        bool gpu = b->processes[i].traits & TRAIT(IS_GPU_STREAM);
        bool offloaded = gpu && b->processes[i].root != i;
        if (offloaded && !root->gpu_group)
            root->gpu_group =
                add_location_group(b, i, TRK_LOCATION_GROUP_IS_ACCELERATOR, root->group);
        trk_defs_emit(b->defs, TRK_DEF_LOCATION, otf1_at(b->catalog, OTF1_DEF_PROCESS, i)->id,
                      process_name(b, i),
                      gpu ? TRK_LOCATION_IS_ACCELERATOR_STREAM : TRK_LOCATION_IS_CPU_THREAD,
                      UINT64_MAX, offloaded ? root->gpu_group : root->group);
    }
}

static void list_everyone(builder *b, bool roots_only)
{
    start_members(b);
    for (uint32_t i = 0; i < b->process_count; i++)
        if (!roots_only || b->processes[i].root == i)
            add_member(b, i);
}

static void add_worlds(builder *b)
{
    uint32_t world = 0;

    while (world < b->group_count && strcmp(group_name(b, world), "MPI_COMM_WORLD") != 0)
        world++;
    if (world < b->group_count)
        list_members(b, world);
    else
        list_everyone(b, true);
    for (size_t k = TRK_GROUP_MEMBERS; k < b->words.count; k++)
        member(b, k)->world_rank = (uint32_t)(k - TRK_GROUP_MEMBERS);
    add_group(b, "", TRK_GROUP_OF_COMM_LOCATIONS, TRK_PARADIGM_MPI);
    if (b->words.count - TRK_GROUP_MEMBERS < b->process_count) {
        list_everyone(b, false);
        add_group(b, "", TRK_GROUP_OF_COMM_LOCATIONS, TRK_PARADIGM_UNKNOWN);
    }
}

/* Makes a communicator of the listed members. With a thread among them it is not MPI's, and counts
 * in the world of all locations. */
static uint32_t add_comm(builder *b, const char *name)
{
    uint32_t comm = trk_defs_count(b->defs, TRK_COMMS);
    bool mpi = true;

    for (size_t k = TRK_GROUP_MEMBERS; k < b->words.count; k++)
        mpi &= member(b, k)->world_rank != TRK_NONE;
    for (size_t k = TRK_GROUP_MEMBERS; mpi && k < b->words.count; k++)
        b->words.items[k] = member(b, k)->world_rank;

    uint32_t members =
        add_group(b, "", TRK_GROUP_OF_COMM_GROUP, mpi ? TRK_PARADIGM_MPI : TRK_PARADIGM_UNKNOWN);
    uint32_t name_ref = trk_defs_add_string(b->defs, name);
    trk_defs_emit(b->defs, TRK_DEF_COMM, comm, name_ref, members, TRK_NONE, 0);
    trk_defs_emit(b->defs, TRK_DEF_RMA_WIN, comm, name_ref, comm, 0);
    return comm;
}

static void add_groups(builder *b)
{
    trk_context *ctx = b->reader->input.ctx;

    for (uint32_t i = 0; i < b->group_count; i++) {
        const otf1_entry *entry = otf1_at(b->catalog, OTF1_DEF_GROUP, i);
        list_members(b, i);
        trk_lose(ctx, b->strangers, "undefined members of OTF1 process groups");
        for (size_t k = 0; k < entry->list_count; k++)
            trk_lose(ctx,
                     !otf1_find(b->catalog, OTF1_DEF_PROCESS, entry->list[k]) &&
                         otf1_find(b->catalog, OTF1_DEF_GROUP, entry->list[k]),
                     "nestings of OTF1 process groups");
        if (is_communicator(b, i))
            b->reader->comm_of[i] = add_comm(b, entry->name);
        else if (!b->groups[i].host)
            add_group(b, entry->name, TRK_GROUP_OF_LOCATIONS, TRK_PARADIGM_UNKNOWN);
    }
    list_everyone(b, false);
    b->reader->all_comm = add_comm(b, OTF1_NO_GROUP);
}

void trk_otf1_add_processes(otf1_reader *r)
{
    builder b = { .reader = r,
                  .catalog = &r->catalog,
                  .defs = r->input.defs,
                  .labelled = is_labelled(&r->catalog),
                  .process_count = otf1_count(&r->catalog, OTF1_DEF_PROCESS),
                  .group_count = otf1_count(&r->catalog, OTF1_DEF_GROUP) };

    b.processes = trk_zeroed(b.process_count, sizeof *b.processes);
    b.groups = trk_zeroed(b.group_count, sizeof *b.groups);
    r->comm_of = trk_nones(b.group_count);
    if (b.processes && b.groups && r->comm_of && trk_vec_reserve(&b.words, TRK_GROUP_MEMBERS)) {
        find_roots(&b);
        apply_traits(&b);
        add_nodes(&b);
        add_locations(&b);
        add_worlds(&b);
        add_groups(&b);
    } else {
        b.defs->failed = true;
    }
    free(b.processes);
    free(b.groups);
    trk_vec_free(&b.words);
    trk_vec_free(&b.pending);
}
