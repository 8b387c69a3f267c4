/* From the objects of the file to records. */
#include "formats/chrome/reader.h"
#include "lib/model/spelling.h"

/* Microseconds as picoseconds, without a double, which has too few digits for the Unix epoch. */
static bool parse_time(chrome_reader *r, const char *text, trk_i128 *picoseconds)
{
    const trk_u128 most = CHROME_TIME_ZERO - 1000;
    bool negative = *text == '-', rounds_up = false, exact = true;
    trk_decimal value;

    text += negative;
    if (!trk_parse_decimal(&text, &value) || *text)
        return false;
    for (value.exponent += 6; value.exponent > 0 && value.digits < most; value.exponent--)
        value.digits *= 10;
    for (; value.exponent < 0; value.exponent++, value.digits /= 10) {
        exact &= value.digits % 10 == 0;
        rounds_up = value.digits % 10 >= 5;
    }
    if (value.digits >= most)
        return false;
    r->lost.digits += !exact;
    *picoseconds = (trk_i128)(value.digits + rounds_up) * (negative ? -1 : 1);
    return true;
}

static trk_status read_time(chrome_reader *r, const chrome_object *object, chrome_member which,
                            trk_i128 *picoseconds, trk_error *err)
{
    const char *text = object->members[which], *key = which == CHROME_TS ? "ts" : "dur";

    if (!text)
        return trk_chrome_fail(r, object, err, "the event has no \"%s\"", key);
    if (!parse_time(r, text, picoseconds))
        return trk_chrome_fail(r, object, err,
                               "\"%s\" is '%.40s', not a number of microseconds within 292 years",
                               key, text);
    return TRK_OK;
}

static trk_status read_start(chrome_reader *r, const chrome_object *object, chrome_time *time,
                             trk_error *err)
{
    trk_i128 picoseconds;

    TRK_TRY(read_time(r, object, CHROME_TS, &picoseconds, err));
    if (r->own && picoseconds < 0)
        return trk_chrome_fail(r, object, err,
                               "\"ts\" is negative, but the definitions start the trace at 0");
    *time = CHROME_TIME_ZERO + (trk_u128)picoseconds;
    return TRK_OK;
}

/* Stores the nanoseconds and returns the rest. */
static uint16_t split_time(chrome_reader *r, chrome_time time, uint64_t *nanoseconds)
{
    *nanoseconds = (uint64_t)(time / 1000);

    uint16_t rest = (uint16_t)((uint64_t)time - *nanoseconds * 1000);
    r->first = TRK_MIN(r->first, time);
    r->last = TRK_MAX(r->last, time);
    r->fine_times += rest != 0;
    return rest;
}

/* With r->attributes. */
static trk_status add_record(chrome_reader *r, uint32_t track, trk_event_kind kind,
                             chrome_time time, uint64_t *fields, size_t count, trk_error *err)
{
    trk_payload payload = { fields, count, r->attributes.items,
                            r->attributes.count / TRK_ATTR_WORDS };
    chrome_head head = { .word = fields[CHROME_HEAD] };
    uint64_t nanoseconds;

    head.start_rest = split_time(r, time, &nanoseconds) & 0x3ffU;
    fields[CHROME_HEAD] = head.word;
    return trk_sorter_add(kind == CHROME_BEGIN || kind == CHROME_END ? &r->endpoints : &r->records,
                          nanoseconds, track, kind, payload, err);
}

trk_status trk_chrome_add_slice(chrome_reader *r, uint32_t track, chrome_head head,
                                chrome_time start, chrome_time end, uint64_t family, trk_error *err)
{
    uint64_t fields[] = { 0, 0, family };
    bool async = r->tracks.items[track].kind == CHROME_ASYNC;

    head.end_rest = split_time(r, end, &fields[CHROME_SLICE_END]) & 0x3ffU;
    fields[CHROME_HEAD] = head.word;
    return add_record(r, track, CHROME_SLICE, start, fields, (size_t)CHROME_FAMILY + async, err);
}

/* The category that a name first comes with is its region's description. */
static uint32_t find_region(chrome_reader *r, const chrome_object *object)
{
    const char *name = trk_chrome_member(object, CHROME_NAME, "");
    uint64_t id = trk_chrome_id(r, TRK_REGIONS, name);

    if (!trk_built(&r->build, TRK_REGIONS, id))
        trk_build_region(&r->build, id,
                         (trk_region_fields){ name, .description = object->members[CHROME_CAT],
                                              .role = TRK_ROLE_FUNCTION,
                                              .paradigm = TRK_PARADIGM_USER });
    return (uint32_t)id;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    do
        hash = trk_hash_u64(hash + (uint8_t)*text);
    while (*text++);
    return hash;
}

/* The events of one asynchronous operation share a category, an id and a scope, and may come from
 * any thread of a process, or of any process if the id is global. */
static trk_status find_operation(chrome_reader *r, const chrome_object *object, uint32_t *track,
                                 uint64_t *family, trk_error *err)
{
    const char *global = object->members[CHROME_GLOBAL_ID];
    const char *id =
        trk_chrome_member(object, CHROME_ID, trk_chrome_member(object, CHROME_LOCAL_ID, ""));

    *family =
        hash_text(hash_text(0, trk_chrome_member(object, CHROME_SCOPE, "")), global ? global : id);
    return trk_chrome_find_track(r, global ? "global" : trk_chrome_member(object, CHROME_PID, "0"),
                                 CHROME_ASYNC, trk_chrome_member(object, CHROME_CAT, ""), track,
                                 err);
}

static trk_status add_endpoint(chrome_reader *r, const chrome_object *object, trk_event_kind kind,
                               uint32_t index, chrome_time time, uint64_t family, trk_error *err)
{
    chrome_track *track = &r->tracks.items[index];
    const char *name = trk_chrome_member(object, CHROME_NAME, "");
    uint32_t region = kind == CHROME_BEGIN || *name ? find_region(r, object) : TRK_NONE;

    track->run += track->last_endpoint != time;
    track->last_endpoint = time;

    uint64_t fields[] = { (chrome_head){ .id = region }.word, track->run, family };
    return add_record(r, index, kind, time, fields, TRK_COUNT(fields), err);
}

/* A phase that begins, ends or is a slice. An instant is a slice without length. */
static trk_status read_slice(chrome_reader *r, const chrome_object *object, char phase,
                             trk_error *err)
{
    const uint64_t never_ends = 1; /* a family that no end on a thread has */
    uint64_t family = 0;
    trk_i128 duration = 0;
    chrome_time time;
    uint32_t track;

    TRK_TRY(read_start(r, object, &time, err));
    if (phase != 'X' && strchr("benSTpF", phase))
        TRK_TRY(find_operation(r, object, &track, &family, err));
    else
        TRK_TRY(trk_chrome_find_thread(r, object, &track, err));
    trk_chrome_read_attributes(r, object, NULL);
    if (phase != 'X' && strchr("BbSEeF", phase))
        return add_endpoint(r, object, strchr("BbS", phase) ? CHROME_BEGIN : CHROME_END, track,
                            time, family, err);
    /* These are how Chrome and Perfetto write a call that was running when the trace ended. */
    if (phase == 'X' && strcmp(trk_chrome_member(object, CHROME_DUR, "-1"), "-1") == 0)
        return add_endpoint(r, object, CHROME_BEGIN, track, time, never_ends, err);
    if (phase == 'X')
        TRK_TRY(read_time(r, object, CHROME_DUR, &duration, err));
    if (duration > 0 && time + (trk_u128)duration >= 2 * CHROME_TIME_ZERO - 1000)
        return trk_chrome_fail(r, object, err, "the slice ends after more than 292 years");
    r->lost.durations += duration < 0;
    return trk_chrome_add_slice(r, track, (chrome_head){ .id = find_region(r, object) }, time,
                                time + (trk_u128)TRK_MAX(duration, 0), family, err);
}

/* Ours is named after its member, and another's has a member for each argument. */
static uint64_t find_member(chrome_reader *r, const chrome_object *object, const char *key)
{
    const char *name = trk_chrome_member(object, CHROME_NAME, ""), *end = NULL;

    for (const char *at = name; r->own && (at = strstr(at, CHROME_LOCATION_SUFFIX)); at++)
        end = at;
    r->key.len = 0;
    trk_buf_add(&r->key, name, end ? (size_t)(end - name) : strlen(name));
    if (object->members[CHROME_ID])
        trk_buf_printf(&r->key, "[%s]", object->members[CHROME_ID]);
    if (strcmp(key, "value") != 0 && strcmp(key, name) != 0)
        trk_buf_printf(&r->key, "%s%s", r->key.len ? " " : "", key);
    r->input.defs->failed |= r->key.failed;
    return trk_chrome_id(r, TRK_METRIC_MEMBERS, trk_buf_string(&r->key));
}

static trk_status read_counters(chrome_reader *r, const chrome_object *object, trk_error *err)
{
    chrome_time time;
    uint32_t track;

    TRK_TRY(read_start(r, object, &time, err));
    if (r->own)
        TRK_TRY(trk_chrome_find_thread(r, object, &track, err));
    else
        TRK_TRY(trk_chrome_find_track(r, trk_chrome_member(object, CHROME_PID, "0"),
                                      CHROME_COUNTERS, "", &track, err));
    r->attributes.count = 0;
    for (size_t i = 0; i < object->arg_count; i++) {
        uint64_t type, bits;
        if (!trk_chrome_number(object->args[i].text, &type, &bits)) {
            r->lost.values++;
            continue;
        }

        uint64_t id = find_member(r, object, object->args[i].key);
        while (!r->input.defs->failed && r->counters.count <= id)
            r->input.defs->failed = !trk_vec_push(&r->counters, (chrome_counter){ 0 });
        if (r->input.defs->failed)
            break;

        chrome_counter *counter = &r->counters.items[id];
        counter->used = true;
        counter->negative |= type == TRK_TYPE_INT64 && (int64_t)bits < 0;
        counter->huge |= type == TRK_TYPE_UINT64;
        counter->fractional |= type == TRK_TYPE_DOUBLE;

        uint64_t fields[] = { (chrome_head){ .id = (uint32_t)id }.word, type, bits };
        TRK_TRY(add_record(r, track, CHROME_COUNTER, time, fields, TRK_COUNT(fields), err));
    }
    return TRK_OK;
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
    TRK_TRY(read_start(r, object, &time, err));
    TRK_TRY(trk_chrome_find_thread(r, object, &track, err));
    r->fields.count = 0;
    if (!trk_vec_push(&r->fields, 0))
        return trk_fail_memory(err);
    TRK_TRY(trk_chrome_read_fields(r, object, schema, err));
    trk_chrome_read_attributes(r, object, schema);
    return add_record(r, track, kind, time, r->fields.items, r->fields.count, err);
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
        return read_counters(r, object, err);
    if (phase == 'M')
        return trk_chrome_read_metadata(r, object, err);
    if (is_flow)
        r->lost.flows++;
    else
        r->lost.phases[(int)phase] += !object->is_empty;
    return TRK_OK;
}

trk_status trk_chrome_read_object(void *self, const chrome_object *object, trk_error *err)
{
    chrome_reader *r = self;

    TRK_TRY(object->is_definition ? trk_chrome_read_definition(r, object, err)
                                  : read_event(r, object, err));
    return r->input.defs->failed ? trk_fail_memory(err) : TRK_OK;
}
