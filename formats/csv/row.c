#include "formats/csv/row.h"

typedef struct {
    const char *at, *end;
    char separator;
} scanner;

static bool is_blank(const scanner *s, char c)
{
    return c == ' ' || (c == '\t' && s->separator != '\t');
}

static void skip_blanks(scanner *s)
{
    while (s->at < s->end && is_blank(s, *s->at))
        s->at++;
}

static bool at_end_of_cell(const scanner *s)
{
    return s->at == s->end || *s->at == s->separator || *s->at == '\n' || *s->at == '\r';
}

static void take_bare(scanner *s, trk_csv_row *row)
{
    const char *first = s->at;

    while (!at_end_of_cell(s))
        s->at++;

    size_t len = (size_t)(s->at - first);
    while (len && is_blank(s, first[len - 1]))
        len--;
    trk_buf_add(&row->text, first, len);
}

/* False if the closing quote is missing. */
static bool take_quoted(scanner *s, trk_csv_row *row)
{
    for (s->at++; s->at < s->end; s->at++) {
        if (*s->at == '"' && (++s->at == s->end || *s->at != '"'))
            return true;
        row->lines += *s->at == '\n';
        trk_buf_char(&row->text, *s->at);
    }
    return false;
}

trk_csv_shape trk_csv_split(trk_csv_row *row, const char *bytes, size_t size, char separator)
{
    scanner s = { bytes, bytes + size, separator };

    row->text.len = row->starts.count = row->filled = 0;
    row->lines = 1;
    for (;; s.at++) {
        size_t start = row->text.len;
        skip_blanks(&s);
        if (s.at == s.end || *s.at != '"')
            take_bare(&s, row);
        else if (!take_quoted(&s, row))
            return TRK_CSV_OPEN_QUOTE;
        skip_blanks(&s);
        if (!at_end_of_cell(&s))
            return TRK_CSV_AFTER_QUOTE;
        trk_buf_char(&row->text, '\0');
        row->text.failed |= !trk_vec_push(&row->starts, start);
        if (row->text.len > start + 1 && !row->text.failed)
            row->filled = row->starts.count;
        if (s.at == s.end || *s.at != separator)
            break;
    }

    s.at += s.at < s.end && *s.at == '\r';
    bool open = s.at == s.end;
    row->size = (size_t)(s.at - bytes) + (!open && *s.at == '\n');
    return open ? TRK_CSV_OPEN_ROW : TRK_CSV_WHOLE;
}

void trk_csv_row_free(trk_csv_row *row)
{
    trk_buf_free(&row->text);
    trk_vec_free(&row->starts);
}
