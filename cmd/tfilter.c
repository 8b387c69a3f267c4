#include "cmd/cli/cli.h"
#include "lib/filter/filter.h"

enum { MOST_FILTERS = 32 };

static trk_status add_filters(cli_call *call, trk_pipeline *pipeline, const trk_target *target,
                              trk_error *err)
{
    trk_filtering filtering = {
        .pipeline = pipeline, .format = target->format, .target = target, .summary = &call->summary
    };

    for (const trk_filter *const *filter = trk_filters; *filter; filter++)
        TRK_TRY((*filter)->add(&filtering, err));
    return TRK_OK;
}

static trk_status run(cli_call *call, trk_error *err)
{
    return cli_convert(call, (cli_steps){ add_filters, NULL }, err);
}

int main(int argc, char **argv)
{
    static cli_option_group groups[MOST_FILTERS + 1];
    static const cli_command tfilter = {
        .name = "tfilter",
        .operands = "[INPUT [OUTPUT]]",
        .most_operands = 2,
        .about = "Cut an event trace down, and convert it as tconv does. The filters combine.\n"
                 "INPUT is a trace's main file or its folder. A missing name or - is the standard\n"
                 "stream.\n",
        .examples = "  tfilter run/traces.otf2 --time 1.5s:2s --ranks 0-3 -o cut/traces.otf2\n"
                    "  tfilter run/traces.otf2 --time -2s: --keep p2p | less\n",
        .groups = groups,
        .writes_trace = true,
        .run = run,
    };

    for (size_t i = 0; i < MOST_FILTERS && trk_filters[i]; i++)
        groups[i] = (cli_option_group){ trk_filters[i]->title, trk_filters[i]->options };
    return cli_main(&tfilter, argc, argv);
}
