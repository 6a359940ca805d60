//! The arithmetic of the gameplay workloads. The native peers include this same file.

pub type Vec2 = [f32; 2];

/// The 32-bit words that bring a component of 8 bytes to 200.
pub const PADDING: usize = 48;

/// Well-mixed bits for each `number`. Each use has its own `stream`, so that they are unrelated.
#[inline]
pub fn random(number: u32, stream: u32) -> u32 {
    let mut bits = (u64::from(stream) << 32 | u64::from(number)).wrapping_add(1);
    for _ in 0..2 {
        bits = bits.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        bits ^= bits >> 32;
    }
    bits as u32
}

/// A point of the unit square, from this `stream` and the next.
#[inline]
pub fn random_point(number: u32, stream: u32) -> Vec2 {
    [stream, stream + 1].map(|stream| (random(number, stream) >> 8) as f32 / (1 << 24) as f32)
}

pub const SPEED: f32 = 30.0;
pub const SIGHT: f32 = 28.0;
pub const NEIGHBOURS: usize = 6;
/// The side of a square that holds one entity, when twelve are within `SIGHT` of a point.
pub const SPACING: f32 = 14.33;

/// The side of the square world, which grows with the entities so that the density stays the same.
#[inline]
pub fn world_side(entities: u32) -> f32 {
    (entities as f32).sqrt() * SPACING
}

pub fn start_position(number: u32, entities: u32) -> Vec2 {
    random_point(number, 0).map(|part| part * world_side(entities))
}

pub fn start_velocity(number: u32) -> Vec2 {
    at_full_speed(random_point(number, 2).map(|part| part - 0.5))
}

/// The number of a random other entity.
pub fn target_of(number: u32, entities: u32) -> usize {
    ((number + 1 + random(number, 4) % (entities - 1)) % entities) as usize
}

#[inline]
pub fn at_full_speed([x, y]: Vec2) -> Vec2 {
    let scale = SPEED / ((x * x + y * y).sqrt() + 0.001);
    [x * scale, y * scale]
}

#[inline]
pub fn advance(position: &mut Vec2, velocity: Vec2, dt: f32) {
    position[0] += velocity[0] * dt;
    position[1] += velocity[1] * dt;
}

/// The velocity that leads to the target.
#[inline]
pub fn chase(position: Vec2, target: Vec2) -> Vec2 {
    at_full_speed([target[0] - position[0], target[1] - position[1]])
}

/// Counts one tick off a timer. When it runs out, it starts again and the result is true.
#[inline]
pub fn count_down(ticks_left: &mut u32, period: u32) -> bool {
    *ticks_left -= 1;
    let is_due = *ticks_left == 0;
    if is_due {
        *ticks_left = period;
    }
    is_due
}

pub const FULL_HEALTH: f32 = 100.0;
/// One weapon in this many fires in each tick.
pub const RELOAD_TICKS: u32 = 16;

pub fn start_reload(number: u32) -> u32 {
    1 + random(number, 5) % RELOAD_TICKS
}

/// A whole number, so that the order of hits cannot change their sum.
#[inline]
pub fn damage_of(number: u32) -> f32 {
    (1 + number % 9) as f32
}

/// An entity that would die gets a new life, so that the work is the same in every tick.
#[inline]
pub fn hurt(points: &mut f32, limit: f32, damage: f32) {
    *points -= damage;
    if *points <= 0.0 {
        *points += limit;
    }
}

/// An entity burns for this many ticks, and then does not for as many.
pub const BURN_TICKS: u32 = 16;

pub fn start_ignition(number: u32) -> u32 {
    1 + random(number, 6) % (2 * BURN_TICKS)
}

/// A new bullet.
pub struct Shot {
    pub number: u32,
    pub position: Vec2,
    pub velocity: Vec2,
    pub lifetime: u32,
}

/// How many guns keep about this many bullets in the air, by firing one each in every tick.
#[inline]
pub fn guns(bullets: u32) -> u32 {
    bullets / 25
}

/// Lifetimes differ from gun to gun, so bullets do not die in the order of their birth.
#[inline]
pub fn shot(tick: u64, gun: u32, guns: u32) -> Shot {
    let number = (tick as u32).wrapping_mul(guns).wrapping_add(gun);
    Shot {
        number,
        position: [(gun % 50 * 20) as f32, (gun / 50 * 20) as f32],
        velocity: [(number % 61) as f32 - 30.0, (number % 47) as f32 - 23.0],
        lifetime: 10 + gun % 31,
    }
}

/// Turns with the neighbours and away from them. Each is an offset and a velocity, nearest first.
/// Nothing draws the flock together, so its density stays as it began.
#[inline]
pub fn flock(velocity: Vec2, neighbours: impl Iterator<Item = (Vec2, Vec2)>, dt: f32) -> Vec2 {
    let mut force = [0.0; 2];
    for ([x, y], other) in neighbours {
        let repulsion = 300.0 / (x * x + y * y + 1.0);
        force[0] += (other[0] - velocity[0]) * 0.05 - x * repulsion;
        force[1] += (other[1] - velocity[1]) * 0.05 - y * repulsion;
    }
    at_full_speed([velocity[0] + force[0] * dt, velocity[1] + force[1] * dt])
}

/// Brings what has left the world back in at the opposite edge.
#[inline]
pub fn wrap(position: &mut Vec2, side: f32) {
    for part in position {
        if *part < 0.0 {
            *part += side;
        } else if *part >= side {
            *part -= side;
        }
    }
}
