/* From events to packets. A call is a begin and an end, a value of a metric is a counter, and any
 * other event is an instant with its fields. */
#include <math.h>

#include "formats/perfetto/writer.h"
#include "lib/base/number.h"
#include "lib/model/plain.h"
#include "lib/model/region_class.h"
#include "lib/model/timeline.h"

typedef struct {
    pb_writer *w;
    trk_buf *out;
    uint32_t location;
    size_t packet, event;
} event_packet;

/* Writes an event's packet up to its type, and returns the end, behind which there is room for a
 * few numbers. The two lengths are missing. An earlier time than the sequence's own clock has
 * reached needs the trace's clock. */
static TRK_ALWAYS_INLINE char *put_head(pb_writer *w, trk_buf *out, uint32_t location,
                                        uint64_t time, unsigned type)
{
    pb_location *at = &w->locations[location];
    uint64_t now = trk_timeline_nanoseconds(w->defs, time), before = at->now;

    if (TRK_UNLIKELY(!at->started))
        trk_pb_start_sequence(w, out, location);

    char *p = trk_buf_room(out, 8 * (size_t)TRK_LONGEST_NUM);
    if (!p)
        return NULL;
    at->now = TRK_MAX(before, now);
    *p = PB_LEN(PB_TRACE_PACKET);
    p = trk_put_num(trk_put_num(p + 2, PB_NUM(PB_PACKET_TIME)), now < before ? now : now - before);
    if (now < before)
        p = trk_put_num(trk_put_num(p, PB_NUM(PB_PACKET_CLOCK)), PB_BOOT_TIME);
    p = trk_put_num(trk_put_num(p, PB_NUM(PB_PACKET_SEQUENCE)), PB_FIRST_SEQUENCE + location);

    const char rest[] = { PB_NUM(PB_PACKET_FLAGS), PB_FLAG_NEEDS, PB_LEN(PB_PACKET_EVENT), 0,
                          PB_NUM(PB_EVENT_TYPE),   (char)type };
    memcpy(p, rest, sizeof rest);
    return p + sizeof rest;
}

static TRK_ALWAYS_INLINE event_packet open_event(pb_writer *w, trk_buf *out, uint32_t location,
                                                 uint64_t time, unsigned type)
{
    char *end = put_head(w, out, location, time, type);
    size_t packet = out->len + 2;

    if (!end)
        return (event_packet){ w, out, location, out->len, out->len };
    trk_buf_commit(out, end);
    return (event_packet){ w, out, location, packet, out->len - 2 };
}

static TRK_ALWAYS_INLINE void close_event(const event_packet *p)
{
    trk_buf *interned = &p->w->interned;

    trk_pb_close(p->out, p->event);
    if (TRK_UNLIKELY(interned->len)) {
        size_t start = trk_pb_open(p->out, PB_PACKET_INTERNED);
        trk_buf_add(p->out, interned->data, interned->len);
        trk_pb_close(p->out, start);
        interned->len = 0;
    }
    trk_pb_close(p->out, p->packet);
}

/* Whether the sequence has yet to define this id, which the caller then has to do. */
static inline bool is_new(const event_packet *p, unsigned table, uint64_t id)
{
    bool is_first = id % 2 == 0 && id < 128;
    uint64_t *bits =
        is_first
            ? &p->w->locations[p->location].first_known[table - 1]
            : trk_map_slot_for(&p->w->known, (uint64_t)p->location << 40 | id >> 6 << 2 | table);
    uint64_t bit = (uint64_t)1 << (is_first ? id / 2 : id & 63);

    p->w->failed |= !bits;
    if (!bits || *bits & bit)
        return false;
    *bits |= bit;
    return true;
}

static void define(pb_writer *w, unsigned table, uint64_t id, const char *text)
{
    size_t entry = trk_pb_open(&w->interned, table);

    trk_pb_number(&w->interned, PB_ENTRY_ID, id);
    trk_pb_text(&w->interned, PB_ENTRY_TEXT, text);
    trk_pb_close(&w->interned, entry);
}

/* The names of regions have odd ids, and all others even ones. */
static uint32_t id_of(pb_writer *w, const char *text)
{
    uint32_t number = trk_intern_add(&w->names, text, strlen(text));

    w->failed |= number == TRK_NONE;
    return 2 * (number + 1);
}

/* Adds a field with an interned name. The text is needed only while *id is 0. */
static inline void add_name(const event_packet *p, unsigned field, unsigned table, uint32_t *id,
                            const char *text)
{
    if (!*id)
        *id = id_of(p->w, text);
    if (*id && is_new(p, table, *id))
        define(p->w, table, *id, p->w->names.keys.items[*id / 2 - 1].bytes);
    trk_pb_number(p->out, field, *id);
}

static size_t open_annotation(const event_packet *p, uint32_t *id, const char *name)
{
    size_t start = trk_pb_open(p->out, PB_EVENT_ANNOTATION);

    add_name(p, PB_ARG_NAME_ID, PB_ANNOTATION_NAMES, id, name);
    return start;
}

static void add_reference(const event_packet *p, trk_table table, uint64_t ref)
{
    trk_pb_text(p->out, PB_ARG_STRING,
                trk_plain_name(p->w->defs, table, ref, &(trk_name_room){ 0 }));
}

static void add_value(const event_packet *p, const uint64_t *typed)
{
    if (trk_type_table(typed[0]) != TRK_NO_TABLE)
        add_reference(p, trk_type_table(typed[0]), typed[1]);
    else if (trk_type_is_real(typed[0]))
        trk_pb_fixed(p->out, PB_ARG_DOUBLE, trk_double_to_bits(trk_plain_double(typed)));
    else if (trk_type_is_signed(typed[0]))
        trk_pb_number(p->out, PB_ARG_SIGNED, typed[1]);
    else
        trk_pb_number(p->out, PB_ARG_UNSIGNED, typed[1]);
}

static void add_attributes(const event_packet *p, const trk_payload *payload)
{
    const trk_defs *defs = p->w->defs;

    for (size_t i = 0; i < payload->attribute_count; i++) {
        const uint64_t *attribute = payload->attributes + i * TRK_ATTR_WORDS;
        uint64_t ref = attribute[TRK_ATTR_REF];
        uint32_t unlisted = 0;
        uint32_t *id =
            ref < trk_defs_count(defs, TRK_ATTRIBUTES) ? &p->w->attribute_names[ref] : &unlisted;
        trk_name_room room;
        size_t start =
            open_annotation(p, id, *id ? "" : trk_plain_name(defs, TRK_ATTRIBUTES, ref, &room));
        const char *json = trk_json_attribute(defs, attribute);

        if (!json)
            add_value(p, attribute + TRK_ATTR_TYPE);
        else if (*json == 't' || *json == 'f')
            trk_pb_number(p->out, PB_ARG_BOOL, *json == 't');
        else
            trk_pb_text(p->out, PB_ARG_JSON, json);
        trk_pb_close(p->out, start);
    }
}

static void add_field(const event_packet *p, const trk_schema *schema, trk_walk walk,
                      const uint64_t *words)
{
    trk_field_type type = walk.field->type;
    trk_table table = trk_walk_table(schema, walk, words);
    uint64_t word = words[walk.at];

    if (trk_field_words(walk.field) == 2)
        add_value(p, words + walk.at);
    else if (table != TRK_NO_TABLE)
        add_reference(p, table, word);
    else if (type == TRK_F_ENUM && trk_enum_name(walk.field->of, word))
        trk_pb_text(p->out, PB_ARG_STRING, trk_enum_name(walk.field->of, word));
    else if (type == TRK_F_TIME)
        trk_pb_number(p->out, PB_ARG_UNSIGNED, trk_timeline_nanoseconds(p->w->defs, word));
    else
        trk_pb_number(p->out, type == TRK_F_I64 ? PB_ARG_SIGNED : PB_ARG_UNSIGNED, word);
}

/* An undefined number is left out, and all that repeats is one array, which ends the record. */
static void add_fields(const event_packet *p, trk_event_kind kind, const trk_payload *payload)
{
    const trk_schema *schema = &trk_event_schema[kind];
    size_t array = 0;

    TRK_EACH_FIELD(walk, schema, payload->field_words) {
        const trk_field *field = walk.field;
        uint32_t *id = &p->w->field_names[kind][field - schema->fields];
        uint64_t word = payload->fields[walk.at];

        if (!array && field->flags & TRK_REPEATS)
            array = open_annotation(p, id, field->name);
        if (((field->type == TRK_F_U32 || field->type == TRK_F_RANK) && word == UINT32_MAX) ||
            (field->type == TRK_F_U64 && word == UINT64_MAX))
            continue;

        size_t start =
            array ? trk_pb_open(p->out, PB_ARG_ITEM) : open_annotation(p, id, field->name);
        add_field(p, schema, walk, payload->fields);
        trk_pb_close(p->out, start);
    }
    if (array)
        trk_pb_close(p->out, array);
}

static event_packet open_instant(pb_writer *w, trk_buf *out, uint32_t location, uint64_t time,
                                 uint32_t *id, const char *name)
{
    event_packet p = open_event(w, out, location, time, PB_INSTANT);

    add_name(&p, PB_EVENT_CATEGORY_ID, PB_CATEGORIES, &w->own_category, PB_OWN_CATEGORY);
    add_name(&p, PB_EVENT_NAME_ID, PB_EVENT_NAMES, id, name);
    return p;
}

/* Work on a GPU has the categories of PyTorch's profiler, unless it was read with one. */
static const char *category_of(const pb_writer *w, uint64_t region, bool on_stream)
{
    trk_region_class class = trk_classify_region(w->defs, region);
    uint64_t own = trk_defs_word(w->defs, TRK_REGIONS, region, TRK_REGION_DESCRIPTION);
    bool is_bare = on_stream && !(w->described && *trk_name_or_empty(w->defs, TRK_STRINGS, own));

    if (is_bare && class.code == TRK_CODE_GPU_KERNEL)
        return "kernel";
    if (is_bare && class.role == TRK_ROLE_DATA_TRANSFER)
        return "gpu_memcpy";
    return trk_region_category(w->defs, region, w->described);
}

static inline unsigned is_recent(const pb_location *at, uint64_t region)
{
    const pb_region_run *run = &at->recent[region / 32 % TRK_COUNT(at->recent)];

    return (run->number == region / 32) & run->bits >> region % 32;
}

static void remember_region(pb_writer *w, pb_location *at, uint64_t region, uint32_t category)
{
    pb_region_run *run = &at->recent[region / 32 % TRK_COUNT(at->recent)];
    pb_label *label = &w->labels[1 + 2 * region + at->is_stream];
    char bytes[4 * TRK_LONGEST_NUM] = { 0 }, *end = bytes;

    if (category != TRK_NONE)
        end = trk_put_num(trk_put_num(end, PB_NUM(PB_EVENT_CATEGORY_ID)), category);
    end = trk_put_num(trk_put_num(end, PB_NUM(PB_EVENT_NAME_ID)), 2 * region + 1);
    memcpy(label->bytes, bytes, sizeof label->bytes);
    label->len = (uint8_t)(end - bytes);
    if (run->number != region / 32)
        *run = (pb_region_run){ (uint32_t)(region / 32), 0 };
    run->bits |= 1U << region % 32;
}

/* The first field is the region, in an enter as in a slice. A track of 0 is the location's own. */
static void add_begin(pb_writer *w, trk_buf *out, uint32_t location, uint64_t time, uint64_t track,
                      const trk_payload *enter)
{
    uint64_t region = enter->fields[0], name = 2 * region + 1;
    event_packet p = open_event(w, out, location, time, PB_BEGIN);
    pb_location *at = &w->locations[location];
    bool on_stream = at->is_stream;
    uint32_t unlisted = 0;
    uint32_t *category = region < trk_defs_count(w->defs, TRK_REGIONS)
                             ? &w->categories[2 * region + on_stream]
                             : &unlisted;

    if (!*category) {
        const char *text = category_of(w, region, on_stream);
        *category = *text ? id_of(w, text) : TRK_NONE;
    }
    if (*category && *category != TRK_NONE)
        add_name(&p, PB_EVENT_CATEGORY_ID, PB_CATEGORIES, category, "");
    if (is_new(&p, PB_EVENT_NAMES, name))
        define(w, PB_EVENT_NAMES, name,
               trk_plain_name(w->defs, TRK_REGIONS, region, &(trk_name_room){ 0 }));
    if (category != &unlisted && *category && !is_recent(at, region))
        remember_region(w, at, region, *category);
    trk_pb_number(out, PB_EVENT_NAME_ID, name);
    if (track)
        trk_pb_number(out, PB_EVENT_TRACK, track);
    if (enter->attribute_count)
        add_attributes(&p, enter);
    close_event(&p);
}

/* Takes an enter or a leave without attributes, unless it has to define something or is too deep.
 * The two alternate at random in a merged trace, so no branch tells them apart. */
static TRK_ALWAYS_INLINE bool add_plain(pb_writer *w, trk_buf *out, const trk_event *ev)
{
    pb_location *at = &w->locations[trk_location(ev)];
    unsigned leaves = trk_kind(ev) == TRK_EV_LEAVE;

    if (at->depth >= TRK_PERFETTO_LEVELS || !(leaves | is_recent(at, ev->data)))
        return false;

    const pb_label *label =
        &w->labels[(1 + 2 * (size_t)ev->data + at->is_stream) & ((size_t)leaves - 1)];
    char *head =
        put_head(w, out, trk_location(ev), ev->time, PB_BEGIN + leaves * (PB_END - PB_BEGIN));
    at->depth += 1 - 2 * (size_t)leaves;
    if (!head)
        return true;

    char *packet = out->data + out->len + 2, *end = head + label->len;
    memcpy(head, label, sizeof *label);
    head[-3] = (char)(end - head + 2);
    packet[-1] = (char)(end - packet);
    trk_buf_commit(out, end);
    return true;
}

static void add_leave(pb_writer *w, trk_buf *out, const trk_event *ev, const trk_payload *leave)
{
    event_packet p = open_event(w, out, trk_location(ev), ev->time, PB_END);

    add_attributes(&p, leave);
    close_event(&p);
}

/* A slice that had no enter. It may be an overlap. */
static void add_whole(pb_writer *w, trk_buf *out, const trk_event *ev, const trk_payload *slice)
{
    uint32_t location = trk_location(ev);
    uint64_t track = trk_kind(ev) == TRK_EV_OVERLAP
                         ? trk_pb_extra_track(w, out, location, slice->fields[TRK_OVERLAP_TRACK])
                         : 0;

    add_begin(w, out, location, slice->fields[TRK_SLICE_START], track, slice);

    event_packet p = open_event(w, out, location, slice->fields[TRK_SLICE_END], PB_END);
    if (track)
        trk_pb_number(out, PB_EVENT_TRACK, track);
    close_event(&p);
}

/* Perfetto draws an arrow from the slice that starts first, so ids on the calls would reverse that
 * of a late sender. Each end is an instant instead. */
static void add_arrow(pb_writer *w, trk_buf *out, bool is_launch, const uint64_t *message)
{
    if (!trk_draws_arrow(&w->lost, message))
        return;
    for (unsigned end = 0; end < 2; end++) {
        event_packet p = open_instant(w, out, (uint32_t)message[TRK_MESSAGE_FROM + end],
                                      message[TRK_MESSAGE_SENT + end], &w->arrow_names[is_launch],
                                      is_launch ? PB_LAUNCH_ARROW : PB_MESSAGE_ARROW);
        trk_pb_fixed(out, end ? PB_EVENT_FLOW_END : PB_EVENT_FLOW, message[TRK_MESSAGE_NUMBER] + 1);
        close_event(&p);
    }
}

/* Perfetto has one space of ids for all flows, so the name and the category go into the id. */
static void add_flow(pb_writer *w, trk_buf *out, const trk_event *ev, trk_flow flow,
                     const trk_payload *payload)
{
    uint64_t name = flow.name ? id_of(w, flow.name) : 0;
    uint64_t category = flow.category ? id_of(w, flow.category) : 0;
    event_packet p =
        open_instant(w, out, trk_location(ev), ev->time, &w->arrow_names[2], PB_FLOW_ARROW);

    trk_pb_fixed(out, flow.point == TRK_FLOW_END ? PB_EVENT_FLOW_END : PB_EVENT_FLOW,
                 trk_hash_u64(flow.id + trk_hash_u64(name << 32 | category)));
    add_attributes(&p, payload);
    close_event(&p);
}

static void add_counters(pb_writer *w, trk_buf *out, const trk_event *ev, const trk_payload *metric)
{
    for (size_t i = 0; i < trk_plain_samples(*metric); i++) {
        const uint64_t *typed = metric->fields + TRK_METRIC_VALUES + 2 * i;
        double value = trk_plain_double(typed);
        if (!isfinite(value)) {
            w->lost.not_finite++;
            continue;
        }

        uint64_t track = trk_pb_counter_track(w, out, trk_location(ev), *metric, i);
        event_packet p = open_event(w, out, trk_location(ev), ev->time, PB_COUNTER);
        trk_pb_number(out, PB_EVENT_TRACK, track);
        if (trk_type_is_real(typed[0]) || (value > 0 && typed[1] > INT64_MAX))
            trk_pb_fixed(out, PB_EVENT_DOUBLE, trk_double_to_bits(value));
        else
            trk_pb_number(out, PB_EVENT_VALUE, typed[1]);
        close_event(&p);
    }
}

static void add_other(pb_writer *w, trk_buf *out, const trk_event *ev, const trk_payload *payload)
{
    trk_event_kind kind = trk_kind(ev);
    trk_flow flow = trk_flow_of(w->defs, kind, *payload);

    if (kind == TRK_EV_METRIC || kind == TRK_EV_CALLING_CONTEXT_SAMPLE) {
        if (payload->attribute_count)
            w->lost.attributes += payload->attribute_count;
        if (kind == TRK_EV_METRIC)
            add_counters(w, out, ev, payload);
    } else if (flow.point != TRK_NO_FLOW) {
        add_flow(w, out, ev, flow, payload);
    } else {
        event_packet p = open_instant(w, out, trk_location(ev), ev->time, &w->kind_names[kind],
                                      trk_event_schema[kind].name);
        add_fields(&p, kind, payload);
        add_attributes(&p, payload);
        close_event(&p);
    }
}

static trk_status write_batch(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    pb_writer *w = self;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        /* All other kinds are wide. */
        if (!trk_is_wide(ev) && add_plain(w, out, ev))
            continue;

        trk_event_kind kind = trk_kind(ev);
        size_t *depth = &w->locations[trk_location(ev)].depth;
        uint64_t region;
        trk_payload payload = trk_event_payload(batch, ev, &region);

        if (kind == TRK_EV_ENTER) {
            if ((*depth)++ < TRK_PERFETTO_LEVELS)
                add_begin(w, out, trk_location(ev), ev->time, 0, &payload);
            else
                w->too_deep++;
        } else if (kind == TRK_EV_LEAVE) {
            if (--*depth < TRK_PERFETTO_LEVELS)
                add_leave(w, out, ev, &payload);
        } else if (kind == TRK_EV_SLICE && payload.fields[TRK_SLICE_DEPTH] >= TRK_PERFETTO_LEVELS) {
            w->too_deep++;
        } else if (kind == TRK_EV_SLICE || kind == TRK_EV_OVERLAP) {
            add_whole(w, out, ev, &payload);
        } else if (kind > TRK_EV_SLICE) {
            add_arrow(w, out, kind != TRK_EV_MESSAGE, payload.fields);
        } else {
            add_other(w, out, ev, &payload);
        }
    }
    return w->failed || w->interned.failed || w->text.failed ? trk_fail_memory(err) : TRK_OK;
}

static trk_status write_tail(void *self, trk_buf *out, trk_error *err)
{
    const pb_writer *w = self;

    (void)out;
    trk_report_viewer_losses(&w->lost, w->ctx);
    trk_lose(w->ctx, w->too_deep, "calls below the %d levels that Perfetto has",
             TRK_PERFETTO_LEVELS);
    return trk_check_loss(w->ctx, err);
}

trk_status trk_perfetto_write(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    static const trk_encoder encoder = {
        .serial = true, .head = trk_pb_write_head, .batch = write_batch, .tail = write_tail
    };

    /* The reader of a timeline has taken overlapping slices apart. */
    unsigned wants = TRK_WANT_SLICES | TRK_WANT_ENTERS | TRK_WANT_LEAVES | TRK_WANT_MESSAGES |
                     TRK_WANT_LAUNCHES_OR_FLOWS |
                     (trk_is_from_timeline(pipeline->input->defs) ? 0 : TRK_WANT_OVERLAPS);
    TRK_TRY(trk_pipeline_slice(pipeline, wants, err));

    const trk_defs *defs = pipeline->input->defs;
    pb_writer w = {
        .ctx = pipeline->ctx,
        .defs = defs,
        .described = trk_is_from_timeline(defs),
        .locations = trk_zeroed(trk_defs_count(defs, TRK_LOCATIONS), sizeof *w.locations),
        .categories = trk_zeroed(trk_defs_count(defs, TRK_REGIONS), 2 * sizeof *w.categories),
        .labels = trk_zeroed(1 + 2 * (size_t)trk_defs_count(defs, TRK_REGIONS), sizeof *w.labels),
        .attribute_names = trk_zeroed(trk_defs_count(defs, TRK_ATTRIBUTES), sizeof(uint32_t)),
    };
    trk_status st = w.locations && w.categories && w.labels && w.attribute_names
                        ? trk_pipeline_encode(pipeline, &encoder, &w, out, err)
                        : trk_fail_memory(err);
    free(w.locations);
    free(w.categories);
    free(w.labels);
    free(w.attribute_names);
    trk_intern_free(&w.track_keys);
    trk_intern_free(&w.names);
    trk_map_free(&w.known);
    trk_buf_free(&w.interned);
    trk_buf_free(&w.text);
    return st;
}
