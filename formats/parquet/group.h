/* One row group: for each column, a page of values, which for text follows a dictionary page. */
#ifndef TRK_PARQUET_GROUP_H
#define TRK_PARQUET_GROUP_H

#include "lib/export/table.h"

enum {
    TRK_PARQUET_PLAIN = 0,
    TRK_PARQUET_RLE = 3,
    TRK_PARQUET_DELTAS = 5,
    TRK_PARQUET_DICTIONARY = 8
};

static inline unsigned trk_parquet_encoding(trk_column_type type)
{
    if (type == TRK_COLUMN_TEXT)
        return TRK_PARQUET_DICTIONARY;
    return type >= TRK_COLUMN_REAL ? TRK_PARQUET_PLAIN : TRK_PARQUET_DELTAS;
}

/* A longer text is not worth its room in the footer. */
enum { TRK_PARQUET_LONGEST_BOUND = 256 };

/* What the footer says about the pages of one column. The sizes include the pages' headers. */
typedef struct {
    uint64_t rows, missing;
    uint64_t size, stored, dictionary_stored;
    uint64_t changed; /* numbers that the column's type does not hold exactly */
    bool bounded;
    struct {
        size_t len;
        char bytes[TRK_PARQUET_LONGEST_BOUND];
    } bounds[2]; /* the least and the greatest value */
} trk_parquet_chunk;

/* Set `out` and `level`, which is that of zstd. */
typedef struct {
    trk_buf *out;
    int level;
    struct trk_parquet_column *columns;
    size_t count;
} trk_parquet_group;

/* A trk_rows_taker for texts that are valid UTF-8. With the last rows, it adds to `out` the pages
 * and then a trk_parquet_chunk for each column, unless there were no rows at all. */
void trk_parquet_take(void *group, const trk_rows *rows, bool last);

void trk_parquet_group_free(trk_parquet_group *group);

#endif
