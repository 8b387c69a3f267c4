// The analysis on the timeline: waiting time is hatched, and the critical path is a line. Both come
// as tiles, in which the mix of a run is the parts of its time that have the mark.

const criticalBox = element('critical', HTMLInputElement);
const MOST_HANDOVERS = 500, HATCH_SIZE = 5;

/** As a share of a lane from its top, which leaves the names of calls free. */
const CRITICAL_HEIGHT = 0.8;

/** @type {Feed<Tile>} */
const waitsFeed =
    new Feed('waits', () => trace.analysed ? callsQuestion(goal) : null, { patient: true });

/** @type {Feed<Tile>} */
const criticalFeed =
    new Feed('critical', () => trace.analysed && criticalBox.checked ? tileQuestion(goal) : null,
             { patient: true });

/** @param {Pen} pen */
function hatching(pen) {
    const image = make('canvas', { width: HATCH_SIZE, height: HATCH_SIZE });

    for (let i = 0; i < HATCH_SIZE; i++)
        fillBox(penOf(image), '#1c2229b0', { x: i, y: HATCH_SIZE - 1 - i, width: 1, height: 1 });
    return pen.createPattern(image, 'repeat') ?? '';
}

/** @param {Pen} pen */
function drawWaits(pen) {
    const tile = waitsFeed.answer;
    if (!tile)
        return;
    pen.fillStyle = hatching(pen);
    for (const run of runsOf(tile.lanes)) {
        const { x, y, width, height } = boxOfRun(tile, run);
        pen.fillRect(x, y, width, height * run.mix / PARTS);
    }
}

/**
 * With few runs, a line joins each to the one before. With many, the thin ones are paler.
 * @param {Pen} pen
 */
function drawCriticalPath(pen) {
    const tile = criticalFeed.answer, size = Math.round(clamp(rowHeight() / 5, 2, 4));
    if (!tile)
        return;

    const runs = [...runsOf(tile.lanes)].sort((a, b) => a.first - b.first || a.lane - b.lane);
    runs.forEach((run, i) => {
        const { x, y, width, height } = boxOfRun(tile, run), before = runs[i - 1];
        const middle = y + height * CRITICAL_HEIGHT,
              line = { x, y: middle - size / 2, width, height: size };
        pen.globalAlpha = 0.25 + 0.75 * run.mix / PARTS;
        fillBox(pen, colours.paper, {...line, y: line.y - 1, height: size + 2 });
        fillBox(pen, colours.ink, line);
        pen.globalAlpha = 1;
        if (before && runs.length <= MOST_HANDOVERS && before.end + 1 >= run.first)
            fillBox(pen, colours.ink,
                    { x, y: middle, width: 1, height: (before.lane - run.lane) * height });
    });
}

criticalBox.onchange = () => redraw();
