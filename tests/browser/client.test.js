// The JavaScript client's own interface, against two real shards, and against a scripted server for what those
// never send. What all clients share is in `tests/e2e/wire/clients.rs`.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { after, before, describe, it } from "node:test";
import { WebSocket, WebSocketServer } from "ws";
import { Client, MAX_INPUT_BYTES } from "../../clients/js/tickwright-client.js";
import { PATIENCE_MS, ROOT, configure, pathFromEnv, scratchFolder, startServer, tickwright, until } from "./support.js";

/** A client that keeps its events in `heard`, and leaves when the test ends. */
function listener(test, options) {
  const client = new Client({ WebSocket, timeoutMs: PATIENCE_MS, ...options });
  client.heard = {};
  for (const name of ["schema", "frame", "message", "transfer", "transfer-failed", "close"]) {
    client.heard[name] = [];
    client.on(name, (event) => client.heard[name].push(event));
  }
  test.after(() => client.close());
  return client;
}

const first = (client, name) => until(`the client hears of a ${name}`, () => client.heard[name][0]);
const told = (client, wanted) =>
  until(`the client is told "${wanted}"`, () => client.heard.message.some(({ text }) => text === wanted));

describe("with real shards", () => {
  const keys = path.join(scratchFolder(), "keys");
  const pantry = http.createServer((_, response) => response.end("jam"));
  let west, east;

  function startShard(name, tables) {
    const folder = scratchFolder();
    fs.copyFileSync(pathFromEnv("TICKWRIGHT_CONFORMANCE"), path.join(folder, "conformance.wasm"));
    fs.copyFileSync(path.join(ROOT, "tests/languages/tickwright.toml"), path.join(folder, "tickwright.toml"));
    configure(folder, {
      "services.pantry": { url: `http://127.0.0.1:${pantry.address().port}` },
      door: { handshake_ms: PATIENCE_MS, silence_ms: PATIENCE_MS, resume_seconds: 2 },
      ...tables,
    });
    return startServer(folder, ["--keys", keys, "--shard", name, "--rate", "20"]);
  }

  const ticket = (shard, key) => tickwright("ticket", "issue", "--keys", keys, "--shard", shard, "--player", key);
  const seatOf = async (shard, key) => (await shard.get("/v1/players")).players.find((player) => player.key === key);

  async function join(test, key, shard = west) {
    const client = listener(test);
    await client.connect(shard.play, ticket(shard === west ? "west" : "east", key));
    await first(client, "frame");
    return client;
  }

  before(async () => {
    fs.writeFileSync(keys, `${tickwright("ticket", "keygen")}\n`, { mode: 0o600 });
    await once(pantry.listen(0, "127.0.0.1"), "listening");
    east = await startShard("east");
    west = await startShard("west", { shards: { east: east.play } });
  });
  after(async () => {
    await Promise.all([west?.stop(), east?.stop()]);
    pantry.close();
  });

  it("is admitted, and hears from the systems", async (test) => {
    const client = await join(test, "ann");
    const seat = await until("the server lists ann", () => seatOf(west, "ann"));
    assert.deepEqual(client.player, { id: seat.id, key: "ann" });
    assert.equal(client.schema.player, BigInt(seat.entity));
    assert.equal(client.schema.rate, 20);
    assert.equal(client.schema.pace, 20);
    await told(client, "hello ann ");
    await told(client, "jam");
  });

  it("gives a refusal's reason and detail, and can try again", async (test) => {
    await join(test, "bob");
    const client = listener(test);
    await assert.rejects(client.connect(west.play, "rubbish"), { name: "ConnectError", reason: "no-ticket" });
    await assert.rejects(client.connect(west.play, ticket("east", "cat")), { reason: "bad-ticket", detail: /shard/ });
    await assert.rejects(client.connect(west.play, ticket("west", "bob")), { reason: "already-here" });
    assert.equal((await client.connect(west.play, ticket("west", "cat"))).key, "cat");
    assert.deepEqual(client.heard.close, []);
  });

  it("keeps a view that matches the world, as entities come, move and go", async (test) => {
    const client = await join(test, "dan");
    const count = (kind) => client.heard.frame.reduce((sum, frame) => sum + frame[kind].length, 0);
    await until("many ants have left the view", () => count("removed") > 50);
    await west.post("/v1/tick/freeze");
    test.after(() => west.post("/v1/tick/unfreeze"));
    const { tick } = await west.post("/v1/tick/step");
    await until("the last frame has come", () => client.tick >= tick - 1);

    assert.ok(client.entities.size > 1);
    assert.equal(client.entities.size, count("added") - count("removed"));
    let owned = 0;
    for (const { id, components } of client.entities.values()) {
      const truth = (await west.get(`/v1/entities/${id}`)).components;
      assert.deepEqual(components["colony.spot"], truth["colony.spot"]);
      if (!components["colony.ant"]) continue;
      assert.deepEqual(components["colony.ant"], { food: truth["colony.ant"].food });
      owned++;
    }
    assert.equal(owned, 1);
  });

  it("numbers its input, and learns what was processed", async (test) => {
    const client = await join(test, "eve");
    const largest = new Uint8Array(MAX_INPUT_BYTES).fill(255);
    assert.equal(client.lastInput, 0);
    assert.throws(() => client.send(new Uint8Array(MAX_INPUT_BYTES + 1)), RangeError);
    assert.deepEqual([client.send("olá"), client.send(largest)], [1, 2]);
    await until("both are processed", () => client.lastInput === 2);
    await told(client, "olá");
    const echo = await until("the bytes come back", () => client.heard.message.find(({ bytes }) => bytes[0] === 255));
    assert.deepEqual(echo.bytes, largest);
  });

  it("reports a kick once, and can join again", async (test) => {
    const client = await join(test, "fay");
    client.send("k");
    await first(client, "close");
    assert.equal(client.send("anybody?"), 0);
    await until("the seat is free", async () => !(await seatOf(west, "fay")));
    await client.connect(west.play, ticket("west", "fay"));
    const sequence = client.send("again");
    await until("input works again", () => client.lastInput === sequence);
    assert.deepEqual(client.heard.close, [{ reason: "kicked", message: "goodbye" }]);
  });

  it("follows a transfer", async (test) => {
    const [client, witness] = [await join(test, "gus"), await join(test, "hal")];
    client.send("t");
    assert.deepEqual(await first(client, "transfer"), { shard: "east" });
    await told(client, "hello gus luggage");
    await told(witness, "gus transferred");
    assert.equal((await until("the east lists gus", () => seatOf(east, "gus"))).epoch, 1);
    const sequence = client.send("eastern");
    await until("the east processes input", () => client.lastInput === sequence);
    assert.equal(client.heard.schema.length, 2);
    assert.deepEqual(client.heard.close, []);
  });

  it("plays on when the other shard refuses it", async (test) => {
    await join(test, "ivy", east);
    const client = await join(test, "ivy");
    client.send("t");
    const { shard, error } = await first(client, "transfer-failed");
    assert.deepEqual([shard, error.reason], ["east", "already-here"]);
    client.send("still here");
    await told(client, "still here");
    assert.ok(await seatOf(west, "ivy"));
  });

  it("tells a shutdown from a broken connection", async (test) => {
    const [inWest, inEast] = [await join(test, "jo"), await join(test, "jo", east)];
    await Promise.all([west.stop("SIGINT"), east.stop("SIGKILL")]);
    assert.equal((await first(inWest, "close")).reason, "shutdown");
    assert.equal((await first(inEast, "close")).reason, "lost");
  });
});

describe("with a scripted server", () => {
  const ADMITTED = JSON.stringify({
    admitted: { id: 1, key: "ann", protocol: 2, resume: "1.00", resume_seconds: 0, last_input: 0, commands: [] },
  });
  const SHUTDOWN = '{"closed":{"reason":"shutdown","message":""}}';
  const LEVEL = { component: "game.level", field: "value", type: "u8", audience: "everybody" };
  const schema = (fields, view = 1) =>
    JSON.stringify({ schema: { protocol: 2, view, rate: 60, pace: 60, frame_divisor: 1, player: "7", fields } });

  /** A frame of the first view, from bits in the order in which they are read. */
  function frame(bits) {
    const bytes = bits.replaceAll(" ", "").match(/.{1,8}/g);
    return Buffer.from([3, 1, 1, 1, 9, 1, 0, ...bytes.map((byte) => parseInt([...byte].reverse().join(""), 2))]);
  }
  /** One whole record of the entity 7, up to its first field's value. */
  const WHOLE = "010 100 10 110 1111000000000 01 1 1 1 1";

  /** Gives the URL of a server that calls `script` with each socket, once that has shown a ticket. */
  async function serve(test, script) {
    const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
    server.on("connection", (socket) => socket.once("message", () => script(socket)));
    test.after(() => {
      server.clients.forEach((socket) => socket.terminate());
      server.close();
    });
    await once(server, "listening");
    return `ws://127.0.0.1:${server.address().port}/play`;
  }

  /** Gives a client that has been sent these messages and then disconnected. */
  async function recite(test, messages) {
    const client = listener(test);
    const url = await serve(test, (socket) => {
      [ADMITTED, ...messages, SHUTDOWN].forEach((message) => socket.send(message));
      socket.close();
    });
    await client.connect(url, "ticket");
    await first(client, "close");
    return client;
  }

  it("keeps a field called __proto__ as data", async (test) => {
    const client = await recite(test, [schema([{ ...LEVEL, field: "__proto__" }]), frame(`${WHOLE} 10100000 000`)]);
    assert.deepEqual(Object.entries(client.self.components["game.level"]), [["__proto__", 5]]);
  });

  it("forgets its view at a new one, and passes over what it does not know", async (test) => {
    const unknown = ['{"weather":1}', Buffer.of(99, 0), Buffer.of()];
    const client = await recite(test, [schema([LEVEL]), ...unknown, frame(`${WHOLE} 10100000 000`), schema([], 2)]);
    assert.deepEqual([client.entities.size, client.heard.frame.map(({ added }) => added[0].id)], [0, [7n]]);
    assert.equal(client.heard.close[0].reason, "shutdown");
  });

  it("leaves a server that it cannot understand", async (test) => {
    const cases = [
      [/f16/, schema([{ ...LEVEL, type: "struct{a: u8, b: option<f16>}" }])],
      [/variant/, schema([{ ...LEVEL, type: "enum{a, b, c}" }]), frame(`${WHOLE} 11 000`)],
      [/ends/, schema([LEVEL]), frame("010 100 10 110 111")],
      [/handle/, schema([LEVEL]), frame("110 100 1 1 10 1 1 10100000 000")],
      [/no listed kind/, Buffer.of(4, 0)],
    ];
    for (const [complaint, ...messages] of cases) {
      const [{ reason, message }] = (await recite(test, messages)).heard.close;
      assert.equal(reason, "protocol");
      assert.match(message, complaint);
    }
  });

  it("warns once of a listener whose name is misspelt, and works as before", async (test) => {
    const warn = test.mock.method(console, "warn", () => {});
    const client = listener(test);
    const heard = [];
    for (const name of ["reconnecting", "reconnected", "closed", "closed"]) client.on(name, () => heard.push(name));
    for (const name of ["game.said", "game.sang", "game.wavd"]) client.onMessage(name, () => heard.push(name));
    client.onMessage("game.gone", () => {})();
    const messages = ["game.said", "game.sang", "game.waved"].map((name) => ({ name, fields: [] }));
    const script = [ADMITTED, JSON.stringify({ messages }), ...[0, 2, 2].map((place) => Buffer.of(4, place)), SHUTDOWN];
    await client.connect(await serve(test, (socket) => script.forEach((message) => socket.send(message))), "ticket");
    await first(client, "close");

    assert.deepEqual(heard, ["game.said"]);
    const warnings = warn.mock.calls.map((call) => call.arguments[0]);
    assert.equal(warnings.length, 2);
    assert.match(warnings[0], /no event `closed`; it has .*\bclose\b/);
    assert.match(warnings[1], /no message `game.wavd`; it sends .*game.waved/);
  });

  it("gives up on a door that does not answer", async (test) => {
    const [silent, rude] = [await serve(test, () => {}), await serve(test, (socket) => socket.terminate())];
    await assert.rejects(listener(test, { timeoutMs: 20 }).connect(silent, "ticket"), { reason: "timed-out" });
    const client = listener(test);
    await assert.rejects(client.connect(rude, "ticket"), { reason: "unreachable" });
    await assert.rejects(client.connect("no address", "ticket"), { reason: "unreachable" });
    const attempt = client.connect(silent, "ticket");
    await assert.rejects(client.connect(silent, "ticket"), /in use/);
    client.close();
    await assert.rejects(attempt, { reason: "closed" });
  });

  for (const [answer, event, expected] of [
    [ADMITTED, "transfer", { shard: "east" }],
    ['{"refused":"full"}', "close", { reason: "shutdown", message: "" }],
  ]) {
    it(`reports a ${event} if its shard shuts down while the other is deciding`, async (test) => {
      let origin;
      const url = await serve(test, async (socket) => {
        origin.send(SHUTDOWN);
        await once(origin, "close");
        socket.send(answer);
      });
      const client = listener(test);
      const originUrl = await serve(test, (socket) => {
        origin = socket;
        socket.send(ADMITTED);
        socket.send(JSON.stringify({ transfer: { shard: "east", url, ticket: "onward" } }));
      });
      await client.connect(originUrl, "ticket");
      assert.deepEqual(await first(client, event), expected);
      assert.equal(client.heard.close.length + client.heard.transfer.length, 1);
    });
  }
});
