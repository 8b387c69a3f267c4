/* The text format's spelling: whatever is written reads back the same. */
#include "tests/unit/check.h"

#include "formats/text/line.h"
#include "formats/text/time_writer.h"

enum { ROUNDS = 20000 };

static trk_error err;

static trk_substr content(trk_buf *buf)
{
    return trk_substr_of(trk_buf_string(buf));
}

/* Made of the pieces that mean something to the reader. */
static const char *random_name(trk_buf *name)
{
    static const char *const pieces[] = {
        " ", "\t", "\n",  "\r",       "\"",   "\\",       "-", "#",  "@",      "=",
        ":", "7",  "x41", "\xc3\xa9", "\xe9", "\xc2\x85", "n", "\1", ":float", ":type9",
    };

    name->len = 0;
    for (uint32_t count = check_below(5); count > 0; count--)
        trk_buf_text(name, pieces[check_below(TRK_COUNT(pieces))]);
    return trk_buf_string(name);
}

static void names_survive_as_keys_and_values(void)
{
    trk_buf key = { 0 }, value = { 0 }, line = { 0 }, got = { 0 };
    trk_text_fields fields = { 0 };

    for (int round = 0; round < ROUNDS; round++) {
        line.len = 0;
        trk_buf_char(&line, '\t');
        trk_text_escape(&line, random_name(&key), true);
        trk_buf_char(&line, '=');
        trk_text_escape(&line, random_name(&value), false);
        CHECK_OK(trk_text_split(&fields, trk_text_trim(content(&line)), &err), &err);
        CHECK_EQ(fields.count, 1);

        trk_text_field field = fields.items[0];
        CHECK_EQ(trk_split_type(&field.key), TRK_NONE);
        CHECK(field.key.at[0] != '@' && !trk_substr_is(field.value, "-"));
        CHECK_OK(trk_text_unescape(&got, field.key, &err), &err);
        CHECK_STR(got.data, trk_buf_string(&key));
        CHECK_OK(trk_text_unescape(&got, field.value, &err), &err);
        CHECK_STR(got.data, trk_buf_string(&value));
    }
    free(fields.items);
    trk_buf_free(&fields.unquoted);
    trk_buf_free(&key);
    trk_buf_free(&value);
    trk_buf_free(&line);
    trk_buf_free(&got);
}

static void reals_keep_every_bit(void)
{
    trk_buf text = { 0 };

    for (int round = 0; round < ROUNDS; round++) {
        bool single = round % 2;
        uint64_t type = single ? TRK_TYPE_FLOAT : TRK_TYPE_DOUBLE, got;
        /* The masks make zeros, subnormals, infinities and NaNs of both signs common. */
        uint64_t exponent = single ? 0x7f800000 : 0x7ff0000000000000;
        uint64_t sign = (uint64_t)check_below(2) << (single ? 31 : 63);
        uint64_t bits = check_any_width() >> (single ? 32 : 0) | sign;
        bits |= check_below(3) ? 0 : exponent;

        text.len = 0;
        trk_spell_number(&text, type, bits);
        CHECK_OK(trk_parse_number(type, content(&text), &got, &err), &err);
        CHECK_EQ(got, bits);
    }
    trk_buf_free(&text);
}

static void check_times(trk_text_clock *clock)
{
    trk_time_writer times = trk_time_writer_start(clock);
    uint64_t time = check_below(2) ? clock->origin : check_any_width(), got;

    for (int step = 0; step < 100; step++) {
        char slow[2 * TRK_SECONDS_MAX], fast[2 * TRK_SECONDS_MAX];
        uint64_t distance = check_below(8) ? check_below(3000) : check_any_width();
        time += check_below(8) ? distance : 0 - distance;

        *trk_text_put_time(slow, clock, time) = '\0';
        *trk_time_writer_put(&times, fast, time) = '\0';
        CHECK_STR(fast, slow);
        CHECK_OK(trk_text_parse_time(clock, trk_substr_of(fast), &got, &err), &err);
        CHECK_EQ(got, time);
    }
}

static void times_keep_every_tick(void)
{
    for (int round = 0; round < ROUNDS / 10; round++) {
        uint64_t resolution = check_below(4) ? check_any_width() % TRK_MAX_RESOLUTION + 1
                                             : trk_powers_of_ten[check_below(20)];
        check_times(&(trk_text_clock){ .origin = check_any_width(),
                                       .resolution = resolution,
                                       .decimals = trk_seconds_decimals(resolution),
                                       .ticks = check_below(10) == 0 });
    }
}

CHECK_MAIN(CASE(names_survive_as_keys_and_values), CASE(reals_keep_every_bit),
           CASE(times_keep_every_tick))
