"""expect.py ANCHOR: prints the lines of dump.mjs for an OTF2 archive, as libotf2 reads it."""
import collections
import json
import sys

import otf2
from otf2 import events

with otf2.reader.open(sys.argv[1]) as trace:
    clock = trace.definitions.clock_properties
    stacks = collections.defaultdict(list)
    sends, receives = collections.defaultdict(list), collections.defaultdict(list)
    posted = {}

    for serial, (location, event) in enumerate(trace.events):
        ticks = event.time - clock.global_offset
        time = (ticks * 10**9 + clock.timer_resolution // 2) // clock.timer_resolution
        here, process, stack = location._ref, location.group, stacks[location]
        if isinstance(event, events.Enter):
            stack.append(time)
        elif isinstance(event, events.Leave):
            start = stack.pop()
            print("call", here, start, time - start, len(stack), json.dumps(event.region.name))
        elif isinstance(event, (events.MpiSend, events.MpiIsend)):
            peer = event.communicator.location(event.receiver).group
            sends[process, peer, event.communicator, event.msg_tag].append((here, time))
        elif isinstance(event, events.MpiIrecvRequest):
            posted[process, event.request_id] = serial
        elif isinstance(event, (events.MpiRecv, events.MpiIrecv)):
            peer = event.communicator.location(event.sender).group
            order = posted.pop((process, getattr(event, "request_id", None)), serial)
            receives[peer, process, event.communicator, event.msg_tag].append((order, here, time))

    for channel, sent in sends.items():
        for send, (_, *receive) in zip(sent, sorted(receives[channel])):
            print("message", *send, *receive)
