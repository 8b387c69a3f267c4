#include <inttypes.h>

#include "cmd/cli/report.h"
#include "lib/analysis/diff/diff.h"
#include "lib/analysis/profile/breakdown.h"
#include "lib/base/number.h"
#include "lib/base/utf8.h"

enum { DEFAULT_LOCATIONS = 10 };

static double real_at(const trk_rows *table, size_t row, size_t column)
{
    return trk_bits_to_double(trk_rows_cell(table, row, column).bits);
}

/* The text of --profile by itself, whose columns are narrower than those of other tables. */
static void add_regions(trk_buf *out, const trk_rows *table)
{
    enum { CALLS_A, CALLS_B, TIMES, CHANGE = TIMES + 4, PERCENT, REGION };

    if (trk_rows_count(table))
        trk_buf_printf(out, "%10s %10s %12s %12s %12s %12s %12s %9s  %s\n", "CALLS_A", "CALLS_B",
                       "INCLUSIVE_A", "INCLUSIVE_B", "EXCLUSIVE_A", "EXCLUSIVE_B", "CHANGE",
                       "PERCENT", "REGION");
    for (size_t row = 0; row < trk_rows_count(table); row++) {
        for (size_t column = CALLS_A; column <= CALLS_B; column++)
            trk_buf_printf(out, "%10" PRIu64 " ", trk_rows_cell(table, row, column).bits);
        for (size_t column = TIMES; column < CHANGE; column++)
            trk_buf_printf(out, "%12.6f ", real_at(table, row, column));
        trk_buf_printf(out, "%+12.6f ", real_at(table, row, CHANGE));
        if (trk_rows_cell(table, row, PERCENT).missing)
            trk_buf_printf(out, "%9s  ", "-");
        else
            trk_buf_printf(out, "%+8.1f%%  ", real_at(table, row, PERCENT));
        trk_buf_escaped(out, trk_rows_cell_text(table, trk_rows_cell(table, row, REGION)), "\\");
        trk_buf_char(out, '\n');
    }
}

static trk_status read_options(const trk_settings *settings, trk_diff_options *options,
                               bool *profile, trk_error *err)
{
    trk_setting tolerance = trk_settings_last(settings, "tolerance");
    trk_setting limit = trk_settings_last(settings, "fail-above");
    trk_setting floor = trk_settings_last(settings, "noise-floor");
    const char *by = trk_settings_get(settings, "by");

    *profile = trk_settings_get(settings, "profile") || by || limit.text;
    *options = (trk_diff_options){
        .tolerance = tolerance.time.amount,
        .hide_equal = tolerance.text,
        .limit = trk_settings_number(settings, "top", *profile ? UINT64_MAX : DEFAULT_LOCATIONS),
        .gate = limit.text,
        .fail_above = limit.time.amount,
        .noise_floor = floor.text ? floor.time : (trk_time_value){ TRK_IN_PERCENT, false, { 1, 0 } }
    };
    if (floor.text && !limit.text)
        return trk_fail(err, TRK_E_USAGE, "--noise-floor needs --fail-above");
    return by ? trk_parse_keys(by, trk_breakdown_keys, &options->keys, err) : TRK_OK;
}

static void conclude(cli_call *call, const trk_diff_options *options, bool profile,
                     const trk_diff *diff)
{
    const char *things = options->keys.count ? "rows" : profile ? "regions" : "locations";
    const char *limit = trk_settings_get(call->settings, "fail-above");

    call->exit_status = diff->differing ? CLI_EXIT_FOUND : CLI_EXIT_SUCCESS;
    if (options->gate)
        trk_buf_printf(&call->driver.summary,
                       "; %" PRIu64 " of %" PRIu64
                       " %s above the noise floor got over %.*s%% slower",
                       diff->differing, diff->compared, things, (int)strcspn(limit, "%"), limit);
    else if (diff->differing)
        trk_buf_printf(&call->driver.summary, "; %" PRIu64 " of %" PRIu64 " %s differ%s",
                       diff->differing, diff->compared, things, diff->differing == 1 ? "s" : "");
}

static trk_status compare(cli_call *call, trk_pipeline pipelines[2], trk_diff *diff, trk_error *err)
{
    const trk_table_format *format;
    trk_diff_options options;
    bool profile;

    TRK_TRY(read_options(call->settings, &options, &profile, err));
    TRK_TRY(cli_check_inputs(call, err));
    for (size_t s = 0; s < 2; s++)
        TRK_TRY(
            trk_driver_open_to_filter(&call->driver, &pipelines[s], call->operands[s], false, err));
    TRK_TRY(cli_open_report(call, &format, err));
    for (size_t s = 0; s < 2; s++)
        TRK_TRY(trk_driver_select(&call->driver, &pipelines[s], err));
    TRK_TRY((profile ? trk_diff_profiles : trk_diff_events)(pipelines, &options, diff, err));
    conclude(call, &options, profile, diff);

    bool plain = !options.keys.count && !options.gate;
    if (format != &trk_table_as_text || (!plain && trk_rows_count(&diff->table)))
        return cli_write_table(call, format, &diff->table, err);
    if (profile)
        add_regions(&diff->report, &diff->table);
    return cli_write_report(call, &diff->report, err);
}

static trk_status run(cli_call *call, trk_error *err)
{
    trk_pipeline pipelines[2] = { 0 };
    trk_diff diff = { 0 };
    trk_status st = compare(call, pipelines, &diff, err);

    trk_buf_free(&diff.report);
    trk_rows_free(&diff.table);
    trk_pipeline_close(&pipelines[0]);
    trk_pipeline_close(&pipelines[1]);
    return st;
}

static bool parse_percentage(trk_setting *setting)
{
    const char *end = setting->text;

    setting->time.unit = TRK_IN_PERCENT;
    return trk_parse_decimal(&end, &setting->time.amount) && (!*end || strcmp(end, "%") == 0);
}

static bool parse_floor(trk_setting *setting)
{
    return strchr(setting->text, '%') ? parse_percentage(setting) : trk_any_duration.parse(setting);
}

int main(int argc, char **argv)
{
    static const trk_option_type percentage = { parse_percentage, "a percentage such as 5%", 0, 0 };
    static const trk_option_type floor = { parse_floor, "a share such as 1% or a time such as 10ms",
                                           0, 0 };
    static const trk_option options[] = {
        { "tolerance", "TIME", "let times differ by this much, such as 1us", &trk_any_duration },
        { "profile", NULL, "compare calls and times region by region", 0 },
        { "by", "KEYS", "or by any of region,path,class,rank,thread,time:N", 0 },
        { "fail-above", "PERCENT", "exit with 1 only if a region got this much slower",
          &percentage },
        { "noise-floor", "LEVEL", "pass regions below this share or time (default: 1%)", &floor },
        { "top", "N", "list N locations (default: 10) or regions (default: all)", &trk_any_number },
        { 0 },
    };
    static const cli_option_group groups[] = { { "Comparison", options },
                                               { "Output", cli_report_options },
                                               { 0 } };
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
                    "  tdiff --profile --top 20 before/traces.otf2 after/traces.otf2\n"
                    "  tdiff --profile --fail-above 5% --by path before after\n",
        .groups = groups,
        .selects = true,
        .run = run,
    };

    return cli_main(&tdiff, argc, argv);
}
