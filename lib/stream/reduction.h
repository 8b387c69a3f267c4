/* What a pass finds out, declared so that the planner can combine it.
 *
 * A part keeps its results in one struct, and lists how each member combines. Every lane fills a
 * struct of its own. The planner combines those of all lanes, on whatever threads and machines they
 * ran, so the outcome does not depend on how the work was divided. */
#ifndef TRK_STREAM_REDUCTION_H
#define TRK_STREAM_REDUCTION_H

#include "lib/model/defs.h"

typedef enum {
    TRK_SUM = 1,      /* of uint64_t */
    TRK_MINIMUM,      /* of uint64_t; it starts as UINT64_MAX, and all others start zeroed */
    TRK_MAXIMUM,      /* of uint64_t */
    TRK_UNION,        /* of bools, or of the bits of an integer */
    TRK_CONCATENATION /* of trk_u64_vec, in no fixed order */
} trk_reducer;

/* A list of these ends with { 0 }. */
typedef struct {
    trk_reducer how;
    size_t offset;
    size_t size;     /* of the member, or of one item of an array by definition */
    trk_table table; /* of an array by definition, or TRK_NO_TABLE */
} trk_reduction;

#define TRK_SIZE_OF(type, member) sizeof(__typeof__(((type *)0)->member))

/* clang-format off */

/* A value. An array of fixed length, or a struct of such values, combines value by value. */
#define TRK_REDUCE(how, type, member) \
    { how, offsetof(type, member), TRK_SIZE_OF(type, member), TRK_NO_TABLE }

/* For a consumer: a pointer to an array with a value for each definition of a table. A copy for
 * each lane would cost too much, so the planner allocates one array for all. A lane may change the
 * values of its own locations directly, and any others with trk_set_flag or trk_set_maximum. */
#define TRK_REDUCE_BY(table, how, type, member) \
    { how, offsetof(type, member), TRK_SIZE_OF(type, member[0]), table }

/* Says that a member of a part's own struct holds the results that the list describes. */
#define TRK_RESULTS(type, member, list) { offsetof(type, member), TRK_SIZE_OF(type, member), list }

/* clang-format on */

typedef struct {
    size_t offset, size;
    const trk_reduction *reductions; /* or NULL */
} trk_results;

/* These two look before they write, so that the threads go on sharing the cache line. */
static inline void trk_set_flag(bool *flag)
{
    if (!__atomic_load_n(flag, __ATOMIC_RELAXED))
        __atomic_store_n(flag, true, __ATOMIC_RELAXED);
}

static inline void trk_set_maximum(uint64_t *most, uint64_t value)
{
    uint64_t old = __atomic_load_n(most, __ATOMIC_RELAXED);

    while (old < value && !__atomic_compare_exchange_n(most, &old, value, true, __ATOMIC_RELAXED,
                                                       __ATOMIC_RELAXED))
        continue;
}

/* The rest is for the planner. A list may be NULL, and false means that memory ran out. */

/* Gives zeroed results their first values and their arrays. */
bool trk_results_start(const trk_reduction *list, void *results, const trk_defs *defs);

/* The same for those of a lane, which shares the arrays of the whole. */
void trk_results_start_lane(const trk_reduction *list, void *own, const void *whole);

/* Combines a lane's results into the whole, unless that is NULL, and frees the lane's vectors. */
bool trk_results_end_lane(const trk_reduction *list, void *own, void *whole);

/* The values of one result, and their size in bytes. */
const void *trk_result_values(const trk_reduction *r, const void *results, const trk_defs *defs,
                              size_t *size);

/* Combines such values into the result, or replaces it by them. */
bool trk_result_add(const trk_reduction *r, void *results, const void *values, size_t size,
                    bool replace);

#endif
