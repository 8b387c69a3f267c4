"""Checks the busy and idle time of each GPU in the JSON report of tanalyze, on the standard input,
against a sum over the trace itself: an OTF2 anchor, as otf2-print shows it, a file of Kineto, or
an export of Nsight Systems. For the last, the duration is taken from the report."""
import collections
import decimal
import gzip
import json
import re
import sqlite3
import subprocess
import sys


def from_otf2(anchor):
    def lines(*options):
        return subprocess.check_output(["otf2-print", *options, anchor], text=True).splitlines()

    device_of, work, begun, times = {}, collections.defaultdict(list), {}, []
    for line in lines("-G"):
        if match := re.search(r"Ticks per Seconds: (\d+)", line):
            second = int(match[1])
        if match := re.match(r"LOCATION +(\d+) .*ACCELERATOR_STREAM.*<(\d+)>$", line):
            device_of[match[1]] = match[2]
    for kind, location, time, *_ in (line.split() for line in lines() if re.match(r"\w+ +\d+ +\d", line)):
        times.append(int(time))
        if location in device_of and kind in ("ENTER", "RMA_PUT", "RMA_GET"):
            begun[location] = int(time)
        elif location in device_of and kind in ("LEAVE", "RMA_OP_COMPLETE_BLOCKING"):
            work[device_of[location]].append((begun[location], int(time)))
    return work, max(times) - min(times), second


def from_kineto(path):
    work, times = collections.defaultdict(list), []
    for event in json.load(gzip.open(path), parse_float=decimal.Decimal)["traceEvents"]:
        if event["ph"] != "M":
            times += [event["ts"], event["ts"] + event.get("dur", 0)]
        if event.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset"):
            work[event["pid"]].append(tuple(times[-2:]))
    return work, max(times) - min(times), 10**6


def from_nsight(path):
    work, db = collections.defaultdict(list), sqlite3.connect(path)
    for (table,) in db.execute("select name from sqlite_master").fetchall():
        if re.fullmatch("CUPTI_ACTIVITY_KIND_(KERNEL|MEMCPY|MEMSET)", table):
            for row in db.execute(f"select globalPid, deviceId, start, end from {table}"):
                work[row[:2]].append(row[2:])
    return work, round(report["duration_s"] * 10**9), 10**9


def union(intervals):
    total = reached = 0
    for start, end in sorted(intervals):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total


report = json.load(sys.stdin)
read = {"otf2": from_otf2, "gz": from_kineto, "sqlite": from_nsight}[sys.argv[1].split(".")[-1]]
work, duration, second = read(sys.argv[1])
devices = report["gpus"]["devices"]
assert len(devices) == len(work) > 0, (devices, list(work))
for device, (_, intervals) in zip(devices, sorted(work.items())):
    busy = union(intervals)
    assert abs(device["busy_s"] - float(busy / second)) < 1e-8, (device, busy / second)
    assert abs(device["idle_s"] - float((duration - busy) / second)) < 1e-8, (device, duration / second)
