// The causes and waits, above three linked trees. Each tree shows what is selected in the ones to
// its left, and a node stands for its whole subtree while it is closed, and for its own part while
// it is open.
'use strict';

/**
 * @typedef {{title: string, parent: ?string, unit: string, total: number}} Property
 * @typedef {{parent: ?number, region: string, file: ?string, line: ?number}} CallPath
 * @typedef {{rank: number, thread: number, stream?: string, time_s: number}} Share
 * @typedef {Share & {from_s: number, to_s: number}} Call
 * @typedef {{parallel: number, load_balance: number, communication: number}} Efficiency
 * @typedef {'busy_s' | 'idle_s' | 'compute_s' | 'overlap_s' | 'communication_s' | 'copy_s' |
 *     'idle_host_s' | 'idle_latency_s' | 'idle_other_s'} DeviceKey
 * @typedef {Record<DeviceKey, number>} DeviceTime
 * @typedef {object} Gpus
 * @property {number} critical_path_s
 * @property {(DeviceTime & {rank: number, name: string})[]} devices
 * @property {Finding[]} waiting_for_host
 * @typedef {object} Finding
 * @property {string} property
 * @property {number} percent
 * @property {string[]} call_path
 * @property {number} call_path_id
 * @property {?string} file
 * @property {?number} line
 * @property {?string} line_of
 * @property {?string} line_is
 * @property {number} time_s
 * @property {{ranks: string, count: number, mean_s: number}[]} rank_groups
 * @property {number} worst_rank
 * @property {?Share} waited_for
 * @property {Call & {command: string, partner: ?Call}} [worst] of a wait
 * @property {{property: string, call_path_id: number, time_s: number}[]} [effects] of a cause
 * @property {number} [indirect_s] of a cause
 * @property {{name: string, time_s: number}[]} [work] of a wait for a GPU
 * @property {?string} advice
 * @typedef {object} Data
 * @property {string} trace
 * @property {number} ranks
 * @property {number} processes
 * @property {number} locations
 * @property {number} duration_s
 * @property {Record<string, number>} warnings
 * @property {Record<string, string>} meanings
 * @property {Efficiency & {mpi?: Efficiency, openmp?: Efficiency,
 *     offloading?: number}} efficiency
 * @property {DeviceTime & Gpus} [gpus]
 * @property {Finding[]} causes
 * @property {Finding[]} findings
 * @property {Finding[]} unexplained
 * @property {Finding[]} critical_imbalances
 * @property {Record<string, Property>} properties
 * @property {CallPath[]} call_paths
 * @property {[number, string, ?number][]} system depth, name, and column
 * @property {Record<string, [number, number][]>} cells by property: call path and row
 * @property {number[][]} rows by column
 */

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Data} */
const data = JSON.parse(byId('data').textContent ?? '');
const mode = /** @type {HTMLSelectElement} */ (byId('mode'));
const search = /** @type {HTMLInputElement} */ (byId('search'));
const rowSums = data.rows.map((row) => row.reduce((sum, value) => sum + value, 0));

/**
 * Adds an element. Text from the trace reaches the page only through here.
 * @param {HTMLElement} parent @param {string} tag
 */
function add(parent, tag, text = '', className = '') {
    const element = parent.appendChild(document.createElement(tag));

    element.textContent = text;
    element.className = className;
    return element;
}

/** @param {number} value @param {string} unit */
function amount(value, unit) {
    const seconds = unit === 's';
    const steps = seconds            ? [' ns', ' µs', ' ms', ' s']
                  : unit === 'bytes' ? [' B', ' kB', ' MB', ' GB', ' TB']
                                     : ['', ' k', ' M', ' G'];
    let step = 0;

    for (value *= seconds ? 1e9 : 1; value >= 999.5 && step + 1 < steps.length; step++)
        value /= 1000;
    return value ? (value < 999.5 ? +value.toPrecision(3) : Math.round(value)) + steps[step] : '0';
}

/** @param {number} share */
function percent(share) {
    return share <= 0 ? '0' : share < 0.0005 ? '<0.1%' : `${(100 * share).toFixed(1)}%`;
}

/** From pale yellow to dark red. The root spreads out the small shares. @param {number} share */
function colour(share) {
    const heat = Math.sqrt(Math.min(share, 1));

    return `hsl(${55 - 55 * heat} ${95 - 20 * heat}% ${90 - 52 * heat}%)`;
}

/** @param {HTMLElement} parent @param {string} text @param {number} share */
function addValue(parent, text, share) {
    const element = add(parent, 'span', text, text === '0' ? 'value nothing' : 'value');

    if (share > 0) {
        element.style.background = colour(share);
        element.style.color = share > 0.62 ? '#fff' : '#1c2128';
    }
}

/**
 * The sum of rounded parts may just miss their whole.
 * @param {number} whole @param {number} parts
 */
const remainder = (whole, parts) => whole - parts > whole * 1e-7 ? whole - parts : 0;

class Item {
    /** @param {string} label @param {string} hint @param {?Item} parent @param {number} key */
    constructor(label, hint, parent, key) {
        this.label = label;
        this.hint = hint;
        this.parent = parent;
        this.key = key;
        /** @type {number} */
        this.depth = parent ? parent.depth + 1 : 0;
        /** @type {Item[]} */
        this.children = [];
        this.open = false;
        this.own = 0;
        this.inclusive = 0;
        this.whole = 0; // what 100% is
        this.unit = 's';
        parent?.children.push(this);
    }

    get value() { return this.open ? this.own : this.inclusive; }

    /** @returns {Item[]} */
    subtree() { return [this, ...this.children.flatMap((child) => child.subtree())]; }
}

/** @param {Item} item of the locations @param {number} rank */
function holdsRank(item, rank) {
    const [, first, last] = /^Ranks? (\d+)(?:-(\d+))?$/.exec(item.label) ?? [];

    return +first <= rank && rank <= +(last ?? first);
}

class Tree {
    /** @param {string} id @param {Item[]} items each before its children */
    constructor(id, items) {
        this.element = byId(id);
        this.caption = byId(`${id}-caption`);
        this.items = items;
        this.selected = items[0];
        /** @type {Item[]} */
        this.visible = [];
        this.smallest = this.largest = 0;
        this.element.addEventListener('keydown', (event) => this.press(event));
    }

    /**
     * Gives each item its own value, and adds up.
     * @param {(key: number) => number} own @param {string} unit
     */
    fill(own, unit) {
        let whole = 0;

        for (const item of this.items)
            whole += item.inclusive = item.own = own(item.key);
        for (const item of this.items.slice().reverse()) {
            Object.assign(item, { whole, unit });
            if (item.parent)
                item.parent.inclusive += item.inclusive;
        }
        return whole;
    }

    /** Selects an item, closed, with the way to it open. @param {Item} item */
    reveal(item) {
        for (let above = item.parent; above; above = above.parent)
            above.open = true;
        item.open = false;
        this.selected = item;
    }

    /** @param {Item} item */
    toggle(item) {
        item.open = !item.open && item.children.length > 0;
        if (item.subtree().includes(this.selected) && !item.open)
            this.selected = item;
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const item = this.selected, at = this.visible.indexOf(item);

        if (event.key === 'ArrowDown' || event.key === 'ArrowUp')
            this.selected = this.visible[at + (event.key === 'ArrowUp' ? -1 : 1)] ?? item;
        else if (event.key === 'Enter' || event.key === (item.open ? 'ArrowLeft' : 'ArrowRight'))
            this.toggle(item);
        else if (event.key === 'ArrowLeft')
            this.selected = item.parent ?? item;
        else
            return;
        event.preventDefault();
        update();
        this.scroll();
    }

    scroll() {
        this.element.querySelector('[aria-selected=true]')?.scrollIntoView({ block: 'nearest' });
    }

    /** Counts are no loss, and locations compare with each other. @param {Item} item */
    heat(item) {
        if (!item.value || (this === properties && item.unit !== 's'))
            return 0;
        if (this === system)
            return (item.value - this.smallest) / this.largest + Number.MIN_VALUE;
        return item.value / item.whole;
    }

    /** @param {Item} item @returns {Item[]} */
    unfolded(item) {
        const children = item.open ? item.children.slice() : [];

        if (this === system)
            children.sort((a, b) => b.inclusive - a.inclusive);
        return [item, ...children.flatMap((child) => this.unfolded(child))];
    }

    /** The items to show: those that the search finds, or else all that are not folded away. */
    listed() {
        const query = this === system ? search.value.trim().toLowerCase() : '';
        const found = (/** @type {Item} */ item) => /^\d+$/.test(query)
                                                        ? holdsRank(item, +query)
                                                        : item.label.toLowerCase().includes(query);

        if (!query)
            return this.items.flatMap((item) => item.parent ? [] : this.unfolded(item));
        return [...new Set(this.items.filter(found)
                               .sort((a, b) => b.inclusive - a.inclusive)
                               .flatMap((item) => this.unfolded(item)))];
    }

    /** @param {Item} item */
    drawItem(item) {
        const row = add(this.element, 'div'), share = item.whole ? item.value / item.whole : 0;
        const absolute = amount(item.value, item.unit);
        const inPercent = mode.value === 'percent' &&
                          (this === paths || (this === properties && item.unit === 's'));

        row.setAttribute('role', 'treeitem');
        row.setAttribute('aria-level', `${item.depth + 1}`);
        row.setAttribute('aria-selected', `${item === this.selected}`);
        if (item.children.length)
            row.setAttribute('aria-expanded', `${item.open}`);
        row.style.paddingLeft = `${4 + 14 * item.depth}px`;
        row.title = `${item.hint}\n${absolute}, ${percent(share)}`.trim();
        add(row, 'span', '', 'toggle');
        addValue(row,
                 item.open && !share ? ''
                 : inPercent         ? percent(share)
                                     : absolute,
                 this.heat(item));
        add(row, 'span', item.label, item.inclusive ? 'label' : 'label nothing');
        row.addEventListener('click', (event) => {
            if (event.target === row.firstChild || event.detail === 2)
                this.toggle(item);
            else
                this.selected = item;
            update();
        });
    }

    /** @param {string} caption */
    draw(caption) {
        this.caption.textContent = caption;
        this.element.replaceChildren();
        this.visible = this.listed();
        this.largest = this.visible.reduce((most, item) => Math.max(most, item.value), 0);
        this.smallest = this.visible.reduce(
            (least, item) => item.open ? least : Math.min(least, item.value), this.largest);
        this.visible.forEach((item) => this.drawItem(item));
    }
}

const names = Object.keys(data.properties).filter((name) => data.properties[name].total > 0);

function propertyItems() {
    /** @type {Item[]} */
    const items = [];

    // An object lists keys that are numbers first, and a category may have such a name.
    /** @param {?string} parentName @param {?Item} parent */
    const visit = (parentName, parent) => names.forEach((name, key) => {
        const { title, parent: above, unit, total } = data.properties[name];
        if (above !== parentName)
            return;
        const item = new Item(title, name, parent, key);
        // Imbalance counts both sides of the mean, so it can be more than all the time.
        const whole =
            parent?.whole ??
            Math.max(total, unit === 's' && name !== 'gpu_time' ? data.properties.time.total : 0);
        items.push(Object.assign(item, { unit, whole, inclusive: total }));
        visit(name, item);
        item.own = remainder(total, item.children.reduce((sum, c) => sum + c.inclusive, 0));
    });
    visit(null, null);
    return items;
}

function pathItems() {
    const all = new Item('All call paths', '', null, -1);
    const roots = data.call_paths.filter((path) => path.parent === null).length;
    /** @type {Item[]} */
    const items = [];

    data.call_paths.forEach(({ region, parent, file, line }, key) => {
        const above = parent !== null ? items[parent] : roots === 1 ? null : all;
        items.push(new Item(region, file ? `${file}:${line}` : '', above, key));
    });
    return roots === 1 ? items : [all, ...items];
}

function systemItems() {
    /** @type {Item[]} */
    const latest = [];

    return data.system.map(([depth, name, column]) => latest[depth] =
                               new Item(name, '', latest[depth - 1] ?? null, column ?? -1));
}

const properties = new Tree('properties', propertyItems());
const paths = new Tree('paths', pathItems());
const system = new Tree('system', systemItems());

/**
 * Adds up rows of the selected property, less those of its children if it is open.
 * @param {number} size
 * @param {(sums: Float64Array, path: number, row: number) => void} addRow
 */
function measure(size, addRow) {
    const chosen = properties.selected;
    const [whole, parts] = [[chosen], chosen.open ? chosen.children : []].map((items) => {
        const sums = new Float64Array(size);
        for (const item of items)
            data.cells[names[item.key]].forEach(([path, row]) => addRow(sums, path, row));
        return sums;
    });

    return (/** @type {number} */ key) => key < 0 ? 0 : remainder(whole[key], parts[key]);
}

function fillPaths() {
    const own = measure(data.call_paths.length, (sums, path, row) => sums[path] += rowSums[row]);

    return paths.fill(own, properties.selected.unit);
}

function fillSystem() {
    const chosen = paths.selected;
    const keys = new Set((chosen.open ? [chosen] : chosen.subtree()).map((item) => item.key));
    const own = measure(data.rows[0].length, (sums, path, row) => {
        if (keys.has(path))
            data.rows[row].forEach((value, column) => sums[column] += value);
    });

    return system.fill(own, properties.selected.unit);
}

/** @param {Item} item */
const describe = (item) => item.open ? `${item.label} itself` : item.label;

function update() {
    const { unit } = properties.selected;

    properties.draw(`${amount(data.properties.time.total, 's')} on all locations`);
    paths.draw(`${amount(fillPaths(), unit)} of ${describe(properties.selected)}`);
    system.draw(`${amount(fillSystem(), unit)} in ${describe(paths.selected)}`);
}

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
