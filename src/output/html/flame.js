// A flame graph with its own zoom and search, of any tree of calls. A page may have several.

const FLAME_ROW = 19; // pixels
const FLAME_NARROWEST = 1 / 600; // of the width
const FLAME_TRUNK_ROWS = 14; // a longer trunk starts scrolled, or it would be all that shows
// The first two only look like the others.
const NAME_MARKS = /\(anonymous namespace\)|\boperator(?:\(\)|[-<=>]+)|::|[<>(]/g;

/**
 * @typedef {object} FlameNode
 * @property {number} id
 * @property {string} name
 * @property {number} value With that of its callees.
 * @property {number} depth
 * @property {FlameNode | undefined} parent
 * @property {FlameNode[]} children The largest first.
 */

/**
 * Gives the nodes that have a value, by number.
 * @param {Calls} calls
 * @param {number[]} self
 */
function growFlameTree({ names, nodes }, self) {
    const values = new Float64Array(nodes.length / 2);
    /** @type {Map<number, FlameNode>} */
    const tree = new Map();

    for (let i = 0; i < self.length; i += 2) values[self[i]] += self[i + 1];
    for (let id = values.length - 1; id > 0; id--) values[nodes[2 * id]] += values[id];
    for (let id = 0; id < values.length; id++) {
        if (id && !values[id]) continue;
        const parent = tree.get(nodes[2 * id]), name = id ? names[nodes[2 * id + 1]] : "all";
        const depth = parent ? parent.depth + 1 : 0;
        const node = { id, name, value: values[id], depth, parent, children: [] };

        parent?.children.push(node);
        tree.set(id, node);
    }
    for (const node of tree.values()) node.children.sort((a, b) => b.value - a.value);
    return tree;
}

/**
 * A match below another counts once. What lies under a name that was cut might match too.
 * @param {FlameNode} root
 * @param {(node: FlameNode) => boolean} matches
 */
function sumFlameMatches(root, matches) {
    const waiting = [{ node: root, isUnsure: false }];
    let found = 0, unsure = 0;

    for (const { node, isUnsure } of waiting) {
        const isCut = !isUnsure && !matches(node) && /(\.\.\.|^\(name left out\))$/.test(node.name);

        if (isCut) unsure += node.value;
        if (!matches(node)) {
            for (const child of node.children) waiting.push({ node: child, isUnsure: isUnsure || isCut });
            continue;
        }
        found += node.value;
        if (isUnsure) unsure -= node.value;
    }
    return { found, unsure };
}

/**
 * @param {FlameNode} root
 * @param {(node: FlameNode) => boolean} matches
 * @param {number} leftOut in frames that are not stored
 * @param {Figure} figure
 */
function flameSearchText(root, matches, leftOut, figure) {
    const { found, unsure } = sumFlameMatches(root, matches);
    const more = Math.min(unsure + leftOut, root.value - found);
    const total = `${figure(found)} (${shareText(found, root.value)}) under matching frames`;

    if (!more) return found ? total : "No match";
    return `${found ? `At least ${total}` : "No match"}; up to ${figure(more)} more could be in ` +
        "frames or names that this page leaves out";
}

/**
 * The deepest node that has nearly all of the value.
 * @param {FlameNode} root
 */
function trunkEnd(root) {
    let node = root;

    while (node.children[0]?.value > 0.9 * root.value) node = node.children[0];
    return node;
}

/**
 * A function keeps its colour wherever it stands.
 * @param {string} name
 */
function flameHue(name) {
    let hash = 0;

    for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 9973;
    return 12 + (hash % 38);
}

/**
 * Gives a C++ name's return type and scopes, its own name, and its parameters.
 * @param {string} name
 */
function splitName(name) {
    let depth = 0, start = 0;

    for (const { 0: mark, index = 0 } of name.matchAll(NAME_MARKS))
        if (mark === "<") depth++;
        else if (mark === ">") depth--;
        else if (mark === "::" && !depth) start = index + mark.length;
        else if (mark === "(" && !depth)
            return [name.slice(0, start), name.slice(start, index), name.slice(index)];
    return [name.slice(0, start), name.slice(start), ""];
}

/**
 * A narrow frame gives up the parameters first, and then the scopes from the left.
 * @param {string} name
 */
function makeFrameName(name) {
    const [scope, own, rest] = splitName(name);

    if (!scope) return make("span", "name", name);
    return make("span", "name scoped", make("span", "scope", make("bdi", "", scope)),
        make("span", "own", own), make("span", "rest", rest));
}

/**
 * @param {FlameNode} node
 * @param {number} offset
 * @param {number} whole across the graph
 * @param {Figure} figure
 */
function makeFlameFrame(node, offset, whole, figure) {
    const frame = make("div", "frame");

    if (node.value > whole / 60) frame.append(makeFrameName(node.name));
    if (node.value > whole / 7) frame.append(make("span", "value", figure(node.value)));
    frame.dataset.node = `${node.id}`;
    frame.style.top = `${node.depth * FLAME_ROW}px`;
    frame.style.left = cssPercent(offset, whole);
    frame.style.width = cssPercent(Math.min(node.value, whole), whole);
    frame.style.setProperty("--hue", `${flameHue(node.name)}`);
    return frame;
}

/**
 * Gives the frames of a node's callers, of itself, and of its callees that are wide enough to see.
 * @param {FlameNode} top
 * @param {Figure} figure
 */
function layOutFlame(top, figure) {
    /** @type {Map<FlameNode, HTMLElement>} */
    const frames = new Map();
    const waiting = [{ node: top, offset: 0 }];

    for (let node = top.parent; node; node = node.parent) {
        const frame = makeFlameFrame(node, 0, top.value, figure);

        frame.classList.add("caller");
        frames.set(node, frame);
    }
    for (let { node, offset } of top.value ? waiting : []) {
        frames.set(node, makeFlameFrame(node, offset, top.value, figure));
        for (const child of node.children) {
            if (child.value < top.value * FLAME_NARROWEST) break;
            waiting.push({ node: child, offset });
            offset += child.value;
        }
    }
    return frames;
}

/**
 * Adds the graph and its controls to a section. `show` fills it, and keeps the zoom and the search.
 * @param {HTMLElement} section
 * @param {Calls} calls
 * @param {string} subject What the frames are, in the plural.
 * @param {Figure} figure
 */
function makeFlameGraph(section, calls, subject, figure = bytesText) {
    const stack = make("div", "frames"), view = make("div", "flame", stack);
    const caption = make("span", "caption"), found = make("span", "found"), readout = makeReadout();
    const reset = makeButton("Reset zoom", () => zoom(root()));
    const hint = "Click a frame to zoom, or use the arrow keys, Enter and Escape.";
    let tree = growFlameTree(calls, []), sought = "", leftOut = 0;
    const root = () => /** @type {FlameNode} */ (tree.get(0));
    let top = root(), cursor = top, frames = layOutFlame(top, figure);

    /** @param {FlameNode} node */
    const matches = (node) => !!sought && !!node.id && node.name.toLowerCase().includes(sought);

    /** @param {Event} event */
    function nodeOf({ target }) {
        const frame = target instanceof Element && target.closest(".frame");

        return frame instanceof HTMLElement ? tree.get(Number(frame.dataset.node)) : undefined;
    }

    /** @param {FlameNode} [node] */
    function describe(node) {
        readout.textContent = !node ? hint
            : `${figure(node.value)} (${shareText(node.value, root().value)}): ${node.name}`;
    }

    function highlight() {
        for (const [node, frame] of frames) frame.classList.toggle("match", matches(node));
        view.classList.toggle("searched", !!sought);
        found.textContent = sought && flameSearchText(root(), matches, leftOut, figure);
    }

    /** @param {FlameNode | undefined} node */
    function moveCursor(node) {
        if (!node || !frames.has(node)) return;
        frames.get(cursor)?.classList.remove("cursor");
        frames.get(node)?.classList.add("cursor");
        cursor = node;
        const y = node.depth * FLAME_ROW;
        view.scrollTop = clamp(view.scrollTop, y + FLAME_ROW - view.clientHeight, y);
        describe(node);
    }

    /** @param {number} step */
    function moveSideways(step) {
        const row = [...frames.keys()].filter((node) => node.depth === cursor.depth);

        moveCursor(row[row.indexOf(cursor) + step]);
    }

    /** @param {FlameNode} node */
    function zoom(node) {
        let rows = 1;

        top = node;
        frames = layOutFlame(node, figure);
        stack.replaceChildren(node.value ? "" : make("p", "hint", "Nothing to show."));
        for (const [each, frame] of frames) {
            stack.append(frame);
            rows = Math.max(rows, each.depth + 1);
        }
        stack.style.height = `${rows * FLAME_ROW}px`;
        view.scrollTop = (node.depth - 3) * FLAME_ROW;
        reset.disabled = !node.id;
        highlight();
        moveCursor(node);
    }

    withAttributes(view, { role: "application", "aria-label": "Flame graph" });
    onKeys(view, {
        ArrowUp: () => moveCursor(cursor.parent),
        ArrowDown: () => moveCursor(cursor.children.find((node) => frames.has(node))),
        ArrowLeft: () => moveSideways(-1),
        ArrowRight: () => moveSideways(1),
        Enter: () => zoom(cursor),
        Escape: () => zoom(root()),
    });
    view.addEventListener("click", (event) => {
        const node = nodeOf(event);

        if (node) zoom(node);
    });
    view.addEventListener("pointermove", (event) => describe(nodeOf(event)));
    view.addEventListener("pointerleave", () => describe());
    addControls(section, reset, makeSearch(`Search ${subject}`, (text) => {
        sought = text;
        highlight();
    }));
    section.append(make("p", "status", caption, found), view, readout);
    return {
        /** @param {Flame} flame @param {string} title */
        show(flame, title) {
            tree = growFlameTree(calls, flame.self);
            leftOut = flame.left_out;
            caption.textContent = title;
            zoom(tree.get(top.id) ?? root());
            if (!top.id) view.scrollTop = (trunkEnd(top).depth - FLAME_TRUNK_ROWS) * FLAME_ROW;
            describe();
        },
    };
}
