// Keeps rows still while somebody may be aiming at one.

import { byId, keyedList } from "./dom.js";

/** @import { Row } from "./dom.js" */

/** After its last move, a pointer may still be on its way to a row for this long. */
const AIM_MS = 2500;

let isTouch = matchMedia("(hover: none)").matches;
let movedAt = -Infinity;

for (const type of /** @type {const} */ (["pointermove", "pointerdown"])) {
  addEventListener(type, ({ pointerType }) => {
    isTouch = pointerType !== "mouse";
    movedAt = performance.now();
  });
}
// A touch that scrolls sends no more pointer events.
addEventListener("touchmove", () => (movedAt = performance.now()), { passive: true });

/**
 * Whether a list is in sight while a pointer moves. That is enough for one in which a stray tap does no harm.
 * @param {HTMLElement} list
 */
export function isAimedAt(list) {
  return performance.now() - movedAt < AIM_MS && isInSight(list);
}

/** @param {HTMLElement} list */
function isInSight(list) {
  const { top, bottom, height } = list.getBoundingClientRect();
  return height > 0 && bottom > 0 && top < innerHeight;
}

/**
 * A finger gives no sign before it lands, so on a touch screen any list in sight may be its target.
 * @param {HTMLElement} list
 */
function mayBeTarget(list) {
  return isTouch ? isInSight(list) : isAimedAt(list) || list.matches(":hover, :has(:focus-visible)");
}

/**
 * A list whose rows have buttons that act. While it may be somebody's target, each row keeps its place, one whose
 * item has gone stays as an inert gap, and new ones come last. The button `#PARENT-sort` ends that at once.
 * @template Item
 * @param {HTMLElement} parent
 * @param {(item: Item) => string | number} keyOf
 * @param {(item: Item) => Row<Item>} createRow
 * @param {number} mostRows
 * @returns {(items: Item[], isAsked?: boolean) => void} With `isAsked`, the operator expects the rows to move.
 */
export function steadyList(parent, keyOf, createRow, mostRows) {
  const sort = byId(`${parent.id}-sort`);
  /** @type {Item[]} */
  let latest = [];
  /** @type {Map<string | number, Item>} */
  let shown = new Map();
  /** @type {Set<string | number>} */
  let present = new Set();
  const showRows = keyedList(parent, keyOf, (first) => {
    const { element, update } = createRow(first);
    return {
      element,
      update(item) {
        update?.(item);
        element.toggleAttribute("inert", !present.has(keyOf(item)));
      },
    };
  });

  /** @param {Item[]} items */
  function show(items, isAsked = false) {
    latest = items;
    present = new Set(items.map(keyOf));
    if (isAsked || !mayBeTarget(parent)) shown = new Map();
    for (const item of items) {
      if (shown.size < mostRows || shown.has(keyOf(item))) shown.set(keyOf(item), item);
    }
    showRows(Array.from(shown.values()));
    const isSorted = Array.from(shown.keys()).every((key, at) => at < items.length && key === keyOf(items[at]));
    sort.classList.toggle("due", !isSorted);
  }
  sort.addEventListener("click", () => show(latest, true));
  return show;
}
