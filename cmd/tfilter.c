#include <inttypes.h>

#include "cmd/cli/cli.h"
#include "lib/filter/filter.h"

enum { MOST_FILTERS = 32 };

static trk_status add_filters(cli_call *call, trk_pipeline *pipeline, const trk_target *target,
                              trk_error *err)
{
    trk_filtering filtering = {
        .pipeline = pipeline, .format = target->format, .target = target, .summary = &call->summary
    };

    pipeline->bytes = trk_bytes_read(); /* the definitions */
    for (const trk_filter *const *filter = trk_filters; *filter; filter++)
        TRK_TRY((*filter)->add(&filtering, err));
    return TRK_OK;
}

static void add_amounts(trk_buf *line, const char *verb, uint64_t events, uint64_t bytes)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
    double size = (double)bytes;
    size_t unit = 0;

    for (; size >= 1024 && unit + 1 < TRK_COUNT(units); unit++)
        size /= 1024;
    trk_buf_printf(line, "%s %" PRIu64 " events (%.*f %s)", verb, events, unit > 0, size,
                   units[unit]);
}

/* Puts the amounts before what the filters have to say. */
static void summarise(cli_call *call, const trk_pipeline *pipeline)
{
    uint64_t events_in = pipeline->events;
    trk_buf line = { 0 };

    for (const trk_input *input = pipeline->input; input; input = input->upstream)
        if (trk_input_stage(input))
            events_in = trk_input_stage(input)->events_in;
    add_amounts(&line, "read", events_in, pipeline->bytes);
    add_amounts(&line, ", wrote", pipeline->events, pipeline->written);
    trk_buf_add(&line, call->summary.data, call->summary.len);
    trk_buf_free(&call->summary);
    call->summary = line;
}

static trk_status run(cli_call *call, trk_error *err)
{
    return cli_convert(call, (cli_steps){ add_filters, summarise }, err);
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
