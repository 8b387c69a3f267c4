// An arrow from each send to its receive, and from each launch to its work on a GPU.

/**
 * @typedef {object} Message
 * @property {number} sender a row
 * @property {number} receiver
 * @property {number} sent
 * @property {number} received
 * @property {number} bytes
 * @property {number} tag
 * @property {number} launch 1 for one
 */

const arrowsBox = element('arrows', HTMLInputElement);
const THINNEST_ROW_WITH_ARROWS = 4;

/** @type {Feed<{opacity: number, total: number, thinned: boolean, messages: Message[]}>} */
const messageFeed = new Feed(
    'messages', () => (trace.messages || trace.launches) && arrowsBox.checked ? extent() : null,
    { patient: true });

function drawnArrows() {
    return rowHeight(goal) >= THINNEST_ROW_WITH_ARROWS && messageFeed.answer?.messages || [];
}

/** What the picture leaves out, or "". */
function arrowsRemark() {
    const { total = 0, thinned = false } = messageFeed.answer ?? {}, drawn = drawnArrows().length;
    const all = `${thinned ? `about ${formatNumber(total)} arrows` : counted(total, 'arrow')}`;

    if (drawn === total)
        return '';
    return drawn ? `${drawn} of ${all} are drawn` : `the rows are too thin for ${all}`;
}

/** @param {Message} message */
function arrowOf({ sender, receiver, sent, received }) {
    const x = xOf(sent), y = yOf(sender + 0.5);
    return { x, y, dx: xOf(received) - x, dy: yOf(receiver + 0.5) - y };
}

/** @param {Pen} pen */
function drawMessages(pen) {
    const head = clamp(rowHeight() / 2, 3, 7);

    pen.strokeStyle = pen.fillStyle = colours.ink;
    pen.globalAlpha = messageFeed.answer?.opacity ?? 1;
    for (const { x, y, dx, dy } of drawnArrows().map(arrowOf)) {
        const angle = Math.atan2(dy, dx);
        pen.beginPath();
        pen.moveTo(x, y);
        pen.lineTo(x + dx, y + dy);
        pen.stroke();
        pen.beginPath();
        pen.moveTo(x + dx, y + dy);
        for (const side of [angle - 0.4, angle + 0.4])
            pen.lineTo(x + dx - head * Math.cos(side), y + dy - head * Math.sin(side));
        pen.fill();
    }
    pen.globalAlpha = 1;
}

/** The nearest, if it is near. @type {(x: number, y: number) => Message|undefined} */
function messageAt(x, y) {
    const distances = drawnArrows().map((message) => {
        const arrow = arrowOf(message), { dx, dy } = arrow;
        const along =
            clamp(((x - arrow.x) * dx + (y - arrow.y) * dy) / (dx * dx + dy * dy || 1), 0, 1);
        return Math.hypot(arrow.x + along * dx - x, arrow.y + along * dy - y);
    });
    return drawnArrows()[distances.indexOf(Math.min(2.5, ...distances))];
}

/** @type {(message: Message) => Pin} */
function pinOf({ sender, receiver, sent, received }) {
    return { row: sender, time: sent, arrival: { row: receiver, time: received } };
}

/** @param {Message} message */
function describeMessage({ sender, receiver, sent, received, bytes, tag, launch }) {
    const flight = formatDuration(Math.abs(received - sent));
    return [
        launch ? 'Launch' : `Message of ${counted(bytes, 'byte')}, tag ${tag}`,
        `from ${describePoint(sender, sent)}`,
        `to ${trace.rows[receiver].label}, ${flight} ${received < sent ? 'earlier' : 'later'}`,
    ];
}

arrowsBox.onchange = () => redraw();
