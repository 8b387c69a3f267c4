/* Lets threads share the matching. It is divided into parts, each with a matcher of its own. A part
 * follows the requests of some processes, and sends each operation that is settled to the part that
 * matches its series. The number of parts has no effect on what is matched.
 *
 * Assign the events of a batch, and then run rounds until the horizon is TRK_NO_HORIZON. A caller
 * that follows the requests by itself needs only trk_parallel_send and trk_parallel_match. */
#ifndef TRK_MATCH_PARALLEL_H
#define TRK_MATCH_PARALLEL_H

#include "lib/match/matcher.h"

enum { TRK_MOST_MATCH_PARTS = 16 };

/* One event may settle any number of operations, so a part pauses when it has so many results. */
enum { TRK_MOST_PART_RESULTS = 2048 };

#define TRK_NO_HORIZON UINT32_MAX

/* A turn has three fields: the position in the batch of the event that settles an operation, the
 * part that has sent it, and its number among the results of that part. So turns are in the order
 * in which one thread would settle the operations of a round. */
typedef struct {
    uint64_t turn;
    trk_operation operation;
} trk_sent_operation;

typedef TRK_VEC(trk_sent_operation) trk_sent_operations;

static inline unsigned trk_turn_part(uint64_t turn)
{
    return (uint16_t)(turn >> 16);
}

static inline unsigned trk_turn_result(uint64_t turn)
{
    return (uint16_t)turn;
}

typedef struct {
    trk_spill spill;
    trk_matcher matcher;
    trk_u32_vec positions; /* of its events in the batch */
    size_t done;           /* of those */
    /* For each result, the position of its event. They are cleared at the start of a round if none
     * of them lies after the horizon. */
    uint32_t results[TRK_MOST_PART_RESULTS];
    unsigned result_count;
    trk_sent_operations sent[TRK_MOST_MATCH_PARTS]; /* by the part that they are for */
    size_t taken[TRK_MOST_MATCH_PARTS];             /* of what each part has sent to this one */
    char padding[64]; /* so that no two threads write to one cache line */
} trk_match_part;

/* Threads call these for different parts at the same time. */
typedef struct {
    /* Gives an assigned event to the requests of its part, if it concerns them. */
    void (*take)(void *self, unsigned part, uint32_t position);
    /* Takes an operation that was sent to this part. Those of one process come in their order. */
    void (*match)(void *self, unsigned part, trk_sent_operation *sent);
} trk_parallel_ops;

typedef struct {
    const trk_parallel_ops *ops;
    void *self;
    trk_match_part *parts;
    unsigned count;
    uint8_t *part_of; /* by location */
    /* After a round, all events before this position are matched, and all results at it so far. */
    uint32_t horizon;
    bool ended;
    unsigned abandoned, drained; /* parts */
} trk_parallel_matcher;

/* The number of parts that pays with so many threads and so much memory. */
unsigned trk_parallel_part_count(const trk_defs *defs, unsigned threads, size_t memory);

/* Each part may keep `room` bytes in memory. False if memory runs out. Call trk_parallel_free
 * whatever the result; it also takes a zeroed one. */
bool trk_parallel_init(trk_parallel_matcher *m, const trk_defs *defs, unsigned count, size_t room,
                       const trk_parallel_ops *ops, void *self);
void trk_parallel_free(trk_parallel_matcher *m);

/* Reports the first failure of any part. */
trk_status trk_parallel_check(const trk_parallel_matcher *m, trk_error *err);

static inline void trk_parallel_assign(trk_parallel_matcher *m, const trk_batch *batch,
                                       uint32_t position)
{
    trk_match_part *p = &m->parts[m->part_of[trk_location(&batch->events[position])]];

    if (!trk_vec_push(&p->positions, position))
        trk_spill_expect(&p->spill, false);
}

void trk_parallel_run_round(trk_parallel_matcher *m);

/* Each operation that a round sends is a result. With this, `take` may add one of its own for an
 * event. Returns its number. */
static inline unsigned trk_parallel_add_result(trk_match_part *p)
{
    p->results[p->result_count] = p->positions.items[p->done - 1];
    return p->result_count++;
}

/* The part that matches an operation. The ends of a message agree in the fields that decide this,
 * since `process` is their sender, and so do the calls of a collective. */
static inline unsigned trk_parallel_part_for(const trk_parallel_matcher *m, const trk_operation *o)
{
    uint64_t hash = trk_hash_u64((uint64_t)o->key.comm << 32 | o->key.process);

    return (unsigned)((hash >> 32) * m->count >> 32);
}

/* Returns the copy that was sent, until the next call; or NULL if memory runs out. */
trk_sent_operation *trk_parallel_send(trk_parallel_matcher *m, unsigned from,
                                      const trk_operation *operation);

/* Hands what was sent up to the horizon to `match`, on so many threads at most. */
void trk_parallel_match(trk_parallel_matcher *m, size_t threads);

/* After the last batch: abandons the open requests, and returns the next operation that this
 * settles, in the order of the processes; or NULL. The caller matches it. */
const trk_operation *trk_parallel_next_abandoned(trk_parallel_matcher *m);

/* After those: the next match that lacks a partner, or NULL. Their order depends on the parts. */
const trk_match *trk_parallel_next_unmatched(trk_parallel_matcher *m);

#endif
