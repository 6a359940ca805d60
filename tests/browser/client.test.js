// The JavaScript client, against two real shards, and against a scripted server for what those never send.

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
      door: { handshake_ms: PATIENCE_MS, silence_ms: PATIENCE_MS },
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
    // A slow client may have missed the last frame, and only another tick makes up for that.
    const { tick } = await west.post("/v1/tick/step");
    await until("the last frame has come", () => client.tick === tick - 1);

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
  const ADMITTED = '{"admitted":{"id":1,"key":"ann"}}';
  const hex = (text) => Buffer.from(text.replaceAll(/\s/g, ""), "hex");
  const schema = (fields, protocol = 1) =>
    JSON.stringify({ schema: { protocol, rate: 60, frame_divisor: 1, player: "7", fields } });
  const LEVEL = { component: "game.level", field: "value", type: "u8" };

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
      [ADMITTED, ...messages].forEach((message) => socket.send(message));
      socket.close(1000, "shutdown");
    });
    await client.connect(url, "ticket");
    await first(client, "close");
    return client;
  }

  it("decodes every type", async (test) => {
    const samples = [
      ["bool", "01", true],
      ["u8", "ff", 255],
      ["i8", "ff", -1],
      ["u16", "01ff", 65281],
      ["i16", "01ff", -255],
      ["u32", "010000ff", 4278190081],
      ["i32", "feffffff", -2],
      ["u64", "ffffffffffffffff", 2n ** 64n - 1n],
      ["i64", "feffffffffffffff", -2n],
      ["f32", "0000c03f", 1.5],
      ["f64", "00000000000004c0", -2.5],
      ["entity", "0100000002000000", 2n ** 33n + 1n],
      ["string<8>", "04 64c3ad61", "día"],
      ["bytes<8>", "02 01ff", Uint8Array.of(1, 255)],
      ["[i8; 2]", "01 ff", [1, -1]],
      ["list<[list<u8, 3>; 2], 4>", "01 02 0506 00", [[[5, 6], []]]],
    ];
    const fields = samples.map(([type]) => ({ component: "game.all", field: type, type }));
    const values = samples.map(([, bytes], index) => (index + 1).toString(16).padStart(2, "0") + bytes).join("");
    const client = await recite(test, [
      schema([...fields, { component: "game.tag", field: "", type: "tag" }]),
      hex(`01 808080808001 03 ac02   01 0700000000000000 ${values} 11 00`),
    ]);
    assert.deepEqual([client.tick, client.multiplier, client.lastInput], [2 ** 35, 3, 300]);
    const all = Object.fromEntries(samples.map(([type, , value]) => [type, value]));
    assert.deepEqual({ ...client.self.components }, { "game.all": all, "game.tag": {} });
  });

  const wrapped = (holds) => ({ ...LEVEL, type: "bytes<32>", holds });

  it("decodes structs, enums and options, inside each other", async (test) => {
    const samples = [
      ["enum{plain, wild_fire}", "01", "wild_fire"],
      ["option<u16>", "00", null],
      ["option<u16>", "01 0000", 0],
      ["struct{a: u8, b: u32}", "01 02000000", { a: 1, b: 2 }],
      ["struct{max-hp: [u8; 2], __proto__: list<u8, 2>}", "0102 01 03", { "max-hp": [1, 2], ["__proto__"]: [3] }],
      ["[option<struct{at: struct{x: i8, y: i8}}>; 2]", "00 01 ff02", [null, { at: { x: -1, y: 2 } }]],
      [
        "list<struct{element: enum{plain, wild_fire}, ward: option<u16>}, 2>",
        "02 00 00 01 01 0700",
        [
          { element: "plain", ward: null },
          { element: "wild_fire", ward: 7 },
        ],
      ],
    ];
    const fields = samples.map(([holds], index) => ({ ...wrapped(holds), component: "game.rich", field: `f${index}` }));
    const values = samples.map(([, bytes], index) => `0${index + 1} 0${hex(bytes).length} ${bytes}`).join("");
    const client = await recite(test, [schema(fields), hex(`01 01 01 00   01 0700000000000000 ${values} 00`)]);
    assert.deepEqual(
      Object.values(client.self.components["game.rich"]),
      samples.map(([, , value]) => value),
    );
  });

  it("lets a whole record replace what its handle had, and keeps resources apart", async (test) => {
    const client = await recite(test, [
      schema([LEVEL, { component: "game.tag", field: "", type: "tag" }]),
      hex("01 01 01 00   01 0000000000000000 0105 00   05 0700000000000000 0106 02 00   09 0800000000000000 02 00"),
      hex("01 02 01 00   00 0109 00   05 0700000000000000 0107 00   09 0900000000000000 02 00"),
    ]);
    const [earlier, later] = client.heard.frame;
    assert.deepEqual({ ...client.resources }, { "game.level": { value: 9 } });
    assert.deepEqual([...client.entities.keys()], [7n, 9n]);
    assert.equal(client.self, earlier.added[0]);
    assert.deepEqual({ ...client.self.components }, { "game.level": { value: 7 } });
    assert.deepEqual(later, { added: [client.entities.get(9n)], removed: [earlier.added[1]] });
  });

  it("forgets its view at a new schema, and passes over what it does not know", async (test) => {
    const frame = hex("01 01 01 00   01 0000000000000000 0105 00   05 0700000000000000 0106 00");
    const client = await recite(test, [schema([LEVEL]), frame, '{"weather":1}', hex("63 00"), hex(""), schema([])]);
    assert.deepEqual([client.entities.size, Object.keys(client.resources)], [0, []]);
    assert.equal(client.heard.frame.length, 1);
    assert.equal(client.heard.close[0].reason, "shutdown");
  });

  it("leaves a server that it cannot understand", async (test) => {
    const cases = [
      [/protocol 2/, schema([], 2)],
      [/f16/, schema([{ ...LEVEL, type: "f16" }])],
      [/f16/, schema([wrapped("struct{a: u8, b: option<f16>}")])],
      [/member b has no type/, schema([wrapped("struct{a: u8, b}")])],
      [/no variant 2/, schema([wrapped("enum{a, b}")]), hex("01 01 01 00   05 0700000000000000 010102 00")],
      [/not 2/, schema([wrapped("option<u8>")]), hex("01 01 01 00   05 0700000000000000 01020206 00")],
      [/middle of a record/, schema([LEVEL]), hex("01 01 01 00   05 0700")],
      [/no field 2/, schema([LEVEL]), hex("01 01 01 00   05 0700000000000000 0206 00")],
      [/handle 1/, schema([LEVEL]), hex("01 01 01 00   04 0106 00")],
    ];
    for (const [complaint, ...messages] of cases) {
      const [{ reason, message }] = (await recite(test, messages)).heard.close;
      assert.equal(reason, "protocol");
      assert.match(message, complaint);
    }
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
        origin.close(1001, "shutdown");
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
