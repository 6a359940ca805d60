//! The workloads' data.

use tickwright_sdk::prelude::*;

use crate::kernels::Vec2;

/// Declares a component of 8 bytes, which the `wide` feature pads to 200.
macro_rules! padded {
    ($name:literal, $component:ident { $($field:ident: $type:ty),* }) => {
        #[derive(Component)]
        #[component(name = $name)]
        pub struct $component {
            $(pub $field: $type,)*
            #[cfg(feature = "wide")]
            padding: [u32; crate::kernels::PADDING],
        }

        const _: () = assert!(size_of::<$component>() == if cfg!(feature = "wide") { 200 } else { 8 });

        impl $component {
            #[inline]
            pub fn new($($field: $type),*) -> Self {
                Self {
                    $($field,)*
                    #[cfg(feature = "wide")]
                    padding: [0; crate::kernels::PADDING],
                }
            }
        }
    };
}

padded!("position", Position { xy: Vec2 });
padded!("boid", Boid { velocity: Vec2 });
padded!("health", Health { points: f32, limit: f32 });
padded!("bullet", Bullet { ticks_left: u32, damage: f32 });
padded!("burning", Burning { ticks_left: u32, damage: f32 });

#[derive(Component)]
#[component(name = "velocity")]
pub struct Velocity {
    pub xy: Vec2,
}

#[derive(Component)]
#[component(name = "target")]
pub struct Target {
    pub entity: Entity,
}

/// Pairs an entity with its twin in a peer, whose ids are different.
#[derive(Component)]
#[component(name = "number")]
pub struct Number {
    pub value: u32,
}

#[derive(Settings)]
pub struct Size {
    pub entities: u32,
}

/// Declares components with no fields.
#[macro_export]
macro_rules! tags {
    ($($tag:ident $name:literal),* $(,)?) => {$(
        #[derive(Component)]
        #[component(name = $name)]
        struct $tag;
    )*};
}
