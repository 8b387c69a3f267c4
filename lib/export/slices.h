/* A last stage for writers of timelines and tables: whole calls and whole messages, as events that
 * can be encoded each by itself. What comes out is no trace any more, so no stage may follow.
 *
 * The calls of a location are strictly nested, whatever the input is. Broken nesting follows the
 * rule of lib/calls/stack.h, calling contexts become calls, and what is open at the end closes at
 * the location's last event. A task's calls lie on top of those that it interrupts; if these go on
 * first, the task's are cut and start anew when it resumes. A time that falls is raised to the one
 * before it. All events but the enters and leaves of either sort pass through. */
#ifndef TRK_EXPORT_SLICES_H
#define TRK_EXPORT_SLICES_H

#include "lib/pipeline/pipeline.h"

/* Four more kinds for trk_kind. They have no row in trk_event_schema. */
#define TRK_EV_SLICE TRK_EV_COUNT
#define TRK_EV_MESSAGE ((trk_event_kind)(TRK_EV_COUNT + 1))
#define TRK_EV_LAUNCH ((trk_event_kind)(TRK_EV_COUNT + 2))
#define TRK_EV_OVERLAP ((trk_event_kind)(TRK_EV_COUNT + 3))

/* The fields of a slice, which has the attributes of its enter and then those of its leave. The
 * region is as in an event, times are ticks, and the outermost depth is 0. */
enum {
    TRK_SLICE_REGION,
    TRK_SLICE_START,
    TRK_SLICE_END,
    TRK_SLICE_EXCLUSIVE,
    TRK_SLICE_DEPTH,
    /* With TRK_WANT_PATHS only. */
    TRK_SLICE_NUMBER, /* from 0 on each location, in the order of the starts */
    TRK_SLICE_PARENT, /* the number of the caller, unless the depth is 0 */
    TRK_SLICE_PATH    /* and all further words */
};

/* An overlap is a slice of a GPU stream that outlasts the one in which it began, as the next kernel
 * may. It has a slice's region and times, and lies on an extra track of its stream. Those count
 * from 1, and their overlaps follow each other. */
enum { TRK_OVERLAP_TRACK = TRK_SLICE_END + 1, TRK_OVERLAP_IS_FIRST };

/* A path is the regions from the outermost call down to the slice itself, two in a word. One with
 * more steps than this keeps its last ones, after a first step of TRK_SKIPPED_STEPS. Equal paths,
 * and no others, have equal words. */
enum { TRK_LONGEST_PATH = 128 };
#define TRK_SKIPPED_STEPS (TRK_NONE - 1)

static inline uint32_t trk_path_step(const uint64_t *path, size_t step)
{
    return (uint32_t)(path[step / 2] >> step % 2 * 32);
}

/* The fields of a message. It comes once both ends are settled, on any location, and one that lacks
 * an end comes after all else, with TRK_NONE for that location. The times are those of the events
 * with the envelope. */
enum {
    TRK_MESSAGE_FROM, /* a location */
    TRK_MESSAGE_TO,
    TRK_MESSAGE_SENT,
    TRK_MESSAGE_RECEIVED,
    TRK_MESSAGE_COMM,
    TRK_MESSAGE_TAG,
    TRK_MESSAGE_BYTES, /* as the sender has it */
    TRK_MESSAGE_NUMBER /* from 0, without gaps among the whole messages and the launches */
};

static inline bool trk_has_both_ends(const uint64_t *message)
{
    return message[TRK_MESSAGE_FROM] != TRK_NONE && message[TRK_MESSAGE_TO] != TRK_NONE;
}

/* A launch is an arrow from the enter of a call to the start of the kernel or the copy that it gave
 * to a GPU. It has the fields of a whole message, with TRK_NONE and zeros for the envelope, and the
 * two are numbered together. */

/* What a writer wants, as bits. */
enum {
    /* A slice for each call, at its end. One that starts with its parent waits for that and comes
     * after it, as readers that sort by start need it. */
    TRK_WANT_SLICES = 1,
    /* With the above: also a plain enter where each slice starts, and no slice waits. */
    TRK_WANT_ENTERS = 2,
    /* Messages. This merges the trace into one lane, after the calls are paired. */
    TRK_WANT_MESSAGES = 4,
    /* With slices: their numbers, parents and paths. */
    TRK_WANT_PATHS = 8,
    /* With messages: launches too. */
    TRK_WANT_LAUNCHES = 16,
    /* The same for a writer that draws flows. A file that has flows has its launches among them,
     * so it gets no others. In a merged trace, that is decided for each thread and stream. */
    TRK_WANT_LAUNCHES_OR_FLOWS = 32,
    /* With slices: overlaps, which are otherwise cut short. Any but the outermost slice of a stream
     * may turn out to be one, so those have no enters. */
    TRK_WANT_OVERLAPS = 64,
    /* With enters: each keeps its attributes, and a leave with its own takes the place of the
     * slice. */
    TRK_WANT_LEAVES = 128
};

/* The stage reports what it corrects and loses, except for the messages that lack an end. What it
 * adds after the last event of a lane has the time UINT64_MAX, so go by the fields; with
 * TRK_WANT_ENTERS a call keeps its location's time, and is in order for that location only. */
trk_status trk_pipeline_slice(trk_pipeline *pipeline, unsigned wants, trk_error *err);

#endif
