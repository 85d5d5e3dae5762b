// Lists the call sites, each with its callers.

const OTHER_CALLERS_SHOWN = 12;

/** @param {Site} site @param {string[]} others callers in its other stacks, or further out */
function makeCallers({ callers }, others) {
    const rest = others.length - OTHER_CALLERS_SHOWN;

    return [
        ...callers.map((caller) => make("li", "", caller)),
        ...others.slice(0, OTHER_CALLERS_SHOWN).map((caller) => make("li", "", `also under ${caller}`)),
        ...rest > 0 ? [make("li", "", `and ${countText(rest)} more`)] : [],
    ];
}

/** @param {HTMLElement} section @param {Memory} memory */
function showSites(section, memory) {
    const lowerPlaces = memory.places.map((place) => place.toLowerCase());
    /** @type {Map<Site, HTMLElement>} */
    const lists = new Map();
    let sought = "";

    /** @param {Site} site */
    const matchingCallers = (site) => site.all_callers
        .filter((place) => lowerPlaces[place].includes(sought)).map((place) => memory.places[place]);

    /** @param {Site} site */
    function listCallers(site) {
        lists.get(site)?.replaceChildren(...makeCallers(site,
            sought ? matchingCallers(site).filter((caller) => !site.callers.includes(caller)) : []));
    }

    /** @param {Site} site */
    function makeSiteName(site) {
        const list = make("ol", "callers");

        if (!site.callers.length && !site.all_callers.length) return site.site;
        lists.set(site, list);
        listCallers(site);
        return make("details", "", make("summary", "", site.site), list);
    }

    /** @type {Column<Site>[]} */
    const columns = [
        { title: "At peak", help: "Live at the heap's peak",
            value: (site) => site.peak_bytes, figure: bytesText },
        { title: "Live", help: `Live ${memory.when}`,
            value: (site) => site.live_bytes, figure: bytesText },
        { title: "Blocks", help: `Live ${memory.when}`,
            value: (site) => site.live_blocks, figure: countText },
        { title: "Allocated", value: (site) => site.bytes_allocated, figure: bytesText },
        { title: "Calls", value: (site) => site.allocations, figure: countText },
        { title: "Short-lived", help: `Blocks freed within ${shortTimeText(memory.short_life_ns)}`,
            value: (site) => site.short_lived, figure: countText },
        { title: "Site", value: (site) => site.site, content: makeSiteName },
    ];
    const table = makeTable(columns, memory.sites);
    const leftOut = memory.site_count > memory.sites.length
        ? ` Of ${countText(memory.site_count)} sites, these are the largest in each column.` : "";

    addControls(section, makeSearch("Filter sites and callers", (text) => {
        sought = text;
        for (const site of lists.keys()) listCallers(site);
        table.filter((site) => matchingCallers(site).length > 0 ||
            [site.site, ...site.callers].some((name) => name.toLowerCase().includes(text)));
    }));
    section.append(
        make("p", "hint", `Live bytes and blocks are those ${memory.when}. ` +
            `Open a site for the nearest callers in its largest stack.${leftOut} The filter searches ` +
            (memory.has_all_callers ? "all their stacks." : "only as many callers as fit in this page.")),
        table.element);
}
