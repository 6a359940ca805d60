//! The first message of protocol 2, which takes a seat by a ticket or takes it up again.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Connection, Door, State, link::Protocol};
use crate::{
    players::{
        admission::Refusal,
        replication::{Ack, LEAST_DATAGRAM_BYTES},
    },
    simulation::Input,
    util::digest::Digest,
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Hello {
    protocol: u32,
    ticket: String,
    resume: Option<String>,
    received: u64,
    packet: u64,
    missed: Vec<u64>,
}

impl Hello {
    fn ack(&self) -> Ack {
        let bit =
            |&missed: &u64| 1u64.checked_shl(self.packet.checked_sub(missed)?.try_into().ok()?);
        let missed = self.missed.iter().filter_map(bit).fold(0, |all, bit| all | bit);
        Ack { packet: self.packet, applied: !missed }
    }
}

impl Door {
    /// Seats a client of protocol 2 by its first message, or gives it back its seat. The answer is the
    /// connection's first [`Outgoing`](super::Outgoing).
    ///
    /// `datagram_bytes` is the largest datagram that the transport carries. With none, or under 640,
    /// all goes on the stream.
    pub fn greet(
        &self,
        hello: &[u8],
        datagram_bytes: Option<usize>,
    ) -> Result<Connection, Refusal> {
        self.greet_offering(hello, datagram_bytes, None)
    }

    /// Also tells the client of a WebTransport that it could move to.
    pub(crate) fn greet_offering(
        &self,
        hello: &[u8],
        datagram_bytes: Option<usize>,
        webtransport: Option<Value>,
    ) -> Result<Connection, Refusal> {
        let hello = serde_json::from_slice::<Hello>(hello).ok().filter(|it| it.protocol == 2);
        let hello = hello.ok_or_else(|| self.0.state.lock().refuse(Refusal::Protocol))?;
        let (mut state, id) = match &hello.resume {
            None => self.seat(&hello.ticket, Protocol::Second)?,
            Some(token) => {
                let mut state = self.0.state.lock();
                let id = state.seat_of(token).ok_or_else(|| state.refuse(Refusal::NoSeat))?;
                (state, id)
            }
        };
        let State { seats, config, commands, inputs, stats, .. } = &mut *state;
        let seat = seats.get_mut(&id).ok_or(Refusal::NoSeat)?;
        let mut admitted = json!({
            "id": id, "key": seat.player.key, "protocol": 2, "resume": seat.resume_token,
            "resume_seconds": config.door.resume_seconds, "last_input": seat.received_input,
            "commands": commands.listing,
        });
        if let Some(offer) = webtransport {
            admitted["webtransport"] = offer;
        }
        let progress =
            if hello.resume.is_some() { (hello.ack(), hello.received) } else { Default::default() };
        let datagram_bytes = datagram_bytes.filter(|&it| it >= LEAST_DATAGRAM_BYTES);
        let Some(generation) =
            seat.link.attach(&json!({"admitted": admitted}), progress, datagram_bytes)
        else {
            // It has missed messages that are no longer kept, and must not play on as if it had not.
            state.disconnect(id, "too-slow");
            return Err(state.refuse(Refusal::NoSeat));
        };
        if seat.held.take().is_some() {
            seat.player.connected = true;
            stats.resumed += 1;
            inputs.push(Input::ConnectionChanged { player: id, connected: true });
        }
        Ok(Connection::new(self.clone(), seat.player.clone(), seat.link.clone(), generation))
    }
}

impl State {
    fn seat_of(&self, token: &str) -> Option<u32> {
        let id = token.split_once('.')?.0.parse().ok()?;
        let theirs = self.seats.get(&id)?.resume_token.as_ref()?;
        // How long comparing hashes takes tells nothing of the token.
        (Digest::of(theirs.as_bytes()) == Digest::of(token.as_bytes())).then_some(id)
    }
}
