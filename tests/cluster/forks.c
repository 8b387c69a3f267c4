/* Takes the place of cmd/mpi/world.c: the cluster is $RANKS processes, joined by pipes. They
 * start in a hundredth of the time that mpirun takes, and leak nothing. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/mpi/program.h"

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

/* In each step the ranks form pairs, and the lower of a pair sends first. */
static void all_to_all(trk_cluster *cluster, const void *out, trk_portions sent, void *in,
                       trk_portions received)
{
    for (unsigned step = 0; step < MOST_RANKS; step++) {
        unsigned other = cluster->rank ^ step;
        if (other >= cluster->size)
            continue;

        const char *from = (const char *)out + sent.starts[other];
        char *to = (char *)in + received.starts[other];
        if (other > cluster->rank)
            send_bytes(cluster, other, from, (size_t)sent.sizes[other]);
        if (other == cluster->rank)
            memcpy(to, from, (size_t)sent.sizes[other]);
        else
            receive_bytes(cluster, other, to, (size_t)received.sizes[other]);
        if (other < cluster->rank)
            send_bytes(cluster, other, from, (size_t)sent.sizes[other]);
    }
}

static trk_cluster cluster = { .send = send_bytes,
                               .receive = receive_bytes,
                               .all_to_all = all_to_all };

void cli_join_cluster(trk_context *ctx)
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

void cli_leave_cluster(int exit_status)
{
    trk_map_free(&cluster.rank_of);
    for (int other; cluster.rank == 0 && wait(&other) > 0;)
        require(WIFEXITED(other) && WEXITSTATUS(other) == exit_status,
                "get one status from all ranks");
}
