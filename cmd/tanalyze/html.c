/* One page with the three trees. Its data is the json report, the tree of locations, and cells. */
#include <inttypes.h>

#include "cmd/tanalyze/report.h"
#include "lib/base/json.h"
#include "lib/model/ranks.h"

/* Past this many cells, neighbouring ranks share a column, so that a browser still copes. */
enum { MOST_CELLS = 2000000 };

static const char page[] = {
#include "cmd/tanalyze/page.html.inc"
    , 0
};
static const char style[] = {
#include "cmd/tanalyze/page.css.inc"
    , 0
};
static const char script[] = {
#include "cmd/tanalyze/page.js.inc"
    , 0
};

typedef struct {
    uint32_t *of; /* by location */
    uint32_t count;
} column_map;

/* An entry is [depth, name, column], where the column is -1 for one with children. */
static void add_entry(report *r, int depth, trk_buf *name, int64_t column)
{
    trk_buf_printf(&r->out, ",\n[%d,", depth);
    trk_json_string(&r->out, trk_buf_string(name));
    trk_buf_printf(&r->out, ",%" PRId64 "]", column);
    r->out.failed |= name->failed;
    name->len = 0;
}

static void add_process(report *r, placement place, int depth, trk_buf *name, column_map *columns)
{
    const trk_defs *defs = r->w->defs;
    uint32_t threads = defs->ranks->processes[place.process].count;

    trk_buf_printf(name, "Rank %" PRIu32, place.rank);
    if (threads > 1)
        add_entry(r, depth++, name, -1);
    for (uint32_t thread = 0; thread < threads; thread++) {
        uint32_t location = report_thread(r, place.process, thread);
        const char *own = trk_defs_name(defs, TRK_LOCATIONS, location);
        if (threads > 1 && own && *own)
            trk_buf_text(name, own);
        else if (threads > 1)
            trk_buf_printf(name, "Thread %" PRIu32, thread);
        add_entry(r, depth, name, columns->of[location] = columns->count++);
    }
}

static void add_nodes(report *r, const placement *places, trk_buf *name, column_map *columns)
{
    const trk_defs *defs = r->w->defs;
    size_t count = defs->ranks->process_count;
    bool several = count && places[0].node != places[count - 1].node;

    for (size_t i = 0; i < count; i++) {
        if (several && (i == 0 || places[i].node != places[i - 1].node)) {
            const char *node = trk_defs_name(defs, TRK_NODES, places[i].node);
            trk_buf_text(name, node ? node : "Unknown node");
            add_entry(r, 1, name, -1);
        }
        add_process(r, places[i], 1 + several, name, columns);
    }
}

static void add_rank_ranges(report *r, size_t most, trk_buf *name, column_map *columns)
{
    const trk_waits *w = r->w;
    uint32_t last = 0;

    for (uint32_t l = 0; l < w->locations; l++)
        last = TRK_MAX(last, w->rank[l]);

    uint64_t width = last / most + (uint64_t)1;
    for (uint32_t l = 0; l < w->locations; l++)
        columns->of[l] = (uint32_t)(w->rank[l] / width);
    for (uint64_t first = 0; first <= last; first += width) {
        trk_buf_printf(name, "Rank%s %" PRIu64, width > 1 ? "s" : "", first);
        if (width > 1)
            trk_buf_printf(name, "-%" PRIu64, TRK_MIN(first + width - 1, last));
        add_entry(r, 1, name, columns->count++);
    }
}

static void add_system(report *r, const placement *places, column_map *columns)
{
    size_t most = TRK_MAX(MOST_CELLS / (r->rows + 1), 1);
    trk_buf name = { 0 };

    trk_buf_text(&r->out, ",\n\"system\": [\n[0,\"All locations\",-1]");
    if (r->w->locations <= most)
        add_nodes(r, places, &name, columns);
    else
        add_rank_ranges(r, most, &name, columns);
    trk_buf_char(&r->out, ']');
    trk_buf_free(&name);
}

static void spell_row(report *r, const column_map *columns, double *sums, trk_buf *text)
{
    memset(sums, 0, columns->count * sizeof *sums);
    for (uint32_t l = 0; l < r->w->locations; l++)
        sums[columns->of[l]] += r->row.values[l];
    text->len = 0;
    for (uint32_t i = 0; i < columns->count; i++)
        trk_buf_printf(text, "%s%.9g", i ? "," : "", sums[i]);
}

/* A category's row is often that of its parent, so "cells" refers to "rows" by number. */
static void add_cells(report *r, const column_map *columns, double *sums)
{
    const trk_waits *w = r->w;
    trk_intern rows = { 0 };
    trk_buf text = { 0 };

    trk_buf_text(&r->out, ",\n\"cells\": {");
    for (uint32_t property = 0; property < w->properties.count; property++) {
        const char *before = "";
        trk_buf_printf(&r->out, "%s\n\"%s\": [", property ? "," : "",
                       w->properties.items[property].name);
        for (uint32_t path = 0; path < w->paths.count && !r->out.failed; path++) {
            if (!trk_row_load(&r->row, w, property, path))
                continue;
            spell_row(r, columns, sums, &text);
            uint32_t row = text.failed ? TRK_NONE : trk_intern_add(&rows, text.data, text.len);
            trk_buf_printf(&r->out, "%s[%" PRIu32 ",%" PRIu32 "]", before, path, row);
            r->out.failed |= row == TRK_NONE;
            before = ",";
        }
        trk_buf_char(&r->out, ']');
    }
    trk_buf_text(&r->out, "},\n\"rows\": [");
    for (size_t i = 0; i < rows.keys.count; i++)
        trk_buf_printf(&r->out, "%s\n[%s]", i ? "," : "", rows.keys.items[i].bytes);
    trk_buf_char(&r->out, ']');
    trk_intern_free(&rows);
    trk_buf_free(&text);
}

static void add_data(report *r)
{
    const placement *places = report_placements(r);
    column_map columns = { trk_zeroed(r->w->locations, sizeof *columns.of), 0 };
    double *sums = NULL;

    trk_buf_char(&r->out, '{');
    report_add_json_summary(r);
    trk_buf_text(&r->out, ",\n\"meanings\": {");
    for (size_t i = 0; i < TRK_DOUBT_COUNT; i++)
        trk_buf_printf(&r->out, "%s\"%s\": \"%s\"", i ? ", " : "", trk_doubt_texts[i].name,
                       trk_doubt_texts[i].meaning);
    trk_buf_char(&r->out, '}');
    if (places && columns.of) {
        add_system(r, places, &columns);
        sums = trk_zeroed(columns.count, sizeof *sums);
    }
    if (sums)
        add_cells(r, &columns, sums);
    r->out.failed |= !sums;
    trk_buf_char(&r->out, '}');
    free(sums);
    free(columns.of);
}

/* JSON has "<" only in strings, where its escape keeps a name from ending the element. */
trk_status report_html(report *r, trk_error *err)
{
    trk_status st = TRK_OK;

    add_data(r);

    trk_buf data = r->out;
    r->out = (trk_buf){ .failed = data.failed };
    trk_buf_printf(&r->out, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">",
                   page, style);
    for (size_t i = 0; i < data.len && st == TRK_OK; i++) {
        if (data.data[i] == '<')
            trk_buf_text(&r->out, "\\u003c");
        else
            trk_buf_char(&r->out, data.data[i]);
        st = report_flush(r, err);
    }
    trk_buf_printf(&r->out, "</script>\n<script>\n%s</script>\n", script);
    trk_buf_free(&data);
    return st;
}
