/* Linked into a command, this makes NAME-mpi of it: the ranks of MPI_COMM_WORLD are its cluster. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "cmd/cli/cli.h"

enum { EAGER_TESTS = 200, NAP_NANOSECONDS = 200000 };

/* MPI's own waits spin, on a CPU that the threads of a busier rank could use. */
static void doze_until_done(MPI_Request request)
{
    const struct timespec nap = { 0, NAP_NANOSECONDS };
    int done = 0;

    for (uint64_t tests = 0; !done; tests++) {
        if (tests > EAGER_TESTS)
            nanosleep(&nap, NULL);
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    }
}

/* An error in MPI ends the job, by its default handler. */
static void send_bytes(trk_cluster *cluster, unsigned to, const void *bytes, size_t size)
{
    MPI_Request request;

    (void)cluster;
    MPI_Isend(bytes, (int)size, MPI_BYTE, (int)to, 0, MPI_COMM_WORLD, &request);
    doze_until_done(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void receive_bytes(trk_cluster *cluster, unsigned from, void *bytes, size_t size)
{
    MPI_Request request;

    (void)cluster;
    MPI_Irecv(bytes, (int)size, MPI_BYTE, (int)from, 0, MPI_COMM_WORLD, &request);
    doze_until_done(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static trk_cluster world = { .send = send_bytes, .receive = receive_bytes };

/* The threads that MPI starts must leave the signals to the one that removes unfinished output. */
static void start_mpi(void)
{
    sigset_t all, before;
    int provided;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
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

static void join_cluster(trk_context *ctx)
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

int cli_main(const cli_command *command, int argc, char **argv)
{
    cli_command parallel = *command;
    char name[32], about[512], examples[128];

    snprintf(name, sizeof name, "%s-mpi", command->name);
    snprintf(about, sizeof about,
             "Do the job of %s on several MPI ranks, which share out the trace's processes.\n"
             "INPUT is an otf2, otf1, epik or trk trace, and OUTPUT an otf2, otf1 or epik trace,\n"
             "both on a file system that all ranks see. -j and --memory are for each rank.\n",
             command->name);
    snprintf(examples, sizeof examples, "  mpirun -n 4 %s run/traces.otf2%s -o out/run.otf\n", name,
             command->groups ? " --time 1.5s:2s" : "");
    parallel.name = name;
    parallel.about = about;
    parallel.examples = examples;
    parallel.join_cluster = join_cluster;

    int status = cli_run(&parallel, argc, argv);
    trk_map_free(&world.own);
    if (world.size) {
        /* A launcher kills all ranks once one has failed, so none leaves before the root rank has
         * cleaned up and spoken. */
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Finalize();
    }
    return status;
}
