#include "lib/export/json_names.h"

#include "lib/calls/stack.h"
#include "lib/model/placeholder.h"
#include "lib/model/plain.h"
#include "lib/model/timeline.h"

static void spell_name(const void *self, trk_buf *out, trk_table table, uint64_t ref)
{
    const trk_defs *defs = self;
    const trk_def *def = table == TRK_STRINGS ? NULL : trk_defs_get(defs, table, ref);

    if (def && table == TRK_LOCATIONS) {
        trk_buf_u64(out, def->id);
    } else if (def && table == TRK_SOURCE_LOCATIONS) {
        trk_json json = { .out = out };
        trk_json_open(&json, NULL, '{');
        trk_json_text(&json, "file", trk_defs_string(defs, def->words[TRK_SOURCE_FILE]));
        trk_json_u64(&json, "line", (uint32_t)def->words[TRK_SOURCE_LINE]);
        trk_json_close(&json, '}');
    } else if (def && table == TRK_METRICS) {
        trk_buf_u64(out, trk_dense_ref(defs, table, ref));
    } else if (table == TRK_CALLING_CONTEXTS) {
        spell_name(defs, out, TRK_REGIONS, trk_context_region(defs, ref));
    } else {
        trk_name_room room;
        trk_json_string(out, ref == TRK_NONE ? NULL : trk_plain_name(defs, table, ref, &room));
    }
}

trk_status trk_json_names_init(trk_json_names *names, const trk_defs *defs, trk_error *err)
{
    names->defs = defs;
    for (trk_table table = 0; table < TRK_DETAILS; table++)
        TRK_TRY(trk_names_init(&names->of[table], defs, table, spell_name, defs, err));
    return TRK_OK;
}

void trk_json_names_close(trk_json_names *names, trk_context *ctx)
{
    for (trk_table table = 0; table < TRK_DETAILS; table++) {
        /* These have no names of their own. */
        bool nameless = table == TRK_LOCATIONS || table == TRK_SOURCE_LOCATIONS ||
                        table == TRK_CALLING_CONTEXTS;
        trk_names_close(&names->of[table], nameless ? NULL : ctx);
    }
}

/* The attribute or the member that an event's entry number i belongs to. */
static uint64_t owner_of(const trk_json_names *names, trk_table owners, trk_payload event, size_t i)
{
    return owners == TRK_ATTRIBUTES ? event.attributes[i * TRK_ATTR_WORDS + TRK_ATTR_REF]
                                    : trk_plain_member(names->defs, event, i);
}

/* Both kinds of owner have their name first. TRK_NONE if it is missing or empty. */
static uint64_t name_of(const trk_defs *defs, trk_table owners, uint64_t owner)
{
    uint64_t name = trk_defs_word(defs, owners, owner, 0);

    return *trk_name_or_empty(defs, TRK_STRINGS, name) ? name : TRK_NONE;
}

/* Readers keep only one of two equal keys, so a repeated name gets its position. */
static void put_entry_key(const trk_json_names *names, trk_buf *out, trk_table owners,
                          trk_payload event, size_t i)
{
    uint64_t owner = owner_of(names, owners, event, i), name = name_of(names->defs, owners, owner);
    bool unique = owner != TRK_NONE;

    for (size_t k = 0; k < i && unique; k++) {
        uint64_t other = owner_of(names, owners, event, k);
        unique = other != owner &&
                 (name == TRK_NONE || trk_defs_word(names->defs, owners, other, 0) != name);
    }
    if (owner == TRK_NONE)
        trk_buf_text(out, "\"\"");
    else
        trk_buf_name(out, &names->of[owners], owner);
    if (!unique && !out->failed) {
        out->len--;
        trk_buf_printf(out, "#%zu\"", i);
    }
    trk_buf_char(out, ':');
}

void trk_json_entries(trk_json *json, const char *key, const trk_json_names *names,
                      trk_table owners, trk_payload event)
{
    bool samples = owners == TRK_METRIC_MEMBERS;
    trk_buf *out = json->out;

    trk_json_open(json, key, '{');
    for (size_t i = 0; i < (samples ? trk_plain_samples(event) : event.attribute_count); i++) {
        const uint64_t *typed = samples ? event.fields + TRK_METRIC_VALUES + 2 * i
                                        : event.attributes + i * TRK_ATTR_WORDS + TRK_ATTR_TYPE;
        const char *nested =
            samples ? NULL : trk_json_attribute(names->defs, typed - TRK_ATTR_TYPE);
        put_entry_key(names, trk_json_item(json, NULL), owners, event, i);
        if (nested)
            trk_buf_text(out, nested);
        else if (samples || trk_type_table(typed[0]) == TRK_NO_TABLE)
            trk_plain_json(out, typed);
        else
            trk_buf_name(out, &names->of[trk_type_table(typed[0])], typed[1]);
    }
    trk_json_close(json, '}');
}
