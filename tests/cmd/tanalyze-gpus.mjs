// tanalyze-gpus.mjs PAGE: uses the HTML report of the step in tests/cmd/tanalyze-gpus.bats.
import assert from 'node:assert/strict';
import {pathToFileURL} from 'node:url';

import {withPage} from '../devtools/browser.mjs';

await withPage(async (page) => {
    await page.goto(pathToFileURL(process.argv[2]).href);
    assert.match(await page.textContent('#gpus'),
                 /compute 15.0%.*waiting for the host 50.0%.*overlaps 30.0%.*Rank 0 <b>/);

    const width = async (/** @type {string} */ selector) =>
        (await page.locator(selector).first().boundingBox())?.width ?? 0;
    assert.ok(Math.abs(await width('#gpus .bar i') / await width('#gpus .bar') - 0.15) < 0.01);
    assert.match(await page.textContent('#findings'), /Wait for GPU kernels.*For a \(100.0%\)/);

    await page.locator('#idle tr[tabindex]').nth(1).click();
    assert.match(await page.textContent('#properties [aria-selected=true]'),
                 /50.0%Waiting for the host/);
    assert.match(await page.textContent('#paths [aria-selected=true]'), /36.0%load/);
});
