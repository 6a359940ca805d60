// The twin of `tests/guests/plugins/inn`: characters and a durable event.

import {
  Character,
  CharacterFailed,
  CharacterLoaded,
  LoadCharacter,
  PlayerJoined,
  component,
  consumes,
  emits,
  entity,
  event,
  inserts,
  lookup,
  messages,
  system,
  u32,
} from "tickwright";

const Stay = component("inn.stay", { guest: entity, nights: u32 }, { persist: true });
const Booked = event("inn.booked", { player: entity, character: entity }, { durable: true });

system("book", {
  uses: {
    joins: consumes(PlayerJoined),
    loaded: consumes(CharacterLoaded),
    stays: lookup(Stay),
    loads: emits(LoadCharacter),
    rooms: inserts(Stay),
    booked: emits(Booked),
  },
  run({ joins, loaded, stays, loads, rooms, booked }) {
    for (const { player, data } of joins) loads.emit({ player, key: data });
    for (const { player, character, created } of loaded) {
      const before = created ? 0 : (stays.get(character)?.nights ?? 99);
      rooms.insert(character, { guest: player, nights: before + 1 });
      booked.emit({ player, character });
    }
  },
});

system("tell", {
  after: "book",
  uses: {
    booked: consumes(Booked),
    failed: consumes(CharacterFailed),
    characters: lookup(Character),
    messenger: messages(),
  },
  run({ booked, failed, characters, messenger }) {
    for (const { player, character } of booked) {
      const found = characters.get(character);
      if (found) messenger.send(player, `booked ${found.key}`);
    }
    for (const { player, key, reason } of failed) messenger.send(player, `${key} ${reason}`);
  },
});
