/* The files of definitions and of markers. */
#include <inttypes.h>

#include "formats/otf1/writer.h"
#include "lib/calls/metrics.h"
#include "lib/model/collective_ops.h"
#include "lib/model/ranks.h"

enum { COMMUNICATOR_TRAITS = 1, GPU_TRAITS }; /* the ids of the two lists */

/* Running out of memory sticks in text.failed. */
typedef struct {
    otf1_writer *writer;
    const trk_defs *defs;
    trk_buf text, name;
    trk_u32_vec members;
    trk_map source_files; /* by string, its id */
    trk_map sources;      /* by string << 32 | line, its id */
    uint32_t last_source;
    uint64_t changed;
} def_writer;

/* The slots that definitions use. The list is `members`. */
typedef struct {
    uint64_t id, ref, value, type;
    const char *name, *text;
} definition;

static void put(def_writer *l, otf1_kind kind, definition d)
{
    otf1_record record = {
        kind,
        { [OTF1_ID] = d.id, [OTF1_REF] = d.ref, [OTF1_VALUE] = d.value, [OTF1_TYPE] = d.type },
        { trk_substr_of(d.name ? d.name : ""), trk_substr_of(d.text ? d.text : "") },
        l->members.items,
        l->members.count,
    };

    l->changed += trk_otf1_format(&l->text, &record);
    l->text.failed |= l->name.failed;
    l->members.count = l->name.len = 0;
}

#define PUT(l, kind, ...) put(l, OTF1_##kind, (definition){ __VA_ARGS__ })

static const uint64_t *words_of(const def_writer *l, trk_table table, uint64_t ref)
{
    return trk_defs_get(l->defs, table, ref)->words;
}

static void put_header(def_writer *l)
{
    const trk_def *trace = trk_find_detail(l->defs, TRK_DEF_TRACE);
    const char *creator = trace ? trk_defs_text(l->defs, trace->words[TRK_TRACE_CREATOR]) : "";
    const char *text = trace ? trk_defs_text(l->defs, trace->words[TRK_TRACE_DESCRIPTION]) : "";

    trk_buf_text(&l->text, "DV1.c.5\"tracekit\"\n");
    if (trace && trace->words[TRK_TRACE_ID])
        PUT(l, DEF_UID, .value = trace->words[TRK_TRACE_ID]);
    if (*creator)
        PUT(l, DEF_CREATOR, .name = creator);
    PUT(l, DEF_RESOLUTION, .value = l->defs->clock.resolution);
    PUT(l, DEF_RANGE, .ref = l->defs->clock.start,
        .value = TRK_MAX(l->writer->usage.last_time, l->defs->clock.start));
    for (bool more = *text; more; more = *text++) {
        size_t len = strcspn(text, "\n");
        trk_buf_add(&l->name, text, len);
        PUT(l, DEF_COMMENT, .name = trk_buf_string(&l->name));
        text += len;
    }
}

static void add_member(def_writer *l, uint32_t value)
{
    l->text.failed |= !trk_vec_push(&l->members, value);
}

static void add_process(def_writer *l, uint64_t location)
{
    if (location != TRK_NONE)
        add_member(l, l->writer->process_ids[location]);
}

/* A location's own name, such as "Master thread", may say nothing without that of its process. */
static const char *process_name(def_writer *l, uint32_t location, const trk_process *process)
{
    const char *own = trk_name_or_empty(l->defs, TRK_LOCATIONS, location);
    const char *group = trk_name_or_empty(l->defs, TRK_LOCATION_GROUPS, process->group);

    if (*group && !l->writer->from_otf1 && strcmp(own, group) != 0)
        trk_buf_printf(&l->name, "%s%s", group, *own ? ": " : "");
    trk_buf_text(&l->name, own);
    /* otfprofile crashes on a process without a name. */
    if (!l->name.len)
        trk_buf_printf(&l->name, "Process %" PRIu64, trk_location_id(l->defs, location));
    return trk_buf_string(&l->name);
}

static void put_processes(def_writer *l)
{
    const trk_ranks *ranks = l->defs->ranks;
    const uint32_t *ids = l->writer->process_ids;

    add_member(l, OTF1_IS_COMMUNICATOR);
    PUT(l, DEF_TRAITS, .id = COMMUNICATOR_TRAITS);
    add_member(l, OTF1_IS_GPU_STREAM);
    PUT(l, DEF_TRAITS, .id = GPU_TRAITS);
    for (uint32_t i = 0; i < trk_defs_count(l->defs, TRK_LOCATIONS); i++) {
        const trk_process *process = &ranks->processes[ranks->process_of[i]];
        PUT(l, DEF_PROCESS, .id = ids[i], .name = process_name(l, i, process),
            .ref = process->master == i ? 0 : ids[process->master]);
        if (words_of(l, TRK_LOCATIONS, i)[TRK_LOCATION_TYPE] == TRK_LOCATION_IS_ACCELERATOR_STREAM)
            PUT(l, DEF_TRAITS_OF, .id = ids[i], .ref = GPU_TRAITS);
    }
}

static void add_ranks(def_writer *l, uint64_t ref)
{
    const trk_def *group = trk_defs_get(l->defs, TRK_GROUPS, ref);

    for (uint32_t rank = 0; group && rank < trk_group_size(group); rank++)
        add_process(l, trk_group_location(l->defs->ranks, group, rank));
}

static void put_comm(def_writer *l, uint32_t id, const char *name)
{
    PUT(l, DEF_GROUP, .id = id, .name = name);
    PUT(l, DEF_TRAITS_OF, .id = id, .ref = COMMUNICATOR_TRAITS);
}

static void put_comms(def_writer *l)
{
    const trk_ranks *ranks = l->defs->ranks;

    for (uint32_t i = 0; i < trk_defs_count(l->defs, TRK_COMMS); i++) {
        const trk_def *comm = trk_defs_get(l->defs, TRK_COMMS, i);
        if (i == l->writer->no_group || trk_is_self(trk_comm_group(l->defs, i)))
            continue;
        add_ranks(l, comm->words[TRK_COMM_GROUP]);
        if (comm->kind == TRK_DEF_INTER_COMM)
            add_ranks(l, comm->words[TRK_INTER_GROUP_B]);
        put_comm(l, OTF1_FIRST_COMM + i, trk_name_or_empty(l->defs, TRK_COMMS, i));
    }
    for (uint32_t i = 0; i < ranks->process_count; i++) {
        const trk_process *process = &ranks->processes[i];
        bool used = false;
        for (uint32_t k = 0; k < process->count; k++)
            used |= l->writer->usage.uses_self[process->locations[k]];
        if (!used)
            continue;
        add_process(l, process->master);
        trk_buf_printf(&l->name, "MPI_COMM_SELF %" PRIu32, process->rank);
        put_comm(l, OTF1_FIRST_SELF + i, trk_buf_string(&l->name));
    }
}

/* The node that a location's process runs on, or TRK_NONE. */
static uint64_t host_of(const def_writer *l, uint32_t location)
{
    uint32_t group = l->defs->ranks->processes[l->defs->ranks->process_of[location]].group;
    uint64_t node = trk_defs_word(l->defs, TRK_LOCATION_GROUPS, group, TRK_LOCATION_GROUP_NODE);
    uint64_t parent = trk_defs_word(l->defs, TRK_NODES, node, TRK_NODE_PARENT);

    /* The reader makes up the root, and the OTF2 writer a node of the same name under it. */
    return l->writer->from_otf1 && (parent == TRK_NONE ||
                                    strcmp(trk_name_or_empty(l->defs, TRK_NODES, node),
                                           trk_name_or_empty(l->defs, TRK_NODES, parent)) == 0)
               ? TRK_NONE
               : node;
}

/* As in VampirTrace, each host is a group. */
static void put_hosts(def_writer *l)
{
    uint32_t count = trk_defs_count(l->defs, TRK_LOCATIONS);
    uint64_t *keys = trk_zeroed(count, sizeof *keys);

    if (!keys) {
        l->text.failed = true;
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        keys[i] = host_of(l, i) << 32 | i;
    qsort(keys, count, sizeof *keys, trk_compare_u64);
    for (uint32_t i = 0; i < count && keys[i] >> 32 != TRK_NONE; i++) {
        uint64_t node = keys[i] >> 32;
        add_process(l, (uint32_t)keys[i]);
        if (i + 1 == count || keys[i + 1] >> 32 != node)
            PUT(l, DEF_GROUP, .id = OTF1_FIRST_NODE + node,
                .name = trk_name_or_empty(l->defs, TRK_NODES, node));
    }
    free(keys);
}

static void put_location_groups(def_writer *l)
{
    for (uint32_t i = 0; i < trk_defs_count(l->defs, TRK_GROUPS); i++) {
        const trk_def *group = trk_defs_get(l->defs, TRK_GROUPS, i);
        if (group->words[TRK_GROUP_TYPE] != TRK_GROUP_OF_LOCATIONS)
            continue;
        for (size_t k = TRK_GROUP_MEMBERS; k < group->count; k++)
            add_process(l, group->words[k]);
        PUT(l, DEF_GROUP, .id = OTF1_FIRST_GROUP + i,
            .name = trk_name_or_empty(l->defs, TRK_GROUPS, i));
    }
}

/* Defines the groups of a type, and maps each member to the first that has it. Returns how many. */
static uint32_t put_groups(def_writer *l, uint64_t type, otf1_kind kind, trk_map *group_of)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < trk_defs_count(l->defs, TRK_GROUPS); i++) {
        const trk_def *group = trk_defs_get(l->defs, TRK_GROUPS, i);
        if (group->words[TRK_GROUP_TYPE] != type)
            continue;
        put(l, kind,
            (definition){ .id = ++count, .name = trk_name_or_empty(l->defs, TRK_GROUPS, i) });
        for (size_t k = TRK_GROUP_MEMBERS; k < group->count; k++)
            if (!trk_map_find(group_of, group->words[k]))
                l->text.failed |= !trk_map_put(group_of, group->words[k], count);
    }
    return count;
}

static uint32_t put_source(def_writer *l, uint64_t file, uint64_t line)
{
    if (file != TRK_NONE && !trk_map_get(&l->source_files, file, 0)) {
        l->text.failed |= !trk_map_put(&l->source_files, file, l->source_files.count + 1);
        PUT(l, DEF_SOURCE_FILE, .id = l->source_files.count, .name = otf1_name(l->defs, file));
    }
    PUT(l, DEF_SOURCE, .id = ++l->last_source, .ref = trk_map_get(&l->source_files, file, 0),
        .value = line);
    if (!trk_map_get(&l->sources, file << 32 | line, 0))
        l->text.failed |= !trk_map_put(&l->sources, file << 32 | line, l->last_source);
    return l->last_source;
}

static void put_sources(def_writer *l)
{
    for (uint32_t i = 0; i < trk_defs_count(l->defs, TRK_SOURCE_LOCATIONS); i++) {
        const uint64_t *words = words_of(l, TRK_SOURCE_LOCATIONS, i);
        put_source(l, words[TRK_SOURCE_FILE], words[TRK_SOURCE_LINE]);
    }
    /* Past the ids that events use for missing ones. */
    l->last_source += 1 + trk_late_count(l->defs, TRK_SOURCE_LOCATIONS);
}

static uint64_t source_of_region(def_writer *l, const uint64_t *region)
{
    uint64_t file = region[TRK_REGION_FILE], line = region[TRK_REGION_BEGIN];
    uint64_t id = trk_map_get(&l->sources, file << 32 | line, 0);
    /* The OTF2 writer makes up a file for the functions of a runtime, such as "MPI". */
    bool made_up = l->writer->from_otf1 && !id && !line &&
                   trk_paradigm_of_name(otf1_name(l->defs, region[TRK_REGION_NAME]));

    if (made_up || !*otf1_name(l->defs, file))
        return 0;
    return id ? id : put_source(l, file, line);
}

/* A function that is in no group gets one for its paradigm. */
static void put_functions(def_writer *l)
{
    trk_map group_of = { 0 };
    uint32_t groups = put_groups(l, TRK_GROUP_OF_REGIONS, OTF1_DEF_FUNCTION_GROUP, &group_of);
    uint32_t by_paradigm[256] = { 0 };

    for (uint32_t i = 0; i < trk_defs_count(l->defs, TRK_REGIONS); i++) {
        const uint64_t *region = words_of(l, TRK_REGIONS, i);
        if (otf1_is_program(l->writer, region))
            continue;

        uint8_t paradigm = (uint8_t)region[TRK_REGION_PARADIGM];
        uint64_t group = trk_map_get(&group_of, i, 0), source = source_of_region(l, region);
        const char *group_name = trk_otf1_paradigm_group(paradigm);
        if (!group && paradigm && group_name && !l->writer->from_otf1) {
            if (!by_paradigm[paradigm])
                PUT(l, DEF_FUNCTION_GROUP, .id = by_paradigm[paradigm] = ++groups,
                    .name = group_name);
            group = by_paradigm[paradigm];
        }
        PUT(l, DEF_FUNCTION, .id = i + 1, .ref = group, .value = source,
            .name = trk_name_or_empty(l->defs, TRK_REGIONS, i));
    }
    trk_map_free(&group_of);

    /* otfprofile aborts on a function without a definition. */
    if (l->writer->usage.uses_no_region)
        PUT(l, DEF_FUNCTION, .id = otf1_id(l->defs, TRK_REGIONS, TRK_NONE), .name = "<no region>");
    for (uint32_t i = 0; i < trk_late_count(l->defs, TRK_REGIONS); i++)
        PUT(l, DEF_FUNCTION, .id = otf1_id(l->defs, TRK_REGIONS, TRK_LATE_FIRST + i),
            .name = trk_name_or_empty(l->defs, TRK_REGIONS, TRK_LATE_FIRST + i));
}

static void put_ops(def_writer *l)
{
    const otf1_writer *w = l->writer;

    trk_buf_add(&l->text, w->ops.data, w->ops.len);
    for (uint32_t op = 0; op < OTF1_OP_COUNT; op++)
        if (w->usage.used_ops >> op & 1)
            PUT(l, DEF_COLLECTIVE, .id = w->first_new_op + op, .name = trk_op_function(op),
                .type = trk_otf1_op_type(op));
}

/* The reader needs no comment for what it makes of any counter. */
static void put_classes(def_writer *l)
{
    for (uint32_t i = 0; i < trk_defs_count(l->defs, TRK_METRICS); i++) {
        const trk_def *class = trk_defs_get(l->defs, TRK_METRICS, i);
        uint32_t occurrence = l->writer->occurrences[i];
        if (occurrence == TRK_NONE || (occurrence == TRK_OCCURRENCE_ASYNCHRONOUS &&
                                       class->count == TRK_METRIC_CLASS_MEMBERS + 1))
            continue;
        trk_buf_printf(&l->name, OTF1_CLASS_COMMENT " %" PRIu32 " %" PRIu64, occurrence,
                       class->words[TRK_METRIC_CLASS_RECORDER]);
        for (size_t k = TRK_METRIC_CLASS_MEMBERS; k < class->count; k++)
            trk_buf_printf(&l->name, " %" PRIu32,
                           otf1_id(l->defs, TRK_METRIC_MEMBERS, class->words[k]));
        PUT(l, DEF_COMMENT, .name = trk_buf_string(&l->name));
    }
}

static void put_counters(def_writer *l)
{
    trk_map group_of_class = { 0 }, group_of = { 0 };

    put_groups(l, TRK_GROUP_OF_METRIC, OTF1_DEF_COUNTER_GROUP, &group_of_class);
    for (uint32_t i = 0; i < trk_defs_count(l->defs, TRK_METRICS); i++) {
        const trk_def *class = trk_metric_class(l->defs, i);
        uint64_t group = trk_map_get(&group_of_class, i, 0);
        for (size_t k = TRK_METRIC_CLASS_MEMBERS; group && class && k < class->count; k++)
            l->text.failed |= !trk_map_put(&group_of, class->words[k], group);
    }
    for (uint32_t i = 0; i < trk_defs_count(l->defs, TRK_METRIC_MEMBERS); i++) {
        const uint64_t *member = words_of(l, TRK_METRIC_MEMBERS, i);
        if (member[TRK_MEMBER_EXPONENT])
            trk_buf_printf(&l->name, "%d^%" PRId64 " ",
                           member[TRK_MEMBER_BASE] == TRK_BASE_BINARY ? 2 : 10,
                           (int64_t)member[TRK_MEMBER_EXPONENT]);
        trk_buf_text(&l->name, otf1_name(l->defs, member[TRK_MEMBER_UNIT]));
        PUT(l, DEF_COUNTER, .id = i + 1, .ref = trk_map_get(&group_of, i, 0),
            .name = trk_name_or_empty(l->defs, TRK_METRIC_MEMBERS, i),
            .text = trk_buf_string(&l->name),
            .type = trk_otf1_counter_properties(trk_member_mode(l->defs, i),
                                                member[TRK_MEMBER_VALUE_TYPE]));
    }
    for (uint32_t i = 0; i < trk_late_count(l->defs, TRK_METRICS); i++)
        PUT(l, DEF_COUNTER, .id = otf1_id(l->defs, TRK_METRIC_MEMBERS, TRK_LATE_FIRST + i),
            .name = trk_late_name(l->defs, TRK_METRICS, TRK_LATE_FIRST + i));
    trk_map_free(&group_of_class);
    trk_map_free(&group_of);
}

/* The file group for an I/O paradigm, or 0. */
static uint64_t file_group(const def_writer *l, uint64_t paradigm)
{
    bool none = paradigm == TRK_NONE ||
                strcmp(trk_name_or_empty(l->defs, TRK_IO_PARADIGMS, paradigm), OTF1_OWN_NAME) == 0;

    return none ? 0 : paradigm + 1;
}

/* A file is in the group of its first handle's paradigm. */
static void put_files(def_writer *l)
{
    trk_map group_of = { 0 };

    for (uint32_t i = 0; i < trk_defs_count(l->defs, TRK_IO_PARADIGMS); i++)
        if (file_group(l, i))
            PUT(l, DEF_FILE_GROUP, .id = i + 1,
                .name = trk_name_or_empty(l->defs, TRK_IO_PARADIGMS, i));
    for (uint32_t i = 0; i < trk_defs_count(l->defs, TRK_IO_HANDLES); i++) {
        const uint64_t *handle = words_of(l, TRK_IO_HANDLES, i);
        uint64_t group = file_group(l, handle[TRK_HANDLE_PARADIGM]);
        if (handle[TRK_HANDLE_FILE] == TRK_NONE)
            PUT(l, DEF_FILE, .id = OTF1_FIRST_HANDLE + i + 1, .ref = group,
                .name = trk_name_or_empty(l->defs, TRK_IO_HANDLES, i));
        else if (!trk_map_get(&group_of, handle[TRK_HANDLE_FILE], 0))
            l->text.failed |= !trk_map_put(&group_of, handle[TRK_HANDLE_FILE], group);
    }
    for (uint32_t i = 0; i < trk_defs_count(l->defs, TRK_IO_FILES); i++)
        PUT(l, DEF_FILE, .id = i + 1, .ref = trk_map_get(&group_of, i, 0),
            .name = trk_name_or_empty(l->defs, TRK_IO_FILES, i));
    trk_map_free(&group_of);
}

static void put_keys(def_writer *l)
{
    for (uint32_t i = 0; i < trk_defs_count(l->defs, TRK_ATTRIBUTES); i++) {
        const uint64_t *attribute = words_of(l, TRK_ATTRIBUTES, i);
        uint32_t type = trk_otf1_key_type(attribute[TRK_ATTRIBUTE_TYPE]);
        if (type != TRK_NONE && l->writer->slot_of[i] == TRK_NONE)
            PUT(l, DEF_KEY, .id = i + 1, .type = type,
                .name = trk_name_or_empty(l->defs, TRK_ATTRIBUTES, i),
                .text = otf1_name(l->defs, attribute[TRK_ATTRIBUTE_DESCRIPTION]));
    }
}

static void put_marker_class(def_writer *l, uint32_t index)
{
    const uint64_t *class = words_of(l, TRK_MARKER_CLASSES, index);
    const char *group = trk_defs_text(l->defs, class[TRK_MARKER_CLASS_GROUP]);
    uint32_t type = TRK_COUNT(trk_otf1_severities) - 1;

    while (type > 0 && trk_otf1_severities[type] != class[TRK_MARKER_CLASS_SEVERITY])
        type--;
    if (*group && strcmp(group, OTF1_OWN_NAME) != 0)
        trk_buf_printf(&l->name, "%s: ", group);
    trk_buf_text(&l->name, trk_defs_text(l->defs, class[TRK_MARKER_CLASS_CATEGORY]));
    PUT(l, DEF_MARKER, .id = index + 1, .type = type, .name = trk_buf_string(&l->name));
}

static void put_markers(def_writer *l)
{
    for (uint32_t i = 0; i < trk_defs_count(l->defs, TRK_MARKER_CLASSES); i++)
        put_marker_class(l, i);
    for (uint32_t i = 0; i < trk_defs_count(l->defs, TRK_DETAILS); i++) {
        const trk_def *def = trk_defs_get(l->defs, TRK_DETAILS, i);
        const uint64_t *marker = def->words;
        if (def->kind != TRK_DEF_MARKER)
            continue;
        bool local = marker[TRK_MARKER_SCOPE] == TRK_MARKER_SCOPE_LOCATION &&
                     marker[TRK_MARKER_TARGET] != TRK_NONE;
        PUT(l, MARKER, .id = otf1_id(l->defs, TRK_MARKER_CLASSES, marker[TRK_MARKER_CLASS]),
            .value = marker[TRK_MARKER_TIME],
            .ref = local ? l->writer->process_ids[marker[TRK_MARKER_TARGET]] : 0,
            .name = trk_defs_text(l->defs, marker[TRK_MARKER_TEXT]));
    }
}

/* An empty text makes no file. */
static trk_status save(def_writer *l, otf1_file_kind kind, trk_error *err)
{
    otf1_file file = { 0, kind, l->writer->compress };
    trk_sink sink = { 0 };

    if (!l->text.len && !l->text.failed)
        return TRK_OK;
    return trk_sink_conclude(&sink, trk_otf1_create(l->writer->out, file, &sink, err), &l->text,
                             err);
}

trk_status trk_otf1_write_definitions(otf1_writer *w, trk_error *err)
{
    def_writer l = { .writer = w, .defs = w->defs };

    put_header(&l);
    put_processes(&l);
    put_comms(&l);
    put_hosts(&l);
    put_location_groups(&l);
    put_sources(&l);
    put_functions(&l);
    put_ops(&l);
    put_counters(&l);
    put_classes(&l);
    put_files(&l);
    put_keys(&l);

    trk_status st = save(&l, OTF1_DEF_FILES, err);
    if (st == TRK_OK) {
        put_markers(&l);
        st = save(&l, OTF1_MARKER_FILES, err);
    }
    trk_lose(w->ctx, l.changed, OTF1_CHANGED_STRINGS);
    trk_buf_free(&l.text);
    trk_buf_free(&l.name);
    trk_vec_free(&l.members);
    trk_map_free(&l.source_files);
    trk_map_free(&l.sources);
    return st;
}
