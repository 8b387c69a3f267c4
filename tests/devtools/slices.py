"""slices.py JSON.gz: prints START END NAME in nanoseconds for each slice of a Chrome trace.
slices.py ANCHOR: prints the same for the calls of an OTF2 archive, from otf2-print's listing."""
import collections
import gzip
import json
import re
import subprocess
import sys
from decimal import Decimal

stacks = collections.defaultdict(list)


def from_json(path):
    text = gzip.open(path, "rt").read().rstrip()
    trace = json.loads(text[:-1] + "]" if text.endswith(",") else text, parse_float=Decimal)
    slices, last = [], 0
    for event in trace["traceEvents"] if isinstance(trace, dict) else trace:
        if event.get("ph") in ("X", "i", "B", "E"):
            time, stack = int(Decimal(event["ts"]) * 1000), stacks[event["pid"], event["tid"]]
            end = time + int(Decimal(event.get("dur", 0)) * 1000)
            last = max(last, end)
            if event["ph"] == "B":
                stack.append((time, event["name"]))
            else:
                start, name = stack.pop() if event["ph"] == "E" else (time, event["name"])
                slices.append((start, end, name))
    slices += [(start, last, name) for stack in stacks.values() for start, name in stack]
    shift = min(0, min(slices)[0])
    return [(start - shift, end - shift, name) for start, end, name in slices]


def from_otf2(path):
    listing = subprocess.check_output(["otf2-print", "-Werror", path], text=True)
    pattern = r'^(ENTER|LEAVE) +(\d+) +(\d+) +Region: "(.*)" <\d+>$'
    for kind, location, time, name in re.findall(pattern, listing, re.MULTILINE):
        if kind == "ENTER":
            stacks[location].append((time, name))
        else:
            start, entered = stacks[location].pop()
            assert entered == name
            yield start, time, name


for row in sorted(" ".join(map(str, row)) for row in
                  (from_json if sys.argv[1].endswith(".gz") else from_otf2)(sys.argv[1])):
    print(row)
