/* A part of the timeline as an SVG picture, with its axis, names, messages and legend. */
#ifndef TRK_TVIEW_SVG_H
#define TRK_TVIEW_SVG_H

#include "cmd/tview/scene.h"

enum { TVIEW_LEAST_WIDTH = 400 };

/* The width is in pixels, up to TVIEW_MOST_PIXELS. The height follows from the rows. */
trk_status tview_draw_svg(const tview_scene *scene, tview_part part, uint32_t width, trk_buf *out,
                          trk_error *err);

#endif
