// The findings of tanalyze beside the picture. A click goes to the worst moment of one.

/**
 * @typedef {{id: string, label: string, rank: number|null}} Party
 * @typedef {object} Worst
 * @property {number} start of a time that holds the wait and its cause
 * @property {number} end
 * @property {number} time within the wait
 * @property {number} amount
 * @property {Party[]} locations the one that waits, and perhaps the one that it waits for
 * @typedef {object} Finding
 * @property {string|null} property null for a cause
 * @property {string[]} path
 * @property {number} seconds
 * @property {number} percent
 * @property {string} ranks
 * @property {string|null} advice
 * @property {Worst} [worst]
 * @typedef {{title: string, count: number, findings: Finding[]}} Ranking
 * @typedef {{rankings: Ranking[], warnings: string[]}} Analysis
 */

/** @type {Feed<Analysis>} */
const findingsFeed = new Feed('findings', () => trace.analysed ? {} : null, { show: showFindings });

/**
 * The rows stay if they have those locations and can be told apart. Otherwise they become those of
 * the ranks.
 * @param {Worst} worst
 */
async function goToWorst({ start, end, time, amount, locations }) {
    const findRows = () => locations.map(({ id }) => trace.rows.findIndex((row) => row.id === id));
    const room = Math.floor(plot.height / NAME_HEIGHT), ranks = locations.map(({ rank }) => rank);

    if (findRows().includes(-1) || Math.max(...findRows()) - Math.min(...findRows()) >= room)
        await listRanks(ranks.includes(null) ? '' : [...new Set(ranks)].join(','));

    const rows = findRows().filter((row) => row >= 0);
    const low = Math.min(...rows), high = Math.max(...rows) + 1;
    const spare = Math.max(room - (high - low), 0);
    const top = low - Math.floor(spare / 2);
    zoomToCall({ start, end }, 0.25);
    if (rows.length)
        glideTo({ top, bottom: top + high - low + spare });
    setPin(findRows()[0] >= 0 ? { row: findRows()[0], time: Math.min(time, trace.end - 1) } : null);
    notify(`Worst: ${formatDuration(amount)} on ${
        locations.map(({ label }) => label).join(', waiting for ')}`);
}

/** @param {Finding} finding */
function findingEntry({ property, path, seconds, percent, ranks, advice, worst }) {
    const amount = formatDuration(seconds * trace.resolution);
    const title = [path.join('/'), advice].filter(Boolean).join('\n');

    return make(
        'button',
        { className: 'finding', title, disabled: !worst, onclick: () => worst && goToWorst(worst) },
        make('b', {}, `${percent.toFixed(1)}%`),
        make('span', {}, `${path.at(-1)}${property ? `: ${property}` : ''}`),
        make('small', {},
             `${property ? amount : `costs ${amount} of waiting`}, ranks ${ranks}` +
                 (path.length > 1 ? `, in ${path.at(-2)}` : '')));
}

/** @param {Analysis|null} analysis */
function showFindings(analysis) {
    const rankings = analysis?.rankings.filter(({ count }) => count) ?? [];

    element('findings-panel', HTMLElement).hidden = !trace.analysed;
    element('findings-scope', HTMLElement).textContent = !analysis         ? findingsFeed.excuse()
                                                         : rankings.length ? 'of the whole run'
                                                                           : 'none above 1%';
    element('findings', HTMLElement)
        .replaceChildren(
            ...analysis?.warnings.map((warning) => make('p', {}, `Warning: ${warning}`)) ?? [],
            ...rankings.flatMap(
                ({
                    title,
                    count,
                    findings
                }) => [make('h3', {},
                            findings.length < count ? `${title}, ${findings.length} of ${count}`
                                                    : title),
                       ...findings.map(findingEntry),
    ]));
}
