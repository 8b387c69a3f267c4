// The search by region: what it misses goes pale, and Enter goes to the next call that it finds.

const searchBox = element('search', HTMLInputElement);

/** By region, 1 if it matches. @type {Feed<number[]>} */
const searchFeed = new Feed('search', () => searchBox.value ? { text: searchBox.value } : null, {
    show: (found) => {
        notify(found ? `${counted(found.filter(Boolean).length, 'region')} found` : '');
        showLegend();
        showProfile();
    },
});

/** @param {number} region */
function isSought(region) { return searchFeed.answer?.[region] !== 0; }

/** @param {string} text */
function setSearch(text) {
    searchBox.value = text;
    redraw();
}

/** @param {string} name of a region */
function toggleSearch(name) {
    const text = name.length < searchBox.maxLength - 2 ? `"${name}"` : name.slice(0, 200);
    setSearch(searchBox.value === text ? '' : text);
}

/** @param {number} row */
function revealRow(row) {
    const half = Math.min(goal.bottom - goal.top, plot.height / NAME_HEIGHT) / 2;
    if (row < goal.top || row + 1 > goal.bottom || rowHeight(goal) < THINNEST_ROW_WITH_ARROWS)
        glideTo({ top: row + 0.5 - half, bottom: row + 0.5 + half });
}

async function goToNextCall() {
    const text = searchBox.value, { from, to } = extent();
    const time = pin && pin.time >= from && pin.time < to ? pin.time + 1 : from;
    /** @type {{row: number|null, start: number, end: number}|null} */
    const call = text ? await ask('next', { text, time }) : null;

    if (!call)
        return;
    zoomToCall(call, 2);
    setPin({ row: call.row ?? Math.floor(goal.top), time: call.start });
    if (call.row === null)
        notify('The call here takes no time, or is on a rank that is left out.');
    else
        revealRow(call.row);
}

searchBox.oninput = () => redraw();
searchBox.addEventListener('keydown', (event) => {
    if (event.key === 'Enter')
        goToNextCall();
});
