//! Seats players, and carries what passes between them and the tick. It knows no transport.

mod allowance;
mod bandwidth;
mod commands;
mod connection;
mod delivery;
mod dispatcher;
mod greeting;
mod inputs;
mod link;
mod receive;
mod seats;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

pub use connection::Connection;
pub use link::Outgoing;
use parking_lot::{Mutex, MutexGuard};
#[cfg(feature = "net")]
pub(crate) use receive::MAX_REPORT_BYTES;
use serde_json::json;

use self::{
    dispatcher::Dispatcher,
    link::Protocol,
    seats::{Seat, State},
};
use crate::{
    config::Config,
    data::{replication::ClientEvent, schema::Entity},
    players::admission::{Keys, Refusal, Ticket, UsedTickets},
    simulation::{Input, Join, Room},
    timing::clock::Clock,
};

/// Joins and leaves that can wait for a tick. With so many, joins are refused.
const MAX_ROSTER_CHANGES: usize = 1 << 16;

/// Somebody who was admitted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Player {
    /// Counts this world's joins, from 1. It means nothing on another shard.
    pub id: u32,
    /// Who they are, on any shard.
    pub key: String,
    /// The role in their ticket.
    pub role: String,
    /// The epoch in their ticket.
    pub epoch: u32,
    /// Whether a system has marked them as holding up a drain.
    pub blocked: bool,
    /// False while their seat is held for them, after their connection broke.
    pub connected: bool,
}

impl Player {
    /// The entity that stands for them in the world.
    pub fn entity(&self) -> Entity {
        Entity::of_player(self.id)
    }
}

/// The door's meters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DoorStats {
    /// Seats that are taken.
    pub population: usize,
    /// Players who hold up a drain.
    pub blocked: usize,
    /// Whether it takes no more arrivals.
    pub draining: bool,
    /// How many players have been admitted.
    pub admitted: u64,
    /// How many have come back to a seat that was held.
    pub resumed: u64,
    /// How often each refusal was given.
    pub refusals: BTreeMap<Refusal, u64>,
    /// How many have left, by reason.
    pub leaves: BTreeMap<&'static str, u64>,
    /// Inputs that were dropped because too many of their player's waited, or the player had left.
    pub dropped_inputs: u64,
    /// Messages that were dropped because systems sent faster than they could be dealt out.
    pub dropped_messages: u64,
    /// The bytes of all frames and messages so far.
    pub sent_bytes: u64,
}

struct Shared {
    state: Mutex<State>,
    clock: Arc<dyn Clock>,
    dispatcher: Dispatcher,
    bandwidth: Mutex<bandwidth::Published>,
}

/// A host's door. It can be cloned and used from any thread, and never waits for a tick.
#[derive(Clone)]
pub struct Door(Arc<Shared>);

crate::util::text::debug_by_name!(Door);

impl Door {
    pub(crate) fn new(
        config: Arc<Config>,
        clock: Arc<dyn Clock>,
        last_id: u32,
        used: UsedTickets,
    ) -> Self {
        Self(Arc::new(Shared {
            state: Mutex::new(State::new(config, last_id, used)),
            clock,
            dispatcher: Dispatcher::default(),
            bandwidth: Mutex::default(),
        }))
    }

    /// Replaces the keys, which at first are one random one. Those who are in stay in.
    pub fn set_keys(&self, keys: Keys) {
        self.0.state.lock().keys = keys;
    }

    /// A ticket for this shard that is good for a minute, to be filled in and [signed](Self::sign).
    pub fn ticket_for(&self, key: impl Into<String>) -> Ticket {
        let settings = &self.config().door;
        let life = Duration::from_secs(settings.longest_ticket_seconds.min(60).into());
        Ticket::new(key, &settings.shard, self.0.clock.utc() + life)
    }

    /// The ticket as a token, signed with the first key.
    pub fn sign(&self, ticket: &Ticket) -> String {
        let keys = self.0.state.lock().keys.clone();
        ticket.sign(&keys)
    }

    /// Seats the holder of a token. Systems hear of it in the next tick.
    pub fn admit(&self, token: &str) -> Result<Connection, Refusal> {
        let (state, id) = self.seat(token, Protocol::First)?;
        let Seat { player, link, .. } = &state.seats[&id];
        Ok(Connection::new(self.clone(), player.clone(), link.clone(), 0))
    }

    /// Gives the new seat's id, with the lock still held so that the seat stays.
    fn seat(
        &self,
        token: &str,
        protocol: Protocol,
    ) -> Result<(MutexGuard<'_, State>, u32), Refusal> {
        let (keys, config, now) = {
            let state = self.0.state.lock();
            (state.keys.clone(), state.config.clone(), self.0.clock.utc())
        };
        let verified = Ticket::verify(token, &keys, &config.door, now);
        let mut state = self.0.state.lock();
        state.gate.congested |=
            state.inputs.roster_changes() >= MAX_ROSTER_CHANGES || state.last_id == u32::MAX;
        let seated = verified.and_then(|ticket| {
            state.gate.admit(&ticket, &config.door, now.as_secs()).map(|()| ticket)
        });
        let ticket = seated.map_err(|refusal| state.refuse(refusal))?;

        state.last_id += 1;
        state.stats.admitted += 1;
        let (id, data, Ticket { key, role, epoch, .. }) =
            (state.last_id, ticket.data_text(), ticket);
        let join = Join { player: id, key: key.clone(), role: role.clone(), epoch, data };
        state.inputs.push(Input::Join(join));
        let player = Player { id, key, role, epoch, blocked: false, connected: true };
        state.seats.insert(id, Seat::new(player, protocol, &config.door, self.0.clock.now()));
        Ok((state, id))
    }

    /// Disconnects a player with a last message, and says whether they were there.
    pub fn kick(&self, id: u32, message: &str) -> bool {
        self.0.state.lock().unseat(id, "kicked", Some(message))
    }

    /// Admits nobody from now on, and tells the systems. It disconnects nobody.
    pub fn drain(&self) {
        let state = &mut *self.0.state.lock();
        if !std::mem::replace(&mut state.gate.draining, true) {
            state.inputs.push(Input::Drain { seconds: state.config.door.drain_deadline_seconds });
        }
    }

    /// Whether it takes no more arrivals.
    pub fn is_draining(&self) -> bool {
        self.0.state.lock().gate.draining
    }

    /// The players who are here, in the order that they came.
    pub fn players(&self) -> Vec<Player> {
        self.0.state.lock().seats.values().map(|seat| seat.player.clone()).collect()
    }

    /// The meters, as of now.
    pub fn stats(&self) -> DoorStats {
        let state = self.0.state.lock();
        DoorStats {
            population: state.seats.len(),
            draining: state.gate.draining,
            dropped_inputs: state.inputs.dropped,
            ..state.stats.clone()
        }
    }

    /// Waits until the messages and frames of the ticks so far have reached the connections.
    pub fn flush(&self) {
        self.0.dispatcher.flush();
    }

    pub(crate) fn config(&self) -> Arc<Config> {
        self.0.state.lock().config.clone()
    }

    /// What was sent in the last whole window.
    #[cfg(feature = "net")]
    pub(crate) fn traffic(&self) -> Arc<bandwidth::Traffic> {
        self.0.bandwidth.lock().traffic.clone()
    }

    /// Has frames sampled for a while, so that [`Self::traffic`] can tell their components.
    #[cfg(feature = "net")]
    pub(crate) fn sample_frames(&self) {
        self.0.bandwidth.lock().asked_at = Some(self.0.clock.now());
    }

    /// Follows a deploy.
    pub(crate) fn reconfigure(&self, config: Arc<Config>, commands: &[ClientEvent]) {
        let state = &mut *self.0.state.lock();
        state.config = config;
        if state.commands.update(commands) {
            let notice = json!({"commands": state.commands.listing}).to_string();
            for seat in state.seats.values().filter(|it| it.link.protocol == Protocol::Second) {
                seat.link.tell(&notice);
            }
        }
    }

    /// Takes the joins and leaves that wait, and the inputs that there is `room` for. With
    /// `congested`, nobody is admitted until the next call.
    pub(crate) fn take_inputs(
        &self,
        congested: bool,
        room: impl Fn(Option<&str>) -> Option<Room>,
    ) -> Vec<Input> {
        let state = &mut *self.0.state.lock();
        if state.next_transfer_end.is_some_and(|end| end <= self.0.clock.now()) {
            state.expire_transfers(self.0.clock.now());
        }
        if state.holds_checked_at.is_some() {
            state.expire_holds(self.0.clock.now());
        }
        state.gate.congested = congested;
        if state.inputs.is_empty() { Vec::new() } else { state.inputs.take(room) }
    }

    /// Whether nobody is here, and no tick has yet to hear of anything.
    pub(crate) fn is_empty(&self) -> bool {
        let state = self.0.state.lock();
        state.seats.is_empty() && state.inputs.is_empty()
    }

    pub(crate) fn used_tickets(&self) -> UsedTickets {
        self.0.state.lock().gate.used_tickets().clone()
    }

    /// Delivers what waits and disconnects everybody, as the host stops.
    pub(crate) fn close(&self) {
        self.0.dispatcher.close();
        let state = &mut *self.0.state.lock();
        state.gate.draining = true;
        while let Some((&id, _)) = state.seats.first_key_value() {
            state.disconnect(id, "shutdown");
        }
    }
}
