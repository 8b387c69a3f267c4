/* The lanes of the SVG picture: calls, waits and the critical path. */
#include "cmd/tview/svg.h"
#include "lib/base/utf8.h"

enum { NARROWEST_NAMED_CALL = 44, PALE_PERCENT = 13, MOST_HANDOVERS = 500 };

/* As a share of a lane from its top, which leaves the names of calls free. */
#define CRITICAL_HEIGHT 0.8

/* The part of a run that has one colour. Its top and its height are in parts of the lane. */
typedef struct {
    uint32_t region; /* TRK_NONE for the calls of a class that are not of the run's region */
    uint32_t colour, opacity, top, height;
    uint32_t lane, first, bins;
} strip;

typedef TRK_VEC(strip) strips;

static uint32_t colour_of(const picture *p, const trk_tile_run *run, unsigned class)
{
    return class == p->scene->facts->class_of[run->region] ? p->paints[run->region].fill
                                                           : tview_class_colour(class);
}

static uint32_t blend(const picture *p, const trk_tile_run *run)
{
    uint32_t colour = 0;

    for (unsigned shift = 0; shift < 24; shift += 8) {
        uint32_t sum = 0;
        for (unsigned class = 0; class < TRK_VIEW_CLASSES; class ++)
            sum += trk_mix_parts(run->mix, class) * (colour_of(p, run, class) >> shift & 255);
        colour |= sum / TRK_PARTS << shift;
    }
    return colour;
}

static bool add_strips(const picture *p, const trk_tile_run *run, strips *out)
{
    bool sought = svg_is_sought(p, run->region), sound = true;
    strip s = { run->region,
                p->paints[run->region].fill,
                sought ? run->opacity : PALE_PERCENT,
                0,
                TRK_PARTS,
                run->lane,
                run->first,
                run->bins };

    if (!run->mix || (sought && p->question->sought))
        return trk_vec_push(out, s);
    if (p->step * p->row_height < THINNEST_STACK) {
        s.colour = blend(p, run);
        return trk_vec_push(out, s);
    }
    for (unsigned class = TRK_VIEW_CLASSES; class -- > 0; s.top += s.height) {
        s.region = class == p->scene->facts->class_of[run->region] ? run->region : TRK_NONE;
        s.colour = colour_of(p, run, class);
        s.height = trk_mix_parts(run->mix, class);
        sound &= !s.height || trk_vec_push(out, s);
    }
    return sound;
}

static int by_look(const strip *a, const strip *b)
{
    TRK_ORDER_BY(a->region, b->region);
    TRK_ORDER_BY(a->colour, b->colour);
    TRK_ORDER_BY(a->opacity, b->opacity);
    TRK_ORDER_BY(b->height, a->height);
    TRK_ORDER_BY(a->top, b->top);
    return 0;
}

static int by_look_and_place(const void *left, const void *right)
{
    const strip *a = left, *b = right;
    int order = by_look(a, b);

    TRK_ORDER_BY(order, 0);
    TRK_ORDER_BY(a->lane, b->lane);
    TRK_ORDER_BY(a->first, b->first);
    return 0;
}

/* Adds one path for the strips from this one on that look the same, and returns where they end. A
 * strip is a stroke, which takes the fewest bytes. */
static const strip *add_path(picture *p, const strip *first, const strip *end)
{
    const strip *s = first;

    trk_buf_printf(&p->out, "<path stroke=\"#%06x\"", s->colour);
    if (s->opacity < 100)
        trk_buf_printf(&p->out, " stroke-opacity=\"%g\"", s->opacity / 100.0);
    if (s->height < TRK_PARTS)
        trk_buf_printf(&p->out, " stroke-width=\"%g\" transform=\"translate(0 %g)\"",
                       (double)s->height / TRK_PARTS, (s->top + s->height / 2.0) / TRK_PARTS - 0.5);
    trk_buf_text(&p->out, " d=\"");
    for (; s < end && by_look(s, first) == 0; s++) {
        if (s > first && s[-1].lane == s->lane)
            trk_buf_printf(&p->out, "m%" PRIu32 " 0", s->first - s[-1].first - s[-1].bins);
        else
            trk_buf_printf(&p->out, "M%" PRIu32 " %" PRIu32, s->first, s->lane);

        uint32_t start = s->first;
        while (s + 1 < end && by_look(s + 1, s) == 0 && s[1].lane == s->lane &&
               s[1].first == s->first + s->bins)
            s++;
        trk_buf_printf(&p->out, "h%" PRIu32, s->first + s->bins - start);
    }
    if (first->region == TRK_NONE) {
        trk_buf_text(&p->out, "\"/>\n");
        return s;
    }
    trk_buf_text(&p->out, "\"><title>");
    trk_buf_xml(&p->out, trk_scene_region_name(p->scene, first->region));
    trk_buf_text(&p->out, "</title></path>\n");
    return s;
}

static void add_region_names(picture *p, const trk_tile *tile)
{
    trk_buf_text(&p->out, "<g text-anchor=\"middle\">\n");
    for (size_t i = 0; i < p->scene->runs.count; i++) {
        const trk_tile_run *run = &p->scene->runs.items[i];
        double left = svg_x_of_bin(p, tile->bins, run->first);
        double right = svg_x_of_bin(p, tile->bins, run->first + run->bins), room = right - left - 6;
        if (run->region != TRK_NONE && room >= NARROWEST_NAMED_CALL &&
            svg_is_sought(p, run->region))
            svg_add_label(&p->out, (left + right) / 2, svg_y_of(p, p->part.row + run->lane + 0.5),
                          p->paints[run->region].ink, svg_fitting_name(p, run->region, room), room);
    }
    trk_buf_text(&p->out, "</g>\n");
}

/* The gap between two processes is wider than that between two threads. */
static void add_gaps(picture *p)
{
    double wide = round(TRK_CLAMP(p->row_height / 8, 1, 6)), narrow = p->row_height >= 8;

    for (uint32_t row = p->part.row + 1; row < p->part.row + p->part.rows; row++) {
        double gap = p->scene->rows[row].leads ? wide : narrow;
        if (gap > 0)
            svg_add_box(&p->out, p->left, floor(svg_y_of(p, row) - gap / 2), p->width, gap,
                        TVIEW_PAPER);
    }
}

void svg_add_calls(picture *p, const trk_tile *tile)
{
    double ticks = (double)(p->part.to - p->part.from);
    strips all = { 0 };

    for (size_t i = 0; i < p->scene->runs.count; i++)
        if (p->scene->runs.items[i].region != TRK_NONE)
            p->out.failed |= !add_strips(p, &p->scene->runs.items[i], &all);
    trk_vec_sort(&all, by_look_and_place);
    trk_buf_printf(&p->out,
                   "<g transform=\"matrix(%.7g 0 0 %.7g %.2f %.2f)\" fill=\"none\" "
                   "shape-rendering=\"crispEdges\">\n",
                   ldexp(p->width / ticks, (int)tile->bins.level), p->step * p->row_height,
                   svg_x_of(p, tile->bins.first << tile->bins.level),
                   svg_y_of(p, p->part.row + p->step / 2.0));
    for (size_t i = 0; i < all.count;)
        i = (size_t)(add_path(p, all.items + i, all.items + all.count) - all.items);
    trk_buf_text(&p->out, "</g>\n");
    trk_vec_free(&all);
    if (p->row_height >= 5)
        add_gaps(p);
    if (p->row_height >= LINE_HEIGHT)
        add_region_names(p, tile);
}

static double top_of_lane(const picture *p, double lane)
{
    return svg_y_of(p, p->part.row + lane * p->step);
}

void svg_add_waits(picture *p, const trk_tile *tile)
{
    trk_buf_printf(&p->out,
                   "<pattern id=\"hatch\" width=\"5\" height=\"5\" patternUnits=\"userSpaceOnUse\">"
                   "<path d=\"M-1 6l7-7\" stroke=\"#%06x\" opacity=\"0.7\"/></pattern>\n"
                   "<path id=\"waits\" fill=\"url(#hatch)\" d=\"",
                   TVIEW_INK);
    for (size_t i = 0; i < p->scene->runs.count; i++) {
        const trk_tile_run *run = &p->scene->runs.items[i];
        double left = svg_x_of_bin(p, tile->bins, run->first);
        if (run->mix)
            trk_buf_printf(&p->out, "M%.1f %.1fH%.1fv%.1fH%.1fz", left, top_of_lane(p, run->lane),
                           svg_x_of_bin(p, tile->bins, run->first + run->bins),
                           p->step * p->row_height * (double)run->mix / TRK_PARTS, left);
    }
    trk_buf_text(&p->out, "\"/>\n");
}

/* Those without a mark come last. */
static int by_time(const void *left, const void *right)
{
    const trk_tile_run *a = left, *b = right;

    TRK_ORDER_BY(a->region, b->region);
    TRK_ORDER_BY(a->first, b->first);
    TRK_ORDER_BY(a->lane, b->lane);
    return 0;
}

/* With few runs, a line joins each to the one before. With many, the thin ones are paler. */
void svg_add_critical_path(picture *p, const trk_tile *tile)
{
    size_t count = 0;

    trk_vec_sort(&p->scene->runs, by_time);

    const trk_tile_run *runs = p->scene->runs.items;
    while (count < p->scene->runs.count && runs[count].mix)
        count++;
    trk_buf_printf(&p->out, "<g id=\"critical\" stroke=\"#%06x\" stroke-width=\"%.0f\">\n",
                   TVIEW_INK, TRK_CLAMP(p->row_height / 5, 2, 4));
    for (size_t i = 0; i < count; i++) {
        double x = svg_x_of_bin(p, tile->bins, runs[i].first),
               y = top_of_lane(p, runs[i].lane + CRITICAL_HEIGHT);
        trk_buf_printf(&p->out, "<path d=\"M%.1f %.1fH%.1f\" opacity=\"%g\"/>\n", x, y,
                       svg_x_of_bin(p, tile->bins, runs[i].first + runs[i].bins),
                       0.25 + 0.75 * (double)runs[i].mix / TRK_PARTS);
        if (i && count <= MOST_HANDOVERS && runs[i - 1].lane != runs[i].lane &&
            runs[i - 1].first + runs[i - 1].bins + 1 >= runs[i].first)
            trk_buf_printf(&p->out, "<path d=\"M%.1f %.1fV%.1f\" stroke-width=\"1\"/>\n", x, y,
                           top_of_lane(p, runs[i - 1].lane + CRITICAL_HEIGHT));
    }
    trk_buf_text(&p->out, "</g>\n");
}
