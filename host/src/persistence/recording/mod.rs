//! Writing down all that a replay needs, and reading it again. `host/replay.rs` runs it.

mod entries;
mod recorder;
mod segment;
mod writer;

pub(crate) use entries::{Entry, SavedDeploy, SavedTick};
pub(crate) use recorder::Recorder;
pub(crate) use segment::{EXTENSION, Reader};
