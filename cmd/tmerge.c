#include "cmd/cli/cli.h"
#include "lib/api/pieces.h"

static trk_status run(cli_call *call, trk_error *err)
{
    trk_alignment alignment =
        (trk_alignment)trk_settings_number(call->settings, "align", TRK_ALIGN_EITHER);

    TRK_TRY(cli_check_inputs(call, err));
    if (!trk_settings_get(call->settings, "join"))
        return trk_driver_merge(&call->driver, call->operands, call->operand_count, alignment,
                                cli_output(call), err);
    if (trk_settings_get(call->settings, "align"))
        return trk_fail(err, TRK_E_USAGE,
                        "--join keeps the times of the pieces; leave out --align");
    return trk_driver_rejoin(&call->driver, call->operands, call->operand_count, cli_output(call),
                             err);
}

int main(int argc, char **argv)
{
    static const trk_option_type alignment = { trk_choice_setting, "start or clock", 0, 0 };
    static const trk_option options[] = {
        { "align", "start|clock", "let all begin together, or as they ran", &alignment },
        { "join", NULL, "put the pieces that tsplit wrote together again", 0 },
        { 0 },
    };
    static const cli_option_group groups[] = { { "Merging", options }, { 0 } };
    static const cli_command tmerge = {
        .name = "tmerge",
        .operands = "INPUT...",
        .least_operands = 1,
        .most_operands = SIZE_MAX,
        .about = "Join traces of any format and resolution into one trace on one clock.\n"
                 "Equal regions become one; locations and communicators stay apart. One INPUT may\n"
                 "be -, the standard input. Files that state their rank, as those of PyTorch do,\n"
                 "keep that rank and their distance in time. Others begin together.\n",
        .examples = "  tmerge before/traces.otf2 after/traces.otf2 -o both/traces.otf2\n"
                    "  tmerge --align clock ocean/traces.otf2 ice.otf -o coupled/traces.otf2\n"
                    "  tmerge rank-*.pt.trace.json.gz -o run.trk\n"
                    "  tsplit run --by rank -o p%d.trk && tmerge --join p*.trk -o all.trk\n",
        .groups = groups,
        .writes_trace = true,
        .run = run,
    };

    return cli_main(&tmerge, argc, argv);
}
