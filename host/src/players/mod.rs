//! The adapter for players: tickets and seats in, messages and frames out. It knows no transport.

pub(crate) mod admission;
pub(crate) mod door;
mod replication;
