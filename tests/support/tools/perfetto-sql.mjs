// @ts-check
// usage: node perfetto-sql.mjs PERFETTO_UI TRACE SQL...
// Loads a trace into Perfetto's trace processor (its wasm build, with no browser) and prints the
// rows of each query as one line of JSON.
import fs from "node:fs";
import path from "node:path";
import vm from "node:vm";

/** @typedef {Record<number, any[]>} Message A protobuf message: values by field number. */

// Numbers from Perfetto's trace_processor.proto.
const METHOD = { append: 1, finalize: 2, query: 3 };
const RPC = { sequence: 1, method: 2, fatal: 5, data: 101, query: 103, loaded: 201, result: 203 };
const RESULT = { columns: 1, error: 2, batch: 3 };
const BATCH = { types: 1, integers: 2, floats: 3, strings: 5 };
const CELL = { integer: 2, float: 3, string: 4 };

/** @param {number} value */
function varint(value) {
  const bytes = [];
  for (; value > 127; value >>>= 7) bytes.push((value & 127) | 128);
  return Buffer.from([...bytes, value]);
}

/** @param {number} number @param {number | Buffer} value */
function field(number, value) {
  if (typeof value === "number") return Buffer.concat([varint(number << 3), varint(value)]);
  return Buffer.concat([varint((number << 3) | 2), varint(value.length), value]);
}

class Cursor {
  /** @param {Buffer} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }
  get done() {
    return this.at >= this.bytes.length;
  }
  varint() {
    let value = 0n;
    for (let shift = 0n; ; shift += 7n) {
      const byte = this.bytes[this.at++];
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return Number(BigInt.asIntN(64, value));
    }
  }
  /** @param {number} length */
  take(length) {
    return this.bytes.subarray(this.at, (this.at += length));
  }
}

/** @param {Buffer} bytes @returns {Message} */
function decode(bytes) {
  /** @type {Message} */
  const message = {};
  for (const cursor = new Cursor(bytes); !cursor.done; ) {
    const tag = cursor.varint();
    const wire = tag & 7;
    const value = wire === 0 ? cursor.varint() : cursor.take(wire === 2 ? cursor.varint() : wire === 1 ? 8 : 4);
    (message[tag >> 3] ??= []).push(value);
  }
  return message;
}

/** Runs the engine's web worker script in a context that imitates a worker.
 * @param {string} ui @returns {Promise<(method: number, body?: Buffer) => Message[]>} */
async function startEngine(ui) {
  const folder = path.join(ui, String(fs.readdirSync(ui).find((name) => /^v\d/.test(name))));
  const ignore = () => {};
  /** @type {any} */
  const worker = {
    ...{ TextDecoder, TextEncoder, performance, crypto, setTimeout, clearTimeout, URL },
    console: { log: ignore, warn: ignore, assert: ignore, error: console.error },
    location: { href: "file:///engine_bundle.js" },
    importScripts: ignore,
    WorkerGlobalScope: class {},
    XMLHttpRequest: class {
      /** @param {string} _method @param {string} url */
      open(_method, url) {
        this.response = fs.readFileSync(path.join(folder, path.basename(url)));
      }
      send() {}
    },
  };
  worker.self = vm.createContext(worker);
  vm.runInContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"), worker);
  await new Promise((resume) => setTimeout(resume));

  /** @type {Buffer[]} */
  const replies = [];
  /** @type {any} */
  const port = { postMessage: (/** @type {Uint8Array} */ bytes) => replies.push(Buffer.from(bytes)) };
  worker.onmessage({ data: port });
  const WorkerBytes = vm.runInContext("Uint8Array", worker);
  let sequence = 0;
  return (method, body = Buffer.alloc(0)) => {
    const request = Buffer.concat([field(RPC.sequence, sequence++), field(RPC.method, method), body]);
    port.onmessage({ data: new WorkerBytes(field(1, request)) });
    const messages = decode(Buffer.concat(replies.splice(0)))[1].map(decode);
    for (const message of messages) {
      const error = message[RPC.fatal]?.[0] ?? decode(message[RPC.loaded]?.[0] ?? Buffer.alloc(0))[2]?.[0];
      if (error?.length) throw Error(String(error));
    }
    return messages;
  };
}

/** @param {Message} batch @returns {Generator<number | string | null>} */
function* cells(batch) {
  const packed = (/** @type {number} */ number) => new Cursor(Buffer.concat(batch[number] ?? []));
  const [types, integers, floats] = [BATCH.types, BATCH.integers, BATCH.floats].map(packed);
  const strings = String(batch[BATCH.strings]?.[0] ?? "").split("\0").values();
  while (!types.done) {
    const type = types.varint();
    if (type === CELL.integer) yield integers.varint();
    else if (type === CELL.float) yield floats.take(8).readDoubleLE();
    else yield type === CELL.string ? String(strings.next().value) : null;
  }
}

/** @param {Message[]} replies @returns {object[]} */
function rows(replies) {
  const results = replies.map((reply) => decode(reply[RPC.result][0]));
  const error = results.map((result) => result[RESULT.error]?.[0]).find((text) => text?.length);
  if (error) throw Error(String(error));
  const columns = results[0][RESULT.columns].map(String);
  const all = results.flatMap((result) => result[RESULT.batch] ?? []).flatMap((batch) => [...cells(decode(batch))]);
  return Array.from({ length: all.length / columns.length }, (_, row) =>
    Object.fromEntries(columns.map((name, column) => [name, all[row * columns.length + column]])),
  );
}

const [ui, trace, ...queries] = process.argv.slice(2);
const call = await startEngine(ui);
call(METHOD.append, field(RPC.data, fs.readFileSync(trace)));
call(METHOD.finalize);
for (const sql of queries) {
  console.log(JSON.stringify(rows(call(METHOD.query, field(RPC.query, field(1, Buffer.from(sql)))))));
}
