#include <inttypes.h>

#include "cmd/cli/cli.h"
#include "lib/analysis/profile/profile.h"
#include "lib/base/json.h"
#include "lib/base/number.h"
#include "lib/base/utf8.h"
#include "lib/model/ranks.h"

enum { SUMMARY_REGIONS = 10 };

typedef struct {
    uint64_t count;
    const char *name;
} kind_count;

typedef struct {
    const char *format, *producer; /* the second may be NULL */
    uint32_t ranks, processes, locations;
    uint64_t first; /* the first event, in ticks since the trace's start */
    trk_profile profile;
    size_t shown; /* of its rows */
    kind_count kinds[TRK_EV_COUNT];
    size_t kind_count;
} facts;

static int descending(trk_u128 a, trk_u128 b, const char *a_name, const char *b_name)
{
    return a == b ? strcmp(a_name, b_name) : a < b ? 1 : -1;
}

static int by_count(const void *left, const void *right)
{
    const kind_count *a = left, *b = right;

    return descending(a->count, b->count, a->name, b->name);
}

static int by_events(const void *left, const void *right)
{
    const trk_profile_row *a = left, *b = right;

    return descending(a->events, b->events, a->name, b->name);
}

static int by_exclusive_time(const void *left, const void *right)
{
    const trk_profile_row *a = left, *b = right;

    return descending(a->exclusive, b->exclusive, a->name, b->name);
}

static void collect(facts *f, const trk_pipeline *pipeline)
{
    const trk_defs *defs = pipeline->input->defs;
    const trk_def *trace = trk_find_detail(defs, TRK_DEF_TRACE);
    const trk_def *world = defs->ranks->worlds[TRK_PARADIGM_MPI];
    const char *producer = trace ? trk_defs_text(defs, trace->words[TRK_TRACE_CREATOR]) : "";

    f->format = pipeline->format->name;
    f->producer = *producer ? producer : NULL;
    f->ranks = world ? trk_group_size(world) : 0;
    f->processes = defs->ranks->process_count;
    f->locations = trk_defs_count(defs, TRK_LOCATIONS);
    f->first = f->profile.first - TRK_MIN(defs->clock.start, f->profile.first);
    for (size_t kind = 0; kind < TRK_EV_COUNT; kind++)
        if (f->profile.kinds[kind])
            f->kinds[f->kind_count++] =
                (kind_count){ f->profile.kinds[kind], trk_event_schema[kind].name };
    qsort(f->kinds, f->kind_count, sizeof *f->kinds, by_count);
}

static void add_last_column(trk_buf *out, const char *name)
{
    trk_buf_tame(out, name);
    trk_buf_char(out, '\n');
}

static double percent(trk_u128 part, trk_u128 whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

static void add_summary(trk_buf *out, const facts *f)
{
    const trk_profile *p = &f->profile;

    trk_buf_printf(out, "format      %s\nproducer    ", f->format);
    add_last_column(out, f->producer ? f->producer : "unknown");
    trk_buf_printf(out, "duration    %s\n",
                   trk_describe_duration(p->last - p->first, p->resolution).text);
    trk_buf_printf(out, "first event %s\n", trk_describe_duration(f->first, p->resolution).text);
    trk_buf_printf(out, "ranks       %" PRIu32 "\n", f->ranks);
    trk_buf_printf(out, "processes   %" PRIu32 "\n", f->processes);
    trk_buf_printf(out, "locations   %" PRIu32 "\n", f->locations);
    trk_buf_printf(out, "events      %" PRIu64 "\n", p->events);

    if (f->kind_count)
        trk_buf_printf(out, "\n%12s %6s  kind\n", "events", "share");
    for (const kind_count *kind = f->kinds; kind < f->kinds + f->kind_count; kind++)
        trk_buf_printf(out, "%12" PRIu64 " %5.1f%%  %s\n", kind->count,
                       percent(kind->count, p->events), kind->name);

    if (f->shown)
        trk_buf_printf(out, "\n%12s %6s %12s %10s  region\n", "events", "share", "calls",
                       "time/call");
    for (size_t i = 0; i < f->shown; i++) {
        const trk_profile_row *row = &p->rows.items[i];
        uint64_t mean = (uint64_t)(row->inclusive / row->calls);
        trk_buf_printf(out, "%12" PRIu64 " %5.1f%% %12" PRIu64 " %10s  ", row->events,
                       percent(row->events, p->events), row->calls,
                       trk_describe_duration(mean, p->resolution).text);
        add_last_column(out, row->name);
    }
}

static void add_profile(trk_buf *out, const facts *f)
{
    const trk_profile *p = &f->profile;
    trk_u128 total = 0;

    for (size_t i = 0; i < p->rows.count; i++)
        total += p->rows.items[i].exclusive;
    trk_buf_printf(out, "%12s %17s %17s %6s  region\n", "calls", "inclusive_s", "exclusive_s",
                   "share");
    for (size_t i = 0; i < f->shown; i++) {
        const trk_profile_row *row = &p->rows.items[i];
        trk_buf_printf(out, "%12" PRIu64 " %17.9f %17.9f %5.1f%%  ", row->calls,
                       trk_profile_seconds(p, row->inclusive),
                       trk_profile_seconds(p, row->exclusive), percent(row->exclusive, total));
        add_last_column(out, row->name);
    }
}

static void add_seconds(trk_buf *out, const char *before, const trk_profile *p, trk_u128 ticks)
{
    trk_buf_text(out, before);
    trk_json_double(out, trk_profile_seconds(p, ticks));
}

static void add_json(trk_buf *out, const facts *f)
{
    const trk_profile *p = &f->profile;

    trk_buf_printf(out, "{\n  \"format\": \"%s\",\n  \"producer\": ", f->format);
    trk_json_string(out, f->producer);
    add_seconds(out, ",\n  \"duration_s\": ", p, p->last - p->first);
    add_seconds(out, ",\n  \"first_event_s\": ", p, f->first);
    trk_buf_printf(out, ",\n  \"resolution\": %" PRIu64, p->resolution);
    trk_buf_printf(out, ",\n  \"ranks\": %" PRIu32, f->ranks);
    trk_buf_printf(out, ",\n  \"processes\": %" PRIu32, f->processes);
    trk_buf_printf(out, ",\n  \"locations\": %" PRIu32, f->locations);
    trk_buf_printf(out, ",\n  \"events\": %" PRIu64 ",\n  \"kinds\": {", p->events);
    for (size_t i = 0; i < f->kind_count; i++)
        trk_buf_printf(out, "%s\n    \"%s\": %" PRIu64, i ? "," : "", f->kinds[i].name,
                       f->kinds[i].count);
    trk_buf_text(out, "\n  },\n  \"regions\": [");
    for (size_t i = 0; i < f->shown; i++) {
        const trk_profile_row *row = &p->rows.items[i];
        trk_buf_printf(out, "%s\n    {\"name\": ", i ? "," : "");
        trk_json_string(out, row->name);
        trk_buf_printf(out, ", \"events\": %" PRIu64 ", \"calls\": %" PRIu64, row->events,
                       row->calls);
        add_seconds(out, ", \"inclusive_s\": ", p, row->inclusive);
        add_seconds(out, ", \"exclusive_s\": ", p, row->exclusive);
        trk_buf_char(out, '}');
    }
    trk_buf_text(out, "\n  ]\n}\n");
}

static trk_status run(cli_call *call, trk_error *err)
{
    const trk_settings *settings = call->settings;
    bool json = trk_settings_get(settings, "json"), times = trk_settings_get(settings, "profile");
    uint64_t most = json || times ? UINT64_MAX : SUMMARY_REGIONS;
    trk_pipeline *pipeline = &call->driver.pipeline;
    facts f = { 0 };
    trk_buf out = { 0 };

    TRK_TRY(cli_read_number(call, "top", "a number of regions", &most, err));
    TRK_TRY(cli_open_input(call, err));

    trk_status st = trk_profile_run(pipeline, &f.profile, err);
    if (st == TRK_OK) {
        collect(&f, pipeline);
        f.shown = (size_t)TRK_MIN(most, f.profile.rows.count);
        trk_vec_sort(&f.profile.rows, times ? by_exclusive_time : by_events);
        (json ? add_json : times ? add_profile : add_summary)(&out, &f);
        st = cli_print(&out, err);
    }
    trk_profile_free(&f.profile);
    return st;
}

int main(int argc, char **argv)
{
    static const trk_option options[] = {
        { "profile", NULL, "list calls and inclusive and exclusive time by region", 0 },
        { "top", "N", "list N regions (default: 10, or all with --profile or --json)", 0 },
        { "json", NULL, "print one JSON object", 0 },
        { 0 },
    };
    static const cli_option_group groups[] = { { "Report", options }, { 0 } };
    static const cli_command tinfo = {
        .name = "tinfo",
        .operands = "[INPUT]",
        .most_operands = 1,
        .about = "Say what an event trace holds, and which regions take its space or its time.\n"
                 "INPUT is a trace's main file or its folder. A missing name or - is the standard\n"
                 "input.\n",
        .examples = "  tinfo run/traces.otf2\n"
                    "  tinfo run/traces.otf2 --profile --top 20\n"
                    "  tinfo run/traces.otf2 --json | jq .kinds\n",
        .groups = groups,
        .run = run,
    };

    return cli_main(&tinfo, argc, argv);
}
