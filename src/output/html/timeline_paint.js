// Paints a window of the timeline: its rows, its messages, and memory above them.

const TIMELINE = { level: 16, gap: 5, height: 420, memory: 56, arrows: 3000 };

/**
 * @typedef {object} View
 * @property {number} from
 * @property {number} to
 * @property {number} width Of the canvas, in CSS pixels.
 * @property {number} height
 * @property {number} scroll
 * @property {boolean} showsCalls Or else one strip for each row.
 * @property {number[]} tops Of each row, and the bottom of the last.
 */

/** @param {View} view */
function plotPixels(view) {
    return Math.max(1, view.width - CHART.left - CHART.right);
}

/** @param {View} view @param {number} time */
function timeToX(view, time) {
    return CHART.left + ((time - view.from) / (view.to - view.from)) * plotPixels(view);
}

/** @param {Row[]} rows @param {boolean} showsCalls */
function rowTops(rows, showsCalls) {
    const tops = [0];

    for (const row of rows)
        tops.push(tops[row.index] + (showsCalls
            ? (row.levels.length + Number(!row.isWhole)) * TIMELINE.level + TIMELINE.gap
            : Math.min(22, TIMELINE.height / rows.length)));
    return tops;
}

/**
 * Where a level of a row is on the canvas.
 * @param {View} view
 * @param {Row} row
 * @param {number} level
 */
function levelBox(view, row, level) {
    const top = view.tops[row.index] - view.scroll;

    return view.showsCalls
        ? { y: top + (Math.min(level, row.levels.length - 1) + Number(!row.isWhole)) * TIMELINE.level,
            height: TIMELINE.level - 1 }
        : { y: top, height: view.tops[row.index + 1] - view.tops[row.index] };
}

/**
 * Adds to each pixel the red, green, blue and weight of what covers it, so that many short calls
 * weigh what they take and no more.
 * @param {Float32Array} cover
 * @param {(Stretch | Bin)[]} list
 * @param {View} view
 * @param {number[][]} palette
 */
function addCover(cover, list, view, palette) {
    const pixels = plotPixels(view), scale = pixels / (view.to - view.from);

    for (let i = firstEndingAfter(list, view.from); i < list.length && list[i].begin < view.to; i++) {
        const item = list[i], left = Math.max(0, (item.begin - view.from) * scale);
        const right = Math.min(pixels, (item.end - view.from) * scale);
        let red = 0, green = 0, blue = 0, weight = 0;

        for (let n = 0; n <= OUTSIDE; n++) {
            const share = "activity" in item ? Number(item.activity === n) : item.shares[n] / 100;

            red += share * palette[n][0];
            green += share * palette[n][1];
            blue += share * palette[n][2];
            weight += share;
        }
        for (let x = Math.floor(left); weight && x < right; x++) {
            const part = Math.min(right, x + 1) - Math.max(left, x);

            cover[4 * x] += part * red;
            cover[4 * x + 1] += part * green;
            cover[4 * x + 2] += part * blue;
            cover[4 * x + 3] += part * weight;
        }
    }
}

/** @param {string} colour such as #2a6fb0 */
function colourParts(colour) {
    return [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
}

/**
 * Each strip is the blend of some lists, which are its rows if they are thinner than a pixel.
 * @param {CanvasRenderingContext2D} pen
 * @param {View} view
 * @param {{y: number, height: number, lists: (Stretch | Bin)[][]}[]} strips
 */
function paintStrips(pen, view, strips) {
    const pixels = plotPixels(view), cover = new Float32Array(4 * pixels);
    const palette = ACTIVITY_NAMES.map((_, i) => colourParts(themeColour(`--activity-${i}`)));
    const image = new ImageData(pixels, Math.max(1, strips.length));
    const source = withAttributes(make("canvas"), { width: image.width, height: image.height });

    strips.forEach(({ lists }, line) => {
        const data = image.data.subarray(line * cover.length);

        cover.fill(0);
        for (const list of lists) addCover(cover, list, view, palette);
        for (let at = 0; at < cover.length; at += 4) {
            const weight = cover[at + 3];

            if (!weight) continue;
            for (let n = at; n < at + 3; n++) data[n] = cover[n] / weight;
            // The shortest call still leaves a trace.
            data[at + 3] = 255 * Math.max(0.4, weight / lists.length);
        }
    });
    source.getContext("2d")?.putImageData(image, 0, 0);
    pen.imageSmoothingEnabled = false;
    strips.forEach(({ y, height }, line) =>
        pen.drawImage(source, 0, line, pixels, 1, CHART.left, y, pixels, height));
}

/** @param {View} view @param {Row[]} rows those in sight */
function stripsOf(view, rows) {
    /** @type {Parameters<typeof paintStrips>[2]} */
    const strips = [];

    for (const row of rows) {
        const y = Math.floor(view.tops[row.index] - view.scroll), last = strips[strips.length - 1];
        const height = Math.max(1, Math.floor(view.tops[row.index + 1] - view.scroll) - y);

        if (view.showsCalls) {
            // The first level of a whole row goes over this, and leaves the time outside spans.
            strips.push({ y, height: TIMELINE.level - 1, lists: [row.isWhole ? [row.extent] : row.summary] });
            row.levels.forEach((list, level) =>
                strips.push({ ...levelBox(view, row, level), lists: [list] }));
        } else if (last?.y === y) {
            last.lists.push(row.summary);
        } else {
            strips.push({ y, height: height - Number(height > 5), lists: [row.summary] });
        }
    }
    return strips.filter(({ y, height }) => y + height > 0 && y < view.height);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
function paintFitted(pen, text, x, y, room) {
    const letters = [...text], fit = Math.floor(room / MARK_LETTER_WIDTH);

    if (fit >= 3)
        pen.fillText(letters.length > fit ? `${letters.slice(0, fit - 1).join("")}\u2026` : text, x, y, room);
}

/** @param {CanvasRenderingContext2D} pen @param {View} view @param {Row} row */
function paintCallNames(pen, view, row) {
    const ground = themeColour("--card"), right = CHART.left + plotPixels(view);

    row.levels.forEach((list, level) => {
        const { y, height } = levelBox(view, row, level);

        if (y + height < 0 || y > view.height) return;
        for (let i = firstEndingAfter(list, view.from); list[i]?.begin < view.to; i++) {
            const x = Math.max(CHART.left, timeToX(view, list[i].begin));
            const width = Math.min(right, timeToX(view, list[i].end)) - x;

            if (width < 4) continue;
            pen.fillStyle = ground;
            pen.fillRect(x + width - 1, y, 1, height);
            pen.fillStyle = "#14181d";
            paintFitted(pen, list[i].name, x + 3, y + 11, width - 5);
        }
    });
}

/**
 * Gives how many are in sight. Too many would only hide the calls, and are not drawn.
 * @param {CanvasRenderingContext2D} pen
 * @param {View} view
 * @param {Message[]} messages
 * @param {boolean} areWanted
 */
function paintMessages(pen, view, messages, areWanted) {
    /** @param {Row} row @param {number} time */
    function yOf(row, time) {
        const { y, height } = levelBox(view, row, innermostCall(row, time)?.level ?? 0);

        return y + height / 2;
    }

    const shown = messages.filter(({ from, to, sent, received }) => from && to &&
        received >= view.from && sent <= view.to &&
        view.tops[Math.max(from.index, to.index) + 1] > view.scroll &&
        view.tops[Math.min(from.index, to.index)] < view.scroll + view.height);
    if (!areWanted || shown.length > TIMELINE.arrows) return shown.length;
    pen.save();
    pen.beginPath();
    pen.rect(CHART.left, 0, plotPixels(view), view.height);
    pen.clip();
    pen.strokeStyle = pen.fillStyle = themeColour("--ink");
    pen.globalAlpha = clamp(60 / shown.length, 0.15, 0.8);
    for (const { from, to, sent, received } of shown) {
        if (!from || !to) continue;
        const x = timeToX(view, received), y = yOf(to, received - 1);

        pen.beginPath();
        pen.moveTo(timeToX(view, sent), yOf(from, sent));
        pen.lineTo(x, y);
        pen.stroke();
        pen.fillRect(x - 2, y - 2, 4, 4);
    }
    pen.restore();
    return shown.length;
}

/** @param {CanvasRenderingContext2D} pen @param {View} view @param {Row[]} rows */
function paintRows(pen, view, rows) {
    const inSight = rows.filter(({ index }) =>
        view.tops[index + 1] > view.scroll && view.tops[index] < view.scroll + view.height);
    let labelled = -Infinity;

    paintStrips(pen, view, stripsOf(view, inSight));
    pen.font = `11px ${themeColour("--mono")}`;
    for (const row of inSight) {
        const y = Math.max(0, view.tops[row.index] - view.scroll);

        if (view.showsCalls) paintCallNames(pen, view, row);
        if (y < labelled + 14 || y + 12 > view.height) continue;
        labelled = y;
        pen.fillStyle = themeColour("--faint");
        paintFitted(pen, row.label, 0, y + 11, CHART.left - 3);
    }
}

/**
 * The heap over the window, above the axis of time.
 * @param {View} view
 * @param {Chart} [chart]
 */
function drawTimelineTop(view, chart) {
    const base = chart ? TIMELINE.memory : 0;
    const shapes = drawTimeAxis({ start_ns: view.from, end_ns: view.to },
        (time) => timeToX(view, time), view.width, base);

    if (!chart) return shapes;
    const most = Math.max(1, ...chart.heap), length = (chart.end_ns - chart.start_ns) / chart.heap.length;
    /** @param {number} step */
    const xOf = (step) =>
        timeToX(view, clamp(chart.start_ns + step * length, view.from, view.to)).toFixed(1);
    const line = chart.heap.map((bytes, i) => xOf(i) === xOf(i + 1) ? ""
        : `V${(base - ((base - 6) * bytes) / most).toFixed(1)}H${xOf(i + 1)}`).join("");

    return [
        ...shapes,
        makeShape("path", { class: "series heap", d: `M${xOf(0)},${base}${line}V${base}` }),
        makeShape("text", { class: "byte-tick", x: CHART.left - 6, y: 11 }, shortBytesText(most)),
        makeShape("text", { class: "byte-tick", x: CHART.left - 6, y: base }, "heap"),
    ];
}
