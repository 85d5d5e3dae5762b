// Draws one process's addresses as cells, and says what lies in each.

const MAP_LABELS = 12;
// The first entries of every legend. They are ground and not data, so they follow the theme.
const MAP_GROUND = ["--card", "--ink", "--free"];
const MAP_FOLD = 1;

/** @param {AddressMap} map @param {number} cell */
function cellAddress({ stretches, cell_bytes: size }, cell) {
    let at = stretches.length - 2;

    while (Number(stretches[at]) > cell) at -= 2;
    const address = BigInt(stretches[at + 1]) + BigInt(cell - Number(stretches[at])) * BigInt(size);
    return `0x${address.toString(16)}`;
}

/** @param {Colouring} colouring @param {number} cell */
function cellEntry(colouring, cell) {
    return colouring.cells.charCodeAt(cell) - "a".charCodeAt(0);
}

/** @param {Colouring} colouring */
function mapPalette({ legend }) {
    return legend.map(({ color }, entry) =>
        entry < MAP_GROUND.length ? themeColour(MAP_GROUND[entry]) : color);
}

/** @param {AddressMap} map @param {number} columns @param {number} rows */
function makeMapLabels(map, columns, rows) {
    const labels = make("div", "addresses");
    const step = Math.max(Math.ceil(rows / MAP_LABELS), Math.ceil(columns / 32));

    for (let row = 0; row < rows; row += step) {
        const label = make("span", "", cellAddress(map, row * columns));

        label.style.top = cssPercent(row, rows);
        labels.append(label);
    }
    return labels;
}

/**
 * The page leads with the peak, so a map of a much smaller heap says that it is one.
 * @param {Memory} memory
 */
function mapAdvice({ at, bytes_used: live, peak_bytes: peak }) {
    if (at === "peak" || live > peak / 2) return "For another moment, make a report with --at.";
    return `Only ${bytesText(live)} in all were live then, against ${bytesText(peak)} at the ` +
        "peak. To map the peak, make a report with --at peak.";
}

/** @param {HTMLElement} section @param {Memory} memory */
function showMap(section, memory) {
    if (!memory.map.colorings?.state.cells) {
        section.append(make("p", "hint", memory.summary
            ? "A map needs a full trace, and this is a summary."
            : `The heap has no addresses ${memory.when}.`));
        return;
    }
    const map = memory.map, count = map.colorings.state.cells.length;
    let columns = map.columns, colouring = map.colorings.state, cursor = 0;

    // A small heap gets larger cells, and not one thin line.
    while (columns > 64 && count < (columns * columns) / 16) columns /= 2;
    const rows = Math.ceil(count / columns), readout = makeReadout(), legend = make("ul", "legend");
    const canvas = withAttributes(make("canvas"), { width: columns, height: rows });
    const ring = make("div", "ring"), cells = make("div", "cells", canvas, ring);
    const choice = makeChoice("Colour by",
        Object.entries(map.colorings).map(([key, each]) => [`By ${key}`, each]), paint);

    /** @type {number | undefined} The entry of the legend that is shown alone. */
    let alone;

    function paintCells() {
        const palette = mapPalette(colouring);
        const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

        pen.clearRect(0, 0, columns, rows);
        for (let cell = 0; cell < count; cell++) {
            const entry = cellEntry(colouring, cell);

            pen.globalAlpha = alone === undefined || alone === entry ? 1 : 0.12;
            pen.fillStyle = palette[entry];
            pen.fillRect(cell % columns, Math.floor(cell / columns), 1, 1);
        }
        legend.querySelectorAll("button").forEach((button, i) =>
            withAttributes(button, { "aria-pressed": i + 1 === alone }));
    }

    /** @param {Colouring} chosen */
    function paint(chosen) {
        const palette = mapPalette(chosen);

        colouring = chosen;
        alone = undefined;
        choice.press(chosen);
        legend.replaceChildren(...chosen.legend.map(({ label }, entry) => {
            const button = makeButton(label, () => {
                alone = alone === entry ? undefined : entry;
                paintCells();
            });

            button.prepend(makeSwatch(palette[entry]));
            return make("li", "", button);
        }).slice(1));
        paintCells();
        if (!ring.hidden) point(cursor);
    }

    /** @param {number} cell */
    function point(cell) {
        if (cell < 0 || cell >= count) return;
        const entry = cellEntry(colouring, cell), { label } = colouring.legend[entry];

        cursor = cell;
        ring.hidden = false;
        ring.style.left = cssPercent(cell % columns, columns);
        ring.style.top = cssPercent(Math.floor(cell / columns), rows);
        readout.textContent = entry === MAP_FOLD ? label : `${cellAddress(map, cell)}: ${label}`;
    }

    /** @param {MouseEvent} event */
    function follow(event) {
        const box = canvas.getBoundingClientRect(), size = box.width / columns;

        point(Math.floor((event.clientY - box.top) / size) * columns +
            clamp(Math.floor((event.clientX - box.left) / size), 0, columns - 1));
    }

    ring.hidden = true;
    ring.style.width = cssPercent(1, columns);
    ring.style.height = cssPercent(1, rows);
    readout.textContent = "Point at a cell, or use the arrow keys, for its address. " +
        "Press a colour above to see it alone.";
    withAttributes(cells, { role: "application", "aria-label": "Address map" });
    onKeys(cells, {
        ArrowLeft: () => point(cursor - 1),
        ArrowRight: () => point(cursor + 1),
        ArrowUp: () => point(cursor - columns),
        ArrowDown: () => point(cursor + columns),
        Home: () => point(0),
        End: () => point(count - 1),
    });
    canvas.addEventListener("pointermove", follow);
    canvas.addEventListener("pointerdown", follow);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => paint(colouring));
    section.querySelector("h2")?.append(` ${memory.when}`);
    addControls(section, choice.element);
    section.append(
        make("p", "hint", `${asSentence(map.process)}; a cell is ` +
            `${shortBytesText(map.cell_bytes)}. ${mapAdvice(memory)}`),
        legend, readout, make("div", "map", makeMapLabels(map, columns, rows), cells));
    paint(colouring);
}
