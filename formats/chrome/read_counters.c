/* Counters become metrics. Another producer's event is one metric with a member for each argument.
 * Each of ours is one value, which the layout joins with the others of its class. */
#include "formats/chrome/reader.h"

/* OTF2 has no larger class. */
enum { MOST_MEMBERS = 255 };

/* Our counter is named after its member. Another producer's has a member for each argument, and two
 * of those may get one name, as "a b" with "value" and "a" with "b" do. So their labels go on after
 * the name's terminator, with the key. */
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
    if (!r->own) {
        trk_buf_char(&r->key, '\0');
        trk_buf_text(&r->key, key);
    }

    const char *label = trk_buf_string(&r->key);
    uint32_t id = r->key.failed ? TRK_NONE
                                : trk_intern_add(&r->labels[TRK_METRIC_MEMBERS], label, r->key.len);
    r->input.defs->failed |= id == TRK_NONE;
    return id;
}

/* Stores a value's type and bits, and returns its member. TRK_NONE if it is no number. */
static uint32_t take_value(chrome_reader *r, const chrome_object *object, const chrome_value *value,
                           uint64_t *typed)
{
    if (value->place != CHROME_ARGUMENT || !trk_chrome_number(value->text, typed, typed + 1))
        return TRK_NONE;

    uint64_t id = find_member(r, object, value->key);
    while (!r->input.defs->failed && r->counters.count <= id)
        r->input.defs->failed = !trk_vec_push(&r->counters, (chrome_counter){ 0 });
    if (r->input.defs->failed)
        return TRK_NONE;

    chrome_counter *counter = &r->counters.items[id];
    if (!counter->used)
        counter->key = trk_chrome_keep_name(r, value->key);
    counter->used = true;
    counter->negative |= typed[0] == TRK_TYPE_INT64 && (int64_t)typed[1] < 0;
    counter->huge |= typed[0] == TRK_TYPE_UINT64;
    counter->fractional |= typed[0] == TRK_TYPE_DOUBLE;
    return (uint32_t)id;
}

static trk_status read_own_counter(chrome_reader *r, const chrome_object *object, chrome_time time,
                                   trk_error *err)
{
    uint32_t track;

    TRK_TRY(trk_chrome_find_thread(r, object, &track, err));
    r->attributes.count = 0;
    for (const chrome_value *v = object->values; v < object->values + object->value_count; v++) {
        uint64_t fields[3];
        uint32_t member = take_value(r, object, v, fields + CHROME_COUNTER_TYPE);
        fields[CHROME_HEAD] = (chrome_head){ .id = member }.word;
        if (member == TRK_NONE)
            r->lost.values += v->place == CHROME_ARGUMENT;
        else
            TRK_TRY(trk_chrome_add_record(r, track, CHROME_COUNTER, time, fields, 3, err));
    }
    return TRK_OK;
}

/* class has the words of the definition. */
static uint64_t find_class(chrome_reader *r, const uint64_t *class, size_t words)
{
    uint32_t id = trk_intern_add(&r->labels[TRK_METRICS], class, words * sizeof *class);

    r->input.defs->failed |= id == TRK_NONE;
    if (!trk_built(&r->build, TRK_METRICS, id))
        trk_build_record(&r->build, TRK_DEF_METRIC_CLASS, id, class, words);
    return id;
}

/* Arguments that the values cannot give back, such as numbers in quotes, are attributes too. */
static void keep_rest(chrome_reader *r, const chrome_object *object, bool arguments)
{
    bool plain = !object->members[CHROME_ID] && *trk_chrome_member(object, CHROME_NAME, "");

    r->attributes.count = 0;
    for (const chrome_value *v = object->values; v < object->values + object->value_count; v++)
        if (v->place == CHROME_MEMBER || (v->place == CHROME_ARGUMENT && arguments))
            trk_chrome_add_attribute(r, v->place == CHROME_MEMBER ? CHROME_PREFIX : "", *v);
    trk_chrome_keep_members(r, object, CHROME_PREFIX,
                            1U << CHROME_CAT | 1U << CHROME_TID | (plain ? 0 : 1U << CHROME_NAME));
}

trk_status trk_chrome_read_counters(chrome_reader *r, const chrome_object *object, trk_error *err)
{
    uint64_t class[TRK_METRIC_CLASS_MEMBERS + MOST_MEMBERS];
    uint64_t fields[1 + TRK_METRIC_VALUES + 2 * MOST_MEMBERS],
        *typed = fields + 1 + TRK_METRIC_VALUES;
    size_t count = 0, arguments = 0, numbers = 0;
    chrome_time time;
    uint32_t track;

    TRK_TRY(trk_chrome_read_start(r, object, &time, err));
    if (r->own)
        return read_own_counter(r, object, time, err);
    for (const chrome_value *v = object->values; v < object->values + object->value_count; v++) {
        uint32_t member = count < MOST_MEMBERS ? take_value(r, object, v, typed) : TRK_NONE;
        arguments += v->place == CHROME_ARGUMENT;
        if (member == TRK_NONE)
            continue;
        numbers += v->type == CHROME_NUMBER;
        class[TRK_METRIC_CLASS_MEMBERS + count++] = member;
        typed += 2;
    }
    if (count == 0) {
        r->lost.values += TRK_MAX(arguments, 1);
        return TRK_OK;
    }
    class[TRK_METRIC_CLASS_OCCURRENCE] = TRK_OCCURRENCE_ASYNCHRONOUS;
    class[TRK_METRIC_CLASS_RECORDER] = TRK_RECORDER_ABSTRACT;
    fields[CHROME_HEAD] = 0;
    fields[1 + TRK_METRIC_REF] = find_class(r, class, TRK_METRIC_CLASS_MEMBERS + count);
    keep_rest(r, object, numbers < arguments);
    TRK_TRY(trk_chrome_find_track(r, trk_chrome_member(object, CHROME_PID, "0"), CHROME_COUNTERS,
                                  "", &track, err));
    return trk_chrome_add_record(r, track, TRK_EV_METRIC, time, fields, (size_t)(typed - fields),
                                 err);
}

/* The type that the definitions give a counter, if it holds all values, or else one that does. */
static uint64_t counter_type(const chrome_counter *counter, const trk_def *member)
{
    uint64_t declared = member ? member->words[TRK_MEMBER_VALUE_TYPE] : TRK_TYPE_INT64;

    if (declared == TRK_TYPE_DOUBLE || counter->fractional || (counter->negative && counter->huge))
        return TRK_TYPE_DOUBLE;
    return counter->huge || (declared == TRK_TYPE_UINT64 && !counter->negative) ? TRK_TYPE_UINT64
                                                                                : TRK_TYPE_INT64;
}

static void define_counter(chrome_reader *r, uint32_t id)
{
    chrome_counter *counter = &r->counters.items[id];
    const trk_def *member = trk_built(&r->build, TRK_METRIC_MEMBERS, id);

    counter->type = counter_type(counter, member);
    if (member)
        member->words[TRK_MEMBER_VALUE_TYPE] = counter->type;
    else
        trk_build_metric_member(
            &r->build, id,
            (trk_member_fields){ r->labels[TRK_METRIC_MEMBERS].keys.items[id].bytes,
                                 .description = counter->key, .type = TRK_METRIC_TYPE_USER,
                                 .mode = TRK_MODE_ABSOLUTE_NEXT, .value_type = counter->type });
    if (!r->own || (counter->place.size && !trk_map_find(&r->incomplete, counter->place.metric)))
        return;
    counter->place = (trk_counter_place){ trk_chrome_new_id(r, TRK_METRICS), 0, 1 };
    counter->synchronous = false;
    trk_build_counter(&r->build, counter->place.metric, id);
}

/* Gives the members of the file's own classes their places. A member of two classes gets a metric
 * of its own later. */
void trk_chrome_place_counters(chrome_reader *r)
{
    trk_defs *defs = r->input.defs;

    for (size_t i = 0; r->own && i < defs->tables[TRK_METRICS].count; i++) {
        trk_def *class = &defs->tables[TRK_METRICS].items[i];
        uint32_t size = class->count - TRK_METRIC_CLASS_MEMBERS;
        if (class->kind != TRK_DEF_METRIC_CLASS)
            continue;
        /* The file has flattened the calls of tasks, and left out samples of the call stack. */
        if (r->lost.tasks || trk_defs_count(defs, TRK_INTERRUPT_GENERATORS))
            class->words[TRK_METRIC_CLASS_OCCURRENCE] = TRK_OCCURRENCE_ASYNCHRONOUS;
        for (uint32_t k = 0; k < size; k++) {
            uint64_t member = class->words[TRK_METRIC_CLASS_MEMBERS + k];
            if (member >= r->counters.count)
                continue;
            chrome_counter *counter = &r->counters.items[member];
            if (counter->place.size)
                defs->failed |= !trk_map_put(&r->incomplete, class->id, 0);
            counter->place = (trk_counter_place){ (uint32_t) class->id, k, size };
            counter->synchronous =
                class->words[TRK_METRIC_CLASS_OCCURRENCE] != TRK_OCCURRENCE_ASYNCHRONOUS;
        }
    }
}

void trk_chrome_define_counters(chrome_reader *r)
{
    for (uint32_t id = 0; id < r->counters.count; id++)
        if (r->counters.items[id].used)
            define_counter(r, id);
}
