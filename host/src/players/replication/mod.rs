//! Turns scenes into each client's frames. `docs/protocol.md` gives the format.
//!
//! It runs on the dispatcher's thread, where an entity is compared and encoded once however many
//! clients see it.

mod encoder;
mod interest;
mod survey;
mod wire;

pub(super) use encoder::{Encoder, Viewer};
