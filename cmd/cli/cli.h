/* What the commands share. A command describes itself, and cli_main does the rest: options, help,
 * signals, progress, the report on stderr and the exit status. */
#ifndef TRK_CLI_H
#define TRK_CLI_H

#include "lib/api/driver.h"

enum { CLI_EXIT_SUCCESS = 0, CLI_EXIT_FOUND = 1, CLI_EXIT_FAILURE = 2 };

typedef struct {
    const char *title;
    const trk_option *options;
} cli_option_group;

typedef struct cli_command cli_command;

typedef struct {
    const cli_command *command;
    trk_driver driver;
    const trk_settings *settings; /* the options given, which are those of the driver */
    char **operands;
    size_t operand_count;
    int exit_status; /* for a run without an error */
} cli_call;

struct cli_command {
    const char *name;
    const char *operands; /* as the usage line shows them */
    size_t least_operands, most_operands;
    const char *about, *examples;   /* whole lines */
    const cli_option_group *groups; /* its own options, up to a NULL title; may be NULL */
    bool writes_trace;              /* it takes the options of the output and of the formats */
    bool selects;                   /* it takes the options of trk_driver_select */
    trk_status (*run)(cli_call *call, trk_error *err);
    /* Optional: sets ctx->cluster if the program is one of several ranks. */
    void (*join_cluster)(trk_context *ctx);
};

/* The first only calls the second, unless the program has another cli_main, as in cmd/mpi/. */
int cli_main(const cli_command *command, int argc, char **argv);
int cli_run(const cli_command *command, int argc, char **argv);

/* For a command whose operands are all inputs. Only one of them may be the standard input. */
trk_status cli_check_inputs(const cli_call *call, trk_error *err);

/* The value of --output, or "-". */
const char *cli_output(const cli_call *call);

/* [INPUT], or "-". If that is a terminal, each call prints a note. */
const char *cli_input(const cli_call *call);

/* Opens the driver's pipeline on that. */
trk_status cli_open_input(cli_call *call, trk_error *err);

/* Carries out [INPUT [OUTPUT]]. */
trk_status cli_convert(cli_call *call, trk_error *err);

/* Ends the progress display, writes a finished report to the standard output, and frees it. */
trk_status cli_print(trk_buf *report, trk_error *err);

#endif
