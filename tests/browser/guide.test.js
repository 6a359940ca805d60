// Follows docs/guide.md with the page's own code, from `new` to two players and a restart.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { WebSocket } from "ws";
import { Client } from "../../clients/js/tickwright-client.js";
import {
  ROOT,
  launch,
  launchBrowser,
  openPage,
  pathFromEnv,
  scratchFolder,
  screenshot,
  tickwright,
  until,
} from "./support.js";

const steps = fs.readFileSync(path.join(ROOT, "docs/guide.md"), "utf8").split(/^## \d\. /m);
const folder = scratchFolder();
const [project, saved, dist, keys] = ["coins", "saved", "dist", "keys"].map((name) => path.join(folder, name));
const PORTS = ["--admin", "127.0.0.1:0", "--listen", "127.0.0.1:0", "--json"];
const browser = await launchBrowser();
let server;
after(() => Promise.all([browser.close(), server?.stop()]));

/** Writes each block of a step into the file that its first line names. */
function writeStep(number) {
  for (const [, language, block] of steps[number].matchAll(/^```(\w+)\n(.*?)^```/gms)) {
    if (language === "sh") continue;
    const [, name, isContinued] = block.match(/^\S+ (coins\/[\w./]+)(, continued)?/);
    const file = path.join(folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, block, { flag: isContinued ? "a" : "w" });
  }
}

async function expectEvent(name, action) {
  const count = () => server.events.filter(({ event }) => event === name).length;
  const before = count();
  action();
  await until(`the server says ${name}`, () => count() > before).catch((error) => assert.fail(error + server.log()));
}

function edit(name, change) {
  const file = path.join(project, name);
  fs.writeFileSync(file, change(fs.readFileSync(file, "utf8")));
}

/** Opens the game. `page.drawn()` gives the circles and the labels of the last picture. */
async function visit(name) {
  const page = await openPage(browser, "about:blank");
  await page.addInitScript(() => {
    const pen = CanvasRenderingContext2D.prototype;
    const { clearRect, arc, fillText } = pen;
    pen.clearRect = function (...all) {
      globalThis.drawn = { circles: [], labels: [] };
      clearRect.apply(this, all);
    };
    pen.arc = function (x, y, ...rest) {
      globalThis.drawn.circles.push({ x, y, colour: this.fillStyle });
      arc.call(this, x, y, ...rest);
    };
    pen.fillText = function (text, ...rest) {
      globalThis.drawn.labels.push(text);
      fillText.call(this, text, ...rest);
    };
  });
  await page.goto(`${server.admin}/game?name=${name}`);
  page.drawn = () => page.evaluate(() => globalThis.drawn ?? { circles: [], labels: [] });
  page.circles = async (colour) => (await page.drawn()).circles.filter((it) => it.colour === colour);
  return page;
}

const [COIN, SELF, OTHER] = ["#ffd700", "#ffffff", "#ff6347"];

async function leave(page) {
  const { population } = await server.get("/v1/status");
  await page.goto("about:blank");
  await until("the player has left", async () => (await server.get("/v1/status")).population < population);
  assert.deepEqual(page.problems, []);
  await page.close();
}

/** Runs from corner to corner until `isDone`. */
async function sweep(page, what, isDone) {
  await until("the player is drawn", async () => (await page.circles(SELF)).length === 1);
  let keys = ["ArrowRight", "ArrowDown"];
  await until(what, async () => {
    const [self] = await page.circles(SELF);
    if (self.x === 640 || self.x === 0) {
      for (const key of keys) await page.keyboard.up(key);
      keys = self.x === 0 ? ["ArrowRight", "ArrowDown"] : ["ArrowLeft", "ArrowUp"];
    }
    for (const key of keys) await page.keyboard.down(key);
    return isDone();
  });
  for (const key of keys) await page.keyboard.up(key);
}

test("the guide leads from nothing to two players, and to a purse that outlasts the server", async () => {
  tickwright("new", project, "--lang", "lua");
  writeStep(1);
  server = await launch(["dev", project, ...PORTS]);

  writeStep(2);
  let ann = await visit("Ann");
  await until("the coins are drawn", async () => (await ann.circles(COIN)).length === 10);
  await leave(ann);

  await expectEvent("loaded", () => writeStep(3));
  ann = await visit("Ann");
  let bob = await visit("Bob");
  await until("Bob sees both", async () => (await bob.drawn()).labels.length === 2);
  await ann.getByText("Welcome, Ann.").waitFor();
  await ann.keyboard.down("ArrowRight");
  await until("Bob sees Ann at the wall", async () => (await bob.circles(OTHER))[0].x === 640);
  await ann.keyboard.up("ArrowRight");
  const twin = await visit("Ann");
  await twin.getByText(/Cannot join.*already-here/).waitFor();
  await twin.close();

  await expectEvent("loaded", () => writeStep(4));
  await leave(bob);
  bob = await visit("Bob");
  await bob.getByText("Welcome, Bob.").waitFor();
  // With more coins, any path meets one.
  await expectEvent("config", () =>
    edit("tickwright.toml", (text) => text.replace("count = 10", "count = 300\nspeed = 400")),
  );
  await sweep(ann, "Bob hears of a coin", () => bob.getByText("Ann got a coin.").isVisible());
  await until("Bob sees the score", async () => (await bob.drawn()).labels.some((it) => /^Ann: [1-9]/.test(it)));
  await screenshot(bob, "guide");
  assert.doesNotMatch(server.log(), /WARN|ERROR/);

  const [start, fault] = ["run = function(tuning, runners)\n", 'error("oops")\n'];
  await expectEvent("rolled-back", () => edit("plugin.lua", (text) => text.replace(start, start + fault)));
  assert.match(server.log(), /plugin\.lua:\d+/);
  edit("plugin.lua", (text) => text.replace(fault, ""));
  await leave(bob);
  await leave(ann);
  await server.stop("SIGINT");

  writeStep(6);
  server = await launch(["dev", project, "--state", saved, ...PORTS]);
  ann = await visit("Ann");
  const purse = async () => Number((await ann.title()).match(/(\d+) saved/)?.[1]);
  await sweep(ann, "the purse fills", async () => (await purse()) > 0);
  const before = await purse();
  await server.stop("SIGINT");
  assert.doesNotMatch(server.log(), /WARN|ERROR/);
  await ann.close();

  // This build banks nothing, so whatever the purse holds was saved.
  edit("plugin.lua", (text) => text.replace("purse.coins + 1", "purse.coins"));
  tickwright("build", project, "--out", dist);
  assert.doesNotMatch(tickwright("check", dist), /warning/);
  fs.writeFileSync(keys, tickwright("ticket", "keygen"));
  server = await launch([
    "run",
    dist,
    "--state",
    saved,
    "--web",
    path.join(dist, "web"),
    "--self-signed",
    "--keys",
    keys,
    ...PORTS,
  ]);
  ann = await visit("Ann");
  await until("the purse is back", async () => (await purse()) >= before);
  await leave(ann);
});

test("the guide's login service signs tickets that the server takes", async () => {
  const [, script] = steps[7].match(/^```js\n(.*?)^```/ms);
  fs.writeFileSync(path.join(folder, "tickets.mjs"), script);
  const ask = 'import { ticketFor } from "./tickets.mjs"; console.log(ticketFor("Di"))';
  const ticket = execFileSync("node", ["--input-type=module", "-e", ask], { cwd: folder, encoding: "utf8" });
  const client = new Client({ WebSocket });
  assert.equal((await client.connect(server.play, ticket.trim())).key, "Di");
  client.close();
});

test("on WebTransport, input leaves without waiting for a busy page's next task", async () => {
  const page = await openPage(browser, `${server.admin}/game/tickwright-client.js`);
  await page.evaluate(async () => {
    const { Client } = await import("/game/tickwright-client.js");
    const { url, ticket } = await (await fetch("ticket", { method: "POST", body: '{"key":"Cy"}' })).json();
    globalThis.client = new Client();
    await globalThis.client.connect(url, ticket);
  });
  await page.waitForFunction(() => globalThis.client.transport === "webtransport" && globalThis.client.self);
  const writes = await page.evaluate(async () => {
    const writes = { begun: 0, done: 0 };
    const { write } = WritableStreamDefaultWriter.prototype;
    WritableStreamDefaultWriter.prototype.write = function (bytes) {
      writes.begun++;
      return write.call(this, bytes).then(() => writes.done++);
    };
    for (let sent = 0; sent < 20; sent++) globalThis.client.command("coins.steer", {});
    for (let microtasks = 0; microtasks < 1000; microtasks++) await null;
    return { ...writes };
  });
  assert.deepEqual(writes, { begun: 20, done: 20 });
});

test("the page on testing tests the guide's game", () => {
  const [, script] = fs.readFileSync(path.join(ROOT, "docs/testing.md"), "utf8").match(/^```js\n(.*?)^```/ms);
  fs.writeFileSync(path.join(folder, "coins.test.mjs"), script);
  const PATH = path.dirname(pathFromEnv("TICKWRIGHT")) + path.delimiter + process.env.PATH;
  edit("tickwright.toml", (text) => text.replace("count = 300\nspeed = 400", "count = 10"));
  const said = execFileSync("node", ["coins.test.mjs"], { cwd: folder, env: { ...process.env, PATH } });
  assert.match(String(said), /passed/);
});
