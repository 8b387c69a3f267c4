#include "cmd/cli/cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "cmd/cli/options.h"
#include "cmd/cli/watch.h"
#include "lib/pipeline/placeholder_scan.h"
#include "lib/salvage/salvage.h"

void cli_print_remarks(cli_call *call)
{
    const char *name = call->command->name;
    const char *verb = call->command->writes_trace ? "lost" : "passed over";

    if (trk_settings_get(&call->ctx.settings, "quiet"))
        return;
    for (size_t i = 0; i < call->ctx.remarks.count; i++) {
        const trk_remark *remark = &call->ctx.remarks.items[i];
        if (remark->count)
            fprintf(stderr, "%s: %s %" PRIu64 " %s\n", name, verb, remark->count, remark->text);
        else
            fprintf(stderr, "%s: %s\n", name, remark->text);
    }
    if (call->summary.len)
        fprintf(stderr, "%s: %s\n", name, trk_buf_string(&call->summary));
}

__attribute__((weak)) int cli_main(const cli_command *command, int argc, char **argv)
{
    return cli_run(command, argc, argv);
}

int cli_run(const cli_command *command, int argc, char **argv)
{
    cli_call call = { .command = command };
    trk_error err;

    trk_context_init(&call.ctx);
    trk_status st = cli_parse(&call, argc, argv, &err);
    if (st != TRK_END && command->join_cluster)
        command->join_cluster(&call.ctx);
    if (st == TRK_OK) {
        cli_start_watch(&call);
        st = command->run(&call, &err);
        cli_stop_progress();
    }
    st = trk_allreduce_status(&call.ctx, st, TRK_NONE, NULL, NULL, &err);
    if (st == TRK_ERROR && trk_is_damage(&err) && call.ctx.salvage_helps && !call.ctx.salvage)
        trk_error_append(&err, "; --salvage keeps what is intact");
    if (st == TRK_ERROR)
        trk_context_show_paths(&call.ctx, &err);
    /* A full disk may show only on the last flush. */
    if (st != TRK_ERROR && (fflush(stdout) != 0 || ferror(stdout)))
        st = trk_fail_errno(&err, "standard output", "write");

    /* Whoever closes the pipe, as head does, has all that they want. */
    bool failed = st == TRK_ERROR && err.code != TRK_E_CLOSED;
    if (failed && trk_is_root_rank(&call.ctx))
        fprintf(stderr, "%s: %s\n", command->name, err.message);
    else if (st != TRK_ERROR && trk_is_root_rank(&call.ctx))
        cli_print_remarks(&call);
    trk_buf_free(&call.summary);
    trk_context_free(&call.ctx);
    return failed ? CLI_EXIT_FAILURE : call.exit_status;
}

trk_status cli_open_input(cli_call *call, size_t operand, trk_pipeline *pipeline, trk_error *err)
{
    const trk_settings *settings = &call->ctx.settings;
    const char *path = operand < call->operand_count ? call->operands[operand] : "-";

    if (strcmp(path, "-") == 0 && isatty(STDIN_FILENO) && !call->ctx.cluster) {
        cli_stop_progress();
        if (!trk_settings_get(settings, "quiet"))
            fprintf(stderr, "%s: reading a trace from the terminal; see %s --help\n",
                    call->command->name, call->command->name);
    }
    if (call->ctx.salvage && call->ctx.cluster)
        return trk_fail(err, TRK_E_USAGE,
                        "--salvage checks the whole trace in time order, which several ranks "
                        "cannot share; salvage it on one first");
    /* While a trace opens, its reader says what can be salvaged. Later, everything can. */
    call->ctx.salvage_helps = false;
    TRK_TRY(trk_pipeline_open(pipeline, &call->ctx, path, trk_settings_get(settings, "from"), err));
    call->ctx.salvage_helps = true;
    return call->ctx.salvage ? trk_pipeline_salvage(pipeline, err) : TRK_OK;
}

static trk_status convert(cli_call *call, cli_steps steps, trk_error *err)
{
    const trk_settings *settings = &call->ctx.settings;
    const char *output = trk_settings_get(settings, "output");
    trk_pipeline pipeline = { 0 };
    trk_target target = { 0 };

    if (output && call->operand_count > 1)
        return trk_fail(err, TRK_E_USAGE, "two outputs are named, %s and %s", call->operands[1],
                        output);
    if (!output)
        output = call->operand_count > 1 ? call->operands[1] : "-";

    trk_status st = cli_open_input(call, 0, &pipeline, err);
    if (st == TRK_OK)
        st = trk_target_open(&target, &call->ctx, output, trk_settings_get(settings, "to"),
                             pipeline.path, err);
    if (st == TRK_OK && steps.before)
        st = steps.before(call, &pipeline, &target, err);
    if (st == TRK_OK)
        st = trk_target_write(&target, &pipeline, err);
    if (st == TRK_OK && steps.after)
        steps.after(call, &pipeline);
    /* The leader must not discard the output while other ranks still write to it. */
    if (st == TRK_ERROR)
        st = trk_allreduce_status(&call->ctx, st, TRK_NONE, NULL, NULL, err);
    trk_target_close(&target);
    trk_pipeline_close(&pipeline);
    return st;
}

trk_status cli_convert(cli_call *call, cli_steps steps, trk_error *err)
{
    trk_status st = convert(call, steps, err);

    return st == TRK_ERROR && trk_starts_over(&call->ctx, err) ? convert(call, steps, err) : st;
}
