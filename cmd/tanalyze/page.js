// The efficiencies, causes and waits above the trees. A click on a finding selects it in those.

/** @param {Share} at */
const place = (at) =>
    at.stream ? `rank ${at.rank} ${at.stream}`
              : `rank ${at.rank}` + (data.locations > data.processes ? ` thread ${at.thread}` : '');

/** The name of a kernel can fill several lines. @param {string} name */
const shortName = (name) => name.replace(/^(.{100}).{4,}$/su, '$1…');

/** @param {number} key */
function shortPath(key) {
    const { parent, region } = data.call_paths[key];

    return parent === null ? region : `${data.call_paths[parent].region} / ${region}`;
}

/** @param {HTMLElement} row @param {Finding} finding @param {string} title */
function addPlace(row, finding, title) {
    const { call_path: names, file, line, line_of: region, line_is: sort } = finding;
    const path = (names.length > 3 ? '… / ' : '') + names.slice(-3).map(shortName).join(' / ');
    const cell = add(row, 'td', title ? `${title} in ${path}` : path);
    const what = sort === 'construct' ? 'the construct' : `the ${sort} of ${region}`;

    if (file)
        add(cell, 'small', `${file}:${line}, ${what}`);
    for (const { name, time_s: time } of finding.work ?? [])
        add(cell, 'small', `For ${shortName(name)} (${percent(time / finding.time_s)})`);
    add(cell, 'small', finding.advice ?? '');
}

/**
 * Leaves out ranks with under a tenth of the largest.
 * @param {HTMLElement} row @param {Finding} finding
 */
function addRanks(row, { rank_groups: groups, waited_for: cause }) {
    const cell = add(row, 'td');

    for (const { ranks, count, mean_s: mean } of groups.filter((g) => g.mean_s >
                                                                      groups[0].mean_s / 10)) {
        const list = ranks.replace(/^(.{18}[^,]*),.{12,}/, `$1,… (${count} ranks)`);
        add(cell, 'div',
            count > 1 ? `Ranks ${list}: ${amount(mean, 's')} each`
                      : `Rank ${list}: ${amount(mean, 's')}`);
    }
    if (cause)
        add(cell, 'small', `Most waited for: ${place(cause)}`);
}

/**
 * The call that waits above the one that it waits for.
 * @param {HTMLElement} cell @param {Call} call @param {Call} partner
 */
function addTimeline(cell, call, partner) {
    const from = Math.min(call.from_s, partner.from_s);
    const length = Math.max(call.to_s, partner.to_s) - from;
    /** @param {HTMLElement} lane @param {number} begin @param {number} end */
    const addBar = (lane, begin, end, className = '') => Object.assign(
        add(lane, 'i', '', className).style,
        { left: `${100 * (begin - from) / length}%`, width: `${100 * (end - begin) / length}%` });

    for (const each of [call, partner]) {
        const label =
            add(cell, 'div', each.stream ? 'GPU' : place(each).replace(' thread ', '.'), 'lane');
        const lane = add(label, 'div'),
              end = Math.min(call.to_s, partner.stream ? partner.to_s : partner.from_s);
        label.title =
            each === call ? 'The call, with its wait in red' : 'The call that it waits for';
        addBar(lane, each.from_s, each.to_s);
        if (each === call)
            addBar(lane, Math.max(call.from_s, end - call.time_s), end, 'wait');
    }
}

/** @param {HTMLElement} row @param {Finding} finding @param {boolean} large */
function addDetails(row, { worst, effects, indirect_s: indirect, time_s: cost }, large) {
    const cell = add(row, 'td');

    if (worst) {
        add(cell, 'div', `Worst: ${amount(worst.time_s, 's')} on ${place(worst)}`);
        if (worst.partner && large)
            addTimeline(cell, worst, worst.partner);
        add(cell, 'small', worst.command);
        return;
    }
    add(cell, 'div', effects ? `Costs ${amount(cost, 's')} of waiting` : amount(cost, 's'));
    for (const { property, call_path_id: key, time_s: time } of effects ?? [])
        if (time > cost / 100 || time === effects?.[0].time_s)
            add(cell, 'small',
                `${amount(time, 's')} of ${data.properties[property].title} in ${shortPath(key)}`);
    if (indirect && indirect > cost / 100)
        add(cell, 'small', `${amount(indirect, 's')} of further waits, for those that it holds up`);
}

/** @param {string} property @param {number} path @param {number} rank or -1 */
function show(property, path, rank) {
    const worst = system.items.find((item) => holdsRank(item, rank));

    properties.reveal(properties.items.filter((item) => item.hint === property)[0]);
    paths.reveal(paths.items.filter((item) => item.key === path)[0]);
    search.value = '';
    if (worst)
        system.reveal(worst);
    update();
    [properties, paths, system].forEach((tree) => tree.scroll());
}

/** @param {string} id @param {string} heading @param {Finding[]} findings */
function addFindings(id, heading, findings) {
    if (findings.length)
        add(add(byId(id), 'tr'), 'th', heading);
    return findings.map((finding, index) => {
        const row = add(byId(id), 'tr'), share = finding.percent / 100;

        addValue(add(row, 'td'), percent(share), share);
        addPlace(row, finding, id === 'findings' ? data.properties[finding.property].title : '');
        addRanks(row, finding);
        addDetails(row, finding, index < 5);
        row.tabIndex = 0;
        row.addEventListener('keydown', (event) => event.key === 'Enter' && row.click());
        row.addEventListener('click', () => {
            document.querySelector('.chosen')?.classList.remove('chosen');
            row.className = 'chosen';
            show(finding.property, finding.call_path_id, finding.worst_rank);
        });
        return row;
    });
}

function showLargestCost() {
    const [path] = data.cells.time.reduce((a, b) => rowSums[b[1]] > rowSums[a[1]] ? b : a);

    show('time', path, -1);
}

function addEfficiencies() {
    const { efficiency: all } = data;
    const product = (/** @type {Efficiency} */ e) =>
        `${percent(e.parallel)} = load balance ${percent(e.load_balance)}` +
        ` × communication efficiency ${percent(e.communication)}`;

    if (all.parallel)
        add(byId('efficiency'), 'strong', `Parallel efficiency ${product(all)}`);
    if (all.mpi && all.openmp)
        add(byId('efficiency'), 'small', `MPI ${product(all.mpi)}; OpenMP ${product(all.openmp)}`);
    if (all.offloading !== undefined)
        add(byId('efficiency'), 'small', `Offloading ${percent(all.offloading)}`);
}

/**
 * A bar for the time of each device, those that idle most first.
 * @param {DeviceTime & Gpus} gpus
 */
function addGpus(gpus) {
    /** @type {[DeviceKey, string, string][]} */
    const parts = [
        ['compute_s', 'compute', '#2e9e6b'],
        ['copy_s', 'copies', '#3f83d6'],
        ['communication_s', 'communication', '#9a62c9'],
        ['idle_host_s', 'waiting for the host', '#d9533f'],
        ['idle_latency_s', 'launch latency', '#eda93b'],
        ['idle_other_s', 'other idle time', '#a3aab5'],
    ];
    const share = (/** @type {DeviceTime} */ of, /** @type {DeviceKey} */ key) =>
        percent(of[key] / (of.busy_s + of.idle_s));
    const legend = add(byId('gpus'), 'div'), communication = gpus.overlap_s + gpus.communication_s;

    add(legend, 'strong', 'GPUs');
    for (const [key, title, fill] of parts.filter(([key]) => gpus[key])) {
        const entry = add(legend, 'small');
        add(entry, 'i').style.background = fill;
        add(entry, 'span', `${title} ${share(gpus, key)}`);
    }
    if (communication)
        add(legend, 'small',
            `Computing overlaps ${percent(gpus.overlap_s / communication)} of the communication.`);
    add(legend, 'small',
        `${percent(gpus.critical_path_s / data.duration_s)} of the critical path is on GPUs.`);
    for (const device of gpus.devices.slice().sort((a, b) => b.idle_s - a.idle_s)) {
        const row = add(byId('gpus'), 'div');
        add(row, 'b', `Rank ${device.rank} ${device.name}`);

        const bar = add(row, 'span', '', 'bar');
        for (const [key, title, fill] of parts) {
            const part = add(bar, 'i');
            part.title = `${title}: ${amount(device[key], 's')}, ${share(device, key)}`;
            Object.assign(part.style,
                          { background: fill, flexGrow: device[key] / data.duration_s });
        }
    }
}

function start() {
    const stops = [0, 0.04, 0.16, 0.36, 0.64, 1].map((at) => `${colour(at)} ${100 * at}%`);

    document.title = `${data.trace} - tanalyze`;
    byId('trace').textContent = data.trace;
    byId('facts').textContent =
        (data.ranks ? `${data.ranks} ranks` : `${data.processes} processes`) +
        `, ${data.locations} locations, ${amount(data.duration_s, 's')}`;
    /** @type {HTMLElement} */ (byId('scale').firstElementChild).style.background =
        `linear-gradient(to right, ${stops})`;
    for (const [name, count] of Object.entries(data.warnings))
        if (count)
            add(byId('warnings'), 'li', data.meanings[name]);
    addEfficiencies();
    if (data.gpus)
        addGpus(data.gpus);

    const rows = [
        ...addFindings('causes', 'Causes, by the waiting that they cost', data.causes),
        ...addFindings('findings', 'Waits', data.findings),
        ...addFindings('idle', 'What the host does while a GPU waits for it',
                       data.gpus?.waiting_for_host ?? []),
        ...addFindings('unexplained', 'Time in MPI and synchronization that no wait explains',
                       data.unexplained),
        ...addFindings(
            'critical',
            'Longer on the critical path than on the average location, as a share of the duration',
            data.critical_imbalances),
    ];
    if (!data.findings.length)
        add(add(byId('findings'), 'tr'), 'td', 'No wait is above the threshold.');
    if (!properties.items.length)
        return;
    mode.addEventListener('change', update);
    search.addEventListener('input', update);
    for (const item of system.items)
        item.open = item.children.length > 0 && (!item.parent || system.items.length <= 40);
    // The way to the largest few stays open, and the first is selected last.
    rows.slice(0, 5).reverse().forEach((row) => row.click());
    if (!rows.length && data.cells.time.length)
        showLargestCost();
    else if (!rows.length)
        update();
    window.scrollTo(0, 0);
}

start();
