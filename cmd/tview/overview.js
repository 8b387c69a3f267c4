// The strip above the timeline: the share of each paradigm over the whole run, and the view in it.

const overviewCanvas = element('overview', HTMLCanvasElement);

/** @type {WeakMap<Tile, HTMLCanvasElement>} */
const overviewImages = new WeakMap();

/** @type {(tile: Tile, height: number) => HTMLCanvasElement} */
function stackShares(tile, height) {
    /** By hue, the lanes that have it in each bin. @type {Map<string, Float32Array>} */
    const hues = new Map();
    for (const { first, end, region, opacity } of runsOf(tile.lanes)) {
        const { hue } = trace.regions[region], lanes = hues.get(hue) ?? new Float32Array(tile.bins);
        hues.set(hue, lanes);
        for (let bin = first; bin < end; bin++)
            lanes[bin] += opacity;
    }

    const image = make('canvas', { width: tile.bins, height }), pen = penOf(image);
    for (let x = 0; x < tile.bins; x++) {
        let y = height;
        for (const [hue, lanes] of hues) {
            const share = height * lanes[x] / tile.lanes.length;
            y -= share;
            fillBox(pen, hue, { x, y, width: 1, height: share });
        }
    }
    return image;
}

function drawOverview() {
    const pen = freshPen(overviewCanvas), tile = wholeFeed.answer;
    const box = {...plot, y: 1, height: overviewCanvas.clientHeight - 2 };
    const scale = box.width / trace.end;
    const left = box.x + view.from * scale, width = Math.max((view.to - view.from) * scale, 1);

    pen.textAlign = 'right';
    pen.fillStyle = trace.colours.faint;
    pen.fillText('Whole run', box.x - 8, box.height / 2);
    clipped(pen, box, () => {
        fillBox(pen, trace.colours.idle, box);
        if (tile) {
            const image = overviewImages.get(tile) ?? stackShares(tile, 2 * box.height);
            overviewImages.set(tile, image);
            pen.drawImage(image, box.x + tile.from * scale, box.y, tile.bins * tile.bin * scale,
                          box.height);
        }
        pen.globalAlpha = 0.6;
        fillBox(pen, trace.colours.paper, {...box, width: left - box.x });
        fillBox(pen, trace.colours.paper, {...box, x: left + width });
    });
    pen.strokeStyle = trace.colours.ink;
    if (view.to - view.from < trace.end)
        pen.strokeRect(left, 0.5, width, box.height + 1);
}

/** @param {number} x */
function overviewTimeAt(x) { return clamp((x - plot.x) / plot.width, 0, 1) * trace.end; }
