/* Time is 64-bit ticks and a resolution. Real timestamps exceed 2^53, so no double is involved. */
#ifndef TRK_MODEL_TIME_H
#define TRK_MODEL_TIME_H

#include "lib/base/buf.h"

#define TRK_NANOSECONDS 1000000000u

/* The finest clock whose ticks survive as decimal seconds in 128-bit arithmetic. */
#define TRK_MAX_RESOLUTION 10000000000000000000u

typedef struct {
    uint64_t resolution; /* ticks a second, 1 to TRK_MAX_RESOLUTION */
    /* The trace's start. A reader stores the offset that its input declares, or UINT64_MAX, and
     * the pipeline lowers it to the first event; see trk_pipeline_settle_start. */
    uint64_t start;
    uint64_t date; /* nanoseconds since 1970 at the start, or UINT64_MAX */
    bool settled;  /* start is final */
    /* What the input claims to cover, for checks only. The end is UINT64_MAX without a claim. */
    uint64_t declared_start, declared_end;
} trk_clock;

/* Moves the start to another tick of the same clock, and the date with it. */
void trk_clock_move_start(trk_clock *clock, uint64_t start);

/* Lowers the start to the first event, UINT64_MAX if there is none, unless it is settled. */
void trk_clock_settle(trk_clock *clock, uint64_t first_event);

/* value * to / from, rounded to nearest, and at most UINT64_MAX. */
uint64_t trk_rescale(uint64_t value, uint64_t from, uint64_t to);

/* The fewest decimals of a second that tell all ticks apart. */
unsigned trk_seconds_decimals(uint64_t resolution);

/* Writes ticks as seconds with that many decimals, into at most TRK_SECONDS_MAX bytes, and returns
 * the end. With trk_seconds_decimals(resolution) decimals, trk_decimal_scale gives them back. */
#define TRK_SECONDS_MAX 64
char *trk_put_seconds(char *at, uint64_t ticks, uint64_t resolution, unsigned decimals);

/* Adds a point in time as such seconds since the start, with a sign if it lies before. */
void trk_buf_time(trk_buf *out, const trk_clock *clock, uint64_t time, unsigned decimals);

/* The number digits * 10^exponent, as a user typed it. */
typedef struct {
    trk_u128 digits;
    int exponent;
} trk_decimal;

/* Reads an unsigned number such as "12", "0.25", ".5" or "1e-6" at *text and moves past it. */
bool trk_parse_decimal(const char **text, trk_decimal *value);

/* Reads such a number with an optional unit, one of h, min, s, ms, us, ns and ps, as seconds. */
bool trk_parse_seconds(const char **text, trk_decimal *seconds);

/* Stores value * factor, rounded to nearest, in *product. False if that exceeds 64 bits. */
bool trk_decimal_scale(trk_decimal value, uint64_t factor, uint64_t *product);

/* A duration for messages, such as "130.52ms", in a form that trk_parse_seconds reads. */
typedef struct {
    char text[TRK_SECONDS_MAX];
} trk_duration_text;

trk_duration_text trk_describe_duration(uint64_t ticks, uint64_t resolution);

#endif
