#ifndef TRK_CLI_PRINT_H
#define TRK_CLI_PRINT_H

#include "lib/base/buf.h"
#include "lib/base/error.h"

/* Ends the progress display and writes a finished report to the standard output. */
trk_status cli_print(const trk_buf *report, trk_error *err);

#endif
