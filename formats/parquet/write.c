/* Parquet: a magic number, the row groups, and a footer that describes them. The numbers of fields
 * and values are those of parquet.thrift in the format's specification. */
#include "formats/parquet/group.h"
#include "formats/parquet/thrift.h"
#include "lib/base/utf8.h"
#include "lib/export/trace_table.h"
#include "lib/open/format.h"

#define MAGIC "PAR1"

/* A slab is a row group. That is this many events, or about a third as many calls. */
enum { SLAB = 131072, USUAL_LEVEL = 1 };

enum { INT64 = 2, DOUBLE = 5, BYTE_ARRAY = 6 };
enum { OPTIONAL = 1, AS_UTF8 = 0, AS_UINT64 = 14, ZSTD = 6 };

typedef struct {
    const trk_rows *header;
    uint64_t offset; /* of the next row group */
    uint64_t rows, groups, changed;
    trk_buf described; /* the footer's entries for the row groups so far */
} footer;

static unsigned stored_type(trk_column_type type)
{
    return type == TRK_COLUMN_TEXT ? BYTE_ARRAY : type >= TRK_COLUMN_REAL ? DOUBLE : INT64;
}

static void put_name(trk_thrift *t, unsigned field, const trk_column *column)
{
    trk_buf name = { 0 };

    trk_buf_valid(&name, column->name);
    trk_thrift_text(t, field, trk_buf_string(&name));
    t->out->failed |= name.failed;
    trk_buf_free(&name);
}

static void describe_chunk(trk_thrift *t, const trk_column *column, const trk_parquet_chunk *chunk,
                           uint64_t offset)
{
    bool text = column->type == TRK_COLUMN_TEXT;

    trk_thrift_open(t, TRK_THRIFT_ITEM);
    trk_thrift_i64(t, 2, 0); /* an obsolete offset */
    trk_thrift_open(t, 3);
    trk_thrift_i32(t, 1, stored_type(column->type));
    trk_thrift_list(t, 2, TRK_THRIFT_I32, 2u + text);
    trk_thrift_i32(t, TRK_THRIFT_ITEM, TRK_PARQUET_RLE);
    trk_thrift_i32(t, TRK_THRIFT_ITEM, trk_parquet_encoding(column->type));
    if (text)
        trk_thrift_i32(t, TRK_THRIFT_ITEM, TRK_PARQUET_PLAIN);
    trk_thrift_list(t, 3, TRK_THRIFT_BYTES, 1);
    put_name(t, TRK_THRIFT_ITEM, column);
    trk_thrift_i32(t, 4, ZSTD);
    trk_thrift_i64(t, 5, chunk->rows);
    trk_thrift_i64(t, 6, chunk->size);
    trk_thrift_i64(t, 7, chunk->stored);
    trk_thrift_i64(t, 9, offset + chunk->dictionary_stored);
    if (text)
        trk_thrift_i64(t, 11, offset);
    trk_thrift_open(t, 12); /* statistics */
    trk_thrift_i64(t, 3, chunk->missing);
    if (chunk->bounded) {
        trk_thrift_bytes(t, 5, chunk->bounds[1].bytes, chunk->bounds[1].len);
        trk_thrift_bytes(t, 6, chunk->bounds[0].bytes, chunk->bounds[0].len);
    }
    trk_thrift_close(t);
    trk_thrift_close(t);
    trk_thrift_close(t);
}

/* Moves the chunks that follow a group's pages from `out` to the footer. */
static void describe_group(footer *f, trk_buf *out)
{
    trk_thrift t = { .out = &f->described };
    trk_parquet_chunk chunk = { 0 };
    size_t columns = f->header->columns.count;
    uint64_t size = 0;

    if (out->failed)
        return;
    out->len -= columns * sizeof chunk;
    trk_thrift_open(&t, TRK_THRIFT_ITEM);
    trk_thrift_list(&t, 1, TRK_THRIFT_STRUCT, columns);
    for (size_t i = 0; i < columns; i++) {
        memcpy(&chunk, out->data + out->len + i * sizeof chunk, sizeof chunk);
        describe_chunk(&t, &f->header->columns.items[i], &chunk, f->offset);
        f->offset += chunk.stored;
        f->changed += chunk.changed;
        size += chunk.size;
    }
    trk_thrift_i64(&t, 2, size);
    trk_thrift_i64(&t, 3, chunk.rows);
    trk_thrift_close(&t);
    f->rows += chunk.rows;
    f->groups++;
}

static void put_schema(trk_thrift *t, const trk_rows *header)
{
    trk_thrift_list(t, 2, TRK_THRIFT_STRUCT, header->columns.count + 1);
    trk_thrift_open(t, TRK_THRIFT_ITEM);
    trk_thrift_text(t, 4, "schema");
    trk_thrift_i32(t, 5, header->columns.count);
    trk_thrift_close(t);
    for (size_t i = 0; i < header->columns.count; i++) {
        const trk_column *column = &header->columns.items[i];
        trk_thrift_open(t, TRK_THRIFT_ITEM);
        trk_thrift_i32(t, 1, stored_type(column->type));
        trk_thrift_i32(t, 3, OPTIONAL);
        put_name(t, 4, column);
        if (column->type == TRK_COLUMN_TEXT || column->type == TRK_COLUMN_UNSIGNED)
            trk_thrift_i32(t, 6, column->type == TRK_COLUMN_TEXT ? AS_UTF8 : AS_UINT64);
        trk_thrift_close(t);
    }
}

static void put_footer(const footer *f, trk_buf *out)
{
    trk_thrift t = { .out = out };
    size_t start = out->len;

    trk_thrift_open(&t, TRK_THRIFT_ITEM);
    trk_thrift_i32(&t, 1, 1); /* the version */
    put_schema(&t, f->header);
    trk_thrift_i64(&t, 3, f->rows);
    trk_thrift_list(&t, 4, TRK_THRIFT_STRUCT, f->groups);
    trk_buf_add(out, f->described.data, f->described.len);
    trk_thrift_text(&t, 6, "tracekit version " TRK_VERSION);
    /* Readers trust the statistics only if each column says that it has its type's usual order. */
    trk_thrift_list(&t, 7, TRK_THRIFT_STRUCT, f->header->columns.count);
    for (size_t i = 0; i < f->header->columns.count; i++) {
        trk_thrift_open(&t, TRK_THRIFT_ITEM);
        trk_thrift_open(&t, 1);
        trk_thrift_close(&t);
        trk_thrift_close(&t);
    }
    trk_thrift_close(&t);
    trk_buf_fixed(out, out->len - start, 4);
    trk_buf_text(out, MAGIC);
    out->failed |= f->described.failed;
}

/* A report is in memory already, so it is one row group. */
static void encode_report(trk_rows *rows, trk_buf *out)
{
    trk_parquet_group group = { .out = out, .level = USUAL_LEVEL };
    footer f = { .header = rows, .offset = strlen(MAGIC) };

    trk_buf_text(out, MAGIC);
    if (trk_rows_spell(rows, trk_buf_valid) && trk_rows_count(rows)) {
        trk_parquet_take(&group, rows, true);
        describe_group(&f, out);
    }
    put_footer(&f, out);
    trk_parquet_group_free(&group);
    trk_buf_free(&f.described);
}

const trk_table_format trk_table_as_parquet = { "parquet", ".parquet", true, encode_report };

typedef struct {
    trk_trace_table table;
    footer footer;
    int level;
} writer;

static trk_status encode_head(void *self, trk_buf *out, trk_error *err)
{
    (void)self, (void)err;
    trk_buf_text(out, MAGIC);
    return TRK_OK;
}

static trk_status encode_slab(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    writer *w = self;
    trk_parquet_group group = { .out = out, .level = w->level };
    trk_status st = trk_trace_table_rows(&w->table, batch, trk_parquet_take, &group, err);

    trk_parquet_group_free(&group);
    return st;
}

static trk_status place_slab(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    writer *w = self;

    (void)err;
    trk_trace_table_count(&w->table, batch);
    if (out->len)
        describe_group(&w->footer, out);
    return TRK_OK;
}

static trk_status encode_tail(void *self, trk_buf *out, trk_error *err)
{
    (void)err;
    put_footer(&((writer *)self)->footer, out);
    return TRK_OK;
}

static trk_status write_table(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    static const trk_encoder encoder = { .slab = SLAB,
                                         .head = encode_head,
                                         .batch = encode_slab,
                                         .in_turn = place_slab,
                                         .tail = encode_tail };
    writer w = { .footer = { .header = &w.table.header, .offset = strlen(MAGIC) },
                 .level = out->request.level ? out->request.level : USUAL_LEVEL };
    trk_status st = trk_trace_table_open(&w.table, pipeline, trk_buf_valid, err);

    if (st == TRK_OK)
        st = trk_pipeline_encode(pipeline, &encoder, &w, out, err);
    trk_lose(pipeline->ctx, w.footer.changed,
             "numbers' last digits, which their columns cannot hold");
    trk_trace_table_close(&w.table);
    trk_buf_free(&w.footer.described);
    return st;
}

const trk_format trk_format_parquet = {
    .name = "parquet",
    .summary = "the tables of csv, typed and compressed, for pandas and DuckDB",
    .suffixes = { ".parquet" },
    .binary = true,
    .options = trk_trace_table_options,
    .write = write_table,
};
