//! Sparks where creatures fall. The game is the same without them, so they are the first to go.

use arena::{Died, Position, Velocity};
use tickwright_sdk::prelude::*;

const SPARKS_PER_DEATH: usize = 6;
/// After a pause, old deaths are not worth a show.
const MOST_BURSTS_PER_TICK: usize = 16;

#[derive(Component)]
#[component(name = "arena.spark", replicate = "nearby", precision = 0.05)]
struct Spark {
    seconds_left: f32,
}

#[system(priority = "low", can_shed, phase = "upkeep")]
fn scatter(
    deaths: Events<Died>,
    mut random: Random,
    mut sparks: Spawner<(Position, Velocity, Spark)>,
) {
    let in_arena = deaths.iter().filter(|death| death.realm == Entity::NONE);
    for &Died { at: [x, y], .. } in in_arena.rev().take(MOST_BURSTS_PER_TICK) {
        sparks.spawn_many((0..SPARKS_PER_DEATH).map(|_| {
            let seconds_left = random.range(0.3..0.9);
            (Position { x, y }, Velocity::random(&mut random, 25.0), Spark { seconds_left })
        }));
    }
}

#[system(priority = "low", can_shed, phase = "upkeep")]
fn fade(mut sparks: Query<(Entity, &mut Spark)>, mut despawner: Despawner) {
    let dt = sparks.dt();
    for (entity, spark) in &mut sparks {
        spark.seconds_left -= dt;
        if spark.seconds_left <= 0.0 {
            despawner.despawn(entity);
        }
    }
}

plugin!(scatter, fade);
