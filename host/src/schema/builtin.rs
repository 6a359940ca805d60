//! The data that the host itself defines.

use super::View;

/// Names that begin with this are the host's. Plugins can require them, and define none.
pub(crate) const PREFIX: &str = "tickwright.";

/// Sent once each time the shard enters `player-shedding`.
pub(crate) const CRITICAL_OVERLOAD: &str = "tickwright.critical-overload";

pub(crate) fn views() -> Vec<View> {
    vec![View::event(CRITICAL_OVERLOAD).define("multiplier", 1u32)]
}
