//! The seats, and the tickets that have been used.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};

use super::{Flaw, Refusal, Ticket};
use crate::config::DoorSettings;

/// A hash of a ticket's `jti`, from which no ticket can be made.
type TicketId = (u64, u64);

/// The tickets that have admitted somebody and have not expired. A restarted host still refuses them.
#[derive(Clone, Debug, Default)]
pub(crate) struct UsedTickets {
    pub by_expiry: BTreeSet<(u64, TicketId)>,
    /// The latest expiry of those that were dropped. It guards against a clock that goes back.
    pub forgotten_until: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Gate {
    /// By the player's key, the ticket that they came with.
    seats: BTreeMap<String, TicketId>,
    used: BTreeSet<TicketId>,
    expiries: UsedTickets,
    pub draining: bool,
    pub congested: bool,
}

impl Gate {
    pub(crate) fn new(used: UsedTickets) -> Self {
        let ids = used.by_expiry.iter().map(|&(_, id)| id).collect();
        Self { used: ids, expiries: used, ..Self::default() }
    }

    /// Seats the holder of a verified ticket.
    pub(crate) fn admit(
        &mut self,
        ticket: &Ticket,
        settings: &DoorSettings,
        now: u64,
    ) -> Result<(), Refusal> {
        self.forget_expired(now.saturating_sub(settings.leeway_seconds.into()));
        let hash: [u8; 32] = Sha256::digest(&ticket.id).into();
        let id =
            (u64::from_le_bytes(hash.as_chunks().0[0]), u64::from_le_bytes(hash.as_chunks().0[1]));
        let seat = self.seats.get(&ticket.key);
        let refusals = [
            (ticket.expires <= self.expiries.forgotten_until, Flaw::Expired.into()),
            (self.used.contains(&id) && seat != Some(&id), Flaw::Reused.into()),
            (self.draining, Refusal::Draining),
            (seat.is_some(), Refusal::AlreadyHere),
            (self.seats.len() >= settings.capacity as usize, Refusal::Full),
            // Forgetting one early would let it in again.
            (self.used.len() >= settings.used_tickets as usize, Refusal::TooManyTickets),
            (self.congested, Refusal::Backlog),
        ];
        if let Some((_, refusal)) = refusals.into_iter().find(|&(applies, _)| applies) {
            return Err(refusal);
        }
        self.seats.insert(ticket.key.clone(), id);
        self.used.insert(id);
        self.expiries.by_expiry.insert((ticket.expires, id));
        Ok(())
    }

    pub(crate) fn vacate(&mut self, key: &str) {
        self.seats.remove(key);
    }

    fn forget_expired(&mut self, until: u64) {
        while let Some(&(expiry, id)) = self.expiries.by_expiry.first().filter(|it| it.0 <= until) {
            self.expiries.by_expiry.pop_first();
            self.expiries.forgotten_until = self.expiries.forgotten_until.max(expiry);
            self.used.remove(&id);
        }
    }

    pub(crate) fn used_tickets(&self) -> &UsedTickets {
        &self.expiries
    }
}
