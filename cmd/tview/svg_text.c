#include "cmd/tview/svg_text.h"

#include <ctype.h>

#include "lib/base/utf8.h"

/* In pixels. */
enum { ELLIPSIS_WIDTH = 11, LEGEND_LINE_HEIGHT = 18, WIDEST_LEGEND_NAME = 200 };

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

double tview_text_width(const char *text)
{
    double width = 0;

    for (; *text; text += letter_size(text))
        width += letter_width(text);
    return width;
}

void tview_add_text(trk_buf *out, const char *text, double room)
{
    bool fits = tview_text_width(text) <= room;

    for (; *text; text += trk_buf_xml_char(out, text)) {
        room -= letter_width(text);
        if (!fits && room < ELLIPSIS_WIDTH) {
            trk_buf_text(out, u8"\u2026");
            return;
        }
    }
}

void tview_add_label(trk_buf *out, double x, double y, uint32_t colour, const char *text,
                     double room)
{
    trk_buf_printf(out, "<text x=\"%.0f\" y=\"%.0f\" fill=\"#%06x\">", x, y + 4, colour);
    tview_add_text(out, text, room);
    trk_buf_text(out, "</text>\n");
}

void tview_add_box(trk_buf *out, double x, double y, double width, double height, uint32_t colour)
{
    trk_buf_printf(out,
                   "<rect x=\"%.0f\" y=\"%.0f\" width=\"%.0f\" height=\"%.0f\" fill=\"#%06x\"/>\n",
                   x, y, width, height, colour);
}

const char *tview_brief_name(const trk_scene *scene, uint32_t region)
{
    const char *brief = trk_scene_region_name(scene, region);
    int depth = 0;

    for (const char *at = brief; *at && (depth || *at != '('); at++) {
        depth += (*at == '<') - (*at == '>');
        if (!depth && at[0] == ':' && at[1] == ':' && isalpha((unsigned char)at[2]))
            brief = at + 2;
    }
    return brief;
}

const char *tview_fitting_name(const trk_scene *scene, uint32_t region, double room)
{
    const char *name = trk_scene_region_name(scene, region);

    return tview_text_width(name) <= room ? name : tview_brief_name(scene, region);
}

typedef struct {
    uint64_t bins;
    uint32_t region;
    const tview_paint *paint;
    bool listed;
} legend_entry;

static int by_area(const void *left, const void *right)
{
    const legend_entry *a = left, *b = right;

    TRK_ORDER_BY(b->bins, a->bins);
    return (a->region > b->region) - (a->region < b->region);
}

/* The line of the group that the first entry is in. */
static void add_legend_line(trk_buf *out, const trk_scene *scene, legend_entry *entry,
                            const legend_entry *end, double x, double right, double y)
{
    const char *group = entry->paint->group;

    trk_buf_text(out, "<g text-anchor=\"end\" font-weight=\"bold\">");
    tview_add_label(out, x - 8, y, TVIEW_INK, group, x);
    trk_buf_text(out, "</g>");
    for (; entry < end && entry->bins; entry++) {
        if (strcmp(entry->paint->group, group) != 0)
            continue;

        const char *name = tview_fitting_name(scene, entry->region, WIDEST_LEGEND_NAME);
        double width = 14 + TRK_MIN(tview_text_width(name), WIDEST_LEGEND_NAME);
        if (x + width <= right) {
            tview_add_box(out, x, y - 5, 10, 10, entry->paint->fill);
            tview_add_label(out, x + 14, y, TVIEW_INK, name, WIDEST_LEGEND_NAME);
        }
        x += width + 12;
        entry->listed = true;
    }
}

double tview_add_legend(trk_buf *out, const trk_scene *scene, const tview_paint *paints,
                        const trk_tile *tile, double left, double right, double y)
{
    legend_entry *entries = trk_zeroed(scene->region_count, sizeof *entries);

    if (!entries) {
        out->failed = true;
        return y;
    }
    for (size_t i = 0; i < tile->runs.count; i++) {
        const trk_tile_run *run = &tile->runs.items[i];
        if (run->region != TRK_NONE) {
            entries[run->region].region = run->region;
            entries[run->region].paint = &paints[run->region];
            entries[run->region].bins += run->bins;
        }
    }
    qsort(entries, scene->region_count, sizeof *entries, by_area);

    const legend_entry *end = entries + scene->region_count;
    for (legend_entry *entry = entries; entry < end && entry->bins; entry++) {
        if (entry->listed)
            continue;
        add_legend_line(out, scene, entry, end, left, right, y + LEGEND_LINE_HEIGHT / 2.0);
        y += LEGEND_LINE_HEIGHT;
    }
    free(entries);
    return y;
}
