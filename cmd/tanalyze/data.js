// The report's data, and how the page shows a value.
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
