//! The data that the host defines.

use crate::{Component, Entity, Event, Text};

/// Sent once each time the shard enters [`Level::PlayerShedding`](crate::Level::PlayerShedding).
#[derive(Event, Clone, Copy, Debug)]
#[event(name = "tickwright.critical-overload", require)]
#[non_exhaustive]
pub struct CriticalOverload {
    /// How many times slower than its rate the shard is ticking.
    pub multiplier: u32,
}

/// Makes an entity a realm: a separate space with a grid of its own. Despawning it despawns all
/// that is in it.
#[derive(Component, Clone, Copy, Debug)]
#[component(name = "tickwright.realm", require)]
#[non_exhaustive]
#[repr(C)]
pub struct Realm {
    /// While no observer is in it, its entities get a turn in one run out of this many.
    pub divisor: u32,
    /// What systems name in order to be narrowed to it.
    pub kind: Text<32>,
}

impl Realm {
    /// A kind is at most 32 bytes.
    pub fn new(kind: &str, divisor: u32) -> Self {
        Self { divisor, kind: Text::truncated(kind) }
    }
}

/// Puts an entity in a realm. Insert it to move the entity, and remove it to move it to the main realm.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(name = "tickwright.in-realm", require)]
pub struct InRealm {
    /// An entity with [`Realm`], or [`Entity::NONE`] for the main realm.
    pub realm: Entity,
}

/// Tiers are measured from entities with this tag, and a realm that holds one runs at full rate.
#[derive(Component, Clone, Copy, Debug)]
#[component(name = "tickwright.observer", require)]
pub struct Observer;

/// Makes an entity a child. It is despawned with its parent, and has its parent's
/// [`Owner`](crate::Owner) and [`InRealm`]. [`Children`](crate::Children) lists a parent's.
///
/// Insert it to move the child, and remove it to set the child free. A command that would make a
/// cycle, or put an entity more than 16 levels down, does nothing.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(name = "tickwright.child-of", require)]
pub struct ChildOf {
    /// The entity that it belongs to.
    #[field(index)]
    pub parent: Entity,
}

/// Puts the player who owns the entity in a group. Any entity can stand for a group.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(name = "tickwright.in-group", require)]
pub struct InGroup {
    /// The entity that stands for the group. A player is always in that of their own entity.
    pub group: Entity,
}

/// Hides an entity and its children from all players but its owner and one group.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(name = "tickwright.visible-only-to", require)]
pub struct VisibleOnlyTo {
    /// The entity that stands for the group. A player is always in that of their own entity.
    pub group: Entity,
}

/// Shows an entity and its children to one group, at any distance.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(name = "tickwright.always-visible-to", require)]
pub struct AlwaysVisibleTo {
    /// The entity that stands for the group. A player is always in that of their own entity.
    pub group: Entity,
}

/// A deploy or a restart has added, altered or removed an asset.
#[derive(Event, Clone, Copy, Debug)]
#[event(name = "tickwright.asset-changed", require)]
#[non_exhaustive]
pub struct AssetChanged {
    /// As [`assets::read`](crate::assets::read) takes it.
    pub name: Text<1024>,
}
