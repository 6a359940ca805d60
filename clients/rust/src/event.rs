//! What a client tells its game.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::{EntityId, Player, Value};

/// The type of an event that the server sends.
pub trait Message: DeserializeOwned {
    /// Its name in the game.
    const NAME: &str;
}

/// An event that the server has sent.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TypedMessage {
    /// The event's name.
    pub name: Arc<str>,
    /// A struct of its fields.
    pub fields: Value,
}

impl TypedMessage {
    /// It as a `T`, if it is one.
    pub fn get<T: Message>(&self) -> Option<T> {
        (*self.name == *T::NAME).then(|| self.fields.to())?
    }
}

/// Something that has happened.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The player has a seat, and can send.
    Admitted(Player),
    /// The view is empty, and the next frames fill it. It comes on each shard, and when a deploy changes what is replicated.
    Reset,
    /// The view has moved on.
    Frame {
        /// The entities that have come into view.
        added: Vec<EntityId>,
        /// Those that have left it, or the world.
        removed: Vec<EntityId>,
    },
    /// A typed message.
    Message(TypedMessage),
    /// Bytes from a system.
    RawMessage(Vec<u8>),
    /// The connection has broken, and the client is trying to resume. Input is kept meanwhile.
    Reconnecting,
    /// It has resumed, and missed no message.
    Reconnected,
    /// A [`Session`](super::Session) is to connect elsewhere. A [`Client`](super::Client) does so itself.
    TransferOffered {
        /// The other shard's name.
        shard: String,
        /// Its address.
        url: String,
        /// What admits the player there.
        ticket: String,
    },
    /// The client is now on another shard. Input that the old one had not processed is lost.
    Transferred {
        /// Its name.
        shard: String,
    },
    /// The client plays on where it was.
    TransferFailed {
        /// The shard that it could not reach.
        shard: String,
        /// As for [`Self::Refused`], or `busy` if another transfer was under way.
        reason: String,
    },
    /// The player was not admitted, and nothing follows.
    Refused {
        /// The server's, such as `bad-ticket` or `full`, or else `unreachable`, `timed-out` or `protocol`.
        reason: String,
        /// What narrows it down, if anything.
        detail: String,
    },
    /// The seat is gone, and nothing follows.
    Closed {
        /// The server's, such as `kicked` or `shutdown`; `lost` if it could not be resumed; or `protocol`.
        reason: String,
        /// A kick's words.
        message: String,
    },
}
