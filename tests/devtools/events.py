"""events.py JSON: prints what a Chrome trace holds, a line each and sorted, in a form that does not
depend on how the file spells it. A begin and its end are one slice, and times count from the
file's zero, or from its first event if that is earlier. With -t, slices have no thread."""
import collections
import gzip
import json
import sys
from decimal import Decimal


def load(path):
    text = (gzip.open if path.endswith(".gz") else open)(path, "rt").read().rstrip()
    trace = json.loads(text[:-1] + "]" if text.endswith(",") else text, parse_float=Decimal,
                       parse_constant=sys.exit)
    return trace if isinstance(trace, dict) else {"traceEvents": trace}


def timed(events):
    """Sets "ts" and "dur" in nanoseconds, and makes ids strings."""
    for event in events:
        event.update({key: str(event[key]) for key in ("pid", "tid") if key in event})
        event.update({key: Decimal(event[key]) * 1000 for key in ("ts", "dur") if key in event})
        for key in [key for key in ("args", "cat") if not event.get(key, True)]:
            del event[key]
    return events


def joined(events):
    """Turns begins and ends into slices."""
    last = max(e["ts"] + e.get("dur", 0) for e in events if e["ph"] != "M")
    stacks = collections.defaultdict(list)
    for event in events:
        stack = stacks[event.get("pid"), event.get("tid")]
        if event["ph"] == "E":
            begin = stack.pop()
            begin["dur"] = event["ts"] - begin["ts"]
            if "tts" in event:
                begin["tdur"] = event["tts"] - begin["tts"]
            if "args" in event:
                begin["args"] = {**begin.get("args", {}), **event["args"]}
            continue
        if event["ph"] == "B":
            event.update(ph="X", dur=last - event["ts"])
            stack.append(event)
        yield event


def main():
    trace = load(sys.argv[-1])
    events = list(joined(timed([e for e in trace.pop("traceEvents") if e])))
    events += timed(trace.pop("samples", []))
    zero = min([0] + [e["ts"] for e in events if e.get("ph") != "M"])
    trace.setdefault("displayTimeUnit", "ns")
    for event in events:
        if event.get("ph") != "M":
            event.update({key: str((event[key] - zero * (key == "ts")).normalize())
                          for key in ("ts", "dur") if key in event})
        if "-t" in sys.argv and event.get("ph") == "X":
            del event["tid"]
    rows = [{key: value} for key, value in trace.items()] + events
    print("\n".join(sorted(json.dumps(row, sort_keys=True, default=float) for row in rows)))


main()
