// Makes a double click, a double tap or a held key count as one press.
//
// The second press would undo a toggle, or land on whatever a dialog has just covered or uncovered.

const DOUBLE_TAP_MS = 350;
const DOUBLE_TAP_PX = 24;
const PRESSABLE = "button, summary, [role=button]";

let lastTap = { at: -Infinity, x: 0, y: 0 };

/**
 * Some browsers count the clicks of a mouse only.
 * @param {MouseEvent} event
 */
function isSecondTap(event) {
  if (!(event instanceof PointerEvent && event.pointerType === "touch")) return false;
  const { at, x, y } = lastTap;
  lastTap = { at: event.timeStamp, x: event.clientX, y: event.clientY };
  return lastTap.at - at < DOUBLE_TAP_MS && Math.hypot(lastTap.x - x, lastTap.y - y) < DOUBLE_TAP_PX;
}

/**
 * Drops a repeated press, unless its button has `data-repeats`.
 * @param {Event} event
 */
function drop(event) {
  const pressed = event.target instanceof Element ? event.target.closest(PRESSABLE) : null;
  if (!pressed || pressed.hasAttribute("data-repeats")) return;
  event.preventDefault();
  event.stopPropagation();
}

export function dropRepeatedPresses() {
  addEventListener("click", (event) => (isSecondTap(event) || event.detail > 1) && drop(event), true);
  addEventListener("keydown", (event) => event.repeat && ["Enter", " "].includes(event.key) && drop(event), true);
}
