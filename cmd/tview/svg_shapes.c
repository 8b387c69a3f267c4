/* Text, boxes and places in the SVG picture. */
#include "cmd/tview/svg.h"
#include "lib/base/utf8.h"

enum { ELLIPSIS_WIDTH = 11 };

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

double svg_text_width(const char *text)
{
    double width = 0;

    for (; *text; text += letter_size(text))
        width += letter_width(text);
    return width;
}

/* `tail` is the share of the room that goes to the end of a text that is too wide. */
static void add_shortened(trk_buf *out, const char *text, double room, double tail)
{
    double rest = svg_text_width(text);

    if (rest > room) {
        for (double spared = (room -= ELLIPSIS_WIDTH) * tail;
             room - letter_width(text) >= spared;) {
            room -= letter_width(text);
            rest -= letter_width(text);
            text += trk_buf_xml_char(out, text);
        }
        trk_buf_text(out, u8"\u2026");
        for (; *text && (rest > room || tail == 0); text += letter_size(text))
            rest -= letter_width(text);
    }
    trk_buf_xml(out, text);
}

static void add_element(trk_buf *out, double x, double y, uint32_t colour, const char *text,
                        double room, double tail)
{
    trk_buf_printf(out, "<text x=\"%.0f\" y=\"%.0f\" fill=\"#%06x\">", x, y + 4, colour);
    add_shortened(out, text, room, tail);
    trk_buf_text(out, "</text>\n");
}

void svg_add_label(trk_buf *out, double x, double y, uint32_t colour, const char *text, double room)
{
    add_element(out, x, y, colour, text, room, 0);
}

void svg_add_location(trk_buf *out, double x, double y, uint32_t colour, const char *label,
                      double room)
{
    add_element(out, x, y, colour, label, room, 0.5);
}

void svg_add_box(trk_buf *out, double x, double y, double width, double height, uint32_t colour)
{
    trk_buf_printf(out,
                   "<rect x=\"%.0f\" y=\"%.0f\" width=\"%.0f\" height=\"%.0f\" fill=\"#%06x\"/>\n",
                   x, y, width, height, colour);
}

const char *svg_fitting_name(const picture *p, uint32_t region, double room)
{
    const char *name = trk_scene_region_name(p->scene, region);

    return svg_text_width(name) <= room ? name : p->paints[region].brief;
}

double svg_x_of(const picture *p, uint64_t time)
{
    double ticks =
        time < p->part.from ? -(double)(p->part.from - time) : (double)(time - p->part.from);

    return p->left + ticks / (double)(p->part.to - p->part.from) * p->width;
}

double svg_y_of(const picture *p, double row)
{
    return AXIS_HEIGHT + (row - p->part.row) * p->row_height;
}

double svg_x_of_bin(const picture *p, trk_bins bins, uint32_t bin)
{
    return fmin(fmax(svg_x_of(p, (bins.first + bin) << bins.level), p->left), p->left + p->width);
}
