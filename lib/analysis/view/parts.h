/* What the parts of a view share.
 *
 * A band is a stream of the input, and a row of blocks. trk_view_summarise goes through each band
 * once, and keeps the call stacks and the profiles between any two blocks, so that any block can be
 * replayed alone. It also keeps a pyramid of the timeline's cells, and the matched messages. All of
 * that is in a scratch file; memory has a few words for each block. */
#ifndef TRK_ANALYSIS_VIEW_PARTS_H
#define TRK_ANALYSIS_VIEW_PARTS_H

#include "lib/analysis/view/view.h"
#include "lib/base/varint.h"
#include "lib/io/scratch.h"

enum { TRK_VIEW_LEVELS = 64, TRK_VIEW_SAMPLE_LEVELS = 20, TRK_VIEW_HEIGHTS = 10 };

/* Bytes in the scratch file. A *sheet* is such bytes in parts, one for each location of a band. */
typedef struct {
    uint64_t offset, size;
} trk_stored;

/* A block's events are from `start` up to and at `end`, which is the next block's start. */
typedef struct {
    uint64_t start, end;
    const trk_block *source;
    trk_stored after; /* a sheet of the stacks */
    /* A sheet of profiles. Those of the blocks from `costs_from` up to this one add up to the
     * profile of all time so far. */
    trk_stored costs;
    size_t costs_from;
    unsigned finest; /* the pyramid has no lower level for the bins that touch this block */
} trk_view_block;

/* The cells of one level that come before the bin `end`, and after those of the sheet before. */
typedef struct {
    uint64_t end;
    trk_stored cells;
} trk_cell_sheet;

typedef struct {
    trk_lane lane;
    bool own; /* else another rank of the cluster has it, and it has no blocks here */
    TRK_VEC(trk_view_block) blocks;
    TRK_VEC(trk_cell_sheet) levels[TRK_VIEW_LEVELS];
    trk_map metrics; /* the most values in an event, by location << 32 | metric */
} trk_view_band;

/* Some messages or their sums, and the times between which all their ends lie. */
typedef struct {
    uint64_t earliest, latest;
    trk_stored content;
} trk_message_node;

typedef TRK_VEC(trk_message_node) trk_message_nodes;

/* The bytes that were read last, with some after them. */
typedef struct {
    uint64_t offset;
    trk_buf bytes;
} trk_view_cache;

/* What one thread needs. It is kept from query to query, and zeroed until its first job. */
typedef struct {
    trk_view *view;
    trk_stream *stream;
    trk_batch batch; /* the block that was read last */
    trk_view_cache table, content;

    /* The replay of one location in that block. */
    trk_profiler profiler; /* of one slot, with the view's regions as its rows */
    const trk_event *next, *last;
    uint64_t limit; /* the block's end, or the location's if that is earlier */
} trk_view_worker;

struct trk_view {
    trk_view_facts facts;
    trk_pipeline *pipeline;
    trk_input *input;
    trk_context *ctx;
    const char *name;
    uint64_t start; /* of the trace, in its own ticks */
    uint32_t regions;
    uint32_t main; /* the definition of a region that masters are in throughout, or TRK_NONE */
    trk_profile profile;
    uint8_t *class_of;
    uint64_t *events;
    bool *has_calls;
    trk_view_band *bands;
    uint32_t first_band; /* of this rank, if it has any */

    trk_scratch scratch;
    trk_view_worker workers[TRK_MAX_THREADS];
    trk_view_cache table, content; /* for the queries that need no worker */

    trk_message_nodes samples[TRK_VIEW_SAMPLE_LEVELS], sums[TRK_VIEW_HEIGHTS];
    uint64_t sample_levels; /* that have any messages, on any rank */
    TRK_VEC(trk_view_counter) counters;
    struct trk_counter_track *tracks;    /* by counter, once its location was asked for */
    trk_stored (*marks)[TRK_VIEW_MARKS]; /* by location: lists of steps */
    pthread_mutex_t sketching, *yields_to;
    pthread_mutex_t lock; /* for the result of a query */
};

static inline uint64_t trk_view_time(const trk_view *view, uint64_t ticks)
{
    return TRK_MIN(ticks - TRK_MIN(ticks, view->start), TRK_VIEW_LONGEST);
}

/* The time of a location's last event. */
static inline uint64_t trk_view_end_of(const trk_view *view, uint32_t location)
{
    return trk_view_time(view, view->input->index->ends[location]);
}

/* The cell of a bin in which one region, or TRK_NONE, is innermost throughout. */
static inline trk_view_cell trk_whole_cell(const trk_view *view, uint32_t region)
{
    trk_view_cell cell = { .region = region };

    if (region != TRK_NONE)
        cell.busy = cell.shares[view->class_of[region]] = UINT8_MAX;
    return cell;
}

static inline bool trk_shows_band(const bool *shown, const trk_view_band *band)
{
    for (uint32_t slot = 0; band->own && slot < band->lane.count; slot++)
        if (shown[band->lane.locations[slot]])
            return true;
    return false;
}

/* work.c */

typedef trk_status trk_view_job(trk_view_worker *w, uint32_t number, void *task, trk_error *err);

/* Runs the jobs with numbers below `count`, on all threads. */
trk_status trk_view_run(trk_view *view, uint32_t count, trk_view_job *job, void *task,
                        trk_error *err);
void trk_view_free_worker(trk_view_worker *w);

/* Appends bytes to the scratch file, and empties them. */
trk_status trk_view_store(trk_view *view, trk_buf *bytes, trk_stored *stored, trk_error *err);

/* The cursor holds until the cache is next used. */
trk_status trk_view_load(trk_view *view, trk_view_cache *cache, trk_stored stored, trk_cursor *c,
                         trk_error *err);

/* A sheet starts with a table of where its parts start and end. Begin it in empty bytes, then
 * append each part and end it. */
void trk_sheet_begin(trk_buf *sheet, uint32_t parts);
void trk_sheet_end_part(trk_buf *sheet, uint32_t part);
trk_status trk_sheet_load(trk_view_worker *w, trk_stored sheet, uint32_t part, trk_cursor *c,
                          trk_error *err);

/* replay.c */

/* The number of the band's first block that ends at this time or later, or else of its blocks. */
size_t trk_view_find_block(const trk_view_band *band, uint64_t time);

trk_status trk_view_read(trk_view_worker *w, const trk_block *block, trk_error *err);

/* Sets the worker's `next` and `last` to a location's events in the block that it has read. */
void trk_view_find_events(trk_view_worker *w, uint32_t location);

static inline trk_stack *trk_replay_stack(const trk_view_worker *w)
{
    return &w->profiler.locations->stack;
}

static inline uint64_t trk_replay_now(const trk_view_worker *w)
{
    return w->profiler.locations->now;
}

/* Appends the replay's stack as a part of a block's `after`, and reads it back. */
void trk_replay_save(const trk_view_worker *w, const trk_view_block *block, trk_buf *sheet);
trk_status trk_replay_restore(trk_view_worker *w, const trk_view_block *block, uint32_t slot,
                              trk_error *err);

/* Starts on a location in the block that the worker has read, with the stack that it has. */
void trk_replay_continue(trk_view_worker *w, const trk_view_block *block, uint32_t location);

/* The same with the stack that was saved. Before the view is summarised, that is a guess: the calls
 * that the block leaves without entering them, and `main`. */
trk_status trk_replay_begin(trk_view_worker *w, const trk_view_band *band, size_t block,
                            uint32_t location, trk_error *err);

/* The number that the last event has given the frames that it opened. It is never 0. */
static inline uint64_t trk_replay_number(const trk_view_worker *w)
{
    return (uint64_t)(w->next - w->batch.events);
}

/* Takes the next event, if there is one before that time. */
static TRK_ALWAYS_INLINE bool trk_replay_step(trk_view_worker *w, uint64_t before)
{
    if (w->next == w->last)
        return false;

    trk_event ev = *w->next;
    ev.time = TRK_CLAMP(trk_view_time(w->view, ev.time), trk_replay_now(w), w->limit);
    if (ev.time >= before)
        return false;
    w->next++;
    trk_profiler_take(&w->profiler, 0, &w->batch, &ev, trk_replay_number(w));
    return true;
}

/* Counts the time up to `until` for the profile. Every replay has to end with this call. */
trk_status trk_replay_end(trk_view_worker *w, uint64_t until, trk_error *err);

/* costs.c */

/* Sets the counts of the worker's profile to 0. */
void trk_view_clear_costs(trk_view_worker *w);

/* The profiles of a band's locations while it is read. */
typedef struct {
    trk_buf *sums; /* by slot: the parts since the last whole profile, with that one */
    trk_buf sheet;
    size_t whole, since; /* the bytes of that sheet, and of those after it */
    /* The regions whose counts the present replay can change, perhaps repeated. With many locations
     * a replay is short, and it would take longer to look through all regions. */
    trk_u32_vec regions;
    bool listed; /* if not, it may change any */
} trk_cost_log;

/* For each block: begin, prepare before each slot's replay and take its profile after it, and end.
 */
void trk_cost_log_begin(trk_cost_log *log, const trk_view_band *band);
void trk_cost_log_prepare(trk_cost_log *log, trk_view_worker *w);
void trk_cost_log_take(trk_cost_log *log, trk_view_worker *w, uint32_t slot);
trk_status trk_cost_log_end(trk_cost_log *log, trk_view_worker *w, trk_view_band *band,
                            trk_view_block *block, trk_error *err);

/* steps.c */

/* Finite values, each for some ticks. A zeroed one has none. */
typedef struct {
    double least, greatest, integral;
    uint64_t ticks;
} trk_step_sum;

/* Some steps, and the times between which they lie. */
typedef struct {
    uint64_t start, end;
    trk_step_sum all;
    trk_stored steps;
} trk_step_leaf;

/* Stores steps, which come in order of time or in the reverse. It starts zeroed. */
typedef struct {
    trk_step_leaf open;
    trk_buf steps, leaves;
} trk_step_writer;

trk_status trk_steps_add(trk_view *view, trk_step_writer *out, trk_view_step step, trk_error *err);

/* The list that it stores never has the size 0. */
trk_status trk_steps_finish(trk_view *view, trk_step_writer *out, trk_stored *list, trk_error *err);
void trk_steps_free(trk_step_writer *out);

/* Adds the steps of a list to a sum for each bin. */
trk_status trk_steps_spread(trk_view *view, trk_stored list, trk_bins bins, trk_step_sum *sums,
                            trk_error *err);
trk_status trk_steps_find(trk_view *view, trk_stored list, uint64_t time, trk_view_step *step,
                          trk_error *err);

/* pyramid.c */

typedef struct trk_pyramid trk_pyramid;

/* Sets the `finest` of a band's blocks. NULL if memory runs out. */
trk_pyramid *trk_pyramid_new(const trk_view *view, trk_view_band *band);

/* Replays all events of the location in that slot. Each block has to do so for every slot. */
void trk_pyramid_take(trk_pyramid *p, trk_view_worker *w, const trk_view_block *block,
                      uint32_t slot);
trk_status trk_pyramid_end_block(trk_pyramid *p, trk_view *view, const trk_view_block *block,
                                 trk_error *err);

/* p may be NULL. */
void trk_pyramid_free(trk_pyramid *p);

/* messages.c */

typedef struct trk_matching trk_matching;

/* Call trk_matching_free whatever the result. */
trk_status trk_matching_begin(trk_view *view, trk_matching **out, trk_error *err);

/* Goes through all blocks of this rank. */
trk_status trk_matching_read(trk_matching *m, trk_view_worker *w, trk_error *err);

/* After that, and on no worker's thread: matches what has its partner on another rank. */
trk_status trk_matching_finish(trk_matching *m, trk_error *err);

/* m may be NULL. */
void trk_matching_free(trk_matching *m);

/* counters.c */

/* Notes the metrics of the block that the worker has read. False if memory runs out. */
bool trk_view_note_metrics(const trk_view_worker *w, trk_view_band *band);

/* Makes the list of counters of what was noted. */
trk_status trk_view_list_counters(trk_view *view, trk_error *err);

#endif
