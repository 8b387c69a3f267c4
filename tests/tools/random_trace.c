/* random_trace SEED [STEPS]: prints a random trace as text, with about two events for each step.
 *
 * It passes tcheck --strict, except that with a seed that is a multiple of 8 some sends may have no
 * receive. The two ends of a message have a length that no other message has, and a send that will
 * be cancelled has none. In the same way `sent` tells the collectives apart. */
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (int)(sizeof(array) / sizeof *(array))

enum { PROCESSES = 5, TAGS = 2, REQUESTS = 6, TASKS = 4, DEPTH = 5, LOCKS = 2, HANDLES = 2 };
enum { MASTER, WORKER, HELPER, PTHREAD, THREADS }; /* the first three can form a team */
enum { WORLD, SHUFFLED, GLOBAL, BRIDGE, WINDOW, COMMS };
enum { FUNCTIONS = 4, MPI_CALL = FUNCTIONS, FORK, TEAM, INNER_TEAM, INNER_TASK }; /* frames */
enum { CHANNELS = COMMS * TAGS * PROCESSES * PROCESSES, START = 1000 };
/* The calling contexts of functions are a binary tree, numbered from 2 as in a heap. Number n +
 * CONTEXTS is MPI_Call within n. The root, 1, stands for an empty stack. */
enum { CONTEXTS = 64, ROOT = 1 };

static const char *const comm_names[] = { "MPI_COMM_WORLD", "shuffled", "global", "bridge", "win" };
static const char *const regions[] = { "main", "solve", "sort", "kernel", "MPI_Call" };

typedef struct {
    int creator, generation; /* 0 for the implicit task, and for a free slot */
    int depth, frames[DEPTH + 4];
    int contexts[DEPTH + 4]; /* by frame */
} task;

typedef struct {
    int rank, index;
    bool is_active, has_joined_team;
    int running, generations, cycles, nested;
    task tasks[TASKS]; /* the implicit one first */
    int sampled;       /* the context of the last event, if that was a sample */
    int transfer;      /* the id of an open put, or 0 */
    char lines[8192];  /* of this tick */
    size_t used;
} thread;

typedef struct {
    enum { FREE, SEND, RECEIVE, COLLECTIVE, TO_CANCEL } kind;
    int channel, ordinal; /* for a collective, the channel is the communicator */
} request;

typedef struct {
    thread threads[THREADS];
    int team_size;
    bool has_pthread, is_forked;
    int sequence, waiting_count;
    task waiting[TASKS];
    request requests[REQUESTS];
    int collectives[COMMS];
    thread *lock_owners[LOCKS];
    int lock_orders[LOCKS];
    enum { CLOSED, OPEN, BUSY } handles[HANDLES];
    int locked_remote; /* plus 1 */
} process;

/* The members in the order of their ranks. From `split` on they are the other side of BRIDGE. */
static struct {
    int size, split, members[PROCESSES];
} comms[COMMS];

static struct {
    int sent, posted;
} channels[CHANNELS];

static process processes[PROCESSES];
static int process_count, serial;
static uint64_t seed, state, now = START;
static bool has_metrics, has_contexts;

static uint64_t mix(uint64_t x)
{
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

static int draw(int limit)
{
    return limit > 1 ? (int)(mix(state += 0x9e3779b97f4a7c15) % (uint64_t)limit) : 0;
}

static int location(int rank, int index)
{
    return 10 * index + rank;
}

static bool exists(int rank, int index)
{
    return index == PTHREAD ? processes[rank].has_pthread : index < processes[rank].team_size;
}

static process *process_of(const thread *t)
{
    return &processes[t->rank];
}

/* Output */

static void tick(void)
{
    for (int index = 0; index < THREADS; index++)
        for (int rank = 0; rank < process_count; rank++) {
            thread *t = &processes[rank].threads[index];
            fwrite(t->lines, 1, t->used, stdout);
            t->used = 0;
        }
    now += 1 + (uint64_t)(draw(8) ? draw(2) : draw(20));
}

__attribute__((format(printf, 2, 3))) static void emit(thread *t, const char *format, ...)
{
    char event[200];
    va_list args;

    va_start(args, format);
    vsnprintf(event, sizeof event, format, args);
    va_end(args);
    t->used += (size_t)snprintf(t->lines + t->used, sizeof t->lines - t->used, "%llu %d %s\n",
                                (unsigned long long)now, location(t->rank, t->index), event);
}

/* Comes before each event. Within a tick, the threads of a process act in the order of their ids,
 * since nothing else could tell a reader which was first. */
static thread *later(thread *t)
{
    bool must = t->used > sizeof t->lines / 2;

    for (int index = t->index + 1; index < THREADS; index++)
        must |= process_of(t)->threads[index].used > 0;
    if (must || draw(2))
        tick();
    return t;
}

/* Calls, teams and tasks */

static int region_of(int context)
{
    return context > CONTEXTS ? MPI_CALL : (int)(mix(seed + (uint64_t)context) % FUNCTIONS);
}

static int parent_of(int context)
{
    return context > CONTEXTS ? context - CONTEXTS : context / 2;
}

/* In a trace of calling contexts, a task's calls stand on those of the implicit task. */
static int innermost_context(const thread *t)
{
    const task *k = &t->tasks[t->tasks[t->running].depth ? t->running : 0];

    return k->depth ? k->contexts[k->depth - 1] : ROOT;
}

/* Up to so many levels below a context. */
static int descend(int context, int levels)
{
    for (levels = draw(levels + 1); levels && 2 * context < CONTEXTS; levels--)
        context = 2 * context + draw(2);
    return context;
}

/* A context continues the frames that it shares with the last one, or only the entered ones. */
static int unwind_distance(const thread *t, int context)
{
    int last = t->sampled && draw(3) ? t->sampled : innermost_context(t), distance = 1;

    for (;; context = parent_of(context), distance++)
        for (int shared = last; shared; shared = parent_of(shared))
            if (shared == context)
                return distance;
}

static thread *after_metric(thread *t)
{
    later(t);
    if (has_metrics)
        emit(t, "metric metric=#0 cycles=%d", t->cycles += 1 + draw(9));
    return t;
}

static void emit_call(thread *t, const char *kind, int region)
{
    const char *attribute = draw(10) ? "" : " @note=1";

    emit(after_metric(t), "%s %s%s", kind, regions[region], attribute);
}

static void enter(thread *t, task *k, int region)
{
    int context = innermost_context(t);

    if (has_contexts) {
        context = descend(context, draw(2));
        context = region == MPI_CALL || 2 * context >= CONTEXTS ? context + CONTEXTS
                                                                : 2 * context + draw(2);
        int distance = unwind_distance(t, context);
        emit(after_metric(t), "calling_context_enter context=#%d unwind=%d", context,
             distance + (distance == 1));
    } else {
        emit_call(t, "enter", region);
    }
    t->sampled = 0;
    k->contexts[k->depth] = context;
}

static void leave(thread *t, task *k)
{
    if (has_contexts)
        emit(after_metric(t), "calling_context_leave context=#%d", k->contexts[k->depth]);
    else
        emit_call(t, "leave", k->frames[k->depth]);
    t->sampled = 0;
}

static void sample(thread *t)
{
    int context = descend(innermost_context(t), 2);

    if (!has_contexts || context == ROOT)
        return;

    int distance = unwind_distance(t, context);
    emit(after_metric(t), "calling_context_sample context=#%d unwind=%d generator=timer", context,
         distance);
    t->sampled = context;
}

static void emit_task(thread *t, const char *verb, const task *k)
{
    emit(later(t), "thread_task_%s team=team%d creator=%d generation=%d", verb, t->rank,
         k->generation ? k->creator : t->index, k->generation);
}

/* A thread can fork an inner team of itself alone, which runs one task at a time. */
static void emit_inner_task(thread *t, const char *verb, int generation)
{
    emit(later(t), "thread_task_%s team=solo%d creator=0 generation=%d", verb,
         location(t->rank, t->index), generation);
}

static void push(thread *t, int frame)
{
    task *k = &t->tasks[t->running];

    k->contexts[k->depth] = innermost_context(t);
    if (frame == FORK) {
        emit(later(t), "thread_fork threads=%d", process_of(t)->team_size);
    } else if (frame == TEAM) {
        emit(later(t), "thread_team_begin team%d", t->rank);
    } else if (frame == INNER_TEAM) {
        emit(later(t), "thread_fork threads=1");
        emit(later(t), "thread_team_begin solo%d", location(t->rank, t->index));
    } else if (frame == INNER_TASK) {
        emit_inner_task(t, "create", ++t->generations);
        emit_inner_task(t, "switch", t->generations);
    } else {
        enter(t, k, frame);
    }
    if (frame >= INNER_TEAM)
        t->nested++;
    k->frames[k->depth++] = frame;
}

static void join_cluster(thread *t)
{
    t->is_active = t->has_joined_team = true;
    push(t, TEAM);
}

static void let_go(thread *t);
static void pop(thread *t);

/* To a task that the thread has begun, or for a free slot to one that waits. */
static void switch_to(thread *t, int slot)
{
    process *p = process_of(t);

    while (has_contexts && t->running && t->running != slot && t->tasks[t->running].depth)
        pop(t);
    if (slot && !t->tasks[slot].generation) {
        if (!p->waiting_count)
            return;
        t->tasks[slot] = p->waiting[--p->waiting_count];
    }
    if (slot != t->running)
        emit_task(t, "switch", &t->tasks[t->running = slot]);
}

static void finish_tasks(thread *t)
{
    for (int slot = 1; slot < TASKS; slot++)
        while (t->tasks[slot].generation || process_of(t)->waiting_count) {
            switch_to(t, slot);
            pop(t);
        }
    switch_to(t, 0);
}

static void unwind(thread *t)
{
    while (t->running || t->tasks[0].depth)
        pop(t);
}

static void end_team(thread *t)
{
    finish_tasks(t);
    let_go(t);
    emit(later(t), "thread_team_end team%d", t->rank);
    t->is_active = t->index == MASTER;
}

static void end_fork(thread *master)
{
    process *p = process_of(master);

    for (thread *t = master + 1; t < master + p->team_size; t++) {
        if (!t->has_joined_team)
            join_cluster(t);
        unwind(t);
        t->has_joined_team = false;
    }
    p->is_forked = master->has_joined_team = false;
    emit(later(master), "thread_join");
}

static void complete_task(thread *t)
{
    int next = draw(TASKS);

    emit_task(t, "complete", &t->tasks[t->running]);
    t->tasks[t->running].generation = 0;
    switch_to(t, t->tasks[next].generation ? next : 0);
}

/* Ends the innermost call, team or task. */
static void pop(thread *t)
{
    task *k = &t->tasks[t->running];

    if (!k->depth) {
        if (t->running)
            complete_task(t);
    } else if (k->frames[--k->depth] <= MPI_CALL) {
        leave(t, k);
    } else if (k->frames[k->depth] == INNER_TASK) {
        emit_inner_task(t, "complete", t->generations);
        emit_inner_task(t, "switch", 0);
        t->nested--;
    } else if (k->frames[k->depth] == INNER_TEAM) {
        emit(later(t), "thread_team_end solo%d", location(t->rank, t->index));
        emit(later(t), "thread_join");
        t->nested--;
    } else {
        end_team(t);
        if (t->index == MASTER) {
            k->depth--;
            end_fork(t);
        }
    }
}

static void call(thread *t)
{
    const task *k = &t->tasks[t->running];

    if (k->depth >= DEPTH || innermost_context(t) > CONTEXTS)
        return;
    push(t, draw(FUNCTIONS));
    if (!draw(6))
        emit(later(t), "parameter_int parameter=size value=%d", ++serial);
}

static void use_team(thread *t)
{
    process *p = process_of(t);

    if (t->nested || (t->has_joined_team && !draw(8))) {
        if (t->nested < 2 && t->tasks[t->running].depth < DEPTH)
            push(t, t->nested ? INNER_TASK : INNER_TEAM);
    } else if (t->index == MASTER && !p->is_forked && t->tasks[0].depth < DEPTH) {
        p->is_forked = true;
        push(t, FORK);
        join_cluster(t);
    } else if (t->has_joined_team && p->waiting_count < TASKS && !draw(3)) {
        task *k = &p->waiting[p->waiting_count++];
        *k = (task){ .creator = t->index, .generation = ++t->generations };
        emit_task(t, "create", k);
    } else if (t->has_joined_team) {
        switch_to(t, draw(TASKS));
    }
}

static void toggle_pthread(thread *master)
{
    process *p = process_of(master);
    thread *t = &p->threads[PTHREAD];

    if (!p->has_pthread || master->index != MASTER)
        return;
    t->is_active = !t->is_active;
    if (t->is_active) {
        emit(later(master), "thread_create contingent=pool%d sequence=%d", t->rank, ++p->sequence);
        emit(later(t), "thread_begin contingent=pool%d sequence=%d", t->rank, p->sequence);
    } else {
        unwind(t);
        let_go(t);
        emit(later(t), "thread_end contingent=pool%d sequence=%d", t->rank, ++p->sequence);
        emit(later(master), "thread_wait contingent=pool%d sequence=%d", t->rank, p->sequence);
    }
}

/* Messages and collectives */

static int position(int comm, int rank)
{
    for (int at = 0; at < comms[comm].size; at++)
        if (comms[comm].members[at] == rank)
            return at;
    return -1;
}

/* Always 0, except in BRIDGE. */
static int side(int comm, int rank)
{
    return position(comm, rank) >= comms[comm].split;
}

/* What events call a process in a communicator. */
static int rank_in(int comm, int rank)
{
    return comm == GLOBAL ? rank : position(comm, rank) - side(comm, rank) * comms[comm].split;
}

typedef struct {
    int from, to, comm, tag;
} route;

static route route_of(int channel)
{
    return (route){ channel % PROCESSES, channel / PROCESSES % PROCESSES,
                    channel / PROCESSES / PROCESSES % COMMS, channel / (CHANNELS / TAGS) };
}

/* A channel from or to a process, or -1. Most draws go to a few, so that messages queue up. */
static int draw_channel(int rank, bool sending)
{
    int comm = draw(2) ? WORLD : draw(WINDOW);
    int peer = comms[comm].members[draw(comms[comm].size)], tag = draw(4) ? 0 : draw(TAGS);

    if (position(comm, rank) < 0 || (comm == BRIDGE && side(comm, rank) == side(comm, peer)))
        return -1;
    return ((tag * COMMS + comm) * PROCESSES + (sending ? peer : rank)) * PROCESSES +
           (sending ? rank : peer);
}

/* The request is -1 for a blocking call, and the ordinal for a send that will be cancelled. */
static void emit_message(thread *t, bool sending, int channel, int ordinal, int id)
{
    route r = route_of(channel);
    char tail[32] = "";

    if (id >= 0)
        snprintf(tail, sizeof tail, " request=%d", id);
    emit(later(t), "mpi_%s%s=%d comm=%s tag=%d bytes=%lld%s", id >= 0 ? "i" : "",
         sending ? "send receiver" : "recv sender", rank_in(r.comm, sending ? r.to : r.from),
         comm_names[r.comm], r.tag, ordinal < 0 ? 0 : 1LL * ordinal * CHANNELS + channel + 1, tail);
}

/* The id of a free request, or -1. */
static int free_request(const process *p)
{
    for (int id = 0; id < REQUESTS; id++)
        if (p->requests[id].kind == FREE)
            return id;
    return -1;
}

static void send_message(thread *t)
{
    int channel = draw_channel(t->rank, true), id = draw(2) ? free_request(process_of(t)) : -1;
    bool cancels = id >= 0 && !draw(8);

    if (channel < 0)
        return;
    if (id >= 0)
        process_of(t)->requests[id].kind = cancels ? TO_CANCEL : SEND;
    emit_message(t, true, channel, cancels ? -1 : channels[channel].sent++, id);
}

static void receive_message(thread *t)
{
    int channel = draw_channel(t->rank, false), id = draw(2) ? free_request(process_of(t)) : -1;

    if (channel >= 0 && id >= 0) {
        process_of(t)->requests[id] =
            draw(8) ? (request){ RECEIVE, channel, channels[channel].posted++ }
                    : (request){ .kind = TO_CANCEL };
        emit(later(t), "mpi_irecv_request request=%d", id);
    } else if (channel >= 0 && channels[channel].posted < channels[channel].sent) {
        emit_message(t, false, channel, channels[channel].posted++, -1);
    }
}

/* All members have to agree on what the n-th collective is. */
static int trait(int comm, int ordinal, int which, int limit)
{
    uint64_t key = ((uint64_t)ordinal * COMMS + (uint64_t)comm) * 4 + (uint64_t)which;

    return (int)(mix(mix(seed) + key) % (uint64_t)limit);
}

static const char *describe_collective(int comm, int ordinal, int rank)
{
    static char text[100];
    int root = comms[comm].members[trait(comm, ordinal, 0, comms[comm].size)];
    unsigned named = (unsigned)rank_in(comm, root);
    int length = sprintf(text, "comm=%s sent=%d op=", comm_names[comm], ordinal * COMMS + comm + 1);

    if (comm == BRIDGE && side(comm, root) == side(comm, rank))
        named = root == rank ? 4294967294 : 4294967293;
    if (trait(comm, ordinal, 1, 2))
        sprintf(text + length, "bcast root=%u", named);
    else
        sprintf(text + length, "allreduce");
    return text;
}

static void complete_request(thread *t, int id)
{
    request *r = &process_of(t)->requests[id];

    if (r->kind == SEND)
        emit(later(t), "mpi_isend_complete request=%d", id);
    else if (r->kind == TO_CANCEL)
        emit(later(t), "mpi_request_cancelled request=%d", id);
    else if (r->kind == COLLECTIVE)
        emit(later(t), "non_blocking_collective_complete %s request=%d",
             describe_collective(r->channel, r->ordinal, t->rank), id);
    if (r->kind == RECEIVE) {
        while (channels[r->channel].sent <= r->ordinal)
            emit_message(processes[route_of(r->channel).from].threads, true, r->channel,
                         channels[r->channel].sent++, -1);
        emit_message(t, false, r->channel, r->ordinal, id);
    }
    r->kind = FREE;
}

static void poll_request(thread *t)
{
    int id = draw(REQUESTS);

    if (process_of(t)->requests[id].kind != FREE && !draw(4))
        emit(later(t), "mpi_request_test request=%d", id);
    else
        complete_request(t, id);
}

static void window_collective(thread *t, const char *op, const char *inner)
{
    int ordinal = process_of(t)->collectives[WINDOW]++;

    emit(later(t), "rma_collective_begin");
    if (inner)
        emit(later(t), "%s win=win", inner);
    emit(later(t), "rma_collective_end op=%s win=win sent=%d", op, ordinal * COMMS + WINDOW + 1);
}

static void join_collective(thread *t, int comm)
{
    process *p = process_of(t);

    if (comm == WINDOW) {
        window_collective(t, "barrier", NULL);
        return;
    }

    int ordinal = p->collectives[comm]++;
    if (trait(comm, ordinal, 2, 3)) {
        emit(later(t), "mpi_collective_begin");
        emit(later(t), "mpi_collective_end %s", describe_collective(comm, ordinal, t->rank));
        return;
    }
    if (free_request(p) < 0)
        complete_request(t, draw(REQUESTS));

    int id = free_request(p);
    if (id < 0)
        abort();
    p->requests[id] = (request){ COLLECTIVE, comm, ordinal };
    emit(later(t), "non_blocking_collective_request request=%d", id);
}

static void catch_up(int comm, int lag)
{
    int most = 0;

    for (int rank = 0; rank < process_count; rank++)
        if (processes[rank].collectives[comm] > most)
            most = processes[rank].collectives[comm];
    for (int at = 0; at < comms[comm].size; at++)
        while (processes[comms[comm].members[at]].collectives[comm] < most - lag)
            join_collective(processes[comms[comm].members[at]].threads, comm);
}

static void use_collective(thread *t)
{
    int comm = draw(COMMS);

    if (position(comm, t->rank) >= 0)
        join_collective(t, comm);
    catch_up(comm, 2);
}

/* One-sided communication, locks and I/O */

static void toggle_transfer(thread *t)
{
    if (t->transfer) {
        emit(later(t), "rma_op_complete_non_blocking win=win match=%d", t->transfer);
        t->transfer = 0;
    } else {
        int remote = draw(comms[WINDOW].size);
        t->transfer = 1 + t->index;
        emit(later(t), "rma_put win=win remote=%d bytes=%d match=%d", remote, ++serial,
             t->transfer);
    }
}

static void toggle_window_lock(thread *t)
{
    int *locked = &process_of(t)->locked_remote, remote = *locked - 1;

    *locked = *locked ? 0 : 1 + draw(comms[WINDOW].size);
    emit(later(t), "rma_%s_lock win=win remote=%d lock=1", *locked ? "request" : "release",
         *locked ? *locked - 1 : remote);
}

static void use_window(thread *t)
{
    if (position(WINDOW, t->rank) >= 0)
        (draw(3) ? toggle_transfer : toggle_window_lock)(t);
}

static void toggle_lock(thread *t, int lock)
{
    process *p = process_of(t);
    bool acquires = !p->lock_owners[lock];

    p->lock_owners[lock] = acquires ? t : NULL;
    emit(later(t), "thread_%s_lock lock=%d order=%d", acquires ? "acquire" : "release", lock,
         p->lock_orders[lock] += acquires);
}

static void use_lock(thread *t)
{
    int lock = draw(LOCKS);

    if (!process_of(t)->lock_owners[lock] || process_of(t)->lock_owners[lock] == t)
        toggle_lock(t, lock);
}

static void let_go(thread *t)
{
    for (int lock = 0; lock < LOCKS; lock++)
        if (process_of(t)->lock_owners[lock] == t)
            toggle_lock(t, lock);
    if (t->transfer)
        toggle_transfer(t);
}

static void use_handle(thread *t, int handle)
{
    process *p = process_of(t);
    int name = t->rank * HANDLES + handle;

    if (p->handles[handle] == CLOSED) {
        emit(later(t), "io_create_handle handle=fd%d mode=read_write", name);
        p->handles[handle] = OPEN;
    } else if (p->handles[handle] == BUSY) {
        emit(later(t), "io_operation_complete handle=fd%d bytes=%d match=1", name, ++serial);
        p->handles[handle] = OPEN;
    } else if (draw(3)) {
        emit(later(t), "io_operation_begin handle=fd%d bytes=%d match=1", name, ++serial);
        p->handles[handle] = BUSY;
    } else {
        emit(later(t), "io_destroy_handle handle=fd%d", name);
        p->handles[handle] = CLOSED;
    }
}

static void use_file(thread *t)
{
    use_handle(t, draw(HANDLES));
}

/* Definitions */

static void draw_comm(int comm)
{
    int *members = comms[comm].members;

    for (int rank = 0; rank < process_count; rank++) {
        int at = comm == WORLD ? rank : draw(rank + 1);
        members[rank] = members[at];
        members[at] = rank;
    }
    comms[comm].size = comm == WORLD ? process_count : 2 + draw(process_count - 1);
    comms[comm].split = comm == BRIDGE ? 1 + draw(comms[comm].size - 1) : comms[comm].size;
}

static void define_group(const char *name, const char *more, const int *members, int count)
{
    printf("#group name=%s %s", name, more);
    for (int at = 0; at < count; at++)
        printf(" member=%d", members[at]);
    putchar('\n');
}

static void define_comms(void)
{
    const int *bridge = comms[BRIDGE].members, split = comms[BRIDGE].split;

    define_group("ranks", "type=comm_locations", comms[WORLD].members, process_count);
    for (int comm = 0; comm < COMMS; comm++) {
        const char *name = comm_names[comm];
        if (comm == BRIDGE)
            continue;
        define_group(name,
                     comm == GLOBAL ? "type=comm_group flags=global_members" : "type=comm_group",
                     comms[comm].members, comms[comm].size);
        printf("#comm name=%s group=%s%s\n", name, name,
               comm == SHUFFLED ? " flags=create_destroy_events" : "");
    }
    define_group("left", "type=comm_group", bridge, split);
    define_group("right", "type=comm_group", bridge + split, comms[BRIDGE].size - split);
    puts("#inter_comm name=bridge group_a=left group_b=right\n"
         "#rma_win name=win comm=win flags=create_destroy_events");
}

/* A communicator for each process, of its threads that have a bit in `indices`. With `solo` each
 * of those gets one too. */
static void define_teams(const char *name, const char *paradigm, unsigned indices, bool solo)
{
    int locations[PROCESSES * THREADS] = { 0 }, count = 0;
    char more[64];

    for (int rank = 0; rank < process_count; rank++)
        for (int index = 0; index < THREADS; index++)
            if (indices >> index & 1 && exists(rank, index))
                locations[count++] = location(rank, index);
    snprintf(more, sizeof more, "type=comm_locations paradigm=%s", paradigm);
    define_group(paradigm, more, locations, count);
    for (int rank = 0, at = 0; rank < process_count; rank++) {
        printf("#comm name=%s%d group=%s%d\n", name, rank, name, rank);
        printf("#group name=%s%d type=comm_group paradigm=%s", name, rank, paradigm);
        for (; at < count && locations[at] % 10 == rank; at++)
            printf(" member=%d", at);
        putchar('\n');
    }
    for (int at = 0; solo && at < count; at++) {
        printf("#comm name=solo%d group=solo%d\n", locations[at], locations[at]);
        printf("#group name=solo%d type=comm_group paradigm=%s member=%d\n", locations[at],
               paradigm, at);
    }
}

static void define_contexts(void)
{
    puts("#interrupt_generator name=timer period=1");
    for (int context = ROOT + 1; context < 2 * CONTEXTS; context++) {
        if (context == CONTEXTS)
            continue;
        printf("#calling_context id=%d region=%s", context, regions[region_of(context)]);
        if (parent_of(context) != ROOT)
            printf(" parent=#%d", parent_of(context));
        putchar('\n');
    }
}

static void define_process(int rank)
{
    static const char *const names[] = { "master", "worker", "helper", "pthread" };

    printf("#location_group name=P%d node=host\n", rank);
    for (int index = 0; index < THREADS; index++)
        if (exists(rank, index))
            printf("#location id=%d name=%s group=P%d\n", location(rank, index), names[index],
                   rank);
    for (int handle = 0; handle < HANDLES; handle++)
        printf("#io_handle name=fd%d file=/data paradigm=POSIX\n", rank * HANDLES + handle);
}

static void define_all(void)
{
    printf("#tracekit 1\n#clock resolution=1000000000 offset=%d\n", START);
    puts("#node name=host class=node\n"
         "#string value=a.out\n"
         "#attribute name=note type=uint64\n"
         "#parameter name=size type=int64\n"
         "#metric_member name=cycles mode=accumulated_start\n"
         "#metric_class id=0 occurrence=synchronous_strict member=cycles\n"
         "#io_paradigm identification=POSIX name=POSIX\n"
         "#io_regular_file name=/data scope=host");
    for (int region = 0; region < COUNT(regions); region++)
        printf("#region name=%s file=%s.c\n", regions[region], regions[region]);
    for (int rank = 0; rank < process_count; rank++)
        define_process(rank);
    define_teams("team", "openmp", 1 << MASTER | 1 << WORKER | 1 << HELPER, true);
    define_teams("pool", "pthread", 1 << MASTER | 1 << PTHREAD, false);
    if (has_contexts)
        define_contexts();
    define_comms();
    puts("#events order=time unit=ticks");
}

/* The run */

static struct {
    void (*act)(thread *t);
    int weight;
    bool is_mpi;
} actions[] = {
    { call, 8, false },        { pop, 8, false },
    { use_team, 8, false },    { toggle_pthread, 1, false },
    { use_lock, 2, false },    { use_file, 3, false },
    { send_message, 5, true }, { receive_message, 6, true },
    { poll_request, 8, true }, { use_collective, 2, true },
    { use_window, 2, true },   { sample, 5, false },
};

static void draw_program(void)
{
    process_count = 2 + draw(PROCESSES - 1);
    has_metrics = !draw(3);
    has_contexts = !draw(4);
    for (int rank = 0; rank < process_count; rank++) {
        process *p = &processes[rank];
        p->team_size = 1 + draw(PTHREAD);
        p->has_pthread = !draw(3);
        for (int index = 0; index < THREADS; index++)
            p->threads[index] = (thread){ .rank = rank, .index = index, .is_active = !index };
    }
    for (int comm = 0; comm < COMMS; comm++)
        draw_comm(comm);
    for (int i = 2; i < COUNT(actions); i++) /* calls are in every trace */
        actions[i].weight *= draw(5) != 0;
}

static void step(void)
{
    process *p = &processes[draw(process_count)];
    thread *t = &p->threads[draw(THREADS)];
    int total = 0, i = 0;

    if (p->is_forked && t->index < p->team_size && !t->has_joined_team)
        join_cluster(t);
    if (!t->is_active)
        t = p->threads;
    for (int k = 0; k < COUNT(actions); k++)
        total += actions[k].weight;
    for (int left = draw(total); i < COUNT(actions) - 1 && left >= actions[i].weight; i++)
        left -= actions[i].weight;

    bool wrapped = actions[i].is_mpi && draw(2) && innermost_context(t) < CONTEXTS;
    if (wrapped)
        push(t, MPI_CALL);
    actions[i].act(t);
    if (wrapped)
        pop(t);
}

/* A collective on all processes that creates or destroys SHUFFLED, and then one for the window. */
static void change_handles(thread *t, bool creating)
{
    const char *op = creating ? "create_handle" : "destroy_handle";
    int ordinal = process_of(t)->collectives[WORLD]++;

    emit(later(t), "mpi_collective_begin");
    if (position(SHUFFLED, t->rank) >= 0)
        emit(later(t), "comm_%s shuffled", creating ? "create" : "destroy");
    emit(later(t), "mpi_collective_end op=%s sent=%d", op, ordinal * COMMS + WORLD + 1);
    if (position(WINDOW, t->rank) >= 0)
        window_collective(t, op, creating ? "rma_win_create" : "rma_win_destroy");
}

static void settle_process(process *p)
{
    thread *master = p->threads;

    if (p->threads[PTHREAD].is_active)
        toggle_pthread(master);
    while (p->is_forked)
        pop(master);
    let_go(master);
    if (p->locked_remote)
        toggle_window_lock(master);
    for (int id = 0; id < REQUESTS; id++)
        complete_request(master, id);
    for (int handle = 0; handle < HANDLES; handle++)
        if (p->handles[handle] == BUSY)
            use_handle(master, handle);
}

static void settle(void)
{
    for (int comm = 0; comm < COMMS; comm++)
        catch_up(comm, 0);
    for (int rank = 0; rank < process_count; rank++)
        settle_process(&processes[rank]);
    for (int channel = 0; channel < CHANNELS; channel++)
        while (channels[channel].posted < channels[channel].sent && (seed % 8 || draw(4)))
            emit_message(processes[route_of(channel).to].threads, false, channel,
                         channels[channel].posted++, -1);
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3) {
        fputs("usage: random_trace SEED [STEPS]\n", stderr);
        return 2;
    }
    state = mix(seed = strtoull(argv[1], NULL, 10));
    draw_program();
    define_all();
    for (int rank = 0; rank < process_count; rank++) {
        emit(later(processes[rank].threads), "program_begin name=a.out");
        push(processes[rank].threads, 0);
        change_handles(processes[rank].threads, true);
    }
    for (long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 300; steps > 0; steps--)
        step();
    settle();
    for (int rank = 0; rank < process_count; rank++) {
        change_handles(processes[rank].threads, false);
        unwind(processes[rank].threads);
        emit(later(processes[rank].threads), "program_end");
    }
    tick();
    puts("#eof");
    return fclose(stdout) ? 2 : 0;
}
