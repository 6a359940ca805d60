//! Players: what the host tells of them, and what a system can do to them.
//!
//! A player is an entity that the host makes. Insert components on it to remember things about them.

use crate::{
    Bytes, Component, Entity, Event, Param, Text,
    host::{declarations::System, players},
    plugin::Call,
};

/// On each player's entity, from their [`PlayerJoined`] until their [`PlayerLeft`] has been consumed.
#[derive(Component, Clone, Copy, Debug)]
#[component(name = "tickwright.player", require)]
#[non_exhaustive]
#[repr(C)]
pub struct Player {
    /// Counts this world's joins, from 1.
    pub id: u32,
    /// From the ticket. Each transfer raises it by one.
    pub epoch: u32,
    /// Who they are, on any shard and any day.
    pub key: Text<128>,
    /// From the ticket, and empty if it has none.
    pub role: Text<32>,
}

/// Gives an entity to a player. They are sent its `owner` fields and, if it is an
/// [`Observer`](crate::Observer), what is near it. A player's own entity needs none.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(name = "tickwright.owner", require)]
pub struct Owner {
    /// The player's entity.
    pub player: Entity,
}

/// A player was admitted. Their entity exists already.
#[derive(Event, Clone, Copy, Debug)]
#[event(name = "tickwright.player-joined", require)]
#[non_exhaustive]
#[repr(C)]
pub struct PlayerJoined {
    /// The player's entity.
    pub player: Entity,
    /// As in [`Player`].
    pub epoch: u32,
    /// As in [`Player`].
    pub key: Text<128>,
    /// As in [`Player`].
    pub role: Text<32>,
    /// The ticket's `data`: a string as it is, and anything else as JSON.
    pub data: Text<4096>,
}

/// A player has gone. Their entity can still be read.
#[derive(Event, Clone, Copy, Debug)]
#[event(name = "tickwright.player-left", require)]
#[non_exhaustive]
#[repr(C)]
pub struct PlayerLeft {
    /// The player's entity.
    pub player: Entity,
    /// As in [`Player`].
    pub key: Text<128>,
    /// Such as `closed`, `timed-out`, `kicked`, `transferred`, `shutdown` or `restored`.
    pub reason: Text<32>,
}

/// A message from a client. Trust nothing in its data.
#[derive(Event, Clone, Copy, Debug)]
#[event(name = "tickwright.player-input", require)]
#[non_exhaustive]
#[repr(C)]
pub struct PlayerInput {
    /// The player's entity.
    pub player: Entity,
    /// The client's own number for it.
    pub sequence: u32,
    /// What it sent.
    pub data: Bytes<1024>,
}

/// A player's connection has broken and their seat is held, or they have resumed it.
#[derive(Event, Clone, Copy, Debug)]
#[event(name = "tickwright.connection-changed", require)]
#[non_exhaustive]
#[repr(C)]
pub struct ConnectionChanged {
    /// The player's entity.
    pub player: Entity,
    /// Whether they are back. If they stay away, [`PlayerLeft`] follows.
    pub connected: bool,
}

/// A [`Door::transfer`] came to nothing, and the player is still here.
#[derive(Event, Clone, Copy, Debug)]
#[event(name = "tickwright.transfer-failed", require)]
#[non_exhaustive]
#[repr(C)]
pub struct TransferFailed {
    /// The player's entity.
    pub player: Entity,
    /// `unknown-shard`, `store-down`, or `timed-out` once the ticket can no longer be used.
    pub reason: Text<32>,
}

/// Nobody else will be admitted, and the shard exits once it is empty.
#[derive(Event, Clone, Copy, Debug)]
#[event(name = "tickwright.drain-started", require)]
#[non_exhaustive]
pub struct DrainStarted {
    /// Until the deadline, when players who block the drain raise an alert.
    pub seconds: u32,
}

/// Sends messages of up to 64 KiB to clients, if the run commits.
pub struct Messenger(u32);

impl Messenger {
    /// To one player.
    pub fn send(&mut self, player: Entity, message: impl AsRef<[u8]>) {
        self.send_many(&[player], message);
    }

    /// The same message to each of the players.
    pub fn send_many(&mut self, players: &[Entity], message: impl AsRef<[u8]>) {
        players::send(self.0, Entity::raw(players), message.as_ref());
    }

    /// To everybody.
    pub fn broadcast(&mut self, message: impl AsRef<[u8]>) {
        players::broadcast(self.0, message.as_ref());
    }
}

impl Param for Messenger {
    fn declare(system: &System) {
        system.messages();
    }

    fn fetch(call: &mut Call) -> Self {
        Self(call.port())
    }
}

/// Decides who stays, if the run commits. A limited plugin cannot have it.
pub struct Door(u32);

impl Door {
    /// Disconnects a player, with a last message of at most 1 KiB.
    pub fn kick(&mut self, player: Entity, message: &str) {
        players::kick(self.0, player.0, message);
    }

    /// Marks a player as holding up a drain, as one in the middle of a raid does, or lifts the mark.
    pub fn block_drain(&mut self, player: Entity, blocked: bool) {
        players::block_drain(self.0, player.0, blocked);
    }

    /// Sends a player to one of the config's `[shards]`, with at most 4 KiB for
    /// [`PlayerJoined::data`] there. [`PlayerLeft`] or [`TransferFailed`] follows.
    pub fn transfer(&mut self, player: Entity, shard: &str, data: &str) {
        players::transfer(self.0, player.0, shard, data);
    }
}

impl Param for Door {
    fn declare(system: &System) {
        system.door();
    }

    fn fetch(call: &mut Call) -> Self {
        Self(call.port())
    }
}
