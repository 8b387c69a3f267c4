// Where times and rows are on the canvas, and what frames them: the axis and the names.

const timelineCanvas = element('timeline', HTMLCanvasElement);
const AXIS_HEIGHT = 26, RIGHT_MARGIN = 16, TALLEST_ROW = 110, NAME_HEIGHT = 14;

/** The part of the timeline's canvas that shows calls. @type {Box} */
const plot = {
    x: 0,
    y: AXIS_HEIGHT,
    width: 1,
    height: 1
};

function setUpPlot() {
    const longest = trace.rows.reduce((most, row) => Math.max(most, row.label.length), 0);
    plot.x = Math.round(clamp(28 + 6.6 * longest, 100, 250));
    document.body.style.setProperty('--names', `${plot.x}px`);
    timelineCanvas.style.maxHeight = `${AXIS_HEIGHT + TALLEST_ROW * trace.rows.length}px`;
}

function measurePlot() {
    plot.width = Math.max(timelineCanvas.clientWidth - plot.x - RIGHT_MARGIN, 1);
    plot.height = timelineCanvas.clientHeight - plot.y;
}

/** @param {number} time */
function xOf(time) { return plot.x + (time - view.from) / (view.to - view.from) * plot.width; }

/** @param {number} x */
function timeAt(x) { return view.from + (x - plot.x) / plot.width * (view.to - view.from); }

/** @param {number} row */
function yOf(row) { return plot.y + (row - view.top) * rowHeight(); }

/** @param {number} y */
function rowAt(y) { return view.top + (y - plot.y) / rowHeight(); }

function rowHeight({ top, bottom } = view) { return plot.height / (bottom - top); }

function ticksPerPixel() { return (view.to - view.from) / plot.width; }

/**
 * The least power of two of rows that are that many pixels high.
 * @param {number} pixels
 */
function rowsToFill(pixels, rows = view) {
    return 2 ** Math.max(Math.ceil(Math.log2(pixels / rowHeight(rows))), 0);
}

/** @param {Pen} pen */
function drawAxis(pen) {
    const room = 40 + 7 * formatMoment(view.to, 100 * ticksPerPixel()).length;
    const least = Math.max(room * ticksPerPixel(), 1) / trace.resolution;
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = trace.resolution * decade * ([1, 2, 5].find((n) => n * decade >= least) ?? 10);
    const first = Math.ceil(view.from / step);

    pen.textAlign = 'center';
    for (let n = 0; n * room <= plot.width && (first + n) * step <= view.to; n++) {
        const time = (first + n) * step, x = Math.round(xOf(time));
        const label = formatMoment(time, step), half = pen.measureText(label).width / 2;
        fillBox(pen, colours.faint, { x, y: plot.y - 5, width: 1, height: 4 });
        pen.fillText(label, Math.min(x, timelineCanvas.clientWidth - half - 2), plot.y - 13);
    }
}

/** @param {Pen} pen */
function drawNames(pen) {
    const step = rowsToFill(NAME_HEIGHT);
    const end = Math.min(view.bottom, trace.rows.length);

    pen.textAlign = 'right';
    clipped(pen, {...plot, x: 0, y: plot.y - 6, height: plot.height + 6 }, () => {
        for (let index = Math.floor(view.top / step) * step; index < end; index += step) {
            const row = trace.rows[index];
            pen.fillStyle = row.leads ? colours.ink : colours.faint;
            fitText(pen, row.label, plot.x - 8, yOf(index + 0.5), plot.x - 14, 0.5);
        }
    });
}

/** @param {Pen} pen */
function drawScrollbar(pen) {
    const share = (view.bottom - view.top) / trace.rows.length;
    if (share >= 1)
        return;
    const track = {...plot, x: plot.x + plot.width + 5, width: 6 };
    const height = Math.max(share * plot.height, 16);
    const y = plot.y + (plot.height - height) * view.top / (trace.rows.length * (1 - share));
    fillBox(pen, colours.idle, track);
    fillBox(pen, colours.faint, {...track, y, height });
}
