// Taking the view away: as a tfilter command, or as a picture.

/** @type {(text: string, what: string) => Promise<void>} */
async function copyText(text, what) {
    notify(await navigator.clipboard.writeText(text).then(() => `Copied ${what}`, () => text));
}

/** It is asked for ahead, since a browser lets only the click itself copy. @type {Feed<string>} */
const commandFeed = new Feed('command', () => trackQuestion(), { patient: true });

element('copy', HTMLElement).onclick = async () => {
    const command =
        commandFeed.isCurrent() && commandFeed.answer || await ask('command', trackQuestion());
    if (command)
        copyText(command, command);
};

element('copy-profile', HTMLElement).onclick = () => copyText(profileAsCsv(), 'the profile as CSV');
element('copy-matrix', HTMLElement).onclick = () => copyText(matrixAsCsv(), 'the matrix as CSV');
element('copy-pin', HTMLElement).onclick = () =>
    copyText(element('pin', HTMLElement).innerText, 'the values');

element('save', HTMLAnchorElement).onclick = () => {
    const question = {
        ...trackQuestion(),
        width: clamp(timelineCanvas.clientWidth, 600, 4000),
        search: searchBox.value,
        messages: Number(arrowsBox.checked),
        critical: Number(criticalBox.checked),
    };
    element('save', HTMLAnchorElement).href = `timeline.svg?${queryString(question)}`;
};
