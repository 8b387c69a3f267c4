// What the tooltip says about a place in the timeline.

/** @type {Feed<Stack>} */
const hoverFeed = new Feed('stack', () => {
    const point =
        hover?.describe === describePlace && pointAt(hover.event.offsetX, hover.event.offsetY);
    return point ? stackQuestion(point) : null;
}, { patient: true });

/**
 * The call that gives the hovered pixel its colour, if that is on the stack under the pointer.
 * @param {number} region
 */
function hoveredCall(region) {
    const frames = hoverFeed.isCurrent() && hoverFeed.answer?.frames || [];
    return frames.filter((frame) => frame.region === region).pop();
}

/** @type {Describer} */
function describePlace(x, y) {
    const point = pointAt(x, y), row = trace.rows[Math.floor(rowAt(y))];
    if (!point)
        return x < plot.x && y >= plot.y && row ? [row.label, `location ${row.id}`] : [];

    const message = messageAt(x, y);
    if (message)
        return describeMessage(message);

    const step = tileFeed.answer?.step ?? 1;
    const place = describePoint(point.row, point.time) +
                  (point.combined ? `, in the mean of ${step} rows` : '');
    if (point.region === IDLE)
        return ['In no region', place];

    const { name, group, fill } = trace.regions[point.region], call = hoveredCall(point.region);
    return [
        make('span', {}, swatch(fill), name),
        call ? `${group}, a call of ${formatDuration(call.end - call.start)}` : group,
        ...describeShares(partsOf(point.mix).map((parts) => parts / PARTS), 'about '),
        place,
    ];
}

addTooltip(timelineCanvas, describePlace);
