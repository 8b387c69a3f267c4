/* A thread beside the work, which shows its progress and cleans up if a signal ends it. */
#ifndef TRK_CLI_WATCH_H
#define TRK_CLI_WATCH_H

#include "cmd/cli/cli.h"

/* Call before any other thread starts. */
void cli_start_watch(cli_call *call);

/* Ends the progress display and wipes it. The call may be freed afterwards. */
void cli_stop_progress(void);

#endif
