/* Cutting a line into words and fields, as the writer, a person or a spreadsheet separates them. */
#ifndef TRK_TEXT_LINE_H
#define TRK_TEXT_LINE_H

#include "formats/text/syntax.h"

/* The lines that start with '#'. A definition is its trk_def_kind. */
enum {
    TRK_LINE_SIGNATURE = TRK_DEF_COUNT,
    TRK_LINE_CLOCK,
    TRK_LINE_STRING,
    TRK_LINE_EVENTS,
    TRK_LINE_EOF,
    TRK_LINE_UNKNOWN, /* it has fields, so it is not meant as a comment */
    TRK_LINE_COMMENT, /* or blank */
    TRK_LINE_EVENT
};

/* A line without its line end, its trailing blanks, and a byte order mark. */
trk_substr trk_text_trim(trk_substr line);

/* Takes the next word, without quotes, off a substring. It is empty at the end. */
trk_substr trk_text_word(trk_substr *rest);

/* Takes the first word off a trimmed line, and says what kind of line it starts. */
unsigned trk_text_classify(trk_substr *rest, trk_substr *word);

/* The kind of event of that name, or TRK_EV_COUNT. */
trk_event_kind trk_text_event_kind(trk_substr name);

/* Both parts are still escaped. The key's `at` is NULL for a bare value. */
typedef struct {
    trk_substr key, value;
} trk_text_field;

/* A zeroed one is empty. Its owner frees both buffers. */
typedef struct {
    trk_text_field *items;
    size_t count, capacity;
    trk_buf unquoted;
} trk_text_fields;

/* Cuts what follows the kind of a line into fields, which are valid as long as the line is. */
trk_status trk_text_split(trk_text_fields *fields, trk_substr rest, trk_error *err);

/* Removes the first field with this key and returns its value, whose `at` is NULL without one. */
trk_substr trk_text_take(trk_text_fields *fields, const char *key);

#endif
