// A profile's flame graph. A frame is as wide as its time, and lies under its caller.

import { button, byId, html } from "./dom.js";
import { perRun, percent, shareOf, sum } from "./format.js";

/** @import { Frame, Profile, Stack } from "./api.js" */
/**
 * A frame, and the stacks that reach it through the same callers.
 * @typedef {{ frame: Frame, caller?: Call, depth: number, stacks: Stack[], ms: number, callees?: Call[] }} Call
 */

/** Of the graph's width. Narrower frames wait for a zoom, which bounds the number of elements. */
const NARROWEST = 0.005;
/** A narrower frame would show only a piece of a letter. */
const NARROWEST_LABELLED = 0.025;

const graph = byId("flame");
const readout = byId("flame-readout");
const reset = byId("flame-reset", HTMLButtonElement);
/** @type {Profile} */
let profile;
/** @type {Call} */
let root;
/** @type {Call} The graph's one tab stop. */
let current;
/** @type {Map<Call, HTMLElement>} The drawn frames. Those of one depth are in order from the left. */
let boxes = new Map();

/** @param {Profile} newProfile */
export function showFlame(newProfile) {
  profile = newProfile;
  root = { frame: { name: profile.system, place: null }, depth: 0, stacks: profile.stacks, ms: profile.ms };
  draw(root);
}

/**
 * Merges the stacks in which `frameOf` finds the same frame, and puts the most time first.
 * @param {Stack[]} stacks
 * @param {(stack: Stack) => Frame | undefined} frameOf
 */
export function groupByFrame(stacks, frameOf) {
  /** @type {Map<string, { frame: Frame, stacks: Stack[], ms: number }>} */
  const groups = new Map();
  for (const stack of stacks) {
    const frame = frameOf(stack);
    if (!frame) continue;
    const key = JSON.stringify([frame.kind, frame.name, frame.place]);
    const group = groups.get(key) ?? { frame, stacks: [], ms: 0 };
    group.stacks.push(stack);
    group.ms += stack.ms;
    groups.set(key, group);
  }
  return Array.from(groups.values()).sort((a, b) => b.ms - a.ms);
}

/** @param {Frame} frame */
export const originOf = ({ kind, place }) => [kind === "host" && "host", place].filter(Boolean).join(" · ");

/**
 * Callees are found on demand, as most of a large profile is never drawn.
 * @param {Call} call
 * @returns {Call[]}
 */
function calleesOf(call) {
  call.callees ??= groupByFrame(call.stacks, (stack) => stack.frames[call.depth]).map((group) => ({
    ...group,
    caller: call,
    depth: call.depth + 1,
  }));
  return call.callees;
}

/** @param {Call} top The frame to fill the width with. */
function draw(top) {
  boxes = new Map();
  /** @type {HTMLElement[]} */
  const rows = [];
  /** @type {(call: Call, left: number, width: number) => HTMLElement} */
  const addBox = (call, left, width) => {
    const box = createBox(call);
    if (width >= NARROWEST_LABELLED) box.append(call.frame.name, html("span", "", originOf(call.frame)));
    Object.assign(box.style, { left: `${left * 100}%`, width: `${width * 100}%` });
    boxes.set(call, box);
    (rows[call.depth] ??= html("div")).append(box);
    return box;
  };
  /** @type {(call: Call, left: number, width: number) => void} */
  const addTree = (call, left, width) => {
    addBox(call, left, width);
    for (const callee of calleesOf(call)) {
      const share = shareOf(callee.ms, top.ms);
      if (share < NARROWEST) break;
      addTree(callee, left, share);
      left += share;
    }
  };
  for (let call = top.caller; call; call = call.caller) addBox(call, 0, 1).classList.add("caller");
  addTree(top, 0, 1);
  graph.replaceChildren(...rows);
  reset.disabled = top === root;
  select(top);
}

/** @param {Call} call */
function createBox(call) {
  const { name, kind } = call.frame;
  const box = button("", kind ?? "", () => zoom(call));
  box.tabIndex = -1;
  box.ariaLabel = [name, originOf(call.frame), timeOf(call.ms)].filter(Boolean).join(", ");
  box.addEventListener("focus", () => select(call));
  // `pointerenter` would also fire when the keyboard moves the graph under a resting pointer.
  box.addEventListener("pointermove", () => describe(call));
  return box;
}

/** @param {number} ms */
const timeOf = (ms) => `${perRun(ms, profile.runs)} per run · ${percent(shareOf(ms, profile.ms), 1)}`;

/** @param {Call} call */
function zoom(call) {
  draw(call);
  boxes.get(call)?.focus();
}

/** @param {Call} call */
function select(call) {
  boxes.get(current)?.setAttribute("tabindex", "-1");
  boxes.get(call)?.setAttribute("tabindex", "0");
  current = call;
  describe(call);
}

/** @param {Call} call */
function describe({ frame, depth, stacks, ms }) {
  const ownMs = sum(stacks.filter((stack) => stack.frames.length === depth).map((stack) => stack.ms));
  readout.replaceChildren(
    html("p", "mono", html("b", "", frame.name), " ", html("span", "muted", originOf(frame))),
    html("p", "", timeOf(ms), html("span", "muted", ` · ${perRun(ownMs, profile.runs)} of its own`)),
  );
}

graph.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape") zoom(root);
  const row = Array.from(boxes.keys()).filter((call) => call.depth === current.depth);
  /** @type {Record<string, Call | undefined>} */
  const moves = {
    ArrowUp: current.caller,
    ArrowDown: calleesOf(current).find((call) => boxes.has(call)),
    ArrowLeft: row[row.indexOf(current) - 1],
    ArrowRight: row[row.indexOf(current) + 1],
  };
  if (!(event.key in moves)) return;
  event.preventDefault();
  boxes.get(moves[event.key] ?? current)?.focus();
});
byId("flame-area").addEventListener("pointerleave", () => describe(current));
reset.addEventListener("click", () => zoom(root));
