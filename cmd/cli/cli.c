#include "cmd/cli/cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "cmd/cli/options.h"
#include "cmd/cli/watch.h"

/* Unlike stdio, this waits for a stream that is non-blocking. It frees the text. */
static trk_status print_to(int fd, trk_buf *text, trk_error *err)
{
    char name[] = "standard output";
    trk_file stream = { .name = name, .fd = fd };
    trk_status st = text->failed ? trk_fail_memory(err)
                                 : trk_file_write(&stream, 0, text->data, text->len, err);

    trk_buf_free(text);
    return st;
}

static void print_note(void *self, uint64_t lost, const char *text)
{
    const cli_command *command = ((const cli_call *)self)->command;
    trk_buf line = { 0 };
    trk_error ignored;

    trk_buf_printf(&line, "%s: ", command->name);
    if (lost)
        trk_buf_printf(&line, "%s %" PRIu64 " ", command->writes_trace ? "lost" : "passed over",
                       lost);
    trk_buf_printf(&line, "%s\n", text);
    /* The text may be that memory has run out. */
    if (print_to(STDERR_FILENO, &line, &ignored) != TRK_OK && ignored.code == TRK_E_MEMORY)
        fprintf(stderr, "%s: %s\n", command->name, text);
}

__attribute__((weak)) int cli_main(const cli_command *command, int argc, char **argv)
{
    return cli_run(command, argc, argv);
}

int cli_run(const cli_command *command, int argc, char **argv)
{
    cli_call call = { .command = command, .settings = &call.driver.ctx.settings };
    trk_context *ctx = &call.driver.ctx;
    trk_buf answer = { 0 };
    trk_error err;
    trk_status st = trk_driver_init(&call.driver, NULL, &err);

    if (st == TRK_OK)
        st = cli_parse(&call, argc, argv, &answer, &err);
    if (st == TRK_END && cli_print(&answer, &err) != TRK_OK)
        st = TRK_ERROR;
    if (!trk_settings_get(call.settings, "quiet"))
        trk_config_on_note(&call.driver.config, print_note, &call);
    if (st != TRK_END && command->join_cluster)
        command->join_cluster(ctx);
    if (st == TRK_OK) {
        cli_start_watch(&call);
        do
            st = command->run(&call, &err);
        while (st == TRK_ERROR && trk_driver_starts_over(&call.driver, &err));
        cli_stop_progress();
    }
    st = trk_driver_conclude(&call.driver, st, &err);

    /* Whoever closes the pipe, as head does, has all that they want. */
    bool failed = st == TRK_ERROR && err.code != TRK_E_CLOSED;
    if (failed && trk_is_damage(&err) && ctx->salvage_helps && !ctx->salvage)
        trk_error_append(&err, "; --salvage keeps what is intact");
    if (failed && trk_is_root_rank(&call.driver.ctx))
        print_note(&call, 0, err.message);
    trk_driver_free(&call.driver);
    return failed ? CLI_EXIT_FAILURE : call.exit_status;
}

static void announce_terminal(const cli_call *call)
{
    if (!isatty(STDIN_FILENO) || !trk_is_root_rank(&call->driver.ctx))
        return;
    cli_stop_progress();
    if (!trk_settings_get(call->settings, "quiet"))
        fprintf(stderr, "%s: reading a trace from the terminal; see %s --help\n",
                call->command->name, call->command->name);
}

const char *cli_input(const cli_call *call)
{
    const char *path = call->operand_count ? call->operands[0] : "-";

    if (strcmp(path, "-") == 0)
        announce_terminal(call);
    return path;
}

trk_status cli_check_inputs(const cli_call *call, trk_error *err)
{
    size_t piped = 0;

    for (size_t i = 0; i < call->operand_count; i++)
        piped += strcmp(call->operands[i], "-") == 0;
    if (piped > 1)
        return trk_fail(err, TRK_E_USAGE, "only one trace can come from the standard input");
    if (piped)
        announce_terminal(call);
    return TRK_OK;
}

const char *cli_output(const cli_call *call)
{
    const char *path = trk_settings_get(call->settings, "output");

    return path ? path : "-";
}

trk_status cli_open_input(cli_call *call, trk_error *err)
{
    return trk_driver_open_input(&call->driver, &call->driver.pipeline, cli_input(call), err);
}

trk_status cli_convert(cli_call *call, trk_error *err)
{
    const char *output = call->operand_count > 1 ? call->operands[1] : cli_output(call);

    if (call->operand_count > 1 && trk_settings_get(call->settings, "output"))
        return trk_fail(err, TRK_E_USAGE, "two outputs are named, %s and %s", output,
                        cli_output(call));
    return trk_driver_convert(&call->driver, cli_input(call), output, err);
}

trk_status cli_print(trk_buf *report, trk_error *err)
{
    cli_stop_progress();
    return print_to(STDOUT_FILENO, report, err);
}
