"""Judges and makes Perfetto traces, and knows nothing of tracekit.

perfetto.py sums FILE   each name's slices and nanoseconds, and each counter's values
perfetto.py check FILE  asserts the rules for a writer, and lists slices, instants and arrows
perfetto.py make NAME   writes one of the traces at the end of this file
"""
import codecs
import collections
import struct
import subprocess
import sys
import zlib


class Fixed(bytes):
    """A field of 4 or 8 bytes."""


def varint(n):
    n &= 2**64 - 1
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def encode(*fields):
    """Takes numbers of fields and values in turn. A list is a message."""
    out = b""
    for number, value in zip(fields[::2], fields[1::2]):
        if isinstance(value, float):
            value = Fixed(struct.pack("<d", value))
        if isinstance(value, int):
            out += varint(number << 3) + varint(value)
        elif isinstance(value, Fixed):
            out += varint(number << 3 | (1 if len(value) == 8 else 5)) + value
        else:
            value = as_bytes(value)
            out += varint(number << 3 | 2) + varint(len(value)) + value
    return out


def as_bytes(value):
    return encode(*value) if isinstance(value, list) else value.encode() if isinstance(value, str) else value


def decode(path):
    """The packets by protoc. It shows a string as a message if it can, which text() undoes."""
    with open(path, "rb") as file:
        listing = subprocess.run(["protoc", "--decode_raw"], stdin=file, stdout=subprocess.PIPE, check=True)
    stack = [[]]
    for line in listing.stdout.splitlines():
        number, _, value = line.strip().partition(b" ")
        if number == b"}":
            stack.pop()
            continue
        if value == b"{":
            value = []
        elif value.startswith(b'"'):
            value = codecs.escape_decode(value[1:-1])[0]
        elif value.startswith(b"0x"):
            value = Fixed(bytes.fromhex(value[2:].decode())[::-1])
        else:
            value = int(value)
        stack[-1] += [int(number.rstrip(b":")), value]
        if isinstance(value, list):
            stack.append(value)
    assert set(stack[0][::2]) == {1}
    return stack[0][1::2]


def every(message, number):
    return [value for key, value in zip(message[::2], message[1::2]) if key == number]


def get(message, number, otherwise=None):
    return (every(message, number) or [otherwise])[-1]


def text(value):
    return as_bytes(value).decode()


Event = collections.namedtuple("Event", "time track type name fields arguments")


def read(path, strict):
    """The descriptors by uuid, and the events in the order in which Perfetto takes them."""
    tracks, sequences, events = {}, collections.defaultdict(dict), []
    for packet in decode(path):
        state, flags = sequences[get(packet, 10)], get(packet, 13, 0)
        if flags & 1:
            state.clear()
            state["defaults"] = get(packet, 59, [])
        for clock in every(get(packet, 6, []), 1):
            if get(clock, 1) == 64:
                assert get(clock, 3) == 1
                state["now"] = [get(c, 2) for c in every(get(packet, 6), 1) if get(c, 1) == 6][0]
        for table in 1, 2, 3:
            for entry in every(get(packet, 12, []), table):
                assert not strict or get(entry, 1) and (table, get(entry, 1)) not in state and text(get(entry, 2))
                state[table, get(entry, 1)] = get(entry, 2)
        if track := get(packet, 60):
            assert not strict or get(track, 1) not in tracks and get(track, 5, 0) in {0, *tracks}
            tracks.setdefault(get(track, 1), track)
        time, defaults, event = get(packet, 8), state.get("defaults", []), get(packet, 11)
        if time is not None and get(packet, 58, get(defaults, 58, 6)) == 64:
            time = state["now"] = state["now"] + time
        if event is None:
            continue
        track = get(event, 11, get(get(defaults, 11, []), 11))
        name = state[2, get(event, 10)] if get(event, 10) else get(event, 23, b"")
        assert all((1, category) in state for category in every(event, 3))
        arguments = [(state[3, get(a, 1)] if get(a, 1) else a[1], a[-1]) for a in every(event, 4)]
        assert not strict or get(packet, 10) and track in tracks and flags == (2 if defaults else 0)
        events.append(Event(time, track, get(event, 9), text(name), event, arguments))
    return tracks, sorted(events, key=lambda event: event.time)


def slices(events):
    stacks = collections.defaultdict(list)
    for event in events:
        if event.type == 1:
            stacks[event.track].append(event)
            assert len(stacks[event.track]) <= 512
        elif event.type in (2, 3):
            yield stacks[event.track].pop() if event.type == 2 else event, event
    assert not any(stacks.values())


def track_name(track):
    return text(get(track, 2, get(track, 10, get(get(track, 4, []), 5, b""))))


def sums(path):
    tracks, events = read(path, strict=False)
    times = collections.defaultdict(list)
    for begin, end in slices(events):
        times[begin.name].append(end.time - begin.time)
    for name, lengths in times.items():
        print(f"{name}|{len(lengths)}|{sum(lengths)}")
    counters = collections.Counter(track_name(tracks[e.track]) or "counter" for e in events if e.type == 4)
    for name, count in counters.items():
        print(f"{name}|{count}")


def show(value):
    return struct.unpack("<d", value)[0] if isinstance(value, Fixed) else value if isinstance(value, int) else text(value)


def check(path):
    tracks, events = read(path, strict=True)
    pids = [get(get(track, 3), 1) for track in tracks.values() if get(track, 3)]
    threads = [get(track, 4) for track in tracks.values() if get(track, 4)]
    assert pids == list(range(1, len(pids) + 1)) and get(tracks[0], 19) == get(tracks[0], 20) == 1
    assert all(get(thread, 1) in pids and get(thread, 2) > 0 for thread in threads)
    assert len({get(thread, 2) for thread in threads}) == len(threads)
    for begin, end in slices(events):
        arguments = begin.arguments + (end.arguments if end is not begin else [])
        print("slice" if begin.type == 1 else "instant", begin.track, begin.time, end.time, begin.name,
              *(f"{text(key)}={show(value)}" for key, value in arguments))
    flows = {}
    for event in events:
        assert (event.type == 4) == (get(tracks[event.track], 8) is not None)
        if event.type == 4:
            print("counter", event.time, track_name(tracks[event.track]), show(get(event.fields, 30, get(event.fields, 44))))
        for flow in every(event.fields, 47) + every(event.fields, 48):
            assert event.type == 3 and len(flow) == 8
            assert flow in flows or flow in every(event.fields, 47)
            if flow in flows:
                print("arrow", flows[flow].track, flows[flow].time, event.track, event.time, event.name)
            flows[flow] = event
        for flow in every(event.fields, 48):
            del flows[flow]


def flow(n):
    return Fixed(struct.pack("<Q", n))


def event(time, kind, track, *more, sequence=1, packet=()):
    return [8, time, 10, sequence, *packet, 11, [9, kind, *([11, track] if track else []), *more]]


def span(start, end, track, name, *more):
    return [event(start, 1, track, 23, name, *more), event(end, 2, track)]


def trace(*packets):
    return b"".join(encode(1, packet) for packet in packets)


THREAD = [[60, [1, 1, 3, [1, 40, 6, "app"]]], [60, [1, 2, 5, 1, 4, [1, 40, 2, 40, 5, "main"]]]]


def clocks():
    """The trace's clock is 6, and 3 is 500 ns behind it. Sequence 2 steps in microseconds."""
    start = [10, 2, 13, 1, 59, [58, 64, 11, [11, 2]], 6, [1, [1, 3, 2, 1500], 1, [1, 64, 2, 9, 3, 1, 4, 1000]]]
    step = {"sequence": 2, "packet": [13, 2]}
    return trace(
        [10, 1, 6, [2, 6, 1, [1, 6, 2, 1000], 1, [1, 3, 2, 500], 1, [1, 1, 2, 17 * 10**17]]],
        start + [12, [2, [1, 1, 2, "stepped"]]], event(1, 1, 0, 10, 1, **step), [8, 2, 10, 2], event(3, 2, 0, **step),
        event(1000, 3, 2, 23, "early", packet=[58, 3]), event(1, 3, 2, 23, "no clock", packet=[58, 65]),
        [10, 2, 42, 1], event(1, 3, 0, 10, 1, **step), start, event(7, 3, 0, 10, 1, **step),
        event(9500, 2, 2), event(9600, 1, 2, 23, "open"), event(9900, 3, 2, 23, "last"),
        [8, 1, 10, 1, 11, [6, [2, 66]]], [10, 1, 1, [1, 0]], *THREAD)


def annotations():
    nested = [10, "nested", 11, [10, 'a"', 12, [4, -1], 12, [11, [10, "b", 2, 0]]], 11, [10, "c", 6, "d"]]
    deep = [3, 1]
    for _ in range(70):
        deep = [12, deep]
    return trace(
        *THREAD, [60, [1, 3, 5, 1, 2, "queue"]], [10, 1, 12, [29, [1, 5, 2, "kept"], 1, [1, 1, 2, "x"], 1, [1, 2, 2, "y"]]],
        *span(0, 10, 2, "f", 3, b"\1\2", 4, [10, "on", 2, 1], 4, [10, "n", 4, -2], 4, [10, "r", 5, 0.5],
              4, [10, "s", 17, 5], 4, nested, 4, [10, "deep", *deep], 47, bytes(flow(8) + flow(9))),
        *span(20, 30, 3, "g", 48, flow(8), 33, [2, "g.c", 4, 7]))


def flows():
    """The file's order is not that of time, and the id is used again after its end."""
    return trace(*THREAD, *(event(time, 3, 2, 23, "f", field, flow(7))
                            for time, field in [(1, 47), (3, 47), (0, 47), (2, 48), (4, 48)]))


def counters():
    return trace(
        *THREAD, [60, [1, 3, 5, 2, 8, [1, 1, 4, 1000, 5, 1]]], [60, [1, 4, 5, 1, 2, "load", 8, [6, "%"]]],
        [10, 1, 13, 1, 59, [11, [31, 3]]], event(0, 1, 2, 23, "f", 12, 2), event(10, 2, 2, 12, 3),
        event(5, 4, 4, 44, 1.5), event(2, 4, 4, 30, 7))


def compressed():
    zstd = subprocess.run(["zstd", "-q"], input=trace(*span(20, 30, 2, "g")), stdout=subprocess.PIPE, check=True)
    return trace([50, zlib.compress(trace(*THREAD, *span(0, 10, 2, "f")))], [133, zstd.stdout])


def amd():
    """As rocprofv3 has it: the copies from two GPUs to the host share a track."""
    packets = [*THREAD, [60, [1, 3, 5, 1, 2, "COMPUTE"]], [60, [1, 4, 5, 1, 2, "COPY"]]]
    packets += span(0, 100, 2, "hipLaunchKernel", 22, "hip_api", 47, flow(1))
    packets += span(100, 9000, 2, "hipDeviceSynchronize", 22, "hip_api", 47, flow(2))
    packets += span(500, 8900, 3, "k", 22, "kernel_dispatch", 47, flow(1), 4, [10, "agent", 4, 1])
    for agent in 1, 2:
        time, copy = 8000 + 1000 * agent, flow(2 + agent)
        packets += span(time, time + 900, 2, "hipMemcpy", 22, "hip_api", 47, copy)
        packets += span(time + 100, time + 800, 4, "MEMORY_COPY_DEVICE_TO_HOST", 22, "memory_copy", 47, copy,
                        4, [10, "dst_agent", 4, 0], 4, [10, "src_agent", 4, agent])
    return trace(*packets)


def bomb():
    return trace(*THREAD, [50, zlib.compress(bytes(2**26 + 1), 1)])


if sys.argv[1] == "make":
    sys.stdout.buffer.write(globals()[sys.argv[2]]())
else:
    {"sums": sums, "check": check}[sys.argv[1]](sys.argv[2])
