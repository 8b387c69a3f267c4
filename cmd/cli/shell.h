/* Commands that a report or a page gives the user to run. */
#ifndef TRK_CLI_SHELL_H
#define TRK_CLI_SHELL_H

#include "lib/stream/settings.h"

/* Adds a command with its input, and with the options that say how this run has read that. */
void cli_add_command(trk_buf *out, const char *name, const char *input,
                     const trk_settings *settings);

#endif
