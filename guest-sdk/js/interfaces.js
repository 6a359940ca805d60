// The host's interfaces, for authors who import one directly.

import assets from "tickwright:plugin/assets@1.0.0";
import cache from "tickwright:plugin/cache@1.0.0";
import commands from "tickwright:plugin/commands@1.0.0";
import context from "tickwright:plugin/context@1.0.0";
import data from "tickwright:plugin/data@1.0.0";
import declarations from "tickwright:plugin/declarations@1.0.0";
import events from "tickwright:plugin/events@1.0.0";
import indexes from "tickwright:plugin/indexes@1.0.0";
import logging from "tickwright:plugin/logging@1.0.0";
import players from "tickwright:plugin/players@1.0.0";
import services from "tickwright:plugin/services@1.0.0";
import space from "tickwright:plugin/space@1.0.0";
import timers from "tickwright:plugin/timers@1.0.0";

const INTERFACES = {
  assets,
  cache,
  commands,
  context,
  data,
  declarations,
  events,
  indexes,
  logging,
  players,
  services,
  space,
  timers,
};

/** @param {string} specifier */
export function hostInterface(specifier) {
  const name = /^tickwright:plugin\/(\w+)(?:@1\.0\.0)?$/.exec(specifier)?.[1];
  const found = Object.entries(INTERFACES).find(([key]) => key === name);
  if (!found) throw new Error(`the host has no interface \`${specifier}\`; \`tickwright wit\` writes out those it has`);
  return found[1];
}
