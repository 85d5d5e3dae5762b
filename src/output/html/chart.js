// Draws memory over time, and lets the reader pick a moment on it.

const CHART = { left: 66, right: 10, height: 170, row: 15, below: 22 };
const DWARFING = 8; // a series this many times the heap would flatten it, and starts hidden

/** @typedef {{key: "heap" | "resident" | "mapped", values: number[], isShown: boolean}} Series */

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function makeShape(tag, attributes, ...children) {
    const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);

    shape.append(...children);
    return withAttributes(shape, attributes);
}

/** @param {number} top @param {(bytes: number) => number} yOf @param {number} right */
function drawByteAxis(top, yOf, right) {
    const step = 2 ** Math.max(0, Math.ceil(Math.log2(top / 5))), shapes = [];

    for (let bytes = 0; bytes <= top; bytes += step)
        shapes.push(
            makeShape("path", { class: "grid", d: `M${CHART.left},${yOf(bytes)}H${right}` }),
            makeShape("text", { class: "byte-tick", x: CHART.left - 6, y: yOf(bytes) + 4 },
                shortBytesText(bytes)));
    return shapes;
}

/**
 * @param {{start_ns: number, end_ns: number}} chart
 * @param {(time: number) => number} xOf
 * @param {number} width
 * @param {number} y
 */
function drawTimeAxis(chart, xOf, width, y) {
    const least = Math.max(1, ((chart.end_ns - chart.start_ns) * 90) / width), shapes = [];
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);

    for (let n = Math.ceil(chart.start_ns / step); n * step <= chart.end_ns; n++) {
        const x = xOf(n * step);

        shapes.push(makeShape("path", { class: "grid", d: `M${x},${y}v5` }));
        if (x < width - 24)
            shapes.push(makeShape("text", { class: "time-tick", x, y: y + 17 },
                shortTimeText(n * step, 13)));
    }
    return shapes;
}

/** @param {Series} series @param {(bytes: number) => number} yOf @param {number} right */
function drawSeries({ key, values }, yOf, right) {
    const step = (right - CHART.left) / values.length;
    const line = values.map((bytes, i) =>
        `V${yOf(bytes).toFixed(1)}H${(CHART.left + (i + 1) * step).toFixed(1)}`).join("");

    return makeShape("path", {
        class: `series ${key}`,
        d: `M${CHART.left},${yOf(0)}${line}${key === "heap" ? `V${yOf(0)}` : ""}`,
    });
}

/**
 * @param {Mark[]} marks
 * @param {MarkLabel[]} labels
 * @param {(time: number) => number} xOf
 * @param {number} top of the plot
 */
function drawMarks(marks, labels, xOf, top) {
    /** @param {MarkLabel} label */
    const yOf = (label) => top - 9 - label.row * CHART.row;
    const ticks = marks.map((mark) => `M${xOf(mark.time_ns)},${top - 5}v5`);
    const poles = labels.map((label) => `M${label.x},${yOf(label) - 9}V${top + CHART.height}`);

    return [
        makeShape("path", { class: "mark-poles", d: poles.join("") }),
        makeShape("path", { class: "mark-ticks", d: ticks.join("") }),
        ...labels.map((label) =>
            makeShape("text", { class: "mark", x: label.left + 4, y: yOf(label) }, label.text)),
    ];
}

/**
 * A step takes in the time at which it ends.
 * @param {Chart} chart
 * @param {number} time
 */
function chartStep({ start_ns: start, end_ns: end, heap }, time) {
    return clamp(Math.ceil(((time - start) / Math.max(1, end - start)) * heap.length) - 1, 0,
        heap.length - 1);
}

/**
 * What a click in the plot means: a spike under it, else a mark under it, else the highest there.
 * @param {Chart} chart
 * @param {Moment[]} moments in order
 * @param {number} time
 * @param {number} slack the time of a few pixels
 */
function momentAt(chart, moments, time, slack) {
    /** @param {Moment} moment */
    const distance = (moment) => Math.abs(moment.time_ns - time);
    const near = moments.filter((moment) => distance(moment) <= slack)
        .sort((a, b) => distance(a) - distance(b));
    // Each step's moment is the highest of a stretch, which may lie well to one side.
    const covering = moments.filter(({ kind }) => kind === "step")[chart.step_ends.findIndex((end) => end >= time)];
    const choices = near.length ? near : [covering ?? moments[moments.length - 1]];
    const highest = choices.reduce((best, each) =>
        each.total > best.total || (each.total === best.total && each.kind === "peak") ? each : best);
    const around = [-2, 2].map((side) => chart.heap[chartStep(chart, time + side * slack)]);

    return highest.total > 1.1 * Math.max(...around) ? highest : near.find((each) => each.mark) ?? highest;
}

/** @param {Series} series @param {() => void} redraw */
function makeSeriesSwitch(series, redraw) {
    const box = withAttributes(make("input"), { type: "checkbox", name: series.key });

    box.checked = series.isShown;
    box.addEventListener("change", () => {
        series.isShown = box.checked;
        redraw();
    });
    return make("label", "", box, makeSwatch(`var(--${series.key})`), series.key);
}

/**
 * @param {HTMLElement} section
 * @param {Memory} memory
 * @param {(moment: Moment) => void} pick is to call `point`
 */
function makeChart(section, memory, pick) {
    const { chart, marks } = memory, span = Math.max(1, chart.end_ns - chart.start_ns);
    const moments = [...memory.flames].sort((a, b) => a.time_ns - b.time_ns);
    /** @type {Series[]} */
    const allSeries = /** @type {const} */ (["heap", "resident", "mapped"])
        .filter((key) => key === "heap" || chart[key].some(Boolean))
        .map((key) => ({
            key,
            values: chart[key],
            isShown: Math.max(...chart[key]) <= DWARFING * memory.peak_bytes,
        }));
    const picture = makeShape("svg", {}), plot = make("div", "chart", picture);
    const picked = makeShape("path", { class: "picked" });
    const hovered = makeShape("path", { class: "hovered" });
    const readout = makeReadout(), menu = makeMarkMenu(memory, (mark) => pick(mark.moment));
    const hint = "Click the chart, or use the arrow keys on it, to see what was live then.";
    let width = 0, top = 0, current = moments[0];
    /** @type {MarkLabel[]} */
    let labels = [];

    const plotWidth = () => Math.max(1, width - CHART.left - CHART.right);
    /** @param {number} time */
    const xOf = (time) => CHART.left + clamp((time - chart.start_ns) / span, 0, 1) * plotWidth();
    /** @param {MouseEvent} event */
    const timeOf = (event) => chart.start_ns + span *
        clamp((event.clientX - plot.getBoundingClientRect().left - CHART.left) / plotWidth(), 0, 1);
    /** @param {number} time */
    const upright = (time) => `M${xOf(time)},${top}v${CHART.height}`;

    /** @param {number} count */
    function move(count) {
        pick(moments[clamp(moments.indexOf(current) + count, 0, moments.length - 1)]);
        describe(current.time_ns, current);
    }

    /** @param {MouseEvent} event */
    function pickAt(event) {
        const box = plot.getBoundingClientRect(), x = event.clientX - box.left, y = event.clientY - box.top;
        const label = labels.find(({ left, right, row }) =>
            left <= x && x <= right && row === Math.floor((top - 5 - y) / CHART.row));

        pick(label?.mark.moment ?? momentAt(chart, moments, timeOf(event), (3 * span) / plotWidth()));
    }

    /** @param {Moment} moment */
    function point(moment) {
        current = moment;
        menu.selectedIndex = moment.mark ? marks.indexOf(moment.mark) + 1 : 0;
        picked.setAttribute("d", `${upright(moment.time_ns)}l-4,7h8l-4,-7`);
        withAttributes(plot, {
            "aria-valuenow": moments.indexOf(moment),
            "aria-valuetext": `${timeText(moment.time_ns)}, ${bytesText(moment.total)} live`,
        });
    }

    function draw() {
        width = plot.clientWidth;
        const shown = allSeries.filter((series) => series.isShown), right = width - CHART.right;
        const most = 1.04 * Math.max(1, ...shown.flatMap((series) => series.values));
        /** @param {number} bytes */
        const yOf = (bytes) => top + CHART.height * (1 - bytes / most);

        labels = placeMarkLabels(marks, xOf, width);
        top = 8 + CHART.row * Math.max(0, ...labels.map((label) => label.row + 1));
        withAttributes(picture, { height: top + CHART.height + CHART.below }).replaceChildren(
            ...drawByteAxis(most, yOf, right), ...drawTimeAxis(chart, xOf, width, yOf(0)),
            ...drawMarks(marks, labels, xOf, top),
            ...shown.map((series) => drawSeries(series, yOf, right)).reverse(), hovered, picked);
        point(current);
    }

    /** @param {number} time @param {Moment} [moment] that is exactly then */
    function describe(time, moment) {
        const step = chartStep(chart, time);
        const near = moment ? marks.filter((mark) => mark === moment.mark)
            : marks.filter((mark) => Math.abs(xOf(mark.time_ns) - xOf(time)) <= 4);
        const names = [...new Set(near.map((mark) => mark.name))].join(", ");

        hovered.setAttribute("d", upright(time));
        readout.textContent = `${timeText(time)}: ` +
            allSeries.map(({ key, values }) =>
                `${key} ${bytesText(moment && key === "heap" ? moment.total : values[step])}`).join(", ") +
            (names && `; marks: ${names}`);
    }

    withAttributes(plot, {
        role: "slider",
        "aria-label": "The moment of the flame graph",
        "aria-valuemin": 0,
        "aria-valuemax": moments.length - 1,
    });
    onKeys(plot, {
        ArrowLeft: () => move(-1),
        ArrowRight: () => move(1),
        PageDown: () => move(-Math.ceil(moments.length / 20)),
        PageUp: () => move(Math.ceil(moments.length / 20)),
        Home: () => move(-Infinity),
        End: () => move(Infinity),
    });
    plot.addEventListener("click", pickAt);
    plot.addEventListener("pointermove", (event) => describe(timeOf(event)));
    plot.addEventListener("pointerleave", () => {
        hovered.removeAttribute("d");
        readout.textContent = hint;
    });
    readout.textContent = hint;
    addControls(section, ...allSeries.map((series) => makeSeriesSwitch(series, draw)));
    if (marks.length) addControls(section, menu);
    section.append(plot, readout);
    return {
        point,
        /** Call this once the page has its height: a scroll bar takes from the width. */
        start() {
            draw();
            window.addEventListener("resize", draw);
        },
    };
}
