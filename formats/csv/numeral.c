#include "formats/csv/numeral.h"

#include <string.h>

#define DIGITS "0123456789"

/* The length of the separator of thousands at the start of the text, or 0. */
static size_t group_separator(const char *text, char mark)
{
    static const char *const separators[] = { ".", ",", " ", "'", "\u00a0", "\u202f", "\u2019" };

    for (size_t i = 0; i < TRK_COUNT(separators) && *text && *text != mark; i++) {
        size_t len = strlen(separators[i]);
        if (strncmp(text, separators[i], len) == 0 && strspn(text + len, DIGITS) == 3)
            return len;
    }
    return 0;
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

    size_t lead = strspn(text, DIGITS);
    bool grouped = lead >= 1 && lead <= 3 && *text != '0';
    for (; *text; text++) {
        text += grouped ? group_separator(text, mark) : 0;
        if (*text == '.' && mark != '.')
            return false;
        grouped &= *text >= '0' && *text <= '9';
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
