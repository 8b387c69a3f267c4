#include "cmd/cli/cli.h"
#include "lib/api/pieces.h"

static bool parse_rule(trk_setting *setting)
{
    return trk_parse_split_rule(setting->text, &(trk_split_rule){ 0 });
}

static trk_status run(cli_call *call, trk_error *err)
{
    const char *by = trk_settings_get(call->settings, "by");
    const char *pattern = trk_settings_get(call->settings, "output");
    trk_split_rule rule;

    if (!by || !trk_parse_split_rule(by, &rule))
        return trk_fail(
            err, TRK_E_USAGE,
            "say where to split: --by rank[:N], time:DURATION, region:NAME or size:SIZE");
    if (!pattern)
        return trk_fail(err, TRK_E_USAGE, "name the pieces, as in -o piece-%%d.trk");
    return trk_driver_split(&call->driver, call->operand_count ? call->operands[0] : "-", &rule,
                            pattern, err);
}

int main(int argc, char **argv)
{
    static const trk_option_type rule = { parse_rule,
                                          "rank, rank:N, time:DURATION, region:NAME or size:SIZE",
                                          0, 0 };
    static const trk_option options[] = {
        { "by", "RULE", "rank[:N], time:DURATION, region:NAME or size:SIZE", &rule },
        { 0 },
    };
    static const cli_option_group groups[] = { { "Splitting", options }, { 0 } };
    static const cli_command tsplit = {
        .name = "tsplit",
        .operands = "[INPUT]",
        .most_operands = 1,
        .about =
            "Split an event trace into pieces, each a valid trace. The name after -o has a %d\n"
            "for the number of the piece. tmerge --join puts the pieces together again. A\n"
            "missing INPUT or - is the standard input.\n",
        .examples = "  tsplit run/traces.otf2 --by time:5s -o piece-%d.trk\n"
                    "  tsplit run/traces.otf2 --by rank:4 -o node-%d/traces.otf2\n",
        .groups = groups,
        .writes_trace = true,
        .run = run,
    };

    return cli_main(&tsplit, argc, argv);
}
