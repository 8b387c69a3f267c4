#include <inttypes.h>

#include "cmd/cli/cli.h"
#include "lib/base/size_text.h"
#include "lib/filter/filter.h"

static void add_amounts(trk_buf *line, const char *verb, uint64_t events, uint64_t bytes)
{
    trk_buf_printf(line, "%s %" PRIu64 " events (%s)", verb, events, trk_describe_size(bytes).text);
}

/* The amounts go before what the filters have to say. */
static trk_status run(cli_call *call, trk_error *err)
{
    trk_driver *d = &call->driver;
    trk_buf line = { 0 };

    TRK_TRY(cli_convert(call, err));
    add_amounts(&line, "read", trk_driver_events_read(d), d->pipeline.bytes);
    add_amounts(&line, ", wrote", d->pipeline.events, d->pipeline.written);
    trk_buf_add(&line, d->summary.data, d->summary.len);
    trk_buf_free(&d->summary);
    d->summary = line;
    return TRK_OK;
}

int main(int argc, char **argv)
{
    static cli_option_group groups[TRK_FILTER_COUNT + 1];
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

    for (size_t i = 0; i < TRK_FILTER_COUNT; i++)
        groups[i] = (cli_option_group){ trk_filters[i]->title, trk_filters[i]->options };
    return cli_main(&tfilter, argc, argv);
}
