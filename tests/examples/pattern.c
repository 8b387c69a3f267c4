/* pattern TRACE: a pattern of one's own, beside those of tanalyze. It finds the part of "late
 * sender" that is spent in blocking receives of small messages, which could ride with others. */
#include <string.h>
#include <tracekit.h>

enum { SEND, RECEIVE };

static trk_status late_small_message(void *self, trk_instance *message, trk_error *err)
{
    const double *most_bytes = (const double *)self;

    (void)err;
    if (trk_instance_value(message, SEND, "sent") <= *most_bytes &&
        strcmp(trk_instance_region(message, RECEIVE), "MPI_Recv") == 0)
        trk_instance_charge(message, RECEIVE,
                            trk_instance_value(message, SEND, "enter") -
                                trk_instance_value(message, RECEIVE, "enter"));
    return TRK_OK;
}

static void print_path(const trk_analysis *analysis, uint64_t path)
{
    uint64_t caller = trk_analysis_caller(analysis, path);

    if (caller != TRK_UNDEFINED) {
        print_path(analysis, caller);
        putchar('/');
    }
    fputs(trk_analysis_region(analysis, path), stdout);
}

int main(int argc, char **argv)
{
    double most_bytes = 64;
    trk_analysis *analysis;
    trk_error err;
    trk_status st = trk_analysis_open(argc > 1 ? argv[1] : "-", NULL, &analysis, &err);

    if (st == TRK_OK) {
        trk_analysis_add_pattern(analysis, "late_small", "mpi_latesender", "message",
                                 late_small_message, &most_bytes);
        st = trk_analysis_run(analysis, &err);
    }
    for (uint64_t path = 0; st == TRK_OK && trk_analysis_region(analysis, path); path++) {
        double late = trk_analysis_value(analysis, "mpi_latesender", path, TRK_UNDEFINED);
        if (late > 0) {
            printf("%.6f of %.6f s in ",
                   trk_analysis_value(analysis, "late_small", path, TRK_UNDEFINED), late);
            print_path(analysis, path);
            putchar('\n');
        }
    }
    trk_analysis_close(analysis);
    if (st == TRK_ERROR)
        fprintf(stderr, "%s\n", err.message);
    return st == TRK_ERROR ? 2 : 0;
}
