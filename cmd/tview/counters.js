// Tracks below the timeline. Each has the lines of one counter, for the process that is pinned or
// else for those in view.

/**
 * @typedef {(number|null)[]} Values by bin
 * @typedef {{least: Values, mean: Values, greatest: Values, label: string, colour: string}} Line
 * @typedef {object} Chart
 * @property {number} from
 * @property {number} bin
 * @property {string} unit
 * @property {number} total of the locations, of which the lines may be a choice
 * @property {boolean} accumulates so that it has a rate too
 * @property {boolean} rate
 * @property {Line[]} lines
 * @typedef {object} Track
 * @property {string} reading "v" for the value, "r" for the rate, or "" for what fits
 * @property {HTMLElement} box
 * @property {HTMLCanvasElement} canvas
 * @property {Feed<Chart>} feed
 * @typedef {{line: number, label: string, value: string, scale: number, time_s: string,
 *     since_s?: string}} Sample A rate has `since_s`.
 * @typedef {{counter: number, unit: string, samples: Sample[]}} Samples
 */

const counterChoice = element('counter-choice', HTMLSelectElement);
const MOST_TRACKS = 32;

/** By the number of the counter. @type {Map<number, Track>} */
const tracks = new Map();

/** As in 0,2v,3r. */
function trackList(counters = [...tracks.keys()]) {
    return counters.map((counter) => `${counter}${tracks.get(counter)?.reading ?? ''}`).join(',');
}

function trackQuestion(counters = [...tracks.keys()]) {
    return {...extent(), counters: trackList(counters), ...pin && { focus: pin.row } };
}

/** @type {(time: number, counters?: number[]) => Question} */
function sampleQuestion(time, counters) {
    const from = clamp(Math.floor(time), 0, trace.end - 1);
    return {...trackQuestion(counters), from, to: trace.end };
}

/** @type {(sample: Sample, unit: string) => string} */
function describeSample({ value, scale, time_s: time, since_s: since }, unit) {
    const amount = [value, scale !== 1 && `× ${scale}`, unit].filter(Boolean).join(' ');
    return since ? `${amount} from ${since} s to ${time} s` : `${amount} at ${time} s`;
}

/** @type {Feed<Samples[]>} */
const hoveredSamples = new Feed('samples', () => {
    const counter = [...tracks].find(([, { canvas }]) => canvas === hover?.event.target)?.[0];
    return hover && counter !== undefined ? sampleQuestion(timeAt(hover.event.offsetX), [counter])
                                          : null;
});

/** @type {(counter: number, chart: Chart|null) => (string|Node)[]} */
function describeTrack(counter, chart) {
    const [found] = hoveredSamples.answer ?? [];
    if (!chart || found?.counter !== counter)
        return [];
    return [
        trace.counters[counter],
        ...found.samples.map((sample) =>
                                 make('span', {}, swatch(chart.lines[sample.line]?.colour),
                                      `${sample.label}: ${describeSample(sample, found.unit)}`)),
    ];
}

/**
 * The name, the choice between value and rate, and the key to the lines.
 * @type {(counter: number, chart: Chart|null) => (Node|string)[]}
 */
function trackHeading(counter, chart) {
    const { unit = '', lines = [], total = 0 } = chart ?? {};
    const reading = make('select', { ariaLabel: 'Value or rate' }, new Option('Value', 'v'),
                         new Option('Rate', 'r', false, chart?.rate));
    const others = () => trackList([...tracks.keys()].filter((other) => other !== counter));

    // Of two items for one counter, the later says how it is read.
    reading.addEventListener('change',
                             () => setTracks(`${trackList()},${counter}${reading.value}`));
    return [
        make('b', {}, `${trace.counters[counter] ?? ''}${unit && ` (${unit})`}`),
        chart?.accumulates ? reading : '',
        make('span', { className: 'key' },
             lines.length < total ? `${lines.length} of ${counted(total, 'location')}:` : '',
             ...lines.map((line) => make('span', {}, swatch(line.colour), line.label))),
        make('button',
             { className: 'close', ariaLabel: 'Close', onclick: () => setTracks(others()) }, '×'),
    ];
}

/** @type {(counter: number) => Track} */
function newTrack(counter) {
    const canvas = make('canvas', {}), heading = make('div', { className: 'heading' });
    /** @type {Feed<Chart>} */
    const feed = new Feed('counter', () => {
        const pixels = Math.min(Math.ceil(plot.width / 2), MOST_PIXELS);
        return { pixels, ...trackQuestion([counter]) };
    }, { show: (chart) => heading.replaceChildren(...trackHeading(counter, chart)) });

    addTooltip(canvas, () => describeTrack(counter, feed.answer));
    return { reading: '', box: make('div', { className: 'track' }, heading, canvas), canvas, feed };
}

/**
 * A sketch has no counters yet, so any is taken.
 * @param {string} list as from trackList
 */
function setTracks(list) {
    const wanted = new Map([...list.matchAll(/(\d+)([vr]?)/g)]
                               .filter(([, counter]) => trace.sketch || counter in trace.counters)
                               .slice(0, MOST_TRACKS)
                               .map(([, counter, reading]) => [Number(counter), reading]));

    for (const [counter, { feed }] of tracks)
        if (!wanted.has(counter)) {
            feeds.delete(feed);
            tracks.delete(counter);
        }
    for (const [counter, reading] of wanted)
        tracks.set(counter, {...tracks.get(counter) ?? newTrack(counter), reading });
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

/** @type {(pen: Pen, box: Box, chart: Chart) => void} */
function drawChart(pen, box, chart) {
    const { lines } = chart;
    const low = Math.min(0, ...lines.flatMap((line) => Math.min(...line.least.map(Number))));
    const high = Math.max(0, ...lines.flatMap((line) => Math.max(...line.greatest.map(Number))));
    /** @param {number} value */
    const yOfValue = (value) =>
        box.y + 2 + (box.height - 4) * (1 - (value - low) / (high - low || 1));

    pen.fillStyle = colours.faint;
    pen.textAlign = 'right';
    pen.fillText(formatNumber(high), box.x - 8, box.y + 6);
    pen.fillText(formatNumber(low), box.x - 8, box.y + box.height - 6);
    fillBox(pen, colours.idle, box);
    clipped(pen, box, () => lines.forEach((line) => drawLine(pen, chart, line, yOfValue)));
}

function drawTracks() {
    for (const { canvas, feed } of tracks.values()) {
        const pen = freshPen(canvas);
        if (feed.answer)
            drawChart(pen, {...plot, y: 0, height: canvas.clientHeight }, feed.answer);
    }
}

function setUpCounters() {
    counterChoice.hidden = !trace.counters.length;
    counterChoice.replaceChildren(new Option('Add counter', ''));
    trace.counters.forEach((name, index) => counterChoice.append(new Option(name, String(index))));
    setTracks(trackList());
}

counterChoice.onchange = () => {
    setTracks(`${trackList()},${counterChoice.value}`);
    counterChoice.value = '';
    counterChoice.blur();
};
