/* The members of the file's object and its metadata events, which the model keeps as text. */
#include "formats/chrome/reader.h"
#include "lib/base/json.h"

static void add_value(trk_buf *out, const chrome_value *value)
{
    if (value->type == CHROME_STRING)
        trk_json_string(out, value->text);
    else
        trk_buf_text(out, value->text);
}

void trk_chrome_read_key(chrome_reader *r, const chrome_object *object)
{
    const chrome_value *value = &object->values[object->value_count - 1];
    bool is_ours = strcmp(value->key, "displayTimeUnit") == 0 && strcmp(value->text, "ms") != 0;

    if (is_ours || trk_chrome_read_kineto_key(r, object))
        return;
    r->key.len = 0;
    add_value(&r->key, value);
    if (value->type == CHROME_TOO_LARGE || r->key.len > CHROME_LARGEST_KEY) {
        trk_lose(r->input.ctx, 1, "values of the key \"%.60s\", which are too large", value->key);
        return;
    }

    uint32_t number = trk_intern_add(&r->keys, value->key, strlen(value->key));
    const char *text = trk_chrome_keep_name(r, trk_buf_string(&r->key));
    r->input.defs->failed |= r->key.failed || number == TRK_NONE;
    if (number < r->key_values.count)
        trk_lose(r->input.ctx, 1, "keys of the file that are repeated");
    else
        r->input.defs->failed |= !trk_vec_push(&r->key_values, text);
}

void trk_chrome_define_keys(chrome_reader *r, trk_def_kind kind, uint64_t owner)
{
    for (size_t i = 0; i < r->key_values.count && !r->input.defs->failed; i++) {
        r->key.len = 0;
        trk_buf_printf(&r->key, CHROME_KEY_PREFIX "%s", r->keys.keys.items[i].bytes);
        r->input.defs->failed |= r->key.failed;
        trk_chrome_add_property(r, kind, owner, trk_buf_string(&r->key), r->key_values.items[i]);
    }
}

static void add_values(trk_json *json, const chrome_object *object, chrome_place place)
{
    for (const chrome_value *v = object->values; v < object->values + object->value_count; v++) {
        if (v->place != place)
            continue;
        trk_json_text(json, NULL, v->key);
        trk_buf_char(json->out, ':');
        add_value(json->out, v);
    }
}

void trk_chrome_keep_metadata(chrome_reader *r, const chrome_object *object, trk_buf *list)
{
    trk_json json = { .out = list, .needs_comma = list->len > 0 };

    if (r->metadata_size > CHROME_LARGEST_KEY) {
        r->lost.phases['M']++;
        return;
    }
    r->metadata_size -= list->len;
    trk_json_open(&json, NULL, '{');
    for (chrome_member which = CHROME_PH; which < CHROME_DUR; which++) {
        const char *text = object->members[which];
        if (text && which >= CHROME_PID && trk_chrome_is_number(text))
            trk_buf_text(trk_json_item(&json, trk_chrome_member_names[which]), text);
        else if (text)
            trk_json_text(&json, trk_chrome_member_names[which], text);
    }
    add_values(&json, object, CHROME_MEMBER);
    trk_json_open(&json, "args", '{');
    add_values(&json, object, CHROME_ARGUMENT);
    trk_json_close(&json, '}');
    trk_json_close(&json, '}');
    r->metadata_size += list->len;
    r->input.defs->failed |= list->failed;
}
