/* What the server has to offer: the page, which is part of the program, and answers to the page's
 * questions. Those are JSON, whose shapes the scripts declare. They are no promise to others. */
#ifndef TRK_TVIEW_SITE_H
#define TRK_TVIEW_SITE_H

#include "cmd/tview/server.h"
#include "lib/analysis/view/scene.h"
#include "lib/base/json.h"

enum { TVIEW_LEAST_WIDTH = 400, TVIEW_MOST_PIXELS = 8192 };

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
    const char *brief;  /* the end of its name, without modules, namespaces and classes */
    const char *group;  /* its heading in a legend */
    uint32_t hue;       /* the colour of that group as a whole */
    uint32_t fill, ink; /* the second for text on the first */
} tview_paint;

/* A paint for each region of a scene, for free(). NULL if memory runs out. */
tview_paint *tview_paint_regions(trk_scene *scene);

/* For the line with this number in a chart. */
uint32_t tview_line_colour(size_t line);

typedef struct {
    trk_scene *scene;
    tview_paint *paints;
    const char *path; /* of the trace, for a command that the user runs */
    trk_viewport first_view;
} tview_site;

/* A tview_handler, whose self is a site. */
tview_handler tview_route;

/* The parameters of a request, within the limits of the scene. Each route has those it lists. */
typedef struct {
    trk_viewport part;
    uint64_t time;
    uint32_t step, pixels, width, counter;
    const char *text;
} tview_question;

/* An answer that is not JSON goes straight to json->out. */
typedef trk_status tview_answer(const tview_site *site, const tview_question *question,
                                trk_json *json, trk_error *err);

tview_answer tview_answer_trace, tview_answer_timeline, tview_answer_messages, tview_answer_stack,
    tview_answer_profile, tview_answer_matrix, tview_answer_search, tview_answer_next,
    tview_answer_counter;

/* A part of the timeline as SVG, so many pixels wide. The height follows from the rows. */
tview_answer tview_answer_picture;

#endif
