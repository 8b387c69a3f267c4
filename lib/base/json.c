#include "lib/base/json.h"

#include <math.h>

#include "lib/base/number.h"
#include "lib/base/utf8.h"

void trk_json_string(trk_buf *buf, const char *text)
{
    if (!text) {
        trk_buf_text(buf, "null");
        return;
    }
    trk_buf_char(buf, '"');
    while (*text) {
        size_t length = trk_utf8_length(text);
        if (*text == '"' || *text == '\\')
            trk_buf_char(buf, '\\');
        if (length == 0)
            trk_buf_text(buf, "\\ufffd");
        else if (trk_utf8_printable(text))
            trk_buf_add(buf, text, length);
        else /* The last byte of a control character is its code. */
            trk_buf_printf(buf, "\\u%04x", (unsigned)(uint8_t)text[length - 1]);
        text += TRK_MAX(length, 1);
    }
    trk_buf_char(buf, '"');
}

void trk_json_indent(const trk_json *json)
{
    if (json->depth && json->depth <= json->line_levels)
        trk_buf_printf(json->out, "\n%*s", 2 * (int)json->depth, "");
    else if (json->needs_comma)
        trk_buf_char(json->out, ' ');
}

void trk_json_text(trk_json *json, const char *key, const char *text)
{
    trk_json_string(trk_json_item(json, key), text);
}

void trk_json_textf(trk_json *json, const char *key, const char *format, ...)
{
    trk_buf text = { 0 };
    va_list args;

    va_start(args, format);
    trk_buf_vprintf(&text, format, args);
    va_end(args);
    trk_json_text(json, key, trk_buf_string(&text));
    json->out->failed |= text.failed;
    trk_buf_free(&text);
}

void trk_json_bool(trk_json *json, const char *key, bool value)
{
    trk_buf_text(trk_json_item(json, key), value ? "true" : "false");
}

void trk_json_u64(trk_json *json, const char *key, uint64_t value)
{
    trk_buf_u64(trk_json_item(json, key), value);
}

void trk_json_index(trk_json *json, const char *key, uint32_t index)
{
    if (index == TRK_NONE)
        trk_json_text(json, key, NULL);
    else
        trk_json_u64(json, key, index);
}

void trk_json_double(trk_json *json, const char *key, double value)
{
    char *at = trk_buf_room(trk_json_item(json, key), TRK_NUMBER_MAX);

    if (!isfinite(value))
        trk_buf_text(json->out, "null");
    else if (at)
        trk_buf_commit(json->out, trk_put_double(at, value));
}
