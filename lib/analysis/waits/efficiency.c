/* The efficiencies of the POP project, in its multiplicative model. */
#include "lib/analysis/waits/findings.h"

/* Adds each location's seconds of a property, times a sign. False if there are none. */
static bool add_property(trk_row *row, const char *name, double sign, double *seconds)
{
    trk_row_load(row, trk_waits_property(row->w, name), TRK_NONE);
    for (uint32_t i = 0; i < row->cells.count; i++)
        seconds[row->cells.locations[i]] += sign * row->cells.values[row->cells.locations[i]];
    return row->sum > 0;
}

/* Each thread counts with its own seconds, or else with those of its master. */
static trk_efficiency efficiency_of(const trk_waits *w, const double *seconds, bool by_master)
{
    double sum = 0, most = 0, duration = trk_waits_seconds(w, trk_waits_duration(w));
    uint32_t threads = 0;

    for (uint32_t l = 0; l < w->locations; l++)
        if (w->leader[l] != TRK_NONE && trk_reports_on(w, l)) {
            double useful = TRK_MIN(TRK_MAX(seconds[by_master ? w->leader[l] : l], 0), duration);
            sum += useful;
            most = TRK_MAX(most, useful);
            threads++;
        }
    if (most <= 0)
        return (trk_efficiency){ 0 };

    double mean = TRK_MIN(sum / threads, most);
    return (trk_efficiency){ mean / duration, mean / most, most / duration };
}

/* Threads may make up for an imbalance of the ranks. A factor then stops at 1, and the other has
 * the rest. */
static trk_efficiency factor_between(trk_efficiency outer, trk_efficiency whole)
{
    double parallel = TRK_MIN(whole.parallel / outer.parallel, 1);
    double balance = TRK_CLAMP(whole.load_balance / outer.load_balance, parallel, 1);

    return (trk_efficiency){ parallel, balance, parallel / balance };
}

bool trk_find_efficiencies(trk_waits_summary *s)
{
    const trk_waits *w = s->w;
    double *seconds = trk_zeroed(w->locations, sizeof *seconds);

    if (!seconds)
        return false;
    add_property(&s->row, "execution", 1, seconds);
    add_property(&s->row, "mpi", -1, seconds);
    s->mpi = efficiency_of(w, seconds, true);
    add_property(&s->row, "omp_time", -1, seconds);
    add_property(&s->row, "pthread_synchronization", -1, seconds);
    s->overall = efficiency_of(w, seconds, false);
    s->hybrid = w->has_openmp && s->totals[trk_waits_property(w, "mpi")] > 0 && s->mpi.parallel > 0;
    if (s->hybrid && s->overall.parallel > 0)
        s->openmp = factor_between(s->mpi, s->overall);

    double without_gpus = s->overall.parallel;
    if (add_property(&s->row, "gpu_api", -1, seconds) && without_gpus > 0) {
        s->overall = efficiency_of(w, seconds, false);
        s->offloads = true;
        s->offloading = TRK_MIN(s->overall.parallel / without_gpus, 1);
    }
    free(seconds);
    return true;
}
