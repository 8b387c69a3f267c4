/* Fields and attributes as JSON. A reference is a label: the name, made unique if need be. */

#include "formats/chrome/writer.h"
#include "lib/base/json.h"
#include "lib/model/plain.h"

static void add_plain_label(const trk_defs *defs, trk_buf *out, trk_table table, uint64_t ref)
{
    const trk_def *def = trk_defs_get(defs, table, ref);
    const char *name = trk_defs_name(defs, table, ref);

    if (table == TRK_LOCATIONS) {
        trk_buf_printf(out, "\"%llu\"", (unsigned long long)def->id);
    } else if (table == TRK_SOURCE_LOCATIONS && def->words[TRK_SOURCE_FILE] != TRK_NONE) {
        trk_json_string(out, trk_defs_string(defs, def->words[TRK_SOURCE_FILE]));
        trk_chrome_reopen_string(out);
        trk_buf_printf(out, ":%llu\"", (unsigned long long)def->words[TRK_SOURCE_LINE]);
    } else if (name && *name) {
        trk_json_string(out, name);
    } else {
        trk_buf_printf(out, "\"%s %llu\"", trk_table_names[table], (unsigned long long)ref);
    }
}

/* The first to have a name keeps it, and the others wait until all names are known. */
bool trk_chrome_make_labels(chrome_writer *w, trk_table table)
{
    uint32_t count = trk_defs_count(w->defs, table), *labels = w->labels[table] = trk_nones(count);
    trk_intern *texts = &w->label_texts[table];
    trk_buf text = { 0 };
    bool ok = labels != NULL;

    for (unsigned pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < count && ok; i++) {
            if (labels[i] != TRK_NONE)
                continue;
            text.len = 0;
            add_plain_label(w->defs, &text, table, i);
            while (pass && !text.failed &&
                   trk_intern_find(texts, text.data, text.len) != TRK_NONE) {
                trk_chrome_reopen_string(&text);
                trk_buf_printf(&text, " #%u\"", i);
            }
            ok = !text.failed;
            if (ok && trk_intern_find(texts, text.data, text.len) == TRK_NONE)
                ok = (labels[i] = trk_intern_add(texts, text.data, text.len)) != TRK_NONE;
        }
    }
    trk_buf_free(&text);
    return ok;
}

void trk_chrome_add_label(const chrome_writer *w, trk_buf *out, trk_table table, uint64_t ref)
{
    if (table != TRK_STRINGS && ref < trk_defs_count(w->defs, table)) {
        const trk_interned *label = &w->label_texts[table].keys.items[w->labels[table][ref]];
        trk_buf_add(out, label->bytes, label->len);
    } else {
        trk_json_string(out, trk_defs_name(w->defs, table, ref));
    }
}

void trk_chrome_add_value(const chrome_writer *w, trk_buf *out, uint64_t type, uint64_t bits)
{
    if (trk_type_table(type) != TRK_NO_TABLE)
        trk_chrome_add_label(w, out, trk_type_table(type), bits);
    else
        trk_plain_json(out, (const uint64_t[]){ type, bits });
}

static void add_field(const chrome_writer *w, trk_buf *out, const trk_schema *schema, trk_walk walk,
                      const uint64_t *words)
{
    trk_field_type type = walk.field->type;
    trk_table table = trk_walk_table(schema, walk, words);
    uint64_t word = words[walk.at];

    if (trk_field_words(walk.field) == 2) {
        trk_plain_json_enum(out, TRK_ENUM_TYPE, word, word);
        trk_buf_char(out, ',');
        trk_chrome_add_value(w, out, word, words[walk.at + 1]);
    } else if (table != TRK_NO_TABLE) {
        trk_chrome_add_label(w, out, table, word);
    } else if (type == TRK_F_TEXT) {
        trk_json_string(out, trk_defs_text(w->defs, word));
    } else if (type == TRK_F_ENUM) {
        trk_plain_json_enum(out, walk.field->of, word, word);
    } else if (type == TRK_F_I64) {
        trk_buf_i64(out, (int64_t)word);
    } else if (type == TRK_F_TIME) {
        trk_buf_u64(out, trk_chrome_nanoseconds(w, word));
    } else if (word == (type == TRK_F_U32 || type == TRK_F_RANK ? UINT32_MAX : UINT64_MAX)) {
        trk_buf_text(out, "null");
    } else {
        trk_buf_u64(out, word);
    }
}

/* A typed value is an array of two, and all that repeats is one array. Either ends the record. */
static void add_fields(const chrome_writer *w, trk_json *json, const trk_schema *schema,
                       const trk_payload *payload)
{
    bool in_array = false;

    TRK_EACH_FIELD(walk, schema, payload->field_words) {
        if (!in_array && (walk.field->flags & TRK_REPEATS || trk_field_words(walk.field) == 2)) {
            trk_json_open(json, walk.field->name, '[');
            in_array = true;
        }
        add_field(w, trk_json_item(json, in_array ? NULL : walk.field->name), schema, walk,
                  payload->fields);
    }
    if (in_array)
        trk_json_close(json, ']');
}

/* Whether a field or an earlier attribute has taken the key, as that of an enter does when the
 * leave has it too. */
static bool is_taken(const chrome_writer *w, const trk_schema *schema, const uint64_t *first,
                     const uint64_t *attribute)
{
    const char *name =
        schema ? trk_defs_name(w->defs, TRK_ATTRIBUTES, attribute[TRK_ATTR_REF]) : NULL;

    for (; first < attribute; first += TRK_ATTR_WORDS)
        if (first[TRK_ATTR_REF] == attribute[TRK_ATTR_REF])
            return true;
    return name && trk_schema_field(schema, name).field;
}

void trk_chrome_add_args(const chrome_writer *w, trk_buf *out, const trk_schema *schema,
                         const trk_payload *payload)
{
    trk_json json = { .out = out, .needs_comma = true };

    if (payload->attribute_count == 0 && (!schema || payload->field_words == 0))
        return;
    trk_json_open(&json, "args", '{');
    if (schema)
        add_fields(w, &json, schema, payload);
    for (size_t i = 0; i < payload->attribute_count; i++) {
        const uint64_t *attribute = payload->attributes + i * TRK_ATTR_WORDS;
        trk_json_item(&json, NULL);
        if (attribute[TRK_ATTR_REF] == TRK_NONE)
            trk_buf_text(out, "\"<no attribute>\"");
        else
            trk_chrome_add_label(w, out, TRK_ATTRIBUTES, attribute[TRK_ATTR_REF]);
        if (is_taken(w, schema, payload->attributes, attribute)) {
            trk_chrome_reopen_string(out);
            trk_buf_text(out, " (2)\"");
        }
        trk_buf_char(out, ':');
        trk_chrome_add_value(w, out, attribute[TRK_ATTR_TYPE], attribute[TRK_ATTR_VALUE]);
    }
    trk_json_close(&json, '}');
}

void trk_chrome_add_ids_and_time(const chrome_writer *w, trk_buf *out, uint32_t location,
                                 uint64_t time)
{
    const chrome_thread_ids *ids = &w->threads[location];
    char *at = trk_buf_room(out, sizeof ids->text + CHROME_TIME_MAX);

    if (at) {
        memcpy(at, ids->text, sizeof ids->text);
        trk_buf_commit(out, trk_chrome_put_time(at + ids->len, trk_chrome_nanoseconds(w, time)));
    }
}
