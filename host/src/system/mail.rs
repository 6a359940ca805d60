//! What systems send out of the world.

use std::sync::Arc;

use crate::schema::Entity;

/// Something that a run sent to players or to a service, and that left when the run committed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mail {
    /// A message for some players.
    #[non_exhaustive]
    Message {
        /// Their entities.
        to: Vec<Entity>,
        /// What the system wrote.
        bytes: Arc<[u8]>,
    },
    /// A message for every player.
    Broadcast(Arc<[u8]>),
    /// Disconnects a player.
    #[non_exhaustive]
    Kick {
        /// The player's entity.
        player: Entity,
        /// The last that the client is sent.
        message: String,
    },
    /// Marks a player as holding up a drain, or lifts the mark.
    #[non_exhaustive]
    BlockDrain {
        /// The player's entity.
        player: Entity,
        /// Whether the mark is on.
        blocked: bool,
    },
    /// Hands a player a ticket for another shard.
    #[non_exhaustive]
    Transfer {
        /// The player's entity.
        player: Entity,
        /// One of the config's `[shards]`.
        shard: String,
        /// For the ticket.
        data: String,
    },
    /// A request to a service.
    Ask(Arc<Ask>),
}

/// A plugin's request to a service. Trust its text no more than the plugin.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ask {
    /// No other ask in this world has it.
    pub id: u64,
    /// Who asks.
    pub plugin: Arc<str>,
    /// The name of the service.
    pub service: String,
    /// As in HTTP, such as `GET`.
    pub method: String,
    /// It begins with `/`.
    pub path: String,
    /// At most 64 KiB.
    pub body: Vec<u8>,
    /// The asker's own, which comes back with the answer.
    pub subject: Entity,
    /// The same.
    pub tag: u32,
}
