/* Rows and cells by RFC 4180, with any separator and line ending, and blanks around the cells. */
#ifndef TRK_CSV_ROW_H
#define TRK_CSV_ROW_H

#include "lib/base/buf.h"
#include "lib/base/vec.h"

/* A zeroed row is empty. */
typedef struct {
    trk_buf text; /* the cells, each terminated; its `failed` stands for all allocations */
    TRK_VEC(size_t) starts;
    size_t filled; /* the cells up to the last that is not empty */
    size_t size;   /* in the file */
    uint64_t lines;
} trk_csv_row;

typedef enum {
    TRK_CSV_WHOLE,
    TRK_CSV_OPEN_ROW, /* the bytes end before a line does; whole if the file ends there too */
    TRK_CSV_OPEN_QUOTE,
    TRK_CSV_AFTER_QUOTE /* text follows a closing quote */
} trk_csv_shape;

/* Splits the row at the start of these bytes. */
trk_csv_shape trk_csv_split(trk_csv_row *row, const char *bytes, size_t size, char separator);

/* "" for a cell that the row lacks. */
static inline const char *trk_csv_cell(const trk_csv_row *row, size_t column)
{
    return column < row->filled ? row->text.data + row->starts.items[column] : "";
}

void trk_csv_row_free(trk_csv_row *row);

#endif
