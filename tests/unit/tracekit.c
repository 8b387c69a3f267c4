/* The public interface, as a user's program sees it. tests/cmd/library.bats has whole programs. */
#include "lib/tracekit.h"

#include <math.h>

#include "tests/unit/files.h"

static const char typed[] = "2 3 program_begin name=a.out argument=-n argument=5\n"
                            "2 3 enter region=main @file.size=12 @file=x @where:region=main\n"
                            "2.5 3 mpi_send receiver=1 tag=7 bytes=8192\n"
                            "2.6 3 metric cycles=18446744073709551615 heat.cpu=-1.5\n"
                            "2.7 3 mpi_collective_end op=barrier\n"
                            "3 3 program_end status=-2\n"
                            "2.5 1 enter region=other\n";
static trk_error err;

static trk_reader *open_typed(void)
{
    trk_reader *reader;

    save_text("typed", typed);
    CHECK_OK(trk_reader_open("typed", NULL, &reader, &err), &err);
    return reader;
}

static const trk_record *next(trk_reader *reader, const char *kind)
{
    const trk_record *event;

    CHECK_OK(trk_reader_next(reader, &event, &err), &err);
    CHECK_STR(trk_record_kind(event), kind);
    return event;
}

static void a_definition_without_a_name_goes_by_its_id(void)
{
    trk_reader *reader;

    save_text("unnamed", "#region id=0\n#region id=1\n1 0 enter region=#0\n2 0 enter region=#1\n");
    CHECK_OK(trk_reader_open("unnamed", NULL, &reader, &err), &err);

    const char *first = trk_record_text(next(reader, "enter"), "region");
    const trk_record *ev = next(reader, "enter");
    CHECK_STR(trk_record_text(ev, "region"), "#1");
    CHECK_STR(trk_record_text(ev, "region.name"), "");
    CHECK_STR(first, "#0");
    trk_reader_close(reader);
}

static void fields_of_every_type_are_read_by_name(void)
{
    trk_reader *reader = open_typed();
    const trk_record *ev = next(reader, "program_begin");

    CHECK_STR(trk_record_text(ev, "argument[1]"), "5");
    CHECK_STR(trk_record_text(ev, "argument[18446744073709551615]"), "");
    CHECK_EQ(trk_record_uint(ev, "time"), 2 * trk_record_uint(ev, "clock.resolution"));

    ev = next(reader, "enter");
    const char *name = trk_record_text(ev, "region");
    CHECK_EQ(trk_record_uint(ev, "@file.size"), 12);
    CHECK_STR(trk_record_text(ev, "@file"), "x");
    CHECK_STR(trk_record_text(ev, "@where.role"), "function");
    CHECK(!trk_record_has(ev, "@fil") && !trk_record_has(ev, "bytes"));
    CHECK(isnan(trk_record_real(ev, "@absent")));
    CHECK_STR(trk_record_text(ev, "location.group.node.parent.name"), "");
    CHECK_EQ(trk_record_uint(next(reader, "enter"), "location"), 1);

    ev = next(reader, "mpi_send");
    CHECK(trk_record_real(ev, "seconds") == 2.5 && trk_record_real(ev, "tag") == 7);
    CHECK_STR(trk_record_text(ev, "receiver.group.name"), "Process 1");
    CHECK_EQ(trk_record_int(ev, "location.rank"), 3);
    CHECK_EQ(trk_record_int(ev, "location.thread"), 0);

    ev = next(reader, "metric");
    CHECK(trk_record_has(ev, "cycles") && trk_record_real(ev, "heat.cpu") == -1.5);
    CHECK_STR(trk_record_text(ev, "value[1]"), "-1.5");
    CHECK_STR(trk_record_text(ev, "metric.member[1].name"), "heat.cpu");
    CHECK_STR(trk_record_text(ev, "metric"), "#0");

    ev = next(reader, "mpi_collective_end");
    CHECK_STR(trk_record_text(ev, "op"), "barrier");
    CHECK(!trk_record_has(ev, "root") && trk_record_uint(ev, "root") == TRK_UNDEFINED);
    CHECK_EQ(trk_record_int(next(reader, "program_end"), "status"), -2);

    CHECK_EQ(trk_reader_next(reader, &ev, &err), TRK_END);
    CHECK_EQ(trk_reader_next(reader, &ev, &err), TRK_END);
    CHECK_STR(name, "main");
    trk_reader_close(reader);
}

static void a_misread_field_fails_the_next_call(void)
{
    static const char *const cases[][3] = {
        { "mpi_send", "size",
          "mpi_send: size: no such field; mpi_send has time seconds location "
          "clock receiver comm tag bytes" },
        { "mpi_send", "location.colour", "location has id name type group rank thread" },
        { "mpi_send", "bytes.name", "only a reference or a rank has fields" },
        { "mpi_send", "tag[0]", "no such field" },
        { "mpi_send", "location.", "no such field" },
        { "mpi_send", NULL, "mpi_send: NULL: no such field" },
        { "program_begin", "argument[x]", "no such field" },
        { "program_begin", "name", "this is a string" },
        { "metric", "heat.cpu", "this is a real number" },
        { "program_end", "status", "the value is negative" },
    };

    for (size_t i = 0; i < TRK_COUNT(cases); i++) {
        trk_reader *reader = open_typed();
        const trk_record *ev;
        do
            CHECK_OK(trk_reader_next(reader, &ev, &err), &err);
        while (strcmp(trk_record_kind(ev), cases[i][0]) != 0);
        CHECK_EQ(trk_record_uint(ev, cases[i][1]), TRK_UNDEFINED);
        CHECK(trk_reader_next(reader, &ev, &err) == TRK_ERROR && err.code == TRK_E_USAGE);
        CHECK_HAS(err.message, cases[i][2]);
        trk_reader_close(reader);
    }
}

static void definitions_come_by_kind(void)
{
    trk_reader *reader = open_typed();
    const trk_record *record;
    uint64_t position = 0, count = 0;

    while ((record = trk_reader_definition(reader, "location", &position)))
        CHECK_EQ(trk_record_uint(record, "rank"), count++);
    CHECK_EQ(count, 4);
    CHECK(!trk_reader_definition(reader, "locatoin", &position));
    CHECK_EQ(trk_reader_next(reader, &record, &err), TRK_ERROR);
    CHECK_HAS(err.message, "'locatoin' is not a kind of definition; the kinds are paradigm ");
    trk_reader_close(reader);
}

static void a_reader_that_failed_repeats_its_error(void)
{
    trk_reader *reader;
    const trk_record *ev;
    trk_status st;
    FILE *file = fopen("long", "w");

    CHECK(file);
    for (int i = 0; i < 20000; i++)
        fprintf(file, "%d\t0\t%s\tregion=f\n", i, i % 2 ? "leave" : "enter");
    CHECK(fclose(file) == 0);
    CHECK_OK(trk_convert("long", "traces.otf2", NULL, &err), &err);
    CHECK(truncate("traces/0.evt", 150000) == 0);

    CHECK_OK(trk_reader_open("traces.otf2", NULL, &reader, &err), &err);
    while ((st = trk_reader_next(reader, &ev, &err)) == TRK_OK)
        CHECK_STR(trk_record_text(ev, "region"), "f");
    CHECK(st == TRK_ERROR && err.code == TRK_E_TRUNCATED);
    CHECK_HAS(err.message, "traces/0.evt: byte ");

    trk_error again = { 0 };
    CHECK_EQ(trk_reader_next(reader, &ev, &again), TRK_ERROR);
    CHECK_STR(again.message, err.message);
    trk_reader_close(reader);
}

static trk_config *config_with(const char *option, const char *value)
{
    trk_config *config;

    CHECK_OK(trk_config_new(&config, &err), &err);
    trk_config_set(config, option, value);
    return config;
}

static void a_reader_filters_and_keeps_its_own_options(void)
{
    trk_config *config = config_with("locations", "1");
    trk_reader *reader;
    const trk_record *ev;

    save_text("typed", typed);
    CHECK_OK(trk_reader_open("typed", config, &reader, &err), &err);
    trk_config_free(config);
    CHECK_STR(trk_record_text(next(reader, "enter"), "region"), "other");
    CHECK_EQ(trk_reader_next(reader, &ev, &err), TRK_END);
    trk_reader_close(reader);

    config = config_with("max-size", "1M");
    CHECK(trk_reader_open("typed", config, &reader, &err) == TRK_ERROR && !reader);
    CHECK_HAS(err.message, "needs an output");
    trk_config_free(config);
}

static void a_refused_conversion_says_why_and_writes_nothing(void)
{
    static const char *const cases[][3] = {
        { "--time", "1s:", "leave out the dashes" },  { "time", NULL, "needs a value" },
        { "force", "yes", "takes no value" },         { NULL, NULL, "unknown option" },
        { "jobs", "0", "expected a number of thre" }, { "to", "pdf", "not an output format" },
    };

    save_text("typed", typed);
    for (size_t i = 0; i < TRK_COUNT(cases); i++) {
        trk_config *config = config_with(cases[i][0], cases[i][1]);
        CHECK(trk_convert("typed", "new.txt", config, &err) == TRK_ERROR);
        CHECK_HAS(err.message, cases[i][2]);
        trk_config_free(config);
    }
    save_text("taken.txt", "");
    CHECK(trk_convert("typed", "taken.txt", NULL, &err) == TRK_ERROR && err.code == TRK_E_EXISTS);
    CHECK(trk_convert("absent", "new.txt", NULL, &err) == TRK_ERROR && err.code == TRK_E_SYSTEM);
    CHECK(trk_convert(NULL, "new.txt", NULL, &err) == TRK_ERROR && err.code == TRK_E_USAGE);
    CHECK(access("new.txt", F_OK) != 0);
}

static trk_writer *open_writer(void)
{
    trk_writer *w;

    CHECK_OK(trk_writer_open("new.txt", NULL, &w, &err), &err);
    trk_record_set_uint(trk_writer_define(w, "location", "thread"), "id", 7);
    trk_writer_define(w, "region", "twin");
    trk_writer_define(w, "region", "twin");
    trk_record_set_text(trk_writer_define(w, "attribute", "small"), "type", "int8");
    trk_writer_define(w, "metric_member", "a");
    trk_record_set_text(trk_writer_define(w, "metric_member", "b"), "value_type", "double");

    trk_record *class = trk_writer_define(w, "metric_class", NULL);
    trk_record_set_text(class, "member[]", "a");
    trk_record_set_text(class, "member[]", "b");
    return w;
}

static void check_refused(trk_writer *w, const char *message)
{
    trk_record_set_uint(trk_writer_event(w, "omp_fork", 99, 7), "threads", 2);
    CHECK(trk_writer_finish(w, &err) == TRK_ERROR && err.code == TRK_E_USAGE);
    CHECK_HAS(err.message, message);
    trk_writer_close(w);
    CHECK(access("new.txt", F_OK) != 0);
}

static void a_writer_refuses_values_that_do_not_fit(void)
{
    static const char *const cases[][4] = {
        { "entre", "region", "#0", "'entre' is not a kind of event; the kinds are buffer_flush" },
        { NULL, "region", "#0", "'NULL' is not a kind of event" },
        { "enter", "regoin", "#0", "enter: regoin: no such field to set; enter has region" },
        { "enter", NULL, "#0", "no such field" },
        { "enter", "region", "main", "enter: region: no region has the name 'main'" },
        { "enter", "region", "twin", "more than one region has the name 'twin'" },
        { "enter", "region", "#2", "no region has the id 2" },
        { "enter", "region.name", "x", "can only be read" },
        { "enter", "region:string", "x", "the type of this field is fixed" },
        { "enter", "@small", "1", "enter: region: this field has to be set" },
        { "enter", "@small", "128", "'128' is not a whole number from -128 to 127" },
        { "enter", "@large", "1", "no attribute has the name 'large'" },
        { "mpi_send", "receiver", "0", "comm: no comm has the name 'MPI_COMM_WORLD'" },
        { "omp_fork", "threads", "4294967296", "is not a whole number from 0 to 4294967295" },
        { "thread_join", "model", "magic", "neither a number nor one of unknown user" },
        { "program_begin", "argument", "x", "this field repeats" },
        { "program_begin", "argument[1]", "x", "the ones before it are not set" },
        { "metric", "metric", "#0", "0 values are set, but the class has 2 members" },
        { "metric", "value[]", "1", "metric: metric: this field has to be set" },
    };

    for (size_t i = 0; i < TRK_COUNT(cases); i++) {
        trk_writer *w = open_writer();
        trk_record_set_text(trk_writer_event(w, cases[i][0], 5, 7), cases[i][1], cases[i][2]);
        check_refused(w, cases[i][3]);
    }
}

static void a_writer_refuses_records_out_of_place(void)
{
    trk_writer *w = open_writer();
    trk_writer_event(w, "omp_join", 100, 7);
    check_refused(w, "omp_fork: the time of location 7 goes backwards, from 100 to 99");

    trk_writer_event(w = open_writer(), "omp_join", 1, 0);
    check_refused(w, "omp_join: no location has the id 0");

    trk_writer_event(w = open_writer(), "omp_join", 1, 7);
    trk_writer_define(w, "region", "late");
    check_refused(w, "region: a definition has to come before the first event");

    trk_record_set_uint(trk_writer_define(w = open_writer(), "location", NULL), "id", 7);
    check_refused(w, "location: id: 7 is taken");

    trk_record_set_uint(trk_writer_define(w = open_writer(), "location", NULL), "group", 4);
    check_refused(w, "a definition refers to location_group 4, which is not defined");

    trk_record_set_uint(trk_writer_define(w = open_writer(), "clock", NULL), "resolution", 0);
    check_refused(w, "clock: resolution: expected");

    CHECK_STR(trk_record_text(trk_writer_define(w = open_writer(), "region", "f"), "name"), "");
    check_refused(w, "a record in a writer can only be set");

    trk_record *record = trk_writer_define(w = open_writer(), "region", "f");
    CHECK_OK(trk_writer_check(w, &err), &err);
    trk_record_set_uint(record, "begin", 3);
    check_refused(w, "the writer has taken this record already");

    trk_record_drop(trk_writer_event(w = open_writer(), "omp_join", 1, 7));
    check_refused(w, "trk_record_drop is only for a stage");
}

static void check_file(const char *path, const char *part)
{
    trk_buf content = { 0 };

    load(path, &content);
    CHECK_HAS(trk_buf_string(&content), part);
    trk_buf_free(&content);
}

static void a_trace_appears_when_it_is_finished(void)
{
    trk_writer_close(open_writer());
    CHECK(access("new.txt", F_OK) != 0);

    trk_writer *w = open_writer();
    trk_record *ev = trk_writer_event(w, "metric", 5, 7);
    trk_record_set_uint(ev, "metric", 0);
    trk_record_set_int(ev, "b", -3);
    trk_record_set_real(ev, "a", 4);
    trk_record_set_real(ev, "@small", -128);
    CHECK_OK(trk_writer_finish(w, &err), &err);
    check_file("new.txt", "0.000000000\t7\tmetric\tmetric=#0\ta=4\tb=-3\t@small=-128\n");

    trk_writer_event(w, "omp_join", 6, 7);
    CHECK_EQ(trk_writer_finish(w, &err), TRK_ERROR);
    CHECK_HAS(err.message, "finished already");
    trk_writer_close(w);
}

static void a_whole_double_of_any_size_fits_an_integer_field(void)
{
    trk_writer *w = open_writer();

    trk_record_set_real(trk_writer_event(w, "omp_task_create", 5, 7), "task", 0x1p63);
    trk_record_set_real(trk_writer_event(w, "program_end", 5, 7), "status", -1e15);
    CHECK_OK(trk_writer_finish(w, &err), &err);
    trk_writer_close(w);
    check_file("new.txt", "task=9223372036854775808\n");
    check_file("new.txt", "status=-1000000000000000\n");
    CHECK(remove("new.txt") == 0);

    trk_record_set_real(trk_writer_event(w = open_writer(), "omp_task_create", 5, 7), "task",
                        0x1p64);
    check_refused(w, "is not a whole number");
}

static void handles_that_did_not_open_do_no_harm(void)
{
    trk_reader *reader;
    trk_writer *w;
    const trk_record *ev;

    CHECK(trk_reader_open("absent", NULL, &reader, &err) == TRK_ERROR && !reader);
    CHECK_EQ(trk_reader_next(reader, &ev, &err), TRK_ERROR);
    CHECK_STR(trk_record_text(ev, "region"), "");
    trk_reader_close(reader);
    CHECK(trk_writer_open("new.pdf", NULL, &w, &err) == TRK_ERROR && !w);
    trk_record_set_uint(trk_writer_event(w, "enter", 0, 0), "region", 0);
    CHECK_EQ(trk_writer_finish(w, &err), TRK_ERROR);
    trk_writer_close(w);
}

/* A stage that sets a field to a text, or drops the event if there is no field. */
typedef struct {
    const char *kinds, *field, *value, *result;
} edit;

static trk_status apply_edit(void *self, trk_record *event, trk_error *error)
{
    const edit *e = self;

    if (!e->field)
        trk_record_drop(event);
    else if (strcmp(e->field, "fail") == 0)
        return e->value ? trk_raise(error, TRK_E_CORRUPT, "%s", e->value) : TRK_ERROR;
    else
        trk_record_set_text(event, e->field, e->value);
    return TRK_OK;
}

static trk_status convert_with(edit e, const char *output)
{
    trk_config *config = config_with("force", NULL);

    save_text("calls", "#region name=other\n"
                       "1 0 enter main @a=1 @b=2\n"
                       "2 0 parameter_string parameter=p value=secret\n"
                       "3 0 omp_task_create task=1\n"
                       "4 0 leave main\n");
    trk_config_add_stage(config, e.kinds, apply_edit, &e);

    trk_status st = trk_convert("calls", output, config, &err);
    trk_config_free(config);
    return st;
}

static void a_stage_changes_events_and_leaves_follow_their_enters(void)
{
    static const edit edits[] = {
        { "enter", "region", "other", "\tleave\tregion=other\n" },
        { "enter", "@a", NULL, "\tenter\tregion=main\t@b=2\n" },
        { "leave", "@b", "7", "\tleave\tregion=main\t@b=7\n" },
        { "parameter", "value", "a new string", "\tvalue=a new string\n" },
        { "enter", NULL, NULL, "locations=0\n3.000000000\t0\tomp_task_create\ttask=1\n#eof" },
    };
    static const char *const outputs[] = { "a.txt", "a.trk", "a/traces.otf2" };

    for (size_t i = 0; i < TRK_COUNT(edits); i++) {
        for (size_t k = 0; k < TRK_COUNT(outputs); k++) {
            CHECK_OK(convert_with(edits[i], outputs[k]), &err);
            CHECK_OK(trk_convert(outputs[k], "back.txt", NULL, &err), &err);
            check_file("back.txt", edits[i].result);
            CHECK(remove("back.txt") == 0);
        }
    }
}

static void a_stage_that_goes_wrong_leaves_no_output(void)
{
    static const edit edits[] = {
        { "leave", NULL, NULL, "dropped a leave after keeping its enter" },
        { "leave", "region", "other", "another region than its enter" },
        { NULL, "time", "5", "enter: time: this field can only be read" },
        { "task", "task", "5", "omp_task_create: task: this field ties events together" },
        { NULL, "fail", "two\nlines", "two?lines" },
        { NULL, "fail", NULL, "a stage failed, and gave no reason" },
        { "enter,exit", NULL, NULL, "'exit' is not a class or kind of event" },
    };

    for (size_t i = 0; i < TRK_COUNT(edits); i++) {
        CHECK_EQ(convert_with(edits[i], "new.txt"), TRK_ERROR);
        CHECK_HAS(err.message, edits[i].result);
        CHECK(access("new.txt", F_OK) != 0);
    }
}

static trk_status write_nothing(trk_reader *from, FILE *to, trk_error *error)
{
    (void)to, (void)error;
    trk_reader_close(from);
    return TRK_OK;
}

static void a_format_takes_a_free_name_and_loses_what_it_does_not_read(void)
{
    static const char *const cases[][3] = {
        { "OTF2", ".x", "a format of this name" },
        { "x", ".JSON", "belongs to chrome" },
        { "x", "x", "not a suffix" },
        { "x", ".gz", "compression" },
        { "x", ".log.xz", "compression" },
        { NULL, ".x", "needs a name" },
    };
    trk_config *config = config_with("strict", NULL);

    for (size_t i = 0; i < TRK_COUNT(cases); i++) {
        CHECK(trk_register_format(cases[i][0], cases[i][1], NULL, NULL, write_nothing, &err));
        CHECK_HAS(err.message, cases[i][2]);
    }
    CHECK_OK(trk_register_format("x", ".x.json", NULL, NULL, write_nothing, &err), &err);
    save_text("typed", typed);
    CHECK(trk_convert("typed", "new.x.json", config, &err) == TRK_ERROR && err.code == TRK_E_LOSS);
    CHECK_HAS(err.message, "2 enter events");
    trk_config_free(config);
}

static void the_library_has_the_version_of_its_header(void)
{
    CHECK_STR(trk_version(), TRK_VERSION);
}

CHECK_MAIN(CASE(fields_of_every_type_are_read_by_name),
           CASE(a_definition_without_a_name_goes_by_its_id),
           CASE(a_misread_field_fails_the_next_call), CASE(definitions_come_by_kind),
           CASE(a_reader_that_failed_repeats_its_error),
           CASE(a_reader_filters_and_keeps_its_own_options),
           CASE(a_refused_conversion_says_why_and_writes_nothing),
           CASE(a_writer_refuses_values_that_do_not_fit),
           CASE(a_writer_refuses_records_out_of_place), CASE(a_trace_appears_when_it_is_finished),
           CASE(a_whole_double_of_any_size_fits_an_integer_field),
           CASE(handles_that_did_not_open_do_no_harm),
           CASE(a_stage_changes_events_and_leaves_follow_their_enters),
           CASE(a_stage_that_goes_wrong_leaves_no_output),
           CASE(a_format_takes_a_free_name_and_loses_what_it_does_not_read),
           CASE(the_library_has_the_version_of_its_header))
