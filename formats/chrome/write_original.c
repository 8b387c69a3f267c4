/* A trace that comes from one file of another producer goes back in that producer's terms: with its
 * ids, times, metadata and keys, and without definitions of ours. */
#include "formats/chrome/writer.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"

/* Above those that systems give to threads. */
#define FIRST_SPARE_TID 1000000000U

typedef struct {
    uint64_t owner;
    const char *name, *value; /* both "" if the definition is no such property */
} property;

static property property_of(const trk_defs *defs, const trk_def *def, trk_def_kind kind)
{
    if (def->kind != kind || def->words[TRK_PROPERTY_TYPE] != TRK_TYPE_STRING ||
        def->words[TRK_PROPERTY_OWNER] == TRK_NONE)
        return (property){ TRK_NONE, "", "" };
    return (property){ def->words[TRK_PROPERTY_OWNER],
                       trk_name_or_empty(defs, TRK_STRINGS, def->words[TRK_PROPERTY_NAME]),
                       trk_name_or_empty(defs, TRK_STRINGS, def->words[TRK_PROPERTY_VALUE]) };
}

const char **trk_chrome_properties(const trk_defs *defs, trk_def_kind kind, const char *name)
{
    const trk_def_vec *details = &defs->tables[TRK_DETAILS];
    uint32_t count = trk_defs_count(defs, (trk_table)trk_def_schema[kind].fields[0].of);
    const char **values = trk_zeroed(count, sizeof *values);

    for (size_t i = 0; values && i < details->count; i++) {
        property p = property_of(defs, &details->items[i], kind);
        if (p.owner < count && strcmp(p.name, name) == 0)
            values[p.owner] = p.value;
    }
    return values;
}

static bool find_tracks(chrome_writer *w, const char **pids, const char **tids, const char **kinds,
                        const char **group_pids)
{
    bool complete = true;

    w->spare_tid = FIRST_SPARE_TID;
    for (uint32_t i = 0; i < trk_defs_count(w->defs, TRK_LOCATIONS); i++) {
        uint64_t group = trk_defs_word(w->defs, TRK_LOCATIONS, i, TRK_LOCATION_GROUP), tid;
        const char *kind = kinds[i] ? kinds[i] : "", *digits = tids[i];
        w->original[i] = (chrome_original_track){
            .pid = pids[i] || group == TRK_NONE ? pids[i] : group_pids[group],
            .tid = tids[i],
            .overlaps = strcmp(kind, CHROME_OVERLAP_TRACK) == 0,
            .sampled = strcmp(kind, CHROME_SAMPLE_TRACK) == 0,
        };
        complete &= w->original[i].pid != NULL;
        if (digits && trk_parse_u64(&digits, &tid) && tid < INT32_MAX)
            w->spare_tid = TRK_MAX(w->spare_tid, tid + 1);
    }
    return complete;
}

bool trk_chrome_find_original(chrome_writer *w)
{
    const trk_defs *defs = w->defs;
    uint64_t resolution = defs->clock.resolution;

    if (!trk_trace_property(defs, TRK_FILE_IDS_PROPERTY) ||
        (resolution != TRK_NANOSECONDS && resolution != 1000 * (uint64_t)TRK_NANOSECONDS))
        return true;

    const char **pids = trk_chrome_properties(defs, TRK_DEF_LOCATION_PROPERTY, CHROME_PREFIX "pid");
    const char **tids = trk_chrome_properties(defs, TRK_DEF_LOCATION_PROPERTY, CHROME_PREFIX "tid");
    const char **kinds = trk_chrome_properties(defs, TRK_DEF_LOCATION_PROPERTY, CHROME_TRACK);
    const char **group_pids =
        trk_chrome_properties(defs, TRK_DEF_LOCATION_GROUP_PROPERTY, CHROME_PREFIX "pid");
    w->original = trk_zeroed(trk_defs_count(defs, TRK_LOCATIONS), sizeof *w->original);

    bool ok = pids && tids && kinds && group_pids && w->original;
    if (!ok || !find_tracks(w, pids, tids, kinds, group_pids)) {
        free(w->original);
        w->original = NULL;
    }
    free(pids);
    free(tids);
    free(kinds);
    free(group_pids);
    return ok;
}

static void add_keys(const chrome_writer *w, trk_json *json)
{
    const trk_def_vec *details = &w->defs->tables[TRK_DETAILS];
    const trk_clock *clock = &w->defs->clock;
    trk_i128 base =
        (trk_i128)clock->date - trk_rescale(clock->start, clock->resolution, TRK_NANOSECONDS);
    bool has_unit = false;

    for (const trk_def *def = details->items; def && def < details->items + details->count; def++) {
        property p =
            property_of(w->defs, def,
                        def->kind == TRK_DEF_NODE_PROPERTY ? TRK_DEF_NODE_PROPERTY
                                                           : TRK_DEF_LOCATION_GROUP_PROPERTY);
        if (strncmp(p.name, CHROME_KEY_PREFIX, strlen(CHROME_KEY_PREFIX)) != 0)
            continue;

        const char *key = p.name + strlen(CHROME_KEY_PREFIX);
        if (strcmp(key, CHROME_EVENTS) == 0 || strcmp(key, CHROME_DEFINITIONS) == 0 ||
            !trk_is_compact_json(p.value)) {
            trk_lose(w->ctx, 1, "keys of the file that are no longer valid");
            continue;
        }
        has_unit |= strcmp(key, "displayTimeUnit") == 0;
        trk_json_text(json, NULL, key);
        trk_buf_printf(json->out, ":%s", p.value);
    }
    if (!has_unit)
        trk_json_text(json, "displayTimeUnit", "ns");
    if (clock->date != UINT64_MAX && base && base > INT64_MIN && base <= INT64_MAX)
        trk_buf_i64(trk_json_item(json, CHROME_BASE_TIME), (int64_t)base);
}

static void add_frames(const chrome_writer *w, trk_json *json)
{
    trk_json_open(json, CHROME_FRAMES, '{');
    for (uint32_t i = 0; i < trk_defs_count(w->defs, TRK_CALLING_CONTEXTS); i++) {
        const uint64_t *frame = trk_defs_get(w->defs, TRK_CALLING_CONTEXTS, i)->words;
        const char *category = trk_region_category(w->defs, frame[TRK_CONTEXT_REGION], true);
        trk_json entry = { .out = json->out };
        trk_chrome_add_label(w, trk_json_item(json, NULL), TRK_CALLING_CONTEXTS, i);
        trk_buf_char(json->out, ':');
        trk_json_open(&entry, NULL, '{');
        trk_json_text(&entry, "name",
                      trk_name_or_empty(w->defs, TRK_REGIONS, frame[TRK_CONTEXT_REGION]));
        if (*category)
            trk_json_text(&entry, "category", category);
        if (frame[TRK_CONTEXT_PARENT] != TRK_NONE)
            trk_chrome_add_label(w, trk_json_item(&entry, "parent"), TRK_CALLING_CONTEXTS,
                                 frame[TRK_CONTEXT_PARENT]);
        trk_json_close(&entry, '}');
    }
    trk_json_close(json, '}');
}

void trk_chrome_add_original_keys(const chrome_writer *w, trk_buf *out)
{
    trk_json json = { .out = out };

    trk_json_open(&json, NULL, '{');
    add_keys(w, &json);
    if (trk_defs_count(w->defs, TRK_CALLING_CONTEXTS))
        add_frames(w, &json);
}

void trk_chrome_add_original_metadata(const chrome_writer *w, trk_buf *out)
{
    const trk_def_vec *details = &w->defs->tables[TRK_DETAILS];

    for (size_t i = 0; i < details->count; i++) {
        property p = property_of(w->defs, &details->items[i], TRK_DEF_LOCATION_GROUP_PROPERTY);
        if (strcmp(p.name, CHROME_METADATA) != 0)
            continue;
        if (strncmp(p.value, "[{", 2) == 0 && trk_is_compact_json(p.value))
            trk_buf_printf(out, ",\n%.*s", (int)strlen(p.value) - 2, p.value + 1);
        else
            trk_lose(w->ctx, 1, "lists of metadata events that are no longer valid");
    }
    for (uint32_t i = 0; i < trk_defs_count(w->defs, TRK_LOCATIONS); i++) {
        if (!w->original[i].overlaps)
            continue;
        trk_buf_text(out, ",\n{\"ph\":\"M\",\"name\":\"thread_name\"");
        trk_chrome_add_ids_and_time(w, out, i, 0);
        trk_buf_text(out, ",\"args\":{\"name\":");
        trk_json_string(out, trk_name_or_empty(w->defs, TRK_LOCATIONS, i));
        trk_buf_text(out, "}}");
    }
}

static const char *key_of(const trk_defs *defs, uint32_t member)
{
    return trk_name_or_empty(
        defs, TRK_STRINGS, trk_defs_word(defs, TRK_METRIC_MEMBERS, member, TRK_MEMBER_DESCRIPTION));
}

/* A member has the name of its counter, and then its key unless that says nothing more. */
static void add_counter_name(const trk_defs *defs, trk_json *json, uint32_t member)
{
    const char *name = trk_name_or_empty(defs, TRK_METRIC_MEMBERS, member),
               *key = key_of(defs, member);
    size_t length = strlen(name), suffix = strlen(key) + 1;

    if (strcmp(key, "value") != 0 && length > suffix && name[length - suffix] == ' ' &&
        strcmp(name + length - suffix + 1, key) == 0)
        length -= suffix;
    trk_json_textf(json, "name", "%.*s", (int)length, name);
}

void trk_chrome_add_original_counter(const chrome_writer *w, trk_buf *out, const trk_event *ev,
                                     const trk_payload *metric)
{
    const unsigned members =
        CHROME_AS_MEMBER | CHROME_AS_NAME | CHROME_AS_CATEGORY | CHROME_AS_TID | CHROME_AS_ID;
    trk_json json = { .out = out, .needs_comma = true };

    trk_buf_text(out, ",\n{\"ph\":\"C\"");
    if (!trk_chrome_find_use(w, metric, CHROME_AS_NAME))
        add_counter_name(w->defs, &json, trk_plain_member(w->defs, *metric, 0));
    trk_chrome_add_ids_and_time(w, out, trk_location(ev), ev->time);
    trk_chrome_add_members(w, out, metric, members);
    if (trk_chrome_find_use(w, metric, ~members)) {
        trk_chrome_add_args(w, out, NULL, metric, members);
    } else {
        trk_json_open(&json, "args", '{');
        for (size_t i = 0; i < trk_plain_samples(*metric); i++) {
            trk_json_text(&json, NULL, key_of(w->defs, trk_plain_member(w->defs, *metric, i)));
            trk_buf_char(out, ':');
            trk_plain_json(out, metric->fields + TRK_METRIC_VALUES + 2 * i);
        }
        trk_json_close(&json, '}');
    }
    trk_buf_char(out, '}');
}

void trk_chrome_add_original_sample(const chrome_writer *w, trk_buf *out, const trk_event *ev,
                                    const trk_payload *sample)
{
    const unsigned members = CHROME_AS_MEMBER | CHROME_AS_PHASE | CHROME_AS_NAME |
                             CHROME_AS_CATEGORY | CHROME_AS_PID | CHROME_AS_ID;
    const char *tid = w->original[trk_location(ev)].tid;

    trk_buf_text(out, ",\n{\"sf\":");
    trk_chrome_add_label(w, out, TRK_CALLING_CONTEXTS, sample->fields[TRK_UNWIND_CONTEXT]);
    trk_chrome_add_id(out, "tid", tid ? tid : "0");
    trk_chrome_add_ticks(w, out, "ts", ev->time);
    trk_chrome_add_members(w, out, sample, members);
    trk_chrome_add_args(w, out, NULL, sample, members);
    trk_buf_char(out, '}');
}
