// An arrow from each send to its receive.

/**
 * @typedef {object} Message
 * @property {number} sender a row
 * @property {number} receiver
 * @property {number} sent
 * @property {number} received
 * @property {number} bytes
 * @property {number} tag
 * @property {string} comm
 */

const arrowsBox = element('arrows', HTMLInputElement);
const THINNEST_ROW_WITH_ARROWS = 4;

/** @type {Feed<{opacity: number, total: number, thinned: boolean, messages: Message[]}>} */
const messageFeed = new Feed('messages', () => {
    const wanted = trace.messages && arrowsBox.checked;
    return wanted && rowHeight(goal) >= THINNEST_ROW_WITH_ARROWS ? extent() : null;
}, { patient: true });

/** @param {Message} message */
function arrowOf({ sender, receiver, sent, received }) {
    const x = xOf(sent), y = yOf(sender + 0.5);
    return { x, y, dx: xOf(received) - x, dy: yOf(receiver + 0.5) - y };
}

/** @param {Pen} pen */
function drawMessages(pen) {
    const { opacity = 1, messages = [] } = messageFeed.answer ?? {};
    const head = clamp(rowHeight() / 2, 3, 7);

    pen.strokeStyle = pen.fillStyle = trace.colours.ink;
    pen.globalAlpha = opacity;
    for (const { x, y, dx, dy } of messages.map(arrowOf)) {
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

/** @type {(x: number, y: number) => Message|undefined} */
function messageAt(x, y) {
    return messageFeed.answer?.messages.find((message) => {
        const arrow = arrowOf(message), { dx, dy } = arrow;
        const along = clamp(((x - arrow.x) * dx + (y - arrow.y) * dy) / (dx * dx + dy * dy), 0, 1);
        return Math.hypot(arrow.x + along * dx - x, arrow.y + along * dy - y) < 2.5;
    });
}

/** @param {Message} message */
function describeMessage({ sender, receiver, sent, received, bytes, tag, comm }) {
    const flight = formatDuration(Math.abs(received - sent));
    return [
        `Message of ${formatBytes(bytes)}`,
        `from ${describePoint(sender, sent)}`,
        `to ${fullName(trace.rows[receiver])}, ${flight} ${received < sent ? 'earlier' : 'later'}`,
        `tag ${tag}${comm && ` in ${comm}`}`,
    ];
}

arrowsBox.onchange = () => redraw();
