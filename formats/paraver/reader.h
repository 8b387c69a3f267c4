/* The reader parses the whole file into records, and sorts them by time and thread, since the line
 * of a message holds up to three times of two threads. It then translates the records twice: first
 * in a survey, which makes the definitions and finds what only later records tell, and then for
 * the events. translator.h has that half. */
#ifndef TRK_PARAVER_READER_H
#define TRK_PARAVER_READER_H

#include "lib/io/source.h"
#include "lib/io/spill.h"
#include "lib/model/builder.h"
#include "lib/order/external_sort.h"
#include "lib/stream/input.h"

#define PRV_MAGIC "#Paraver"

enum { PRV_MOST_PAIRS = 4096, PRV_MOST_COUNTERS = 255, PRV_MOST_WORLDS = 64 };

/* What the pairs of an event type stand for. Those up to PRV_LOCK open and close something. */
typedef enum {
    PRV_MPI,      /* as PRV_PHASE, and the call may have messages or be a collective */
    PRV_PHASE,    /* a value ends the call of the value before it */
    PRV_FUNCTION, /* values nest, and 0 ends the innermost */
    PRV_STATE,    /* the reader's own type for state records */
    PRV_FORK,
    PRV_OUTLINED, /* the function that a parallel region runs */
    PRV_LOCK,
    PRV_INCREASE, /* of a counter since the thread last read it */
    PRV_ABSOLUTE,
    PRV_RUN,    /* the begin or the end of the application */
    PRV_DETAIL, /* of a call; 0 says nothing */
    PRV_NUMBER
} prv_meaning;

enum {
    PRV_TYPE_COLLECTIVE = 50000002,
    PRV_TYPE_SENT = 50100001,
    PRV_TYPE_RECEIVED,
    PRV_TYPE_ROOT,
    PRV_TYPE_COMM,
    PRV_TYPE_CRITICAL = 60000007,
    PRV_TYPE_LOCK_ADDRESS = 60000032
};

/* The states are the first type. */
enum { PRV_STATES };

typedef struct {
    uint64_t code;
    const char *label;      /* or NULL */
    const char *fixed_name; /* of all its regions, or NULL */
    uint32_t value_list;    /* the key of its values in the reader's `value_labels`, or 0 */
    uint8_t meaning, paradigm;
    bool classified;
    /* References plus 1, once they are defined. Those in pairs are for a number and for a label. */
    uint32_t member, metric, attributes[2], parameters[2];
    trk_map refs; /* by value: the same for a region or a string */
} prv_type;

typedef struct {
    uint32_t first_task, tasks;
    bool has_calls, has_mpi;
} prv_application;

typedef struct {
    uint32_t application, threads;
    uint32_t rank; /* in MPI's world, or TRK_NONE */
    uint64_t node, first_thread;
} prv_task;

typedef struct {
    uint64_t id;     /* of its location: thread << 32 | task, both from 0 */
    uint32_t number; /* in order of appearance, which is what the records know */
    bool has_calls;
    uint64_t last, last_state; /* the ends of its events and messages, and of its states */
    trk_u32_vec counters;      /* their types */
    uint32_t metrics[2];       /* the classes of those for a call, and for any other time */
} prv_thread;

typedef struct {
    uint32_t ref, size;
} prv_comm;

/* The words of a sorted record. The pairs of an event follow its head as two words each. The peer
 * of a message is the id of a thread. */
enum { PRV_TIME, PRV_PLACE, PRV_HEAD, PRV_BODY };
enum { PRV_REQUEST = PRV_BODY, PRV_PEER, PRV_TAG, PRV_BYTES, PRV_SEND_TIME };

/* The lowest bits of PRV_PLACE, and so the order of a thread's records at one time. */
typedef enum { PRV_PAIRS, PRV_RECEIVE, PRV_SEND, PRV_POSTING, PRV_RECORD_KINDS } prv_record_kind;

typedef union {
    struct {
        uint32_t thread, pairs;
    };
    uint64_t word;
} prv_head;

typedef struct {
    uint32_t type;
    uint32_t slot; /* of a counter among its thread's; for a state, whether it ends here */
    uint64_t value;
} prv_pair;

typedef struct {
    trk_input input;
    trk_builder build;
    const char *file;
    uint64_t line, duration;

    TRK_VEC(prv_application) applications;
    TRK_VEC(prv_task) tasks;
    TRK_VEC(prv_thread) threads; /* those with records; by location once these are defined */
    trk_map thread_of;           /* by id: the number plus 1 */
    uint32_t *location_of;       /* by number */

    TRK_VEC(prv_type) types;
    trk_map type_of; /* by code: the index */
    trk_intern texts;
    TRK_VEC(trk_map) value_labels;    /* each by value: a text */
    trk_map thread_names, node_names; /* by position in the .row file: a text */

    trk_u64_vec comm_lines; /* application, id, size and tasks of each */
    trk_intern comm_keys;   /* application and id */
    TRK_VEC(prv_comm) comms;
    trk_map comm_ranks; /* by communicator << 32 | task: the rank */
    uint32_t ranks;
    trk_u32_vec worlds; /* MPI_COMM_WORLD, and its copies */

    trk_u64_vec fields; /* of the current line */
    trk_external_sort records;
    uint64_t latest, message_count;
    int64_t running; /* begins of the application less its ends */
    bool has_calls;  /* if not, the states take their place */
    struct {
        uint64_t states, old_collectives, intercomms, comms, counters;
    } lost;

    /* What the survey leaves for the translations after it. */
    trk_spill spill;
    trk_spill_array messages, collectives, teams;
    trk_intern region_names, team_members;
    trk_u32_vec team_comms; /* by a team's number in `team_members` */
    trk_u32_vec traits;     /* by region */
} prv_reader;

#define trk_prv_fail(r, err, ...) \
    trk_fail_line(err, TRK_E_CORRUPT, (r)->file, (r)->line, __VA_ARGS__)

static inline bool trk_prv_is_call(prv_meaning meaning)
{
    return meaning <= PRV_LOCK;
}

static inline uint32_t trk_prv_task_of(const prv_thread *thread)
{
    return (uint32_t)thread->id;
}

/* Running out of memory sticks in the definitions. Returns `ok`. */
static inline bool trk_prv_expect(const prv_reader *r, bool ok)
{
    if (!ok)
        r->input.defs->failed = true;
    return ok;
}

/* A line without the blanks around it. A byte that is no digit follows its end. */
typedef struct {
    const char *at, *end;
    bool whole; /* it has its line feed */
} prv_line;

/* header.c */
trk_status trk_prv_next_line(trk_source *source, prv_line *line, trk_error *err);
/* Fails for a file whose lines end with a carriage return alone, and so are all one. */
trk_status trk_prv_check_line_ends(const char *file, uint64_t number, prv_line line,
                                   trk_error *err);
trk_status trk_prv_read_header(prv_reader *r, trk_source *source, trk_error *err);

/* names.c: the .pcf and .row files beside the trace. */
trk_status trk_prv_read_names(prv_reader *r, const char *path, trk_error *err);

/* types.c */
/* The index of a type, which is added if it is new. TRK_NONE if memory runs out. */
uint32_t trk_prv_find_type(prv_reader *r, uint64_t code);
/* Sets the meaning of a type, once the names are read. */
void trk_prv_classify(const prv_reader *r, prv_type *type);
/* The text under a key of a map of names, or NULL. */
const char *trk_prv_text(const prv_reader *r, const trk_map *names, uint64_t key);
const char *trk_prv_value_label(const prv_reader *r, const prv_type *type, uint64_t value);
/* These add to a buffer. */
void trk_prv_type_name(const prv_type *type, trk_buf *out);
void trk_prv_region_name(const prv_reader *r, const prv_type *type, uint64_t value, trk_buf *out);

/* records.c: all lines after the header. */
trk_status trk_prv_read_records(prv_reader *r, trk_source *source, trk_error *err);

/* define.c */
/* The system tree, the locations, the communicators and the counters. */
trk_status trk_prv_define_system(prv_reader *r, trk_error *err);
/* The rest return a reference, and add the definition if it is new, which only the survey finds. */
uint32_t trk_prv_named_region(prv_reader *r, const char *name, uint64_t paradigm);
uint32_t trk_prv_region(prv_reader *r, prv_type *type, uint64_t value);
uint32_t trk_prv_string(prv_reader *r, prv_type *type, uint64_t value); /* or TRK_NONE */
uint32_t trk_prv_attribute(prv_reader *r, prv_type *type, bool labelled);
uint32_t trk_prv_parameter(prv_reader *r, prv_type *type, bool labelled);
uint32_t trk_prv_absolute_metric(prv_reader *r, prv_type *type);
uint32_t trk_prv_world(prv_reader *r, uint32_t copy); /* 0 is the world itself */
uint32_t trk_prv_team(prv_reader *r, const trk_u64_vec *locations);

/* What the name of an MPI function says. The bits above these hold its TRK_OP plus 1, if it is a
 * blocking collective. */
enum { PRV_SENDS = 1, PRV_POSTS = 2, PRV_RECEIVES = 4, PRV_COMPLETES = 8, PRV_OP_SHIFT = 4 };

static inline uint32_t trk_prv_traits(const prv_reader *r, uint32_t region)
{
    return region < r->traits.count ? r->traits.items[region] : 0;
}

/* events.c */
trk_status trk_prv_survey(prv_reader *r, trk_error *err);
trk_status trk_prv_open_events(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                               trk_error *err);

#endif
