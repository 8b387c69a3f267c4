/* The writer has two modes. A trace from one JSON file of another producer gets that file's ids and
 * times back. Any other gets new ids, times since its start, and our definitions. */
#ifndef TRK_CHROME_WRITER_H
#define TRK_CHROME_WRITER_H

#include "formats/chrome/chrome.h"
#include "lib/base/json.h"
#include "lib/base/number.h"
#include "lib/export/names.h"
#include "lib/export/viewers.h"
#include "lib/io/scratch.h"
#include "lib/model/timeline.h"

/* The text between an event's name and its time: ,"pid":1,"tid":1,"ts": */
typedef struct {
    char text[47];
    uint8_t len;
    uint32_t pid, tid;
} chrome_thread_ids;

/* What an attribute is by its name, as bits. Each is an argument wherever it has no other use. */
typedef enum {
    CHROME_AS_ARGUMENT = 1,
    CHROME_AS_MEMBER = 2, /* that is none of the following */
    CHROME_AS_PHASE = 4,
    CHROME_AS_NAME = 8,
    CHROME_AS_CATEGORY = 16,
    CHROME_AS_PID = 32,
    CHROME_AS_TID = 64,
    CHROME_AS_ID = 128,
    CHROME_AS_END = 256, /* a member of the end of an asynchronous slice */
    CHROME_AS_FLOW_LABEL = 512
} chrome_use;

typedef struct {
    chrome_use use;
    uint32_t argument, member; /* its key as either, in the writer's `keys` */
} chrome_attribute_use;

/* A location as the file that it comes from has it. */
typedef struct {
    const char *pid, *tid; /* the tid may be NULL */
    bool overlaps;         /* it gets a spare tid, since viewers drop slices that do not nest */
    bool sampled;
} chrome_original_track;

/* Read-only once the events flow, but for the counts. */
typedef struct {
    trk_context *ctx;
    const trk_defs *defs;
    /* By table and index, one of label_texts: a JSON string that no other entry has. */
    uint32_t *labels[TRK_TABLE_COUNT];
    trk_intern label_texts[TRK_TABLE_COUNT];
    trk_used_names openings;    /* by region: a slice up to the end of its name */
    chrome_thread_ids *threads; /* by location */
    uint32_t *occurrences;      /* see trk_joinable_classes */

    bool described; /* see trk_region_category */
    chrome_attribute_use *attributes;
    trk_intern keys;

    chrome_original_track *original; /* by location; NULL unless write_original.c applies */
    uint64_t spare_tid;              /* no thread has this one, or any above it */
    const char **frame_ids;          /* by calling context; an entry may be NULL */
    trk_scratch samples;             /* their array, which follows that of the events */
    uint64_t sample_bytes, samples_copied;
    bool has_entry; /* the array of events is no longer empty */

    uint64_t bytes;
    trk_viewer_losses lost;
    atomic_bool too_deep;
} chrome_writer;

/* The most that trk_chrome_put_time writes. */
enum { CHROME_TIME_MAX = 2 * TRK_NUMBER_MAX };

/* As microseconds. */
static inline char *trk_chrome_put_time(char *at, uint64_t nanoseconds)
{
    at = trk_put_u64(at, nanoseconds / 1000);
    *at = '.';
    return trk_put_padded(at + 1, nanoseconds % 1000, 3);
}

/* write_values.c */
bool trk_chrome_make_labels(chrome_writer *w, trk_table table);
void trk_chrome_add_label(const chrome_writer *w, trk_buf *out, trk_table table, uint64_t ref);
void trk_chrome_add_value(const chrome_writer *w, trk_buf *out, uint64_t type, uint64_t bits);
/* These three start with a comma. The second is only for a trace with `original`. */
void trk_chrome_add_id(trk_buf *out, const char *key, const char *id);
void trk_chrome_add_ticks(const chrome_writer *w, trk_buf *out, const char *key, uint64_t ticks);
void trk_chrome_add_ids_and_time(const chrome_writer *w, trk_buf *out, uint32_t location,
                                 uint64_t time);
void trk_chrome_add_fields(const chrome_writer *w, trk_json *json, const trk_schema *schema,
                           const trk_payload *payload);

/* write_attributes.c. `uses` and `omitted` are sets of chrome_use. */
bool trk_chrome_classify_attributes(chrome_writer *w);
/* The first such attribute, or NULL. */
const uint64_t *trk_chrome_find_use(const chrome_writer *w, const trk_payload *payload,
                                    unsigned uses);
/* The phase that an attribute gives, or a blank. */
char trk_chrome_phase(const chrome_writer *w, const trk_payload *payload);
/* Each member follows a comma. */
void trk_chrome_add_members(const chrome_writer *w, trk_buf *out, const trk_payload *payload,
                            unsigned uses);
/* Adds the fields and the attributes as "args", after a comma. schema is NULL for no fields. */
void trk_chrome_add_args(const chrome_writer *w, trk_buf *out, const trk_schema *schema,
                         const trk_payload *payload, unsigned omitted);

/* write_original.c */

/* By owner, the strings of the properties with this kind and name. For free(); NULL if memory runs
 * out. */
const char **trk_chrome_properties(const trk_defs *defs, trk_def_kind kind, const char *name);
/* Sets w->original if it can. False if memory runs out. The functions below need it. */
bool trk_chrome_find_original(chrome_writer *w);
/* Opens the file's object, and adds its members before the events. */
void trk_chrome_add_original_keys(const chrome_writer *w, trk_buf *out);
/* What each of these adds starts with a comma. */
void trk_chrome_add_original_metadata(const chrome_writer *w, trk_buf *out);
void trk_chrome_add_original_counter(const chrome_writer *w, trk_buf *out, const trk_event *ev,
                                     const trk_payload *metric);
void trk_chrome_add_original_sample(const chrome_writer *w, trk_buf *out, const trk_event *ev,
                                    const trk_payload *sample);

/* Lets more follow the string that was added last, and ends it with a location's id. */
static inline void trk_chrome_reopen_string(trk_buf *out)
{
    out->len -= !out->failed;
}

static inline void trk_chrome_end_name(const chrome_writer *w, trk_buf *out, uint32_t location)
{
    trk_chrome_reopen_string(out);
    trk_buf_text(out, CHROME_LOCATION_SUFFIX);
    trk_buf_u64(out, trk_location_id(w->defs, location));
    trk_buf_text(out, ")\"");
}

/* Every entry of an array starts with a comma. If the array's first is at that position, this takes
 * its comma away. */
static inline void trk_chrome_start_array(trk_buf *out, size_t at, bool *has_entry)
{
    if (*has_entry || out->len == at || out->failed)
        return;
    memmove(out->data + at, out->data + at + 1, --out->len - at);
    *has_entry = true;
}

/* write_head.c */
chrome_thread_ids trk_chrome_thread_ids(uint32_t pid, uint32_t tid);
bool trk_chrome_number_threads(chrome_writer *w);
/* Adds the event that names an extra track of a stream, whose ids are given. */
void trk_chrome_name_overlap(const chrome_writer *w, trk_buf *out, uint32_t location,
                             uint64_t number, const chrome_thread_ids *ids);
trk_status trk_chrome_write_head(void *self, trk_buf *out, trk_error *err);

#endif
