/* The charts of counters in the SVG picture. */
#include "cmd/tview/svg.h"

/* In pixels. */
enum { CHART_HEIGHT = 56, WIDEST_KEY_NAME = 200 };

typedef struct {
    trk_bins bins;
    double top, low, high;
} scale;

static double y_of_value(const scale *s, double value)
{
    return s->top + 2 +
           (CHART_HEIGHT - 4) * (s->high > s->low ? (s->high - value) / (s->high - s->low) : 1);
}

/* The mean as steps, within a band from the least to the greatest value. */
static void add_line(picture *p, const scale *s, const trk_view_range *ranges, uint32_t colour,
                     size_t lines)
{
    trk_buf_printf(&p->out, "<path fill=\"#%06x\" opacity=\"%.2f\" d=\"", colour,
                   0.25 / (double)lines);
    for (uint32_t i = 0; i < s->bins.count; i++)
        if (ranges[i].least < ranges[i].greatest)
            trk_buf_printf(&p->out, "M%.1f %.1fH%.1fV%.1fH%.1fz", svg_x_of_bin(p, s->bins, i),
                           y_of_value(s, ranges[i].least), svg_x_of_bin(p, s->bins, i + 1),
                           y_of_value(s, ranges[i].greatest), svg_x_of_bin(p, s->bins, i));
    trk_buf_printf(&p->out, "\"/>\n<path fill=\"none\" stroke=\"#%06x\" d=\"", colour);
    for (uint32_t i = 0; i < s->bins.count; i++) {
        if (isnan(ranges[i].mean))
            continue;
        if (i == 0 || ranges[i - 1].mean != ranges[i].mean)
            trk_buf_printf(&p->out, "%c%.1f %.1f", i && !isnan(ranges[i - 1].mean) ? 'L' : 'M',
                           svg_x_of_bin(p, s->bins, i), y_of_value(s, ranges[i].mean));
        if (i + 1 == s->bins.count || ranges[i + 1].mean != ranges[i].mean)
            trk_buf_printf(&p->out, "H%.1f", svg_x_of_bin(p, s->bins, i + 1));
    }
    trk_buf_text(&p->out, "\"/>\n");
}

static void add_title(picture *p, trk_scene_track track, const trk_chart *chart, double y)
{
    trk_buf unit = { 0 }, title = { 0 };

    trk_scene_unit(p->scene, chart, &unit);
    trk_buf_printf(&title, "%s%s%s%s", p->scene->counter_names.keys.items[track.name].bytes,
                   unit.len ? " (" : "", trk_buf_string(&unit), unit.len ? ")" : "");
    if (chart->lines < chart->total)
        trk_buf_printf(&title, ", %zu of %zu locations", chart->lines, chart->total);
    svg_add_label(&p->out, p->left, y, TVIEW_INK, trk_buf_string(&title), p->width);
    p->out.failed |= unit.failed || title.failed;
    trk_buf_free(&unit);
    trk_buf_free(&title);
}

/* Returns the bottom of it. */
static double add_key(picture *p, const trk_chart *chart, double y)
{
    double x = p->left;

    for (size_t line = 0; line < chart->lines; line++) {
        const char *label =
            p->scene->labels[p->scene->facts->counters[chart->counters[line]].location];
        double width = 14 + fmin(svg_text_width(label), WIDEST_KEY_NAME);
        if (x + width > p->page_width) {
            x = p->left;
            y += LINE_HEIGHT;
        }
        svg_add_box(&p->out, x, y + 6, 10, 3, tview_line_colour(line));
        svg_add_location(&p->out, x + 14, y + LINE_HEIGHT / 2.0, TVIEW_FAINT, label,
                         WIDEST_KEY_NAME);
        x += width + 12;
    }
    return y + LINE_HEIGHT;
}

trk_status svg_add_track(picture *p, trk_scene_track track, double *y, trk_error *err)
{
    scale s = { trk_view_bins(p->part.from, p->part.to, (uint32_t)p->width / 2),
                .top = *y + LINE_HEIGHT + 4 };
    trk_view_range *ranges;
    trk_chart chart;

    TRK_TRY(trk_scene_chart(p->scene, p->question->tracked, track, &chart, err));
    TRK_TRY(trk_scene_ranges(p->scene, &chart, s.bins, &ranges, err));
    for (size_t i = 0; i < chart.lines * s.bins.count; i++) {
        s.low = fmin(s.low, ranges[i].least);
        s.high = fmax(s.high, ranges[i].greatest);
    }
    trk_buf_text(&p->out, "<g class=\"track\">\n");
    add_title(p, track, &chart, *y + LINE_HEIGHT / 2.0);
    svg_add_box(&p->out, p->left, s.top, p->width, CHART_HEIGHT, TVIEW_IDLE);
    for (int end = 0; end < 2; end++)
        trk_buf_printf(
            &p->out, "<text x=\"%.0f\" y=\"%.0f\" text-anchor=\"end\" fill=\"#%06x\">%.4g</text>\n",
            p->left - 8, s.top + (end ? CHART_HEIGHT : 9), TVIEW_FAINT, end ? s.low : s.high);
    for (size_t line = 0; line < chart.lines; line++)
        add_line(p, &s, ranges + line * s.bins.count, tview_line_colour(line), chart.lines);
    *y = add_key(p, &chart, s.top + CHART_HEIGHT + 2) + 4;
    trk_buf_text(&p->out, "</g>\n");
    return TRK_OK;
}
