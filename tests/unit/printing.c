/* The writer of JSON, and lists of ranges. */
#include <math.h>

#include "lib/base/json.h"
#include "tests/unit/check.h"

static void check_document(unsigned line_levels, const char *want)
{
    trk_buf out = { 0 };
    trk_json json = { .out = &out, .line_levels = line_levels };

    trk_json_open(&json, NULL, '{');
    trk_json_textf(&json, "name", "%s %d", "a\"b\n", 1);
    trk_json_open(&json, "empty", '[');
    trk_json_close(&json, ']');
    trk_json_open(&json, "list", '[');
    trk_json_open(&json, NULL, '{');
    trk_json_index(&json, "none", TRK_NONE);
    trk_json_double(&json, "nan", NAN);
    trk_json_close(&json, '}');
    trk_json_bool(&json, NULL, true);
    trk_json_close(&json, ']');
    trk_json_close(&json, '}');
    CHECK_STR(trk_buf_string(&out), want);
    trk_buf_free(&out);
}

static void json_is_compact_or_has_lines(void)
{
    check_document(0, "{\"name\":\"a\\\"b\\u000a 1\",\"empty\":[],"
                      "\"list\":[{\"none\":null,\"nan\":null},true]}");
    check_document(2, "{\n  \"name\": \"a\\\"b\\u000a 1\",\n  \"empty\": [\n  ],\n  \"list\": [\n"
                      "    {\"none\": null, \"nan\": null},\n    true\n  ]\n}");
}

static void check_ranges(size_t count, size_t most, const char *want)
{
    static const struct {
        uint64_t number, other;
    } items[] = { { 0, 9 },         { 1, 9 }, { 1, 9 }, { 2, 9 },
                  { 4, 9 },         { 6, 9 }, { 8, 9 }, { UINT64_MAX - 1, 9 },
                  { UINT64_MAX, 9 } };
    trk_buf out = { 0 };

    trk_buf_ranges(&out, items, count, sizeof *items, most);
    CHECK_STR(trk_buf_string(&out), want);
    trk_buf_free(&out);
}

static void ranges_join_neighbours_and_leave_out_the_middle(void)
{
    check_ranges(0, SIZE_MAX, "");
    check_ranges(7, SIZE_MAX, "0-2,4,6,8");
    check_ranges(7, 3, "0-2,4,6,8");
    check_ranges(9, 2, "0-2,4,...,18446744073709551614-18446744073709551615");
}

CHECK_MAIN(CASE(json_is_compact_or_has_lines),
           CASE(ranges_join_neighbours_and_leave_out_the_middle))
