/* Every job runs once, whoever runs it, and jobs that wait for others never block the pool. */
#include "lib/base/thread_pool.h"

#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "tests/unit/check.h"

enum { CHILDREN = 3, LEVELS = 6, LEAVES = 729, TURNS = 2000 };

typedef struct {
    trk_job job;
    unsigned levels, leaves;
} branch;

static void count_leaves(trk_job *job, bool by_owner)
{
    branch *b = (branch *)job, children[CHILDREN];

    (void)by_owner;
    b->leaves += b->levels == 0;
    for (size_t i = 0; b->levels && i < CHILDREN; i++) {
        children[i] = (branch){ { .run = count_leaves }, b->levels - 1, 0 };
        trk_job_offer(&children[i].job);
    }
    for (size_t i = 0; b->levels && i < CHILDREN; i++) {
        trk_job_finish(&children[i].job);
        b->leaves += children[i].leaves;
    }
}

static void nested_jobs_run_once_each(void)
{
    for (unsigned threads = 1; threads <= 6; threads++) {
        branch root = { { .run = count_leaves }, LEVELS, 0 };
        trk_thread_pool pool;

        trk_thread_pool_begin(&pool, threads);
        CHECK_EQ(trk_thread_count(), threads);
        trk_job_offer(&root.job);
        trk_job_finish(&root.job);
        trk_thread_pool_end(&pool);
        CHECK_EQ(root.leaves, LEAVES);
    }
}

static void a_job_outlives_its_crew(void)
{
    branch jobs[50];
    trk_thread_pool pool;

    trk_thread_pool_begin(&pool, 2);
    for (size_t i = 0; i < TRK_COUNT(jobs); i++) {
        jobs[i] = (branch){ { .run = count_leaves }, 2, 0 };
        trk_job_offer(&jobs[i].job);
    }
    trk_thread_pool_end(&pool);
    for (size_t i = 0; i < TRK_COUNT(jobs); i++) {
        trk_job_finish(&jobs[i].job);
        CHECK_EQ(jobs[i].leaves, CHILDREN * CHILDREN);
    }
}

static void a_withdrawn_job_does_not_run(void)
{
    branch leaf = { { .run = count_leaves }, 0, 0 };

    trk_job_offer(&leaf.job);
    trk_job_withdraw(&leaf.job);
    trk_job_finish(&leaf.job);
    CHECK_EQ(leaf.leaves, 0);
}

typedef struct {
    _Atomic uint64_t handed_out;
    uint64_t counter, taken;
} rota;

static void take_turns(void *shared)
{
    rota *r = shared;

    for (uint64_t turn; (turn = r->handed_out++) < TURNS;) {
        trk_turn_await(&r->counter, turn);
        CHECK_EQ(r->taken++, turn);
        trk_turn_end(&r->counter);
    }
}

static void turns_come_in_order_also_with_more_workers_than_threads(void)
{
    for (unsigned threads = 1; threads <= 3; threads++) {
        rota r = { 0 };
        trk_thread_pool pool;

        trk_thread_pool_begin(&pool, threads);
        trk_run_parallel(5, take_turns, &r);
        trk_thread_pool_end(&pool);
        CHECK_EQ(r.taken, TURNS);
    }
}

typedef struct {
    trk_job job;
    atomic_bool started, awaited;
} slow_job;

static void run_slowly(trk_job *job, bool by_owner)
{
    slow_job *slow = (slow_job *)job;

    (void)by_owner;
    slow->started = true;
    while (!slow->awaited)
        sched_yield();
    nanosleep(&(struct timespec){ .tv_nsec = 20000000 }, NULL);
}

static void await_slow_job(void *shared)
{
    static _Thread_local bool waiting;
    slow_job *slow = shared;

    CHECK(!waiting);
    if (atomic_exchange(&slow->awaited, true))
        return;
    waiting = true;
    trk_job_finish(&slow->job);
    waiting = false;
}

static void a_worker_that_waits_for_an_outer_job_does_not_run_its_sibling(void)
{
    slow_job slow = { .job.run = run_slowly };
    trk_thread_pool pool;

    trk_thread_pool_begin(&pool, 2);
    trk_job_offer(&slow.job);
    while (!slow.started)
        sched_yield();
    trk_run_parallel(2, await_slow_job, &slow);
    trk_thread_pool_end(&pool);
}

CHECK_MAIN(CASE(nested_jobs_run_once_each), CASE(a_job_outlives_its_crew),
           CASE(a_worker_that_waits_for_an_outer_job_does_not_run_its_sibling),
           CASE(a_withdrawn_job_does_not_run),
           CASE(turns_come_in_order_also_with_more_workers_than_threads))
