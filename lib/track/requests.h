/* Operations in the order in which their process posted them, for messages.h and collectives.h.
 *
 * MPI matches in that order, but only the completion of a request says what it was, or that it was
 * cancelled. So an operation waits here until it and all before it are settled. To bound memory,
 * an open request holds up about TRK_REQUEST_PATIENCE operations and no more. Then a send counts
 * as sent, and any other request gives up its place and goes to the back.
 *
 * Request ids belong to a process, since one thread may complete what another began. */
#ifndef TRK_TRACK_REQUESTS_H
#define TRK_TRACK_REQUESTS_H

#include "lib/base/map.h"
#include "lib/base/vec.h"

enum { TRK_REQUEST_PATIENCE = 4096 };

typedef enum {
    TRK_POST_OPEN,
    TRK_POST_DONE,      /* blocking, or completed */
    TRK_POST_CANCELLED, /* by mpi_request_cancelled */
    TRK_POST_ABANDONED, /* never completed: its id was used again, or the events ended */
    TRK_POST_OVERDUE    /* a send that was still open when patience ran out */
} trk_post_state;

/* The first member of an operation. */
typedef struct {
    uint64_t time;     /* of the event that posted it */
    uint64_t request;  /* if it is not blocking */
    uint32_t location; /* of that event */
    uint8_t state;     /* a trk_post_state */
    bool blocking;
    uint64_t user[2]; /* the caller's; 0 at first */
} trk_post;

/* What a kind of operation is like. */
typedef struct {
    size_t size;
    bool known_when_posted; /* a send */
} trk_post_type;

/* One kind of operation, for all processes of a lane. A zeroed one is empty. */
typedef struct {
    TRK_VEC(struct trk_post_queue) queues;
    trk_map queue_of; /* by process */
    size_t current;   /* the queue that was used last */
    bool finished;
} trk_posts;

/* Appends an operation that starts with `post` and is otherwise zero. If it is open, so must be no
 * other with its id. NULL if memory runs out. Like all results here, it holds until the next call
 * that adds or takes. */
void *trk_posts_add(trk_posts *requests, const trk_post_type *type, uint32_t process,
                    const trk_post *post);

/* Whether the process has an open request with this id. If so, gives it the state, which may be
 * TRK_POST_OPEN, and stores it in *post, or NULL if it was overdue. */
bool trk_posts_settle(trk_posts *requests, const trk_post_type *type, uint32_t process,
                      uint64_t request, trk_post_state state, trk_post **post);

/* Takes the next settled operation of the process that was named last, or returns NULL. Once
 * `finished` is set, it takes those of all processes, and open ones are abandoned. */
void *trk_posts_take(trk_posts *requests, const trk_post_type *type);

void trk_posts_free(trk_posts *requests);

#endif
