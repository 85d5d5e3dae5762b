// Chooses which of the program's marks get a label on the chart, and where.

const MARK_ROWS = 3;
const MARK_LETTERS = 22;
const MARK_LETTER_WIDTH = 6.8; // of the chart's fixed-width font

/** @typedef {{x: number, left: number, right: number, row: number, text: string, mark: Mark}} MarkLabel */

/** @param {string} name */
function markText(name) {
    const letters = [...name];

    return letters.length > MARK_LETTERS ? `${letters.slice(0, MARK_LETTERS - 1).join("")}\u2026`
        : name;
}

/**
 * Labels never overlap. Each name's first mark chooses its place before any repeat does, and
 * repeats keep to the lowest row, so that a loop's marks cannot hide a phase's.
 * @param {Mark[]} marks
 * @param {(time: number) => number} xOf
 * @param {number} width
 */
function placeMarkLabels(marks, xOf, width) {
    const firsts = new Set(new Map([...marks].reverse().map((mark) => [mark.name, mark])).values());
    /** @type {MarkLabel[]} */
    const labels = [];

    for (const isFirst of [true, false])
        for (const mark of marks.filter((each) => firsts.has(each) === isFirst)) {
            const text = markText(mark.name), x = xOf(mark.time_ns);
            // Letters beyond the European scripts are mostly twice as wide.
            const size = text.replace(/[\u2e80-\ud7ff]/g, "..").length * MARK_LETTER_WIDTH + 8;
            const left = x + size > width ? x - size : x, right = left + size;
            const near = labels.filter((other) => other.left < right && left < other.right);

            for (let row = 0; row < (isFirst ? MARK_ROWS : 1); row++)
                if (!near.some((other) => other.row === row)) {
                    labels.push({ x, left, right, row, text, mark });
                    break;
                }
        }
    return labels;
}

/**
 * Lists every stored mark, labelled or not.
 * @param {Memory} memory
 * @param {(mark: Mark) => void} go
 */
function makeMarkMenu(memory, go) {
    const { marks, mark_count: count } = memory;
    const title = marks.length < count
        ? `Marks (${marks.length} of ${countText(count)})` : `Marks (${count})`;
    const menu = make("select", "", make("option", "", title),
        ...marks.map((mark) => make("option", "", `${timeText(mark.time_ns)}: ${mark.name}`)));

    menu.addEventListener("change", () => {
        if (menu.selectedIndex) go(marks[menu.selectedIndex - 1]);
    });
    return withAttributes(menu, { "aria-label": "Go to a mark" });
}
