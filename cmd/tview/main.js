// The start, and the loop that draws. The body is aria-busy until all that it shows is current.

const PROGRESS_MS = 300;
let framePending = false, lastFrame = 0;

/** The share of its pass over the trace that the server has done. */
let progress = 0;

function redraw() {
    if (framePending || !trace)
        return;
    framePending = true;
    lastFrame = performance.now();
    document.body.ariaBusy = 'true';
    requestAnimationFrame(drawFrame);
}

function showStatus() {
    const step = tileFeed.answer?.step ?? 1;
    const parts = [
        trace.sketch &&
            `a sketch from samples, while the trace is read (${Math.floor(100 * progress)}%)`,
        `${formatDuration(goal.to - goal.from)} of ${counted(extent().rows, 'row')}`,
        step > 1 && `each lane combines ${step} rows`,
        rowHeight() * step < THINNEST_STACK && 'classes blend',
        arrowsRemark(),
        trace.analysed && 'waiting is hatched',
    ];
    element('status', HTMLElement).textContent = parts.filter(Boolean).join(' · ');
    element('failure', HTMLElement).textContent =
        [...feeds].find(({ error }) => error)?.error ?? '';
}

function drawFrame() {
    advanceView(performance.now() - lastFrame);
    measurePlot();
    readColours();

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
    showFields();
    if (moving)
        return redraw();
    writeAddress();
    document.body.ariaBusy = String(framePending || openQuestions > 0);
}

function showTrace() {
    // The file of an archive has the same name in every run.
    const name = trace.path.replace(/\/traces\.otf2$/, '').replace(/.*\//, '');

    document.title = `${name} – tview`;
    document.body.classList.toggle('sketch', trace.sketch);
    Object.assign(element('title', HTMLElement), { textContent: name, title: trace.path });
    element('summary', HTMLElement).textContent = [
        formatDuration(trace.end),
        counted(trace.rows.length, 'row'),
        counted(trace.events, 'event'),
    ].join(' · ');
    element('matrix-panel', HTMLElement).hidden = !trace.messages;
    element('arrows-choice', HTMLElement).hidden = !trace.messages && !trace.launches;
    element('critical-choice', HTMLElement).hidden = !trace.analysed;
    setUpPlot();
    setUpCounters();
    for (const feed of feeds)
        feed.forget();
}

/**
 * Makes the rows those of a list of ranks, or all for "". The view then has them all, unless they
 * are as many as before. False if the server refuses the list.
 * @param {string} ranks
 */
async function listRanks(ranks) {
    if (trace && ranks === trace.ranks && trace.sketch === progress < 1)
        return true;

    /** @type {Trace|null} */
    const other = await ask(progress < 1 ? 'sketch/trace' : 'trace', { ranks });
    if (!other)
        return false;

    const same = trace && other.ranks === trace.ranks && other.rows.length === trace.rows.length;
    trace = other;
    if (!same) {
        setPin(null);
        jumpTo({ top: 0, bottom: trace.rows.length });
    }
    showTrace();
    redraw();
    return true;
}

async function start() {
    progress = await ask('progress', {});
    addressesToRead++;
    if (!await listRanks(''))
        return;
    await readAddress();
    addressesToRead--;
    onhashchange = readAddress;
    const repaint = () => {
        readColours();
        drawMatrix();
        redraw();
    };
    new ResizeObserver(repaint).observe(timelineCanvas);
    matchMedia('(prefers-color-scheme: dark)').onchange = repaint;
    while (progress < 1) {
        await sleep(PROGRESS_MS);
        progress = await ask('progress', {});
    }
    await listRanks(trace.ranks);
}

start();
