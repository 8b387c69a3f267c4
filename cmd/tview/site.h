/* What the server has to offer: the page, which is part of the program, and answers to the page's
 * questions. Those are JSON, whose shapes the scripts declare. They are no promise to others. */
#ifndef TRK_TVIEW_SITE_H
#define TRK_TVIEW_SITE_H

#include "cmd/tview/colours.h"
#include "cmd/tview/server.h"
#include "lib/base/json.h"

typedef struct {
    const trk_scene *scene;
    const tview_paint *paints;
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

#endif
