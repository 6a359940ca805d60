//! A row of tiles, one to a cell, that a checkerboard works on.

use tickwright_sdk::prelude::*;

#[derive(Settings)]
struct Plot {
    /// How many tiles to its right each tile writes by id.
    #[field(default = 1)]
    reach: u32,
    black_panics: bool,
}

#[derive(Component)]
#[component(name = "spot")]
struct Spot {
    at: [i32; 2],
}

#[derive(Component)]
#[component(name = "tile")]
struct Tile {
    /// One more than its left neighbour's.
    height: u32,
}

#[derive(Component)]
#[component(name = "stamp")]
struct Stamp {
    by: i32,
}

#[derive(Resource)]
#[resource(name = "row")]
struct Row {
    tiles: List<Entity, 8>,
    changes: u32,
}

#[system(startup, phase = "first")]
fn lay(mut spawner: Spawner<(Spot, Tile, Stamp)>, mut row: ResMut<Row>) {
    let tiles = spawner.spawn_many(
        (0..6).map(|x| (Spot { at: [x * 10 + 5, 5] }, Tile { height: 0 }, Stamp { by: -1 })),
    );
    tiles.for_each(|tile| _ = row.tiles.push(tile));
}

#[system(checkerboard, min_chunk_size = 1)]
fn raise(
    mut tiles: Query<(&Spot, &mut Tile)>,
    others: Lookup<&Tile>,
    mut stamps: Lookup<&mut Stamp>,
    row: ResSnapshot<Row>,
    plot: Config<Plot>,
) {
    for (spot, tile) in &mut tiles {
        let x = spot.at[0] / 10;
        assert!(!(plot.black_panics && x == 5), "black fails");
        let at = |x: i32| row.tiles.get(x as usize).copied().unwrap_or(Entity::NONE);
        tile.height = others.get(at(x - 1)).map_or(0, |left| left.height) + 1;
        for target in [at(x - 1), at(x + plot.reach as i32)] {
            stamps.set(target, &Stamp { by: x });
        }
    }
}

#[system(phase = "last")]
fn notice(changed: Query<(), Changed<Tile>>, mut row: ResMut<Row>) {
    row.changes += changed.len() as u32;
}

plugin!(lay, raise, notice);
