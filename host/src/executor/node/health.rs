//! What follows from a fault: back-off, quarantine, and the hunt for an event that causes it.

use crate::{
    config::Limits,
    snapshot::{Health, Hunt},
    system::FaultKind,
};

/// A run that was stopped for its time or fuel has cost about five ticks at 60 Hz. After this many
/// the clock has caught up.
const COSTLY_FAULT_WAIT: u64 = 8;

const MAX_OFFENDERS: usize = 64;

/// The player in a row of input, whose field lies `at` this offset.
pub(super) fn sender(row: &[u8], at: usize) -> u64 {
    bytemuck::pod_read_unaligned(&row[at..][..size_of::<u64>()])
}

pub(super) struct Incident {
    pub tick: u64,
    pub kind: FaultKind,
    /// How many the run was given.
    pub events: usize,
    pub critical: bool,
}

impl Health {
    /// The most events that the next run may take, of all kinds together.
    pub(super) fn event_allowance(&self) -> usize {
        self.hunt.map_or(usize::MAX, |hunt| if hunt.sound { hunt.suspects.div_ceil(2) } else { 0 })
    }

    pub(super) fn is_hunting(&self) -> bool {
        self.hunt.is_some()
    }

    /// Its last run faulted, and not for an event that has been dealt with.
    pub(super) fn is_failing(&self) -> bool {
        self.faults_in_a_row > 0
    }

    pub(super) fn has_strikes(&self) -> bool {
        self.strikes > 0
    }

    #[inline]
    pub(super) fn succeed(&mut self, events: usize, limits: &Limits) {
        self.faults_in_a_row = 0;
        self.fails_on_every_event &= events == 0;
        let rest =
            |hunt: Hunt| Hunt { suspects: hunt.suspects.saturating_sub(events), sound: true };
        self.hunt = self.hunt.map(rest).filter(|hunt| hunt.suspects > 0);
        if self.strikes > 0 {
            self.good_runs = self.good_runs.saturating_add(1) % limits.forgive_after_runs;
            self.strikes -= u32::from(self.good_runs == 0);
        }
    }

    /// Says whether the run's one event is to be set aside.
    pub(super) fn fail(
        &mut self,
        Incident { tick, kind, events, critical }: Incident,
        limits: &Limits,
    ) -> bool {
        let costly = matches!(kind, FaultKind::Time | FaultKind::Fuel);
        let narrowing = events > 0 && self.hunt.is_some_and(|hunt| hunt.sound);
        let set_aside = narrowing && events == 1;
        self.good_runs = 0;
        if set_aside {
            // The event takes the strike that began the hunt, unless events like it could stall
            // the server, or the fault seems to be the system's after all.
            let excused = !std::mem::replace(&mut self.fails_on_every_event, true) && !costly;
            self.strikes = self.strikes.saturating_sub(excused.into());
            self.hunt = None;
        } else {
            let suspects =
                if events > 0 { Some(events) } else { self.hunt.map(|hunt| hunt.suspects) };
            self.hunt = suspects.map(|suspects| Hunt { suspects, sound: narrowing });
        }
        if !narrowing {
            self.strikes = self.strikes.saturating_add(1).min(limits.quarantine_after);
            self.faults_in_a_row = self.faults_in_a_row.saturating_add(1);
            self.quarantined = !critical && self.strikes == limits.quarantine_after;
        }
        let (first, doublings) =
            if costly { (COSTLY_FAULT_WAIT, self.strikes) } else { (1, self.faults_in_a_row) };
        let wait = first << doublings.saturating_sub(1).min(32);
        self.retry_on_tick = tick + wait.min(limits.max_backoff_ticks.into());
        set_aside
    }

    /// Notes that a player's input was set aside, and says whether they are muted for it. Without
    /// that, one client could keep the system faulting for everybody.
    pub(super) fn blame(&mut self, player: u64, tick: u64, mute_ticks: u32) -> bool {
        let is_known = self.offenders.extract_if(.., |it| it.0 == player).count() > 0;
        if self.offenders.len() == MAX_OFFENDERS {
            self.offenders.remove(0);
        }
        let is_muted = is_known && mute_ticks > 0;
        self.offenders.push((player, if is_muted { tick + u64::from(mute_ticks) } else { 0 }));
        is_muted
    }

    pub(super) fn muted_players(&self, tick: u64) -> impl Iterator<Item = u64> {
        self.offenders.iter().filter(move |&&(_, until)| tick < until).map(|&(player, _)| player)
    }

    /// Allows one more try, since what it ran into may have been changed.
    pub(super) fn reprieve(&mut self) {
        (self.quarantined, self.retry_on_tick) = (false, 0);
    }
}
