#include "formats/csv/numeral.h"

#include <string.h>

#define DIGITS "0123456789"

/* The separator of thousands that follows the first digits, or NULL. */
static const char *group_separator(const char *text, char mark)
{
    static const char *const separators[] = { ".", ",", " ", "'", "\u00a0", "\u202f", "\u2019" };
    size_t lead = strspn(text, DIGITS);

    if (lead < 1 || lead > 3 || *text == '0' || text[lead] == mark)
        return NULL;
    for (size_t i = 0; i < TRK_COUNT(separators); i++)
        if (strncmp(text + lead, separators[i], strlen(separators[i])) == 0)
            return separators[i];
    return NULL;
}

static bool read_whole(const char *text, trk_decimal *value)
{
    return trk_parse_decimal(&text, value) && !*text;
}

bool trk_csv_numeral(const char *text, char mark, trk_decimal *value)
{
    char plain[128];
    size_t len = 0;

    text += *text == '+';
    if (mark == '.' && read_whole(text, value))
        return true;
    if (strlen(text) >= sizeof plain)
        return false;

    const char *separator = group_separator(text, mark);
    size_t gap = separator ? strlen(separator) : 0;
    for (; *text; text++) {
        if (gap && strncmp(text, separator, gap) == 0 && strspn(text + gap, DIGITS) == 3)
            text += gap;
        if (*text == '.' && mark != '.')
            return false;
        if (*text == mark)
            gap = 0;
        plain[len++] = (char)(*text == mark ? '.' : *text);
    }
    plain[len] = '\0';
    return read_whole(plain, value);
}

char trk_csv_decimal_mark(const char *text)
{
    trk_decimal value;
    bool point = trk_csv_numeral(text, '.', &value), comma = trk_csv_numeral(text, ',', &value);

    return (char)(point == comma ? 0 : point ? '.' : ',');
}
