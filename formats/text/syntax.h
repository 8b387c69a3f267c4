/* The spelling that the reader and the writer agree on. man/tracekit-text.5 is the grammar. */
#ifndef TRK_TEXT_SYNTAX_H
#define TRK_TEXT_SYNTAX_H

#include "lib/model/builder.h"
#include "lib/model/spelling.h"

#define TRK_TEXT_VERSION "1"

/* What the usual line has between its location and its region. Both have the same length. */
#define TRK_TEXT_ENTER "\tenter\tregion="
#define TRK_TEXT_LEAVE "\tleave\tregion="

/* Appends a name so that it survives as a value, or as a key, which forbids more. */
void trk_text_escape(trk_buf *out, const char *name, bool as_key);

/* Replaces the content of out by the name that text spells. */
trk_status trk_text_unescape(trk_buf *out, trk_substr text, trk_error *err);

/* Takes "#ID" off the end of a label and returns the id, or TRK_NO_ID if there is none. */
uint64_t trk_text_split_id(trk_substr *label);

/* How times are spelled. */
typedef struct {
    uint64_t origin; /* the tick of 0 seconds */
    uint64_t resolution;
    unsigned decimals; /* that tell all ticks apart */
    bool ticks;        /* times are absolute ticks, not seconds */
    /* No line has fixed the clock, so parsing may change it to hold a time, and then says so. */
    bool adapts, changed;
    bool far; /* some time is too large for a clock that is finer than nanoseconds */
} trk_text_clock;

/* Writes at most TRK_SECONDS_MAX + 1 bytes, and returns the end. */
char *trk_text_put_time(char *at, const trk_text_clock *clock, uint64_t time);
trk_status trk_text_parse_time(trk_text_clock *clock, trk_substr text, uint64_t *time,
                               trk_error *err);

/* The quick way for a time as the writer spells it. Returns its end, or NULL for any other. */
const char *trk_text_scan_time(const trk_text_clock *clock, const char *at, uint64_t *time);

#endif
