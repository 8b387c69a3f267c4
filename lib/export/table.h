/* The table of a report: typed columns, and rows that any of trk_table_formats can write.
 *
 * Add all columns, and then the cells, row by row and from left to right. A zeroed table is empty.
 * Running out of memory sticks, and shows when the table is encoded. */
#ifndef TRK_EXPORT_TABLE_H
#define TRK_EXPORT_TABLE_H

#include "lib/base/intern.h"
#include "lib/base/json.h"
#include "lib/base/number.h"

/* The last three are all doubles, and differ only in aligned text. */
typedef enum {
    TRK_COLUMN_TEXT,
    TRK_COLUMN_UNSIGNED,
    TRK_COLUMN_SIGNED,
    TRK_COLUMN_REAL,
    TRK_COLUMN_SECONDS, /* with 9 decimals */
    TRK_COLUMN_PERCENT  /* 12.5 is "12.5%" */
} trk_column_type;

typedef struct {
    const char *name;
    trk_column_type type;
    unsigned width; /* the least in aligned text */
} trk_column;

/* A number may be of another type than its column, as the integers among a metric's values are. */
typedef struct {
    uint64_t bits; /* an integer, a double, or the number of a text */
    uint8_t type;  /* up to TRK_COLUMN_REAL */
    bool missing;  /* with the type TRK_COLUMN_TEXT */
} trk_table_cell;

#define TRK_MISSING_CELL ((trk_table_cell){ 0, TRK_COLUMN_TEXT, true })

static inline trk_table_cell trk_cell_of(trk_column_type type, uint64_t bits)
{
    return (trk_table_cell){ bits, (uint8_t)type, false };
}

typedef struct {
    TRK_VEC(trk_column) columns;
    TRK_VEC(trk_table_cell) cells;
    trk_intern texts;
    trk_arena names; /* of the columns */
    bool failed;
} trk_rows;

/* Names and texts are copied, and may hold any bytes. */
void trk_rows_column(trk_rows *rows, const char *name, trk_column_type type, unsigned width);

/* Each adds the next cell, whose column must be of that type. A NULL text is missing, and so is a
 * real that is not finite. */
void trk_rows_text(trk_rows *rows, const char *text);
void trk_rows_unsigned(trk_rows *rows, uint64_t value);
void trk_rows_signed(trk_rows *rows, int64_t value);
void trk_rows_real(trk_rows *rows, double value);
void trk_rows_time(trk_rows *rows, trk_i128 ticks, uint64_t resolution); /* as seconds */
void trk_rows_missing(trk_rows *rows);

void trk_rows_free(trk_rows *rows);

static inline size_t trk_rows_count(const trk_rows *rows)
{
    return rows->columns.count ? rows->cells.count / rows->columns.count : 0;
}

static inline trk_table_cell trk_rows_cell(const trk_rows *rows, size_t row, size_t column)
{
    return rows->cells.items[row * rows->columns.count + column];
}

static inline const char *trk_rows_cell_text(const trk_rows *rows, trk_table_cell cell)
{
    return rows->texts.keys.items[cell.bits].bytes;
}

/* Writes a number so that it reads back the same, in the way of lib/base/number.h. */
static inline char *trk_put_cell_number(char *at, trk_table_cell cell)
{
    if (cell.type == TRK_COLUMN_UNSIGNED)
        return trk_put_u64(at, cell.bits);
    return cell.type == TRK_COLUMN_SIGNED ? trk_put_i64(at, (int64_t)cell.bits)
                                          : trk_put_double(at, trk_bits_to_double(cell.bits));
}

/* Adds a text as a format has to write it. */
typedef void trk_cell_speller(trk_buf *out, const char *text);

/* Replaces the texts of all cells by their spelling. False if the table has failed. */
bool trk_rows_spell(trk_rows *rows, trk_cell_speller *spell);

/* Adds the rows to a larger document, as an array of objects. */
void trk_json_rows(trk_json *json, const char *key, const trk_rows *rows);

typedef struct {
    const char *name, *suffix;
    bool binary;                                  /* not for a terminal */
    void (*encode)(trk_rows *rows, trk_buf *out); /* may spell the texts, or make the table fail */
} trk_table_format;

/* Aligned text with "-" for what is missing, and a JSON array with an object for each row. */
extern const trk_table_format trk_table_as_text, trk_table_as_json;

/* From formats/registry.c: those two and all others, up to a NULL. */
extern const trk_table_format *const trk_table_formats[];

#endif
