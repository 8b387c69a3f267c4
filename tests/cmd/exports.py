"""Judges exports with other projects' readers: libotf2 reads the archive, and pandas, pj_dump and
json read what tconv makes of it.

exports.py ANCHOR...: exits with an error unless calls, messages and metrics all agree.
"""
import collections
import io
import json
import re
import subprocess
import sys

import otf2
import pandas


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def export(anchor, *options):
    return output("tconv", "-q", anchor, "-t", *options)


class Trace:
    """Rebuilds calls and messages from events. Times are nanoseconds."""

    def __init__(self):
        self.calls, self.paths, self.metrics = [], [], []
        self.folded = collections.Counter()
        self.stacks = collections.defaultdict(list)
        self.bases = {}  # the path at the fork, for a worker
        self.sends = collections.defaultdict(list)
        self.receives = collections.defaultdict(list)

    def enter(self, place, time, name):
        self.stacks[place].append([name, time, 0])

    def path(self, place):
        return self.bases.get(place, ()) + tuple(frame[0] for frame in self.stacks[place])

    def leave(self, place, time):
        stack, path = self.stacks[place], self.path(place)
        name, start, in_children = stack.pop()
        self.calls.append((place, len(stack), name, start, time, time - start - in_children))
        self.paths.append((place, path[-len(stack) - 1:], start))  # on its own location
        self.folded[path] += time - start - in_children
        if stack:
            stack[-1][2] += time - start

    def messages(self):
        """MPI matches receives in the order of their posting."""
        return [
            (*channel[:3], size, sent, received)
            for channel, sends in self.sends.items()
            for (sent, size), (_, received) in zip(sends, sorted(self.receives[channel]))
        ]


def peer_of(location, comm, rank):
    return location if comm.group.group_type == otf2.GroupType.COMM_SELF else comm.location(rank)


def read_archive(anchor):
    trace, posted, forks = Trace(), {}, {}
    with otf2.reader.open(anchor) as reader:
        clock = reader.definitions.clock_properties
        for location, event in reader.events:
            kind, place = type(event).__name__, location._ref
            time = (event.time - clock.global_offset) * 1e9 / clock.timer_resolution
            if kind == "Enter":
                trace.enter(place, time, event.region.name)
            elif kind == "Leave":
                trace.leave(place, time)
            elif kind == "ThreadFork":
                forks[location.group] = trace.path(place)
            elif kind == "ThreadTeamBegin" and not trace.stacks[place]:
                trace.bases[place] = forks[location.group]
            elif kind == "Metric":
                members = getattr(event.metric, "metric_class", event.metric).members
                trace.metrics += [(place, m.name, time, float(v))
                                  for m, v in zip(members, event.values)]
            elif kind == "MpiIrecvRequest":
                posted[location.group, event.request_id] = time
            elif kind in ("MpiSend", "MpiIsend"):
                peer = peer_of(location, event.communicator, event.receiver)
                channel = (location.group._ref, peer.group._ref, event.msg_tag, event.communicator)
                trace.sends[channel].append((time, event.msg_length))
            elif kind in ("MpiRecv", "MpiIrecv"):
                peer = peer_of(location, event.communicator, event.sender)
                channel = (peer.group._ref, location.group._ref, event.msg_tag, event.communicator)
                order = posted[location.group, event.request_id] if kind == "MpiIrecv" else time
                trace.receives[channel].append((order, time))
    return trace


def read_jsonl(text):
    """Also gives the location for each process and thread."""
    trace, posted, places = Trace(), {}, {}
    for e in map(json.loads, text.splitlines()):
        kind, place, time = e["kind"], e["location"], e["time"] * 1e9
        places[e["process"], e["thread"]] = place
        if kind == "enter":
            trace.enter(place, time, e["region"])
        elif kind == "leave":
            trace.leave(place, time)
        elif kind == "metric":
            trace.metrics += [(place, name, time, float(v)) for name, v in e["values"].items()]
        elif kind == "mpi_irecv_request":
            posted[e["process"], e["request"]] = time
        elif kind in ("mpi_send", "mpi_isend"):
            channel = (e["process"], e["receiver_process"], e["tag"], e["comm_id"])
            trace.sends[channel].append((time, e["bytes"]))
        elif kind in ("mpi_recv", "mpi_irecv"):
            channel = (e["sender_process"], e["process"], e["tag"], e["comm_id"])
            order = posted[e["process"], e["request"]] if kind == "mpi_irecv" else time
            trace.receives[channel].append((order, time))
    return trace, places


def same(what, got, want):
    """Compares rows in any order. Where `want` has a float, rounding may change it by 1.5."""
    got, want = sorted(got), sorted(want)
    assert len(got) == len(want), f"{what}: {len(got)} rows, not {len(want)}"
    for g, w in zip(got, want):
        assert len(g) == len(w) and all(
            abs(a - b) <= 1.5 if isinstance(b, float) else a == b for a, b in zip(g, w)
        ), f"{what}: {g} is not {w}"


def check_paths(calls, want):
    by_number, paths = {call[:2]: call for call in calls}, []
    assert len(by_number) == len(calls)
    for place, number, parent, path, name, depth, start, duration in calls:
        steps = re.findall(r"(?:\\.|[^\\/])+", path)
        paths.append((place, start, tuple(re.sub(r"\\(.)", r"\1", step) for step in steps)))
        assert pandas.isna(parent) == (depth == 0)
        if depth:
            above = by_number[place, parent]
            assert parent < number and above[3] == "/".join(steps[:-1])
            assert above[6] <= start and start + duration <= above[6] + above[7]
    same("paths", [(place, path, start) for place, start, path in paths], want.paths)


def check_csv(anchor, want, places):
    def table(name, *columns):
        frame = pandas.read_csv(io.BytesIO(export(anchor, "csv", "--table", name)))
        return list(zip(*(frame[column] for column in columns)))

    events = Trace()
    for time, kind, name, thread, process in table(
            "events", "Timestamp (ns)", "Event Type", "Name", "Thread", "Process"):
        if kind == "Enter":
            events.enter(places[process, thread], time, name)
        elif kind == "Leave":
            events.leave(places[process, thread], time)
    same("events", [c[:5] for c in events.calls], [c[:5] for c in want.calls])
    calls = table("calls", "Location", "Depth", "Name", "Start (ns)", "Duration (ns)",
                  "Exclusive (ns)")
    same("calls", [(*c[:4], c[3] + c[4], c[5]) for c in calls], want.calls)
    check_paths(table("calls", "Location", "Call", "Parent", "Path", "Name", "Depth", "Start (ns)",
                      "Duration (ns)"), want)
    same("messages", table("messages", "Sender", "Receiver", "Tag", "Bytes", "Sent (ns)",
                           "Received (ns)"), want.messages())
    same("metrics", table("metrics", "Location", "Name", "Timestamp (ns)", "Value"), want.metrics)


def check_paje(anchor, want, places):
    def thread(container):
        return tuple(map(int, container.split()[0].split(".")))

    states, links = [], []
    for line in output("pj_dump", "-l", "10", input=export(anchor, "paje")).decode().splitlines():
        f = line.split(", ")
        if f[0] == "State":
            states.append((places[thread(f[1])], int(float(f[6])), ", ".join(f[7:]),
                           float(f[3]) * 1e9, float(f[4]) * 1e9))
        elif f[0] == "Link" and f[2] == "Message":
            links.append((thread(f[7])[0], thread(f[8])[0], int(f[6]),
                          float(f[3]) * 1e9, float(f[4]) * 1e9))
    same("states", states, [c[:5] for c in want.calls])
    same("links", links, [m[:2] + m[3:] for m in want.messages()])


def check_folded(anchor, want):
    lines = [line.rsplit(" ", 1) for line in export(anchor, "folded").decode().splitlines()]
    same("stacks", [(tuple(path.split(";")), int(time)) for path, time in lines],
         [item for item in want.folded.items() if item[1] >= 0.5])


def check(anchor):
    want = read_archive(anchor)
    got, places = read_jsonl(export(anchor, "jsonl"))
    same("jsonl calls", [c[:5] for c in got.calls], [c[:5] for c in want.calls])
    same("jsonl messages", got.messages(), want.messages())
    same("jsonl metrics", got.metrics, want.metrics)
    check_csv(anchor, want, places)
    check_paje(anchor, want, places)
    check_folded(anchor, want)
    print(len(want.calls), "calls,", len(want.messages()), "messages,", len(want.metrics), "values")


for argument in sys.argv[1:]:
    check(argument)
