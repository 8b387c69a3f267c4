// The search by region: what it misses goes pale, and Enter walks through the calls that it finds
// in the rows that are in view.

/**
 * @typedef {Point & {number: number, total: number, nth: number, start: number, end: number}}
 * Found
 */

const searchBox = element('search', HTMLInputElement);

/** By region, 1 if it matches. @type {Feed<number[]>} */
const searchFeed = new Feed('search', () => searchBox.value ? { search: searchBox.value } : null, {
    sketched: true,
    show: (found) => {
        if (!found || !hasStepped)
            showRegionCount();
        showLegend();
        showProfile();
    },
});

/** The call that was found last, with what its number depends on. */
let lastFound = { number: 0, scope: '' };
let steps = Promise.resolve();

/** Whether a step has answered for this text, which a late count of regions must not replace. */
let hasStepped = false;

/** @param {string} text */
function showFound(text) { element('found', HTMLElement).textContent = text; }

function showRegionCount() {
    const found = searchFeed.answer;
    hasStepped = false;
    showFound(found ? counted(found.filter(Boolean).length, 'region') : '');
}

/** @param {number} region */
function isSought(region) { return searchFeed.answer?.[region] !== 0; }

/** @param {string} text */
function setSearch(text) {
    hasStepped &&= text === searchBox.value;
    searchBox.value = text;
    redraw();
}

/** @param {string} name of a region */
function toggleSearch(name) {
    const text = name.length < searchBox.maxLength - 2 ? `"${name}"` : name.slice(0, 200);
    setSearch(searchBox.value === text ? '' : text);
}

function searchScope() {
    return JSON.stringify([searchBox.value, trace.ranks, extent().row, extent().rows, pin]);
}

/**
 * It goes on from the call found last, from another pin in view, or from the edge of the view.
 * @param {boolean} back
 */
async function findCall(back) {
    const search = searchBox.value, { from, to } = extent();
    const pinned = pin && pin.time >= from && pin.time < to ? pin.time : null;
    const start = pinned !== null && lastFound.scope === searchScope()
                      ? { from: 0, offset: lastFound.number + Number(!back) }
                      : { from: (pinned ?? (back ? to : from)) % trace.end, offset: 0 };
    /** @type {Found|null} */
    const call =
        search && !trace.sketch
            ? await ask('find', {...extent(), to: trace.end, ...start, back: Number(back), search })
            : null;

    if (!call)
        return;
    hasStepped = true;
    if (!call.total)
        return showFound('no call in these rows');
    zoomToCall(call, 2);
    setPin({ row: call.row, time: call.start, nth: call.nth });
    lastFound = { number: call.number, scope: searchScope() };
    showFound(`${(call.number + 1).toLocaleString('en')} of ${call.total.toLocaleString('en')}`);
}

/** Each step waits for the one before. @param {boolean} back */
function goToNextCall(back) { steps = steps.then(() => findCall(back)); }

searchBox.oninput = () => {
    hasStepped = false;
    redraw();
};
onEnter(searchBox, (event) => goToNextCall(event.shiftKey));
element('previous', HTMLElement).onclick = () => goToNextCall(true);
element('next', HTMLElement).onclick = () => goToNextCall(false);
