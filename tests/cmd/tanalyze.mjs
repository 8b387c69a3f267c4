// tanalyze.mjs PAGE: uses the HTML report of the planted trace of tests/cmd/tanalyze.bash.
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
    assert.equal(requests.length, 1);

    // It opens at the first finding.
    assert.equal(await value('properties', 'Late sender'), '3.3%');
    assert.equal(await value('paths', 'MPI_Recv'), '100.0%');
    await page.selectOption('#mode', 'absolute');
    assert.deepEqual(await ranks(), ['0', '10 s', '0']);

    await page.locator('#findings tr').nth(1).click();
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
    await item('system', 'All locations').dblclick();
    assert.equal(await value('system', 'All locations'), '300 s');
});
