/* Turns the events of MPI into operations, in the order in which their process posted them.
 *
 * MPI matches in that order, but only the completion of a request says what it was, or that it was
 * cancelled. So an operation waits until it and all of its sort before it are settled, however long
 * that takes. Request ids belong to a process, since one thread may complete what another began,
 * and a lane has to hold whole processes in time order. */
#ifndef TRK_MATCH_REQUESTS_H
#define TRK_MATCH_REQUESTS_H

#include "lib/base/map.h"
#include "lib/io/spill.h"
#include "lib/match/key.h"

enum { TRK_SEND, TRK_RECEIVE };

typedef enum {
    TRK_OPERATION_OPEN,
    TRK_OPERATION_DONE,
    TRK_OPERATION_CANCELLED,
    TRK_OPERATION_ABANDONED /* never completed: its id was used again, or the events ended */
} trk_operation_state;

enum { TRK_POSTING, TRK_COMPLETION };

/* One end of a message, or the call of one process in a collective. */
typedef struct {
    /* The caller's, as given with the event that posts it and the event that completes or cancels
     * it, or else 0. A blocking send has only the first, and a blocking receive only the second. */
    uint64_t user[2];

    /* From the event that posts it, which is the completion if it is `unposted`. */
    uint64_t post_time, request;
    uint32_t post_location;
    uint8_t opener; /* the kind of event that posts such an operation */
    uint8_t state;
    bool unposted; /* the trace has only its completion */
    uint8_t side;  /* of a message: TRK_SEND or TRK_RECEIVE */

    /* From the event that describes it, which for all but a send is the completion. */
    trk_match_key key;
    uint32_t location;
    uint64_t time;
    uint64_t bytes;    /* of a message, or that a collective sends */
    uint64_t received; /* by a collective */
    uint32_t op, root;
    uint64_t ordinal; /* of a collective, among those of its process in the series, from 0 */
} trk_operation;

/* A cancelled request has no partner, and an abandoned one is known only if it is a send. */
static inline bool trk_takes_place(const trk_operation *operation)
{
    return operation->state == TRK_OPERATION_DONE ||
           (operation->state == TRK_OPERATION_ABANDONED && operation->opener == TRK_EV_MPI_ISEND);
}

/* The process that a call of a collective names as the root, or TRK_NONE. */
uint32_t trk_root_process(const trk_defs *defs, const trk_operation *call);

typedef struct {
    const trk_defs *defs;
    trk_spill *spill;
    trk_pool waiting;
    trk_spill_map open;
    /* A process has a queue for its sends, its receives and its non-blocking collectives, and a
     * location one for each sort of blocking collective. */
    TRK_VEC(struct trk_request_queue) queues;
    trk_map queue_of;
    size_t waiting_count;
    uint32_t due;    /* the queue in which the last event settled something, as its position + 1 */
    size_t draining; /* the queues yet to empty after trk_requests_abandon */
    trk_map calls;   /* how many collectives each process has had in each series */
    trk_operation settled;
    bool has_settled;
} trk_requests;

/* Failures show in `spill`. */
trk_requests trk_requests_new(const trk_defs *defs, trk_spill *spill);

/* It also takes a zeroed one. */
void trk_requests_free(trk_requests *requests);

static inline bool trk_is_operation(trk_event_kind kind)
{
    unsigned family = trk_event_schema[kind].group.family;

    return family >= TRK_FAMILY_REQUEST && family <= TRK_FAMILY_RMA_COLLECTIVE;
}

/* Those of them that have a say in which messages match. */
static inline bool trk_is_request(trk_event_kind kind)
{
    return trk_event_schema[kind].group.family == TRK_FAMILY_REQUEST;
}

static inline bool trk_ends_collective(trk_event_kind kind)
{
    return kind == TRK_EV_MPI_COLLECTIVE_END || kind == TRK_EV_RMA_COLLECTIVE_END ||
           kind == TRK_EV_NON_BLOCKING_COLLECTIVE_COMPLETE;
}

/* Takes an event for which trk_is_operation holds. Posting with the id of an open request abandons
 * that one, and a second begin on a location abandons the first.
 *
 * Returns false for an event that belongs to no operation, because no request of its sort is open
 * and it does not describe one itself. */
bool trk_requests_take(trk_requests *requests, const trk_batch *batch, const trk_event *ev,
                       uint64_t user);

/* The next operation that is settled, until the next call; or NULL. Take them all before the next
 * event. */
const trk_operation *trk_requests_next(trk_requests *requests);

/* Abandons all open requests, as after the last event, so that all operations come out. */
void trk_requests_abandon(trk_requests *requests);

/* The same, but the processes come out in their order, and no event may follow. */
void trk_requests_abandon_by_process(trk_requests *requests);

/* How many collectives of a series have come out for a process. */
uint64_t trk_requests_calls(const trk_requests *requests, trk_match_key key, uint32_t process);

#endif
