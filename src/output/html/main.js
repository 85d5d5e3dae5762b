// Reads the data, builds each section, and ties the chart to the flame graph.

/** @param {Report} report */
function showMoments(report) {
    const titles = { peak: "the peak", end: "the end", at: report.at, step: "" };
    const named = report.flames.filter(({ kind }) => kind !== "step").reverse();
    const choice = makeChoice("Moment",
        named.map((moment) => [`At ${titles[moment.kind]}`, moment]), pick);

    addControls(byId("live"), choice.element);
    const graph = makeFlameGraph(byId("live"), report, "functions");
    const chart = makeChart(byId("timeline"), report, pick);

    /** @param {Moment} moment */
    function pick(moment) {
        const time = timeText(moment.time_ns);
        const when = moment.kind === "step" ? `${time}, the nearest stored moment`
            : `${titles[moment.kind]} (${time})`;

        choice.press(moment);
        chart.point(moment);
        graph.show(moment.self, `${bytesText(moment.bytes)} live at ${when}`);
    }

    pick(named.find(({ kind }) => kind === "at") ?? named[0]);
    chart.start();
}

/** @param {Report} report */
function showRetained({ retained }) {
    if (!retained) return byId("retained").remove();
    const [{ self, bytes }] = retained.flames;

    makeFlameGraph(byId("retained"), retained, "holders").show(self,
        `${bytesText(bytes)} in snapshot ${retained.snapshot}; each holder is as wide as what would go with it`);
}

/** @param {Report} report */
function showReport(report) {
    showHeader(report);
    showSites(byId("sites"), report);
    showHistograms(byId("sizes"), byId("lifetimes"), report);
    showRanks(byId("ranks"), report);
    showMap(byId("map"), report);
    showMoments(report);
    showRetained(report);
}

showReport(JSON.parse(byId("data").textContent ?? ""));
