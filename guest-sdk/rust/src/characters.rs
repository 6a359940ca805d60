//! Characters: entities with their children, which outlast a session and move between shards.

use crate::{Component, Entity, Event, Text};

/// On each character that the shard holds. Despawning a character saves and releases it, as does the
/// leave or the transfer of its [`Owner`](crate::Owner).
///
/// It is not in the prelude, since many games have a type of this name.
#[derive(Component, Clone, Copy, Debug)]
#[component(name = "tickwright.character", require)]
#[non_exhaustive]
pub struct Character {
    /// What it is stored under.
    #[field(index)]
    pub key: Text<128>,
}

/// Emit it to get a character. [`CharacterLoaded`] or [`CharacterFailed`] follows.
#[derive(Event, Clone, Copy, Debug)]
#[event(name = "tickwright.load-character", require)]
#[repr(C)]
pub struct LoadCharacter {
    /// Who is to own it, or [`Entity::NONE`].
    pub player: Entity,
    /// What it is stored under, such as the player's own key.
    pub key: Text<128>,
}

/// A character is in the world, with its children and their components that persist.
#[derive(Event, Clone, Copy, Debug)]
#[event(name = "tickwright.character-loaded", require)]
#[non_exhaustive]
#[repr(C)]
pub struct CharacterLoaded {
    /// As it was asked with.
    pub player: Entity,
    /// As it was asked with.
    pub key: Text<128>,
    /// Its entity.
    pub character: Entity,
    /// Whether it has never been saved, and so has none of the game's components yet.
    pub created: bool,
}

/// A character could not be loaded, or has been taken from this shard.
#[derive(Event, Clone, Copy, Debug)]
#[event(name = "tickwright.character-failed", require)]
#[non_exhaustive]
#[repr(C)]
pub struct CharacterFailed {
    /// Whom it was for.
    pub player: Entity,
    /// What it is stored under.
    pub key: Text<128>,
    /// `held`, `in-use`, `store-down`, `unfit`, `full`, `bad-key` or `lost`.
    pub reason: Text<32>,
}
