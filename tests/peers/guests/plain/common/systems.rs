//! Systems that more than one plugin has.

use tickwright_sdk::prelude::*;

use crate::{Bullet, Number, Position, Size, Target, Velocity, kernels};

#[system(parallel, phase = "post-update")]
pub fn advance(mut moving: Query<(&mut Position, &Velocity)>) {
    let dt = moving.dt();
    for (position, velocity) in &mut moving {
        kernels::advance(&mut position.xy, velocity.xy, dt);
    }
}

#[system(startup)]
pub fn spawn_chasers(
    size: Config<Size>,
    mut spawner: Spawner<(Number, Position, Velocity)>,
    mut targets: Inserter<Target>,
) {
    let chasers = spawner.spawn_many((0..size.entities).map(|number| {
        (
            Number { value: number },
            Position::new(kernels::start_position(number, size.entities)),
            Velocity { xy: kernels::start_velocity(number) },
        )
    }));
    assign_targets(&chasers.collect::<Vec<_>>(), &mut targets);
}

/// Gives each of the entities another of them as its target.
pub fn assign_targets(entities: &[Entity], targets: &mut Inserter<Target>) {
    let count = entities.len() as u32;
    let chosen: Vec<Target> = (0..count)
        .map(|number| Target { entity: entities[kernels::target_of(number, count)] })
        .collect();
    targets.insert_many(entities, &chosen);
}

pub type BulletBundle = (Number, Position, Velocity, Bullet);

#[inline]
pub fn bullet(tick: u64, gun: u32, guns: u32) -> BulletBundle {
    let shot = kernels::shot(tick, gun, guns);
    (
        Number { value: shot.number },
        Position::new(shot.position),
        Velocity { xy: shot.velocity },
        Bullet::new(shot.lifetime, kernels::damage_of(gun)),
    )
}

#[system(parallel)]
pub fn expire(mut bullets: Query<(Entity, &mut Bullet)>, mut despawner: Despawner) {
    for (entity, bullet) in &mut bullets {
        bullet.ticks_left -= 1;
        if bullet.ticks_left == 0 {
            despawner.despawn(entity);
        }
    }
}
