// Who sends how much to whom in the view. With many processes, a cell is a block of them.

/**
 * @typedef {{sender: number, receiver: number, messages: number, bytes: number}} Cell
 * @typedef {{blocks: [number, number][], cells: Cell[]}} Matrix A block is its first and last row.
 */

const matrixCanvas = element('matrix', HTMLCanvasElement);
const measureBox = element('matrix-measure', HTMLSelectElement);
const MATRIX_LEFT = 56, MATRIX_TOP = 18, SCALE_WIDTH = 84;

/** @type {Feed<Matrix>} */
const matrixFeed = new Feed('matrix', () => trace.messages ? extent() : null,
                            { patient: true, show: drawMatrix, panel: 'matrix-panel' });

function matrixSide() {
    return Math.min(matrixCanvas.clientHeight - MATRIX_TOP,
                    matrixCanvas.clientWidth - MATRIX_LEFT - SCALE_WIDTH);
}

/** @type {(pen: Pen, share: number, box: Box) => void} */
function fillHeat(pen, share, box) {
    pen.globalAlpha = 0.15 + 0.85 * share;
    fillBox(pen, colours.heat, box);
    pen.globalAlpha = 1;
}

/** @type {(pen: Pen, blocks: Matrix['blocks']) => void} */
function drawMatrixEdges(pen, blocks) {
    const side = matrixSide();
    const [first, last] = [blocks[0][0], blocks[blocks.length - 1][1]].map(
        (row) => String(trace.rows[row].rank ?? ''));

    pen.fillStyle = colours.faint;
    pen.textAlign = 'left';
    pen.fillText(first, MATRIX_LEFT, MATRIX_TOP - 8);
    pen.textAlign = 'center';
    pen.fillText('receiver', MATRIX_LEFT + side / 2, MATRIX_TOP - 8);
    pen.textAlign = 'right';
    pen.fillText(last, MATRIX_LEFT + side, MATRIX_TOP - 8);
    pen.fillText(first, MATRIX_LEFT - 6, MATRIX_TOP + 6);
    pen.fillText('sender', MATRIX_LEFT - 6, MATRIX_TOP + side / 2);
    pen.fillText(last, MATRIX_LEFT - 6, MATRIX_TOP + side - 6);
}

/** @type {(pen: Pen, largest: string) => void} */
function drawHeatScale(pen, largest) {
    const side = matrixSide(), x = MATRIX_LEFT + side + 10;

    for (let y = 0; y < side; y++)
        fillHeat(pen, 1 - y / side, { x, y: MATRIX_TOP + y, width: 8, height: 1 });
    pen.fillStyle = colours.faint;
    pen.textAlign = 'left';
    pen.fillText(largest, x + 13, MATRIX_TOP + 6);
    pen.fillText('0', x + 13, MATRIX_TOP + side - 6);
}

function drawMatrix() {
    const pen = freshPen(matrixCanvas), { blocks = [], cells = [] } = matrixFeed.answer ?? {};
    const measure = measureBox.value === 'bytes' ? 'bytes' : 'messages';
    const side = matrixSide(), size = side / blocks.length, width = size > 8 ? size - 1 : size;
    const largest = cells.reduce((most, cell) => Math.max(most, cell[measure]), 0);

    element('matrix-scope', HTMLElement).textContent =
        matrixFeed.answer ? counted(cells.reduce((sum, cell) => sum + cell.messages, 0), 'message')
                          : matrixFeed.excuse();
    if (!blocks.length)
        return;
    fillBox(pen, colours.idle, { x: MATRIX_LEFT, y: MATRIX_TOP, width: side, height: side });
    for (const cell of cells) {
        const x = MATRIX_LEFT + cell.receiver * size, y = MATRIX_TOP + cell.sender * size;
        fillHeat(pen, cell[measure] / (largest || 1), { x, y, width, height: width });
    }
    drawMatrixEdges(pen, blocks);
    if (largest)
        drawHeatScale(pen, (measure === 'bytes' ? formatBytes : formatNumber)(largest));
}

/** @param {[number, number]} block */
function blockName(block) {
    return [...new Set(block.map((row) => trace.rows[row].process))].join(' … ');
}

/** A block of processes is the range of their ranks. */
function matrixAsCsv() {
    const { blocks = [], cells = [] } = matrixFeed.answer ?? {};
    const names = blocks.map(
        (block) => [...new Set(block.map((row) => trace.rows[row].rank ?? trace.rows[row].process))]
                       .join('-'));

    return asCsv([
        ['sender', 'receiver', 'messages', 'bytes'],
        ...cells.map(
            (cell) => [names[cell.sender], names[cell.receiver], cell.messages, cell.bytes]),
    ]);
}

measureBox.onchange = drawMatrix;

addTooltip(matrixCanvas, (x, y) => {
    const { blocks = [], cells = [] } = matrixFeed.answer ?? {};
    const [sender, receiver] = [y - MATRIX_TOP, x - MATRIX_LEFT].map(
        (at) => Math.floor(at / matrixSide() * blocks.length));
    const cell = cells.find((one) => one.sender === sender && one.receiver === receiver);
    if (!cell)
        return [];
    return [
        `${counted(cell.bytes, 'byte')} in ${counted(cell.messages, 'message')}`,
        `from ${blockName(blocks[sender])}`,
        `to ${blockName(blocks[receiver])}`,
    ];
});
