/* The times of events, and the records that go to the sort. */
#include "formats/chrome/reader.h"

/* The usual form of a time: at most three decimals, and nanoseconds that fit into 63 bits. */
static bool parse_usual_time(const char *text, trk_i128 *picoseconds)
{
    const char *at = text;
    uint64_t nanoseconds = 0;

    for (; at - text < 16 && *at >= '0' && *at <= '9'; at++)
        nanoseconds = nanoseconds * 10 + (unsigned)(*at - '0');
    if (at == text)
        return false;

    bool fraction = *at == '.';
    at += fraction;
    for (int decimals = 0; decimals < 3; decimals++) {
        bool is_digit = fraction && *at >= '0' && *at <= '9';
        nanoseconds = nanoseconds * 10 + (is_digit ? (unsigned)(*at++ - '0') : 0);
    }
    *picoseconds = (trk_i128)nanoseconds * 1000;
    return !*at && nanoseconds < INT64_MAX;
}

/* Microseconds as picoseconds, without a double, which has too few digits for the Unix epoch. */
static bool parse_time(chrome_reader *r, const char *text, trk_i128 *picoseconds)
{
    const trk_u128 most = CHROME_TIME_ZERO - 1000;
    bool negative = *text == '-', rounds_up = false, exact = true;
    trk_decimal value;

    text += negative;
    if (!trk_parse_decimal(&text, &value) || *text)
        return false;
    for (value.exponent += 6; value.exponent > 0 && value.digits < most; value.exponent--)
        value.digits *= 10;
    for (; value.exponent < 0; value.exponent++, value.digits /= 10) {
        exact &= value.digits % 10 == 0;
        rounds_up = value.digits % 10 >= 5;
    }
    if (value.digits >= most)
        return false;
    r->lost.digits += !exact;
    *picoseconds = (trk_i128)(value.digits + rounds_up) * (negative ? -1 : 1);
    return true;
}

trk_status trk_chrome_read_time(chrome_reader *r, const chrome_object *object, chrome_member which,
                                trk_i128 *picoseconds, trk_error *err)
{
    const char *text = object->members[which], *key = which == CHROME_TS ? "ts" : "dur";

    if (!text)
        return trk_chrome_fail(r, object, err, "the event has no \"%s\"", key);
    if (!parse_usual_time(text, picoseconds) && !parse_time(r, text, picoseconds))
        return trk_chrome_fail(r, object, err,
                               "\"%s\" is '%.40s', not a number of microseconds within 292 years",
                               key, text);
    return TRK_OK;
}

trk_status trk_chrome_read_start(chrome_reader *r, const chrome_object *object, chrome_time *time,
                                 trk_error *err)
{
    trk_i128 picoseconds;

    TRK_TRY(trk_chrome_read_time(r, object, CHROME_TS, &picoseconds, err));
    if (r->own && picoseconds < 0)
        return trk_chrome_fail(r, object, err,
                               "\"ts\" is negative, but the definitions start the trace at 0");
    *time = CHROME_TIME_ZERO + (trk_u128)picoseconds;
    return TRK_OK;
}

/* Stores the nanoseconds and returns the rest. */
static uint16_t split_time(chrome_reader *r, chrome_time time, uint64_t *nanoseconds)
{
    *nanoseconds = (uint64_t)(time / 1000);

    uint16_t rest = (uint16_t)((uint64_t)time - *nanoseconds * 1000);
    r->first = TRK_MIN(r->first, time);
    r->last = TRK_MAX(r->last, time);
    r->fine_times += rest != 0;
    return rest;
}

trk_status trk_chrome_add_record(chrome_reader *r, uint32_t track, trk_event_kind kind,
                                 chrome_time time, uint64_t *fields, size_t count, trk_error *err)
{
    trk_payload payload = { fields, count, r->attributes.items,
                            r->attributes.count / TRK_ATTR_WORDS };
    chrome_head head = { .word = fields[CHROME_HEAD] };
    uint64_t nanoseconds;

    head.start_rest = split_time(r, time, &nanoseconds) & 0x3ffU;
    fields[CHROME_HEAD] = head.word;
    if (kind != CHROME_BEGIN && kind != CHROME_END)
        return trk_sorter_add(&r->records, nanoseconds, track, kind, payload, err);

    bool async = r->tracks.items[track].kind != CHROME_THREAD;
    fields[CHROME_NANOSECONDS] = nanoseconds;
    return trk_sorter_add(&r->endpoints, async ? fields[CHROME_FAMILY] : nanoseconds, track, kind,
                          payload, err);
}

trk_status trk_chrome_add_slice(chrome_reader *r, uint32_t track, chrome_head head,
                                chrome_time start, chrome_time end, uint64_t family, trk_error *err)
{
    uint64_t fields[] = { 0, 0, family };
    bool async = r->tracks.items[track].kind == CHROME_ASYNC;

    head.end_rest = split_time(r, end, &fields[CHROME_SLICE_END]) & 0x3ffU;
    fields[CHROME_HEAD] = head.word;
    return trk_chrome_add_record(r, track, CHROME_SLICE, start, fields,
                                 (size_t)CHROME_FAMILY + async, err);
}
