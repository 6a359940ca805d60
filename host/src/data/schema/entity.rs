use std::fmt;

use bytemuck::{Pod, Zeroable};

/// Names one entity for ever: an id is never reused, so a stale one finds nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Entity(pub u64);

impl Entity {
    /// The id of nobody, and the default of an `entity` field.
    pub const NONE: Self = Self(0);

    /// The last lane of ids, which no system is given.
    const PLAYERS: u64 = 0xffff << 48;

    /// The entity of the player with this local id.
    pub const fn of_player(id: u32) -> Self {
        Self(Self::PLAYERS | id as u64)
    }

    /// The local id, if this is a player's entity.
    pub fn player_id(self) -> Option<u32> {
        u32::try_from(self.0 ^ Self::PLAYERS).ok()
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
