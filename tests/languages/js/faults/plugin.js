// A system for each fault whose stack is shown. Only the one that the setting `run` names does anything.

import { settings, string, system } from "tickwright";

import { descend, fetchLoot, inspect, quick, slow, spin } from "./helpers.js";
import { walk } from "./packages/walker/index.cjs";

const uses = { chosen: settings({ run: string(16) }) };

/** @param {number[]} items */
function openChest(items) {
  walk(items, inspect);
}

system("nested", {
  uses,
  run({ chosen }) {
    if (chosen.run === "nested") openChest([1, 2]);
  },
});

system("chain", {
  uses,
  run({ chosen }) {
    if (chosen.run !== "chain") return;
    Array.of(1, 2, 3)
      .map((item) => item + 1)
      .filter((item) => item < 3)
      .forEach(inspect);
  },
});

system("rejects", {
  uses,
  run({ chosen }) {
    if (chosen.run === "rejects") fetchLoot();
  },
});

system("pending", {
  uses,
  async run({ chosen }) {
    if (chosen.run === "pending") await new Promise(() => {});
  },
});

system("endless", {
  uses,
  run({ chosen }) {
    if (chosen.run === "endless") spin();
  },
});

system("recursion", {
  uses,
  run({ chosen }) {
    if (chosen.run === "recursion") descend(0);
  },
});

system("profiled", {
  uses,
  run({ chosen }) {
    if (chosen.run !== "profiled") return;
    quick();
    slow();
  },
});
