// Plays the arena in Chromium, against the real server. The tests are one story, and run in order.

import assert from "node:assert/strict";
import path from "node:path";
import { after, before, describe, it } from "node:test";
import { addProxy, choose, layoutFaults, shows } from "./arena-support.js";
import { PATIENCE_MS, ROOT, copyDemo, launchBrowser, openPage, screenshot, startServer, until } from "./support.js";

const MARKUP = "<img src=x><b>Bob</b>";
/** As long as a name can be, with two bytes to a letter. */
const LONG_NAME = "Александра Владимировна1";
const DESKTOP = { viewport: { width: 960, height: 600 } };
const PHONE = { viewport: { width: 390, height: 720 }, hasTouch: true, isMobile: true };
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

  /** Labels make way for a panel a moment after it has grown, so this waits for that. */
  async function isLaidOutWell(page) {
    let faults;
    await until("the layout is sound", async () => (faults = await layoutFaults(page)).length === 0).catch(() => {});
    assert.deepEqual(faults, []);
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

  it("asks a first visitor for a name, and says what the goal is and how to fight", async () => {
    [ann, bob] = [await open("", DESKTOP), await open("", PHONE)];
    for (const [page, moving] of [
      [ann, /or arrows/],
      [bob, /Touch and hold/],
    ]) {
      await shows(page, "#rules", /most kills.*strikes by itself/s);
      assert.match(await page.innerText("#rules"), moving);
      assert.match(await page.inputValue("#join-name"), /^\w+ \w+ \d+$/);
      assert.deepEqual(await layoutFaults(page), []);
    }
    for (const viewport of [{ width: 320, height: 568 }, { width: 720, height: 390 }, PHONE.viewport]) {
      await bob.setViewportSize(viewport);
      await isLaidOutWell(bob);
    }
    await screenshot(ann, "arena-welcome");
    await screenshot(bob, "arena-welcome-phone");
    assert.deepEqual((await server.get("/v1/players")).players, []);
  });

  it("explains a name that will not do, and sends nobody to the server under it", async () => {
    for (const [name, problem] of [
      ["   ", "needs a letter or a digit"],
      ["A\u200bnn", "invisible characters"],
      [`${LONG_NAME}2`, "at most 24 characters, and this one has 25"],
    ]) {
      await bob.fill("#join-name", name);
      await choose(bob, "Play");
      await shows(bob, "#join-problem", problem);
    }
    assert.deepEqual((await server.get("/v1/players")).players, []);
  });

  it("keeps labels whole and apart, for heroes at the gate or beyond any edge of the screen", async () => {
    // No key can put a hero on an exact spot, so the page's labels are given a scene of the test's own.
    const stand = await bob.evaluateHandle(async () => {
      const labels = new (await import("./labels.js")).Labels();
      const painter = { project: ({ x, y }) => ({ x: innerWidth / 2 + 2 * x, y: innerHeight / 2 + 2 * y }) };
      document.querySelector("dialog").close();
      labels.measurePanels();
      return (names, x, y) => {
        const heroes = names.map((name) => ({ components: { "arena.hero": { name } } }));
        const figures = new Map(heroes.map((entity) => [entity, { entity, x, y }]));
        labels.show({ heroes, figures, gate: { x: 0, y: 0 }, camera: { x: 0, y: 0 }, teamOf: () => "red" }, painter);
      };
    });
    const atGate = [-12, 0, 12, 18].map((y) => [0, y]);
    const afar = [-200, 200].flatMap((x) => [-200, 0, 200].map((y) => [x, y]));
    for (const place of [...atGate, ...afar]) {
      await stand.evaluate((stand, scene) => stand(...scene), [["Ann", LONG_NAME], ...place]);
      assert.deepEqual(await bob.locator("#labels > :visible").allTextContents(), ["Gate", "Ann", LONG_NAME]);
      assert.deepEqual(await layoutFaults(bob), []);
    }
    await bob.reload();
    await shows(bob, "#rules");
  });

  it("lets two players in, and shows each the other", async () => {
    await ann.fill("#join-name", "Ann");
    await ann.keyboard.press("Enter");
    // The first to come is red.
    await shows(ann, "#scoreboard li", "Ann");
    await bob.fill("#join-name", MARKUP);
    await bob.getByRole("button", { name: "Play" }).tap();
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

  it("gives a player who reloads the same name, team and kills", async () => {
    const before = await heroOf("Ann");
    await ann.reload();
    await shows(ann, "#scoreboard .own[data-tint=red]", "Ann1");
    const after = await heroOf("Ann");
    assert.notEqual(after["arena.hero"].player, before["arena.hero"].player);
    assert.deepEqual(after["arena.position"], before["arena.position"]);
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

  describe("a third player, on a phone", () => {
    let cat;
    after(() => cat?.close());

    it("is no twin by a space, and keeps a long name whole, also after a reload", async () => {
      cat = await open("?name=Ann", PHONE);
      await shows(cat, "#lobby-text", "already here");
      await cat.fill("#join-name", " Ann ");
      await Promise.all([cat.waitForResponse("**/ticket"), choose(cat, "Play")]);
      await cat.locator("#join-progress").waitFor({ state: "hidden" });
      assert.equal(await cat.inputValue("#join-name"), "Ann");
      assert.equal((await server.get("/v1/players")).players.length, 2);

      await cat.fill("#join-name", LONG_NAME);
      await choose(cat, "Play");
      await shows(ann, "#scoreboard li", LONG_NAME);
      await shows(cat, "#labels .own", LONG_NAME);
      await cat.reload();
      await shows(cat, "#labels .own", LONG_NAME);
    });

    it("has controls that fit a finger, and names that are whole", async () => {
      await shows(cat, "#scoreboard .own", LONG_NAME);
      for (const page of [cat, bob, ann]) await isLaidOutWell(page);
      await screenshot(cat, "arena-long-name");
    });

    it("is told of a fall until they steer again", async () => {
      const [victim, attacker] = [(await heroOf(LONG_NAME)).id, (await heroOf(MARKUP)).id];
      await server.post("/v1/events/arena.strike", { attacker, victim, damage: 10_000 });
      await shows(cat, "#fallen", `${MARKUP} struck you down`);
      await screenshot(cat, "arena-fallen");
      await shows(ann, "#messages li", `${LONG_NAME} has fallen`);
      assert.equal(await ann.isVisible("#fallen"), false);
      await until("the news has gone", async () => {
        for (const key of ["a", "d"]) await cat.keyboard.press(key, { delay: 200 });
        return cat.isHidden("#fallen");
      });
    });

    it("can read why they were sent away, though they hold Space, and can watch instead", async () => {
      await cat.keyboard.down("Space");
      await server.post("/v1/kick", { player: LONG_NAME, message: MARKUP });
      await shows(cat, "#lobby-text", MARKUP);
      await cat.locator("#join-buttons:enabled").waitFor();
      // The first repeats the held key.
      await cat.keyboard.down("Space");
      await cat.keyboard.up("Space");
      for (const key of ["Enter", "Escape", "Escape"]) await cat.keyboard.press(key);
      assert.deepEqual([await cat.isVisible("#lobby"), await cat.textContent("#join-progress")], [true, ""]);
      assert.deepEqual(await layoutFaults(cat), []);

      await choose(cat, "Watch");
      await shows(cat, "#health", "Spectating");
      assert.equal((await until("the spectator is listed", () => seatOf(LONG_NAME))).role, "spectator");
      assert.equal(await cat.isVisible("#horn"), false);
    });

    it("can leave, and finds the name in the form on the next visit", async () => {
      await cat.click("#leave");
      await until("the seat is given up", async () => !(await seatOf(LONG_NAME)));
      await cat.evaluate(() => sessionStorage.clear());
      await cat.reload();
      await shows(cat, "#rules");
      assert.equal(await cat.inputValue("#join-name"), LONG_NAME);
    });
  });

  it("takes a ticket from the address", async () => {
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

  describe("a player on a WebSocket, whose network falls silent", () => {
    let context, network, gus;
    before(async () => {
      context = await browser.newContext(PHONE);
      network = await addProxy(context, server.play);
      pages.push((gus = await openPage(context, `${server.admin}/game/?name=Gus`)));
      await shows(gus, "#labels .own", "Gus");
      await gus.locator("#status[data-transport=websocket]").waitFor();
    });
    after(async () => {
      await context?.close();
      network?.close();
    });

    it("is told so, and gets the same seat back", async () => {
      const { id } = await seatOf("Gus");
      network.silence();
      await until("the page tries to reconnect", async () => {
        const title = await gus.textContent("#notice-title");
        assert.notEqual(title, "Time stands still");
        return title === "Reconnecting…";
      });
      assert.ok(await gus.isDisabled("#horn"));
      network.restore();
      await gus.locator("#notice").waitFor({ state: "hidden" });
      assert.equal((await seatOf("Gus")).id, id);
    });

    it("gets in after a reload, once the server has let go of the dead connection", async () => {
      network.silence({ onlyOpen: true });
      await gus.reload();
      await shows(gus, "#lobby-text", "still holds your place");
      network.restore();
      await shows(gus, "#labels .own", "Gus");
      assert.equal(await gus.isVisible("#lobby"), false);
      await gus.click("#leave");
      await until("the seat is given up", async () => !(await seatOf("Gus")));
    });
  });

  it("moves the hero before the server has heard the input, and sends that again until it has", async () => {
    const start = (await heroOf("Ann"))["arena.position"];
    const write = await ann.evaluateHandle(() => WritableStreamDefaultWriter.prototype.write);
    // Both at once: the server soon holds back frames that get no report, and the page's clock then waits.
    await ann.evaluate(() => {
      WritableStreamDefaultWriter.prototype.write = async () => {};
      dispatchEvent(new KeyboardEvent("keydown", { code: "KeyS", key: "s" }));
    });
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

  it("says when time stands still, also to a player who reloads meanwhile", async () => {
    await server.post("/v1/tick/freeze");
    await shows(ann, "#notice", "The server is frozen. The game goes on");
    await ann.reload();
    await shows(ann, "#notice", "The server is frozen. You enter when it runs again.");
    await screenshot(ann, "arena-frozen");
    await server.post("/v1/tick/unfreeze");
    await shows(ann, "#scoreboard .own", "Ann");
    await ann.locator("#notice").waitFor({ state: "hidden" });
    assert.doesNotMatch(await ann.textContent("#messages"), /Ann has left/);
  });

  it("slows time at the horn, says what each call of it did, drops a spectator, and recovers", async () => {
    await shows(bob, "#horn", "overloads the server");
    await bob.close();
    const watcher = await open("?name=Eve&role=spectator", PHONE);
    await shows(watcher, "#health", "Spectating");
    await ann.click("#horn");
    await shows(ann, "#messages li", "Ann sounds the horn");
    await until("a second call is turned down", async () => {
      await ann.keyboard.press("h");
      return (await ann.textContent("#messages")).includes("The horn does nothing so soon after a stampede.");
    });
    await Promise.all([shows(ann, "#notice", /Time is slowed ×[2-6]/), shows(ann, "#in-view", /^\d\d+ creatures/)]);
    await screenshot(ann, "arena-stampede");
    await shows(watcher, "#lobby-text", /The arena is \d times slower than it should be, so spectators must leave\./);
    await screenshot(watcher, "arena-dropped");
    assert.ok(server.events.some(({ level }) => level === "player-shedding"));
    await ann.locator("#notice").waitFor({ state: "hidden" });
    assert.ok(await seatOf("Ann"));
  });

  it("says when the server has gone, and has thrown nothing", async () => {
    await server.stop("SIGINT");
    await shows(ann, "#lobby-text", "The server has shut down.");
    assert.deepEqual(
      pages.flatMap((page) => page.problems),
      [],
    );
  });
});
