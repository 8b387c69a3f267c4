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

typedef void event_writer(uint64_t time, uint32_t region);

/* The nested calls of one step of the ring, from time t on. Returns when they end. */
static inline uint64_t write_kernels(uint64_t t, uint32_t first, event_writer *enter,
                                     event_writer *leave)
{
    for (uint32_t k = 0; k < KERNELS; k++) {
        enter(t += 100 + draw(60), first + k);
        for (uint32_t n = k % 3; n > 0; n--) {
            enter(t += 100 + draw(60), first + KERNELS + k);
            leave(t += 200 + draw(300), first + KERNELS + k);
        }
        leave(t += 1000 * k + draw(4000), first + k);
    }
    return t;
}

static inline uint32_t number(const char *argument)
{
    return (uint32_t)strtoul(argument, NULL, 10);
}

#endif
