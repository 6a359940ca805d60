// Stands for a library between two of the author's frames.

/** @type {(items: number[], visit: (item: number) => void) => void} */
exports.walk = function walk(items, visit) {
  for (const item of items) visit(item);
};
