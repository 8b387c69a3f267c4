#include <inttypes.h>

#include "cmd/cli/cli.h"
#include "lib/index/index.h"

static trk_status refuse(const trk_pipeline *pipeline, trk_error *err)
{
    if (pipeline->input->index)
        return trk_fail(err, TRK_E_USAGE, "%s: this %s file holds its index already",
                        pipeline->name, pipeline->format->name);
    if (pipeline->ctx->salvage)
        return trk_fail(err, TRK_E_USAGE, "--salvage: write a sound trace with tconv first");
    if (pipeline->unpacked)
        return trk_fail(err, TRK_E_USAGE, "%s: a bundle cannot have an index; unpack it first",
                        pipeline->name);
    return trk_fail(err, TRK_E_USAGE,
                    "%s: this %s trace cannot have an index; convert it to trk, which holds one",
                    pipeline->name, pipeline->format->name);
}

/* An index can always be made again, so replacing one needs no --force. */
static trk_status run(cli_call *call, trk_error *err)
{
    static const trk_layout one_file;
    trk_driver *d = &call->driver;

    TRK_TRY(trk_driver_open_for_index(d, cli_input(call), err));
    if (!trk_can_have_index(&d->pipeline))
        return refuse(&d->pipeline, err);

    trk_path path = trk_index_path(&d->pipeline);
    trk_output_request request = { .layout = &one_file,
                                   .force = trk_settings_get(call->settings, "force") ||
                                            trk_is_index_file(path.text),
                                   .inputs = &d->ctx.read_files };
    if (strcmp(path.text, "-") == 0)
        return trk_fail(err, TRK_E_USAGE, "--index: an index has to be a file");
    if (trk_is_root_rank(&d->ctx) &&
        trk_output_open(&d->target.output, path.text, &request, err) != TRK_OK) {
        if (err->code == TRK_E_SYSTEM && !trk_settings_get(call->settings, "index"))
            trk_error_append(err, "; --index FILE puts the index elsewhere");
        return TRK_ERROR;
    }
    TRK_TRY(trk_index_write(&d->pipeline, trk_settings_number(call->settings, "every", 0),
                            &d->target.output, err));
    trk_buf_printf(&d->summary, "read %" PRIu64 " events, wrote %s (%" PRIu64 " bytes)",
                   d->pipeline.events, path.text, d->pipeline.written);
    return trk_is_root_rank(&d->ctx) ? trk_output_commit(&d->target.output, err) : TRK_OK;
}

int main(int argc, char **argv)
{
    static const trk_option_type size = { trk_size_setting, NULL, 1, 0 };
    static const trk_option options[] = {
        { "index", "FILE", "write it to FILE (default: the trace's main file with .tix)", 0 },
        { "every", "SIZE", "make a checkpoint for about each SIZE of the trace", &size },
        { "force", NULL, "replace a file that is not an index", 0 },
        { 0 },
    };
    static const cli_option_group groups[] = { { "Index", options }, { 0 } };
    static const cli_command tindex = {
        .name = "tindex",
        .operands = "INPUT",
        .least_operands = 1,
        .most_operands = 1,
        .about =
            "Write a small index beside an OTF2, OTF1 or EPIK trace. With it, a window of\n"
            "tfilter reads only its own part, tinfo answers at once, and tview needs no copy.\n"
            "INPUT is a trace's main file or its folder.\n",
        .examples = "  tindex run/traces.otf2\n"
                    "  tindex run --index run.tix && tinfo run --index run.tix\n",
        .groups = groups,
        .run = run,
    };

    return cli_main(&tindex, argc, argv);
}
