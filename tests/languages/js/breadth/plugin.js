// Uses what the conformance scenario does not, and fails the run if a result is wrong.

import { assert, system, tick, write } from "tickwright";

import { Result, expected } from "./checks.js";
import "./rich.js";
import "./runtime.js";
import "./schedule.js";
import "./sets.js";
import "./values.js";
import "./world.js";

system("conclude", {
  phase: "last",
  uses: { result: write(Result) },
  shouldRun: () => tick.number === 20,
  run({ result }) {
    const missing = expected.filter((name) => !result.finished.includes(name));
    assert(missing.length === 0, `these never ran: ${missing}`);
    result.passed = result.checks;
  },
});
