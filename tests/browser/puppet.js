// The JavaScript client under the orders of the suite that all clients share, `tests/e2e/wire/clients.rs`.
// It is checked against the types that `schema --client ts` writes.

/** @import * as Library from "../../clients/js/tickwright-client.js" */
/** @import { EchoKeptSample, Game } from "../clients/echo.js" */

/** @type {EchoKeptSample} */
const SAMPLE = {
  flag: true,
  tiny: -128,
  byte: 255,
  short: -32768,
  word: 65535,
  int: -2147483648,
  count: 4294967295,
  long: -(2n ** 63n),
  huge: 2n ** 64n - 1n,
  float: 1.375,
  double: -2.3,
  friend: 2n ** 48n + 5n,
  text: 'día "🗡"',
  blob: Uint8Array.of(0, 255),
  corner: [0.5, -1e10],
  pixel: [1, 0, 3],
  runes: [
    { element: "wild_fire", power: -7, ward: 0 },
    { element: "frost", power: 70000, ward: null },
  ],
  spare: null,
};

/** JSON, with a bigint as a number and bytes as an array. @param {unknown} value */
const toJson = (value) =>
  JSON.stringify(value, (_, it) => (typeof it === "bigint" ? `#${it}#` : it instanceof Uint8Array ? [...it] : it)) //
    .replaceAll(/"#(-?\d+)#"/g, "$1");

/**
 * Gives the function that takes an order.
 * @param {typeof Library} library The release's has no typed messages, and no prediction.
 * @param {Library.Options} options
 * @param {(line: string) => void} print
 */
export function puppet({ Client, Prediction }, options, print) {
  /** @type {Library.Client<Game>} */
  const client = new Client({ timeoutMs: 120_000, ...options });
  /** @type {Library.Prediction<number>} */
  const prediction = Prediction && new Prediction(client);
  /** @param {string} name @param {unknown} detail */
  const tell = (name, detail = []) => print(toJson([name, detail]));
  let inView = 0;
  client.on("schema", () => (inView = 0));
  client.on("frame", ({ added, removed }) => (inView += added.length - removed.length));
  client.on("message", ({ text }) => tell("raw", text));
  client.on("reconnecting", () => tell("reconnecting"));
  client.on("reconnected", () => tell("reconnected"));
  client.on("transfer", ({ shard }) => tell("transferred", shard));
  client.on("transfer-failed", ({ shard, error }) => tell("transfer-failed", [shard, error.reason]));
  client.on("close", ({ reason, message }) => reason !== "closed" && tell("closed", [reason, message]));
  client.onMessage?.("echo.said", ({ sample, rough }) => tell("said", [sample.text, sample.int, rough]));

  /** @type {Record<string, (words: string[]) => unknown>} */
  const orders = {
    connect: ([url, ticket]) =>
      client.connect(url, ticket).then(
        ({ key }) => tell("admitted", key),
        ({ reason, detail }) => tell("refused", [reason, detail]),
      ),
    close: () => client.close(),
    raw: (words) => client.send(words.join(" ")),
    set: () => client.command("echo.set", { sample: SAMPLE }),
    alter() {
      const sample = client.self?.components["echo.kept"]?.sample;
      if (!sample) throw new Error("there is no sample to alter");
      client.command("echo.set", {
        sample: { ...sample, int: 7, runes: sample.runes.slice(1), spare: sample.runes[0] },
      });
    },
    walk: ([steps]) => prediction.add(client.command("echo.walk", { type: "wild_fire", steps: +steps }), 2 * +steps),
    // @ts-expect-error: As a client from before the command had its field `steps`.
    stroll: () => client.command("echo.walk", { type: "plain" }),
    predict() {
      const steps = client.self?.components["echo.walker"]?.steps ?? 0;
      tell("predicted", [steps, prediction.replay(steps, (sum, more) => sum + more)]);
    },
    draw() {
      const runner = [...client.entities.values()].find((it) => it.components["echo.runner"]);
      tell("drawn", runner && [client.interpolate(runner, "echo.runner")?.x, runner.components["echo.runner"]?.x]);
    },
    look: () =>
      tell("view", {
        entities: Object.fromEntries([...client.entities].map(([id, { components }]) => [id, components])),
        resources: client.resources,
        self: client.self?.id,
        tick: client.tick,
        last_input: client.lastInput,
        in_view: inView,
        transport: client.transport ?? "websocket",
      }),
  };
  return (/** @type {string} */ line) => {
    const [order, ...words] = line.split(" ");
    orders[order](words);
  };
}
