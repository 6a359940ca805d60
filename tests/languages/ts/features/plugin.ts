// Checks what TypeScript adds to JavaScript, and then fails, for the lines of its stack.

import { assert, system } from "tickwright";

import { Chest, type Loot, decorated } from "@rules/chest";

type Level = { depth: number };

async function enter(name: string): Promise<Level> {
  return import(`./rules/levels/${name}.ts`);
}

function plunder(loot: Loot): Loot {
  return { ...new Chest(loot).open(10) };
}

system("explore", {
  async run() {
    assert(decorated.join() === "open");
    const { depth } = await enter("cave");
    plunder({ coins: depth + 2 } satisfies Loot);
  },
});
