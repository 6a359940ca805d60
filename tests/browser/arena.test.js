// Plays the arena in Chromium, against the real server. The tests are one story, and run in order.

import assert from "node:assert/strict";
import path from "node:path";
import { after, before, describe, it } from "node:test";
import { PATIENCE_MS, ROOT, copyDemo, launchBrowser, openPage, screenshot, startServer, until } from "./support.js";

const MARKUP = "<img src=x><b>Bob</b>";
const PHONE = { viewport: { width: 390, height: 760 }, hasTouch: true, isMobile: true };
/** In metres. */
const WALK = 20;
const RED_TEAM = [0xff, 0x6b, 0x8b];
const BLUE_TEAM = [0x62, 0xb6, 0xff];
/** Only an item has this colour. */
const ARMOUR = [0xc3, 0xd0, 0xd6];

/**
 * Only fuel decides the level: a tick overruns at 100 intervals, or at 500,000 fuel. The calm arena burns about
 * a fifth of that, and the herd several times as much.
 */
const SETTINGS = {
  door: { frame_divisor: 1, handshake_ms: PATIENCE_MS, silence_ms: PATIENCE_MS, resume_seconds: 300 },
  overload: {
    policy: "classic",
    overrun_threshold: 100,
    deescalation_ratio: 80,
    fuel_per_tick: 5000,
    deescalation_ticks: 5,
    min_tick_rate_hz: 1,
  },
  "plugins.spawning": { population: 12, arena_radius: 400 },
  "plugins.items": { drop_chance: 1, seconds_on_ground: 5 },
  "plugins.stampede": { herd: 2500, seconds: 4 },
};

describe("the arena", () => {
  const pages = [];
  let server, browser, ann, bob;

  async function open(query, options) {
    pages.push(await openPage(browser, `${server.admin}/game/${query}`, options));
    return pages.at(-1);
  }

  const shows = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  const seatOf = async (key) => (await server.get("/v1/players")).players.find((player) => player.key === key);

  /** A hero's components, as the server has them, and its `id`. */
  function heroOf(name) {
    return until(`${name} has a hero`, async () => {
      const { entities } = await server.get("/v1/entities?with=arena.hero");
      const hero = entities.find(({ components }) => components["arena.hero"].name === name);
      return hero && { id: hero.id, ...hero.components };
    });
  }

  /** How many pixels of the field have exactly this colour. */
  function countPixels(page, colour) {
    return page.locator("#field").evaluate((field, colour) => {
      const { data } = field.getContext("2d").getImageData(0, 0, field.width, field.height);
      let count = 0;
      for (let at = 0; at < data.length; at += 4) count += colour.every((part, index) => data[at + index] === part);
      return count;
    }, colour);
  }

  async function shownPlace(page) {
    const [x, y] = (await page.textContent("#place")).split(",").map(Number);
    return { x, y };
  }

  /** Checks that `press` walks the hero one way, that `release` stops it, and that the page then agrees. */
  async function walk(page, name, [axis, sign], press, release) {
    const start = (await heroOf(name))["arena.position"];
    await press();
    await until(
      `${name} has walked`,
      async () => sign * ((await heroOf(name))["arena.position"][axis] - start[axis]) > WALK,
    );
    await release();
    await until(`${name} stands where the page says`, async () => {
      const { "arena.position": end, "arena.velocity": velocity } = await heroOf(name);
      const shown = await shownPlace(page);
      return velocity.x === 0 && velocity.y === 0 && Math.hypot(shown.x - end.x, shown.y - end.y) < 1;
    });
  }

  before(async () => {
    const flags = ["--web", path.join(ROOT, "systems/web"), "--rate", "20", "--self-signed"];
    server = await startServer(copyDemo(SETTINGS), flags);
    // A hero who fell to a rival would come back elsewhere and empty-handed.
    await server.post("/v1/disable", { system: "combat/strike" });
    browser = await launchBrowser();
  });
  after(() => Promise.all([browser?.close(), server?.stop()]));

  it("lets two players in, and shows each the other", async () => {
    ann = await open("?name=Ann", { viewport: { width: 960, height: 600 } });
    // The first to come is red.
    await heroOf("Ann");
    bob = await open(`?name=${encodeURIComponent(MARKUP)}`, PHONE);
    for (const page of [ann, bob]) {
      for (const name of ["Ann", MARKUP]) {
        await shows(page, "#labels bdi", name);
        await shows(page, "#scoreboard li", name);
      }
      await shows(page, "#health", "/ 400");
      await shows(page, "#gold", /[1-9]/);
      await page.locator("#status[data-transport=webtransport]").waitFor();
    }
    assert.equal(await ann.textContent("#labels .own"), "Ann");
    assert.equal(await ann.locator("header a").evaluate((link) => link.href), `${server.admin}/`);
    await screenshot(bob, "arena-phone");
  });

  it("keeps a name with HTML in it as text", async () => {
    assert.equal(await bob.textContent("#name"), MARKUP);
    assert.equal(await ann.textContent("#labels bdi:not(.own)"), MARKUP);
    for (const page of [ann, bob]) assert.equal(await page.locator("img, b").count(), 0);
  });

  it("shows the teams, and who leads", async () => {
    await until("Ann is painted red", () => countPixels(ann, RED_TEAM));
    await until("Bob is painted blue", () => countPixels(bob, BLUE_TEAM));
    await server.post("/v1/events/arena.died", { killer: (await heroOf("Ann")).id, at: [390, 0] });
    for (const page of [ann, bob]) {
      await shows(page, "#labels [data-tint=blue]", MARKUP);
      await shows(page, "#scoreboard [data-rank='1'][data-tint=red]", "Ann1");
      await shows(page, "#scoreboard [data-rank='2'][data-tint=blue]", `${MARKUP}0`);
    }
    assert.equal(await bob.textContent("#scoreboard .own bdi"), MARKUP);
  });

  it("shows an effect until it ends", async () => {
    const enchantment = { effect: "shield", seconds: 4 };
    await server.post("/v1/events/arena.enchant", { target: (await heroOf("Ann")).id, enchantment });
    await shows(ann, "#effects li", /^shield [1-4] s$/);
    assert.equal(await bob.locator("#effects li").count(), 0);
    await ann.locator("#effects li").waitFor({ state: "detached" });
  });

  it("shows items on the ground, and a hero's own once they are picked up", async () => {
    const { x, y } = (await heroOf("Ann"))["arena.position"];
    const dropAt = (...at) => server.post("/v1/events/arena.died", { at });
    await until("armour is painted", async () => (await dropAt(x, y - 30)) && countPixels(ann, ARMOUR));
    await until("Ann's hands are full", async () => {
      await dropAt(x, y);
      return (await ann.locator("#carried li").count()) === 4;
    });
    const { id } = await heroOf("Ann");
    const { entities } = await server.get("/v1/entities?with=tickwright.child-of");
    const own = entities.filter(({ components }) => components["tickwright.child-of"].parent === id);
    const kinds = own.map(({ components }) => components["arena.item"].kind);
    assert.deepEqual(await ann.locator("#carried li").allTextContents(), kinds.sort());
    await screenshot(ann, "arena-items");
    await until("the rest have expired", async () => (await countPixels(ann, ARMOUR)) === 0);
  });

  it("steers by keys, by mouse and by touch", async () => {
    const { keyboard, mouse } = ann;
    await walk(
      ann,
      "Ann",
      ["x", 1],
      () => keyboard.down("KeyD"),
      () => keyboard.up("KeyD"),
    );
    await walk(
      ann,
      "Ann",
      ["y", -1],
      () => keyboard.down("ArrowUp"),
      () => keyboard.up("ArrowUp"),
    );
    await mouse.move(300, 300);
    await walk(
      ann,
      "Ann",
      ["x", -1],
      () => mouse.down(),
      () => mouse.up(),
    );
    const screen = await bob.context().newCDPSession(bob);
    const touch = (type, ...touchPoints) => screen.send("Input.dispatchTouchEvent", { type, touchPoints });
    await walk(
      bob,
      MARKUP,
      ["y", 1],
      () => touch("touchStart", { x: 195, y: 500 }),
      () => touch("touchEnd"),
    );
  });

  it("says why a player was refused or sent away, and lets them rejoin", async () => {
    const twin = await open("?name=Ann", PHONE);
    await shows(twin, "#ending", "already here");
    await twin.fill("#rejoin-name", "Cat");
    await twin.click("#ending button:text-is('Play')");
    await shows(twin, "#labels .own", "Cat");

    await server.post("/v1/kick", { player: "Cat", message: MARKUP });
    await shows(twin, "#ending-text", MARKUP);
    await twin.click("#ending button:text-is('Watch')");
    await shows(twin, "#health", "Spectating");
    assert.equal((await until("Cat is listed", () => seatOf("Cat"))).role, "spectator");
    await twin.close();
  });

  it("invents a name, or takes a ticket from the address", async () => {
    const stranger = await open("", PHONE);
    await shows(stranger, "#labels .own", /^\w+ \w+ \d+$/);
    await stranger.close();

    const pass = await server.post("/game/ticket", { key: "Dan" });
    const guest = await open(`#${new URLSearchParams(pass)}`, PHONE);
    await shows(guest, "#labels .own", "Dan");
    assert.equal(guest.url(), `${server.admin}/game/`);
    await guest.close();
  });

  it("gives up the seat at once when the page is reloaded or closed", async () => {
    // Closing a page that has a context of its own would end that too, which is like a browser that crashes.
    const context = await browser.newContext(PHONE);
    const page = await openPage(context, `${server.admin}/game/?name=Fay`);
    for (const leave of [() => page.reload(), () => page.close()]) {
      await page.locator("#status[data-transport=webtransport]").waitFor();
      const { id } = await seatOf("Fay");
      await leave();
      await until("the seat is given up", async () => (await seatOf("Fay"))?.id !== id);
    }
    await context.close();
  });

  it("plays over a WebSocket in a browser without WebTransport", async () => {
    const page = await open("?name=Gus", PHONE);
    await page.addInitScript(() => delete globalThis.WebTransport);
    await page.goto(`${server.admin}/game/?name=Hal`);
    await shows(page, "#labels .own", "Hal");
    await page.locator("#status[data-transport=websocket]").waitFor();
    await page.close();
  });

  it("moves the hero before the server has heard the input, and sends that again until it has", async () => {
    const start = (await heroOf("Ann"))["arena.position"];
    const write = await ann.evaluateHandle(() => WritableStreamDefaultWriter.prototype.write);
    await ann.evaluate(() => void (WritableStreamDefaultWriter.prototype.write = async () => {}));
    await ann.keyboard.down("KeyS");
    await until("the page shows a step", async () => (await shownPlace(ann)).y > start.y + 1);
    assert.deepEqual((await heroOf("Ann"))["arena.position"], start);
    await ann.evaluate((write) => void (WritableStreamDefaultWriter.prototype.write = write), write);
    await walk(
      ann,
      "Ann",
      ["y", 1],
      () => {},
      () => ann.keyboard.up("KeyS"),
    );
  });

  it("says when time stands still", async () => {
    await server.post("/v1/tick/freeze");
    await shows(ann, "#notice", "Time stands still");
    await server.post("/v1/tick/unfreeze");
    await ann.locator("#notice").waitFor({ state: "hidden" });
  });

  it("slows time at the horn, drops a spectator, and recovers", async () => {
    await bob.close();
    const watcher = await open("?name=Eve&role=spectator", PHONE);
    await shows(watcher, "#health", "Spectating");
    await ann.click("#horn");
    await shows(ann, "#notice", /Time is slowed ×[2-6]/);
    await screenshot(ann, "arena-stampede");
    await shows(watcher, "#ending-text", /The arena is \d times slower than it should be, so spectators must leave\./);
    await screenshot(watcher, "arena-dropped");
    assert.ok(server.events.some(({ level }) => level === "player-shedding"));
    await ann.locator("#notice").waitFor({ state: "hidden" });
    assert.ok(await seatOf("Ann"));
  });

  it("says when the server has gone, and has thrown nothing", async () => {
    await server.stop("SIGINT");
    await shows(ann, "#ending", "The server has shut down.");
    assert.deepEqual(
      pages.flatMap((page) => page.problems),
      [],
    );
  });
});
