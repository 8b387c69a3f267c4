/* What the generators share. The order of the draws is part of a workload. */
#ifndef TRK_TESTS_WORKLOAD_H
#define TRK_TESTS_WORKLOAD_H

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { KERNELS = 20, STEP_TICKS = 4000000, TAG = 7, MESSAGE_BYTES = 8192 };

static uint64_t seed = 1;

static inline uint64_t draw(uint64_t below)
{
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (seed >> 33) % below;
}

static inline uint32_t number(const char *argument)
{
    return (uint32_t)strtoul(argument, NULL, 10);
}

#endif
