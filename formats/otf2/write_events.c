/* The files of the locations. Ids and times go out final, so local definitions stay empty. */
#include <inttypes.h>

#include "formats/otf2/writer.h"
#include "lib/model/placeholder.h"

/* The room for a call has the bytes that its region scribbles on. */
enum {
    TIMESTAMP_SIZE = 9,
    LONGEST_CALL = TIMESTAMP_SIZE + 1 + OTF2_BYTES_PER_WORD,
    EVENT_CHUNK = 1 << 20
};

typedef struct {
    otf2_chunk_writer chunks;
    uint64_t time; /* of the last timestamp written */
} event_file;

typedef struct {
    trk_buf record; /* the event that is being appended */
    uint64_t earliest, latest;
} lane_state;

static trk_path location_file(const otf2_writer *w, uint64_t ref, const char *suffix)
{
    return trk_pathf("%s/%" PRIu64 ".%s", w->stem, trk_otf2_id(w->defs, TRK_LOCATIONS, ref),
                     suffix);
}

static trk_status write_empty_file(const otf2_writer *w, uint64_t ref, const char *suffix,
                                   trk_error *err)
{
    return trk_otf2_write_file(w->out, location_file(w, ref, suffix).text, EVENT_CHUNK,
                               &(otf2_record_list){ 0 }, err);
}

static char *put_timestamp(char *at, uint64_t time)
{
    *at = OTF2_TIMESTAMP;
    return trk_store(at + 1, time, 8);
}

/* The most bytes that a wide event takes or scribbles on, with its timestamp. */
static size_t longest_wide(trk_payload payload)
{
    enum { FRAMES = 64 }; /* a timestamp, two types with long lengths, and two counts */

    return FRAMES +
           (payload.field_words + payload.attribute_count * TRK_ATTR_WORDS) * OTF2_BYTES_PER_WORD;
}

static TRK_ALWAYS_INLINE char *put_attributes(char *at, const otf2_writer *w, trk_payload payload)
{
    const otf2_form name = { .width = 4, .meaning = OTF2_REFERENCE, .table = TRK_ATTRIBUTES };
    const uint64_t *attribute = payload.attributes;
    char *body = at + 2;

    *at = OTF2_ATTRIBUTE_LIST;
    at = otf2_put_digits(body, payload.attribute_count);
    for (size_t i = 0; i < payload.attribute_count; i++, attribute += TRK_ATTR_WORDS) {
        uint8_t type = (uint8_t)attribute[TRK_ATTR_TYPE];
        at = otf2_put_word(at, w->defs, &name, attribute[TRK_ATTR_REF]);
        *at = (char)type;
        at = otf2_put_word(at + 1, w->defs, &w->plans.values[type], attribute[TRK_ATTR_VALUE]);
    }
    return otf2_put_length(body, at);
}

/* The attributes and the record of an event. NULL if it has more samples than a record can say. */
static TRK_ALWAYS_INLINE char *put_event(char *at, const otf2_writer *w, trk_event_kind kind,
                                         trk_payload payload)
{
    const otf2_plan *plan = &w->plans.events[kind];
    const uint64_t *word = payload.fields, *end = word + payload.field_words;

    if (payload.attribute_count)
        at = put_attributes(at, w, payload);
    *at = (char)(OTF2_FIRST_EVENT + kind);

    char *body = at + 2;
    at = body - plan->lacks_length;
    for (const uint64_t *plain = word + plan->plain_words; word < plain && *word < TRK_LATE_FIRST;)
        at = otf2_put_digits(at, *word++);
    for (const otf2_form *form = plan->forms + (word - payload.fields); form->width; form++)
        at = otf2_put_word(at, w->defs, form, *word++);
    if (plan->tail == OTF2_SAMPLES) {
        if ((end - word) / 2 > UINT8_MAX)
            return NULL;
        for (*at++ = (char)((end - word) / 2); word < end; word += 2) {
            *at = (char)word[0];
            at = otf2_put_number(at + 1, word[1], 8);
        }
    } else if (TRK_UNLIKELY(plan->tail == OTF2_LIST)) {
        for (at = otf2_put_digits(at, (uint64_t)(end - word)); word < end; word++)
            at = otf2_put_word(at, w->defs, &plan->item, *word);
    }
    return plan->lacks_length ? at : otf2_put_length(body, at);
}

/* NULL unless the event surely ends by `last`, and for the begin of a program, which write_batch
 * has to see. */
static TRK_ALWAYS_INLINE char *put_wide(char *at, const char *last, const otf2_writer *w,
                                        const trk_batch *batch, const trk_event *ev)
{
    if (!trk_is_wide(ev) || trk_kind(ev) == TRK_EV_PROGRAM_BEGIN)
        return NULL;

    trk_payload payload = trk_event_payload(batch, ev, &(uint64_t){ 0 });
    return (ptrdiff_t)longest_wide(payload) <= last - at ? put_event(at, w, trk_kind(ev), payload)
                                                         : NULL;
}

/* Kept apart, so that the loop over plain calls has the registers to itself. */
static __attribute__((noinline)) char *put_rare_wide(char *at, const char *last,
                                                     const otf2_writer *w, const trk_batch *batch,
                                                     const trk_event *ev)
{
    return put_wide(at, last, w, batch, ev);
}

/* Writes events of one location for as long as they surely fit into both the chunk and the buffer,
 * and returns the first event that it leaves. */
static TRK_ALWAYS_INLINE const trk_event *encode_events(const otf2_writer *w, lane_state *state,
                                                        event_file *file, const trk_batch *batch,
                                                        const trk_event *ev, bool many_wide)
{
    otf2_chunk_writer *chunks = &file->chunks;
    const trk_event *first = ev, *end = batch->events + batch->count;
    size_t buffered = chunks->buffer_size - TRK_MIN(chunks->buf.len, chunks->buffer_size);
    size_t wanted = (size_t)(end - ev) * TRK_BATCH_BYTES_PER_EVENT + TRK_KIB / 4;
    size_t room = TRK_MIN(TRK_MIN(buffered, otf2_chunk_room(chunks)), wanted);
    char *at = room > LONGEST_CALL ? trk_buf_room(&chunks->buf, room) : NULL;

    if (!at)
        return ev;

    const char *last = at + room - LONGEST_CALL;
    const uint32_t regions = trk_defs_count(w->defs, TRK_REGIONS), location = trk_location(ev);
    const uint32_t leave = trk_event_head(location, TRK_EV_LEAVE);
    uint64_t time = file->time;
    /* An event whose time falls is left too, so the last time here is the latest. */
    for (; ev < end && at < last && ev->time >= time; ev++) {
        const trk_event event = *ev;
        char *record = event.time != time ? at + TIMESTAMP_SIZE : at;
        put_timestamp(at, event.time);
        if (TRK_LIKELY((event.head | 1) == leave && event.data < regions)) {
            *record = (char)(OTF2_FIRST_EVENT + trk_kind(&event));
            at = otf2_put_digits(record + 1, event.data);
        } else {
            if (trk_location(&event) != location ||
                !(record = many_wide ? put_wide(record, last, w, batch, ev)
                                     : put_rare_wide(record, last, w, batch, ev)))
                break;
            at = record;
        }
        time = event.time;
    }
    trk_buf_commit(&chunks->buf, at);
    chunks->events += (size_t)(ev - first);
    file->time = time;
    state->latest = TRK_MAX(state->latest, time);
    return ev;
}

_Static_assert((TRK_EV_ENTER | 1) == TRK_EV_LEAVE, "encode_events tests for both kinds at once");

static const trk_event *encode_run(const otf2_writer *w, lane_state *state, event_file *file,
                                   const trk_batch *batch, const trk_event *ev)
{
    return batch->arena.count >= batch->count ? encode_events(w, state, file, batch, ev, true)
                                              : encode_events(w, state, file, batch, ev, false);
}

/* Encodes an event with a timestamp before it, whether or not that will be needed. */
static trk_status encode_event(const otf2_writer *w, trk_buf *buf, const trk_batch *batch,
                               const trk_event *ev, trk_error *err)
{
    uint64_t region;
    trk_payload payload = trk_event_payload(batch, ev, &region);

    buf->len = 0;

    char *at = trk_buf_room(buf, longest_wide(payload));
    if (!at)
        return trk_fail_memory(err);
    at = put_event(put_timestamp(at, ev->time), w, trk_kind(ev), payload);
    if (!at || (size_t)(at - buf->data) > otf2_chunk_capacity(EVENT_CHUNK))
        return trk_fail(err, TRK_E_UNSUPPORTED,
                        "%s: the %s event of location %" PRIu64 " at tick %" PRIu64
                        " is past OTF2's limit of 255 values or 1 MiB",
                        w->out->path, trk_event_schema[trk_kind(ev)].name,
                        trk_location_id(w->defs, trk_location(ev)), ev->time);
    trk_buf_commit(buf, at);
    return TRK_OK;
}

/* Each chunk starts with a timestamp, so that it decodes alone. */
static trk_status append_event(const otf2_writer *w, lane_state *state, event_file *file,
                               const trk_batch *batch, const trk_event *ev, trk_error *err)
{
    otf2_chunk_writer *chunks = &file->chunks;
    const trk_buf *record = &state->record;

    TRK_TRY(encode_event(w, &state->record, batch, ev, err));
    if (chunks->events == 0)
        TRK_TRY(trk_otf2_create_chunks(chunks, w->out,
                                       location_file(w, trk_location(ev), "evt").text, err));

    size_t skipped = chunks->events && ev->time == file->time ? TIMESTAMP_SIZE : 0;
    if (record->len - skipped > otf2_chunk_room(chunks)) {
        TRK_TRY(trk_otf2_next_chunk(chunks, err));
        skipped = 0;
    }
    chunks->events++;
    file->time = ev->time;
    state->earliest = TRK_MIN(state->earliest, ev->time);
    state->latest = TRK_MAX(state->latest, ev->time);
    return trk_otf2_append(chunks, record->data + skipped, record->len - skipped, err);
}

static trk_status note_program(const trk_lane *lane, const trk_batch *batch, const trk_event *ev)
{
    otf2_written *written = lane->results;
    uint64_t region;

    if (trk_kind(ev) != TRK_EV_PROGRAM_BEGIN)
        return TRK_OK;
    return trk_lane_status(
        lane, !trk_otf2_note_program(&written->programs, trk_event_payload(batch, ev, &region)));
}

static trk_status write_batch(trk_lane *lane, trk_batch *batch)
{
    lane_state *state = lane->state;
    event_file *files = lane->slots;

    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end;) {
        event_file *file = &files[trk_slot(lane, ev)];
        const trk_event *next =
            file->chunks.events ? encode_run(lane->self, state, file, batch, ev) : ev;
        if (next == ev) {
            TRK_TRY(note_program(lane, batch, ev));
            TRK_TRY(append_event(lane->self, state, file, batch, next++, lane->err));
        }
        ev = next;
    }
    return TRK_OK;
}

static trk_status begin_lane(trk_lane *lane)
{
    lane_state *state = lane->state;
    event_file *files = lane->slots;
    otf2_chunk_writer chunks = { .buffer_size =
                                     trk_buffer_size(lane->memory / TRK_MAX(lane->count, 1)),
                                 .chunk_size = EVENT_CHUNK };

    state->earliest = UINT64_MAX;
    for (uint32_t slot = 0; slot < lane->count; slot++)
        files[slot].chunks = chunks;
    return TRK_OK;
}

static trk_status finish_lane(trk_lane *lane)
{
    const otf2_writer *w = lane->self;
    const lane_state *state = lane->state;
    otf2_written *written = lane->results;
    event_file *files = lane->slots;

    written->earliest = state->earliest;
    written->latest = state->latest;
    for (uint32_t slot = 0; slot < lane->count; slot++) {
        otf2_chunk_writer *chunks = &files[slot].chunks;
        if (chunks->events == 0)
            continue;
        written->events[lane->locations[slot]] = chunks->events;
        TRK_TRY(trk_otf2_finish_chunks(chunks, lane->err));
        TRK_TRY(write_empty_file(w, lane->locations[slot], "def", lane->err));
    }
    return TRK_OK;
}

static void end_lane(trk_lane *lane)
{
    lane_state *state = lane->state;
    event_file *files = lane->slots;

    for (uint32_t slot = 0; slot < lane->count; slot++)
        trk_otf2_close_chunks(&files[slot].chunks);
    trk_buf_free(&state->record);
}

/* Every location gets its two files, even one without events. */
static trk_status write_rest(void *self, trk_error *err)
{
    otf2_writer *w = self;

    for (uint32_t i = 0; i < trk_full_count(w->defs, TRK_LOCATIONS); i++) {
        uint32_t ref = trk_ref_of_dense(w->defs, TRK_LOCATIONS, i);
        if (trk_is_late(ref) || w->written.events[ref] == 0) {
            TRK_TRY(write_empty_file(w, ref, "evt", err));
            TRK_TRY(write_empty_file(w, ref, "def", err));
        }
    }
    TRK_TRY(trk_otf2_write_definitions(w, err));
    return trk_otf2_write_anchor(&w->anchor, w->pipeline->input, w->out, err);
}

static const trk_reduction reductions[] = {
    TRK_REDUCE_BY(TRK_LOCATIONS, TRK_SUM, otf2_written, events),
    TRK_REDUCE(TRK_MINIMUM, otf2_written, earliest),
    TRK_REDUCE(TRK_MAXIMUM, otf2_written, latest),
    TRK_REDUCE(TRK_CONCATENATION, otf2_written, programs),
    { 0 },
};

trk_status trk_otf2_write(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    static const trk_stage_ops consumer = { .lane_size = sizeof(lane_state),
                                            .slot_size = sizeof(event_file),
                                            .begin = begin_lane,
                                            .batch = write_batch,
                                            .finish = finish_lane,
                                            .results =
                                                TRK_RESULTS(otf2_writer, written, reductions),
                                            .end = end_lane,
                                            .write_once = write_rest };
    trk_path stem = trk_pathf("%.*s", (int)otf2_stem_length(out->name), out->name);
    otf2_writer w = { .pipeline = pipeline,
                      .defs = pipeline->input->defs,
                      .out = out,
                      .stem = stem.text,
                      .anchor = { .major = 3, .minor = 0, .event_chunk = EVENT_CHUNK } };

    if (trk_defs_count(w.defs, TRK_LOCATIONS) == 0)
        return trk_fail(err, TRK_E_EMPTY, "%s: the trace has no location, and OTF2 needs one",
                        pipeline->name);
    trk_otf2_compile(&w.plans);
    TRK_TRY(trk_output_make_folder(out, w.stem, err));

    trk_defs *conformed;
    trk_status st = trk_otf2_conform(pipeline->ctx, w.defs, &conformed, err);
    if (conformed)
        w.defs = conformed;
    if (st == TRK_OK)
        st = trk_pipeline_run(pipeline, &consumer, &w, err);
    trk_defs_free(conformed);
    free(w.written.events);
    trk_vec_free(&w.written.programs);
    return st;
}
