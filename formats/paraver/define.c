/* The definitions that Score-P would write for the run. */
#include <strings.h>

#include "formats/paraver/reader.h"
#include "lib/model/collective_ops.h"

/* Adds a definition with the next id of its table. */
#define NEXT(r, table) &(r)->build, trk_defs_count((r)->input.defs, table)

static uint64_t define_node(prv_reader *r, trk_map *nodes, uint64_t machine, uint64_t node)
{
    const char *name = trk_prv_text(r, &r->node_names, node - 1);
    uint64_t *ref = node ? trk_map_slot_for(nodes, node) : NULL;

    if (!node || !trk_prv_expect(r, ref))
        return machine;
    if (!*ref)
        *ref = trk_build_node(NEXT(r, TRK_NODES),
                              name ? name : trk_name_by_number("Node", node).text, machine);
    return *ref;
}

/* The applications that use MPI share one world. */
static void define_processes(prv_reader *r)
{
    uint64_t machine = trk_build_machine(&r->build, 0, "machine");
    trk_map nodes = { 0 };

    for (size_t i = 0; i < r->tasks.count; i++) {
        prv_task *task = &r->tasks.items[i];
        bool mpi = r->applications.items[task->application].has_mpi;
        uint64_t node = define_node(r, &nodes, machine, task->node);

        task->rank = mpi ? r->ranks++ : TRK_NONE;
        trk_build_process(
            &r->build, i,
            trk_name_by_number(mpi ? "MPI Rank" : "Process", mpi ? task->rank : i).text, node);
    }
    trk_map_free(&nodes);
}

/* A label such as "PAPI_TOT_INS [Instr completed]" has a name and a description. */
static uint32_t counter_member(prv_reader *r, prv_type *type)
{
    trk_buf name = { 0 };

    if (type->member)
        return type->member - 1;
    trk_prv_type_name(type, &name);

    const char *label = trk_buf_string(&name);
    size_t len = strcspn(label, "([");
    bool described = len > 1 && label[len] && label[len - 1] == ' ';
    if (described)
        name.data[len - 1] = '\0';

    bool absolute = type->meaning == PRV_ABSOLUTE;
    trk_member_fields fields = { label,
                                 type->label,
                                 "#",
                                 strncmp(label, "PAPI_", 5) == 0 ? TRK_METRIC_TYPE_PAPI
                                                                 : TRK_METRIC_TYPE_OTHER,
                                 absolute ? TRK_MODE_ABSOLUTE_POINT : TRK_MODE_ACCUMULATED_START,
                                 TRK_TYPE_UINT64 };
    type->member = (uint32_t)trk_build_metric_member(NEXT(r, TRK_METRIC_MEMBERS), fields) + 1;
    trk_prv_expect(r, !name.failed);
    trk_buf_free(&name);
    return type->member - 1;
}

uint32_t trk_prv_absolute_metric(prv_reader *r, prv_type *type)
{
    if (!type->metric) {
        uint32_t member = counter_member(r, type);
        type->metric = (uint32_t)trk_build_counter(NEXT(r, TRK_METRICS), member) + 1;
    }
    return type->metric - 1;
}

/* Threads with the same counters share their two classes. */
static void define_counters(prv_reader *r, prv_thread *thread, trk_intern *sets)
{
    static const uint64_t occurrences[] = { TRK_OCCURRENCE_SYNCHRONOUS_STRICT,
                                            TRK_OCCURRENCE_ASYNCHRONOUS };
    const trk_u32_vec *counters = &thread->counters;
    size_t known = sets->keys.count;
    uint32_t set = trk_intern_add(sets, counters->items, counters->count * sizeof(uint32_t));

    if (!trk_prv_expect(r, set != TRK_NONE))
        return;
    for (uint32_t i = 0; i < 2; i++) {
        thread->metrics[i] = 2 * set + i;
        if (set < known)
            continue;
        for (size_t slot = 0; slot < counters->count; slot++)
            trk_build_push(&r->build, counter_member(r, &r->types.items[counters->items[slot]]));
        trk_build(&r->build, TRK_DEF_METRIC_CLASS, thread->metrics[i], occurrences[i],
                  TRK_RECORDER_CPU);
    }
}

static void define_threads(prv_reader *r)
{
    trk_intern sets = { 0 };

    trk_vec_sort(&r->threads, trk_compare_u64);
    for (uint32_t i = 0; i < r->threads.count; i++) {
        prv_thread *thread = &r->threads.items[i];
        const prv_task *task = &r->tasks.items[trk_prv_task_of(thread)];
        const prv_application *application = &r->applications.items[task->application];
        const char *name =
            trk_prv_text(r, &r->thread_names, task->first_thread + (thread->id >> 32));
        bool only_counts = r->has_calls && !application->has_calls && !application->has_mpi &&
                           thread->counters.count;

        trk_build_location(&r->build, thread->id,
                           name ? name : trk_name_by_number("Thread", thread->id >> 32).text,
                           only_counts ? TRK_LOCATION_IS_METRIC : TRK_LOCATION_IS_CPU_THREAD,
                           trk_prv_task_of(thread));
        r->location_of[thread->number] = i;
        if (!r->has_calls)
            thread->last = TRK_MAX(thread->last, thread->last_state);
        if (thread->counters.count)
            define_counters(r, thread, &sets);
    }
    trk_intern_free(&sets);
}

static uint32_t define_comm(prv_reader *r, const char *name, uint64_t paradigm)
{
    uint64_t group = trk_build_group(NEXT(r, TRK_GROUPS), "", TRK_GROUP_OF_COMM_GROUP, paradigm);

    return (uint32_t)trk_build_comm(NEXT(r, TRK_COMMS), name, group);
}

uint32_t trk_prv_world(prv_reader *r, uint32_t copy)
{
    while (r->worlds.count <= copy) {
        trk_numbered_name name = trk_name_by_number(TRK_WORLD_NAME " copy", r->worlds.count);
        for (uint32_t rank = 0; rank < r->ranks; rank++)
            trk_build_push(&r->build, rank);

        uint32_t comm =
            define_comm(r, r->worlds.count ? name.text : TRK_WORLD_NAME, TRK_PARADIGM_MPI);
        if (!trk_prv_expect(r, trk_vec_push(&r->worlds, comm)))
            return TRK_NONE;
    }
    return r->worlds.items[copy];
}

/* The first thread of each task has the task's number as its location. */
static void define_world(prv_reader *r)
{
    for (size_t i = 0; i < r->tasks.count; i++)
        if (r->tasks.items[i].rank != TRK_NONE)
            trk_build_push(&r->build, i);
    trk_build_group(NEXT(r, TRK_GROUPS), "", TRK_GROUP_OF_COMM_LOCATIONS, TRK_PARADIGM_MPI);
    trk_prv_world(r, 0);
}

/* Notes the rank of each member, and lists its world rank. False if one is unknown or repeated. */
static bool list_members(prv_reader *r, const prv_application *application, uint64_t comm,
                         const uint64_t *members, uint64_t size)
{
    for (uint64_t rank = 0; rank < size; rank++) {
        uint64_t task = application->first_task + members[rank] - 1;
        if (members[rank] - 1 >= application->tasks ||
            trk_map_find(&r->comm_ranks, comm << 32 | task))
            return false;
        trk_prv_expect(r, trk_map_put(&r->comm_ranks, comm << 32 | task, rank));
        trk_build_push(&r->build, r->tasks.items[task].rank);
    }
    return size > 0;
}

static bool lists_world(const trk_u64_vec *list, uint32_t ranks)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] != i)
            return false;
    return list->count == ranks;
}

/* The first communicator with all ranks in their order is the world. */
static void define_comms(prv_reader *r)
{
    bool has_world = false;

    for (size_t at = 0; at < r->comm_lines.count; at += 3 + r->comm_lines.items[at + 2]) {
        const uint64_t *line = r->comm_lines.items + at;
        const prv_application *application = &r->applications.items[line[0] - 1];
        prv_comm comm = { TRK_NONE, (uint32_t)line[2] };
        if (!application->has_mpi)
            continue;

        uint32_t index = trk_intern_add(&r->comm_keys, line, 2 * sizeof *line);
        if (!trk_prv_expect(r, index != TRK_NONE))
            return;
        if (index < r->comms.count || !list_members(r, application, index, line + 3, comm.size))
            r->lost.comms++;
        else if (has_world || !(has_world = lists_world(&r->build.list, r->ranks)))
            comm.ref = define_comm(r, trk_name_by_number("Comm", line[1]).text, TRK_PARADIGM_MPI);
        else
            comm.ref = trk_prv_world(r, 0);
        r->build.list.count = 0;
        if (index == r->comms.count && !trk_prv_expect(r, trk_vec_push(&r->comms, comm)))
            return;
    }
}

trk_status trk_prv_define_system(prv_reader *r, trk_error *err)
{
    if (!(r->location_of = trk_nones(r->threads.count)))
        return trk_fail_memory(err);
    define_processes(r);
    define_threads(r);
    if (r->ranks)
        define_world(r);
    define_comms(r);
    return r->input.defs->failed ? trk_fail_memory(err) : TRK_OK;
}

static uint32_t traits_of(const char *name)
{
    static const struct {
        const char *prefix;
        uint32_t traits;
    } functions[] = {
        { "Send_init", 0 },
        { "Recv_init", 0 },
        { "Sendrecv", PRV_SENDS | PRV_RECEIVES },
        { "Send", PRV_SENDS },
        { "Bsend", PRV_SENDS },
        { "Rsend", PRV_SENDS },
        { "Ssend", PRV_SENDS },
        { "Isend", PRV_SENDS },
        { "Ibsend", PRV_SENDS },
        { "Irsend", PRV_SENDS },
        { "Issend", PRV_SENDS },
        { "Start", PRV_SENDS | PRV_POSTS },
        { "Irecv", PRV_POSTS },
        { "Imrecv", PRV_POSTS },
        { "Recv", PRV_RECEIVES },
        { "Mrecv", PRV_RECEIVES },
        { "Wait", PRV_COMPLETES },
        { "Test", PRV_COMPLETES },
    };

    if (strncasecmp(name, "MPI_", 4) != 0)
        return 0;
    name += 4;
    for (size_t i = 0; i < TRK_COUNT(functions); i++)
        if (strncasecmp(name, functions[i].prefix, strlen(functions[i].prefix)) == 0)
            return functions[i].traits;
    return *name == 'I' || *name == 'i' ? 0 : (trk_op_of_function(name) + 1) << PRV_OP_SHIFT;
}

uint32_t trk_prv_named_region(prv_reader *r, const char *name, uint64_t paradigm)
{
    uint32_t region = trk_intern_add(&r->region_names, name, strlen(name));

    if (!trk_prv_expect(r, region != TRK_NONE) || region < r->traits.count)
        return region;

    uint64_t role = paradigm == TRK_PARADIGM_MEASUREMENT_SYSTEM ? TRK_ROLE_ARTIFICIAL
                    : strncmp(name, "omp_", 4) == 0             ? TRK_ROLE_WRAPPER
                                                                : trk_role_of_name(name);
    trk_build_region(&r->build, region,
                     (trk_region_fields){ name, .role = role, .paradigm = paradigm });
    trk_prv_expect(r, trk_vec_push(&r->traits, traits_of(name)));
    return region;
}

uint32_t trk_prv_region(prv_reader *r, prv_type *type, uint64_t value)
{
    uint64_t *ref = trk_map_slot_for(&type->refs, value);

    if (!trk_prv_expect(r, ref))
        return TRK_NONE;
    if (!*ref) {
        trk_buf name = { 0 };
        trk_prv_region_name(r, type, value, &name);
        *ref = trk_prv_named_region(r, trk_buf_string(&name), type->paradigm) + 1;
        trk_prv_expect(r, !name.failed);
        trk_buf_free(&name);
    }
    return (uint32_t)*ref - 1;
}

uint32_t trk_prv_string(prv_reader *r, prv_type *type, uint64_t value)
{
    uint32_t string = (uint32_t)trk_map_get(&type->refs, value, 0) - 1;
    const char *label = string == TRK_NONE ? trk_prv_value_label(r, type, value) : NULL;

    if (label) {
        string = trk_defs_add_string(r->input.defs, label);
        trk_prv_expect(r, trk_map_put(&type->refs, value, string + 1));
    }
    return string;
}

/* Defines an attribute or a parameter with the name of a type, and returns its reference plus 1. */
static uint32_t define_named(prv_reader *r, const prv_type *type, bool attribute, bool labelled)
{
    trk_buf name = { 0 };
    uint64_t ref;

    trk_prv_type_name(type, &name);
    if (attribute)
        ref = trk_build_attribute(NEXT(r, TRK_ATTRIBUTES), trk_buf_string(&name),
                                  labelled ? TRK_TYPE_STRING : TRK_TYPE_INT64,
                                  trk_name_by_number("Paraver type", type->code).text);
    else
        ref = trk_build(&r->build, TRK_DEF_PARAMETER, trk_defs_count(r->input.defs, TRK_PARAMETERS),
                        trk_defs_add_string(r->input.defs, trk_buf_string(&name)),
                        labelled ? TRK_PARAMETER_IS_STRING : TRK_PARAMETER_IS_INT64);
    trk_prv_expect(r, !name.failed);
    trk_buf_free(&name);
    return (uint32_t)ref + 1;
}

uint32_t trk_prv_attribute(prv_reader *r, prv_type *type, bool labelled)
{
    if (!type->attributes[labelled])
        type->attributes[labelled] = define_named(r, type, true, labelled);
    return type->attributes[labelled] - 1;
}

uint32_t trk_prv_parameter(prv_reader *r, prv_type *type, bool labelled)
{
    if (!type->parameters[labelled])
        type->parameters[labelled] = define_named(r, type, false, labelled);
    return type->parameters[labelled] - 1;
}

/* OpenMP's world lists all locations, so the ranks in it are their indices. */
uint32_t trk_prv_team(prv_reader *r, const trk_u64_vec *locations)
{
    uint32_t team =
        trk_intern_add(&r->team_members, locations->items, locations->count * sizeof(uint64_t));

    if (!trk_prv_expect(r, team != TRK_NONE))
        return TRK_NONE;
    if (team < r->team_comms.count)
        return r->team_comms.items[team];
    if (team == 0) {
        for (size_t i = 0; i < r->threads.count; i++)
            trk_build_push(&r->build, i);
        trk_build_group(NEXT(r, TRK_GROUPS), "OpenMP", TRK_GROUP_OF_COMM_LOCATIONS,
                        TRK_PARADIGM_OPENMP);
    }
    for (size_t i = 0; i < locations->count; i++)
        trk_build_push(&r->build, locations->items[i]);

    uint32_t comm =
        define_comm(r, trk_name_by_number("Thread team", team).text, TRK_PARADIGM_OPENMP);
    trk_prv_expect(r, trk_vec_push(&r->team_comms, comm));
    return comm;
}
