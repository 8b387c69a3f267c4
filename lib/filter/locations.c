/* --ranks, --threads and --locations. The stage here only keeps the files of other locations shut.
 * The repair removes those locations, once it has seen what depends on them. */
#include "lib/filter/lists.h"
#include "lib/filter/partners.h"
#include "lib/filter/window.h"
#include "lib/model/ranks.h"
#include "lib/repair/subset.h"

enum { RANKS, THREADS, LOCATIONS, DROP_RANKS, DROP_LOCATIONS, OPTION_COUNT };

static const trk_option options[] = {
    [RANKS] = { "ranks", "LIST", "keep these MPI ranks with all their threads, as in 0-3,8", 0 },
    [THREADS] = { "threads", "LIST", "keep these threads of each process; 0 is the master", 0 },
    [LOCATIONS] = { "locations", "LIST", "keep these ids, name patterns or type:cpu|gpu|metric",
                    0 },
    [DROP_RANKS] = { "drop-ranks", "LIST", "keep all ranks but these", 0 },
    [DROP_LOCATIONS] = { "drop-locations", "LIST", "keep all locations but these", 0 },
    { "with-partners", NULL, "add the ranks that --ranks exchange messages with", 0 },
    { 0 },
};

static const trk_list_type list_types[OPTION_COUNT] = {
    TRK_LIST_OF_RANKS, TRK_LIST_OF_THREADS,   TRK_LIST_OF_LOCATIONS,
    TRK_LIST_OF_RANKS, TRK_LIST_OF_LOCATIONS,
};

typedef struct {
    trk_stage stage;
    trk_filtering *filtering; /* while it is prepared */
    const bool *ranks;        /* the same: by location, --ranks with their partners, or NULL */
    trk_selection selection;
} locations_stage;

typedef struct {
    const trk_defs *defs;
    uint32_t count;                  /* of locations */
    bool *named[OPTION_COUNT];       /* by location; NULL for an option that is not given */
    bool *group_chosen;              /* by location group: any of its locations is */
    bool *records_stay, *records_go; /* by location: it is the recorder of such an instance */
} choice;

static bool is_named(const choice *c, unsigned option, uint32_t location)
{
    return c->named[option] && c->named[option][location];
}

static void choose(choice *c, uint8_t *fates)
{
    for (uint32_t location = 0; location < c->count; location++) {
        uint64_t group = c->defs->tables[TRK_LOCATIONS].items[location].words[TRK_LOCATION_GROUP];
        bool chosen = true;
        for (unsigned option = 0; option < OPTION_COUNT; option++)
            chosen &= !c->named[option] || c->named[option][location] == (option < DROP_RANKS);
        fates[location] = chosen ? TRK_CHOSEN : 0;
        if (chosen && group != TRK_NONE)
            c->group_chosen[group] = true;
    }
}

/* A metric follows the location or the process that it describes, unless --locations or
 * --drop-locations names its recorder. Those of a process do not follow single threads. */
static bool instance_stays(const choice *c, const uint8_t *fates, const uint64_t *words)
{
    uint64_t scope = words[TRK_INSTANCE_SCOPE], target = words[TRK_INSTANCE_TARGET];
    uint32_t recorder = (uint32_t)words[TRK_INSTANCE_RECORDER];

    if (recorder == TRK_NONE)
        return true;

    bool recorded = fates[recorder] & TRK_CHOSEN;
    if (target == TRK_NONE || scope > TRK_METRIC_SCOPE_LOCATION_GROUP ||
        is_named(c, LOCATIONS, recorder) || is_named(c, DROP_LOCATIONS, recorder))
        return recorded;
    if (scope == TRK_METRIC_SCOPE_LOCATION)
        return fates[target] & TRK_CHOSEN;
    return c->group_chosen[target] && (recorded || (!c->named[LOCATIONS] && !c->named[THREADS]));
}

static void follow_metrics(choice *c, trk_selection *selection)
{
    const trk_def_vec *metrics = &c->defs->tables[TRK_METRICS];

    for (size_t i = 0; i < metrics->count; i++) {
        const trk_def *metric = &metrics->items[i];
        bool instance = metric->kind == TRK_DEF_METRIC_INSTANCE;
        bool stays = selection->keep[TRK_METRICS][i] =
            !instance || instance_stays(c, selection->fates, metric->words);
        if (instance && metric->words[TRK_INSTANCE_RECORDER] != TRK_NONE)
            (stays ? c->records_stay : c->records_go)[metric->words[TRK_INSTANCE_RECORDER]] = true;
    }
    for (uint32_t location = 0; location < c->count; location++) {
        const trk_def *def = &c->defs->tables[TRK_LOCATIONS].items[location];
        if (c->records_stay[location] && !selection->fates[location])
            selection->fates[location] = TRK_FOR_METRICS;
        else if (c->records_go[location] && !c->records_stay[location] &&
                 def->words[TRK_LOCATION_TYPE] == TRK_LOCATION_IS_METRIC)
            selection->fates[location] = 0;
    }
}

static void add_threads_for_matching(const trk_defs *defs, trk_selection *selection)
{
    for (uint32_t i = 0; i < defs->ranks->process_count; i++) {
        const trk_process *process = &defs->ranks->processes[i];
        if (trk_first_chosen_thread(selection, process->master) == TRK_NONE)
            continue;
        for (uint32_t k = 0; k < process->count; k++) {
            uint32_t location = process->locations[k];
            if (!(selection->fates[location] & TRK_CHOSEN) && trk_is_thread(defs, location))
                selection->fates[location] |= TRK_FOR_MATCHING;
        }
    }
}

static trk_status decide(trk_stage *stage, trk_selection *selection, trk_error *err)
{
    const trk_settings *settings = &stage->ctx->settings;
    const trk_defs *defs = selection->defs = stage->input_defs;
    trk_arena *arena = &stage->arena;
    choice c = { .defs = defs, .count = trk_defs_count(defs, TRK_LOCATIONS) };

    if (!(c.group_chosen = trk_arena_alloc(arena, trk_defs_count(defs, TRK_LOCATION_GROUPS))) ||
        !(c.records_stay = trk_arena_alloc(arena, c.count)) ||
        !(c.records_go = trk_arena_alloc(arena, c.count)) ||
        !(selection->fates = trk_arena_alloc(arena, c.count)) ||
        !(selection->keep[TRK_METRICS] = trk_arena_alloc(arena, trk_defs_count(defs, TRK_METRICS))))
        return trk_fail_memory(err);
    for (unsigned option = 0; option < OPTION_COUNT; option++) {
        if (!trk_settings_get(settings, options[option].name))
            continue;
        if (!(c.named[option] = trk_arena_alloc(arena, c.count)))
            return trk_fail_memory(err);
        TRK_TRY(trk_read_lists(stage->pipeline, options[option].name, list_types[option],
                               c.named[option], err));
    }
    if (((locations_stage *)stage)->ranks)
        memcpy(c.named[RANKS], ((locations_stage *)stage)->ranks, c.count);
    choose(&c, selection->fates);
    follow_metrics(&c, selection);
    if (!trk_settings_get(settings, "raw"))
        add_threads_for_matching(defs, selection);
    return TRK_OK;
}

static trk_status locations_prepare(trk_stage *stage, trk_error *err)
{
    locations_stage *l = (locations_stage *)stage;
    uint32_t count = trk_defs_count(stage->input_defs, TRK_LOCATIONS), chosen = 0;

    TRK_TRY(decide(stage, &l->selection, err));
    if (!(stage->location_map = trk_arena_alloc(&stage->arena, count * sizeof(uint32_t))))
        return trk_fail_memory(err);
    for (uint32_t location = 0; location < count; location++) {
        chosen += l->selection.fates[location] & TRK_CHOSEN;
        stage->location_map[location] = l->selection.fates[location] ? location : TRK_NONE;
    }
    if (chosen == 0) {
        trk_error_set(err, TRK_E_USAGE, "no location is left; %s has ", stage->pipeline->name);
        trk_describe_choices(stage->input_defs, TRK_LIST_OF_RANKS, err);
        trk_error_append(err, " and ");
        trk_describe_choices(stage->input_defs, TRK_LIST_OF_LOCATIONS, err);
        return TRK_ERROR;
    }
    if (chosen == count)
        return TRK_END;
    if (!trk_subset_derive(&l->selection, &stage->arena))
        return trk_fail_memory(err);
    l->filtering->selection = &l->selection;
    return trk_measure_for_time(l->filtering, err);
}

static trk_status add_locations(trk_filtering *filtering, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(locations_stage),
                                       .prepare = locations_prepare };
    trk_pipeline *pipeline = filtering->pipeline;
    locations_stage l = { .filtering = filtering };

    if (!trk_settings_get(&pipeline->ctx->settings, "with-partners"))
        return trk_pipeline_add(pipeline, &ops, &l, err);

    bool *ranks = NULL;
    trk_status st = trk_find_partners(filtering, &ranks, err);
    l.ranks = ranks;
    if (st == TRK_OK)
        st = trk_pipeline_add(pipeline, &ops, &l, err);
    free(ranks);
    return st == TRK_OK ? trk_add_partner_messages(filtering, err) : st;
}

const trk_filter trk_filter_locations = { "By location", options, add_locations };
