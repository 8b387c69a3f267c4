// The view in the address, after its #, so that a reload or a bookmark shows the same.

function writeAddress() {
    /** @param {number} row */
    const rounded = (row) => Number(row.toFixed(2));
    const parts = [
        `time=${formatSeconds(goal.from)}:${formatSeconds(goal.to)}`,
        `rows=${rounded(goal.top)}:${rounded(goal.bottom)}`,
        searchBox.value && `search=${encodeURIComponent(searchBox.value)}`,
        pin && `stack=${pin.row}:${formatSeconds(pin.time)}`,
        tracks.size && `counters=${[...tracks.keys()].join(':')}`,
        !arrowsBox.checked && 'messages=off',
    ];
    const hash = `#${parts.filter(Boolean).join('&')}`;

    if (hash !== location.hash)
        history.replaceState(null, '', hash);
}

/** A part that makes no sense has no effect. */
function readAddress() {
    const parts = new URLSearchParams(location.hash.slice(1));
    /** @param {string} name */
    const numbers = (name) => (parts.get(name) ?? '').split(':').map(parseFloat);
    /** @param {number} seconds */
    const ticks = (seconds) => Math.round(seconds * trace.resolution);
    /** @type {(low: number, high: number) => boolean} */
    const isRange = (low, high) => low < high && Number.isFinite(high - low);
    const [from, to] = numbers('time').map(ticks), [top, bottom] = numbers('rows');
    const [row, seconds] = numbers('stack'), time = ticks(seconds);

    jumpTo({
        ...wholeTrace(),
        ...isRange(from, to) ? { from, to } : { from: trace.from, to: trace.to },
        ...isRange(top, bottom) && { top, bottom },
    });
    setSearch(parts.get('search') ?? '');
    setPin(trace.rows[row] && time >= 0 && time < trace.end ? { row, time } : null);
    setTracks(numbers('counters').filter((counter) => counter in trace.counters));
    arrowsBox.checked = parts.get('messages') !== 'off';
}
