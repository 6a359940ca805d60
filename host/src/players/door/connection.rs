//! One player's end of the door, for a transport to hold.

use std::{
    collections::VecDeque,
    future::poll_fn,
    sync::Arc,
    task::{Poll, Waker},
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::json;

use super::{Door, Player};
use crate::data::schema::builtin::INPUT_BYTES;

/// The seconds of input that a client can save up, so that a hiccup in its network is no flood.
const BURST_SECONDS: f64 = 4.0;
/// The seconds of a client's input that can wait for a tick: a burst, and as much again.
const WAITING_SECONDS: usize = 2 * BURST_SECONDS as usize;
/// A client with this many frames unsent skips the next ones.
const MAX_FRAMES: usize = 2;
/// What each waiting message counts for, beyond its bytes.
const MESSAGE_WEIGHT: usize = 32;

/// Something for a client. `docs/protocol.md` says how each goes over a WebSocket.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outgoing {
    /// JSON that describes the frames to come. The client forgets its view.
    Schema(String),
    /// How the view has changed.
    Frame(Vec<u8>),
    /// A message from a system.
    Message(Arc<[u8]>),
    /// JSON with the `shard`, the `url` and the `ticket` that the client should follow.
    Transfer(String),
    /// Nothing follows it. A system or the operator has sent the player away with these words.
    Kicked(String),
    /// Nothing follows it. The seat is gone, for this reason.
    Closed(&'static str),
}

impl Outgoing {
    pub(super) fn transfer(shard: &str, url: &str, ticket: &str) -> Self {
        Self::Transfer(
            json!({"transfer": {"shard": shard, "url": url, "ticket": ticket}}).to_string(),
        )
    }

    /// What it counts for against a client's bound. Frames are bounded by their number instead.
    fn weight(&self) -> usize {
        match self {
            Self::Message(bytes) => MESSAGE_WEIGHT + bytes.len(),
            Self::Transfer(text) => MESSAGE_WEIGHT + text.len(),
            _ => 0,
        }
    }
}

#[derive(Default)]
struct Outbox {
    waiting: VecDeque<Outgoing>,
    weight: usize,
    frames: usize,
    closed: bool,
    waker: Option<Waker>,
}

#[derive(Default)]
pub(super) struct Link(Mutex<Outbox>);

impl Link {
    /// Queues something for the client. False if it is too far behind to take it.
    pub(super) fn offer(&self, item: Outgoing, max_weight: usize) -> bool {
        let mut outbox = self.0.lock();
        if outbox.weight + item.weight() > max_weight {
            return false;
        }
        if !outbox.closed {
            outbox.weight += item.weight();
            outbox.frames += usize::from(matches!(item, Outgoing::Frame(_)));
            outbox.closed = matches!(item, Outgoing::Kicked(_) | Outgoing::Closed(_));
            outbox.waiting.push_back(item);
        }
        let waker = outbox.waker.take();
        drop(outbox);
        if let Some(waker) = waker {
            waker.wake();
        }
        true
    }

    pub(super) fn close(&self, last_message: Outgoing) {
        self.offer(last_message, usize::MAX);
    }

    pub(super) fn wants_frame(&self) -> bool {
        self.0.lock().frames < MAX_FRAMES
    }

    fn take(&self, waker: Option<&Waker>) -> Poll<Option<Outgoing>> {
        let mut outbox = self.0.lock();
        let Some(item) = outbox.waiting.pop_front() else {
            outbox.waker = waker.cloned().or(outbox.waker.take());
            return if outbox.closed { Poll::Ready(None) } else { Poll::Pending };
        };
        outbox.weight -= item.weight();
        outbox.frames -= usize::from(matches!(item, Outgoing::Frame(_)));
        Poll::Ready(Some(item))
    }
}

struct Allowance {
    inputs: f64,
    at: Duration,
}

/// A player's seat. Dropping it is leaving.
pub struct Connection {
    door: Door,
    player: Player,
    link: Arc<Link>,
    allowance: Mutex<Allowance>,
}

impl Connection {
    pub(super) fn new(door: Door, player: Player, link: Arc<Link>) -> Self {
        let allowance = Mutex::new(Allowance { inputs: f64::INFINITY, at: Duration::ZERO });
        Self { door, player, link, allowance }
    }

    /// The player, as they were admitted.
    pub fn player(&self) -> &Player {
        &self.player
    }

    /// Queues input for the next tick. More than 1,024 bytes, or a flood, costs the player their seat.
    pub fn input(&self, sequence: u32, data: &[u8]) {
        let (id, within_rate) = (self.player.id, self.spend());
        let state = &mut *self.door.0.state.lock();
        if data.len() > INPUT_BYTES {
            state.disconnect(id, "too-big");
        } else if within_rate && state.seats.contains_key(&id) {
            let limit = WAITING_SECONDS * state.config.door.inputs_per_second as usize;
            state.inputs.push_from(id, sequence, data, limit);
        }
    }

    /// Counts something that the client sent against its rate, and disconnects it for a flood.
    pub(crate) fn spend(&self) -> bool {
        let (now, mut state) = (self.door.0.clock.now(), self.door.0.state.lock());
        let (rate, mut allowance) =
            (f64::from(state.config.door.inputs_per_second), self.allowance.lock());
        let earned = now.saturating_sub(allowance.at).as_secs_f64() * rate;
        *allowance = Allowance {
            inputs: (allowance.inputs + earned).min(BURST_SECONDS * rate) - 1.0,
            at: now,
        };
        if allowance.inputs < 0.0 {
            state.disconnect(self.player.id, "flooding");
        }
        allowance.inputs >= 0.0
    }

    /// False once the seat is gone, although things may still wait for the client.
    pub fn is_seated(&self) -> bool {
        !self.link.0.lock().closed
    }

    /// The next thing for the client, if one waits.
    pub fn try_next(&self) -> Option<Outgoing> {
        match self.link.take(None) {
            Poll::Ready(item) => item,
            Poll::Pending => None,
        }
    }

    /// Waits, on any runtime, for the next thing for the client. After the last there is `None`.
    pub async fn next(&self) -> Option<Outgoing> {
        poll_fn(|context| self.link.take(Some(context.waker()))).await
    }

    /// Gives up the seat, with a reason of up to 32 bytes for the systems.
    pub fn leave(&self, reason: &'static str) {
        self.door.0.state.lock().disconnect(self.player.id, reason);
    }

    /// Gives up the seat as one who has been admitted elsewhere, if a transfer is under way.
    pub fn leave_for_transfer(&self) {
        let mut state = self.door.0.state.lock();
        let is_due =
            state.seats.get(&self.player.id).is_some_and(|seat| seat.transfer_ends.is_some());
        state.disconnect(self.player.id, if is_due { "transferred" } else { "closed" });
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
