/* The pass that turns events into calls, and calls into the instances that patterns look at.
 *
 * After a failure the event at hand is abandoned, and the pass ends. */
#ifndef TRK_ANALYSIS_WAITS_REPLAY_H
#define TRK_ANALYSIS_WAITS_REPLAY_H

#include "lib/analysis/waits/patterns.h"
#include "lib/calls/walker.h"
#include "lib/match/matcher.h"

typedef struct trk_replay trk_replay;

/* What an event has left to be done once its call has ended. */
typedef struct trk_duty {
    void (*perform)(trk_replay *r, const trk_call *call, struct trk_duty duty); /* or NULL */
    uint32_t scope; /* the communicator or the window */
    uint32_t what;  /* the operation, the target process, or the group */
    /* Of a collective: its ordinal and its trk_series. Of a transfer: the times of its start and,
     * or 0, its end. */
    uint64_t first, second;
} trk_duty;

/* The call of a partner that a call's requests need. */
typedef struct {
    uint64_t enter, leave;
    uint32_t location, path;
} trk_needed;

/* The sorts of partners, in the order in which a call is taken to wait for them. */
enum { TRK_NEEDS_SENDER, TRK_NEEDS_RECEIVER, TRK_NEEDS_MEMBER, TRK_NEEDS };

/* An MPI call that something refers to. Its frame is one of the holders until it ends. Once the
 * last has let go, the latest partner of each sort is known, and the call is judged. */
typedef struct {
    trk_call call;
    trk_duty duty;
    trk_needed needed[TRK_NEEDS];
    uint64_t from, to;   /* hold all calls of those messages and collectives, unless `to` is 0 */
    uint64_t send_enter; /* of the call that began the send to the needed receiver */
    uint32_t send_path;
    uint32_t probe; /* the held probe or tests that came before it, or 0 */
    uint32_t holders;
    uint8_t needs; /* a bit for each of `needed` that is set */
    bool ended, has_data;
} trk_held_call;

typedef struct {
    trk_stack stack;
    uint64_t now;
    uint64_t last_leave;
    uint64_t last_team; /* when one of its workers last left a parallel region, or 0 */
    uint32_t current;   /* the path that it has been in since the end of its timeline */
    trk_call probe;     /* the latest probe or series of tests, unless its `leave` is 0 */
    uint32_t base;      /* the path that its outermost frames continue */
    uint32_t anchor;    /* the same for those of a task: where its own frames were interrupted */
} trk_thread;

struct trk_replay {
    trk_waits *w;
    const trk_defs *defs;
    trk_spill spill; /* for all that waits for its partners */
    trk_thread *threads;
    trk_map path_of; /* by parent << 32 | region reference */
    trk_intern region_names;
    trk_u32_vec patterns[TRK_AT_COUNT];
    TRK_VEC(trk_call) inits, finalizes;
    trk_pool calls;  /* of trk_held_call */
    trk_arena arena; /* has the threads and the states of the parts */

    struct trk_replay_messages *messages;
    struct trk_replay_collectives *collectives;
    struct trk_replay_windows *windows;
    struct trk_replay_teams *teams;
    struct trk_replay_locks *locks;
};

static inline bool trk_replay_failed(const trk_replay *r)
{
    return r->w->failed || r->spill.failed || r->w->points->spill.failed;
}

static inline trk_held_call *trk_held(trk_replay *r, uint32_t call)
{
    return trk_pool_at(&r->calls, call);
}

/* A number of bytes, with 0 for an unknown one. */
static inline uint64_t trk_known_bytes(uint64_t bytes)
{
    return bytes == UINT64_MAX ? 0 : bytes;
}

/* held_calls.c */

/* The call of a frame, as far as it has come. */
trk_call trk_call_of(const trk_replay *r, uint32_t location, const trk_frame *frame);

/* A location's innermost frame if that is a call of MPI, or else NULL. */
trk_frame *trk_mpi_frame(const trk_replay *r, uint32_t location);

/* Tells a held call how it has ended, and lets its frame go. */
void trk_replay_end_held(trk_replay *r, uint32_t number, const trk_call *call);

/* Runs the patterns of an occasion. */
void trk_replay_offer(trk_replay *r, trk_occasion occasion, trk_instance in);

/* The call that a location is in, as far as it has come. If that is not one of MPI, or with
 * any_region if there is none, a call that begins and ends now. */
trk_call trk_replay_call(trk_replay *r, uint32_t location, bool any_region);

/* The number of the MPI call that a location is in, for trk_replay_release; 0 if memory runs out.
 */
uint32_t trk_replay_hold(trk_replay *r, uint32_t location);
void trk_replay_release(trk_replay *r, uint32_t call); /* call may be 0 */

/* After a probe or a test has ended without completing anything. */
void trk_replay_note_probe(trk_replay *r, const trk_call *call);

/* Tells a held call that it completes what the location's probe or tests were looking for. */
void trk_replay_take_probe(trk_replay *r, uint32_t number);

/* Tells a held call of a partner that it needs. Returns it if that is the latest of its sort. */
trk_held_call *trk_replay_need(trk_replay *r, uint32_t number, unsigned sort,
                               const trk_call *partner, const trk_instance *in);

/* Leaves a duty with a call from trk_replay_call, in which the caller has set what it moves. */
void trk_replay_defer(trk_replay *r, trk_duty duty, const trk_call *call);

/* The words of a frame: its path, with its held call in the upper half, and its own time. */
enum { TRK_FRAME_PATH, TRK_FRAME_OWN };

static inline uint32_t trk_held_by(const trk_frame *frame)
{
    return frame ? (uint32_t)(frame->user[TRK_FRAME_PATH] >> 32) : 0;
}

/* The path that a new frame on a location would continue. */
static inline uint32_t trk_thread_path(const trk_thread *t)
{
    const trk_frame *top = trk_stack_top(&t->stack);

    if (top)
        return (uint32_t)top->user[TRK_FRAME_PATH];
    return t->stack.task.id ? t->anchor : t->base;
}

/* Counts a stretch of a location's time for a path, whatever its stack says. */
static inline void trk_replay_assign(trk_replay *r, uint32_t location, uint32_t path, uint64_t from,
                                     uint64_t to)
{
    trk_timeline *timeline = &r->w->points->timeline;

    trk_timeline_add(timeline, location, r->threads[location].current, from);
    trk_timeline_add(timeline, location, path, to);
}

/* paths.c */

/* The index into w->regions for a reference. TRK_NONE if memory runs out. */
uint32_t trk_replay_region(trk_replay *r, uint32_t ref);

/* The path of a region under a parent, which may be TRK_NONE. TRK_NONE if memory runs out. */
uint32_t trk_replay_path(trk_replay *r, uint32_t parent, uint32_t region);

/* waits.c */

void trk_waits_arrange_properties(trk_waits *w);
uint64_t *trk_cells_new_page(trk_waits *w, trk_cells *cells, uint32_t location);

static inline void trk_cells_add(trk_waits *w, trk_cells *cells, uint32_t location, uint64_t amount)
{
    uint64_t *page = cells->pages ? cells->pages[location / TRK_PAGE_CELLS] : NULL;

    if (TRK_LIKELY(page) || (page = trk_cells_new_page(w, cells, location)))
        page[location % TRK_PAGE_CELLS] += amount;
}

/* The part of the pass for some classes of events. */
typedef struct {
    uint16_t classes;
    size_t size, location_size; /* of its state, and of what follows that for each location */
    void (*begin)(trk_replay *r, void *state); /* which is zeroed */
    void (*take)(trk_replay *r, const trk_batch *batch, const trk_event *ev);
    void (*finish)(trk_replay *r); /* after all calls have ended; may be NULL */
    void (*end)(trk_replay *r);    /* frees what the state holds */
} trk_replay_part;

extern const trk_replay_part trk_replay_messages, trk_replay_collectives, trk_replay_windows,
    trk_replay_teams, trk_replay_locks;

/* windows.c */

/* Ends a process's epoch on a window at a fence. Replaces the content of *targets by the processes
 * that it has accessed, and returns the end of its last transfer, or 0. */
uint64_t trk_replay_fence(trk_replay *r, uint32_t window, const trk_call *call,
                          trk_u32_vec *targets);

/* teams.c */

/* Before a location enters a parallel region, and after it has left that or a barrier. */
void trk_replay_enter_parallel(trk_replay *r, uint32_t location, uint32_t region);
void trk_replay_leave_construct(trk_replay *r, const trk_call *call);

/* locks.c */

void trk_replay_leave_task_wait(trk_replay *r, const trk_call *call);

#endif
