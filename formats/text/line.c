#include "formats/text/line.h"

#include <ctype.h>

#include "lib/base/utf8.h"

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && is_blank(*at))
        at++;
    return at;
}

static trk_substr without_blanks(const char *at, const char *end)
{
    while (end > at && is_blank(end[-1]))
        end--;
    return trk_substr_between(skip_blanks(at, end), end);
}

trk_substr trk_text_trim(trk_substr line)
{
    const char *end = trk_substr_end(line);

    line.at += trk_bom_length(line.at, line.len);
    while (end > line.at && (end[-1] == '\n' || end[-1] == '\r' || is_blank(end[-1])))
        end--;
    return trk_substr_between(line.at, end);
}

trk_substr trk_text_word(trk_substr *rest)
{
    const char *start = rest->at, *end = trk_substr_end(*rest);

    while (start < end && (is_blank(*start) || *start == '"'))
        start++;

    const char *at = start;
    while (at < end && !is_blank(*at))
        at++;
    *rest = trk_substr_between(at, end);
    return trk_substr_between(start, at - (at > start && at[-1] == '"'));
}

/* The '=' after a key of one word at `at`, or NULL. */
static const char *word_key_end(const char *at, const char *end)
{
    const char *start = at;

    while (at < end && !is_blank(*at) && *at != '=' && *at != '(')
        at++;
    at = skip_blanks(at, end);
    return at > start && at < end && *at == '=' ? at : NULL;
}

/* For a line that starts with '#' and an unknown word. It is no comment if it seems to hold data.
 */
static unsigned classify_unknown(trk_substr rest)
{
    const char *end = trk_substr_end(rest);
    uint64_t location;

    if (word_key_end(skip_blanks(rest.at, end), end))
        return TRK_LINE_UNKNOWN;
    /* A spreadsheet has put "#VALUE!" or the like in place of a time. */
    if (trk_substr_number(trk_text_word(&rest), &location) &&
        trk_text_event_kind(trk_text_word(&rest)) != TRK_EV_COUNT)
        return TRK_LINE_EVENT;
    return TRK_LINE_COMMENT;
}

unsigned trk_text_classify(trk_substr *rest, trk_substr *word)
{
    static const char *const others[] = { "tracekit", "clock", "string", "events", "eof" };

    *word = trk_text_word(rest);
    if (word->len == 0 || word->at[0] != '#')
        return word->len ? TRK_LINE_EVENT : TRK_LINE_COMMENT;

    trk_substr name = { word->at + 1, word->len - 1 };
    for (unsigned kind = 0; kind < TRK_LINE_UNKNOWN; kind++)
        if (trk_substr_is(name, kind < TRK_DEF_COUNT ? trk_def_schema[kind].name
                                                     : others[kind - TRK_DEF_COUNT]))
            return kind;

    return name.len && isalpha((unsigned char)name.at[0]) ? classify_unknown(*rest)
                                                          : TRK_LINE_COMMENT;
}

trk_event_kind trk_text_event_kind(trk_substr name)
{
    return trk_kind_named(trk_event_schema, TRK_EV_COUNT, name);
}

static bool starts_comment(const char *at, const char *end)
{
    return *at == '#' && (at + 1 == end || at[1] == ' ');
}

/* Where a value ends on a line without tabs: before the next key or comment. */
static const char *spaced_value_end(const char *at, const char *end)
{
    for (; at + 1 < end; at++)
        if (*at == ' ' && at[1] != ' ' &&
            (word_key_end(at + 1, end) || starts_comment(at + 1, end)))
            return at;
    return end;
}

/* Takes the quoted text at the start of rest, where two quotes stand for one. */
static trk_status unquote(trk_buf *store, trk_substr *rest, trk_substr *text, trk_error *err)
{
    const char *at = rest->at + 1, *end = trk_substr_end(*rest);
    char *start = store->data + store->len, *to = start;

    for (; at < end && (*at != '"' || (at + 1 < end && at[1] == '"')); at++) {
        *to++ = *at;
        at += *at == '"';
    }
    if (at == end || (at + 1 < end && !is_blank(at[1])))
        return trk_fail(err, TRK_E_CORRUPT,
                        "the quote that opens %.*s does not close at the end of the field; "
                        "write \\x22 for one that belongs to a name",
                        TRK_SUBSTR_ARGS(*rest));
    *text = trk_substr_between(start, to);
    *rest = trk_substr_between(at + 1, end);
    *to++ = '\0';
    trk_buf_commit(store, to);
    return TRK_OK;
}

static trk_text_field split_cell(const char *at, const char *end, const char *equals)
{
    if (!equals)
        return (trk_text_field){ .value = without_blanks(at, end) };
    return (trk_text_field){ without_blanks(at, equals), without_blanks(equals + 1, end) };
}

/* Takes the field at the start of rest. */
static trk_status take_field(trk_buf *store, trk_substr *rest, bool tabs, trk_text_field *field,
                             trk_error *err)
{
    const char *at = rest->at, *end = trk_substr_end(*rest), *equals = NULL, *stop = at;

    if (*at == '"') {
        trk_substr cell;
        TRK_TRY(unquote(store, rest, &cell, err));
        *field = split_cell(cell.at, trk_substr_end(cell), memchr(cell.at, '=', cell.len));
        return TRK_OK;
    }
    if (tabs) {
        for (; stop < end && *stop != '\t'; stop++)
            if (*stop == '=' && !equals)
                equals = stop;
    } else {
        equals = word_key_end(at, end);
        stop = spaced_value_end(equals ? equals : at, end);
    }
    *field = split_cell(at, stop, equals);

    bool quoted = field->value.len && field->value.at[0] == '"';
    *rest = trk_substr_between(quoted ? field->value.at : stop, end);
    return quoted ? unquote(store, rest, &field->value, err) : TRK_OK;
}

trk_status trk_text_split(trk_text_fields *fields, trk_substr rest, trk_error *err)
{
    const char *end = trk_substr_end(rest);
    bool tabs = rest.len && (rest.at[0] == '\t' || memchr(rest.at, '\t', rest.len));

    fields->count = fields->unquoted.len = 0;
    /* Unquoted text is shorter than quoted, so it never has to move. */
    if (!trk_buf_room(&fields->unquoted, rest.len))
        return trk_fail_memory(err);
    for (;;) {
        trk_text_field field;
        rest = trk_substr_between(skip_blanks(rest.at, end), end);
        if (rest.len == 0 || starts_comment(rest.at, end))
            return TRK_OK;
        TRK_TRY(take_field(&fields->unquoted, &rest, tabs, &field, err));
        if ((field.key.at || field.value.len) && !trk_vec_push(fields, field))
            return trk_fail_memory(err);
    }
}

trk_substr trk_text_take(trk_text_fields *fields, const char *key)
{
    for (size_t i = 0; i < fields->count; i++) {
        trk_text_field field = fields->items[i];
        if (trk_substr_is(field.key, key)) {
            memmove(fields->items + i, fields->items + i + 1, (--fields->count - i) * sizeof field);
            return field.value;
        }
    }
    return (trk_substr){ NULL, 0 };
}
