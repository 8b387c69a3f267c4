/* What the reports of tanalyze share. */
#ifndef TRK_TANALYZE_REPORT_H
#define TRK_TANALYZE_REPORT_H

#include "lib/analysis/waits/findings.h"
#include "lib/api/driver.h"
#include "lib/base/json.h"

typedef struct {
    trk_driver *driver;
    trk_waits *w;
    const char *input; /* as the user named it */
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

/* Before the run: sets w->part from the options --time, --during and --ranks. */
trk_status report_choose_part(trk_waits *w, trk_pipeline *pipeline, trk_error *err);

/* Adds the shell command that cuts out the worst instance of a finding. */
void report_add_command(const report *r, const trk_waits_finding *f, trk_buf *out);

/* Adds the one that shows it in tview, for a finding that has a `moment`. */
void report_add_view(const report *r, const trk_waits_finding *f, trk_buf *out);

/* How many ranks MPI's world has, as tinfo counts them. */
uint32_t report_ranks(const report *r);

/* The members of a JSON object that the page shares with the json report. */
void report_add_json_summary(report *r, trk_json *json);

typedef trk_status report_writer(report *r, trk_error *err);

report_writer report_text, report_gcc, report_tsv, report_json, report_cube, report_html;

#endif
