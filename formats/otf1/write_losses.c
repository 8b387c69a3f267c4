/* What OTF1 cannot hold of the definitions. */
#include "formats/otf1/writer.h"
#include "lib/model/collective_ops.h"

static bool never(const otf1_writer *w, const trk_def *def)
{
    (void)w;
    (void)def;
    return false;
}

/* The reader makes these up, and would do so again. */
static bool unless_made_up(const otf1_writer *w, const trk_def *def)
{
    (void)def;
    return !w->from_otf1;
}

static bool is_foreign_property(const otf1_writer *w, const trk_def *def)
{
    const char *name = trk_defs_text(w->defs, def->words[TRK_TRACE_PROPERTY_NAME]);

    return strcmp(name, OTF1_VERSION_PROPERTY) != 0 && strcmp(name, OTF1_OPS_PROPERTY) != 0;
}

static bool is_foreign_parameter(const otf1_writer *w, const trk_def *def)
{
    size_t index = (size_t)(def - w->defs->tables[TRK_PARAMETERS].items);

    return index != w->record_parameter && index != w->comment_parameter;
}

static bool is_reference(const otf1_writer *w, const trk_def *def)
{
    return w->slot_of[def - w->defs->tables[TRK_ATTRIBUTES].items] == TRK_NONE &&
           trk_otf1_key_type(def->words[TRK_ATTRIBUTE_TYPE]) == TRK_NONE;
}

static bool has_machine(const otf1_writer *w, const trk_def *def)
{
    return *trk_defs_text(w->defs, def->words[TRK_TRACE_MACHINE]);
}

static bool is_metric_location(const otf1_writer *w, const trk_def *def)
{
    (void)w;
    return def->words[TRK_LOCATION_TYPE] == TRK_LOCATION_IS_METRIC;
}

static bool has_region_details(const otf1_writer *w, const trk_def *def)
{
    const uint64_t *words = def->words;
    const char *canonical = otf1_name(w->defs, words[TRK_REGION_CANONICAL]);
    const char *name = otf1_name(w->defs, words[TRK_REGION_NAME]);

    return (words[TRK_REGION_ROLE] && words[TRK_REGION_ROLE] != trk_role_of_name(name)) ||
           words[TRK_REGION_END] || words[TRK_REGION_FLAGS] ||
           (*canonical && strcmp(canonical, name) != 0) ||
           *otf1_name(w->defs, words[TRK_REGION_DESCRIPTION]);
}

static bool has_member_details(const otf1_writer *w, const trk_def *def)
{
    uint64_t mode = def->words[TRK_MEMBER_MODE];

    return trk_otf1_metric_mode(trk_otf1_counter_properties(mode, TRK_TYPE_UINT64)) != mode ||
           *otf1_name(w->defs, def->words[TRK_MEMBER_DESCRIPTION]);
}

static bool is_true_class(const otf1_writer *w, const trk_def *def)
{
    (void)w;
    return def->count != TRK_METRIC_CLASS_MEMBERS + 1 ||
           def->words[TRK_METRIC_CLASS_OCCURRENCE] != TRK_OCCURRENCE_ASYNCHRONOUS;
}

static bool has_parent(const otf1_writer *w, const trk_def *def)
{
    (void)w;
    return def->words[TRK_COMM_PARENT] != TRK_NONE;
}

static bool has_marker_details(const otf1_writer *w, const trk_def *def)
{
    (void)w;
    return def->words[TRK_MARKER_DURATION] ||
           def->words[TRK_MARKER_SCOPE] > TRK_MARKER_SCOPE_LOCATION;
}

/* A kind without a row is lost as a whole. */
static const struct {
    bool (*loses)(const otf1_writer *w, const trk_def *def); /* NULL for always */
    const char *part;                                        /* NULL for all of it */
} rows[TRK_DEF_COUNT] = {
    [TRK_DEF_TRACE] = { has_machine, "machine names" },
    [TRK_DEF_TRACE_PROPERTY] = { is_foreign_property, NULL },
    [TRK_DEF_ATTRIBUTE] = { is_reference, NULL },
    [TRK_DEF_PARAMETER] = { is_foreign_parameter, NULL },
    [TRK_DEF_NODE] = { unless_made_up, "classes and places in the tree" },
    [TRK_DEF_LOCATION_GROUP] = { never, NULL },
    [TRK_DEF_LOCATION] = { is_metric_location, "metric types" },
    [TRK_DEF_REGION] = { has_region_details, "roles, last lines and descriptions" },
    [TRK_DEF_SOURCE_LOCATION] = { never, NULL },
    [TRK_DEF_GROUP] = { never, NULL },
    [TRK_DEF_COMM] = { has_parent, "parents" },
    [TRK_DEF_INTER_COMM] = { NULL, "sides" },
    [TRK_DEF_RMA_WIN] = { unless_made_up, NULL },
    [TRK_DEF_METRIC_MEMBER] = { has_member_details, "descriptions and relative modes" },
    [TRK_DEF_METRIC_CLASS] = { is_true_class, NULL },
    [TRK_DEF_IO_PARADIGM] = { unless_made_up, "classes and properties" },
    [TRK_DEF_IO_REGULAR_FILE] = { never, NULL },
    [TRK_DEF_IO_DIRECTORY] = { NULL, "types" },
    [TRK_DEF_IO_HANDLE] = { unless_made_up, NULL },
    [TRK_DEF_IO_HANDLE_STATE] = { unless_made_up, NULL },
    [TRK_DEF_MARKER_CLASS] = { never, NULL },
    [TRK_DEF_MARKER] = { has_marker_details, "durations and scopes" },
};

void trk_otf1_report_definitions(const otf1_writer *w)
{
    uint64_t lost[TRK_DEF_COUNT] = { 0 };

    for (trk_table table = TRK_STRINGS + 1; table < TRK_TABLE_COUNT; table++) {
        for (uint32_t i = 0; i < trk_defs_count(w->defs, table); i++) {
            const trk_def *def = trk_defs_get(w->defs, table, i);
            lost[def->kind] += !rows[def->kind].loses || rows[def->kind].loses(w, def);
        }
    }
    for (trk_def_kind kind = 0; kind < TRK_DEF_COUNT; kind++)
        trk_lose(w->ctx, lost[kind], "%s%s%s definitions", rows[kind].part ? rows[kind].part : "",
                 rows[kind].part ? " of " : "", trk_def_schema[kind].name);
    trk_lose(w->ctx, w->defs->clock.date != UINT64_MAX && !w->from_otf1, "dates of the clock");
}
