/* What every file of the library takes for granted. */
#ifndef TRK_BASE_COMMON_H
#define TRK_BASE_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/tracekit.h"

/* No index: an undefined reference, or a key that a table lacks. */
#define TRK_NONE UINT32_MAX

#define TRK_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TRK_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TRK_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TRK_CLAMP(value, low, high) TRK_MIN(TRK_MAX(value, low), high)

#define TRK_KIB ((size_t)1 << 10)
#define TRK_MIB ((size_t)1 << 20)

#define TRK_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TRK_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* An expression that is true, and tells compilers and analysers that the condition is. */
#define TRK_ASSUME(condition) ((condition) || (__builtin_unreachable(), false))
#define TRK_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define TRK_COLD __attribute__((cold))
#define TRK_ALWAYS_INLINE inline __attribute__((always_inline))

__extension__ typedef unsigned __int128 trk_u128;
__extension__ typedef __int128 trk_i128;

#endif
