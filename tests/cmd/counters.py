#!/usr/bin/env python3
"""counters.py SEED: cuts a random trace with metrics of every mode and occurrence, in the current
folder, and fails if a counter does not stay true."""
import random
import subprocess
import sys
from collections import defaultdict
from fractions import Fraction

MODES = ["accumulated_start"] + [f"{value}_{timing}" for timing in ("point", "last", "next")
                                 for value in ("accumulated", "absolute", "relative")]
TOTALS = ("accumulated_start", "accumulated_point")
AMOUNTS = ("accumulated_last", "accumulated_next")
END = 200
rng = random.Random(int(sys.argv[1]))
mode_of, type_of, classes = {}, {}, []


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def define():
    yield "#clock resolution=1000000000 offset=0"
    for occurrence in ("synchronous_strict", "synchronous", "asynchronous"):
        modes = rng.sample(MODES, len(MODES))
        while modes:
            count = rng.randint(1, 5)
            names = [f"{occurrence}.{mode}" for mode in modes[:count]]
            for name, mode in zip(names, modes):
                mode_of[name], type_of[name] = mode, rng.choice(("uint64", "int64", "double"))
                yield f"#metric_member name={name} mode={mode} value_type={type_of[name]}"
            yield (f"#metric_class id={len(classes)} occurrence={occurrence} "
                   + " ".join(f"member={name}" for name in names))
            classes.append((occurrence, names))
            del modes[:count]


def record(location):
    """All within one call, except on location 2, which is often in none."""
    totals, stack, time = defaultdict(int), [], 0
    often = [rng.choice((0.05, 0.5)) for _ in classes]

    def samples(wanted):
        for number, (occurrence, names) in enumerate(classes):
            if occurrence in wanted and (occurrence.endswith("strict") or rng.random() < often[number]):
                for name in names:
                    step = rng.randint(-500 * (type_of[name] != "uint64"), 1000)
                    totals[name] = step + totals[name] * (mode_of[name] in TOTALS)
                yield time, f"{location} metric metric=#{number} " + " ".join(
                    f"{name}={totals[name]}" for name in names)

    while time < END or stack:
        yield from samples(("asynchronous",))
        yield from samples(("synchronous_strict", "synchronous"))
        if time < END and (len(stack) <= (location != 2) or rng.random() < 0.4):
            stack.append(rng.choice("abc") if stack else "main")
            yield time, f"{location} enter {stack[-1]}"
        else:
            yield time, f"{location} leave {stack.pop()}"
        time = min(END, time + rng.choice((0, 1, 3, 7, 20)))


def series(text):
    """By location and member, the times and values."""
    found = defaultdict(list)
    for words in (line.split("\t") for line in text.splitlines() if line[0] != "#"):
        for pair in words[4:] if words[2] == "metric" else ():
            name, value = pair.split("=")
            found[words[1], name].append((int(words[0]), float(value)))
    return found


def cut(*options):
    text = run("tfilter", "-q", "--ticks", "in.txt", *options)
    assert text == run("tfilter", "-q", "--ticks", "in.trk", "--memory=1M", *options), options
    subprocess.run(("tcheck", "--strict", "-"), input=text, text=True, check=True)
    return series(text)


def amount(name, samples):
    if mode_of[name] in TOTALS:
        return samples[-1][1] - samples[0][1] if samples else 0
    return sum(value for _, value in samples)


def accrued(name, samples, time):
    """Just before that time, at a constant rate between samples."""
    before = [s for s in samples if s[0] < time]
    if not before or len(before) == len(samples):
        return amount(name, before)
    (t0, v0), (t1, v1) = before[-1], samples[len(before)]
    share = Fraction(time - t0, t1 - t0)
    return amount(name, before) + {"accumulated_last": v1 * share,
                                   "accumulated_next": v0 * (share - 1)}.get(mode_of[name],
                                                                             (v1 - v0) * share)


def valid_at(name, samples, time):
    """The gauge's value just after that time, or None."""
    before = [value for t, value in samples if t <= time]
    if mode_of[name].endswith("next"):
        return before[-1] if before else None
    return samples[len(before)][1] if 0 < len(before) < len(samples) else None


def always_sampled(location, name):
    """A strictly synchronous class without amounts has a sample at an edge only within a call."""
    occurrence, names = next(c for c in classes if name in c[1])
    return (location != "2" or occurrence != "synchronous_strict"
            or any(mode_of[other] in AMOUNTS for other in names))


def check_windows(whole):
    edges = [0, *sorted(rng.sample(range(1, END), 4)), END + 1]
    sums = defaultdict(float)
    for start, end in zip(edges, edges[1:]):
        window = cut(f"--time=@{start}:@{end}")
        for (location, name), samples in whole.items():
            part, what = window[location, name], (location, name, start, end)
            if mode_of[name].startswith("accumulated"):
                sums[location, name] += amount(name, part)
                share = accrued(name, samples, end) - accrued(name, samples, start)
                assert abs(amount(name, part) - share) < 2 or not always_sampled(*what[:2]), what
            elif not mode_of[name].endswith("point") and always_sampled(location, name):
                for time in range(start, min(end, END)):
                    assert valid_at(name, part, time) == valid_at(name, samples, time), (what, time)
    for (location, name), total in sums.items():
        if always_sampled(location, name):
            assert abs(total - amount(name, whole[location, name])) < 1e-6, (location, name)


def check_removal(whole, *options):
    """Up to each sample that stays, or from it on, as much has accrued as in the input."""
    for (location, name), kept in cut(*options).items():
        if mode_of[name] not in AMOUNTS:
            continue
        order = 1 if mode_of[name] == "accumulated_last" else -1
        given, sums, so_far = whole[location, name][::order], set(), 0
        for time, value in given:
            so_far += value
            sums.add((time, so_far))
        so_far = 0
        for time, value in kept[::order]:
            so_far += value
            assert (time, so_far) in sums, (location, name, time, options)


with open("in.txt", "w") as trace:
    print(*define(), sep="\n", file=trace)
    for time, line in sorted((e for at in range(3) for e in record(at)), key=lambda e: e[0]):
        print(f"{time}ns {line}", file=trace)
run("tconv", "-q", "--force", "in.txt", "in.trk", f"--slab={rng.choice((5, 40, 150))}")
given = series(run("tconv", "--ticks", "in.txt"))
check_windows(given)
check_removal(given, rng.choice(("--drop-region=[ab]", "--drop-subtree=a", "--drop-region=main")))
check_removal(given, "--drop-region=c", rng.choice(("--min-duration=8ns", "--max-depth=2")))
