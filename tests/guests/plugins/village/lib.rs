//! A small role-playing game. Characters live in a service, and are here only while they play.
//!
//! A character's record is its items' numbers, with commas between. Input is words: `say TEXT`,
//! `give PLAYER ITEM`, and `descend`.

use tickwright_sdk::prelude::*;

const LOAD: u32 = 1;
const SAVE: u32 = 2;

struct Characters;

impl Service for Characters {
    const NAME: &str = "characters";
}

#[derive(Component, Clone, Copy)]
#[component(name = "village.character")]
struct Character {
    #[field(replicate = "nearby")]
    name: Text<128>,
    #[field(replicate = "owner")]
    items: List<u32, 16>,
    loaded: bool,
    /// An ask about it has had no answer yet.
    waiting: bool,
    /// The record is as the character is.
    saved: bool,
}

#[derive(Component)]
#[component(name = "village.place")]
struct Place {
    x: f32,
    y: f32,
}

#[derive(Resource)]
#[resource(name = "village.cast")]
struct Cast {
    characters: List<Entity, 64>,
}

fn find(
    cast: &Cast,
    characters: &Lookup<&mut Character>,
    name: &str,
) -> Option<(Entity, Character)> {
    cast.characters
        .iter()
        .find_map(|&it| Some((it, characters.get(it).filter(|it| &*it.name == name)?)))
}

/// Somebody who is back before their save has finished gets the character that is still here.
#[system(phase = "first")]
fn log_in(
    joins: Events<PlayerJoined, 1>,
    mut cast: ResMut<Cast>,
    characters: Lookup<&mut Character>,
    mut spawner: Spawner<(Character, Place, Observer)>,
    mut owners: Inserter<Owner>,
) -> Result<(), tickwright_sdk::TooLong> {
    for join in &joins {
        let known = find(&cast, &characters, &join.key).map(|(entity, _)| entity);
        let entity = known.unwrap_or_else(|| {
            spawner.spawn((
                Character { name: join.key, ..Character::defaults() },
                Place::defaults(),
                Observer,
            ))
        });
        if known.is_none() {
            cast.characters.push(entity)?;
        }
        owners.insert(entity, Owner { player: join.player });
    }
    Ok(())
}

#[system(phase = "pre-update")]
fn take_answers(answers: Events<Answer>, mut characters: Lookup<&mut Character>) {
    for answer in &answers {
        characters.update(answer.subject, |character| {
            character.waiting = false;
            if answer.is_success() && answer.tag == LOAD {
                let items = String::from_utf8_lossy(&answer.body)
                    .split(',')
                    .filter_map(|it| it.parse().ok())
                    .collect::<Vec<u32>>();
                (character.items, character.loaded) = (items[..].try_into().unwrap(), true);
            }
            character.saved = answer.is_success() && answer.tag == SAVE;
        });
    }
}

/// It goes by the state and not by events, so a failure or a restart only means another try.
#[system(phase = "last")]
fn keep_records(
    mut all: Query<(Entity, &mut Character, &Owner)>,
    players: Lookup<&Player>,
    joins: Events<PlayerJoined>,
    mut cast: ResMut<Cast>,
    mut service: Asker<Characters>,
    mut despawner: Despawner,
) {
    for (entity, character, owner) in all.iter_mut().filter(|(_, it, _)| !it.waiting) {
        let is_played = players.get(owner.player).is_some()
            || joins.of_run().iter().any(|it| it.key == character.name);
        let path = format!("/{}", character.name);
        character.saved &= !is_played;
        if is_played && !character.loaded {
            character.waiting = service.ask("GET", &path, "", entity, LOAD) > 0;
        } else if !is_played && character.loaded && !character.saved {
            let record = character.items.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
            character.waiting = service.ask("PUT", &path, record, entity, SAVE) > 0;
        } else if !is_played {
            let place = cast.characters.iter().position(|&it| it == entity);
            place.into_iter().for_each(|place| _ = cast.characters.remove(place));
            despawner.despawn(entity);
        }
    }
}

#[system]
fn act(
    inputs: Events<PlayerInput>,
    players: Lookup<&Player>,
    owners: Lookup<&Owner>,
    cast: Res<Cast>,
    mut characters: Lookup<&mut Character>,
    mut dungeons: Spawner<Realm>,
    mut descents: Inserter<InRealm>,
    mut messenger: Messenger,
) {
    for input in &inputs {
        let me = players.get(input.player).and_then(|player| find(&cast, &characters, &player.key));
        let Some((entity, mut me)) = me.filter(|(_, me)| me.loaded) else { continue };
        match String::from_utf8_lossy(&input.data).splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["say", word] => messenger.broadcast(format!("{}: {word}", me.name)),
            ["descend"] => descents
                .insert(entity, InRealm { realm: dungeons.spawn(Realm::new("dungeon", 10)) }),
            ["give", name, item] => {
                let is_playing = |&(other, it): &(Entity, Character)| {
                    other != entity
                        && it.loaded
                        && owners.get(other).is_some_and(|it| players.get(it.player).is_some())
                };
                let slot = me.items.iter().position(|it| it.to_string() == item);
                let Some(((other, mut them), slot)) =
                    find(&cast, &characters, name).filter(is_playing).zip(slot)
                else {
                    continue;
                };
                if them.items.push(me.items.remove(slot)).is_ok() {
                    characters.set_many(&[entity, other], &[me, them]);
                }
            }
            _ => {}
        }
    }
}

plugin!(log_in, take_answers, keep_records, act);
