/* One page with the three trees. Its data is the json report, the tree of locations, and cells. */
#include <inttypes.h>
#include <stdio.h>

#include "cmd/tanalyze/report.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"

/* Past this many cells, neighbouring ranks share a column, so that a browser still copes. */
enum { MOST_CELLS = 2000000 };

static const char page[] = {
#include "cmd/tanalyze/page.html.inc"
    0
};
static const char style[] = {
#include "cmd/tanalyze/page.css.inc"
    0
};
/* Each file uses those before it. */
static const char script[] = {
#include "cmd/tanalyze/data.js.inc"
    '\n',
#include "cmd/tanalyze/trees.js.inc"
    '\n',
#include "cmd/tanalyze/page.js.inc"
    0
};

typedef struct {
    report *r;
    trk_json json;
    trk_row_columns columns;
    char name[64]; /* of an entry that goes by its number */
} page_data;

/* An entry is [depth, name, column], where the column is null for one with children. Returns the
 * column. */
static uint32_t add_entry(page_data *d, uint64_t depth, const char *name, bool has_children)
{
    uint32_t column = has_children ? TRK_NONE : d->columns.count++;

    trk_json_open(&d->json, NULL, '[');
    trk_json_u64(&d->json, NULL, depth);
    trk_json_text(&d->json, NULL, name);
    trk_json_index(&d->json, NULL, column);
    trk_json_close(&d->json, ']');
    return column;
}

static void add_process(page_data *d, trk_process_on_node at, uint64_t depth)
{
    const trk_defs *defs = d->r->w->defs;
    const trk_process *process = &defs->ranks->processes[at.process];

    if (process->count == 0)
        return;
    snprintf(d->name, sizeof d->name, "Rank %" PRIu64, at.rank);
    d->columns.of[process->master] = add_entry(d, depth, d->name, process->count > 1);
    for (uint32_t thread = 0; process->count > 1 && thread < process->count; thread++) {
        uint32_t location = trk_plain_thread(defs, at.process, thread);
        const char *name = trk_name_or_empty(defs, TRK_LOCATIONS, location);
        snprintf(d->name, sizeof d->name, "Thread %" PRIu32, thread);
        d->columns.of[location] = add_entry(d, depth + 1, *name ? name : d->name, false);
    }
}

static void add_nodes(page_data *d)
{
    const trk_defs *defs = d->r->w->defs;
    const trk_process_on_node *processes = d->r->summary.processes;
    size_t count = defs->ranks->process_count;
    bool several = count && processes[0].node != processes[count - 1].node;

    for (size_t i = 0; i < count; i++) {
        const char *node = trk_defs_name(defs, TRK_NODES, processes[i].node);
        if (several && (i == 0 || processes[i].node != processes[i - 1].node))
            add_entry(d, 1, node ? node : "Unknown node", true);
        add_process(d, processes[i], several ? 2 : 1);
    }
}

static void add_rank_ranges(page_data *d, size_t most)
{
    const trk_waits *w = d->r->w;
    uint64_t last = 0;

    for (uint32_t l = 0; l < w->locations; l++)
        last = TRK_MAX(last, w->rank[l]);

    uint64_t width = last / most + 1;
    for (uint32_t l = 0; l < w->locations; l++)
        d->columns.of[l] = (uint32_t)(w->rank[l] / width);
    for (uint64_t first = 0; first <= last; first += width) {
        if (width > 1)
            snprintf(d->name, sizeof d->name, "Ranks %" PRIu64 "-%" PRIu64, first,
                     TRK_MIN(first + width - 1, last));
        else
            snprintf(d->name, sizeof d->name, "Rank %" PRIu64, first);
        add_entry(d, 1, d->name, false);
    }
}

static void add_system(page_data *d)
{
    size_t most = TRK_MAX(MOST_CELLS / (d->r->summary.rows + 1), 1);

    trk_json_open(&d->json, "system", '[');
    add_entry(d, 0, "All locations", true);
    if (d->r->w->locations <= most)
        add_nodes(d);
    else
        add_rank_ranges(d, most);
    trk_json_close(&d->json, ']');
}

static void spell_row(page_data *d, trk_buf *text)
{
    trk_json json = { .out = text };

    trk_row_add_up_columns(&d->r->summary.row, &d->columns);
    text->len = 0;
    trk_json_open(&json, NULL, '[');
    for (uint32_t i = 0; i < d->columns.count; i++)
        if (d->columns.items[i].sum == 0)
            trk_json_u64(&json, NULL, 0);
        else
            trk_buf_printf(trk_json_item(&json, NULL), "%.9g", d->columns.items[i].sum);
    trk_json_close(&json, ']');
}

/* A category's row is often that of its parent, so "cells" refers to "rows" by number. */
static void add_cells(page_data *d)
{
    const trk_waits *w = d->r->w;
    trk_json *json = &d->json;
    trk_intern rows = { 0 };
    trk_buf text = { 0 };

    trk_json_open(json, "cells", '{');
    for (uint32_t property = 0; property < w->properties.count; property++) {
        trk_json_open(json, w->properties.items[property].name, '[');
        for (uint32_t path = 0; path < w->paths.count && !json->out->failed; path++) {
            if (!trk_row_load(&d->r->summary.row, property, path))
                continue;
            spell_row(d, &text);
            uint32_t row = text.failed ? TRK_NONE : trk_intern_add(&rows, text.data, text.len);
            trk_json_open(json, NULL, '[');
            trk_json_u64(json, NULL, path);
            trk_json_u64(json, NULL, row);
            trk_json_close(json, ']');
            json->out->failed |= row == TRK_NONE;
        }
        trk_json_close(json, ']');
    }
    trk_json_close(json, '}');
    trk_json_open(json, "rows", '[');
    for (size_t i = 0; i < rows.keys.count; i++)
        trk_buf_text(trk_json_item(json, NULL), rows.keys.items[i].bytes);
    trk_json_close(json, ']');
    trk_intern_free(&rows);
    trk_buf_free(&text);
}

static void add_data(report *r, trk_buf *out)
{
    page_data d = { r,
                    { .out = out },
                    .columns = { .of = trk_zeroed(r->w->locations, sizeof(uint32_t)) } };

    trk_json_open(&d.json, NULL, '{');
    report_add_json_summary(r, &d.json);
    trk_json_open(&d.json, "meanings", '{');
    for (trk_warning warning = 0; warning < TRK_WARNING_COUNT; warning++) {
        trk_buf text = { 0 };
        trk_waits_describe_warning(r->w, warning, &text);
        trk_json_text(&d.json, trk_warning_texts[warning].name, trk_buf_string(&text));
        out->failed |= text.failed;
        trk_buf_free(&text);
    }
    trk_json_close(&d.json, '}');
    if (d.columns.of)
        add_system(&d);
    if (d.columns.of && trk_row_columns_init(&d.columns, r->w))
        add_cells(&d);
    else
        out->failed = true;
    trk_json_close(&d.json, '}');
    free(d.columns.items);
    free(d.columns.of);
}

/* JSON has "<" only in strings, where its escape keeps a name from ending the element. */
trk_status report_html(report *r, trk_error *err)
{
    trk_buf data = { 0 };
    trk_status st = TRK_OK;

    add_data(r, &data);
    r->out.failed |= data.failed;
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
