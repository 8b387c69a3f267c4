/* What the parts of the check share. Threads check the locations side by side. Then the events
 * that have partners follow in time order. */
#ifndef TRK_ANALYSIS_CHECK_CHECKER_H
#define TRK_ANALYSIS_CHECK_CHECKER_H

#include <inttypes.h>
#include <pthread.h>

#include "lib/analysis/check/check.h"
#include "lib/analysis/check/far_times.h"
#include "lib/calls/stack.h"
#include "lib/match/groups.h"
#include "lib/match/parallel.h"
#include "lib/order/shuffle.h"

typedef struct {
    trk_stack stack;
    uint64_t events, time; /* so far, and of the latest */
    /* Synchronous metrics that wait for their call, and the strict classes among those. */
    uint32_t metrics, strict_metrics;
    trk_u32_vec strict_classes; /* that the location has recorded */
    bool has_calls;
    /* Its earlier periods, and the first time and the number of the first event of its latest. */
    trk_periods periods;
    uint64_t period_start, period_event;
    char padding[64]; /* so that no two threads write to one cache line */
} trk_checked_location;

typedef struct {
    uint64_t time;
    uint32_t location;
} trk_spot;

/* The place of an operation in the time order of the whole trace. */
typedef struct {
    uint64_t time, number;
} trk_check_turn;

typedef TRK_VEC(trk_check_turn) trk_check_turns;

/* The messages between the processes of one rank of a cluster, which need no shuffle. Only the
 * first channels of the whole trace have numbered messages. Which those are shows at the end, so
 * the places of faults wait until then. */
typedef struct {
    trk_matcher matcher;
    trk_check_turns first_uses; /* of the channels that may be among the first */
    trk_spill_map position_of;  /* of a channel among those, plus 1 */
    trk_spill_array places;     /* of their faults */
    uint64_t place_count;
} trk_local_messages;

typedef struct trk_check_parts trk_check_parts;

typedef struct {
    trk_context *ctx;
    const trk_defs *defs;
    trk_verdict *verdict;
    size_t places;
    atomic_bool failed; /* running out of memory sticks */

    trk_checked_location *locations;
    uint32_t sound[TRK_TABLE_COUNT]; /* no reference below this is missing */

    char padding[64];
    pthread_mutex_t lock; /* for the verdict */
    trk_spill spill;
    trk_matcher matcher;
    trk_u64_vec members;
    trk_pool groups; /* of trk_open_group */
    trk_spill_map group_of;
    trk_check_parts *parts; /* NULL if `matcher` takes the messages as well as the collectives */
    const trk_parallel_matcher *parallel; /* that of `parts` */

    /* For a cluster. */
    uint32_t *owners;
    trk_shuffle shuffle;
    trk_spot reached; /* the furthest in the order of time and location */
    uint64_t sent;
    trk_local_messages local;
} trk_checker;

/* A team, a task, a lock or the like. Without openings, it is an event that lacks its opening. */
typedef struct {
    uint32_t handle; /* or TRK_NONE */
    uint8_t family, kind;
    trk_spot spot; /* of the oldest opening, or of that event */
    int64_t openings;
} trk_open_group;

static inline trk_spot trk_spot_of(const trk_event *ev)
{
    return (trk_spot){ ev->time, trk_location(ev) };
}

static inline const char *trk_kind_name(const trk_event *ev)
{
    return trk_event_schema[trk_kind(ev)].name;
}

/* An enter, a leave or a sample. */
static inline bool trk_check_is_call(trk_event_kind kind)
{
    return trk_is_call(kind) || trk_event_schema[kind].classes & TRK_CLASS_REGION;
}

/* Adds to the count of a fault, and says whether this place may be among its first. */
bool trk_check_count(trk_checker *c, trk_fault fault, trk_spot spot, uint64_t count);
void trk_check_place(trk_checker *c, trk_fault fault, trk_spot spot, const char *format, ...)
    TRK_PRINTF(4, 5);

/* Both. The arguments of the text are evaluated only for a place that is kept. */
#define trk_check_report(c, fault, spot, ...) \
    (trk_check_count(c, fault, spot, 1) ? trk_check_place(c, fault, spot, __VA_ARGS__) : (void)0)

/* Sorts the places of a fault, and drops all but the first. */
void trk_check_trim(trk_checker *c, trk_fault fault);

/* For an allreduce of the checker's findings. */
trk_combiner trk_combine_findings;

/* A definition or a process as a report names it, as in `region "main"` and `rank 3`. */
typedef struct {
    char text[160];
} trk_label;

trk_label trk_label_def(const trk_defs *defs, trk_table table, uint64_t ref);
trk_label trk_label_process(const trk_defs *defs, uint32_t process);

/* references.c */
void trk_check_definitions(trk_checker *c);
void trk_check_references(trk_checker *c, const trk_batch *batch, const trk_event *ev);

/* calls.c */
void trk_check_nesting(trk_checker *c, const trk_event *ev, uint32_t region, trk_step step);
void trk_check_metrics(trk_checker *c, const trk_batch *batch, const trk_event *ev);
void trk_check_calls_end(trk_checker *c, uint32_t location);

/* communication.c, for the events of trk_is_operation */
void trk_check_communication(trk_checker *c, const trk_batch *batch, const trk_event *ev);
void trk_check_match(trk_checker *c, const trk_match *match); /* match may be NULL */
void trk_check_request(trk_checker *c, trk_requests *requests, const trk_batch *batch,
                       const trk_event *ev);
void trk_check_requests_end(trk_checker *c);
void trk_check_local_end(trk_checker *c, size_t numbered_channels);
void trk_check_unmatched(trk_checker *c, trk_matcher *matcher);

/* parts.c, in place of trk_check_communication. Each event of a batch is assigned, and then threads
 * check them all. */
bool trk_check_divide(trk_checker *c); /* sets `parts` if that pays; false if memory runs out */
void trk_check_assign(trk_checker *c, const trk_batch *batch, const trk_event *ev);
void trk_check_assigned(trk_checker *c, const trk_batch *batch);
void trk_check_parts_end(trk_checker *c);
void trk_check_parts_free(trk_check_parts *all);

/* groups.c */
void trk_check_groups(trk_checker *c, const trk_batch *batch, const trk_event *ev);
void trk_check_action(trk_checker *c, trk_spill_key name, trk_open_group now);
void trk_check_groups_end(trk_checker *c);

/* sending.c, for a cluster: what has partners on other ranks goes through the shuffle, with its
 * turn in the time order of the whole trace. */

typedef struct {
    enum { TRK_SENT_MESSAGE_END, TRK_SENT_CALL, TRK_SENT_ACTION } sort;
    uint32_t unused;
    trk_spill_key name;
    trk_check_turn turn;
    union {
        trk_operation operation;
        trk_open_group group;
    };
} trk_check_record;

/* A place that waits in trk_local_messages. */
typedef struct {
    trk_fault fault;
    uint64_t ordinal;
    trk_operation end;
    trk_label rest;
} trk_local_place;

void trk_check_begin_sending(trk_checker *c);
void trk_check_end_sending(trk_checker *c);

/* Matches the end of a message here, if its partner is of this rank too, and returns the match that
 * it completes. Otherwise it sends the operation. */
const trk_match *trk_check_send_operation(trk_checker *c, const trk_operation *operation);
void trk_check_send_action(trk_checker *c, trk_spill_key name, trk_open_group group);

/* receiving.c: checks what the ranks have sent. */
trk_status trk_check_received(trk_checker *c, trk_error *err);

#endif
