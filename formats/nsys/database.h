/* The rows of an SQLite file that is not trusted. This alone knows libsqlite3. */
#ifndef TRK_NSYS_DATABASE_H
#define TRK_NSYS_DATABASE_H

#include "lib/io/source.h"
#include "lib/stream/context.h"

#define NSYS_MAGIC "SQLite format 3"

enum { NSYS_MOST_COLUMNS = 24, NSYS_LONGEST_ROW = 1 << 24 };

/* A column that the table lacks is NULL in every row. */
typedef struct {
    const char *table;
    uint64_t number;                      /* from 1 */
    uint32_t present;                     /* a bit for each column that holds an integer */
    int64_t values[NSYS_MOST_COLUMNS];    /* or 0 */
    const char *texts[NSYS_MOST_COLUMNS]; /* or NULL */
} nsys_row;

static inline bool trk_nsys_has(const nsys_row *row, unsigned column)
{
    return row->present >> column & 1;
}

typedef struct nsys_database nsys_database;
typedef trk_status nsys_row_fn(void *self, const nsys_row *row, trk_error *err);

/* Copies a pipe or a compressed file to TMPDIR first. Close *out whatever the result. */
trk_status trk_nsys_open(trk_context *ctx, const char *path, trk_source *source,
                         nsys_database **out, trk_error *err);
void trk_nsys_close(nsys_database *db);

/* Hands on each row with these columns, of which any may be NULL. A missing table is empty.
 * A salvage keeps the rows before a damaged page, and drops those that `take` finds corrupt. */
trk_status trk_nsys_read_table(nsys_database *db, const char *table, const char *const *columns,
                               unsigned count, nsys_row_fn *take, void *self, trk_error *err);

/* Stores an entry of StringIds, which lasts until the next call, or NULL if there is none. */
trk_status trk_nsys_string(nsys_database *db, int64_t id, const char **text, trk_error *err);

/* Counts the rows of each table with a column "start" or "timestamp" as lost, unless the table has
 * been read. */
trk_status trk_nsys_lose_other_tables(nsys_database *db, trk_error *err);

#endif
