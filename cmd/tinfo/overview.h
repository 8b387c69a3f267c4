/* What tinfo says about a trace as a whole. */
#ifndef TRK_TINFO_OVERVIEW_H
#define TRK_TINFO_OVERVIEW_H

#include "cmd/cli/report.h"

/* Writes the summary, or with `times` the plain profile. Only text and JSON have more than the
 * table of regions. */
trk_status tinfo_write_overview(cli_call *call, const trk_table_format *format, bool times,
                                trk_error *err);

#endif
