/* The rows of an events table, checked and as numbers. */
#ifndef TRK_CSV_TABLE_H
#define TRK_CSV_TABLE_H

#include "formats/csv/header.h"
#include "lib/io/source.h"
#include "lib/stream/input.h"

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
    trk_event_kind kind; /* TRK_EV_PARAMETER_STRING for an instant */
    const char *name;    /* until the next row */
} trk_csv_event;

/* Reads the header. Free the table's row whatever the result. */
trk_status trk_csv_open(trk_csv_table *table, trk_context *ctx, trk_source *source, trk_error *err);

/* Returns TRK_END after the last event. */
trk_status trk_csv_next(trk_csv_table *table, trk_csv_event *event, trk_error *err);

/* numeral.c */

/* Reads an unsigned number whose decimal mark is '.' or ','. */
bool trk_csv_numeral(const char *text, char mark, trk_decimal *value);

/* The only decimal mark with which the text is a number. 0 if both do, as for "1,234", or none. */
char trk_csv_decimal_mark(const char *text);

#endif
