/* The definitions of a small run, and its events one at a time. */
#ifndef TRK_TESTS_SMALL_RUN_H
#define TRK_TESTS_SMALL_RUN_H

#include "lib/model/batch.h"
#include "lib/model/ranks.h"
#include "tests/unit/check.h"

/* Location i belongs to process i % PROCESSES, so each process has two threads. */
enum { PROCESSES = 3, LOCATIONS = 2 * PROCESSES, REGIONS = 4 };
enum { WORLD, REVERSED, SELF, INTER, COMMS };
/* The contexts, as paths of regions: 0, 0-1, 0-1-2, 0-3, and 0-1 at another line. */
enum { AT_0, AT_01, AT_012, AT_03, AT_01_LATER };

static trk_defs *defs;
static trk_batch batch;
static uint64_t now;

static uint32_t add_group(uint64_t type, const uint64_t *members, size_t count)
{
    uint64_t words[TRK_GROUP_MEMBERS + PROCESSES] = { TRK_NONE, type, TRK_PARADIGM_MPI, 0 };

    memcpy(words + TRK_GROUP_MEMBERS, members, count * sizeof *members);
    return trk_defs_add(defs, TRK_DEF_GROUP, 0, words, TRK_GROUP_MEMBERS + count);
}

static void define(void)
{
    static const uint64_t up[] = { 0, 1, 2 }, down[] = { 2, 1, 0 };
    static const uint64_t contexts[][2] = {
        { 0, TRK_NONE }, { 1, AT_0 }, { 2, AT_01 }, { 3, AT_0 }, { 1, AT_0 }
    };
    const uint64_t none = TRK_NONE;
    trk_error err;

    CHECK((defs = trk_defs_new()));
    for (uint64_t i = 0; i < PROCESSES; i++)
        trk_defs_emit(defs, TRK_DEF_LOCATION_GROUP, i, none, TRK_LOCATION_GROUP_IS_PROCESS, none,
                      none);
    for (uint64_t i = 0; i < LOCATIONS; i++)
        trk_defs_emit(defs, TRK_DEF_LOCATION, i, none, TRK_LOCATION_IS_CPU_THREAD, 0,
                      i % PROCESSES);
    for (uint64_t i = 0; i < REGIONS; i++)
        trk_defs_emit(defs, TRK_DEF_REGION, i, none, 0, 0, none, 0, 0, none, none, 0);
    for (uint64_t i = 0; i < TRK_COUNT(contexts); i++)
        trk_defs_emit(defs, TRK_DEF_CALLING_CONTEXT, i, contexts[i][0], none, contexts[i][1]);
    add_group(TRK_GROUP_OF_COMM_LOCATIONS, up, 3);
    trk_defs_emit(defs, TRK_DEF_COMM, WORLD, none, add_group(TRK_GROUP_OF_COMM_GROUP, up, 3), none,
                  0);
    trk_defs_emit(defs, TRK_DEF_COMM, REVERSED, none, add_group(TRK_GROUP_OF_COMM_GROUP, down, 3),
                  none, 0);
    trk_defs_emit(defs, TRK_DEF_COMM, SELF, none, add_group(TRK_GROUP_OF_COMM_SELF, up, 0), none,
                  0);
    uint32_t a = add_group(TRK_GROUP_OF_COMM_GROUP, up, 1);
    uint32_t b = add_group(TRK_GROUP_OF_COMM_GROUP, down, 2);
    trk_defs_emit(defs, TRK_DEF_INTER_COMM, INTER, none, a, b, none, 0);
    trk_defs_emit(defs, TRK_DEF_RMA_WIN, 0, none, REVERSED, 0);
    CHECK_OK(trk_defs_seal(defs, &err), &err);
}

/* The next event, alone in `batch`. */
#define EVENT(location, kind, ...)                                                                 \
    (trk_batch_clear(&batch), trk_batch_emit(&batch, ++now, location, TRK_EV_##kind, __VA_ARGS__), \
     batch.events)

#endif
