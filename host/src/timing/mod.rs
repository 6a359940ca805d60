//! When ticks are due, and how far to degrade when they take too long.

pub(crate) mod clock;
pub(crate) mod overload;
