#include <inttypes.h>

#include "cmd/tinfo/overview.h"
#include "lib/analysis/profile/breakdown.h"
#include "lib/analysis/profile/suggest.h"
#include "lib/analysis/profile/traffic.h"

typedef struct {
    const char *option;
    const trk_key *keys;
    const char *usual_keys;
    trk_status (*tabulate)(trk_pipeline *pipeline, const trk_keys *keys, uint64_t top,
                           trk_rows *table, trk_error *err);
} question;

enum { PROFILE, MESSAGES, IO, FILTER, QUESTIONS };

static const question questions[QUESTIONS] = {
    [PROFILE] = { "profile", trk_breakdown_keys, NULL, trk_profile_table },
    [MESSAGES] = { "messages", trk_message_keys, "sender,receiver", trk_message_table },
    [IO] = { "io", trk_io_keys, "file,rank", trk_io_table },
    [FILTER] = { "suggest-filter", NULL, NULL, NULL },
};

/* Stores NULL for the summary, and no keys unless the answer is a table by keys. */
static trk_status read_question(const trk_settings *settings, const question **asked,
                                trk_keys *keys, trk_error *err)
{
    const char *by = trk_settings_get(settings, "by");

    for (const question *q = questions; q < questions + QUESTIONS; q++) {
        if (!trk_settings_get(settings, q->option))
            continue;
        if (*asked)
            return trk_fail(err, TRK_E_USAGE,
                            "--%s and --%s are two reports; ask for one at a time",
                            (*asked)->option, q->option);
        *asked = q;
    }
    if (*asked == &questions[FILTER])
        return by || trk_settings_get(settings, "to") || trk_settings_get(settings, "json")
                   ? trk_fail(err, TRK_E_USAGE,
                              "--suggest-filter writes no table, so it takes no --by, -t or --json")
                   : TRK_OK;
    if (trk_settings_get(settings, "shorter-than"))
        return trk_fail(err, TRK_E_USAGE, "--shorter-than needs --suggest-filter");
    if (by && !*asked)
        *asked = &questions[PROFILE];
    if (!by && *asked)
        by = (*asked)->usual_keys;
    return by ? trk_parse_keys(by, (*asked)->keys, keys, err) : TRK_OK;
}

static trk_status suggest_filter(cli_call *call, uint64_t top, trk_error *err)
{
    trk_driver *d = &call->driver;
    trk_setting limit = trk_settings_last(call->settings, "shorter-than");
    trk_suggestion s;

    TRK_TRY(trk_driver_open_report(d, cli_output(call), err));
    TRK_TRY(trk_driver_select(d, &d->pipeline, err));
    TRK_TRY(trk_suggest_filter(
        &d->pipeline, limit.text ? limit.time.amount : (trk_decimal){ 10, -6 }, top, &s, err));
    if (s.regions)
        trk_buf_printf(&d->summary,
                       "; a filter of %" PRIu64 " region%s saves %" PRIu64 " of %" PRIu64
                       " events (%.1f%%)",
                       s.regions, s.regions == 1 ? "" : "s", s.saved, s.events,
                       100 * (double)s.saved / (double)s.events);
    else
        trk_buf_printf(&d->summary,
                       "; no frequent region without communication is shorter than %s, "
                       "so the filter is empty",
                       limit.text ? limit.text : "10us");
    return cli_write_report(call, &s.file, err);
}

static trk_status run(cli_call *call, trk_error *err)
{
    trk_pipeline *pipeline = &call->driver.pipeline;
    uint64_t top = trk_settings_number(call->settings, "top", UINT64_MAX);
    const trk_table_format *format;
    const question *asked = NULL;
    trk_keys keys = { 0 };
    trk_rows table = { 0 };

    TRK_TRY(read_question(call->settings, &asked, &keys, err));
    TRK_TRY(trk_driver_open_to_filter(&call->driver, pipeline, cli_input(call),
                                      asked != &questions[MESSAGES], err));
    if (asked == &questions[FILTER])
        return suggest_filter(call, top, err);
    TRK_TRY(cli_open_report(call, &format, err));
    TRK_TRY(trk_driver_select(&call->driver, pipeline, err));
    if (!asked || !keys.count)
        return tinfo_write_overview(call, format, asked, err);
    if (asked->tabulate(pipeline, &keys, top, &table, err) == TRK_OK)
        return cli_write_table(call, format, &table, err);
    trk_rows_free(&table);
    return TRK_ERROR;
}

int main(int argc, char **argv)
{
    static const trk_option_type count = { trk_number_setting, "a number of regions", 0, 0 };
    static const trk_option options[] = {
        { "profile", NULL, "list calls and inclusive and exclusive time by region", 0 },
        { "messages", NULL, "list messages and their bytes by sender and receiver", 0 },
        { "io", NULL, "list I/O operations and their bytes by file and rank", 0 },
        { "by", "KEYS", "make a row for each combination of these keys; see above", 0 },
        { "top", "N", "list N rows (default: 10 regions in the summary, else all)", &count },
        { "suggest-filter", NULL, "write a Score-P filter file for short, frequent regions", 0 },
        { "shorter-than", "TIME", "the mean time of a short region's calls (default: 10us)",
          &trk_any_duration },
        { 0 },
    };
    static const cli_option_group groups[] = { { "Report", options },
                                               { "Output", cli_report_options },
                                               { 0 } };
    static const cli_command tinfo = {
        .name = "tinfo",
        .operands = "[INPUT]",
        .most_operands = 1,
        .about = "Say what an event trace holds, and which regions take its space or its time.\n"
                 "INPUT is a trace's main file or its folder. A missing name or - is the standard\n"
                 "input. KEYS is a list of some of these, where time:N makes N equal slices:\n"
                 "  --profile   region,path,class,rank,thread,time:N\n"
                 "  --messages  sender,receiver,comm,tag,size,time:N\n"
                 "  --io        file,rank,thread,mode,paradigm,size,time:N\n",
        .examples = "  tinfo run/traces.otf2\n"
                    "  tinfo run/traces.otf2 --profile --top 20\n"
                    "  tinfo run/traces.otf2 --profile --by path,rank --time 1s:2s -o profile.csv\n"
                    "  tinfo run/traces.otf2 --messages --by size\n"
                    "  tinfo run/traces.otf2 --suggest-filter -o scorep.filt\n"
                    "  tinfo run/traces.otf2 --json | jq .kinds\n",
        .groups = groups,
        .selects = true,
        .run = run,
    };

    return cli_main(&tinfo, argc, argv);
}
