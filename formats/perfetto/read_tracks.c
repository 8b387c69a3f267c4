/* Tracks, and the location groups and locations that they become. */
#include "formats/perfetto/reader.h"
#include "lib/model/gpu.h"

/* Parents may form a circle. */
enum { MOST_ANCESTORS = 64 };

#define NO_PID UINT64_MAX

uint32_t trk_pb_find_track(pb_reader *r, uint64_t uuid)
{
    const uint64_t *known = trk_map_find(&r->track_of, uuid);

    if (known)
        return (uint32_t)*known;
    if (trk_vec_push(&r->tracks, (pb_track){ .uuid = uuid, .metric = TRK_NONE }) &&
        trk_map_put(&r->track_of, uuid, r->tracks.count - 1))
        return (uint32_t)r->tracks.count - 1;
    r->input.defs->failed = true;
    return 0;
}

uint32_t trk_pb_find_row(pb_reader *r, uint32_t track, uint32_t agent)
{
    uint64_t key = (uint64_t)track << 32 | agent;
    const uint64_t *known = trk_map_find(&r->row_of, key);

    if (known)
        return (uint32_t)*known;
    if (trk_vec_push(&r->rows, (pb_row){ .track = track, .agent = agent }) &&
        trk_map_put(&r->row_of, key, r->rows.count - 1))
        return (uint32_t)r->rows.count - 1;
    r->input.defs->failed = true;
    return 0;
}

/* The descriptor of a process or of a thread. */
static void read_task(pb_reader *r, pb_track *track, trk_cursor task, unsigned name_field)
{
    PB_EACH_FIELD(r, field, &task)
    {
        if (field.tag == PB_NUM(PB_PID))
            track->pid = (uint32_t)field.value;
        else if (field.tag == PB_NUM(PB_TID))
            track->tid = field.value;
        else if (field.tag == PB_LEN(name_field) && field.bytes.len)
            track->name = trk_pb_keep_text(r, field.bytes.data, field.bytes.len);
    }
}

/* Perfetto names two kinds of counter and three units by numbers. */
static void read_counter(pb_reader *r, pb_track *track, trk_cursor counter)
{
    static const char *const kinds[] = { "", "thread time", "thread instructions" };
    static const char *const units[] = { "", "ns", "#", "B" };

    PB_EACH_FIELD(r, field, &counter)
    {
        uint64_t value = field.value;
        if (field.tag == PB_NUM(PB_COUNTER_KIND) && value < TRK_COUNT(kinds) && !track->name)
            track->name = trk_pb_keep_text(r, kinds[value], strlen(kinds[value]));
        if ((field.tag == PB_NUM(PB_COUNTER_UNIT) && value < TRK_COUNT(units)) ||
            (field.tag == PB_NUM(PB_COUNTER_KIND) && value < TRK_COUNT(kinds)))
            track->unit = trk_pb_keep_text(r, units[value], strlen(units[value]));
        else if (field.tag == PB_LEN(PB_COUNTER_UNIT_NAME))
            track->unit = trk_pb_keep_text(r, field.bytes.data, field.bytes.len);
        else if (field.tag == PB_NUM(PB_COUNTER_MULTIPLIER))
            track->multiplier = (int64_t)value;
        else if (field.tag == PB_NUM(PB_COUNTER_INCREMENTAL))
            track->incremental = value != 0;
    }
}

/* A descriptor may come again, and say less than before. */
void trk_pb_read_descriptor(pb_reader *r, trk_cursor descriptor)
{
    trk_cursor again = descriptor;
    uint64_t uuid = 0, parent_uuid = 0;

    PB_EACH_FIELD(r, field, &descriptor)
    {
        if (field.tag == PB_NUM(PB_TRACK_UUID))
            uuid = field.value;
        else if (field.tag == PB_NUM(PB_TRACK_PARENT))
            parent_uuid = field.value;
    }

    uint32_t parent = trk_pb_find_track(r, parent_uuid), index = trk_pb_find_track(r, uuid);
    pb_track *track = &r->tracks.items[index];
    track->parent = parent ? parent : track->parent;
    PB_EACH_FIELD(r, field, &again)
    {
        if (field.tag == PB_LEN(PB_TRACK_NAME) || field.tag == PB_LEN(PB_TRACK_STATIC_NAME)) {
            track->name = trk_pb_keep_text(r, field.bytes.data, field.bytes.len);
        } else if (field.tag == PB_LEN(PB_TRACK_PROCESS)) {
            track->is_process = true;
            read_task(r, track, field.bytes, PB_PROCESS_NAME);
        } else if (field.tag == PB_LEN(PB_TRACK_THREAD)) {
            track->is_thread = true;
            read_task(r, track, field.bytes, PB_THREAD_NAME);
        } else if (field.tag == PB_LEN(PB_TRACK_COUNTER)) {
            read_counter(r, track, field.bytes);
        }
    }
}

typedef enum { THREAD_ROW, OTHER_ROW, COUNTER_ROW, STREAM_ROW } row_kind;

typedef struct {
    uint64_t pid;
    row_kind kind;
    uint64_t device; /* an agent, or a track plus 2^32, or PB_NO_AGENT */
    uint64_t tid;    /* 0 for the main thread */
    pb_row *row;
} listed_row;

static listed_row list_row(const pb_reader *r, pb_row *row)
{
    const pb_track *track = &r->tracks.items[row->track], *owner = track;
    const pb_track *parent = &r->tracks.items[track->parent];
    listed_row listed = { NO_PID, track->is_thread ? THREAD_ROW : OTHER_ROW, 0, 0, row };

    for (unsigned i = 0; i < MOST_ANCESTORS && !owner->is_process && !owner->is_thread; i++)
        owner = &r->tracks.items[owner->parent];
    if (owner->is_process || owner->is_thread)
        listed.pid = owner->pid;
    if (track->is_thread && track->tid != track->pid)
        listed.tid = track->tid;
    if (row->agent == PB_COUNTERS)
        listed.kind = COUNTER_ROW;
    if (row->is_stream) {
        bool below_device = row->agent == PB_NO_AGENT && track->parent && parent != owner;
        listed.kind = STREAM_ROW;
        listed.device = below_device ? (uint64_t)1 << 32 | track->parent : row->agent;
    }
    return listed;
}

static int compare_rows(const void *first, const void *second)
{
    const listed_row *a = first, *b = second;

    TRK_ORDER_BY(a->pid, b->pid);
    TRK_ORDER_BY(a->kind, b->kind);
    TRK_ORDER_BY(a->device, b->device);
    TRK_ORDER_BY(a->tid, b->tid);
    TRK_ORDER_BY(a->row->track, b->row->track);
    TRK_ORDER_BY(a->row->agent, b->row->agent);
    return 0;
}

static const char *name_process(pb_reader *r, uint64_t pid, const trk_map *names)
{
    uint32_t name = (uint32_t)trk_map_get(names, pid, 0);

    if (pid == NO_PID)
        return "global";
    if (!name)
        trk_buf_printf(&r->text, "process %llu", (unsigned long long)pid);
    return trk_pb_text_of(r, name ? name : trk_pb_take_text(r));
}

static const char *name_device(pb_reader *r, uint64_t device)
{
    uint32_t name = device >> 32 ? r->tracks.items[(uint32_t)device].name : 0;

    trk_buf_text(&r->text, name ? trk_pb_text_of(r, name) : "GPU");
    if (device < PB_NO_AGENT)
        trk_buf_printf(&r->text, " agent %llu", (unsigned long long)device);
    return trk_pb_text_of(r, trk_pb_take_text(r));
}

static const char *name_row(pb_reader *r, const listed_row *at)
{
    const pb_track *track = &r->tracks.items[at->row->track];

    if (at->kind == COUNTER_ROW && (track->is_process || !track->uuid))
        return "counters";
    if (at->kind == COUNTER_ROW)
        trk_buf_text(&r->text, "counters of ");
    if (track->name)
        trk_buf_text(&r->text, trk_pb_text_of(r, track->name));
    else
        trk_buf_printf(&r->text, track->is_thread ? "thread %llu" : "track %llu",
                       (unsigned long long)(track->is_thread ? track->tid : track->uuid));
    return trk_pb_text_of(r, trk_pb_take_text(r));
}

static void define_rows(pb_reader *r, const listed_row *list, const trk_map *process_names)
{
    static const uint64_t types[] = { TRK_LOCATION_IS_CPU_THREAD, TRK_LOCATION_IS_CPU_THREAD,
                                      TRK_LOCATION_IS_METRIC, TRK_LOCATION_IS_ACCELERATOR_STREAM };
    uint64_t node = trk_build_machine(&r->build, 0, "machine"), groups = 0, process = 0;

    for (const listed_row *at = list; at < list + r->rows.count; at++) {
        if (at == list || at->pid != at[-1].pid)
            process = trk_build_process(&r->build, groups++,
                                        name_process(r, at->pid, process_names), node);
        if (at->kind == STREAM_ROW && (process == groups - 1 || at->device != at[-1].device))
            trk_build_device(&r->build, groups++, name_device(r, at->device), node, process);
        at->row->location = (uint32_t)(at - list);
        trk_build_location(&r->build, at->row->location, name_row(r, at), types[at->kind],
                           groups - 1);
    }
}

trk_status trk_pb_define_locations(pb_reader *r, trk_error *err)
{
    listed_row *list = trk_zeroed(r->rows.count, sizeof *list);
    trk_map process_names = { 0 };
    bool ok = list != NULL;

    for (const pb_track *t = r->tracks.items; ok && t < r->tracks.items + r->tracks.count; t++)
        if (t->is_process && t->name)
            ok = trk_map_put(&process_names, t->pid, t->name);
    if (ok) {
        for (size_t i = 0; i < r->rows.count; i++)
            list[i] = list_row(r, &r->rows.items[i]);
        qsort(list, r->rows.count, sizeof *list, compare_rows);
        define_rows(r, list, &process_names);
    }
    free(list);
    trk_map_free(&process_names);
    return ok ? TRK_OK : trk_fail_memory(err);
}
