import { assets, settings, system, tick, u32 } from "tickwright";

// The game's data, from `tickwright schema --lang ts`. Name what you use: import { Position } from "./game.ts".
import "./game.ts";

// The keys of [settings] in plugin.toml.
const Tuning = settings({ every: u32 });

system("greet", {
  uses: { tuning: Tuning },
  run({ tuning }) {
    if (tick.number % tuning.every === 0) console.log(new TextDecoder().decode(assets.read("greeting.txt")).trim());
  },
});
