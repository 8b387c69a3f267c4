// Three linked trees. Each shows what is selected in the ones to its left. A node stands for its
// whole subtree while it is closed, and for its own part while it is open.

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
