/* The ranks of MPI_COMM_WORLD as a cluster. */
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "cmd/mpi/program.h"

enum { SPIN = 2 * 1000 * 1000, LONGEST_SLEEP = 20 * 1000 * 1000 }; /* in ns */

static int64_t nanoseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 * 1000 * 1000 + now.tv_nsec;
}

/* MPI's own waits spin, on a CPU that a busier rank could use. This one spins for as long as a
 * round of the all-to-all may take, and then sleeps for a small part of the wait so far. So a wait
 * grows by little, and a rank that has nothing to do sleeps. */
static void sleep_until_done(MPI_Request request)
{
    int64_t start = nanoseconds();

    for (int done; MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE), !done;) {
        int64_t waited = nanoseconds() - start;
        if (waited < SPIN)
            sched_yield();
        else
            nanosleep(&(struct timespec){ 0, (long)TRK_MIN(waited / 32, LONGEST_SLEEP) }, NULL);
    }
}

/* An error in MPI ends the job, by its default handler. */
static void send_bytes(trk_cluster *cluster, unsigned to, const void *bytes, size_t size)
{
    MPI_Request request;

    (void)cluster;
    MPI_Isend(bytes, (int)size, MPI_BYTE, (int)to, 0, MPI_COMM_WORLD, &request);
    sleep_until_done(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void receive_bytes(trk_cluster *cluster, unsigned from, void *bytes, size_t size)
{
    MPI_Request request;

    (void)cluster;
    MPI_Irecv(bytes, (int)size, MPI_BYTE, (int)from, 0, MPI_COMM_WORLD, &request);
    sleep_until_done(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void all_to_all(trk_cluster *cluster, const void *out, trk_portions sent, void *in,
                       trk_portions received)
{
    MPI_Request request;
    int done;

    (void)cluster;
    MPI_Ialltoallv(out, sent.sizes, sent.starts, MPI_BYTE, in, received.sizes, received.starts,
                   MPI_BYTE, MPI_COMM_WORLD, &request);
    sleep_until_done(request);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static trk_cluster world = { .send = send_bytes,
                             .receive = receive_bytes,
                             .all_to_all = all_to_all };

/* The threads that MPI starts must leave the signals to the one that removes unfinished output.
 * The thread of tview's server calls MPI too, while the main one waits. */
static void start_mpi(void)
{
    sigset_t all, before;
    int provided;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Ranks that are not bound to cores would each take all of the machine's for their own. */
static unsigned share_of_cpus(void)
{
    MPI_Comm machine;
    int ranks;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &ranks);
    MPI_Comm_free(&machine);

    long share = sysconf(_SC_NPROCESSORS_ONLN) / ranks;
    return (unsigned)TRK_MAX(share, 1);
}

void cli_join_cluster(trk_context *ctx)
{
    int rank, size;

    start_mpi();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    world.rank = (unsigned)rank;
    world.size = (unsigned)size;
    ctx->cluster = size > 1 ? &world : NULL;

    unsigned cpus = share_of_cpus();
    if (!trk_settings_get(&ctx->settings, "jobs"))
        ctx->threads = TRK_MIN(ctx->threads, cpus);
}

/* A launcher kills all ranks once one has failed, so none leaves before the root rank has cleaned
 * up and printed the error. */
void cli_leave_cluster(int exit_status)
{
    MPI_Request request;
    int done;

    (void)exit_status;
    trk_map_free(&world.rank_of);
    if (!world.size)
        return;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    sleep_until_done(request);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Finalize();
}
