/* Properties, and the patterns behind them. A pattern is a function that looks at an instance, some
 * calls that belong together, and charges what was lost to some of them. */
#ifndef TRK_ANALYSIS_WAITS_PROPERTIES_H
#define TRK_ANALYSIS_WAITS_PROPERTIES_H

#include "lib/base/common.h"

typedef struct trk_waits trk_waits;
typedef struct trk_row trk_row;

typedef enum {
    TRK_REGION_IS_OTHER,
    TRK_REGION_IS_RENDEZVOUS, /* may wait for the receivers of messages */
    TRK_REGION_IS_EXCHANGE,   /* the same for MPI_Sendrecv */
    TRK_REGION_IS_NEIGHBOURHOOD,
    TRK_REGION_IS_FENCE,
    TRK_REGION_IS_POST,
    TRK_REGION_IS_START,
    TRK_REGION_IS_COMPLETE,
    TRK_REGION_IS_WINDOW_WAIT,
    TRK_REGION_IS_WINDOW_TEST,
    TRK_REGION_IS_CRITICAL,
    TRK_REGION_IS_LOCK,
    TRK_REGION_IS_MUTEX,
    TRK_REGION_IS_CONDITION,
    /* The pass looks at each call of the following. */
    TRK_REGION_IS_TEST, /* completes requests or probes, without waiting */
    TRK_REGION_IS_PROBE,
    TRK_REGION_IS_INIT,
    TRK_REGION_IS_FINALIZE,
    TRK_REGION_IS_TASK_WAIT,
    /* These concern a thread team. */
    TRK_REGION_IS_PARALLEL,
    TRK_REGION_IS_BARRIER,
    TRK_REGION_IS_IMPLICIT_BARRIER
} trk_region_kind;

/* One visit of a call path. An event outside any MPI call stands for a call that takes no time. */
typedef struct {
    uint64_t enter, leave, own;
    uint64_t begin, end;     /* the records of a collective operation, or else 0 */
    uint64_t sent, received; /* bytes */
    uint32_t location, path;
    /* In a scan: the rank in the communicator. trk_arrange_collective replaces it by the position
     * of the lower rank that begins last. */
    union {
        uint32_t rank, last_lower;
    };
    uint8_t kind; /* of its region */
    bool root;
} trk_call;

/* What an instance is about, with its calls and what else it sets. */
typedef enum {
    TRK_AT_NOTHING,
    TRK_AT_CALL,      /* any call */
    TRK_AT_SEND,      /* the call that sends a message; bytes */
    TRK_AT_RECEIPT,   /* the call that completes a receive; bytes */
    TRK_AT_MESSAGE,   /* the four calls below; bytes */
    TRK_AT_AWAITED,   /* the same, for the message of a receiving call that was sent last */
    TRK_AT_OVERTAKEN, /* sender and receiver of a late message, and the sender of an older one
                       * that is received after it; bytes, the wait as `amount`, and a variety */
    /* The next two have a call that completes requests, and the last of the partners that they
     * need. `amount` is what the call has waited for others. */
    TRK_AT_RECEIVE_POST, /* the third call is the one that began the send; bytes */
    TRK_AT_NONBLOCKING,  /* the partner begins a collective operation */
    TRK_AT_PROBE,        /* a probe or a series of tests, and the partner that it looks for */
    TRK_AT_INIT,         /* the call of each process; `end` is its last enter or leave inside */
    TRK_AT_FINALIZE,     /* the call of each process */
    TRK_AT_HANDLE,       /* as TRK_AT_COLLECTIVE, for one that makes or frees something */
    TRK_AT_TASK_WAIT,    /* a task wait, and a call that begins when a task last ended elsewhere */
    TRK_AT_PART,         /* one call of a collective operation; a variety */
    TRK_AT_COLLECTIVE,   /* all calls of one; op, and the TRK_ROLE of its shape as the variety */
    TRK_AT_TRANSFER,     /* a one-sided transfer */
    TRK_AT_FENCE,        /* all calls of a fence; marks are the ends of their last transfers */
    TRK_AT_ACCESS,       /* start, complete, and the last post of the targets */
    TRK_AT_EXPOSURE,     /* wait, and the last complete of the origins; the mark is the end of the
                          * last transfer */
    TRK_AT_TARGET,       /* a transfer, and the post of its target; the mark is its start */
    TRK_AT_PAIRS,        /* a call that synchronises `amount` pairs; the mark is those with data */
    TRK_AT_TEAM,         /* a parallel region from fork to join; marks are its enter and leave */
    TRK_AT_BARRIER,      /* all calls of a barrier of threads */
    TRK_AT_LOCK,         /* a call up to its acquisition of a lock, and one that begins when the
                          * holder before it lets go */
    TRK_AT_COUNT
} trk_occasion;

/* The calls that post a send and complete a receive, and the other ends of their requests. */
enum { TRK_SENDER, TRK_RECEIVER, TRK_SEND_COMPLETION, TRK_RECEIVE_POST, TRK_MESSAGE_CALLS };

/* The varieties of TRK_AT_OVERTAKEN, and those of TRK_AT_PART by the data that the call moves. */
enum { TRK_SAME_SOURCE = 1, TRK_OTHER_SOURCE };
enum { TRK_MOVES_NOTHING = 1, TRK_ONLY_SENDS, TRK_ONLY_RECEIVES, TRK_EXCHANGES };

typedef struct trk_instance {
    const trk_call *calls;
    size_t count;
    uint64_t bytes, amount;
    const uint64_t *marks;
    uint32_t op;
    uint32_t variety; /* where the occasion has none, the kind of the first call */
    uint32_t comm;    /* of a collective operation or a fence */

    /* From trk_arrange_collective. The root and the last sender may be NULL. */
    const trk_call *root, *last, *last_sender;
    uint64_t first_end;

    uint64_t from, to; /* a time that holds all the calls, and may be given wider than they are */
    bool spanned;      /* the calls have been taken into that */
    uint64_t in_step;  /* see trk_charge_wait */

    const trk_waits *waits;
    struct trk_workspace *workspace;
    uint32_t property; /* whose pattern runs */
} trk_instance;

/* Adds an amount to the cell of a call. Time is cut to the call's own time, and a property that
 * counts instances gets 1. cause is the call that it waited for, or NULL. */
void trk_charge(trk_instance *in, const trk_call *call, uint64_t amount, const trk_call *cause);

/* Widens the time of an instance to hold its calls. */
void trk_span_instance(trk_instance *in);

/* The same as trk_charge, for time that begins so many ticks into the call. Returns the amount
 * after that cut, of which only the part that is reported on has been added. */
uint64_t trk_charge_after(trk_instance *in, const trk_call *call, uint64_t after, uint64_t amount,
                          const trk_call *cause);

/* Adds an amount without limiting it to the own time or to the part that is reported on. */
void trk_charge_ticks(trk_instance *in, const trk_call *call, uint64_t amount,
                      const trk_call *cause);

/* The kinds of waits whose delay costs are kept apart. */
typedef enum {
    TRK_DELAY_NONE,
    TRK_DELAY_LATE_SENDER,
    TRK_DELAY_LATE_RECEIVER,
    TRK_DELAY_BARRIER,
    TRK_DELAY_N2N,
    TRK_DELAY_12N,
    TRK_DELAY_N21,
    TRK_DELAY_OMP_BARRIER,
    TRK_DELAY_IDLE,
    /* Scalasca counts the following as work. */
    TRK_DELAY_P2P,
    TRK_DELAY_COLLECTIVE,
    TRK_DELAY_RMA,
    TRK_DELAY_FINALIZE,
    TRK_DELAY_THREAD,
    TRK_DELAY_GPU,
    TRK_DELAY_COUNT
} trk_delay;

/* The properties that gpus.c charges without a pattern: the host's waits, and then the time of the
 * devices. */
typedef enum {
    TRK_NOT_OF_GPUS,
    TRK_GPU_WAIT_KERNEL,
    TRK_GPU_WAIT_COPY,
    TRK_GPU_COMPUTE,
    TRK_GPU_OVERLAP, /* a part of the one before */
    TRK_GPU_COMMUNICATION,
    TRK_GPU_COPIES,
    TRK_GPU_IDLE_HOST,
    TRK_GPU_IDLE_LATENCY,
    TRK_GPU_IDLE_OTHER,
    TRK_GPU_PROPERTY_COUNT
} trk_gpu_property;

typedef enum { TRK_UNIT_SECONDS, TRK_UNIT_INSTANCES, TRK_UNIT_NUMBERS, TRK_UNIT_BYTES } trk_unit;
typedef enum { TRK_ANY_MESSAGE, TRK_WITH_DATA, TRK_WITHOUT_DATA } trk_message_filter;

/* A property has a pattern, or a derivation, or else it is the sum of its children and, on the
 * paths of its own or its children's regions, their own time or visits. */
typedef struct {
    uint32_t depth;
    const char *name, *title;
    uint8_t unit, on, only; /* a trk_unit, a trk_occasion and a trk_message_filter */
    uint8_t variety;        /* of the instances that the pattern gets, or 0 for all */
    uint8_t delay;          /* the trk_delay of the pattern's waits */
    uint8_t gpu;            /* a trk_gpu_property */
    uint8_t cost_of;        /* the trk_delay whose costs it holds */
    bool long_term;         /* those costs have passed through other waits */
    bool real;              /* a backward pass fills its cells, with doubles */
    bool own;               /* Scalasca has nothing like it */
    void (*pattern)(trk_instance *in);
    void (*derive)(trk_row *row);
    const char *regions; /* globs for the keys of paths.c, with spaces between them */
    const char *advice;  /* for one that makes findings */

    uint32_t parent, first_child, next_sibling; /* or TRK_NONE */
    bool added;                                 /* by the user */
    bool *members;                              /* of the user's category, by region */
    const void *user;                           /* for the user's pattern */
} trk_property;

/* In the order of the tree, up to a NULL name. */
extern const trk_property trk_builtin_properties[];

static inline uint64_t trk_excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

#endif
