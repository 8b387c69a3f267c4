#include "cmd/cli/report.h"
#include "cmd/cli/watch.h"
#include "cmd/tanalyze/report.h"
#include "lib/clocks/correction.h"
#include "lib/filter/window.h"

enum { TEXT_FINDINGS = 3, MILLION = 1000000 };

typedef struct {
    const char *name, *suffix;
    report_writer *write;
    bool states_warnings;
} report_format;

static const report_format formats[] = {
    { "text", ".txt", report_text, true },  { "tsv", ".tsv", report_tsv, false },
    { "json", ".json", report_json, true }, { "cube", ".cube", report_cube, false },
    { "html", ".html", report_html, true }, { "gcc", NULL, report_gcc, false },
};

static trk_status choose_format(const char *name, const char *path, const report_format **out,
                                trk_error *err)
{
    for (*out = formats; *out < formats + TRK_COUNT(formats); ++*out)
        if (name ? strcmp(name, (*out)->name) == 0
                 : (*out)->suffix && cli_has_suffix(path, (*out)->suffix))
            return TRK_OK;
    *out = formats;
    if (name)
        return trk_fail(err, TRK_E_USAGE, "-t '%s': expected text, tsv, json, cube, html or gcc",
                        name);
    if (strcmp(path, "-") == 0 || strncmp(path, "/dev/", 5) == 0)
        return TRK_OK;
    return trk_fail(
        err, TRK_E_USAGE,
        "%s: the name tells no format; give -t, or end it in .txt .tsv .json .cube .html", path);
}

/* In millionths of a percent. */
static bool parse_percentage(trk_setting *setting)
{
    const char *end = setting->text;
    trk_decimal percent;

    return trk_parse_decimal(&end, &percent) && (!*end || strcmp(end, "%") == 0) &&
           trk_decimal_scale(percent, MILLION, &setting->number);
}

static bool parse_patterns(trk_setting *setting)
{
    setting->number = strcmp(setting->text, "scalasca") == 0;
    return setting->number || strcmp(setting->text, "all") == 0;
}

static trk_status add_category(trk_context *ctx, trk_waits *w, const char *text, trk_error *err)
{
    const char *equals = strchr(text, '=');
    uint32_t matches = 0;

    if (!equals)
        return trk_fail(err, TRK_E_USAGE, "--category '%s': expected NAME=GLOB", text);

    char *name = strndup(text, (size_t)(equals - text));
    trk_status st =
        name ? trk_waits_add_category(w, name, equals + 1, &matches, err) : trk_fail_memory(err);
    if (matches == 0)
        trk_note(ctx, "--category '%s' matches no region", text);
    free(name);
    return st;
}

static trk_status analyze(report *r, trk_waits *w, const report_format *format, trk_error *err)
{
    trk_driver *d = r->driver;

    TRK_TRY(trk_add_clock_correction(&d->pipeline, err));
    TRK_TRY(trk_waits_init(w, d->pipeline.input->defs, err));
    w->only_scalasca = trk_settings_number(&d->ctx.settings, "patterns", 0);
    TRK_TRY(report_choose_part(w, &d->pipeline, err));
    TRK_EACH_SETTING(category, &d->ctx.settings, "category")
        TRK_TRY(add_category(&d->ctx, w, category->text, err));
    TRK_TRY(trk_waits_run(w, &d->pipeline, err));
    if (trk_is_root_rank(&d->ctx)) {
        TRK_TRY(trk_waits_summarize(&r->summary, err));
        cli_stop_progress();
        TRK_TRY(format->write(r, err));
    }
    TRK_TRY(trk_waits_serve(w, err));
    return trk_driver_commit_report(d, &r->out, err);
}

static trk_status run(cli_call *call, trk_error *err)
{
    trk_driver *d = &call->driver;
    const report_format *format;
    trk_waits w = { 0 };
    report r = { .driver = d,
                 .w = &w,
                 .summary.w = &w,
                 .input = call->operand_count ? call->operands[0] : "-" };

    TRK_TRY(choose_format(trk_settings_get(call->settings, "to"), cli_output(call), &format, err));
    r.summary.threshold =
        (double)trk_settings_number(call->settings, "threshold", MILLION) / MILLION;
    r.summary.top = trk_settings_number(call->settings, "top",
                                        format->write == report_text ? TEXT_FINDINGS : UINT64_MAX);
    r.counts = trk_settings_get(call->settings, "counts");
    if (r.counts && format->write != report_tsv)
        return trk_fail(err, TRK_E_USAGE, "--counts is for tsv output, and this output is %s",
                        format->name);
    TRK_TRY(cli_open_input(call, err));
    TRK_TRY(trk_driver_open_report(d, cli_output(call), err));

    trk_status st = analyze(&r, &w, format, err);
    if (!format->states_warnings)
        trk_waits_note_warnings(&w, &d->ctx);
    trk_buf_free(&r.out);
    trk_waits_summary_free(&r.summary);
    trk_waits_free(&w);
    return st;
}

int main(int argc, char **argv)
{
    static const trk_option_type percentage = { parse_percentage, "a percentage from 0 to 100", 0,
                                                100 * (uint64_t)MILLION };
    static const trk_option_type count = { trk_number_setting, "a number of findings", 0, 0 };
    static const trk_option_type patterns = { parse_patterns, "all or scalasca", 0, 0 };
    static const trk_option options[] = {
        { "output", "FILE", "write to FILE; its suffix tells the format", 0 },
        { "to", "text|tsv|json|cube|html|gcc", "write this report (default: text)", 0 },
        { "force", NULL, "replace an existing file", 0 },
        { "threshold", "PERCENT", "leave out findings up to this share of time (default: 1)",
          &percentage },
        { "top", "N", "list N of each sort of finding (default: 3 in text, else all)", &count },
        { "category", "NAME=GLOB", "add a property for the own time of these regions", 0 },
        { "patterns", "all|scalasca", "scalasca leaves out our own patterns (default: all)",
          &patterns },
        { "counts", NULL, "in tsv, list visits, messages and bytes instead of times", 0 },
        TRK_FIX_CLOCKS_OPTION,
        { 0 },
    };
    static const trk_option part[] = {
        { "time", "FROM:TO", "a window, as in 1.5s:2s, :500us, 10%:20%, -2s:", &trk_time_range },
        { "during", "REGION[:N[-M]]", "the time from the Nth to the Mth call of a region", 0 },
        { "ranks", "LIST", "these MPI ranks, as in 0-3,8", 0 },
        { 0 },
    };
    static const cli_option_group groups[] = {
        { "Report", options },
        { "Report on a part, with its causes anywhere in the trace", part },
        { 0 }
    };
    static const cli_command tanalyze = {
        .name = "tanalyze",
        .operands = "[INPUT]",
        .most_operands = 1,
        .about = "Say why the ranks and threads of an MPI or OpenMP program wait, where, and for\n"
                 "whom. INPUT is a trace's main file or its folder. A missing name or - is the\n"
                 "standard input.\n",
        .examples =
            "  tanalyze run/traces.otf2\n"
            "  tanalyze run/traces.otf2 -o report.html\n"
            "  tanalyze run/traces.otf2 -t tsv | grep ^mpi_latesender\n"
            "  tanalyze run/traces.otf2 --time 1s:2s --ranks 0-3 --category 'solver=solve*'\n",
        .groups = groups,
        .run = run,
    };

    return cli_main(&tanalyze, argc, argv);
}
