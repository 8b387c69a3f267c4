// Zooming and panning with a mouse, a touchpad or a finger.

/** @typedef {{x: number, y: number}} Spot */

/** The box that is being dragged open. @type {Box|null} */
let selection = null;

const LEAST_DRAG = 4;

/** @param {Pen} pen */
function drawSelection(pen) {
    if (!selection)
        return;
    pen.strokeStyle = colours.ink;
    pen.strokeRect(selection.x, selection.y, selection.width, selection.height);
    pen.globalAlpha = 0.4;
    fillBox(pen, colours.paper, selection);
    pen.globalAlpha = 1;
}

/**
 * Follows the pointer from a press to its release. One that hardly moves is a click.
 * @param {PointerEvent} press
 * @param {{move: (spot: Spot) => void, drop?: () => void, click?: () => void}} gesture
 */
function follow(press, { move, drop, click }) {
    const canvas = /** @type {HTMLElement} */ (press.target);
    let moved = false;

    canvas.setPointerCapture(press.pointerId);
    canvas.onpointermove = ({ offsetX: x, offsetY: y }) => {
        moved ||= Math.hypot(x - press.offsetX, y - press.offsetY) >= LEAST_DRAG;
        if (moved)
            move({ x, y });
    };
    canvas.onpointerup = canvas.onpointercancel = () => {
        canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
        (moved ? drop : click)?.();
    };
}

/** @param {PointerEvent} press */
function dragSelection(press) {
    const { offsetX: x0, offsetY: y0 } = press;
    follow(press, {
        move: ({ x, y }) => {
            const across = x0 >= plot.x && { x: Math.min(x, x0), width: Math.abs(x - x0) };
            const down = y0 >= plot.y && { y: Math.min(y, y0), height: Math.abs(y - y0) };
            selection = {...plot, ...across, ...down };
            redraw();
        },
        drop: () => {
            const { x, y, width, height } = selection ?? plot;
            const rows = height < plot.height &&
                         { top: Math.floor(rowAt(y)), bottom: Math.ceil(rowAt(y + height)) };
            selection = null;
            glideTo({ from: timeAt(x), to: timeAt(x + width), ...rows });
        },
    });
}

/** @param {PointerEvent} press */
function dragScrollbar(press) {
    /** @param {Spot} spot */
    const move = ({ y }) => {
        const middle = (y - plot.y) / plot.height * trace.rows.length;
        const half = (goal.bottom - goal.top) / 2;
        jumpTo({ top: middle - half, bottom: middle + half });
    };
    follow(press, { move, click: () => move({ x: press.offsetX, y: press.offsetY }) });
}

/** @param {PointerEvent} press */
function dragView(press) {
    const start = {...view }, { offsetX: x0, offsetY: y0 } = press;
    follow(press, {
        move: ({ x, y }) => jumpTo(panned(start, (x0 - x) / plot.width, (y0 - y) / plot.height)),
        click: () => {
            const message = messageAt(x0, y0);
            setPin(message ? pinOf(message) : pointAt(x0, y0));
        },
    });
}

timelineCanvas.addEventListener('pointerdown', (press) => {
    if (press.button !== 0)
        return;
    if (press.offsetX >= plot.x + plot.width)
        dragScrollbar(press);
    else if (press.shiftKey || press.offsetX < plot.x || press.offsetY < plot.y)
        dragSelection(press);
    else
        dragView(press);
});

timelineCanvas.addEventListener('dblclick', async ({ offsetX, offsetY }) => {
    const point = pointAt(offsetX, offsetY);
    /** @type {Stack|null} */
    const stack = point && !trace.sketch ? await ask('stack', stackQuestion(point)) : null;
    const call = stack?.frames.at(-1);
    if (call)
        zoomToCall(call);
});

overviewCanvas.addEventListener('pointerdown', (press) => {
    const start = overviewTimeAt(press.offsetX), half = (goal.to - goal.from) / 2;
    follow(press, {
        move: ({ x }) => jumpTo(
            { from: Math.min(start, overviewTimeAt(x)), to: Math.max(start, overviewTimeAt(x)) }),
        click: () => glideTo({ from: start - half, to: start + half }),
    });
});

timelineCanvas.addEventListener('wheel', (event) => {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 32;
    const across = event.deltaX * unit, down = event.deltaY * unit;
    // A pinch on a touchpad comes as small steps with the control key.
    const factor = 2 ** (clamp(down * (event.ctrlKey ? 4 : 1), -300, 300) / 200);

    event.preventDefault();
    if (event.shiftKey)
        glideTo(panned(goal, 0, (across + down) / plot.height));
    else if (Math.abs(across) > Math.abs(down))
        glideTo(panned(goal, across / plot.width, 0));
    else if (event.offsetX < plot.x)
        zoomRows(factor, clamp((event.offsetY - plot.y) / plot.height, 0, 1));
    else
        zoomTime(factor, clamp((event.offsetX - plot.x) / plot.width, 0, 1));
}, { passive: false });
