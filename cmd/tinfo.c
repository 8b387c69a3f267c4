#include <inttypes.h>

#include "cmd/cli/cli.h"
#include "lib/analysis/profile/profile.h"
#include "lib/base/json.h"
#include "lib/base/utf8.h"

enum { SUMMARY_REGIONS = 10 };

static void add_last_column(trk_buf *out, const char *name)
{
    trk_buf_tame(out, name);
    trk_buf_char(out, '\n');
}

static double percent(trk_u128 part, trk_u128 whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

static void add_summary(trk_buf *out, const trk_overview *o, size_t shown)
{
    const trk_profile *p = &o->profile;

    trk_buf_printf(out, "format      %s\nproducer    ", o->format);
    add_last_column(out, o->producer ? o->producer : "unknown");
    trk_buf_printf(out, "duration    %s\n", trk_describe_duration(o->duration, p->resolution).text);
    trk_buf_printf(out, "first event %s\n", trk_describe_duration(o->first, p->resolution).text);
    trk_buf_printf(out, "ranks       %" PRIu32 "\n", o->ranks);
    trk_buf_printf(out, "processes   %" PRIu32 "\n", o->processes);
    trk_buf_printf(out, "locations   %" PRIu32 "\n", o->locations);
    trk_buf_printf(out, "events      %" PRIu64 "\n", p->events);

    if (o->kind_count)
        trk_buf_printf(out, "\n%12s %6s  kind\n", "events", "share");
    for (const trk_kind_count *kind = o->kinds; kind < o->kinds + o->kind_count; kind++)
        trk_buf_printf(out, "%12" PRIu64 " %5.1f%%  %s\n", kind->count,
                       percent(kind->count, p->events), kind->name);

    if (shown)
        trk_buf_printf(out, "\n%12s %6s %12s %10s  region\n", "events", "share", "calls",
                       "time/call");
    for (size_t i = 0; i < shown; i++) {
        const trk_profile_row *row = &p->rows.items[i];
        uint64_t mean = (uint64_t)(row->inclusive / row->calls);
        trk_buf_printf(out, "%12" PRIu64 " %5.1f%% %12" PRIu64 " %10s  ", row->events,
                       percent(row->events, p->events), row->calls,
                       trk_describe_duration(mean, p->resolution).text);
        add_last_column(out, row->name);
    }
}

static void add_profile(trk_buf *out, const trk_overview *o, size_t shown)
{
    const trk_profile *p = &o->profile;

    trk_buf_printf(out, "%12s %17s %17s %6s  region\n", "calls", "inclusive_s", "exclusive_s",
                   "share");
    for (size_t i = 0; i < shown; i++) {
        const trk_profile_row *row = &p->rows.items[i];
        trk_buf_printf(out, "%12" PRIu64 " %17.9f %17.9f %5.1f%%  ", row->calls,
                       trk_profile_seconds(p, row->inclusive),
                       trk_profile_seconds(p, row->exclusive),
                       percent(row->exclusive, o->exclusive));
        add_last_column(out, row->name);
    }
}

static void add_json(trk_buf *out, const trk_overview *o, size_t shown)
{
    const trk_profile *p = &o->profile;
    trk_json *json = &(trk_json){ .out = out, .line_levels = 2 };

    trk_json_open(json, NULL, '{');
    trk_json_text(json, "format", o->format);
    trk_json_text(json, "producer", o->producer);
    trk_json_double(json, "duration_s", trk_profile_seconds(p, o->duration));
    trk_json_double(json, "first_event_s", trk_profile_seconds(p, o->first));
    trk_json_u64(json, "resolution", p->resolution);
    trk_json_u64(json, "ranks", o->ranks);
    trk_json_u64(json, "processes", o->processes);
    trk_json_u64(json, "locations", o->locations);
    trk_json_u64(json, "events", p->events);
    trk_json_open(json, "kinds", '{');
    for (size_t i = 0; i < o->kind_count; i++)
        trk_json_u64(json, o->kinds[i].name, o->kinds[i].count);
    trk_json_close(json, '}');
    trk_json_open(json, "regions", '[');
    for (size_t i = 0; i < shown; i++) {
        const trk_profile_row *row = &p->rows.items[i];
        trk_json_open(json, NULL, '{');
        trk_json_text(json, "name", row->name);
        trk_json_u64(json, "events", row->events);
        trk_json_u64(json, "calls", row->calls);
        trk_json_double(json, "inclusive_s", trk_profile_seconds(p, row->inclusive));
        trk_json_double(json, "exclusive_s", trk_profile_seconds(p, row->exclusive));
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    trk_json_close(json, '}');
    trk_buf_char(out, '\n');
}

static trk_status run(cli_call *call, trk_error *err)
{
    bool json = trk_settings_get(call->settings, "json");
    bool times = trk_settings_get(call->settings, "profile");
    uint64_t most =
        trk_settings_number(call->settings, "top", json || times ? UINT64_MAX : SUMMARY_REGIONS);
    trk_overview overview;
    trk_buf out = { 0 };

    TRK_TRY(cli_open_input(call, err));

    trk_status st = trk_overview_run(&call->driver.pipeline, times, &overview, err);
    if (st == TRK_OK) {
        size_t shown = (size_t)TRK_MIN(most, overview.profile.rows.count);
        (json ? add_json : times ? add_profile : add_summary)(&out, &overview, shown);
        st = cli_print(&out, err);
    }
    trk_profile_free(&overview.profile);
    return st;
}

int main(int argc, char **argv)
{
    static const trk_option_type count = { trk_number_setting, "a number of regions", 0, 0 };
    static const trk_option options[] = {
        { "profile", NULL, "list calls and inclusive and exclusive time by region", 0 },
        { "top", "N", "list N regions (default: 10, or all with --profile or --json)", &count },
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
