/* A match key names a series of operations that different locations take part in, such as the
 * messages of a channel. Nothing in a trace links the parts of one operation. They are the n-th
 * that each partner has in the series. */
#ifndef TRK_MATCH_KEY_H
#define TRK_MATCH_KEY_H

#include "lib/model/batch.h"
#include "lib/model/ranks.h"

/* Calls of different series never match. */
typedef enum {
    TRK_SERIES_OF_MESSAGES,
    TRK_SERIES_OF_COLLECTIVES,
    TRK_SERIES_OF_NON_BLOCKING_COLLECTIVES,
    TRK_SERIES_OF_RMA_COLLECTIVES,
    TRK_SERIES_OF_TEAMS,
    /* With its family added, one lifetime. All events that open or close it belong together. */
    TRK_SERIES_OF_LIFETIME
} trk_series;

/* Processes are indices into defs->ranks->processes, since any thread may communicate. */
typedef struct {
    uint32_t series;
    /* The window of an RMA collective, the contingent of a thread, or the definition that has a
     * lifetime. */
    uint32_t comm;
    union {
        /* A peer that the definitions do not resolve is TRK_NONE, and never finds a partner. */
        struct {
            uint32_t sender, receiver, tag;
        };
        struct {
            uint32_t process;   /* that has the series to itself, or TRK_NONE */
            uint32_t number[2]; /* of a thread */
        };
    };
} trk_match_key;

/* The channel of an mpi_send, mpi_isend, mpi_recv or mpi_irecv. */
trk_match_key trk_channel_key(const trk_defs *defs, const trk_event *ev, const uint64_t *fields);

/* The key of a location's collective on a communicator or a window. */
trk_match_key trk_collective_key(const trk_defs *defs, trk_series series, uint64_t comm,
                                 uint32_t location);

/* The key of the lifetime that an event acts on. */
trk_match_key trk_lifetime_key(trk_action action, const uint64_t *fields);

/* The communicator of a series, or that of its window; perhaps TRK_NONE. */
uint32_t trk_key_comm(const trk_defs *defs, trk_match_key key);

/* Replaces the content of *processes by those that take part in a series of collectives, ascending
 * and each once. Those are both sides of an inter-communicator, and none if the definitions do not
 * say. False if memory runs out. */
bool trk_key_members(const trk_defs *defs, trk_match_key key, trk_u64_vec *processes);

/* Whether the process of a location is one of those. */
bool trk_key_has_member(const trk_defs *defs, trk_match_key key, uint32_t location);

/* How many threads begin each team of a series, or 0 if the definitions do not say. */
uint32_t trk_team_size(const trk_defs *defs, trk_match_key key);

#endif
