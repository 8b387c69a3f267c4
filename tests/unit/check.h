/* The frame of a unit test:
 *
 *     static void sums_add_up(void)
 *     {
 *         CHECK_EQ(1 + 1, 2);
 *     }
 *
 *     CHECK_MAIN(CASE(sums_add_up))
 *
 * Each case runs in a process of its own, in an empty directory, and ends at its first failed
 * check, on any thread. The program prints TAP. */
#ifndef TRK_TESTS_CHECK_H
#define TRK_TESTS_CHECK_H

#include <ftw.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/common.h"

#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s", #condition))
/* Integers of any type, strings, and a string that has to hold another. */
#define CHECK_EQ(got, want) check_eq(__FILE__, __LINE__, #got, (uint64_t)(got), (uint64_t)(want))
#define CHECK_STR(got, want) check_text(__FILE__, __LINE__, #got, got, want, true)
#define CHECK_HAS(got, part) check_text(__FILE__, __LINE__, #got, got, part, false)
/* A call that returns TRK_OK; err points to the trk_error that it was given. */
#define CHECK_OK(call, err) ((call) == TRK_OK ? (void)0 : FAIL("%s: %s", #call, (err)->message))
#define FAIL(...) check_fail(__FILE__, __LINE__, __VA_ARGS__)

#define CASE(function)                     \
    {                                      \
        .name = #function, .run = function \
    }
#define CHECK_MAIN(...)                                    \
    int main(void)                                         \
    {                                                      \
        static const check_case cases[] = { __VA_ARGS__ }; \
        return check_run(cases, TRK_COUNT(cases));         \
    }

#define CHECK_SECONDS_MAX 300

typedef struct {
    const char *name;
    void (*run)(void);
} check_case;

/* Each case starts from $SEED, or from 0. */
static uint64_t check_seed;

/* SplitMix64 */
static inline uint64_t check_random(void)
{
    uint64_t z = check_seed += 0x9e3779b97f4a7c15;

    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static inline uint32_t check_below(uint64_t limit)
{
    return (uint32_t)((check_random() >> 32) * limit >> 32);
}

/* A number of 1 to 64 bits, so that small ones are as likely as large ones. */
static inline uint64_t check_any_width(void)
{
    unsigned shift = check_below(64);

    return check_random() >> shift;
}

TRK_PRINTF(3, 4)
_Noreturn static inline void check_fail(const char *file, int line, const char *format, ...)
{
    va_list args;

    printf("# %s:%d: ", file, line);
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
    fflush(stdout);
    _exit(1);
}

static inline void check_eq(const char *file, int line, const char *what, uint64_t got,
                            uint64_t want)
{
    if (got != want)
        check_fail(file, line, "%s is %" PRIu64 ", not %" PRIu64, what, got, want);
}

static inline void check_text(const char *file, int line, const char *what, const char *got,
                              const char *want, bool whole)
{
    if (!got || (whole ? strcmp(got, want) != 0 : !strstr(got, want)))
        check_fail(file, line, "%s is \"%s\", %s \"%s\"", what, got ? got : "(null)",
                   whole ? "not" : "without", want);
}

static inline int check_remove(const char *path, const struct stat *st, int type, struct FTW *at)
{
    (void)st, (void)type, (void)at;
    return remove(path);
}

static inline bool check_passes(const check_case *c)
{
    const char *parent = getenv("TMPDIR");
    char directory[4096];
    int status = -1;
    pid_t child;

    snprintf(directory, sizeof directory, "%s/check-XXXXXX", parent && *parent ? parent : "/tmp");
    CHECK(mkdtemp(directory));
    fflush(stdout);
    child = fork();
    if (child == 0) {
        CHECK(chdir(directory) == 0);
        alarm(CHECK_SECONDS_MAX);
        c->run();
        exit(0);
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    if (WIFSIGNALED(status))
        printf("# %s\n", strsignal(WTERMSIG(status)));
    nftw(directory, check_remove, 16, FTW_DEPTH | FTW_PHYS);
    return status == 0;
}

static inline int check_run(const check_case *cases, size_t count)
{
    const char *seed = getenv("SEED");
    bool all = true;

    check_seed = seed ? strtoull(seed, NULL, 10) : 0;
    printf("1..%zu\n", count);
    for (size_t i = 0; i < count; i++) {
        bool passed = check_passes(&cases[i]);

        printf("%s %zu %s\n", passed ? "ok" : "not ok", i + 1, cases[i].name);
        all = all && passed;
    }
    return !all;
}

#endif
