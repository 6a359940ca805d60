// Players and services. What is done to them takes effect only if the run commits.

import players from "tickwright:plugin/players@1.0.0";
import services from "tickwright:plugin/services@1.0.0";

import { Use } from "./access.js";
import * as check from "./check.js";
import { handOver } from "./commands.js";

export function messages() {
  return new Use(
    (system) => system.messages(),
    (port) => ({
      /** @type {(player: bigint, message: unknown) => void} */
      send(player, message) {
        players.send(port, [check.id("the player", player)], check.payload("the message", message));
      },
      /** @type {(recipients: Iterable<bigint>, message: unknown) => void} */
      sendMany(recipients, message) {
        players.send(port, check.ids("the players", recipients), check.payload("the message", message));
      },
      /** @type {(message: unknown) => void} */
      broadcast(message) {
        players.broadcast(port, check.payload("the message", message));
      },
    }),
  );
}

export function door() {
  return new Use(
    (system) => system.door(),
    (port) => ({
      /** @type {(player: bigint, message?: string) => void} */
      kick(player, message = "") {
        players.kick(port, check.id("the player", player), check.text("the message", message));
      },
      /** @type {(player: bigint, blocked?: boolean) => void} */
      blockDrain(player, blocked = true) {
        players.blockDrain(port, check.id("the player", player), check.flag("`blocked`", blocked));
      },
      /** @type {(player: bigint, shard: string, data?: string) => void} */
      transfer(player, shard, data = "") {
        players.transfer(
          port,
          check.id("the player", player),
          check.text("the shard", shard),
          check.text("the data", data),
        );
      },
    }),
  );
}

/** @param {string} service */
export function asks(service) {
  check.text("the name of a service", service);
  return new Use(
    (system) => system.asks(service),
    (port) => ({
      /** @type {(method: string, path: string, options?: unknown) => bigint} */
      ask(method, path, options = {}) {
        const { body = "", subject = 0n, tag = 0 } = check.options("ask()", options, ["body", "subject", "tag"]);
        handOver();
        return services.ask(
          port,
          check.text("the method", method),
          check.text("the path", path),
          check.payload("the body", body),
          check.id("the subject", subject),
          // The bindings cap a u32 at 2^31 - 1, but keep all the bits of a signed number.
          check.whole("the tag", tag) | 0,
        );
      },
    }),
  );
}
