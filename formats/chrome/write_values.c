/* Fields and attributes as JSON. A reference is a label: the name, made unique if need be. */

#include "formats/chrome/writer.h"
#include "lib/model/plain.h"

static void add_plain_label(const chrome_writer *w, trk_buf *out, trk_table table, uint64_t ref)
{
    const trk_defs *defs = w->defs;
    const trk_def *def = trk_defs_get(defs, table, ref);
    const char *name =
        table == TRK_CALLING_CONTEXTS ? w->frame_ids[ref] : trk_defs_name(defs, table, ref);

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
            add_plain_label(w, &text, table, i);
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
        trk_buf_u64(out, trk_timeline_nanoseconds(w->defs, word));
    } else if (word == (type == TRK_F_U32 || type == TRK_F_RANK ? UINT32_MAX : UINT64_MAX)) {
        trk_buf_text(out, "null");
    } else {
        trk_buf_u64(out, word);
    }
}

/* A typed value is an array of two, and all that repeats is one array. Either ends the record. */
void trk_chrome_add_fields(const chrome_writer *w, trk_json *json, const trk_schema *schema,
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

void trk_chrome_add_id(trk_buf *out, const char *key, const char *id)
{
    trk_json json = { .out = out, .needs_comma = true };

    if (trk_chrome_is_number(id))
        trk_buf_text(trk_json_item(&json, key), id);
    else
        trk_json_text(&json, key, id);
}

static void add_original_ids(const chrome_writer *w, trk_buf *out, uint32_t location)
{
    const chrome_original_track *track = &w->original[location];

    trk_chrome_add_id(out, "pid", track->pid);
    if (track->overlaps)
        trk_buf_printf(out, ",\"tid\":%llu", (unsigned long long)w->spare_tid + location);
    else if (track->tid)
        trk_chrome_add_id(out, "tid", track->tid);
}

void trk_chrome_add_ticks(const chrome_writer *w, trk_buf *out, const char *key, uint64_t ticks)
{
    unsigned decimals = w->defs->clock.resolution == TRK_NANOSECONDS ? 3 : 6;
    char *at = trk_buf_room(trk_json_item(&(trk_json){ .out = out, .needs_comma = true }, key),
                            CHROME_TIME_MAX);

    if (!at)
        return;
    at = trk_put_u64(at, ticks / trk_powers_of_ten[decimals]);
    *at = '.';
    trk_buf_commit(out, trk_put_padded(at + 1, ticks % trk_powers_of_ten[decimals], decimals));
}

void trk_chrome_add_ids_and_time(const chrome_writer *w, trk_buf *out, uint32_t location,
                                 uint64_t time)
{
    if (w->original) {
        add_original_ids(w, out, location);
        trk_chrome_add_ticks(w, out, "ts", time);
        return;
    }

    const chrome_thread_ids *ids = &w->threads[location];
    char *at = trk_buf_room(out, sizeof ids->text + CHROME_TIME_MAX);

    if (at) {
        memcpy(at, ids->text, sizeof ids->text);
        trk_buf_commit(out,
                       trk_chrome_put_time(at + ids->len, trk_timeline_nanoseconds(w->defs, time)));
    }
}
