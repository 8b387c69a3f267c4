#include "cmd/tview/svg.h"

#include <inttypes.h>
#include <math.h>

#include "cmd/tview/svg_text.h"

/* In pixels. */
enum {
    MARGIN = 12,
    AXIS_HEIGHT = 28,
    TALLEST_ROW = 40,
    TALLEST_PLOT = 720,
    THINNEST_LANE = 2,
    THINNEST_ROW_WITH_ARROWS = 4,
    LINE_HEIGHT = 14,
    NARROWEST_NAMES = 80, /* for the headings of the legend */
    WIDEST_NAMES = 160,
    NARROWEST_NAMED_CALL = 44,
};

typedef struct {
    const trk_scene *scene;
    const tview_paint *paints;
    trk_viewport part;
    double page_width, left, width, height; /* the last three of the plot */
    double row_height;
    trk_buf out;
} picture;

static double x_of(const picture *p, uint64_t time)
{
    double ticks =
        time < p->part.from ? -(double)(p->part.from - time) : (double)(time - p->part.from);

    return p->left + ticks / (double)(p->part.to - p->part.from) * p->width;
}

static double y_of(const picture *p, double row)
{
    return AXIS_HEIGHT + (row - p->part.row) * p->row_height;
}

/* The least power of two of rows that are so many pixels high. */
static uint32_t rows_to_fill(const picture *p, double pixels)
{
    uint32_t rows = 1;

    while (rows * p->row_height < pixels)
        rows *= 2;
    return rows;
}

static const char *row_name(const picture *p, uint32_t row, bool as_process, trk_spare_name *spare)
{
    return (as_process ? trk_scene_process_name
                       : trk_scene_location_name)(p->scene, p->scene->rows[row].location, spare);
}

static void lay_out(picture *p)
{
    trk_spare_name spare;
    double widest = NARROWEST_NAMES;

    for (uint32_t row = p->part.row; row < p->part.row + p->part.rows; row++) {
        const char *name = row_name(p, row, p->scene->rows[row].leads, &spare);
        widest = fmax(widest, tview_text_width(name));
    }
    p->left = round(2 * MARGIN + fmin(widest, WIDEST_NAMES));
    p->width = p->page_width - p->left - MARGIN;
    p->row_height = TRK_MIN((double)TALLEST_PLOT / TRK_MAX(p->part.rows, 1), TALLEST_ROW);
    if (p->row_height >= THINNEST_ROW_WITH_ARROWS)
        p->row_height = floor(p->row_height);
    p->height = p->row_height * p->part.rows;
}

static void add_axis(picture *p)
{
    static const char *const units[] = { "s", "ms", u8"\u00b5s", "ns", "ps" };
    double tick = 1 / (double)p->scene->defs->clock.resolution; /* in the unit */
    size_t unit = 0;

    for (; (double)p->part.to * tick < 1 && unit + 1 < TRK_COUNT(units); unit++)
        tick *= 1000;

    double from = (double)p->part.from * tick, length = (double)(p->part.to - p->part.from) * tick;
    double room = 80 + tview_text_width("0") * log10((from + length) / length);
    double least = TRK_MAX(length * room / p->width, tick), decade = pow(10, floor(log10(least)));
    double step = decade * (least <= decade       ? 1
                            : least <= 2 * decade ? 2
                            : least <= 5 * decade ? 5
                                                  : 10);
    int decimals = (int)TRK_CLAMP(ceil(-log10(step) - 1e-9), 0, 20);

    trk_buf_printf(&p->out, "<g text-anchor=\"middle\" fill=\"#%06x\">\n", TVIEW_FAINT);
    for (int n = 0; n * room <= p->width; n++) {
        double time = (ceil(from / step - 1e-9) + n) * step;
        double x = p->left + (time - from) / length * p->width;
        if (x > p->page_width - room / 3)
            break;
        trk_buf_printf(&p->out,
                       "<path d=\"M%.0f %dh1v4h-1z\"/><text x=\"%.0f\" y=\"%d\">%.*f %s</text>\n",
                       x, AXIS_HEIGHT - 5, x, AXIS_HEIGHT - 9, decimals, fabs(time), units[unit]);
    }
    trk_buf_text(&p->out, "</g>\n");
}

static void add_row_names(picture *p)
{
    uint32_t step = rows_to_fill(p, LINE_HEIGHT);
    trk_spare_name spare;

    trk_buf_text(&p->out, "<g text-anchor=\"end\">\n");
    for (uint32_t row = p->part.row; row < p->part.row + p->part.rows; row += step) {
        bool as_process = step > 1 || p->scene->rows[row].leads;
        tview_add_label(&p->out, p->left - 8, y_of(p, row + 0.5),
                        as_process ? TVIEW_INK : TVIEW_FAINT, row_name(p, row, as_process, &spare),
                        WIDEST_NAMES);
    }
    trk_buf_text(&p->out, "</g>\n");
}

static int by_look(const void *left, const void *right)
{
    const trk_tile_run *a = left, *b = right;

    TRK_ORDER_BY(a->region, b->region);
    TRK_ORDER_BY(a->opacity, b->opacity);
    TRK_ORDER_BY(a->lane, b->lane);
    TRK_ORDER_BY(a->first, b->first);
    return 0;
}

static uint64_t time_of_bin(trk_bins bins, uint32_t bin)
{
    return (bins.first + bin) << bins.level;
}

/* Adds one path for the runs from this one on that look the same, and returns where they end. A
 * run is a stroke as thick as its lane, which takes the fewest bytes. */
static const trk_tile_run *add_path(picture *p, const trk_tile_run *first, const trk_tile_run *end)
{
    const trk_tile_run *run = first;

    trk_buf_printf(&p->out, "<path stroke=\"#%06x\"", p->paints[run->region].fill);
    if (run->opacity < 100)
        trk_buf_printf(&p->out, " stroke-opacity=\"%g\"", run->opacity / 100.0);
    trk_buf_text(&p->out, " d=\"");
    for (; run < end && run->region == first->region && run->opacity == first->opacity; run++) {
        if (run > first && run[-1].lane == run->lane)
            trk_buf_printf(&p->out, "m%" PRIu32 " 0", run->first - run[-1].first - run[-1].bins);
        else
            trk_buf_printf(&p->out, "M%" PRIu32 " %" PRIu32, run->first, run->lane);
        trk_buf_printf(&p->out, "h%" PRIu32, run->bins);
    }
    trk_buf_text(&p->out, "\"><title>");
    tview_add_text(&p->out, trk_scene_region_name(p->scene, first->region), INFINITY);
    trk_buf_text(&p->out, "</title></path>\n");
    return run;
}

static void add_calls(picture *p, const trk_tile *tile, uint32_t step)
{
    const trk_tile_run *run = tile->runs.items, *end = run + tile->runs.count;
    double ticks = (double)(p->part.to - p->part.from);

    trk_buf_printf(&p->out,
                   "<g transform=\"matrix(%.7g 0 0 %.7g %.2f %.2f)\" fill=\"none\" "
                   "shape-rendering=\"crispEdges\">\n",
                   ldexp(p->width / ticks, (int)tile->bins.level), step * p->row_height,
                   x_of(p, time_of_bin(tile->bins, 0)), y_of(p, p->part.row + step / 2.0));
    while (run < end && run->region != TRK_NONE)
        run = add_path(p, run, end);
    trk_buf_text(&p->out, "</g>\n");
}

/* The gap between two processes is wider than that between two threads. */
static void add_gaps(picture *p)
{
    double wide = round(TRK_CLAMP(p->row_height / 8, 1, 6)), narrow = p->row_height >= 8;

    for (uint32_t row = p->part.row + 1; row < p->part.row + p->part.rows; row++) {
        double gap = p->scene->rows[row].leads ? wide : narrow;
        if (gap > 0)
            tview_add_box(&p->out, p->left, floor(y_of(p, row) - gap / 2), p->width, gap,
                          TVIEW_PAPER);
    }
}

static void add_region_names(picture *p, const trk_tile *tile)
{
    trk_buf_text(&p->out, "<g text-anchor=\"middle\">\n");
    for (size_t i = 0; i < tile->runs.count; i++) {
        const trk_tile_run *run = &tile->runs.items[i];
        double left = TRK_MAX(x_of(p, time_of_bin(tile->bins, run->first)), p->left);
        double right =
            TRK_MIN(x_of(p, time_of_bin(tile->bins, run->first + run->bins)), p->left + p->width);
        double room = right - left - 6;
        if (run->region != TRK_NONE && room >= NARROWEST_NAMED_CALL)
            tview_add_label(&p->out, (left + right) / 2, y_of(p, p->part.row + run->lane + 0.5),
                            p->paints[run->region].ink,
                            tview_fitting_name(p->scene, run->region, room), room);
    }
    trk_buf_text(&p->out, "</g>\n");
}

static void add_arrows(picture *p, const trk_arrows *arrows)
{
    double head = TRK_CLAMP(p->row_height / 2, 3, 7);

    trk_buf_printf(&p->out, "<g stroke=\"#%06x\" fill=\"#%06x\" opacity=\"%.2f\">\n", TVIEW_INK,
                   TVIEW_INK, arrows->opacity);
    for (size_t i = 0; i < arrows->messages.count; i++) {
        const trk_view_message *m = &arrows->messages.items[i];
        double x = x_of(p, m->received), y = y_of(p, m->receiver + 0.5);
        double dx = x_of(p, m->sent) - x, dy = y_of(p, m->sender + 0.5) - y, back = atan2(dy, dx);
        trk_buf_printf(&p->out, "<path d=\"M%.1f %.1fl%.1f %.1fM%.1f %.1f", x, y, dx, dy, x, y);
        for (int side = -1; side <= 1; side += 2)
            trk_buf_printf(&p->out, "L%.1f %.1f", x + head * cos(back + 0.3 * side),
                           y + head * sin(back + 0.3 * side));
        trk_buf_text(&p->out, "z\"/>\n");
    }
    trk_buf_text(&p->out, "</g>\n");
}

/* Says what the picture leaves out, and returns the bottom of that line. */
static double add_remarks(picture *p, uint32_t step, const trk_arrows *arrows, double y)
{
    if (step == 1 && !arrows->thinned)
        return y;
    trk_buf_printf(&p->out, "<text x=\"%.0f\" y=\"%.0f\" fill=\"#%06x\">", p->left, y + 13,
                   TVIEW_FAINT);
    if (step > 1)
        trk_buf_printf(&p->out, "one row in %" PRIu32 " is drawn", step);
    else
        trk_buf_printf(&p->out, "%zu of about %" PRIu64 " messages are drawn",
                       arrows->messages.count, arrows->total);
    trk_buf_text(&p->out, "</text>\n");
    return y + LINE_HEIGHT + 4;
}

/* Returns the height of it all. */
static double add_content(picture *p, trk_tile *tile, uint32_t step, const trk_arrows *arrows)
{
    if (tile->runs.count)
        qsort(tile->runs.items, tile->runs.count, sizeof *tile->runs.items, by_look);
    add_axis(p);
    add_row_names(p);
    trk_buf_printf(
        &p->out,
        "<clipPath id=\"plot\"><rect x=\"%.0f\" y=\"%d\" width=\"%.0f\" height=\"%.0f\"/>"
        "</clipPath>\n<g clip-path=\"url(#plot)\">\n",
        p->left, AXIS_HEIGHT, p->width, p->height);
    tview_add_box(&p->out, p->left, AXIS_HEIGHT, p->width, p->height, TVIEW_IDLE);
    if (tile->runs.count)
        add_calls(p, tile, step);
    if (p->row_height >= 5)
        add_gaps(p);
    if (p->row_height >= LINE_HEIGHT)
        add_region_names(p, tile);
    add_arrows(p, arrows);
    trk_buf_text(&p->out, "</g>\n");

    double y = AXIS_HEIGHT + p->height + 8;
    y = tview_add_legend(&p->out, p->scene, p->paints, tile, p->left, p->page_width, y);
    return add_remarks(p, step, arrows, y) + 8;
}

trk_status tview_draw_svg(const trk_scene *scene, const tview_paint *paints, trk_viewport part,
                          uint32_t width, trk_buf *out, trk_error *err)
{
    picture p = { .scene = scene, .paints = paints, .part = part, .page_width = width };
    trk_tile tile;
    trk_arrows arrows = { 0 };

    lay_out(&p);

    uint32_t step = rows_to_fill(&p, THINNEST_LANE);
    trk_status st = trk_scene_tile(scene, part, step, (uint32_t)p.width, &tile, err);
    if (st == TRK_OK && p.row_height >= THINNEST_ROW_WITH_ARROWS)
        st = trk_scene_arrows(scene, part, &arrows, err);
    if (st == TRK_OK) {
        double height = add_content(&p, &tile, step, &arrows);
        trk_buf_printf(out,
                       "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%" PRIu32
                       "\" height=\"%.0f\" viewBox=\"0 0 %" PRIu32 " %.0f\" "
                       "font-family=\"Helvetica, Arial, sans-serif\" font-size=\"11\">\n"
                       "<rect width=\"100%%\" height=\"100%%\" fill=\"#%06x\"/>\n",
                       width, height, width, height, TVIEW_PAPER);
        trk_buf_add(out, p.out.data, p.out.len);
        trk_buf_text(out, "</svg>\n");
        st = p.out.failed || out->failed ? trk_fail_memory(err) : TRK_OK;
    }
    trk_vec_free(&tile.runs);
    trk_vec_free(&arrows.messages);
    trk_buf_free(&p.out);
    return st;
}
