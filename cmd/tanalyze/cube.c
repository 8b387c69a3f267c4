/* CUBE 3, the XML that the Cube browser and its tools read. */
#include <inttypes.h>
#include <stdio.h>

#include "cmd/tanalyze/report.h"
#include "lib/base/number.h"
#include "lib/base/utf8.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"

static void add_element(trk_buf *out, const char *tag, const char *text)
{
    trk_buf_printf(out, "<%s>", tag);
    trk_buf_xml(out, text);
    trk_buf_printf(out, "</%s>\n", tag);
}

/* Before an element of a tree at this depth, or with 0 after the last. */
static void close_elements(trk_buf *out, const char *tag, uint32_t *open, uint32_t depth)
{
    for (; *open > depth; --*open)
        trk_buf_printf(out, "</%s>\n", tag);
    ++*open;
}

static void add_metrics(report *r)
{
    const trk_waits *w = r->w;
    trk_buf *out = &r->out;
    uint32_t open = 0;

    trk_buf_text(out, "<metrics>\n");
    for (size_t i = 0; i < w->order.count; i++) {
        const trk_property *p = &w->properties.items[w->order.items[i]];
        bool seconds = p->unit == TRK_UNIT_SECONDS;
        close_elements(out, "metric", &open, p->depth);
        trk_buf_printf(out, "<metric id=\"%zu\">\n", i);
        add_element(out, "disp_name", p->title);
        add_element(out, "uniq_name", p->name);
        add_element(out, "dtype", seconds ? "FLOAT" : "INTEGER");
        add_element(out, "uom", seconds ? "sec" : p->unit == TRK_UNIT_BYTES ? "bytes" : "occ");
        add_element(out, "url", "");
        add_element(out, "descr", p->advice ? p->advice : p->title);
    }
    close_elements(out, "metric", &open, 0);
    trk_buf_text(out, "</metrics>\n");
}

static void add_program(report *r)
{
    const trk_waits *w = r->w;
    trk_buf *out = &r->out;
    uint32_t open = 0;

    trk_buf_text(out, "<program>\n");
    for (size_t i = 0; i < w->regions.count; i++) {
        const trk_waits_region *region = &w->regions.items[i];
        trk_buf_printf(out, "<region id=\"%zu\" mod=\"", i);
        trk_buf_xml(out, region->file);
        trk_buf_printf(out, "\" begin=\"%" PRId64 "\" end=\"%" PRId64 "\">\n",
                       region->begin ? (int64_t)region->begin : -1,
                       region->end ? (int64_t)region->end : -1);
        add_element(out, "name", region->name);
        add_element(out, "url", "");
        add_element(out, "descr", region->mpi ? "MPI" : region->openmp ? "OMP" : "USR");
        trk_buf_text(out, "</region>\n");
    }
    for (size_t i = 0; i < w->paths.count; i++) {
        close_elements(out, "cnode", &open, w->tree.nodes.items[i].depth);
        trk_buf_printf(out, "<cnode id=\"%zu\" calleeId=\"%" PRIu32 "\">\n", i,
                       w->tree.nodes.items[i].region);
    }
    close_elements(out, "cnode", &open, 0);
    trk_buf_text(out, "</program>\n");
}

static void open_resource(report *r, const char *tag, size_t id, const char *name)
{
    trk_buf_printf(&r->out, "<%s Id=\"%zu\">\n", tag, id);
    add_element(&r->out, "name", name && *name ? name : tag);
}

/* Appends its locations to the columns of the rows. */
static void add_process(report *r, size_t id, trk_process_on_node at, trk_u32_vec *columns)
{
    const trk_defs *defs = r->w->defs;
    const trk_process *p = &defs->ranks->processes[at.process];

    open_resource(r, "process", id, trk_defs_name(defs, TRK_LOCATION_GROUPS, p->group));
    trk_buf_printf(&r->out, "<rank>%" PRIu64 "</rank>\n", at.rank);
    for (uint32_t thread = 0; thread < p->count; thread++) {
        uint32_t location = trk_plain_thread(defs, at.process, thread);
        open_resource(r, "thread", columns->count, trk_defs_name(defs, TRK_LOCATIONS, location));
        trk_buf_printf(&r->out, "<rank>%" PRIu32 "</rank>\n</thread>\n", thread);
        r->out.failed |= !trk_vec_push(columns, location);
    }
    trk_buf_text(&r->out, "</process>\n");
}

static void add_system(report *r, trk_u32_vec *columns)
{
    const trk_defs *defs = r->w->defs;
    const trk_process_on_node *processes = r->summary.processes;
    const trk_def *node =
        trk_defs_get(defs, TRK_NODES, defs->ranks->process_count ? processes->node : TRK_NONE);
    size_t count = defs->ranks->process_count, nodes = 0;

    trk_buf_text(&r->out, "<system>\n");
    open_resource(r, "machine", 0,
                  node ? trk_defs_name(defs, TRK_NODES, node->words[TRK_NODE_PARENT]) : NULL);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || processes[i].node != processes[i - 1].node)
            open_resource(r, "node", nodes++, trk_defs_name(defs, TRK_NODES, processes[i].node));
        add_process(r, i, processes[i], columns);
        if (i + 1 == count || processes[i].node != processes[i + 1].node)
            trk_buf_text(&r->out, "</node>\n");
    }
    trk_buf_text(&r->out, "</machine>\n</system>\n");
}

/* A row needs a line for every location, and most lines of a long one repeat the line before. */
static void add_row(report *r, const trk_u32_vec *columns, int digits)
{
    char line[TRK_NUMBER_MAX];
    double last = -1;
    size_t len = 0;

    for (size_t i = 0; i < columns->count; i++) {
        double value = trk_row_value(&r->summary.row, columns->items[i]);
        if (value != last)
            len = (size_t)snprintf(line, sizeof line, "%.*g\n", digits, value);
        trk_buf_add(&r->out, line, len);
        last = value;
    }
}

static trk_status add_matrix(report *r, size_t id, const trk_u32_vec *columns, trk_error *err)
{
    const trk_waits *w = r->w;
    uint32_t property = w->order.items[id];
    int digits = w->properties.items[property].unit == TRK_UNIT_SECONDS ? 12 : 20;

    trk_buf_printf(&r->out, "<matrix metricId=\"%zu\">\n", id);
    for (uint32_t path = 0; path < w->paths.count; path++) {
        if (!trk_row_load(&r->summary.row, property, path))
            continue;
        trk_buf_printf(&r->out, "<row cnodeId=\"%" PRIu32 "\">\n", path);
        add_row(r, columns, digits);
        trk_buf_text(&r->out, "</row>\n");
        TRK_TRY(report_flush(r, err));
    }
    trk_buf_text(&r->out, "</matrix>\n");
    return TRK_OK;
}

trk_status report_cube(report *r, trk_error *err)
{
    trk_u32_vec columns = { 0 };
    trk_status st = TRK_OK;

    trk_buf_text(&r->out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<cube version=\"3.0\">\n"
                          "<attr key=\"CUBE_CT_AGGR\" value=\"SUM\"/>\n"
                          "<doc>\n<mirrors>\n</mirrors>\n</doc>\n");
    add_metrics(r);
    add_program(r);
    add_system(r, &columns);
    trk_buf_text(&r->out, "<severity>\n");
    for (size_t i = 0; i < r->w->order.count && st == TRK_OK; i++)
        if (r->summary.totals[r->w->order.items[i]] > 0)
            st = add_matrix(r, i, &columns, err);
    trk_buf_text(&r->out, "</severity>\n</cube>\n");
    trk_vec_free(&columns);
    return st;
}
