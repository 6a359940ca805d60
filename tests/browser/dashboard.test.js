// The dashboard, in Chromium, against a real server that runs the demo.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { buttonNamed, editAnswers, openDashboard, press, refreshes, shows, visit } from "./dashboard-support.js";
import { configure, copyDemo, screenshot, startServer, until } from "./support.js";

const HERD = 1500;
const CULPRIT = "steering/flock_nearby";
/** It runs in every tick, and calls the host. */
const PROFILED = "movement/advance";
// In so small an arena the whole herd is near an observer. A tick then takes over 10 million fuel, and under 2
// million without the culprit, so neither the overload nor the recovery is a close call.
const SETTINGS = {
  // Slow enough that only fuel raises the level, also in a debug build on a busy machine.
  tick: { rate: 10 },
  overload: { fuel_per_tick: 6_000_000, min_tick_rate_hz: 1 },
  // Throttling alone would otherwise end the overload.
  [`systems."${CULPRIT}"`]: { throttled_tick_divisor: 1 },
  "plugins.spawning": { population: 20, arena_radius: 60 },
  "plugins.stampede": { herd: HERD, seconds: 100_000 },
};

/** Gives the frame with the most time among those at `index` in a profile's stacks, and that time. */
function heaviest({ stacks }, index) {
  const totals = new Map();
  for (const { frames, ms } of stacks.filter((stack) => stack.frames.length > 0)) {
    const key = JSON.stringify(frames.at(index));
    totals.set(key, (totals.get(key) ?? 0) + ms);
  }
  const [key, ms] = Array.from(totals).sort((a, b) => b[1] - a[1])[0];
  return [JSON.parse(key), ms];
}

test("an operator finds the system behind an overload, and ends it", async (t) => {
  const server = await startServer(copyDemo(SETTINGS));
  t.after(() => server.stop());
  const page = await openDashboard(t, server);
  const herdSize = async () => (await server.get("/v1/entities?with=arena.stampeder&limit=1")).total;
  await shows(page, "#level", "normal");

  await page.getByLabel("Event name").fill("arena.horn");
  await press(page, "Inject");
  await until("the herd is in", async () => (await herdSize()) > HERD / 2);
  await shows(page, "#level", "tick-rate-modulation");
  await shows(page, "#level-detail", "raised by fuel");
  await page.locator('#chart .band[data-level="tick-rate-modulation"]').first().waitFor();
  await shows(page, "#blame.accusing", CULPRIT);
  await shows(page, "#systems tr:first-child", CULPRIT);
  await screenshot(page, "dashboard-overloaded");

  await press(page, `Disable ${CULPRIT}`);
  await shows(page, `#systems tr[data-system="${CULPRIT}"]`, "disabled");
  await shows(page, "#level", "normal");
  assert.ok((await herdSize()) > HERD / 2, "the herd should outlast the overload");
  await screenshot(page, "dashboard-recovered");

  await press(page, `Enable ${CULPRIT}`);
  await shows(page, "#level", /throttling|reduction|modulation/);
});

test("the accounts show a limited plugin against its share, and why it is set aside", async (t) => {
  const folder = copyDemo({ ...SETTINGS, "sandbox.limited.stampede": { share: 0.1, grants: ["*"] } });
  const server = await startServer(folder);
  t.after(() => server.stop());
  const page = await openDashboard(t, server);
  const row = '#accounts tr[data-plugin="stampede"]';
  await shows(page, row, /limited.*of 10%/);
  await shows(page, '#accounts tr[data-plugin="combat"]', /trusted.*of 100%/);

  configure(folder, { "sandbox.limited.stampede": { grants: [] } });
  await shows(page, row, /set aside.*grant/);
  await shows(page, "#accounts-note", "1 limited, 1 set aside");
  await screenshot(page, "dashboard-accounts", { fullPage: true });
});

test("a system is profiled from its row, and its flame graph zooms", async (t) => {
  const server = await startServer(copyDemo({ tick: { rate: 30 }, "plugins.spawning": { population: 2000 } }));
  t.after(() => server.stop());
  const page = await openDashboard(t, server);
  await page.locator("#systems").getByRole("link", { name: PROFILED, exact: true }).click();
  await page.locator("#profile-start:focus").waitFor();
  await page.getByLabel("seconds").fill("1");
  const frames = (kind) => page.locator(`#flame button${kind}`);
  // Where the samples fall is chance, so this profiles until both kinds of frame are drawn.
  const profile = await until("the host and the guest are both sampled", async () => {
    const [response] = await Promise.all([page.waitForResponse("**/v1/profile"), press(page, "Profile")]);
    assert.equal(response.status(), 200, await response.text());
    await page.locator('#profile-start[aria-busy="false"]').waitFor();
    return (await frames(".host").count()) > 0 && (await frames(".guest").count()) > 0 && response.json();
  });
  assert.deepEqual([profile.system, profile.seconds], [PROFILED, 1]);
  await screenshot(page, "dashboard-profile");

  const widthOf = async (frame) => (await frame.boundingBox()).width;
  const whole = await widthOf(frames("").first());
  const widest = page.locator("#flame > :nth-child(2) > button").first();
  const [outermost, outermostMs] = heaviest(profile, 0);
  assert.ok(Math.abs((await widthOf(widest)) - (whole * outermostMs) / profile.ms) < 1);
  await widest.hover();
  assert.equal(await page.locator("#flame-readout b").textContent(), outermost.name);
  await shows(page, "#flame-readout", /ms per run · [\d.]+%/);

  const [innermost, innermostMs] = heaviest(profile, -1);
  const [line, , share] = await page.locator("#lines tr:first-child td").allTextContents();
  assert.ok(line.startsWith(innermost.name) && line.endsWith(innermost.place ?? ""), line);
  assert.ok(Math.abs(parseFloat(share) - (100 * innermostMs) / profile.ms) < 0.1, share);

  const drawn = await frames("").count();
  await frames(".host").first().click();
  await refreshes(page, 2);
  assert.equal(await widthOf(frames(".host:focus")), whole);
  assert.ok((await frames(".caller").count()) > 0);
  await press(page, "Reset zoom");
  assert.deepEqual([await frames("").count(), await frames(".caller").count()], [drawn, 0]);
});

describe("on a quiet shard", () => {
  let server;
  before(async () => (server = await startServer(copyDemo(SETTINGS))));
  after(() => server?.stop());

  test("freeze and step move the clock as asked", async (t) => {
    const page = await openDashboard(t, server);
    t.after(() => server.post("/v1/tick/unfreeze"));
    await press(page, "Freeze");
    await shows(page, "#state", "frozen");
    const { tick } = await server.get("/v1/status");

    await page.getByLabel("Ticks to step").fill("3");
    await press(page, "Step");
    await shows(page, "#state-detail", new RegExp(`^tick ${(tick + 3).toLocaleString("en-GB")}$`));
    await refreshes(page, 2);
    assert.equal((await server.get("/v1/status")).tick, tick + 3);

    await press(page, "Unfreeze");
    await shows(page, "#state", "running");
    await until("it ticks again", async () => (await server.get("/v1/status")).tick > tick + 3);
  });

  test("the inspector shows the world, and reads it only when asked", async (t) => {
    const page = await openDashboard(t, server);
    const readings = [];
    page.on("request", (request) => /v1\/(world|entities|resources)/.test(request.url()) && readings.push(request));
    await refreshes(page, 2);
    assert.equal(readings.length, 0);

    await visit(page, "Inspector");
    await press(page, "arena.bounds");
    await shows(page, "#inspected tr", /radius.*60$/);
    await page.getByRole("button", { name: "tickwright.realm" }).click();
    await shows(page, "#inspected summary", '"pit"');
    const [pit] = (await server.get("/v1/entities?with=tickwright.realm")).entities;
    await page.getByLabel("Entity id").fill(pit.id);
    await press(page, "Find");
    await shows(page, "#inspected-title", `Entity ${pit.id}`);
    await shows(page, "#inspected .card", /tickwright\.realm.*"pit"/);

    await refreshes(page, 2);
    assert.equal(readings.length, 4);
  });

  test("each entity has an address, and those in an array are links", async (t) => {
    const [tile] = (await server.get("/v1/entities?with=arena.tile&limit=1")).entities;
    const neighbour = tile.components["arena.tile"].neighbours.find((id) => id !== "0" && id !== tile.id);
    const page = await openDashboard(t, server, `/#inspector?entity=${tile.id}`);
    const showsEntity = (id) => shows(page, "#inspected-title", new RegExp(`^Entity ${id}$`));
    await page.locator("#inspected").getByRole("link", { name: neighbour, exact: true }).first().click();
    await showsEntity(neighbour);
    await page.reload();
    await showsEntity(neighbour);
    await page.goBack();
    await showsEntity(tile.id);
    await screenshot(page, "dashboard-inspector");

    const linked = await page.evaluate(async () => {
      const { valueNodes } = await import("./dashboard/values.js");
      const type = "list<struct{entity_name: string<8>, pair: [entity; 2], spare: option<entity>}, 4>";
      const nodes = valueNodes([{ entity_name: "5", pair: ["6", "0"], spare: "7" }], type);
      return nodes.map((node) => node.hash ?? node).join("");
    });
    assert.equal(linked, '[{entity_name: "5", pair: [#inspector?entity=6, none], spare: #inspector?entity=7}]');
  });

  test("rows keep their places under a mouse that rests on them", async (t) => {
    const page = await openDashboard(t, server);
    const button = buttonNamed(page, "Disable combat/heal");
    await button.hover();
    const place = await button.boundingBox();
    await editAnswers(page, "systems", ({ systems }) => {
      systems.unshift(...systems.splice(-1), { ...systems[0], name: "newcomer/run" });
    });
    await shows(page, "#systems tr:last-child", "newcomer/run");
    await refreshes(page, 6);
    assert.deepEqual(await button.boundingBox(), place);
    await page.mouse.move(0, 0);
    await shows(page, "#systems tr:nth-child(2)", "newcomer/run");
  });

  test("a drain that is not confirmed is not sent", async (t) => {
    const page = await openDashboard(t, server);
    await press(page, "Drain");
    await press(page.getByRole("dialog"), "Cancel");
    await refreshes(page, 2);
    assert.equal((await server.get("/v1/status")).state, "running");
  });

  test("focus and open details survive refreshes", async (t) => {
    const page = await openDashboard(t, server);
    const slow = await page.locator("#slowest details").first().elementHandle();
    await (await slow.$("summary")).click();
    const toggle = await page.getByRole("button", { name: "Disable combat/heal" }).elementHandle();
    await toggle.focus();
    await refreshes(page, 6);
    assert.ok(await toggle.evaluate((element) => element.matches(":focus")));
    assert.ok(await slow.evaluate((element) => element.isConnected && element.open));
  });

  test("the graph has every system, and gives the reasons for edges", async (t) => {
    const page = await openDashboard(t, server, "/#graph");
    const plan = await server.get("/v1/plan");
    const edge = plan.edges.find(({ reason }) => reason === "event");
    await press(page, edge.to);
    await shows(page, "#graph-detail button", `${edge.from} emits ${edge.data} for ${edge.to}`);
    assert.equal(await page.locator("#plan").getByRole("button").count(), plan.systems.length);

    const declared = plan.edges.find(({ reason }) => reason === "after");
    await press(page, declared.from);
    await page.reload();
    await shows(page, "#graph-detail button", `${declared.from} goes before ${declared.to}`);
    const labels = await page.locator("#plan .edge.declared text").allTextContents();
    assert.ok(labels.includes("before") && !labels.includes("after"), labels.join());
    const phased = plan.edges.find(({ reason }) => reason === "phase");
    await press(page, phased.from);
    await shows(page, "#graph-detail button", `${phased.from} is in an earlier phase than ${phased.to}`);
  });

  test("a flame graph is walked with the keyboard, and HTML in its names stays text", async (t) => {
    const name = '<b id="planted">step</b>';
    const guest = (line) => ({ name, place: `<i>.rs:${line}`, kind: "guest" });
    const stacks = [
      { frames: [guest(1)], ms: 60 },
      { frames: [guest(2)], ms: 10 },
      { frames: [guest(2), { name: "data.read-column", place: null, kind: "host" }], ms: 30 },
    ];
    const page = await openDashboard(t, server, "/#profile");
    const request = new Promise((resolve) => page.route("**/v1/profile", resolve));
    await page.getByLabel("System to profile").selectOption(PROFILED);
    await page.getByRole("button", { name: "Profile" }).press("Enter");
    await shows(page, "#profile-status", `Sampling ${PROFILED} for 5 s`);
    await (await request).fulfill({ json: { system: PROFILED, seconds: 5, runs: 50, ms: 100, samples: 10, stacks } });
    await shows(page, "#profile-status", "50 runs");

    for (const key of ["Tab", "ArrowDown", "ArrowRight"]) await page.keyboard.press(key);
    const readout = await page.locator("#flame-readout p").allTextContents();
    assert.deepEqual(readout, [`${name} <i>.rs:2`, "0.800 ms per run · 40.0% · 0.200 ms of its own"]);
    const widths = () => page.locator("#flame button").evaluateAll((all) => all.map((it) => it.style.width));
    await page.keyboard.press("Enter");
    assert.deepEqual(await widths(), ["100%", "100%", "75%"]);
    await page.keyboard.press("Escape");
    assert.deepEqual(await widths(), ["100%", "60%", "40%", "30%"]);
    assert.deepEqual(await page.locator("#lines td:last-child").allTextContents(), ["60.0%", "30.0%", "10.0%"]);
    assert.equal(await page.locator("#planted, #profile-result i").count(), 0);
  });

  // Last, as it stops the server.
  test("a server that has gone is reported", async (t) => {
    const page = await openDashboard(t, server);
    await server.stop();
    await shows(page, "#outage", "The server cannot be reached");
    await press(page, "Freeze");
    await shows(page, ".notice[role=alert]", "could not be reached");
  });
});
