/* An event in words. Unlike the text format, this need not read back. */
#include <inttypes.h>

#include "lib/analysis/diff_match.h"
#include "lib/base/number.h"
#include "lib/base/utf8.h"

static void put_time(trk_buf *out, const trk_clock *clock, uint64_t time)
{
    char text[TRK_SECONDS_MAX];
    uint64_t ticks = time < clock->start ? clock->start - time : time - clock->start;
    const char *end =
        trk_put_seconds(text, ticks, clock->resolution, trk_seconds_decimals(clock->resolution));

    trk_buf_printf(out, "%s%.*s", time < clock->start ? "-" : "", (int)(end - text), text);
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
        trk_buf_printf(out, "#%" PRIu64, def->id);
    else
        trk_buf_text(out, "undefined");
}

static void put_number(trk_buf *out, uint64_t type, uint64_t bits)
{
    char text[TRK_NUMBER_MAX];
    uint32_t low = (uint32_t)bits;
    float single;

    memcpy(&single, &low, sizeof single);
    if (trk_type_is_real(type)) {
        double value = type == TRK_TYPE_FLOAT ? single : trk_bits_to_double(bits);
        trk_buf_add(out, text, (size_t)(trk_put_double(text, value) - text));
    } else if (trk_type_is_signed(type)) {
        trk_buf_i64(out, (int64_t)bits);
    } else {
        trk_buf_u64(out, bits);
    }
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
