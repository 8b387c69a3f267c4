/* Takes the place of cmd/mpi/ in a command: its team is $RANKS processes, joined by pipes. They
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

static void send_bytes(trk_team *team, unsigned to, const void *bytes, size_t size)
{
    require(write(pipes[team->rank][to][1], bytes, size) == (ssize_t)size, "send");
}

static void receive_bytes(trk_team *team, unsigned from, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = read(pipes[from][team->rank][0], (char *)bytes + done, size - done);
        require(got > 0, "receive");
        done += (size_t)got;
    }
}

static trk_team team = { .send = send_bytes, .receive = receive_bytes };

static void join_team(trk_context *ctx)
{
    const char *ranks = getenv("RANKS");

    team.size = ranks ? (unsigned)strtoul(ranks, NULL, 10) : 0;
    require(team.size >= 2 && team.size <= MOST_RANKS, "use this RANKS");
    for (unsigned i = 0; i < team.size * team.size; i++)
        require(pipe(pipes[i / team.size][i % team.size]) == 0, "make a pipe");
    for (unsigned rank = 1; rank < team.size && team.rank == 0; rank++) {
        pid_t child = fork();
        require(child >= 0, "fork");
        team.rank = child == 0 ? rank : 0;
    }
    /* So that a rank which has gone is an error, and not a wait without end. */
    for (unsigned i = 0; i < team.size * team.size; i++)
        if (i / team.size != team.rank)
            close(pipes[i / team.size][i % team.size][1]);
    ctx->team = &team;
}

int cli_main(const cli_command *command, int argc, char **argv)
{
    cli_command forking = *command;

    forking.join_team = join_team;

    int status = cli_run(&forking, argc, argv), other;
    while (team.rank == 0 && wait(&other) > 0)
        require(WIFEXITED(other) && WEXITSTATUS(other) == status, "get one status from all ranks");
    return status;
}
