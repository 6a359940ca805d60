// A CommonJS package, with a `browser` field and a function that works only in Node.

const rates = require("./rates.json");

exports.platform = require("./platform.cjs");
exports.price = (/** @type {number} */ gems) => gems * rates.gem;
// @ts-expect-error Node's modules have no types here.
exports.read = () => require("fs");
