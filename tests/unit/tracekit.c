/* The public interface, as a user's program sees it. */
#include "lib/tracekit.h"

#include "tests/unit/files.h"

static const char typed[] = "2\t3\tenter\tregion=main\n"
                            "2.5\t3\tmpi_send\treceiver=0\tcomm=world\ttag=7\tbytes=8192\n"
                            "3\t3\tprogram_end\tstatus=-2\n"
                            "2.5\t1\tenter\tregion=other\n";
static trk_error err;

static const trk_event *next(trk_reader *r, uint64_t milliseconds, uint64_t location,
                             const char *kind)
{
    const trk_event *ev = NULL;

    CHECK_OK(trk_reader_next(r, &ev, &err), &err);
    CHECK_EQ(trk_reader_time(r, ev), milliseconds * trk_reader_resolution(r) / 1000);
    CHECK(trk_reader_time(r, ev) >= trk_reader_start(r));
    CHECK_EQ(trk_reader_location(r, ev), location);
    CHECK_STR(trk_reader_kind(r, ev), kind);
    return ev;
}

static void check_trace(const char *path)
{
    trk_reader *r;
    uint64_t value;

    CHECK_OK(trk_reader_open(path, &r, &err), &err);
    const trk_event *ev = next(r, 2000, 3, "enter");
    const char *name = trk_reader_name(r, ev, "region");
    CHECK(!trk_reader_number(r, ev, "region", &value) && !trk_reader_name(r, ev, "comm"));
    CHECK_STR(trk_reader_name(r, next(r, 2500, 1, "enter"), "region"), "other");

    ev = next(r, 2500, 3, "mpi_send");
    CHECK(trk_reader_number(r, ev, "bytes", &value) && value == 8192);
    CHECK_STR(trk_reader_name(r, ev, "comm"), "world");
    CHECK(!trk_reader_number(r, ev, "size", &value) && !trk_reader_name(r, ev, "bytes"));
    CHECK(trk_reader_number(r, next(r, 3000, 3, "program_end"), "status", &value));
    CHECK_EQ(value, -2);

    CHECK_EQ(trk_reader_next(r, &ev, &err), TRK_END);
    CHECK_EQ(trk_reader_next(r, &ev, &err), TRK_END);
    CHECK_STR(name, "main");
    trk_reader_close(r);
}

static void events_come_in_time_order_from_any_format(void)
{
    save_text("typed", typed);
    check_trace("typed");
    CHECK_OK(trk_convert("typed", "out/traces.otf2", NULL, &err), &err);
    check_trace("out");
    CHECK_OK(trk_convert("out", "packed.gz", "text", &err), &err);
    check_trace("packed.gz");
}

static void a_refused_conversion_says_why_and_writes_nothing(void)
{
    save_text("typed", typed);
    save_text("taken", "");
    CHECK(trk_convert("typed", "taken", "text", &err) == TRK_ERROR && err.code == TRK_E_EXISTS);
    CHECK(trk_convert("typed", "new", "pdf", &err) == TRK_ERROR && err.code == TRK_E_USAGE);
    CHECK(trk_convert("typed", "new", NULL, &err) == TRK_ERROR && err.code == TRK_E_USAGE);
    CHECK(trk_convert("absent", "new", "text", &err) == TRK_ERROR && err.code == TRK_E_SYSTEM);
    CHECK(trk_convert("taken", "new", "text", &err) == TRK_ERROR && err.code == TRK_E_TRUNCATED);
    CHECK(access("new", F_OK) != 0);
}

static void a_failed_open_gives_no_handle(void)
{
    trk_reader *r;

    save_text("picture", "\x89PNG\r\n");
    CHECK(trk_reader_open("picture", &r, &err) == TRK_ERROR && !r && err.code == TRK_E_CORRUPT);
    CHECK_HAS(err.message, "picture: byte 0: ");
    trk_reader_close(r);
}

static void a_reader_that_failed_repeats_its_error(void)
{
    trk_reader *r;
    const trk_event *ev;
    trk_status st;
    FILE *file = fopen("long", "w");

    CHECK(file);
    for (int i = 0; i < 20000; i++)
        fprintf(file, "%d\t0\t%s\tregion=f\n", i, i % 2 ? "leave" : "enter");
    CHECK(fclose(file) == 0);
    CHECK_OK(trk_convert("long", "traces.otf2", NULL, &err), &err);
    CHECK(truncate("traces/0.evt", 150000) == 0);

    CHECK_OK(trk_reader_open("traces.otf2", &r, &err), &err);
    while ((st = trk_reader_next(r, &ev, &err)) == TRK_OK)
        CHECK_STR(trk_reader_name(r, ev, "region"), "f");
    CHECK(st == TRK_ERROR && err.code == TRK_E_TRUNCATED);
    CHECK_HAS(err.message, "traces/0.evt: byte ");

    trk_error again = { 0 };
    CHECK_EQ(trk_reader_next(r, &ev, &again), TRK_ERROR);
    CHECK_STR(again.message, err.message);
    trk_reader_close(r);
}

static void the_library_has_the_version_of_its_header(void)
{
    CHECK_STR(trk_version(), TRK_VERSION);
}

CHECK_MAIN(CASE(events_come_in_time_order_from_any_format),
           CASE(a_refused_conversion_says_why_and_writes_nothing),
           CASE(a_failed_open_gives_no_handle), CASE(a_reader_that_failed_repeats_its_error),
           CASE(the_library_has_the_version_of_its_header))
