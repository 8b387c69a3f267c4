/* Numbers, enumerations and times, in both directions. */
#ifndef TRK_TEXT_SCALAR_H
#define TRK_TEXT_SCALAR_H

#include "formats/text/syntax.h"

/* For any field that is no reference, text, time or typed value. */
void trk_text_put_scalar(trk_buf *out, const trk_field *field, uint64_t word);
trk_status trk_text_parse_scalar(const trk_field *field, trk_span text, uint64_t *word,
                                 trk_error *err);

/* For a typed value that is no reference. One of an unknown type is its bits, in decimal. */
void trk_text_put_number(trk_buf *out, uint64_t type, uint64_t bits);
trk_status trk_text_parse_number(uint64_t type, trk_span text, uint64_t *bits, trk_error *err);

/* The first of uint64, int64, double and string that can hold a value. */
uint32_t trk_text_guess_type(trk_span text);

/* The type by which a metric's sample is spelled: all 64 bits count, whatever it claims to be. */
static inline uint64_t trk_text_sample_type(uint64_t type)
{
    if (type >= TRK_TYPE_INT8 && type <= TRK_TYPE_INT64)
        return TRK_TYPE_INT64;
    return type == TRK_TYPE_DOUBLE ? TRK_TYPE_DOUBLE : TRK_TYPE_UINT64;
}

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
trk_status trk_text_parse_time(trk_text_clock *clock, trk_span text, uint64_t *time,
                               trk_error *err);

/* The quick way for a time as the writer spells it. Returns its end, or NULL for any other. */
const char *trk_text_scan_time(const trk_text_clock *clock, const char *at, uint64_t *time);

#endif
