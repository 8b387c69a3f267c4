/* From definition records to the model. The records are collected first, because a file may have
 * them in any order. */
#include "formats/epilog/read_defs.h"

#include <strings.h>

#include "lib/model/collective_ops.h"

/* NULL for no file. */
static const char *file_name(trk_elg_loader *l, uint64_t id)
{
    const uint64_t *name = trk_map_find(&l->files, id);

    if (id == ELG_NO_ID)
        return NULL;
    return trk_name_or_empty(l->defs, TRK_STRINGS,
                             name ? *name : trk_defs_add_string(l->defs, "<missing file>"));
}

static uint64_t line_number(uint64_t line)
{
    return line == ELG_NO_ID ? 0 : line;
}

/* The cursor's padding terminates a text that lacks its zero byte. */
static void add_string(trk_elg_loader *l, trk_elg_def *def)
{
    const char *text = (const char *)def->list.data + def->list.pos;

    trk_elg_note(l, &l->strings, def->fields[0], trk_defs_add_string(l->defs, text));
}

static void add_file(trk_elg_loader *l, trk_elg_def *def)
{
    trk_elg_note(l, &l->files, def->fields[0], trk_elg_string_ref(l, def->fields[1]));
}

static uint32_t paradigm_of(const char *name, const char *file, const char *description,
                            uint64_t type)
{
    uint32_t paradigm = trk_elg_paradigm(description);

    if (paradigm == TRK_NONE)
        paradigm = trk_elg_paradigm(file);
    if (paradigm == TRK_NONE && type >= ELG_REGION_FIRST_OPENMP && trk_elg_role(type) != TRK_NONE)
        paradigm = TRK_PARADIGM_OPENMP;
    return paradigm == TRK_NONE ? trk_paradigm_of_name(name) : paradigm;
}

static void add_region(trk_elg_loader *l, trk_elg_def *def)
{
    const char *name = trk_elg_string(l, def->fields[1]), *file = file_name(l, def->fields[2]);
    const char *description = trk_elg_string(l, def->fields[5]);
    uint64_t type = def->fields[6];
    uint32_t role = trk_elg_role(type), named = trk_role_of_name(name);

    if (role == TRK_ROLE_FUNCTION && (named == TRK_ROLE_POINT2POINT || named == TRK_ROLE_RMA))
        role = named;
    if (role == TRK_NONE) {
        trk_lose(l->r->input.ctx, 1, "unknown types of regions");
        role = TRK_ROLE_UNKNOWN;
    }
    l->has_teams |= role == TRK_ROLE_PARALLEL;
    trk_build_region(&l->build, def->fields[0],
                     (trk_region_fields){
                         name, file, description, role, paradigm_of(name, file, description, type),
                         line_number(def->fields[3]), line_number(def->fields[4]) });
}

static void add_call_site(trk_elg_loader *l, trk_elg_def *def)
{
    if (trk_defs_count(l->defs, TRK_ATTRIBUTES) == 0)
        trk_build_attribute(&l->build, 0, ELG_CARRIED_CALL_SITE, TRK_TYPE_UINT32, "call site");

    const char *file = file_name(l, def->fields[1]);
    trk_defs_emit(l->defs, TRK_DEF_CALLSITE, def->fields[0],
                  file ? trk_defs_add_string(l->defs, file) : TRK_NO_ID,
                  line_number(def->fields[2]), trk_elg_ref(def->fields[3]),
                  trk_elg_ref(def->fields[4]));
}

/* The sort key is the time of the first visit, which the events tell as well. */
static void add_call_path(trk_elg_loader *l, trk_elg_def *def)
{
    trk_defs_emit(l->defs, TRK_DEF_CALLPATH, def->fields[0], trk_elg_ref(def->fields[2]),
                  trk_elg_ref(def->fields[1]));
}

static void add_metric(trk_elg_loader *l, trk_elg_def *def)
{
    /* Counter, rate and sample; since the start, since the last value and until the next. */
    static const uint8_t modes[3][3] = {
        { TRK_MODE_ACCUMULATED_START, TRK_MODE_ACCUMULATED_LAST, TRK_MODE_ACCUMULATED_NEXT },
        { TRK_MODE_RELATIVE_POINT, TRK_MODE_RELATIVE_LAST, TRK_MODE_RELATIVE_NEXT },
        { TRK_MODE_ABSOLUTE_POINT, TRK_MODE_ABSOLUTE_LAST, TRK_MODE_ABSOLUTE_NEXT },
    };
    const char *name = trk_elg_string(l, def->fields[1]);
    uint64_t mode = def->fields[4], interval = def->fields[5];
    trk_member_fields member = {
        .name = name,
        .description = trk_elg_string(l, def->fields[2]),
        .unit = "#",
        .type = strncmp(name, "PAPI_", 5) == 0 ? TRK_METRIC_TYPE_PAPI : TRK_METRIC_TYPE_OTHER,
        .mode = mode < 3 && interval < 3 ? modes[mode][interval] : TRK_MODE_ABSOLUTE_POINT,
        .value_type = def->fields[3] ? TRK_TYPE_DOUBLE : TRK_TYPE_UINT64,
    };

    trk_build_metric_member(&l->build, def->fields[0], member);
}

static void add_count(trk_elg_loader *l, trk_elg_def *def)
{
    l->r->declared = (uint32_t)def->fields[0];
}

static void add_map_offset(trk_elg_loader *l, trk_elg_def *def)
{
    l->r->needs_map = true;
    trk_lose(l->r->input.ctx, !l->r->directory, "%s records", trk_elg_type_name(def->type).text);
}

/* A step without a type is taken once, with no record. */
static const struct {
    uint8_t type;
    void (*take)(trk_elg_loader *l, trk_elg_def *def);
} steps[] = {
    { ELG_STRING, add_string },
    { ELG_FILE, add_file },
    { ELG_REGION, add_region },
    { ELG_CALL_SITE, add_call_site },
    { ELG_CALL_PATH, add_call_path },
    { ELG_METRIC, add_metric },
    { ELG_NUM_EVENTS, add_count },
    { ELG_MAP_OFFSET, add_map_offset },
    { ELG_MACHINE, trk_elg_add_machine },
    { ELG_NODE, trk_elg_add_node },
    { ELG_PROCESS, trk_elg_add_name },
    { ELG_THREAD, trk_elg_add_name },
    { ELG_LOCATION, trk_elg_add_location },
    { 0, trk_elg_add_processes },
    { ELG_MPI_GROUP, trk_elg_add_group },
    { ELG_MPI_COMM, trk_elg_add_comm },
    { ELG_MPI_COMM_REF, trk_elg_add_comm_ref },
    { ELG_MPI_WIN, trk_elg_add_window },
    { ELG_CART_TOPOLOGY, trk_elg_add_topology },
};

static trk_status keep(trk_elg_loader *l, trk_elg_def def, trk_error *err)
{
    bool taken = def.type == ELG_CART_COORDS;

    for (size_t i = 0; def.type && i < TRK_COUNT(steps); i++)
        taken |= steps[i].type == def.type;
    if (!taken) {
        trk_lose(l->r->input.ctx, 1, "%s records", trk_elg_type_name(def.type).text);
        return TRK_OK;
    }

    uint8_t *copy = trk_arena_alloc(&l->bodies, def.list.len + 8);
    if (copy)
        def.list.data = memcpy(copy, def.list.data, def.list.len);
    return copy && trk_vec_push(&l->records, def) ? TRK_OK : trk_fail_memory(err);
}

static trk_status collect(trk_elg_loader *l, trk_error *err)
{
    trk_source *source = &l->r->main.source;
    trk_buf body = { 0 };
    trk_elg_def def;
    trk_status st;

    while ((st = trk_elg_read_def(&l->r->main, &def, &body, err)) == TRK_OK &&
           def.type != ELG_LAST_DEF && (st = keep(l, def, err)) == TRK_OK)
        continue;
    trk_buf_free(&body);
    if (st == TRK_END && !l->r->directory && trk_source_left(source) == 0)
        return trk_fail_at(err, TRK_E_TRUNCATED, source->file.name, trk_source_offset(source),
                           "the file ends inside its definitions; if it is the " EPIK_DEFINITIONS
                           " of an experiment, name its directory");
    if (st != TRK_ERROR && l->r->directory && trk_source_left(source))
        return trk_fail_at(err, TRK_E_CORRUPT, source->file.name, trk_source_offset(source),
                           "events follow the definitions; if this is a merged file, give "
                           "-f epilog");
    return st;
}

/* Old versions have records of their own for pauses and flushes, where later ones enter regions. */
static uint32_t measurement_region(trk_elg_loader *l, const char *text)
{
    uint32_t region = trk_find_named(l->defs, TRK_REGIONS, text);

    if (region != TRK_NONE || l->r->main.version >= ELG_VERSION)
        return region;
    return (uint32_t)trk_build_region(
        &l->build, ELG_FIRST_ADDED_ID,
        (trk_region_fields){ text, "EPIK", "EPIK", .paradigm = TRK_PARADIGM_MEASUREMENT_SYSTEM });
}

/* Every enter and exit has all metrics, in the order of their ids. */
static trk_status add_metric_class(trk_elg_loader *l, trk_error *err)
{
    uint32_t count = trk_defs_count(l->defs, TRK_METRIC_MEMBERS);

    if (count > ELG_MAX_METRICS)
        return trk_fail(err, TRK_E_CORRUPT, "%s: %u metrics are defined; a record holds at most %d",
                        l->name, count, ELG_MAX_METRICS);
    for (uint32_t i = 0; i < count; i++) {
        const trk_def *member = trk_defs_get(l->defs, TRK_METRIC_MEMBERS, i);
        trk_build_push(&l->build, i);
        l->r->metric_types[i] = (uint8_t)member->words[TRK_MEMBER_VALUE_TYPE];
    }
    l->r->metric_count = count;
    if (count)
        trk_build(&l->build, TRK_DEF_METRIC_CLASS, 0, TRK_OCCURRENCE_SYNCHRONOUS_STRICT,
                  TRK_RECORDER_CPU);
    return TRK_OK;
}

static trk_elg_call call_of(const trk_defs *defs, const trk_def *region, const char *name)
{
    uint64_t role = region->words[TRK_REGION_ROLE];

    if (role == TRK_ROLE_PARALLEL)
        return ELG_TEAM_CALL;
    if (region->words[TRK_REGION_PARADIGM] != TRK_PARADIGM_MPI)
        return ELG_PLAIN;
    if (strncasecmp(name, "MPI_Win_", strlen("MPI_Win_")) == 0 &&
        trk_op_of_function(name) != TRK_NONE)
        return trk_defs_count(defs, TRK_RMA_WINS) && role != TRK_ROLE_UNKNOWN ? ELG_WINDOW_CALL
                                                                              : ELG_PLAIN;
    return trk_elg_is_collective(role) ? ELG_MPI_CALL : ELG_PLAIN;
}

/* Only its region tells the operation of a collective exit: by its name, or else by its role. */
static uint32_t operation_of(const char *name, uint64_t role)
{
    uint32_t named = trk_op_of_function(name);

    for (uint32_t op = 0; named == TRK_NONE && op <= TRK_OP_SCAN; op++)
        if (trk_op_shape(op) == role)
            return op;
    return named == TRK_NONE ? TRK_OP_BARRIER : named;
}

static trk_status classify_regions(trk_elg_reader *r, trk_error *err)
{
    const trk_defs *defs = r->input.defs;
    uint32_t count = trk_defs_count(defs, TRK_REGIONS);

    r->regions = trk_zeroed(count, sizeof *r->regions);
    if (!r->regions)
        return trk_fail_memory(err);
    for (uint32_t i = 0; i < count; i++) {
        const trk_def *region = trk_defs_get(defs, TRK_REGIONS, i);
        const char *name = trk_defs_name(defs, TRK_REGIONS, i);
        r->regions[i].call = (uint8_t)call_of(defs, region, name);
        r->regions[i].op = (uint8_t)operation_of(name, region->words[TRK_REGION_ROLE]);
    }
    return TRK_OK;
}

static uint32_t count_dense(const trk_elg_reader *r, trk_table table)
{
    uint32_t count = 0;

    while (trk_ids_find(&r->ids, table, count) == count)
        count++;
    return count;
}

static void take_all(trk_elg_loader *l, unsigned type,
                     void (*take)(trk_elg_loader *l, trk_elg_def *def))
{
    for (size_t i = 0; i < l->records.count && l->status == TRK_OK && !l->defs->failed; i++)
        if (l->records.items[i].type == type)
            take(l, &l->records.items[i]);
}

static trk_status build(trk_elg_loader *l, trk_error *err)
{
    trk_elg_reader *r = l->r;

    TRK_TRY(collect(l, err));
    for (size_t i = 0; i < TRK_COUNT(steps); i++) {
        if (steps[i].type)
            take_all(l, steps[i].type, steps[i].take);
        else if (l->status == TRK_OK && !l->defs->failed)
            steps[i].take(l, NULL);
    }
    TRK_TRY(l->status);
    TRK_TRY(trk_defs_link(l->defs, &r->ids, err));
    l->build.ids = NULL;
    TRK_TRY(add_metric_class(l, err));
    r->pausing = measurement_region(l, "PAUSING");
    r->tracing = measurement_region(l, "TRACING");
    TRK_TRY(trk_defs_seal(l->defs, err));

    /* Coordinates name locations, which become ranks. The rank tables point to none of these. */
    take_all(l, ELG_CART_COORDS, trk_elg_add_coordinates);
    TRK_TRY(l->status);
    if (l->defs->failed)
        return trk_fail_memory(err);
    r->dense_ids[ELG_LOCATION_IDS] = count_dense(r, TRK_LOCATIONS);
    r->dense_ids[ELG_REGION_IDS] = count_dense(r, TRK_REGIONS);
    r->dense_ids[ELG_COMM_IDS] = count_dense(r, TRK_COMMS);
    return classify_regions(r, err);
}

trk_status trk_elg_read_definitions(trk_elg_reader *r, trk_error *err)
{
    trk_elg_loader l = { .r = r,
                         .defs = r->input.defs,
                         .build = { .defs = r->input.defs, .ids = &r->ids },
                         .name = r->main.source.file.name,
                         .err = err };
    trk_status st = build(&l, err);

    trk_vec_free(&l.records);
    trk_arena_free(&l.bodies);
    trk_vec_free(&l.threads);
    trk_vec_free(&l.build.list);
    trk_map_free(&l.strings);
    trk_map_free(&l.files);
    trk_map_free(&l.names);
    trk_map_free(&l.locations);
    trk_map_free(&l.self_groups);
    return st;
}
