// The keyboard, and the buttons that do the same.

const helpDialog = element('help', HTMLDialogElement);

/** @type {[string[], () => void][]} */
const KEYS = [
    [['w', '+', '='], () => zoomTime(1 / 1.5)],
    [['s', '-'], () => zoomTime(1.5)],
    [['e'], () => zoomRows(1 / 2)],
    [['q'], () => zoomRows(2)],
    [['a', 'arrowleft'], () => glideTo(panned(goal, -0.15, 0))],
    [['d', 'arrowright'], () => glideTo(panned(goal, 0.15, 0))],
    [['arrowup'], () => glideTo(panned(goal, 0, -0.15))],
    [['arrowdown'], () => glideTo(panned(goal, 0, 0.15))],
    [['pageup'], () => glideTo(panned(goal, 0, -1))],
    [['pagedown'], () => glideTo(panned(goal, 0, 1))],
    [['0', 'home'], () => glideTo(wholeTrace())],
    [['m'], () => arrowsBox.click()],
    [['/'], () => searchBox.select()],
    [['n'], () => goToNextCall(false)],
    [['p'], () => goToNextCall(true)],
    [['c'], () => criticalBox.click()],
    [['t'], () => windowBox.select()],
    [['r'], () => ranksBox.select()],
    [['?'], () => helpDialog.showModal()],
];

document.onkeydown = (event) => {
    const field = [searchBox, windowBox, ranksBox].find((box) => box === event.target);
    const typing = field || event.target instanceof HTMLSelectElement;
    const action = KEYS.find(([keys]) => keys.includes(event.key.toLowerCase()))?.[1];

    if (!trace || helpDialog.open || event.ctrlKey || event.metaKey || event.altKey)
        return;
    if (event.key === 'Escape') {
        field?.blur();
        setSearch('');
        setPin(null);
    } else if (action && !typing) {
        event.preventDefault();
        action();
    }
};

element('reset', HTMLElement).onclick = () => glideTo(wholeTrace());
element('help-button', HTMLElement).onclick = () => helpDialog.showModal();
