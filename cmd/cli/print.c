#include "cmd/cli/print.h"

#include <stdio.h>

#include "cmd/cli/watch.h"

trk_status cli_print(const trk_buf *report, trk_error *err)
{
    cli_stop_progress();
    if (report->failed)
        return trk_fail_memory(err);
    if (report->len && fwrite(report->data, 1, report->len, stdout) != report->len)
        return trk_fail_errno(err, "standard output", "write");
    return TRK_OK;
}
