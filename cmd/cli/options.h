/* The command line, from the declarations of a command, the formats and the common options. */
#ifndef TRK_CLI_OPTIONS_H
#define TRK_CLI_OPTIONS_H

#include "cmd/cli/cli.h"

/* Fills in the operands and the context. Returns TRK_END if it has put the text for an option such
 * as --help into `answer`, which leaves nothing else to do. */
trk_status cli_parse(cli_call *call, int argc, char **argv, trk_buf *answer, trk_error *err);

/* The group of options at this position of a command's help, or one with a NULL title after the
 * last. A format's group has the format's name as its title, and may have no options. */
cli_option_group cli_group_at(const cli_command *command, size_t position);

/* The short form of an option, which is the same in all commands, or 0. */
char cli_letter(const trk_option *option);

/* The long name behind a short form, or "". */
const char *cli_long_name(char letter);

/* Fails for an option that was typed as `word`, and says which commands have one of that name. */
trk_status cli_unknown_option(const char *word, const char *name, trk_error *err);

void cli_print_help(trk_buf *out, const cli_command *command);
void cli_print_formats(trk_buf *out);

#endif
