/* A tally is a table of sums, with a row for each combination of the keys that a user has chosen.
 * Each lane fills one, and these add up to the same in any order. */
#ifndef TRK_ANALYSIS_PROFILE_TALLY_H
#define TRK_ANALYSIS_PROFILE_TALLY_H

#include "lib/export/table.h"
#include "lib/pipeline/pipeline.h"

/* Those before TRK_KEY_RANK are names, and the others are numbers. */
typedef enum {
    TRK_KEY_REGION,
    TRK_KEY_PATH,
    TRK_KEY_FILE,
    TRK_KEY_CLASS,
    TRK_KEY_COMM,
    TRK_KEY_MODE,
    TRK_KEY_PARADIGM,
    TRK_KEY_RANK,
    TRK_KEY_THREAD,
    TRK_KEY_SENDER,
    TRK_KEY_RECEIVER,
    TRK_KEY_TAG,
    TRK_KEY_SIZE,
    TRK_KEY_TIME,
    TRK_KEY_COUNT
} trk_key;

typedef struct {
    trk_key items[TRK_KEY_COUNT]; /* in the user's order */
    unsigned count;
    uint32_t slices; /* the N of time:N, or 0 */
} trk_keys;

/* Reads a list such as "rank,time:10". `allowed` ends with TRK_KEY_COUNT. */
trk_status trk_parse_keys(const char *list, const trk_key *allowed, trk_keys *keys, trk_error *err);

bool trk_has_key(const trk_keys *keys, trk_key key);

/* A value for each key: a number, or that of a text in the tally. TRK_NONE is a missing one. */
typedef struct {
    uint32_t of[TRK_KEY_COUNT];
} trk_key_values;

/* The value of TRK_KEY_SIZE: 0 for no bytes, and n for 2^(n-1) up to 2^n - 1. */
static inline uint32_t trk_size_class(uint64_t bytes)
{
    return bytes ? 64 - (uint32_t)__builtin_clzll(bytes) : 0;
}

typedef struct {
    trk_keys keys;
    size_t width; /* the sums in a row */
    trk_clock clock;
    uint64_t first, span; /* the ticks that the slices divide */

    trk_intern rows, texts;
    TRK_VEC(trk_u128) sums;
    bool failed; /* running out of memory sticks */
} trk_tally;

/* Makes an empty tally for a trace. For time:N this finds the first and the last event. */
trk_status trk_tally_start(trk_tally *tally, trk_pipeline *pipeline, const trk_keys *keys,
                           size_t width, trk_error *err);

/* Another empty one like it. */
trk_tally trk_tally_like(const trk_tally *tally);

void trk_tally_free(trk_tally *tally);

/* The slice of a time, and the tick at which a slice starts. The last one has all that follows. */
uint32_t trk_slice_at(const trk_tally *tally, uint64_t time);
uint64_t trk_slice_start(const trk_tally *tally, uint32_t slice);

uint32_t trk_tally_text(trk_tally *tally, const char *text);

/* The row with these values of the tally's keys. A new one has zeros. TRK_NONE after a failure. */
uint32_t trk_tally_row(trk_tally *tally, const trk_key_values *values);

/* The same for the values of a row of another tally, which has at least the same keys. */
uint32_t trk_tally_row_like(trk_tally *tally, const trk_tally *other, uint32_t row);

/* The reverse. */
trk_key_values trk_tally_values(const trk_tally *tally, uint32_t row);

static inline uint32_t trk_tally_count(const trk_tally *tally)
{
    return (uint32_t)tally->rows.keys.count;
}

/* The pointer holds until a row is added. */
static inline trk_u128 *trk_tally_sums(const trk_tally *tally, uint32_t row)
{
    return tally->sums.items + row * tally->width;
}

/* Adds the rows of another tally, which has at least the same keys and no more sums. Those with
 * only zeros are left out. False after a failure of either. */
bool trk_tally_add(trk_tally *tally, const trk_tally *part);

/* The `gather` and the `combine` of a consumer whose `self` and lane state start with a tally. */
trk_status trk_gather_tally(trk_lane *lane);
trk_combiner trk_combine_tally;

typedef struct {
    const trk_tally *tally;
    uint32_t row;
    trk_u128 weight;
} trk_listed_row;

typedef TRK_VEC(trk_listed_row) trk_listing;

/* Keeps the `top` heaviest rows of a listing, and orders them: by the leading keys that are
 * numbers, and then the heaviest first. */
void trk_listing_order(trk_listing *listing, uint64_t top);

/* Lists the rows in that way, with one of their sums as the weight. False if memory runs out. */
bool trk_tally_list(const trk_tally *tally, size_t sum, uint64_t top, trk_listing *listing);

/* The keys of a table stand before its figures, except for regions, paths and files, which can be
 * very long. A tally whose clock is zeroed shows its slices without their times. */
typedef enum { TRK_LEADING_KEYS, TRK_TRAILING_KEYS } trk_key_place;

void trk_tally_columns(const trk_tally *tally, trk_key_place place, trk_rows *table);
void trk_tally_cells(const trk_tally *tally, trk_key_place place, uint32_t row, trk_rows *table);

/* The column of a sum, of the type TRK_COLUMN_UNSIGNED, or TRK_COLUMN_SECONDS for ticks. */
typedef struct {
    const char *name;
    trk_column_type type;
} trk_sum_column;

/* Fills an empty table with the rows of trk_tally_list. `columns` has an entry for each sum. */
void trk_tally_table(const trk_tally *tally, const trk_sum_column *columns, size_t weight,
                     uint64_t top, trk_rows *table);

/* Adds a sum as a cell of the type TRK_COLUMN_UNSIGNED. */
static inline void trk_rows_sum(trk_rows *table, trk_u128 sum)
{
    trk_rows_unsigned(table, (uint64_t)TRK_MIN(sum, UINT64_MAX));
}

#endif
