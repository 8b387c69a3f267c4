/* Every cell that is not 0, one a line. */
#include <inttypes.h>

#include "cmd/tanalyze/report.h"
#include "lib/base/utf8.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"

/* Past this many lines for bypassers, those of a row become one line. */
enum { MOST_BYPASSED = 1000000 };

static void add_path(const trk_waits *w, uint32_t path, trk_buf *out)
{
    if (trk_path_parent(w, path) != TRK_NONE) {
        add_path(w, trk_path_parent(w, path), out);
        trk_buf_char(out, '/');
    }
    trk_buf_escaped(out, trk_path_region(w, path)->name, "\\\\");
}

/* The lines go by process and thread. `order` has room for all locations. */
static trk_status add_cells(report *r, const trk_buf *label, uint64_t *order, trk_error *err)
{
    const trk_ranks *ranks = r->w->defs->ranks;
    trk_row *row = &r->summary.row;
    size_t count = 0;

    if (r->summary.bypassed <= MOST_BYPASSED)
        trk_row_list_bypassers(row);
    for (uint32_t i = 0; i < row->cells.count; i++) {
        uint32_t l = row->cells.locations[i];
        if (row->cells.values[l] > 0)
            order[count++] = (uint64_t)ranks->process_of[l] << 32 | ranks->thread_of[l];
    }
    qsort(order, count, sizeof *order, trk_compare_u64);
    for (size_t i = 0; i < count; i++) {
        uint32_t thread = (uint32_t)order[i];
        uint32_t location = trk_plain_thread(r->w->defs, (uint32_t)(order[i] >> 32), thread);
        trk_buf_add(&r->out, label->data, label->len);
        trk_buf_printf(&r->out, "\t%" PRIu64 "\t%" PRIu32 "\t%.*g\n", r->w->rank[location], thread,
                       r->counts ? 20 : 12, row->cells.values[location]);
        TRK_TRY(report_flush(r, err));
    }
    if (row->bypassers) {
        trk_buf_add(&r->out, label->data, label->len);
        trk_buf_printf(&r->out, "\t*\t*\t%.12g\n", row->bypass * row->bypassers);
    }
    return report_flush(r, err);
}

trk_status report_tsv(report *r, trk_error *err)
{
    const trk_waits *w = r->w;
    trk_buf label = { 0 };
    uint64_t *order = trk_zeroed(w->locations, sizeof *order);
    trk_status st = order ? TRK_OK : trk_fail_memory(err);

    if (!r->counts && r->summary.bypassed > MOST_BYPASSED)
        trk_note(&r->driver->ctx,
                 "the rank * stands for all locations that never visit a call path; "
                 "their %" PRIu64 " cells of imbalance are added up by path",
                 r->summary.bypassed);
    trk_buf_printf(&r->out,
                   "# Values exclude callees and include sub-properties. Zero rows are left out.\n"
                   "property\tcall path\trank\tthread\t%s\n",
                   r->counts ? "count" : "seconds");
    for (size_t i = 0; i < w->order.count; i++) {
        const trk_property *property = &w->properties.items[w->order.items[i]];
        if ((property->unit != TRK_UNIT_SECONDS) != r->counts)
            continue;
        for (uint32_t path = 0; path < w->paths.count && st == TRK_OK; path++) {
            if (!trk_row_load(&r->summary.row, w->order.items[i], path))
                continue;
            label.len = 0;
            trk_buf_printf(&label, "%s\t", property->name);
            add_path(w, path, &label);
            st = label.failed ? trk_fail_memory(err) : add_cells(r, &label, order, err);
        }
    }
    trk_buf_free(&label);
    free(order);
    return st;
}
