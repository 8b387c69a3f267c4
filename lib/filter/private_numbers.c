#include "lib/filter/private_numbers.h"

#include "lib/filter/public_names.h"
#include "lib/model/details.h"
#include "lib/model/ranks.h"

static bool is_number(uint64_t type)
{
    return type <= TRK_TYPE_DOUBLE;
}

/* The filters before may have removed locations, and so may an earlier run. */
static uint64_t count_positions(const trk_stage *stage)
{
    const trk_def_vec *details = &stage->defs->tables[TRK_DETAILS];
    uint64_t most = 0;

    for (const trk_input *input = stage->pipeline->input; input; input = input->upstream)
        most = TRK_MAX(most, trk_defs_count(input->defs, TRK_LOCATIONS));
    for (size_t i = 0; i < details->count; i++)
        if (trk_is_original_rank(stage->defs, &details->items[i]) ||
            trk_is_stated_rank(stage->defs, &details->items[i]))
            most = TRK_MAX(most, details->items[i].words[TRK_PROPERTY_VALUE] + 1);
    return most;
}

/* Score-P puts the thread above 32 bits of the rank, and VampirTrace above 20. */
static bool is_position(uint64_t id, uint64_t positions)
{
    return (id >> 32 <= positions && (id & UINT32_MAX) <= positions) ||
           (id >> 20 <= positions && (id & 0xfffff) <= positions);
}

/* Any other id may be that of a thread in the system. */
static void hide_location_ids(trk_def_vec *locations, uint64_t positions)
{
    bool harmless = true;

    for (size_t i = 0; i < locations->count; i++)
        harmless &= is_position(locations->items[i].id, positions);
    for (size_t i = 0; i < locations->count && !harmless; i++)
        locations->items[i].id = i;
}

/* Properties and the parameters of call paths have the same shape: owner, name, and typed value. */
static bool has_private_value(const trk_defs *defs, const trk_def *def)
{
    trk_walk value = trk_schema_field(&trk_def_schema[def->kind], "value");
    trk_table names = def->kind == TRK_DEF_CALLPATH_PARAMETER ? TRK_PARAMETERS : TRK_STRINGS;

    return value.field && value.field->type == TRK_F_VALUE &&
           def->kind != TRK_DEF_PARADIGM_PROPERTY && is_number(def->words[value.at]) &&
           !trk_names_harmless_number(
               trk_name_or_empty(defs, names, def->words[TRK_PROPERTY_NAME]));
}

static void hide_details(trk_defs *defs)
{
    const trk_def_vec *details = &defs->tables[TRK_DETAILS];

    for (size_t i = 0; i < details->count; i++)
        if (details->items[i].kind == TRK_DEF_TRACE)
            details->items[i].words[TRK_TRACE_ID] = 0;
    TRK_REMOVE_DETAILS(defs, def, has_private_value(defs, def));
}

/* By definition, whether its name passes a test. */
static bool *test_names(trk_stage *stage, trk_table table, bool (*test)(const char *name))
{
    uint32_t count = trk_defs_count(stage->defs, table);
    bool *passed = trk_arena_alloc(&stage->arena, count + 1);

    for (uint32_t i = 0; passed && i < count; i++)
        passed[i] = test(trk_name_or_empty(stage->defs, table, i));
    return passed;
}

bool trk_hide_defined_numbers(trk_stage *stage, trk_private_numbers *numbers)
{
    trk_defs *defs = stage->defs;
    bool *members = test_names(stage, TRK_METRIC_MEMBERS, trk_names_id_or_date);

    *numbers = (trk_private_numbers){
        .defs = defs,
        .positions = count_positions(stage),
        .harmless_attributes = test_names(stage, TRK_ATTRIBUTES, trk_names_harmless_number),
        .harmless_parameters = test_names(stage, TRK_PARAMETERS, trk_names_harmless_number),
    };
    if (members && memchr(members, true, trk_defs_count(defs, TRK_METRIC_MEMBERS)))
        numbers->private_members = members;
    defs->clock.date = UINT64_MAX;
    hide_location_ids(&defs->tables[TRK_LOCATIONS], numbers->positions);
    hide_details(defs);
    return members && numbers->harmless_attributes && numbers->harmless_parameters;
}

static bool is_set(const trk_defs *defs, trk_table table, const bool *set, uint64_t ref)
{
    return ref < trk_defs_count(defs, table) && set[ref];
}

static void hide_attributes(const trk_private_numbers *n, trk_batch *batch, trk_event *ev)
{
    uint64_t *fields = trk_fields(batch, ev), *attributes = fields + (uint32_t)fields[-1];
    size_t kept = 0;

    for (size_t i = 0, count = fields[-1] >> 32; i < count; i++) {
        const uint64_t *one = attributes + i * TRK_ATTR_WORDS;
        if (!is_number(one[TRK_ATTR_TYPE]) ||
            is_set(n->defs, TRK_ATTRIBUTES, n->harmless_attributes, one[TRK_ATTR_REF]))
            memmove(attributes + kept++ * TRK_ATTR_WORDS, one, TRK_ATTR_WORDS * sizeof *one);
    }
    fields[-1] = trk_wide_sizes((uint32_t)fields[-1], kept);
    if (!kept && trk_is_call(trk_kind(ev))) {
        ev->head &= ~(uint32_t)TRK_WIDE;
        ev->data = (uint32_t)fields[0];
    }
}

/* A metric event has the metric, and then a type and a value for each member of its class. */
static void hide_samples(const trk_private_numbers *n, uint64_t *fields)
{
    const trk_def *class = trk_metric_class(n->defs, fields[0]);

    for (size_t at = 2, i = TRK_METRIC_CLASS_MEMBERS; class && i < class->count; at += 2, i++)
        if (at < (uint32_t)fields[-1] &&
            is_set(n->defs, TRK_METRIC_MEMBERS, n->private_members, class->words[i]))
            fields[at] = 0;
}

void trk_hide_numbers(const trk_private_numbers *n, trk_batch *batch)
{
    for (trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        if (!trk_is_wide(ev))
            continue;

        uint64_t *fields = trk_fields(batch, ev);
        trk_event_kind kind = trk_kind(ev);
        if ((kind == TRK_EV_PARAMETER_INT || kind == TRK_EV_PARAMETER_UNSIGNED_INT) &&
            !is_set(n->defs, TRK_PARAMETERS, n->harmless_parameters, fields[0]))
            fields[1] = kind == TRK_EV_PARAMETER_INT ? (uint64_t)INT64_MIN : UINT64_MAX;
        if (kind == TRK_EV_METRIC && n->private_members)
            hide_samples(n, fields);
        hide_attributes(n, batch, ev);
    }
}
