//! The twins of the guests' components, and the system that moves them.

use std::hint::black_box;

use hecs::{Entity, World};

use crate::{
    kernels::{self, Vec2},
    support::DT,
};

/// Declares a component of 8 bytes and `PADDING` more words.
macro_rules! padded {
    ($component:ident { $($field:ident: $type:ty),* }) => {
        pub struct $component<const PADDING: usize> {
            $(pub $field: $type,)*
            _padding: [u32; PADDING],
        }

        impl<const PADDING: usize> $component<PADDING> {
            pub fn new($($field: $type),*) -> Self {
                Self { $($field,)* _padding: [0; PADDING] }
            }
        }
    };
}

padded!(Position { xy: Vec2 });
padded!(Boid { velocity: Vec2 });
padded!(Health { points: f32, limit: f32 });
padded!(Bullet { ticks_left: u32, _damage: f32 });
padded!(Burning { ticks_left: u32, damage: f32 });

pub struct Velocity(pub Vec2);
pub struct Target(pub Entity);
pub struct Number(pub u32);
pub struct Tag<const N: u32>;

pub fn advance<const PADDING: usize>(world: &mut World) {
    let dt = black_box(DT);
    for (position, velocity) in world.query_mut::<(&mut Position<PADDING>, &Velocity)>() {
        kernels::advance(&mut position.xy, velocity.0, dt);
    }
}
