//! The adapter for disks: snapshots, the log, characters and recordings. `docs/formats.md` gives the formats.
//!
//! Every type that a file holds is defined in this folder, apart from the run-time type that it
//! stands for, and is converted here. So a change to how the host runs cannot change a format.

pub(crate) mod characters;
pub(crate) mod files;
pub(crate) mod log;
pub(crate) mod recording;
pub(crate) mod snapshot;
pub(crate) mod state_dir;
pub(crate) mod status;
pub(crate) mod storage;
