/* Spells a run of times as trk_text_put_time does, but faster: a time mostly differs from the one
 * before it only in its last digits, and finding those takes no division. */
#ifndef TRK_TEXT_TIME_WRITER_H
#define TRK_TEXT_TIME_WRITER_H

#include "formats/text/syntax.h"
#include "lib/base/number.h"

enum { TRK_RATIO_BITS = 60, TRK_TAIL_DIGITS = 4, TRK_TAIL_LIMIT = 10000 };

typedef struct {
    const trk_text_clock *clock;
    uint64_t resolution, one; /* a second, in ticks and in units of the last decimal */
    uint64_t ratio;           /* one / resolution, in fixed point */
    uint64_t first, ticks;    /* of the current second; no ticks if there is none */
    uint64_t head;            /* the fraction in `text`, with zeros for its last digits */
    size_t len;
    char text[TRK_SECONDS_MAX];
} trk_time_writer;

static inline trk_time_writer trk_time_writer_start(const trk_text_clock *clock)
{
    uint64_t one = trk_powers_of_ten[clock->decimals];
    uint64_t ratio = (uint64_t)(((trk_u128)one << TRK_RATIO_BITS) / clock->resolution);

    return (trk_time_writer){
        .clock = clock, .resolution = clock->resolution, .one = one, .ratio = ratio
    };
}

static inline char *trk_time_writer_new_second(trk_time_writer *s, char *at, uint64_t time)
{
    const trk_text_clock *clock = s->clock;
    char *end = trk_text_put_time(at, clock, time);
    /* With a finer clock, the ratio could be off by more than the one unit that is made good. */
    bool exact = s->resolution >> (TRK_RATIO_BITS - 1) == 0;

    if (exact && !clock->ticks && time >= clock->origin && clock->decimals >= TRK_TAIL_DIGITS) {
        s->first = time - (time - clock->origin) % s->resolution;
        s->ticks = TRK_MIN(s->resolution, UINT64_MAX - s->first);
        s->head = s->one;
        s->len = (size_t)(end - at);
        memcpy(s->text, at, s->len);
    }
    return end;
}

/* Needs as much room as trk_text_put_time, and returns the end. */
static TRK_ALWAYS_INLINE char *trk_time_writer_put(trk_time_writer *s, char *at, uint64_t time)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    uint64_t ticks = time - s->first;

    if (TRK_UNLIKELY(ticks >= s->ticks))
        return trk_time_writer_new_second(s, at, time);

    uint64_t fraction = (uint64_t)((trk_u128)ticks * s->ratio >> TRK_RATIO_BITS);
    fraction += ticks * s->one + s->resolution / 2 - fraction * s->resolution >= s->resolution;
    if (TRK_UNLIKELY(fraction - s->head >= TRK_TAIL_LIMIT)) {
        s->head = fraction - fraction % TRK_TAIL_LIMIT;
        trk_put_padded(s->text + s->len - s->clock->decimals, fraction, s->clock->decimals);
    }

    /* Whole seconds and decimals have 21 digits at most between them. */
    size_t last = (size_t)(fraction - s->head), hundreds = (uint32_t)last / 100;
    memcpy(at, s->text, 32);
    at += s->len;
    memcpy(at - 4, pairs + 2 * hundreds, 2);
    memcpy(at - 2, pairs + 2 * (last - 100 * hundreds), 2);
    return at;
}

#endif
