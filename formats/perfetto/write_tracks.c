/* Descriptors of tracks, clocks and markers. A process has its threads and its devices, a device
 * has its streams, and each location has its counters. */
#include "formats/perfetto/writer.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"

typedef struct {
    size_t packet, content;
} open_packet;

static open_packet open_shared(trk_buf *out, unsigned field)
{
    size_t packet = trk_pb_open(out, PB_TRACE_PACKET);

    trk_pb_number(out, PB_PACKET_SEQUENCE, PB_SHARED_SEQUENCE);
    return (open_packet){ packet, trk_pb_open(out, field) };
}

static void close_shared(trk_buf *out, open_packet open)
{
    trk_pb_close(out, open.content);
    trk_pb_close(out, open.packet);
}

/* A parent of 0 is none. */
static open_packet open_track(trk_buf *out, uint64_t uuid, uint64_t parent)
{
    open_packet open = open_shared(out, PB_PACKET_TRACK);

    trk_pb_number(out, PB_TRACK_UUID, uuid);
    if (parent)
        trk_pb_number(out, PB_TRACK_PARENT, parent);
    trk_pb_number(out, PB_TRACK_CHILD_ORDER, PB_ORDER_BY_RANK);
    return open;
}

static void add_clock(trk_buf *out, unsigned id, uint64_t time)
{
    size_t clock = trk_pb_open(out, PB_SNAPSHOT_CLOCK);

    trk_pb_number(out, PB_CLOCK_ID, id);
    trk_pb_number(out, PB_CLOCK_TIME, time);
    if (id == PB_FIRST_OWN_CLOCK)
        trk_pb_number(out, PB_CLOCK_INCREMENTAL, 1);
    trk_pb_close(out, clock);
}

void trk_pb_start_sequence(pb_writer *w, trk_buf *out, uint32_t location)
{
    size_t packet = trk_pb_open(out, PB_TRACE_PACKET);

    trk_pb_number(out, PB_PACKET_SEQUENCE, PB_FIRST_SEQUENCE + location);
    trk_pb_number(out, PB_PACKET_FLAGS, PB_FLAG_CLEARS);

    size_t defaults = trk_pb_open(out, PB_PACKET_DEFAULTS);
    trk_pb_number(out, PB_PACKET_CLOCK, PB_FIRST_OWN_CLOCK);

    size_t event = trk_pb_open(out, PB_PACKET_EVENT);
    trk_pb_number(out, PB_EVENT_TRACK, PB_FIRST_UUID + location);
    trk_pb_close(out, event);
    trk_pb_close(out, defaults);

    size_t snapshot = trk_pb_open(out, PB_PACKET_SNAPSHOT);
    add_clock(out, PB_BOOT_TIME, 0);
    add_clock(out, PB_FIRST_OWN_CLOCK, 0);
    trk_pb_close(out, snapshot);
    trk_pb_close(out, packet);
    w->locations[location].started = true;
}

static void add_name(const pb_writer *w, trk_buf *out, unsigned field, trk_table table,
                     uint64_t ref)
{
    trk_pb_text(out, field, trk_plain_name(w->defs, table, ref, &(trk_name_room){ 0 }));
}

static void name_counter(pb_writer *w, trk_payload metric, size_t position, uint32_t member)
{
    uint64_t target;
    trk_table table = trk_metric_target(w->defs, metric.fields[TRK_METRIC_REF], &target);
    trk_name_room room;

    w->text.len = 0;
    if (member != TRK_NONE)
        trk_buf_text(&w->text, trk_plain_name(w->defs, TRK_METRIC_MEMBERS, member, &room));
    else
        trk_buf_printf(&w->text, "value %zu of a metric", position);
    if (table != TRK_NO_TABLE)
        trk_buf_printf(&w->text, " of %s", trk_plain_name(w->defs, table, target, &room));
}

/* Sets the uuid of the track with this key, and returns whether that is new. */
static bool is_new_track(pb_writer *w, uint32_t location, uint32_t metric, uint64_t position,
                         uint64_t *uuid)
{
    const uint64_t key[] = { (uint64_t)location << 32 | metric, position };
    size_t count = w->track_keys.keys.count;
    uint32_t number = trk_intern_add(&w->track_keys, key, sizeof key);

    w->failed |= number == TRK_NONE;
    *uuid = w->next_uuid + number;
    return number == count;
}

uint64_t trk_pb_extra_track(pb_writer *w, trk_buf *out, uint32_t location, uint64_t number)
{
    uint64_t uuid;

    if (!is_new_track(w, location, TRK_NONE, ~number, &uuid))
        return uuid;

    open_packet open = open_track(out, uuid, w->locations[location].parent);
    w->text.len = 0;
    trk_buf_printf(&w->text, "%s (overlap %llu)",
                   trk_plain_name(w->defs, TRK_LOCATIONS, location, &(trk_name_room){ 0 }),
                   (unsigned long long)number);
    trk_pb_number(out, PB_TRACK_RANK, w->defs->ranks->thread_of[location]);
    trk_pb_text(out, PB_TRACK_NAME, trk_buf_string(&w->text));
    close_shared(out, open);
    return uuid;
}

uint64_t trk_pb_counter_track(pb_writer *w, trk_buf *out, uint32_t location, trk_payload metric,
                              size_t position)
{
    uint64_t uuid;

    if (!is_new_track(w, location, (uint32_t)metric.fields[TRK_METRIC_REF], position, &uuid))
        return uuid;

    uint32_t member = trk_plain_member(w->defs, metric, position);
    const char *unit = trk_defs_string(
        w->defs, trk_defs_word(w->defs, TRK_METRIC_MEMBERS, member, TRK_MEMBER_UNIT));
    open_packet open = open_track(out, uuid, PB_FIRST_UUID + location);
    name_counter(w, metric, position, member);
    trk_pb_text(out, PB_TRACK_NAME, trk_buf_string(&w->text));

    double scale = member == TRK_NONE ? 1 : trk_plain_scale(w->defs, member);
    size_t counter = trk_pb_open(out, PB_TRACK_COUNTER);
    w->text.len = 0;
    if (scale != 1)
        trk_buf_printf(&w->text, "%g ", scale);
    trk_buf_text(&w->text, unit ? unit : "");
    if (w->text.len)
        trk_pb_text(out, PB_COUNTER_UNIT_NAME, trk_buf_string(&w->text));
    trk_pb_close(out, counter);
    close_shared(out, open);
    return uuid;
}

static void describe_process(pb_writer *w, trk_buf *out, const trk_process *process, uint32_t pid,
                             uint64_t uuid)
{
    const char *name = trk_name_or_empty(w->defs, TRK_LOCATION_GROUPS, process->group);
    open_packet open = open_track(out, uuid, 0);

    trk_pb_number(out, PB_TRACK_RANK, pid);

    size_t content = trk_pb_open(out, PB_TRACK_PROCESS);
    trk_pb_number(out, PB_PID, pid);
    trk_pb_text(out, PB_PROCESS_NAME, *name ? name : "process");
    trk_pb_close(out, content);
    close_shared(out, open);
}

/* devices has the uuid of each location group's track, or 0. */
static uint64_t describe_device(pb_writer *w, trk_buf *out, uint32_t location, uint64_t process,
                                uint64_t *devices)
{
    uint64_t group = trk_defs_word(w->defs, TRK_LOCATIONS, location, TRK_LOCATION_GROUP);

    if (trk_defs_word(w->defs, TRK_LOCATION_GROUPS, group, TRK_LOCATION_GROUP_TYPE) !=
        TRK_LOCATION_GROUP_IS_ACCELERATOR)
        return process;
    if (!devices[group]) {
        open_packet open = open_track(out, devices[group] = w->next_uuid++, process);
        trk_pb_number(out, PB_TRACK_RANK, TRK_MAX_LOCATIONS + group);
        add_name(w, out, PB_TRACK_NAME, TRK_LOCATION_GROUPS, group);
        close_shared(out, open);
    }
    return devices[group];
}

/* No two threads share a tid, which Perfetto would take for one thread. */
static void describe_location(pb_writer *w, trk_buf *out, uint32_t location, uint32_t pid,
                              uint64_t parent)
{
    uint64_t type = trk_defs_word(w->defs, TRK_LOCATIONS, location, TRK_LOCATION_TYPE);
    open_packet open = open_track(out, PB_FIRST_UUID + location, parent);

    w->locations[location].parent = parent;
    w->locations[location].is_stream = type == TRK_LOCATION_IS_ACCELERATOR_STREAM;
    trk_pb_number(out, PB_TRACK_RANK, w->defs->ranks->thread_of[location]);
    if (type == TRK_LOCATION_IS_ACCELERATOR_STREAM || type == TRK_LOCATION_IS_METRIC) {
        add_name(w, out, PB_TRACK_NAME, TRK_LOCATIONS, location);
    } else {
        size_t content = trk_pb_open(out, PB_TRACK_THREAD);
        trk_pb_number(out, PB_PID, pid);
        trk_pb_number(out, PB_TID, location + 1);
        add_name(w, out, PB_THREAD_NAME, TRK_LOCATIONS, location);
        trk_pb_close(out, content);
    }
    close_shared(out, open);
}

static void add_marker_event(pb_writer *w, trk_buf *out, const uint64_t *marker, unsigned type,
                             uint64_t time)
{
    open_packet open = open_shared(out, PB_PACKET_EVENT);

    trk_pb_number(out, PB_EVENT_TYPE, type);
    trk_pb_number(out, PB_EVENT_TRACK, w->next_uuid - 1);
    trk_pb_text(out, PB_EVENT_CATEGORY, PB_OWN_CATEGORY);
    if (type != PB_END)
        trk_pb_text(out, PB_EVENT_NAME, trk_defs_text(w->defs, marker[TRK_MARKER_TEXT]));
    trk_pb_close(out, open.content);
    trk_pb_number(out, PB_PACKET_TIME, trk_timeline_nanoseconds(w->defs, time));
    trk_pb_close(out, open.packet);
}

/* Markers need not nest, so each has a track. Perfetto shows those with one name together. */
static void add_marker(pb_writer *w, trk_buf *out, const uint64_t *marker)
{
    uint64_t time = marker[TRK_MARKER_TIME], end = trk_marker_end(marker);
    bool local = marker[TRK_MARKER_SCOPE] == TRK_MARKER_SCOPE_LOCATION &&
                 marker[TRK_MARKER_TARGET] < trk_defs_count(w->defs, TRK_LOCATIONS);
    bool lasts = end > time;
    open_packet open =
        open_track(out, w->next_uuid++, local ? PB_FIRST_UUID + marker[TRK_MARKER_TARGET] : 0);

    trk_pb_text(out, PB_TRACK_NAME, "markers");
    close_shared(out, open);
    add_marker_event(w, out, marker, lasts ? PB_BEGIN : PB_INSTANT, time);
    if (lasts)
        add_marker_event(w, out, marker, PB_END, end);
}

static void add_first_packets(const pb_writer *w, trk_buf *out)
{
    open_packet open = open_shared(out, PB_PACKET_SNAPSHOT);

    trk_pb_number(out, PB_SNAPSHOT_PRIMARY, PB_BOOT_TIME);
    add_clock(out, PB_BOOT_TIME, 0);
    if (w->defs->clock.date != UINT64_MAX)
        add_clock(out, PB_REAL_TIME, w->defs->clock.date);
    close_shared(out, open);

    /* Without this, Perfetto ignores the ranks of processes and threads. */
    open = open_track(out, 0, 0);
    trk_pb_number(out, PB_TRACK_PROCESS_ORDER, 1);
    trk_pb_number(out, PB_TRACK_THREAD_ORDER, 1);
    close_shared(out, open);
}

trk_status trk_pb_write_head(void *self, trk_buf *out, trk_error *err)
{
    pb_writer *w = self;
    const trk_ranks *ranks = w->defs->ranks;
    const trk_def_vec *details = &w->defs->tables[TRK_DETAILS];
    uint64_t *devices = trk_zeroed(trk_defs_count(w->defs, TRK_LOCATION_GROUPS), sizeof *devices);

    if (!devices)
        return trk_fail_memory(err);
    w->next_uuid = PB_FIRST_UUID + trk_defs_count(w->defs, TRK_LOCATIONS);
    add_first_packets(w, out);
    for (uint32_t pid = 1; pid <= ranks->process_count; pid++) {
        const trk_process *process = &ranks->processes[ranks->by_rank[pid - 1]];
        uint64_t uuid = w->next_uuid++;
        describe_process(w, out, process, pid, uuid);
        for (const uint32_t *l = process->locations; l < process->locations + process->count; l++)
            describe_location(w, out, *l, pid, describe_device(w, out, *l, uuid, devices));
    }
    for (size_t i = 0; i < details->count; i++)
        if (details->items[i].kind == TRK_DEF_MARKER)
            add_marker(w, out, details->items[i].words);
    free(devices);
    return TRK_OK;
}
