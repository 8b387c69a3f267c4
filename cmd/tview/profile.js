// The calls and the time of each region in the visible time and rows.

/** @typedef {{region: number, calls: number, inclusive: number, exclusive: number}} ProfileLine */

const MOST_PROFILE_LINES = 100;
const orderButtons = [...element('profile-orders', HTMLElement).querySelectorAll('button')];

/** @type {'calls'|'inclusive'|'exclusive'} */
let profileOrder = 'exclusive';

/** @type {Feed<ProfileLine[]>} */
const profileFeed = new Feed('profile', () => extent(),
                             { patient: true, show: showProfile, panel: 'profile-panel' });

function profileLines() {
    return (profileFeed.answer ?? [])
        .filter((line) => isSought(line.region))
        .sort((a, b) => b[profileOrder] - a[profileOrder]);
}

/** @param {ProfileLine} line */
function exactFigures({ calls, inclusive, exclusive }) {
    return [
        String(calls), ...[inclusive, exclusive].map((ticks) => formatSeconds(ticks).slice(0, -1))
    ];
}

function profileAsCsv() {
    return asCsv([
        ['name', 'calls', 'inclusive_s', 'exclusive_s'],
        ...profileLines().map((line) => [trace.regions[line.region].name, ...exactFigures(line)]),
    ]);
}

/** @type {(line: ProfileLine, largest: number) => HTMLElement} */
function profileRow(line, largest) {
    const { name, fill } = trace.regions[line.region];
    const bar = make('div', { className: 'bar' });
    bar.style.background = fill;
    bar.style.width = `${100 * line[profileOrder] / largest}%`;
    const numbers =
        [formatNumber(line.calls), formatDuration(line.inclusive), formatDuration(line.exclusive)];
    return make(
        'tr', { onclick: () => toggleSearch(name) },
        make('td', { title: name }, swatch(fill), fittingName(line.region, 18), bar),
        ...numbers.map(
            (text, i) => make('td', { title: `${exactFigures(line)[i]}${i ? ' s' : ''}` }, text)));
}

function showProfile() {
    const lines = profileLines();
    const shown = lines.slice(0, MOST_PROFILE_LINES);
    const part = shown.length < lines.length ? `the first ${shown.length} of ` : '';

    element('profile-scope', HTMLElement).textContent =
        profileFeed.answer
            ? `${part}${counted(lines.length, 'region')} in ${counted(extent().rows, 'row')}`
            : profileFeed.excuse();
    element('profile', HTMLElement)
        .replaceChildren(...shown.map((line) => profileRow(line, lines[0][profileOrder] || 1)));
    for (const button of orderButtons)
        button.ariaPressed = String(button.dataset.order === profileOrder);
}

for (const button of orderButtons)
    button.onclick = () => {
        profileOrder = /** @type {typeof profileOrder} */ (button.dataset.order);
        showProfile();
    };
