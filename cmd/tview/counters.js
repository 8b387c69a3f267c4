// Tracks below the timeline. Each has the lines of one counter, for the process that was clicked
// or else for those in view.

/**
 * @typedef {(number|null)[]} Values by bin
 * @typedef {{least: Values, mean: Values, greatest: Values}} Ranges
 * @typedef {Ranges & {process: string, name: string, colour: string}} Line
 * @typedef {{from: number, bin: number, unit: string, total: number, lines: Line[]}} Chart
 * @typedef {{box: HTMLElement, canvas: HTMLCanvasElement, feed: Feed<Chart>}} Track
 */

const counterChoice = element('counter-choice', HTMLSelectElement);
const TRACK_TOP = 22;

/** By the number of the counter. @type {Map<number, Track>} */
const tracks = new Map();

/** @type {(chart: Chart, time: number) => Node[]} */
function describeValues({ from, bin, unit, lines }, time) {
    return lines.flatMap((line) => {
        const value = line.mean[Math.floor((time - from) / bin)] ?? null;
        if (value === null)
            return [];
        return make('span', {}, swatch(line.colour),
                    `${fullName(line)}: ${formatNumber(value)} ${unit}`);
    });
}

/** @param {number} counter */
function newTrack(counter) {
    const canvas = make('canvas', { ariaLabel: trace.counters[counter] });
    const onclick = () => setTracks([...tracks.keys()].filter((other) => other !== counter));
    const close = make('button', { className: 'close', ariaLabel: 'Close', onclick }, '×');
    /** @type {Feed<Chart>} */
    const feed = new Feed('counter', () => {
        const pixels = Math.min(Math.ceil(plot.width / 2), MOST_PIXELS);
        return { counter, pixels, ...extent(), ...pin && { row: pin.row, rows: 1 } };
    });

    addTooltip(canvas,
               (x) => feed.answer
                          ? [trace.counters[counter], ...describeValues(feed.answer, timeAt(x))]
                          : []);
    return { box: make('div', { className: 'track' }, canvas, close), canvas, feed };
}

/** @param {number[]} counters */
function setTracks(counters) {
    for (const [counter, { feed }] of tracks)
        if (!counters.includes(counter)) {
            feeds.delete(feed);
            tracks.delete(counter);
        }
    for (const counter of counters)
        tracks.set(counter, tracks.get(counter) ?? newTrack(counter));
    element('tracks', HTMLElement).replaceChildren(...[...tracks.values()].map(({ box }) => box));
    redraw();
}

/**
 * The mean as steps, within a band from the least to the greatest value.
 * @type {(pen: Pen, chart: Chart, line: Line, yOfValue: (value: number) => number) => void}
 */
function drawLine(pen, { from, bin, lines }, { colour, least, mean, greatest }, yOfValue) {
    pen.strokeStyle = colour;
    pen.globalAlpha = 0.25 / lines.length;
    pen.beginPath();
    mean.forEach((value, i) => {
        if (value === null)
            return;
        const x = xOf(from + i * bin), width = bin / ticksPerPixel();
        const y = yOfValue(greatest[i] ?? value);
        fillBox(pen, colour, { x, y, width, height: yOfValue(least[i] ?? value) - y });
        pen[typeof mean[i - 1] === 'number' ? 'lineTo' : 'moveTo'](x, yOfValue(value));
        pen.lineTo(x + width, yOfValue(value));
    });
    pen.globalAlpha = 1;
    pen.stroke();
}

/** @type {(name: string, canvas: HTMLCanvasElement, chart: Chart) => void} */
function drawChart(name, canvas, chart) {
    const pen = freshPen(canvas), { lines, total, unit } = chart;
    const box = {...plot, y: TRACK_TOP, height: canvas.clientHeight - TRACK_TOP };
    const low = Math.min(0, ...lines.flatMap((line) => Math.min(...line.least.map(Number))));
    const high = Math.max(0, ...lines.flatMap((line) => Math.max(...line.greatest.map(Number))));
    const scope = total === 1            ? fullName(lines[0])
                  : lines.length < total ? `${lines.length} of ${counted(total, 'location')}`
                                         : counted(total, 'location');
    /** @param {number} value */
    const yOfValue = (value) =>
        box.y + 2 + (box.height - 4) * (1 - (value - low) / (high - low || 1));

    pen.fillStyle = trace.colours.ink;
    fitText(pen, `${name}${unit && ` (${unit})`} · ${scope}`, box.x, TRACK_TOP - 8, box.width);
    pen.fillStyle = trace.colours.faint;
    pen.textAlign = 'right';
    pen.fillText(formatNumber(high), box.x - 8, box.y + 6);
    pen.fillText(formatNumber(low), box.x - 8, box.y + box.height - 6);
    fillBox(pen, trace.colours.idle, box);
    clipped(pen, box, () => lines.forEach((line) => drawLine(pen, chart, line, yOfValue)));
}

function drawTracks() {
    for (const [counter, { canvas, feed }] of tracks)
        if (feed.answer)
            drawChart(trace.counters[counter], canvas, feed.answer);
}

function setUpCounters() {
    counterChoice.hidden = !trace.counters.length;
    counterChoice.append(new Option('Add counter', ''));
    trace.counters.forEach((name, index) => counterChoice.append(new Option(name, String(index))));
    counterChoice.onchange = () => {
        setTracks([...tracks.keys(), Number(counterChoice.value)]);
        counterChoice.value = '';
        counterChoice.blur();
    };
}
