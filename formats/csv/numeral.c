/* Numbers as spreadsheets spell them: with a decimal point or comma, and perhaps in groups. */
#include "formats/csv/table.h"

#define DIGITS "0123456789"

/* Besides the mark that is not the decimal one, spaces and apostrophes set off groups of digits. */
#define SPACING " '\u00a0\u202f\u2019"

static bool read_whole(const char *text, trk_decimal *value)
{
    return trk_parse_decimal(&text, value) && !*text;
}

bool trk_csv_numeral(const char *text, char mark, trk_decimal *value)
{
    char plain[128];
    const char other = mark == '.' ? ',' : '.';

    text += *text == '+';
    if (mark == '.' && read_whole(text, value))
        return true;
    if (strlen(text) >= sizeof plain)
        return false;

    size_t len = strspn(text, DIGITS);
    bool grouped = len >= 1 && len <= 3 && *text != '0', marked = text[len] == other;
    memcpy(plain, text, len);
    for (text += len; grouped; len += 3, text += 3) {
        size_t gap = marked ? *text == other : strspn(text, SPACING);
        if (gap == 0 || strspn(text + gap, DIGITS) != 3)
            break;
        memcpy(plain + len, text += gap, 3);
    }
    memcpy(plain + len, text, strlen(text) + 1);
    if (*text == mark)
        plain[len] = '.';
    return *text != other && read_whole(plain, value);
}

char trk_csv_decimal_mark(const char *text)
{
    trk_decimal value;
    bool point = trk_csv_numeral(text, '.', &value), comma = trk_csv_numeral(text, ',', &value);

    return (char)(point == comma ? 0 : point ? '.' : ',');
}
