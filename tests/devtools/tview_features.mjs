// tview_features.mjs EXCHANGE WIDE: tries each feature of the page, given the addresses of
// tests/data/view/exchange.txt and of a trace with 65,536 locations. It prints the tfilter commands
// of two views, and saves one as saved.svg.
import assert from 'node:assert/strict';
import {once} from 'node:events';
import {connect, createServer} from 'node:net';
import {pipeline} from 'node:stream';

import {withPage} from './browser.mjs';
import {Viewer} from './viewer.mjs';

const [exchange, wide] = process.argv.slice(2);
const MARKUP = '<img src=x onerror=alert(1)>&"\'</title>]]>';

// The exchange lasts 10 s, and has four rows.
const row = (index) => (index + 0.25) / 4;

// The same page on another port, as ssh -L gives it.
async function throughTunnel(address) {
    const url = new URL(address), { port, hostname } = url;
    const tunnel = createServer((near) => pipeline(near, connect(port, hostname), near, () => {}));
    await once(tunnel.listen(0, hostname).unref(), 'listening');
    url.port = tunnel.address().port;
    return url.href;
}

async function assertRange(viewer, name, want) {
    const got = await viewer.range(name);
    assert(got.every((value, i) => Math.abs(value - want[i]) < 0.05), `${got} is not ${want}`);
}

async function tooltipsAndStack(viewer) {
    assert.match(await viewer.hover(0.25, row(0)),
                 /^solve Application, a call of 3 s <b>rank 0<\/b> at 2\.\d+ s$/);
    assert.match(await viewer.hover(0.9, row(1)), /^In no region/);
    assert.match(await viewer.hover(0.5, 1.5 / 4), /^Message of 2,048 bytes, tag 7 .* 2 s later$/);
    await viewer.press('m');
    assert((await viewer.hover(0.5, 1.5 / 4)).startsWith(MARKUP));
    await viewer.press('m');

    await viewer.click(0.3, row(2));
    assert.equal(
        await viewer.text('#pin'),
        'MPI_Recv Start 1.000 s End 6.000 s Duration 5.000 s At the end status=done ' +
            'Stack of rank 1 main 0.000 s to 10.000 s, 10.000 s MPI_Recv 1.000 s to 6.000 s, 5.000 s');
    await viewer.click(0.5, 1.5 / 4);
    assert.equal(
        (await viewer.copy('#copy-pin')).replace(/\s+/g, ' ').split(' Stack of')[0],
        'Message From <b>rank 0</b> To rank 1 Sent 4.000 s Received 6.000 s Takes 2.000 s Bytes 2048 Tag 7 ' +
            'Communicator MPI_COMM_WORLD At the start status=eager');
    await viewer.click(0.3, row(1));
    assert(
        (await viewer.text('#pin')).includes(`Stack of <b>rank 0</b>, worker ${MARKUP} 0.000 s`));
    assert((await viewer.text('#legend')).includes(MARKUP));
    assert((await viewer.text('#profile')).includes(MARKUP));
    assert.equal(await viewer.page.locator('img').count(), 0);
    await viewer.press('Escape');
    assert.equal(await viewer.text('#pin'), '');
}

async function zoomAndPan(viewer) {
    await viewer.wheel(0.2, row(0), -200);
    await assertRange(viewer, 'time', [1, 6]);
    await viewer.drag([0.6, row(0)], [0.4, row(0)]);
    await assertRange(viewer, 'time', [2, 7]);
    await viewer.press('a');
    await assertRange(viewer, 'time', [1.25, 6.25]);
    await viewer.press('0', 'e');
    await assertRange(viewer, 'rows', [1, 3]);
    await viewer.press('0');
    await viewer.drag([0.3, -0.03], [0.4, -0.03]);
    await assertRange(viewer, 'time', [3, 4]);
    await viewer.press('0');
    await viewer.click(0.8, row(3), { clickCount: 2 });
    await assertRange(viewer, 'time', [6.8, 9.2]);
    await viewer.press(...'w'.repeat(20));
    assert.match(await viewer.text('#status'), /^10 ms of 4 rows/);
    await viewer.press('0', 'Escape');
}

async function search(viewer) {
    const colours =
        async () => [await viewer.colour(0.2, row(0)), await viewer.colour(0.2, row(2))];
    const [solve, receive] = await colours();

    await viewer.search('SOL');
    assert.equal((await colours())[0], solve);
    assert.notEqual((await colours())[1], receive);
    assert.equal(await viewer.text('#profile'), 'solve 2 5 s 5 s');
    await viewer.press('Enter', 'Enter');
    assert.match(await viewer.text('#pin'), /^solve Start 7.000 s/);

    // All three calls of main start on one tick.
    const found = async (...keys) => {
        await viewer.press(...keys);
        return `${await viewer.text('#found')}: ${await viewer.text('#pin-place')}`;
    };
    await viewer.press('Escape', '0');
    await viewer.search('m[a]i?');
    assert.equal(await found('Enter'), '1 of 3: <b>rank 0</b> at 0s');
    assert.equal(await found('Enter'), '2 of 3: rank 1 at 0s');
    assert.equal(await found('Shift+Enter', 'Shift+Enter'), '3 of 3: rank 2 at 0s');
    await viewer.page.goBack();
    assert.match(await found(), /^1 region:/);
    await viewer.enter('#ranks', '1-2');
    assert.equal(await found('p'), '2 of 2: rank 2 at 0s');
    assert.equal(await found('n'), '1 of 2: rank 1 at 0s');
    await viewer.enter('#search', 'MPI_S*');
    assert.equal(await viewer.text('#found'), 'no call in these rows');
}

async function fieldsAndHistory(viewer, page) {
    const state = async () => `${await page.inputValue('#window')} ${
        await page.inputValue('#ranks')} ${await viewer.text('#profile-scope')}`;
    const walk = async (steps) => {
        await page.evaluate((steps) => new Promise((moved) => {
                                addEventListener('hashchange', moved, { once: true });
                                history.go(steps);
                            }),
                            steps);
        await viewer.settle();
        return state();
    };

    await viewer.open(exchange);
    await viewer.enter('#window', '6500ms:-10%');
    await viewer.enter('#ranks', '0,2');
    assert.equal(await state(), '6.5s:9s 0,2 3 regions in 3 rows');
    assert.equal(await walk(-1), '6.5s:9s  3 regions in 4 rows');
    assert.equal(await walk(-1), '0s:10.001s  5 regions in 4 rows');
    assert.equal(await walk(2), '6.5s:9s 0,2 3 regions in 3 rows');
    await viewer.enter('#window', '3 to 4');
    assert.match(await viewer.text('#notice'), /^Expected a window/);
    await viewer.enter('#ranks', '7');
    assert.match(await viewer.text('#notice'), /there is no rank 7; .* has ranks 0-2/);
}

async function panelsAndAddress(viewer, page) {
    await viewer.open(`${exchange}#time=3s:6.5s&rows=0:3&search=MPI&counters=0&stack=0:4.2s`);
    assert.equal(await viewer.text('#profile'), 'MPI_Recv 1 3 s 3 s MPI_Send 1 1 s 1 s');
    assert.match(await viewer.text('#pin'), /^MPI_Send Start 4.000 s/);
    assert.equal(await page.locator('.track').count(), 1);
    await page.hover('#matrix', { position: { x: 220, y: 60 } });
    await viewer.settle();
    assert.equal(await viewer.text('#tooltip'),
                 '2,048 bytes in 1 message from <b>rank 0</b> to rank 1');
    console.log(await viewer.copy('#copy'));

    await viewer.open(`${exchange}#time=3s:9s&rows=1:4&search=MPI&counters=0&messages=off`);
    console.log(await viewer.copy('#copy'));
    const [download] = await Promise.all([page.waitForEvent('download'), page.click('#save')]);
    await download.saveAs('saved.svg');

    await viewer.open(`${exchange}#time=9:x&rows=-1e999:2&stack=9:1&counters=7`);
    await assertRange(viewer, 'time', [0, 10]);
}

// The "total" falls, so it is a gauge.
async function counters(viewer, page) {
    const reading = async () => {
        await viewer.settle();
        await page.hover('.track canvas', { position: { x: 800, y: 40 } });
        await viewer.settle();
        return viewer.text('#tooltip');
    };

    await page.selectOption('#counter-choice', 'power');
    assert.equal(await reading(), 'power rank 2: 501000250 W at 5.000 s');
    assert.equal(await viewer.text('.key'), 'rank 2');
    await page.selectOption('.track select', 'Rate');
    assert.equal(await reading(), 'power rank 2: -10 W/s from 5.000 s to 10.000 s');
}

async function droppedConnection(viewer, page) {
    await viewer.open(exchange);
    await page.context().setOffline(true);
    await page.fill('#window', '7s:8s');
    await page.keyboard.press('Enter');
    await page.waitForSelector('#profile-panel.stale');
    assert(await page.isVisible('#offline'));
    assert.equal(await viewer.text('#profile-scope') + await viewer.text('#profile'), '');
    await page.context().setOffline(false);
    await viewer.settle();
    assert(!await page.isVisible('#offline'));
    assert.equal(await viewer.text('#profile-scope'), '3 regions in 4 rows');

    await page.route('**/profile?*', (route) => route.fulfill({ status: 500, body: 'bad block' }),
                     { times: 1 });
    await viewer.enter('#window', '1s:2s');
    assert.equal(`${await viewer.text('#profile-scope')}: ${await viewer.text('#failure')}`,
                 'failed: bad block');
    await viewer.enter('#window', '7s:8s');
    assert.equal(await viewer.text('#failure'), '');
}

async function manyLocations(viewer) {
    await viewer.open(wide);
    assert.match(await viewer.text('#status'), /65,536 rows · each lane combines \d+ rows/);
    await viewer.press(...'e'.repeat(12));
    assert.match(await viewer.hover(0.5, 0.51), /^odd0 .* 32768/);
    await viewer.drag([1.008, 0.5], [1.008, 1]);
    assert.match(await viewer.hover(0.5, 0.99), /^odd1 .* 65535/);
}

await withPage(async (page) => {
    const viewer = new Viewer(page);
    await viewer.open(await throughTunnel(exchange));
    for (const part of [tooltipsAndStack, zoomAndPan, search, fieldsAndHistory, panelsAndAddress,
                        counters, droppedConnection, manyLocations])
        await part(viewer, page);
}, { expected: /^Failed to load resource: .*(400|500|DISCONNECTED)/});
