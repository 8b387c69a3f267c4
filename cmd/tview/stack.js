// The call stack at the point that was clicked.

/**
 * @typedef {{row: number, time: number}} Point
 * @typedef {{region: number, start: number, end: number}} Frame
 */

/** @type {Point|null} */
let pin = null;

/** @type {Feed<Frame[]>} */
const stackFeed = new Feed('stack', () => pin, { show: showStack });

/** @type {(row: number, time: number) => string} */
function describePoint(row, time) {
    return `${fullName(trace.rows[row])} at ${formatMoment(time, ticksPerPixel())}`;
}

/** @param {Point|null} point */
function setPin(point) {
    pin = point && { row: point.row, time: point.time };
    redraw();
}

/**
 * @param {{start: number, end: number}} call
 * @param {number} margin on each side, in lengths of the call
 */
function zoomToCall({ start, end }, margin = 0.1) {
    glideTo({ from: start - margin * (end - start), to: end + margin * (end - start) });
}

/** @param {Frame[]|null} frames */
function showStack(frames) {
    element('stack-panel', HTMLElement).hidden = !pin;
    if (!pin || !frames)
        return;

    const place = describePoint(pin.row, pin.time);
    const lines = frames.map((frame, depth) => {
        const { name, fill } = trace.regions[frame.region];
        const label = make('td', { title: name }, swatch(fill), fittingName(frame.region, 32));
        label.style.paddingLeft = `${depth * Math.min(8, 100 / frames.length)}px`;
        return make('tr', { onclick: () => zoomToCall(frame) }, label,
                    make('td', {}, formatDuration(frame.end - frame.start)));
    });
    Object.assign(element('stack-place', HTMLElement), { textContent: place, title: place });
    element('stack', HTMLElement).replaceChildren(...lines.length ? lines : [
        make('tr', {}, make('td', {}, 'in no region'))
    ]);
}

/** @param {Pen} pen */
function drawPin(pen) {
    if (!pin)
        return;
    const x = xOf(pin.time);
    fillBox(pen, trace.colours.ink, {...plot, x: x - 0.5, width: 1 });
    pen.beginPath();
    pen.arc(x, yOf(pin.row + 0.5), 3.5, 0, 2 * Math.PI);
    pen.strokeStyle = trace.colours.paper;
    pen.fill();
    pen.stroke();
}

element('stack-close', HTMLElement).onclick = () => setPin(null);
