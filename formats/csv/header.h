/* The row that names the columns, and so tells the separator too. */
#ifndef TRK_CSV_HEADER_H
#define TRK_CSV_HEADER_H

#include "formats/csv/row.h"

enum { TRK_CSV_TIME, TRK_CSV_TYPE, TRK_CSV_NAME, TRK_CSV_PROCESS, TRK_CSV_THREAD, TRK_CSV_ROLES };

typedef struct {
    size_t offset;
    uint64_t line;
    char separator;
    unsigned known;                /* how many roles have a column */
    size_t columns[TRK_CSV_ROLES]; /* SIZE_MAX for none */
    size_t repeated;               /* a column whose role another one has, or SIZE_MAX */
    int exponent;                  /* of ten, from the unit of time to nanoseconds */
} trk_csv_header;

/* The header that this row would be, without its place. */
trk_csv_header trk_csv_as_header(const trk_csv_row *row);

/* The line of these bytes that is most like a header. Titles and comments may precede it. */
trk_csv_header trk_csv_find_header(const char *bytes, size_t size);

/* The name of the first necessary column that it lacks, or NULL. */
const char *trk_csv_missing_column(const trk_csv_header *header);

#endif
