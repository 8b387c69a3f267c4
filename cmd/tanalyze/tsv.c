/* Every cell that is not 0, one a line. */
#include <inttypes.h>

#include "cmd/tanalyze/report.h"
#include "lib/base/utf8.h"
#include "lib/model/ranks.h"

static void add_escaped(trk_buf *out, const char *name)
{
    trk_buf_escaped(out, name, "\\\\");
}

static trk_status add_cells(report *r, const trk_buf *label, bool seconds, trk_error *err)
{
    const trk_ranks *ranks = r->w->defs->ranks;

    for (uint32_t process = 0; process < ranks->process_count; process++)
        for (uint32_t thread = 0; thread < ranks->processes[process].count; thread++) {
            uint32_t location = report_thread(r, process, thread);
            if (r->row.values[location] <= 0)
                continue;
            trk_buf_add(&r->out, label->data, label->len);
            trk_buf_printf(&r->out, "\t%" PRIu32 "\t%" PRIu32 "\t%.*g\n", r->w->rank[location],
                           thread, seconds ? 12 : 20, r->row.values[location]);
            TRK_TRY(report_flush(r, err));
        }
    return TRK_OK;
}

trk_status report_tsv(report *r, trk_error *err)
{
    const trk_waits *w = r->w;
    trk_buf label = { 0 };
    trk_status st = TRK_OK;

    trk_buf_printf(&r->out,
                   "# Values exclude callees and include sub-properties. Zero rows are left out.\n"
                   "property\tcall path\trank\tthread\t%s\n",
                   r->counts ? "count" : "seconds");
    for (size_t i = 0; i < w->order.count; i++) {
        const trk_property *property = &w->properties.items[w->order.items[i]];
        if ((property->unit != TRK_UNIT_SECONDS) != r->counts)
            continue;
        for (uint32_t path = 0; path < w->paths.count && st == TRK_OK; path++) {
            if (!trk_row_load(&r->row, w, w->order.items[i], path))
                continue;
            label.len = 0;
            trk_buf_printf(&label, "%s\t", property->name);
            trk_waits_spell_path(w, path, "/", add_escaped, &label);
            st = label.failed ? trk_fail_memory(err) : add_cells(r, &label, !r->counts, err);
        }
    }
    trk_buf_free(&label);
    return st;
}
