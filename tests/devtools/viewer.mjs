// What a user does on tview's page. Each action returns once the page shows its result.
export class Viewer {
    constructor(page) { this.page = page; }

    async settle() {
        // An input reaches the page by its next frame.
        await this.page.evaluate(() => new Promise(requestAnimationFrame));
        await this.page.waitForSelector('body[aria-busy=false]:not(.sketch)');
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

    // Types into a field, and presses Enter.
    async enter(selector, text) {
        await this.page.fill(selector, text);
        await this.press('Enter');
    }

    // What a button copies.
    async copy(selector) {
        await this.page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
        await this.page.evaluate('notify("")');
        await this.page.click(selector);
        await this.page.waitForSelector('#notice:has-text("Copied")');
        return this.page.evaluate(() => navigator.clipboard.readText());
    }

    // The colours in a column of a canvas, from the top of the plot down, as #rrggbb.
    column(across, canvas = 'timeline') {
        return this.page.evaluate(([across, id]) => {
            const own = document.getElementById(id), top = id === 'timeline' ? plot.y : 0;
            const { data } =
                penOf(own).getImageData(plot.x + across * plot.width, top, 1, own.height - top);
            const hex = [...data].map((byte) => byte.toString(16).padStart(2, '0')).join('');
            return hex.match(/.{8}/g).map((pixel) => `#${pixel.slice(0, 6)}`);
        }, [across, canvas]);
    }

    async text(selector) {
        const element = this.page.locator(selector);
        return await element.isVisible() ? (await element.innerText()).replace(/\s+/g, ' ').trim()
                                         : '';
    }

    // The colour of the timeline there, as #rrggbb.
    async colour(across, down) {
        const column = await this.column(across);
        return column[Math.floor(down * column.length)];
    }

    // The two numbers of "time" or "rows" in the address.
    async range(name) {
        const hash = await this.page.evaluate('location.hash');
        return new URLSearchParams(hash.slice(1)).get(name).split(':').map(parseFloat);
    }
}
