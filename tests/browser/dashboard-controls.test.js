// The dashboard's controls, and what it says of them, against a real server with two small plugins.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import {
  buttonNamed,
  connect,
  copyGuests,
  eventsOf,
  join,
  keysOf,
  openDashboard,
  press,
  refreshes,
  shows,
  visit,
} from "./dashboard-support.js";
import { configure, scratchFolder, screenshot, startServer, until } from "./support.js";

describe("on one shard", () => {
  let folder, server;
  before(async () => {
    const settings = { "plugins.bank": { broken: [0, 0] }, 'systems."echo/run"': { priority: "critical" } };
    folder = copyGuests(settings);
    server = await startServer(folder, ["--web", scratchFolder(), "--state", scratchFolder()]);
  });
  after(() => server?.stop());

  test("a double click counts once, and a Critical system that is off is a problem", async (t) => {
    const page = await openDashboard(t, server);
    await shows(page, "#problem-count", "No problems");
    // The second click comes only once the button has become its opposite.
    async function doubleClick(name, opposite) {
      await buttonNamed(page, name).click();
      await buttonNamed(page, opposite).waitFor();
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
    }
    await doubleClick("Disable echo/run", "Enable echo/run");
    await shows(page, '#problems[data-tone="bad"]', "The Critical system echo/run is disabled");
    await doubleClick("Freeze", "Unfreeze");
    await shows(page, "#rate", /^0 Hz$/);
    await refreshes(page, 1);
    assert.equal((await eventsOf(server, "switched")).length, 1);
    assert.deepEqual(await eventsOf(server, "unfrozen"), []);

    await press(page, "Unfreeze");
    await press(page, "Enable echo/run");
    await shows(page, "#problem-count", "No problems");
  });

  test("steps that are left are counted, and Freeze calls them off", async (t) => {
    const page = await openDashboard(t, server);
    t.after(() => server.post("/v1/tick/unfreeze"));
    // The real route answers so only after ten seconds.
    const json = { tick: 100, steps: 200 };
    await page.route("**/v1/tick/step", (route) => route.fulfill({ json }), { times: 1 });
    await page.getByLabel("Ticks to step").fill("300000");
    await press(page, "Step");
    await shows(page, ".notice", "Still stepping, with 200 ticks to go");

    await press(page, "Step");
    await shows(page, "#state", "stepping");
    await shows(page, "#state-detail", /^[\d,]{7} to go$/);
    await press(page, "Freeze");
    await shows(page, "#state", "frozen");
    assert.equal((await server.get("/v1/status")).steps, 0);
  });

  test("bad input gets plain words, and names get no backticks", async (t) => {
    const page = await openDashboard(t, server);
    const refusal = (text) => shows(page, ".notice[role=alert]", text);
    await page.getByLabel("Ticks to step").fill("-1");
    await press(page, "Step");
    await refusal("Give a whole number of ticks to step, 1 or more.");
    await page.getByLabel("Ticks to sprint").fill("0");
    await press(page, "Sprint");
    await refusal("Give a whole number of ticks to sprint, 1 or more.");
    await page.getByLabel("Rate in hertz").fill("5000");
    await press(page, "Set rate");
    await refusal("rate is 5000; it must be from 1 to 1000");
    await page.getByLabel("Event name").fill("nite");
    await press(page, "Inject");
    await refusal("did you mean note?");
    await page.getByLabel("Event fields").fill("{number: 4");
    await press(page, "Inject");
    await refusal("Write the fields as a JSON object");
    assert.doesNotMatch(await page.locator("body").innerText(), /`/);
    assert.deepEqual(await eventsOf(server, "sprint"), []);
  });

  test("HTML in a player's key stays text, and the player can be kicked", async (t) => {
    const key = '<img src="x" onerror="alert(1)"><b id="planted">ann</b>';
    const page = await openDashboard(t, server, "/#players");
    const { messages } = await join(t, server, key);
    await connect(t, server, "not a ticket");
    await shows(page, "#seats td", key);
    await shows(page, "#refusals tr", "no-ticket");

    await press(page, `Kick ${key}`);
    await shows(page, "#question-title", key);
    assert.equal(await page.locator('#planted, img[src="x"]').count(), 0);
    await page.getByLabel("A last message").fill("Change your name");
    await press(page.getByRole("dialog"), "Kick");
    await shows(page, ".notice", `Kicked ${key}`);
    assert.equal(await page.locator('#planted, img[src="x"]').count(), 0);

    const { kicked } = await until("the player is told", () => messages.find((message) => message.kicked));
    assert.equal(kicked.message, "Change your name");
    await visit(page, "History");
    await shows(page, "#events summary", `An operator kicked ${key}`);
    assert.equal(await page.locator('#planted, img[src="x"]').count(), 0);
    await visit(page, "Players");
    await page.locator("#seats-empty").waitFor();
  });

  test("a kick of a player who has left hits nobody whose id is that key", async (t) => {
    await join(t, server, "ann");
    const key = String((await server.get("/v1/players")).players[0].id);
    const { socket } = await join(t, server, key);
    const page = await openDashboard(t, server, "/#players");
    await press(page, `Kick ${key}`);
    socket.close();
    await until("they have left", async () => !(await keysOf(server)).includes(key));
    await press(page.getByRole("dialog"), "Kick");
    await shows(page, ".notice[role=alert]", `there is no player with the key ${key} here`);
    assert.deepEqual(await keysOf(server), ["ann"]);
  });

  test("the history tells of operators in words, and keeps snapshots apart", async (t) => {
    await join(t, server, "`bob`");
    await server.post("/v1/kick", { player: "`bob`", message: "Go home" });
    await server.post("/v1/disable", { system: "bank/read" });
    await server.post("/v1/enable", { system: "bank/read" });
    await server.post("/v1/snapshot");
    await until("it is in the history", async () => (await eventsOf(server, "snapshot")).length > 0);
    const page = await openDashboard(t, server, "/#history");
    await shows(page, "#events summary", /An operator kicked `bob` \(id \d+\): Go home/);
    await shows(page, "#events summary", "An operator disabled bank/read");
    await shows(page, "#events summary", "Loaded 2 plugins: bank, echo");
    assert.equal(await page.locator("#events .pill", { hasText: "snapshot" }).count(), 0);
    await page.getByLabel("Events shown").selectOption("saving");
    await shows(page, "#events summary", /Saved snapshot-\d+-tick/);
  });

  test("a plugin's file that is cut short is a problem until it is whole again", async (t) => {
    const page = await openDashboard(t, server);
    const file = path.join(folder, "echo.wasm");
    const whole = fs.readFileSync(file);
    fs.writeFileSync(file, whole.subarray(0, whole.length >> 1));
    await shows(page, "#problem-summary", "Rejected echo.wasm");
    await page.locator("#problems summary").click();
    await shows(page, "#problem-list", "cut short");
    fs.writeFileSync(file, whole);
    await shows(page, "#problem-count", "No problems");
  });

  test("a rollback names what it undoes, and a reload what it holds back or brings", async (t) => {
    const page = await openDashboard(t, server);
    await press(page, "Roll back");
    await shows(page, ".notice", "There is no deploy to roll back.");
    const deploy = async (broken) => {
      const count = (await eventsOf(server, "config")).length;
      configure(folder, { "plugins.bank": { broken } });
      await until("it is live", async () => (await eventsOf(server, "config")).length > count);
    };
    await deploy([1, 1]);
    await press(page, "Roll back");
    await shows(page, "#question li", "plugins.bank.broken from [1,1] to [0,0]");
    await deploy([2, 2]);
    await press(page.getByRole("dialog"), "Roll back");
    await shows(page, ".notice", "Nothing was rolled back, as the deploys changed");

    await press(page, "Roll back");
    await shows(page, "#question li", "plugins.bank.broken from [2,2] to [1,1]");
    await screenshot(page, "dashboard-rollback");
    await press(page.getByRole("dialog"), "Roll back");
    await shows(page, ".notice", "The earlier settings apply: plugins.bank.broken from [2,2] to [1,1]");
    await shows(page, "#problem-summary", "Held back since a rollback: the settings");
    await press(page, "Reload");
    await shows(page, ".notice", /Nothing changed.\s+Held back .* the settings/);
    await press(page, "Force reload");
    await shows(page, ".notice", "The new settings apply: plugins.bank.broken from [1,1] to [2,2]");
    await shows(page, "#problem-count", "No problems");
  });

  test("a setting that faults is told of as taken back", async (t) => {
    const page = await openDashboard(t, server);
    await visit(page, "History");
    configure(folder, { "plugins.bank": { broken: [0, 999999] } });
    const newest = '#events details:first-child summary:has(.pill[data-tone="warning"])';
    await shows(page, newest, "The earlier settings are back: plugins.bank.broken from [0,999999] to [");
    await shows(page, "#events summary", "Rolled back a deploy, as bank/shuffle faulted on probation");
    await screenshot(page, "dashboard-history");
  });
});
