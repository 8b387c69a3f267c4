/* The figures that describe a trace as a whole. */
#include "lib/analysis/profile/profile.h"

#include "lib/model/ranks.h"
#include "lib/open/format.h"

static int by_count(const void *left, const void *right)
{
    const trk_kind_count *a = left, *b = right;

    TRK_ORDER_BY(b->count, a->count);
    return strcmp(a->name, b->name);
}

static int by_events(const void *left, const void *right)
{
    const trk_profile_row *a = left, *b = right;

    TRK_ORDER_BY(b->events, a->events);
    return strcmp(a->name, b->name);
}

int trk_compare_exclusive(const void *left, const void *right)
{
    const trk_profile_row *a = left, *b = right;

    TRK_ORDER_BY(b->exclusive, a->exclusive);
    return strcmp(a->name, b->name);
}

trk_status trk_overview_run(trk_pipeline *pipeline, bool by_time, trk_overview *overview,
                            trk_error *err)
{
    trk_profile *profile = &overview->profile;

    *overview = (trk_overview){ .format = pipeline->format->name };
    TRK_TRY(trk_profile_run(pipeline, profile, err));

    const trk_defs *defs = pipeline->input->defs;
    const trk_def *trace = trk_find_detail(defs, TRK_DEF_TRACE);
    const trk_def *world = defs->ranks->worlds[TRK_PARADIGM_MPI];
    const char *producer = trace ? trk_defs_text(defs, trace->words[TRK_TRACE_CREATOR]) : "";

    overview->producer = *producer ? producer : NULL;
    overview->ranks = world ? trk_group_size(world) : 0;
    overview->processes = defs->ranks->process_count;
    overview->locations = trk_defs_count(defs, TRK_LOCATIONS);
    overview->first = profile->first - TRK_MIN(defs->clock.start, profile->first);
    overview->date = defs->clock.date;
    overview->duration = profile->last - profile->first;
    for (size_t i = 0; i < profile->rows.count; i++)
        overview->exclusive += profile->rows.items[i].exclusive;
    for (size_t kind = 0; kind < TRK_EV_COUNT; kind++)
        if (profile->kinds[kind])
            overview->kinds[overview->kind_count++] =
                (trk_kind_count){ profile->kinds[kind], trk_event_schema[kind].name };
    qsort(overview->kinds, overview->kind_count, sizeof *overview->kinds, by_count);
    trk_vec_sort(&profile->rows, by_time ? trk_compare_exclusive : by_events);
    return TRK_OK;
}
