//! A herd that is several times too big for the arena's fuel budget, and soon gone again.

use std::collections::BTreeSet;

use arena::{Bounds, Contestant, Creature, Health, Horn, Position, Stamina, Velocity};
use tickwright_sdk::prelude::*;

const SPEED: f32 = 60.0;
const ARRIVALS_PER_TICK: u32 = 1000;

/// `[plugins.stampede]` in the config.
#[derive(Settings)]
struct Tuning {
    /// Any new number but 0 sets off a stampede.
    wave: u32,
    #[field(default = 30_000)]
    herd: u32,
    /// Of the game's time, which slows down meanwhile.
    #[field(default = 4.0)]
    seconds: f32,
}

#[derive(Resource)]
#[resource(name = "gate")]
struct Gate {
    wave: u32,
    waiting: u32,
    /// Until a horn is heeded again.
    quiet_seconds: f32,
}

#[derive(Component)]
#[component(name = "arena.stampeder")]
struct Stampeder {
    seconds_left: f32,
}

#[system(validator)]
fn check(tuning: Config<Tuning>) -> Result<(), &'static str> {
    if !(tuning.seconds.is_finite() && tuning.seconds > 0.0) {
        return Err("`seconds` must be a number above 0");
    }
    Ok(())
}

impl Gate {
    fn open(&mut self, tuning: &Tuning) {
        (self.waiting, self.quiet_seconds) = (tuning.herd, 2.0 * tuning.seconds);
        log::info!("{} beasts are at the gate", self.waiting);
    }
}

/// Starts a stampede and lets its herd in. A player who sounds the horn is told what came of it.
#[system(priority = "high", phase = "spawn")]
#[allow(clippy::too_many_arguments)]
fn release(
    tuning: Config<Tuning>,
    bounds: ResSnapshot<Bounds>,
    horns: Events<Horn>,
    contestants: Lookup<&Contestant>,
    mut gate: State<Gate>,
    tick: Tick,
    mut random: Random,
    mut herd: Spawner<(Position, Velocity, Creature, Health, Stamina, Stampeder)>,
    mut messenger: Messenger,
) {
    gate.quiet_seconds -= tick.dt();
    let is_new_wave =
        std::mem::replace(&mut gate.wave, tuning.wave) != tuning.wave && tuning.wave != 0;
    if is_new_wave {
        gate.open(&tuning);
    }
    // One answer for each player, however often they sounded it in this tick.
    for player in horns.iter().map(|horn| horn.player).collect::<BTreeSet<_>>() {
        let is_ready = gate.quiet_seconds <= 0.0;
        match contestants.get(player) {
            Some(Contestant { name, .. }) if is_ready => {
                gate.open(&tuning);
                messenger.broadcast(format!("{name} sounds the horn, and a stampede begins."));
            }
            Some(_) => messenger.send(player, "The horn does nothing so soon after a stampede."),
            None if player != Entity::NONE => {
                messenger.send(player, "Only a hero can sound the horn.");
            }
            None if is_ready => gate.open(&tuning),
            None => {}
        }
    }
    let arrivals = gate.waiting.min(ARRIVALS_PER_TICK);
    gate.waiting -= arrivals;
    herd.spawn_many((0..arrivals).map(|_| {
        let position = Position::random(&mut random, bounds.radius);
        (
            position,
            position.heading(Position::CENTRE, SPEED),
            Creature { species: Creature::BEAST, speed: SPEED, strength: 1.0 },
            Health { points: 60.0, limit: 60.0 },
            Stamina::defaults(),
            Stampeder { seconds_left: tuning.seconds },
        )
    }));
}

/// High, because the system that ends an overload must not be held back by it.
#[system(priority = "high", phase = "upkeep")]
fn disperse(mut herd: Query<(Entity, &mut Stampeder)>, mut despawner: Despawner) {
    let dt = herd.dt();
    for (entity, stampeder) in &mut herd {
        stampeder.seconds_left -= dt;
        if stampeder.seconds_left <= 0.0 {
            despawner.despawn(entity);
        }
    }
}

plugin!(check, release, disperse);
