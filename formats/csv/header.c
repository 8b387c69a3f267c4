/* Finding the header of a table, and which of its columns has which role. */
#include "formats/csv/table.h"

#include <ctype.h>

#include "lib/base/utf8.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* In lower case, without blanks and punctuation. */
static const struct {
    const char *title;
    int role, exponent;
} titles[] = {
    { "timestampns", TRK_CSV_TIME, 0 },
    { "timestampus", TRK_CSV_TIME, 3 },
    { "timestamp\u00b5s", TRK_CSV_TIME, 3 },
    { "timestamp\u03bcs", TRK_CSV_TIME, 3 },
    { "timestampms", TRK_CSV_TIME, 6 },
    { "timestamp(s", TRK_CSV_TIME, 9 },
    { "eventtype", TRK_CSV_TYPE, 0 },
    { "name", TRK_CSV_NAME, 0 },
    { "process", TRK_CSV_PROCESS, 0 },
    { "thread", TRK_CSV_THREAD, 0 },
    { "locationtype", TRK_CSV_LOCATION_TYPE, 0 },
};

static const char *skip_punctuation(const char *at)
{
    for (;;) {
        if (*at && strchr(" \t\r\n_-()[]#", *at))
            at++;
        else if (strncmp(at, NO_BREAK_SPACE, 2) == 0)
            at += 2;
        else if (strncmp(at, BYTE_ORDER_MARK, 3) == 0)
            at += 3;
        else
            return at;
    }
}

/* A parenthesis in the title demands punctuation, so that "Timestamps" has no unit. */
static bool has_title(const char *cell, const char *title)
{
    for (; *title; title++) {
        const char *next = skip_punctuation(cell);
        if (*title == '(' ? next == cell : tolower((unsigned char)*next) != (unsigned char)*title)
            return false;
        cell = next + (*title != '(');
    }
    return !*skip_punctuation(cell);
}

trk_csv_header trk_csv_as_header(const trk_csv_row *row)
{
    trk_csv_header header = { .repeated = SIZE_MAX };

    for (size_t role = 0; role < TRK_CSV_ROLES; role++)
        header.columns[role] = SIZE_MAX;
    for (size_t column = 0; column < row->filled; column++) {
        for (size_t i = 0; i < TRK_COUNT(titles); i++) {
            if (!has_title(trk_csv_cell(row, column), titles[i].title))
                continue;
            size_t *chosen = &header.columns[titles[i].role];
            /* Of two columns of time the finer is meant: Pipit's, beside one that a user added. */
            bool other_unit =
                titles[i].role == TRK_CSV_TIME && titles[i].exponent != header.exponent;
            if (*chosen != SIZE_MAX && !other_unit) {
                header.repeated = column;
            } else if (*chosen == SIZE_MAX || titles[i].exponent < header.exponent) {
                header.known += *chosen == SIZE_MAX;
                header.exponent =
                    titles[i].role == TRK_CSV_TIME ? titles[i].exponent : header.exponent;
                *chosen = column;
            }
        }
    }
    return header;
}

trk_csv_header trk_csv_find_header(const char *bytes, size_t size)
{
    trk_csv_row row = { 0 };
    trk_csv_header best = trk_csv_as_header(&row);
    size_t offset = trk_bom_length(bytes, size);

    /* An archive may have such a table inside. */
    size = strnlen(bytes, size);
    for (uint64_t line = 1; offset < size && trk_csv_missing_column(&best); line++) {
        for (const char *separator = ",;\t|"; *separator; separator++) {
            if (trk_csv_split(&row, bytes + offset, size - offset, *separator) > TRK_CSV_OPEN_ROW)
                continue;
            trk_csv_header header = trk_csv_as_header(&row);
            header.offset = offset;
            header.line = line;
            header.separator = *separator;
            if (header.known > best.known)
                best = header;
        }
        while (offset < size && bytes[offset] != '\n' && bytes[offset] != '\r')
            offset++;
        offset += offset + 1 < size && memcmp(bytes + offset, "\r\n", 2) == 0 ? 2 : 1;
    }
    trk_csv_row_free(&row);
    return best;
}

const char *trk_csv_missing_column(const trk_csv_header *header)
{
    static const char *const necessary[] = { "Timestamp (ns)", "Event Type", "Name", "Process" };

    for (size_t role = 0; role < TRK_COUNT(necessary); role++)
        if (header->columns[role] == SIZE_MAX)
            return necessary[role];
    return NULL;
}
