// The call or the message that was clicked, with its exact values.

/**
 * @typedef {{row: number, time: number}} Point
 * @typedef {Point & {nth?: number, arrival?: Point|null}} Pin With `nth`, it is the start of that
 *     call among those of the tick. With an arrival, it is a message.
 * @typedef {{start: number, end: number, start_s: string, end_s: string, duration_s: string}} Times
 * @typedef {Times & {region: number}} Frame
 * @typedef {{before?: string[], after?: string[]}} Attributes of the first and the last event
 * @typedef {Attributes & {frames: Frame[]}} Stack
 * @typedef {Times & Attributes & {launch: number, bytes: string, tag: number, comm: string}} Link
 */

/** @type {Pin|null} */
let pin = null;

/** @param {Pin} point */
function stackQuestion({ row, time, nth = 0 }) { return { pin: row, time, nth }; }

const pinOptions = {
    show: showPin,
    panel: 'pin-panel'
};

/** @type {Feed<Stack>} */
const stackFeed = new Feed('stack', () => pin && stackQuestion(pin), pinOptions);

/** @type {Feed<Stack>} */
const arrivalFeed =
    new Feed('stack', () => pin?.arrival ? stackQuestion(pin.arrival) : null, { show: showPin });

/** @type {Feed<Link[]>} */
const linkFeed = new Feed(
    'message',
    () => pin?.arrival
              ? {...stackQuestion(pin), receiver: pin.arrival.row, received: pin.arrival.time }
              : null,
    { show: showPin });

/** @type {Feed<Samples[]>} */
const pinnedSamples = new Feed(
    'samples', () => pin && tracks.size ? sampleQuestion(pin.time) : null, { show: showPin });

/** @type {(row: number, time: number) => string} */
function describePoint(row, time) {
    return `${trace.rows[row].label} at ${formatMoment(time, ticksPerPixel())}`;
}

/** @param {Pin|null} point */
function setPin(point) {
    pin = point && { row: point.row, time: point.time, nth: point.nth, arrival: point.arrival };
    redraw();
}

/**
 * @param {{start: number, end: number}} call
 * @param {number} margin on each side, in lengths of the call
 */
function zoomToCall({ start, end }, margin = 0.1) {
    const room = Math.max(margin * (end - start), (LEAST_TICKS - (end - start)) / 2);
    glideTo({ from: start - room, to: end + room });
}

/** @param {string[][]} pairs */
function valueList(pairs) {
    return make('dl', {},
                ...pairs.flatMap(([name, value]) => [make('dt', {}, name), make('dd', {}, value)]));
}

/** @type {(item: Attributes, first: string, last: string) => string[][]} */
function attributePairs({ before = [], after = [] }, first, last) {
    return [...before.map((text) => [first, text]), ...after.map((text) => [last, text])];
}

/** @type {(link: Link, sender: string, receiver: string) => Node[]} */
function describeLink(link, sender, receiver) {
    const [first, last] = link.launch ? ['Launched', 'Started'] : ['Sent', 'Received'];
    const content = [['Bytes', link.bytes], ['Tag', String(link.tag)], ['Communicator', link.comm]];

    return [
        make('h3', {}, link.launch ? 'Launch' : 'Message'),
        valueList([
            ['From', sender],
            ['To', receiver],
            [first, `${link.start_s} s`],
            [last, `${link.end_s} s`],
            ['Takes', `${link.duration_s} s`],
            ...link.launch ? [] : content,
            ...attributePairs(link, 'At the start', 'At the end'),
        ]),
    ];
}

/** @param {Stack} stack */
function describeCall(stack) {
    const call = stack.frames.at(-1);
    if (!call)
        return [make('h3', {}, 'In no region')];
    return [
        make('h3', {}, trace.regions[call.region].name),
        valueList([
            ['Start', `${call.start_s} s`],
            ['End', `${call.end_s} s`],
            ['Duration', `${call.duration_s} s`],
            ...attributePairs(stack, 'At the start', 'At the end'),
        ]),
    ];
}

/** @type {(title: string, stack: Stack|null) => Node[]} */
function describeStack(title, stack) {
    const lines = stack?.frames.map((frame, depth, all) => {
        const { name, fill } = trace.regions[frame.region];
        const line = make(
            'div', { className: 'frame', title: name },
            make('button', { onclick: () => zoomToCall(frame) }, swatch(fill),
                 fittingName(frame.region, 48)),
            make('small', {}, `${frame.start_s} s to ${frame.end_s} s, ${frame.duration_s} s`));
        line.style.paddingLeft = `${depth * Math.min(6, 60 / all.length)}px`;
        return line;
    });
    return lines?.length ? [make('h3', {}, title), make('div', { className: 'stack' }, ...lines)]
                         : [];
}

/** @param {Samples} track */
function describeSamples({ counter, unit, samples }) {
    return [
        make('h3', {}, trace.counters[counter]),
        valueList(samples.map((sample) => [sample.label, describeSample(sample, unit)])),
    ];
}

/** It waits for all its answers, so that it never mixes those of two pins. */
function showPin() {
    const sources = [stackFeed, arrivalFeed, linkFeed, pinnedSamples];

    element('pin-panel', HTMLElement).hidden = !pin;
    if (!pin || !sources.every((feed) => feed.isCurrent()))
        return;

    const stack = stackFeed.answer, sender = trace.rows[pin.row].label;
    const receiver = pin.arrival && trace.rows[pin.arrival.row].label;
    const place = stack ? `${sender} at ${formatSeconds(pin.time)}` : stackFeed.excuse();
    Object.assign(element('pin-place', HTMLElement), { textContent: place, title: place });
    element('pin', HTMLElement)
        .replaceChildren(...receiver ? (linkFeed.answer ??
                                        []).flatMap((link) => describeLink(link, sender, receiver))
                         : stack     ? describeCall(stack)
                                     : [],
                         ...(pinnedSamples.answer ?? []).flatMap(describeSamples),
                         ...describeStack(`Stack of ${sender}`, stack),
                         ...describeStack(`Stack of ${receiver}`, arrivalFeed.answer));
}

/** @param {Pen} pen */
function drawPin(pen) {
    if (!pin)
        return;
    fillBox(pen, colours.ink, {...plot, x: xOf(pin.time) - 0.5, width: 1 });
    pen.strokeStyle = colours.paper;
    for (const { row, time } of pin.arrival ? [pin, pin.arrival] : [pin]) {
        pen.beginPath();
        pen.arc(xOf(time), yOf(row + 0.5), 3.5, 0, 2 * Math.PI);
        pen.fill();
        pen.stroke();
    }
}

element('pin-close', HTMLElement).onclick = () => setPin(null);
