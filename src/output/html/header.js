// Fills the header: the command, the biggest finding, the key figures and the notes.

/** @param {string} text */
function asSentence(text) {
    return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {Report} report */
function showAlerts(report) {
    byId("alerts").append(...report.alerts.map((alert) => make("li", "", asSentence(alert))));
    for (const failure of report.failures)
        byId("alerts").append(make("li", "",
            `${pluralText(failure.failures, "failure")} of up to ${bytesText(failure.largest_bytes)} in`,
            make("pre", "", failure.calls.join("\n"))));
}

/** @param {Report} report */
function showHeader(report) {
    const at = ["end", "peak"].includes(report.at) ? `the ${report.at}` : report.at;
    const figures = [
        ["Peak", bytesText(report.peak_bytes), `after ${timeText(report.peak_ns)}`],
        [`Live at ${at}`, bytesText(report.bytes_used),
            `in ${pluralText(report.chunks_used, "block")}`],
        report.sampled
            ? [`Free at ${at}`, "unknown", "in a sampled trace"]
            : [`Free at ${at}`, bytesText(report.bytes_free),
                `in ${pluralText(report.chunks_free, "gap")}`],
        ["Allocated", bytesText(report.bytes_allocated), "over the whole run"],
        ["Allocations", countText(report.allocations), `and ${pluralText(report.frees, "free")}`],
    ];

    if (report.peak_resident_bytes)
        figures.push(["Peak resident", bytesText(report.peak_resident_bytes),
            report.rank_count > 1 ? "the most seen at once" : "heap and all else"]);
    document.title = `${report.command} - litl_heap report`;
    byId("heap").textContent = `The heap "${report.heap}" of`;
    byId("command").textContent = report.command;
    if (report.rank_count > 1)
        byId("command").after(` and ${countText(report.rank_count - 1)} more, summed`);
    showAlerts(report);
    byId("finding").textContent = asSentence(report.finding);
    for (const [label, value, detail] of figures)
        byId("figures").append(make("div", "",
            make("dt", "", label), make("dd", "value", value), make("dd", "", detail)));
    byId("notes").append(...report.notes.map((note) => make("li", "", asSentence(note))));
}
