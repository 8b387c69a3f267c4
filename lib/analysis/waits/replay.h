/* The pass that turns events into calls, and calls into the instances that patterns look at.
 *
 * After a failure the event at hand is abandoned, and the pass ends. */
#ifndef TRK_ANALYSIS_WAITS_REPLAY_H
#define TRK_ANALYSIS_WAITS_REPLAY_H

#include "lib/analysis/waits/waits.h"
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

/* An MPI call that something refers to. Its frame is one of the holders until it ends. */
typedef struct {
    trk_call call;
    trk_duty duty;
    uint32_t holders;
    bool ended;
} trk_held_call;

typedef struct {
    trk_stack stack;
    uint64_t now;
    uint32_t base;   /* the path that its outermost frames continue */
    uint32_t anchor; /* the same for those of a task: where its own frames were interrupted */
} trk_thread;

struct trk_replay {
    trk_waits *w;
    const trk_defs *defs;
    trk_spill spill; /* for all that waits for its partners */
    trk_thread *threads;
    trk_map path_of; /* by parent << 32 | region reference */
    trk_intern region_names;
    trk_u32_vec patterns[TRK_AT_COUNT];
    trk_pool calls;  /* of trk_held_call */
    trk_arena arena; /* has the threads and the states of the parts */

    struct trk_replay_messages *messages;
    struct trk_replay_collectives *collectives;
    struct trk_replay_windows *windows;
    struct trk_replay_teams *teams;
};

static inline bool trk_replay_failed(const trk_replay *r)
{
    return r->w->failed || r->spill.failed;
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
    void (*finish)(trk_replay *r); /* after all calls have ended */
    void (*end)(trk_replay *r);    /* frees what the state holds */
} trk_replay_part;

extern const trk_replay_part trk_replay_messages, trk_replay_collectives, trk_replay_windows,
    trk_replay_teams;

/* windows.c */

/* Ends a process's epoch on a window at a fence. Replaces the content of *targets by the processes
 * that it has accessed, and returns the end of its last transfer, or 0. */
uint64_t trk_replay_fence(trk_replay *r, uint32_t window, const trk_call *call,
                          trk_u32_vec *targets);

/* teams.c */

/* Before a location enters a parallel region, and after it has left that or a barrier. */
void trk_replay_enter_parallel(trk_replay *r, uint32_t location);
void trk_replay_leave_construct(trk_replay *r, const trk_call *call);

#endif
