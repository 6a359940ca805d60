//! One player's end of the door, for a transport to hold.

use std::{future::poll_fn, sync::Arc, task::Poll};

use super::{Door, Outgoing, Player, State, link::Link};

/// A player's seat. Dropping it is leaving.
pub struct Connection {
    door: Door,
    player: Player,
    link: Arc<Link>,
    /// Which of the link's connections it is.
    generation: u32,
}

impl Connection {
    pub(super) fn new(door: Door, player: Player, link: Arc<Link>, generation: u32) -> Self {
        Self { door, player, link, generation }
    }

    /// Does nothing once the seat is gone, or has passed to another connection.
    fn with_seat<T: Default>(&self, act: impl FnOnce(&mut State, u32) -> T) -> T {
        let state = &mut *self.door.0.state.lock();
        if self.is_seated() { act(state, self.player.id) } else { T::default() }
    }

    /// The player, as they were admitted.
    pub fn player(&self) -> &Player {
        &self.player
    }

    /// Queues input for the next tick. More than 1,024 bytes, or a flood, costs the player their seat.
    pub fn input(&self, sequence: u32, data: &[u8]) {
        let now = self.door.0.clock.now();
        self.with_seat(|state, id| state.take_raw_input(id, sequence, data, now));
    }

    /// Takes a message from a client of protocol 2, off its stream or in a datagram.
    pub fn receive(&self, message: &[u8]) {
        let now = self.door.0.clock.now();
        self.with_seat(|state, id| state.take_report(id, message, now));
    }

    /// Counts something that the client sent against its rate, and disconnects it for a flood.
    #[cfg(feature = "net")]
    pub(crate) fn spend(&self) -> bool {
        let now = self.door.0.clock.now();
        self.with_seat(|state, id| state.take_other(id, now))
    }

    /// False once the seat is gone, although things may still wait for the client.
    pub fn is_seated(&self) -> bool {
        self.link.is_open_for(self.generation)
    }

    /// The next thing for the client, if one waits.
    pub fn try_next(&self) -> Option<Outgoing> {
        match self.link.take(self.generation, None) {
            Poll::Ready(item) => item,
            Poll::Pending => None,
        }
    }

    /// Waits, on any runtime, for the next thing for the client. After the last there is `None`.
    pub async fn next(&self) -> Option<Outgoing> {
        poll_fn(|context| self.link.take(self.generation, Some(context.waker()))).await
    }

    /// Gives up the seat, with a reason of up to 32 bytes for the systems.
    pub fn leave(&self, reason: &'static str) {
        self.with_seat(|state, id| state.disconnect(id, reason));
    }

    /// Says that the link has broken. A client of protocol 2 has `door.resume_seconds` to come back,
    /// and otherwise this is [`Self::leave`].
    pub fn suspend(&self, reason: &'static str) {
        let now = self.door.0.clock.now();
        self.with_seat(|state, id| state.hold_seat(id, reason, now));
    }

    /// Gives up the seat as one who has been admitted elsewhere, if a transfer is under way.
    pub fn leave_for_transfer(&self) {
        self.with_seat(|state, id| {
            let is_due = state.seats.get(&id).is_some_and(|seat| seat.transfer_ends.is_some());
            state.disconnect(id, if is_due { "transferred" } else { "closed" });
        });
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.leave("closed");
    }
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Connection").field(&self.player).finish()
    }
}
