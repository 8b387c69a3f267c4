/* An event in words. Unlike the text format, this need not read back. */
#include <inttypes.h>
#include <math.h>

#include "lib/analysis/diff/match.h"
#include "lib/base/utf8.h"
#include "lib/model/placeholder.h"
#include "lib/model/plain.h"

static void put_time(trk_buf *out, const trk_clock *clock, uint64_t time)
{
    trk_buf_time(out, clock, time, trk_seconds_decimals(clock->resolution));
}

static void put_reference(trk_buf *out, const trk_defs *defs, trk_table table, uint64_t ref)
{
    const trk_def *def = table == TRK_STRINGS ? NULL : trk_defs_get(defs, table, ref);
    const char *name = table == TRK_LOCATIONS ? NULL : trk_defs_name(defs, table, ref);

    if (def && table == TRK_CALLING_CONTEXTS)
        put_reference(out, defs, TRK_REGIONS, def->words[TRK_CONTEXT_REGION]);
    if (name && (*name || !def))
        trk_buf_escaped(out, name, "\\");
    else if (def)
        trk_buf_printf(out, "#%" PRIu64, trk_shown_id(defs, table, ref));
    else
        trk_buf_text(out, "undefined");
}

/* The sign of a NaN shows, since two events may differ in nothing else. */
static void put_number(trk_buf *out, uint64_t type, uint64_t bits)
{
    const uint64_t typed[] = { type, bits };
    double value = trk_plain_double(typed);

    if (isnan(value) && signbit(value))
        trk_buf_char(out, '-');
    trk_plain_number(out, typed);
}

static void put_field(trk_buf *out, const trk_defs *defs, const trk_field *field,
                      const uint64_t *word)
{
    const char *name = field->type == TRK_F_ENUM ? trk_enum_name((trk_enum)field->of, *word) : NULL;

    trk_buf_printf(out, "\t%s=", field->name);
    if (name)
        trk_buf_text(out, name);
    else if (field->type == TRK_F_REF)
        put_reference(out, defs, (trk_table)field->of, *word);
    else if (field->type == TRK_F_TIME)
        put_time(out, &defs->clock, *word);
    else if (field->type == TRK_F_SAMPLE)
        put_number(out, word[0], word[1]);
    else if (field->type == TRK_F_RANK && *word == TRK_ROOT_NONE)
        trk_buf_text(out, "none");
    else
        put_number(out, field->type == TRK_F_I64 ? TRK_TYPE_INT64 : TRK_TYPE_UINT64, *word);
}

void trk_diff_describe(trk_buf *out, const trk_defs *defs, const trk_batch *batch,
                       const trk_event *ev)
{
    const trk_schema *schema = &trk_event_schema[trk_kind(ev)];
    uint64_t region;
    trk_payload payload = trk_event_payload(batch, ev, &region);

    put_time(out, &defs->clock, ev->time);
    trk_buf_printf(out, "\t%" PRIu64 "\t%s", trk_location_id(defs, trk_location(ev)), schema->name);
    TRK_EACH_FIELD(walk, schema, payload.field_words)
        put_field(out, defs, walk.field, payload.fields + walk.at);
    for (size_t i = 0; i < payload.attribute_count; i++) {
        const uint64_t *attribute = payload.attributes + i * TRK_ATTR_WORDS;
        trk_table table = trk_type_table(attribute[TRK_ATTR_TYPE]);
        trk_buf_text(out, "\t@");
        put_reference(out, defs, TRK_ATTRIBUTES, attribute[TRK_ATTR_REF]);
        trk_buf_char(out, '=');
        if (table != TRK_NO_TABLE)
            put_reference(out, defs, table, attribute[TRK_ATTR_VALUE]);
        else
            put_number(out, attribute[TRK_ATTR_TYPE], attribute[TRK_ATTR_VALUE]);
    }
}
