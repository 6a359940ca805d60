//! Characters and a durable event. Its twins are in `tests/languages`.

use tickwright_sdk::{Character, prelude::*};

#[derive(Component)]
#[component(name = "inn.stay", persist)]
struct Stay {
    guest: Entity,
    nights: u32,
}

#[derive(Event)]
#[event(name = "inn.booked", durable)]
struct Booked {
    player: Entity,
    character: Entity,
}

#[system]
fn book(
    joins: Events<PlayerJoined>,
    loaded: Events<CharacterLoaded>,
    stays: Lookup<&Stay>,
    mut loads: Emitter<LoadCharacter>,
    mut rooms: Inserter<Stay>,
    mut booked: Emitter<Booked>,
) {
    for join in &joins {
        loads.emit(LoadCharacter { player: join.player, key: Text::truncated(&join.data) });
    }
    for &CharacterLoaded { player, character, created, .. } in &loaded {
        let before = if created { 0 } else { stays.get(character).map_or(99, |it| it.nights) };
        rooms.insert(character, Stay { guest: player, nights: before + 1 });
        booked.emit(Booked { player, character });
    }
}

#[system(after = "book")]
fn tell(
    booked: Events<Booked>,
    failed: Events<CharacterFailed>,
    characters: Lookup<&Character>,
    mut messenger: Messenger,
) {
    for booking in &booked {
        if let Some(character) = characters.get(booking.character) {
            messenger.send(booking.player, format!("booked {}", character.key));
        }
    }
    for failure in &failed {
        messenger.send(failure.player, format!("{} {}", failure.key, failure.reason));
    }
}

plugin!(book, tell);
