/* From the sorted records to events. The survey and each stream run the same steps, so a stream
 * meets only definitions that the survey has made, and numbers collectives and teams as it did. */
#ifndef TRK_PARAVER_TRANSLATOR_H
#define TRK_PARAVER_TRANSLATOR_H

#include "formats/paraver/reader.h"

/* The types of the calls that no pair opens. */
#define PRV_APPLICATION_CALL (TRK_NONE - 1)
#define PRV_TEAM_CALL (TRK_NONE - 2)
#define PRV_BARRIER_CALL (TRK_NONE - 3)

enum { PRV_MOST_ATTRIBUTES = 64 };

typedef struct {
    uint32_t type, region;
} prv_frame;

typedef struct {
    uint8_t world;  /* the copy of MPI_COMM_WORLD that it is in */
    bool requested; /* its receive has a request */
} prv_message;

/* The n-th call of a collective on a communicator, by all of its members. */
typedef struct {
    uint32_t next; /* on the same communicator, or 0 */
    uint32_t members, root;
    uint16_t op;
    bool broken; /* the members disagree */
} prv_collective;

typedef struct {
    uint32_t comm, size;
} prv_team;

typedef enum { PRV_NO_TEAM, PRV_WORKING, PRV_WAITING } prv_team_phase;

typedef struct {
    uint32_t index;
    TRK_VEC(prv_frame) stack;
    bool begun, ended;
    bool has_readings; /* that no metric event has shown yet */
    uint64_t *totals;  /* the fields of its metric event, or NULL */

    uint32_t mpi_traits; /* of the MPI call that it is in */
    bool has_collectives, in_collective;
    uint64_t collective[TRK_COLL_REQUEST];

    prv_team_phase team_phase;
    uint64_t nested_forks; /* that are open */
    trk_u64_vec locks;     /* that it holds, as id << 32 | order */
} prv_location;

typedef struct {
    uint64_t team;       /* the number of the open one, or 0 */
    trk_u64_vec members; /* the master first */
} prv_process;

typedef struct {
    trk_stream stream;
    prv_reader *r;
    bool survey;
    trk_sorted *sorted;
    trk_batch *batch;
    prv_location *locations;
    prv_process *processes; /* by task */

    /* The pairs of one location at one time, and how many of them are translated. */
    prv_location *at;
    uint64_t time;
    TRK_VEC(prv_pair) pairs;
    size_t done;
    /* The step is one pair that opens or closes something, with the other pairs around it. */
    size_t step_end;
    uint64_t attributes[PRV_MOST_ATTRIBUTES * TRK_ATTR_WORDS];

    trk_spill spill;
    trk_spill_map lock_ids, lock_orders;
    trk_spill_map channels;     /* of the survey: their number in `last_sends` */
    trk_spill_array last_sends; /* of the message that a channel last posted a receive for */
    trk_map last_collectives;   /* by communicator << 32 | task */
    trk_map first_collectives;  /* by communicator */
    uint32_t channel_count, collective_count, lock_count;
    uint64_t team_count;
    struct {
        uint64_t leaves, open_calls, crossings, pairings, collectives, forks, locks;
    } lost;
} prv_translator;

#define trk_prv_emit(t, at, kind, ...) \
    trk_batch_emit((t)->batch, (t)->time, (at)->index, kind, __VA_ARGS__)

static inline prv_type *trk_prv_type(const prv_translator *t, const prv_pair *pair)
{
    return &t->r->types.items[pair->type];
}

static inline uint32_t trk_prv_task(const prv_translator *t, const prv_location *at)
{
    return trk_prv_task_of(&t->r->threads.items[at->index]);
}

/* calls.c */
/* Takes the value of a type out of the step, or returns 0. */
uint64_t trk_prv_take(prv_translator *t, uint64_t code);
/* The first adds the step's counters to the totals. The second emits what else is left of it. */
void trk_prv_begin_step(prv_translator *t);
void trk_prv_end_step(prv_translator *t);
void trk_prv_emit_counters(prv_translator *t, prv_location *at, bool for_call);
/* With `details`, the step's other pairs become the attributes of the enter. */
void trk_prv_enter(prv_translator *t, prv_location *at, prv_frame frame, bool details);
/* The innermost open call of a type, or NULL. */
const prv_frame *trk_prv_find_call(const prv_location *at, uint32_t type);
/* Leaves that call. False if there is none. */
bool trk_prv_leave(prv_translator *t, prv_location *at, uint32_t type);

/* messages.c */
void trk_prv_message(prv_translator *t, prv_record_kind kind, const uint64_t *record);

/* mpi.c */
void trk_prv_mpi_call(prv_translator *t, const prv_pair *pair);
void trk_prv_end_collective(prv_translator *t, prv_location *at);
/* After the survey: counts the calls of the collectives that are not whole. */
void trk_prv_count_broken_collectives(prv_translator *t);

/* openmp.c */
void trk_prv_fork(prv_translator *t, const prv_pair *pair);
void trk_prv_outlined(prv_translator *t, const prv_pair *pair);
void trk_prv_lock(prv_translator *t, const prv_pair *pair);
/* After a location's last record: ends all that is open on it, or lets its team's join do so. */
void trk_prv_end_location(prv_translator *t, prv_location *at);

#endif
