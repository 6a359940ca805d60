//! What follows from a system's faults: back-off, quarantine, finding a bad event, and muting its sender.
//!
//! [`FaultState`] is a pure state machine. It is told how each run ended, and says when the next
//! may be and which events it may have. It touches no world, instance or clock.

#[cfg(test)]
mod tests;

use crate::{config::Limits, data::schema::Entity, systems::api::FaultKind};

/// A run that was stopped for its time or fuel has cost about five ticks at 60 Hz. After this many
/// the clock has caught up.
const COSTLY_FAULT_WAIT: u64 = 8;
const MAX_OFFENDERS: usize = 64;

/// How one build of a system has fared.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct FaultState {
    /// Faults that count towards quarantine.
    pub strikes: u32,
    pub faults_in_a_row: u32,
    /// Commits since the last fault or forgiven strike.
    pub good_runs: u32,
    pub retry_on_tick: u64,
    pub quarantined: bool,
    pub bisection: Option<Bisection>,
    /// No event has been taken without a fault since the last one was set aside.
    pub fails_on_every_event: bool,
    /// The latest players whose input was set aside, oldest first.
    pub offenders: Vec<Offender>,
}

/// The search for an event that causes a fault. The system first runs with no events, and if that
/// works, gets the suspects in halves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bisection {
    /// How many events, from the front of the queues, may include the bad one.
    pub suspects: usize,
    /// Whether the system has committed a run without them.
    pub works_without: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Offender {
    pub player: Entity,
    /// The first tick in which the system gets their input again. 0 if they were never muted.
    pub muted_until: u64,
}

/// A run that faulted.
#[derive(Clone, Copy, Debug)]
pub(super) struct FaultedRun {
    pub tick: u64,
    pub kind: FaultKind,
    /// How many events it was given.
    pub events: usize,
    /// The player who sent the first of them, if it is a player's input.
    pub sender: Option<Entity>,
    pub is_critical: bool,
}

/// What to do with the events of a run that faulted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    /// Leave them queued.
    Retry,
    /// The run's one event is the cause, so skip it. `muted` says whether its sender now is.
    SetAside { muted: bool },
}

impl FaultState {
    pub(super) fn is_backing_off(&self, tick: u64) -> bool {
        tick < self.retry_on_tick
    }

    /// Whether the last run faulted, other than while its events were being narrowed down.
    pub(super) fn is_failing(&self) -> bool {
        self.faults_in_a_row > 0
    }

    /// The most events that the next run may take, of all kinds together.
    pub(super) fn event_allowance(&self) -> usize {
        match self.bisection {
            None => usize::MAX,
            Some(Bisection { works_without: false, .. }) => 0,
            Some(Bisection { suspects, .. }) => suspects.div_ceil(2),
        }
    }

    /// The players whose input the system must not be given in this tick.
    pub(super) fn muted_players(&self, tick: u64) -> impl Iterator<Item = Entity> {
        self.offenders.iter().filter(move |it| tick < it.muted_until).map(|it| it.player)
    }

    /// Records a run that ended without a fault, having taken this many events.
    #[inline]
    pub(super) fn on_success(&mut self, events: usize, limits: &Limits) {
        self.faults_in_a_row = 0;
        self.fails_on_every_event &= events == 0;
        if let Some(Bisection { suspects, .. }) = self.bisection {
            let suspects = suspects.saturating_sub(events);
            self.bisection = (suspects > 0).then_some(Bisection { suspects, works_without: true });
        }
        if self.strikes > 0 {
            self.good_runs = self.good_runs.saturating_add(1) % limits.forgive_after_runs;
            if self.good_runs == 0 {
                self.strikes -= 1;
            }
        }
    }

    pub(super) fn on_fault(&mut self, run: FaultedRun, limits: &Limits) -> Verdict {
        let is_costly = matches!(run.kind, FaultKind::Time | FaultKind::Fuel);
        let is_narrowing = run.events > 0 && self.bisection.is_some_and(|it| it.works_without);
        self.good_runs = 0;
        if !is_narrowing {
            self.strikes = self.strikes.saturating_add(1).min(limits.quarantine_after);
            self.faults_in_a_row = self.faults_in_a_row.saturating_add(1);
            self.quarantined = !run.is_critical && self.strikes == limits.quarantine_after;
        }
        let verdict = if is_narrowing && run.events == 1 {
            self.set_aside(run, is_costly, limits)
        } else {
            let earlier = self.bisection.map(|it| it.suspects);
            let suspects = if run.events > 0 { Some(run.events) } else { earlier };
            self.bisection =
                suspects.map(|suspects| Bisection { suspects, works_without: is_narrowing });
            Verdict::Retry
        };
        let (first_wait, faults) =
            if is_costly { (COSTLY_FAULT_WAIT, self.strikes) } else { (1, self.faults_in_a_row) };
        let wait = first_wait << faults.saturating_sub(1).min(32);
        self.retry_on_tick = run.tick + wait.min(limits.max_backoff_ticks.into());
        verdict
    }

    /// Lifts a quarantine or back-off for one try, as what the system ran into may have changed.
    pub(super) fn allow_retry(&mut self) {
        self.quarantined = false;
        self.retry_on_tick = 0;
    }

    fn set_aside(&mut self, run: FaultedRun, is_costly: bool, limits: &Limits) -> Verdict {
        // The strike that began the bisection is refunded, unless the fault was for time or fuel, which
        // could stall the server, or every event fails, which points at the system after all.
        if !is_costly && !self.fails_on_every_event {
            self.strikes = self.strikes.saturating_sub(1);
        }
        self.fails_on_every_event = true;
        self.bisection = None;
        let muted = run.sender.is_some_and(|player| self.blame(player, run.tick, limits));
        Verdict::SetAside { muted }
    }

    /// Remembers an offender, and says whether they are muted, as they are from their second
    /// offence on. Without that, one client could keep the system faulting for everybody.
    fn blame(&mut self, player: Entity, tick: u64, limits: &Limits) -> bool {
        let is_known = self.offenders.iter().any(|it| it.player == player);
        self.offenders.retain(|it| it.player != player);
        if self.offenders.len() == MAX_OFFENDERS {
            self.offenders.remove(0);
        }
        let is_muted = is_known && limits.mute_ticks > 0;
        let muted_until = if is_muted { tick + u64::from(limits.mute_ticks) } else { 0 };
        self.offenders.push(Offender { player, muted_until });
        is_muted
    }
}
