// The three linked trees. Each shows what is selected in the ones to its left, and a node stands
// for its whole subtree while it is closed, and for its own part while it is open.
'use strict';

/**
 * @typedef {{title: string, parent: ?string, unit: string, total: number}} Property
 * @typedef {{parent: ?number, region: string, file: ?string, line: ?number}} CallPath
 * @typedef {{rank: number, thread: number, time_s: number}} Share
 * @typedef {object} Finding
 * @property {string} property
 * @property {number} percent
 * @property {string[]} call_path
 * @property {number} call_path_id
 * @property {?string} file
 * @property {?number} line
 * @property {string} ranks
 * @property {?Share} waited_for
 * @property {Share & {window: string}} worst
 * @property {string} advice
 * @typedef {object} Data
 * @property {string} trace
 * @property {number} processes
 * @property {number} locations
 * @property {number} duration_s
 * @property {Record<string, number>} warnings
 * @property {Record<string, string>} meanings
 * @property {Finding[]} findings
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
        return [item, ...(item.open ? item.children : []).flatMap((child) => this.unfolded(child))];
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
        this.visible = this.items.flatMap((item) => item.parent ? [] : this.unfolded(item));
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
        const whole = unit === 's' ? data.properties.time.total : parent?.whole ?? total;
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

/** @param {Finding} finding */
function addFinding(finding) {
    const row = add(byId('findings'), 'tr'), { waited_for: cause, worst } = finding;
    const ranks = finding.ranks.replace(/^(.{40}[^,]*),.+/, '$1,…');
    const path = finding.call_path.slice(-3).join(' / ');
    const source = finding.file ? `${finding.file}:${finding.line}` : '';
    const place = (/** @type {Share} */ at) =>
        `rank ${at.rank}` + (data.locations > data.processes ? ` thread ${at.thread}` : '');

    addValue(add(row, 'td'), percent(finding.percent / 100), finding.percent / 100);
    for (const [text, note] of [[data.properties[finding.property].title, finding.advice],
                                [(finding.call_path.length > 3 ? '… / ' : '') + path, source],
                                [`Ranks ${ranks}`, cause ? `Most waited for: ${place(cause)}` : ''],
                                [
                                    `Worst: ${amount(worst.time_s, 's')} on ${place(worst)}`,
                                    `tfilter --time ${worst.window}`
                                ],
    ])
        add(add(row, 'td', text), 'small', note);
    row.tabIndex = 0;
    row.addEventListener('keydown', (event) => event.key === 'Enter' && row.click());
    row.addEventListener('click', () => {
        document.querySelector('.chosen')?.classList.remove('chosen');
        row.className = 'chosen';
        properties.reveal(properties.items.filter((item) => item.hint === finding.property)[0]);
        paths.reveal(paths.items.filter((item) => item.key === finding.call_path_id)[0]);
        update();
        [properties, paths].forEach((tree) => tree.scroll());
    });
    return row;
}

function start() {
    const stops = [0, 0.04, 0.16, 0.36, 0.64, 1].map((at) => `${colour(at)} ${100 * at}%`);

    document.title = `${data.trace} - tanalyze`;
    byId('trace').textContent = data.trace;
    byId('facts').textContent =
        `${data.processes} ranks, ${data.locations} locations, ${amount(data.duration_s, 's')}`;
    /** @type {HTMLElement} */ (byId('scale').firstElementChild).style.background =
        `linear-gradient(to right, ${stops})`;
    for (const [name, count] of Object.entries(data.warnings))
        if (count)
            add(byId('warnings'), 'li', `${data.meanings[name]}: ${count}`);

    const rows = data.findings.map(addFinding);
    if (!rows.length)
        add(add(byId('findings'), 'tr'), 'td', 'No finding is above the threshold.');
    if (!properties.items.length)
        return;
    mode.addEventListener('change', update);
    for (const item of system.items)
        item.open = item.children.length > 0 && (!item.parent || system.items.length <= 40);
    for (const item of rows.length ? [] : properties.items)
        item.open =
            item.unit === 's' && item.children.length > 0 && item.inclusive > item.whole / 10;
    // The way to the largest few stays open, and the first is selected last.
    rows.slice(0, 5).reverse().forEach((row) => row.click());
    if (!rows.length) {
        properties.selected = properties.items[1] ?? properties.selected;
        paths.selected.open = paths.selected.children.length > 0;
    }
    update();
}

start();
