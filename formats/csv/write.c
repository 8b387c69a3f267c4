/* The tables of a trace and of a report. */
#include "formats/csv/csv.h"
#include "lib/base/utf8.h"

static void spell_text(trk_buf *out, const char *text)
{
    bool quoted =
        strpbrk(text, ",\"\r\n;\t") || *text == ' ' || (*text && text[strlen(text) - 1] == ' ');

    trk_buf_text(out, quoted ? "\"" : "");
    if (trk_csv_is_formula(text))
        trk_buf_char(out, '\'');
    while (*text) {
        if (*text == '"')
            trk_buf_char(out, '"');
        text += trk_buf_valid_char(out, text);
    }
    trk_buf_text(out, quoted ? "\"" : "");
}

static void put_header(const trk_rows *rows, trk_buf *out)
{
    for (size_t i = 0; i < rows->columns.count; i++) {
        spell_text(out, rows->columns.items[i].name);
        trk_buf_char(out, i + 1 < rows->columns.count ? ',' : '\n');
    }
}

/* Threads, depths and many ranks are this short. */
static inline char *put_number(char *at, trk_table_cell cell)
{
    if (cell.type != TRK_COLUMN_UNSIGNED || cell.bits >= 100)
        return trk_put_cell_number(at, cell);

    unsigned tens = (unsigned)cell.bits / 10;
    *at = (char)('0' + tens);
    at += tens > 0;
    *at = (char)('0' + (unsigned)cell.bits - 10 * tens);
    return at + 1;
}

/* An interned text fills whole words, and a short one needs no more room than a number. */
static inline char *put_short_text(char *at, trk_interned text)
{
    for (size_t done = 0; done < text.len; done += 8)
        memcpy(at + done, text.bytes + done, 8);
    return at + text.len;
}

/* The texts are spelled already. */
static void put_rows(void *self, const trk_rows *rows, bool last)
{
    trk_buf *out = self;
    const trk_interned *texts = rows->texts.keys.items;
    size_t columns = rows->columns.count, room = columns * (TRK_NUMBER_MAX + 1);

    (void)last;
    for (size_t first = 0; first < rows->cells.count; first += columns) {
        const trk_table_cell *row = rows->cells.items + first;
        char *at = trk_buf_room(out, room);
        if (!at)
            return;
        for (const trk_table_cell *cell = row; cell < row + columns; cell++) {
            if (cell->type != TRK_COLUMN_TEXT) {
                at = put_number(at, *cell);
            } else if (!cell->missing && texts[cell->bits].len <= TRK_NUMBER_MAX) {
                at = put_short_text(at, texts[cell->bits]);
            } else if (!cell->missing) {
                trk_buf_commit(out, at);
                trk_buf_add(out, texts[cell->bits].bytes, texts[cell->bits].len);
                at = trk_buf_room(out, room);
                if (!at)
                    return;
            }
            *at++ = ',';
        }
        at[-1] = '\n';
        trk_buf_commit(out, at);
    }
}

static void encode_report(trk_rows *rows, trk_buf *out)
{
    put_header(rows, out);
    if (trk_rows_spell(rows, spell_text))
        put_rows(out, rows, true);
}

const trk_table_format trk_table_as_csv = { "csv", ".csv", false, encode_report };

static trk_status encode_head(void *self, trk_buf *out, trk_error *err)
{
    (void)err;
    put_header(&((trk_trace_table *)self)->header, out);
    return TRK_OK;
}

static trk_status encode_batch(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    return trk_trace_table_rows(self, batch, put_rows, out, err);
}

static trk_status count_batch(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    (void)out, (void)err;
    trk_trace_table_count(self, batch);
    return TRK_OK;
}

trk_status trk_csv_write(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    static const trk_encoder encoder = { .head = encode_head,
                                         .batch = encode_batch,
                                         .in_turn = count_batch };
    trk_trace_table table;
    trk_status st = trk_trace_table_open(&table, pipeline, spell_text, err);

    if (st == TRK_OK)
        st = trk_pipeline_encode(pipeline, &encoder, &table, out, err);
    trk_trace_table_close(&table);
    return st;
}
