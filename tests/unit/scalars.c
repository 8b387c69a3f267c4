/* Numbers, binary words, UTF-8 and messages, against the C library. */
#include "tests/unit/check.h"

#include <errno.h>
#include <float.h>
#include <iconv.h>
#include <math.h>

#include "lib/base/cursor.h"
#include "lib/base/error.h"
#include "lib/base/number.h"
#include "lib/base/utf8.h"

static void check_integer(uint64_t value)
{
    char got[TRK_NUMBER_MAX], want[TRK_NUMBER_MAX];
    const char *at = got;
    uint64_t back;

    unsigned digits = (unsigned)snprintf(want, sizeof want, "%" PRIu64, value);
    *trk_put_u64(got, value) = '\0';
    CHECK_STR(got, want);
    CHECK(trk_parse_u64(&at, &back) && back == value && at == got + digits);

    unsigned width = digits + check_below(21 - digits);
    snprintf(want, sizeof want, "%0*" PRIu64, (int)width, value);
    *trk_put_padded(got, value, width) = '\0';
    CHECK_STR(got, want);

    snprintf(want, sizeof want, "%" PRId64, (int64_t)value);
    *trk_put_i64(got, (int64_t)value) = '\0';
    CHECK_STR(got, want);
}

static void integers_print_as_printf_does(void)
{
    for (uint64_t near = UINT64_MAX; near != 2; near++) {
        for (unsigned i = 0; i < TRK_COUNT(trk_powers_of_ten); i++)
            check_integer(trk_powers_of_ten[i] + near);
        for (unsigned bit = 0; bit < 64; bit++)
            check_integer(((uint64_t)1 << bit) + near);
    }
    check_integer(UINT64_MAX);
    for (uint64_t half = 0; half < 10000; half++)
        check_integer(half * 10001);
    for (int i = 0; i < 50000; i++)
        check_integer(check_any_width());
}

static void integers_that_do_not_fit_are_refused(void)
{
    static const char *const texts[] = {
        "", "-1", "+1", " 1", "x", "18446744073709551616", "184467440737095516150"
    };
    uint64_t value;

    for (size_t i = 0; i < TRK_COUNT(texts); i++) {
        const char *at = texts[i];
        CHECK(!trk_parse_u64(&at, &value) && at == texts[i]);
    }
}

static const char *printed(double value)
{
    static char text[TRK_NUMBER_MAX];

    *trk_put_double(text, value) = '\0';
    return text;
}

static void doubles_are_spelled_as_by_printf(void)
{
    CHECK_STR(printed(0.1), "0.1");
    CHECK_STR(printed(-3), "-3");
    CHECK_STR(printed(1e30), "1e+30");
    CHECK_STR(printed(-0.0), "-0");
    CHECK_STR(printed(INFINITY), "inf");
    CHECK_STR(printed(NAN), "nan");
    CHECK_STR(printed(5e-324), "5e-324");
    CHECK_STR(printed(1e15), "1e+15");
    CHECK_STR(printed(1e23), "1e+23");
    CHECK_STR(printed(0.0001), "0.0001");
    CHECK_STR(printed(-0.00001234), "-1.234e-05");
    CHECK_STR(printed(1234567890123456.0), "1234567890123456");
    CHECK_STR(printed(-DBL_MAX), "-1.7976931348623157e+308");
}

static double read_back(const char *text, bool single)
{
    return single ? strtof(text, NULL) : strtod(text, NULL);
}

/* The C library is the judge: the text reads back, no shorter one does, and it is what printf gives
 * for so many digits. Only beside a power of two may printf's nearest digits not read back. */
static void check_real(double value, bool single)
{
    char got[TRK_NUMBER_MAX], want[512];
    int digits = 0, zeros = 0, usual = single ? FLT_DIG : DBL_DIG;

    if (!isfinite(value) || value == 0)
        return;
    *(single ? trk_put_float(got, (float)value) : trk_put_double(got, value)) = '\0';
    if (read_back(got, single) != value)
        FAIL("%a is printed as %s", value, got);
    for (const char *at = got + strspn(got, "-0."); *at && *at != 'e'; at++) {
        digits += *at != '.';
        zeros = *at == '0' ? zeros + 1 : 0;
    }
    digits -= zeros;
    snprintf(want, sizeof want, "%.*g", digits - 1, value);
    if (digits > 1 && read_back(want, single) == value)
        FAIL("%s is longer than %s", got, want);

    bool normal = fabs(value) >= (single ? FLT_MIN : DBL_MIN);
    snprintf(want, sizeof want, "%.*g", normal ? TRK_MAX(digits, usual) : digits, value);
    if (read_back(want, single) == value)
        CHECK_STR(got, want);
}

static void check_neighbours(double value)
{
    float narrow = fabs(value) <= FLT_MAX ? (float)value : 0;

    check_real(nextafter(value, 0), false);
    check_real(value, false);
    check_real(nextafter(value, INFINITY), false);
    check_real(nextafterf(narrow, 0), true);
    check_real(narrow, true);
    check_real(nextafterf(narrow, INFINITY), true);
}

static void reals_have_the_fewest_digits_that_read_back(void)
{
    for (int exponent = -1074; exponent < 1024; exponent++)
        check_neighbours(ldexp(1, exponent));
    for (int exponent = -323; exponent < 309; exponent++)
        check_neighbours(pow(10, exponent));
    for (int i = 0; i < 3000; i++) {
        check_neighbours(trk_bits_to_double(check_random()));
        check_neighbours(ldexp((double)check_any_width(), (int)check_below(280) - 200));
        check_neighbours(-(double)check_any_width() / pow(10, check_below(25)));
    }
}

static void sizes_read_as_users_type_them(void)
{
    static const struct {
        const char *text;
        uint64_t bytes;
    } good[] = { { "4096", 4096 },      { "12B", 12 },         { "1k", 1024 },
                 { "200M", 200 << 20 }, { "64 MB", 64 << 20 }, { "1.5GiB", 3u << 29 },
                 { "2T", 2ull << 40 } };
    static const char *const bad[] = { "", "M", "-1M", "1X", "1MM", "1M ", "9999999T", "inf" };
    uint64_t bytes;

    for (size_t i = 0; i < TRK_COUNT(good); i++) {
        CHECK(trk_parse_size(good[i].text, &bytes));
        CHECK_EQ(bytes, good[i].bytes);
    }
    for (size_t i = 0; i < TRK_COUNT(bad); i++)
        if (trk_parse_size(bad[i], &bytes))
            FAIL("'%s' passes for a size", bad[i]);
}

static void cursor_reads_both_byte_orders_and_stops_at_the_end(void)
{
    uint8_t bytes[16];

    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(0xf1 - i);
    for (unsigned size = 0; size <= 8; size++) {
        for (int big = 0; big <= 1; big++) {
            trk_cursor c = { .data = bytes, .len = size, .big_endian = big };
            uint64_t want = 0;
            for (unsigned i = 0; i < size; i++)
                want = want << 8 | bytes[big ? i : size - 1 - i];
            CHECK_EQ(trk_get_uint(&c, size), want);
            CHECK(!c.failed);
            CHECK(trk_get_u8(&c) == 0 && c.failed && c.pos == size);
        }
    }

    trk_cursor c = { .data = (const uint8_t *)"ab\0cd", .len = 5 };
    CHECK_STR(trk_get_string(&c), "ab");
    CHECK_STR(trk_get_string(&c), "");
    CHECK(c.failed && c.pos == 3);
}

static void utf8_is_what_iconv_accepts(void)
{
    static const uint8_t edges[] = { 0x01, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0 };
    iconv_t decoder = iconv_open("UTF-32LE", "UTF-8");

    for (int i = 0; i < 50000; i++) {
        char text[5] = { (char)(1 + check_below(255)) }, code[4], *in = text, *out = code;
        for (size_t k = 1; k < 4; k++)
            text[k] = (char)edges[check_below(sizeof edges)];
        size_t left = 4, room = sizeof code;
        iconv(decoder, &in, &left, &out, &room);
        CHECK_EQ(trk_utf8_length(text), in - text);
    }
    iconv_close(decoder);
}

static void messages_stay_one_printable_line(void)
{
    trk_error err;

    trk_error_place(&err, TRK_E_CORRUPT, "a\nb", "byte", 7, "%s", "\x1b[1m \xc2\x9b \xff \u00e9");
    CHECK_EQ(err.code, TRK_E_CORRUPT);
    CHECK_STR(err.message, "a?b: byte 7: ?[1m ?? ? \u00e9");

    trk_error_set(&err, TRK_E_USAGE, "%s", "");
    for (size_t i = 0; i < sizeof err.message; i++)
        trk_error_append(&err, "\u00e9");
    CHECK_STR(err.message + sizeof err.message - 4, "\u00e9?");

    errno = EPIPE;
    trk_error_errno(&err, "out", "write");
    CHECK_EQ(err.code, TRK_E_CLOSED);
    CHECK_STR(err.message, "out: cannot write: Broken pipe");
}

CHECK_MAIN(CASE(integers_print_as_printf_does), CASE(integers_that_do_not_fit_are_refused),
           CASE(doubles_are_spelled_as_by_printf),
           CASE(reals_have_the_fewest_digits_that_read_back), CASE(sizes_read_as_users_type_them),
           CASE(cursor_reads_both_byte_orders_and_stops_at_the_end),
           CASE(utf8_is_what_iconv_accepts), CASE(messages_stay_one_printable_line))
