/* From the name in a request to its answer, by way of the checks on its parameters. */
#include <inttypes.h>

#include "cmd/tview/site.h"
#include "lib/base/number.h"
#include "lib/filter/lists.h"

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
#include "cmd/tview/marks.js.inc"
#include "cmd/tview/findings.js.inc"
#include "cmd/tview/messages.js.inc"
#include "cmd/tview/pin.js.inc"
#include "cmd/tview/profile.js.inc"
#include "cmd/tview/matrix.js.inc"
#include "cmd/tview/counters.js.inc"
#include "cmd/tview/search.js.inc"
#include "cmd/tview/hover.js.inc"
#include "cmd/tview/pointer.js.inc"
#include "cmd/tview/fields.js.inc"
#include "cmd/tview/keys.js.inc"
#include "cmd/tview/address.js.inc"
#include "cmd/tview/export.js.inc"
#include "cmd/tview/main.js.inc"
    0
};
/* clang-format on */

/* The parameters that a route takes. Each also takes `ranks`, a list of those that have rows. */
enum {
    PART = 1 << 0,    /* from, to, row, rows */
    MOMENT = 1 << 1,  /* pin, which is a row; time; and perhaps nth */
    ARRIVAL = 1 << 2, /* receiver, received */
    STEP = 1 << 3,
    PIXELS = 1 << 4,
    PICTURE = 1 << 5, /* width, messages, critical */
    TRACKS = 1 << 6,  /* perhaps counters, as in 0,2v,3r; and perhaps focus, which is a row */
    SEARCH = 1 << 7,  /* perhaps search */
    OFFSET = 1 << 8,  /* offset, less back */
    TILE = PART | STEP | PIXELS,

    /* The flags that are no parameters. */
    NEEDS_SEARCH = 1 << 9,
    NEEDS_TRACK = 1 << 10,
    NEEDS_ANALYSIS = 1 << 11,
    SKETCHED = 1 << 12, /* it also answers after "sketch/" */
    NO_QUERY = 1 << 13, /* so the root rank of a cluster answers alone */
};

#define JSON "application/json"

static const struct {
    const char *name, *type, *content;
} files[] = {
    { "", "text/html; charset=utf-8", html },
    { "page.css", "text/css; charset=utf-8", css },
    { "page.js", "text/javascript; charset=utf-8", script },
};

static const struct route {
    const char *name;
    tview_answer *answer;
    unsigned takes;
} routes[] = {
    { "trace", tview_answer_trace, SKETCHED | NO_QUERY },
    { "timeline", tview_answer_timeline, TILE | SEARCH | SKETCHED },
    { "overview", tview_answer_overview, PART | PIXELS | SKETCHED },
    { "search", tview_answer_search, SEARCH | NEEDS_SEARCH | SKETCHED | NO_QUERY },
    { "find", tview_answer_find, PART | SEARCH | NEEDS_SEARCH | OFFSET },
    { "messages", tview_answer_messages, PART },
    { "profile", tview_answer_profile, PART },
    { "matrix", tview_answer_matrix, PART },
    { "counter", tview_answer_counter, PART | PIXELS | TRACKS | NEEDS_TRACK },
    { "stack", tview_answer_stack, MOMENT },
    { "message", tview_answer_message, MOMENT | ARRIVAL },
    { "samples", tview_answer_samples, PART | TRACKS },
    { "findings", tview_answer_findings, NEEDS_ANALYSIS | NO_QUERY },
    { "waits", tview_answer_waits, TILE | SEARCH | NEEDS_ANALYSIS },
    { "critical", tview_answer_critical, TILE | NEEDS_ANALYSIS },
    { "command", tview_answer_command, PART | TRACKS | NO_QUERY },
    { "timeline.svg", tview_answer_picture, PART | SEARCH | TRACKS | PICTURE },
};

trk_status tview_list_ranks(tview_site *site, const char *ranks, trk_error *err)
{
    trk_scene *scene = &site->scene;
    bool *chosen = trk_arena_alloc(&scene->arena, scene->location_count);

    if (!chosen)
        return trk_fail_memory(err);
    if (ranks)
        TRK_TRY(trk_read_list(&site->pipeline, "ranks", TRK_LIST_OF_RANKS, ranks, chosen, err));

    char *copy = ranks ? strdup(ranks) : NULL;
    if (ranks && !copy)
        return trk_fail_memory(err);
    for (uint32_t i = 0; i < scene->location_count; i++)
        chosen[i] = (chosen[i] || !ranks) && site->allowed[i];
    trk_scene_list(scene, chosen);
    free(site->ranks);
    site->ranks = copy;
    return TRK_OK;
}

/* The parameters of a request while they are read. Only the first error is kept. */
typedef struct {
    const tview_request *request;
    trk_scene *scene;
    trk_error *err;
    trk_status status;
} form;

/* NULL if it is missing or empty. */
static const char *text(const form *f, const char *name)
{
    const char *value = f->request->parameter(f->request->connection, name);

    return value && *value ? value : NULL;
}

static void refuse(form *f, const char *name, const char *expected)
{
    if (f->status == TRK_OK)
        f->status = trk_fail(f->err, TRK_E_USAGE, "%s: expected %s", name, expected);
}

/* A parameter from `least` up to but without `limit`. */
static uint64_t number(form *f, const char *name, uint64_t least, uint64_t limit)
{
    const char *digits = text(f, name);
    uint64_t value;

    if (digits && trk_parse_u64(&digits, &value) && !*digits && value >= least && value < limit)
        return value;
    if (f->status == TRK_OK)
        f->status = trk_fail(f->err, TRK_E_USAGE,
                             "%s: expected a number from %" PRIu64 " and below %" PRIu64, name,
                             least, limit);
    return least;
}

static void read_part(form *f, trk_viewport *part)
{
    uint64_t length = f->scene->facts->length, rows = f->scene->row_count;

    part->from = number(f, "from", 0, length);
    /* The page has the length as a double, which may be rounded up. */
    part->to = number(f, "to", part->from + 1, UINT64_MAX);
    part->to = TRK_MIN(part->to, length);
    part->row = (uint32_t)number(f, "row", 0, rows + 1);
    part->rows = (uint32_t)number(f, "rows", 0, rows - part->row + 1);
}

static trk_view_moment moment(form *f, const char *row, const char *time)
{
    trk_view_moment at = { .location =
                               f->scene->rows[number(f, row, 0, f->scene->row_count)].location };

    at.time = number(f, time, 0, f->scene->facts->length);
    return at;
}

static void read_tracks(form *f, tview_question *q)
{
    const trk_scene_row *rows = f->scene->rows;
    uint64_t name;

    for (const char *at = text(f, "counters"); at && *at; at += *at == ',') {
        if (q->track_count == TVIEW_MOST_TRACKS || !trk_parse_u64(&at, &name) ||
            name >= f->scene->counter_names.keys.count) {
            refuse(f, "counters", "up to 32 numbers of counters");
            return;
        }
        q->tracks[q->track_count++] =
            (trk_scene_track){ (uint32_t)name, *at == 'v'   ? TRK_READ_VALUE
                                               : *at == 'r' ? TRK_READ_RATE
                                                            : TRK_READ_AS_FITS };
        at += *at == 'v' || *at == 'r';
    }
    q->tracked = q->part;
    if (!text(f, "focus"))
        return;

    uint32_t first = (uint32_t)number(f, "focus", 0, f->scene->row_count), end = first + 1;
    while (first && !rows[first].leads)
        first--;
    while (end < f->scene->row_count && !rows[end].leads)
        end++;
    q->tracked.row = first;
    q->tracked.rows = end - first;
}

static trk_status read_question(form *f, unsigned takes, tview_question *q)
{
    if (takes & PART)
        read_part(f, &q->part);
    if (takes & MOMENT)
        q->moment = moment(f, "pin", "time");
    if (takes & MOMENT && text(f, "nth"))
        q->moment.nth = (uint32_t)number(f, "nth", 0, UINT32_MAX);
    if (takes & ARRIVAL)
        q->arrival = moment(f, "receiver", "received");
    if (takes & STEP)
        q->step = (uint32_t)number(f, "step", q->part.rows / MOST_LANES + 1, UINT32_MAX);
    if (takes & PIXELS)
        q->pixels = (uint32_t)number(f, "pixels", 1, TVIEW_MOST_PIXELS + 1);
    if (takes & PICTURE) {
        q->width = (uint32_t)number(f, "width", TVIEW_LEAST_WIDTH, TVIEW_MOST_PIXELS + 1);
        q->messages = number(f, "messages", 0, 2);
        q->critical = number(f, "critical", 0, 2);
    }
    if (takes & TRACKS)
        read_tracks(f, q);
    if (takes & OFFSET) {
        q->offset = (int64_t)number(f, "offset", 0, INT64_MAX);
        q->offset -= (int64_t)number(f, "back", 0, 2);
    }
    if (takes & SEARCH && (q->search = text(f, "search")) &&
        !(q->sought = trk_scene_match(f->scene, q->search)))
        return trk_fail_memory(f->err);
    if (takes & NEEDS_SEARCH && !q->search)
        refuse(f, "search", "a pattern, or a part of a region's name");
    if (takes & NEEDS_TRACK && !q->track_count)
        refuse(f, "counters", "the number of a counter");
    return f->status;
}

/* Makes the scene ready for another question. */
static trk_status begin_question(tview_site *site, const char *ranks, trk_error *err)
{
    trk_arena_free(&site->scene.arena);
    return strcmp(ranks ? ranks : "", site->ranks ? site->ranks : "") == 0
               ? TRK_OK
               : tview_list_ranks(site, ranks, err);
}

/* What the root rank sends to the others. The texts of `ranks` and `search` follow it. */
typedef struct {
    size_t route;
    tview_question question;
} shared_question;

/* Gives every rank the bytes of the root rank. */
static trk_status share_bytes(trk_context *ctx, trk_buf *bytes, trk_error *err)
{
    trk_any_vec all = { &bytes->data, &bytes->len, &bytes->capacity, 1 };

    return bytes->failed ? trk_fail_memory(err) : trk_broadcast(ctx, trk_combine_items, &all, err);
}

/* Every rank runs the answer, whose queries combine what they find. */
static trk_status answer_together(tview_site *site, const struct route *route,
                                  const tview_question *q, trk_buf *body, trk_error *err)
{
    trk_buf bytes = { 0 };

    trk_buf_add(&bytes, &(shared_question){ (size_t)(route - routes), *q },
                sizeof(shared_question));
    trk_buf_terminated(&bytes, q->ranks ? q->ranks : "");
    trk_buf_terminated(&bytes, q->search ? q->search : "");

    trk_status st = share_bytes(site->scene.ctx, &bytes, err);
    trk_buf_free(&bytes);
    if (st == TRK_OK)
        st = route->answer(site, q, &(trk_json){ .out = body }, err);
    return trk_allreduce_status(site->scene.ctx, st, TRK_NONE, NULL, NULL, err);
}

static trk_status assist_once(tview_site *site, trk_buf *bytes, trk_buf *body, trk_error *err)
{
    shared_question shared;
    tview_question *q = &shared.question;

    bytes->len = body->len = 0;
    TRK_TRY(share_bytes(site->scene.ctx, bytes, err));
    memcpy(&shared, bytes->data, sizeof shared);

    const char *ranks = bytes->data + sizeof shared, *search = ranks + strlen(ranks) + 1;
    q->ranks = *ranks ? ranks : NULL;
    q->search = *search ? search : NULL;
    TRK_TRY(begin_question(site, q->ranks, err));
    if (q->search && !(q->sought = trk_scene_match(&site->scene, q->search)))
        return trk_fail_memory(err);
    TRK_TRY(routes[shared.route].answer(site, q, &(trk_json){ .out = body }, err));
    return trk_allreduce(site->scene.ctx, NULL, NULL, err);
}

trk_status tview_assist(tview_site *site, trk_error *err)
{
    trk_buf bytes = { 0 }, unused = { 0 };

    while (assist_once(site, &bytes, &unused, err) == TRK_OK)
        continue;
    trk_buf_free(&bytes);
    trk_buf_free(&unused);
    return TRK_ERROR;
}

static trk_status end_server(tview_sites *sites, const trk_error *err)
{
    pthread_mutex_lock(&sites->reading);
    sites->failure = *err;
    pthread_cond_signal(&sites->failed);
    pthread_mutex_unlock(&sites->reading);
    return TRK_ERROR;
}

static trk_status answer(tview_sites *sites, tview_site *site, const struct route *route,
                         const tview_request *request, tview_reply *reply, trk_error *err)
{
    form f = { request, &site->scene, err, TRK_OK };
    tview_question q = { .ranks = text(&f, "ranks") };

    if (route->takes & NEEDS_ANALYSIS && !site->analysis)
        return TRK_OK;
    reply->type = route->takes & PICTURE ? "image/svg+xml" : JSON;
    TRK_TRY(begin_question(site, q.ranks, err));
    TRK_TRY(read_question(&f, route->takes, &q));
    if (!site->scene.ctx->cluster || route->takes & NO_QUERY)
        return route->answer(site, &q, &(trk_json){ .out = &reply->body }, err);
    return answer_together(site, route, &q, &reply->body, err) == TRK_OK ? TRK_OK
                                                                         : end_server(sites, err);
}

/* The share of the pass at hand that is done, or 1 once there is none left. */
static void answer_progress(const tview_sites *sites, tview_reply *reply)
{
    const trk_context *ctx = sites->whole->pipeline.ctx;
    double done = (double)(trk_bytes_read() - ctx->pass_first_byte) / ((double)ctx->pass_bytes + 1);

    reply->type = JSON;
    trk_buf_printf(&reply->body, "%.2f", sites->ready ? 1 : TRK_MIN(done, 0.99));
}

trk_status tview_route(void *self, const tview_request *request, tview_reply *reply, trk_error *err)
{
    static const char prefix[] = "sketch/";
    tview_sites *sites = self;
    bool sketches = sites->sketch && strncmp(request->name, prefix, strlen(prefix)) == 0;
    const char *name = request->name + (sketches ? strlen(prefix) : 0);

    for (size_t i = 0; i < TRK_COUNT(files); i++) {
        if (strcmp(request->name, files[i].name) == 0) {
            reply->type = files[i].type;
            trk_buf_text(&reply->body, files[i].content);
        }
    }
    if (strcmp(request->name, "progress") == 0)
        answer_progress(sites, reply);
    for (const struct route *route = routes; route < routes + TRK_COUNT(routes); route++) {
        if (strcmp(name, route->name) != 0)
            continue;
        if (sketches)
            return route->takes & SKETCHED
                       ? answer(sites, sites->sketch, route, request, reply, err)
                       : TRK_OK;
        pthread_mutex_lock(&sites->reading);
        pthread_mutex_unlock(&sites->reading);
        return sites->ready ? answer(sites, sites->whole, route, request, reply, err)
                            : trk_fail(err, TRK_E_CORRUPT, "tview could not read the trace");
    }
    return TRK_OK;
}
