/* What the reports of tanalyze share. */
#ifndef TRK_TANALYZE_REPORT_H
#define TRK_TANALYZE_REPORT_H

#include "lib/analysis/waits/findings.h"
#include "lib/api/driver.h"
#include "lib/base/json.h"

typedef struct {
    trk_driver *driver;
    const trk_waits *w;
    trk_waits_summary summary;
    bool counts; /* for tsv */
    trk_buf out; /* `failed` stands for any allocation */
} report;

/* Writes `out` if it has grown large. */
static inline trk_status report_flush(report *r, trk_error *err)
{
    return r->out.len < 64 * TRK_KIB && !r->out.failed
               ? TRK_OK
               : trk_driver_write_report(r->driver, &r->out, err);
}

/* The members of a JSON object that the page shares with the json report. */
void report_add_json_summary(report *r, trk_json *json);

typedef trk_status report_writer(report *r, trk_error *err);

report_writer report_text, report_gcc, report_tsv, report_json, report_cube, report_html;

#endif
