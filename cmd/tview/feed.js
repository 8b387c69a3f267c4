// Questions to the server. routes.c answers them.

/** @typedef {Record<string, string|number>} Question */

/** @param {Question} question */
function queryString(question) {
    const entries = Object.entries(question).map(([name, value]) => [name, String(value)]);
    return new URLSearchParams(entries).toString();
}

/** @type {Set<{update(): void}>} */
const feeds = new Set();
let openQuestions = 0;

/**
 * The answer, or null after a notice to the user.
 * @type {(route: string, question: Question) => Promise<any>}
 */
async function ask(route, question) {
    openQuestions++;
    document.body.ariaBusy = 'true';
    try {
        const reply = await fetch(`${route}?${queryString(question)}`);
        if (reply.ok)
            return await reply.json();
        notify(await reply.text());
    } catch {
        notify('tview does not answer. Has it ended, or the ssh connection?');
    } finally {
        openQuestions--;
        redraw();
    }
    return null;
}

/**
 * Keeps the answer to a question that changes with the view. Only one request is under way, so a
 * slow connection skips views and builds no queue.
 * @template T
 */
class Feed {
    /**
     * @param {string} route
     * @param {() => Question|null} question null while there is nothing to ask
     * @param {{patient?: boolean, show?: (answer: T|null) => void}} options A patient feed waits
     *     until the view is at rest.
     */
    constructor(route, question, options = {}) {
        this.route = route;
        this.question = question;
        this.options = options;
        /** @type {T|null} */
        this.answer = null;
        this.asked = 'null';
        this.waiting = false;
        feeds.add(this);
    }

    async update() {
        if (this.waiting || (this.options.patient && isMoving()))
            return;
        const question = this.question();
        if (JSON.stringify(question) === this.asked)
            return;
        this.asked = JSON.stringify(question);
        this.waiting = true;
        this.answer = question && await ask(this.route, question);
        this.waiting = false;
        this.options.show?.(this.answer);
        redraw();
    }

    /** Whether the answer is to the present question. */
    isCurrent() { return !this.waiting && JSON.stringify(this.question()) === this.asked; }
}
