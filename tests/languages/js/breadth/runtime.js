// The tick, random numbers, assets, text and the log.

import { Random, assets, random, system, tick, write } from "tickwright";

import { Result, group } from "./checks.js";

const runtime = group("runtime");
system("runtime", {
  tickDivisor: 10,
  tickOffset: 1,
  uses: { result: write(Result) },
  run({ result }) {
    const { same, refused } = runtime(result);
    same([tick.number % 10, tick.fixedDt, tick.chunk], [1, Math.fround(1 / 60), { index: 0, count: 1 }]);
    if (tick.number > 1) same(Math.round(tick.dt * 60), 10);
    same([tick.multiplier >= 1, tick.realTimeNs >= 0, Number.isSafeInteger(tick.utcUs)], [true, true, true]);

    const known = new Random(0);
    same([known.bits(), known.bits()], [0xe220_a839_7b1d_cdafn, 0x6e78_9e6a_a1b9_65f4n]);
    same(
      [new Random(0).unit(), new Random(0).below(2 ** 32 - 1), known.below(0)],
      [0xe220a8 / 2 ** 24, 0xe220_a838, 0],
    );
    same([new Random(0).range(-2, 2), known.chance(1), known.chance(0)], [0xe220a8 / 2 ** 22 - 2, true, false]);
    same(Math.random(), Number(new Random(tick.seed ^ 1n).bits() >> 11n) / 2 ** 53);
    same(random.bits(), new Random(tick.seed).bits());

    same([assets.size("motto.txt"), assets.text("motto.txt")], [16, "naïve ☃ 🐜\n"]);
    same(assets.read("motto.txt", 2, 2), Uint8Array.of(0xc3, 0xaf));
    same([assets.size("absent"), assets.read("absent"), assets.text("absent")], [undefined, undefined, undefined]);

    const long = "ü🐜".repeat(1500);
    same(new TextDecoder().decode(new TextEncoder().encode(long)) === long, true);
    const torn = Uint8Array.of(0x61, 0xe2, 0x98, 0xff, 0xc3, 0xa9, 0xed, 0xa0);
    same(new TextDecoder().decode(torn), "a\ufffd\ufffdé\ufffd\ufffd");
    refused(() => new TextDecoder("utf-8", { fatal: true }).decode(torn), "not UTF-8");

    console.debug("a row:", { id: 2n ** 64n - 1n, seal: Uint8Array.of(1) });
    console.warn("naïve ☃ 🐜");
  },
});
