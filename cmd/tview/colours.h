/* The colours of the page and the picture. A class of regions has a hue, and each region a shade of
 * it. */
#ifndef TRK_TVIEW_COLOURS_H
#define TRK_TVIEW_COLOURS_H

#include "lib/analysis/view/scene.h"

/* Colours are 0xRRGGBB. */
enum {
    TVIEW_PAPER = 0xffffff,
    TVIEW_IDLE = 0xf1f3f5, /* where a location is in no region */
    TVIEW_RULE = 0xd5d9de,
    TVIEW_FAINT = 0x68717c,
    TVIEW_INK = 0x1c2229,
    TVIEW_HEAT = 0x9f2430, /* of the communication matrix */
};

typedef struct {
    const char *group;  /* its heading in a legend */
    uint32_t hue;       /* the colour of that group as a whole */
    uint32_t fill, ink; /* the second for text on the first */
} tview_paint;

/* A paint for each region of a scene, for free(). NULL if memory runs out. */
tview_paint *tview_paint_regions(const trk_scene *scene);

/* For the line with this number in a chart. */
uint32_t tview_line_colour(size_t line);

#endif
