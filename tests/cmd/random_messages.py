#!/usr/bin/env python3
"""random_messages.py SEED TRACE PAIRS: draws a program that is hard to match.

TRACE gets it as text. It has requests that stay open for long or are cancelled, wildcard receives,
backlogs, many tags, and many events at one instant. PAIRS gets the rows of the messages table, as
a naive matcher finds them. Each send has a length of its own, and each receive that of its send.
"""
import random
import sys
from collections import defaultdict
from dataclasses import dataclass

RANKS, THREADS, MESSAGES, LENGTH = 3, 2, 12000, 1000000


@dataclass
class End:
    sends: bool
    rank: int
    peer: int
    tag: int
    posted: int
    completed: int
    blocking: bool
    cancelled: bool = False
    length: int = 0
    threads: tuple[int, int] = (0, 0)


def draw_end(sends: bool, rank: int, peer: int, tag: int, time: int, step: int) -> End:
    delay = random.randrange(LENGTH if random.random() < 0.02 else 3000)
    blocking = random.random() < 0.5
    posted = time // step * step
    end = End(sends, rank, peer, tag, posted, posted + (0 if blocking else delay // step * step), blocking)
    end.threads = (random.randrange(THREADS), random.randrange(THREADS))
    if blocking or end.completed == posted:
        end.threads = (end.threads[0], end.threads[0])
    return end


def draw_ends(seed: int) -> list[End]:
    tags = MESSAGES if seed & 1 else 2
    backlog = LENGTH if seed & 2 else 0
    step = LENGTH // 4 if seed & 4 else 1
    ends = []
    for _ in range(MESSAGES):
        sender, receiver = random.sample(range(RANKS), 2)
        tag, time = random.randrange(tags), random.randrange(LENGTH)
        ends.append(draw_end(True, sender, receiver, tag, time, step))
        ends.append(draw_end(False, receiver, sender, tag, time + backlog + random.randrange(2000), step))
        if random.random() < 0.1:
            extra = draw_end(random.random() < 0.5, sender, receiver, tag, time, step)
            extra.blocking, extra.cancelled = False, True
            ends.append(extra)
    return sorted(ends, key=lambda end: (end.posted, end.threads[0]))


def match(ends: list[End]) -> list[tuple[End, End]]:
    """The n-th send on a channel goes with the n-th receive, both in order of posting."""
    sends, receives = defaultdict(list), defaultdict(list)
    for end in ends:
        if end.sends and not end.cancelled:
            sends[end.rank, end.peer, end.tag].append(end)
        elif not end.cancelled:
            receives[end.peer, end.rank, end.tag].append(end)
    return [pair for channel in sends for pair in zip(sends[channel], receives[channel], strict=True)]


def calls_of(end: End, request: int) -> list[tuple[int, int, str, str]]:
    envelope = f"{'receiver' if end.sends else 'sender'}={end.peer} tag={end.tag} bytes={end.length}"
    name = "send" if end.sends else "recv"
    if end.blocking:
        return [(end.posted, end.threads[0], f"MPI_{name.title()}", f"mpi_{name} {envelope}")]
    first = f"mpi_isend {envelope}" if end.sends else "mpi_irecv_request"
    last = "mpi_isend_complete" if end.sends else f"mpi_irecv {envelope}"
    last = "mpi_request_cancelled" if end.cancelled else last
    return [
        (end.posted, end.threads[0], f"MPI_I{name}", f"{first} request={request}"),
        (end.completed, end.threads[1], "MPI_Wait", f"{last} request={request}"),
    ]


def header() -> list[str]:
    ranks = " ".join(f"member={rank}" for rank in range(RANKS))
    return [
        "#tracekit 1",
        "#clock resolution=1000000000 offset=0",
        *(f"#location_group id={rank} name=P{rank} type=process" for rank in range(RANKS)),
        *(f"#location id={i} name=T{i} type=cpu_thread group=P{i % RANKS}" for i in range(RANKS * THREADS)),
        "#region name=main",
        *(f"#region name=MPI_{name} paradigm=mpi" for name in ("Send", "Recv", "Isend", "Irecv", "Wait")),
        f"#group id=0 name=all type=comm_locations paradigm=mpi {ranks}",
        f"#group id=1 name=world type=comm_group paradigm=mpi {ranks}",
        "#comm id=0 name=MPI_COMM_WORLD group=world",
        f"#events order=time unit=ticks locations=0-{RANKS * THREADS - 1}",
    ]


def write_trace(ends: list[End], path: str) -> None:
    """A call begins when the one before it on its thread ends, so receivers wait. At one instant,
    the highest location comes first."""
    calls = [
        (time, thread * RANKS + end.rank, name, event)
        for request, end in enumerate(ends)
        for time, thread, name, event in calls_of(end, request)
    ]
    free = [0] * (RANKS * THREADS)
    events = [(0, location, "enter main") for location in range(len(free))]
    for time, location, name, event in sorted(calls, key=lambda call: call[0]):
        events += [(free[location], location, f"enter {name}"), (time, location, event)]
        events.append((time, location, f"leave {name}"))
        free[location] = time
    events += [(4 * LENGTH, location, "leave main") for location in range(len(free))]
    with open(path, "w", encoding="ascii") as out:
        print(*header(), sep="\n", file=out)
        for event in sorted(events, key=lambda event: (event[0], -event[1])):
            print(*event, file=out)
        print("#eof", file=out)


def main() -> None:
    seed = int(sys.argv[1])
    random.seed(seed)
    ends = draw_ends(seed)
    with open(sys.argv[3], "w", encoding="ascii") as out:
        for length, (send, receive) in enumerate(match(ends), 1):
            send.length = receive.length = length
            row = [send.posted, receive.completed, send.rank, receive.rank, send.tag, length]
            print(*row, "MPI_COMM_WORLD", send.threads[0], receive.threads[1], sep=",", file=out)
    write_trace(ends, sys.argv[2])


main()
