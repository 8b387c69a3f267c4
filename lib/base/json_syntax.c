/* Each skip_ function returns the end of what starts at its argument, or NULL if that is wrong. */
#include "lib/base/json_syntax.h"

#include <string.h>

#include "lib/base/utf8.h"

static const char *skip_digits(const char *at)
{
    size_t count = strspn(at, "0123456789");

    return count ? at + count : NULL;
}

static const char *skip_number(const char *at)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : skip_digits(at);
    if (at && *at == '.')
        at = skip_digits(at + 1);
    if (at && (*at == 'e' || *at == 'E'))
        at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

static const char *skip_string(const char *at)
{
    if (*at++ != '"')
        return NULL;
    while (*at != '"') {
        size_t length = (uint8_t)*at < ' ' ? 0 : trk_utf8_length(at);
        if (*at == '\\' && at[1] == 'u')
            length = strspn(at + 2, "0123456789abcdefABCDEF") >= 4 ? 6 : 0;
        else if (*at == '\\')
            length = at[1] && strchr("\"\\/bfnrt", at[1]) ? 2 : 0;
        if (!length)
            return NULL;
        at += length;
    }
    return at + 1;
}

static const char *skip_scalar(const char *at)
{
    static const char *const words[] = { "true", "false", "null" };

    for (size_t i = 0; i < TRK_COUNT(words); i++)
        if (strncmp(at, words[i], strlen(words[i])) == 0)
            return at + strlen(words[i]);
    return *at == '"' ? skip_string(at) : skip_number(at);
}

bool trk_is_compact_json(const char *text)
{
    char closers[TRK_JSON_MOST_DEPTH];
    size_t depth = 0;

    for (const char *at = text;; at++) {
        if (depth && closers[depth - 1] == '}' && (!(at = skip_string(at)) || *at++ != ':'))
            return false;
        if (*at == '[' || *at == '{') {
            if (depth == TRK_JSON_MOST_DEPTH)
                return false;
            closers[depth++] = *at == '[' ? ']' : '}';
            if (at[1] != closers[depth - 1])
                continue;
            at++;
        } else if (!(at = skip_scalar(at))) {
            return false;
        }
        for (; depth && *at == closers[depth - 1]; depth--)
            at++;
        if (!depth || *at != ',')
            return !depth && !*at;
    }
}
