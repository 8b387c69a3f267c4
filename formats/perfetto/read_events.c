/* From track events to records. */
#include "formats/perfetto/reader.h"
#include "lib/base/number.h"
#include "lib/model/collective_ops.h"
#include "lib/model/gpu.h"
#include "lib/model/plain.h"

typedef struct {
    uint64_t time, type, value_type, value;
    uint32_t track, name, category;
} track_event;

/* What a category says about a slice. Those of AMD's rocprofv3 and rocprof-sys give a launch and
 * its work the same flow id. Our writer names a call's paradigm. */
typedef struct {
    const char *name;
    trk_gpu_region kind;
    uint32_t paradigm;
    bool flow_correlates;
} gpu_category;

static const gpu_category gpu_categories[] = {
    { "hip_api", TRK_GPU_CALL, TRK_PARADIGM_HIP, true },
    { "hsa_api", TRK_GPU_CALL, TRK_PARADIGM_HIP, true },
    { "kernel_dispatch", TRK_GPU_KERNEL, TRK_PARADIGM_HIP, true },
    { "memory_copy", TRK_GPU_COPY, TRK_PARADIGM_HIP, true },
    { "hip", TRK_GPU_CALL, TRK_PARADIGM_HIP, false },
    { "opencl", TRK_GPU_CALL, TRK_PARADIGM_OPENCL, false },
    { "cuda", TRK_GPU_CALL, TRK_PARADIGM_CUDA, false },
};

/* A GPU's work is never on a thread, so "kernel" there means the operating system. The paradigm is
 * TRK_PARADIGM_UNKNOWN for what has nothing to do with a GPU. */
static gpu_category find_gpu_category(const char *name, bool on_thread)
{
    gpu_category found = { name, TRK_GPU_CALL, TRK_PARADIGM_UNKNOWN, false };

    if (trk_is_gpu_category(name, &found.kind))
        found.paradigm = TRK_PARADIGM_CUDA;
    if (strncmp(name, "rocm_", 5) == 0)
        name += 5;
    for (const gpu_category *c = gpu_categories; c < gpu_categories + TRK_COUNT(gpu_categories);
         c++)
        if (*name == *c->name && strcmp(name, c->name) == 0)
            found = *c;
    if (on_thread && found.kind != TRK_GPU_CALL)
        return (gpu_category){ name, TRK_GPU_CALL, TRK_PARADIGM_UNKNOWN, false };
    return found;
}

static uint64_t find_region(pb_reader *r, const track_event *e, const gpu_category *gpu)
{
    const uint32_t key[] = { e->name, e->category, gpu->paradigm };
    uint32_t region = trk_intern_add(&r->region_keys, key, sizeof key);

    r->input.defs->failed |= region == TRK_NONE;
    if (region != trk_defs_count(r->input.defs, TRK_REGIONS))
        return region;

    const char *name = trk_pb_text_of(r, e->name), *category = trk_pb_text_of(r, e->category);
    uint32_t paradigm = trk_enum_find(TRK_ENUM_PARADIGM, category, strlen(category));
    trk_region_fields fields = { name, .description = category, .role = TRK_ROLE_FUNCTION,
                                 .paradigm = paradigm == TRK_NONE ? TRK_PARADIGM_USER : paradigm };
    if (gpu->paradigm != TRK_PARADIGM_UNKNOWN) {
        fields.role = trk_gpu_role(name, gpu->kind);
        fields.paradigm = gpu->paradigm;
    } else if (paradigm == TRK_PARADIGM_MPI || paradigm == TRK_PARADIGM_OPENMP) {
        fields.role = trk_role_of_name(name);
    }
    return trk_build_region(&r->build, region, fields);
}

/* The GPU of a kernel or a copy, by the arguments of AMD's profilers. */
static uint32_t find_agent(const pb_reader *r, const track_event *e)
{
    const char *end = strstr(trk_pb_text_of(r, e->name), "TO_HOST") ? "src_agent" : "dst_agent";

    for (size_t at = 0; at < r->arguments.count; at += TRK_ATTR_WORDS) {
        const uint64_t *argument = r->arguments.items + at;
        const char *name = trk_name_or_empty(r->input.defs, TRK_ATTRIBUTES, argument[TRK_ATTR_REF]);
        if (argument[TRK_ATTR_TYPE] != TRK_TYPE_STRING && argument[TRK_ATTR_VALUE] < PB_NO_AGENT &&
            (strcmp(name, "agent") == 0 || strcmp(name, "node_id") == 0 || strcmp(name, end) == 0))
            return (uint32_t)argument[TRK_ATTR_VALUE];
    }
    return PB_NO_AGENT;
}

static trk_status add_record(pb_reader *r, uint64_t time, uint32_t key, trk_event_kind kind,
                             trk_payload payload, trk_error *err)
{
    if (r->input.defs->failed)
        return trk_fail_memory(err);
    if (r->tracks.count > PB_MOST_TRACKS || r->rows.count > PB_MOST_TRACKS)
        return trk_fail_at(err, TRK_E_UNSUPPORTED, r->file, r->offset, "there are over %u tracks",
                           PB_MOST_TRACKS);
    r->first = TRK_MIN(r->first, time);
    r->last = TRK_MAX(r->last, time);
    return trk_sorter_add(&r->records, time, key, kind, payload, err);
}

static trk_payload with_arguments(const pb_reader *r, const uint64_t *fields, size_t count)
{
    return (trk_payload){ fields, count, r->arguments.items, r->arguments.count / TRK_ATTR_WORDS };
}

static trk_status add_flows(pb_reader *r, const track_event *e, uint32_t row, bool described,
                            trk_error *err)
{
    for (size_t ends = 0; ends < 2; ends++) {
        for (size_t i = 0; i < r->flows[ends].count; i++) {
            uint64_t fields[] = { 0, r->flows[ends].items[i], row };
            trk_payload payload = with_arguments(r, fields, TRK_COUNT(fields));
            if (!described)
                payload.attribute_count = 0;
            TRK_TRY(trk_pb_add_flow_point(r, e->time, fields[1], ends, &fields[0], err));
            TRK_TRY(
                add_record(r, e->time, 2 * e->track, TRK_EV_PARAMETER_UNSIGNED_INT, payload, err));
        }
    }
    return TRK_OK;
}

static trk_status add_end(pb_reader *r, const track_event *e, trk_error *err)
{
    return add_record(r, e->time, 2 * e->track, PB_END_RECORD,
                      with_arguments(r, (const uint64_t[]){ TRK_NONE, TRK_NONE }, 2), err);
}

/* An instant is a slice without length. */
static trk_status add_begin(pb_reader *r, const track_event *e, trk_error *err)
{
    static const char correlation[] = "correlation";
    gpu_category gpu =
        find_gpu_category(trk_pb_text_of(r, e->category), r->tracks.items[e->track].is_thread);
    bool is_work = gpu.kind != TRK_GPU_CALL, is_amd = gpu.flow_correlates;
    uint32_t row = trk_pb_find_row(r, e->track, is_work && is_amd ? find_agent(r, e) : PB_NO_AGENT);

    if (is_amd && r->flows[0].count == 1) {
        trk_pb_add_argument(r, trk_pb_keep_text(r, correlation, strlen(correlation)),
                            TRK_TYPE_UINT64, r->flows[0].items[0]);
        r->flows[0].count = 0;
    }

    const uint64_t fields[] = { find_region(r, e, &gpu), row };
    TRK_TRY(
        add_record(r, e->time, 2 * e->track, PB_BEGIN_RECORD, with_arguments(r, fields, 2), err));
    r->rows.items[row].is_stream |= is_work;
    TRK_TRY(add_flows(r, e, row, false, err));
    r->arguments.count = 0;
    return e->type == PB_INSTANT ? add_end(r, e, err) : TRK_OK;
}

/* Our arrows become flows, but for those of launches, which the correlations give. */
static trk_status add_own(pb_reader *r, const track_event *e, trk_error *err)
{
    if (!r->flows[0].count && !r->flows[1].count) {
        r->lost.instants += e->type != PB_END;
        return TRK_OK;
    }
    if (strcmp(trk_pb_text_of(r, e->name), PB_LAUNCH_ARROW) == 0)
        return TRK_OK;
    return add_flows(r, e, trk_pb_find_row(r, e->track, PB_NO_AGENT), true, err);
}

/* Tracks share a metric if they have the same name and unit, and different parents. A metric holds
 * integers until its first double. */
static uint32_t find_metric(pb_reader *r, const pb_track *track)
{
    trk_defs *defs = r->input.defs;
    uint64_t *shared = trk_map_slot_for(&r->metrics, (uint64_t)track->name << 32 | track->unit);
    uint64_t next = trk_defs_count(defs, TRK_METRICS);

    if (!shared) {
        defs->failed = true;
        return 0;
    }
    *shared = *shared ? *shared : next + 1;

    uint64_t *taken = trk_map_slot_for(&r->metrics_of_parents, *shared << 32 | track->parent);
    uint64_t metric = taken && !(*taken)++ ? *shared - 1 : next;
    trk_member_fields member = { track->name ? trk_pb_text_of(r, track->name) : "counter",
                                 .unit = trk_pb_text_of(r, track->unit),
                                 .type = TRK_METRIC_TYPE_USER,
                                 .mode = track->incremental ? TRK_MODE_ACCUMULATED_START
                                                            : TRK_MODE_ABSOLUTE_NEXT,
                                 .value_type = TRK_TYPE_INT64 };
    defs->failed |= !taken;
    if (metric == next)
        trk_build_counter(&r->build, next, trk_build_metric_member(&r->build, next, member));
    return (uint32_t)metric;
}

static double as_double(uint64_t type, uint64_t bits)
{
    return trk_plain_double((const uint64_t[]){ type, bits });
}

/* The running total of an incremental counter belongs to the sequence. */
static void accumulate(pb_reader *r, pb_sequence *sequence, uint32_t track, uint64_t type,
                       uint64_t *bits)
{
    uint64_t *total = trk_map_slot_for(&sequence->totals, (uint64_t)track << 8 | type);

    r->input.defs->failed |= !total;
    if (total && type == TRK_TYPE_DOUBLE)
        *bits = *total = trk_double_to_bits(as_double(type, *total) + as_double(type, *bits));
    else if (total)
        *bits = *total += *bits;
}

static trk_status add_counter(pb_reader *r, pb_sequence *sequence, track_event e, trk_error *err)
{
    pb_track *track = &r->tracks.items[e.track];

    if (track->multiplier && e.value_type == TRK_TYPE_DOUBLE)
        e.value = trk_double_to_bits(as_double(e.value_type, e.value) * (double)track->multiplier);
    else if (track->multiplier)
        e.value *= (uint64_t)track->multiplier;
    if (track->incremental)
        accumulate(r, sequence, e.track, e.value_type, &e.value);
    if (track->metric == TRK_NONE)
        track->metric = find_metric(r, track);

    const uint64_t fields[] = { track->metric, e.value_type, e.value,
                                trk_pb_find_row(r, track->parent, PB_COUNTERS) };
    TRK_TRY(add_record(r, e.time, 2 * track->parent + 1, TRK_EV_METRIC,
                       (trk_payload){ fields, TRK_COUNT(fields), NULL, 0 }, err));
    if (e.value_type == TRK_TYPE_DOUBLE)
        trk_built(&r->build, TRK_METRIC_MEMBERS, track->metric)->words[TRK_MEMBER_VALUE_TYPE] =
            TRK_TYPE_DOUBLE;
    return TRK_OK;
}

static trk_status add_extra_counters(pb_reader *r, pb_sequence *sequence, track_event e,
                                     trk_error *err)
{
    for (size_t doubles = 0; doubles < 2; doubles++) {
        const trk_u64_vec *values = &r->extra_values[doubles], *tracks = &r->extra_tracks[doubles];
        if (!tracks->count)
            tracks = &sequence->extra_tracks[doubles];
        for (size_t i = 0; i < TRK_MIN(values->count, tracks->count); i++) {
            e.track = trk_pb_find_track(r, tracks->items[i]);
            e.value_type = doubles ? TRK_TYPE_DOUBLE : TRK_TYPE_INT64;
            e.value = values->items[i];
            TRK_TRY(add_counter(r, sequence, e, err));
        }
        r->lost.fields += values->count - TRK_MIN(values->count, tracks->count);
    }
    return TRK_OK;
}

/* Several categories are one, with commas between them, as in JSON. */
static void add_category(pb_reader *r, track_event *e, uint32_t text)
{
    const trk_interned *before = &r->texts.keys.items[e->category];

    if (e->category && before->len + r->texts.keys.items[text].len > PB_LONGEST_CATEGORIES) {
        r->lost.fields++;
    } else if (e->category) {
        trk_buf_printf(&r->text, "%s,%s", before->bytes, trk_pb_text_of(r, text));
        e->category = trk_pb_take_text(r);
    } else {
        e->category = text;
    }
}

/* Returns whether the field is one of those that repeat and may be packed. */
static bool read_repeated(pb_reader *r, const pb_sequence *sequence, track_event *e,
                          const pb_field *field)
{
    uint64_t number = field->tag >> 3;

    if (number == PB_EVENT_FLOW || number == PB_EVENT_FLOW_END)
        trk_pb_read_numbers(r, field, true, &r->flows[number == PB_EVENT_FLOW_END]);
    else if (number == PB_EVENT_OLD_FLOW || number == PB_EVENT_OLD_FLOW_END)
        trk_pb_read_numbers(r, field, false, &r->flows[number == PB_EVENT_OLD_FLOW_END]);
    else if (number == PB_EVENT_EXTRA_VALUE || number == PB_EVENT_EXTRA_DOUBLE)
        trk_pb_read_numbers(r, field, number == PB_EVENT_EXTRA_DOUBLE,
                            &r->extra_values[number == PB_EVENT_EXTRA_DOUBLE]);
    else if (number == PB_EVENT_EXTRA_TRACK || number == PB_EVENT_EXTRA_DOUBLE_TRACK)
        trk_pb_read_numbers(r, field, false, &r->extra_tracks[number != PB_EVENT_EXTRA_TRACK]);
    else if (number == PB_EVENT_CATEGORY_ID)
        trk_pb_read_numbers(r, field, false, &r->category_ids);
    else
        return false;
    for (size_t i = 0; i < r->category_ids.count; i++)
        add_category(r, e, trk_pb_interned(r, sequence, PB_CATEGORIES, r->category_ids.items[i]));
    r->category_ids.count = 0;
    return true;
}

static void add_source(pb_reader *r, uint32_t text)
{
    trk_pb_add_argument(r, trk_pb_keep_text(r, "source", 6), TRK_TYPE_STRING, text);
}

static void read_fields(pb_reader *r, const pb_sequence *sequence, trk_cursor event, track_event *e)
{
    uint64_t uuid = sequence->track;

    PB_EACH_FIELD(r, field, &event)
    {
        switch (field.tag) {
        case PB_NUM(PB_EVENT_TYPE):
            e->type = field.value;
            break;
        case PB_NUM(PB_EVENT_TRACK):
            uuid = field.value;
            break;
        case PB_NUM(PB_EVENT_NAME_ID):
            e->name = trk_pb_interned(r, sequence, PB_EVENT_NAMES, field.value);
            break;
        case PB_LEN(PB_EVENT_NAME):
            e->name = trk_pb_keep_text(r, field.bytes.data, field.bytes.len);
            break;
        case PB_LEN(PB_EVENT_CATEGORY):
            add_category(r, e, trk_pb_keep_text(r, field.bytes.data, field.bytes.len));
            break;
        case PB_LEN(PB_EVENT_ANNOTATION):
            if (strcmp(trk_pb_text_of(r, e->category), PB_OWN_CATEGORY) != 0 || r->flows[0].count ||
                r->flows[1].count)
                trk_pb_read_annotation(r, sequence, field.bytes);
            break;
        case PB_LEN(PB_EVENT_SOURCE):
            add_source(r, trk_pb_source_text(r, field.bytes));
            break;
        case PB_NUM(PB_EVENT_SOURCE_ID):
            add_source(r, trk_pb_interned(r, sequence, PB_SOURCES, field.value));
            break;
        case PB_NUM(PB_EVENT_VALUE):
        case PB_FIX(PB_EVENT_DOUBLE):
            e->value_type = field.tag == PB_NUM(PB_EVENT_VALUE) ? TRK_TYPE_INT64 : TRK_TYPE_DOUBLE;
            e->value = field.value;
            break;
        default:
            r->lost.fields += !read_repeated(r, sequence, e, &field);
        }
    }
    e->track = trk_pb_find_track(r, uuid);
}

trk_status trk_pb_read_event(pb_reader *r, pb_sequence *sequence, uint64_t time, trk_cursor event,
                             trk_error *err)
{
    track_event e = { .time = time, .value_type = TRK_TYPE_INT64 };

    r->arguments.count = 0;
    for (size_t i = 0; i < 2; i++)
        r->flows[i].count = r->extra_values[i].count = r->extra_tracks[i].count = 0;
    read_fields(r, sequence, event, &e);
    if (r->malformed || r->input.defs->failed)
        return TRK_OK;
    TRK_TRY(add_extra_counters(r, sequence, e, err));
    if (strcmp(trk_pb_text_of(r, e.category), PB_OWN_CATEGORY) == 0)
        return add_own(r, &e, err);
    if (e.type == PB_BEGIN || e.type == PB_INSTANT)
        return add_begin(r, &e, err);
    if (e.type == PB_END) {
        TRK_TRY(add_flows(r, &e, TRK_NONE, false, err));
        return add_end(r, &e, err);
    }
    r->lost.events += e.type != PB_COUNTER;
    r->lost.fields += e.type == PB_COUNTER ? r->arguments.count / TRK_ATTR_WORDS : 0;
    return e.type == PB_COUNTER ? add_counter(r, sequence, e, err) : TRK_OK;
}
