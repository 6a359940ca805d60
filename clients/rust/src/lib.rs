//! Connects a game to a Tickwright shard, and keeps its replicated view.
//!
//! A [`Client`] resumes its seat when its connection breaks, follows transfers, and moves to
//! WebTransport where the server and the network allow it. Its sockets run on other threads, and all
//! else happens in [`Client::poll`], so it fits any game loop.
//!
//! ```no_run
//! use tickwright_client::{Client, Component, Event};
//!
//! // `tickwright schema GAME --client rust` writes these.
//! #[derive(serde::Deserialize)]
//! struct Position {
//!     x: f32,
//!     y: f32,
//! }
//!
//! impl Component for Position {
//!     const NAME: &str = "arena.position";
//! }
//!
//! # let ticket = "";
//! let mut client = Client::connect("ws://127.0.0.1:7711/play", ticket);
//! loop {
//!     while let Some(event) = client.poll() {
//!         if let Event::Closed { reason, .. } = event {
//!             return println!("{reason}");
//!         }
//!     }
//!     for entity in client.view().entities() {
//!         if let Some(Position { x, y }) = entity.interpolated() {
//!             println!("{} is at {x}, {y}", entity.id());
//!         }
//!     }
//! }
//! ```

// The host compiles these files as a module of its own, so they name each other through `super`.
mod bits;
mod connection;
mod entity;
mod event;
mod inputs;
mod link;
mod prediction;
mod schema;
mod section;
mod session;
mod types;
mod value;
mod view;

pub use connection::{Client, Options, Transport};
pub use entity::{Component, Entity, Resource};
pub use event::{Event, Message, TypedMessage};
pub use inputs::{Command, SendError};
pub use prediction::Prediction;
pub use schema::Schema;
pub use session::{Player, ProtocolError, Session, Transmit};
pub use value::{EntityId, Value};
pub use view::View;
