/* The colours of regions. A class of them has a hue, and each region a shade of it. */
#ifndef TRK_TVIEW_COLOURS_H
#define TRK_TVIEW_COLOURS_H

#include "lib/analysis/view/scene.h"

/* Colours are 0xRRGGBB. These are the picture's, and page.css has the page's. */
enum {
    TVIEW_PAPER = 0xffffff,
    TVIEW_IDLE = 0xf1f3f5, /* where a location is in no region */
    TVIEW_FAINT = 0x68717c,
    TVIEW_INK = 0x1c2229,
};

typedef struct {
    const char *brief;  /* the end of its name, without modules, namespaces and classes */
    const char *group;  /* its heading in a legend */
    uint32_t fill, ink; /* the second for text on the first */
} tview_paint;

/* A paint for each region of a scene, for free(). NULL if memory runs out. */
tview_paint *tview_paint_regions(trk_scene *scene);

uint32_t tview_class_colour(unsigned class);

/* For the line with this number in a chart. */
uint32_t tview_line_colour(size_t line);

#endif
