"""Writes the trace of a random MPI program in which one call takes a second too long.

An odd seed adds OpenMP, and every other even one a POSIX thread on each rank.

Usage: tanalyze_simulator.py SEED [STEPS [RANKS]]
The trace goes to the standard output, and the planted call path and rank to the standard error.
No call returns before the partners that it needs have come. Times are in microseconds.
"""

import random
import sys

SEED = int(sys.argv[1])
rng = random.Random(SEED)
STEPS = int(sys.argv[2]) if len(sys.argv) > 2 else 60
N = int(sys.argv[3]) if len(sys.argv) > 3 else rng.randint(3, 8)
RANKS = range(N)
THREADS = 3 if SEED % 2 else 1
HELPERS = SEED % 4 == 2
PLANTED_STEP, PLANTED_RANK = rng.randrange(STEPS), rng.randrange(N)
PARALLEL = '"!$omp parallel"'
BARRIER = '"!$omp barrier"'
GET, PUT = (f"thread_{verb}_lock model=pthread lock=1" for verb in ("acquire", "release"))

now = [0] * N
events = []


def at(location, time, text):
    events.append((time, len(events), location, text))


def call(location, enter, leave, region, first=(), last=()):
    at(location, enter, f"enter region={region}")
    for text in first:
        at(location, enter, text)
    for text in last:
        at(location, leave, text)
    at(location, leave, f"leave region={region}")
    return leave


def mpi(rank, name, needs=0, first=(), last=()):
    leave = max(now[rank], needs) + rng.randint(1, 5)
    now[rank] = call(rank, now[rank], leave, "MPI_" + name, first, last)


def collective(name, fields, needs):
    came = list(now)
    for r in RANKS:
        end = "mpi_collective_end " + fields(r)
        mpi(r, name, max(came[p] for p in needs(r)), ["mpi_collective_begin"], [end])


def all_to_all():
    name, op, size = rng.choice(
        [
            ("Barrier", "barrier", 0),
            ("Allreduce", "allreduce", 8),
            ("Allgather", "allgather", 0),
            ("Alltoallv", "alltoallv", 8),
            ("Alltoallw", "alltoallw", 8),
            ("Comm_dup", "create_handle", 0),
        ]
    )
    collective(name, lambda r: f"op={op} sent={size} received={size}", lambda r: RANKS)


def neighbours():
    fields = "op=alltoall sent=8 received=8"
    collective("Neighbor_alltoall", lambda r: fields, lambda r: [r - 1, (r + 1) % N])


def scan():
    collective("Scan", lambda r: "op=scan sent=8 received=8", lambda r: range(r + 1))


def broadcast():
    root, size = rng.randrange(N), rng.choice([0, 8])
    fields = f"op=bcast root={root} received={size}"
    collective("Bcast", lambda r: f"{fields} sent={size * (r == root)}", lambda r: [root])


def gather():
    root = rng.randrange(N)
    collective(
        "Gatherv",
        lambda r: f"op=gatherv root={root} sent=8 received={8 * (r == root)}",
        lambda r: RANKS if r == root else [root],
    )


def complete(rank, needs, last):
    """Waits, or polls until there is an answer."""
    if rng.random() < 0.5:
        mpi(rank, "Waitall", needs, last=last)
        return
    while now[rank] < needs:
        now[rank] = call(rank, now[rank], now[rank] + 1 + (needs - now[rank]) // 2, "MPI_Testall")
    mpi(rank, "Testall", last=last)


def nonblocking():
    posted = max(now)
    for r in RANKS:
        mpi(r, "Iallreduce", first=["non_blocking_collective_request request=1"])
        done = "non_blocking_collective_complete op=allreduce sent=8 received=8 request=1"
        complete(r, posted, [done])


def halo():
    posted, sent = list(now), []
    for r in RANKS:
        mpi(r, "Irecv", first=["mpi_irecv_request request=1"])
        sent.append(now[r])
        mpi(r, "Isend", first=[f"mpi_isend receiver={(r + 1) % N} bytes=8 request=2"])
    for r in RANKS:
        done = [f"mpi_irecv sender={(r - 1) % N} bytes=8 request=1", "mpi_isend_complete request=2"]
        complete(r, max(sent[r - 1], posted[(r + 1) % N]), done)


def exchange():
    came = list(now)
    for r in RANKS:
        send, receive = f"mpi_send receiver={(r + 1) % N}", f"mpi_recv sender={(r - 1) % N}"
        mpi(r, "Sendrecv", max(came[r - 1], came[(r + 1) % N]), [send], [receive])


def pipeline():
    order = rng.sample(RANKS, N)
    for a, b in zip(order, order[1:]):
        sent = now[a]
        if rng.random() < 0.5:
            mpi(b, "Probe", sent)
        mpi(a, "Ssend", now[b], [f"mpi_send receiver={b} bytes=8"])
        mpi(b, "Recv", sent, last=[f"mpi_recv sender={a} bytes=8"])


def put(rank):
    mpi(rank, "Put", first=[f"rma_put win=w remote={(rank + 1) % N} bytes=8 match=1"])


def fences():
    for accesses in True, False:
        last = max(now)
        for r in RANKS:
            end = "rma_collective_end op=barrier win=w"
            mpi(r, "Win_fence", last, ["rma_collective_begin"], [end])
            if accesses:
                put(r)


def epochs():
    """Each rank opens its window to the one before it, and accesses that of the next."""

    def sync(rank, name, other, needs=0):
        mpi(rank, "Win_" + name, needs, last=[f"rma_group_sync win=w group=only{other % N}"])

    posted, completed = list(now), []
    for r in RANKS:
        sync(r, "post", r - 1)
        sync(r, "start", r + 1, posted[(r + 1) % N])
        put(r)
        completed.append(now[r])
        sync(r, "complete", r + 1)
    for r in RANKS:
        sync(r, "wait", r - 1, completed[r - 1])


def work(location, enter, region, planted):
    return call(location, enter, enter + rng.randint(100, 130) + 10**6 * planted, region)


def serial(rank, region, planted):
    now[rank] = work(rank, now[rank], region, planted)
    return f"main/{region}"


def fork(rank):
    """Returns the time of each thread."""
    at(rank, now[rank], f"thread_fork model=openmp threads={THREADS}")
    times = {rank + (t << 32): now[rank] + 1 + t for t in range(THREADS)}
    for location, time in times.items():
        at(location, time, f"enter region={PARALLEL}")
    return times


def join(rank, threads, time):
    """All threads are in the barrier."""
    for location in threads:
        at(location, time + 1, f"leave region={BARRIER}")
        at(location, time + 2, f"leave region={PARALLEL}")
    now[rank] = time + 3
    at(rank, now[rank], "thread_join model=openmp")


def locking_team(rank, region, planted):
    """Each thread works, takes a lock, and meets the others at a barrier."""
    times, free = fork(rank), 0
    slow = rng.choice(list(times))
    for location, time in times.items():
        times[location] = work(location, time, region, planted and location == slow)
    for location in sorted(times, key=times.get):
        got = max(times[location], free) + 1
        call(location, times[location], got, "omp_set_lock", last=["omp_acquire_lock lock=1"])
        free = call(location, got, got + 20, "update")
        call(location, free, free, "omp_unset_lock", ["omp_release_lock lock=1"])
        at(location, free, f"enter region={BARRIER}")
    join(rank, times, free)
    return f"main/!$omp parallel/{region}"


def tasking_team(rank, region, planted):
    """The master waits for a task, which a worker runs inside the barrier."""
    times = fork(rank)
    start, worker = max(times.values()), rng.choice(list(times)[1:])
    for location in list(times)[1:]:
        at(location, times[location], f"enter region={BARRIER}")
    at(rank, start, f"omp_task_create task={start}")
    at(worker, start + 1, f"omp_task_switch task={start}")
    done = work(worker, start + 1, region, planted)
    at(worker, done, f"omp_task_complete task={start}")
    at(worker, done, "omp_task_switch task=0")
    at(rank, call(rank, start, done + 1, '"!$omp taskwait"'), f"enter region={BARRIER}")
    join(rank, times, done + 1)
    return f"main/!$omp parallel/!$omp barrier/{region}"


def fall_asleep(location, time):
    at(location, time, "enter region=pthread_cond_wait")
    at(location, time, PUT)


def hand_over(waker, sleeper, time):
    """One thread signals another, and waits for its next turn. Returns when the other runs."""
    fall_asleep(waker, time)
    at(sleeper, time + 1, GET)
    at(sleeper, time + 1, "leave region=pthread_cond_wait")
    return time + 1


def helped(rank, region, planted):
    helper = rank + (1 << 32)
    start = hand_over(rank, helper, now[rank])
    now[rank] = hand_over(helper, rank, work(helper, start, region, planted))
    return f"help/{region}"


def print_definitions():
    members = " ".join(f"member={r}" for r in RANKS)
    print(f"#group name=world type=comm_locations paradigm=mpi {members}")
    print(f"#group name=all type=comm_group paradigm=mpi {members}")
    for r in RANKS:
        print(f"#group name=only{r} type=comm_group paradigm=mpi member={r}")
    print("#comm name=MPI_COMM_WORLD group=all\n#rma_win name=w comm=MPI_COMM_WORLD")


def main():
    operations = [all_to_all, neighbours, scan, broadcast, gather]
    operations += [nonblocking, halo, exchange, pipeline, fences, epochs]
    ways = [serial] + [locking_team, tasking_team] * (THREADS > 1) + [helped] * HELPERS
    for r in RANKS:
        at(r, 0, "enter region=main")
        mpi(r, "Init")
        if HELPERS:
            at(r + (1 << 32), 0, "enter region=help")
            call(r + (1 << 32), 0, 0, "pthread_mutex_lock", last=[GET])
            fall_asleep(r + (1 << 32), 0)
            now[r] = call(r, now[r], now[r] + 1, "pthread_mutex_lock", last=[GET])
    for step in range(STEPS):
        region, way = f"work{rng.randrange(6)}", rng.choice(ways)
        for r in RANKS:
            planted = (step, r) == (PLANTED_STEP, PLANTED_RANK)
            path = way(r, region, planted)
            if planted:
                print(path, r, file=sys.stderr)
        rng.choice(operations)()
    last = max(now)
    for r in RANKS:
        mpi(r, "Finalize", last)
        at(r, now[r], "leave region=main")
    print_definitions()
    for time, _, location, text in sorted(events):
        print(f"{time / 1e6:.6f} {location} {text}")


main()
