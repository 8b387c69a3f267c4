/* The threads of a pass, and the jobs that they share.
 *
 * A job is work that its owner will need. If another thread has time before then, it does the
 * work; otherwise the owner does. So the same code runs with one thread, or without a pool.
 *
 * A job may wait only for jobs that it has offered. A thread that waits runs other jobs
 * meanwhile, but none that is nested less deeply, and therefore never one that waits for it. */
#ifndef TRK_BASE_THREAD_POOL_H
#define TRK_BASE_THREAD_POOL_H

#include <locale.h>
#include <pthread.h>

#include "lib/base/common.h"

#define TRK_MAX_THREADS 64

/* The first member of whatever holds its state. It starts zeroed, but for `run`. */
typedef struct trk_job trk_job;
struct trk_job {
    void (*run)(trk_job *job, bool by_owner);
    enum { TRK_JOB_DONE, TRK_JOB_DUE, TRK_JOB_QUEUED, TRK_JOB_RUNNING } state;
    unsigned depth;
    trk_job *next;
};

typedef struct {
    unsigned size, started, idle;
    bool ending;
    locale_t locale; /* of the first thread; a new one would have that of the program */
    trk_job *queue;
    pthread_mutex_t lock;
    pthread_cond_t offered, changed; /* for threads that are idle, and for those that wait */
    _Atomic unsigned changes;
    pthread_t helpers[TRK_MAX_THREADS];
} trk_thread_pool;

/* Between these two calls the calling thread has up to threads - 1 helpers, which start when
 * there is work for them. Within another pool, they do nothing. */
void trk_thread_pool_begin(trk_thread_pool *pool, unsigned threads);
void trk_thread_pool_end(trk_thread_pool *pool);

/* The number of threads in the calling thread's pool, or 1. */
unsigned trk_thread_count(void);

/* Runs work that many times, at once as far as the pool allows, and waits for all. */
void trk_run_parallel(unsigned times, void (*work)(void *), void *shared);

/* Runs a task for each index below count, on so many threads at most, and waits for all. */
void trk_run_tasks(unsigned count, size_t threads, void (*task)(void *, unsigned index),
                   void *shared);

/* The job must be new, finished or withdrawn. */
void trk_job_offer(trk_job *job);

/* Returns once the job has run. */
void trk_job_finish(trk_job *job);

/* Returns once the job has run or never will, and says whether it was left undone. */
bool trk_job_withdraw(trk_job *job);

/* For the work of trk_run_parallel, to take turns by a counter that starts at 0. */
void trk_turn_await(const uint64_t *counter, uint64_t turn);
void trk_turn_end(uint64_t *counter);

#endif
