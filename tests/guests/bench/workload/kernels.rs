//! The work that is measured. The native side of a benchmark includes this same file.

/// The position and velocity that the entity with this number starts with.
pub fn start(number: u32) -> ([f32; 3], [f32; 3]) {
    let mut state = number.wrapping_mul(0x9e37_79b9) | 1;
    let mut next = |scale: f32| {
        state = state.wrapping_mul(0x2c92_77b5).wrapping_add(0xac56_4b05);
        ((state >> 8) as f32 / (1 << 23) as f32 - 1.0) * scale
    };
    ([next(100.0), next(100.0), next(100.0)], [next(5.0), next(5.0), next(5.0)])
}

#[inline]
pub fn advance(position: &mut [f32; 3], velocity: &[f32; 3], dt: f32) {
    position[0] += velocity[0] * dt;
    position[1] += velocity[1] * dt;
    position[2] += velocity[2] * dt;
}

const BEACONS: [[f32; 3]; 8] = [
    [60.0, 10.0, -20.0],
    [-45.0, 55.0, 5.0],
    [5.0, -70.0, 30.0],
    [-30.0, -25.0, -60.0],
    [25.0, 40.0, 65.0],
    [-75.0, -5.0, 40.0],
    [35.0, -45.0, -45.0],
    [0.0, 20.0, -5.0],
];

/// Flees near beacons, circles those at middle distance and seeks far ones. Which branch is taken
/// differs from entity to entity.
#[inline]
pub fn steer(position: &[f32; 3], velocity: &mut [f32; 3], dt: f32) {
    let length = |[x, y, z]: [f32; 3]| (x * x + y * y + z * z).sqrt();
    let mut force = [0.0; 3];
    for beacon in &BEACONS {
        let to = [beacon[0] - position[0], beacon[1] - position[1], beacon[2] - position[2]];
        let distance = length(to) + 0.001;
        let (direction, strength) = if distance < 70.0 {
            (to, -40.0 / (distance * distance))
        } else if distance < 120.0 {
            let around = [-to[1], to[0], 0.25 * to[2]];
            (around, 0.5 / (length(around) + 0.001))
        } else if to[0] * velocity[0] + to[1] * velocity[1] + to[2] * velocity[2] < 0.0 {
            (to, 1.5 / distance)
        } else {
            continue;
        };
        advance(&mut force, &direction, strength);
    }
    advance(velocity, &force, dt);
    let speed = length(*velocity);
    if speed > 6.0 {
        *velocity = velocity.map(|part| part * 6.0 / speed);
    }
}
