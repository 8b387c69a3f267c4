/* What the commands share. A command describes itself, and cli_main does the rest: options, help,
 * signals, progress, the report on stderr and the exit status. */
#ifndef TRK_CLI_H
#define TRK_CLI_H

#include "lib/open/format.h"

enum { CLI_EXIT_SUCCESS = 0, CLI_EXIT_FOUND = 1, CLI_EXIT_FAILURE = 2 };

typedef struct {
    const char *title;
    const trk_option *options;
} cli_option_group;

typedef struct cli_command cli_command;

typedef struct {
    const cli_command *command;
    trk_context ctx; /* its settings are the options given */
    char **operands;
    size_t operand_count;
    int exit_status; /* for a run without an error */
    trk_buf summary; /* a line for stderr after the notes, unless the run is quiet */
} cli_call;

struct cli_command {
    const char *name;
    const char *operands; /* as the usage line shows them */
    size_t least_operands, most_operands;
    const char *about, *examples;   /* whole lines */
    const cli_option_group *groups; /* its own options, up to a NULL title; may be NULL */
    bool writes_trace;              /* it takes the options of the output and of the formats */
    trk_status (*run)(cli_call *call, trk_error *err);
    /* Optional: sets ctx->cluster if the program is one of several ranks. */
    void (*join_cluster)(trk_context *ctx);
};

/* The first only calls the second, unless the program has another cli_main, as in cmd/mpi/. */
int cli_main(const cli_command *command, int argc, char **argv);
int cli_run(const cli_command *command, int argc, char **argv);

/* Prints the notes and losses, as cli_main does at the end. For a run that has no end. */
void cli_print_remarks(cli_call *call);

/* Opens the trace that an operand names, or the standard input if there is no such operand. Call
 * trk_pipeline_close whatever the result. */
trk_status cli_open_input(cli_call *call, size_t operand, trk_pipeline *pipeline, trk_error *err);

/* Something to do to a pipeline on its way to a target. Either function may be NULL. */
typedef struct {
    trk_status (*before)(cli_call *call, trk_pipeline *pipeline, const trk_target *target,
                         trk_error *err);
    void (*after)(cli_call *call, const trk_pipeline *pipeline);
} cli_steps;

/* Carries out [INPUT [OUTPUT]]. */
trk_status cli_convert(cli_call *call, cli_steps steps, trk_error *err);

#endif
