/* The steps of reading a file, and the choice of its clock. */
#include "formats/chrome/reader.h"

static trk_u128 endpoint_tie(const trk_batch *batch, const trk_event *ev)
{
    return trk_chrome_endpoint_time(trk_fields(batch, ev));
}

/* Ticks are the file's own times if they can be, and otherwise count from the first event. */
static void choose_clock(chrome_reader *r)
{
    const uint64_t zero = (uint64_t)(CHROME_TIME_ZERO / 1000);
    trk_clock *clock = &r->input.defs->clock;
    chrome_time first = r->own || r->first > r->last ? CHROME_TIME_ZERO : r->first;
    bool fine = r->fine_times && !r->own && r->last - first < INT64_MAX;
    uint64_t start = (uint64_t)(first / 1000);
    trk_i128 date = (trk_i128)start - zero + r->kineto.base_time;

    r->base = start < zero || (fine && r->last - CHROME_TIME_ZERO >= INT64_MAX) ? start : zero;
    clock->resolution = fine ? 1000 * (uint64_t)TRK_NANOSECONDS : TRK_NANOSECONDS;
    clock->start = fine ? (uint64_t)(first - (chrome_time)r->base * 1000) : start - r->base;
    clock->settled = true;
    if (r->kineto.base_time ? date >= 0 && date < UINT64_MAX : date >= TRK_EARLIEST_DATE)
        clock->date = (uint64_t)date;
    trk_lose(r->input.ctx, r->lost.digits + (fine ? 0 : r->fine_times),
             "times, in their digits below the %ssecond", fine || !r->fine_times ? "pico" : "nano");
}

static trk_status finish_definitions(chrome_reader *r, trk_error *err)
{
    trk_defs *defs = r->input.defs;

    if (!r->own) {
        trk_build_trace_flag(&r->build, TRK_CATEGORIES_PROPERTY);
        trk_build_trace_flag(&r->build, TRK_FILE_IDS_PROPERTY);
    }
    trk_chrome_define_counters(r);
    trk_chrome_apply_kineto(r);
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

    trk_lose(ctx, r->lost.flows, "flow events without an id");
    trk_lose(ctx, r->lost.samples, "samples without a stack frame");
    trk_lose(ctx, r->lost.frames, "stack frames that are repeated, or their other members");
    trk_lose(ctx, r->lost.overhangs,
             "last nanoseconds of slices that outlast their callers by one");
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
    trk_vec_free(&r->build.list);
    trk_map_free(&r->claimed);
    trk_vec_free(&r->counters);
    trk_map_free(&r->incomplete);
    trk_intern_free(&r->attribute_names);
    trk_intern_free(&r->region_keys);
    trk_vec_free(&r->named_attributes);
    trk_vec_free(&r->region_ids);
    trk_vec_free(&r->regions);
    trk_intern_free(&r->keys);
    trk_vec_free(&r->key_values);
    trk_intern_free(&r->tids);
    trk_vec_free(&r->process_of_tid);
    for (size_t i = 0; i < r->processes.count; i++)
        trk_buf_free(&r->processes.items[i].metadata);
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
    r->generator = TRK_NO_ID;
    r->kineto.rank = TRK_NONE;
    r->first = ~(chrome_time)0;
    r->build = (trk_builder){ .defs = r->input.defs, .ids = &r->ids };
    r->records = trk_sorter_new(ctx, trk_chrome_record_tie);
    r->endpoints = trk_sorter_new(ctx, endpoint_tie);
    /* A salvage needs some event, and keeps those before the end of a file that is cut off. */
    if (trk_chrome_read_objects(ctx, source, trk_chrome_read_object, r, err) != TRK_OK &&
        (r->first > r->last || !trk_salvages(ctx, err)))
        return TRK_ERROR;
    choose_clock(r);
    TRK_TRY(trk_chrome_pair_endpoints(r, err));
    trk_sorter_free(&r->endpoints);
    trk_chrome_place_counters(r);
    TRK_TRY(trk_chrome_count_levels(r, err));
    TRK_TRY(finish_definitions(r, err));
    report_loss(r);
    return trk_input_set_one_stream(&r->input, err);
}
