/* A part of the timeline as an SVG picture, with its axis, names, messages and legend. */
#ifndef TRK_TVIEW_SVG_H
#define TRK_TVIEW_SVG_H

#include "cmd/tview/colours.h"

enum { TVIEW_LEAST_WIDTH = 400, TVIEW_MOST_PIXELS = 8192 };

/* The width is in pixels, up to TVIEW_MOST_PIXELS. The height follows from the rows. */
trk_status tview_draw_svg(const trk_scene *scene, const tview_paint *paints, trk_viewport part,
                          uint32_t width, trk_buf *out, trk_error *err);

#endif
