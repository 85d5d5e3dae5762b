// Reads the data, builds each section, and ties the chart to the flame graph.

/** @param {Memory} memory */
function showMoments(memory) {
    const titles = { peak: "the peak", end: "the end", at: memory.at, step: "", mark: "" };
    const named = memory.flames.filter(({ kind }) => titles[kind]).reverse();
    const choice = makeChoice("Moment",
        named.map((moment) => [`At ${titles[moment.kind]}`, moment]), pick);

    memory.flames.filter(({ kind }) => kind === "mark").forEach((moment, i) => {
        moment.mark = memory.marks[i];
        moment.mark.moment = moment;
    });
    addControls(useSection("live"), choice.element);
    const graph = makeFlameGraph(byId("live"), memory, "functions");
    const chart = makeChart(useSection("timeline"), memory, pick);

    /** @param {Moment} moment */
    function pick(moment) {
        const time = timeText(moment.time_ns), { mark } = moment;
        const when = moment.kind === "step" ? `${time}, the highest point near there`
            : mark && memory.rank_count > 1 ? `${time} in all processes, when ${mark.process} is at ${mark.name}`
            : `${mark?.name ?? titles[moment.kind]} (${time})`;

        choice.press(moment);
        chart.point(moment);
        graph.show(moment, `${bytesText(moment.total)} live at ${when}`);
    }

    pick(named.find(({ kind }) => kind === "at") ?? named[0]);
    chart.start();
}

/** @param {Memory} memory */
function showRetained({ retained }) {
    if (!retained) return;
    const [flame] = retained.flames;

    makeFlameGraph(useSection("retained"), retained, "holders").show(flame,
        `${bytesText(flame.total)} in snapshot ${retained.snapshot}; each holder is as wide as what would go with it`);
}

/** @param {Memory} memory */
function showMemory(memory) {
    showSites(useSection("sites"), memory);
    showHistograms(useSection("sizes"), useSection("lifetimes"), memory);
    if (memory.rank_count > 1) showRanks(useSection("ranks"), memory);
    showMap(useSection("map"), memory);
    showMoments(memory);
    showRetained(memory);
}

/** @param {Report} report */
function showReport(report) {
    showHeader(report);
    if (report.time) showTime(report.time, report.memory?.chart);
    if (report.memory) showMemory(report.memory);
}

// The heap's members are at the top of the data.
const pageData = JSON.parse(byId("data").textContent ?? "");
showReport({ ...pageData, memory: pageData.chart && pageData });
