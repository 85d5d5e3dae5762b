// Sets the ranks or processes side by side, as columns and as a table.

const RANKS_NAMED = 16; // more columns than this have no room for labels

/** @param {Rank[]} ranks @param {number} mean @param {HTMLElement} readout */
function makeRankColumns(ranks, mean, readout) {
    const most = Math.max(...ranks.map((rank) => rank.peak_bytes)), line = make("div", "mean");
    const columns = ranks.map((rank) => {
        const peak = make("div", "peak"), live = make("div", "live");
        const column = make("div", "column", peak, live);

        peak.style.height = cssPercent(rank.peak_bytes, most);
        live.style.height = cssPercent(rank.live_bytes, most);
        if (ranks.length <= RANKS_NAMED)
            column.append(make("span", "", `${rank.rank ?? rank.pid}`));
        column.addEventListener("pointerenter", () => {
            readout.textContent = `${rank.name} on ${rank.host}: ` +
                `peak ${bytesText(rank.peak_bytes)}, live ${bytesText(rank.live_bytes)}`;
        });
        return column;
    });

    line.style.bottom = cssPercent(mean, most);
    return withAttributes(
        make("div", ranks.length <= RANKS_NAMED ? "columns named" : "columns", ...columns, line),
        { role: "img", "aria-label": "The peak and live bytes of the table below" });
}

/** @param {HTMLElement} section @param {Report} report */
function showRanks(section, report) {
    section.hidden = report.rank_count < 2;
    if (section.hidden) return;

    // Where there are ranks, a launcher or a shell that has none is no part of the comparison.
    const ranked = report.ranks.filter((rank) => rank.rank !== undefined);
    const peers = ranked.length ? ranked : report.ranks, largest = peers[0];
    const mean = Math.floor(peers.reduce((sum, rank) => sum + rank.peak_bytes, 0) / peers.length);
    const inOrder = [...peers].sort((a, b) => (a.rank ?? a.pid) - (b.rank ?? b.pid));
    const leftOut = report.rank_count > report.ranks.length
        ? `, among the ${countText(report.ranks.length)} largest of ${countText(report.rank_count)}`
        : "";
    const ratio = mean ? largest.peak_bytes / mean : 1, readout = makeReadout();
    /** @type {Column<Rank>[]} */
    const columns = [
        { title: "Own peak", value: (rank) => rank.peak_bytes, figure: bytesText },
        { title: "Live", value: (rank) => rank.live_bytes, figure: bytesText },
        { title: "Allocated", value: (rank) => rank.bytes_allocated, figure: bytesText },
        { title: "Calls", value: (rank) => rank.allocations, figure: countText },
        { title: "Process", value: (rank) => rank.name },
        { title: "Host", value: (rank) => rank.host },
    ];

    addControls(section,
        make("span", "", makeSwatch("var(--heap-pale)"), "own peak"),
        make("span", "", makeSwatch("var(--heap)"), `live ${report.when}`),
        make("span", "", makeSwatch("var(--resident)"), "mean peak"));
    section.append(
        make("p", "status",
            `${asSentence(largest.name)} peaks at ${bytesText(largest.peak_bytes)}, ` +
            `${ratio.toFixed(2)} times the mean of ${bytesText(mean)}${leftOut}`),
        makeRankColumns(inOrder, mean, readout), readout, makeTable(columns, report.ranks).element);
}
