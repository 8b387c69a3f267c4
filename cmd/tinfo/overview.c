#include "cmd/tinfo/overview.h"

#include <inttypes.h>
#include <time.h>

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

typedef struct {
    char text[32];
} date_text;

/* In UTC, as ISO 8601 has it. It is empty if the date is unknown. */
static date_text describe_date(uint64_t nanoseconds)
{
    time_t seconds = (time_t)(nanoseconds / TRK_NANOSECONDS);
    date_text date = { "" };
    struct tm parts;

    if (nanoseconds != UINT64_MAX && gmtime_r(&seconds, &parts))
        strftime(date.text, sizeof date.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return date;
}

static void add_summary(trk_buf *out, const trk_overview *o, size_t shown)
{
    const trk_profile *p = &o->profile;
    date_text date = describe_date(o->date);

    trk_buf_printf(out, "format      %s\nproducer    ", o->format);
    add_last_column(out, o->producer ? o->producer : "unknown");
    trk_buf_printf(out, "date        %s\n", *date.text ? date.text : "unknown");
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

static trk_rows list_regions(const trk_overview *o, size_t shown)
{
    trk_rows table = { 0 };

    trk_rows_column(&table, "name", TRK_COLUMN_TEXT, 0);
    trk_rows_column(&table, "events", TRK_COLUMN_UNSIGNED, 0);
    trk_rows_column(&table, "calls", TRK_COLUMN_UNSIGNED, 0);
    trk_rows_column(&table, "inclusive_s", TRK_COLUMN_SECONDS, 0);
    trk_rows_column(&table, "exclusive_s", TRK_COLUMN_SECONDS, 0);
    for (size_t i = 0; i < shown; i++) {
        const trk_profile_row *row = &o->profile.rows.items[i];
        trk_rows_text(&table, row->name);
        trk_rows_unsigned(&table, row->events);
        trk_rows_unsigned(&table, row->calls);
        trk_rows_time(&table, (trk_i128)row->inclusive, o->profile.resolution);
        trk_rows_time(&table, (trk_i128)row->exclusive, o->profile.resolution);
    }
    return table;
}

static void add_json(trk_buf *out, const trk_overview *o, size_t shown)
{
    const trk_profile *p = &o->profile;
    trk_json *json = &(trk_json){ .out = out, .line_levels = 2 };
    date_text date = describe_date(o->date);

    trk_json_open(json, NULL, '{');
    trk_json_text(json, "format", o->format);
    trk_json_text(json, "producer", o->producer);
    trk_json_text(json, "date", *date.text ? date.text : NULL);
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
    trk_rows regions = list_regions(o, shown);
    trk_json_rows(json, "regions", &regions);
    trk_rows_free(&regions);
    trk_json_close(json, '}');
    trk_buf_char(out, '\n');
}

trk_status tinfo_write_overview(cli_call *call, const trk_table_format *format, bool times,
                                trk_error *err)
{
    bool text = format == &trk_table_as_text;
    uint64_t most =
        trk_settings_number(call->settings, "top", text && !times ? SUMMARY_REGIONS : UINT64_MAX);
    trk_overview overview;
    trk_status st = trk_overview_run(&call->driver.pipeline, times, &overview, err);
    size_t shown = (size_t)TRK_MIN(most, overview.profile.rows.count);

    if (st == TRK_OK && (text || format == &trk_table_as_json)) {
        trk_buf out = { 0 };
        (!text ? add_json : times ? add_profile : add_summary)(&out, &overview, shown);
        st = cli_write_report(call, &out, err);
    } else if (st == TRK_OK) {
        trk_rows regions = list_regions(&overview, shown);
        st = cli_write_table(call, format, &regions, err);
    }
    trk_profile_free(&overview.profile);
    return st;
}
