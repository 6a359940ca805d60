//! The WIT package between the Tickwright host and its plugins.

/// The text of `tickwright:plugin`.
pub const PACKAGE: &str = include_str!("plugin.wit");
