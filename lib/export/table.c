#include "lib/export/table.h"

#include <math.h>

#include "lib/base/utf8.h"

static uint32_t keep_text(trk_rows *rows, const char *text)
{
    uint32_t number = trk_intern_add(&rows->texts, text, strlen(text));

    rows->failed |= number == TRK_NONE;
    return number;
}

void trk_rows_column(trk_rows *rows, const char *name, trk_column_type type, unsigned width)
{
    trk_column column = { trk_arena_string(&rows->names, name), type, width };

    rows->failed = rows->failed || !column.name || !trk_vec_push(&rows->columns, column);
}

static void add_cell(trk_rows *rows, trk_table_cell cell)
{
    rows->failed = rows->failed || !trk_vec_push(&rows->cells, cell);
}

void trk_rows_text(trk_rows *rows, const char *text)
{
    add_cell(rows, text ? trk_cell_of(TRK_COLUMN_TEXT, keep_text(rows, text)) : TRK_MISSING_CELL);
}

void trk_rows_unsigned(trk_rows *rows, uint64_t value)
{
    add_cell(rows, trk_cell_of(TRK_COLUMN_UNSIGNED, value));
}

void trk_rows_signed(trk_rows *rows, int64_t value)
{
    add_cell(rows, trk_cell_of(TRK_COLUMN_SIGNED, (uint64_t)value));
}

void trk_rows_real(trk_rows *rows, double value)
{
    add_cell(rows, isfinite(value) ? trk_cell_of(TRK_COLUMN_REAL, trk_double_to_bits(value))
                                   : TRK_MISSING_CELL);
}

void trk_rows_time(trk_rows *rows, trk_i128 ticks, uint64_t resolution)
{
    trk_rows_real(rows, (double)ticks / (double)resolution);
}

void trk_rows_missing(trk_rows *rows)
{
    add_cell(rows, TRK_MISSING_CELL);
}

void trk_rows_free(trk_rows *rows)
{
    trk_vec_free(&rows->columns);
    trk_vec_free(&rows->cells);
    trk_intern_free(&rows->texts);
    trk_arena_free(&rows->names);
}

bool trk_rows_spell(trk_rows *rows, trk_cell_speller *spell)
{
    trk_intern raw = rows->texts;
    uint32_t *numbers = trk_nones(raw.keys.count);
    trk_buf text = { 0 };

    rows->texts = (trk_intern){ 0 };
    for (size_t i = 0; numbers && i < raw.keys.count; i++) {
        text.len = 0;
        spell(&text, raw.keys.items[i].bytes);
        numbers[i] = keep_text(rows, trk_buf_string(&text));
    }
    rows->failed |= !numbers || text.failed;
    for (size_t i = 0; numbers && !rows->failed && i < rows->cells.count; i++) {
        trk_table_cell *cell = &rows->cells.items[i];
        if (cell->type == TRK_COLUMN_TEXT && !cell->missing)
            cell->bits = numbers[cell->bits];
    }
    trk_intern_free(&raw);
    trk_buf_free(&text);
    free(numbers);
    return !rows->failed;
}

static void add_number(trk_buf *out, trk_table_cell cell)
{
    char *at = trk_buf_room(out, TRK_NUMBER_MAX);

    if (at)
        trk_buf_commit(out, trk_put_cell_number(at, cell));
}

void trk_json_rows(trk_json *json, const char *key, const trk_rows *rows)
{
    trk_json_open(json, key, '[');
    for (size_t row = 0; row < trk_rows_count(rows); row++) {
        trk_json_open(json, NULL, '{');
        for (size_t i = 0; i < rows->columns.count; i++) {
            const trk_column *column = &rows->columns.items[i];
            trk_table_cell cell = trk_rows_cell(rows, row, i);
            /* A column may be named after a counter, so its key needs escapes. */
            trk_json_text(json, NULL, column->name);
            trk_buf_text(json->out, json->line_levels ? ": " : ":");
            if (cell.type == TRK_COLUMN_TEXT)
                trk_json_string(json->out, cell.missing ? NULL : trk_rows_cell_text(rows, cell));
            else
                add_number(json->out, cell);
        }
        trk_json_close(json, '}');
    }
    trk_json_close(json, ']');
    json->out->failed |= rows->failed;
}

static void encode_json(trk_rows *rows, trk_buf *out)
{
    if (trk_rows_spell(rows, trk_buf_valid))
        trk_json_rows(&(trk_json){ .out = out, .line_levels = 1 }, NULL, rows);
    trk_buf_char(out, '\n');
}

/* Line 0 is the header. Returns the number of characters that the text now has. */
static size_t spell_cell(const trk_rows *rows, size_t line, size_t i, trk_buf *text)
{
    const trk_column *column = &rows->columns.items[i];
    trk_table_cell cell = line ? trk_rows_cell(rows, line - 1, i) : (trk_table_cell){ 0 };
    double real = trk_bits_to_double(cell.bits);
    size_t characters = 0;

    text->len = 0;
    if (line == 0)
        trk_buf_tame(text, column->name);
    else if (cell.missing)
        trk_buf_char(text, '-');
    else if (cell.type == TRK_COLUMN_TEXT)
        trk_buf_text(text, trk_rows_cell_text(rows, cell));
    else if (cell.type != TRK_COLUMN_REAL)
        add_number(text, cell);
    else if (column->type == TRK_COLUMN_SECONDS)
        trk_buf_printf(text, "%.9f", real);
    else if (column->type == TRK_COLUMN_PERCENT)
        trk_buf_printf(text, "%.1f%%", real);
    else
        trk_buf_printf(text, fabs(real) < 1e5 || fabs(real) >= 1e20 ? "%g" : "%.0f", real);
    for (size_t at = 0; at < text->len; at++)
        characters += (text->data[at] & 0xc0) != 0x80;
    return characters;
}

/* Numbers stand at the right of their column, and texts at the left, after one more blank. */
static void encode_text(trk_rows *rows, trk_buf *out)
{
    size_t lines = trk_rows_count(rows) + 1, columns = rows->columns.count;
    size_t *widths =
        trk_rows_spell(rows, trk_buf_tame) ? trk_zeroed(columns, sizeof *widths) : NULL;
    trk_buf text = { 0 };

    for (size_t i = 0; widths && i < columns; i++) {
        widths[i] = rows->columns.items[i].width;
        for (size_t line = 0; line < lines; line++) {
            size_t width = spell_cell(rows, line, i, &text);
            widths[i] = TRK_MAX(widths[i], width);
        }
    }
    for (size_t line = 0; widths && line < lines; line++) {
        for (size_t i = 0, blanks = 0; i < columns; i++) {
            bool left = rows->columns.items[i].type == TRK_COLUMN_TEXT;
            size_t room = widths[i] - spell_cell(rows, line, i, &text);
            blanks += left ? i > 0 : room;
            trk_buf_printf(out, "%*s%s", (int)blanks, "", trk_buf_string(&text));
            blanks = 1 + (left ? room : 0);
        }
        trk_buf_char(out, '\n');
    }
    out->failed |= !widths || text.failed;
    trk_buf_free(&text);
    free(widths);
}

const trk_table_format trk_table_as_text = { "text", ".txt", false, encode_text };
const trk_table_format trk_table_as_json = { "json", ".json", false, encode_json };
