"""breakdown.py ANCHOR: compares the tables of tinfo with sums over the listing of otf2-print.

It knows what Score-P writes: a fork before each team, tied tasks, and counters that are
read directly before each enter and leave. Times are compared in ticks.
"""
import collections
import json
import re
import subprocess
import sys

SLICES = 7
CLASSES = {"MPI": "MPI", "OPENMP": "OpenMP", "COMPILER": "Application", "USER": "Application"}
anchor = sys.argv[1]


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def table(report, keys):
    return json.loads(output("tinfo", report, "--by", keys, "--json", anchor))


def find(pattern, text):
    return re.search(pattern, text).group(1)


def key_of(row, keys):
    return tuple(row[key if ":" not in key else "slice"] for key in keys.split(","))


names, classes, group_of, creator, world, totals = {}, {}, {}, {}, [], set()
for line in output("otf2-print", "-G", anchor).splitlines():
    kind, number = (line.split() + ["", ""])[:2]
    if kind == "CLOCK_PROPERTIES":
        resolution = int(find(r"Seconds: (\d+)", line))
    elif kind == "REGION":
        names[number] = find(r'Name: "(.*?)" <', line)
        classes[number] = CLASSES.get(find(r'Paradigm: "?(\w+)', line).upper())
    elif kind == "LOCATION":
        group_of[number] = find(r'Group: .*<(\d+)>', line)
    elif kind == "LOCATION_GROUP" and "Creator: UNDEFINED" not in line:
        creator[number] = find(r"Creator: .*<(\d+)>", line)
    elif kind == "GROUP" and re.search(r'COMM_LOCATIONS, Paradigm: "?MPI', line):
        world = re.findall(r"<(\d+)>", line.split("Member")[1])
    elif kind == "METRIC_MEMBER" and "Mode: ACCUMULATED" in line:
        totals.add(find(r'Name: "(.*?)" <', line))

rank_of, thread_of = {}, {}
for rank, master in enumerate(world):
    own = [at for at, group in group_of.items() if creator.get(group, group) == group_of[master]]
    for thread, at in enumerate(sorted(own, key=lambda at: (at != master, int(at)))):
        rank_of[at], thread_of[at] = rank, thread

events = re.findall(r"^([A-Z_]+) +(\d+) +(\d+) *(.*)", output("otf2-print", anchor), re.M)
first, last = (pick(int(event[2]) for event in events) for pick in (min, max))
starts = [first - (first - last) * i // SLICES for i in range(SLICES)] + [last + 1]


def slice_at(time):
    return sum(start <= time for start in starts) - 1


# By (stack of the location, path, location, slice). Stacks and paths are tuples of regions.
sums = collections.defaultdict(collections.Counter)
messages = []
own, tasks = collections.defaultdict(tuple), collections.defaultdict(tuple)
now, base, task_of, forks, readings = {}, {}, {}, {}, {}


def state(at):
    stack = own[at] + tasks[at, task_of.get(at)]
    return stack, base.get(at, ()) + stack, at


for kind, at, time, rest in events:
    time, running = int(time), state(at)
    for i in range(slice_at(now.get(at, time)), slice_at(time) + 1) if running[0] else ():
        sums[running + (i,)]["exclusive_s"] += min(time, starts[i + 1]) - max(now[at], starts[i])
    now[at] = time
    frames, index = (tasks, (at, task_of[at])) if task_of.get(at) else (own, at)
    if kind == "ENTER":
        frames[index] += (find(r"<(\d+)>$", rest),)
        sums[state(at) + (slice_at(time),)]["calls"] += 1
    elif kind == "LEAVE" and find(r"<(\d+)>$", rest) in frames[index]:
        frames[index] = frames[index][:-1 - frames[index][::-1].index(find(r"<(\d+)>$", rest))]
    elif kind == "THREAD_TASK_SWITCH":
        task_of[at] = None if rest.endswith("Number: 0") else rest
    elif kind == "THREAD_TASK_COMPLETE":
        task_of[at] = None
    elif kind == "THREAD_FORK":
        forks[rank_of[at]] = running[1]
    elif kind == "THREAD_TEAM_BEGIN" and not running[0]:
        base[at] = forks[rank_of[at]]
    elif kind == "METRIC":
        for name, value in re.findall(r'\("(.*?)" <\d+>; \w+; (\d+)\)', rest):
            if name in totals and running[0] and (at, name) in readings:
                sums[running + (slice_at(time),)][name] += int(value) - readings[at, name]
            readings[at, name] = int(value)
    elif kind in ("MPI_SEND", "MPI_ISEND"):
        size = int(find(r"Length: (\d+)", rest))
        name, comm = re.search(r'Communicator: "(.*?)" <(\d+)>', rest).groups()
        messages.append({"sender": rank_of[at], "receiver": rank_of[find(r"<(\d+)>\)", rest)],
                         "comm": name or "#" + comm, "tag": int(find(r"Tag: (\d+)", rest)),
                         "size": 1 << size.bit_length() >> 1, "slice": slice_at(time),
                         "bytes": size})


def describe(path, at, part):
    return {"region": names[path[-1]], "class": classes[path[-1]], "rank": rank_of[at],
            "path": "/".join(names[region] for region in path), "thread": thread_of[at],
            "slice": part}


def check_profile(keys):
    want = collections.defaultdict(collections.Counter)
    by_rank = collections.defaultdict(collections.Counter)
    for (stack, path, at, part), figures in sums.items():
        key = key_of(describe(path, at, part), keys)
        want[key].update(figures)
        by_rank[key][rank_of[at]] += figures["exclusive_s"]
        callers = path if "path" in keys else stack
        for outer in {key_of(describe(callers[:i + 1], at, part), keys) for i in range(len(callers))}:
            want[outer]["inclusive_s"] += figures["exclusive_s"]
    rows = {key_of(row, keys): row for row in table("--profile", keys)}
    assert set(rows) == {key for key in want if +want[key]}, keys
    ranks = sorted({rank_of[cell[2]] for cell in sums})
    for key, row in rows.items():
        figures = {name: want[key][name] for name in ("calls", "inclusive_s", "exclusive_s")}
        if "time" not in keys:
            figures.update((name, want[key][name]) for name in totals)
        if "rank" not in keys:
            times = [by_rank[key][rank] for rank in ranks]
            figures.update(min_s=min(times), max_s=max(times))
            assert abs(row["mean_s"] * resolution - sum(times) / len(times)) < 0.1, (keys, row)
            assert times[ranks.index(row["slowest_rank"])] == max(times), (keys, row)
        for name, value in figures.items():
            got = round(row[name] * resolution) if name.endswith("_s") else row[name]
            assert got == value, (keys, name, value, row)
    for name in totals:
        assert sum(row[name] for row in rows.values()) == sum(s[name] for s in sums.values()), keys


def check_messages(keys):
    want = collections.defaultdict(lambda: [0, 0])
    for message in messages:
        want[key_of(message, keys)][0] += 1
        want[key_of(message, keys)][1] += message["bytes"]
    got = {key_of(row, keys): [row["messages"], row["bytes"]] for row in table("--messages", keys)}
    assert got == want, keys


totals &= {name for _, name in readings}
time = "time:%d" % SLICES
groupings = ["region", "path", "rank", "thread", time, "path,rank,thread," + time, "region," + time]
if all(classes[cell[0][-1]] for cell in sums):
    groupings += ["class", "class,rank," + time]
for grouping in groupings:
    check_profile(grouping)
for grouping in ["sender,receiver", "comm,tag", "size," + time]:
    check_messages(grouping)
print(len(groupings), "groupings,", len(totals), "counters,", len(messages), "messages")
