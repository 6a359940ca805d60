"""The twin of `tests/guests/plugins/inn`: characters and a durable event."""

from tickwright import (
    Character,
    CharacterFailed,
    CharacterLoaded,
    Component,
    Emitter,
    Entity,
    Event,
    Events,
    Inserter,
    LoadCharacter,
    Lookup,
    Messenger,
    PlayerJoined,
    system,
    u32,
)


class Stay(Component, name="inn.stay", persist=True):
    guest: Entity
    nights: u32


class Booked(Event, name="inn.booked", durable=True):
    player: Entity
    character: Entity


@system
def book(
    joins: Events[PlayerJoined],
    loaded: Events[CharacterLoaded],
    stays: Lookup[Stay],
    loads: Emitter[LoadCharacter],
    rooms: Inserter[Stay],
    booked: Emitter[Booked],
) -> None:
    for join in joins:
        loads.emit(LoadCharacter(join.player, join.data))
    for it in loaded:
        stay = stays.get(it.character)
        before = 0 if it.created else stay.nights if stay else 99
        rooms.insert(it.character, Stay(it.player, before + 1))
        booked.emit(Booked(it.player, it.character))


@system(after="book")
def tell(
    booked: Events[Booked],
    failed: Events[CharacterFailed],
    characters: Lookup[Character],
    messenger: Messenger,
) -> None:
    for booking in booked:
        if character := characters.get(booking.character):
            messenger.send(booking.player, f"booked {character.key}")
    for failure in failed:
        messenger.send(failure.player, f"{failure.key} {failure.reason}")
