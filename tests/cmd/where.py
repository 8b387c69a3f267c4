"""where.py TRACE SEED COUNT: compares `tfilter --raw --where` with an evaluation of its own over the
JSON Lines, for random expressions. Prints each expression that removes something but not all."""
import fnmatch
import json
import operator
import random
import re
import subprocess
import sys
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction
from math import inf

RELATIONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
             ">": operator.gt, ">=": operator.ge}
FIELDS = """kind thread seconds location region duration depth bytes tag comm request sent received op
    root mode sender.rank receiver.rank win handle team""".split()
ENTERS = ("enter", "calling_context_enter")
LEAVES = ("leave", "calling_context_leave")
ACCESSORIES = """mpi_isend_complete mpi_irecv_request mpi_request_test mpi_request_cancelled
    mpi_collective_begin non_blocking_collective_request rma_collective_begin rma_op_test
    rma_op_complete_blocking rma_op_complete_non_blocking rma_op_complete_remote io_operation_test
    io_operation_issued io_operation_complete io_operation_cancelled""".split()


def run(*arguments):
    return subprocess.run(["tfilter", "-q", "-t", "jsonl", "--raw", *arguments],
                          capture_output=True, check=False)


def fields_of(event, resolution):
    own = {name: event[name] for name in FIELDS if name in event}
    own["seconds"] = Fraction(round(event["time"] * resolution), resolution)
    if "context" in event:
        own["region"] = event["context"]
    if isinstance(own.get("root"), str):
        own["root"] = None
    for end, other in ("sender", "receiver"), ("receiver", "sender"):
        if end in event:
            own[end + ".rank"] = event[end + "_process"]
            own[other + ".rank"] = event["process"]
    for name, value in event.get("attributes", {}).items():
        if isinstance(value, (int, str)):
            own["@" + name] = value
    return own


def subjects(events, resolution):
    """For each event its fields, or those of its call; and for a parameter also those of its call."""
    stacks, running, result = defaultdict(list), defaultdict(lambda: [0]), []
    for event in events:
        own, kind, location = fields_of(event, resolution), event["kind"], event["location"]
        tasks = running[location]
        if kind == "thread_task_switch":
            task = event["generation"] and (event["team_id"], event["creator"], event["generation"])
            tasks[:] = [other for other in tasks if other != task] + [task]
        elif kind == "thread_task_complete" and event["generation"]:
            tasks.pop()
        stack = stacks[location, tasks[-1]]
        if kind in ENTERS:
            own.update(depth=len(stack) + 1, duration=inf)
            stack.append(own)
        elif kind in LEAVES:
            call = stack.pop()
            call["duration"] = own["seconds"] - call["seconds"]
            call.update({k: v for k, v in own.items() if k[0] == "@" and k not in call})
            own = call
        result.append((own, stack[-1] if stack and kind.startswith("parameter") else None))
    return result


def comparison(values):
    name = random.choice(sorted(values))
    value, relation = random.choice(values[name]), random.choice(sorted(RELATIONS))
    test, spelled = RELATIONS[relation], f"{value}"
    if name in ("seconds", "duration"):
        spelled, value = f"{round(value * 10**9) / Decimal(1000):f}us", Fraction(round(value * 10**9), 10**9)
    elif name == "bytes" and value > 1024:
        spelled, value = f"{value // 1024}K", value // 1024 * 1024
    elif isinstance(value, str):
        relation = random.choice(["==", "!=", "~"])
        if relation == "~":
            value = value[:random.randint(1, 6)].split("[")[0] + "*"
        test, spelled = RELATIONS.get(relation, fnmatch.fnmatchcase), json.dumps(value)
    shown = "@" + json.dumps(name[1:]) if name[0] == "@" else name
    return (f"{shown} {relation} {spelled}", {name},
            lambda own: own.get(name) is not None and
            isinstance(own[name], str) == isinstance(value, str) and test(own[name], value))


def expression(values, depth, inside=""):
    form = random.choice(["&&", "||", "||", "!", ""]) if depth else ""
    if not form:
        return comparison(values)
    text, names, a = expression(values, depth - 1, form)
    if form == "!":
        return f"!({text})", names, lambda own: not a(own)
    other, more, b = expression(values, depth - 1, form)
    text = f"{text} {form} {other}"
    if form == "&&":
        return text, names | more, lambda own: a(own) and b(own)
    return f"({text})" if inside == "&&" else text, names | more, lambda own: a(own) or b(own)


def main(trace, seed, count):
    lines = run(trace).stdout.splitlines()
    header = run(trace, "-t", "text", "--max-depth", "1").stdout
    resolution = int(re.search(rb"resolution=(\d+)", header)[1])
    judged = subjects((json.loads(line, parse_float=Decimal) for line in lines), resolution)
    values, kinds = defaultdict(list), defaultdict(set)
    for own, _ in judged:
        kinds[own["kind"]].update(own)
        for name, value in own.items():
            if value is not None and value != inf:
                values[name].append(value)
    for kind in ENTERS:
        kinds[kind].update(name for name in values if name[0] == "@")
    random.seed(seed)
    for _ in range(int(count)):
        text, names, holds = expression(values, random.randint(0, 3))
        touched = {kind for kind, has in kinds.items()
                   if (names <= has if kind in ACCESSORIES else names & has)}
        want = [line for line, pair in zip(lines, judged)
                if all(not own or own["kind"] not in touched or holds(own) for own in pair)]
        got = run(trace, "--where", text)
        if got.stdout.splitlines() != want or (got.returncode and b"no events" not in got.stderr):
            difference = sorted(set(got.stdout.splitlines()) ^ set(want))[:3]
            sys.exit(f"{trace}: {text}: {got.stderr} {difference}")
        if 0 < len(want) < len(lines):
            print(text)


main(*sys.argv[1:])
