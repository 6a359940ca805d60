//! What authors and operators run. `cli` is here too, but is a crate of its own.

#[cfg(feature = "build")]
pub mod build;
