// What a user does on tview's page. Each action returns once the page shows its result.
export class Viewer {
    constructor(page) { this.page = page; }

    async settle() {
        // An input reaches the page by its next frame.
        await this.page.evaluate(() => new Promise(requestAnimationFrame));
        await this.page.waitForSelector('body[aria-busy=false]');
    }

    async open(url) {
        await this.page.goto('about:blank');
        await this.page.goto(url);
        await this.settle();
    }

    // The place of a time and a row, as shares of the visible ones.
    async spot(across, down) {
        const box = await this.page.locator('#timeline').boundingBox();
        const { x, y, width, height } = await this.page.evaluate('plot');
        return [box.x + x + across * width, box.y + y + down * height];
    }

    async hover(across, down) {
        await this.page.mouse.move(...await this.spot(across, down));
        await this.settle();
        return this.text('#tooltip');
    }

    async click(across, down, options) {
        await this.page.mouse.click(...await this.spot(across, down), options);
        await this.settle();
    }

    async drag(from, to) {
        await this.hover(...from);
        await this.page.mouse.down();
        await this.page.mouse.move(...await this.spot(...to), { steps: 2 });
        await this.page.mouse.up();
        await this.settle();
    }

    async wheel(across, down, delta) {
        const before = await this.page.evaluate('location.hash');
        await this.hover(across, down);
        await this.page.mouse.wheel(0, delta);
        await this.page.waitForURL((url) => url.hash && url.hash !== before);
        await this.settle();
    }

    async press(...keys) {
        for (const key of keys)
            await this.page.keyboard.press(key);
        await this.settle();
    }

    async search(text) {
        await this.press('/');
        await this.page.keyboard.insertText(text);
        await this.settle();
    }

    async text(selector) {
        const element = this.page.locator(selector);
        return await element.isVisible() ? (await element.innerText()).replace(/\s+/g, ' ').trim()
                                         : '';
    }

    // The colour of the timeline there, as #rrggbb.
    colour(across, down) {
        return this.page.evaluate(([across, down]) => {
            const x = plot.x + across * plot.width, y = plot.y + down * plot.height;
            const [...bytes] = penOf(timelineCanvas).getImageData(x, y, 1, 1).data.subarray(0, 3);
            return `#${bytes.map((byte) => byte.toString(16).padStart(2, '0')).join('')}`;
        }, [across, down]);
    }

    // The two numbers of "time" or "rows" in the address.
    async range(name) {
        const hash = await this.page.evaluate('location.hash');
        return new URLSearchParams(hash.slice(1)).get(name).split(':').map(parseFloat);
    }
}
