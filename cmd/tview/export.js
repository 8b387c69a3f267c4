// Taking the view away: as a tfilter command, or as a picture.

/** @param {string} word */
function shellQuoted(word) {
    return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll('\'', '\'\\\'\'')}'`;
}

/**
 * As in 0-3,8.
 * @param {number[]} ascending
 */
function rangeList(ascending) {
    /** @type {number[][]} */
    const ranges = [];
    for (const number of ascending) {
        const last = ranges.at(-1);
        if (last && number <= last[1] + 1)
            last[1] = number;
        else
            ranges.push([number, number]);
    }
    return ranges.map((range) => [...new Set(range)].join('-')).join(',');
}

/** @param {Row[]} rows */
function rowsOption(rows) {
    const ranks = rows.flatMap((row) => row.rank ?? []);
    return ranks.length === rows.length ? `--ranks ${rangeList(ranks)}`
                                        : `--locations ${rows.map((row) => row.id).join(',')}`;
}

function tfilterCommand() {
    const { from, to, row, rows } = extent();
    const words = [
        'tfilter',
        shellQuoted(trace.path),
        to - from < trace.end && `--time ${formatSeconds(from)}:${formatSeconds(to)}`,
        rows && (trace.subset || rows < trace.rows.length) &&
            rowsOption(trace.rows.slice(row, row + rows)),
        '-o cut/traces.otf2',
    ];
    return words.filter(Boolean).join(' ');
}

element('copy', HTMLElement).onclick = async () => {
    const command = tfilterCommand();
    notify(await navigator.clipboard.writeText(command).then(() => `Copied: ${command}`,
                                                             () => command));
};

element('save', HTMLAnchorElement).onclick = () => {
    const question = {...extent(), width: clamp(timelineCanvas.clientWidth, 600, 4000) };
    element('save', HTMLAnchorElement).href = `timeline.svg?${queryString(question)}`;
};
