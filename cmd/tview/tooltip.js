// The box beside the pointer.

/** @typedef {(x: number, y: number) => (string|Node)[]} Describer The lines for a place. */

/** @type {{event: PointerEvent, describe: Describer}|null} */
let hover = null;

/** @type {(canvas: HTMLCanvasElement, describe: Describer) => void} */
function addTooltip(canvas, describe) {
    canvas.addEventListener('pointermove', (event) => {
        hover = event.buttons ? null : { event, describe };
        redraw();
    });
    canvas.addEventListener('pointerleave', () => {
        hover = null;
        redraw();
    });
}

function showTooltip() {
    const tooltip = element('tooltip', HTMLElement);
    const lines = hover?.describe(hover.event.offsetX, hover.event.offsetY) ?? [];

    tooltip.hidden = !lines.length;
    if (!hover || !lines.length)
        return;
    tooltip.replaceChildren(...lines.map((line) => make('div', {}, line)));

    /** @type {(pointer: number, size: number, room: number) => string} */
    const beside = (pointer, size, room) =>
        `${pointer + 14 + size < room ? pointer + 14 : Math.max(pointer - 10 - size, 0)}px`;
    tooltip.style.left = beside(hover.event.clientX, tooltip.offsetWidth, innerWidth);
    tooltip.style.top = beside(hover.event.clientY, tooltip.offsetHeight, innerHeight);
}
