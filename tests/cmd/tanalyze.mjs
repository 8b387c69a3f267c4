// tanalyze.mjs PAGE CALM: uses the HTML reports of the planted trace of tests/cmd/tanalyze.bash,
// and of one without waits.
import assert from 'node:assert/strict';
import {pathToFileURL} from 'node:url';

import {withPage} from '../devtools/browser.mjs';

await withPage(async (page) => {
    const requests = [];
    const item = (tree, label) =>
        page.locator(`#${tree} [role=treeitem]`, { has: page.getByText(label, { exact: true }) });
    const value = (tree, label) => item(tree, label).locator('.value').textContent();
    const toggle = (tree, label) => item(tree, label).locator('.toggle').click();
    const ranks = () => Promise.all([0, 1, 2].map((rank) => value('system', `Rank ${rank}`)));
    const colour = (label) =>
        item('system', label).locator('.value').evaluate((e) => e.style.background);

    page.on('request', (request) => requests.push(request.url()));
    await page.goto(pathToFileURL(process.argv[2]).href);
    assert.deepEqual(requests.filter((url) => url !== page.url()), []);

    const selected = (tree) => page.locator(`#${tree} [aria-selected=true] .label`).textContent();
    const listed = () => page.locator('#system .label').allTextContents();

    // It opens at the first cause, and its worst rank.
    assert.match(await page.textContent('#efficiency'), /^Parallel efficiency 89.2% = load/);
    assert.match(await page.textContent('#causes .chosen'),
                 /planted.c:12, the start of main.*Rank 0: 12.3 s.*10 s of Late sender in main/);
    assert.deepEqual(await Promise.all(['properties', 'paths', 'system'].map(selected)),
                     ['Delay costs', '</script><b>', 'Rank 0']);

    assert.match(await page.textContent('#critical'), /critical path.*<\/script><b>.*Rank 0/);

    // The wait of 10 s in a call of 11 s is drawn to scale.
    const finding = page.locator('#findings tr[tabindex]').first();
    assert.match(await finding.locator('.wait').getAttribute('style'), /left: 0%; width: 90.9/);
    await finding.click();
    assert.deepEqual(await listed(), ['All locations', 'Rank 1', 'Rank 0', 'Rank 2']);
    assert.equal(await selected('system'), 'Rank 1');
    await page.fill('#search', '2');
    assert.deepEqual(await listed(), ['Rank 2']);
    await page.fill('#search', '');
    assert.equal(await value('properties', 'Late sender'), '3.3%');
    assert.equal(await value('paths', 'MPI_Recv'), '100.0%');
    await page.selectOption('#mode', 'absolute');
    assert.deepEqual(await ranks(), ['0', '10 s', '0']);

    await page.locator('#findings tr[tabindex]').nth(1).click();
    assert.deepEqual(await ranks(), ['4 s', '3 s', '0']);
    assert.equal(
        new Set([await colour('Rank 0'), await colour('Rank 1'), await colour('Rank 2')]).size, 3);

    // An open property is what its children leave, and a closed one includes them.
    await item('properties', 'Execution').click();
    assert.equal(await value('properties', 'Execution'), '268 s');
    assert.equal(await value('paths', 'MPI_Barrier'), '0');
    await toggle('properties', 'Execution');
    assert.equal(await value('properties', 'Execution'), '300 s');
    assert.equal(await value('paths', 'MPI_Barrier'), '10.5 s');

    await item('paths', '</script><b>').click();
    assert.deepEqual(await ranks(), ['11 s', '0', '0']);
    assert.equal(await page.locator('b').count(), 0);

    await page.keyboard.press('ArrowLeft');
    assert.deepEqual(await ranks(), ['79 s', '83 s', '94.5 s']);
    await page.keyboard.press('ArrowLeft');
    assert.equal(await value('paths', 'main'), '300 s');
    assert.deepEqual(await ranks(), ['100 s', '100 s', '100 s']);
    // The driver's two clicks make no double click in Firefox.
    await item('system', 'All locations').dispatchEvent('click', { detail: 2 });
    assert.equal(await value('system', 'All locations'), '300 s');

    await page.setViewportSize({ width: 390, height: 800 });
    assert.ok(await page.evaluate('document.documentElement.scrollWidth') <= 390);
    assert.ok((await finding.locator('td').last().boundingBox()).width > 250);

    await page.goto(pathToFileURL(process.argv[3]).href);
    assert.equal(await selected('paths'), 'long');
});
