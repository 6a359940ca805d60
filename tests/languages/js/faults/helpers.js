// What the systems of `plugin.js` go wrong in.

/** @param {number} item */
export function inspect(item) {
  if (item === 2) throw new Error("the item is cursed");
}

export async function fetchLoot() {
  await null;
  throw new RangeError("the chest is empty");
}

export function spin() {
  let turns = 0;
  for (;;) turns = Math.abs(turns - 1);
}

/**
 * @param {number} depth
 * @returns {number}
 */
export function descend(depth) {
  return descend(depth + 1) + 1;
}

export function slow() {
  let sum = 0;
  for (let n = 0; n < 20_000; n++) sum += Math.sqrt(n);
  return sum;
}

export function quick() {
  let sum = 0;
  for (let n = 0; n < 200; n++) sum += Math.sqrt(n);
  return sum;
}
