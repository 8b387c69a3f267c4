#ifndef TRK_CHROME_WRITER_H
#define TRK_CHROME_WRITER_H

#include "formats/chrome/chrome.h"
#include "lib/base/number.h"
#include "lib/export/names.h"

/* The text between an event's name and its time: ,"pid":1,"tid":1,"ts": */
typedef struct {
    char text[47];
    uint8_t len;
    uint32_t pid, tid;
} chrome_thread_ids;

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

    uint64_t bytes;
    _Atomic uint64_t backward, unmatched, not_finite, bare_attributes;
    atomic_bool too_deep;
} chrome_writer;

/* The most that trk_chrome_put_time writes. */
enum { CHROME_TIME_MAX = 2 * TRK_NUMBER_MAX };

/* Since the trace's start. */
static inline uint64_t trk_chrome_nanoseconds(const chrome_writer *w, uint64_t time)
{
    const trk_clock *clock = &w->defs->clock;
    uint64_t ticks = time - TRK_MIN(time, clock->start);

    return clock->resolution == TRK_NANOSECONDS
               ? ticks
               : trk_rescale(ticks, clock->resolution, TRK_NANOSECONDS);
}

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
/* Adds the pid, the tid and the time, after a comma. */
void trk_chrome_add_ids_and_time(const chrome_writer *w, trk_buf *out, uint32_t location,
                                 uint64_t time);
/* Adds the fields and the attributes as "args", after a comma. schema is NULL for no fields. */
void trk_chrome_add_args(const chrome_writer *w, trk_buf *out, const trk_schema *schema,
                         const trk_payload *payload);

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

/* write_head.c */
bool trk_chrome_number_threads(chrome_writer *w);
trk_status trk_chrome_write_head(void *self, trk_buf *out, trk_error *err);

#endif
