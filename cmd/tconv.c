#include "cmd/cli/cli.h"

int main(int argc, char **argv)
{
    static const cli_command tconv = {
        .name = "tconv",
        .operands = "[INPUT [OUTPUT]]",
        .most_operands = 2,
        .about = "Convert an event trace from one format to another.\n"
                 "INPUT is a trace's main file or its folder. A missing name or - is the standard\n"
                 "stream.\n",
        .examples = "  tconv run/traces.otf2 | less\n"
                    "  tconv run/traces.otf2 run.trk\n"
                    "  tconv run/traces.otf2 -t null\n",
        .writes_trace = true,
        .run = cli_convert,
    };

    return cli_main(&tconv, argc, argv);
}
