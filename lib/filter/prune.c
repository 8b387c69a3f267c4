/* --prune: a survey marks the definitions that events use, and what those lead to stays. */
#include "lib/filter/filter.h"
#include "lib/model/ranks.h"
#include "lib/model/references.h"

typedef struct {
    const trk_defs *defs;
    uint32_t counts[TRK_TABLE_COUNT];
    bool *used[TRK_TABLE_COUNT];
    trk_u64_vec pending; /* table << 32 | index of used definitions that are yet to be followed */
    bool failed;
} usage;

static inline void mark(void *self, trk_table table, uint64_t *ref)
{
    const usage *u = self;

    if (*ref < u->counts[table])
        trk_set_flag(&u->used[table][*ref]);
}

static trk_status mark_events(trk_lane *lane, trk_batch *batch)
{
    for (trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++)
        trk_visit_event(batch, ev, mark, lane->self);
    return TRK_OK;
}

static void queue(usage *u, trk_table table, uint64_t ref)
{
    u->used[table][ref] = true;
    if (table != TRK_STRINGS && !trk_vec_push(&u->pending, (uint64_t)table << 32 | ref))
        u->failed = true;
}

static void use(usage *u, trk_table table, uint64_t ref)
{
    if (table != TRK_NO_TABLE && ref < u->counts[table] && !u->used[table][ref])
        queue(u, table, ref);
}

static void follow_pending(usage *u)
{
    while (u->pending.count) {
        uint64_t next = u->pending.items[--u->pending.count];
        const trk_def *def = &u->defs->tables[next >> 32].items[(uint32_t)next];
        const trk_schema *schema = &trk_def_schema[def->kind];
        TRK_EACH_FIELD(walk, schema, def->count)
            use(u, trk_walk_table(schema, walk, def->words), def->words[trk_walk_last(walk)]);
        /* The members of a communicator's group are positions in its paradigm's world. */
        if (def->kind == TRK_DEF_GROUP &&
            (def->words[TRK_GROUP_TYPE] == TRK_GROUP_OF_COMM_GROUP || trk_is_self(def)))
            use(u, TRK_GROUPS, trk_world_ref(u->defs->ranks, def));
    }
}

/* Analysis tools look for MPI_COMM_WORLD whether or not a message goes through it. */
static void use_mpi_world(usage *u)
{
    const trk_def *world = u->defs->ranks->worlds[TRK_PARADIGM_MPI];

    if (!world)
        return;
    use(u, TRK_GROUPS, trk_world_ref(u->defs->ranks, world));
    for (uint32_t i = 0; i < u->counts[TRK_COMMS]; i++) {
        const trk_def *comm = &u->defs->tables[TRK_COMMS].items[i];
        const trk_def *group = trk_defs_get(u->defs, TRK_GROUPS, comm->words[TRK_COMM_GROUP]);
        if (comm->kind == TRK_DEF_COMM && comm->words[TRK_COMM_PARENT] == TRK_NONE && group &&
            group->words[TRK_GROUP_TYPE] == TRK_GROUP_OF_COMM_GROUP &&
            group->words[TRK_GROUP_PARADIGM] == TRK_PARADIGM_MPI && group->count == world->count) {
            use(u, TRK_COMMS, i);
            return;
        }
    }
}

/* Scalasca looks for the region of each program, whose canonical name is the command line. */
static void use_programs(usage *u)
{
    for (uint32_t i = 0; i < u->counts[TRK_REGIONS]; i++) {
        const uint64_t *region = u->defs->tables[TRK_REGIONS].items[i].words;
        const char *line = trk_name_or_empty(u->defs, TRK_STRINGS, region[TRK_REGION_CANONICAL]);
        if (region[TRK_REGION_ROLE] != TRK_ROLE_ARTIFICIAL ||
            region[TRK_REGION_PARADIGM] != TRK_PARADIGM_MEASUREMENT_SYSTEM)
            continue;
        /* The program's path may have spaces too. */
        for (size_t len = 0, end = strlen(line); len <= end; len++) {
            len += strcspn(line + len, " ");
            uint32_t path = trk_intern_find(&u->defs->strings, line, len);
            if (path != TRK_NONE && u->used[TRK_STRINGS][path])
                use(u, TRK_REGIONS, i);
        }
    }
}

/* A detail belongs to what its first field refers to, or else to the whole trace. One detail can
 * bring in the owner of another, so this returns whether it found any. */
static bool use_details(usage *u)
{
    bool found = false;

    for (uint32_t i = 0; i < u->counts[TRK_DETAILS]; i++) {
        const trk_def *def = &u->defs->tables[TRK_DETAILS].items[i];
        const trk_field *first = trk_def_schema[def->kind].fields;
        if (u->used[TRK_DETAILS][i] ||
            (first->type == TRK_F_REF &&
             (def->words[0] >= u->counts[first->of] || !u->used[first->of][def->words[0]])))
            continue;
        queue(u, TRK_DETAILS, i);
        follow_pending(u);
        found = true;
    }
    return found;
}

/* A group that only classifies its members stays while one of them does, and keeps none alive. */
static void use_classifying_groups(usage *u)
{
    const trk_schema *schema = &trk_def_schema[TRK_DEF_GROUP];

    for (uint32_t i = 0; i < u->counts[TRK_GROUPS]; i++) {
        const trk_def *group = &u->defs->tables[TRK_GROUPS].items[i];
        if (group->words[TRK_GROUP_TYPE] == TRK_GROUP_OF_COMM_LOCATIONS)
            continue;
        TRK_EACH_FIELD(walk, schema, group->count) {
            trk_table table = trk_walk_table(schema, walk, group->words);
            uint64_t member = group->words[walk.at];
            if (walk.at >= TRK_GROUP_MEMBERS && table != TRK_NO_TABLE &&
                member < u->counts[table] && u->used[table][member]) {
                u->used[TRK_GROUPS][i] = true;
                use(u, TRK_STRINGS, group->words[TRK_GROUP_NAME]);
                break;
            }
        }
    }
}

static void follow_references(usage *u)
{
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        /* These say who took part and how they were laid out. */
        bool always =
            table == TRK_LOCATIONS || table == TRK_LOCATION_GROUPS || table == TRK_CART_TOPOLOGIES;
        for (uint32_t i = 0; i < u->counts[table]; i++)
            if (always || u->used[table][i])
                queue(u, table, i);
    }
    use_mpi_world(u);
    use_programs(u);
    follow_pending(u);
    while (use_details(u))
        continue;
    use_classifying_groups(u);
}

static trk_status select_used(trk_stage *stage, usage *u, trk_error *err)
{
    trk_reduction marks[TRK_TABLE_COUNT + 1] = { 0 };
    trk_stage_ops marker = { .results = TRK_RESULTS(usage, used, marks), .batch = mark_events };

    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        u->counts[table] = trk_defs_count(u->defs, table);
        marks[table] = (trk_reduction){ TRK_UNION, table * sizeof *u->used, sizeof(bool), table };
    }
    TRK_TRY(trk_pipeline_survey(stage->pipeline, &marker, u, err));
    follow_references(u);
    if (u->failed)
        return trk_fail_memory(err);
    TRK_TRY(trk_stage_copy_defs(stage, err));
    return trk_defs_select(stage->defs, u->used, &stage->remap, err);
}

static trk_status prune_prepare(trk_stage *stage, trk_error *err)
{
    usage u = { .defs = stage->input_defs };
    trk_status st = select_used(stage, &u, err);

    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        free(u.used[table]);
    trk_vec_free(&u.pending);
    return st;
}

static trk_status prune_batch(trk_lane *lane, trk_batch *batch)
{
    trk_remap_batch(&((trk_stage *)lane->self)->remap, batch);
    return TRK_OK;
}

static trk_status add_prune(trk_filtering *filtering, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(trk_stage),
                                       .prepare = prune_prepare,
                                       .batch = prune_batch };

    return trk_pipeline_add(filtering->pipeline, &ops, NULL, err);
}

static const trk_option options[] = {
    { "prune", NULL, "remove the definitions that nothing uses", 0 },
    { 0 },
};

const trk_filter trk_filter_prune = { "", options, add_prune };
