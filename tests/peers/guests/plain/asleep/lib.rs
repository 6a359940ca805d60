//! A world in which nothing moves, and only the entities near an observer search.

use common::{
    Number, Position, Size,
    kernels::{self, NEIGHBOURS, SIGHT, SPACING},
};
use tickwright_sdk::prelude::*;

/// Sums over all searches so far, which no order of rows can change.
#[derive(Resource)]
#[resource(name = "found")]
struct Found {
    searches: u32,
    neighbours: u32,
    checksum: u32,
}

/// Puts one entity in each square of a lattice around the origin. Its place and number follow from
/// the square alone, so a small world is the middle of a large one.
#[system(startup)]
fn spawn(size: Config<Size>, mut spawner: Spawner<(Number, Position)>) {
    /// Stepping by a prime visits every square once, and leaves neighbours in distant rows.
    const STEP: u64 = 2_654_435_761;
    let side = size.entities.isqrt();
    assert_eq!(side * side, size.entities, "the number of entities must be a square");
    spawner.spawn_many((0..size.entities).map(|row| {
        let square = (u64::from(row) * STEP % u64::from(size.entities)) as u32;
        let [x, y] = [square % side, square / side].map(|index| index as i32 - side as i32 / 2);
        let number = (x as u32) << 16 | u32::from(y as u16);
        let within = kernels::random_point(number, 0);
        let position = [(x as f32 + within[0]) * SPACING, (y as f32 + within[1]) * SPACING];
        (Number { value: number }, Position::new(position))
    }));
}

#[system(tier = 0)]
fn search(
    mut awake: Query<Entity, With<Number>>,
    others: Nearby<&Number>,
    mut found: ResMut<Found>,
) {
    for neighbours in others.around(awake.slices(), SIGHT, NEIGHBOURS as u32).iter() {
        found.searches = found.searches.wrapping_add(1);
        for neighbour in neighbours {
            found.neighbours = found.neighbours.wrapping_add(1);
            found.checksum = found.checksum.wrapping_add(neighbour.value.value);
        }
    }
}

plugin!(spawn, search);
