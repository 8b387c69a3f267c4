/* The events files: plain enters and leaves, and the way to the disk. */
#include <inttypes.h>

#include "formats/otf1/event_writer.h"

/* Writes the location's enters and leaves up to any other event, and returns that one. */
static const trk_event *put_calls(otf1_event_writer *o, const trk_event *ev, const trk_event *end)
{
    const uint32_t enter = trk_event_head(o->location, TRK_EV_ENTER);
    const uint32_t leave = trk_event_head(o->location, TRK_EV_LEAVE);
    const uint32_t regions = trk_defs_count(o->writer->defs, TRK_REGIONS);
    const bool bare_leaves = o->writer->bare_leaves;
    uint64_t time = o->time, depth = o->depth;
    char *at = o->timed ? trk_buf_room(&o->text, OTF1_CALL_ROOM) : NULL;

    if (!at)
        return ev;
    for (const char *last = o->text.data + o->text.capacity - OTF1_CALL_ROOM; ev < end && at < last;
         ev++) {
        bool enters = ev->head == enter;
        if ((!enters && (ev->head != leave || !depth)) || ev->data >= regions || ev->time < time)
            break;
        if (ev->time != time)
            at = otf1_put_state(at, o, time = ev->time);
        depth = enters ? depth + 1 : depth - 1;
        *at++ = enters ? 'E' : 'L';
        if (!bare_leaves || enters)
            at = otf1_put_hex(at, ev->data + 1);
        *at++ = '\n';
    }
    trk_buf_commit(&o->text, at);
    o->time = time;
    o->depth = depth;
    return ev;
}

/* How much text may wait in memory behind an open collective. */
#define LONGEST_WAIT (256 * TRK_KIB)

/* The open collective is at the start of the text. */
static trk_status spill_text(otf1_event_writer *o, trk_error *err)
{
    TRK_TRY(trk_scratch_write(&o->spilled.store, o->spilled.size, o->text.data, o->text.len, err));
    o->spilled.size += o->text.len;
    o->spilled.after = o->text.len = 0;
    o->spilled.waits = true;
    return TRK_OK;
}

static trk_status write_spilled(otf1_event_writer *o, trk_error *err)
{
    char piece[16 * TRK_KIB];

    TRK_TRY(trk_sink_write(&o->sink, o->text.data, o->spilled.after, err));
    for (uint64_t at = 0; at < o->spilled.size; at += sizeof piece) {
        size_t size = (size_t)TRK_MIN(o->spilled.size - at, sizeof piece);
        TRK_TRY(trk_scratch_read(&o->spilled.store, at, piece, size, err));
        TRK_TRY(trk_sink_write(&o->sink, piece, size, err));
    }
    trk_scratch_free(&o->spilled.store);
    o->spilled.size = 0;
    return TRK_OK;
}

/* Writes the text, as far as an open collective allows. */
static trk_status drain(otf1_event_writer *o, trk_error *err)
{
    otf1_file file = { o->writer->process_ids[o->location], OTF1_EVENT_FILES, o->writer->compress };

    if (o->text.failed)
        return trk_fail_memory(err);
    if (!o->sink.file.name)
        TRK_TRY(trk_otf1_create(o->writer->out, file, &o->sink, err));

    size_t len = o->collective.open ? o->collective.offset : o->text.len;
    size_t done = 0;
    if (o->spilled.size && !o->spilled.waits) {
        TRK_TRY(write_spilled(o, err));
        done = o->spilled.after;
    }
    TRK_TRY(trk_sink_write(&o->sink, o->text.data + done, len - done, err));
    if (len)
        memmove(o->text.data, o->text.data + len, o->text.len -= len);
    o->collective.offset = 0;
    return o->text.len > LONGEST_WAIT ? spill_text(o, err) : TRK_OK;
}

static void start_file(otf1_event_writer *o, otf1_writer *w, uint32_t location, otf1_counts *counts,
                       otf1_usage *usage)
{
    *o = (otf1_event_writer){
        .writer = w, .counts = counts, .usage = usage, .location = location, .process_line = "\n*"
    };

    char *end = otf1_put_hex(o->process_line + 2, w->process_ids[location]);
    *end++ = '\n';
    o->process_line_len = (unsigned)(end - o->process_line);
    o->time = w->defs->clock.start;
}

/* libotf needs a time and a process even in a file without events, and ends each file with them. */
static trk_status finish_file(otf1_event_writer *o, trk_error *err)
{
    trk_otf1_abandon_collective(o);
    trk_otf1_stamp(o, o->time);
    trk_otf1_repeat_state(o);
    TRK_TRY(drain(o, err));
    return trk_sink_finish(&o->sink, err);
}

static void free_file(void *file)
{
    otf1_event_writer *o = file;

    trk_sink_close(&o->sink);
    trk_buf_free(&o->text);
    trk_scratch_free(&o->spilled.store);
    trk_map_free(&o->file_ops);
    trk_map_free(&o->transfers);
}

typedef struct {
    size_t drain_at;
    otf1_counts counts;
} lane_state;

static trk_status lane_begin(trk_lane *lane)
{
    lane_state *state = lane->state;
    otf1_event_writer *files = lane->slots;

    state->drain_at = TRK_CLAMP(lane->memory / 2 / TRK_MAX(lane->count, 1), 512, 64 * TRK_KIB);
    for (uint32_t i = 0; i < lane->count; i++)
        start_file(&files[i], lane->self, lane->locations[i], &state->counts, lane->results);
    return TRK_OK;
}

static trk_status lane_batch(trk_lane *lane, trk_batch *batch)
{
    lane_state *state = lane->state;
    otf1_event_writer *files = lane->slots;

    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end;) {
        otf1_event_writer *o = &files[trk_slot(lane, ev)];
        const trk_event *next = put_calls(o, ev, end);
        if (next == ev)
            trk_otf1_put_event(o, batch, next++);
        ev = next;
        if (o->text.len >= state->drain_at)
            TRK_TRY(drain(o, lane->err));
    }
    return TRK_OK;
}

static trk_status lane_finish(trk_lane *lane)
{
    otf1_event_writer *files = lane->slots;
    otf1_usage *usage = lane->results;

    for (uint32_t i = 0; i < lane->count; i++) {
        TRK_TRY(finish_file(&files[i], lane->err));
        usage->last_time = TRK_MAX(usage->last_time, files[i].time);
    }
    trk_otf1_report_events(lane->self, &((lane_state *)lane->state)->counts);
    return TRK_OK;
}

static trk_status write_master(const otf1_writer *w, trk_error *err)
{
    trk_buf text = { 0 };
    trk_sink sink;

    for (uint32_t i = 0; i < trk_defs_count(w->defs, TRK_LOCATIONS); i++)
        trk_buf_printf(&text, "%" PRIx32 ":%" PRIx32 "\n", w->process_ids[i], w->process_ids[i]);

    trk_status st =
        trk_sink_conclude(&sink, trk_output_create(w->out, NULL, &sink, err), &text, err);
    trk_buf_free(&text);
    return st;
}

/* A location without a stream is in no lane, and gets its file here. */
static trk_status write_rest(void *self, trk_error *err)
{
    otf1_writer *w = self;
    otf1_counts unused = { 0 };

    for (uint32_t i = 0; i < trk_defs_count(w->defs, TRK_LOCATIONS); i++) {
        otf1_event_writer o;
        if (w->input->stream_of[i] != TRK_NONE)
            continue;
        start_file(&o, w, i, &unused, &w->usage);
        trk_status st = finish_file(&o, err);
        free_file(&o);
        TRK_TRY(st);
    }
    TRK_TRY(trk_otf1_write_definitions(w, err));
    return write_master(w, err);
}

static const trk_reduction reductions[] = {
    TRK_REDUCE_BY(TRK_LOCATIONS, TRK_UNION, otf1_usage, uses_self),
    TRK_REDUCE(TRK_UNION, otf1_usage, used_ops),
    TRK_REDUCE(TRK_UNION, otf1_usage, uses_no_region),
    TRK_REDUCE(TRK_MAXIMUM, otf1_usage, last_time),
    { 0 },
};

trk_status trk_otf1_write_events(otf1_writer *w, trk_pipeline *pipeline, trk_error *err)
{
    static const trk_stage_ops consumer = { .lane_size = sizeof(lane_state),
                                            .slot_size = sizeof(otf1_event_writer),
                                            .results = TRK_RESULTS(otf1_writer, usage, reductions),
                                            .begin = lane_begin,
                                            .batch = lane_batch,
                                            .finish = lane_finish,
                                            .end_slot = free_file,
                                            .write_once = write_rest };

    return trk_pipeline_run(pipeline, &consumer, w, err);
}
