// Numbers and names for people. All times are ticks since the start of the trace.

/** @type {[number, string][]} */
const TIME_UNITS = [[1, 's'], [1e-3, 'ms'], [1e-6, 'µs'], [1e-9, 'ns'], [1e-12, 'ps']];

/** @param {number} ticks */
function timeUnit(ticks) {
    const [seconds, name] =
        TIME_UNITS.find(([size]) => ticks / trace.resolution >= size) ?? TIME_UNITS[0];
    return { ticks: seconds * trace.resolution, name };
}

/** @param {number} value */
function threeDigits(value) {
    return String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

/** @param {number} ticks */
function formatDuration(ticks) {
    const unit = timeUnit(ticks);
    return `${threeDigits(ticks / unit.ticks)} ${unit.name}`;
}

/**
 * A point in the view, with the decimals that tell it from one that is `step` away.
 * @type {(ticks: number, step: number) => string}
 */
function formatMoment(ticks, step) {
    const unit = timeUnit(view.to);
    const decimals = clamp(Math.ceil(-Math.log10(step / unit.ticks) - 1e-9), 0, 20);
    return `${(ticks / unit.ticks).toFixed(decimals)} ${unit.name}`;
}

/**
 * As tfilter reads it, exact to the tick.
 * @param {number} ticks
 */
function formatSeconds(ticks) {
    const decimals = Math.max(Math.ceil(Math.log10(trace.resolution)), 1);
    return `${(Math.round(ticks) / trace.resolution).toFixed(decimals).replace(/\.?0+$/, '')}s`;
}

/** @type {(value: number, base: number, suffixes: string[]) => string} */
function scaled(value, base, suffixes) {
    const power = Math.floor(Math.log2(Math.abs(value)) / Math.log2(base) + 1e-9);
    const index = clamp(power, 0, suffixes.length - 1);
    return threeDigits(value / base ** index) + suffixes[index];
}

/** @param {number} value */
function formatNumber(value) { return scaled(value, 1000, ['', ' k', ' M', ' G', ' T', ' P']); }

/** @param {number} bytes */
function formatBytes(bytes) {
    return scaled(bytes, 1024, [' B', ' KiB', ' MiB', ' GiB', ' TiB', ' PiB']);
}

/** @type {(count: number, noun: string) => string} */
function counted(count, noun) {
    return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {(string|number)[][]} lines */
function asCsv(lines) {
    /** @param {string|number} cell */
    const quoted = (cell) =>
        /[",\r\n]/.test(`${cell}`) ? `"${`${cell}`.replaceAll('"', '""')}"` : cell;
    return lines.map((line) => `${line.map(quoted).join(',')}\n`).join('');
}

/** @type {(region: number, letters: number) => string} */
function fittingName(region, letters) {
    const { name, brief } = trace.regions[region];
    return name.length <= letters ? name : brief;
}
