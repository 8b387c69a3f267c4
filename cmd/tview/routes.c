/* From the name in a request to its answer, by way of the checks on its parameters. */
#include <inttypes.h>

#include "cmd/tview/site.h"
#include "lib/base/number.h"

enum { MOST_LANES = 1024 };

static const char html[] = {
#include "cmd/tview/page.html.inc"
    0
};

static const char css[] = {
#include "cmd/tview/page.css.inc"
    0
};

/* One script, in which a file may use those above it while it loads. The first makes all of
 * it strict. */
/* clang-format off */
static const char script[] = {
#include "cmd/tview/dom.js.inc"
#include "cmd/tview/format.js.inc"
#include "cmd/tview/feed.js.inc"
#include "cmd/tview/view.js.inc"
#include "cmd/tview/plot.js.inc"
#include "cmd/tview/tooltip.js.inc"
#include "cmd/tview/tile.js.inc"
#include "cmd/tview/timeline.js.inc"
#include "cmd/tview/overview.js.inc"
#include "cmd/tview/legend.js.inc"
#include "cmd/tview/messages.js.inc"
#include "cmd/tview/stack.js.inc"
#include "cmd/tview/profile.js.inc"
#include "cmd/tview/matrix.js.inc"
#include "cmd/tview/counters.js.inc"
#include "cmd/tview/search.js.inc"
#include "cmd/tview/hover.js.inc"
#include "cmd/tview/pointer.js.inc"
#include "cmd/tview/keys.js.inc"
#include "cmd/tview/address.js.inc"
#include "cmd/tview/export.js.inc"
#include "cmd/tview/main.js.inc"
    0
};
/* clang-format on */

/* The parameters that a route takes. */
enum {
    WINDOW = 1 << 0, /* from, to */
    ROWS = 1 << 1,   /* row, rows */
    ROW = 1 << 2,
    STEP = 1 << 3,
    TIME = 1 << 4,
    PIXELS = 1 << 5,
    WIDTH = 1 << 6,
    COUNTER = 1 << 7,
    TEXT = 1 << 8,
};

#define JSON "application/json"

static const struct route {
    const char *name, *type;
    const char *content; /* or NULL, and then the rest counts */
    tview_answer *answer;
    unsigned parameters;
} routes[] = {
    { "", "text/html; charset=utf-8", html, NULL, 0 },
    { "page.css", "text/css; charset=utf-8", css, NULL, 0 },
    { "page.js", "text/javascript; charset=utf-8", script, NULL, 0 },
    { "timeline.svg", "image/svg+xml", NULL, tview_answer_picture, WINDOW | ROWS | WIDTH },
    { "trace", JSON, NULL, tview_answer_trace, 0 },
    { "timeline", JSON, NULL, tview_answer_timeline, WINDOW | ROWS | STEP | PIXELS },
    { "messages", JSON, NULL, tview_answer_messages, WINDOW | ROWS },
    { "stack", JSON, NULL, tview_answer_stack, ROW | TIME },
    { "profile", JSON, NULL, tview_answer_profile, WINDOW },
    { "matrix", JSON, NULL, tview_answer_matrix, WINDOW | ROWS },
    { "counter", JSON, NULL, tview_answer_counter, WINDOW | ROWS | PIXELS | COUNTER },
    { "search", JSON, NULL, tview_answer_search, TEXT },
    { "next", JSON, NULL, tview_answer_next, TEXT | TIME },
};

/* The first fault sticks. */
typedef struct {
    const tview_request *request;
    trk_error *err;
    trk_status status;
} form;

/* A parameter from `least` up to but without `limit`. */
static uint64_t number(form *f, const char *name, uint64_t least, uint64_t limit)
{
    const char *text = f->request->parameter(f->request->connection, name);
    uint64_t value;

    if (text && trk_parse_u64(&text, &value) && !*text && value >= least && value < limit)
        return value;
    if (f->status == TRK_OK)
        f->status = trk_fail(f->err, TRK_E_USAGE,
                             "%s: expected a number from %" PRIu64 " and below %" PRIu64, name,
                             least, limit);
    return least;
}

static trk_status read_question(const trk_scene *scene, const tview_request *request,
                                unsigned parameters, tview_question *q, trk_error *err)
{
    form f = { request, err, TRK_OK };
    uint64_t length = scene->facts->length, rows = scene->row_count;

    if (parameters & WINDOW) {
        q->part.from = number(&f, "from", 0, length);
        /* The page has the length as a double, which may be rounded up. */
        q->part.to = number(&f, "to", q->part.from + 1, UINT64_MAX);
        q->part.to = TRK_MIN(q->part.to, length);
    }
    if (parameters & (ROW | ROWS))
        q->part.row = (uint32_t)number(&f, "row", 0, parameters & ROWS ? rows + 1 : rows);
    if (parameters & ROWS)
        q->part.rows = (uint32_t)number(&f, "rows", 0, rows - q->part.row + 1);
    if (parameters & STEP)
        q->step = (uint32_t)number(&f, "step", q->part.rows / MOST_LANES + 1, UINT32_MAX);
    if (parameters & TIME)
        q->time = number(&f, "time", 0, length + 1);
    if (parameters & PIXELS)
        q->pixels = (uint32_t)number(&f, "pixels", 1, TVIEW_MOST_PIXELS + 1);
    if (parameters & WIDTH)
        q->width = (uint32_t)number(&f, "width", TVIEW_LEAST_WIDTH, TVIEW_MOST_PIXELS + 1);
    if (parameters & COUNTER)
        q->counter = (uint32_t)number(&f, "counter", 0, scene->counter_names.keys.count);
    if (parameters & TEXT && !(q->text = request->parameter(request->connection, "text")))
        return trk_fail(err, TRK_E_USAGE, "text: expected a part of a region's name");
    return f.status;
}

trk_status tview_route(void *self, const tview_request *request, tview_reply *reply, trk_error *err)
{
    const tview_site *site = self;
    tview_question question = { 0 };

    for (const struct route *route = routes; route < routes + TRK_COUNT(routes); route++) {
        if (strcmp(request->name, route->name) != 0)
            continue;
        reply->type = route->type;
        if (route->content) {
            trk_buf_text(&reply->body, route->content);
            return TRK_OK;
        }
        TRK_TRY(read_question(site->scene, request, route->parameters, &question, err));
        trk_arena_free(&site->scene->arena);
        return route->answer(site, &question, &(trk_json){ .out = &reply->body }, err);
    }
    return TRK_OK;
}
