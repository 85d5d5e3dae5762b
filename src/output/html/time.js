// The sections on time, other than the timeline and the matrix: flame graph, regions and waits.

/** @param {HTMLElement} section @param {Time} time */
function showTimeFlames(section, time) {
    const titles = { spans: "in spans, summed over threads", samples: "of CPU time, from samples" };
    const choice = makeChoice("Source", time.flames.map((flame) => [asSentence(flame.kind), flame]), pick);

    if (time.flames.length > 1) addControls(section, choice.element);
    const graph = makeFlameGraph(section, time, "regions", timeText);

    /** @param {Time["flames"][number]} flame */
    function pick(flame) {
        choice.press(flame);
        graph.show(flame, `${timeText(flame.total)} ${titles[flame.kind]}`);
    }

    // Traced calls alone make a flat graph, which says less than the samples.
    pick(time.flames.reduce((best, each) => each.self.length > best.self.length ? each : best));
}

/** @param {HTMLElement} section @param {Time} time */
function showRegions(section, time) {
    /** @type {Column<Region>[]} */
    const columns = [
        { title: "Exclusive", help: "Without the regions inside it",
            value: (region) => region.exclusive_ns, figure: timeText },
        { title: "Inclusive", value: (region) => region.inclusive_ns, figure: timeText },
        { title: time.is_sampled ? "Samples" : "Calls", value: (region) => region.calls, figure: countText },
        { title: "Mean rank", help: "The mean of the ranks' exclusive times",
            value: (region) => region.mean_ns, figure: timeText },
        { title: "Slowest rank", help: "The largest exclusive time of any rank",
            value: (region) => region.most_ns, figure: timeText },
        { title: "Which", value: (region) => region.most_rank },
        { title: "Region", value: (region) => region.name },
    ];
    const table = makeTable(columns.filter((_, i) => time.rank_count > 1 || i < 3 || i > 5), time.regions);

    addControls(section, makeSearch("Filter regions", (text) =>
        table.filter(({ name }) => name.toLowerCase().includes(text))));
    section.append(make("p", "hint", "Times are summed over threads." +
        largestText(time.regions.length, time.region_count, "regions")), table.element);
}

/**
 * @param {HTMLElement} section
 * @param {Waits} waits
 * @param {(row: number, from: number, to: number) => void} [reveal] on the timeline
 */
function showWaits(section, waits, reveal) {
    /** @param {Wait} wait */
    function makePlace(wait) {
        const { row, longest_start_ns: from, longest_ns: length } = wait;

        return make("span", "", `${wait.call} `, ...row && reveal
            ? [makeButton("Show the longest", () => reveal(row - 1, from, from + length))] : []);
    }

    /** @type {Column<Wait>[]} */
    const columns = [
        { title: "Waited", value: (wait) => wait.ns, figure: timeText },
        { title: "Times", value: (wait) => wait.count, figure: countText },
        { title: "Longest", value: (wait) => wait.longest_ns, figure: timeText },
        { title: "Kind", value: (wait) => wait.kind },
        { title: "Who", value: (wait) => wait.who },
        { title: "For", value: (wait) => wait.cause },
        { title: "In", value: (wait) => wait.call, content: makePlace },
    ];
    const table = makeTable(columns, waits.list);

    addControls(section, makeSearch("Filter waits", (text) =>
        table.filter(({ kind, who, cause, call }) =>
            [kind, who, cause, call].some((words) => words.toLowerCase().includes(text)))));
    section.append(
        make("p", "status", `${timeText(waits.ns)} of waiting, ${shareText(waits.ns, waits.thread_ns)} ` +
            `of the threads' ${timeText(waits.thread_ns)}: ` +
            `${waits.kinds.map(({ kind, ns }) => `${kind} ${timeText(ns)}`).join(", ")}.` +
            largestText(waits.list.length, waits.count, "rows")),
        table.element);
}

/** @param {Time} time @param {Chart} [chart] of memory */
function showTime(time, chart) {
    const reveal = time.timeline && showTimeline(useSection("calls"), time.timeline, chart);

    if (time.waits) showWaits(useSection("waits"), time.waits, reveal);
    if (time.flames.length) showTimeFlames(useSection("paths"), time);
    showRegions(useSection("regions"), time);
    if (time.matrix) showMatrix(useSection("matrix"), time.matrix);
}
