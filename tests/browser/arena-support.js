// What the arena's tests share: a network that can fall silent, and checks of what a player sees.

import { once } from "node:events";
import net from "node:net";

/** @import { BrowserContext, Page } from "playwright-core" */

/** The size of a fingertip. */
const LEAST_TARGET_PX = 44;

/**
 * Waits until something that `selector` finds is visible with that text.
 * @param {Page} page
 * @param {string} selector
 * @param {string | RegExp} [hasText]
 */
export function shows(page, selector, hasText) {
  return page.locator(selector, { hasText }).first().waitFor();
}

/** Presses a button of the form. @param {Page} page @param {"Play" | "Watch"} name */
export function choose(page, name) {
  return page.getByRole("button", { name, exact: true }).click();
}

/**
 * Puts a proxy between a context's pages and a server's players' port. The pages then have only WebSockets.
 * @param {BrowserContext} context
 * @param {string} play The address of the players' port.
 */
export async function addProxy(context, play) {
  const { hostname, port } = new URL(play);
  /** For each socket, what it has yet to pass on. Null while it is not silenced. @type {Map<net.Socket, (() => void)[] | null>} */
  const held = new Map();
  let silencesNew = false;
  /** @param {net.Socket} from @param {net.Socket} to */
  function forward(from, to) {
    const pass = (deliver) => held.get(from)?.push(deliver) ?? deliver();
    held.set(from, silencesNew ? [] : null);
    from.on("data", (bytes) => pass(() => to.write(bytes)));
    from.on("close", () => pass(() => to.end()));
    // A close follows each error.
    from.on("error", () => {});
  }
  const proxy = net.createServer((near) => {
    const far = net.connect(Number(port), hostname);
    forward(near, far);
    forward(far, near);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  await context.addInitScript((url) => {
    delete globalThis.WebTransport;
    globalThis.WebSocket = class extends WebSocket {
      constructor() {
        super(url);
      }
    };
  }, `ws://127.0.0.1:${proxy.address().port}/play`);

  return {
    /** The open connections deliver nothing, not even their end. So do later ones, unless `onlyOpen`. */
    silence({ onlyOpen = false } = {}) {
      silencesNew = !onlyOpen;
      for (const [socket, waiting] of held) held.set(socket, waiting ?? []);
    },
    restore() {
      silencesNew = false;
      for (const [socket, waiting] of held) {
        held.set(socket, null);
        for (const deliver of waiting ?? []) deliver();
      }
    },
    close() {
      for (const socket of held.keys()) socket.destroy();
      proxy.close();
    },
  };
}

/**
 * Lists what is wrong with the layout: anything that is off the screen or cut short, a label that covers another or a
 * panel, and on a touch screen a control that is too small.
 * @param {Page} page
 * @returns {Promise<string[]>}
 */
export function layoutFaults(page) {
  return page.evaluate((leastPx) => {
    const visible = (selector) =>
      [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility({ visibilityProperty: true }));
    const faults = [];
    const note = (element, fault) => faults.push(`"${element.textContent.trim() || element.id}" ${fault}`);
    const [controls, labels, panels] = ["a, button, input", "#labels > *", "#hud > .panel, #map"].map(visible);
    for (const element of [...controls, ...labels, ...panels, ...visible("dialog, #name, #scoreboard bdi")]) {
      const { left, top, right, bottom } = element.getBoundingClientRect();
      if (left < 0 || top < 0 || right > innerWidth || bottom > innerHeight) note(element, "is off the screen");
      if (!element.matches("input") && element.scrollWidth > element.clientWidth + 1) note(element, "is cut short");
    }
    for (const control of matchMedia("(pointer: coarse)").matches ? controls : []) {
      const { width, height } = control.getBoundingClientRect();
      if (Math.min(width, height) < leastPx) note(control, `is ${width} by ${height}`);
    }
    for (const label of labels) {
      const a = label.getBoundingClientRect();
      for (const other of [...labels, ...panels].filter((it) => it !== label)) {
        const b = other.getBoundingClientRect();
        const overlap = Math.min(a.right - b.left, b.right - a.left, a.bottom - b.top, b.bottom - a.top);
        if (overlap > 1) note(label, `covers "${other.textContent.trim()}"`);
      }
    }
    return faults;
  }, LEAST_TARGET_PX);
}
