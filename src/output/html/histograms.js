// Shows how the sizes and the lifetimes of blocks are spread over powers of two.

/**
 * A row for each class from the first that has blocks to the last.
 * @param {string} title
 * @param {(bound: number) => string} boundText
 * @param {{title: string, values: number[], figure: (value: number) => string}[]} columns
 */
function makeHistogram(title, boundText, columns) {
    const used = columns[0].values.map(Boolean), body = make("tbody");

    if (!used.includes(true)) return make("p", "hint", "There are none.");
    for (let n = used.indexOf(true); n <= used.lastIndexOf(true); n++) {
        const range = n ? `${boundText(2 ** (n - 1))} to < ${boundText(2 ** n)}` : boundText(0);

        body.append(make("tr", "", withAttributes(make("th", "", range), { scope: "row" }),
            ...columns.map(({ values, figure }) =>
                makeFigureCell(values[n], Math.max(...values), figure))));
    }
    const head = make("tr", "", make("th", "", title),
        ...columns.map((column) => make("th", "figure", column.title)));
    return make("table", "histogram", make("thead", "", head), body);
}

/** @param {HTMLElement} sizes @param {HTMLElement} lifetimes @param {Memory} memory */
function showHistograms(sizes, lifetimes, memory) {
    sizes.append(makeHistogram("Size", shortBytesText, [
        { title: "Blocks", values: memory.size_blocks, figure: countText },
        { title: "Bytes", values: memory.size_bytes, figure: bytesText },
    ]));
    lifetimes.append(makeHistogram("Lifetime", shortTimeText, [
        { title: "Blocks", values: memory.lifetime_blocks, figure: countText },
    ]));
}
