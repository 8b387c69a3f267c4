#include "formats/csv/csv.h"

#include "formats/csv/table.h"

static int csv_probe(const char *path, const uint8_t *head, size_t len)
{
    trk_csv_header header = trk_csv_find_header((const char *)head, len);

    (void)path;
    if (!trk_csv_missing_column(&header))
        return TRK_PROBE_SURE;
    /* The reader has more to say about a missing column than "unknown format". */
    return header.known >= 2 ? TRK_PROBE_MAYBE + 1 : TRK_PROBE_NO;
}

const trk_format trk_format_csv = {
    .name = "csv",
    .summary = "a table of events, calls, messages or metrics, for pandas",
    .suffixes = { ".csv" },
    .options = trk_trace_table_options,
    .probe = csv_probe,
    .read = trk_csv_read,
    .write = trk_csv_write,
};
