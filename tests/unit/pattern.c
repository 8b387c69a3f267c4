/* A user's patterns, through the public interface. */
#include "lib/tracekit.h"

#include <math.h>

#include "tests/unit/files.h"

static const char typed[] = "0 0 enter region=main\n"
                            "1 0 enter region=MPI_Bcast\n"
                            "2 1 enter region=main\n"
                            "4 1 enter region=MPI_Bcast\n"
                            "5 0 mpi_collective_end op=bcast root=1 sent=0 received=8\n"
                            "5 0 leave region=MPI_Bcast\n"
                            "6 1 mpi_collective_end op=bcast root=1 sent=16 received=8\n"
                            "6 1 leave region=MPI_Bcast\n"
                            "9 0 leave region=main\n"
                            "9 1 leave region=main\n";
static trk_error err;

static trk_analysis *open_typed(const trk_config *config)
{
    trk_analysis *analysis;

    save_text("typed", typed);
    CHECK_OK(trk_analysis_open("typed", config, &analysis, &err), &err);
    return analysis;
}

static double total(trk_analysis *analysis, const char *property)
{
    return trk_analysis_value(analysis, property, TRK_UNDEFINED, TRK_UNDEFINED);
}

static trk_status charge_root(void *self, trk_instance *in, trk_error *error)
{
    (void)self;
    (void)error;
    CHECK(trk_instance_calls(in) == 2);
    for (size_t call = 0; call < 2; call++) {
        CHECK_STR(trk_instance_region(in, call), "MPI_Bcast");
        if (trk_instance_value(in, call, "root") == 0)
            continue;
        CHECK(trk_instance_value(in, call, "rank") == 1);
        CHECK(trk_instance_value(in, call, "thread") == 0);
        CHECK(trk_instance_value(in, call, "enter") == 4);
        CHECK(trk_instance_value(in, call, "leave") == 6);
        CHECK(trk_instance_value(in, call, "sent") == 16);
        CHECK(trk_instance_value(in, call, "received") == 8);
        trk_instance_charge(in, call, trk_instance_value(in, call, "own") / 4);
    }
    return TRK_OK;
}

static trk_status charge_fixed(void *self, trk_instance *in, trk_error *error)
{
    (void)error;
    trk_instance_charge(in, 0, *(const double *)self);
    return TRK_OK;
}

static void a_pattern_charges_its_own_cells(void)
{
    trk_analysis *a = open_typed(NULL);

    trk_analysis_add_pattern(a, "at_root", "mpi_collective", "collective", charge_root, NULL);
    CHECK(isnan(total(a, "time")));
    CHECK_OK(trk_analysis_run(a, &err), &err);

    CHECK_STR(trk_analysis_property(a, 0), "time");
    CHECK_STR(trk_analysis_region(a, 1), "MPI_Bcast");
    CHECK(!trk_analysis_region(a, 2));
    CHECK(trk_analysis_caller(a, 1) == 0 && trk_analysis_caller(a, 0) == TRK_UNDEFINED);
    CHECK(trk_analysis_location(a, 1) == 1 && trk_analysis_location(a, 2) == TRK_UNDEFINED);
    CHECK(trk_analysis_value(a, "at_root", 1, 1) == 0.5);
    CHECK(trk_analysis_value(a, "at_root", 1, 0) == 0);
    CHECK(trk_analysis_value(a, "time", TRK_UNDEFINED, 1) == 7);
    CHECK(trk_analysis_value(a, "time", 0, TRK_UNDEFINED) == 10);
    CHECK(total(a, "mpi_latebroadcast") == 3 && total(a, "mpi_collective") == 6);
    CHECK(isnan(total(a, "nothing")) && isnan(trk_analysis_value(a, "time", 2, 0)) &&
          isnan(trk_analysis_value(a, "time", 0, 2)));
    CHECK(trk_analysis_run(a, &err) == TRK_ERROR && total(a, "time") == 16);
    trk_analysis_close(a);
}

static void a_charge_stays_within_its_call(void)
{
    double much = INFINITY, negative = -1, undefined = NAN;
    trk_analysis *a = open_typed(NULL);

    trk_analysis_add_pattern(a, "much", NULL, "call", charge_fixed, &much);
    trk_analysis_add_pattern(a, "negative", "much", "call", charge_fixed, &negative);
    trk_analysis_add_pattern(a, "undefined", NULL, "call", charge_fixed, &undefined);
    CHECK_OK(trk_analysis_run(a, &err), &err);
    CHECK(total(a, "much") == 16 && total(a, "negative") == 0 && total(a, "undefined") == 0);
    trk_analysis_close(a);
}

static void the_filters_of_a_configuration_apply(void)
{
    trk_config *config;

    CHECK_OK(trk_config_new(&config, &err), &err);
    trk_config_set(config, "ranks", "1");

    trk_analysis *a = open_typed(config);
    CHECK_OK(trk_analysis_run(a, &err), &err);
    CHECK(total(a, "time") == 7);
    trk_analysis_close(a);
    trk_config_free(config);
}

static trk_status misbehave(void *self, trk_instance *in, trk_error *error)
{
    const char *how = self;

    if (strcmp(how, "gives up") == 0)
        return trk_raise(error, TRK_E_UNSUPPORTED, "%s", how);
    if (strcmp(how, "gave no reason") == 0)
        return TRK_ERROR;
    CHECK(isnan(strcmp(how, "no call 1") == 0 ? trk_instance_value(in, 1, "own")
                                              : trk_instance_value(in, 0, "colour")));
    return TRK_OK;
}

static void a_mistake_is_the_result_of_the_run(void)
{
    static struct {
        const char *name, *parent, *kind;
        char message[32];
    } cases[] = {
        { "time", NULL, "call", "already a property" },
        { "x", "visits", "call", "no property 'visits' in seconds" },
        { NULL, NULL, "call", "needs a name" },
        { "x", NULL, NULL, "needs a name, a kind" },
        { "x", NULL, "lock", "no kind of instance" },
        { "x", NULL, "call", "gives up" },
        { "x", NULL, "call", "gave no reason" },
        { "x", NULL, "call", "no call 1" },
        { "x", NULL, "call", "no field 'colour'" },
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        trk_analysis *a = open_typed(NULL);
        trk_analysis_add_pattern(a, cases[i].name, cases[i].parent, cases[i].kind, misbehave,
                                 cases[i].message);
        CHECK(trk_analysis_run(a, &err) == TRK_ERROR && strstr(err.message, cases[i].message));
        CHECK(isnan(total(a, "time")));
        trk_analysis_close(a);
    }
}

CHECK_MAIN(CASE(a_pattern_charges_its_own_cells), CASE(a_charge_stays_within_its_call),
           CASE(the_filters_of_a_configuration_apply), CASE(a_mistake_is_the_result_of_the_run))
