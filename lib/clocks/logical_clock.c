#include "lib/clocks/logical_clock.h"

/* After an effect, a shift falls by one tick every FADING ticks. Before it, the shift rises by one
 * tick every RISING ticks. */
enum { FADING = 1024, RISING = 256 };

/* An effect also moves a cause that has the same time, which takes another round. */
enum { MOST_ROUNDS = 32 };

/* A shift at a time, from which those of the neighbouring points fall off. */
typedef struct {
    int64_t time, shift;
} peak;

typedef struct {
    uint64_t next; /* point */
    peak last;
    uint32_t next_waiter; /* for the same collective, plus 1 */
    uint32_t visit;       /* the search for a circle that came here last */
    bool waits;
} cursor;

typedef struct {
    trk_causality *c;
    cursor *cursors; /* by process */
    uint32_t *ready, ready_count;
    uint32_t searches;
} replay;

static int64_t corrected(const trk_causal_point *point)
{
    return point->time + point->shift;
}

static void wake(replay *r, uint32_t process)
{
    if (r->cursors[process].waits)
        r->ready[r->ready_count++] = process;
    r->cursors[process].waits = false;
}

static void wake_waiters(replay *r, trk_causal_collective *collective)
{
    for (; collective->waiter; collective->waiter = r->cursors[collective->waiter - 1].next_waiter)
        wake(r, collective->waiter - 1);
}

static int64_t last_cause(trk_causality *c, const trk_causal_point *effect)
{
    return effect->role & TRK_OF_COLLECTIVE
               ? trk_causal_collective_at(c, effect->partner)->last_cause
               : corrected(trk_causal_point_at(c, effect->partner));
}

/* Whether the replay has yet to come to a cause. If so, that will wake the process. */
static bool must_wait(replay *r, uint32_t process, const trk_causal_point *effect)
{
    if (!(effect->role & TRK_OF_COLLECTIVE))
        return r->cursors[effect->process].next <= effect->partner &&
               (trk_causal_point_at(r->c, effect->partner)->awaited = true);

    trk_causal_collective *collective = trk_causal_collective_at(r->c, effect->partner);
    if (collective->passed == collective->causes)
        return false;
    r->cursors[process].next_waiter = collective->waiter;
    collective->waiter = process + 1;
    return true;
}

static void tell_collective(trk_causality *c, const trk_causal_point *point)
{
    trk_causal_collective *collective = trk_causal_collective_at(c, point->partner);

    if (point->role & TRK_CAUSE)
        collective->last_cause = TRK_MAX(collective->last_cause, corrected(point));
    else
        collective->first_effect = TRK_MIN(collective->first_effect, corrected(point));
}

static void pass_point(replay *r, trk_causal_point *point)
{
    if (point->awaited)
        wake(r, point->process);
    point->awaited = false;
    if (!(point->role & TRK_OF_COLLECTIVE))
        return;
    tell_collective(r->c, point);

    trk_causal_collective *collective = trk_causal_collective_at(r->c, point->partner);
    if (point->role & TRK_CAUSE && ++collective->passed == collective->causes)
        wake_waiters(r, collective);
}

static void advance(replay *r, uint32_t process)
{
    cursor *at = &r->cursors[process];

    for (; at->next < r->c->processes[process].end_point; at->next++) {
        trk_causal_point *point = trk_causal_point_at(r->c, at->next);
        if (!point->role)
            continue;
        if (point->role & TRK_EFFECT && !point->circular) {
            if ((at->waits = must_wait(r, process, point)))
                return;
            point->shift = TRK_MAX(point->shift, last_cause(r->c, point) - point->time);
        }

        int64_t faded = at->last.shift - TRK_MAX(point->time - at->last.time, 0) / FADING;
        if (point->shift > faded)
            at->last = (peak){ point->time, point->shift };
        point->shift = TRK_MAX(point->shift, faded);
        pass_point(r, point);
    }
}

/* All processes wait. That takes operations that were matched wrongly, as after lost events. This
 * follows the waits around their circle, and gives up the effect that is furthest from its cause.
 */
static void break_circle(replay *r, uint32_t process)
{
    trk_causality *c = r->c;
    uint32_t worst = process;
    int64_t furthest = INT64_MIN;

    for (int lap = 0; lap < 2; lap++) {
        for (r->searches++; r->cursors[process].visit != r->searches;) {
            trk_causal_point effect = *trk_causal_point_at(c, r->cursors[process].next);
            int64_t distance = last_cause(c, &effect) - effect.time;
            r->cursors[process].visit = r->searches;
            if (lap && distance >= furthest) {
                furthest = distance;
                worst = process;
            }
            process = r->cursors[effect.process].waits ? effect.process : process;
        }
    }

    trk_causal_point *effect = trk_causal_point_at(c, r->cursors[worst].next);
    effect->circular = true;
    if (effect->role & TRK_OF_COLLECTIVE)
        wake_waiters(r, trk_causal_collective_at(c, effect->partner));
    else
        trk_causal_point_at(c, effect->partner)->awaited = false;
    wake(r, worst);
}

static bool has_failed(const trk_causality *c)
{
    return c->spills[0].failed || c->spills[1].failed;
}

static void replay_forward(replay *r)
{
    trk_causality *c = r->c;

    for (uint64_t i = 0; i < c->collective_count; i++) {
        trk_causal_collective *collective = trk_causal_collective_at(c, i);
        *collective =
            (trk_causal_collective){ INT64_MIN / 2, INT64_MAX / 2, .causes = collective->causes };
    }
    for (uint32_t process = 0; process < c->process_count; process++) {
        r->cursors[process] = (cursor){ .next = c->processes[process].first_point, .waits = true };
        wake(r, process);
    }
    for (uint32_t unfinished = 0; unfinished < c->process_count && !has_failed(c);) {
        if (r->ready_count)
            advance(r, r->ready[--r->ready_count]);
        else if (r->cursors[unfinished].waits)
            break_circle(r, unfinished);
        else
            unfinished++;
    }
}

/* The most that a point may be shifted without passing one of its effects. */
static int64_t room_of(trk_causality *c, const trk_causal_point *point)
{
    if (!(point->role & TRK_CAUSE))
        return INT64_MAX;
    return (point->role & TRK_OF_COLLECTIVE
                ? trk_causal_collective_at(c, point->partner)->first_effect
                : corrected(trk_causal_point_at(c, point->partner))) -
           point->time;
}

/* Takes the points of one time together, from the last to the first. */
static void rise_backward(trk_causality *c, const trk_causal_process *process)
{
    peak next = { 0, 0 };

    for (uint64_t end = process->end_point, first; end > process->first_point; end = first) {
        int64_t time = INT64_MAX, least = 0, most = INT64_MAX;
        for (first = end; first > process->first_point; first--) {
            const trk_causal_point *point = trk_causal_point_at(c, first - 1);
            if (!point->role)
                continue;
            if (time != INT64_MAX && point->time != time)
                break;
            time = point->time;
            least = TRK_MAX(least, point->shift);
            most = TRK_MIN(most, room_of(c, point));
        }
        if (time == INT64_MAX)
            return;

        int64_t risen = next.shift - TRK_MAX(next.time - time, 0) / RISING;
        int64_t shift = TRK_MAX(least, TRK_MIN(risen, most));
        if (shift != risen)
            next = (peak){ time, shift };
        for (uint64_t i = first; i < end; i++) {
            trk_causal_point *point = trk_causal_point_at(c, i);
            point->shift = shift;
            if (point->role == (TRK_CAUSE | TRK_OF_COLLECTIVE))
                tell_collective(c, point);
        }
    }
}

/* Returns whether another round would remove any. */
static bool count_violations(trk_causality *c, uint64_t points)
{
    bool curable = false;

    c->violations = (trk_violations){ 0 };
    for (uint64_t i = 0; i < points; i++) {
        const trk_causal_point *point = trk_causal_point_at(c, i);
        if (!(point->role & TRK_EFFECT) || corrected(point) >= last_cause(c, point))
            continue;
        ++*(point->role & TRK_OF_COLLECTIVE ? &c->violations.calls : &c->violations.messages);
        curable |= !point->circular;
    }
    return curable;
}

static void run_rounds(replay *r)
{
    trk_causality *c = r->c;
    uint64_t points = 0;

    for (uint32_t process = 0; process < c->process_count; process++) {
        for (; points < c->processes[process].end_point; points++) {
            trk_causal_point *point = trk_causal_point_at(c, points);
            point->time = trk_line_time(&c->drift.lines[process], point->time);
        }
    }
    for (int round = 0; round < MOST_ROUNDS && !has_failed(c); round++) {
        replay_forward(r);
        for (uint32_t process = 0; process < c->process_count; process++)
            rise_backward(c, &c->processes[process]);
        if (!count_violations(c, points))
            break;
    }
}

trk_status trk_run_logical_clock(trk_causality *c, trk_error *err)
{
    replay r = { c, trk_zeroed(c->process_count, sizeof *r.cursors),
                 .ready = trk_zeroed(c->process_count, sizeof *r.ready) };

    trk_spill_expect(&c->spills[0], r.cursors && r.ready);
    if (r.cursors && r.ready)
        run_rounds(&r);
    free(r.cursors);
    free(r.ready);
    return trk_causality_check(c, err);
}
