//! What systems send out of the world.

use std::sync::Arc;

use crate::data::schema::Entity;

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
        /// The last message that the client is sent.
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
        /// The ticket's data.
        data: String,
    },
    /// A request to a service.
    Ask(Arc<Ask>),
}

/// A plugin's request to a service. Trust its text no more than the plugin.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ask {
    /// A number that no other ask in this world has.
    pub id: u64,
    /// Who asks.
    pub plugin: Arc<str>,
    /// The name of the service.
    pub service: String,
    /// As in HTTP, such as `GET`.
    pub method: String,
    /// The path within the service, which begins with `/`.
    pub path: String,
    /// At most 64 KiB.
    pub body: Vec<u8>,
    /// An entity of the asker's choice, which comes back with the answer.
    pub subject: Entity,
    /// A number of the asker's choice, which comes back too.
    pub tag: u32,
}

/// Mail from a run that committed.
#[derive(Clone, Debug)]
pub(crate) struct SentMail {
    pub mail: Mail,
    /// Whether the sender's plugin is limited, so that its messages are dropped first.
    pub is_limited: bool,
}
