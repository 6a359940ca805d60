// The web's globals that libraries count on.

import { Random, tick } from "tickwright";

import { check, refused, same } from "./checks.js";

const UUID = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/;

const early = [crypto.getRandomValues(new BigUint64Array(1))[0], Math.random()];
check("top-level-random", () => same(early, [new Random(2).bits(), Number(new Random(1).bits() >> 11n) / 2 ** 53]));

check("crypto", () => {
  const bytes = new Uint8Array(12);
  crypto.getRandomValues(bytes.subarray(1, 9));
  same(new DataView(bytes.buffer).getBigUint64(1, true), new Random(tick.seed ^ 2n).bits());
  same([bytes[0], ...bytes.subarray(9)], [0, 0, 0, 0]);
  const ids = Array.from({ length: 64 }, () => crypto.randomUUID());
  same(new Set(ids.filter((id) => UUID.test(id))).size, 64);
  refused(() => crypto.getRandomValues(new Float32Array(1)), "TypeMismatchError");
  refused(() => crypto.getRandomValues(new Uint8Array(65537)), "QuotaExceededError");
  console.log("id", ids[0]);
});

check("structured-clone", () => {
  const bytes = Uint8Array.of(1, 2, 3);
  const bag = { id: 7n, at: new Date(5), rule: /a+/gi, bytes, tail: bytes.subarray(1), error: new RangeError("far") };
  const links = new Map([[bag, new Set([bag])]]);
  const [copy, copiedLinks] = structuredClone(/** @type {const} */ ([Object.assign(bag, { links }), links]));
  same([copy === bag, copy.links === copiedLinks, copiedLinks.get(copy)?.has(copy)], [false, true, true]);
  same([copy.id, copy.at.getTime(), String(copy.rule), String(copy.error)], [7n, 5, "/a+/gi", "RangeError: far"]);
  copy.bytes[1] = 9;
  same([...copy.tail, ...bytes], [9, 3, 1, 2, 3]);
  same([structuredClone(bytes, { transfer: [bytes.buffer] }).length, bytes.length], [3, 0]);
  refused(() => structuredClone({ run() {} }), "DataCloneError");
  refused(() => structuredClone(new WeakMap()), "DataCloneError");
});

check("base64", () => same([btoa("ant\xff"), atob("YW50/w==")], ["YW50/w==", "ant\xff"]));
