// The timeline of ranks and threads: its window, its controls and its readout.

const NARROWEST_WINDOW = 100; // nanoseconds

/** @param {Timeline} timeline @param {Row[]} rows @param {Chart} [chart] */
function timelineOmissions(timeline, rows, chart) {
    const kept = rows.reduce((sum, row) => sum + row.calls.length, 0);

    return [
        kept < timeline.call_count &&
            `Of ${countText(timeline.call_count)} calls, the ${countText(kept)} longest are here. ` +
            `The others, of up to ${timeText(timeline.longest_left_out_ns)}, are summed in steps of ` +
            `${timeText(timeline.bin_ns)} in each row's first strip.`,
        timeline.kept_messages < timeline.message_count &&
            `Of ${countText(timeline.message_count)} messages, the ` +
            `${countText(timeline.kept_messages)} that were waited for longest are here.`,
        rows.length < timeline.thread_count &&
            `Of ${countText(timeline.thread_count)} threads, ${countText(rows.length)} are here.`,
        rows.some((row) => row.calls.some((call) => call.level >= LEVELS_MAX)) &&
            `Calls more than ${LEVELS_MAX} deep are not drawn, but the arrow keys reach them.`,
        chart && `The heap is its highest in each step of ${
            shortTimeText((chart.end_ns - chart.start_ns) / chart.heap.length)}.`,
    ].filter(Boolean).join(" ");
}

/**
 * Gives a function that zooms to a row at a time.
 * @param {HTMLElement} section
 * @param {Timeline} timeline
 * @param {Chart} [chart] of memory
 */
function showTimeline(section, timeline, chart) {
    const { rows, messages } = unpackTimeline(timeline);
    const start = timeline.start_ns, end = Math.max(timeline.end_ns, start + 1);
    const isPartial = rows.some((row) => !row.isWhole) || rows.length < timeline.thread_count ||
        timeline.kept_messages < timeline.message_count;
    const top = makeShape("svg", { height: (chart ? TIMELINE.memory : 0) + CHART.below });
    const canvas = make("canvas"), band = make("div", "band"), ring = make("div", "ring");
    const sheet = make("div", "sheet", canvas, band, ring), all = make("div", "", sheet);
    const scroller = make("div", "rows", all), readout = makeReadout(), status = make("p", "status");
    const detail = make("code"), reset = makeButton("Reset zoom", () => show(start, end));
    const arrows = withAttributes(make("input"), { type: "checkbox", name: "messages", checked: "" });
    const choice = makeChoice("Rows", [["Overview", false], ["Calls", true]], layOut);
    const hint = "Drag or click to zoom. Keys: arrows for calls and rows, Enter, + and - to zoom, " +
        "Page Up and Page Down to move, Escape.";
    /** @type {View} */
    const view = { from: start, to: end, width: 0, height: 0, scroll: 0, showsCalls: false, tops: [] };
    /** @type {{row: Row, time: number, call?: Call}} */
    let cursor = { row: rows[0], time: start };
    /** @type {number | undefined} */
    let dragStart;

    function placeRing() {
        const { row, time, call } = cursor, { y, height } = levelBox(view, row, call?.level ?? -1);
        const [left, right] = [call?.begin ?? time, call?.end ?? time].map((each) =>
            timeToX(view, clamp(each, view.from, view.to)));

        Object.assign(ring.style, { left: `${left}px`, width: `${Math.max(1, right - left)}px`,
            top: `${y}px`, height: `${height}px` });
    }

    function draw() {
        const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

        view.width = scroller.clientWidth;
        view.scroll = Math.round(scroller.scrollTop);
        canvas.width = Math.round(view.width * devicePixelRatio);
        canvas.height = Math.round(view.height * devicePixelRatio);
        pen.scale(devicePixelRatio, devicePixelRatio);
        paintRows(pen, view, rows);
        const count = paintMessages(pen, view, messages, arrows.checked);
        top.replaceChildren(...drawTimelineTop(view, chart));
        status.textContent = `${timeText(view.to - view.from)} from ${timeText(view.from)}` +
            (messages.length ? `, with ${pluralText(count, "message")}` : "") +
            (arrows.checked && count > TIMELINE.arrows ? "; zoom in to see them" : "");
        detail.textContent = `--from ${Math.floor(view.from)}ns --until ${Math.ceil(view.to)}ns`;
        reset.disabled = view.from === start && view.to === end;
        placeRing();
    }

    /** @param {number} from @param {number} to */
    function show(from, to) {
        const length = Math.min(Math.max(to - from, NARROWEST_WINDOW), end - start);

        view.from = clamp((from + to - length) / 2, start, end - length);
        view.to = view.from + length;
        draw();
    }

    /** @param {number} factor @param {number} [fixed] the time that stays in its place */
    function zoom(factor, fixed = cursor.time) {
        if (fixed <= view.from || fixed >= view.to) fixed = (view.from + view.to) / 2;
        show(fixed - (fixed - view.from) * factor, fixed + (view.to - fixed) * factor);
    }

    /** @param {number} windows */
    function pan(windows) {
        show(view.from + windows * (view.to - view.from), view.to + windows * (view.to - view.from));
    }

    /** @param {boolean} showsCalls */
    function layOut(showsCalls) {
        view.showsCalls = showsCalls;
        view.tops = rowTops(rows, showsCalls);
        view.height = Math.min(Math.round(view.tops[rows.length]), TIMELINE.height);
        all.style.height = `${Math.round(view.tops[rows.length])}px`;
        scroller.style.height = sheet.style.height = `${view.height}px`;
        scroller.scrollTop = view.tops[cursor.row.index] - view.height / 3;
        choice.press(showsCalls);
        draw();
    }

    /** @param {typeof cursor} place */
    function point(place) {
        const { row, time, call } = cursor = place;

        ring.hidden = false;
        placeRing();
        readout.textContent = `${asSentence(row.name)}: ` +
            (call ? callText(row, call) : summaryText(row, time)) +
            (chart ? `; heap ${bytesText(chart.heap[chartStep(chart, time)])}` : "");
    }

    /**
     * Brings it into sight too.
     * @param {Row} row
     * @param {number} time
     * @param {Call} [call]
     */
    function go(row, time, call) {
        const y = levelBox(view, row, call?.level ?? -1).y + view.scroll, half = (view.to - view.from) / 2;

        point({ row, time, call });
        scroller.scrollTop = clamp(scroller.scrollTop, y + TIMELINE.level - view.height, y);
        if (time < view.from || time > view.to) show(time - half, time + half);
        else draw();
    }

    /** @param {number} count */
    function moveByCalls(count) {
        const { row, time, call } = cursor;
        const before = row.calls.filter((each) => each.begin < time).length;
        const at = call ? row.calls.indexOf(call) + count : before + count - Number(count > 0);
        const next = row.calls[clamp(at, 0, row.calls.length - 1)];

        go(row, next?.begin ?? clamp(time + count * timeline.bin_ns, start, end - 1), next);
    }

    /** @param {number} count */
    function moveByRows(count) {
        const row = rows[clamp(cursor.row.index + count, 0, rows.length - 1)];

        go(row, cursor.time, innermostCall(row, cursor.time));
    }

    function zoomToCursor() {
        const { call } = cursor, margin = call ? (call.end - call.begin) / 8 : 0;

        if (!view.showsCalls) layOut(true);
        if (call) show(call.begin - margin, call.end + margin);
        else zoom(1 / 4);
    }

    /** @param {MouseEvent} event */
    function placeOf(event) {
        const box = canvas.getBoundingClientRect(), y = event.clientY - box.top + view.scroll;
        const pixel = (view.to - view.from) / plotPixels(view);
        const time = view.from + pixel * clamp(event.clientX - box.left - CHART.left, 0, plotPixels(view));
        const row = rows.find(({ index }) => view.tops[index + 1] > y) ?? rows[rows.length - 1];
        const level = Math.floor((y - view.tops[row.index]) / TIMELINE.level) - Number(!row.isWhole);
        const call = view.showsCalls ? itemAt(row.levels[level] ?? [], time, 2 * pixel)
            : row.isWhole ? innermostCall(row, time) : undefined;

        return { row, time, call };
    }

    canvas.addEventListener("pointerdown", (event) => {
        if (event.button) return;
        dragStart = placeOf(event).time;
        canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
        point(placeOf(event));
        if (dragStart === undefined) return;
        const [a, b] = [timeToX(view, dragStart), timeToX(view, cursor.time)];

        Object.assign(band.style, { left: `${Math.min(a, b)}px`, width: `${Math.abs(a - b)}px` });
    });
    canvas.addEventListener("pointerup", (event) => {
        if (dragStart === undefined) return;
        point(placeOf(event));
        if (Math.abs(timeToX(view, dragStart) - timeToX(view, cursor.time)) < 5) zoomToCursor();
        else show(Math.min(dragStart, cursor.time), Math.max(dragStart, cursor.time));
    });
    canvas.addEventListener("lostpointercapture", () => {
        dragStart = undefined;
        band.style.width = "0";
    });
    canvas.addEventListener("wheel", (event) => {
        if (!event.ctrlKey && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
        event.preventDefault();
        if (event.ctrlKey) zoom(2 ** clamp(event.deltaY / 100, -1, 1), placeOf(event).time);
        else pan(event.deltaX / plotPixels(view));
    }, { passive: false });
    withAttributes(scroller, { role: "application", "aria-label": "Timeline" });
    onKeys(scroller, {
        ArrowLeft: () => moveByCalls(-1),
        ArrowRight: () => moveByCalls(1),
        Home: () => moveByCalls(-Infinity),
        End: () => moveByCalls(Infinity),
        ArrowUp: () => moveByRows(-1),
        ArrowDown: () => moveByRows(1),
        PageUp: () => pan(-0.75),
        PageDown: () => pan(0.75),
        "+": () => zoom(1 / 2),
        "=": () => zoom(1 / 2),
        "-": () => zoom(2),
        Enter: zoomToCursor,
        Escape: () => show(start, end),
    });
    scroller.addEventListener("scroll", draw);
    arrows.addEventListener("change", draw);
    onNewLook(draw);
    ring.hidden = true;
    readout.textContent = hint;
    if (messages.length) addControls(section, make("label", "", arrows, "messages"));
    addControls(section, choice.element, make("div", "choice", makeButton("Zoom in", () => zoom(1 / 2)),
        makeButton("Zoom out", () => zoom(2)), makeButton("Earlier", () => pan(-0.75)),
        makeButton("Later", () => pan(0.75)), reset));
    section.append(
        make("ul", "legend", ...ACTIVITY_NAMES.map((name, i) =>
            make("li", "", makeSwatch(`var(--activity-${i})`), name))),
        status, make("div", "chart", top), scroller, readout,
        make("p", "hint", timelineOmissions(timeline, rows, chart), ...isPartial
            ? [" For more detail, make a report with --rank, or of this window with ", detail] : []));
    layOut(rowTops(rows, true)[rows.length] <= TIMELINE.height);

    /** @param {number} index @param {number} from @param {number} to */
    return (index, from, to) => {
        const time = (from + to) / 2;

        point({ row: rows[index], time, call: innermostCall(rows[index], time) });
        layOut(true);
        show(from - (to - from) / 2, to + (to - from) / 2);
        section.scrollIntoView();
        scroller.focus({ preventScroll: true });
    };
}
