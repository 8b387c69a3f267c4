#include "lib/base/thread_pool.h"

#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

/* Waking a thread that sleeps takes about as long as a job does, so a thread that has to wait
 * first yields this many times. */
enum { PATIENCE = 200 };

static _Thread_local trk_thread_pool *own_pool;
static _Thread_local unsigned own_depth;

static void run_nested(trk_job *job, bool by_owner)
{
    unsigned outer = own_depth;

    own_depth = job->depth;
    job->run(job, by_owner);
    own_depth = outer;
}

/* The functions from here to `help` are called with the pool's lock. */

static void announce(trk_thread_pool *pool)
{
    pool->changes++;
    pthread_cond_broadcast(&pool->changed);
}

static bool run_queued(trk_thread_pool *pool, unsigned least_depth)
{
    trk_job **link = &pool->queue;

    while (*link && (*link)->depth < least_depth)
        link = &(*link)->next;

    trk_job *job = *link;
    if (!job)
        return false;
    *link = job->next;
    job->state = TRK_JOB_RUNNING;
    pthread_mutex_unlock(&pool->lock);
    run_nested(job, false);
    pthread_mutex_lock(&pool->lock);
    job->state = TRK_JOB_DONE;
    announce(pool);
    return true;
}

static void await_change(trk_thread_pool *pool, pthread_cond_t *signal)
{
    unsigned seen = pool->changes;

    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < PATIENCE && pool->changes == seen; i++)
        sched_yield();
    pthread_mutex_lock(&pool->lock);
    if (pool->changes == seen)
        pthread_cond_wait(signal, &pool->lock);
}

static void pass_time(trk_thread_pool *pool, unsigned least_depth)
{
    if (!run_queued(pool, least_depth))
        await_change(pool, &pool->changed);
}

static void *help(void *shared)
{
    trk_thread_pool *pool = own_pool = shared;

    uselocale(pool->locale);
    pthread_mutex_lock(&pool->lock);
    while (!pool->ending) {
        if (run_queued(pool, 0))
            continue;
        pool->idle++;
        await_change(pool, &pool->offered);
        pool->idle--;
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* Once a process has threads, Linux stops them for milliseconds whenever its table of descriptors
 * has to grow. A high descriptor makes it grow now. */
static void grow_descriptor_table(void)
{
    enum { MOST_DESCRIPTORS = 16384 };
    long limit = sysconf(_SC_OPEN_MAX);
    int low = open("/", O_RDONLY | O_CLOEXEC);

    if (low < 0)
        return;

    int high = fcntl(low, F_DUPFD_CLOEXEC, (int)TRK_MIN(limit, MOST_DESCRIPTORS) - 1);
    if (high >= 0)
        close(high);
    close(low);
}

void trk_thread_pool_begin(trk_thread_pool *pool, unsigned threads)
{
    *pool = (trk_thread_pool){ .size = TRK_MIN(threads, TRK_MAX_THREADS),
                               .locale = uselocale((locale_t)0),
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .offered = PTHREAD_COND_INITIALIZER,
                               .changed = PTHREAD_COND_INITIALIZER };
    if (own_pool || threads <= 1)
        return;
    own_pool = pool;
    grow_descriptor_table();
}

void trk_thread_pool_end(trk_thread_pool *pool)
{
    if (own_pool != pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->ending = true;
    announce(pool);
    pthread_cond_broadcast(&pool->offered);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->started; i++)
        pthread_join(pool->helpers[i], NULL);
    for (trk_job *job = pool->queue; job; job = job->next)
        job->state = TRK_JOB_DUE;
    own_pool = NULL;
}

unsigned trk_thread_count(void)
{
    return own_pool ? own_pool->size : 1;
}

void trk_job_offer(trk_job *job)
{
    trk_thread_pool *pool = own_pool;
    unsigned queued = 1;

    job->depth = own_depth + 1;
    job->next = NULL;
    job->state = pool ? TRK_JOB_QUEUED : TRK_JOB_DUE;
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);

    trk_job **link = &pool->queue;
    for (; *link; link = &(*link)->next)
        queued++;
    *link = job;
    /* Login nodes limit threads. With fewer the work only takes longer. */
    if (queued > pool->idle && pool->started + 1 < pool->size && !pool->ending)
        pool->started += pthread_create(&pool->helpers[pool->started], NULL, help, pool) == 0;
    pthread_cond_signal(&pool->offered);
    announce(pool);
    pthread_mutex_unlock(&pool->lock);
}

bool trk_job_withdraw(trk_job *job)
{
    trk_thread_pool *pool = own_pool;

    if (pool) {
        pthread_mutex_lock(&pool->lock);
        /* The job may have been offered at an outer level. This thread still helps only with
         * jobs that are nested more deeply than the one that it is in. */
        while (job->state == TRK_JOB_RUNNING)
            pass_time(pool, TRK_MAX(job->depth, own_depth + 1));
        for (trk_job **link = &pool->queue; *link; link = &(*link)->next) {
            if (*link == job) {
                *link = job->next;
                break;
            }
        }
        pthread_mutex_unlock(&pool->lock);
    }

    bool due = job->state != TRK_JOB_DONE;
    job->state = TRK_JOB_DONE;
    return due;
}

void trk_job_finish(trk_job *job)
{
    if (trk_job_withdraw(job))
        run_nested(job, true);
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

void trk_run_parallel(unsigned times, void (*work)(void *), void *shared)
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

typedef struct {
    atomic_uint next;
    unsigned count;
    void (*task)(void *, unsigned index);
    void *shared;
} task_list;

static void take_tasks(void *shared)
{
    task_list *list = shared;

    for (unsigned index; (index = list->next++) < list->count;)
        list->task(list->shared, index);
}

void trk_run_tasks(unsigned count, size_t threads, void (*task)(void *, unsigned index),
                   void *shared)
{
    task_list list = { 0, count, task, shared };
    unsigned useful = TRK_MIN(count, trk_thread_count());

    trk_run_parallel((unsigned)TRK_MIN(threads, useful), take_tasks, &list);
}

void trk_turn_await(const uint64_t *counter, uint64_t turn)
{
    trk_thread_pool *pool = own_pool;

    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    while (*counter != turn)
        pass_time(pool, own_depth + 1);
    pthread_mutex_unlock(&pool->lock);
}

void trk_turn_end(uint64_t *counter)
{
    trk_thread_pool *pool = own_pool;

    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    ++*counter;
    announce(pool);
    pthread_mutex_unlock(&pool->lock);
}
