//! Gives each player a hero to steer, or a spectator a camera.
//!
//! An input is `[1, x, y]`, a direction in two signed bytes, or `[2]`, which sounds the horn.

use arena::{Bounds, Creature, Died, Health, Hero, Horn, Position, Stamina, Velocity};
use tickwright_sdk::prelude::*;

const SPEED: f32 = 55.0;
const SPECTATOR: &str = "spectator";

/// On a player's own entity.
#[derive(Component)]
#[component(name = "arena.seat", replicate = "owner")]
struct Seat {
    /// Their hero or camera.
    body: Entity,
    kills: u32,
}

type Camera = (Position, Velocity, Owner, Observer);

/// Also brings the fallen back.
#[system(priority = "high", phase = "spawn")]
fn embody(
    mut players: Query<(Entity, &Player, Option<&Seat>)>,
    bodies: Lookup<&Owner>,
    bounds: ResSnapshot<Bounds>,
    mut random: Random,
    mut cameras: Spawner<Camera>,
    mut heroes: Spawner<(Camera, Hero, Creature, Health, Stamina)>,
    mut seats: Inserter<Seat>,
) {
    for (entity, player, seat) in &mut players {
        if seat.is_some_and(|seat| bodies.get(seat.body).is_some()) {
            continue;
        }
        let kills = seat.map_or(0, |seat| seat.kills);
        let start = Position::random(&mut random, bounds.radius / 8.0);
        let camera = (start, Velocity::defaults(), Owner { player: entity }, Observer);
        let body = match &*player.role {
            SPECTATOR => cameras.spawn(camera),
            _ => heroes.spawn((
                camera,
                Hero { player: entity, name: Text::truncated(&player.key), kills },
                Creature { species: Creature::HERO, speed: SPEED, strength: 60.0 },
                Health { points: 400.0, limit: 400.0 },
                Stamina::defaults(),
            )),
        };
        seats.insert(entity, Seat { body, kills });
    }
}

/// A client can send anything, so what is not understood is passed over.
#[system(priority = "critical", phase = "move", before = "movement")]
fn obey(
    inputs: Events<PlayerInput>,
    seats: Lookup<&Seat>,
    mut velocities: Lookup<&mut Velocity>,
    mut horns: Emitter<Horn>,
) {
    for input in &inputs {
        match input.data[..] {
            [1, x, y] => {
                let towards = Position { x: (x as i8).into(), y: (y as i8).into() };
                let body = seats.get(input.player).map_or(Entity::NONE, |seat| seat.body);
                velocities.set(body, &Position::CENTRE.heading(towards, SPEED));
            }
            [2] => horns.emit(Horn),
            _ => {}
        }
    }
}

#[system(priority = "high", phase = "upkeep")]
fn score(
    deaths: Events<Died>,
    mut heroes: Lookup<&mut Hero>,
    mut seats: Lookup<&mut Seat>,
    mut messenger: Messenger,
) {
    for death in &deaths {
        let scored = heroes.update(death.killer, |hero| {
            hero.kills += 1;
            (hero.player, hero.kills)
        });
        if let Some((player, kills)) = scored {
            seats.update(player, |seat| seat.kills = kills);
        }
        if let Some(fallen) = heroes.get(death.victim) {
            messenger.broadcast(format!("{} has fallen", fallen.name));
        }
    }
}

/// A body outlasts its player by a tick at most, however the two were timed.
#[system(priority = "high", phase = "upkeep", realm_rate = "full")]
fn bury(mut bodies: Query<(Entity, &Owner)>, players: Lookup<&Player>, mut despawner: Despawner) {
    let present =
        players.get_many(&bodies.iter_mut().map(|(_, owner)| owner.player).collect::<Vec<_>>());
    for ((body, _), _) in
        bodies.iter_mut().zip(present.iter()).filter(|(_, player)| player.is_none())
    {
        despawner.despawn(body);
    }
}

#[system(priority = "high", phase = "upkeep", should_run = tick.level() == Level::PlayerShedding)]
fn drop_spectators(mut players: Query<(Entity, &Player)>, tick: Tick, mut door: Door) {
    for (entity, _) in players.iter_mut().filter(|(_, player)| &*player.role == SPECTATOR) {
        door.kick(
            entity,
            &format!(
                "The arena is {} times slower than it should be, so spectators must leave.",
                tick.multiplier()
            ),
        );
    }
}

plugin!(embody, obey, score, bury, drop_spectators);
