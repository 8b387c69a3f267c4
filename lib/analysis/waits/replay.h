/* The pass over each process, which turns events into calls. What involves no other process goes to
 * the patterns at once. The rest is sent to the task that matches it with its partners.
 *
 * After a failure the current event is abandoned, and the pass ends. */
#ifndef TRK_ANALYSIS_WAITS_REPLAY_H
#define TRK_ANALYSIS_WAITS_REPLAY_H

#include "lib/analysis/waits/needs.h"
#include "lib/analysis/waits/patterns.h"
#include "lib/calls/walker.h"
#include "lib/match/matcher.h"

typedef struct trk_replay trk_replay;

/* Work that an event defers until its call has ended. */
typedef struct trk_deferred {
    /* NULL if there is none. */
    void (*perform)(trk_replay *r, const trk_call *call, struct trk_deferred deferred);
    uint32_t scope; /* the communicator or the window */
    uint32_t what;  /* the operation, the target process, or the group */
    /* Of a collective: its ordinal and its trk_series. Of a transfer: the times of its start and,
     * or 0, its end. */
    uint64_t first, second;
} trk_deferred;

/* An MPI call that something refers to. Its frame is one of the holders until it ends. */
typedef struct {
    trk_call call;
    trk_deferred deferred;
    uint64_t number; /* among the held calls of its location, from 1 */
    uint32_t holders;
    uint32_t first_unsent, last_unsent; /* of the operations that wait for its end */
    uint8_t traits;                     /* see trk_sent_call */
    bool ended;
} trk_held_call;

/* The sort key at the start of a record. It keeps the records of one process in order, and those of
 * all processes roughly in time order, so that few have to wait for their partners. */
typedef struct {
    uint64_t time, number;
} trk_send_order;

enum { TRK_SEND_ORDER_WORDS = 2 };

/* Sends an operation. The lower halves of its user words were held calls, or 0. These are the
 * calls, with a number of 0 for none. */
typedef void trk_operation_sender(trk_replay *r, const trk_operation *o, trk_send_order order,
                                  const trk_sent_call calls[2]);

/* Lanes of different threads must not share a cache line. */
typedef struct {
    _Alignas(64) uint64_t now;
    uint32_t current; /* the path that it has been in since the end of its timeline */
    uint32_t slot;    /* among the lane's locations */
    trk_track_writer track;
    trk_stack stack;
    uint64_t last_leave;
    uint64_t last_team;  /* when one of its workers last left a parallel region, or 0 */
    uint64_t held_calls; /* so far */
    trk_call probe;      /* the latest probe or series of tests, unless its `leave` is 0 */
    uint32_t base;       /* the path that its outermost frames continue */
    uint32_t task_base;  /* the same for those of a task: where its own frames were interrupted */
    TRK_VEC(struct trk_open_site) sites; /* the innermost last */
    uint32_t system_calls;               /* that are open inside a call of a GPU's runtime */
    bool has_left;                       /* a call has ended, so `last_leave` is set */
    bool runs_between_calls;             /* its time there is the program's, and not idle */
    bool is_helper; /* a GPU library's thread, which cannot end the critical path */
} trk_thread;

/* A call path that occurs in a lane. */
typedef struct {
    uint32_t path;
    trk_first_visit first;
    trk_worst longest;
    trk_call_site site;
    uint64_t team_before;
} trk_lane_path;

enum { TRK_RECENT_PATH_BITS = 9 };

/* One lane, which has whole processes. */
struct trk_replay {
    trk_workspace *ws;
    const trk_waits *w;
    const trk_defs *defs;
    trk_thread *threads;   /* by location, for all lanes */
    uint32_t *leader;      /* the same; see trk_waits */
    trk_u32_vec locations; /* those of its processes, with or without events */
    trk_send_order order;  /* the latest */
    uint64_t first, first_teams;
    TRK_VEC(trk_lane_path) paths;
    trk_pool calls; /* of trk_held_call */
    trk_pool unsent;
    trk_arena arena; /* has the sums of the paths and the states of the parts */
    size_t parts_begun;

    struct trk_replay_messages *messages;
    struct trk_replay_collectives *collectives;
    struct trk_replay_windows *windows;
    struct trk_replay_teams *teams;
    struct trk_replay_locks *locks;
    struct trk_replay_gpus *gpus;

    /* Some of the workspace's `path_of`, but no parallel regions. The path has 1 added. */
    struct trk_recent_path {
        uint64_t key;
        uint32_t path;
    } recent[1 << TRK_RECENT_PATH_BITS];
};

static inline bool trk_replay_failed(const trk_replay *r)
{
    return trk_workspace_failed(r->ws);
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

/* The sort key of the next record about a location's current event. */
static inline trk_send_order trk_next_send_order(trk_replay *r, uint32_t location)
{
    return r->order = (trk_send_order){ TRK_MAX(r->order.time, r->threads[location].now),
                                        r->order.number + 1 };
}

/* Adds to the own time and the visits of a path that trk_replay_path has returned. */
static inline void trk_replay_count(trk_replay *r, trk_known_path *path, const trk_thread *t,
                                    uint64_t own, uint64_t visits)
{
    uint64_t *sums =
        trk_cell_for(&r->arena, 2 * (uint32_t)r->locations.count, &path->sums, 2 * t->slot);

    if (TRK_LIKELY(sums)) {
        sums[0] += own;
        sums[1] += visits;
    } else {
        r->ws->failed = true;
    }
}

/* replay.c */

/* The final pass of the pipeline. */
trk_status trk_replay_processes(trk_search *search, trk_pipeline *pipeline, trk_error *err);

/* Takes the calls of MPI_Init or MPI_Finalize to their patterns. */
trk_task_fn trk_match_phase_calls;

/* call_sites.c */

/* The attribute that has the line of a call as text, or TRK_NONE. */
uint32_t trk_caller_line_attribute(const trk_defs *defs);

/* After an enter with attributes has opened its frame. */
void trk_replay_note_site(trk_replay *r, const trk_batch *batch, const trk_event *ev);

/* Of the frame that has just been closed. */
trk_call_site trk_replay_site(const trk_replay *r, uint32_t location, const trk_frame *frame);

/* held_calls.c */

/* The call of a frame, as far as it has come. */
trk_call trk_call_of(const trk_replay *r, uint32_t location, const trk_frame *frame);

/* A location's innermost frame if that is a call of MPI, or else NULL. */
trk_frame *trk_mpi_frame(const trk_replay *r, uint32_t location);

void trk_replay_begin_holding(trk_replay *r);

/* Records the end of a held call, runs what has waited for that, and releases its frame's hold. */
void trk_replay_end_held(trk_replay *r, uint32_t number, const trk_call *call);

/* The call that a location is in, as far as it has come. If that is not one of MPI, or with
 * any_region if there is none, a call that begins and ends now. */
trk_call trk_replay_call(trk_replay *r, uint32_t location, bool any_region);

/* The number of the MPI call that a location is in, for trk_replay_release; 0 if memory runs out.
 * The call gains these traits. */
uint32_t trk_replay_hold(trk_replay *r, uint32_t location, unsigned traits);
void trk_replay_release(trk_replay *r, uint32_t call); /* call may be 0 */

/* Sends an operation once its calls have ended, and then releases them. Without a sender it only
 * releases them. */
void trk_replay_send(trk_replay *r, const trk_operation *o, trk_operation_sender *sender);

/* After a probe or a test has ended without completing anything. */
void trk_replay_note_probe(trk_replay *r, const trk_call *call);

/* Tells a held call that it completes what the location's probe or tests were looking for. */
void trk_replay_take_probe(trk_replay *r, uint32_t number);

/* Defers work until the end of a call from trk_replay_call. The caller has set the bytes that the
 * call sends and receives. */
void trk_replay_defer(trk_replay *r, trk_deferred deferred, const trk_call *call);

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
    return t->stack.task.id ? t->task_base : t->base;
}

/* Counts a stretch of a location's time for a path, whatever its stack says. */
static inline void trk_replay_assign(trk_replay *r, uint32_t location, uint32_t path, uint64_t from,
                                     uint64_t to)
{
    trk_thread *t = &r->threads[location];

    trk_timeline_add(&r->ws->timeline, &t->track, t->current, from);
    trk_timeline_add(&r->ws->timeline, &t->track, path, to);
}

/* paths.c */

/* Before the pass. False if memory runs out. */
bool trk_name_regions(trk_search *search);

/* The trk_region_kind of a reference. */
uint8_t trk_replay_kind(trk_replay *r, uint32_t region);

/* The path of a region under a parent, which may be TRK_NONE, for a location that is there now.
 * TRK_NONE if memory runs out. */
uint32_t trk_replay_path(trk_replay *r, uint32_t location, uint32_t parent, uint32_t region);

/* Keeps a call if it is the longest of its path so far. Its closed frame may be NULL. */
void trk_replay_note_length(trk_replay *r, const trk_call *call, const trk_frame *frame);

/* Before a location that is in no call begins one, or forks. */
void trk_replay_end_gap(trk_replay *r, uint32_t location);

/* With the lock: adds what a lane has found about its paths to the trk_waits. */
void trk_replay_deliver_paths(trk_replay *r);

/* For an allreduce after the pass: unites the paths of the ranks, and finds their numbers. */
void trk_combine_paths(trk_search *search, trk_reduce_buffer *buffer);

/* After the last step: numbers the paths and the regions by their first visits, whichever threads
 * came upon them first. False if memory runs out. */
bool trk_waits_sort_paths(trk_waits *w);

/* The part of the pass for some classes of events. */
typedef struct {
    uint16_t classes;
    size_t size, location_size; /* of its state for a lane, and for each location */
    /* Both start zeroed. `by_location` is one array for all lanes. */
    void (*begin)(trk_replay *r, void *state, void *by_location);
    void (*take)(trk_replay *r, const trk_batch *batch, const trk_event *ev);
    void (*finish)(trk_replay *r); /* after all calls have ended; may be NULL */
    void (*end)(trk_replay *r);    /* frees what the states hold */
} trk_replay_part;

extern const trk_replay_part trk_replay_messages, trk_replay_collectives, trk_replay_windows,
    trk_replay_teams, trk_replay_locks, trk_replay_gpus;

/* The tasks that match the records of the first three parts. */
trk_task_fn trk_match_messages, trk_match_collectives, trk_match_epochs;

/* windows.c */

/* Ends a process's epoch on a window at a fence. Replaces the content of *targets by the processes
 * that it has accessed, and returns the end of its last transfer, or 0. */
uint64_t trk_replay_fence(trk_replay *r, uint32_t window, const trk_call *call,
                          trk_u32_vec *targets);

/* teams.c */

/* Before a location enters a parallel region, and after it has left that or a barrier. */
void trk_replay_enter_parallel(trk_replay *r, uint32_t location, uint32_t region);
void trk_replay_leave_construct(trk_replay *r, const trk_call *call);

/* gpus.c */

/* For each event of a trace with streams, before it acts on the stack. False if it must not. */
bool trk_replay_take_gpu(trk_replay *r, const trk_batch *batch, const trk_event *ev);

/* For a thread: charges the idle time of devices to the call paths that it ran meanwhile. */
trk_task_fn trk_charge_idle_devices;

/* Takes the streams and the metric locations out of the own times. */
void trk_keep_time_of_threads(trk_waits *w);

/* locks.c */

void trk_replay_leave_task_wait(trk_replay *r, const trk_call *call);

#endif
