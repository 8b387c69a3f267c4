#include "formats/text/syntax.h"

#include <ctype.h>

#include "lib/base/utf8.h"

/* The characters with an escape of one letter, and those letters. */
static const char special[] = "\\\t\n\r", letters[] = "\\tnr";

/* Whether a printable character would mean something else at this place in a name. */
static bool is_syntax(const char *name, const char *at, const char *type_colon, bool as_key)
{
    bool first = at == name, last = at[1] == '\0';

    switch (*at) {
    case '\\':
        return true;
    case ' ':
        return first || last;
    case '"':
        return first;
    case '-':
        return first && last;
    case '@':
        return as_key && first;
    case '#':
        return as_key && first && at[1] == ' ';
    default:
        return as_key && (*at == '=' || at == type_colon);
    }
}

void trk_text_escape(trk_buf *out, const char *name, bool as_key)
{
    trk_substr untyped = trk_substr_of(name);

    trk_split_type(&untyped);
    for (const char *at = name; *at;) {
        size_t length = trk_utf8_printable(at);
        if (length && !is_syntax(name, at, trk_substr_end(untyped), as_key)) {
            trk_buf_add(out, at, length);
            at += length;
            continue;
        }
        const char *known = strchr(special, *at);
        if (known)
            trk_buf_printf(out, "\\%c", letters[known - special]);
        else
            trk_buf_printf(out, "\\x%02x", (unsigned char)*at);
        at++;
    }
}

/* The byte that starts at *at, which moves past it. A backslash that starts no escape is itself. */
static char unescape_byte(const char **at, const char *end)
{
    const char *text = (*at)++;

    if (*text != '\\' || end - text < 2)
        return *text;

    const char *known = memchr(letters, text[1], sizeof letters - 1);
    if (known) {
        *at = text + 2;
        return special[known - letters];
    }
    if (end - text < 4 || text[1] != 'x' || !isxdigit((unsigned char)text[2]) ||
        !isxdigit((unsigned char)text[3]))
        return *text;
    *at = text + 4;
    return (char)strtoul((const char[]){ text[2], text[3], '\0' }, NULL, 16);
}

trk_status trk_text_unescape(trk_buf *out, trk_substr text, trk_error *err)
{
    out->len = 0;

    char *to = trk_buf_room(out, text.len + 1);
    if (!to)
        return trk_fail_memory(err);
    for (const char *at = text.at, *end = trk_substr_end(text); at < end; to++) {
        *to = unescape_byte(&at, end);
        if (*to == '\0')
            return trk_fail(err, TRK_E_CORRUPT, "'%.*s' holds a zero byte", TRK_SUBSTR_ARGS(text));
    }
    *to = '\0';
    trk_buf_commit(out, to);
    return TRK_OK;
}

uint64_t trk_text_split_id(trk_substr *label)
{
    trk_substr digits = trk_substr_after_last(*label, '#');
    uint64_t id;

    if (!digits.at || !trk_substr_number(digits, &id) || id > UINT32_MAX)
        return TRK_NO_ID;

    size_t stem = label->len - digits.len - 1;
    /* As in "Thread #1". A blank at the end of a name is always escaped. */
    if (stem > 0 && label->at[stem - 1] == ' ')
        return TRK_NO_ID;
    label->len = stem;
    return id;
}
