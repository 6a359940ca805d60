//! Players walk about a square, where each sees about fifty others.

use tickwright_sdk::prelude::*;

const HALF_WIDTH: f32 = 500.0;

#[derive(Component)]
#[component(name = "plaza.position", replicate = "nearby")]
struct Position {
    x: f32,
    y: f32,
}

#[derive(Component)]
#[component(name = "plaza.velocity")]
struct Velocity {
    x: f32,
    y: f32,
}

#[system]
fn welcome(
    joins: Events<PlayerJoined>,
    mut random: Random,
    mut positions: Inserter<Position>,
    mut velocities: Inserter<Velocity>,
    mut eyes: Inserter<Observer>,
) {
    for join in &joins {
        let [x, y] = [(); 2].map(|()| random.range(-HALF_WIDTH..HALF_WIDTH));
        positions.insert(join.player, Position { x, y });
        velocities.insert(join.player, Velocity::defaults());
        eyes.insert(join.player, Observer);
    }
}

#[system]
fn steer(inputs: Events<PlayerInput>, mut velocities: Lookup<&mut Velocity>) {
    let wish = |input: &PlayerInput| match input.data[..] {
        [1, x, y] => Some((
            input.player,
            Velocity { x: f32::from(x as i8) / 10.0, y: f32::from(y as i8) / 10.0 },
        )),
        _ => None,
    };
    let (players, wishes): (Vec<_>, Vec<_>) = inputs.iter().filter_map(wish).unzip();
    velocities.set_many(&players, &wishes);
}

#[system]
fn walk(mut walkers: Query<(&mut Position, &Velocity)>) {
    let dt = walkers.dt();
    for (position, velocity) in &mut walkers {
        position.x += velocity.x * dt;
        position.y += velocity.y * dt;
    }
}

plugin!(welcome, steer, walk);
