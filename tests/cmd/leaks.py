#!/usr/bin/env python3
"""leaks.py PROGRAM ORIGINAL FOLDER: prints what the files in FOLDER tell of the run ORIGINAL.

ORIGINAL is a text trace. A word that PROGRAM itself holds is on a public list or part of a format.
Any other word of the original is private, and so are its date, its ids and its absolute start."""
import pathlib
import re
import struct
import sys

WORD = re.compile(rb"[A-Za-z]{5,}")
PREFIX = re.compile(rb"^(cuda|cu|hip|cl|i|get|set)")
CLOCKS = rb"\t(?:uid|date|offset)=(\d{10,})"
IDS = rb"(?i)(?:@(?:processid|threadid|pid|tid)=|::[pt]id\tvalue:string=|name=(?:process|thread) )(\d{4,})"


def words(data):
    return {word.lower() for word in set(WORD.findall(data))}


program, original = (pathlib.Path(name).read_bytes() for name in sys.argv[1:3])
# The pattern takes out escapes, and the syntax of OTF1 that a trace property carries.
public = program.lower()
private = {w for w in words(re.sub(rb"\\(x..|.)|DCO\w+NM", b" ", original))
           if PREFIX.sub(b"", w) not in public}
clocks = set(re.findall(CLOCKS, b"".join(re.findall(rb"(?m)^#(?:clock|trace)\t.*", original))))
ids = set(re.findall(IDS, original))

for path in sorted(p for p in pathlib.Path(sys.argv[3]).rglob("*") if p.is_file()):
    data = path.read_bytes()
    found = private & words(data)
    for clock in clocks:
        number = int(clock)
        # Without the last digits, a time soon after the start is found too.
        forms = clock[:-3], b"%x" % number, struct.pack("<Q", number), struct.pack(">Q", number)
        found |= {clock for form in forms if form in data and len(form) > 7}
    # Among the times and sizes of events, any short number turns up by chance.
    if path.suffix == ".txt":
        named = re.findall(rb"(?:\t@(?:\w*Id|attribute_\d+)|\tname|\tvalue[:\w]*|#location\tid)=([^\t\n]*)", data)
        plain = re.sub(rb"(?m)_\d+$", b"", b"\n".join(set(named)))
        found |= ids & set(re.findall(rb"\d+", plain))
    for leak in sorted(found):
        print(path, leak.decode())
