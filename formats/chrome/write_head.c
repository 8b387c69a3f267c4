/* All that comes before the events: definitions, the names of processes and threads, markers. */
#include <stdio.h>

#include "formats/chrome/writer.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"

chrome_thread_ids trk_chrome_thread_ids(uint32_t pid, uint32_t tid)
{
    chrome_thread_ids ids = { .pid = pid, .tid = tid };

    ids.len =
        (uint8_t)snprintf(ids.text, sizeof ids.text, ",\"pid\":%u,\"tid\":%u,\"ts\":", pid, tid);
    return ids;
}

/* Processes go by rank. No two threads share a tid, which Perfetto would take for one thread. */
bool trk_chrome_number_threads(chrome_writer *w)
{
    const trk_ranks *ranks = w->defs->ranks;
    uint32_t locations = trk_defs_count(w->defs, TRK_LOCATIONS), tids = 0;

    w->threads = trk_zeroed(locations, sizeof *w->threads);
    if (!w->threads)
        return false;
    for (uint32_t i = 0; i < ranks->process_count; i++) {
        const trk_process *process = &ranks->processes[ranks->by_rank[i]];
        for (const uint32_t *l = process->locations; l < process->locations + process->count; l++)
            w->threads[*l] = trk_chrome_thread_ids(i + 1, tids + ranks->thread_of[*l] + 1);
        tids += process->count;
    }
    return true;
}

static uint64_t marker_nanoseconds(const chrome_writer *w, const uint64_t *marker)
{
    return trk_timeline_nanoseconds(w->defs, trk_marker_end(marker)) -
           trk_timeline_nanoseconds(w->defs, marker[TRK_MARKER_TIME]);
}

/* Each entry of the file's two arrays has a line. */
static trk_json begin_entry(trk_buf *out)
{
    trk_json json = { .out = out };

    trk_buf_text(out, ",\n");
    trk_json_open(&json, NULL, '{');
    return json;
}

/* Ends "args", and the entry with them. */
static void end_args(trk_json *json)
{
    trk_json_close(json, '}');
    trk_json_close(json, '}');
}

static void add_definition(const chrome_writer *w, trk_buf *out, trk_table table, uint32_t index)
{
    const trk_def *def = &w->defs->tables[table].items[index];
    trk_payload payload = { def->words, def->count, NULL, 0 };
    uint64_t marker[TRK_MAX_FIELDS];

    /* Each value of a metric is an event of its own, and the reader can join only some classes. */
    if (def->kind == TRK_DEF_METRIC_RECORDER ||
        (table == TRK_METRICS && w->occurrences[index] == TRK_NONE))
        return;
    if (def->kind == TRK_DEF_MARKER && def->words[TRK_MARKER_DURATION] != UINT64_MAX) {
        payload.fields = memcpy(marker, def->words, def->count * sizeof *marker);
        marker[TRK_MARKER_DURATION] = marker_nanoseconds(w, def->words);
    }

    trk_json json = begin_entry(out);
    trk_json_text(&json, "name", trk_def_schema[def->kind].name);
    if (table != TRK_DETAILS)
        trk_chrome_add_label(w, trk_json_item(&json, "id"), table, index);
    trk_chrome_add_args(w, out, &trk_def_schema[def->kind], &payload, 0);
    trk_json_close(&json, '}');
}

static void add_definitions(const chrome_writer *w, trk_buf *out)
{
    trk_json json = { .out = out };

    trk_json_open(&json, NULL, '{');
    trk_json_text(&json, "name", "tracekit");
    trk_json_open(&json, "args", '{');
    trk_json_u64(&json, "version", CHROME_VERSION);
    if (w->defs->clock.date != UINT64_MAX)
        trk_json_u64(&json, "date", w->defs->clock.date);
    end_args(&json);
    for (trk_table table = TRK_STRINGS + 1; table < TRK_TABLE_COUNT; table++)
        for (uint32_t i = 0; i < trk_defs_count(w->defs, table); i++)
            add_definition(w, out, table, i);
}

static trk_json begin_event(trk_buf *out, const char *phase, const char *category, const char *name)
{
    trk_json json = begin_entry(out);

    trk_json_text(&json, "ph", phase);
    trk_json_text(&json, "cat", category);
    trk_json_text(&json, "name", name);
    return json;
}

/* Leaves "args" open. */
static trk_json begin_metadata(trk_buf *out, const char *name, const chrome_thread_ids *ids)
{
    trk_json json = begin_event(out, "M", "__metadata", name);

    trk_buf_printf(out, "%s0", ids->text);
    trk_json_open(&json, "args", '{');
    return json;
}

static void add_sort_index(trk_buf *out, const char *name, const chrome_thread_ids *ids,
                           uint32_t index)
{
    trk_json json = begin_metadata(out, name, ids);

    trk_json_u64(&json, "sort_index", index);
    end_args(&json);
}

/* Whether a name such as "MPI Rank 3" has the number in it already. */
static bool ends_with_number(const char *name, uint32_t number)
{
    const char *digits = name + strlen(name);
    uint64_t value;

    while (digits > name && digits[-1] >= '0' && digits[-1] <= '9')
        digits--;
    return trk_parse_u64(&digits, &value) && value == number;
}

static void name_process(const chrome_writer *w, trk_buf *out, const trk_process *process)
{
    const chrome_thread_ids *ids = &w->threads[process->master];
    const char *name = trk_defs_name(w->defs, TRK_LOCATION_GROUPS, process->group);
    trk_json json = begin_metadata(out, "process_name", ids);

    name = name && *name ? name : "process";
    if (w->defs->ranks->worlds[TRK_PARADIGM_MPI] && process->rank != TRK_NONE &&
        !ends_with_number(name, process->rank))
        trk_json_textf(&json, "name", "%s (rank %u)", name, process->rank);
    else
        trk_json_text(&json, "name", name);
    end_args(&json);
    add_sort_index(out, "process_sort_index", ids, ids->pid);
}

/* A stream is shown in the process that created its device, so its name has that of the device. */
static void name_thread(const chrome_writer *w, trk_buf *out, const trk_process *process,
                        uint32_t location)
{
    const trk_def *def = trk_defs_get(w->defs, TRK_LOCATIONS, location);
    const char *name = trk_defs_name(w->defs, TRK_LOCATIONS, location);
    const char *device =
        def->words[TRK_LOCATION_GROUP] == process->group
            ? NULL
            : trk_defs_name(w->defs, TRK_LOCATION_GROUPS, def->words[TRK_LOCATION_GROUP]);
    trk_json json = begin_metadata(out, "thread_name", &w->threads[location]);

    trk_json_textf(&json, "name", "%s%s%s", device ? device : "", device ? ": " : "",
                   name && *name ? name : "thread");
    trk_chrome_end_name(w, out, location);
    trk_json_textf(&json, "location", "%llu", (unsigned long long)def->id);
    end_args(&json);
    add_sort_index(out, "thread_sort_index", &w->threads[location], w->threads[location].tid);
}

void trk_chrome_name_overlap(const chrome_writer *w, trk_buf *out, uint32_t location,
                             uint64_t number, const chrome_thread_ids *ids)
{
    const char *name = trk_name_or_empty(w->defs, TRK_LOCATIONS, location);
    trk_json json = begin_metadata(out, "thread_name", ids);

    trk_json_textf(&json, "name", "%s (overlap %llu)", *name ? name : "stream",
                   (unsigned long long)number);
    trk_json_textf(&json, "location", "%llu",
                   (unsigned long long)trk_location_id(w->defs, location));
    end_args(&json);
    add_sort_index(out, "thread_sort_index", ids, w->threads[location].tid);
}

/* The location that shows a marker, and the scope of an instant there. */
static uint32_t marker_location(const chrome_writer *w, const uint64_t *marker, const char **scope)
{
    const trk_def_vec *locations = &w->defs->tables[TRK_LOCATIONS];
    uint64_t target = marker[TRK_MARKER_TARGET];

    *scope = "t";
    if (marker[TRK_MARKER_SCOPE] == TRK_MARKER_SCOPE_LOCATION && target < locations->count)
        return (uint32_t)target;
    *scope = "p";
    if (marker[TRK_MARKER_SCOPE] == TRK_MARKER_SCOPE_LOCATION_GROUP)
        for (uint32_t i = 0; i < locations->count; i++)
            if (locations->items[i].words[TRK_LOCATION_GROUP] == target)
                return i;
    *scope = "g";
    return w->defs->ranks->processes[w->defs->ranks->by_rank[0]].master;
}

/* One with a duration need not nest with the calls, so it is an asynchronous slice. */
static void add_marker(const chrome_writer *w, trk_buf *out, const uint64_t *marker, uint32_t id)
{
    const trk_def *class = trk_defs_get(w->defs, TRK_MARKER_CLASSES, marker[TRK_MARKER_CLASS]);
    const char *text = trk_defs_text(w->defs, marker[TRK_MARKER_TEXT]);
    uint64_t time = marker[TRK_MARKER_TIME];
    bool lasts = marker_nanoseconds(w, marker) > 0;
    const char *scope;
    uint32_t location = marker_location(w, marker, &scope);
    trk_json json = begin_event(out, lasts ? "b" : "i", CHROME_MARKER_CATEGORY, text);

    trk_chrome_add_ids_and_time(w, out, location, time);
    if (class)
        trk_chrome_add_args(w, out, &trk_def_schema[class->kind],
                            &(trk_payload){ class->words, class->count, NULL, 0 }, 0);
    if (lasts) {
        trk_json_u64(&json, "id", id);
        trk_json_close(&json, '}');
        json = begin_event(out, "e", CHROME_MARKER_CATEGORY, text);
        trk_chrome_add_ids_and_time(w, out, location, trk_marker_end(marker));
        trk_json_u64(&json, "id", id);
    } else {
        trk_json_text(&json, "s", scope);
    }
    trk_json_close(&json, '}');
}

trk_status trk_chrome_write_head(void *self, trk_buf *out, trk_error *err)
{
    chrome_writer *w = self;
    const trk_ranks *ranks = w->defs->ranks;
    const trk_def_vec *details = &w->defs->tables[TRK_DETAILS];
    uint32_t locations = trk_defs_count(w->defs, TRK_LOCATIONS);

    (void)err;
    if (w->original) {
        trk_chrome_add_original_keys(w, out);
    } else {
        trk_buf_text(out, "{\"displayTimeUnit\":\"ns\",\"" CHROME_DEFINITIONS "\":[\n");
        add_definitions(w, out);
        trk_buf_text(out, "\n]");
    }
    trk_buf_text(out, ",\"" CHROME_EVENTS "\":[");

    size_t first = out->len;
    if (w->original)
        trk_chrome_add_original_metadata(w, out);
    for (uint32_t i = 0; !w->original && i < ranks->process_count; i++) {
        const trk_process *process = &ranks->processes[ranks->by_rank[i]];
        name_process(w, out, process);
        for (uint32_t k = 0; k < process->count; k++)
            name_thread(w, out, process, trk_plain_thread(w->defs, (uint32_t)ranks->by_rank[i], k));
    }
    for (uint32_t i = 0; locations && i < details->count; i++)
        if (details->items[i].kind == TRK_DEF_MARKER)
            add_marker(w, out, details->items[i].words, i + 1);
    trk_chrome_start_array(out, first, &w->has_entry);
    w->bytes = out->len;
    return TRK_OK;
}
