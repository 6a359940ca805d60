//! Entities catch fire and go out again, by one insert or remove at a time.

use common::{
    Burning, Health, Number, Position, Size,
    kernels::{self, BURN_TICKS, FULL_HEALTH},
};
use tickwright_sdk::prelude::*;

#[derive(Component)]
#[component(name = "flammable")]
struct Flammable {
    ticks_left: u32,
}

#[system(startup)]
fn spawn(size: Config<Size>, mut spawner: Spawner<(Number, Position, Health, Flammable)>) {
    spawner.spawn_many((0..size.entities).map(|number| {
        (
            Number { value: number },
            Position::new(kernels::start_position(number, size.entities)),
            Health::new(FULL_HEALTH, FULL_HEALTH),
            Flammable { ticks_left: kernels::start_ignition(number) },
        )
    }));
}

#[system(parallel)]
fn ignite(
    mut unlit: Query<(Entity, &mut Flammable), Without<Burning>>,
    mut fires: Inserter<Burning>,
) {
    for (entity, flammable) in &mut unlit {
        if kernels::count_down(&mut flammable.ticks_left, BURN_TICKS) {
            fires.insert(entity, Burning::new(BURN_TICKS, 1.0));
        }
    }
}

#[system(parallel)]
fn burn(mut lit: Query<(Entity, &mut Burning, &mut Health)>, mut fires: Remover<Burning>) {
    for (entity, burning, health) in &mut lit {
        kernels::hurt(&mut health.points, health.limit, burning.damage);
        burning.ticks_left -= 1;
        if burning.ticks_left == 0 {
            fires.remove(entity);
        }
    }
}

plugin!(spawn, ignite, burn);
