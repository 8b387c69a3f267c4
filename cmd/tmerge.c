#include "cmd/cli/cli.h"
#include "lib/merge/join.h"

static trk_status check_call(const cli_call *call, trk_alignment *alignment, trk_error *err)
{
    const char *align = trk_settings_get(&call->ctx.settings, "align");
    size_t piped = 0;

    for (size_t i = 0; i < call->operand_count; i++)
        piped += strcmp(call->operands[i], "-") == 0;
    if (piped > 1)
        return trk_fail(err, TRK_E_USAGE, "only one trace can come from the standard input");
    *alignment = align && strcmp(align, "clock") == 0 ? TRK_ALIGN_CLOCK : TRK_ALIGN_START;
    if (align && *alignment == TRK_ALIGN_START && strcmp(align, "start") != 0)
        return trk_fail(err, TRK_E_USAGE, "--align '%s': expected start or clock", align);
    return TRK_OK;
}

/* A target guards one input, so it is opened against each in turn. */
static trk_status open_all(cli_call *call, trk_pipeline *inputs, trk_target *target, trk_error *err)
{
    const char *output = trk_settings_get(&call->ctx.settings, "output");
    const char *format = trk_settings_get(&call->ctx.settings, "to");

    for (size_t i = 0; i < call->operand_count; i++) {
        TRK_TRY(cli_open_input(call, i, &inputs[i], err));
        trk_target_close(target);
        TRK_TRY(trk_target_open(target, &call->ctx, output ? output : "-", format, inputs[i].path,
                                err));
    }
    return TRK_OK;
}

static trk_status merge(cli_call *call, trk_pipeline *inputs, trk_alignment alignment,
                        trk_target *target, trk_error *err)
{
    trk_input *united = NULL;
    trk_pipeline pipeline;

    if (trk_join_open(inputs, call->operand_count, alignment, &united, err) != TRK_OK) {
        trk_input_close(united);
        return TRK_ERROR;
    }
    trk_pipeline_start(&pipeline, united, "the merged trace");
    trk_status st = trk_target_write(target, &pipeline, err);
    trk_pipeline_close(&pipeline);
    return st;
}

static trk_status run(cli_call *call, trk_error *err)
{
    trk_alignment alignment;
    trk_target target = { 0 };

    TRK_TRY(check_call(call, &alignment, err));

    trk_pipeline *inputs = trk_zeroed(call->operand_count, sizeof *inputs);
    if (!inputs)
        return trk_fail_memory(err);
    trk_status st = open_all(call, inputs, &target, err);
    if (st == TRK_OK)
        st = merge(call, inputs, alignment, &target, err);
    trk_target_close(&target);
    for (size_t i = 0; i < call->operand_count; i++)
        trk_pipeline_close(&inputs[i]);
    free(inputs);
    return st;
}

int main(int argc, char **argv)
{
    static const trk_option options[] = {
        { "align", "start|clock", "let all begin together (default), or as they ran", 0 },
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
                 "be -, the standard input.\n",
        .examples = "  tmerge before/traces.otf2 after/traces.otf2 -o both/traces.otf2\n"
                    "  tmerge --align clock ocean/traces.otf2 ice.otf -o coupled/traces.otf2\n",
        .groups = groups,
        .writes_trace = true,
        .run = run,
    };

    return cli_main(&tmerge, argc, argv);
}
