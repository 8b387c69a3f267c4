/* Finds what is wrong with a trace. man/tcheck.1 has the rules. */
#ifndef TRK_ANALYSIS_CHECK_CHECK_H
#define TRK_ANALYSIS_CHECK_CHECK_H

#include "lib/pipeline/pipeline.h"

/* clang-format off */
typedef enum {
    TRK_FAULT_TIME_ORDER, TRK_FAULT_REFERENCE, TRK_FAULT_RANK,
    TRK_FAULT_STRAY_LEAVE, TRK_FAULT_NESTING, TRK_FAULT_OPEN_CALL, TRK_FAULT_UNWIND,
    TRK_FAULT_METRIC_VALUES, TRK_FAULT_METRIC_SYNC,
    TRK_FAULT_UNMATCHED_SEND, TRK_FAULT_UNMATCHED_RECEIVE, TRK_FAULT_UNKNOWN_REQUEST,
    TRK_FAULT_OPEN_REQUEST, TRK_FAULT_COLLECTIVE_PAIR, TRK_FAULT_UNMATCHED_COLLECTIVE,
    TRK_FAULT_COLLECTIVE_MISMATCH,
    TRK_FAULT_FORK_JOIN, TRK_FAULT_TEAM, TRK_FAULT_THREAD, TRK_FAULT_TASK, TRK_FAULT_LOCK,
    TRK_FAULT_IO_HANDLE, TRK_FAULT_IO_OPERATION, TRK_FAULT_PROGRAM,

    TRK_FIRST_WARNING,
    TRK_FAULT_CLOCK_SKEW = TRK_FIRST_WARNING, TRK_FAULT_MESSAGE_LENGTH, TRK_FAULT_DECLARED_COUNT,
    TRK_FAULT_DECLARED_RANGE, TRK_FAULT_FAR_TIME,

    TRK_FAULT_COUNT
} trk_fault;
/* clang-format on */

typedef struct {
    const char *name;    /* one word, for scripts */
    const char *meaning; /* what is counted */
} trk_fault_text;

extern const trk_fault_text trk_fault_texts[TRK_FAULT_COUNT];

typedef struct {
    uint64_t time;     /* in ticks */
    uint32_t location; /* TRK_NONE for a fault of the definitions, whose time only sorts it */
    char *text;        /* one line, fit for a terminal */
} trk_place;

typedef struct {
    uint64_t count;
    TRK_VEC(trk_place) places; /* the first, by time and then location */
} trk_finding;

typedef struct {
    trk_finding findings[TRK_FAULT_COUNT];
    uint64_t start; /* of the trace, in ticks */
} trk_verdict;

/* Makes the final pass over a pipeline, and keeps that many places of each kind of fault. Call
 * trk_verdict_free whatever the result. */
trk_status trk_check_run(trk_pipeline *pipeline, size_t places, trk_verdict *verdict,
                         trk_error *err);

void trk_verdict_free(trk_verdict *verdict);

/* The rules that the salvage has to meet too. */

/* What follows "<missing string " in the stand-in for a string, or NULL for any other. */
const char *trk_missing_string(const char *text);

/* Whether an event makes sense with an undefined reference to this table. */
bool trk_may_be_undefined(trk_event_kind kind, trk_table table);

/* Whether this number has a meaning of its own in an event's rank field. */
bool trk_is_special_rank(trk_event_kind kind, uint64_t rank);

/* For a metric event with as many values as its class has members: the first member whose value is
 * of another type than it declares, or TRK_NONE. */
uint32_t trk_mistyped_member(const trk_defs *defs, const trk_def *class, const uint64_t *fields);

#endif
