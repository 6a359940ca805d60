//! The log of changes. Each entry is a *checkpoint*: the whole state at one moment between ticks, as
//! its differences from the entry before. The first entry of a file follows the snapshot of its number.

mod changes;
mod file;
mod logger;
mod recovery;
#[cfg(test)]
mod tests;

pub(super) use file::EXTENSION;
pub(crate) use logger::{Checkpoint, Logger, Saved, SnapshotRequest};
pub use recovery::Recovery;
pub(super) use recovery::recover;
