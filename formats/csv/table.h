/* The rows of an events table, checked and as numbers. */
#ifndef TRK_CSV_TABLE_H
#define TRK_CSV_TABLE_H

#include "formats/csv/row.h"
#include "lib/io/source.h"
#include "lib/stream/input.h"

enum {
    TRK_CSV_TIME,
    TRK_CSV_TYPE,
    TRK_CSV_NAME,
    TRK_CSV_PROCESS,
    TRK_CSV_THREAD,
    TRK_CSV_LOCATION_TYPE,
    TRK_CSV_ROLES
};

/* The row that names the columns, and so tells the separator too. */
typedef struct {
    size_t offset;
    uint64_t line;
    char separator;
    unsigned known;                /* how many roles have a column */
    size_t columns[TRK_CSV_ROLES]; /* SIZE_MAX for none */
    size_t repeated;               /* a column whose role another one has, or SIZE_MAX */
    int exponent;                  /* of ten, from the unit of time to nanoseconds */
} trk_csv_header;

typedef struct {
    trk_context *ctx;
    trk_source *source;
    trk_csv_header header;
    size_t width; /* the cells of the header */
    trk_csv_row row;
    uint64_t line, next_line;
    char mark; /* the decimal mark of the times, or 0 until one needs it */
    /* The line of a time such as "1,234" that set the mark, until a later one bears it out. */
    uint64_t unsure_line;
    char unsure_time[16];
    uint64_t rounded;
    bool shortened;
} trk_csv_table;

typedef struct {
    uint64_t time; /* in nanoseconds */
    uint64_t process, thread;
    uint32_t location_type; /* or TRK_NONE */
    trk_event_kind kind;    /* TRK_EV_PARAMETER_STRING for an instant */
    const char *name;       /* until the next row */
} trk_csv_event;

/* Reads the header. Free the table's row whatever the result. */
trk_status trk_csv_open(trk_csv_table *table, trk_context *ctx, trk_source *source, trk_error *err);

/* Returns TRK_END after the last event. */
trk_status trk_csv_next(trk_csv_table *table, trk_csv_event *event, trk_error *err);

/* header.c */

/* The header that this row would be, without its place. */
trk_csv_header trk_csv_as_header(const trk_csv_row *row);

/* The line of these bytes that is most like a header. Titles and comments may precede it. */
trk_csv_header trk_csv_find_header(const char *bytes, size_t size);

/* The name of the first necessary column that it lacks, or NULL. */
const char *trk_csv_missing_column(const trk_csv_header *header);

/* numeral.c */

/* Reads an unsigned number whose decimal mark is '.' or ','. */
bool trk_csv_numeral(const char *text, char mark, trk_decimal *value);

/* The only decimal mark with which the text is a number. 0 if both do, as for "1,234", or none. */
char trk_csv_decimal_mark(const char *text);

#endif
