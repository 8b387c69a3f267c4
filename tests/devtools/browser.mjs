// A headless browser for the tests of the pages: Chromium, or Firefox if PAGE_BROWSER is
// firefox-esr.
import {execFileSync} from 'node:child_process';
import {createRequire} from 'node:module';

const require = createRequire(new URL('../../build/devtools/', import.meta.url));
const { chromium, firefox } = require('playwright-core');

function launch(name) {
    const executablePath = execFileSync('sh', ['-c', `command -v ${name}`]).toString().trim();

    return name === 'chromium'
               ? chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] })
               : firefox.launch({
                     executablePath,
                     channel: 'moz-firefox',
                     firefoxUserPrefs: { 'network.dns.disabled': true }
                 });
}

// Calls use(page), and fails if the page logged an error or threw one meanwhile, other than
// the expected ones.
export async function withPage(use, {width = 1400, height = 850, expected = /^$/} = {}) {
    const browser = await launch(process.env.PAGE_BROWSER ?? 'chromium');
    const errors = [];

    try {
        const page = await browser.newPage({ viewport: { width, height } });
        page.setDefaultTimeout(120000);
        page.on('console', (entry) => entry.type() === 'error' && !expected.test(entry.text()) &&
                                      errors.push(entry.text()));
        page.on('pageerror', (error) => errors.push(error.stack));
        await use(page);
    } finally {
        await browser.close();
    }
    if (errors.length)
        throw new Error(`the page reported:\n${errors.join('\n')}`);
}
