/* Questions about a record that the schema answers. */
#include <string.h>

#include "lib/model/schema.h"

static size_t count_words(const trk_schema *schema, unsigned repeats)
{
    size_t words = 0;

    for (const trk_field *field = schema->fields; field->name; field++)
        if ((field->flags & TRK_REPEATS) == repeats)
            words += trk_field_words(field);
    return words;
}

size_t trk_schema_fixed_words(const trk_schema *schema)
{
    return count_words(schema, 0);
}

size_t trk_schema_repeat_words(const trk_schema *schema)
{
    return count_words(schema, TRK_REPEATS);
}

trk_walk trk_schema_field(const trk_schema *schema, const char *name)
{
    size_t at = 0;

    for (const trk_field *field = schema->fields; field->name; at += trk_field_words(field++))
        if (strcmp(field->name, name) == 0)
            return (trk_walk){ field, at };
    return (trk_walk){ NULL, 0 };
}

trk_table trk_type_table(uint64_t type)
{
    /* clang-format off */
    static const uint8_t tables[] = {
        TRK_STRINGS, TRK_ATTRIBUTES, TRK_LOCATIONS, TRK_REGIONS, TRK_GROUPS, TRK_METRICS, TRK_COMMS,
        TRK_PARAMETERS, TRK_RMA_WINS, TRK_SOURCE_LOCATIONS, TRK_CALLING_CONTEXTS,
        TRK_INTERRUPT_GENERATORS, TRK_IO_FILES, TRK_IO_HANDLES, TRK_LOCATION_GROUPS,
    };
    /* clang-format on */
    uint64_t row = type - TRK_TYPE_STRING;

    return row < TRK_COUNT(tables) ? (trk_table)tables[row] : TRK_NO_TABLE;
}

static trk_table member_table(trk_enum selector, uint64_t value)
{
    /* A marker's scopes are those of a metric, after "global" and before "comm". */
    static const trk_table scopes[] = { TRK_NO_TABLE, TRK_LOCATIONS, TRK_LOCATION_GROUPS,
                                        TRK_NODES,    TRK_GROUPS,    TRK_COMMS };
    static const trk_table groups[] = { TRK_NO_TABLE, TRK_LOCATIONS, TRK_REGIONS, TRK_METRICS,
                                        TRK_LOCATIONS };

    if (selector == TRK_ENUM_GROUP_TYPE)
        return value <= TRK_GROUP_OF_COMM_LOCATIONS ? groups[value] : TRK_NO_TABLE;
    if (selector == TRK_ENUM_METRIC_SCOPE)
        return value <= TRK_METRIC_SCOPE_GROUP ? scopes[value + 1] : TRK_NO_TABLE;
    return value <= TRK_MARKER_SCOPE_COMM ? scopes[value] : TRK_NO_TABLE;
}

trk_table trk_walk_table(const trk_schema *schema, trk_walk walk, const uint64_t *words)
{
    const trk_field *field = walk.field;

    if (field->type == TRK_F_REF)
        return (trk_table)field->of;
    if (field->type == TRK_F_VALUE)
        return trk_type_table(words[walk.at]);
    /* No typed value precedes a selector, so its word number is its field number too. */
    if (field->type == TRK_F_MEMBER)
        return member_table((trk_enum)schema->fields[field->of].of, words[field->of]);
    return TRK_NO_TABLE;
}
