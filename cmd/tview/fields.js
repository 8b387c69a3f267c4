// The window and the list of ranks, which the user can type.

const windowBox = element('window', HTMLInputElement);
const ranksBox = element('ranks', HTMLInputElement);

/** @type {Record<string, number>} */
const SECONDS_IN = {
    h: 3600,
    min: 60,
    s: 1,
    ms: 1e-3,
    us: 1e-6,
    µs: 1e-6,
    ns: 1e-9,
    ps: 1e-12
};

/**
 * The tick of a time such as 1.5s, 10% or -2s, or NaN.
 * @type {(text: string, open: number) => number}
 */
function parseTime(text, open) {
    const [, sign, amount, unit] =
        /^(-?)((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)([a-zµ%]*)$/.exec(text) ?? [];
    const last = trace.end - 1;
    const ticks = Math.round(
        Number(amount) * (unit === '%' ? last / 100 : SECONDS_IN[unit || 's'] * trace.resolution));

    if (!text || (open && unit === '%' && !sign && ticks === last))
        return open;
    return sign ? last - ticks : ticks;
}

function enterWindow() {
    const ends = windowBox.value.replaceAll(' ', '').split(':');
    const from = Math.max(parseTime(ends[0], 0), 0);
    const to = Math.min(parseTime(ends[1] ?? '', trace.end), trace.end);

    if (ends.length !== 2 || Number.isNaN(from + to))
        return notify('Expected a window such as 1.5s:2s, :500us, 10%:20% or -2s:');
    if (from >= to)
        return notify(
            `That window has no time of the trace, which lasts ${formatDuration(trace.end)}.`);
    notify('');
    windowBox.blur();
    glideTo({ from, to });
}

async function enterRanks() {
    notify('');
    if (await listRanks(ranksBox.value.trim()))
        ranksBox.blur();
    redraw();
}

function showFields() {
    if (document.activeElement !== windowBox)
        windowBox.value = `${formatSeconds(goal.from)}:${formatSeconds(goal.to)}`;
    if (document.activeElement !== ranksBox)
        ranksBox.value = trace.ranks;
}

onEnter(windowBox, enterWindow);
onEnter(ranksBox, enterRanks);
windowBox.onblur = ranksBox.onblur = () => redraw();
