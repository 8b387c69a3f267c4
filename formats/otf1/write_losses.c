/* What OTF1 cannot hold of the definitions. */
#include "formats/otf1/writer.h"
#include "lib/model/collective_ops.h"

static bool is_own_property(const char *name)
{
    return strcmp(name, OTF1_VERSION_PROPERTY) == 0 || strcmp(name, OTF1_OPS_PROPERTY) == 0;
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

/* Whether the output lacks the part of a definition that `parts` names, or else all of it. */
static bool is_lost(const otf1_writer *w, const trk_def *def, uint32_t index)
{
    const uint64_t *words = def->words;

    switch (def->kind) {
    case TRK_DEF_LOCATION_GROUP:
    case TRK_DEF_SOURCE_LOCATION:
    case TRK_DEF_GROUP:
    case TRK_DEF_IO_REGULAR_FILE:
    case TRK_DEF_MARKER_CLASS:
        return false;
    /* The reader makes these up, and would do so again. */
    case TRK_DEF_NODE:
    case TRK_DEF_RMA_WIN:
    case TRK_DEF_IO_PARADIGM:
    case TRK_DEF_IO_HANDLE:
    case TRK_DEF_IO_HANDLE_STATE:
        return !w->from_otf1;
    case TRK_DEF_TRACE:
        return *trk_defs_text(w->defs, words[TRK_TRACE_MACHINE]);
    case TRK_DEF_TRACE_PROPERTY:
        return !is_own_property(trk_defs_text(w->defs, words[TRK_TRACE_PROPERTY_NAME]));
    case TRK_DEF_ATTRIBUTE:
        return w->slot_of[index] == TRK_NONE &&
               trk_otf1_key_type(words[TRK_ATTRIBUTE_TYPE]) == TRK_NONE;
    case TRK_DEF_PARAMETER:
        return index != w->record_parameter && index != w->comment_parameter;
    case TRK_DEF_LOCATION:
        return words[TRK_LOCATION_TYPE] == TRK_LOCATION_IS_METRIC;
    case TRK_DEF_REGION:
        return !otf1_is_program(w, words) && has_region_details(w, def);
    case TRK_DEF_COMM:
        return words[TRK_COMM_PARENT] != TRK_NONE;
    case TRK_DEF_METRIC_MEMBER:
        return has_member_details(w, def);
    case TRK_DEF_METRIC_CLASS:
        return w->occurrences[index] != words[TRK_METRIC_CLASS_OCCURRENCE];
    case TRK_DEF_MARKER:
        return words[TRK_MARKER_DURATION] || words[TRK_MARKER_SCOPE] > TRK_MARKER_SCOPE_LOCATION;
    default:
        return true;
    }
}

static const char *const parts[TRK_DEF_COUNT] = {
    [TRK_DEF_TRACE] = "machine names",
    [TRK_DEF_NODE] = "classes and places in the tree",
    [TRK_DEF_LOCATION] = "metric types",
    [TRK_DEF_REGION] = "roles, last lines and descriptions",
    [TRK_DEF_COMM] = "parents",
    [TRK_DEF_INTER_COMM] = "sides",
    [TRK_DEF_METRIC_MEMBER] = "descriptions and relative modes",
    [TRK_DEF_IO_PARADIGM] = "classes and properties",
    [TRK_DEF_IO_DIRECTORY] = "types",
    [TRK_DEF_MARKER] = "durations and scopes",
};

void trk_otf1_report_definitions(const otf1_writer *w)
{
    uint64_t lost[TRK_DEF_COUNT] = { 0 };

    for (trk_table table = TRK_STRINGS + 1; table < TRK_TABLE_COUNT; table++) {
        for (uint32_t i = 0; i < trk_defs_count(w->defs, table); i++) {
            const trk_def *def = trk_defs_get(w->defs, table, i);
            lost[def->kind] += is_lost(w, def, i);
        }
    }
    for (trk_def_kind kind = 0; kind < TRK_DEF_COUNT; kind++)
        trk_lose(w->ctx, lost[kind], "%s%s%s definitions", parts[kind] ? parts[kind] : "",
                 parts[kind] ? " of " : "", trk_def_schema[kind].name);
    trk_lose(w->ctx, w->defs->clock.date != UINT64_MAX && !w->from_otf1, "dates of the clock");
}
