import { STILL } from "./rules.js";

/** @import { Point } from "./rules.js" */

/** By place on the keyboard, so that other layouts work too. @type {Record<string, [number, number]>} */
const KEYS = {
  KeyW: [0, -1],
  KeyA: [-1, 0],
  KeyS: [0, 1],
  KeyD: [1, 0],
  ArrowUp: [0, -1],
  ArrowLeft: [-1, 0],
  ArrowDown: [0, 1],
  ArrowRight: [1, 0],
};
/** Keeps a restless pointer well under `door.inputs_per_second`. */
const LEAST_GAP_MS = 30;
/** A pointer this near to the hero stops it. */
const DEAD_ZONE_PX = 14;

/** Turns keys, the mouse and touches into a direction, and tells of each change. */
export class Controls {
  /** Two signed bytes. */
  direction = STILL;

  #onTurn;
  /** @type {Set<string>} */
  #held = new Set();
  /** From the middle of the field, while it is pressed. @type {Point | null} */
  #pointer = null;
  #isResting = false;

  /** @param {HTMLElement} field @param {{ onTurn: (direction: Point) => void, onHorn: () => void }} listeners */
  constructor(field, { onTurn, onHorn }) {
    this.#onTurn = onTurn;
    addEventListener("keydown", (event) => {
      const isInForm = document.querySelector("dialog[open]") !== null;
      if (isInForm || event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key.toLowerCase() === "h" && !event.repeat) onHorn();
      if (!(event.code in KEYS)) return;
      event.preventDefault();
      this.#held.add(event.code);
      this.#update();
    });
    addEventListener("keyup", (event) => {
      this.#held.delete(event.code);
      this.#update();
    });
    // A window without the focus never hears that a key was let go.
    addEventListener("blur", () => {
      this.#held.clear();
      this.#point(null);
    });

    /** @param {PointerEvent} event */
    const aim = ({ offsetX, offsetY }) =>
      this.#point({ x: offsetX - field.clientWidth / 2, y: offsetY - field.clientHeight / 2 });
    field.addEventListener("pointerdown", (event) => {
      if (!event.isPrimary || event.button !== 0) return;
      field.setPointerCapture(event.pointerId);
      aim(event);
    });
    field.addEventListener("pointermove", (event) => event.isPrimary && this.#pointer && aim(event));
    for (const name of /** @type {const} */ (["pointerup", "pointercancel"])) {
      field.addEventListener(name, (event) => event.isPrimary && this.#point(null));
    }
    field.addEventListener("contextmenu", (event) => event.preventDefault());
  }

  /** @param {Point | null} pointer */
  #point(pointer) {
    this.#pointer = pointer;
    this.#update();
  }

  #wanted() {
    if (this.#pointer) return Math.hypot(this.#pointer.x, this.#pointer.y) < DEAD_ZONE_PX ? STILL : this.#pointer;
    /** @param {number} axis */
    const along = (axis) => Math.sign([...this.#held].reduce((sum, code) => sum + KEYS[code][axis], 0));
    return { x: along(0), y: along(1) };
  }

  #update() {
    if (this.#isResting) return;
    const wanted = this.#wanted();
    const scale = 127 / (Math.hypot(wanted.x, wanted.y) || 1);
    const [x, y] = [Math.round(wanted.x * scale), Math.round(wanted.y * scale)];
    if (x === this.direction.x && y === this.direction.y) return;
    this.direction = { x, y };
    this.#onTurn(this.direction);
    this.#isResting = true;
    setTimeout(() => {
      this.#isResting = false;
      this.#update();
    }, LEAST_GAP_MS);
  }
}
