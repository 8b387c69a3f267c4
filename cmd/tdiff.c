#include <inttypes.h>

#include "cmd/cli/cli.h"
#include "lib/analysis/diff/diff.h"

static trk_status run(cli_call *call, trk_error *err)
{
    bool profile = trk_settings_get(call->settings, "profile") != NULL;
    trk_setting tolerance = trk_settings_last(call->settings, "tolerance");
    trk_diff_options options = { .tolerance = tolerance.time.amount,
                                 .hide_equal = tolerance.text,
                                 .limit = trk_settings_number(call->settings, "top",
                                                              profile ? UINT64_MAX : 10) };
    trk_pipeline pipelines[2] = { 0 };
    trk_diff diff = { 0 };

    trk_status st = cli_check_inputs(call, err);
    for (size_t s = 0; s < 2 && st == TRK_OK; s++)
        st = trk_driver_open_input(&call->driver, &pipelines[s], call->operands[s], err);
    if (st == TRK_OK)
        st = (profile ? trk_diff_profiles : trk_diff_events)(pipelines, &options, &diff, err);
    if (st == TRK_OK && diff.differing) {
        call->exit_status = CLI_EXIT_FOUND;
        trk_buf_printf(&call->driver.summary, "%" PRIu64 " of %" PRIu64 " %s differ%s",
                       diff.differing, diff.compared, profile ? "regions" : "locations",
                       diff.differing == 1 ? "s" : "");
    }
    if (st == TRK_OK)
        st = cli_print(&diff.report, err);
    trk_buf_free(&diff.report);
    trk_pipeline_close(&pipelines[0]);
    trk_pipeline_close(&pipelines[1]);
    return st;
}

int main(int argc, char **argv)
{
    static const trk_option options[] = {
        { "tolerance", "TIME", "let times differ by this much, such as 1us", &trk_any_duration },
        { "profile", NULL, "compare calls and times region by region", 0 },
        { "top", "N", "list N locations (default: 10) or regions (default: all)", &trk_any_number },
        { 0 },
    };
    static const cli_option_group groups[] = { { "Comparison", options }, { 0 } };
    static const cli_command tdiff = {
        .name = "tdiff",
        .operands = "A B",
        .least_operands = 2,
        .most_operands = 2,
        .about = "Tell whether two traces, in any formats, hold the same events, and show the\n"
                 "first difference of each location. One of them may be -, the standard input.\n"
                 "The exit status is 0 if they agree, 1 if they differ, and 2 after an error.\n",
        .examples = "  tconv run | tdiff run -\n"
                    "  tdiff --tolerance 1us run/traces.otf2 run.otf\n"
                    "  tdiff --profile --top 20 before/traces.otf2 after/traces.otf2\n",
        .groups = groups,
        .run = run,
    };

    return cli_main(&tdiff, argc, argv);
}
