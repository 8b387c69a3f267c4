/* --anonymize: every string is replaced unless it is known to be public, and so is every number
 * that may be an id of the system or a date. The clock starts anew.
 *
 * A string keeps its index, so one that only an event uses, or nothing at all, is covered without a
 * look at the events. */
#include <inttypes.h>
#include <stdio.h>

#include "lib/calls/metrics.h"
#include "lib/filter/filter.h"
#include "lib/filter/private_numbers.h"
#include "lib/filter/public_names.h"
#include "lib/model/details.h"
#include "lib/model/placeholder.h"

/* What becomes of a string: its first `kept` bytes, and then a stem with a number, if any. */
typedef struct {
    bool decided;
    size_t kept;
    const char *stem;
} replacement;

typedef struct {
    trk_stage stage;
    trk_private_numbers numbers;
} anonymize_stage;

typedef enum { KEEP_NONE, KEEP_MACHINE, KEEP_API, KEEP_LABEL, KEEP_COUNTER } keeping;

/* A string with several uses goes by the first row that decides on it. A row without a stem
 * decides only on the strings that it keeps. Of the strings that no row decides on, labels stay. */
static const struct rule {
    trk_def_kind kind;
    unsigned word;
    keeping keep;
    const char *stem;
} rules[] = {
    { TRK_DEF_NODE, TRK_NODE_NAME, KEEP_MACHINE, "host" },
    { TRK_DEF_REGION, TRK_REGION_NAME, KEEP_API, NULL },
    { TRK_DEF_REGION, TRK_REGION_FILE, KEEP_LABEL, NULL },
    { TRK_DEF_REGION, TRK_REGION_NAME, KEEP_NONE, "function" },
    { TRK_DEF_REGION, TRK_REGION_CANONICAL, KEEP_API, "symbol" },
    { TRK_DEF_PARADIGM, 1, KEEP_LABEL, "paradigm" },
    { TRK_DEF_IO_PARADIGM, 0, KEEP_LABEL, "paradigm" },
    { TRK_DEF_IO_PARADIGM, 1, KEEP_LABEL, "paradigm" },
    { TRK_DEF_NODE, TRK_NODE_CLASS, KEEP_LABEL, "class" },
    { TRK_DEF_LOCATION_GROUP, TRK_LOCATION_GROUP_NAME, KEEP_LABEL, "process" },
    { TRK_DEF_LOCATION, TRK_LOCATION_NAME, KEEP_LABEL, "location" },
    { TRK_DEF_COMM, TRK_COMM_NAME, KEEP_LABEL, "comm" },
    { TRK_DEF_INTER_COMM, TRK_INTER_NAME, KEEP_LABEL, "comm" },
    { TRK_DEF_GROUP, TRK_GROUP_NAME, KEEP_LABEL, "group" },
    { TRK_DEF_RMA_WIN, TRK_WIN_NAME, KEEP_LABEL, "window" },
    { TRK_DEF_METRIC_MEMBER, TRK_MEMBER_NAME, KEEP_COUNTER, "metric" },
    { TRK_DEF_METRIC_MEMBER, TRK_MEMBER_UNIT, KEEP_LABEL, "unit" },
    { TRK_DEF_ATTRIBUTE, TRK_ATTRIBUTE_NAME, KEEP_LABEL, "attribute" },
    { TRK_DEF_PARAMETER, 0, KEEP_LABEL, "parameter" },
    { TRK_DEF_NODE_PROPERTY, TRK_PROPERTY_NAME, KEEP_LABEL, "property" },
    { TRK_DEF_LOCATION_GROUP_PROPERTY, TRK_PROPERTY_NAME, KEEP_LABEL, "property" },
    { TRK_DEF_LOCATION_PROPERTY, TRK_PROPERTY_NAME, KEEP_LABEL, "property" },
    { TRK_DEF_REGION, TRK_REGION_FILE, KEEP_NONE, "file" },
    { TRK_DEF_SOURCE_LOCATION, TRK_SOURCE_FILE, KEEP_NONE, "file" },
    { TRK_DEF_CALLSITE, TRK_CALLSITE_FILE, KEEP_NONE, "file" },
    { TRK_DEF_IO_REGULAR_FILE, 0, KEEP_NONE, "file" },
    { TRK_DEF_IO_DIRECTORY, 0, KEEP_NONE, "folder" },
};

static size_t public_length(keeping keep, const trk_def *def, const char *text, uint64_t positions)
{
    bool whole = (keep == KEEP_LABEL && trk_is_public_label(text, positions)) ||
                 (keep == KEEP_COUNTER && trk_is_public_counter(text)) ||
                 (keep == KEEP_MACHINE && strcmp(text, "machine") == 0);

    return whole ? strlen(text) : keep == KEEP_API ? trk_api_length(def, text) : 0;
}

static void apply_rule(const trk_defs *defs, const struct rule *rule, uint64_t positions,
                       replacement *replacements)
{
    const trk_def_vec *table = &defs->tables[trk_def_schema[rule->kind].table];

    for (size_t i = 0; i < table->count; i++) {
        const trk_def *def = &table->items[i];
        if (def->kind != rule->kind)
            continue;

        uint64_t ref = def->words[rule->word];
        if (ref >= trk_defs_count(defs, TRK_STRINGS) || replacements[ref].decided)
            continue;

        const char *text = trk_defs_string(defs, ref);
        size_t kept = public_length(rule->keep, def, text, positions);
        if (kept)
            replacements[ref] = (replacement){ true, kept, text[kept] ? " @place" : NULL };
        else if (rule->stem)
            replacements[ref] = (replacement){ true, 0, rule->stem };
    }
}

static void keep_labels(const trk_intern *strings, uint64_t positions, replacement *replacements)
{
    for (size_t i = 0; i < strings->keys.count; i++)
        if (!replacements[i].decided &&
            trk_is_public_label(strings->keys.items[i].bytes, positions))
            replacements[i] = (replacement){ true, strings->keys.items[i].len, NULL };
}

/* Each stem counts by itself, from 1, in the order of the strings. */
static trk_status replace_strings(trk_intern *strings, const replacement *replacements,
                                  trk_error *err)
{
    trk_intern old = *strings, stems = { 0 };
    uint32_t numbers[TRK_COUNT(rules) + 2] = { 0 };
    trk_buf text = { 0 };
    bool ok = true;

    *strings = (trk_intern){ 0 };
    for (uint32_t i = 0; i < old.keys.count && ok; i++) {
        replacement d = replacements[i].decided ? replacements[i] : (replacement){ .stem = "text" };
        bool numbered = d.stem && old.keys.items[i].len;
        uint32_t stem = numbered ? trk_intern_add(&stems, d.stem, strlen(d.stem)) : 0, index;
        /* A kept string may look like a numbered one. Then the later one gets another number. */
        for (ok = stem != TRK_NONE; ok; numbered = true) {
            text.len = 0;
            trk_buf_add(&text, old.keys.items[i].bytes, d.kept);
            if (numbered)
                trk_buf_printf(&text, "%s_%" PRIu32, d.stem ? d.stem : "", ++numbers[stem]);
            index = text.failed ? TRK_NONE : trk_intern_add(strings, text.data, text.len);
            ok = index != TRK_NONE;
            if (index == i)
                break;
        }
    }
    trk_buf_free(&text);
    trk_intern_free(&stems);
    trk_intern_free(&old);
    return ok ? TRK_OK : trk_fail_memory(err);
}

static void keep_text(const trk_defs *defs, uint64_t text, replacement *replacements)
{
    replacements[text] = (replacement){ true, strlen(trk_defs_text(defs, text)), NULL };
}

/* Returns whether a trace property is public, and if so keeps its name and its value. */
static bool keep_property(const trk_defs *defs, const trk_def *property, replacement *replacements)
{
    uint64_t name = property->words[TRK_TRACE_PROPERTY_NAME];
    uint64_t value = property->words[TRK_TRACE_PROPERTY_VALUE];

    if (!trk_is_public_property(trk_defs_text(defs, name), trk_defs_text(defs, value)))
        return false;
    keep_text(defs, name, replacements);
    keep_text(defs, value, replacements);
    return true;
}

static trk_status anonymize_prepare(trk_stage *stage, trk_error *err)
{
    trk_private_numbers *numbers = &((anonymize_stage *)stage)->numbers;

    TRK_TRY(trk_stage_detach_defs(stage, err));

    trk_defs *defs = stage->defs;
    replacement *strings =
        trk_arena_alloc(&stage->arena, defs->strings.keys.count * sizeof *strings);
    replacement *texts = trk_arena_alloc(&stage->arena, defs->texts.keys.count * sizeof *texts);
    if (!strings || !texts || !trk_hide_defined_numbers(stage, numbers))
        return trk_fail_memory(err);
    for (uint32_t i = 0; i < trk_defs_count(defs, TRK_METRIC_MEMBERS); i++)
        defs->tables[TRK_METRIC_MEMBERS].items[i].words[TRK_MEMBER_MODE] = trk_member_mode(defs, i);
    for (size_t i = 0; i < TRK_COUNT(rules); i++)
        apply_rule(defs, &rules[i], numbers->positions, strings);
    keep_labels(&defs->strings, numbers->positions, strings);
    /* Formats have rules for the names of trace properties, so a private one cannot be renamed. */
    TRK_REMOVE_DETAILS(defs, def,
                       def->kind == TRK_DEF_TRACE_PROPERTY && !keep_property(defs, def, texts));
    keep_labels(&defs->texts, numbers->positions, texts);
    TRK_TRY(replace_strings(&defs->strings, strings, err));
    return replace_strings(&defs->texts, texts, err);
}

/* Adds a late placeholder under a name that is made of the number of its old name. */
static trk_status copy_late(const trk_stage *stage, trk_table table, uint32_t ref, trk_error *err)
{
    const trk_defs *old = stage->input_defs;
    uint64_t id = table == TRK_STRINGS ? 0 : trk_late_def(old, table, ref)->id;
    uint32_t string;
    char name[32];

    TRK_TRY(trk_late_add(old, TRK_STRINGS, 0, trk_late_name(old, table, ref), &string, err));
    snprintf(name, sizeof name, "<missing %" PRIu32 ">", string - TRK_LATE_FIRST);
    return trk_late_add(stage->defs, table, id, name, &ref, err);
}

/* A late placeholder may have the name that an event gave it. The output has a store of its own
 * for them, which follows that of the input so that their references stay the same. */
static trk_status copy_new_placeholders(trk_lane *lane)
{
    trk_stage *stage = lane->self;
    uint32_t counts[TRK_TABLE_COUNT];
    trk_status st = TRK_OK;

    if (trk_late_count(stage->input_defs, TRK_STRINGS) == 0)
        return TRK_OK;
    /* The strings are counted last, to include the names of all the others. */
    for (unsigned table = TRK_TABLE_COUNT; table-- > 0;)
        counts[table] = trk_late_count(stage->input_defs, (trk_table)table);
    pthread_mutex_lock(&stage->lock);
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        for (uint32_t i = trk_late_count(stage->defs, table); i < counts[table] && st == TRK_OK;)
            st = copy_late(stage, table, TRK_LATE_FIRST + i++, lane->err);
    pthread_mutex_unlock(&stage->lock);
    return st;
}

static trk_status anonymize_batch(trk_lane *lane, trk_batch *batch)
{
    trk_hide_numbers(&((const anonymize_stage *)lane->self)->numbers, batch);
    return copy_new_placeholders(lane);
}

static trk_status add_anonymize(trk_filtering *filtering, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(anonymize_stage),
                                       .prepare = anonymize_prepare,
                                       .batch = anonymize_batch,
                                       .finish = copy_new_placeholders };

    TRK_TRY(trk_add_clock_reset(filtering, err));
    return trk_pipeline_add(filtering->pipeline, &ops, NULL, err);
}

static const trk_option options[] = {
    { "anonymize", NULL, "remove what names or dates the run, and the user's own names", 0 },
    { 0 },
};

const trk_filter trk_filter_anonymize = { "", options, add_anonymize };
