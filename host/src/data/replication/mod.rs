//! The part of the world that players are sent, and the events that pass to and from them.
//!
//! The tick thread only shares pages with a [`Scene`]. Turning it into frames is for `players`.

mod events;
pub(crate) mod plain;
mod scene;
mod schema;

pub(crate) use events::{ClientEvent, EventField, Message, MessageKind, Subject};
pub(crate) use scene::{Scene, SceneTime};
pub(crate) use schema::{Field, Part, ReplicationSchema};
