/* Writing JSON. A writer adds the commas, keys and line breaks between the values.
 *
 * Each function takes the value's key, or NULL for an item of an array and for the outermost value.
 * A key needs no escapes. Running out of memory sticks to the buffer. */
#ifndef TRK_BASE_JSON_H
#define TRK_BASE_JSON_H

#include "lib/base/buf.h"

/* Set `out` and, if wanted, `line_levels`. The buffer may be emptied at any time. */
typedef struct {
    trk_buf *out;
    /* With 0 there are no blanks at all. Otherwise each item has an indented line of its own in so
     * many outer levels, and in the deeper ones a blank follows each comma. */
    unsigned line_levels;
    unsigned depth;
    bool needs_comma;
} trk_json;

/* Adds text in quotes, or null for NULL. A byte that is not valid UTF-8 becomes U+FFFD. */
void trk_json_string(trk_buf *buf, const char *text);

/* For the functions below: adds the line break or the blank before an item. */
void trk_json_indent(const trk_json *json);

/* Starts an item, and returns the buffer to which the caller adds its value. */
static TRK_ALWAYS_INLINE trk_buf *trk_json_item(trk_json *json, const char *key)
{
    trk_buf *out = json->out;

    if (json->needs_comma)
        trk_buf_char(out, ',');
    if (json->line_levels)
        trk_json_indent(json);
    json->needs_comma = true;

    size_t len = key ? strlen(key) : 0;
    char *at = key ? trk_buf_room(out, len + 4) : NULL;
    if (at) {
        *at = '"';
        memcpy(at + 1, key, len); /* NOLINT(bugprone-not-null-terminated-result) */
        memcpy(at + 1 + len, "\": ", 4);
        out->len += len + (json->line_levels ? 4 : 3);
    }
    return out;
}

/* The bracket is that of an object or an array. */
static TRK_ALWAYS_INLINE void trk_json_open(trk_json *json, const char *key, char bracket)
{
    trk_buf_char(trk_json_item(json, key), bracket);
    json->depth++;
    json->needs_comma = false;
}

static inline void trk_json_close(trk_json *json, char bracket)
{
    if (json->line_levels && json->depth <= json->line_levels)
        trk_buf_printf(json->out, "\n%*s", 2 * (int)(json->depth - 1), "");
    trk_buf_char(json->out, bracket);
    json->depth--;
    json->needs_comma = true;
}

void trk_json_text(trk_json *json, const char *key, const char *text); /* null for NULL */
void trk_json_textf(trk_json *json, const char *key, const char *format, ...) TRK_PRINTF(3, 4);
void trk_json_bool(trk_json *json, const char *key, bool value);
void trk_json_u64(trk_json *json, const char *key, uint64_t value);
void trk_json_index(trk_json *json, const char *key, uint32_t index); /* null for TRK_NONE */

/* A number that reads back the same, or null if it is not finite. */
void trk_json_double(trk_json *json, const char *key, double value);

#endif
