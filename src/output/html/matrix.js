// Shows who sends how much to whom, as a grid and as a table.

/** @param {number} rank */
function peerText(rank) {
    return rank < 0 ? "outside the job" : `rank ${rank}`;
}

/** @param {Matrix} matrix */
function makeMatrixAxis({ side, ranks_per_cell: group }) {
    const step = Math.ceil(side / 8), axis = make("div", "axis");

    for (let place = 0; place < side; place += step) {
        const label = make("span", "", `${place * group}`);

        label.style.setProperty("--at", cssPercent(place + 0.5, side));
        axis.append(label);
    }
    return axis;
}

/** @param {HTMLElement} section @param {Matrix} matrix */
function makeMatrixGrid(section, matrix) {
    const { side, ranks_per_cell: group } = matrix, next = unpacker(matrix.cells);
    const cells = Array.from({ length: side * side }, () => ({ messages: next(), bytes: next() }));
    const canvas = withAttributes(make("canvas"), { width: side, height: side });
    const ring = make("div", "ring"), grid = make("div", "cells", canvas, ring);
    const readout = makeReadout(), scale = make("p", "hint");
    /** @type {"bytes" | "messages"} */
    let measure = "bytes", cursor = 0;
    const choice = makeChoice("Colour by", [["By bytes", measure], ["By messages", "messages"]], paint);

    /** @param {"bytes" | "messages"} chosen */
    function paint(chosen) {
        const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
        const most = cells.reduce((high, cell) => Math.max(high, cell[chosen]), 0);

        choice.press(measure = chosen);
        pen.clearRect(0, 0, side, side);
        pen.fillStyle = themeColour("--heap");
        cells.forEach((cell, at) => {
            if (!cell.messages) return;
            pen.globalAlpha = 0.2 + (0.8 * cell[chosen]) / (most || 1);
            pen.fillRect(at % side, Math.floor(at / side), 1, 1);
        });
        scale.textContent = "Senders go down and receivers across" +
            (group > 1 ? `, ${countText(group)} ranks to a cell` : "") + ". The strongest colour is " +
            `${chosen === "bytes" ? bytesText(most) : pluralText(most, "message")}.`;
    }

    /** @param {number} place */
    const ranksText = (place) => group === 1 ? `rank ${place}`
        : `ranks ${place * group} to ${Math.min((place + 1) * group, matrix.rank_end) - 1}`;

    /** @param {number} from @param {number} to */
    function point(from, to) {
        [from, to] = [from, to].map((place) => clamp(Math.floor(place), 0, side - 1));
        const { messages, bytes } = cells[cursor = from * side + to];

        ring.hidden = false;
        Object.assign(ring.style, { top: cssPercent(from, side), left: cssPercent(to, side) });
        readout.textContent = `From ${ranksText(from)} to ${ranksText(to)}: ` +
            `${bytesText(bytes)} in ${pluralText(messages, "message")}`;
    }

    /** @param {number} down @param {number} right */
    const move = (down, right) => point(Math.floor(cursor / side) + down, (cursor % side) + right);
    /** @param {MouseEvent} event */
    function follow(event) {
        const box = canvas.getBoundingClientRect();

        point(((event.clientY - box.top) * side) / box.height,
            ((event.clientX - box.left) * side) / box.width);
    }

    ring.hidden = true;
    ring.style.width = ring.style.height = cssPercent(1, side);
    readout.textContent = "Point at a cell, or use the arrow keys.";
    withAttributes(grid, { role: "application", "aria-label": "Matrix of messages" });
    onKeys(grid, {
        ArrowLeft: () => move(0, -1),
        ArrowRight: () => move(0, 1),
        ArrowUp: () => move(-1, 0),
        ArrowDown: () => move(1, 0),
    });
    canvas.addEventListener("pointermove", follow);
    canvas.addEventListener("pointerdown", follow);
    onNewLook(() => paint(measure));
    addControls(section, choice.element);
    paint(measure);
    return make("div", "", make("div", "axes", makeMatrixAxis(matrix), makeMatrixAxis(matrix), grid), readout, scale);
}

/** @param {HTMLElement} section @param {Matrix} matrix */
function showMatrix(section, matrix) {
    /** @type {Column<Pair>[]} */
    const columns = [
        { title: "Bytes", value: (pair) => pair.bytes, figure: bytesText },
        { title: "Messages", value: (pair) => pair.messages, figure: countText },
        { title: "From", value: (pair) => peerText(pair.from) },
        { title: "To", value: (pair) => peerText(pair.to) },
    ];

    section.append(
        make("p", "status", `${bytesText(matrix.bytes)} in ${pluralText(matrix.messages, "message")}` +
            (matrix.never_received ? `, of which ${countText(matrix.never_received)} never arrived` : "") +
            `. Collectives are not counted.${largestText(matrix.pairs.length, matrix.pair_count, "pairs")}`),
        make("div", "matrix", makeMatrixGrid(section, matrix), makeTable(columns, matrix.pairs).element));
}
