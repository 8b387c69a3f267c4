/* From the work on the streams of GPUs, and the calls that start it and wait for it, to the time of
 * each device, the waits of the host, and the points that lead the critical path through kernels.
 * All of that lies within one process. */
#include "lib/analysis/waits/points.h"
#include "lib/analysis/waits/replay.h"
#include "lib/match/launches.h"
#include "lib/model/region_class.h"

/* A stream starts work that is ready within 1 / START_DELAY seconds. A call returns within 1 /
 * RETURN_DELAY seconds after its work is done. */
enum { START_DELAY = 100000, RETURN_DELAY = 10000 };

/* A launch that is so far ahead of the GPU may have to wait for room in the queue. */
enum { DEEP_QUEUE = 100 };

/* The time that a stream has worked, by whether that was a copy. */
typedef struct {
    uint64_t ticks[2];
} worked;

typedef struct {
    /* Of a stream. Work inside other work counts as that. */
    trk_call work, done; /* what is under way, and what ended last */
    trk_gpu_work sort;   /* of `work`; TRK_WORK_NONE if there is none */
    bool done_copies, is_transfer;
    worked worked; /* up to the end of `done` */
    uint32_t next_busy;

    /* Of a device, at its first stream. Locations have 1 added, so that 0 is none. */
    uint64_t since; /* its time is accounted for up to here; 0 before its first work */
    uint32_t first_busy, launcher;
    bool used;

    /* Of a process, at its first stream: its launches so far, the number of the one whose work
     * began last, and the first thread to make one. */
    uint32_t launches, begun, first_launcher;
    uint64_t begun_launch; /* when that launch was made */

    bool has_launched; /* of a thread */

    /* Of a thread in a call that may wait: how things stood when that began, or when the last such
     * call inside it ended. */
    uint64_t from;
    worked *before;       /* for each stream of the process in turn */
    uint32_t copy_stream; /* where the call's own copy has begun, with 1 added */
    bool may_wait;
} gpu_location;

typedef struct trk_replay_gpus {
    trk_launches launches;
    gpu_location *by_location; /* by location */
} state;

/* The record of a time in which a device idles. Its ends may lie outside the trace. */
typedef struct {
    uint64_t before_end, device, from; /* the first is UINT64_MAX less its end */
    uint32_t property, path;           /* the path is for what no call of the thread covers */
} idle_record;

static gpu_location *process_of(const trk_replay *r, uint32_t location)
{
    return &r->gpus->by_location[trk_first_stream(&r->w->gpus, location)];
}

static trk_instance instance_of(trk_workspace *ws, uint32_t property, const trk_call *calls,
                                size_t count)
{
    return (trk_instance){ calls, count, .waits = ws->w, .workspace = ws, .property = property };
}

static void charge_device(trk_workspace *ws, trk_gpu_property property, trk_call stretch)
{
    trk_instance in = instance_of(ws, ws->w->gpu_properties[property], &stretch, 1);

    trk_charge_ticks(&in, &stretch,
                     trk_reported(ws->w, stretch.location, stretch.enter,
                                  trk_excess(stretch.leave, stretch.enter)),
                     NULL);
}

/* Where streams work at once, computing comes before communication, and that before copies. */
static void account_for_work(trk_replay *r, gpu_location *device, uint64_t now)
{
    static const trk_gpu_property properties[] = { [TRK_WORK_COMPUTES] = TRK_GPU_COMPUTE,
                                                   [TRK_WORK_COMMUNICATES] = TRK_GPU_COMMUNICATION,
                                                   [TRK_WORK_COPIES] = TRK_GPU_COPIES };
    const gpu_location *by_location = r->gpus->by_location,
                       *first = &by_location[device->first_busy - 1];
    bool communicates = false;

    for (uint32_t next = device->first_busy; next; next = by_location[next - 1].next_busy) {
        communicates |= by_location[next - 1].sort == TRK_WORK_COMMUNICATES;
        if (by_location[next - 1].sort <= first->sort)
            first = &by_location[next - 1];
    }

    trk_call stretch = { device->since, now, .location = first->work.location,
                         .path = first->work.path };
    charge_device(r->ws, properties[first->sort], stretch);
    if (communicates && first->sort == TRK_WORK_COMPUTES)
        charge_device(r->ws, TRK_GPU_OVERLAP, stretch);
}

/* The thread's timeline, and the extent of the whole trace, are known only after the pass. */
static void send_idle(trk_replay *r, trk_gpu_property property, uint32_t thread, trk_call stretch)
{
    idle_record record = { ~stretch.leave, stretch.location, stretch.enter, property,
                           trk_replay_path(r, stretch.location, TRK_NONE, TRK_NONE) };

    if (stretch.enter < stretch.leave && !trk_replay_failed(r))
        trk_send(r->ws, TRK_IDLE_DEVICES, thread, &record, sizeof record, 0);
}

/* A device has idled up to the start of this work. `held` is when it ceased to wait for another
 * stream, or 0. */
static void account_for_idling(trk_replay *r, uint32_t device, const trk_gpu_step *step,
                               const trk_call *work, uint64_t held)
{
    const gpu_location *d = &r->gpus->by_location[device];
    trk_call stretch = { d->since, work->enter, .location = device, .path = work->path };

    if (step->paired && step->launch.leave > d->since) {
        trk_call before = stretch, latency = stretch;
        before.leave = TRK_CLAMP(step->launch.time, d->since, work->enter);
        send_idle(r, TRK_GPU_IDLE_HOST, step->launch.location, before);
        latency.enter = stretch.leave = TRK_MAX(before.leave, held);
        latency.path = (uint32_t)step->launch.user;
        charge_device(r->ws, TRK_GPU_IDLE_LATENCY, latency);
        stretch.enter = before.leave;
    } else if (!d->used) {
        send_idle(r, TRK_GPU_IDLE_OTHER, device, stretch);
        return;
    }
    charge_device(r->ws, TRK_GPU_IDLE_OTHER, stretch);
}

/* No trace says that a stream waits for another. It shows when work that is ready is late, and then
 * starts right after work on the other has ended. Returns that work, or NULL. */
static const trk_call *find_dependency(const trk_replay *r, const trk_call *work, uint64_t ready)
{
    const trk_gpu_tables *t = &r->w->gpus;
    const trk_call *last = NULL;

    if (trk_excess(work->enter, ready) <= r->defs->clock.resolution / START_DELAY)
        return NULL;
    for (uint32_t s = trk_first_stream(t, work->location); s != TRK_NONE; s = t->next_stream[s]) {
        const trk_call *done = &r->gpus->by_location[s].done;
        if (done->leave > (last ? last->leave : ready) && done->leave <= work->enter)
            last = done;
    }
    return last && last->leave - ready > work->enter - last->leave ? last : NULL;
}

/* Sends the point at which a stream has waited for its launch or for another stream, if it has.
 * Returns when the wait for another stream ended, or 0. */
static uint64_t note_start(trk_replay *r, const trk_gpu_step *step, const trk_call *work)
{
    uint64_t rested = r->gpus->by_location[work->location].done.leave;
    trk_point point = { .at = rested,
                        .cause_at = rested,
                        .location = work->location,
                        .path = work->path,
                        .property = r->w->gpu_properties[TRK_GPU_IDLE_OTHER],
                        .role = TRK_POINT_WAITS };

    if (step->paired && step->launch.time >= rested) {
        point.cause_at = TRK_MIN(step->launch.leave, work->enter);
        point.cause = step->launch.location;
        point.cause_path = (uint32_t)step->launch.user;
    }

    const trk_call *other = step->paired ? find_dependency(r, work, point.cause_at) : NULL;
    if (other) {
        point.at = point.cause_at;
        point.cause_at = other->leave;
        point.cause = other->location;
        point.cause_path = other->path;
    }
    if ((point.wait = trk_excess(point.cause_at, point.at)))
        trk_send_point(r->ws, &point);
    return other ? other->leave : 0;
}

static void begin_work(trk_replay *r, const trk_gpu_step *step, uint32_t path, bool is_transfer)
{
    uint32_t location = step->work.location, device = r->w->gpus.device_of[location];
    gpu_location *by_location = r->gpus->by_location, *s = &by_location[location],
                 *d = &by_location[device];
    uint64_t now = TRK_MAX(r->threads[location].now, d->since);

    if (step->paired && step->launch.leave == UINT64_MAX)
        by_location[step->launch.location].copy_stream = location + 1;
    if (step->paired) {
        process_of(r, location)->begun = (uint32_t)(step->launch.user >> 32);
        process_of(r, location)->begun_launch = step->launch.time;
    }
    if (s->sort)
        return;
    s->work = (trk_call){ .enter = now, .location = location, .path = path };

    uint64_t held = note_start(r, step, &s->work);
    if (d->first_busy)
        account_for_work(r, d, now);
    else
        account_for_idling(r, device, step, &s->work, held);
    s->sort = (trk_gpu_work)step->meaning.work;
    s->is_transfer = is_transfer;
    s->next_busy = d->first_busy;
    d->first_busy = location + 1;
    d->launcher = step->paired ? step->launch.location + 1 : d->launcher;
    d->since = now;
    d->used = true;
}

/* A transfer is no call, so its path has time but no visits. */
static void end_work(trk_replay *r, uint32_t location)
{
    gpu_location *by_location = r->gpus->by_location, *s = &by_location[location];
    gpu_location *d = &by_location[r->w->gpus.device_of[location]];
    uint64_t now = TRK_MAX(r->threads[location].now, d->since);
    uint32_t *link = &d->first_busy;

    account_for_work(r, d, now);
    d->since = now;
    while (*link != location + 1)
        link = &by_location[*link - 1].next_busy;
    *link = s->next_busy;
    s->done = s->work;
    s->done.leave = now;
    s->done_copies = s->sort == TRK_WORK_COPIES;
    s->worked.ticks[s->done_copies] += now - s->work.enter;
    s->sort = TRK_WORK_NONE;
    if (s->is_transfer) {
        trk_replay_assign(r, location, s->work.path, s->work.enter, now);
        trk_replay_count(r, &r->ws->paths.items[s->work.path], &r->threads[location],
                         now - s->work.enter, 0);
    }
}

static worked worked_until(const gpu_location *stream, uint64_t time)
{
    worked sum = stream->worked;

    if (stream->sort)
        sum.ticks[stream->sort == TRK_WORK_COPIES] += trk_excess(time, stream->work.enter);
    return sum;
}

static void begin_waiting(trk_replay *r, uint32_t location)
{
    const trk_gpu_tables *t = &r->w->gpus;
    const trk_ranks *ranks = r->defs->ranks;
    gpu_location *thread = &r->gpus->by_location[location];
    size_t i = 0;

    if (!thread->before)
        thread->before = trk_arena_alloc(
            &r->arena, ranks->processes[ranks->process_of[location]].count * sizeof(worked));
    if (!(thread->may_wait = trk_spill_expect(&r->ws->spill, thread->before)))
        return;
    thread->from = r->threads[location].now;
    for (uint32_t s = trk_first_stream(t, location); s != TRK_NONE; s = t->next_stream[s])
        thread->before[i++] = worked_until(&r->gpus->by_location[s], thread->from);
}

/* What a call waits for: its last piece of work, and how much the stream has done meanwhile. */
typedef struct {
    trk_call work;
    worked worked;
    bool copies;
} awaited;

/* A call waits for the work that ends last while it runs. If it names a stream, only that stream
 * counts. If the call goes on for long after that work, it is taken to wait for the work that is
 * still running, whose end the clocks have put too late. */
static awaited find_awaited(const trk_replay *r, const trk_call *call, uint32_t named, bool certain)
{
    const trk_gpu_tables *t = &r->w->gpus;
    const gpu_location *thread = &r->gpus->by_location[call->location];
    const worked *before = thread->before;
    awaited ended = { .work.leave = thread->from }, running = { 0 };

    for (uint32_t l = trk_first_stream(t, call->location); l != TRK_NONE;
         l = t->next_stream[l], before++) {
        const gpu_location *s = &r->gpus->by_location[l];
        worked now = worked_until(s, call->leave), done = s->worked;
        if (named != TRK_NONE && named != l)
            continue;
        for (size_t i = 0; i < 2; i++) {
            now.ticks[i] = trk_excess(now.ticks[i], before->ticks[i]);
            done.ticks[i] = trk_excess(done.ticks[i], before->ticks[i]);
        }
        if (s->done.leave > ended.work.leave)
            ended = (awaited){ s->done, done, s->done_copies };
        if (s->sort && (!running.work.leave || s->work.enter < running.work.enter)) {
            running = (awaited){ s->work, now, s->sort == TRK_WORK_COPIES };
            running.work.leave = call->leave;
        }
    }

    uint64_t rest = trk_excess(call->leave, ended.work.leave);
    bool long_after =
        rest > (call->leave - thread->from) / 2 && rest > r->defs->clock.resolution / RETURN_DELAY;
    return running.work.leave && (certain || long_after) ? running : ended;
}

/* Divides a wait between kernels and copies in proportion to the work of the stream. The window of
 * the wait starts at `since`, because a shorter cut would not show it. */
static void charge_wait(trk_replay *r, const trk_call *call, const awaited *a, uint64_t from,
                        uint64_t since)
{
    const trk_call calls[] = { *call, a->work };
    uint64_t end = TRK_MIN(a->work.leave, call->leave);
    uint64_t ticks = TRK_MIN(trk_excess(end, from), call->own), last = ticks;
    trk_u128 all = (trk_u128)a->worked.ticks[0] + a->worked.ticks[1];
    trk_point point = { .at = from,
                        .cause_at = end,
                        .location = call->location,
                        .path = call->path,
                        .cause = a->work.location,
                        .cause_path = a->work.path,
                        .role = TRK_POINT_WAITS };

    if (all)
        last = (uint64_t)((trk_u128)ticks * a->worked.ticks[a->copies] / all);
    for (int is_last = 0; is_last < 2; is_last++) {
        point.property =
            r->w->gpu_properties[a->copies == is_last ? TRK_GPU_WAIT_COPY : TRK_GPU_WAIT_KERNEL];

        trk_instance in = instance_of(r->ws, point.property, calls, 2);
        in.from = since;
        in.to = call->leave;
        point.wait += trk_charge_after(&in, call, from - call->enter + point.wait,
                                       is_last ? last : ticks - last, &a->work);
    }
    if (point.wait)
        trk_send_point(r->ws, &point);
}

static bool queue_is_deep(const trk_replay *r, uint32_t location)
{
    return process_of(r, location)->launches - process_of(r, location)->begun >= DEEP_QUEUE;
}

/* A call that only queues work waits all the same if its copy is done before it returns, as happens
 * with memory that is not pinned, or if it is slow while the queue is deep. A call that has other
 * things to do, as cudaFree has, waits only for as long as the stream works. */
static void end_call(trk_replay *r, uint32_t location, const trk_gpu_step *step)
{
    const gpu_location *thread = &r->gpus->by_location[location];
    const trk_frame *top = trk_stack_top(&r->threads[location].stack);
    bool copies = step->meaning.call == TRK_CALL_COPIES && thread->copy_stream;
    bool only_waits =
        step->meaning.call == TRK_CALL_WAITS || step->meaning.call == TRK_CALL_WAITS_FOR_DEVICE;
    bool is_held = queue_is_deep(r, location) && r->threads[location].now - thread->from >
                                                     2 * (r->defs->clock.resolution / START_DELAY);

    if (!top || !thread->may_wait || top->time > thread->from ||
        !(step->meaning.blocks ||
          (copies ? !r->gpus->by_location[thread->copy_stream - 1].sort : is_held)))
        return;

    trk_call call = trk_call_of(r, location, top);
    awaited a = find_awaited(r, &call, copies ? thread->copy_stream - 1 : step->stream, copies);
    uint64_t from = thread->from;

    if (!only_waits)
        from = TRK_MAX(from, trk_excess(a.work.leave, a.worked.ticks[0] + a.worked.ticks[1]));
    charge_wait(r, &call, &a, from,
                step->meaning.blocks || copies ? call.enter
                                               : process_of(r, location)->begun_launch);
}

static void take_call(trk_replay *r, uint32_t location, const trk_gpu_step *step)
{
    gpu_location *thread = &r->gpus->by_location[location], *process = process_of(r, location);

    if (step->pairs) {
        process->launches++;
        process->first_launcher = process->first_launcher ? process->first_launcher : location + 1;
        thread->has_launched = true;
    }
    if (step->meaning.call == TRK_CALL_RECORDS_EVENT)
        return;
    if (step->kind == TRK_GPU_CALL_ENDS)
        end_call(r, location, step);
    thread->copy_stream = 0;
    if ((thread->may_wait = step->meaning.blocks || step->meaning.call == TRK_CALL_COPIES ||
                            queue_is_deep(r, location)))
        begin_waiting(r, location);
}

static void take_step(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    uint32_t location = trk_location(ev), region = TRK_NONE, path = TRK_NONE;
    trk_event_kind kind = trk_kind(ev);
    bool transfers = kind == TRK_EV_RMA_GET || kind == TRK_EV_RMA_PUT;

    if (kind == TRK_EV_ENTER || transfers) {
        region = !transfers               ? trk_region(batch, ev)
                 : kind == TRK_EV_RMA_GET ? TRK_COPY_TO_GPU
                                          : TRK_COPY_FROM_GPU;
        path = trk_replay_path(r, location, trk_thread_path(&r->threads[location]), region);
    }
    if (trk_replay_failed(r))
        return;

    /* A launch is known by its number and its path. */
    uint64_t number = trk_first_stream(&r->w->gpus, location) == TRK_NONE
                          ? 0
                          : process_of(r, location)->launches + 1;
    trk_gpu_step step;
    trk_launches_take(&r->gpus->launches, batch, ev, number << 32 | path, &step);

    if (step.kind == TRK_GPU_WORK_BEGINS)
        begin_work(r, &step, path, transfers);
    else if (step.kind == TRK_GPU_WORK_ENDS && !step.busy && r->gpus->by_location[location].sort)
        end_work(r, location);
    else if (step.kind == TRK_GPU_CALL_BEGINS || step.kind == TRK_GPU_CALL_ENDS)
        take_call(r, location, &step);
}

/* A runtime that blocks does so in a call such as poll or sem_wait, which Nsight Systems records.
 * Those count as the runtime's own time. */
static bool is_in_system_call(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    trk_thread *t = &r->threads[trk_location(ev)];
    const trk_frame *top = trk_stack_top(&t->stack);

    if (!top || !r->ws->paths.items[trk_thread_path(t)].gpu_call)
        return false;
    if (trk_kind(ev) == TRK_EV_LEAVE) {
        bool inside = t->system_calls && trk_region(batch, ev) != top->region;
        t->system_calls = inside ? t->system_calls - 1 : 0;
        return inside;
    }
    if (trk_kind(ev) != TRK_EV_ENTER)
        return false;

    trk_region_class class = trk_classify_region(r->defs, trk_region(batch, ev));
    if (t->system_calls || class.code == TRK_CODE_IO ||
        (class.role == TRK_ROLE_WRAPPER &&
         (class.code == TRK_CODE_USER || class.code == TRK_CODE_THREADS)))
        t->system_calls++;
    return t->system_calls;
}

bool trk_replay_take_gpu(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    if (is_in_system_call(r, batch, ev))
        return false;
    if (trk_concerns_gpu(&r->w->gpus, batch, ev))
        take_step(r, batch, ev);
    return true;
}

static void begin(trk_replay *r, void *zeroed, void *by_location)
{
    r->gpus = zeroed;
    *r->gpus = (state){ trk_launches_new(&r->w->gpus, &r->ws->spill), by_location };
}

/* The libraries of GPUs have helper threads, which poll until the end and must not end the critical
 * path. Without MPI or OpenMP, the threads that matter are those that launch work, and the first to
 * do so counts as the master. */
static void choose_threads(trk_replay *r, const trk_process *p, uint32_t first_launcher)
{
    bool has_master = r->defs->ranks->worlds[TRK_PARADIGM_MPI];

    for (const uint32_t *l = p->locations; l < p->locations + p->count; l++)
        has_master |= *l != p->master && r->leader[*l] != TRK_NONE;
    if (!has_master && !r->gpus->by_location[p->master].has_launched) {
        r->leader[p->master] = TRK_NONE;
        r->leader[first_launcher] = first_launcher;
    }
    for (const uint32_t *l = p->locations; l < p->locations + p->count; l++)
        r->threads[*l].is_helper = r->leader[*l] == TRK_NONE &&
                                   !r->gpus->by_location[*l].has_launched &&
                                   !trk_is_stream(&r->w->gpus, *l);
}

/* After its last work a device waits for the thread that launched that, or for the master if that
 * thread has ended. */
static void finish(trk_replay *r)
{
    const trk_ranks *ranks = r->defs->ranks;

    for (size_t i = 0; i < r->locations.count && !trk_replay_failed(r); i++)
        if (r->gpus->by_location[r->locations.items[i]].sort)
            end_work(r, r->locations.items[i]);
    for (size_t i = 0; i < r->locations.count; i++) {
        uint32_t device = r->locations.items[i];
        const gpu_location *d = &r->gpus->by_location[device];
        const trk_process *p = &ranks->processes[ranks->process_of[device]];
        uint32_t thread =
            d->launcher && r->threads[d->launcher - 1].now > d->since ? d->launcher - 1 : p->master;
        if (d->first_launcher)
            choose_threads(r, p, d->first_launcher - 1);
        if (d->used)
            send_idle(r, d->launcher ? TRK_GPU_IDLE_HOST : TRK_GPU_IDLE_OTHER, thread,
                      (trk_call){ d->since, UINT64_MAX, .location = device });
    }
}

static void end(trk_replay *r)
{
    trk_launches_free(&r->gpus->launches);
}

const trk_replay_part trk_replay_gpus = { 0,     sizeof(state), sizeof(gpu_location),
                                          begin, NULL,          finish,
                                          end };

void trk_charge_idle_devices(trk_workspace *ws, uint32_t thread)
{
    const trk_waits *w = ws->w;
    trk_path_times *times =
        trk_receive(ws, TRK_IDLE_DEVICES, thread, 3) ? trk_workspace_times(ws, 1) : NULL;

    if (!times)
        return;
    trk_timeline_open(&ws->timeline, ws->search->tracks[thread]);
    for (const uint64_t *words; (words = trk_next_record(ws));) {
        idle_record record;
        memcpy(&record, words, sizeof record);

        trk_call stretch = { TRK_MAX(record.from, TRK_MAX(w->first, w->part.from)),
                             TRK_MIN(~record.before_end, TRK_MIN(w->last, w->part.to)),
                             .location = (uint32_t)record.device };
        trk_instance in = instance_of(ws, w->gpu_properties[record.property], &stretch, 1);
        uint64_t rest = trk_excess(stretch.leave, stretch.enter);

        if (!rest || !trk_reports_on(w, stretch.location))
            continue;
        if (record.property == TRK_GPU_IDLE_HOST)
            trk_timeline_profile(&ws->timeline, stretch.enter, stretch.leave, times);
        for (uint32_t i = 0; i < times->count; i++) {
            stretch.path = times->paths[i];

            uint64_t ticks = TRK_MIN((uint64_t)times->ticks[stretch.path], rest);
            trk_charge_ticks(&in, &stretch, ticks, NULL);
            rest -= ticks;
        }
        stretch.path = record.path;
        trk_charge_ticks(&in, &stretch, rest, NULL);
        trk_path_times_clear(times);
    }
}

void trk_keep_time_of_threads(trk_waits *w)
{
    bool has_others = false;

    for (uint32_t l = 0; l < w->locations; l++)
        has_others |= !trk_counts_as_thread(w, l);
    for (size_t i = 0; has_others && i < w->paths.count; i++) {
        trk_call_path *path = &w->paths.items[i];
        for (uint32_t l = 0; (l = trk_cells_next(w, path->own, l)) != TRK_NONE; l++) {
            if (trk_counts_as_thread(w, l))
                continue;
            if (trk_is_stream(&w->gpus, l))
                path->on_streams += trk_cell(path->own, l);
            trk_waits_add(w, &path->own, l, -trk_cell(path->own, l));
        }
    }
}
