// The regions that cover most of the timeline, by class. A click searches for one.

const LEGEND_LETTERS = 24, MOST_LEGEND_ENTRIES = 40;

/** @param {number} index */
function legendEntry(index) {
    const { name, fill } = trace.regions[index];
    const className = isSought(index) ? '' : 'dimmed';
    return make('button', { className, title: name, onclick: () => toggleSearch(name) },
                swatch(fill), fittingName(index, LEGEND_LETTERS));
}

function showLegend() {
    /** @type {Map<number, number>} */
    const areas = new Map();
    for (const { first, end, region } of runsOf(tileFeed.answer?.lanes ?? []))
        areas.set(region, end - first + (areas.get(region) ?? 0));

    /** @type {Map<string, number[]>} */
    const groups = new Map();
    for (const [region] of [...areas].sort((a, b) => b[1] - a[1])) {
        const { group } = trace.regions[region];
        groups.set(group, [...groups.get(group) ?? [], region].slice(0, MOST_LEGEND_ENTRIES));
    }

    const legend = element('legend', HTMLElement);
    legend.style.setProperty('--lines', groups.size > 2 ? '1' : '2');
    legend.replaceChildren();
    for (const [group, regions] of groups)
        legend.append(make('b', {}, group), make('div', {}, ...regions.map(legendEntry)));
}
