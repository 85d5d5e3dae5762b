// Sets the ranks or processes side by side, as columns and as a table.

const RANKS_NAMED = 16; // more columns than this have no room for labels

/**
 * @param {Rank[]} ranks
 * @param {number} mean
 * @param {HTMLElement} readout
 * @param {(rank: Rank) => void} choose
 */
function makeRankColumns(ranks, mean, readout, choose) {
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
        column.addEventListener("click", () => choose(rank));
        return column;
    });

    line.style.bottom = cssPercent(mean, most);
    return withAttributes(
        make("div", ranks.length <= RANKS_NAMED ? "columns named" : "columns", ...columns, line),
        { role: "img", "aria-label": "The peak and live bytes of the table below" });
}

/** @param {Memory} memory @param {Rank} rank */
function makeRankSites(memory, rank) {
    const { count, sites } = memory.rank_sites[memory.ranks.indexOf(rank)];
    const rows = Array.from({ length: sites.length / 3 }, (_, i) =>
        ({ site: memory.places[sites[3 * i]], bytes: sites[3 * i + 1], mean: sites[3 * i + 2] }));
    /** @type {Column<typeof rows[number]>[]} */
    const columns = [
        { title: "Excess", value: (row) => Math.max(0, row.bytes - row.mean), figure: bytesText },
        { title: "There", value: (row) => row.bytes, figure: bytesText },
        { title: "Mean", help: "Of all, each at its own peak", value: (row) => row.mean, figure: bytesText },
        { title: "Site", value: (row) => row.site },
    ];

    return [
        make("h3", "", `What ${rank.name} holds at its peak, against the mean of all`),
        make("p", "hint", `Choose another by its column or its name.${largestText(rows.length, count, "sites")}`),
        makeTable(columns, rows).element,
    ];
}

/** @param {HTMLElement} section @param {Memory} memory */
function showRanks(section, memory) {
    // Where there are ranks, a launcher or a shell that has none is no part of the comparison.
    const ranked = memory.ranks.filter((rank) => rank.rank !== undefined);
    const peers = ranked.length ? ranked : memory.ranks, largest = peers[0];
    const mean = memory.mean_peak_bytes, why = make("div", "why");
    const inOrder = [...peers].sort((a, b) => (a.rank ?? a.pid) - (b.rank ?? b.pid));
    const leftOut = memory.rank_count > memory.ranks.length
        ? `; these are the ${countText(memory.ranks.length)} largest of ${countText(memory.rank_count)}`
        : "";
    const ratio = mean ? largest.peak_bytes / mean : 1, readout = makeReadout();
    /** @type {Column<Rank>[]} */
    const columns = [
        { title: "Own peak", value: (rank) => rank.peak_bytes, figure: bytesText },
        { title: "Live", value: (rank) => rank.live_bytes, figure: bytesText },
        { title: "Allocated", value: (rank) => rank.bytes_allocated, figure: bytesText },
        { title: "Calls", value: (rank) => rank.allocations, figure: countText },
        { title: "Process", value: (rank) => rank.name,
            content: (rank) => makeButton(rank.name, () => {
                choose(rank);
                why.scrollIntoView({ block: "nearest" });
            }) },
        { title: "Host", value: (rank) => rank.host },
    ];
    const picture = makeRankColumns(inOrder, mean, readout, choose);

    /** @param {Rank} rank */
    function choose(rank) {
        inOrder.forEach((each, i) => picture.children[i].classList.toggle("chosen", each === rank));
        why.replaceChildren(...makeRankSites(memory, rank));
    }

    choose(largest);
    addControls(section,
        make("span", "", makeSwatch("var(--heap-pale)"), "own peak"),
        make("span", "", makeSwatch("var(--heap)"), `live ${memory.when}`),
        make("span", "", makeSwatch("var(--resident)"), "mean peak"));
    section.append(
        make("p", "status",
            `${asSentence(largest.name)} peaks at ${bytesText(largest.peak_bytes)}, ` +
            `${ratio.toFixed(2)} times the mean of ${bytesText(mean)}${leftOut}`),
        picture, readout, make("div", "peers", makeTable(columns, memory.ranks).element), why);
}
