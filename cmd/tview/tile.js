// A piece of the timeline as the server sends it: the dominant region of each lane and bin.

/**
 * A lane shows one row, and stands for the `step` rows from it on.
 * @typedef {object} Tile
 * @property {number} from the start of the first bin
 * @property {number} bin in ticks
 * @property {number} bins
 * @property {number} row of the first lane
 * @property {number} step
 * @property {number[][]} lanes each a list of runs: region or IDLE, bins, opacity in percent
 */

const IDLE = -1, THINNEST_LANE = 2, MOST_LANES = 1000, MOST_PIXELS = 8192;

/** @param {View} part */
function tileQuestion(part) {
    const { from, to, row, rows } = extent(part), pixels = Math.min(plot.width, MOST_PIXELS);
    const step = rowsToFill(Math.max(THINNEST_LANE, plot.height / MOST_LANES), part);
    return { from, to, row: row - row % step, rows: rows + row % step, step, pixels };
}

/** @param {number[][]} lanes */
function* runsOf(lanes) {
    for (const [lane, numbers] of lanes.entries())
        for (let i = 0, first = 0; i < numbers.length; first += numbers[i + 1], i += 3) {
            const region = numbers[i], end = first + numbers[i + 1], opacity = numbers[i + 2] / 100;
            if (region !== IDLE)
                yield { lane, first, end, region, opacity };
        }
}

/**
 * The row that is shown at a place, and its region there.
 * @type {(tile: Tile, row: number, time: number) => {row: number, region: number}|null}
 */
function lookUp(tile, row, time) {
    const lane = Math.floor((row - tile.row) / tile.step), bin = (time - tile.from) / tile.bin;
    if (!tile.lanes[lane] || bin < 0 || bin >= tile.bins)
        return null;
    const run = [...runsOf([tile.lanes[lane]])].find(({ first, end }) => bin >= first && bin < end);
    return { row: tile.row + lane * tile.step, region: run?.region ?? IDLE };
}

/** @type {WeakMap<Tile, {sought: typeof searchFeed.answer, image: HTMLCanvasElement}>} */
const tileImages = new WeakMap();

/**
 * One pixel for each lane and bin, in which the regions that the search misses are pale.
 * @param {Tile} tile
 */
function imageOf(tile) {
    const known = tileImages.get(tile);
    if (known && known.sought === searchFeed.answer)
        return known.image;

    const image = make('canvas', { width: tile.bins, height: tile.lanes.length });
    const pixels = new ImageData(image.width, image.height), bytes = pixels.data;
    const fills = trace.regions.map(({ fill }) => parseInt(fill.slice(1), 16));
    for (const { lane, first, end, region, opacity } of runsOf(tile.lanes)) {
        const fill = fills[region], alpha = 255 * (isSought(region) ? opacity : 0.13);
        for (let bin = first, at = 4 * (lane * tile.bins + first); bin < end; bin++) {
            bytes[at++] = fill >> 16;
            bytes[at++] = fill >> 8 & 255;
            bytes[at++] = fill & 255;
            bytes[at++] = alpha;
        }
    }
    penOf(image).putImageData(pixels, 0, 0);
    tileImages.set(tile, { sought: searchFeed.answer, image });
    return image;
}
