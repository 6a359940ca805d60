//! The seats, and all else that is under the door's one lock.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::{
    DoorStats, Player,
    allowance::Allowance,
    commands::Commands,
    inputs::Inputs,
    link::{Link, Protocol},
    receive::REPORTS_PER_SECOND,
};
use crate::{
    config::{Config, DoorSettings},
    players::admission::{Gate, Keys, Refusal, UsedTickets, random_text},
    simulation::Input,
};

/// The most that the time between two looks at the door counts against a held seat. Any more is the
/// server's own pause, in which its client could not have come back.
const MAX_COUNTED_GAP: Duration = Duration::from_secs(1);

/// A seat whose connection has broken.
pub(super) struct Hold {
    left: Duration,
    /// What systems are told if the client does not come back.
    reason: &'static str,
}

pub(super) struct Seat {
    pub player: Player,
    pub link: Arc<Link>,
    /// When the ticket of a transfer that is under way can no longer be used.
    pub transfer_ends: Option<Duration>,
    pub inputs: Allowance,
    pub reports: Allowance,
    /// The sequence number of the last input that came in a report.
    pub received_input: u32,
    /// The proof that it is a client's. Protocol 1 has none.
    pub resume_token: Option<String>,
    pub held: Option<Hold>,
}

impl Seat {
    pub(super) fn new(
        player: Player,
        protocol: Protocol,
        settings: &DoorSettings,
        now: Duration,
    ) -> Self {
        Self {
            link: Arc::new(Link::new(protocol, (settings.outgoing_kb as usize) << 10)),
            transfer_ends: None,
            inputs: Allowance::new(now, settings.inputs_per_second.into()),
            reports: Allowance::new(now, REPORTS_PER_SECOND),
            received_input: 0,
            resume_token: (protocol == Protocol::Second)
                .then(|| format!("{}.{}", player.id, *random_text())),
            held: None,
            player,
        }
    }
}

pub(super) struct State {
    pub config: Arc<Config>,
    pub keys: Keys,
    pub gate: Gate,
    pub seats: BTreeMap<u32, Seat>,
    pub last_id: u32,
    pub inputs: Inputs,
    pub commands: Commands,
    pub stats: DoorStats,
    /// The earliest `transfer_ends`.
    pub next_transfer_end: Option<Duration>,
    /// `None` while no seat is held.
    pub holds_checked_at: Option<Duration>,
}

impl State {
    pub(super) fn new(config: Arc<Config>, last_id: u32, used: UsedTickets) -> Self {
        Self {
            config,
            keys: Keys::random(),
            gate: Gate::new(used),
            seats: BTreeMap::new(),
            last_id,
            inputs: Inputs::default(),
            commands: Commands::default(),
            stats: DoorStats::default(),
            next_transfer_end: None,
            holds_checked_at: None,
        }
    }

    /// Counts a refusal, and gives it back.
    pub(super) fn refuse(&mut self, refusal: Refusal) -> Refusal {
        *self.stats.refusals.entry(refusal).or_default() += 1;
        refusal
    }

    /// Frees a seat, and says whether it was taken. A kick has words.
    pub(super) fn unseat(&mut self, id: u32, reason: &'static str, words: Option<&str>) -> bool {
        let Some(Seat { player, link, .. }) = self.seats.remove(&id) else { return false };
        link.close(reason, words);
        self.gate.vacate(&player.key);
        self.stats.blocked -= usize::from(player.blocked);
        *self.stats.leaves.entry(reason).or_default() += 1;
        self.inputs.push(Input::Leave { player: id, reason: reason.to_owned() });
        true
    }

    pub(super) fn disconnect(&mut self, id: u32, reason: &'static str) {
        self.unseat(id, reason, None);
    }

    pub(super) fn hold_seat(&mut self, id: u32, reason: &'static str, now: Duration) {
        let left = Duration::from_secs(self.config.door.resume_seconds.into());
        let seat =
            self.seats.get_mut(&id).filter(|it| it.resume_token.is_some() && !left.is_zero());
        let Some(seat) = seat else { return self.disconnect(id, reason) };
        // A client that broke and resumed without end would fill the queue, so each time counts as input.
        if !seat.inputs.spend() {
            return self.disconnect(id, "flooding");
        }
        seat.link.detach();
        (seat.held, seat.player.connected) = (Some(Hold { left, reason }), false);
        self.holds_checked_at.get_or_insert(now);
        self.inputs.push(Input::ConnectionChanged { player: id, connected: false });
    }

    pub(super) fn expire_holds(&mut self, now: Duration) {
        let gap = self.holds_checked_at.take().map_or(Duration::ZERO, |it| now.saturating_sub(it));
        let mut ended = Vec::new();
        for (&id, seat) in &mut self.seats {
            let Some(Hold { left, reason }) = &mut seat.held else { continue };
            *left = left.saturating_sub(gap.min(MAX_COUNTED_GAP));
            if left.is_zero() {
                ended.push((id, *reason));
            } else {
                self.holds_checked_at = Some(now);
            }
        }
        for (id, reason) in ended {
            self.disconnect(id, reason);
        }
    }

    pub(super) fn expire_transfers(&mut self, now: Duration) {
        for (&id, seat) in &mut self.seats {
            if seat.transfer_ends.take_if(|end| *end <= now).is_some() {
                self.inputs
                    .push(Input::TransferFailed { player: id, reason: "timed-out".to_owned() });
            }
        }
        self.next_transfer_end = self.seats.values().filter_map(|seat| seat.transfer_ends).min();
    }
}
