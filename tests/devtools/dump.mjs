// dump.mjs ENGINE FILE: prints what the engine of Chrome DevTools makes of a trace, with
// locations for threads and nanoseconds for times:
//   call LOCATION START DURATION DEPTH NAME
//   message FROM SENT TO RECEIVED
import {readFileSync} from 'node:fs';
import {pathToFileURL} from 'node:url';

const [engine, file] = process.argv.slice(2);
const load = (path) => import(pathToFileURL(`${engine}/models/trace/${path}.js`));
const { Meta, Renderer, Flows, ...others } = await load('handlers/ModelHandlers');

const text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
const handlers = [Meta, others.Samples, others.NetworkRequests, Renderer, Flows];
for (const handler of handlers)
    handler.reset();
for (const event of JSON.parse(text).traceEvents) {
    for (const handler of handlers)
        handler.handleEvent(event);
}
for (const handler of handlers)
    await handler.finalize({});

const ns = (microseconds) => Math.round(microseconds * 1000);
const locationOf = ({ pid, tid }) =>
    Meta.data().threadsInProcess.get(pid).get(tid).args.name.match(/location (\d+)\)$/)[1];
const lines = [];

function visit({ entry, children }, depth) {
    const isCall = !entry.cat.startsWith('tracekit');
    if (isCall) {
        const name = JSON.stringify(entry.name);
        lines.push(`call ${locationOf(entry)} ${ns(entry.ts)} ${ns(entry.dur)} ${depth} ${name}`);
    }
    for (const child of children)
        visit(child, depth + isCall);
}

const threads = [...Renderer.data().processes.values()].flatMap((one) => [...one.threads]);
for (const [, { tree }] of threads.sort(([a], [b]) => a - b)) {
    for (const root of tree.roots)
        visit(root, 0);
}
for (const [from, to] of Flows.data().flows) {
    lines.push(`message ${locationOf(from)} ${ns(from.ts)} ${locationOf(to)} ${ns(to.ts)}`);
}
console.log(lines.join('\n'));
