/* A part of the timeline as an SVG picture, with its axis, names, messages and legend. */
#include <inttypes.h>
#include <math.h>

#include "cmd/tview/site.h"
#include "lib/base/utf8.h"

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
    ELLIPSIS_WIDTH = 11,
    LEGEND_LINE_HEIGHT = 18,
    WIDEST_LEGEND_NAME = 200,
};

typedef struct {
    trk_scene *scene;
    const tview_paint *paints;
    trk_viewport part;
    double page_width, left, width, height; /* the last three of the plot */
    double row_height;
    trk_buf out;
} picture;

static size_t letter_size(const char *at)
{
    return TRK_MAX(trk_utf8_length(at), 1);
}

static double letter_width(const char *at)
{
    if (letter_size(at) > 2)
        return 11;
    if (strchr("fijlrtI .,:;!()[]", *at))
        return 4;
    return (*at >= '@' && *at <= 'Z') || strchr("mw<>", *at) ? 8.3 : 6.8;
}

/* The viewer picks the font, so widths are those of a wide one. */
static double text_width(const char *text)
{
    double width = 0;

    for (; *text; text += letter_size(text))
        width += letter_width(text);
    return width;
}

/* Adds any bytes as XML text, cut short with an ellipsis if they need more than `room` pixels. */
static void add_text(trk_buf *out, const char *text, double room)
{
    bool fits = text_width(text) <= room;

    for (; *text; text += trk_buf_xml_char(out, text)) {
        room -= letter_width(text);
        if (!fits && room < ELLIPSIS_WIDTH) {
            trk_buf_text(out, u8"\u2026");
            return;
        }
    }
}

/* The same as an element, with its middle at the height y. */
static void add_label(trk_buf *out, double x, double y, uint32_t colour, const char *text,
                      double room)
{
    trk_buf_printf(out, "<text x=\"%.0f\" y=\"%.0f\" fill=\"#%06x\">", x, y + 4, colour);
    add_text(out, text, room);
    trk_buf_text(out, "</text>\n");
}

static void add_box(trk_buf *out, double x, double y, double width, double height, uint32_t colour)
{
    trk_buf_printf(out,
                   "<rect x=\"%.0f\" y=\"%.0f\" width=\"%.0f\" height=\"%.0f\" fill=\"#%06x\"/>\n",
                   x, y, width, height, colour);
}

static const char *fitting_name(const picture *p, uint32_t region, double room)
{
    const char *name = trk_scene_region_name(p->scene, region);

    return text_width(name) <= room ? name : p->paints[region].brief;
}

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
        widest = fmax(widest, text_width(name));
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
    double room = 80 + text_width("0") * log10((from + length) / length);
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
        add_label(&p->out, p->left - 8, y_of(p, row + 0.5), as_process ? TVIEW_INK : TVIEW_FAINT,
                  row_name(p, row, as_process, &spare), WIDEST_NAMES);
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
    add_text(&p->out, trk_scene_region_name(p->scene, first->region), INFINITY);
    trk_buf_text(&p->out, "</title></path>\n");
    return run;
}

static void add_calls(picture *p, const trk_tile *tile, uint32_t step)
{
    const trk_tile_run *run = p->scene->runs.items, *end = run + p->scene->runs.count;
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
            add_box(&p->out, p->left, floor(y_of(p, row) - gap / 2), p->width, gap, TVIEW_PAPER);
    }
}

static void add_region_names(picture *p, const trk_tile *tile)
{
    trk_buf_text(&p->out, "<g text-anchor=\"middle\">\n");
    for (size_t i = 0; i < p->scene->runs.count; i++) {
        const trk_tile_run *run = &p->scene->runs.items[i];
        double left = TRK_MAX(x_of(p, time_of_bin(tile->bins, run->first)), p->left);
        double right =
            TRK_MIN(x_of(p, time_of_bin(tile->bins, run->first + run->bins)), p->left + p->width);
        double room = right - left - 6;
        if (run->region != TRK_NONE && room >= NARROWEST_NAMED_CALL)
            add_label(&p->out, (left + right) / 2, y_of(p, p->part.row + run->lane + 0.5),
                      p->paints[run->region].ink, fitting_name(p, run->region, room), room);
    }
    trk_buf_text(&p->out, "</g>\n");
}

static void add_arrows(picture *p, const trk_arrows *arrows)
{
    double head = TRK_CLAMP(p->row_height / 2, 3, 7);

    trk_buf_printf(&p->out, "<g stroke=\"#%06x\" fill=\"#%06x\" opacity=\"%.2f\">\n", TVIEW_INK,
                   TVIEW_INK, arrows->opacity);
    for (size_t i = 0; i < p->scene->messages.count; i++) {
        const trk_view_message *m = &p->scene->messages.items[i];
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

typedef struct {
    uint64_t bins;
    uint32_t region;
    bool listed;
} legend_entry;

static int by_area(const void *left, const void *right)
{
    const legend_entry *a = left, *b = right;

    TRK_ORDER_BY(b->bins, a->bins);
    return (a->region > b->region) - (a->region < b->region);
}

/* The line of the group that the first entry is in. */
static void add_legend_line(picture *p, legend_entry *entry, const legend_entry *end, double y)
{
    const char *group = p->paints[entry->region].group;
    trk_buf *out = &p->out;
    double x = p->left;

    trk_buf_text(out, "<g text-anchor=\"end\" font-weight=\"bold\">");
    add_label(out, x - 8, y, TVIEW_INK, group, x);
    trk_buf_text(out, "</g>");
    for (; entry < end && entry->bins; entry++) {
        if (strcmp(p->paints[entry->region].group, group) != 0)
            continue;

        const char *name = fitting_name(p, entry->region, WIDEST_LEGEND_NAME);
        double width = 14 + TRK_MIN(text_width(name), WIDEST_LEGEND_NAME);
        if (x + width <= p->page_width) {
            add_box(out, x, y - 5, 10, 10, p->paints[entry->region].fill);
            add_label(out, x + 14, y, TVIEW_INK, name, WIDEST_LEGEND_NAME);
        }
        x += width + 12;
        entry->listed = true;
    }
}

/* Adds a line for each class of regions, from the height y on, and returns where they end. */
static double add_legend(picture *p, double y)
{
    trk_scene *scene = p->scene;
    legend_entry *entries = trk_arena_alloc(&scene->arena, scene->region_count * sizeof *entries);

    if (!entries) {
        p->out.failed = true;
        return y;
    }
    for (size_t i = 0; i < scene->runs.count; i++) {
        const trk_tile_run *run = &scene->runs.items[i];
        if (run->region != TRK_NONE) {
            entries[run->region].region = run->region;
            entries[run->region].bins += run->bins;
        }
    }
    qsort(entries, scene->region_count, sizeof *entries, by_area);

    const legend_entry *end = entries + scene->region_count;
    for (legend_entry *entry = entries; entry < end && entry->bins; entry++) {
        if (entry->listed)
            continue;
        add_legend_line(p, entry, end, y + LEGEND_LINE_HEIGHT / 2.0);
        y += LEGEND_LINE_HEIGHT;
    }
    return y;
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
                       p->scene->messages.count, arrows->total);
    trk_buf_text(&p->out, "</text>\n");
    return y + LINE_HEIGHT + 4;
}

/* Returns the height of it all. */
static double add_content(picture *p, const trk_tile *tile, uint32_t step, const trk_arrows *arrows)
{
    trk_vec_sort(&p->scene->runs, by_look);
    add_axis(p);
    add_row_names(p);
    trk_buf_printf(
        &p->out,
        "<clipPath id=\"plot\"><rect x=\"%.0f\" y=\"%d\" width=\"%.0f\" height=\"%.0f\"/>"
        "</clipPath>\n<g clip-path=\"url(#plot)\">\n",
        p->left, AXIS_HEIGHT, p->width, p->height);
    add_box(&p->out, p->left, AXIS_HEIGHT, p->width, p->height, TVIEW_IDLE);
    if (p->scene->runs.count)
        add_calls(p, tile, step);
    if (p->row_height >= 5)
        add_gaps(p);
    if (p->row_height >= LINE_HEIGHT)
        add_region_names(p, tile);
    add_arrows(p, arrows);
    trk_buf_text(&p->out, "</g>\n");

    return add_remarks(p, step, arrows, add_legend(p, AXIS_HEIGHT + p->height + 8)) + 8;
}

trk_status tview_answer_picture(const tview_site *site, const tview_question *question,
                                trk_json *json, trk_error *err)
{
    picture p = { site->scene, site->paints, question->part, .page_width = question->width };
    trk_tile tile;
    trk_arrows arrows = { 0 };

    lay_out(&p);

    uint32_t step = rows_to_fill(&p, THINNEST_LANE);
    TRK_TRY(trk_scene_tile(p.scene, p.part, step, (uint32_t)p.width, &tile, err));
    p.scene->messages.count = 0;
    if (p.row_height >= THINNEST_ROW_WITH_ARROWS)
        TRK_TRY(trk_scene_arrows(p.scene, p.part, &arrows, err));

    double height = add_content(&p, &tile, step, &arrows);
    trk_buf_printf(json->out,
                   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
                   "viewBox=\"0 0 %.0f %.0f\" "
                   "font-family=\"Helvetica, Arial, sans-serif\" font-size=\"11\">\n"
                   "<rect width=\"100%%\" height=\"100%%\" fill=\"#%06x\"/>\n",
                   p.page_width, height, p.page_width, height, TVIEW_PAPER);
    trk_buf_add(json->out, p.out.data, p.out.len);
    trk_buf_text(json->out, "</svg>\n");
    json->out->failed |= p.out.failed;
    trk_buf_free(&p.out);
    return TRK_OK;
}
