// The dashboard on a phone's touch screen, against a real server that runs the demo.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import {
  PHONE,
  buttonNamed,
  editAnswers,
  eventsOf,
  join,
  keysOf,
  openDashboard,
  refreshes,
  shows,
} from "./dashboard-support.js";
import { copyDemo, scratchFolder, screenshot, startServer, until } from "./support.js";

/** @import { Locator, Page } from "playwright-core" */

const LEAST_TARGET_PX = 44;

/** @param {Locator} target */
async function middleOf(target) {
  const { x, y, width, height } = await target.boundingBox();
  return [x + width / 2, y + height / 2];
}

/** @param {Page} page */
const orderOf = (page) => page.locator("#systems tr").evaluateAll((rows) => rows.map((row) => row.dataset.system));

/**
 * What is too small for a finger or runs off the screen, outside the drawings that scroll or zoom.
 * @param {Page} page
 */
function misfits(page) {
  return page.locator("button, input, select, summary, nav a, td").evaluateAll((all, least) => {
    const isMisfit = (element) => {
      const { left, right, width, height } = element.getBoundingClientRect();
      const isSmall = !element.matches("td") && Math.min(width, height) < least;
      return element.checkVisibility() && (isSmall || left < 0 || right > document.documentElement.clientWidth);
    };
    return all.filter(isMisfit).map((element) => `${element.tagName} ${element.id} ${element.textContent}`);
  }, LEAST_TARGET_PX);
}

describe("on a phone", () => {
  let server;
  before(async () => {
    const folder = copyDemo({ tick: { rate: 10 }, "plugins.spawning": { population: 20 } });
    server = await startServer(folder, ["--web", scratchFolder()]);
  });
  after(() => server?.stop());

  test("a tap disables the system that was aimed at, while their costs change places", async (t) => {
    const page = await openDashboard(t, server, "/", PHONE);
    let turn = 0;
    await editAnswers(page, "systems", ({ systems }) => systems.push(...systems.splice(0, ++turn % systems.length)));
    await page.locator("#costliest", { hasText: "/" }).tap();
    const name = await page.locator("tr.revealed").getAttribute("data-system");
    const [aim, order] = [await middleOf(buttonNamed(page, `Disable ${name}`)), await orderOf(page)];
    // Longer than a finger counts as moving.
    await refreshes(page, 6);
    await page.touchscreen.tap(...aim);
    await shows(page, "#problem-summary", `${name} is disabled`);
    const switched = (await eventsOf(server, "switched")).map(({ system }) => system);
    assert.deepEqual(switched, [name]);
    assert.deepEqual([await middleOf(buttonNamed(page, `Enable ${name}`)), await orderOf(page)], [aim, order]);
    await screenshot(page, "dashboard-phone-systems");

    await page.locator("#systems-sort").tap();
    assert.equal((await orderOf(page))[0], name);
    await server.post("/v1/enable", { system: name });
  });

  test("a tap on Kick meets the same player, although one above has left", async (t) => {
    const [ann] = [await join(t, server, "ann"), await join(t, server, "bob"), await join(t, server, "cy")];
    const page = await openDashboard(t, server, "/#players", PHONE);
    const aim = await middleOf(buttonNamed(page, "Kick bob"));
    ann.socket.close();
    await page.locator('#seats tr[data-key="ann"][inert]').waitFor();
    await page.touchscreen.tap(...aim);
    await shows(page, "#question-title", "Kick bob?");
    await buttonNamed(page.getByRole("dialog"), "Kick").tap();
    await until("only the third is left", async () => (await keysOf(server)).join() === "cy");
  });

  test("every view fits the screen, and the controls are within a screen of the top", async (t) => {
    await join(t, server, "dee");
    const page = await openDashboard(t, server, "/", PHONE);
    // The demo itself turns such a key away.
    await editAnswers(page, "players", ({ players }) => (players.at(-1).key = "a-player-with-a-long-key".repeat(5)));
    await shows(page, "#characters-held", /^[1-9]/);
    assert.ok((await buttonNamed(page, "Freeze").boundingBox()).y < PHONE.viewport.height);
    const views = [
      ["Overview", "#slowest summary"],
      ["Graph", "#plan .node"],
      ["Profile", "#profile-start"],
      ["History", "#events summary"],
      ["Inspector", "#schemas button"],
      ["Players", '#seats tr[data-key^="a-player"]'],
    ];
    for (const [view, content] of views) {
      await page.getByRole("navigation").getByRole("link", { name: view }).tap();
      await page.locator(content).first().waitFor();
      assert.deepEqual(await misfits(page), [], view);
      await screenshot(page, `dashboard-phone-${view.toLowerCase()}`);
    }
    const { height } = await page.locator('#seats tr[data-key^="a-player"] b').boundingBox();
    assert.ok(height < 24, `a key should keep to one line, and is ${height} px high`);
  });
});
