//! Players and strollers walk in circles, at 5 metres a second. `tests/peers/node/colyseus-server.js` does the same.

use std::f32::consts::TAU;

use tickwright_sdk::prelude::*;

const RADIUS: f32 = 20.0;
const SPEED: f32 = 5.0;

#[derive(Settings)]
struct Fair {
    /// Of the square in which the circles' centres lie.
    width: f32,
    strollers: u32,
}

#[derive(Component)]
#[component(name = "fair.position", replicate = "nearby", precision = 0.02)]
struct Position {
    x: f32,
    y: f32,
}

#[derive(Component)]
#[component(name = "fair.circle")]
struct Circle {
    x: f32,
    y: f32,
    angle: f32,
}

fn circle(fair: &Fair, random: &mut Random) -> Circle {
    let [x, y] = [(); 2].map(|()| random.range(0.0..fair.width));
    Circle { x, y, angle: random.range(0.0..TAU) }
}

#[system(startup)]
fn open(fair: Config<Fair>, mut random: Random, mut strollers: Spawner<(Position, Circle)>) {
    strollers.spawn_many(
        (0..fair.strollers).map(|_| (Position::defaults(), circle(&fair, &mut random))),
    );
}

#[system]
fn welcome(
    joins: Events<PlayerJoined>,
    fair: Config<Fair>,
    mut random: Random,
    mut positions: Inserter<Position>,
    mut circles: Inserter<Circle>,
    mut eyes: Inserter<Observer>,
) {
    for join in &joins {
        let circle = circle(&fair, &mut random);
        positions.insert(join.player, Position { x: circle.x, y: circle.y });
        circles.insert(join.player, circle);
        eyes.insert(join.player, Observer);
    }
}

#[system]
fn walk(mut walkers: Query<(&mut Position, &mut Circle)>) {
    let turn = walkers.dt() * SPEED / RADIUS;
    for (position, circle) in &mut walkers {
        circle.angle = (circle.angle + turn) % TAU;
        let (y, x) = circle.angle.sin_cos();
        *position = Position { x: circle.x + RADIUS * x, y: circle.y + RADIUS * y };
    }
}

plugin!(open, welcome, walk);
