/* Times, in both directions. */
#ifndef TRK_TEXT_SCALAR_H
#define TRK_TEXT_SCALAR_H

#include "formats/text/syntax.h"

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
