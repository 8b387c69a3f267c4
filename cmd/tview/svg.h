/* What the parts of the SVG picture share. */
#ifndef TRK_TVIEW_SVG_H
#define TRK_TVIEW_SVG_H

#include <inttypes.h>
#include <math.h>

#include "cmd/tview/site.h"

/* In pixels. */
enum { MARGIN = 12, AXIS_HEIGHT = 28, LINE_HEIGHT = 14, THINNEST_ROW_WITH_ARROWS = 4 };

/* A thinner lane blends the colours of its classes, and does not stack them. */
enum { THINNEST_STACK = 4 };

typedef struct {
    trk_scene *scene;
    const tview_paint *paints;
    const tview_question *question;
    trk_viewport part;
    double page_width, left, width, height; /* the last three of the plot */
    double row_height;
    uint32_t step; /* the rows of a lane */
    trk_buf out;
} picture;

/* svg_shapes.c */

/* The viewer picks the font, so widths are those of a wide one. */
double svg_text_width(const char *text);

/* Each adds any bytes as a text element with its middle at the height y. If they need more than
 * `room` pixels, a label loses its end, and that of a location its middle. */
void svg_add_label(trk_buf *out, double x, double y, uint32_t colour, const char *text,
                   double room);
void svg_add_location(trk_buf *out, double x, double y, uint32_t colour, const char *label,
                      double room);

void svg_add_box(trk_buf *out, double x, double y, double width, double height, uint32_t colour);
const char *svg_fitting_name(const picture *p, uint32_t region, double room);
double svg_x_of(const picture *p, uint64_t time);
double svg_y_of(const picture *p, double row);

/* Where a bin starts, or the edge of the plot if that is nearer. */
double svg_x_of_bin(const picture *p, trk_bins bins, uint32_t bin);

static inline bool svg_is_sought(const picture *p, uint32_t region)
{
    return !p->question->sought || p->question->sought[region];
}

/* svg_calls.c: each draws the scene's runs. */
void svg_add_calls(picture *p, const trk_tile *tile);
void svg_add_waits(picture *p, const trk_tile *tile);
void svg_add_critical_path(picture *p, const trk_tile *tile);

/* svg_tracks.c: adds the chart of a track at the height *y, and moves that past it. */
trk_status svg_add_track(picture *p, trk_scene_track track, double *y, trk_error *err);

#endif
