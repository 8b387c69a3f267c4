/* Growable arrays of any type. A zeroed one is empty. */
#ifndef TRK_BASE_VEC_H
#define TRK_BASE_VEC_H

#include <stdlib.h>

#include "lib/base/common.h"

#define TRK_VEC(type)           \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

typedef TRK_VEC(uint32_t) trk_u32_vec;
typedef TRK_VEC(uint64_t) trk_u64_vec;

/* Makes room for extra more items. False if memory runs out, which leaves the vector as it was. */
#define trk_vec_reserve(vec, extra)                                        \
    ((TRK_LIKELY((extra) <= (vec)->capacity - (vec)->count) ||             \
      trk_vec_grow(&(vec)->items, &(vec)->capacity, (vec)->count, (extra), \
                   sizeof(__typeof__(*(vec)->items)))) &&                  \
     TRK_ASSUME((vec)->items || (extra) == 0))

/* Appends a value. False if memory runs out. */
#define trk_vec_push(vec, ...) \
    (trk_vec_reserve(vec, 1) && ((vec)->items[(vec)->count++] = (__VA_ARGS__), true))

/* qsort must not be given the null pointer of an empty vector. */
#define trk_vec_sort(vec, compare)                                                                \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare) \
                  : (void)0)

#define trk_vec_free(vec) \
    (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* items is the address of the array's pointer. */
bool trk_vec_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size);

/* A zeroed array for free(). NULL only if memory runs out, also for a count of 0. */
static inline void *trk_zeroed(size_t count, size_t item_size)
{
    return calloc(count ? count : 1, item_size);
}

/* An array of count times TRK_NONE, for free(). */
uint32_t *trk_nones(size_t count);

/* In a comparison for qsort: returns its result if two keys differ, and otherwise goes on. */
#define TRK_ORDER_BY(a, b)             \
    do {                               \
        if ((a) != (b))                \
            return (a) < (b) ? -1 : 1; \
    } while (0)

/* Binary search: raises the variable low to the first position below end at which is_before, an
 * expression in the position `at`, is false, or to end if there is none. */
#define TRK_BISECT(low, end, at, is_before)                               \
    do {                                                                  \
        for (__typeof__(low) trk_high = (end), (at); (low) < trk_high;) { \
            (at) = (low) + (trk_high - (low)) / 2;                        \
            if (is_before)                                                \
                (low) = (at) + 1;                                         \
            else                                                          \
                trk_high = (at);                                          \
        }                                                                 \
    } while (0)

/* qsort's comparison for uint64_t, and for a struct that starts with one. */
int trk_compare_u64(const void *a, const void *b);

/* For a stable sort of other things: the key of one, and where it is. */
typedef struct {
    uint64_t key, index;
} trk_sort_key;

int trk_compare_keys(const void *a, const void *b);

/* Puts an entry into a heap that has the least first, in place of the one at a position. */
void trk_heap_put(trk_sort_key *heap, size_t count, size_t at, trk_sort_key entry);

#endif
