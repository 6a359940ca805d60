// What the dashboard shows of saving, characters, bandwidth and failures, and how it gets in.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { test } from "node:test";
import { DESKTOP, copyGuests, editAnswers, join, openDashboard, press, shows, visit } from "./dashboard-support.js";
import { scratchFolder, screenshot, startServer, until } from "./support.js";

const TOKEN = "a-token-of-some-length";

/** @type {(page: import("playwright-core").Page, selector: string) => Promise<number>} */
const numberAt = async (page, selector) => Number((await page.locator(selector).textContent()).replaceAll(",", ""));

test("behind a token it needs the token, and shows a restored world and its log", async (t) => {
  const [folder, state, tokenFile] = [copyGuests(), scratchFolder(), path.join(scratchFolder(), "token")];
  const first = await startServer(folder, ["--state", state]);
  await first.post("/v1/tick/step", { ticks: 2 });
  const { tick } = await first.post("/v1/snapshot");
  await first.stop();
  fs.writeFileSync(tokenFile, TOKEN);
  const server = await startServer(folder, ["--state", state, "--admin-token-file", tokenFile]);
  t.after(() => server.stop());
  for (const route of ["/", "/dashboard/main.js", "/v1/status", "/v1/bandwidth", "/v1/deploys"]) {
    assert.equal((await fetch(server.admin + route)).status, 401, route);
  }

  const httpCredentials = { username: "anybody", password: TOKEN };
  const page = await openDashboard(t, server, "/", { ...DESKTOP, httpCredentials });
  await shows(page, "#log-state", /log (working|behind)/);
  await until("the durable tick rises", async () => (await numberAt(page, "#log-tick")) > tick);
  await shows(page, "#log-bytes", /^[1-9][\d.,]* (Ki)?B$/);
  await press(page, "Freeze");
  await shows(page, "#state", "frozen");
  await visit(page, "History");
  await shows(page, "#events details:last-child", `The world was restored at tick ${tick.toLocaleString("en-GB")}`);

  // A password in the address is the other way in, and `fetch` refuses such an address as a base.
  const linked = await openDashboard(t, { admin: server.admin.replace("//", `//anybody:${TOKEN}@`) });
  await shows(linked, "#state", "frozen");

  await visit(page, "Overview");
  await editAnswers(page, "status", (status) => {
    Object.assign(status.log, { failing: true, failures: 3, lag_ms: 4200 });
    Object.assign(status.characters, { held: 5, loading: 6, releasing: 7 });
  });
  await shows(page, "#problem-summary", "The log cannot be written");
  await shows(page, "#log-panel", /log failing.*Lag4200 ms.*Failed writes3/s);
  await shows(page, "#characters-panel", /Held5\s*Loading6\s*Releasing7/);
});

test("a failing Critical system, a quarantine and a store that is down are each named", async (t) => {
  const store = net.createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(store, "listening");
  t.after(() => store.close());
  const folder = copyGuests({
    limits: { max_backoff_ticks: 1 },
    "plugins.bank": { broken: [0, 999999] },
    'systems."bank/shuffle"': { priority: "critical" },
  });
  const server = await startServer(folder, ["--characters", `postgres://game@127.0.0.1:${store.address().port}/game`]);
  t.after(() => server.stop());
  const page = await openDashboard(t, server);
  await shows(page, "#state", "not ready");
  await shows(page, "#problem-summary", "Not ready, as a Critical system is failing: bank/shuffle");
  await shows(page, "#problem-summary", "The store of characters is down");
  await shows(page, "#store-state", "store down");
  await shows(page, "#log-panel", "not saved");

  await editAnswers(page, "systems", ({ systems }) => {
    for (const system of systems.filter(({ plugin }) => plugin === "echo").slice(0, 3)) system.state = "quarantined";
  });
  await shows(page, "#problem-summary", "3 systems are quarantined");
  await page.locator("#problems summary").click();
  await shows(page, "#problem-list", /bank\/shuffle: .*robbed/s);
  await screenshot(page, "dashboard-problems");
  await page.locator("#problem-list").getByRole("link", { name: "bank/shuffle" }).click();
  await page.locator('tr.revealed[data-system="bank/shuffle"]').waitFor();
});

test("bandwidth is shown by client and by component, and views recover from an outage", async (t) => {
  const server = await startServer(copyGuests({ door: { frame_divisor: 1 } }), ["--web", scratchFolder()]);
  t.after(() => server.stop());
  await join(t, server, "ann");
  const page = await openDashboard(t, server, "/#players");
  await shows(page, '#seats tr[data-key="ann"]', /[1-9][\d.]* (Ki)?B\/s.*KiB in all/);
  for (const name of ["echo.runner", "echo.clock", "Headers, ids and removals"]) {
    await shows(page, `#uses [data-name="${name}"]`, /[1-9]\d* B\/s · \d+%/);
  }

  await page.route("**/v1/**", (route) => route.abort());
  await shows(page, "#outage", "cannot be reached");
  await visit(page, "Profile");
  await press(page, "Profile");
  await shows(page, "#profile-status", "cannot be reached");
  await page.goto(`${server.admin}/#inspector?name=echo.clock`);
  await shows(page, "#schemas", "cannot be reached");
  await shows(page, "#inspected", "cannot be reached");

  await page.unrouteAll({ behavior: "ignoreErrors" });
  await shows(page, "#schemas", "echo.runner");
  await shows(page, "#inspected tr", /^ticksu320[1-9]/);
  await visit(page, "Profile");
  await shows(page, "#profile-status", "The server is back");
});
