// Fills the header: the command, the biggest finding, the key figures and the notes.

/** @param {string} text */
function asSentence(text) {
    return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {Memory} memory */
function showAlerts(memory) {
    byId("alerts").append(...memory.alerts.map((alert) => make("li", "", asSentence(alert))));
    for (const failure of memory.failures)
        byId("alerts").append(make("li", "",
            `${pluralText(failure.failures, "failure")} of up to ${bytesText(failure.largest_bytes)} in`,
            make("pre", "", failure.calls.join("\n"))));
}

/** @param {Memory} memory @param {Report["kept"]} kept */
function memoryFigures(memory, kept) {
    const at = ["end", "peak"].includes(memory.at) ? `the ${memory.at}` : memory.at;
    const figures = [
        ["Peak", bytesText(memory.peak_bytes), `after ${timeText(memory.peak_ns)}`],
        [`Live at ${at}`, bytesText(memory.bytes_used),
            `in ${pluralText(memory.chunks_used, "block")}`],
        memory.sampled || memory.summary || kept?.attached
            ? [`Free at ${at}`, "unknown",
                memory.summary ? "in a summary" : memory.sampled ? "in a sampled trace" : "after an attach"]
            : [`Free at ${at}`, bytesText(memory.bytes_free),
                `in ${pluralText(memory.chunks_free, "gap")}`],
        ["Allocated", bytesText(memory.bytes_allocated), kept ? "over the kept part" : "over the whole run"],
        ["Allocations", countText(memory.allocations), `and ${pluralText(memory.frees, "free")}`],
    ];

    if (memory.runtime_bytes)
        figures.push(["Kept by runtimes", bytesText(memory.runtime_bytes), "to the end, on purpose"]);
    if (memory.peak_resident_bytes)
        figures.push(["Peak resident", bytesText(memory.peak_resident_bytes),
            memory.rank_count > 1 ? "the most seen at once" : "heap and all else"]);
    return figures;
}

/** @param {Time} time @param {Report["kept"]} kept */
function timeFigures({ run_ns: run, activities, overview: { efficiency } }, kept) {
    const all = activities.reduce((sum, ns) => sum + ns, 0);

    return [
        [kept ? "Time kept" : "Run time", timeText(run), "by the clock"],
        ...activities.flatMap((ns, i) => ns && ns < all
            ? [[asSentence(ACTIVITY_NAMES[i]), shareText(ns, all), "of all threads' time"]] : []),
        ...efficiency ? [["Parallel efficiency", shareText(efficiency.parallel, 1),
            `load balance ${shareText(efficiency.load_balance, 1)}, ` +
            `communication ${shareText(efficiency.communication, 1)}`]] : [],
    ];
}

/** @param {Report} report */
function showHeader(report) {
    const { time, memory, command, kept } = report;
    const findings = [time?.overview.finding, memory?.finding].flatMap((text) => text ? [asSentence(text).replace(/\.$/, "")] : []);
    const others = (memory ?? time ?? { rank_count: 1 }).rank_count - 1;
    const figures = [...time ? timeFigures(time, kept) : [], ...memory ? memoryFigures(memory, kept) : []];

    document.title = `${command} - litl report`;
    byId("heap").textContent = !memory ? "The time of"
        : `The ${time ? "time and the " : ""}heap "${memory.heap}" of`;
    byId("command").textContent = command;
    if (others > 0) byId("command").after(` and ${countText(others)} more, summed`);
    if (memory) showAlerts(memory);
    byId("finding").append(...findings.map((text) => make("div", "",
        ...text.split(/`([^`]*)`/).map((part, i) => i % 2 ? make("code", "", part) : part))));
    for (const [label, value, detail] of figures)
        byId("figures").append(make("div", "",
            make("dt", "", label), make("dd", "value", value), make("dd", "", detail)));
    byId("notes").append(...report.notes.map((note) => make("li", "", asSentence(note))));
}
