//! Gives each player their hero to steer, or a spectator a camera.
//!
//! A client of protocol 1 has no commands. It sends `[1, x, y]` for [`Steer`], and `[2]` for [`SoundHorn`].

use arena::{
    Bounds, Creature, Died, Effect, Effects, Health, Hero, Horn, Name, Position, SPECTATOR,
    Stamina, Velocity, parse_name,
};
use tickwright_sdk::prelude::*;

const SPEED: f32 = 55.0;
const HASTE_FACTOR: f32 = 1.5;

/// On a player's own entity.
#[derive(Component)]
#[component(name = "arena.seat", replicate = "owner")]
struct Seat {
    /// Their hero or camera.
    body: Entity,
}

/// The direction that a player wants to go in. With none, they stand still.
#[derive(Event)]
#[event(name = "arena.steer", from_clients)]
struct Steer {
    player: Entity,
    x: i8,
    y: i8,
}

#[derive(Event)]
#[event(name = "arena.sound-horn", from_clients)]
struct SoundHorn {
    player: Entity,
}

/// Tells a player that their hero is in the world.
#[derive(Event)]
#[event(name = "arena.welcome", replicate = "owner", about = "player")]
struct Welcome {
    player: Entity,
    /// No hero was kept under their name.
    is_new: bool,
}

/// Tells a player that their hero fell, and has got up again.
#[derive(Event)]
#[event(name = "arena.fallen", replicate = "owner", about = "player")]
struct Fallen {
    player: Entity,
    /// Empty unless it was another hero.
    killer: Name,
}

type Camera = (Position, Velocity, Owner, Observer);
type Fighter = (Hero, Creature, Health, Stamina);

const FULL_HEALTH: Health = Health { points: 400.0, limit: 400.0 };

fn start(random: &mut Random, bounds: &Bounds) -> Position {
    Position::random(random, bounds.radius / 8.0)
}

/// Asks for the character of each player who has no body. To ask again while it is on its way does no harm.
#[system(priority = "high", phase = "spawn")]
#[allow(clippy::too_many_arguments)]
fn embody(
    players: All<(Entity, &Player, Option<&Seat>)>,
    loaded: Events<CharacterLoaded>,
    bodies: Lookup<&Owner>,
    heroes: Lookup<&Hero>,
    bounds: ResSnapshot<Bounds>,
    mut random: Random,
    mut loads: Emitter<LoadCharacter>,
    mut welcomes: Emitter<Welcome>,
    mut commands: Commands<(Camera, Fighter, Seat)>,
) {
    for &CharacterLoaded { player, character: body, key, .. } in &loaded {
        let is_new = heroes.get(body).is_none();
        if is_new {
            let creature = Creature { species: Creature::HERO, speed: SPEED, strength: 60.0 };
            commands.insert(body, (start(&mut random, &bounds), creature, FULL_HEALTH, Observer));
        }
        let hero = Hero { player, name: Name::truncated(&key) };
        commands.insert(body, (hero, Velocity::defaults(), Stamina::defaults()));
        commands.insert(player, Seat { body });
        welcomes.emit(Welcome { player, is_new });
    }
    for (entity, player, seat) in &players {
        if seat.is_some_and(|seat| bodies.get(seat.body).is_some())
            || loaded.iter().any(|it| it.player == entity)
            || parse_name(&player.key).is_err()
        {
            continue;
        } else if &*player.role == SPECTATOR {
            let (place, owner) = (start(&mut random, &bounds), Owner { player: entity });
            let body = commands.spawn((place, Velocity::defaults(), owner, Observer));
            commands.insert(entity, Seat { body });
        } else {
            loads.emit(LoadCharacter { player: entity, key: player.key });
        }
    }
}

/// Sends away those whose key is no name, and those whose hero cannot be had.
#[system(priority = "high", phase = "spawn")]
fn turn_away(joins: Events<PlayerJoined>, failures: Events<CharacterFailed>, mut door: Door) {
    for join in &joins {
        if let Err(reason) = parse_name(&join.key) {
            door.kick(join.player, &reason);
        }
    }
    for CharacterFailed { player, reason, .. } in &failures {
        let message = match &**reason {
            "held" | "lost" => "Your hero is on another shard.".to_owned(),
            other => format!("Your hero could not be loaded ({other})."),
        };
        door.kick(*player, &message);
    }
}

/// A hero whose connection has broken stops, so as not to run on blind.
#[system(priority = "critical", phase = "move", before = "pace")]
fn obey(
    steers: Events<Steer>,
    calls: Events<SoundHorn>,
    inputs: Events<PlayerInput>,
    changes: Events<ConnectionChanged>,
    seats: Lookup<&Seat>,
    mut velocities: Lookup<&mut Velocity>,
    mut horns: Emitter<Horn>,
) {
    let mut steer = |player: Entity, x: i8, y: i8| {
        let body = seats.get(player).map_or(Entity::NONE, |seat| seat.body);
        velocities
            .set(body, &Position::CENTRE.heading(Position { x: x.into(), y: y.into() }, SPEED));
    };
    for &Steer { player, x, y } in &steers {
        steer(player, x, y);
    }
    for &SoundHorn { player } in &calls {
        horns.emit(Horn { player });
    }
    // Raw input can be anything, so what is not understood is passed over.
    for input in &inputs {
        match input.data[..] {
            [1, x, y] => steer(input.player, x as i8, y as i8),
            [2] => horns.emit(Horn { player: input.player }),
            _ => {}
        }
    }
    for broken in changes.iter().filter(|change| !change.connected) {
        steer(broken.player, 0, 0);
    }
}

/// Haste begins and ends between inputs, so the speed is set on every tick.
#[system(priority = "critical", phase = "move", before = "movement")]
fn pace(mut heroes: Query<(&Effects, &mut Velocity), With<Hero>>) {
    for (effects, velocity) in &mut heroes {
        let speed = if effects.has(Effect::Haste) { SPEED * HASTE_FACTOR } else { SPEED };
        *velocity = Position::CENTRE.heading(Position { x: velocity.x, y: velocity.y }, speed);
    }
}

/// A hero who falls gets up near the middle.
#[system(priority = "high", phase = "upkeep")]
fn revive(
    deaths: Events<Died>,
    heroes: Lookup<&Hero>,
    bounds: ResSnapshot<Bounds>,
    mut random: Random,
    mut commands: Commands<(Position, Health)>,
    mut falls: Emitter<Fallen>,
    mut messenger: Messenger,
) {
    for &Died { victim, killer, .. } in &deaths {
        let Some(fallen) = heroes.get(victim) else { continue };
        commands.insert(victim, (start(&mut random, &bounds), FULL_HEALTH));
        let killer = heroes.get(killer).map(|hero| hero.name).unwrap_or_default();
        falls.emit(Fallen { player: fallen.player, killer });
        messenger.broadcast(format!("{} has fallen", fallen.name));
    }
}

/// A camera outlasts its player by a tick at most. The host itself releases a hero.
#[system(priority = "high", phase = "upkeep", realm_rate = "full")]
fn bury(
    mut bodies: Query<(Entity, &Owner), Without<ChildOf>>,
    players: Lookup<&Player>,
    mut despawner: Despawner,
) {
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

plugin!(embody, turn_away, obey, pace, revive, bury, drop_spectators);
