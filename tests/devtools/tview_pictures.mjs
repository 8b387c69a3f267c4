// tview_pictures.mjs ODD EVEN RING LAUNCH PERCENT: looks at the pixels of the page. The addresses
// are those of two analysed traces with the slow ranks 2047 and 3000, of a ring in many blocks,
// which spends so many percent in MPI, and of tests/data/view/launch.txt.
import assert from 'node:assert/strict';

import {withPage} from './browser.mjs';
import {Viewer} from './viewer.mjs';

const [odd, even, ring, launch, percent] = process.argv.slice(2);
const BLUE = '#4a8fd3', GREEN = '#4fae62', RED = '#dc4840', GOLD = '#f0c23f';

function isReddish(colour) { return colour.slice(1, 3) > colour.slice(5, 7); }

function shareOf(column, test) { return column.filter(test).length / column.length; }

async function slowRank(viewer) {
    for (const [address, rank] of [[odd, 2047], [even, 3000]]) {
        await viewer.open(address);
        const column = await viewer.column(0.5), y = column.indexOf(BLUE);
        assert(Math.abs(y / column.length - rank / 4096) < 0.01 &&
               shareOf(column, isReddish) > 0.7);
        assert.match(await viewer.hover(0.5, (y + 0.5) / column.length),
                     new RegExp(`^work .* rank ${rank} at`));
    }
}

async function analysis(viewer, page) {
    assert.match(await viewer.text('#findings'),
                 /^Causes 70.0% work costs 28665 s of waiting, ranks 3000 Waits/);
    await page.click('.finding');
    await viewer.settle();
    assert.equal(await page.inputValue('#ranks'), '0,3000');
    assert.match(await viewer.text('#pin'), /^MPI_Barrier Start 2.000 s/);

    const colours = async (across) => new Set((await viewer.column(across)).slice(10, 40)).size;
    assert.deepEqual([await colours(0.3), await colours(0.95)], [2, 1], 'only the wait is hatched');
    assert.equal(await viewer.colour(0.2, 0.9), BLUE);
    await viewer.press('c');
    assert.equal(await viewer.colour(0.2, 0.9), '#1c2229');
    await page.emulateMedia({ colorScheme: 'dark' });
    await viewer.hover(0.1, 0.1);
    assert.equal(await viewer.colour(0.2, 0.9), '#e8ebef');
    await page.emulateMedia({ colorScheme: 'light' });
}

// The server is made to seem slow.
async function sketchAndShares(viewer, page) {
    const assertShare = async (canvas, slack) => {
        const columns =
            await Promise.all([0.2, 0.4, 0.6, 0.8].map((x) => viewer.column(x, canvas)));
        const share = 100 * shareOf(columns.flat(), isReddish);
        assert(Math.abs(share - percent) < slack,
               `${canvas} has ${share}% of MPI, not ${percent}%`);
    };

    await page.route('**/progress?*', (route) => route.fulfill({ body: '0.25' }));
    await page.goto(ring);
    await page.waitForSelector('body.sketch[aria-busy=false]');
    assert.match(await viewer.text('#status'), /^a sketch .*25%/);
    assert.equal(await viewer.text('#profile-scope'), 'once the trace is read');
    await assertShare('timeline', 7);
    await page.unroute('**/progress?*');
    await viewer.settle();
    assert.match(await viewer.text('#profile'), /MPI_Allreduce/);
    await assertShare('timeline', 5);
    await assertShare('overview', 5);
}

async function gpu(viewer) {
    await viewer.open(launch);
    assert.deepEqual(await viewer.page.evaluate('trace.rows.map((row) => row.label)'),
                     ['python (rank 0)', 'python (rank 0), GPU 3, stream 7', 'python (rank 1)']);
    const places = [[0.28, 0.1], [0.6, 0.4], [0.9, 0.4], [0.1, 0.7]];
    assert.deepEqual(await Promise.all(places.map((place) => viewer.colour(...place))),
                     [GOLD, GREEN, RED, BLUE]);
    await viewer.click(0.3, 1 / 3);
    assert.match(await viewer.text('#pin'),
                 /^Launch .* Launched 2.000 s Started 4.000 s .* correlation=41 .* gemm/);
}

await withPage(async (page) => {
    for (const part of [slowRank, analysis, sketchAndShares, gpu])
        await part(new Viewer(page), page);
});
