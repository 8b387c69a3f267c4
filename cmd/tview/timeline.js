// The calls. Until the server answers, the tiles at hand are stretched to the view.

/** Only a lane of several rows depends on the search. @param {View} part */
function callsQuestion(part) {
    const question = tileQuestion(part);
    return {...question, search: question.step > 1 ? searchBox.value : '' };
}

/** @type {Feed<Tile>} */
const tileFeed =
    new Feed('timeline', () => callsQuestion(goal), { sketched: true, show: () => showLegend() });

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
    fillBox(pen, colours.idle, { x, y, width, height });
    pen.drawImage(imageOf(tile), first, 0, end - first, imageOf(tile).height, x, y, width, height);
}

/** @type {(pen: Pen, tile: Tile) => void} */
function drawRegionNames(pen, tile) {
    pen.textAlign = 'center';
    for (const run of runsOf(tile.lanes)) {
        const { x, y, width, height } = boxOfRun(tile, run), { region } = run, room = width - 8;
        if (room < 36 || !isSought(region))
            continue;
        pen.fillStyle = trace.regions[region].ink;
        fitText(pen, fittingName(region, room / 7), x + width / 2, y + height / 2, room);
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
        fillBox(pen, colours.paper, {...plot, y, height });
    }
}

function drawTimeline() {
    const pen = freshPen(timelineCanvas), tile = tileFeed.answer;

    clipped(pen, plot, () => {
        fillBox(pen, colours.idle, plot);
        if (isMoving() || !tileFeed.isCurrent())
            drawTile(pen, wholeFeed.answer);
        drawTile(pen, tile);
        drawWaits(pen);
        if (rowHeight() >= 5)
            drawGaps(pen);
        if (tile?.step === 1 && rowHeight() >= NAME_HEIGHT)
            drawRegionNames(pen, tile);
        drawMessages(pen);
        drawCriticalPath(pen);
        drawPin(pen);
        drawSelection(pen);
    });
    drawAxis(pen);
    drawNames(pen);
    drawScrollbar(pen);
}

/**
 * The row that a place shows. Where that is the mean of several, it is the one at that height.
 * @type {(x: number, y: number) => Point & {region: number, mix: number, combined: boolean}|null}
 */
function pointAt(x, y) {
    const tile = tileFeed.answer, row = Math.floor(rowAt(Math.floor(y) + 0.5)),
          time = Math.floor(timeAt(x));
    const inside = x >= plot.x && x < plot.x + plot.width && y >= plot.y && row < trace.rows.length;
    const run = inside && tile && lookUp(tile, row, time);

    if (!run)
        return null;
    return {
        row: run.row < 0 ? row : run.row,
        time,
        region: run.region,
        mix: run.mix,
        combined: tile.step > 1 && run.row < 0
    };
}
