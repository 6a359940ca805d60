// What the dashboard's tests share.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { after, before } from "node:test";
import WebSocket from "ws";
import { configure, launchBrowser, openPage, pathFromEnv, scratchFolder, until } from "./support.js";

/** @import { TestContext } from "node:test" */
/** @import { Browser, Locator, Page } from "playwright-core" */
/** @typedef {Awaited<ReturnType<typeof import("./support.js").startServer>>} Server */

export const DESKTOP = { viewport: { width: 1440, height: 900 } };
export const PHONE = { viewport: { width: 390, height: 720 }, hasTouch: true, isMobile: true };

/** @type {Browser} */
let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser?.close());

/** @type {(scope: Page | Locator, name: string) => Locator} */
export const buttonNamed = (scope, name) => scope.getByRole("button", { name, exact: true });
/** @type {(scope: Page | Locator, name: string) => Promise<void>} */
export const press = (scope, name) => buttonNamed(scope, name).click();
/** @type {(page: Page, view: string) => Promise<void>} */
export const visit = (page, view) => page.getByRole("navigation").getByRole("link", { name: view }).click();
/** @type {(page: Page, selector: string, text: string | RegExp) => Promise<void>} */
export const shows = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor();

/**
 * Also checks, when the test ends, that the page threw nothing.
 * @param {TestContext} t
 * @param {Server} server
 */
export async function openDashboard(t, server, route = "/", options = DESKTOP) {
  const page = await openPage(browser, server.admin + route, options);
  t.after(async () => {
    await page.unrouteAll({ behavior: "ignoreErrors" });
    await page.close();
    assert.deepEqual(page.problems, []);
  });
  await page.locator("#state[data-tone]").waitFor({ state: "attached" });
  return page;
}

/**
 * Waits until the page has refreshed this many times.
 * @param {Page} page
 * @param {number} rounds
 */
export async function refreshes(page, rounds) {
  for (let round = 0; round <= rounds; round++) await page.waitForResponse("**/v1/status");
}

/**
 * Has `edit` change each of a route's answers on its way to the page.
 * @param {Page} page
 * @param {string} route
 * @param {(answer: any) => void} edit
 */
export function editAnswers(page, route, edit) {
  return page.route(`**/v1/${route}`, async (request) => {
    // A test may stop its server before it closes its page.
    const json = await request
      .fetch()
      .then((it) => it.json())
      .catch(() => undefined);
    if (!json) return request.abort();
    edit(json);
    return request.fulfill({ json });
  });
}

/**
 * A folder with the small guests `bank` and `echo`, and settings as for `configure`.
 * @param {Record<string, object>} tables
 */
export function copyGuests(tables = {}) {
  const folder = scratchFolder();
  for (const file of ["bank.wasm", "echo.wasm"]) {
    fs.copyFileSync(path.join(pathFromEnv("TICKWRIGHT_GUESTS"), file), path.join(folder, file));
  }
  fs.writeFileSync(path.join(folder, "tickwright.toml"), "");
  configure(folder, { tick: { rate: 10 }, ...tables });
  return folder;
}

/**
 * Knocks with a ticket. Gives the socket, and the text messages that it has had so far.
 * @param {TestContext} t
 * @param {Server} server
 * @param {string} ticket
 */
export async function connect(t, server, ticket) {
  const socket = new WebSocket(server.play);
  t.after(() => socket.terminate());
  const messages = [];
  socket.on("message", (data, isBinary) => isBinary || messages.push(JSON.parse(data)));
  await once(socket, "open");
  socket.send(ticket);
  await until("the door answers", () => messages.length > 0);
  return { socket, messages };
}

/**
 * Joins a server that was started with `--web`.
 * @param {TestContext} t
 * @param {Server} server
 * @param {string} key
 */
export async function join(t, server, key) {
  return connect(t, server, (await server.post("/game/ticket", { key })).ticket);
}

/** @type {(server: Server) => Promise<string[]>} */
export const keysOf = async (server) => (await server.get("/v1/players")).players.map((player) => player.key);

/** @type {(server: Server, kind: string) => Promise<any[]>} */
export const eventsOf = async (server, kind) =>
  (await server.get("/v1/history")).history.filter(({ event }) => event === kind);
