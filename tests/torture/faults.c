/* The linker's --wrap puts these between a command and the C library, to make one call go wrong.
 *
 * FAULT="KIND N" fails the Nth allocation ("memory"), or the Nth call that changes the disk
 * ("disk"), or that one and all later ones that need room ("full"). A number as KIND is a signal to
 * send at that call of the disk. With N as 0, the last line on stderr is the number of calls. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static bool of_memory, stays_full;
static int signal_to_send;
static long chosen;
static atomic_long calls;

static void print_calls(void)
{
    fprintf(stderr, "%ld\n", (long)calls);
}

__attribute__((constructor)) static void read_fault(void)
{
    const char *fault = getenv("FAULT");

    if (!fault || !strchr(fault, ' '))
        abort();
    of_memory = fault[0] == 'm';
    stays_full = fault[0] == 'f';
    signal_to_send = (int)strtol(fault, NULL, 10);
    chosen = strtol(strchr(fault, ' '), NULL, 10);
    calls = 0;
    if (chosen == 0)
        atexit(print_calls);
}

static bool memory_fails(void)
{
    if (!of_memory || ++calls != chosen)
        return false;
    errno = ENOMEM;
    return true;
}

/* A static ASan makes the folder for its log through here, before its shadow memory exists. */
__attribute__((no_sanitize("address", "undefined"))) static bool disk_fails(bool needs_room)
{
    long call = of_memory ? 0 : ++calls;

    if (call == 0 || chosen == 0 || call < chosen || (call > chosen && !(stays_full && needs_room)))
        return false;
    if (signal_to_send) {
        kill(getpid(), signal_to_send);
        /* Another thread takes the signal, and this one is not to have finished by then. */
        nanosleep(&(struct timespec){ .tv_nsec = 5000000 }, NULL);
        return false;
    }
    errno = ENOSPC;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
 */
#define WRAP(type, name, parameters, arguments, fails, failure) \
    type __real_##name parameters;                              \
    type __wrap_##name parameters;                              \
    type __wrap_##name parameters                               \
    {                                                           \
        return fails ? failure : __real_##name arguments;       \
    }

/* tests.mk takes the names from these lines. */
/* clang-format off */
WRAP(void *, malloc, (size_t size), (size), memory_fails(), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), memory_fails(), NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), memory_fails(), NULL)
WRAP(char *, strdup, (const char *text), (text), memory_fails(), NULL)
WRAP(char *, strndup, (const char *text, size_t len), (text, len), memory_fails(), NULL)
WRAP(ssize_t, write, (int fd, const void *data, size_t size), (fd, data, size),
     (fd != STDERR_FILENO && disk_fails(true)), -1)
WRAP(ssize_t, pwrite64, (int fd, const void *data, size_t size, off_t at), (fd, data, size, at),
     disk_fails(true), -1)
WRAP(int, open64, (const char *path, int flags, mode_t mode), (path, flags, mode),
     (flags & O_CREAT && disk_fails(true)), -1)
WRAP(int, mkstemp64, (char *path), (path), disk_fails(true), -1)
WRAP(int, mkdir, (const char *path, mode_t mode), (path, mode), disk_fails(true), -1)
WRAP(char *, mkdtemp, (char *path), (path), disk_fails(true), NULL)
WRAP(int, rename, (const char *from, const char *to), (from, to), disk_fails(false), -1)
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */
