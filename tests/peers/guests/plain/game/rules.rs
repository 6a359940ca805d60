//! The game's numbers and arithmetic. The version on bevy_ecs includes this same file.

use crate::kernels::{self, Vec2};

/// A unit looks around in one tick out of this many, and acts on what it saw in all of them.
pub const LOOK_TICKS: u32 = 4;
pub const RELOAD_TICKS: u32 = 20;
pub const BURN_TICKS: u32 = 10;
pub const BURN_DAMAGE: i32 = 1;
/// Health and damage are whole numbers, so that the order of hits cannot change their sum.
pub const FULL_HEALTH: i32 = 100;
const WEAPON_RANGE: f32 = 12.0;

/// A unit as it enters the battle.
pub struct Recruit {
    pub team: u32,
    pub position: Vec2,
    pub velocity: Vec2,
    pub look_ticks: u32,
    pub reload_ticks: u32,
    pub damage: i32,
    pub ignites: bool,
}

#[inline]
pub fn recruit(number: u32, population: u32) -> Recruit {
    Recruit {
        team: number % 2,
        position: kernels::start_position(number, population),
        velocity: kernels::start_velocity(number),
        look_ticks: 1 + kernels::random(number, 7) % LOOK_TICKS,
        reload_ticks: 1 + kernels::random(number, 8) % RELOAD_TICKS,
        damage: 6 + (number % 9) as i32,
        ignites: number.is_multiple_of(5),
    }
}

/// Adds the urge to keep clear of a neighbour at this offset.
#[inline]
pub fn avoid(urge: &mut Vec2, [x, y]: Vec2) {
    let strength = 150.0 / (x * x + y * y + 1.0);
    urge[0] -= x * strength;
    urge[1] -= y * strength;
}

/// Turns towards the enemy, if there is one, and away from the crowd.
#[inline]
pub fn steer(velocity: Vec2, position: Vec2, enemy: Option<Vec2>, avoidance: Vec2) -> Vec2 {
    let wish = enemy.map_or(velocity, |enemy| kernels::chase(position, enemy));
    kernels::at_full_speed(
        [0, 1].map(|axis| velocity[axis] + (wish[axis] + avoidance[axis]) * 0.25),
    )
}

/// Reloads for one tick, and says whether the weapon fires at the enemy.
#[inline]
pub fn fires(reload_ticks: &mut u32, position: Vec2, enemy: Option<Vec2>) -> bool {
    *reload_ticks = reload_ticks.saturating_sub(1);
    let is_in_range = |enemy: Vec2| {
        let [x, y] = [enemy[0] - position[0], enemy[1] - position[1]];
        x * x + y * y <= WEAPON_RANGE * WEAPON_RANGE
    };
    let fires = *reload_ticks == 0 && enemy.is_some_and(is_in_range);
    if fires {
        *reload_ticks = RELOAD_TICKS;
    }
    fires
}
