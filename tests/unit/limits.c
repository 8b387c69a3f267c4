/* Limits that no trace in a test can afford to reach. tests/cmd/torture.bats has the others. */
#include "tests/unit/check.h"

#include "lib/io/source.h"
#include "lib/model/placeholder.h"

static trk_error err;

/* The refusal comes before any definition is looked at, so a count is enough. */
static void check_refusal(trk_table table, size_t count, const char *message)
{
    trk_defs *defs = trk_defs_new();

    defs->tables[table].count = count;
    CHECK(trk_defs_seal(defs, &err) == TRK_ERROR && err.code == TRK_E_UNSUPPORTED);
    CHECK_STR(err.message, message);
    trk_defs_free(defs);
}

static void too_many_definitions(void)
{
    check_refusal(TRK_LOCATIONS, 8388609,
                  "the trace has 8388609 location definitions; the limit is 8388608");
    check_refusal(TRK_REGIONS, 268435457,
                  "the trace has 268435457 region definitions; the limit is 268435456");
}

static void too_many_missing_definitions(void)
{
    trk_defs *defs = trk_defs_new();
    uint32_t count = 0, ref;
    char name[16];

    do
        snprintf(name, sizeof name, "%x", count++);
    while (count <= 2 * TRK_LATE_MAX &&
           trk_late_add(defs, TRK_STRINGS, count, name, &ref, &err) == TRK_OK);
    CHECK_EQ(count, 1048577);
    CHECK_EQ(err.code, TRK_E_UNSUPPORTED);
    trk_defs_free(defs);
}

static void expansion_grows_with_the_bytes_read(void)
{
    trk_source source = { .file.name = (char[]){ "packed" } };

    CHECK_OK(trk_source_check_expansion(&source, 512 * TRK_MIB, &err), &err);
    CHECK(trk_source_check_expansion(&source, 512 * TRK_MIB + 1, &err) == TRK_ERROR);
    source.base = 1000000;
    CHECK_OK(trk_source_check_expansion(&source, 10000000000, &err), &err);
    CHECK(trk_source_check_expansion(&source, 10000010000, &err) == TRK_ERROR);
}

CHECK_MAIN(CASE(too_many_definitions), CASE(too_many_missing_definitions),
           CASE(expansion_grows_with_the_bytes_read))
