// Lists the call sites, each with its callers.

/** @param {Site} site */
function makeSiteName({ site, callers }) {
    if (!callers.length) return site;
    return make("details", "", make("summary", "", site),
        make("ol", "callers", ...callers.map((caller) => make("li", "", caller))));
}

/** @param {HTMLElement} section @param {Report} report */
function showSites(section, report) {
    /** @type {Column<Site>[]} */
    const columns = [
        { title: "At peak", help: "Live at the heap's peak",
            value: (site) => site.peak_bytes, figure: bytesText },
        { title: "Live", help: `Live ${report.when}`,
            value: (site) => site.live_bytes, figure: bytesText },
        { title: "Blocks", help: `Live ${report.when}`,
            value: (site) => site.live_blocks, figure: countText },
        { title: "Allocated", value: (site) => site.bytes_allocated, figure: bytesText },
        { title: "Calls", value: (site) => site.allocations, figure: countText },
        { title: "Short-lived", help: `Blocks freed within ${shortTimeText(report.short_life_ns)}`,
            value: (site) => site.short_lived, figure: countText },
        { title: "Site", value: (site) => site.site, content: makeSiteName },
    ];
    const table = makeTable(columns, report.sites);
    const leftOut = report.site_count > report.sites.length
        ? ` Of ${countText(report.site_count)} sites, these are the largest in each column.` : "";

    addControls(section, makeSearch("Filter sites and callers", (text) =>
        table.filter(({ site, callers }) =>
            [site, ...callers].some((name) => name.toLowerCase().includes(text)))));
    section.append(
        make("p", "hint", `Live bytes and blocks are those ${report.when}. ` +
            `Open a site for the nearest callers in its largest stack.${leftOut}`),
        table.element);
}
