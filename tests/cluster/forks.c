/* Takes the place of cmd/mpi/ in a command: its cluster is $RANKS processes, joined by pipes. They
 * start in a hundredth of the time that mpirun takes, and leak nothing. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/cli/cli.h"

enum { MOST_RANKS = 8, BROKEN = 99 };

static int pipes[MOST_RANKS][MOST_RANKS][2]; /* by sender and receiver */

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "forks: cannot %s\n", what);
    _exit(BROKEN);
}

static void send_bytes(trk_cluster *cluster, unsigned to, const void *bytes, size_t size)
{
    require(write(pipes[cluster->rank][to][1], bytes, size) == (ssize_t)size, "send");
}

static void receive_bytes(trk_cluster *cluster, unsigned from, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = read(pipes[from][cluster->rank][0], (char *)bytes + done, size - done);
        require(got > 0, "receive");
        done += (size_t)got;
    }
}

static trk_cluster cluster = { .send = send_bytes, .receive = receive_bytes };

static void join_cluster(trk_context *ctx)
{
    const char *ranks = getenv("RANKS");

    cluster.size = ranks ? (unsigned)strtoul(ranks, NULL, 10) : 0;
    require(cluster.size >= 2 && cluster.size <= MOST_RANKS, "use this RANKS");
    for (unsigned i = 0; i < cluster.size * cluster.size; i++)
        require(pipe(pipes[i / cluster.size][i % cluster.size]) == 0, "make a pipe");
    for (unsigned rank = 1; rank < cluster.size && cluster.rank == 0; rank++) {
        pid_t child = fork();
        require(child >= 0, "fork");
        cluster.rank = child == 0 ? rank : 0;
    }
    /* So that a rank which has gone is an error, and not a wait without end. */
    for (unsigned i = 0; i < cluster.size * cluster.size; i++)
        if (i / cluster.size != cluster.rank)
            close(pipes[i / cluster.size][i % cluster.size][1]);
    ctx->cluster = &cluster;
}

int cli_main(const cli_command *command, int argc, char **argv)
{
    cli_command forking = *command;

    forking.join_cluster = join_cluster;

    int status = cli_run(&forking, argc, argv), other;
    while (cluster.rank == 0 && wait(&other) > 0)
        require(WIFEXITED(other) && WEXITSTATUS(other) == status, "get one status from all ranks");
    return status;
}
