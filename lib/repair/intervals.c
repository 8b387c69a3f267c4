#include "lib/repair/intervals.h"

#include <math.h>

#include "lib/base/number.h"

trk_counter trk_counter_of(const trk_defs *defs, uint64_t metric)
{
    const trk_def *class = trk_metric_class(defs, metric);
    size_t count = class->count - TRK_METRIC_CLASS_MEMBERS;

    return (trk_counter){ .defs = defs,
                          .metric = metric,
                          .members = class->words + TRK_METRIC_CLASS_MEMBERS,
                          .count = count,
                          .sample_size =
                              sizeof(trk_counter_sample) + count * sizeof(trk_counter_value),
                          .occurrence = class->words[TRK_METRIC_CLASS_OCCURRENCE],
                          .meanings = trk_class_meanings(defs, class) };
}

static void clear(trk_counter_value *v)
{
    v->bits = 0;
    v->verdict = TRK_AS_GIVEN;
}

static bool is_integer(uint64_t type)
{
    return type >= TRK_TYPE_UINT8 && type <= TRK_TYPE_INT64;
}

static uint64_t add(uint64_t type, uint64_t a, uint64_t b, int sign)
{
    return type == TRK_TYPE_DOUBLE
               ? trk_double_to_bits(trk_bits_to_double(a) + sign * trk_bits_to_double(b))
               : a + (uint64_t)sign * b;
}

/* Interpolates between a and b, which are `length` ticks apart, at `ticks` after a. Adjacent
 * windows get the same value at their common edge, so their parts add up whatever the rounding. */
static uint64_t between(uint64_t type, uint64_t a, uint64_t b, uint64_t ticks, uint64_t length)
{
    if (ticks == 0 || ticks >= length)
        return ticks ? b : a;
    if (type == TRK_TYPE_DOUBLE) {
        double start = trk_bits_to_double(a), rise = trk_bits_to_double(b) - start;
        return isfinite(rise) ? trk_double_to_bits(start + rise * (double)ticks / (double)length)
                              : a;
    }
    if (!is_integer(type))
        return a;

    bool falls = trk_type_is_signed(type) ? (int64_t)b < (int64_t)a : b < a;
    uint64_t part = (uint64_t)((trk_u128)(falls ? a - b : b - a) * ticks / length);
    return falls ? a - part : a + part;
}

static uint64_t ticks_into(const trk_counter_sample *start, const trk_counter_sample *s,
                           const trk_counter_sample *end)
{
    return TRK_MIN(s->time, end->time) - TRK_MIN(start->time, TRK_MIN(s->time, end->time));
}

/* Divides the amount of an interval among its parts. A part is held by the sample at its end, or
 * with TRK_AMOUNT_UNTIL by that at its start. */
static void split_amount(const trk_counter *c, trk_counter_sample *end, size_t member,
                         trk_meaning meaning)
{
    trk_counter_sample *start = trk_interval_at(c, 0);
    trk_counter_value whole = (meaning == TRK_AMOUNT_SINCE ? end : start)->values[member];
    uint64_t length = ticks_into(start, end, end), ticks_before = 0, before = 0;

    for (size_t at = 1, count = trk_interval_count(c); at <= count; at++) {
        trk_counter_sample *s = at < count ? trk_interval_at(c, at) : end;
        uint64_t ticks = ticks_into(start, s, end);
        uint64_t so_far = s == end ? whole.bits : between(whole.type, 0, whole.bits, ticks, length);
        trk_counter_value *part =
            &(meaning == TRK_AMOUNT_SINCE ? s : trk_interval_at(c, at - 1))->values[member];
        bool all = ticks - ticks_before == length, none = ticks == ticks_before && length;
        part->bits = before == so_far ? 0 : add(whole.type, so_far, before, -1);
        part->verdict = none ? TRK_AS_GIVEN : all || !whole.bits ? whole.verdict : TRK_ESTIMATED;
        before = so_far;
        ticks_before = ticks;
    }
}

/* A blank value starts as a copy of the one before it. `end` is NULL if no sample follows. */
static void fill_value(const trk_counter_sample *start, trk_counter_sample *s,
                       const trk_counter_sample *end, size_t member, trk_meaning meaning)
{
    const trk_counter_value *a = &start->values[member], *b = end ? &end->values[member] : NULL;
    trk_counter_value *v = &s->values[member];

    if (meaning & TRK_AMOUNTS) {
        clear(v);
    } else if (meaning == TRK_GAUGE_UNTIL || s->time == start->time) {
        return;
    } else if (b && (meaning == TRK_GAUGE_SINCE || s->time == end->time)) {
        v->bits = b->bits;
        v->verdict = b->verdict;
    } else if (b && meaning == TRK_RUNNING_TOTAL) {
        v->bits = between(a->type, a->bits, b->bits, ticks_into(start, s, end),
                          ticks_into(start, end, end));
        v->verdict = a->bits == b->bits ? a->verdict : TRK_ESTIMATED;
    } else {
        v->verdict = TRK_ESTIMATED;
    }
}

/* Whether a blank sample says nothing that the others do not, and no call requires it. */
static bool is_needless(const trk_counter *c, const trk_counter_sample *s,
                        const trk_counter_sample *end, trk_edges edges)
{
    bool alone = s->lone || c->occurrence > TRK_OCCURRENCE_SYNCHRONOUS;

    if (!alone && c->occurrence == TRK_OCCURRENCE_SYNCHRONOUS_STRICT)
        return false;
    if (!end)
        return !(c->meanings & TRK_GAUGE_UNTIL) || s->time != edges.from;
    if (s->time == edges.to)
        return alone && !(c->meanings & ~(unsigned)(TRK_GAUGE_UNTIL | TRK_POINT_VALUE));
    return alone && s->time == end->time;
}

void trk_divide_interval(const trk_counter *c, trk_counter_sample *end, trk_edges edges)
{
    const trk_counter_sample *start = trk_interval_at(c, 0);
    size_t count = trk_interval_count(c);

    for (size_t member = 0; member < c->count; member++) {
        trk_meaning meaning = trk_member_meaning(c->defs, c->members[member]);
        trk_counter_sample *known =
            end && end->values[member].type == start->values[member].type ? end : NULL;
        for (size_t at = 1; at < count; at++)
            fill_value(start, trk_interval_at(c, at), known, member, meaning);
        if (!known || !(meaning & TRK_AMOUNTS))
            continue;
        split_amount(c, known, member, meaning);
        /* What lies beyond an edge belongs to the window next to this one. */
        for (size_t at = 1; at < count; at++)
            if (trk_interval_at(c, at)->time ==
                (meaning == TRK_AMOUNT_SINCE ? edges.from : edges.to))
                clear(&trk_interval_at(c, at)->values[member]);
    }
    for (size_t at = 1; at < count; at++)
        if (is_needless(c, trk_interval_at(c, at), end, edges))
            trk_interval_at(c, at)->values[0].verdict = TRK_NEEDLESS;
}

void trk_move_amounts(const trk_counter *c, trk_counter_sample *from, trk_counter_sample *to,
                      trk_meaning meaning)
{
    for (size_t member = 0; member < c->count; member++) {
        trk_counter_value *v = &from->values[member], *sum = &to->values[member];
        if (!v->bits || trk_member_meaning(c->defs, c->members[member]) != meaning)
            continue;
        if (sum->type == TRK_TYPE_NONE)
            sum->type = v->type;
        if (sum->type == v->type && (v->type == TRK_TYPE_DOUBLE || is_integer(v->type))) {
            sum->bits = add(v->type, sum->bits, v->bits, 1);
            sum->verdict = TRK_MAX(sum->verdict, v->verdict);
        }
        clear(v);
    }
}
