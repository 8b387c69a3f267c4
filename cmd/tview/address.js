// The view in the address, after its #, so that a reload or a bookmark shows the same, and Back and
// Forward walk through the views.

/** Whether the next change of the address is a new step in the history. */
let startsStep = false;
let lastInput = { type: '', time: 0 };
let addressesToRead = 0;

/** Turning the wheel and typing are one step for as long as they go on. @param {Event} event */
function noteInput({ type, timeStamp }) {
    const goesOn = ['wheel', 'input'].includes(type) && type === lastInput.type &&
                   timeStamp - lastInput.time < 1000;
    startsStep ||= !goesOn;
    lastInput = { type, time: timeStamp };
}

for (const type of ['wheel', 'input', 'pointerdown'])
    addEventListener(type, noteInput, { capture: true });
addEventListener('keydown', (event) => {
    if (!(event.target instanceof HTMLInputElement) || ['Enter', 'Escape'].includes(event.key))
        noteInput(event);
}, { capture: true });

/** The settings that the options of tview give a first value. */
function settings() {
    return {
        ranks: trace.ranks,
        search: searchBox.value,
        counters: trackList(),
        messages: arrowsBox.checked ? 'on' : 'off',
        critical: criticalBox.checked ? 'on' : 'off',
    };
}

function writeAddress() {
    /** @param {number} row */
    const rounded = (row) => Number(row.toFixed(2));
    const changed =
        Object.entries(settings())
            .filter(([name, value]) => value !== trace.first[/** @type {keyof Settings} */ (name)]);
    const parts = [
        `time=${formatSeconds(goal.from)}:${formatSeconds(goal.to)}`,
        `rows=${rounded(goal.top)}:${rounded(goal.bottom)}`,
        ...changed.map(([name, value]) => `${name}=${encodeURIComponent(value)}`),
        pin && `stack=${pin.row}:${formatSeconds(pin.time)}${pin.nth ? `:${pin.nth}` : ''}`,
        pin?.arrival && `arrival=${pin.arrival.row}:${formatSeconds(pin.arrival.time)}`,
    ];
    const hash = `#${parts.filter(Boolean).join('&')}`;

    if (hash === location.hash || addressesToRead)
        return;
    history[startsStep ? 'pushState' : 'replaceState'](null, '', hash);
    startsStep = false;
}

/** A part that makes no sense has no effect. */
async function readAddress() {
    const parts = new URLSearchParams(location.hash.slice(1));
    /** @param {keyof Settings} name */
    const setting = (name) => parts.get(name) ?? trace.first[name];
    /** @param {string} name */
    const numbers = (name) => (parts.get(name) ?? '').split(':').map(parseFloat);
    /** @param {number} seconds */
    const ticks = (seconds) => Math.round(seconds * trace.resolution);
    /** @type {(low: number, high: number) => boolean} */
    const isRange = (low, high) => low < high && Number.isFinite(high - low);
    /** @param {string} name */
    const point = (name) => {
        const [row, seconds, nth] = numbers(name), time = ticks(seconds);
        return trace.rows[row] && time >= 0 && time < trace.end ? { row, time, nth: nth >>> 0 }
                                                                : null;
    };

    addressesToRead++;
    await listRanks(setting('ranks'));
    addressesToRead--;

    const [from, to] = numbers('time').map(ticks), [top, bottom] = numbers('rows');
    const start = point('stack');
    jumpTo({
        ...wholeTrace(),
        ...isRange(from, to) ? { from, to } : { from: trace.first.from, to: trace.first.to },
        ...isRange(top, bottom) && { top, bottom },
    });
    setSearch(setting('search'));
    showRegionCount();
    setPin(start && {...start, arrival: point('arrival') });
    setTracks(setting('counters'));
    arrowsBox.checked = setting('messages') !== 'off';
    criticalBox.checked = setting('critical') === 'on';
    startsStep = false;
}
