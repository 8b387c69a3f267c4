/* Which calls of different processes are one collective operation: the n-th of each on a
 * communicator or window. Use it like the tracker of messages.h, in a lane that holds whole
 * processes in time order. A blocking call comes out of trk_collectives_next straight after its
 * end event. A non-blocking one counts where it was requested, so it may have to wait for earlier
 * requests (see requests.h). A zeroed tracker is empty. */
#ifndef TRK_TRACK_COLLECTIVES_H
#define TRK_TRACK_COLLECTIVES_H

#include "lib/track/messages.h"

/* Calls of different families never match, so each is counted by itself. */
enum { TRK_BLOCKING_COLLECTIVES, TRK_NON_BLOCKING_COLLECTIVES, TRK_RMA_COLLECTIVES };

/* A sequence of collective operations. With an ordinal it names one instance. */
typedef struct {
    uint32_t family;
    uint32_t scope; /* the communicator, or the window of an RMA collective */
    /* In a call's `series`, TRK_NONE, unless each process has such a communicator to itself. In
     * the tracker's tally, always the process that made the calls. */
    uint32_t process;
    uint32_t zero;
} trk_series;

/* The part of one process in an instance. */
typedef struct {
    trk_post post; /* of the begin event or the request; of the end if that is missing */
    /* From the end event or the completion. */
    trk_series series;
    uint64_t time, sent, received;
    uint32_t location, op, root;
    /* From 0, set by trk_collectives_next. TRK_NO_ORDINAL if it never ended. */
    uint64_t ordinal;
} trk_collective;

typedef struct {
    trk_requests requests;
    TRK_VEC(trk_collective) begun; /* for each location, its MPI call and its RMA call */
    trk_map begun_of;
    trk_collective ready;
    bool has_ready;
    size_t drained;
    trk_tally series; /* by trk_series, in of[0]: the calls that have come out */
    bool failed;      /* running out of memory sticks, so test this once for a batch */
} trk_collectives;

typedef struct {
    /* The call that the event begins, tests or ends, until the next step; or NULL. */
    trk_collective *call;
    /* An end without a begin, which still counts, or a test or cancellation of no open request,
     * which may be that of a message. */
    bool unknown;
} trk_collective_step;

static inline bool trk_collectives_heed(trk_event_kind kind)
{
    return trk_event_schema[kind].classes & TRK_CLASS_COLLECTIVE ||
           kind == TRK_EV_RMA_COLLECTIVE_BEGIN || kind == TRK_EV_RMA_COLLECTIVE_END ||
           kind == TRK_EV_MPI_REQUEST_TEST || kind == TRK_EV_MPI_REQUEST_CANCELLED;
}

/* Takes an event of any kind. A second begin on a location abandons the first, as does a request
 * with the id of an open one. */
trk_collective_step trk_collectives_step(trk_collectives *collectives, const trk_defs *defs,
                                         const trk_batch *batch, const trk_event *ev);

/* The next call that is settled, until the next call; or NULL. Take them all after each step. */
const trk_collective *trk_collectives_next(trk_collectives *collectives, const trk_defs *defs);

/* After the last event: abandons the open calls, so that all come out. */
void trk_collectives_finish(trk_collectives *collectives);

void trk_collectives_free(trk_collectives *collectives);

/* The communicator of a series, or that of its window; perhaps TRK_NONE. */
uint32_t trk_series_comm(const trk_defs *defs, trk_series series);

/* Replaces the content of *processes by those that take part in a call's series, ascending and each
 * once: both sides of an inter-communicator, and none if the definitions do not say. False if
 * memory runs out. */
bool trk_series_members(const trk_defs *defs, trk_series series, trk_u64_vec *processes);

#endif
