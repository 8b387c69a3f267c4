/* Cells, and the table of a report. */
#include "formats/csv/csv.h"
#include "lib/base/utf8.h"
#include "lib/export/table.h"

void trk_csv_put_text(trk_buf *out, const char *text)
{
    bool quoted =
        strpbrk(text, ",\"\r\n;\t") || *text == ' ' || (*text && text[strlen(text) - 1] == ' ');

    trk_buf_text(out, quoted ? "\"" : "");
    if (trk_csv_is_formula(text))
        trk_buf_char(out, '\'');
    while (*text) {
        size_t length = trk_utf8_length(text);
        if (*text == '"')
            trk_buf_char(out, '"');
        if (length)
            trk_buf_add(out, text, length);
        else
            trk_buf_text(out, "\ufffd");
        text += TRK_MAX(length, 1);
    }
    trk_buf_text(out, quoted ? "\"" : "");
}

static void encode(const trk_rows *rows, trk_buf *out)
{
    size_t columns = rows->columns.count;

    for (size_t i = 0; i < columns; i++) {
        trk_csv_put_text(out, rows->columns.items[i].name);
        trk_buf_char(out, i + 1 < columns ? ',' : '\n');
    }
    for (size_t row = 0; row < trk_rows_count(rows); row++) {
        for (size_t i = 0; i < columns; i++) {
            trk_column_type type = rows->columns.items[i].type;
            trk_table_cell cell = trk_rows_cell(rows, row, i);
            if (!cell.missing && type == TRK_COLUMN_TEXT)
                trk_csv_put_text(out, trk_rows_cell_text(rows, cell));
            else if (!cell.missing)
                trk_buf_cell_number(out, type, cell.bits);
            trk_buf_char(out, i + 1 < columns ? ',' : '\n');
        }
    }
}

const trk_table_format trk_table_as_csv = { "csv", ".csv", false, encode };
