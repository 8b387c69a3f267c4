/* The reader parses the whole file into records, sorts them by track and time, and lays each track
 * out on as many levels as its slices need to nest. Each level becomes a location. It does that
 * last step twice: first only to count the levels, and then for the events. */
#ifndef TRK_CHROME_READER_H
#define TRK_CHROME_READER_H

#include "formats/chrome/object.h"
#include "lib/model/builder.h"
#include "lib/model/counters.h"
#include "lib/model/timeline.h"
#include "lib/order/sort.h"

/* Records have a track for a location, ids for references, and these kinds or those of the schema.
 * Their time is in nanoseconds plus 2^63. Their first word is a chrome_head. */
#define CHROME_SLICE TRK_EV_COUNT
#define CHROME_BEGIN ((trk_event_kind)(TRK_EV_COUNT + 1))
#define CHROME_END ((trk_event_kind)(TRK_EV_COUNT + 2))
#define CHROME_COUNTER ((trk_event_kind)(TRK_EV_COUNT + 3))

typedef union {
    struct {
        uint32_t id;                             /* of a region, or of a counter's member */
        unsigned start_rest : 10, end_rest : 10; /* picoseconds */
        unsigned depth : 12; /* tells the outer of two slices with the same times, if known */
    };
    uint64_t word;
} chrome_head;

/* The words of a slice. It has a family only on an asynchronous track; see lib/calls/levels.h. */
enum { CHROME_HEAD, CHROME_SLICE_END, CHROME_FAMILY };

/* The words of an endpoint, which is a begin or an end, beside its head and its family.
 * Asynchronous ones have their family in place of the record's time, so the sort brings each family
 * together. */
enum {
    /* The same for endpoints that have one time and follow each other in the file. */
    CHROME_RUN = CHROME_SLICE_END,
    CHROME_NAMES = CHROME_FAMILY + 1, /* its name << 32 | its category */
    CHROME_SLICE_TRACK,
    CHROME_THREAD_TIME, /* a double */
    CHROME_NANOSECONDS
};

enum { CHROME_COUNTER_TYPE = 1, CHROME_COUNTER_BITS };

/* Picoseconds plus 1000 * 2^63. */
typedef trk_u128 chrome_time;
#define CHROME_TIME_ZERO ((chrome_time)1000 << 63)

static inline chrome_time trk_chrome_endpoint_time(const uint64_t *fields)
{
    return (chrome_time)fields[CHROME_NANOSECONDS] * 1000 +
           (chrome_head){ .word = fields[CHROME_HEAD] }.start_rest;
}

/* The last becomes no location. The begins and ends whose ids hold across processes meet there. */
typedef enum {
    CHROME_THREAD,
    CHROME_SAMPLED,
    CHROME_ASYNC,
    CHROME_COUNTERS,
    CHROME_GLOBAL
} chrome_track_kind;

/* What the category of a region says in a file of Kineto. The last three are on a stream. */
typedef enum {
    CHROME_UNCLASSIFIED,
    CHROME_ANY_CODE,
    CHROME_HOST_CODE,
    CHROME_GPU_CALL,
    CHROME_GPU_KERNEL,
    CHROME_GPU_COPY,
    CHROME_GPU_NOTE
} chrome_category;

/* What a pid stands for there, in the order of the locations. Notes are the profiler's own. */
typedef enum { CHROME_PLAIN, CHROME_HOST, CHROME_DEVICE, CHROME_NOTES } chrome_role;

/* What processes and tracks have in common. */
typedef struct {
    const char *id, *name; /* the name may be NULL */
    long long sort_index;
} chrome_identity;

typedef struct {
    chrome_identity identity;
    const char *labels; /* or NULL */
    uint64_t group;     /* its id, or TRK_NO_ID */
    chrome_role role;
    trk_buf metadata; /* its events, with commas between them */
} chrome_process;

typedef struct {
    chrome_identity identity; /* the id of an asynchronous track is its category */
    chrome_track_kind kind;
    uint32_t process;
    uint64_t location;   /* the id that the definitions have for it, or TRK_NO_ID */
    uint64_t overlapped; /* the same for the location that it is an extra track of */
    uint32_t levels;     /* the locations that it needs */
    size_t first_level;  /* in the reader's `levels` */
    chrome_time last_endpoint;
    uint64_t run;
    bool on_host, on_gpu; /* by the categories of its slices */
} chrome_track;

/* The ids of the attributes with one name, by the kind of their values; or TRK_NONE. */
enum { CHROME_INT64, CHROME_UINT64, CHROME_DOUBLE, CHROME_TEXT, CHROME_JSON, CHROME_VALUE_KINDS };

typedef struct {
    uint32_t ids[CHROME_VALUE_KINDS];
    uint32_t next; /* the name that came after this one last time, or TRK_NONE */
} chrome_attribute;

typedef struct {
    bool used;
    const char *key;                 /* of its argument */
    bool negative, huge, fractional; /* what occurs among its values */
    trk_counter_place place;         /* with the id of its class, and zeroed until it has one */
    bool synchronous;
    uint64_t type;
} chrome_counter;

typedef struct {
    trk_input input;
    const char *file;
    bool own;                           /* the file has definitions */
    trk_intern labels[TRK_TABLE_COUNT]; /* the number of a label is the id of its definition */
    trk_ids ids;
    trk_builder build;
    trk_map claimed;                  /* the ids of the locations that have a track */
    TRK_VEC(chrome_counter) counters; /* by the id of a member */
    trk_map incomplete;               /* the ids of the classes of which some event lacks a value */

    trk_intern attribute_names, region_keys;
    TRK_VEC(chrome_attribute) named_attributes; /* by the number of a name */
    uint32_t latest_attribute;                  /* such a number */
    trk_u32_vec region_ids;                     /* by the number of a key */
    TRK_VEC(uint8_t) regions;                   /* by id: a chrome_category */
    uint64_t generator;                         /* of the samples, or TRK_NO_ID */

    trk_intern keys; /* of the file's object */
    TRK_VEC(const char *) key_values;
    size_t metadata_size;
    struct {
        bool seen, hip, is_rocprof;
        uint32_t rank; /* or TRK_NONE */
        int64_t base_time;
        const char *host;
        chrome_process *process; /* to which all others belong, or NULL */
    } kineto;

    trk_intern tids;
    trk_u32_vec process_of_tid; /* the first that has such a thread */
    trk_intern process_keys, track_keys, names;
    TRK_VEC(chrome_process) processes;
    TRK_VEC(chrome_track) tracks;
    trk_u64_vec levels; /* the ids of locations, and later their indices */

    trk_sorter records;
    trk_sorter endpoints; /* begins and ends, which have to be in order to become slices */
    chrome_time first, last;
    uint64_t fine_times; /* that are no whole nanoseconds */
    uint64_t base;       /* the time of a record at tick 0 */

    trk_buf key; /* scratch, as are the next two */
    trk_u64_vec fields, attributes;
    struct {
        uint64_t digits, durations, overhangs, flows, samples, frames, arguments, values, tasks,
            phases[128];
    } lost;
} chrome_reader;

#define trk_chrome_fail(r, object, err, ...) \
    trk_fail_at(err, TRK_E_CORRUPT, (r)->file, (object)->offset, __VA_ARGS__)

/* read_values.c. Running out of memory sticks in the definitions. */
uint64_t trk_chrome_id(chrome_reader *r, trk_table table, const char *label);
/* One that no label in the file can name. */
uint32_t trk_chrome_new_id(chrome_reader *r, trk_table table);
/* A copy that lasts as long as the reader. */
const char *trk_chrome_keep_name(chrome_reader *r, const char *name);
void trk_chrome_add_property(chrome_reader *r, trk_def_kind kind, uint64_t owner, const char *name,
                             const char *value);
uint32_t trk_chrome_region(chrome_reader *r, const char *name, const char *category);
/* Stores a number, also one in a string, as an int64, a uint64 or a double. */
bool trk_chrome_number(const char *text, uint64_t *type, uint64_t *bits);
/* Appends to r->fields. */
trk_status trk_chrome_read_fields(chrome_reader *r, const chrome_object *object,
                                  const trk_schema *schema, trk_error *err);
/* Adds one to r->attributes, or replaces its value there. */
void trk_chrome_set_attribute(chrome_reader *r, const uint64_t *attribute);
/* The same for a value, whose attribute has its key after the prefix as its name. */
void trk_chrome_add_attribute(chrome_reader *r, const char *prefix, chrome_value value);
/* The same for those chrome_members that have their bit set. */
void trk_chrome_keep_members(chrome_reader *r, const chrome_object *object, const char *prefix,
                             unsigned members);
/* Fills r->attributes with the arguments that are no fields, and with the other members but one.
 * schema and omitted may be NULL. */
void trk_chrome_read_attributes(chrome_reader *r, const chrome_object *object,
                                const trk_schema *schema, const char *omitted);
extern const char *const trk_chrome_member_names[CHROME_MEMBER_COUNT];
trk_status trk_chrome_read_definition(chrome_reader *r, const chrome_object *object,
                                      trk_error *err);
/* Gives a definition to each label that is only referred to. */
void trk_chrome_define_rest(chrome_reader *r);

/* read_events.c */
trk_status trk_chrome_read_object(void *self, const chrome_object *object, trk_error *err);

/* read_times.c. A record gets r->attributes. */
trk_status trk_chrome_read_time(chrome_reader *r, const chrome_object *object, chrome_member which,
                                trk_i128 *picoseconds, trk_error *err);
trk_status trk_chrome_read_start(chrome_reader *r, const chrome_object *object, chrome_time *time,
                                 trk_error *err);
trk_status trk_chrome_add_record(chrome_reader *r, uint32_t track, trk_event_kind kind,
                                 chrome_time time, uint64_t *fields, size_t count, trk_error *err);
trk_status trk_chrome_add_slice(chrome_reader *r, uint32_t track, chrome_head head,
                                chrome_time start, chrome_time end, uint64_t family,
                                trk_error *err);

/* read_counters.c */
trk_status trk_chrome_read_counters(chrome_reader *r, const chrome_object *object, trk_error *err);
/* The first comes before the levels are counted, and the second after that. */
void trk_chrome_place_counters(chrome_reader *r);
void trk_chrome_define_counters(chrome_reader *r);

/* read_samples.c */
void trk_chrome_read_frame(chrome_reader *r, const chrome_object *object);
trk_status trk_chrome_read_sample(chrome_reader *r, const chrome_object *object, trk_error *err);
/* From the calling context of a location's last sample, or TRK_NONE, to that of its next. */
uint64_t trk_chrome_unwind_distance(const trk_defs *defs, uint64_t before, uint64_t context);

/* read_keys.c */
void trk_chrome_read_key(chrome_reader *r, const chrome_object *object);
/* Makes them properties of this kind. */
void trk_chrome_define_keys(chrome_reader *r, trk_def_kind kind, uint64_t owner);
void trk_chrome_keep_metadata(chrome_reader *r, const chrome_object *object, trk_buf *list);

/* read_kineto.c */
chrome_category trk_chrome_classify(chrome_reader *r, uint32_t region, uint32_t track,
                                    const chrome_object *object);
/* Returns whether the model now holds all that the key says. */
bool trk_chrome_read_kineto_key(chrome_reader *r, const chrome_object *object);
/* Once the levels are counted: gives the regions and the processes their roles. */
void trk_chrome_apply_kineto(chrome_reader *r);

/* read_tracks.c */

/* As in Perfetto, an event without a tid is on the thread whose id is that of its process. */
static inline const char *trk_chrome_tid(const chrome_object *object)
{
    return trk_chrome_member(object, CHROME_TID, trk_chrome_member(object, CHROME_PID, "0"));
}

trk_status trk_chrome_find_track(chrome_reader *r, const char *pid, chrome_track_kind kind,
                                 const char *id, uint32_t *track, trk_error *err);
trk_status trk_chrome_find_thread(chrome_reader *r, const chrome_object *object, uint32_t *track,
                                  trk_error *err);
trk_status trk_chrome_read_metadata(chrome_reader *r, const chrome_object *object, trk_error *err);
/* Fills in r->levels. */
trk_status trk_chrome_define_locations(chrome_reader *r, trk_error *err);

/* read_pairs.c: turns the endpoints into slices. */
trk_status trk_chrome_pair_endpoints(chrome_reader *r, trk_error *err);

/* read_layout.c */
trk_sort_tie trk_chrome_record_tie;
trk_status trk_chrome_count_levels(chrome_reader *r, trk_error *err);
trk_status trk_chrome_open_events(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                                  trk_error *err);

#endif
