// The strip above the timeline: the share of each class over the whole run, and the view in it.

const overviewCanvas = element('overview', HTMLCanvasElement);

/**
 * @typedef {{from: number, bin: number, bins: number, whole: number, sums: number[][]}} Shares
 *     A sum, by bin and hue, is `whole` if all rows spend all the bin there.
 */

/** @type {Feed<Shares>} */
const overviewFeed = new Feed(
    'overview', () => ({...extent(wholeTrace()), pixels: Math.min(plot.width, MOST_PIXELS) }),
    { patient: true, sketched: true });

/** @type {WeakMap<Shares, HTMLCanvasElement>} */
const overviewImages = new WeakMap();

/**
 * By hue. The trace may end within the last bin.
 * @type {(shares: Shares, index: number) => number[]}
 */
function sharesAt({ from, bin, whole, sums }, index) {
    const filled = Math.min((trace.end - from) / bin - index, 1);
    return sums[index]?.map((sum) => Math.min(sum / whole / filled, 1)) ?? [];
}

/** @type {(shares: Shares, height: number) => HTMLCanvasElement} */
function stackShares(shares, height) {
    const image = make('canvas', { width: shares.bins, height }), pen = penOf(image);

    for (let x = 0; x < shares.bins; x++) {
        let y = height;
        sharesAt(shares, x).forEach((share, hue) => {
            y -= height * share;
            fillBox(pen, trace.hues[hue], { x, y, width: 1, height: height * share });
        });
    }
    return image;
}

/** @type {(shares: number[], prefix: string) => Node[]} */
function describeShares(shares, prefix) {
    return shares.flatMap((share, hue) => {
        const groups =
            share > 0 &&
            new Set(trace.regions.filter((region) => region.hue === hue).map(({ group }) => group));
        return groups ? make('span', {}, swatch(trace.hues[hue]),
                             `${[...groups].join(', ')}: ${prefix}${Math.round(100 * share)}%`)
                      : [];
    });
}

function drawOverview() {
    const pen = freshPen(overviewCanvas), shares = overviewFeed.answer;
    const box = {...plot, y: 1, height: overviewCanvas.clientHeight - 2 };
    const scale = box.width / trace.end;
    const left = box.x + view.from * scale, width = Math.max((view.to - view.from) * scale, 1);

    pen.textAlign = 'right';
    pen.fillStyle = colours.faint;
    pen.fillText('Whole run', box.x - 8, box.height / 2);
    clipped(pen, box, () => {
        fillBox(pen, colours.idle, box);
        if (shares) {
            const image = overviewImages.get(shares) ?? stackShares(shares, 2 * box.height);
            overviewImages.set(shares, image);
            pen.drawImage(image, box.x + shares.from * scale, box.y,
                          shares.bins * shares.bin * scale, box.height);
        }
        pen.globalAlpha = 0.6;
        fillBox(pen, colours.paper, {...box, width: left - box.x });
        fillBox(pen, colours.paper, {...box, x: left + width });
    });
    pen.strokeStyle = colours.ink;
    if (view.to - view.from < trace.end)
        pen.strokeRect(left, 0.5, width, box.height + 1);
}

/** @param {number} x */
function overviewTimeAt(x) { return clamp((x - plot.x) / plot.width, 0, 1) * trace.end; }

addTooltip(overviewCanvas, (x) => {
    const shares = overviewFeed.answer, time = overviewTimeAt(x);
    if (!shares || x < plot.x)
        return [];
    return [
        `All rows at ${formatDuration(time)}`,
        ...describeShares(sharesAt(shares, Math.floor((time - shares.from) / shares.bin)), ''),
    ];
});
