/* The spelling that the reader and the writer agree on. man/tracekit-text.5 is the grammar. */
#ifndef TRK_TEXT_SYNTAX_H
#define TRK_TEXT_SYNTAX_H

#include "lib/base/buf.h"
#include "lib/base/error.h"
#include "lib/model/link.h"

#define TRK_TEXT_VERSION "1"
#define TRK_TEXT_WORLD "MPI_COMM_WORLD"

/* A part of a line. What follows it in memory never continues a number. */
typedef struct {
    const char *at;
    size_t len;
} trk_span;

/* The arguments of "%.*s" in a message. */
#define TRK_SPAN_ARGS(span) (int)TRK_MIN((span).len, 100), (span).at

static inline trk_span trk_span_of(const char *text)
{
    return (trk_span){ text, strlen(text) };
}

static inline trk_span trk_span_between(const char *start, const char *end)
{
    return (trk_span){ start, (size_t)(end - start) };
}

static inline const char *trk_span_end(trk_span span)
{
    return span.at + span.len;
}

/* Whether a span is this lower-case word, in any letter case. */
static inline bool trk_span_is(trk_span span, const char *word)
{
    for (size_t i = 0; i < span.len; i++) {
        char c = span.at[i];
        if (!word[i] || (c != word[i] && !(c >= 'A' && c <= 'Z' && c - 'A' + 'a' == word[i])))
            return false;
    }
    return !word[span.len];
}

/* Whether a span is a decimal number of 64 bits and nothing else. */
bool trk_span_number(trk_span span, uint64_t *value);

/* Appends a name so that it survives as a value, or as a key, which forbids more. */
void trk_text_escape(trk_buf *out, const char *name, bool as_key);

/* Replaces the content of out by the name that text spells. */
trk_status trk_text_unescape(trk_buf *out, trk_span text, trk_error *err);

/* Takes "#ID" off the end of a label and returns the id, or TRK_NO_ID if there is none. */
uint64_t trk_text_split_id(trk_span *label);

/* Takes ":TYPE" off the end of a key and returns the type, or TRK_NONE if there is none. */
uint32_t trk_text_split_type(trk_span *key);

void trk_text_put_type(trk_buf *out, uint64_t type);

/* The text that an omitted field stands for, given the record's name as it is spelled. Its `at`
 * is NULL for a field that has to be there. */
trk_span trk_text_default(const trk_schema *schema, const trk_field *field, trk_span name);

#endif
