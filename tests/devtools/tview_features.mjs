// tview_features.mjs EXCHANGE WIDE: tries each feature of the page, given the addresses of
// tests/data/view/exchange.txt and of a trace with 65,536 locations. It prints the tfilter command
// of a view.
import assert from 'node:assert/strict';
import {once} from 'node:events';
import {readFileSync} from 'node:fs';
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
                 /^solve Application, a call of 3 s <b>rank 0<\/b>, master at 2\.\d+ s$/);
    assert.match(await viewer.hover(0.9, row(1)), /^In no region/);
    assert.match(await viewer.hover(0.5, 1.5 / 4), /^Message of 2 KiB .* 2 s later tag 7 in MPI_/);
    await viewer.press('m');
    assert((await viewer.hover(0.5, 1.5 / 4)).startsWith(MARKUP));
    await viewer.press('m');

    await viewer.click(0.3, row(2));
    assert.equal(await viewer.text('#stack'), 'main 10 s MPI_Recv 5 s');
    await viewer.click(0.3, row(1));
    assert.equal(await viewer.text('#stack'), `${MARKUP} 8 s`);
    assert((await viewer.text('#legend')).includes(MARKUP));
    assert((await viewer.text('#profile')).includes(MARKUP));
    assert.equal(await viewer.page.locator('img').count(), 0);
    await viewer.press('Escape');
    assert.equal(await viewer.text('#stack'), '');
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
    await viewer.press('Enter');
    await viewer.press('Enter');
    assert.equal(await viewer.text('#stack'), 'main 10 s solve 2 s');
    await viewer.press('Escape', '0');
}

async function panelsAndAddress(viewer, page) {
    await viewer.open(`${exchange}#time=3s:4.5s&rows=0:3&search=MPI&counters=0&stack=0:4.2s`);
    assert.equal(await viewer.text('#profile'), 'MPI_Recv 0 1.5 s 1.5 s MPI_Send 1 500 ms 500 ms');
    assert.equal(await viewer.text('#stack'), 'main 10 s MPI_Send 1 s');
    assert.equal(await page.locator('.track').count(), 1);
    await page.hover('#matrix', { position: { x: 220, y: 60 } });
    await viewer.settle();
    assert.equal(await viewer.text('#tooltip'), '2 KiB in 1 message from <b>rank 0</b> to rank 1');

    await page.click('#copy');
    await page.waitForSelector('#notice:has-text("Copied")');
    console.log(await page.evaluate(() => navigator.clipboard.readText()));

    const [download] = await Promise.all([page.waitForEvent('download'), page.click('#save')]);
    await viewer.press('Escape');
    assert(readFileSync(await download.path(), 'utf8')
               .includes(`<path stroke="${await viewer.colour(0.2, 0.75)}" d="M0 2h`));

    await viewer.open(`${exchange}#time=9:x&rows=-1e999:2&stack=9:1&counters=7`);
    await assertRange(viewer, 'time', [0, 10]);
    await page.selectOption('#counter-choice', 'power');
    await viewer.settle();
    await page.hover('.track canvas', { position: { x: 800, y: 40 } });
    await viewer.settle();
    assert.equal(await viewer.text('#tooltip'), 'power rank 2, master: 250 W');
}

async function manyLocations(viewer) {
    await viewer.open(wide);
    assert.match(await viewer.text('#status'), /65,536 rows · one row in \d+ is drawn/);
    await viewer.press(...'e'.repeat(12));
    assert.match(await viewer.hover(0.5, 0.51), /^odd0 .* 32768/);
    await viewer.drag([1.008, 0.5], [1.008, 1]);
    assert.match(await viewer.hover(0.5, 0.99), /^odd1 .* 65535/);
}

await withPage(async (page) => {
    const viewer = new Viewer(page);
    await page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    await viewer.open(await throughTunnel(exchange));
    for (const part of [tooltipsAndStack, zoomAndPan, search, panelsAndAddress, manyLocations])
        await part(viewer, page);
});
