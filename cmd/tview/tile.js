// A piece of the timeline as the server sends it: what each lane does in each bin.

/**
 * A lane stands for `step` rows.
 * @typedef {object} Tile
 * @property {number} from the start of the first bin
 * @property {number} bin in ticks
 * @property {number} bins
 * @property {number} row of the first lane
 * @property {number} rows
 * @property {number} step
 * @property {number[][]} lanes Each has five numbers for a run:
 *     region + 1, bins, opacity in percent, mix, and row + 1.
 * @typedef {object} Run
 * @property {number} lane
 * @property {number} first
 * @property {number} end
 * @property {number} region or IDLE
 * @property {number} opacity
 * @property {number} mix five bits for each hue, with its PARTS; 0 if all have the region's
 * @property {number} row the one that a lane of several shows here, or -1 for their mean
 */

const IDLE = -1, PARTS = 16, MOST_LANES = 1000, MOST_PIXELS = 8192;

/** In pixels. A lane that is too thin to stack its hues blends them. */
const THINNEST_LANE = 2, THINNEST_STACK = 4;

/** @param {View} part */
function tileQuestion(part) {
    const { from, to, row, rows } = extent(part), pixels = Math.min(plot.width, MOST_PIXELS);
    const step = rowsToFill(Math.max(THINNEST_LANE, plot.height / MOST_LANES), part);
    return { from, to, row: row - row % step, rows: rows + row % step, step, pixels };
}

/** @type {(lanes: number[][], withIdle?: boolean) => Generator<Run>} */
function* runsOf(lanes, withIdle = false) {
    for (const [lane, numbers] of lanes.entries())
        for (let i = 0, first = 0; i < numbers.length; first += numbers[i + 1], i += 5) {
            const region = numbers[i] - 1, end = first + numbers[i + 1],
                  opacity = numbers[i + 2] / 100;
            if (region !== IDLE || withIdle)
                yield {
                    lane,
                    first,
                    end,
                    region,
                    opacity,
                    mix: numbers[i + 3],
                    row: numbers[i + 4] - 1
                };
        }
}

/** The part of it that is within the plot's width. @type {(tile: Tile, run: Run) => Box} */
function boxOfRun(tile, { lane, first, end }) {
    const [x, right] = [first, end].map(
        (bin) => clamp(xOf(tile.from + bin * tile.bin), plot.x, plot.x + plot.width));
    return {
        x,
        y: yOf(tile.row + lane * tile.step),
        width: right - x,
        height: tile.step * rowHeight()
    };
}

/** @type {(tile: Tile, row: number, time: number) => Run|undefined} */
function lookUp(tile, row, time) {
    const lane = tile.lanes[Math.floor((row - tile.row) / tile.step)],
          bin = (time - tile.from) / tile.bin;
    return lane && [...runsOf([lane], true)].find(({ first, end }) => bin >= first && bin < end);
}

/** By hue. @param {number} mix */
function partsOf(mix) { return trace.hues.map((_, hue) => Math.floor(mix / 32 ** hue) % 32); }

/** @param {string} colour */
function channelsOf(colour) {
    return [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
}

/**
 * The colours of a run's pixels from the top down, with three numbers for each.
 * @type {(region: number, mix: number, height: number) => number[]}
 */
function columnOf(region, mix, height) {
    const { fill, hue: own } = trace.regions[region];
    const parts = partsOf(mix || PARTS * 32 ** own)
                      .flatMap((count, hue) => Array(count).fill(
                                   channelsOf(hue === own ? fill : trace.hues[hue])))
                      .reverse();

    return Array.from({ length: 3 * height }, (_, i) => {
        const y = Math.floor(i / 3),
              some = parts.slice(y * PARTS / height, (y + 1) * PARTS / height);
        return some.reduce((sum, channels) => sum + channels[i % 3], 0) / some.length;
    });
}

/** @type {WeakMap<Tile, {sought: typeof searchFeed.answer, image: HTMLCanvasElement}>} */
const tileImages = new WeakMap();

/**
 * A column of pixels for each lane and bin. The regions that the search misses are pale, and those
 * that it finds fill their lane.
 * @param {Tile} tile
 */
function imageOf(tile) {
    const known = tileImages.get(tile);
    if (known && known.sought === searchFeed.answer)
        return known.image;

    const room = Math.floor(plot.height / tile.lanes.length);
    const height = room < THINNEST_STACK ? 1 : Math.min(room, PARTS);
    const image = make('canvas', { width: tile.bins, height: tile.lanes.length * height });
    const pixels = new ImageData(image.width, image.height), bytes = pixels.data;
    /** By region and mix. @type {Map<number, number[]>[]} */
    const columns = [];
    for (const run of runsOf(tile.lanes)) {
        const { lane, first, end, region } = run, sought = isSought(region);
        const mix = sought && searchFeed.answer ? 0 : run.mix,
              alpha = 255 * (sought ? run.opacity : 0.13);
        const column = (columns[region] ??= new Map()).get(mix) ?? columnOf(region, mix, height);
        columns[region].set(mix, column);
        for (let y = 0; y < height; y++)
            for (let bin = first, at = 4 * ((lane * height + y) * tile.bins + first); bin < end;
                 bin++) {
                bytes[at++] = column[3 * y];
                bytes[at++] = column[3 * y + 1];
                bytes[at++] = column[3 * y + 2];
                bytes[at++] = alpha;
            }
    }
    penOf(image).putImageData(pixels, 0, 0);
    tileImages.set(tile, { sought: searchFeed.answer, image });
    return image;
}
