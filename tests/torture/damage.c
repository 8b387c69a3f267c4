/* damage cut|byte|page COUNT SEED FILE... -- COMMAND...
 *
 * COUNT times: damages one of the files in place, runs the command, and restores the file. Prints
 * a line for each: the file, the offset, the exit status or "crash" or "hang", the lines of output
 * that do not start with #, and the lines on the standard error. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The clock only ends a run that sleeps, since a busy machine can make any run slow. */
enum { CPU_SECONDS = 10, WALL_SECONDS = 120, PAGE = 4096 };

typedef struct {
    const char *path;
    char *bytes;
    size_t size;
} victim;

static uint64_t state;

static void require(bool done, const char *what)
{
    if (!done) {
        perror(what);
        exit(2);
    }
}

static size_t draw(size_t below)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return below ? (size_t)(state >> 24) % below : 0;
}

static victim load(const char *path)
{
    struct stat info;
    FILE *file = fopen(path, "r");

    require(file && stat(path, &info) == 0, path);

    victim v = { path, malloc((size_t)info.st_size + 1), (size_t)info.st_size };
    require(v.bytes && fread(v.bytes, 1, v.size, file) == v.size, path);
    fclose(file);
    return v;
}

static void put(const victim *v, size_t offset, const void *bytes, size_t size)
{
    int fd = open(v->path, O_WRONLY);

    require(fd >= 0 && pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size, v->path);
    close(fd);
}

/* Returns where the damage starts. */
static size_t damage(const victim *v, const char *kind)
{
    static const char zeros[PAGE];
    size_t offset = draw(v->size);

    if (strcmp(kind, "cut") == 0) {
        require(truncate(v->path, (off_t)offset) == 0, v->path);
    } else if (strcmp(kind, "byte") == 0) {
        put(v, offset, &(char){ (char)(v->bytes[offset] ^ (char)(1 + draw(255))) }, 1);
    } else {
        offset -= offset % PAGE;
        put(v, offset, zeros, v->size - offset < PAGE ? v->size - offset : PAGE);
    }
    return offset;
}

static size_t count_lines(FILE *file, int except)
{
    size_t lines = 0;

    rewind(file);
    for (int c, before = '\n'; (c = getc_unlocked(file)) != EOF; before = c)
        lines += before == '\n' && c != except;
    fclose(file);
    return lines;
}

static void wake(int signal)
{
    (void)signal;
}

static void run(char **command)
{
    FILE *out = tmpfile(), *err = tmpfile();
    int status = 0;

    require(out && err, "tmpfile");

    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        dup2(fileno(out), STDOUT_FILENO);
        dup2(fileno(err), STDERR_FILENO);
        setrlimit(RLIMIT_CPU, &(struct rlimit){ CPU_SECONDS, CPU_SECONDS });
        execvp(command[0], command);
        _exit(127);
    }
    alarm(WALL_SECONDS);
    if (waitpid(child, &status, 0) < 0) {
        require(errno == EINTR && kill(child, SIGKILL) == 0 && wait(NULL) == child, "wait");
        printf("hang");
    } else if (WIFEXITED(status)) {
        printf("%d", WEXITSTATUS(status));
    } else {
        fputs(WTERMSIG(status) == SIGKILL ? "hang" : "crash", stdout);
    }
    alarm(0);
    printf(" %zu", count_lines(out, '#'));
    printf(" %zu\n", count_lines(err, EOF));
}

/* Every other case draws among the files and not among their bytes, for the sake of small ones. */
static const victim *choose(const victim *victims, size_t count, size_t total, bool by_size)
{
    if (!by_size)
        return &victims[draw(count)];
    for (size_t offset = draw(total); offset >= victims->size; victims++)
        offset -= victims->size;
    return victims;
}

int main(int argc, char **argv)
{
    static victim victims[1024];
    size_t count = 0, total = 0;
    int at = 4;

    for (; at < argc && strcmp(argv[at], "--") != 0 && count < 1024; at++) {
        victims[count] = load(argv[at]);
        total += victims[count].size;
        count += victims[count].size > 0;
    }
    if (count == 0 || at + 1 >= argc) {
        fputs("usage: damage cut|byte|page COUNT SEED FILE... -- COMMAND...\n", stderr);
        return 2;
    }
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = wake }, NULL);
    state = strtoull(argv[3], NULL, 10);
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        const victim *v = choose(victims, count, total, left % 2);
        size_t offset = damage(v, argv[1]);
        printf("%s %zu ", v->path, offset);
        run(argv + at + 1);
        put(v, offset, v->bytes + offset, v->size - offset);
    }
    return fclose(stdout) ? 2 : 0;
}
