// Queries traces with the engine of Perfetto's v47 UI, which runs here as it would in a worker.
// Usage: node trace_processor.cjs UI_FOLDER QUERIES TRACE...
// QUERIES is a JSON object. Prints a line for each trace: an object with the rows of each query.
const fs = require('fs'), path = require('path'), vm = require('vm');

const [folder, queries, ...traces] = process.argv.slice(2);
const APPEND = 1, FINALIZE = 2, QUERY = 3;

function varint(number) {
    const bytes = [];
    for (; number > 127; number >>>= 7)
        bytes.push(number & 127 | 128);
    return Buffer.from([...bytes, number]);
}

const numberField = (field, number) => Buffer.concat([varint(field << 3), varint(number)]);
const bytesField = (field, bytes) => Buffer.concat([varint(field << 3 | 2), varint(bytes.length), bytes]);

function takeVarint(bytes, cursor) {
    for (let value = 0n, shift = 0n; ; shift += 7n) {
        value |= BigInt(bytes[cursor.at] & 127) << shift;
        if (bytes[cursor.at++] < 128)
            return value;
    }
}

// Gives the list of values of each field's number.
function decode(bytes) {
    const fields = {}, cursor = {at: 0};
    while (cursor.at < bytes.length) {
        const key = Number(takeVarint(bytes, cursor)), wire = key & 7;
        const size = wire === 2 ? Number(takeVarint(bytes, cursor)) : wire === 1 ? 8 : 4;
        (fields[key >> 3] ??= []).push(wire ? bytes.subarray(cursor.at, cursor.at += size) : takeVarint(bytes, cursor));
    }
    return fields;
}

// As JSON, in which integers keep all their digits and a double has an exponent.
function cellsOf(batch) {
    const cursor = {at: 0}, texts = String(batch[5]?.[0] ?? '').split('\0');
    let real = 0, text = 0;
    return [...batch[1]?.[0] ?? []].map(type => {
        if (type === 2)
            return String(BigInt.asIntN(64, takeVarint(batch[2][0], cursor)));
        if (type === 3)
            return batch[3][0].readDoubleLE(8 * real++).toExponential();
        return type === 4 ? JSON.stringify(texts[text++]) : 'null';
    });
}

let replies, sequence = 0;
const port = {postMessage: data => replies.push(Buffer.from(data))};

function call(method, ...fields) {
    replies = [];
    port.onmessage({data: bytesField(1, Buffer.concat([numberField(1, sequence++), numberField(2, method), ...fields]))});
    return decode(Buffer.concat(replies))[1].map(decode);
}

function check(result) {
    if (result[2]?.[0].length)
        throw new Error(String(result[2][0]));
    return result;
}

function query(sql) {
    const results = call(QUERY, bytesField(103, bytesField(1, Buffer.from(sql)))).map(reply => check(decode(reply[203][0])));
    const cells = results.flatMap(result => result[3] ?? []).map(decode).flatMap(cellsOf), rows = [];
    for (let i = 0, width = results[0][1].length; i < cells.length; i += width)
        rows.push(`[${cells.slice(i, i + width)}]`);
    return `[${rows}]`;
}

globalThis.self = globalThis;
self.location = {href: ''};
self.importScripts = () => {};
self.XMLHttpRequest = class {
    open(_, name) {
        this.response = new Uint8Array(fs.readFileSync(path.join(folder, name))).buffer;
    }
    send() {}
};
vm.runInThisContext(fs.readFileSync(path.join(folder, 'engine_bundle.js'), 'utf8'));
setImmediate(() => {
    self.onmessage({data: port});
    // Appending after the end of a trace starts afresh.
    for (const trace of traces) {
        check(decode(call(APPEND, bytesField(101, fs.readFileSync(trace)))[0][201][0]));
        call(FINALIZE);
        console.log(`{${Object.entries(JSON.parse(queries)).map(([name, sql]) => `"${name}":${query(sql)}`)}}`);
    }
});
