/* A part of the timeline as an SVG picture, with its axis, names, messages and legend. */
#include "cmd/tview/svg.h"

/* In pixels. */
enum {
    TALLEST_ROW = 40,
    TALLEST_PLOT = 720,
    THINNEST_LANE = 2,
    NARROWEST_NAMES = 80, /* for the headings of the legend */
    WIDEST_NAMES = 240,
    LEGEND_LINE_HEIGHT = 18,
    WIDEST_LEGEND_NAME = 200,
};

/* The least power of two of rows that are so many pixels high. */
static uint32_t rows_to_fill(const picture *p, double pixels)
{
    uint32_t rows = 1;

    while (rows * p->row_height < pixels)
        rows *= 2;
    return rows;
}

static const char *row_name(const picture *p, uint32_t row)
{
    return p->scene->labels[p->scene->rows[row].location];
}

static void lay_out(picture *p)
{
    double widest = NARROWEST_NAMES;

    for (uint32_t row = p->part.row; row < p->part.row + p->part.rows; row++)
        widest = fmax(widest, svg_text_width(row_name(p, row)));
    widest = fmin(widest, p->page_width / 3);
    p->left = round(2 * MARGIN + fmin(widest, WIDEST_NAMES));
    p->width = p->page_width - p->left - MARGIN;
    p->row_height = TRK_MIN((double)TALLEST_PLOT / TRK_MAX(p->part.rows, 1), TALLEST_ROW);
    if (p->row_height >= THINNEST_ROW_WITH_ARROWS)
        p->row_height = floor(p->row_height);
    p->height = p->row_height * p->part.rows;
    p->step = rows_to_fill(p, THINNEST_LANE);
}

static void add_axis(picture *p)
{
    static const char *const units[] = { "s", "ms", u8"\u00b5s", "ns", "ps" };
    double tick = 1 / (double)p->scene->defs->clock.resolution; /* in the unit */
    size_t unit = 0;

    for (; (double)p->part.to * tick < 1 && unit + 1 < TRK_COUNT(units); unit++)
        tick *= 1000;

    double from = (double)p->part.from * tick, length = (double)(p->part.to - p->part.from) * tick;
    double room = 80 + svg_text_width("0") * log10((from + length) / length);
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

    trk_buf_text(&p->out, "<g text-anchor=\"end\">\n");
    for (uint32_t row = p->part.row; row < p->part.row + p->part.rows; row += step)
        svg_add_location(&p->out, p->left - 8, svg_y_of(p, row + 0.5),
                         p->scene->rows[row].thread ? TVIEW_FAINT : TVIEW_INK, row_name(p, row),
                         p->left - 2 * MARGIN + 1);
    trk_buf_text(&p->out, "</g>\n");
}

static void add_arrows(picture *p, const trk_arrows *arrows)
{
    double head = TRK_CLAMP(p->row_height / 2, 3, 7);

    trk_buf_printf(&p->out, "<g stroke=\"#%06x\" fill=\"#%06x\" opacity=\"%.2f\">\n", TVIEW_INK,
                   TVIEW_INK, arrows->opacity);
    for (size_t i = 0; i < p->scene->messages.count; i++) {
        const trk_view_message *m = &p->scene->messages.items[i];
        double x = svg_x_of(p, m->received), y = svg_y_of(p, m->receiver + 0.5);
        double dx = svg_x_of(p, m->sent) - x, dy = svg_y_of(p, m->sender + 0.5) - y,
               back = atan2(dy, dx);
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
    svg_add_label(out, x - 8, y, TVIEW_INK, group, x);
    trk_buf_text(out, "</g>");
    for (; entry < end && entry->bins; entry++) {
        if (strcmp(p->paints[entry->region].group, group) != 0)
            continue;

        const char *name = svg_fitting_name(p, entry->region, WIDEST_LEGEND_NAME);
        double width = 14 + TRK_MIN(svg_text_width(name), WIDEST_LEGEND_NAME);
        if (x + width <= p->page_width) {
            svg_add_box(out, x, y - 5, 10, 10, p->paints[entry->region].fill);
            svg_add_label(out, x + 14, y, TVIEW_INK, name, WIDEST_LEGEND_NAME);
        }
        x += width + 12;
        entry->listed = true;
    }
}

/* The sought regions of the scene's runs, by area. NULL if memory runs out. */
static legend_entry *rank_regions(const picture *p)
{
    trk_scene *scene = p->scene;
    legend_entry *entries = trk_arena_alloc(&scene->arena, scene->region_count * sizeof *entries);

    if (!entries)
        return NULL;
    for (size_t i = 0; i < scene->runs.count; i++) {
        const trk_tile_run *run = &scene->runs.items[i];
        if (run->region != TRK_NONE && svg_is_sought(p, run->region)) {
            entries[run->region].region = run->region;
            entries[run->region].bins += run->bins;
        }
    }
    qsort(entries, scene->region_count, sizeof *entries, by_area);
    return entries;
}

/* Adds a line for each class of regions, from the height y on, and returns where they end. */
static double add_legend(picture *p, legend_entry *entries, double y)
{
    const legend_entry *end = entries + p->scene->region_count;

    for (legend_entry *entry = entries; entry < end && entry->bins; entry++) {
        if (entry->listed)
            continue;
        add_legend_line(p, entry, end, y + LEGEND_LINE_HEIGHT / 2.0);
        y += LEGEND_LINE_HEIGHT;
    }
    return y;
}

/* Says what the picture combines or leaves out, and returns the bottom of those lines. */
static double add_remarks(picture *p, const trk_arrows *arrows, double y)
{
    trk_buf text = { 0 };

    if (p->step > 1)
        trk_buf_printf(&text, "each lane combines %" PRIu32 " rows\n", p->step);
    if (p->step * p->row_height < THINNEST_STACK)
        trk_buf_text(&text, "where a lane has several classes, their colours blend\n");
    if (arrows->total && p->row_height < THINNEST_ROW_WITH_ARROWS)
        trk_buf_printf(&text, "the rows are too thin for %s%" PRIu64 " arrows\n",
                       arrows->thinned ? "about " : "", arrows->total);
    else if (arrows->thinned)
        trk_buf_printf(&text, "%zu of about %" PRIu64 " arrows are drawn\n",
                       p->scene->messages.count, arrows->total);
    for (const char *at = trk_buf_string(&text); *at; at = strchr(at, '\n') + 1) {
        trk_buf_printf(&p->out, "<text x=\"%.0f\" y=\"%.0f\" fill=\"#%06x\">%.*s</text>\n", p->left,
                       y + 13, TVIEW_FAINT, (int)strcspn(at, "\n"), at);
        y += LINE_HEIGHT + 2;
    }
    p->out.failed |= text.failed;
    trk_buf_free(&text);
    return y;
}

static trk_status add_marks(picture *p, trk_view_mark mark, trk_error *err)
{
    trk_tile tile;

    TRK_TRY(trk_scene_marks(p->scene, p->part, p->step, (uint32_t)p->width, p->question->sought,
                            mark, &tile, err));
    (mark == TRK_VIEW_WAITS ? svg_add_waits : svg_add_critical_path)(p, &tile);
    return TRK_OK;
}

/* Stores the height of it all. */
static trk_status add_content(picture *p, bool analysed, double *y, trk_error *err)
{
    const tview_question *q = p->question;
    trk_arrows arrows = { 0 };
    trk_tile tile;

    TRK_TRY(trk_scene_tile(p->scene, p->part, p->step, (uint32_t)p->width, q->sought, &tile, err));

    legend_entry *legend = rank_regions(p);
    if (!legend)
        return trk_fail_memory(err);
    add_axis(p);
    add_row_names(p);
    trk_buf_printf(
        &p->out,
        "<clipPath id=\"plot\"><rect x=\"%.0f\" y=\"%d\" width=\"%.0f\" height=\"%.0f\"/>"
        "</clipPath>\n<g clip-path=\"url(#plot)\">\n",
        p->left, AXIS_HEIGHT, p->width, p->height);
    svg_add_box(&p->out, p->left, AXIS_HEIGHT, p->width, p->height, TVIEW_IDLE);
    svg_add_calls(p, &tile);
    if (analysed)
        TRK_TRY(add_marks(p, TRK_VIEW_WAITS, err));
    if (q->messages)
        TRK_TRY(trk_scene_arrows(p->scene, p->part, &arrows, err));
    if (arrows.total && p->row_height >= THINNEST_ROW_WITH_ARROWS)
        add_arrows(p, &arrows);
    if (analysed && q->critical)
        TRK_TRY(add_marks(p, TRK_VIEW_CRITICAL_PATH, err));
    trk_buf_text(&p->out, "</g>\n");
    *y = AXIS_HEIGHT + p->height + 8;
    for (size_t i = 0; i < q->track_count; i++)
        TRK_TRY(svg_add_track(p, q->tracks[i], y, err));
    *y = add_remarks(p, &arrows, add_legend(p, legend, *y)) + 8;
    return TRK_OK;
}

trk_status tview_answer_picture(tview_site *site, const tview_question *question, trk_json *json,
                                trk_error *err)
{
    picture p = { &site->scene, site->paints, question, question->part,
                  .page_width = question->width };
    double height = 0;

    lay_out(&p);

    trk_status st = add_content(&p, site->analysis, &height, err);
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
    return st;
}
