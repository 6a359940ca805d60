-- The twin of `tests/guests/plugins/inn`: characters and a durable event.

local tw = require("tickwright")

local Stay = tw.component("inn.stay", { guest = tw.entity, nights = tw.u32 }, { persist = true })
local Booked = tw.event("inn.booked", { player = tw.entity, character = tw.entity }, { durable = true })

tw.system("book", {
  uses = {
    tw.consumes(tw.PlayerJoined),
    tw.consumes(tw.CharacterLoaded),
    tw.lookup(Stay),
    tw.emits(tw.LoadCharacter),
    tw.inserts(Stay),
    tw.emits(Booked),
  },
  run = function(joins, loaded, stays, loads, rooms, booked)
    for _, join in ipairs(joins) do
      loads:emit({ player = join.player, key = join.data })
    end
    for _, it in ipairs(loaded) do
      local before = it.created and 0 or (stays:get(it.character) or { nights = 99 }).nights
      rooms:insert(it.character, { guest = it.player, nights = before + 1 })
      booked:emit({ player = it.player, character = it.character })
    end
  end,
})

tw.system("tell", {
  after = "book",
  uses = { tw.consumes(Booked), tw.consumes(tw.CharacterFailed), tw.lookup(tw.Character), tw.messages() },
  run = function(booked, failed, characters, messenger)
    for _, booking in ipairs(booked) do
      local character = characters:get(booking.character)
      if character then
        messenger:send(booking.player, "booked " .. character.key)
      end
    end
    for _, failure in ipairs(failed) do
      messenger:send(failure.player, failure.key .. " " .. failure.reason)
    end
  end,
})
