/* Text and boxes in SVG. The viewer picks the font, so widths are those of a wide one. */
#ifndef TRK_TVIEW_SVG_TEXT_H
#define TRK_TVIEW_SVG_TEXT_H

#include "cmd/tview/colours.h"

double tview_text_width(const char *text);

/* Adds any bytes as XML text, cut short with an ellipsis if they need more than `room` pixels. */
void tview_add_text(trk_buf *out, const char *text, double room);

/* The same as an element, with its middle at the height y. */
void tview_add_label(trk_buf *out, double x, double y, uint32_t colour, const char *text,
                     double room);

void tview_add_box(trk_buf *out, double x, double y, double width, double height, uint32_t colour);

/* The end of a region's name, without its modules, namespaces and classes. */
const char *tview_brief_name(const trk_scene *scene, uint32_t region);

/* A region's name, or its brief one if that needs too much room. */
const char *tview_fitting_name(const trk_scene *scene, uint32_t region, double room);

/* Adds a line for each class of regions of a tile, from the height y on, and returns where they
 * end. The headings end at `left`, and the regions that cover most follow up to `right`. */
double tview_add_legend(trk_buf *out, const trk_scene *scene, const tview_paint *paints,
                        const trk_tile *tile, double left, double right, double y);

#endif
