//! Writing down all that a rerun needs, and rerunning it. `docs/formats.md` gives the format.

mod recorder;
mod replay;
mod segment;

pub(crate) use recorder::Recorder;
pub use replay::{Divergence, Replay, Replayed};
