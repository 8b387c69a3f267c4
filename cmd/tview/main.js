// The start, and the loop that draws. The body is aria-busy until all that it shows is current.

let framePending = false, lastFrame = 0;

function redraw() {
    if (framePending || !trace)
        return;
    framePending = true;
    lastFrame = performance.now();
    document.body.ariaBusy = 'true';
    requestAnimationFrame(drawFrame);
}

function showStatus() {
    const step = tileFeed.answer?.step ?? 1, arrows = messageFeed.answer;
    const parts = [
        `${formatDuration(goal.to - goal.from)} of ${counted(extent().rows, 'row')}`,
        step > 1 && `one row in ${step} is drawn`,
        arrows?.thinned &&
            `${arrows.messages.length} of about ${formatNumber(arrows.total)} messages are drawn`,
    ];
    element('status', HTMLElement).textContent = parts.filter(Boolean).join(' · ');
}

function drawFrame() {
    advanceView(performance.now() - lastFrame);
    measurePlot();

    // Asked before the feeds, so that there is another frame if a patient one has held back.
    const moving = isMoving();
    framePending = false;
    for (const feed of feeds)
        feed.update();
    drawOverview();
    drawTimeline();
    drawTracks();
    showTooltip();
    showStatus();
    if (moving)
        return redraw();
    writeAddress();
    document.body.ariaBusy = String(framePending || openQuestions > 0);
}

async function start() {
    trace = await ask('trace', {});
    if (!trace)
        return;
    for (const [name, colour] of Object.entries(trace.colours))
        document.body.style.setProperty(`--${name}`, colour);
    // The file of an archive has the same name in every run.
    const name = trace.path.replace(/\/traces\.otf2$/, '').replace(/.*\//, '');
    document.title = `${name} – tview`;
    Object.assign(element('title', HTMLElement), { textContent: name, title: trace.path });
    element('summary', HTMLElement).textContent = [
        formatDuration(trace.end),
        counted(trace.rows.length, 'row'),
        counted(trace.events, 'event'),
    ].join(' · ');
    element('matrix-panel', HTMLElement).hidden = !trace.messages;
    element('arrows-choice', HTMLElement).hidden = !trace.messages;

    setUpPlot();
    setUpCounters();
    readAddress();
    onhashchange = readAddress;
    new ResizeObserver(() => {
        drawMatrix();
        redraw();
    }).observe(timelineCanvas);
}

start();
