#include "formats/parquet/group.h"

#include <math.h>
#include <zlib.h>
#include <zstd.h>

#include "formats/parquet/thrift.h"

enum { BLOCK = 128, DATA_PAGE = 0, DICTIONARY_PAGE = 2 };

#define SIGN_BIT ((uint64_t)1 << 63)

typedef struct trk_parquet_column {
    trk_parquet_chunk chunk;
    trk_buf presence; /* a bit for each row, from the first missing value on */
    trk_buf values;   /* doubles, or the blocks of deltas */
    /* Of numbers. The bounds are keys; see key_of. */
    uint64_t first, least, most;
    uint64_t flip;             /* what makes a key of an integer */
    size_t filled;             /* of the block */
    uint64_t block[BLOCK + 1]; /* the last value of the block before, and those since */
    bool has_nan;
    /* Of texts. */
    trk_u32_vec entries;  /* the numbers of those in the dictionary */
    trk_u32_vec entry_of; /* by number, or TRK_NONE */
    trk_u32_vec indices;  /* by value */
} column;

/* Values are packed in whole bytes, because zstd finds no repeats among shifted bits. */
static unsigned bytes_for(uint64_t value)
{
    return value ? (71 - (unsigned)__builtin_clzll(value)) / 8 : 0;
}

static inline void widen_bounds(column *c, uint64_t key)
{
    c->least = TRK_MIN(c->least, key);
    c->most = TRK_MAX(c->most, key);
}

static void pack_deltas(column *c, size_t count)
{
    if (c->values.len == 0) {
        c->first = c->block[0];
        widen_bounds(c, c->first ^ c->flip);
    }
    if (count == 0)
        return;

    char *at = trk_buf_room(&c->values, TRK_LONGEST_NUM + 1 + 8 * BLOCK);
    uint64_t deltas[BLOCK], lowest = c->least, highest = c->most, flip = c->flip;
    int64_t least = INT64_MAX, most = INT64_MIN;

    for (size_t i = 0; i < count; i++) {
        deltas[i] = c->block[i + 1] - c->block[i];
        least = TRK_MIN(least, (int64_t)deltas[i]);
        most = TRK_MAX(most, (int64_t)deltas[i]);
        lowest = TRK_MIN(lowest, c->block[i + 1] ^ flip);
        highest = TRK_MAX(highest, c->block[i + 1] ^ flip);
    }
    c->least = lowest;
    c->most = highest;
    c->block[0] = c->block[count];
    if (!at)
        return;

    unsigned size = bytes_for((uint64_t)most - (uint64_t)least);
    at = trk_put_num(at, trk_zigzag((uint64_t)least));
    *at++ = (char)(8 * size);
    for (size_t i = 0; i < count && size; i++)
        at = trk_store(at, deltas[i] - (uint64_t)least, size);
    memset(at, 0, (BLOCK - count) * size);
    trk_buf_commit(&c->values, at + (BLOCK - count) * size);
}

/* The bits of a number, changed so that they compare as the numbers do. */
static inline uint64_t key_of(trk_column_type type, uint64_t bits)
{
    if (type == TRK_COLUMN_UNSIGNED)
        return bits;
    return type != TRK_COLUMN_SIGNED && bits & SIGN_BIT ? ~bits : bits ^ SIGN_BIT;
}

static uint64_t bits_of(trk_column_type type, uint64_t key)
{
    if (type == TRK_COLUMN_UNSIGNED)
        return key;
    return type != TRK_COLUMN_SIGNED && !(key & SIGN_BIT) ? ~key : key ^ SIGN_BIT;
}

/* Makes the bits reach to this row, with those that are new set. */
static void extend_presence(column *c, uint64_t row)
{
    while (c->presence.len <= row / 8 && !c->presence.failed)
        trk_buf_char(&c->presence, (char)0xff);
}

static void add_missing(column *c, uint64_t row)
{
    c->chunk.missing++;
    extend_presence(c, row);
    if (!c->presence.failed)
        ((uint8_t *)c->presence.data)[row / 8] ^= (uint8_t)(1 << row % 8);
}

/* This and add_texts take the cells of one column, which are `stride` apart. Most of the time goes
 * here, so the state is in local variables. */
static void add_integers(column *c, trk_column_type type, const trk_table_cell *cell, size_t stride,
                         size_t count)
{
    uint64_t *to = c->block + c->filled;

    c->flip = key_of(type, 0);
    for (size_t row = 0; row < count; row++, cell += stride) {
        if (TRK_UNLIKELY(cell->missing)) {
            add_missing(c, c->chunk.rows + row);
            continue;
        }
        *to = cell->bits;
        if (TRK_UNLIKELY(*to & SIGN_BIT) && cell->type != type) {
            *to = type == TRK_COLUMN_SIGNED ? INT64_MAX : 0;
            c->chunk.changed++;
        }
        if (TRK_UNLIKELY(to++ == c->block + BLOCK)) {
            pack_deltas(c, BLOCK);
            to = c->block + 1;
        }
    }
    c->filled = (size_t)(to - c->block);
}

static void add_real(column *c, trk_table_cell cell)
{
    char *at = trk_buf_room(&c->values, 8);

    if (cell.type < TRK_COLUMN_REAL) {
        bool negative = cell.type == TRK_COLUMN_SIGNED && cell.bits & SIGN_BIT;
        uint64_t amount = negative ? 0 - cell.bits : cell.bits;
        c->chunk.changed += amount >> 53 && (trk_u128)(double)amount != amount;
        cell.bits = trk_double_to_bits(negative ? -(double)amount : (double)amount);
    }
    c->has_nan |= isnan(trk_bits_to_double(cell.bits)) != 0;
    widen_bounds(c, key_of(TRK_COLUMN_REAL, cell.bits));
    /* The bounds have to include both zeros. */
    if (cell.bits << 1 == 0)
        widen_bounds(c, key_of(TRK_COLUMN_REAL, cell.bits ^ SIGN_BIT));
    if (at)
        trk_buf_commit(&c->values, trk_store(at, cell.bits, 8));
}

static void add_texts(column *c, size_t texts, const trk_table_cell *cell, size_t stride,
                      size_t count)
{
    while (c->entry_of.count < texts && !c->values.failed)
        c->values.failed = !trk_vec_push(&c->entry_of, TRK_NONE);
    c->values.failed |= !trk_vec_reserve(&c->indices, count);
    if (c->values.failed)
        return;

    uint32_t *entry_of = c->entry_of.items, *to = c->indices.items + c->indices.count;
    for (size_t row = 0; row < count; row++, cell += stride) {
        if (cell->missing) {
            add_missing(c, c->chunk.rows + row);
            continue;
        }
        if (TRK_UNLIKELY(entry_of[cell->bits] == TRK_NONE)) {
            entry_of[cell->bits] = (uint32_t)c->entries.count;
            c->values.failed |= !trk_vec_push(&c->entries, (uint32_t)cell->bits);
        }
        *to++ = entry_of[cell->bits];
    }
    c->indices.count = (size_t)(to - c->indices.items);
}

static void add_cells(column *c, const trk_rows *rows, size_t position)
{
    trk_column_type type = rows->columns.items[position].type;
    size_t stride = rows->columns.count, count = trk_rows_count(rows);

    if (count == 0)
        return;

    const trk_table_cell *cells = rows->cells.items + position;
    if (type == TRK_COLUMN_TEXT) {
        add_texts(c, rows->texts.keys.count, cells, stride, count);
    } else if (type < TRK_COLUMN_REAL) {
        add_integers(c, type, cells, stride, count);
    } else {
        for (size_t row = 0; row < count; row++)
            if (cells[row * stride].missing)
                add_missing(c, c->chunk.rows + row);
            else
                add_real(c, cells[row * stride]);
    }
    c->chunk.rows += count;
}

/* Writes the pages of a group, once it has all its rows. */
typedef struct {
    trk_buf *out;
    trk_buf page, packed;
    ZSTD_CCtx *zstd;
    int level;
} page_writer;

/* Compresses the page, adds it with its header, and empties it. */
static void put_page(page_writer *p, column *c, unsigned kind, uint64_t values, unsigned encoding)
{
    size_t room = ZSTD_compressBound(p->page.len), start = p->out->len;
    char *packed = trk_buf_room(&p->packed, room);
    size_t stored = packed ? ZSTD_compressCCtx(p->zstd, packed, room, trk_buf_string(&p->page),
                                               p->page.len, p->level)
                           : 0;
    trk_thrift t = { .out = p->out };

    /* A header has 31 bits for a size. */
    if (!packed || p->page.failed || ZSTD_isError(stored) || room > INT32_MAX) {
        p->out->failed = true;
        return;
    }
    trk_thrift_open(&t, TRK_THRIFT_ITEM);
    trk_thrift_i32(&t, 1, kind);
    trk_thrift_i32(&t, 2, p->page.len);
    trk_thrift_i32(&t, 3, stored);
    trk_thrift_i32(&t, 4, (uint64_t)(int32_t)crc32(0, (const Bytef *)packed, (uInt)stored));
    trk_thrift_open(&t, kind == DATA_PAGE ? 5 : 7);
    trk_thrift_i32(&t, 1, values);
    trk_thrift_i32(&t, 2, encoding);
    if (kind == DATA_PAGE) {
        trk_thrift_i32(&t, 3, TRK_PARQUET_RLE); /* of the presence bits */
        trk_thrift_i32(&t, 4, TRK_PARQUET_RLE);
    }
    trk_thrift_close(&t);
    trk_thrift_close(&t);
    c->chunk.size += p->out->len - start + p->page.len;
    trk_buf_add(p->out, packed, stored);
    c->chunk.stored += p->out->len - start;
    p->page.len = 0;
}

static void set_bound(column *c, size_t side, const void *bytes, size_t len)
{
    c->chunk.bounded &= len <= TRK_PARQUET_LONGEST_BOUND;
    c->chunk.bounds[side].len = len;
    if (c->chunk.bounded)
        memcpy(c->chunk.bounds[side].bytes, bytes, len);
}

static void put_dictionary(page_writer *p, column *c, const trk_interned *texts)
{
    const trk_interned *least = NULL, *most = NULL;

    for (size_t i = 0; i < c->entries.count; i++) {
        const trk_interned *text = &texts[c->entries.items[i]];
        least = least && strcmp(least->bytes, text->bytes) < 0 ? least : text;
        most = most && strcmp(most->bytes, text->bytes) > 0 ? most : text;
        trk_buf_fixed(&p->page, text->len, 4);
        trk_buf_add(&p->page, text->bytes, text->len);
    }
    if (least && most) {
        set_bound(c, 0, least->bytes, least->len);
        set_bound(c, 1, most->bytes, most->len);
    }
    put_page(p, c, DICTIONARY_PAGE, c->entries.count, TRK_PARQUET_PLAIN);
    c->chunk.dictionary_stored = c->chunk.stored;
}

/* A run starts with twice its length if it repeats one value. If it is packed, it starts with twice
 * its number of groups of 8 values, plus 1. */
static void add_presence(trk_buf *page, column *c)
{
    char head[TRK_LONGEST_NUM + 1], *end;

    if (c->chunk.missing) {
        extend_presence(c, c->chunk.rows - 1);
        end = trk_put_num(head, 2 * c->presence.len + 1);
    } else {
        end = trk_put_num(head, 2 * c->chunk.rows);
        *end++ = 1;
    }
    trk_buf_fixed(page, (size_t)(end - head) + c->presence.len, 4);
    trk_buf_add(page, head, (size_t)(end - head));
    trk_buf_add(page, c->presence.data, c->presence.len);
}

static void add_indices(trk_buf *page, const column *c)
{
    unsigned size = bytes_for(TRK_MAX(c->entries.count, 2) - 1);
    size_t groups = (c->indices.count + 7) / 8;

    trk_buf_char(page, (char)(8 * size));
    trk_add_num(page, 2 * groups + 1);

    char *at = trk_buf_room(page, 8 * groups * size + 8);
    for (size_t i = 0; at && i < 8 * groups; i++)
        at = trk_store(at, i < c->indices.count ? c->indices.items[i] : 0, size);
    if (at)
        trk_buf_commit(page, at);
}

static void add_numbers(trk_buf *page, column *c, trk_column_type type)
{
    char bound[8];

    if (type < TRK_COLUMN_REAL) {
        if (c->filled)
            pack_deltas(c, c->filled - 1);
        trk_add_num(page, BLOCK);
        trk_add_num(page, 1); /* miniblocks in a block */
        trk_add_num(page, c->chunk.rows - c->chunk.missing);
        trk_add_num(page, trk_zigzag(c->first));
    }
    trk_buf_add(page, c->values.data, c->values.len);
    for (size_t side = 0; side < 2; side++) {
        trk_store(bound, bits_of(type, side ? c->most : c->least), 8);
        set_bound(c, side, bound, 8);
    }
}

static void put_column(page_writer *p, column *c, trk_column_type type, const trk_interned *texts)
{
    /* Some readers rank NaN above all numbers, and would skip it by the bounds. */
    c->chunk.bounded = c->chunk.missing < c->chunk.rows && !c->has_nan;
    if (type == TRK_COLUMN_TEXT)
        put_dictionary(p, c, texts);
    add_presence(&p->page, c);
    if (type == TRK_COLUMN_TEXT)
        add_indices(&p->page, c);
    else
        add_numbers(&p->page, c, type);
    p->page.failed |= c->presence.failed || c->values.failed;
    put_page(p, c, DATA_PAGE, c->chunk.rows, trk_parquet_encoding(type));
}

static void put_group(trk_parquet_group *g, const trk_rows *rows)
{
    page_writer p = { .out = g->out, .zstd = ZSTD_createCCtx(), .level = g->level };

    g->out->failed |= !p.zstd;
    for (size_t i = 0; i < g->count && !g->out->failed; i++)
        put_column(&p, &g->columns[i], rows->columns.items[i].type, rows->texts.keys.items);
    for (size_t i = 0; i < g->count; i++)
        trk_buf_add(g->out, &g->columns[i].chunk, sizeof(trk_parquet_chunk));
    ZSTD_freeCCtx(p.zstd);
    trk_buf_free(&p.page);
    trk_buf_free(&p.packed);
}

void trk_parquet_take(void *group, const trk_rows *rows, bool last)
{
    trk_parquet_group *g = group;

    if (!g->columns && rows->cells.count) {
        g->columns = trk_zeroed(rows->columns.count, sizeof *g->columns);
        g->count = g->columns ? rows->columns.count : 0;
        g->out->failed |= !g->columns;
        for (size_t i = 0; i < g->count; i++)
            g->columns[i].least = UINT64_MAX;
    }
    if (!g->columns || g->out->failed)
        return;
    for (size_t i = 0; i < g->count; i++)
        add_cells(&g->columns[i], rows, i);
    if (last)
        put_group(g, rows);
}

void trk_parquet_group_free(trk_parquet_group *g)
{
    for (size_t i = 0; i < g->count; i++) {
        column *c = &g->columns[i];
        trk_buf_free(&c->presence);
        trk_buf_free(&c->values);
        trk_vec_free(&c->entries);
        trk_vec_free(&c->entry_of);
        trk_vec_free(&c->indices);
    }
    free(g->columns);
}
