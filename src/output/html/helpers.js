// Makes elements and controls, and words for numbers. Strings only ever become text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} [className]
 * @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
    const element = document.createElement(tag);

    if (className) element.className = className;
    element.append(...children);
    return element;
}

/**
 * @template {Element} Kind
 * @param {Kind} element
 * @param {Record<string, string | number | boolean>} attributes
 */
function withAttributes(element, attributes) {
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
    return element;
}

/** @param {string} id */
function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Sections start hidden, and show once the trace has data for them.
 * @param {string} id
 */
function useSection(id) {
    byId(id).hidden = false;
    return byId(id);
}

/**
 * For what is painted, and so follows neither the theme nor the width.
 * @param {() => void} repaint
 */
function onNewLook(repaint) {
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
    window.addEventListener("resize", repaint);
}

/** @param {string} name of a CSS variable */
function themeColour(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

/**
 * Gives a function that gives each number of a text from page_pack in turn.
 * @param {string} text
 */
function unpacker(text) {
    let at = 0;

    return () => {
        let number = 0;

        while (text.charCodeAt(at) < 93) number = 30 * number + (text.charCodeAt(at++) - 62);
        return 30 * number + (text.charCodeAt(at++) - 93);
    };
}

/**
 * Puts controls beside a section's title.
 * @param {HTMLElement} section
 * @param {Node[]} controls
 */
function addControls(section, ...controls) {
    section.querySelector(".bar")?.append(...controls);
}

/** @param {string} label @param {() => void} act */
function makeButton(label, act) {
    const button = make("button", "", label);

    button.addEventListener("click", act);
    return button;
}

/**
 * Buttons of which at most one is down. `choose` is to call `press`.
 * @template Value
 * @param {string} label
 * @param {[string, Value][]} options
 * @param {(value: Value) => void} choose
 */
function makeChoice(label, options, choose) {
    const buttons = options.map(([text, value]) => makeButton(text, () => choose(value)));

    return {
        element: withAttributes(make("div", "choice", ...buttons), {
            role: "group",
            "aria-label": label,
        }),
        /** @param {Value} value */
        press(value) {
            options.forEach((option, i) =>
                withAttributes(buttons[i], { "aria-pressed": option[1] === value }));
        },
    };
}

/** @param {string} label @param {(lowerCaseText: string) => void} search */
function makeSearch(label, search) {
    const input = make("input");

    input.addEventListener("input", () => search(input.value.trim().toLowerCase()));
    return withAttributes(input, { type: "search", placeholder: label, "aria-label": label });
}

/** A line that says what is under the pointer or the keyboard's cursor. */
function makeReadout() {
    return withAttributes(make("p", "readout"), { "aria-live": "polite" });
}

/** @param {string} colour */
function makeSwatch(colour) {
    const swatch = make("span", "swatch");

    swatch.style.background = colour;
    return swatch;
}

/** @param {HTMLElement} element @param {Record<string, () => void>} actions by key */
function onKeys(element, actions) {
    element.tabIndex = 0;
    element.addEventListener("keydown", (event) => {
        if (!(event.key in actions) || event.altKey || event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        actions[event.key]();
    });
}

/** @param {number} value @param {number} low @param {number} high */
function clamp(value, low, high) {
    return Math.max(low, Math.min(value, high));
}

/** @param {number} part @param {number} whole */
function cssPercent(part, whole) {
    return `${whole ? (100 * part) / whole : 0}%`;
}

/** @param {number} part @param {number} whole */
function shareText(part, whole) {
    return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/** @param {number} count */
function countText(count) {
    return count.toLocaleString("en-US");
}

/** @param {number} count @param {string} noun */
function pluralText(count, noun) {
    return `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} shown @param {number} count @param {string} things */
function largestText(shown, count, things) {
    return shown < count ? ` Of ${countText(count)} ${things}, the ${countText(shown)} largest are listed.` : "";
}

/**
 * Rounds as the commands do, so that their figures can be found here.
 * @param {number} bytes
 */
function bytesText(bytes) {
    let unit = 0;

    if (bytes < 1024) return `${bytes} B`;
    for (bytes /= 1024; bytes >= 1023.95; bytes /= 1024) unit++;
    return `${(Math.round(bytes * 10) / 10).toFixed(1)} ${"KMGTPEZ"[unit]}iB`;
}

/** @param {number} bytes */
function shortBytesText(bytes) {
    return bytesText(bytes).replace(".0 ", " ");
}

/** @param {number} nanoseconds @returns {[number, string]} */
function inTimeUnit(nanoseconds) {
    const unit = [1e3, 1e6, 1e9].filter((size) => nanoseconds >= size).length;

    return [nanoseconds / 1000 ** unit, ["ns", "us", "ms", "s"][unit]];
}

/** @param {number} nanoseconds */
function timeText(nanoseconds) {
    const [amount, unit] = inTimeUnit(nanoseconds);

    return `${amount.toFixed(unit === "ns" ? 0 : 3)} ${unit}`;
}

/** @param {number} nanoseconds @param {number} digits */
function shortTimeText(nanoseconds, digits = 3) {
    const [amount, unit] = inTimeUnit(nanoseconds);

    return `${Number(amount.toPrecision(digits))} ${unit}`;
}
