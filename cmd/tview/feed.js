// Questions to the server. routes.c answers them.

/** @typedef {Record<string, string|number>} Question */

const FIRST_RETRY_MS = 250, LAST_RETRY_MS = 2000;

/** @param {Question} question */
function queryString(question) {
    const entries = Object.entries({ ranks: trace?.ranks ?? '', ...question });
    return new URLSearchParams(entries.map(([name, value]) => [name, String(value)])).toString();
}

/** @type {Set<Feed<any>>} */
const feeds = new Set();
let openQuestions = 0, lostQuestions = 0;

/** @param {number} milliseconds */
function sleep(milliseconds) { return new Promise((wake) => setTimeout(wake, milliseconds)); }

/** @param {number} change in the number of questions that wait for the connection */
function countLost(change) {
    lostQuestions += change;
    element('offline', HTMLElement).hidden = !lostQuestions;
    redraw();
}

/**
 * Tries until a whole reply arrives.
 * @type {(address: string) => Promise<{ok: boolean, text: string}>}
 */
async function fetchText(address) {
    for (let pause = 0;; pause = clamp(2 * pause, FIRST_RETRY_MS, LAST_RETRY_MS)) {
        const reply = await fetch(address)
                          .then(async (whole) => ({ ok: whole.ok, text: await whole.text() }))
                          .catch(() => null);
        if (reply ? pause : !pause)
            countLost(reply ? -1 : 1);
        if (reply)
            return reply;
        await sleep(pause);
    }
}

/**
 * The answer, or else the server's reason to refuse.
 * @type {(route: string, question: Question) => Promise<{answer: any, error: string}>}
 */
async function request(route, question) {
    openQuestions++;
    document.body.ariaBusy = 'true';
    const { ok, text } = await fetchText(`${route}?${queryString(question)}`);
    openQuestions--;
    redraw();
    return ok ? { answer: JSON.parse(text), error: '' } : { answer: null, error: text.trim() };
}

/**
 * The answer, or null after a notice to the user.
 * @type {(route: string, question: Question) => Promise<any>}
 */
async function ask(route, question) {
    const { answer, error } = await request(route, question);
    if (error)
        notify(error);
    return answer;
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
     * @param {{patient?: boolean, sketched?: boolean, panel?: string,
     *     show?: (answer: T|null) => void}} options
     *     A patient feed waits until the view is at rest. Only a sketched one asks while the trace
     *     is read. `panel` is the element that shows the answer as figures.
     */
    constructor(route, question, options = {}) {
        this.route = route;
        this.question = () => trace.sketch && !options.sketched ? null : question();
        this.options = options;
        /** @type {T|null} */
        this.answer = null;
        this.error = '';
        this.asked = '';
        this.waiting = false;
        feeds.add(this);
    }

    /** Drops the answer, because the list of rows has changed. */
    forget() {
        this.answer = null;
        this.asked = this.error = '';
        this.options.show?.(null);
    }

    async update() {
        if (this.options.panel)
            element(this.options.panel, HTMLElement)
                .classList.toggle('stale', lostQuestions > 0 && !this.isCurrent());
        if (this.waiting || (this.options.patient && isMoving()))
            return;
        const question = this.question();
        if (JSON.stringify(question) === this.asked)
            return;
        this.asked = JSON.stringify(question);
        this.waiting = true;
        const reply =
            question && await request(`${trace.sketch ? 'sketch/' : ''}${this.route}`, question);
        this.waiting = false;
        if (this.asked) {
            this.answer = reply?.answer ?? null;
            this.error = reply?.error ?? '';
            this.options.show?.(this.answer);
        }
        redraw();
    }

    /** Whether the answer is to the present question. */
    isCurrent() { return !this.waiting && JSON.stringify(this.question()) === this.asked; }

    /** What to say in place of an answer that is missing. */
    excuse() { return this.error ? 'failed' : trace.sketch ? 'once the trace is read' : ''; }
}
