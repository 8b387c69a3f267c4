/* The model in the plain terms of formats that have no definitions, so that they all agree. */
#ifndef TRK_MODEL_PLAIN_H
#define TRK_MODEL_PLAIN_H

#include "lib/base/buf.h"
#include "lib/model/batch.h"
#include "lib/model/defs.h"

/* By location, the number of its process: the rank that users know, and for the processes without
 * one the numbers after the highest. For free(); NULL if memory runs out. */
uint64_t *trk_plain_processes(const trk_defs *defs);

/* The location that is a process's thread of this number; see thread_of in ranks.h. */
uint32_t trk_plain_thread(const trk_defs *defs, uint32_t process, uint32_t thread);

typedef struct {
    char text[24];
} trk_name_room;

/* The name of a definition. If that is missing or empty, it is "#ID", which lies in `room`, with
 * the id that the text format gives it. A string is itself, and TRK_NONE is "(unnamed)". */
const char *trk_plain_name(const trk_defs *defs, trk_table table, uint64_t ref,
                           trk_name_room *room);

/* Adds that name for a line of a format without escapes. A control character becomes a space,
 * invalid UTF-8 U+FFFD, and the character `banned` becomes `substitute`. */
void trk_plain_text(trk_buf *out, const trk_defs *defs, trk_table table, uint64_t ref, char banned,
                    char substitute);

/* The number of samples in a metric event, and the member that one of them measures or TRK_NONE. */
static inline size_t trk_plain_samples(trk_payload metric)
{
    return (metric.field_words - TRK_METRIC_VALUES) / 2;
}

uint32_t trk_plain_member(const trk_defs *defs, trk_payload metric, size_t sample);

/* What a member's values are multiplied by to be in its unit. */
double trk_plain_scale(const trk_defs *defs, uint64_t member);

/* A typed value as a number: rounded to a double, or added as exact text such as "-3" or "nan". */
double trk_plain_double(const uint64_t *typed);
void trk_plain_number(trk_buf *out, const uint64_t *typed);

/* The same for JSON, which needs quotes around a number that is not finite. */
void trk_plain_json(trk_buf *out, const uint64_t *typed);

/* The name of an enumeration's value as a JSON string, or `otherwise` if it has none. */
void trk_plain_json_enum(trk_buf *out, trk_enum set, uint64_t value, uint64_t otherwise);

#endif
