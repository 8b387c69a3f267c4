// The calls. Until the server answers, the tiles at hand are stretched to the view.

/** @type {Feed<Tile>} */
const tileFeed = new Feed('timeline', () => tileQuestion(goal), { show: () => showLegend() });

/** @type {Feed<Tile>} */
const wholeFeed = new Feed('timeline', () => tileQuestion(wholeTrace()), { patient: true });

/** @type {(pen: Pen, tile: Tile|null) => void} */
function drawTile(pen, tile) {
    if (!tile)
        return;
    // Only the visible bins, since a canvas cannot place an image that is a billion pixels wide.
    const first = Math.max(Math.floor((view.from - tile.from) / tile.bin), 0);
    const end = Math.min(Math.ceil((view.to - tile.from) / tile.bin), tile.bins);
    const x = Math.max(xOf(tile.from + first * tile.bin), -1e5);
    const width = Math.min(xOf(tile.from + end * tile.bin), 1e5) - x;
    const y = yOf(tile.row), height = tile.lanes.length * tile.step * rowHeight();

    if (first >= end || !height)
        return;
    fillBox(pen, trace.colours.idle, { x, y, width, height });
    pen.drawImage(imageOf(tile), first, 0, end - first, tile.lanes.length, x, y, width, height);
}

/** @type {(pen: Pen, tile: Tile) => void} */
function drawRegionNames(pen, tile) {
    pen.textAlign = 'center';
    for (const { lane, first, end, region } of runsOf(tile.lanes)) {
        const left = Math.max(xOf(tile.from + first * tile.bin), plot.x);
        const right = Math.min(xOf(tile.from + end * tile.bin), plot.x + plot.width);
        const room = right - left - 8, y = yOf(tile.row + lane + 0.5);
        if (room < 36 || !isSought(region))
            continue;
        pen.fillStyle = trace.regions[region].ink;
        fitText(pen, fittingName(region, room / 7), (left + right) / 2, y, room);
    }
}

/**
 * The gap between two processes is wider than that between two threads.
 * @param {Pen} pen
 */
function drawGaps(pen) {
    const wide = Math.round(clamp(rowHeight() / 8, 1, 6));
    const narrow = rowHeight() >= 8 ? 1 : 0;

    for (let row = Math.ceil(view.top); row <= view.bottom; row++) {
        const height = trace.rows[row]?.leads === false ? narrow : wide;
        const y = Math.round(yOf(row) - height / 2);
        fillBox(pen, trace.colours.paper, {...plot, y, height });
    }
}

function drawTimeline() {
    const pen = freshPen(timelineCanvas), tile = tileFeed.answer;

    clipped(pen, plot, () => {
        fillBox(pen, trace.colours.idle, plot);
        if (isMoving() || !tileFeed.isCurrent())
            drawTile(pen, wholeFeed.answer);
        drawTile(pen, tile);
        if (rowHeight() >= 5)
            drawGaps(pen);
        if (tile?.step === 1 && rowHeight() >= NAME_HEIGHT)
            drawRegionNames(pen, tile);
        drawMessages(pen);
        drawPin(pen);
        drawSelection(pen);
    });
    drawAxis(pen);
    drawNames(pen);
    drawScrollbar(pen);
}

/** @type {(x: number, y: number) => {row: number, time: number, region: number}|null} */
function pointAt(x, y) {
    const inside = x >= plot.x && x < plot.x + plot.width && y >= plot.y;
    const found = inside && tileFeed.answer && lookUp(tileFeed.answer, rowAt(y), timeAt(x));
    return found ? {...found, time: Math.floor(timeAt(x)) } : null;
}
