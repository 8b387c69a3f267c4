/* Which commands have an option, for the error of a command that lacks it. */
#include "cmd/cli/options.h"
#include "cmd/cli/report.h"
#include "lib/filter/filter.h"

/* Each command is a program of its own, so this repeats the options that their mains declare.
 * tests/cmd/cli.bats compares it with their help. */
static const struct {
    cli_command command;
    bool reports, filters;
    const char *own;
} commands[] = {
    { { "tanalyze", .run = NULL },
      .own = " output to force threshold top category patterns counts time during ranks "
             "fix-clocks " },
    { { "tcheck", .run = NULL }, .reports = true, .own = " strict places " },
    { { "tconv", .writes_trace = true }, .own = "" },
    { { "tdiff", .selects = true },
      .reports = true,
      .own = " tolerance profile by fail-above noise-floor top " },
    { { "tfilter", .writes_trace = true }, .filters = true, .own = "" },
    { { "tindex", .run = NULL }, .own = " index every force " },
    { { "tinfo", .selects = true },
      .reports = true,
      .own = " profile messages io by top suggest-filter shorter-than " },
    { { "tmerge", .writes_trace = true }, .own = " align join " },
    { { "tsplit", .writes_trace = true }, .own = " by " },
    { { "tview", .run = NULL },
      .own = " time ranks locations search counter no-messages analyze critical-path index port "
             "output width force fix-clocks " },
};

static bool lists(const char *words, const char *name)
{
    size_t len = strlen(name);

    for (const char *at = words; len && (at = strstr(at, name)); at++)
        if (at > words && at[-1] == ' ' && at[len] == ' ')
            return !strchr(name, ' ');
    return false;
}

static bool has_option(size_t which, const char *name)
{
    cli_option_group group;
    bool found = lists(commands[which].own, name) ||
                 (commands[which].reports && trk_option_find(cli_report_options, name));

    for (size_t i = 0; commands[which].filters && i < TRK_FILTER_COUNT; i++)
        found = found || trk_option_find(trk_filters[i]->options, name);
    for (size_t i = 0; (group = cli_group_at(&commands[which].command, i)).title; i++)
        found = found || trk_option_find(group.options, name);
    return found;
}

trk_status cli_unknown_option(const char *word, const char *name, trk_error *err)
{
    const char *owners[TRK_COUNT(commands)];
    size_t count = 0;

    for (size_t i = 0; i < TRK_COUNT(commands); i++)
        if (has_option(i, name))
            owners[count++] = commands[i].command.name;
    trk_error_set(err, TRK_E_USAGE, "unknown option %s", word);
    for (size_t i = 0; i < count; i++)
        trk_error_append(err, "%s%s",
                         i == 0          ? "; it belongs to "
                         : i + 1 < count ? ", "
                                         : " and ",
                         owners[i]);
    return TRK_ERROR;
}
