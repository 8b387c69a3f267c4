#include "formats/chrome/reader.h"

/* Nanoseconds since 1970 in the year 2001. No machine has been up for that long. */
#define EARLIEST_DATE 1000000000000000000U

static trk_u128 endpoint_tie(const trk_batch *batch, const trk_event *ev)
{
    return (chrome_head){ .word = trk_fields(batch, ev)[CHROME_HEAD] }.start_rest;
}

/* Ticks are the file's own times if they can be, and otherwise count from the first event. */
static void choose_clock(chrome_reader *r)
{
    const uint64_t zero = (uint64_t)(CHROME_TIME_ZERO / 1000);
    trk_clock *clock = &r->input.defs->clock;
    chrome_time first = r->own || r->first > r->last ? CHROME_TIME_ZERO : r->first;
    bool fine = r->fine_times && !r->own && r->last - first < INT64_MAX;
    uint64_t start = (uint64_t)(first / 1000);

    r->base = start < zero || (fine && r->last - CHROME_TIME_ZERO >= INT64_MAX) ? start : zero;
    clock->resolution = fine ? 1000 * (uint64_t)TRK_NANOSECONDS : TRK_NANOSECONDS;
    clock->start = fine ? (uint64_t)(first - (chrome_time)r->base * 1000) : start - r->base;
    clock->settled = true;
    if (start >= zero + EARLIEST_DATE)
        clock->date = start - zero;
    trk_lose(r->input.ctx, r->lost.digits + (fine ? 0 : r->fine_times),
             "times, in their digits below the %ssecond", fine || !r->fine_times ? "pico" : "nano");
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
                                 .type = TRK_METRIC_TYPE_USER, .mode = TRK_MODE_ABSOLUTE_NEXT,
                                 .value_type = counter->type });
    if (counter->place.size && !trk_map_find(&r->incomplete, counter->place.metric))
        return;
    counter->place = (trk_counter_place){ trk_chrome_new_id(r, TRK_METRICS), 0, 1 };
    counter->synchronous = false;
    trk_build_counter(&r->build, counter->place.metric, id);
}

/* Gives the members of the file's own classes their places. A member of two has neither. */
static void place_counters(chrome_reader *r)
{
    trk_defs *defs = r->input.defs;

    for (size_t i = 0; i < defs->tables[TRK_METRICS].count; i++) {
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

static trk_status finish_definitions(chrome_reader *r, trk_error *err)
{
    trk_defs *defs = r->input.defs;

    for (uint32_t id = 0; id < r->counters.count; id++)
        if (r->counters.items[id].used)
            define_counter(r, id);
    TRK_TRY(trk_chrome_define_locations(r, err));
    trk_chrome_define_rest(r);
    if (defs->failed)
        return trk_fail_memory(err);
    TRK_TRY(trk_defs_link(defs, &r->ids, err));
    TRK_TRY(trk_defs_seal(defs, err));
    for (size_t i = 0; i < r->levels.count; i++)
        r->levels.items[i] = trk_find_location(defs, r->levels.items[i]);
    return TRK_OK;
}

static void report_loss(const chrome_reader *r)
{
    trk_context *ctx = r->input.ctx;

    trk_lose(ctx, r->lost.flows, "flow events");
    trk_lose(ctx, r->lost.durations, "negative durations, which became 0");
    trk_lose(ctx, r->lost.arguments, "arguments that are repeated or too many");
    trk_lose(ctx, r->lost.values, "counter values that are no numbers");
    trk_lose(ctx, r->lost.tasks, "task events, whose calls the file has flattened");
    trk_lose(ctx, r->lost.phases[' '], "events without a valid phase");
    for (unsigned char phase = '!'; phase <= (unsigned char)'~'; phase++)
        trk_lose(ctx, r->lost.phases[phase], "events of the phase '%c'", phase);
}

static void reader_release(trk_input *input)
{
    chrome_reader *r = (chrome_reader *)input;

    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        trk_intern_free(&r->labels[table]);
    trk_ids_free(&r->ids);
    trk_map_free(&r->claimed);
    trk_vec_free(&r->counters);
    trk_map_free(&r->incomplete);
    trk_intern_free(&r->process_keys);
    trk_intern_free(&r->track_keys);
    trk_intern_free(&r->names);
    trk_vec_free(&r->processes);
    trk_vec_free(&r->tracks);
    trk_vec_free(&r->levels);
    trk_sorter_free(&r->records);
    trk_sorter_free(&r->endpoints);
    trk_buf_free(&r->key);
    trk_vec_free(&r->fields);
    trk_vec_free(&r->attributes);
}

trk_status trk_chrome_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                           trk_error *err)
{
    static const trk_input_ops ops = { trk_chrome_open_events, reader_release, NULL };
    chrome_reader *r = trk_input_new_reader(sizeof *r, &ops, ctx, out);

    (void)path;
    if (!r)
        return trk_fail_memory(err);
    r->input.unordered = true;
    r->file = source->file.name;
    r->first = ~(chrome_time)0;
    r->build = (trk_builder){ .defs = r->input.defs, .ids = &r->ids };
    r->records = trk_sorter_new(ctx, trk_chrome_record_tie);
    r->endpoints = trk_sorter_new(ctx, endpoint_tie);
    /* JSON has no place to resume at, so a salvage keeps the events before the damage, if any. */
    if (trk_chrome_parse(source, trk_chrome_read_object, r, err) != TRK_OK &&
        (r->first > r->last || !trk_salvages(ctx, err)))
        return TRK_ERROR;
    choose_clock(r);
    TRK_TRY(trk_chrome_pair_endpoints(r, err));
    trk_sorter_free(&r->endpoints);
    place_counters(r);
    TRK_TRY(trk_chrome_count_levels(r, err));
    TRK_TRY(finish_definitions(r, err));
    report_loss(r);
    return trk_input_set_one_stream(&r->input, err);
}
