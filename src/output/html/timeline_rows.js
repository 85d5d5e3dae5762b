// Unpacks the timeline into rows of calls, bins and messages, and looks things up in them.

const ACTIVITY_NAMES = ["compute", "MPI", "OpenMP", "I/O", "locks", "outside any span"];
const OUTSIDE = ACTIVITY_NAMES.length - 1;
const LEVELS_MAX = 64; // deeper calls are not drawn one by one

/**
 * @typedef {{begin: number, end: number, activity: number}} Stretch
 * @typedef {Stretch & {name: string, level: number, isUnended: boolean}} Call
 * @typedef {{begin: number, end: number, chief: string, shares: number[]}} Bin Shares are in percent.
 *
 * @typedef {object} Message
 * @property {Row | undefined} from
 * @property {Row | undefined} to
 * @property {number} fromRank
 * @property {number} toRank
 * @property {number} sent
 * @property {number} received
 * @property {number} bytes
 * @property {number} tag
 *
 * @typedef {object} Row
 * @property {number} index
 * @property {string} name
 * @property {string} label
 * @property {Stretch} extent
 * @property {Call[]} calls By their begins.
 * @property {Call[][]} levels The same by depth, so that those of one list never overlap.
 * @property {Stretch[] | Bin[]} summary What is innermost; bins if calls were left out.
 * @property {boolean} isWhole
 * @property {Message[]} messages
 */

/**
 * @param {Call[]} calls
 * @returns {Call[][]}
 */
function assignLevels(calls) {
    /** @type {Call[][]} */
    const levels = [];

    for (const call of calls) {
        while (call.level < levels.length &&
            levels[call.level][levels[call.level].length - 1].end > call.begin) call.level++;
        if (call.level < LEVELS_MAX) (levels[call.level] ??= []).push(call);
    }
    return levels;
}

/**
 * At each time, the activity of the call that began last among those that are open.
 * @param {Call[]} calls
 * @param {Stretch} extent of them all
 */
function innermostStretches(calls, extent) {
    /** @type {Stretch[]} */
    const stretches = [], open = [extent];
    let time = extent.begin;

    for (const next of [...calls, { ...extent, begin: extent.end }]) {
        while (time < next.begin) {
            const top = open[open.length - 1], until = Math.min(top.end, next.begin);

            if (until > time) stretches.push({ begin: time, end: until, activity: top.activity });
            time = Math.max(time, until);
            if (top.end <= time) open.pop();
        }
        open.push(next);
    }
    return stretches;
}

/** @param {Timeline} timeline @param {Row[]} rows */
function unpackMessages(timeline, rows) {
    /** @type {Message[]} */
    const messages = [];

    for (const next = unpacker(timeline.messages); messages.length < timeline.kept_messages;) {
        const message = { from: rows[next() - 1], to: rows[next() - 1], fromRank: next(),
            toRank: next(), sent: next(), received: next(), bytes: next(), tag: next() };

        messages.push(message);
        for (const row of new Set([message.from, message.to])) row?.messages.push(message);
    }
    return messages;
}

/** @param {Timeline} timeline */
function unpackTimeline(timeline) {
    const { names, start_ns: start, bin_ns: length } = timeline;
    const chiefs = ["", ...names];
    const nextOfCalls = unpacker(timeline.calls), nextOfBins = unpacker(timeline.bins);
    /** @type {Row[]} */
    const rows = timeline.rows.map((row, index) => {
        let begin = start;
        const isWhole = row.kept_calls === row.calls;
        const calls = Array.from({ length: row.kept_calls }, () => {
            const end = (begin += nextOfCalls()) + nextOfCalls(), kind = nextOfCalls();

            return { begin, end, name: names[kind >> 4], activity: (kind >> 1) & 7,
                isUnended: !!(kind & 1), level: 0 };
        });
        const extent = { begin: row.begin_ns, end: row.end_ns, activity: OUTSIDE };
        const summary = isWhole ? innermostStretches(calls, extent)
            : Array.from({ length: timeline.bin_count }, (_, i) => ({
                begin: start + i * length,
                end: start + (i + 1) * length,
                chief: chiefs[nextOfBins()],
                shares: ACTIVITY_NAMES.map(nextOfBins),
            }));

        return { index, name: row.name, label: row.label, extent, calls, levels: assignLevels(calls),
            summary, isWhole, messages: [] };
    });

    return { rows, messages: unpackMessages(timeline, rows) };
}

/**
 * The place of the first that ends after a time, in a list with no overlaps.
 * @param {{end: number}[]} list
 * @param {number} time
 */
function firstEndingAfter(list, time) {
    let low = 0, high = list.length;

    while (low < high) {
        const middle = (low + high) >> 1;

        if (list[middle].end > time) high = middle;
        else low = middle + 1;
    }
    return low;
}

/**
 * @template {{begin: number, end: number}} Item
 * @param {Item[]} list
 * @param {number} time
 * @param {number} slack by which it may be missed
 */
function itemAt(list, time, slack = 0) {
    const at = firstEndingAfter(list, time);

    return list[at]?.begin <= time ? list[at]
        : [list[at], list[at - 1]].find((item) =>
            item && item.begin <= time + slack && item.end > time - slack);
}

/** @param {Row} row @param {number} time */
function innermostCall(row, time) {
    return row.levels.map((level) => itemAt(level, time)).filter(Boolean).pop();
}

/** @param {Row} row @param {Call} call */
function callText(row, call) {
    /** @param {number} time */
    const within = (time) => call.activity > 0 && time >= call.begin && time <= call.end;
    /** @param {Message} message @param {string} way */
    const words = (message, way) => `${bytesText(message.bytes)} ${way} (tag ${message.tag})`;
    const messages = row.messages.flatMap((each) => [
        ...each.from === row && within(each.sent) ? [`sends ${words(each, `to rank ${each.toRank}`)}`] : [],
        ...each.to === row && within(each.received)
            ? [`receives ${words(each, `from rank ${each.fromRank}`)}`] : [],
    ]);

    return [
        `${call.name}, ${timeText(call.end - call.begin)} from ${timeText(call.begin)}` +
            (call.isUnended ? ", with no end in this part of the trace" : ""),
        ...messages.slice(0, 3),
        ...messages.length > 3 ? [`and ${countText(messages.length - 3)} more`] : [],
    ].join("; ");
}

/** @param {Row} row @param {number} time */
function summaryText(row, time) {
    const item = itemAt(/** @type {(Stretch | Bin)[]} */ (row.summary), time);

    if (item && "activity" in item) return `${ACTIVITY_NAMES[item.activity]} at ${timeText(time)}`;
    if (!item?.shares.some(Boolean)) return `nothing recorded at ${timeText(time)}`;
    return `over ${timeText(item.end - item.begin)} from ${timeText(item.begin)}, ` +
        item.shares.flatMap((share, i) => share ? [`${share}% ${ACTIVITY_NAMES[i]}`] : []).join(", ") +
        (item.chief && `; the most of any span is in ${item.chief}`);
}
