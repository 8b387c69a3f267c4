"""A simulated MPI run whose clocks disagree, and the judge of its correction.

clocks.py run PATTERN SEED     prints the run as its clocks record it
clocks.py judge PATTERN SEED   reads the corrected run as text without a header, and prints the
                               largest error of a time in least latencies, and the percentage of
                               the calls over 100 us whose length is right within 1%

PATTERN has any of the words halo, ring, allreduce and bcast for what the ranks do in each step,
wander for clocks whose drift changes, and coarse for clocks that tick every 10 us.
"""

import math
import random
import sys

RANKS, STEPS, LATENCY = 12, 150, 5000  # times are nanoseconds


class Run:
    def __init__(self, pattern, seed):
        self.random = random.Random(seed)
        self.now = [10**9] * RANKS
        self.events = [[] for _ in range(RANKS)]
        for _ in range(STEPS):
            self.compute()
            if "halo" in pattern:
                self.exchange([1, -1], False)
            if "ring" in pattern:
                self.exchange([1], True)
            for op in ("allreduce", "bcast"):
                if op in pattern:
                    self.collective(op)

    def add(self, rank, after, text):
        self.now[rank] += after
        self.events[rank].append((self.now[rank], text))

    def latency(self):
        return LATENCY + int(self.random.expovariate(1 / LATENCY))

    def compute(self):
        for rank in range(RANKS):
            for _ in range(3):
                self.add(rank, 300, "enter\tregion=solve")
                self.add(rank, int(10 ** self.random.uniform(4.5, 6.7)), "leave\tregion=solve")

    def exchange(self, distances, around):
        arrivals = [[] for _ in range(RANKS)]
        for rank in range(RANKS):
            self.add(rank, 300, "enter\tregion=MPI_Sendrecv")
            for peer in [(rank + d) % RANKS if around else rank + d for d in distances]:
                if 0 <= peer < RANKS:
                    self.add(rank, 200, f"mpi_send\treceiver={peer}\tbytes=8")
                    arrivals[peer].append((self.now[rank] + self.latency(), rank))
        for rank in range(RANKS):
            for time, peer in sorted(arrivals[rank]):
                self.add(rank, max(time - self.now[rank], 200), f"mpi_recv\tsender={peer}\tbytes=8")
            self.add(rank, 200, "leave\tregion=MPI_Sendrecv")

    def collective(self, op):
        for rank in range(RANKS):
            self.add(rank, 300, f"enter\tregion=MPI_{op.title()}")
            self.add(rank, 100, "mpi_collective_begin")
        ready, root = (self.now[0], "\troot=0") if op == "bcast" else (max(self.now), "")
        for rank in range(RANKS):
            end = f"mpi_collective_end\top={op}{root}\tsent=8\treceived=8"
            self.add(rank, max(ready + self.latency() - self.now[rank], 200), end)
            self.add(rank, 100, f"leave\tregion=MPI_{op.title()}")


def record(run, pattern):
    """Rank 0 has the true clock. The others are up to 50 ms and 100 ppm off."""
    tick = 10000 if "coarse" in pattern else 1
    for rank, events in enumerate(run.events):
        offset, drift, wander = (run.random.uniform(-x, x) * (rank > 0) for x in (5e7, 1e-4, 3e4))
        for time, text in events:
            time += offset + drift * time + ("wander" in pattern) * wander * math.sin(time / 2e8)
            print(f"{time // tick * tick / 1e9:.9f}\t{rank}\t{text}")


def judge(run):
    times = [[] for _ in range(RANKS)]
    for line in sys.stdin:
        seconds, rank = line.split("\t")[:2]
        times[int(rank)].append(round(float(seconds) * 1e9))
    zero = times[0][0] - run.events[0][0][0]
    worst, calls = 0, []
    for got, events in zip(times, run.events):
        assert len(got) == len(events)
        for time, (true, text) in zip(got, events):
            worst = max(worst, abs(time - zero - true))
            if text.startswith("enter"):
                entered = time, true
            elif text.startswith("leave") and true - entered[1] > 100000:
                calls.append(abs((time - entered[0]) / (true - entered[1]) - 1) <= 0.01)
    print(f"{worst / LATENCY:.2f} {100 * sum(calls) / len(calls):.2f}")


if __name__ == "__main__":
    job, words, number = sys.argv[1:]
    simulated = Run(words, int(number))
    if job == "run":
        record(simulated, words)
    else:
        judge(simulated)
