#include <inttypes.h>

#include "cmd/cli/report.h"
#include "lib/analysis/check/check.h"

enum { DEFAULT_PLACES = 3 };

static void add_place(trk_buf *out, const trk_defs *defs, uint64_t start, const trk_place *place)
{
    trk_clock clock = { .resolution = defs->clock.resolution, .start = start };

    if (place->location == TRK_NONE) {
        trk_buf_printf(out, "  definitions: %s\n", place->text);
        return;
    }
    trk_buf_text(out, "  ");
    trk_buf_time(out, &clock, place->time, trk_seconds_decimals(clock.resolution));
    trk_buf_printf(out, " location %" PRIu64 ": %s\n", trk_location_id(defs, place->location),
                   place->text);
}

static bool fails(const cli_call *call, size_t fault)
{
    return fault < TRK_FIRST_WARNING || trk_settings_get(call->settings, "strict");
}

static const char *severity(const cli_call *call, size_t fault)
{
    return fails(call, fault) ? "fault" : "warning";
}

static trk_status write_text(cli_call *call, const trk_defs *defs, const trk_verdict *verdict,
                             trk_error *err)
{
    trk_buf out = { 0 };

    for (size_t fault = 0; fault < TRK_FAULT_COUNT; fault++) {
        const trk_finding *finding = &verdict->findings[fault];
        if (finding->count)
            trk_buf_printf(&out, "%s: %s: %s: %" PRIu64 "\n", severity(call, fault),
                           trk_fault_texts[fault].name, trk_fault_texts[fault].meaning,
                           finding->count);
        for (size_t i = 0; i < finding->places.count; i++)
            add_place(&out, defs, verdict->start, &finding->places.items[i]);
    }
    return cli_write_report(call, &out, err);
}

/* The place is NULL for a kind that shows none. */
static void add_place_cells(trk_rows *rows, const trk_defs *defs, uint64_t start,
                            const trk_place *place)
{
    if (place && place->location != TRK_NONE) {
        trk_rows_time(rows, (trk_i128)place->time - start, defs->clock.resolution);
        trk_rows_unsigned(rows, trk_location_id(defs, place->location));
    } else {
        trk_rows_missing(rows);
        trk_rows_missing(rows);
    }
    trk_rows_text(rows, place ? place->text : NULL);
}

static trk_status write_table(cli_call *call, const trk_table_format *format, const trk_defs *defs,
                              const trk_verdict *verdict, trk_error *err)
{
    trk_rows rows = { 0 };

    trk_rows_column(&rows, "severity", TRK_COLUMN_TEXT, 0);
    trk_rows_column(&rows, "kind", TRK_COLUMN_TEXT, 0);
    trk_rows_column(&rows, "meaning", TRK_COLUMN_TEXT, 0);
    trk_rows_column(&rows, "count", TRK_COLUMN_UNSIGNED, 0);
    trk_rows_column(&rows, "time_s", TRK_COLUMN_SECONDS, 0);
    trk_rows_column(&rows, "location", TRK_COLUMN_UNSIGNED, 0);
    trk_rows_column(&rows, "detail", TRK_COLUMN_TEXT, 0);
    for (size_t fault = 0; fault < TRK_FAULT_COUNT; fault++) {
        const trk_finding *finding = &verdict->findings[fault];
        size_t places = finding->places.count;
        for (size_t i = 0; finding->count && i < TRK_MAX(places, 1); i++) {
            trk_rows_text(&rows, severity(call, fault));
            trk_rows_text(&rows, trk_fault_texts[fault].name);
            trk_rows_text(&rows, trk_fault_texts[fault].meaning);
            trk_rows_unsigned(&rows, finding->count);
            add_place_cells(&rows, defs, verdict->start, places ? &finding->places.items[i] : NULL);
        }
    }
    return cli_write_table(call, format, &rows, err);
}

static trk_status run(cli_call *call, trk_error *err)
{
    trk_pipeline *pipeline = &call->driver.pipeline;
    uint64_t places = trk_settings_number(call->settings, "places", DEFAULT_PLACES);
    const trk_table_format *format;
    trk_verdict verdict = { 0 };

    /* Here --strict is about warnings. No trace is written, so nothing can be lost. */
    call->driver.ctx.strict = false;
    TRK_TRY(cli_open_input(call, err));
    TRK_TRY(cli_open_report(call, &format, err));

    trk_status st = trk_check_run(pipeline, (size_t)places, &verdict, err);
    for (size_t fault = 0; fault < TRK_FAULT_COUNT; fault++)
        if (verdict.findings[fault].count && fails(call, fault))
            call->exit_status = CLI_EXIT_FOUND;
    if (verdict.findings[TRK_FAULT_CLOCK_SKEW].count)
        trk_note(pipeline->ctx, "the clocks disagree; tfilter --fix-clocks corrects them");
    if (st == TRK_OK)
        st = format == &trk_table_as_text
                 ? write_text(call, pipeline->input->defs, &verdict, err)
                 : write_table(call, format, pipeline->input->defs, &verdict, err);
    trk_verdict_free(&verdict);
    return st;
}

int main(int argc, char **argv)
{
    static const trk_option options[] = {
        { "strict", NULL, "treat warnings as faults", 0 },
        { "places", "N", "show the first N places of each kind of fault (default: 3)",
          &trk_any_number },
        { 0 },
    };
    static const cli_option_group groups[] = { { "Report", options },
                                               { "Output", cli_report_options },
                                               { 0 } };
    static const cli_command tcheck = {
        .name = "tcheck",
        .operands = "[INPUT]",
        .most_operands = 1,
        .about = "Check an event trace: time order, nesting, references, ranks, messages,\n"
                 "collectives, threads and I/O. It prints nothing for a sound trace, and exits\n"
                 "with 1 if there are faults. A missing name or - is the standard input.\n",
        .examples = "  tcheck run/traces.otf2\n"
                    "  tfilter run/traces.otf2 --time 1s:2s | tcheck --strict\n"
                    "  tcheck run/traces.otf2 --places 100 -o faults.csv\n",
        .groups = groups,
        .run = run,
    };

    return cli_main(&tcheck, argc, argv);
}
