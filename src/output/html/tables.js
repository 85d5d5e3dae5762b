// A table that sorts by any column, and draws its figures as bars.

const TABLE_FIRST_ROWS = 12;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [help]
 * @property {(row: Row) => number | string} value What it sorts by.
 * @property {(value: number) => string} [figure] Makes it a column of numbers, the largest first.
 * @property {(row: Row) => Node | string} [content] For other columns, if not the value.
 */

/** @param {number} value @param {number} most @param {(value: number) => string} words */
function makeFigureCell(value, most, words) {
    const cell = make("td", value ? "figure" : "figure zero", words(value));

    cell.style.setProperty("--part", cssPercent(value, most));
    cell.title = countText(value);
    return cell;
}

/**
 * Starts sorted by the first column.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
function makeTable(columns, rows) {
    const body = make("tbody"), count = make("span", "count");
    const most = columns.map(({ value }) => Math.max(...rows.map((row) => Number(value(row)))));
    const heads = columns.map((column) => withAttributes(
        make("th", column.figure && "figure", makeButton(column.title, () => sortBy(column))),
        { scope: "col", title: column.help ?? "" }));
    const more = makeButton("", () => {
        isWhole = !isWhole;
        fill();
    });
    /** @type {Map<Row, HTMLElement>} A row that is open stays so through sorting and filtering. */
    const made = new Map();
    let kept = rows, order = columns[0], isFalling = true, isWhole = false;

    /** @param {Row} a @param {Row} b */
    function compare(a, b) {
        const first = order.value(isFalling ? b : a), second = order.value(isFalling ? a : b);

        return typeof first === "string" ? first.localeCompare(`${second}`, "en", { numeric: true })
            : first - Number(second);
    }

    /** @param {Row} row */
    function makeRow(row) {
        const element = made.get(row) ?? make("tr", "", ...columns.map(({ value, figure, content }, i) =>
            figure ? makeFigureCell(Number(value(row)), most[i], figure)
                : make("td", "text", content ? content(row) : `${value(row)}`)));

        made.set(row, element);
        return element;
    }

    function fill() {
        const shown = [...kept].sort(compare).slice(0, isWhole ? Infinity : TABLE_FIRST_ROWS);

        body.replaceChildren(...shown.map(makeRow));
        heads.forEach((head) => head.removeAttribute("aria-sort"));
        heads[columns.indexOf(order)].setAttribute("aria-sort",
            isFalling ? "descending" : "ascending");
        count.textContent = `${countText(shown.length)} of ${pluralText(kept.length, "row")}`;
        more.textContent = isWhole ? "Show fewer" : "Show all";
        more.hidden = kept.length <= TABLE_FIRST_ROWS;
    }

    /** @param {Column<Row>} column */
    function sortBy(column) {
        isFalling = column === order ? !isFalling : !!column.figure;
        order = column;
        fill();
    }

    const table = make("table", `figures-${columns.filter((each) => each.figure).length}`,
        make("thead", "", make("tr", "", ...heads)), body);
    fill();
    return {
        element: make("div", "", make("div", "wide", table), make("p", "more", count, more)),
        /** @param {(row: Row) => boolean} keeps */
        filter(keeps) {
            kept = rows.filter(keeps);
            fill();
        },
    };
}
