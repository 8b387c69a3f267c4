/* The result of a command that is a table: -t, -o and --json. */
#ifndef TRK_CLI_REPORT_H
#define TRK_CLI_REPORT_H

#include "cmd/cli/cli.h"
#include "lib/export/table.h"

/* For one of the command's groups. */
extern const trk_option cli_report_options[];

/* Whether a name has a suffix, in any letter case, and perhaps that of a compression after it. */
bool cli_has_suffix(const char *path, const char *suffix);

/* Chooses the format and opens the output. Call it after opening the input and before the work, so
 * that a mistake shows early. */
trk_status cli_open_report(cli_call *call, const trk_table_format **format, trk_error *err);

/* Each writes the whole report, frees it, and puts the output in place. The second is for a command
 * that has a layout of its own for trk_table_as_text or trk_table_as_json. */
trk_status cli_write_table(cli_call *call, const trk_table_format *format, trk_rows *rows,
                           trk_error *err);
trk_status cli_write_report(cli_call *call, trk_buf *text, trk_error *err);

#endif
