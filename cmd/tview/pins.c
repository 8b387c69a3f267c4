/* The exact values of a call, a message or a sample. They are text, with the digits of tconv, since
 * the page's numbers have only 53 bits. */
#include <inttypes.h>

#include "cmd/tview/site.h"
#include "lib/analysis/diff/match.h"
#include "lib/match/key.h"
#include "lib/model/plain.h"

static void add_seconds(trk_json *json, const char *key, const trk_scene *scene, uint64_t from,
                        uint64_t to)
{
    trk_buf text = { 0 };

    trk_buf_text(&text, to < from ? "-" : "");
    tview_add_seconds(&text, scene, to < from ? from - to : to - from);
    tview_add_text(json, key, &text);
}

static void add_times(trk_json *json, const trk_scene *scene, uint64_t start, uint64_t end)
{
    TVIEW_NUMBERS(json, { "start", start }, { "end", end });
    add_seconds(json, "start_s", scene, 0, start);
    add_seconds(json, "end_s", scene, 0, end);
    add_seconds(json, "duration_s", scene, start, end);
}

/* Adds those of one of the scene's events, if there is one at that position, as "name=value". */
static void add_attributes(trk_json *json, const char *key, const trk_scene *scene, size_t position)
{
    trk_buf line = { 0 };

    if (position < scene->events.count)
        trk_diff_describe(&line, scene->defs, &scene->events, &scene->events.events[position]);
    trk_json_open(json, key, '[');
    for (const char *at = trk_buf_string(&line); (at = strstr(at, "\t@"));) {
        at += 2;
        trk_json_textf(json, NULL, "%.*s", (int)strcspn(at, "\t"), at);
    }
    trk_json_close(json, ']');
    json->out->failed |= line.failed;
    trk_buf_free(&line);
}

static bool is_call_of(const trk_scene *scene, const trk_event *ev, uint32_t region)
{
    trk_name_room room;

    return trk_is_call(trk_kind(ev)) &&
           strcmp(trk_plain_name(scene->defs, TRK_REGIONS, trk_region(&scene->events, ev), &room),
                  trk_scene_region_name(scene, region)) == 0;
}

/* The position of the nth enter among the scene's events, or for 0 that of the last one of the
 * region that stays open. */
static size_t find_enter(const trk_scene *scene, uint32_t region, uint32_t nth)
{
    const trk_event *events = scene->events.events;
    size_t closed = 0;

    for (size_t i = 0; nth && i < scene->events.count; i++)
        if (trk_kind(&events[i]) == TRK_EV_ENTER && --nth == 0)
            return i;
    for (size_t i = scene->events.count; i-- > 0;) {
        if (is_call_of(scene, &events[i], region) && trk_kind(&events[i]) == TRK_EV_LEAVE)
            closed++;
        else if (is_call_of(scene, &events[i], region) && closed-- == 0)
            return i;
    }
    return SIZE_MAX;
}

/* That of the first leave of the region from a position on whose enter is not there too. */
static size_t find_leave(const trk_scene *scene, uint32_t region, size_t first)
{
    const trk_event *events = scene->events.events;
    size_t opened = 0;

    for (size_t i = first; i < scene->events.count; i++) {
        if (is_call_of(scene, &events[i], region) && trk_kind(&events[i]) == TRK_EV_ENTER)
            opened++;
        else if (is_call_of(scene, &events[i], region) && opened-- == 0)
            return i;
    }
    return SIZE_MAX;
}

static trk_status add_call_attributes(trk_json *json, trk_scene *scene, trk_view_moment at,
                                      trk_view_call call, trk_error *err)
{
    TRK_TRY(trk_view_events(scene->view, at.location, call.start, &scene->events, err));

    size_t enter = find_enter(scene, call.region, call.start == at.time ? at.nth : 0);
    add_attributes(json, "before", scene, enter);
    TRK_TRY(trk_view_events(scene->view, at.location, call.end, &scene->events, err));
    add_attributes(json, "after", scene,
                   find_leave(scene, call.region, call.end == call.start ? enter + 1 : 0));
    return TRK_OK;
}

/* The calls at a moment, and the attributes of the innermost. */
static trk_status add_stack(trk_json *json, const char *key, trk_scene *scene, trk_view_moment at,
                            trk_error *err)
{
    const trk_view_calls *stack = &scene->stack;

    TRK_TRY(trk_view_stack(scene->view, at, &scene->stack, err));
    trk_json_open(json, key, '{');
    trk_json_open(json, "frames", '[');
    for (size_t i = 0; i < stack->count; i++) {
        trk_json_open(json, NULL, '{');
        trk_json_u64(json, "region", stack->items[i].region);
        add_times(json, scene, stack->items[i].start, stack->items[i].end);
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    if (stack->count)
        TRK_TRY(add_call_attributes(json, scene, at, stack->items[stack->count - 1], err));
    trk_json_close(json, '}');
    return TRK_OK;
}

trk_status tview_answer_stack(tview_site *site, const tview_question *q, trk_json *json,
                              trk_error *err)
{
    return add_stack(json, NULL, &site->scene, q->moment, err);
}

static bool is_end_of(const trk_scene *scene, const trk_event *ev, const trk_view_message *m,
                      bool receives)
{
    trk_event_kind kind = trk_kind(ev);

    if (m->link == TRK_VIEW_LAUNCH)
        return kind == TRK_EV_ENTER || kind == TRK_EV_RMA_PUT || kind == TRK_EV_RMA_GET;
    if (!(receives ? trk_is_receive(kind) : trk_is_send(kind)))
        return false;

    const uint32_t *process_of = scene->defs->ranks->process_of;
    trk_match_key key = trk_channel_key(scene->defs, ev, trk_fields(&scene->events, ev));
    return key.comm == m->comm && key.tag == m->tag && key.sender == process_of[m->sender] &&
           key.receiver == process_of[m->receiver];
}

static trk_status add_end_attributes(trk_json *json, trk_scene *scene, const trk_view_message *m,
                                     bool receives, trk_error *err)
{
    TRK_TRY(trk_view_events(scene->view, receives ? m->receiver : m->sender,
                            receives ? m->received : m->sent, &scene->events, err));

    size_t position = scene->events.count;
    while (position-- > 0 && !is_end_of(scene, &scene->events.events[position], m, receives))
        continue;
    add_attributes(json, receives ? "after" : "before", scene, position);
    return TRK_OK;
}

/* Several messages may have the same ends and times. */
trk_status tview_answer_message(tview_site *site, const tview_question *q, trk_json *json,
                                trk_error *err)
{
    trk_scene *scene = &site->scene;
    trk_view_message like = { q->moment.time, q->arrival.time, .sender = q->moment.location,
                              .receiver = q->arrival.location };

    TRK_TRY(trk_scene_find_messages(scene, like, err));
    trk_json_open(json, NULL, '[');
    for (size_t i = 0; i < scene->messages.count; i++) {
        const trk_view_message *m = &scene->messages.items[i];
        trk_json_open(json, NULL, '{');
        add_times(json, scene, m->sent, m->received);
        TVIEW_NUMBERS(json, { "launch", m->link == TRK_VIEW_LAUNCH }, { "tag", m->tag });
        trk_json_textf(json, "bytes", "%" PRIu64, m->bytes);
        if (m->link != TRK_VIEW_LAUNCH)
            trk_json_text(json, "comm",
                          trk_plain_name(scene->defs, TRK_COMMS, m->comm, &(trk_name_room){ 0 }));
        TRK_TRY(add_end_attributes(json, scene, m, false, err));
        TRK_TRY(add_end_attributes(json, scene, m, true, err));
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    return TRK_OK;
}

/* A value is as the trace has it, with its member's scale beside it. */
static void add_sample(trk_json *json, const trk_scene *scene, trk_view_series of,
                       const trk_view_step *step)
{
    const trk_view_counter *counter = &scene->facts->counters[of.counter];
    trk_buf value = { 0 };

    if (of.rate)
        trk_buf_printf(&value, "%.12g", step->value);
    else
        trk_plain_number(&value, step->sample);
    trk_json_text(json, "label", scene->labels[counter->location]);
    trk_json_textf(json, "id", "%" PRIu64, trk_location_id(scene->defs, counter->location));
    tview_add_text(json, "value", &value);
    trk_json_double(json, "scale", of.rate ? 1 : trk_plain_scale(scene->defs, counter->member));
    add_seconds(json, "time_s", scene, 0, step->time);
    if (of.rate)
        add_seconds(json, "since_s", scene, 0, step->start);
}

static trk_status add_samples(trk_json *json, trk_scene *scene, const trk_chart *chart,
                              uint64_t time, trk_error *err)
{
    trk_view_step step;

    trk_json_open(json, "samples", '[');
    for (size_t line = 0; line < chart->lines; line++) {
        trk_view_series of = { chart->counters[line], chart->rate };
        TRK_TRY(trk_view_step_at(scene->view, of, time, &step, err));
        if (step.end == 0)
            continue;
        trk_json_open(json, NULL, '{');
        trk_json_u64(json, "line", line);
        add_sample(json, scene, of, &step);
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    return TRK_OK;
}

/* For each track, what its lines have at the start of the window. */
trk_status tview_answer_samples(tview_site *site, const tview_question *q, trk_json *json,
                                trk_error *err)
{
    trk_chart chart;

    trk_json_open(json, NULL, '[');
    for (size_t i = 0; i < q->track_count; i++) {
        trk_buf unit = { 0 };
        TRK_TRY(trk_scene_chart(&site->scene, q->tracked, q->tracks[i], &chart, err));
        trk_json_open(json, NULL, '{');
        trk_json_u64(json, "counter", q->tracks[i].name);
        trk_scene_unit(&site->scene, &chart, &unit);
        tview_add_text(json, "unit", &unit);
        TRK_TRY(add_samples(json, &site->scene, &chart, q->part.from, err));
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    return TRK_OK;
}
