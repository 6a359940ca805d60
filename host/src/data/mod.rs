//! What a game remembers: the shapes of its data, the data, and the part that players are sent.

pub(crate) mod character;
pub(crate) mod replication;
pub(crate) mod schema;
pub(crate) mod world;
