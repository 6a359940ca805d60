//! The host's sockets: the players' port, the admin API and the Agones sidecar.
//!
//! Each server has threads of its own, so none needs a runtime from the embedder.

mod admin;
mod agones;
mod descriptors;
mod lobby;
mod play;
mod tcp_server;

pub use admin::{Admin, AdminOptions};
pub use agones::Agones;
pub use play::{Certificate, Listener};
