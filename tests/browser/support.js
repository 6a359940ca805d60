// What the browser tests share: a real server, a real Chromium, and patience.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
/** Only a failing test waits this long. */
export const PATIENCE_MS = 120_000;
const POLL_MS = 50;

const folders = [];
const servers = new Set();
process.on("exit", () => {
  servers.forEach((child) => child.kill("SIGKILL"));
  folders.forEach((folder) => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
});

/** The absolute path in an environment variable that must be set. */
export function pathFromEnv(name) {
  if (!process.env[name]) throw new Error(`${name} is not set; run these tests through \`cargo test\``);
  return path.resolve(process.env[name]);
}

/** Polls until `probe` gives something truthy, and returns that. */
export async function until(what, probe) {
  const deadline = performance.now() + PATIENCE_MS;
  for (;;) {
    const found = await probe();
    if (found) return found;
    if (performance.now() > deadline) throw new Error(`gave up waiting until ${what}`);
    await sleep(POLL_MS);
  }
}

/** An empty folder that goes when the process does. */
export function scratchFolder() {
  folders.push(fs.mkdtempSync(path.join(os.tmpdir(), "tickwright-browser-")));
  return folders.at(-1);
}

/** Sets keys in a folder's `tickwright.toml`, given by table: `{ "plugins.spawning": { population: 300 } }`. */
export function configure(folder, tables) {
  const file = path.join(folder, "tickwright.toml");
  const sections = fs.readFileSync(file, "utf8").split(/^(?=\[)/m);
  for (const [table, settings] of Object.entries(tables)) {
    const header = `[${table}]`;
    const index = sections.findIndex((section) => section.startsWith(header));
    const old = index < 0 ? [] : sections.splice(index, 1)[0].split("\n").slice(1);
    const kept = old.filter((line) => !Object.hasOwn(settings, line.split("=")[0].trim()));
    const added = Object.entries(settings).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
    sections.push(["", header, ...added, ...kept, ""].join("\n"));
  }
  fs.writeFileSync(file, sections.join(""));
}

/** A copy of the built demo, with settings as for `configure`. */
export function copyDemo(tables = {}) {
  const folder = scratchFolder();
  fs.cpSync(pathFromEnv("TICKWRIGHT_DEMO"), folder, { recursive: true, dereference: true });
  configure(folder, tables);
  return folder;
}

/** Runs a command that ends by itself, and gives what it printed. */
export function tickwright(...args) {
  return execFileSync(pathFromEnv("TICKWRIGHT"), args, { encoding: "utf8", timeout: PATIENCE_MS }).trim();
}

/**
 * Runs a folder on free loopback ports. The result has `admin` and `play` (URLs), `events` (the JSON lines so far),
 * `get` and `post` (which throw unless the route succeeds), and `stop`.
 */
export function startServer(folder, args = []) {
  return launch(["run", folder, "--admin", "127.0.0.1:0", "--listen", "127.0.0.1:0", "--json", ...args]);
}

/** Like `startServer`, with the whole command. Of several shards, the result is the first. */
export async function launch(command) {
  const child = spawn(pathFromEnv("TICKWRIGHT"), command, { stdio: ["ignore", "pipe", "pipe"] });
  const ended = once(child, "close");
  servers.add(child);
  const events = [];
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  readline.createInterface(child.stdout).on("line", (line) => events.push(JSON.parse(line)));

  // There is no deadline, as a debug build may take minutes to compile the plugins.
  const findReady = () => events.find(({ event }) => event === "ready");
  while (!findReady()) {
    if (await Promise.race([ended, sleep(POLL_MS)])) throw new Error(`the server ended before it was ready:\n${log}`);
  }
  const admin = `http://${findReady().admin}`;

  async function request(route, options) {
    const response = await fetch(admin + route, options);
    if (!response.ok) throw new Error(`${route} answered ${response.status}: ${await response.text()}`);
    return response.json();
  }

  return {
    admin,
    play: `ws://${findReady().listen}/play`,
    events,
    log: () => log,
    get: (route) => request(route),
    post: (route, body = {}) =>
      request(route, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) }),
    async stop(signal = "SIGKILL") {
      child.kill(signal);
      await ended;
      servers.delete(child);
    },
  };
}

export function launchBrowser() {
  const onPath = (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.join(folder, "chromium"));
  const executablePath = process.env.TICKWRIGHT_CHROMIUM || onPath.find((file) => fs.existsSync(file));
  if (!executablePath) throw new Error("chromium is not on PATH; install it, or set TICKWRIGHT_CHROMIUM");
  return chromium.launch({ executablePath, timeout: PATIENCE_MS, args: ["--disable-gpu"] });
}

/** Opens a page in a context of its own. `page.problems` gathers its exceptions and what its CSP blocked. */
export async function openPage(browser, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  page.setDefaultTimeout(PATIENCE_MS);
  page.problems = [];
  page.on("pageerror", (error) => page.problems.push(error.stack ?? error.message));
  page.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) page.problems.push(message.text());
  });
  await page.goto(url);
  return page;
}

/** Saves `NAME.png` if TICKWRIGHT_SCREENSHOTS names a folder. */
export async function screenshot(page, name, options = {}) {
  const folder = process.env.TICKWRIGHT_SCREENSHOTS;
  if (folder) await page.screenshot({ path: path.join(folder, `${name}.png`), ...options });
}
