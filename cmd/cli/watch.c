#include "cmd/cli/watch.h"

#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define WIPE_LINE "\r\033[K"

static sigset_t fatal_signals;

static struct {
    pthread_mutex_t lock;
    const cli_call *call; /* NULL while nothing is to be shown */
    bool on_screen;
    uint64_t pass_first_byte;
    unsigned pass, seconds; /* of this pass */
} progress = { .lock = PTHREAD_MUTEX_INITIALIZER, .pass = 1 };

/* Called once a second. */
static void show_progress(const cli_call *call)
{
    uint64_t first = call->driver.ctx.pass_first_byte;

    if (first != progress.pass_first_byte) {
        progress.pass += progress.on_screen;
        progress.pass_first_byte = first;
        progress.seconds = 0;
    }

    double total = (double)call->driver.ctx.pass_bytes, done = (double)(trk_bytes_read() - first);
    double rate = done / ++progress.seconds;
    fprintf(stderr, WIPE_LINE "%s: ", call->command->name);
    if (progress.pass > 1)
        fprintf(stderr, "pass %u, ", progress.pass);
    fprintf(stderr, "%.0f MB read, %.0f MB/s", done / 1e6, rate / 1e6);
    if (done > 0 && done < total)
        fprintf(stderr, ", %.0f%%, %.0f s left", 100 * done / total, (total - done) / rate);
    progress.on_screen = true;
}

void cli_stop_progress(void)
{
    pthread_mutex_lock(&progress.lock);
    if (progress.on_screen)
        fputs(WIPE_LINE, stderr);
    progress.on_screen = false;
    progress.call = NULL;
    pthread_mutex_unlock(&progress.lock);
}

static void *watch(void *unused)
{
    const struct timespec second = { 1, 0 };
    int caught;

    while ((caught = sigtimedwait(&fatal_signals, NULL, &second)) < 0) {
        pthread_mutex_lock(&progress.lock);
        if (progress.call)
            show_progress(progress.call);
        pthread_mutex_unlock(&progress.lock);
    }
    cli_stop_progress();
    trk_workdirs_abandon();
    pthread_sigmask(SIG_UNBLOCK, &fatal_signals, NULL);
    raise(caught);
    return unused;
}

/* A progress line would garble data that goes to the same terminal, directly or through a pager. */
static bool terminal_is_free(const cli_call *call)
{
    const char *output = call->command->most_operands == 2 && call->operand_count == 2
                             ? call->operands[1]
                             : trk_settings_get(call->settings, "output");
    bool named_output = output && strcmp(output, "-") != 0;
    bool to_file = lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0 && !isatty(STDOUT_FILENO);

    return isatty(STDERR_FILENO) && (!call->command->writes_trace || named_output || to_file);
}

void cli_start_watch(cli_call *call)
{
    /* Batch systems and limits end a job with the later ones. */
    static const int signals[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                   SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU };
    pthread_t thread;

    /* These then show as failed writes, which take the usual way out. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    sigemptyset(&fatal_signals);
    for (size_t i = 0; i < TRK_COUNT(signals); i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&fatal_signals, signals[i]);
    }
    call->driver.ctx.wants_progress = !trk_settings_get(call->settings, "quiet") &&
                                      trk_is_root_rank(&call->driver.ctx) && terminal_is_free(call);
    progress.call = call->driver.ctx.wants_progress ? call : NULL;

    pthread_sigmask(SIG_BLOCK, &fatal_signals, NULL);
    if (pthread_create(&thread, NULL, watch, NULL) == 0)
        pthread_detach(thread);
    else
        pthread_sigmask(SIG_UNBLOCK, &fatal_signals, NULL);
}
