//! A field of scent that spreads from where creatures fall, and draws others in.

use arena::{Bounds, Creature, Died, Hero, Position, Velocity};
use tickwright_sdk::prelude::*;

/// The same as `space.cell_size`, so that a tile's four neighbours are all of the other colour.
const TILE_SIZE: f32 = 30.0;
const SPREAD_PER_SECOND: f32 = 2.0;
const FADE_PER_SECOND: f32 = 0.5;
/// In metres per second, each second.
const LURE: f32 = 20.0;

#[derive(Component)]
#[component(name = "arena.scent", replicate = "nearby", precision = 0.05, importance = 0.25)]
struct Scent {
    strength: f32,
}

#[derive(Component)]
#[component(name = "arena.tile")]
struct Tile {
    neighbours: [Entity; 4],
}

#[system(startup, phase = "upkeep")]
fn lay_tiles(
    bounds: Res<Bounds>,
    mut spawner: Spawner<(Position, Scent)>,
    mut tiles: Inserter<Tile>,
) {
    let half = (bounds.radius / TILE_SIZE).ceil() as i32;
    let cells = || (-half..half).flat_map(|y| (-half..half).map(move |x| (x, y)));
    let centre = |index: i32| (index as f32 + 0.5) * TILE_SIZE;
    let ids: Vec<Entity> = spawner
        .spawn_many(
            cells().map(|(x, y)| (Position { x: centre(x), y: centre(y) }, Scent::defaults())),
        )
        .collect();

    // The ids can be used at once, although the tiles exist only from the end of the tick.
    let id_at = |x: i32, y: i32| {
        let inside = (-half..half).contains(&x) && (-half..half).contains(&y);
        if inside { ids[((y + half) * 2 * half + x + half) as usize] } else { Entity::NONE }
    };
    let links = cells().map(|(x, y)| Tile {
        neighbours: [id_at(x - 1, y), id_at(x + 1, y), id_at(x, y - 1), id_at(x, y + 1)],
    });
    tiles.insert_many(&ids, &links.collect::<Vec<_>>());
}

#[system(priority = "low", can_shed, phase = "upkeep", should_run = !deaths.is_empty(), before = "spread")]
fn spill(deaths: Events<Died>, tiles: Nearby<&Tile>, mut scents: Lookup<&mut Scent>) {
    let in_arena = deaths.iter().filter(|death| death.realm == Entity::NONE);
    let spots: Vec<[f32; 2]> = in_arena.map(|death| death.at).collect();
    for &tile in tiles.near(Entity::NONE, &spots, TILE_SIZE, 1).entities() {
        scents.update(tile, |scent| scent.strength += 1.0);
    }
}

/// Red tiles settle towards their black neighbours, and then black towards the new red.
#[system(priority = "low", can_shed, phase = "upkeep", checkerboard, tick_divisor = 6)]
fn spread(mut tiles: Query<(&Tile, &mut Scent)>, scents: Lookup<&Scent>) {
    let [spread, fade] =
        [SPREAD_PER_SECOND, FADE_PER_SECOND].map(|rate| (rate * tiles.dt()).min(1.0));
    let around = scents
        .get_many(&tiles.iter_mut().flat_map(|(tile, _)| tile.neighbours).collect::<Vec<_>>());
    for (row, (_, scent)) in tiles.iter_mut().enumerate() {
        let sum: f32 =
            (0..4).filter_map(|side| around.get(4 * row + side)).map(|it| it.strength).sum();
        scent.strength += (sum / 4.0 - scent.strength) * spread - scent.strength * fade;
    }
}

#[system(
    priority = "low",
    can_shed,
    parallel,
    tier = 0,
    tier = 1,
    cell_amortize = 10,
    after = "steering"
)]
fn sniff(
    mut creatures: Query<(Entity, &mut Velocity), (With<Creature>, Without<Hero>)>,
    scents: Nearby<Snapshot<Scent>>,
) {
    let lure = LURE * creatures.dt();
    let tiles = scents.around(creatures.slices().0, 1.5 * TILE_SIZE, 4);
    for ((_, velocity), tiles) in creatures.iter_mut().zip(tiles.iter()) {
        let strongest = tiles.max_by(|a, b| a.value.strength.total_cmp(&b.value.strength));
        if let Some(Neighbour { offset: [x, y, _], value, .. }) = strongest {
            let push = Position::CENTRE.heading(Position { x, y }, lure * value.strength.min(1.0));
            velocity.x += push.x;
            velocity.y += push.y;
        }
    }
}

plugin!(lay_tiles, spill, spread, sniff);
