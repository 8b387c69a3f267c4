/* The colours of the page and the picture. A paradigm has a hue, and each region a shade of it. */
#ifndef TRK_TVIEW_COLOURS_H
#define TRK_TVIEW_COLOURS_H

#include "lib/model/defs.h"

/* Colours are 0xRRGGBB. */
enum {
    TVIEW_PAPER = 0xffffff,
    TVIEW_IDLE = 0xf1f3f5, /* where a location is in no region */
    TVIEW_RULE = 0xd5d9de,
    TVIEW_FAINT = 0x68717c,
    TVIEW_INK = 0x1c2229,
    TVIEW_HEAT = 0x9f2430, /* of the communication matrix */
};

enum { TVIEW_HUE_COUNT = 6 };

/* The shades that are taken. A zeroed one is fresh. */
typedef struct {
    uint32_t taken[TVIEW_HUE_COUNT];
} tview_palette;

typedef struct {
    const char *group;  /* its heading in a legend */
    uint32_t hue;       /* the colour of that group as a whole */
    uint32_t fill, ink; /* the second for text on the first */
} tview_paint;

/* The earlier shades of a hue differ most, so ask for the regions with the most time first. */
tview_paint tview_next_paint(tview_palette *palette, const trk_defs *defs, uint32_t region);

/* For the line with this number in a chart. */
uint32_t tview_line_colour(size_t line);

/* How strongly a bin shows its region, from the 255ths of it in which any call runs. There are few
 * steps, so that neighbours join, and the lowest still shows. */
static inline unsigned tview_opacity_percent(uint8_t busy)
{
    return 40 + 20 * (busy / 64u);
}

#endif
