/* References and ranks, in definitions and in events. */
#include "lib/analysis/check/checker.h"
#include "lib/model/placeholder.h"

static const trk_spot in_definitions = { 0, TRK_NONE };

/* A string has no flag, so it is its text that makes it a placeholder. */
const char *trk_missing_string(const char *text)
{
    static const char stand_in[] = "<missing string ";

    return strncmp(text, stand_in, sizeof stand_in - 1) == 0 ? text + sizeof stand_in - 1 : NULL;
}

static inline bool is_missing(const trk_defs *defs, trk_table table, uint64_t ref)
{
    if (table == TRK_STRINGS)
        return ref != TRK_NONE && trk_missing_string(trk_defs_string(defs, ref));
    return trk_is_late(ref) ||
           (ref < defs->tables[table].count && defs->tables[table].items[ref].placeholder);
}

static void check_members(trk_checker *c, uint32_t index)
{
    const trk_def *group = trk_defs_get(c->defs, TRK_GROUPS, index);

    if (group->words[TRK_GROUP_TYPE] != TRK_GROUP_OF_COMM_GROUP)
        return;
    for (uint32_t i = 0; i < trk_group_size(group); i++)
        if (trk_group_location(c->defs->ranks, group, i) == TRK_NONE)
            trk_check_report(c, TRK_FAULT_RANK, in_definitions,
                             "%s has the member %" PRIu64 ", which is no location of its paradigm",
                             trk_label_def(c->defs, TRK_GROUPS, index).text,
                             group->words[TRK_GROUP_MEMBERS + i]);
}

static void check_definition(trk_checker *c, trk_table table, uint32_t index)
{
    const trk_def *def = trk_defs_get(c->defs, table, index);
    const trk_schema *schema = &trk_def_schema[def->kind];

    TRK_EACH_FIELD(walk, schema, def->count) {
        trk_table target = trk_walk_table(schema, walk, def->words);
        uint64_t ref = def->words[trk_walk_last(walk)];
        if (target != TRK_NO_TABLE && is_missing(c->defs, target, ref))
            trk_check_report(c, TRK_FAULT_REFERENCE, in_definitions, "%s refers to %s",
                             table == TRK_DETAILS ? schema->name
                                                  : trk_label_def(c->defs, table, index).text,
                             trk_label_def(c->defs, target, ref).text);
    }
    if (table == TRK_GROUPS)
        check_members(c, index);
}

void trk_check_definitions(trk_checker *c)
{
    for (trk_table table = TRK_STRINGS + 1; table < TRK_TABLE_COUNT; table++)
        for (uint32_t index = 0; index < trk_defs_count(c->defs, table); index++) {
            check_definition(c, table, index);
            c->sound[table] += c->sound[table] == index && !is_missing(c->defs, table, index);
        }
}

bool trk_may_be_undefined(trk_event_kind kind, trk_table table)
{
    return table == TRK_STRINGS || table == TRK_GROUPS || table == TRK_INTERRUPT_GENERATORS ||
           (kind >= TRK_EV_THREAD_CREATE && kind <= TRK_EV_THREAD_END);
}

static void check_reference(trk_checker *c, const trk_event *ev, trk_table table, uint64_t ref,
                            bool optional)
{
    if (ref == TRK_NONE ? !optional : is_missing(c->defs, table, ref))
        trk_check_report(c, TRK_FAULT_REFERENCE, trk_spot_of(ev), "%s refers to %s",
                         trk_kind_name(ev), trk_label_def(c->defs, table, ref).text);
}

/* A root may be none or special, and an RMA lock or synchronisation may be with all ranks. */
bool trk_is_special_rank(trk_event_kind kind, uint64_t rank)
{
    if (trk_ends_collective(kind))
        return rank >= TRK_ROOT_THIS_GROUP;
    return rank == UINT32_MAX && kind >= TRK_EV_RMA_REQUEST_LOCK && kind <= TRK_EV_RMA_SYNC;
}

static void check_rank(trk_checker *c, const trk_event *ev, uint32_t comm, uint64_t rank)
{
    const trk_defs *defs = c->defs;

    if (comm == TRK_NONE || is_missing(defs, TRK_COMMS, comm))
        return;
    if (!trk_is_special_rank(trk_kind(ev), rank) &&
        trk_rank_location(defs->ranks, comm, trk_location(ev), rank) == TRK_NONE)
        trk_check_report(c, TRK_FAULT_RANK, trk_spot_of(ev), "%s names rank %" PRIu64 " of %s",
                         trk_kind_name(ev), rank, trk_label_def(defs, TRK_COMMS, comm).text);
}

void trk_check_references(trk_checker *c, const trk_batch *batch, const trk_event *ev)
{
    const trk_schema *schema = &trk_event_schema[trk_kind(ev)];
    uint64_t region;
    trk_payload payload = trk_event_payload(batch, ev, &region);

    /* Samples refer to nothing, and no other field has two words. */
    const trk_field *field = schema->fields;
    for (size_t at = 0; at < payload.field_words && field->type != TRK_F_SAMPLE; at++) {
        uint64_t value = payload.fields[at];
        if (field->type == TRK_F_RANK)
            check_rank(c, ev, trk_rank_comm(c->defs, schema, field, payload.fields), value);
        else if (field->type == TRK_F_REF && value >= c->sound[field->of])
            check_reference(c, ev, (trk_table)field->of, value,
                            trk_may_be_undefined(trk_kind(ev), field->of));
        field += !(field->flags & TRK_REPEATS);
    }
    for (size_t i = 0; i < payload.attribute_count; i++) {
        const uint64_t *attribute = payload.attributes + i * TRK_ATTR_WORDS;
        trk_table table = trk_type_table(attribute[TRK_ATTR_TYPE]);
        if (attribute[TRK_ATTR_REF] >= c->sound[TRK_ATTRIBUTES])
            check_reference(c, ev, TRK_ATTRIBUTES, attribute[TRK_ATTR_REF], false);
        if (table != TRK_NO_TABLE && attribute[TRK_ATTR_VALUE] >= c->sound[table])
            check_reference(c, ev, table, attribute[TRK_ATTR_VALUE], true);
    }
}
