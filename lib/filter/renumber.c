/* --renumber: locations get the ids that Score-P gives them, thread << 32 | rank. The old id stays
 * as a property that names its format, and an output in that format gets it back. */
#include "lib/filter/filter.h"
#include "lib/io/path.h"
#include "lib/model/builder.h"
#include "lib/model/details.h"
#include "lib/model/ranks.h"
#include "lib/model/references.h"

typedef struct {
    trk_stage stage;
    const trk_format *format; /* of the old ids, or NULL if a program made them */
    bool restores;
} renumbering;

static trk_path property_name(const trk_format *format)
{
    return trk_pathf("tracekit::%s_id", format ? format->name : "location");
}

static bool is_old_id(const trk_defs *defs, const trk_def *def, const char *name)
{
    return def->kind == TRK_DEF_LOCATION_PROPERTY && def->words[TRK_PROPERTY_OWNER] != TRK_NONE &&
           def->words[TRK_PROPERTY_TYPE] == TRK_TYPE_UINT64 &&
           strcmp(trk_name_or_empty(defs, TRK_STRINGS, def->words[TRK_PROPERTY_NAME]), name) == 0;
}

/* The rank is the one that the trace's own messages use, whatever it was before a cut. Processes
 * outside MPI's world count on from its end. */
static void choose_ids(const trk_defs *defs, trk_sort_key *ids)
{
    const trk_ranks *ranks = defs->ranks;
    const trk_def *world = ranks->worlds[TRK_PARADIGM_MPI];
    uint32_t group = world ? trk_world_ref(ranks, world) : TRK_NONE;
    uint32_t next = world ? trk_group_size(world) : 0;

    for (uint32_t i = 0; i < ranks->process_count; i++) {
        const trk_process *process = &ranks->processes[ranks->by_rank[i]];
        uint32_t rank = trk_group_position(ranks, group, process->master);
        if (rank == TRK_NONE)
            rank = next++;
        for (const uint32_t *l = process->locations; l < process->locations + process->count; l++)
            ids[*l] = (trk_sort_key){ (uint64_t)ranks->thread_of[*l] << 32 | rank, *l };
    }
}

/* Returns how many locations have the property, and marks them with their own index. */
static uint32_t find_old_ids(const trk_defs *defs, const char *name, trk_sort_key *ids)
{
    const trk_def_vec *details = &defs->tables[TRK_DETAILS];
    uint32_t found = 0;

    for (uint32_t i = 0; i < trk_defs_count(defs, TRK_LOCATIONS); i++)
        ids[i].index = TRK_NONE;
    for (size_t i = 0; i < details->count; i++) {
        const uint64_t *words = details->items[i].words;
        if (!is_old_id(defs, &details->items[i], name))
            continue;
        uint32_t location = (uint32_t)words[TRK_PROPERTY_OWNER];
        found += ids[location].index == TRK_NONE;
        ids[location] = (trk_sort_key){ words[TRK_PROPERTY_VALUE], location };
    }
    return found;
}

static void remove_old_ids(trk_defs *defs, const char *name)
{
    TRK_REMOVE_DETAILS(defs, def, is_old_id(defs, def, name));
}

/* ids has the new id of each location, in ascending order. */
static trk_status reorder(trk_stage *stage, const trk_sort_key *ids, trk_error *err)
{
    trk_defs *defs = stage->defs;
    uint32_t count = stage->remap.counts[TRK_LOCATIONS] = trk_defs_count(defs, TRK_LOCATIONS);
    trk_def *old = trk_arena_alloc(&stage->arena, count * sizeof *old);

    stage->location_map = stage->remap.index_of[TRK_LOCATIONS] = trk_nones(count);
    if (!old || !stage->location_map || defs->failed)
        return trk_fail_memory(err);
    memcpy(old, defs->tables[TRK_LOCATIONS].items, count * sizeof *old);
    for (uint32_t i = 0; i < count; i++) {
        defs->tables[TRK_LOCATIONS].items[i] = old[ids[i].index];
        defs->tables[TRK_LOCATIONS].items[i].id = ids[i].key;
        stage->location_map[ids[i].index] = i;
    }
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        for (size_t i = 0; i < defs->tables[table].count; i++) {
            trk_def *def = &defs->tables[table].items[i];
            trk_remap_record(&stage->remap, &trk_def_schema[def->kind], def->words, def->count);
        }
    }
    return TRK_OK;
}

/* In a merged trace, only some locations may have an old id, or two the same. */
static trk_status restore(trk_stage *stage, const char *name, trk_sort_key *ids, trk_error *err)
{
    uint32_t count = trk_defs_count(stage->input_defs, TRK_LOCATIONS);

    if (find_old_ids(stage->input_defs, name, ids) < count)
        return TRK_END;
    qsort(ids, count, sizeof *ids, trk_compare_keys);
    for (uint32_t i = 1; i < count; i++)
        if (ids[i].key == ids[i - 1].key)
            return TRK_END;
    TRK_TRY(trk_stage_copy_defs(stage, err));
    remove_old_ids(stage->defs, name);
    return reorder(stage, ids, err);
}

static trk_status renumber(trk_stage *stage, const char *name, trk_sort_key *ids, trk_error *err)
{
    const trk_defs *old = stage->input_defs;
    uint32_t count = trk_defs_count(old, TRK_LOCATIONS), same = 0;
    bool has_old_ids = find_old_ids(old, name, ids) == count;

    choose_ids(old, ids);
    while (same < count && ids[same].key == trk_location_id(old, same))
        same++;
    if (same == count)
        return TRK_END;
    TRK_TRY(trk_stage_copy_defs(stage, err));
    if (!has_old_ids)
        remove_old_ids(stage->defs, name);
    for (uint32_t i = 0; !has_old_ids && i < count; i++)
        trk_build_property(&(trk_builder){ .defs = stage->defs }, TRK_DEF_LOCATION_PROPERTY, i,
                           name, TRK_TYPE_UINT64, trk_location_id(old, i));
    qsort(ids, count, sizeof *ids, trk_compare_keys);
    return reorder(stage, ids, err);
}

static trk_status renumber_prepare(trk_stage *stage, trk_error *err)
{
    const renumbering *r = (renumbering *)stage;
    uint32_t count = trk_defs_count(stage->input_defs, TRK_LOCATIONS);
    trk_sort_key *ids = trk_arena_alloc(&stage->arena, count * sizeof *ids);

    if (count == 0)
        return TRK_END;
    if (!ids)
        return trk_fail_memory(err);
    return (r->restores ? restore : renumber)(stage, property_name(r->format).text, ids, err);
}

static inline void move_reference(void *remap, trk_table table, uint64_t *ref)
{
    if (table == TRK_LOCATIONS)
        *ref = trk_remap_ref(remap, table, *ref);
}

/* No kind of event has a location among its fields, but an attribute may name one. */
static trk_status renumber_batch(trk_lane *lane, trk_batch *batch)
{
    for (trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++)
        if (trk_is_wide(ev) && batch->arena.items[ev->data] >> 32)
            trk_visit_event(batch, ev, move_reference, &((trk_stage *)lane->self)->remap);
    return TRK_OK;
}

static trk_status add_renumber(trk_filtering *filtering, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(renumbering),
                                       .prepare = renumber_prepare,
                                       .batch = renumber_batch };
    trk_pipeline *pipeline = filtering->pipeline;
    const trk_format *from = pipeline->format, *to = filtering->format;
    bool asked = trk_settings_get(&pipeline->ctx->settings, "renumber");

    if (!asked && (!to || trk_settings_get(&pipeline->ctx->settings, "raw")))
        return TRK_OK;
    if (asked || (to->needs_scorep_ids && from && !from->keeps_ids))
        return trk_pipeline_add(pipeline, &ops, &(renumbering){ .format = from }, err);
    if (to->keeps_ids || to == from)
        return TRK_OK;
    return trk_pipeline_add(pipeline, &ops, &(renumbering){ .format = to, .restores = true }, err);
}

static const trk_option options[] = {
    { "renumber", NULL, "give locations Score-P's ids, thread << 32 | rank", 0 },
    { 0 },
};

const trk_filter trk_filter_renumber = { "", options, add_renumber };
