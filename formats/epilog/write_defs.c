/* From the model's definitions to records, in the order of the measurement system. */
#include "formats/epilog/writer.h"
#include "lib/base/number.h"

/* What fits into a STRING record, and into one with its continuations. */
enum { FIRST_TEXT = 250, LONGEST_STRING = 65274 };

/* What fits into a CART_TOPOLOGY, and what EXPERT accepts. */
enum { MOST_DIMENSIONS = 26, MOST_MERGED_DIMENSIONS = 3 };

/* Running out of memory sticks to `body`. */
typedef struct {
    const trk_elg_writer *w;
    const trk_defs *defs;
    trk_context *ctx;
    trk_buf *head;       /* the strings, which come before all that uses them */
    trk_buf files, body; /* the files, and all else */
    trk_buf list;
    trk_intern strings, file_names;
    uint64_t held[TRK_DEF_COUNT]; /* how many of each kind the output has */
} def_writer;

static const char *text_of(const def_writer *d, uint64_t string)
{
    return trk_name_or_empty(d->defs, TRK_STRINGS, string);
}

/* The id of a string, which is written if it is new. */
static uint32_t put_text(def_writer *d, const char *text)
{
    size_t len = strnlen(text, LONGEST_STRING), known = d->strings.keys.count;
    uint32_t id = trk_intern_add(&d->strings, text, len);

    d->body.failed |= id == TRK_NONE;
    if (id != known)
        return id;
    trk_lose(d->ctx, text[len] != '\0', "ends of strings longer than %d bytes", LONGEST_STRING);

    size_t rest = len < FIRST_TEXT ? 0 : len + 1 - FIRST_TEXT;
    const uint64_t fields[] = { id, (rest + ELG_MAX_BODY - 1) / ELG_MAX_BODY };
    trk_elg_put_def(d->head, ELG_STRING, fields, d->strings.keys.items[id].bytes, len + 1, 1);
    return id;
}

/* Writes a definition with the list so far, and empties that. */
static void put_with_list(def_writer *d, unsigned type, const uint64_t *fields, size_t item_size)
{
    d->body.failed |= d->list.failed;
    trk_elg_put_def(&d->body, type, fields, d->list.data, d->list.len, item_size);
    d->list.len = 0;
}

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

static host *host_for(def_writer *d, hosts *level, uint32_t index)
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

static uint32_t group_of(const def_writer *d, uint32_t location)
{
    return (uint32_t)trk_defs_word(d->defs, TRK_LOCATIONS, location, TRK_LOCATION_GROUP);
}

/* All threads of a process are on the node of the first. */
static uint32_t node_of(const def_writer *d, uint32_t location)
{
    uint32_t group = group_of(d, d->w->masters.items[d->w->pids[location]]);

    return (uint32_t)trk_defs_word(d->defs, TRK_LOCATION_GROUPS, group, TRK_LOCATION_GROUP_NODE);
}

/* Parents precede their children, except on a cycle. */
static uint32_t root_of(const def_writer *d, uint32_t node)
{
    for (uint64_t up; (up = trk_defs_word(d->defs, TRK_NODES, node, TRK_NODE_PARENT)) < node;)
        node = (uint32_t)up;
    return node;
}

static bool find_hosts(def_writer *d, hosts *machines, hosts *nodes)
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

static void restore_carried(def_writer *d, hosts *machines, hosts *nodes)
{
    const trk_def_vec *details = &d->defs->tables[TRK_DETAILS];

    for (size_t i = 0; i < details->count; i++) {
        const uint64_t *words = details->items[i].words;
        if (details->items[i].kind != TRK_DEF_NODE_PROPERTY)
            continue;
        const char *name = text_of(d, words[TRK_PROPERTY_NAME]);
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

static uint32_t put_host_name(def_writer *d, const host *h)
{
    const char *name = trk_defs_name(d->defs, TRK_NODES, h->index);

    return put_text(d, name ? name : "unknown");
}

static void put_hosts(def_writer *d, const hosts *machines, const hosts *nodes)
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
static uint32_t put_own_name(def_writer *d, trk_table table, uint32_t ref, const char *what,
                             uint32_t number)
{
    const char *name = trk_defs_name(d->defs, table, ref);
    bool usual = !name || strcmp(name, trk_name_by_number(what, number).text) == 0;

    return usual ? ELG_NO_ID : put_text(d, name);
}

static void put_thread(def_writer *d, uint32_t location, const hosts *nodes)
{
    uint32_t pid = d->w->pids[location], lid = d->w->lids[location];
    uint32_t tid = lid - d->w->lids[d->w->masters.items[pid]];
    uint64_t nid = *trk_map_find(&nodes->ids, node_of(d, location));

    if (tid == 0) {
        uint32_t group = group_of(d, location);
        uint32_t name = put_own_name(d, TRK_LOCATION_GROUPS, group, ELG_PROCESS_NAME, pid);
        if (name != ELG_NO_ID)
            trk_elg_emit_def(&d->body, ELG_PROCESS, pid, name);
        d->held[TRK_DEF_LOCATION_GROUP] += group != TRK_NONE;
    }

    uint32_t name = put_own_name(d, TRK_LOCATIONS, location, ELG_THREAD_NAME, tid);
    if (name != ELG_NO_ID)
        trk_elg_emit_def(&d->body, ELG_THREAD, tid, pid, name);
    trk_elg_emit_def(&d->body, ELG_LOCATION, lid, nodes->list.items[nid].machine, nid, pid, tid);
    d->held[TRK_DEF_LOCATION]++;
}

/* Machines, nodes, processes and threads. */
static void put_system(def_writer *d)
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

static uint32_t put_file(def_writer *d, const char *name)
{
    size_t known = d->file_names.keys.count;
    uint32_t id = trk_intern_add(&d->file_names, name, strlen(name));

    d->body.failed |= id == TRK_NONE;
    if (id == known)
        trk_elg_emit_def(&d->files, ELG_FILE, id, put_text(d, name));
    return id;
}

static uint64_t line_number(uint64_t line)
{
    return line ? line : ELG_NO_ID;
}

/* SCOUT finds no waiting in a barrier that is spelled as Score-P does. */
static uint32_t put_region_name(def_writer *d, const char *name)
{
    static const char spelled_out[] = "!$omp implicit barrier";

    if (strncmp(name, spelled_out, sizeof spelled_out - 1) != 0)
        return put_text(d, name);
    trk_note(d->ctx, "'%s' is called '!$omp ibarrier' in EPILOG", spelled_out);
    trk_buf_printf(&d->list, "!$omp ibarrier%s", name + sizeof spelled_out - 1);

    uint32_t id = put_text(d, trk_buf_string(&d->list));
    d->list.len = 0;
    return id;
}

/* SCOUT knows MPI calls and OpenMP's library by the name of their file, and takes for granted that
 * the former start with "MPI_". */
static uint32_t put_region_file(def_writer *d, const char *file, const char *name, uint8_t paradigm)
{
    if (paradigm == TRK_PARADIGM_MPI || (paradigm == TRK_PARADIGM_OPENMP && *name != '!'))
        file = trk_elg_description(paradigm);
    if (!file || (strcmp(file, "MPI") == 0 && strlen(name) < strlen("MPI_")))
        return ELG_NO_ID;
    return put_file(d, file);
}

static uint32_t put_description(def_writer *d, const char *given, uint8_t paradigm)
{
    const char *usual = trk_elg_description(paradigm);
    bool analysed = paradigm == TRK_PARADIGM_MPI || paradigm == TRK_PARADIGM_OPENMP;

    if (*given && (!analysed || trk_elg_paradigm(given) == paradigm))
        return put_text(d, given);
    return put_text(d, usual ? usual : trk_elg_description(TRK_PARADIGM_USER));
}

static void put_region(def_writer *d, uint32_t id)
{
    uint32_t ref = trk_ref_of_dense(d->defs, TRK_REGIONS, id);
    const uint64_t *words = trk_defs_get(d->defs, TRK_REGIONS, ref)->words;
    trk_elg_region info =
        ref == id ? d->w->regions[id] : (trk_elg_region){ .type = ELG_REGION_FUNCTION };
    const char *name = text_of(d, words[TRK_REGION_NAME]);
    const char *file = trk_defs_string(d->defs, words[TRK_REGION_FILE]);
    uint64_t fields[ELG_MAX_FIELDS] = { id, put_region_name(d, name) };

    fields[2] = put_region_file(d, file, name, info.paradigm);
    fields[3] = line_number(words[TRK_REGION_BEGIN]);
    fields[4] = line_number(words[TRK_REGION_END]);
    fields[5] = put_description(d, text_of(d, words[TRK_REGION_DESCRIPTION]), info.paradigm);
    fields[6] = info.type;
    put_with_list(d, ELG_REGION, fields, 1);
}

static void put_call_sites(def_writer *d)
{
    for (uint32_t i = 0; d->w->has_call_sites && i < trk_defs_count(d->defs, TRK_CALLSITES); i++) {
        const uint64_t *words = trk_defs_get(d->defs, TRK_CALLSITES, i)->words;
        trk_elg_emit_def(&d->body, ELG_CALL_SITE, i,
                         put_file(d, text_of(d, words[TRK_CALLSITE_FILE])),
                         line_number(words[TRK_CALLSITE_LINE]), words[TRK_CALLSITE_ENTERED],
                         words[TRK_CALLSITE_LEFT]);
        d->held[TRK_DEF_CALLSITE]++;
    }
    d->held[TRK_DEF_ATTRIBUTE] += d->w->call_site_attribute != TRK_NONE;
}

/* SCOUT leaves path 0 out of its report, taking it for the measurement system's dummy. So only
 * paths that start with that are written, up to the first that is not sound. */
static void put_call_paths(def_writer *d)
{
    uint64_t first = trk_defs_word(d->defs, TRK_CALLPATHS, 0, TRK_CALLPATH_REGION);

    if (strcmp(trk_name_or_empty(d->defs, TRK_REGIONS, first), "UNKNOWN") != 0)
        return;
    for (uint32_t i = 0; i < trk_defs_count(d->defs, TRK_CALLPATHS); i++) {
        const uint64_t *words = trk_defs_get(d->defs, TRK_CALLPATHS, i)->words;
        uint64_t parent = words[TRK_CALLPATH_PARENT], region = words[TRK_CALLPATH_REGION];
        if (region == TRK_NONE || (parent != TRK_NONE && parent >= i))
            return;
        trk_elg_emit_def(&d->body, ELG_CALL_PATH, i, region, parent, trk_double_to_bits(i));
        d->held[TRK_DEF_CALLPATH]++;
    }
}

static void put_metrics(def_writer *d)
{
    for (size_t i = 0; i < d->w->column_count; i++) {
        const uint64_t *words = trk_defs_get(d->defs, TRK_METRIC_MEMBERS, d->w->members[i])->words;
        uint32_t name = put_text(d, text_of(d, words[TRK_MEMBER_NAME]));
        trk_elg_emit_def(&d->body, ELG_METRIC, i, name,
                         put_text(d, text_of(d, words[TRK_MEMBER_DESCRIPTION])));
    }
    d->held[TRK_DEF_METRIC_MEMBER] = d->w->column_count;
}

static void put_bit_set(def_writer *d, uint32_t id, bool is_group, const uint32_t *pids,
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
    put_with_list(d, ELG_MPI_COMM, (uint64_t[]){ id, is_group ? ELG_COMM_IS_GROUP : 0, size }, 1);
}

static void put_merged_comms(def_writer *d)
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

static void put_groups_and_comms(def_writer *d)
{
    for (size_t i = 0; i < d->w->groups.count; i++) {
        const trk_elg_group *group = &d->w->groups.items[i];
        uint64_t mode = group->world ? ELG_GROUP_IS_WORLD : group->self ? ELG_GROUP_IS_SELF : 0;
        for (size_t k = 0; !mode && k < group->members.count; k++)
            trk_buf_fixed(&d->list, group->members.items[k], 4);
        put_with_list(d, ELG_MPI_GROUP, (uint64_t[]){ i, mode, group->members.count }, 4);
    }
    for (size_t i = 0; i < d->w->comm_list.count; i++)
        trk_elg_emit_def(&d->body, ELG_MPI_COMM_REF, i, d->w->comm_list.items[i].group);
}

/* The id of a communicator that is the same for all ranks, or ELG_NO_ID. */
static uint32_t shared_comm(const def_writer *d, uint64_t index)
{
    const trk_elg_comm *comm = index == TRK_NONE ? NULL : &d->w->comms[index];

    return !comm || comm->id == TRK_NONE || d->w->groups.items[comm->group].self ? ELG_NO_ID
                                                                                 : comm->id;
}

static bool put_topology(def_writer *d, uint32_t id, const trk_def *topology)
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
        const char *name = text_of(d, named->words[NAME]);
        trk_buf_fixed(&d->list, *name ? put_text(d, name) : ELG_NO_ID, 4);
    }
    put_with_list(d, ELG_CART_TOPOLOGY,
                  (uint64_t[]){ id, shared_comm(d, topology->words[TRK_TOPOLOGY_COMM]), count }, 1);
    return true;
}

static void put_coordinates(def_writer *d, const trk_def *def, const uint32_t *ids)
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
    put_with_list(d, ELG_CART_COORDS, (uint64_t[]){ ids[index], d->w->lids[location], count }, 1);
    d->held[TRK_DEF_CART_COORDINATE]++;
}

static void put_topologies(def_writer *d)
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

static void put_windows(def_writer *d)
{
    for (uint32_t i = 0; i < trk_defs_count(d->defs, TRK_RMA_WINS); i++) {
        if (d->w->wids[i] == TRK_NONE)
            continue;
        trk_elg_emit_def(&d->body, ELG_MPI_WIN, d->w->wids[i],
                         d->w->comms[trk_window_comm(d->defs, i)].id);
        d->held[TRK_DEF_RMA_WIN]++;
    }
}

/* Whether the output tells what this definition does, without a record for it. Groups and
 * communicators of ranks are there as far as anything in the output uses them. */
static bool is_implied(const def_writer *d, const trk_def *def)
{
    switch (def->kind) {
    case TRK_DEF_GROUP:
        return def->words[TRK_GROUP_TYPE] >= TRK_GROUP_OF_COMM_LOCATIONS;
    case TRK_DEF_NODE_DOMAIN:
        return def->words[1] <= TRK_DOMAIN_SHARED_MEMORY;
    case TRK_DEF_TRACE:
        return !*trk_defs_text(d->defs, def->words[TRK_TRACE_DESCRIPTION]);
    default:
        return def->kind == TRK_DEF_REGION || def->kind == TRK_DEF_COMM ||
               def->kind == TRK_DEF_METRIC_CLASS || def->kind == TRK_DEF_CART_DIMENSION;
    }
}

static void count_lost(def_writer *d)
{
    uint64_t counts[TRK_DEF_COUNT] = { 0 }, names = 0;

    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        const trk_def_vec *defs = &d->defs->tables[table];
        for (size_t i = 0; i < defs->count; i++)
            counts[defs->items[i].kind] += !is_implied(d, &defs->items[i]);
    }
    for (size_t kind = 0; kind < TRK_DEF_COUNT; kind++)
        trk_lose(d->ctx, counts[kind] - TRK_MIN(d->held[kind], counts[kind]), "%s definitions",
                 trk_def_schema[kind].name);
    for (uint32_t i = 0; i < trk_defs_count(d->defs, TRK_COMMS); i++) {
        const char *name = trk_name_or_empty(d->defs, TRK_COMMS, i);
        names += *name && d->w->comms[i].id != TRK_NONE && strcmp(name, TRK_WORLD_NAME) != 0 &&
                 strcmp(name, TRK_SELF_NAME) != 0;
    }
    trk_lose(d->ctx, names, "names of communicators");
    trk_lose(d->ctx, d->defs->clock.date != UINT64_MAX, "date of the trace");
}

void trk_elg_put_definitions(const trk_elg_writer *w, trk_buf *out)
{
    def_writer d = { .w = w, .defs = w->defs, .ctx = w->pipeline->ctx, .head = out };

    put_system(&d);
    for (uint32_t i = 0; i < trk_full_count(d.defs, TRK_REGIONS); i++)
        put_region(&d, i);
    put_call_sites(&d);
    put_call_paths(&d);
    put_metrics(&d);
    if (w->merged)
        put_merged_comms(&d);
    else
        put_groups_and_comms(&d);
    put_topologies(&d);
    put_windows(&d);
    count_lost(&d);

    trk_buf_add(out, d.files.data, d.files.len);
    trk_buf_add(out, d.body.data, d.body.len);
    out->failed |= d.files.failed || d.body.failed || d.list.failed;
    trk_buf_free(&d.files);
    trk_buf_free(&d.body);
    trk_buf_free(&d.list);
    trk_intern_free(&d.strings);
    trk_intern_free(&d.file_names);
}
