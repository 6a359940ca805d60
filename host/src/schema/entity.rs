use std::fmt;

use bytemuck::{Pod, Zeroable};

/// Names one entity for ever: an id is never reused, so a stale one finds nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Entity(pub u64);

impl Entity {
    /// The id of nobody, and the default of an `entity` field.
    pub const NONE: Self = Self(0);
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
