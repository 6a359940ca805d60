//! The data that the host itself defines.

use super::{Entity, FieldType, View, field_type::stored_length};

/// Names that begin with this are the host's. Plugins can require them, and define none.
pub(crate) const PREFIX: &str = "tickwright.";

/// Sent once each time the shard enters `player-shedding`.
pub(crate) const CRITICAL_OVERLOAD: &str = "tickwright.critical-overload";

/// Makes an entity a realm.
pub(crate) const REALM: &str = "tickwright.realm";
/// Puts an entity in a realm.
pub(crate) const IN_REALM: &str = "tickwright.in-realm";
/// Tiers are measured from entities with this tag, and their realms run at full rate.
pub(crate) const OBSERVER: &str = "tickwright.observer";

pub(crate) const REALM_KIND_BYTES: usize = 32;

/// Nobody can add to these, so they are stored just as they are laid out here.
pub(crate) fn views() -> Vec<View> {
    vec![
        View::event(CRITICAL_OVERLOAD).define("multiplier", 1u32),
        View::component(REALM)
            .define("divisor", 1u32)
            .define_as("kind", FieldType::String(REALM_KIND_BYTES as u32)),
        View::component(IN_REALM).define("realm", Entity::NONE),
        View::component(OBSERVER),
    ]
}

/// The kind and divisor in a stored row of [`REALM`].
pub(crate) fn read_realm(row: &[u8]) -> (&[u8], u32) {
    let (divisor, kind) = row.split_at(4);
    (&kind[4..][..stored_length(kind)], bytemuck::pod_read_unaligned(divisor))
}
