#include "lib/base/crew.h"

#include <sched.h>

/* Waking a thread that sleeps takes about as long as a job does, so it first yields this often. */
enum { PATIENCE = 200 };

static _Thread_local trk_crew *own_crew;
static _Thread_local unsigned own_depth;

static void run_nested(trk_job *job, bool by_owner)
{
    unsigned outer = own_depth;

    own_depth = job->depth;
    job->run(job, by_owner);
    own_depth = outer;
}

/* The functions from here to `help` are called with the crew's lock. */

static void announce(trk_crew *crew)
{
    crew->changes++;
    pthread_cond_broadcast(&crew->changed);
}

static bool run_queued(trk_crew *crew, unsigned least_depth)
{
    trk_job **link = &crew->queue;

    while (*link && (*link)->depth < least_depth)
        link = &(*link)->next;

    trk_job *job = *link;
    if (!job)
        return false;
    *link = job->next;
    job->state = TRK_JOB_RUNNING;
    pthread_mutex_unlock(&crew->lock);
    run_nested(job, false);
    pthread_mutex_lock(&crew->lock);
    job->state = TRK_JOB_DONE;
    announce(crew);
    return true;
}

static void await_change(trk_crew *crew, pthread_cond_t *signal)
{
    unsigned seen = crew->changes;

    pthread_mutex_unlock(&crew->lock);
    for (int i = 0; i < PATIENCE && crew->changes == seen; i++)
        sched_yield();
    pthread_mutex_lock(&crew->lock);
    if (crew->changes == seen)
        pthread_cond_wait(signal, &crew->lock);
}

static void pass_time(trk_crew *crew, unsigned least_depth)
{
    if (!run_queued(crew, least_depth))
        await_change(crew, &crew->changed);
}

static void *help(void *shared)
{
    trk_crew *crew = own_crew = shared;

    uselocale(crew->locale);
    pthread_mutex_lock(&crew->lock);
    while (!crew->ending) {
        if (run_queued(crew, 0))
            continue;
        crew->idle++;
        await_change(crew, &crew->offered);
        crew->idle--;
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

void trk_crew_begin(trk_crew *crew, unsigned threads)
{
    *crew = (trk_crew){ .size = TRK_MIN(threads, TRK_MAX_THREADS),
                        .locale = uselocale((locale_t)0),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .offered = PTHREAD_COND_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER };
    if (!own_crew && threads > 1)
        own_crew = crew;
}

void trk_crew_end(trk_crew *crew)
{
    if (own_crew != crew)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->ending = true;
    announce(crew);
    pthread_cond_broadcast(&crew->offered);
    pthread_mutex_unlock(&crew->lock);
    for (unsigned i = 0; i < crew->started; i++)
        pthread_join(crew->helpers[i], NULL);
    for (trk_job *job = crew->queue; job; job = job->next)
        job->state = TRK_JOB_DUE;
    own_crew = NULL;
}

unsigned trk_crew_size(void)
{
    return own_crew ? own_crew->size : 1;
}

void trk_job_offer(trk_job *job)
{
    trk_crew *crew = own_crew;
    unsigned queued = 1;

    job->depth = own_depth + 1;
    job->next = NULL;
    job->state = crew ? TRK_JOB_QUEUED : TRK_JOB_DUE;
    if (!crew)
        return;
    pthread_mutex_lock(&crew->lock);

    trk_job **link = &crew->queue;
    for (; *link; link = &(*link)->next)
        queued++;
    *link = job;
    /* Login nodes limit threads. With fewer the work only takes longer. */
    if (queued > crew->idle && crew->started + 1 < crew->size && !crew->ending)
        crew->started += pthread_create(&crew->helpers[crew->started], NULL, help, crew) == 0;
    pthread_cond_signal(&crew->offered);
    announce(crew);
    pthread_mutex_unlock(&crew->lock);
}

/* Returns whether the job is still to be run. */
static bool take_back(trk_job *job)
{
    trk_crew *crew = own_crew;

    if (crew) {
        pthread_mutex_lock(&crew->lock);
        while (job->state == TRK_JOB_RUNNING)
            pass_time(crew, job->depth);
        for (trk_job **link = &crew->queue; *link; link = &(*link)->next) {
            if (*link == job) {
                *link = job->next;
                break;
            }
        }
        pthread_mutex_unlock(&crew->lock);
    }

    bool due = job->state != TRK_JOB_DONE;
    job->state = TRK_JOB_DONE;
    return due;
}

void trk_job_finish(trk_job *job)
{
    if (take_back(job))
        run_nested(job, true);
}

void trk_job_withdraw(trk_job *job)
{
    (void)take_back(job);
}

typedef struct {
    trk_job job;
    void (*work)(void *);
    void *shared;
} worker;

static void run_worker(trk_job *job, bool by_owner)
{
    (void)by_owner;
    ((worker *)job)->work(((worker *)job)->shared);
}

void trk_crew_run(unsigned times, void (*work)(void *), void *shared)
{
    worker workers[TRK_MAX_THREADS];

    times = TRK_CLAMP(times, 1, TRK_MAX_THREADS);
    for (unsigned i = 0; i < times; i++) {
        workers[i] = (worker){ { run_worker, TRK_JOB_DUE, own_depth + 1, NULL }, work, shared };
        if (i > 0)
            trk_job_offer(&workers[i].job);
    }
    for (unsigned i = 0; i < times; i++)
        trk_job_finish(&workers[i].job);
}

void trk_turn_await(const uint64_t *counter, uint64_t turn)
{
    trk_crew *crew = own_crew;

    if (!crew)
        return;
    pthread_mutex_lock(&crew->lock);
    while (*counter != turn)
        pass_time(crew, own_depth + 1);
    pthread_mutex_unlock(&crew->lock);
}

void trk_turn_end(uint64_t *counter)
{
    trk_crew *crew = own_crew;

    if (!crew)
        return;
    pthread_mutex_lock(&crew->lock);
    ++*counter;
    announce(crew);
    pthread_mutex_unlock(&crew->lock);
}
