// The arena on two shards, as the README runs it. The tests are one story, and run in order.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, it } from "node:test";
import { choose, shows } from "./arena-support.js";
import {
  PATIENCE_MS,
  ROOT,
  copyDemo,
  launch,
  launchBrowser,
  openPage,
  scratchFolder,
  screenshot,
  until,
} from "./support.js";

const SETTINGS = {
  door: { handshake_ms: PATIENCE_MS, silence_ms: PATIENCE_MS, resume_seconds: 1, transfer_seconds: 300 },
  characters: { wait_seconds: 300 },
  "plugins.spawning": { population: 0 },
  "plugins.items": { drop_chance: 1, seconds_on_ground: 600 },
};

describe("the arena on two shards", () => {
  const state = scratchFolder();
  let server, browser, page, name, items;

  const readyOf = (shard) => server.events.find((it) => it.event === "ready" && it.shard === shard);
  const carried = () => page.locator("#carried li").allTextContents();

  async function start(admin) {
    const config = path.join(copyDemo(SETTINGS), "tickwright.toml");
    const flags = ["--config", config, "--admin", admin, "--listen", "127.0.0.1:0", "--rate", "20", "--json"];
    server = await launch(["dev", path.join(ROOT, "systems"), "--shards", "west,east", "--state", state, ...flags]);
    await until("both shards run", () => readyOf("east"));
  }

  async function heroesIn(shard) {
    const response = await fetch(`http://${readyOf(shard).admin}/v1/entities?with=arena.hero`);
    return (await response.json()).entities.map(({ id, components }) => ({ id, ...components }));
  }

  /** Waits until one shard alone has the hero, and the page shows its items and its kill. */
  async function isBackIn(shard) {
    const hero = await until(`${shard} has the hero`, async () => (await heroesIn(shard))[0]);
    assert.equal(hero["arena.hero"].name, name);
    assert.deepEqual(await heroesIn(shard === "west" ? "east" : "west"), []);
    await until("the page shows the items", async () => `${await carried()}` === `${items}`);
    await shows(page, "#scoreboard .own span", /^1$/);
    return hero;
  }

  before(async () => {
    await start("127.0.0.1:0");
    browser = await launchBrowser();
    page = await openPage(browser, `${server.admin}/game/`);
    await choose(page, "Play");
  });
  after(() => Promise.all([browser?.close(), server?.stop()]));

  it("counts no creatures in an arena that has only ground and a hero", async () => {
    await shows(page, "#labels .own");
    await shows(page, "#in-view", /^0 creatures in view$/);
  });

  it("gives a player who reloads the page the same hero, items and kills", async () => {
    const hero = await until("there is a hero", async () => (await heroesIn("west"))[0]);
    const { x, y } = hero["arena.position"];
    name = hero["arena.hero"].name;
    await shows(page, "#scoreboard .own");
    await server.post("/v1/events/arena.died", { killer: hero.id, at: [300, 0] });
    await shows(page, "#scoreboard .own span", /^1$/);
    items = await until("the hero's hands are full", async () => {
      await server.post("/v1/events/arena.died", { at: [x, y] });
      return (await carried()).length === 4 && carried();
    });
    await page.reload();
    await until(
      "the hero is back",
      async () => (await heroesIn("west"))[0]?.["arena.hero"].player !== hero["arena.hero"].player,
    );
    assert.deepEqual((await isBackIn("west"))["arena.position"], { x, y });
  });

  it("gives them the same, with no press of a button, after the server was killed", async () => {
    const { tick } = await server.get("/v1/status");
    await until("that is in the log", async () => (await server.get("/v1/status")).log.durable_tick >= tick);
    await server.stop("SIGKILL");
    await shows(page, "#lobby-text", "The connection was lost.");
    await start(new URL(server.admin).host);
    await page.locator("#lobby").waitFor({ state: "hidden" });
    await isBackIn("west");
    assert.deepEqual(
      fs.readdirSync(state).filter((it) => !it.includes("sqlite")),
      ["east", "west"],
    );
  });

  it("takes the hero through the gate, and back", async () => {
    for (const shard of ["east", "west"]) {
      const from = shard === "east" ? "west" : "east";
      // Each step is short, so that a slow page cannot carry the hero past the gate for good.
      await until(`the hero has left ${from}`, async () => {
        const { x, y } = (await heroesIn(from))[0]?.["arena.position"] ?? {};
        if (x === undefined) return true;
        if (Math.abs(y + 130) < 60) await screenshot(page, "arena-gate");
        const key = Math.abs(x) > 7 ? (x > 0 ? "a" : "d") : y > -130 ? "w" : "s";
        await page.keyboard.press(key, { delay: 100 });
      });
      await page.locator("#messages li", { hasText: `You have crossed to ${shard}.` }).waitFor();
      await isBackIn(shard);
    }
    assert.deepEqual(page.problems, []);
  });
});
