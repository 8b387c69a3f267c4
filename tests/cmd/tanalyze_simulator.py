"""Writes the trace of a random MPI and OpenMP program in which one call takes a second too long.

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
PLANTED_STEP, PLANTED_RANK = rng.randrange(STEPS), rng.randrange(N)
PARALLEL = '"!$omp parallel"'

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


def work(location, enter, region, planted):
    return call(location, enter, enter + rng.randint(100, 130) + 10**6 * planted, region)


def team(rank, region, slow_thread):
    """Each thread works, takes a lock, and meets the others at a barrier."""
    threads = [rank + (t << 32) for t in range(THREADS)]
    at(rank, now[rank], f"thread_fork model=openmp threads={THREADS}")
    times, free = {}, 0
    for t, location in enumerate(threads):
        at(location, now[rank] + 1 + t, f"enter region={PARALLEL}")
        times[location] = work(location, now[rank] + 1 + t, region, t == slow_thread)
    for location in sorted(threads, key=times.get):
        got = max(times[location], free) + 1
        call(location, times[location], got, "omp_set_lock", last=["omp_acquire_lock lock=1"])
        free = call(location, got, got + 20, "update")
        times[location] = call(location, free, free, "omp_unset_lock", ["omp_release_lock lock=1"])
    for location in threads:
        call(location, times[location], free + 1, '"!$omp barrier"')
        at(location, free + 2, f"leave region={PARALLEL}")
    now[rank] = free + 3
    at(rank, now[rank], "thread_join model=openmp")


def main():
    operations = [all_to_all, neighbours, scan, broadcast, gather]
    operations += [nonblocking, halo, exchange, pipeline]
    for r in RANKS:
        at(r, 0, "enter region=main")
        mpi(r, "Init")
    for step in range(STEPS):
        region, parallel = f"work{rng.randrange(6)}", THREADS > 1 and rng.random() < 0.4
        for r in RANKS:
            planted = (step, r) == (PLANTED_STEP, PLANTED_RANK)
            if parallel:
                team(r, region, rng.randrange(THREADS) if planted else None)
            else:
                now[r] = work(r, now[r], region, planted)
            if planted:
                print(f"main/{'!$omp parallel/' * parallel}{region} {r}", file=sys.stderr)
        rng.choice(operations)()
    last = max(now)
    for r in RANKS:
        mpi(r, "Finalize", last)
        at(r, now[r], "leave region=main")
    for name in "omp_set_lock", "omp_unset_lock":
        print(f"#region name={name} paradigm=openmp")
    for time, _, location, text in sorted(events):
        print(f"{time / 1e6:.6f} {location} {text}")


main()
