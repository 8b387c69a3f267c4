// Elements and canvases. Names from a trace reach the page only as text nodes and through fillText.
'use strict';

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new() => T} type
 * @returns {T}
 */
function element(id, type) {
    const found = document.getElementById(id);
    if (found instanceof type)
        return found;
    throw new Error(`the page lacks #${id}`);
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {...(Node|string)} children
 * @returns {HTMLElementTagNameMap[K]}
 */
function make(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
}

/** @type {(field: HTMLInputElement, act: (event: KeyboardEvent) => void) => void} */
function onEnter(field, act) {
    field.addEventListener('keydown', (event) => event.key === 'Enter' && act(event));
}

/** @param {string} colour */
function swatch(colour) {
    const made = make('span', { className: 'swatch' });
    made.style.background = colour;
    return made;
}

/** @param {string} text */
function notify(text) { element('notice', HTMLElement).textContent = text; }

/** Those of page.css, which are light or dark as the browser is. */
const colours = {
    paper: '',
    idle: '',
    faint: '',
    ink: '',
    heat: ''
};

function readColours() {
    const style = getComputedStyle(document.body);
    for (const name of /** @type {(keyof typeof colours)[]} */ (Object.keys(colours)))
        colours[name] = style.getPropertyValue(`--${name}`);
}

/** @typedef {CanvasRenderingContext2D} Pen */

/** @param {HTMLCanvasElement} canvas */
function penOf(canvas) { return /** @type {Pen} */ (canvas.getContext('2d')); }

/**
 * Gives a canvas the pixels of the screen and wipes it. The pen counts in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
function freshPen(canvas) {
    const pen = penOf(canvas);
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = '11px system-ui, "Segoe UI", Helvetica, Arial, sans-serif';
    pen.textBaseline = 'middle';
    pen.imageSmoothingEnabled = false;
    return pen;
}

/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/** @type {(pen: Pen, colour: string, box: Box) => void} */
function fillBox(pen, colour, { x, y, width, height }) {
    pen.fillStyle = colour;
    pen.fillRect(x, y, width, height);
}

/** @type {(pen: Pen, box: Box, draw: () => void) => void} */
function clipped(pen, { x, y, width, height }, draw) {
    pen.save();
    pen.beginPath();
    pen.rect(x, y, width, height);
    pen.clip();
    draw();
    pen.restore();
}

/**
 * Writes text, and shortens it if it is wider than `room`. `tail` is the share of what stays that
 * comes from its end.
 * @type {(pen: Pen, text: string, x: number, y: number, room: number, tail?: number) => void}
 */
function fitText(pen, text, x, y, room, tail = 0) {
    const { width } = pen.measureText(text);
    const kept = Math.floor(text.length * (room - 12) / width), last = Math.floor(kept * tail);
    if (width <= room)
        pen.fillText(text, x, y);
    else if (kept >= 4)
        pen.fillText(`${text.slice(0, kept - last)}…${text.slice(text.length - last)}`, x, y, room);
}

/** @type {(value: number, low: number, high: number) => number} */
function clamp(value, low, high) { return Math.max(Math.min(value, high), low); }
