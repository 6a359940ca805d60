// Promises, whose jobs all run before the call ends.

import { assert, resource, system, tick, u32, write } from "tickwright";

import { check, same } from "./checks.js";

check("job-order", async () => {
  /** @type {string[]} */
  const order = [];
  const nested = Promise.resolve()
    .then(() => Promise.resolve())
    .then(() => order.push("nested"));
  queueMicrotask(() => order.push("microtask"));
  (async () => {
    order.push("start");
    await null;
    order.push("first");
    await null;
    order.push("second");
  })();
  order.push("end");
  await nested;
  same(order, ["start", "end", "microtask", "first", "second", "nested"]);
});

check("combinators", async () => {
  const never = new Promise(() => {});
  same(await Promise.all([1, Promise.resolve(2)]), [1, 2]);
  same([await Promise.any([Promise.reject(1), 2]), await Promise.race([never, 3])], [2, 3]);
  same(await Promise.allSettled([Promise.reject(4).finally(() => 5)]), [{ status: "rejected", reason: 4 }]);
  const late = Promise.reject(6);
  await null;
  same(await late.catch((reason) => reason), 6);
});

async function* count() {
  yield 1;
  yield* [await Promise.resolve(2), 3];
}

check("async-iteration", async () => {
  const seen = [];
  for await (const number of count()) seen.push(number);
  same([seen, await Array.fromAsync(count(), (number) => 2 * number)].flat(), [1, 2, 3, 2, 4, 6]);
});

check("async-disposal", async () => {
  /** @type {string[]} */
  const closed = [];
  {
    await using stack = new AsyncDisposableStack();
    stack.defer(async () => void closed.push(await "outer"));
    stack.use({ [Symbol.dispose]: () => void closed.push("inner") });
  }
  same(closed, ["inner", "outer"]);
});

const Rewards = resource("libraries.rewards", { count: u32 });

// Nothing waits for the job, yet its write is part of the run. The array would fill the memory if jobs leaked.
system("reward", {
  uses: { rewards: write(Rewards) },
  shouldRun: async () => tick.number >= 0,
  run({ rewards }) {
    const items = new Float64Array(100_000);
    const started = tick.number;
    Promise.resolve(items).then(() => {
      assert(tick.number === started, "the job ran in a later tick");
      rewards.count++;
    });
  },
});
