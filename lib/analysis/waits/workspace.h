/* What the threads of a search share, and what each of them works with.
 *
 * A search is a series of steps, which run.c lists. A step is made of tasks that any thread may
 * take, and a task is about one process, one location or one bucket of collectives. It learns of
 * the others only through records that earlier steps have sent to it. It collects its results by
 * itself, and they are added to the trk_waits in a way that does not depend on the order of the
 * tasks. */
#ifndef TRK_ANALYSIS_WAITS_WORKSPACE_H
#define TRK_ANALYSIS_WAITS_WORKSPACE_H

#include "lib/analysis/waits/timeline.h"
#include "lib/analysis/waits/waits.h"
#include "lib/base/intern.h"
#include "lib/order/buckets.h"

/* What a record is about, and which task it is sent to. */
typedef enum {
    TRK_MESSAGE_ENDS, /* the process that receives */
    TRK_EPOCH_ENDS,   /* the process of an epoch, and its partners */
    TRK_MEMBERS,      /* one of TRK_SHARED_BUCKETS, by the collective operation */
    TRK_PHASE_CALLS,  /* TRK_REGION_IS_INIT or TRK_REGION_IS_FINALIZE */
    TRK_NEEDS,        /* the location whose call needs a partner */
    TRK_CHARGES,      /* a location of another rank, whose cells gain something */
    TRK_POINTS,       /* the location of a synchronisation point */
    TRK_PROFILES,     /* the location that causes a wait */
    TRK_TIMED_WAITS,  /* one of TRK_SHARED_BUCKETS, by time */
    TRK_COSTS,        /* the location that causes a wait */
    TRK_SEGMENTS,     /* the location of a part of the critical path */
    TRK_WHOLE_PATH,   /* 0, which collects those parts from the ranks of a cluster */
    TRK_IDLE_DEVICES, /* the thread that a GPU waits for */
    TRK_TOPICS
} trk_topic;

enum { TRK_SHARED_BUCKETS = 1024 };

typedef struct trk_workspace trk_workspace;

typedef struct {
    trk_waits *w;
    trk_context *ctx;
    trk_u32_vec patterns[TRK_AT_COUNT]; /* the properties of each occasion */
    trk_block_store store;
    trk_buckets buckets;
    size_t buckets_per_topic;
    trk_track *tracks; /* by location */
    uint32_t *workers; /* by location: how many threads idle while it is outside parallel regions */
    uint32_t slabs;    /* of time, for TRK_TIMED_WAITS */
    uint64_t slab_ticks;
    uint32_t caller_line; /* see trk_caller_line_attribute */

    /* For a cluster; see sharing.h. The numbers of the paths here by those on the root rank, and
     * the reverse. Both are empty if they are the same. */
    trk_u32_vec own_path, root_path;
    uint32_t *owners; /* of trk_pipeline_owners */

    pthread_mutex_t lock; /* for the following, and for changes to `w` */
    trk_workspace *unused;
    uint64_t timed_waits; /* about how many there will be */
    trk_intern region_names;
    TRK_VEC(struct trk_named_region) named; /* by the number of a name */
} trk_search;

/* A thread's own copy of the facts about a call path. The pass cannot read those in the trk_waits
 * without the lock, because that array moves as it grows. */
typedef struct {
    trk_cells sums; /* of the lane at hand: the own time and the visits of each slot in turn */
    uint64_t longest_own;
    uint32_t visit; /* its position + 1 among the paths of that lane, or 0 */
    uint8_t kind;
    bool mpi, gpu_call;
    uint32_t category;
    const char *name;
} trk_known_path;

struct trk_workspace {
    trk_search *search;
    trk_waits *w;
    trk_workspace *next;
    trk_spill spill; /* has the failures */
    bool failed;     /* memory ran out, or a user's pattern ended the run */

    TRK_VEC(trk_known_path) paths;
    trk_map path_of; /* by parent << 32 | region reference */
    trk_map kind_of; /* by region reference */

    TRK_VEC(struct trk_charged) charged;
    trk_map charged_at;     /* the position + 1 of a cell in `charged` */
    uint32_t *last_charged; /* the same by property, for its latest cell */
    uint64_t warnings[TRK_WARNING_COUNT], timed_waits;

    trk_bucket_writer writer;
    trk_external_sort sort;
    trk_sorted *sorted;
    trk_buf block;

    /* For the steps that look for causes. */
    trk_spill points_spill;
    trk_spill_array points; /* of the location at hand */
    trk_timeline timeline;
    TRK_VEC(trk_path_times) times;
    uint64_t *largest_costs; /* by path */
};

static inline bool trk_workspace_failed(const trk_workspace *ws)
{
    return ws->failed || ws->spill.failed || ws->points_spill.failed;
}

trk_status trk_workspace_check(const trk_workspace *ws, trk_error *err);

/* One that no other thread has, or NULL if memory runs out. */
trk_workspace *trk_workspace_take(trk_search *search);
void trk_workspace_give_back(trk_workspace *ws);

/* Between steps: delivers the records and the results of all workspaces. */
trk_status trk_search_flush(trk_search *search, trk_error *err);

void trk_search_free_workspaces(trk_search *search);

/* With the lock, or after the pass: lets a workspace know of all paths. */
void trk_learn_paths(trk_workspace *ws);

/* After the pass: `count` empty profiles, which the task has to leave empty. NULL if memory runs
 * out. */
trk_path_times *trk_workspace_times(trk_workspace *ws, size_t count);

static inline size_t trk_bucket_of(const trk_search *search, trk_topic topic, uint32_t task)
{
    return topic * search->buckets_per_topic + task;
}

static inline bool trk_has_records(const trk_search *search, trk_topic topic, uint32_t task)
{
    return !trk_bucket_is_empty(&search->buckets, trk_bucket_of(search, topic, task));
}

/* Sends a record that starts with these bytes, which are whole words. Returns the `more` words that
 * follow them, for the caller to fill at once, or NULL after a failure. */
static inline uint64_t *trk_send(trk_workspace *ws, trk_topic topic, uint32_t task,
                                 const void *head, size_t size, size_t more)
{
    uint64_t *record = trk_bucket_add(&ws->writer, trk_bucket_of(ws->search, topic, task),
                                      size / sizeof *record + more);

    if (!record)
        return NULL;
    memcpy(record, head, size);
    return record + size / sizeof *record;
}

/* Starts reading the records that were sent to a task, sorted by their first `key_words`. False if
 * there are none. */
bool trk_receive(trk_workspace *ws, trk_topic topic, uint32_t task, size_t key_words);

/* The next of them, until the next call; or NULL, as after a failure. */
static inline const uint64_t *trk_next_record(trk_workspace *ws)
{
    const uint64_t *record = NULL;

    TRK_SPILL_TRY(&ws->spill, trk_sorted_next(ws->sorted, &record, &ws->spill.error));
    return trk_workspace_failed(ws) ? NULL : record;
}

static inline size_t trk_record_words(const uint64_t *record)
{
    return (size_t)record[-1];
}

/* A task of a step, by the number of its process, location or bucket. */
typedef void trk_task_fn(trk_workspace *ws, uint32_t task);

static inline uint32_t trk_path_number(const trk_u32_vec *numbers, uint32_t path)
{
    return path < numbers->count ? numbers->items[path] : path;
}

/* Gives all call paths in a record other numbers. Each sort that may go to another rank has one. */
typedef void trk_renumbering(uint64_t *record, size_t words, const trk_u32_vec *numbers);

trk_renumbering trk_renumber_message_end, trk_renumber_epoch_end, trk_renumber_member,
    trk_renumber_phase_call, trk_renumber_need, trk_renumber_point, trk_renumber_profile,
    trk_renumber_timed_wait, trk_renumber_segment;

/* For those: the path that is so many bytes into the record, unless the record is shorter. */
static inline void trk_renumber_path(uint64_t *record, size_t words, size_t offset,
                                     const trk_u32_vec *numbers)
{
    uint32_t path;

    if (offset >= words * sizeof *record)
        return;
    memcpy(&path, (char *)record + offset, sizeof path);
    path = trk_path_number(numbers, path);
    memcpy((char *)record + offset, &path, sizeof path);
}

/* charges.c */

/* Runs the patterns of an occasion. */
void trk_offer(trk_workspace *ws, trk_occasion occasion, trk_instance *in);

/* Adds what the patterns have charged to the trk_waits. */
void trk_deliver_charges(trk_workspace *ws);

/* What a location's cells gain on one path. */
typedef struct {
    uint32_t property, path;
    uint64_t amount, blame;
} trk_sent_charge;

/* With the lock. */
void trk_add_charge(trk_waits *w, uint32_t location, trk_sent_charge charge);

/* Adds a profile, times a factor, to a location's cells of a `real` property, and empties it. */
void trk_deliver_times(trk_workspace *ws, uint32_t property, uint32_t location,
                       trk_path_times *times, double factor);

#endif
