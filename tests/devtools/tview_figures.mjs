// tview_figures.mjs ROUNDS [ADDRESS TRACE]...: chooses seeded windows, ranks and rows on the page,
// and compares its profile, matrix, pinned values and counters with those of tinfo and tconv. It
// prints how many of each it has compared.
import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';

import {withPage} from './browser.mjs';
import {Viewer} from './viewer.mjs';

const [rounds, ...stops] = process.argv.slice(2);
const compared = {
    regions: 0,
    cells: 0,
    calls: 0,
    messages: 0,
    samples: 0
};
let seed = Number(process.env.SEED ?? 1);

function below(limit) {
    seed = seed * 48271 % 2147483647;
    return seed % limit;
}

function pick(items) { return items[below(items.length)]; }

function run(command, ...words) {
    return execFileSync(command, ['-q', ...words], { maxBuffer: 2 ** 30 }).toString();
}

function parseCsv(text) {
    return text.trim().split('\n').slice(1).map(
        (line) => [...line.matchAll(/(?:^|,)(?:"((?:[^"]|"")*)"|([^,]*))/g)].map(
            ([, quoted, plain]) => quoted?.replaceAll('""', '"') ?? plain));
}

function readEvents(trace) {
    return run('tconv', trace, '--no-header').trim().split('\n').map((line) => {
        const [time, location, kind, ...fields] = line.split('\t');
        return {
            time,
            location,
            kind,
            fields: fields.map((field) => field.replace(/\\(=|x3d)/gi, '='))
        };
    });
}

async function compareTables(viewer, trace, options) {
    const { regions: want, resolution } = JSON.parse(run('tinfo', trace, ...options, '--json'));
    const got = new Map(parseCsv(await viewer.copy('#copy-profile'))
                            .map(([name, ...figures]) => [name, figures.map(Number)]));
    assert.equal(got.size, want.length, `regions with ${options}`);
    // The page has the decimals that tell all ticks apart, and tinfo all those of a double.
    const isNear = (a, b) => Math.abs(a - b) < 0.5 / resolution;
    for (const { name, calls, inclusive_s: inclusive, exclusive_s: exclusive } of want)
        assert([calls, inclusive, exclusive].every((figure, i) => isNear(figure, got.get(name)[i])),
               `${name} has ${got.get(name)} with ${options}`);
    compared.regions += want.length;

    if (!await viewer.page.isVisible('#copy-matrix'))
        return;
    const cells = parseCsv(run('tinfo', trace, ...options, '--messages', '-t', 'csv')).sort();
    assert.deepEqual(parseCsv(await viewer.copy('#copy-matrix')).sort(), cells,
                     `the matrix with ${options}`);
    compared.cells += cells.length;
}

// The calls of a location that are open after a time, with their enters and leaves.
function stackAt(events, time) {
    const open = [], calls = [];
    for (const event of events) {
        if (event.kind === 'enter')
            calls.push(open[open.push({ enter: event }) - 1]);
        else if (event.kind === 'leave')
            open.pop().leave = event;
    }
    return calls.filter(({ enter, leave }) =>
                            Number(enter.time) <= time && time < Number(leave.time));
}

async function compareCall(viewer, events, rows) {
    await viewer.click((1 + below(98)) / 100, (below(rows) + 0.2) / rows);
    const { id, time, arrival } = await viewer.page.evaluate(
        '({ id: trace.rows[pin.row].id, time: parseFloat(formatSeconds(pin.time)), arrival: pin.arrival })');
    const stack = stackAt(events.filter(({ location }) => location === id), time);
    if (arrival)
        return;

    const lines = await viewer.page.locator('.frame').evaluateAll(
        (all) => all.map((line) => `${line.title} ${line.lastChild.textContent.split(',')[0]}`));
    assert.deepEqual(
        lines, stack.map(({ enter, leave }) =>
                             `${enter.fields[0].slice(7)} ${enter.time} s to ${leave.time} s`));
    const text = await viewer.text('#pin');
    for (const field of Object.values(stack.at(-1) ?? {}).flatMap(({ fields }) => fields))
        assert(!field.startsWith('@') || text.includes(field.slice(1).replace(/[:=].*/, '=')),
               `${text} lacks ${field}`);
    compared.calls += stack.length;
}

// The pointer cannot hit every one of many arrows, so this pins one as a click on it does.
async function compareMessage(viewer, messages) {
    const arrows = await viewer.page.evaluate('drawnArrows().filter(({ launch }) => !launch)');
    if (!arrows.length)
        return;
    await viewer.page.evaluate((arrow) => setPin(pinOf(arrow)), pick(arrows));
    await viewer.settle();

    const [sent, received, ...rest] =
        /Sent (\S+) s Received (\S+) s .*? Bytes (\d+) Tag (\d+) Communicator (.*?) (?:At the|Stack of)/
            .exec(await viewer.text('#pin'))
            .slice(1);
    const isNear = (seconds, nanoseconds) => Math.abs(seconds * 1e9 - nanoseconds) <= 0.6;
    assert(messages.some(([start, end, , , tag, bytes, comm]) =>
                             isNear(sent, start) && isNear(received, end) &&
                             `${rest}` === `${[bytes, tag, comm]}`),
           `no message has ${[sent, received, ...rest]}`);
    compared.messages++;
}

// A sample is an event, and no other of its counter lies between it and the pin.
async function compareSamples(viewer, events) {
    const { time, name, samples } =
        await viewer.page.evaluate(`({ time: parseFloat(formatSeconds(pin.time)),
        name: trace.counters[[...tracks.keys()][0]], samples: pinnedSamples.answer?.[0].samples ?? [] })`);
    const text = await viewer.text('#pin');

    for (const { id, value, time_s: at } of samples) {
        const own = events.filter(({ location, kind, fields }) =>
                                      location === id && kind === 'metric' &&
                                      fields.some((field) => field.startsWith(`${name}=`)));
        const [low, high] = [time, Number(at)].sort((a, b) => a - b);
        assert(own.some((event) => event.time === at && event.fields.includes(`${name}=${value}`)),
               `${name}=${value} at ${at}`);
        assert(!own.some((event) => low < Number(event.time) && Number(event.time) < high));
        assert(text.includes(`${value} `) && text.includes(`at ${at} s`));
    }
    compared.samples += samples.length;
}

// Edges lie on events, where the rules matter. Every other round leaves out some threads.
async function chooseView(viewer, address, events, whole, round) {
    const first = below(events.length >> 1), from = events[first].time;
    const to = pick(events.slice(first).filter(({ time }) => time !== from)).time;
    const all = [...new Set(whole.rows.map(({ rank }) => rank))];
    const ranks = all.filter((rank, i) => i === round % all.length || below(3)).slice(0, 30);
    const listed = whole.rows.filter(({ rank }) => ranks.includes(rank));
    const top = round % 2 ? below(listed.length + 1 >> 1) : 0;
    const rows = round % 2 ? listed.slice(top, top + 1 + below(listed.length)) : listed;
    const counter = whole.counters.length ? `&counters=${below(whole.counters.length)}v` : '';

    await viewer.open(
        `${address}#time=${from}:${to}&ranks=${ranks}&rows=${top}:${top + rows.length}${counter}`);
    return {
        rows: rows.length,
        options: [
            '--time', `${from}:${to}`,
            ...round % 2 ? ['--locations', `${rows.map(({ id }) => id)}`] : ['--ranks', `${ranks}`]
        ],
    };
}

await withPage(async (page) => {
    const viewer = new Viewer(page);
    while (stops.length) {
        const [address, trace] = stops.splice(0, 2), events = readEvents(trace);
        const messages = parseCsv(run('tconv', trace, '-t', 'csv', '--table', 'messages'));
        const whole = await (await page.request.get(`${address}trace`)).json();
        for (let round = 0; round < rounds; round++) {
            const { rows, options } = await chooseView(viewer, address, events, whole, round);
            await compareTables(viewer, trace, options);
            await compareCall(viewer, events, rows);
            await compareSamples(viewer, events);
            await compareMessage(viewer, messages);
        }
    }
});
console.log(JSON.stringify(compared));
