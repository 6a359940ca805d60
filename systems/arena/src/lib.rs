//! The data that the arena's plugins share.
//!
//! This crate is a convenience. The host matches data by name, so a mod can declare its own view
//! of `arena.health`, with just the fields that it needs, and never see this source.

mod name;

pub use name::{Name, parse_name};
use tickwright_sdk::prelude::*;

/// The role of a player who only watches.
pub const SPECTATOR: &str = "spectator";

/// Metres from the middle of the arena.
#[derive(Component, Clone, Copy)]
#[component(name = "arena.position", replicate = "nearby", precision = 0.125, persist)]
pub struct Position {
    pub x: f32,
    pub y: f32,
}

impl Position {
    pub const CENTRE: Self = Self { x: 0.0, y: 0.0 };

    pub fn distance(self, other: Self) -> f32 {
        length(other.x - self.x, other.y - self.y)
    }

    /// The velocity that leads straight to `goal`.
    pub fn heading(self, goal: Self, speed: f32) -> Velocity {
        let scale = speed / self.distance(goal).max(f32::EPSILON);
        Velocity { x: (goal.x - self.x) * scale, y: (goal.y - self.y) * scale }
    }

    /// The nearest point that is within `radius` of the centre.
    pub fn within(self, radius: f32) -> Self {
        let scale = (radius / length(self.x, self.y)).min(1.0);
        Self { x: self.x * scale, y: self.y * scale }
    }

    /// Anywhere within `radius` of the centre.
    pub fn random(random: &mut Random, radius: f32) -> Self {
        loop {
            let (x, y) = (random.range(-1.0..1.0), random.range(-1.0..1.0));
            if length(x, y) <= 1.0 {
                return Self { x: x * radius, y: y * radius };
            }
        }
    }
}

/// Metres per second.
#[derive(Component, Clone, Copy)]
#[component(name = "arena.velocity")]
pub struct Velocity {
    pub x: f32,
    pub y: f32,
}

impl Velocity {
    /// In any direction.
    pub fn random(random: &mut Random, speed: f32) -> Self {
        Position::CENTRE.heading(Position::random(random, 1.0), speed)
    }
}

/// What a creature is born with.
#[derive(Component, Clone, Copy)]
#[component(name = "arena.creature", persist)]
pub struct Creature {
    /// Its line in `assets/species.txt`, from 0.
    #[field(replicate = "nearby")]
    pub species: u32,
    pub speed: f32,
    pub strength: f32,
}

impl Creature {
    /// The species of a stampede's herd, which is in no table.
    pub const BEAST: u32 = u32::MAX;
    /// The species of players' characters.
    pub const HERO: u32 = u32::MAX - 1;
}

#[derive(Component)]
#[component(name = "arena.health", replicate = "nearby", precision = 1, persist)]
pub struct Health {
    pub points: f32,
    pub limit: f32,
}

#[derive(Component)]
#[component(name = "arena.stamina")]
pub struct Stamina {
    /// Until the creature can strike again.
    pub rest_seconds: f32,
}

#[derive(Resource)]
#[resource(name = "arena.bounds", replicate = "everybody")]
pub struct Bounds {
    #[field(default = 600.0)]
    pub radius: f32,
}

/// A blow that has yet to land. Any plugin may hook it, to change or cancel it.
#[derive(Event)]
#[event(name = "arena.strike", hooks = "pass")]
pub struct Strike {
    pub attacker: Entity,
    pub victim: Entity,
    pub damage: f32,
}

/// Sent in the victim's last tick, while its components can still be read. A hero gets up again.
#[derive(Event)]
#[event(name = "arena.died")]
pub struct Died {
    pub victim: Entity,
    pub killer: Entity,
    pub at: [f32; 2],
    /// `Entity::NONE` for the arena itself.
    pub realm: Entity,
}

/// A creature that a player steers. It is a character, and keeps the components that `persist`.
#[derive(Component)]
#[component(name = "arena.hero", replicate = "everybody", importance = 8, persist)]
pub struct Hero {
    pub player: Entity,
    pub name: Name,
}

#[derive(Field, Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Team {
    Red,
    Blue,
}

/// On the own entity of a player who has a hero. A spectator has none.
#[derive(Component)]
#[component(name = "arena.contestant")]
pub struct Contestant {
    pub name: Name,
    #[field(index, replicate = "everybody")]
    pub team: Team,
    #[field(index, replicate = "owner")]
    pub kills: u32,
}

/// It has a `Position` on the ground, and is a `ChildOf` the hero who carries it.
#[derive(Component)]
#[component(name = "arena.item", replicate = "nearby", persist)]
pub struct Item {
    pub kind: ItemKind,
    /// Takes effect on the hero who picks the item up.
    pub enchantment: Optional<Enchantment>,
}

#[derive(Field, Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum ItemKind {
    Sword,
    Armour,
    /// Drunk on the spot.
    Potion,
}

#[derive(Field, Clone, Copy)]
#[repr(C)]
pub struct Enchantment {
    pub effect: Effect,
    pub seconds: f32,
}

#[derive(Field, Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Effect {
    Haste,
    Shield,
}

/// Puts an effect on a hero.
#[derive(Event)]
#[event(name = "arena.enchant")]
pub struct Enchant {
    pub target: Entity,
    pub enchantment: Enchantment,
}

#[derive(Component)]
#[component(name = "arena.effects", replicate = "nearby")]
pub struct Effects {
    /// At most one of each `Effect`.
    pub active: List<ActiveEffect, 2>,
}

impl Effects {
    pub fn has(&self, effect: Effect) -> bool {
        self.active.iter().any(|it| it.effect == effect)
    }

    /// Removes an effect, and gives it if it was active.
    pub fn take(&mut self, effect: Effect) -> Option<ActiveEffect> {
        let index = self.active.iter().position(|it| it.effect == effect)?;
        Some(self.active.remove(index))
    }
}

#[derive(Field, Clone, Copy)]
#[repr(C)]
pub struct ActiveEffect {
    pub effect: Effect,
    /// For a client's countdown.
    pub ends_at_tick: u64,
    pub timer: Entity,
}

/// Sets off a stampede, unless the last was too recent.
#[derive(Event)]
#[event(name = "arena.horn")]
pub struct Horn {
    /// Who is told what came of it. `Entity::NONE` for the operator.
    pub player: Entity,
}

pub fn length(x: f32, y: f32) -> f32 {
    (x * x + y * y).sqrt()
}
