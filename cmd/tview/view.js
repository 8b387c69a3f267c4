// The trace, the part of it that is on the screen, and the glide from one part to another.

/**
 * @typedef {{group: string, hue: number, fill: string, ink: string}} Paint
 * @typedef {Paint & {name: string, brief: string}} Region
 * @typedef {{id: string, rank: number|null, process: string, label: string, leads: boolean}} Row
 *     A location with calls. It leads if it is the first of its process.
 * @typedef {Record<'ranks'|'search'|'counters'|'messages'|'critical', string>} Settings
 * @typedef {object} Trace
 * @property {string} path
 * @property {number} resolution
 * @property {number} end the tick after the last event
 * @property {Settings & {from: number, to: number}} first the view that tview's options ask for
 * @property {string} ranks the list that the rows are from, or "" for all
 * @property {boolean} sketch whether the server has yet to read the trace
 * @property {boolean} analysed
 * @property {number} events
 * @property {number} messages
 * @property {number} launches
 * @property {string[]} hues by class of regions
 * @property {Region[]} regions
 * @property {Row[]} rows
 * @property {string[]} counters
 * @typedef {{from: number, to: number, top: number, bottom: number}} View Ticks and rows, which
 *     may have fractions.
 */

/** @type {Trace} */
let trace;

/** What is drawn. @type {View} */
const view = {
    from: 0,
    to: 1,
    top: 0,
    bottom: 1
};

/** Where the view is heading, and what the server is asked about. @type {View} */
const goal = {...view };

const LEAST_TICKS = 10, GLIDE_MS = 45, REST_MS = 120;
let lastMove = -Infinity;

/** @type {(low: number, high: number, least: number, end: number) => [number, number]} */
function confine(low, high, least, end) {
    const size = Math.min(Math.max(high - low, least), end);
    const start = clamp((low + high - size) / 2, 0, end - size);
    return [start, start + size];
}

/** @param {Partial<View>} change */
function glideTo(change) {
    const { from, to, top, bottom } = {...goal, ...change };
    [goal.from, goal.to] = confine(from, to, 1, trace.end);
    [goal.top, goal.bottom] = confine(top, bottom, 1, Math.max(trace.rows.length, 1));
    lastMove = performance.now();
    redraw();
}

/** @param {Partial<View>} change */
function jumpTo(change) {
    glideTo(change);
    Object.assign(view, goal);
}

/** @returns {View} */
function wholeTrace() { return { from: 0, to: trace.end, top: 0, bottom: trace.rows.length }; }

/**
 * A range that grows by a factor, while the point at `share` of it stays in place.
 * @type {(low: number, high: number, least: number, factor: number, share: number) => number[]}
 */
function stretch(low, high, least, factor, share) {
    const growth = Math.max((high - low) * factor, least) - (high - low);
    return [low - growth * share, high + growth * (1 - share)];
}

/** @param {number} factor */
function zoomTime(factor, share = 0.5) {
    const [from, to] = stretch(goal.from, goal.to, LEAST_TICKS, factor, share);
    glideTo({ from, to });
}

/** @param {number} factor */
function zoomRows(factor, share = 0.5) {
    const [top, bottom] = stretch(goal.top, goal.bottom, 1, factor, share);
    glideTo({ top, bottom });
}

/**
 * A view, moved by shares of its width and its height.
 * @type {(start: View, right: number, down: number) => View}
 */
function panned({ from, to, top, bottom }, right, down) {
    const ticks = right * (to - from), rows = down * (bottom - top);
    return { from: from + ticks, to: to + ticks, top: top + rows, bottom: bottom + rows };
}

/** @param {number} milliseconds */
function advanceView(milliseconds) {
    const rest = Math.exp(-milliseconds / GLIDE_MS);
    for (const [low, high] of /** @type {const} */ ([['from', 'to'], ['top', 'bottom']])) {
        const lags = [view[low] - goal[low], view[high] - goal[high]].map((lag) => lag * rest);
        const arrived = Math.hypot(...lags) < (goal[high] - goal[low]) / 2000;
        view[low] = goal[low] + (arrived ? 0 : lags[0]);
        view[high] = goal[high] + (arrived ? 0 : lags[1]);
    }
}

function isMoving() {
    return performance.now() - lastMove < REST_MS || JSON.stringify(view) !== JSON.stringify(goal);
}

/** The whole ticks and rows of a view, as the server takes them. */
function extent({ from, to, top, bottom } = goal) {
    const row = Math.floor(top + 1e-6);
    const rows = Math.min(Math.ceil(bottom - 1e-6), trace.rows.length) - row;
    return { from: Math.round(from), to: Math.round(to), row, rows };
}
