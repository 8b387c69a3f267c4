/* What the server has to offer: the page, which is part of the program, and answers to the page's
 * questions. Those are JSON, whose shapes the scripts declare. They are no promise to others. */
#ifndef TRK_TVIEW_SITE_H
#define TRK_TVIEW_SITE_H

#include "cmd/tview/colours.h"
#include "cmd/tview/server.h"
#include "lib/analysis/waits/findings.h"
#include "lib/base/json.h"

enum { TVIEW_LEAST_WIDTH = 400, TVIEW_MOST_PIXELS = 8192, TVIEW_MOST_TRACKS = 32 };

/* The parameters of a request, within the limits of the scene. Each route has those it lists. */
typedef struct {
    trk_viewport part;
    uint32_t step, pixels, width;
    const char *ranks, *search; /* or NULL */
    const bool *sought;         /* by region, if there is a search */
    int64_t offset;
    trk_view_moment moment, arrival;
    trk_scene_track tracks[TVIEW_MOST_TRACKS];
    size_t track_count;
    trk_viewport tracked; /* the rows whose counters the tracks show */
    bool messages, critical;
} tview_question;

typedef struct {
    trk_scene scene;
    tview_paint *paints;
    trk_pipeline pipeline; /* a copy, which later passes do not change */
    const char *path;      /* of the trace, for a command that the user runs */
    const bool *allowed;   /* by location: what --locations names, or else all */
    char *ranks;           /* the list that the scene's rows are from, or NULL for all */
    tview_question first;  /* what the options ask for */
    const trk_waits_summary *analysis; /* or NULL */
} tview_site;

/* Makes the scene's rows those of a list of ranks, or all for NULL. */
trk_status tview_list_ranks(tview_site *site, const char *ranks, trk_error *err);

/* The server answers from the sketch until the whole site is ready. */
typedef struct {
    tview_site *sketch, *whole;
    pthread_mutex_t reading; /* held while the whole site is made */
    atomic_bool ready;

    /* In a cluster, an answer that fails ends the server. `reading` guards this. */
    trk_error failure;
    pthread_cond_t failed;
} tview_sites;

/* Its self is a tview_sites. */
tview_handler tview_route;

/* For the other ranks of a cluster: takes part in each answer of the root rank, until one fails. */
trk_status tview_assist(tview_site *site, trk_error *err);

/* An answer that is not JSON goes straight to json->out. */
typedef trk_status tview_answer(tview_site *site, const tview_question *question, trk_json *json,
                                trk_error *err);

/* answers.c */
tview_answer tview_answer_trace, tview_answer_timeline, tview_answer_overview, tview_answer_waits,
    tview_answer_critical, tview_answer_messages, tview_answer_profile, tview_answer_matrix,
    tview_answer_search, tview_answer_find, tview_answer_counter;

/* pins.c: exact values. */
tview_answer tview_answer_stack, tview_answer_message, tview_answer_samples;

/* findings.c */
tview_answer tview_answer_findings;

/* command.c: the tfilter command that cuts out what is shown. */
tview_answer tview_answer_command;

/* svg.c: what is shown as SVG, so many pixels wide. The height follows from the rows. */
tview_answer tview_answer_picture;

/* Adds members such as { "from", 0 }, { "to", 9 } to the object that is open. */
#define TVIEW_NUMBERS(json, ...) \
    tview_add_numbers(json, (const struct tview_number[]){ __VA_ARGS__, { 0 } })

struct tview_number {
    const char *key;
    uint64_t value;
};

static inline void tview_add_numbers(trk_json *json, const struct tview_number *numbers)
{
    for (; numbers->key; numbers++)
        trk_json_u64(json, numbers->key, numbers->value);
}

/* The same as an object of their own, in an array. */
#define TVIEW_RECORD(json, ...) \
    (trk_json_open(json, NULL, '{'), TVIEW_NUMBERS(json, __VA_ARGS__), trk_json_close(json, '}'))

/* Adds the content of a buffer as a string, and frees it. */
static inline void tview_add_text(trk_json *json, const char *key, trk_buf *text)
{
    trk_json_text(json, key, trk_buf_string(text));
    json->out->failed |= text->failed;
    trk_buf_free(text);
}

/* Adds ticks as seconds, with the digits of the text format. */
static inline void tview_add_seconds(trk_buf *out, const trk_scene *scene, uint64_t ticks)
{
    uint64_t resolution = scene->defs->clock.resolution;

    trk_buf_time(out, &(trk_clock){ .resolution = resolution }, ticks,
                 trk_seconds_decimals(resolution));
}

#endif
