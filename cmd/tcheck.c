#include <inttypes.h>

#include "cmd/cli/cli.h"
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

static trk_status print_verdict(cli_call *call, const trk_defs *defs, const trk_verdict *verdict,
                                trk_error *err)
{
    trk_buf out = { 0 };

    for (size_t fault = 0; fault < TRK_FAULT_COUNT; fault++) {
        const trk_finding *finding = &verdict->findings[fault];
        bool fails = fault < TRK_FIRST_WARNING || trk_settings_get(call->settings, "strict");
        if (finding->count == 0)
            continue;
        if (fails)
            call->exit_status = CLI_EXIT_FOUND;
        trk_buf_printf(&out, "%s: %s: %s: %" PRIu64 "\n", fails ? "fault" : "warning",
                       trk_fault_texts[fault].name, trk_fault_texts[fault].meaning, finding->count);
        for (size_t i = 0; i < finding->places.count; i++)
            add_place(&out, defs, verdict->start, &finding->places.items[i]);
    }
    return cli_print(&out, err);
}

static trk_status run(cli_call *call, trk_error *err)
{
    trk_pipeline *pipeline = &call->driver.pipeline;
    uint64_t places = trk_settings_number(call->settings, "places", DEFAULT_PLACES);
    trk_verdict verdict = { 0 };

    /* Here --strict is about warnings. Nothing is written, so nothing can be lost. */
    call->driver.ctx.strict = false;
    TRK_TRY(cli_open_input(call, err));

    trk_status st = trk_check_run(pipeline, (size_t)places, &verdict, err);
    if (st == TRK_OK)
        st = print_verdict(call, pipeline->input->defs, &verdict, err);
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
    static const cli_option_group groups[] = { { "Report", options }, { 0 } };
    static const cli_command tcheck = {
        .name = "tcheck",
        .operands = "[INPUT]",
        .most_operands = 1,
        .about = "Check an event trace: time order, nesting, references, ranks, messages,\n"
                 "collectives, threads and I/O. It prints nothing for a sound trace, and exits\n"
                 "with 1 if there are faults. A missing name or - is the standard input.\n",
        .examples = "  tcheck run/traces.otf2\n"
                    "  tfilter run/traces.otf2 --time 1s:2s | tcheck --strict\n",
        .groups = groups,
        .run = run,
    };

    return cli_main(&tcheck, argc, argv);
}
