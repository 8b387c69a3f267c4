// tview_tour.mjs [ADDRESS REGION]...: zooms, hovers and searches for that region in each trace.
import assert from 'node:assert/strict';

import {withPage} from './browser.mjs';
import {Viewer} from './viewer.mjs';

async function tour(viewer, address, region) {
    await viewer.open(address);
    const whole = await viewer.range('time');
    assert.notEqual(await viewer.text('#legend'), '');

    await viewer.wheel(0.5, 0.5, -300);
    const [from, to] = await viewer.range('time');
    assert(from > whole[0] && to < whole[1]);
    assert.match(await viewer.hover(0.5, 0.51), / at [\d.]+ m?s/);

    await viewer.search(region);
    await viewer.press('Enter');
    for (const panel of ['#pin', '#profile'])
        assert((await viewer.text(panel)).includes(region), `${panel} lacks ${region}`);

    if (await viewer.page.isVisible('#counter-choice')) {
        await viewer.page.selectOption('#counter-choice', { index: 1 });
        await viewer.settle();
        assert(await viewer.page.isVisible('.track'));
    }
}

await withPage(async (page) => {
    for (const words = process.argv.slice(2); words.length;)
        await tour(new Viewer(page), ...words.splice(0, 2));
});
