// What bundling makes possible, and what it must not change.

import legacy, { price } from "#legacy";
import { platform } from "#portable";

import { check, refused, same } from "./checks.js";
import * as cave from "./levels/cave.js";
import loot from "./loot.json" with { type: "json" };
import rates from "./packages/legacy/rates.json";

check("json", () => same([loot, rates], [{ chest: ["sword", "naïve ☃"], gold: 12 }, { gem: 25 }]));

check("commonjs", () => {
  same([price(2), legacy.price(3)], [50, 75]);
  refused(legacy.read, "packages/legacy/index.cjs needs Node's built-in module `fs`");
});

check("browser-entries", () => same([legacy.platform, platform], ["web", "web"]));

const awaited = await Promise.resolve(loot.gold);
const loaded = await import("./levels/field.js");
check("top-level-await", () => same([awaited, loaded.depth, typeof import.meta], [12, 1, "object"]));

check("dynamic-import", async () => {
  const depths = [];
  for (const name of ["cave", "field"]) depths.push((await import(`./levels/${name}.js`)).depth);
  for (const path of ["./levels/field.js", "./levels/cave.js"]) depths.push((await import(path)).depth);
  same(depths, [3, 1, 1, 3]);
  const absent = "./levels/moon.js";
  same(await import(absent).catch((error) => error.message.includes("is not in the plugin")), true);
});

class Boss {}
function roar() {}
const growl = () => {};
check("names", () => {
  const inner = () => {};
  const names = [Boss, cave.Boss, roar, cave.roar, growl, cave.growl, inner].map(({ name }) => name);
  same(names, ["Boss", "Boss", "roar", "roar", "growl", "growl", "inner"]);
});

const depth = cave.depth;
check("strict-mode", () => {
  /** @type {{ gold: number }} */
  const purse = Object.freeze({ gold: 1 });
  refused(() => purse.gold++, "read-only");
  {
    function depth() {}
    same(depth.name, "depth");
  }
  same(depth, 3);
});
