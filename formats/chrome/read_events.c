/* From the objects of the file to records. */
#include <math.h>

#include "formats/chrome/reader.h"
#include "lib/base/number.h"
#include "lib/model/spelling.h"

static uint32_t find_region(chrome_reader *r, const chrome_object *object, uint32_t track)
{
    uint32_t id = trk_chrome_region(r, trk_chrome_member(object, CHROME_NAME, ""),
                                    trk_chrome_member(object, CHROME_CAT, ""));
    chrome_category category = trk_chrome_classify(r, id, track, object);

    r->tracks.items[track].on_gpu |= category >= CHROME_GPU_KERNEL;
    r->tracks.items[track].on_host |= category == CHROME_HOST_CODE || category == CHROME_GPU_CALL;
    return id;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    do
        hash = trk_hash_u64(hash + (uint8_t)*text);
    while (*text++);
    return hash;
}

/* The id in whichever form the event has it, or NULL. Only that of id2.local is the process's. */
static const chrome_value *find_id(const chrome_object *object, bool *local)
{
    const chrome_value *id = trk_chrome_find(object, CHROME_MEMBER, "id");

    id = id ? id : trk_chrome_find(object, CHROME_ITEM, "global");
    *local = !id;
    return id ? id : trk_chrome_find(object, CHROME_ITEM, "local");
}

/* Perfetto reads a string as hexadecimal. Any other id gets a number that a double can hold. */
static uint64_t id_number(const chrome_value *id)
{
    bool plain = id->type == CHROME_NUMBER || strspn(id->text, "0123456789abcdefABCDEFxX");
    char *end;
    uint64_t number = strtoull(id->text, &end, id->type == CHROME_NUMBER ? 10 : 16);

    return plain && !*end && number != UINT64_MAX ? number : hash_text(0, id->text) >> 11;
}

typedef struct {
    uint32_t track;
    uint32_t pairing; /* the track on which its begin and its end meet */
    uint64_t family;
} slice_place;

/* The events of one asynchronous operation share a category, an id and a scope. They may come from
 * any thread, and unless the id is local from any process. */
static trk_status find_operation(chrome_reader *r, const chrome_object *object, slice_place *at,
                                 trk_error *err)
{
    const char *category = trk_chrome_member(object, CHROME_CAT, "");
    const char *scope = trk_chrome_text(object, CHROME_MEMBER, "scope");
    bool local;
    const chrome_value *id = find_id(object, &local);

    at->family = hash_text(trk_hash_u64(id ? id_number(id) : 0), scope ? scope : "");
    TRK_TRY(trk_chrome_find_track(r, trk_chrome_member(object, CHROME_PID, "0"), CHROME_ASYNC,
                                  category, &at->track, err));
    at->pairing = at->track;
    return local ? TRK_OK
                 : trk_chrome_find_track(r, "", CHROME_GLOBAL, category, &at->pairing, err);
}

static uint64_t number_of_name(chrome_reader *r, const char *name)
{
    uint32_t number = name && *name ? trk_intern_add(&r->names, name, strlen(name)) : TRK_NONE;

    r->input.defs->failed |= name && *name && number == TRK_NONE;
    return number;
}

static trk_status add_endpoint(chrome_reader *r, const chrome_object *object, trk_event_kind kind,
                               slice_place at, chrome_time time, trk_error *err)
{
    uint32_t region = kind == CHROME_BEGIN ? find_region(r, object, at.track) : TRK_NONE;
    chrome_track *track = &r->tracks.items[at.pairing];
    const char *thread_time =
        track->kind == CHROME_THREAD ? trk_chrome_text(object, CHROME_MEMBER, "tts") : NULL;
    uint64_t name = number_of_name(r, object->members[CHROME_NAME]);

    track->run += track->last_endpoint != time;
    track->last_endpoint = time;

    uint64_t fields[CHROME_NANOSECONDS + 1] = {
        (chrome_head){ .id = region }.word,
        track->run,
        at.family,
        name << 32 | number_of_name(r, object->members[CHROME_CAT]),
        at.track,
        trk_double_to_bits(thread_time ? strtod(thread_time, NULL) : (double)NAN)
    };
    return trk_chrome_add_record(r, at.pairing, kind, time, fields, TRK_COUNT(fields), err);
}

/* Its arguments will join those of the begin, but its other members stay apart. */
static void read_async_end(chrome_reader *r, const chrome_object *object)
{
    r->attributes.count = 0;
    for (const chrome_value *v = object->values; v < object->values + object->value_count; v++)
        if (v->place != CHROME_ITEM)
            trk_chrome_add_attribute(r, v->place == CHROME_MEMBER ? CHROME_END_PREFIX : "", *v);
    trk_chrome_keep_members(r, object, CHROME_END_PREFIX,
                            1 << CHROME_PH | 1 << CHROME_PID | 1 << CHROME_TID);
}

/* A phase that begins, ends or is a slice. An instant is a slice without length. */
static trk_status read_slice(chrome_reader *r, const chrome_object *object, char phase,
                             trk_error *err)
{
    const uint64_t never_ends = 1; /* a family that no end on a thread has */
    bool async = phase != 'X' && strchr("benSTpF", phase);
    trk_i128 duration = 0;
    chrome_time time;
    slice_place at = { 0 };

    TRK_TRY(trk_chrome_read_start(r, object, &time, err));
    TRK_TRY(async ? find_operation(r, object, &at, err)
                  : trk_chrome_find_thread(r, object, &at.track, err));
    at.pairing = async ? at.pairing : at.track;
    if (phase == 'e' || phase == 'F') {
        read_async_end(r, object);
        return add_endpoint(r, object, CHROME_END, at, time, err);
    }
    trk_chrome_read_attributes(r, object, NULL, phase == 'E' ? "tts" : NULL);
    if (phase != 'X' && phase != 'B' && phase != 'E')
        trk_chrome_keep_members(r, object, CHROME_PREFIX,
                                1U << CHROME_PH | (async ? 1U << CHROME_TID : 0));
    if (phase != 'X' && strchr("BbSE", phase))
        return add_endpoint(r, object, phase == 'E' ? CHROME_END : CHROME_BEGIN, at, time, err);
    /* These are how Chrome and Perfetto write a call that was running when the trace ended. */
    if (phase == 'X' && strcmp(trk_chrome_member(object, CHROME_DUR, "-1"), "-1") == 0)
        return add_endpoint(r, object, CHROME_BEGIN,
                            (slice_place){ at.track, at.track, never_ends }, time, err);
    if (phase == 'X')
        TRK_TRY(trk_chrome_read_time(r, object, CHROME_DUR, &duration, err));
    if (duration > 0 && time + (trk_u128)duration >= 2 * CHROME_TIME_ZERO - 1000)
        return trk_chrome_fail(r, object, err, "the slice ends after more than 292 years");
    r->lost.durations += duration < 0;
    return trk_chrome_add_slice(r, at.track,
                                (chrome_head){ .id = find_region(r, object, at.track) }, time,
                                time + (trk_u128)TRK_MAX(duration, 0), at.family, err);
}

static void add_text(chrome_reader *r, const char *name, const char *text)
{
    if (text)
        trk_chrome_add_attribute(r, "", (chrome_value){ name, text, CHROME_STRING, CHROME_MEMBER });
}

static trk_status read_flow(chrome_reader *r, const chrome_object *object, trk_flow_point point,
                            trk_error *err)
{
    bool local;
    const chrome_value *id = find_id(object, &local);
    chrome_time time;
    uint32_t track;

    if (!id) {
        r->lost.flows++;
        return TRK_OK;
    }
    TRK_TRY(trk_chrome_read_start(r, object, &time, err));
    TRK_TRY(trk_chrome_find_thread(r, object, &track, err));

    uint64_t fields[] = { 0, trk_chrome_id(r, TRK_PARAMETERS, trk_flow_point_names[point]),
                          id_number(id) };
    /* The value gives back such an id as it was. */
    bool plain = r->own || (id->type == CHROME_NUMBER && strlen(id->text) < 16 &&
                            !id->text[strspn(id->text, "0123456789")]);
    if (local)
        fields[2] = hash_text(fields[2], trk_chrome_member(object, CHROME_PID, "0")) >> 11;
    if (!trk_built(&r->build, TRK_PARAMETERS, fields[1]))
        trk_build_flow_parameter(&r->build, fields[1], point);
    trk_chrome_read_attributes(r, object, NULL, plain ? "id" : NULL);
    add_text(r, TRK_FLOW_NAME, object->members[CHROME_NAME]);
    add_text(r, TRK_FLOW_CATEGORY, object->members[CHROME_CAT]);
    return trk_chrome_add_record(r, track, TRK_EV_PARAMETER_UNSIGNED_INT, time, fields,
                                 TRK_COUNT(fields), err);
}

/* An event of ours that is no call. */
static trk_status read_point(chrome_reader *r, const chrome_object *object, trk_error *err)
{
    const char *name = trk_chrome_member(object, CHROME_NAME, "");
    trk_event_kind kind = trk_kind_named(trk_event_schema, TRK_EV_COUNT, trk_substr_of(name));
    const trk_schema *schema = &trk_event_schema[kind];
    chrome_time time;
    uint32_t track;

    if (kind == TRK_EV_COUNT || schema->classes & (TRK_CLASS_REGION | TRK_CLASS_METRIC))
        return trk_chrome_fail(
            r, object, err, "'%s' is no event of the category \"" CHROME_EVENT_CATEGORY "\"", name);
    if (schema->classes & TRK_CLASS_TASK) {
        r->lost.tasks++;
        return TRK_OK;
    }
    TRK_TRY(trk_chrome_read_start(r, object, &time, err));
    TRK_TRY(trk_chrome_find_thread(r, object, &track, err));
    r->fields.count = 0;
    if (!trk_vec_push(&r->fields, 0))
        return trk_fail_memory(err);
    TRK_TRY(trk_chrome_read_fields(r, object, schema, err));
    trk_chrome_read_attributes(r, object, schema, NULL);
    return trk_chrome_add_record(r, track, kind, time, r->fields.items, r->fields.count, err);
}

static trk_status read_event(chrome_reader *r, const chrome_object *object, trk_error *err)
{
    const char *text = trk_chrome_member(object, CHROME_PH, ""),
               *category = trk_chrome_member(object, CHROME_CAT, "");
    char phase = (char)(text[0] > ' ' && text[0] <= '~' && !text[1] ? text[0] : ' ');
    bool is_flow = phase == 's' || phase == 't' || phase == 'f';

    /* Our arrows and markers only show what the ends of messages and the definitions say. */
    if (r->own && strcmp(category, CHROME_EVENT_CATEGORY) == 0)
        return is_flow ? TRK_OK : read_point(r, object, err);
    if (r->own && strcmp(category, CHROME_MARKER_CATEGORY) == 0)
        return TRK_OK;
    if (strchr("XBEiIRbenSTpF", phase))
        return read_slice(r, object, phase, err);
    if (phase == 'C')
        return trk_chrome_read_counters(r, object, err);
    if (phase == 'M')
        return trk_chrome_read_metadata(r, object, err);
    if (phase == 'P')
        return trk_chrome_read_sample(r, object, err);
    if (is_flow)
        return read_flow(r, object,
                         phase == 's'   ? TRK_FLOW_START
                         : phase == 't' ? TRK_FLOW_STEP
                                        : TRK_FLOW_END,
                         err);
    r->lost.phases[(int)phase] += !object->is_empty;
    return TRK_OK;
}

trk_status trk_chrome_read_object(void *self, const chrome_object *object, trk_error *err)
{
    chrome_reader *r = self;

    if (object->kind == CHROME_EVENT)
        TRK_TRY(read_event(r, object, err));
    else if (object->kind == CHROME_DEFINITION)
        TRK_TRY(trk_chrome_read_definition(r, object, err));
    else if (object->kind == CHROME_SAMPLE)
        TRK_TRY(trk_chrome_read_sample(r, object, err));
    else if (object->kind == CHROME_FRAME)
        trk_chrome_read_frame(r, object);
    else
        trk_chrome_read_key(r, object);
    return r->input.defs->failed ? trk_fail_memory(err) : TRK_OK;
}
