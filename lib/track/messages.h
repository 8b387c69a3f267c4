/* Which send belongs to which receive. There is no message id: the n-th send on a channel goes
 * with the n-th receive, both in order of posting. A lane has to hold whole processes, in time
 * order, and each event is used like this:
 *
 *     trk_message_step step = trk_messages_step(&messages, defs, batch, ev);
 *     if (step.end)
 *         step.end->post.user[0] = ...;
 *     for (const trk_end *end; (end = trk_messages_next(&messages));)
 *         ...;
 *
 * An end comes out of trk_messages_next with its ordinal: at once, unless it or an earlier request
 * of its process is still open (see requests.h). A zeroed tracker is empty. */
#ifndef TRK_TRACK_MESSAGES_H
#define TRK_TRACK_MESSAGES_H

#include "lib/model/batch.h"
#include "lib/model/ranks.h"
#include "lib/track/requests.h"
#include "lib/track/tally.h"

/* Its ends are processes, as indices into defs->ranks->processes, since any thread may send. A
 * peer that the definitions do not resolve is TRK_NONE, so such an end never finds a partner. */
typedef struct {
    uint32_t comm, sender, receiver, tag;
} trk_channel;

/* For an mpi_send, mpi_isend, mpi_recv or mpi_irecv. */
trk_channel trk_channel_of(const trk_defs *defs, const trk_batch *batch, const trk_event *ev);

enum { TRK_SEND, TRK_RECEIVE };

#define TRK_NO_ORDINAL UINT64_MAX

typedef struct {
    trk_post post;
    /* From the event with the envelope, which for a non-blocking receive is its completion. */
    trk_channel channel;
    uint64_t time, bytes;
    uint32_t location;
    uint8_t side; /* TRK_SEND or TRK_RECEIVE */
    /* Set by trk_messages_next. A cancelled request and an abandoned receive are no message and
     * have TRK_NO_ORDINAL. An abandoned send is one. */
    uint64_t ordinal; /* from 0 */
    uint32_t number;  /* of the channel in the tracker's tally, if there is an ordinal */
} trk_end;

typedef struct {
    trk_posts ends[2];
    trk_tally channels; /* by trk_channel and side: the ends that have come out */
    bool failed;        /* running out of memory sticks, so test this once for a batch */
} trk_messages;

typedef struct {
    /* The end that the event posts, tests, completes or cancels, until the next call; or NULL. */
    trk_end *end;
    /* It names no open request. Such an mpi_irecv counts as posted where it stands. A test or a
     * cancellation may also be that of a collective. */
    bool unknown;
} trk_message_step;

static inline bool trk_messages_heed(trk_event_kind kind)
{
    return trk_event_schema[kind].classes & TRK_CLASS_P2P;
}

/* Takes an event of any kind. Posting with the id of an open request abandons that one. */
trk_message_step trk_messages_step(trk_messages *messages, const trk_defs *defs,
                                   const trk_batch *batch, const trk_event *ev);

/* The next end that is settled, until the next call; or NULL. Take them all after each step. */
const trk_end *trk_messages_next(trk_messages *messages);

/* After the last event: abandons the open requests, so that all ends come out. */
void trk_messages_finish(trk_messages *messages);

void trk_messages_free(trk_messages *messages);

/* Pairs the ends that one tracker gives for a whole trace, whichever of the two comes first. A
 * zeroed matcher is empty. */
typedef struct {
    /* The most ends to hold, or 0 for no bound. Past it an end is only counted, in `skipped`, and
     * its partner is never paired. The tracker's tally still says how many ends have none. */
    size_t limit;
    uint64_t skipped;
    bool failed;

    TRK_VEC(struct trk_waiting_end) pool;
    TRK_VEC(struct trk_waiting_list) lists; /* by channel number */
    uint32_t first_free;                    /* position + 1 */
    size_t drained;
} trk_end_matcher;

/* Takes an end straight from trk_messages_next. Returns its partner, until the next call, or NULL
 * if that has not come yet or the end is no message. */
const trk_end *trk_end_matcher_add(trk_end_matcher *matcher, const trk_messages *messages,
                                   const trk_end *end);

/* After the last end: each of those without a partner in turn, then NULL. */
const trk_end *trk_end_matcher_drain(trk_end_matcher *matcher);

void trk_end_matcher_free(trk_end_matcher *matcher);

#endif
