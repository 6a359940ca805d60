//! What follows from a system's faults: back-off, quarantine, finding a bad event, and muting its sender.
//!
//! [`FaultState`] is a pure state machine. It is told how each run ended, and says when the next
//! may be and which events it may have. It touches no world, instance or clock.

#[cfg(test)]
mod tests;

use crate::{
    config::{Config, Rules},
    systems::api::FaultKind,
};

/// A run that was stopped for its time or fuel has cost about five ticks at 60 Hz. After this many
/// the clock has caught up.
const COSTLY_FAULT_WAIT: u64 = 8;
/// More events in a row from one sender, with nobody else's between, than play brings about.
const LONG_BURST: usize = 16;
const MAX_OFFENDERS: usize = 1024;
const MAX_OFFENDERS_IN_FORMAT_1: usize = 64;

/// How one build of a system has fared. A *kind* of event is a place among those that it consumes.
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
    /// A bit for each kind of which it has taken an event without a fault.
    pub served_kinds: u128,
    /// The latest senders whose events were set aside, oldest first.
    pub offenders: Vec<Offender>,
}

/// The search for an event that causes a fault. The system first runs with no events, and if that
/// works, gets the suspects in halves.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bisection {
    /// How many events, from the front of the queues, may include the bad one.
    pub suspects: usize,
    /// How many of them are of each kind. Where it is empty, they are whichever come first.
    pub suspects_by_kind: Vec<usize>,
    /// Whether the system has committed a run without them.
    pub works_without: bool,
    /// Whether any has a sender.
    pub has_senders: bool,
    /// Who sent all of them, if that is one player who can be muted.
    pub sole_sender: Option<u64>,
}

/// Somebody untrusted who is behind an event: a player, or the limited plugins that may send it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sender {
    /// It differs for each kind of event, so that bad input does not cost a player their join.
    pub id: u64,
    /// False if the event only names the player, who might gain by the system's missing it.
    pub can_be_muted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Offender {
    pub sender: u64,
    /// The first tick in which the system gets their events again. 0 if they were never muted.
    pub muted_until: u64,
}

/// A run's events of one kind.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct EventCounts {
    pub given: usize,
    /// With those of muted senders.
    pub read: usize,
    /// Lost to overflow just before them.
    pub dropped: usize,
    /// Still waiting after them.
    pub left: usize,
}

/// A run that faulted.
#[derive(Clone, Copy, Debug)]
pub(super) struct FaultedRun<'a> {
    pub tick: u64,
    pub kind: FaultKind,
    /// By kind.
    pub events: &'a [EventCounts],
    /// The first sender of any event that it was given.
    pub sender: Option<Sender>,
    /// Whether they sent all of them.
    pub is_sole_sender: bool,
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

    pub(super) fn has_served(&self, kind: usize) -> bool {
        self.served_kinds >> kind & 1 != 0
    }

    /// The most events that the next run may read, of all kinds together.
    pub(super) fn event_allowance(&self) -> usize {
        match self.bisection {
            None => usize::MAX,
            Some(Bisection { works_without: false, .. }) => 0,
            Some(Bisection { suspects, .. }) => suspects.div_ceil(2),
        }
    }

    /// The most that it may read of one kind, so that newer events do not crowd out the suspects.
    pub(super) fn allowance_of(&self, kind: usize) -> usize {
        let suspects = self.bisection.as_ref().and_then(|it| it.suspects_by_kind.get(kind));
        suspects.copied().unwrap_or(usize::MAX)
    }

    /// The senders whose events the system must not be given in this tick.
    pub(super) fn muted_senders(&self, tick: u64) -> impl Iterator<Item = u64> {
        self.offenders.iter().filter(move |it| tick < it.muted_until).map(|it| it.sender)
    }

    /// Records a run that ended without a fault, having taken these events of each kind.
    #[inline]
    pub(super) fn on_success(
        &mut self,
        tick: u64,
        events: impl Iterator<Item = EventCounts> + Clone,
        config: &Config,
    ) {
        self.faults_in_a_row = 0;
        for (kind, _) in events.clone().enumerate().filter(|(_, it)| it.given > 0) {
            self.fails_on_every_event = false;
            self.served_kinds |= 1 << kind;
        }
        if self.bisection.is_some() {
            self.clear_suspects(tick, events, config);
        }
        if self.strikes > 0 {
            self.good_runs = self.good_runs.saturating_add(1) % config.limits.forgive_after_runs;
            if self.good_runs == 0 {
                self.strikes -= 1;
            }
        }
    }

    fn clear_suspects(
        &mut self,
        tick: u64,
        events: impl Iterator<Item = EventCounts>,
        config: &Config,
    ) {
        let Some(bisection) = &mut self.bisection else { return };
        bisection.works_without = true;
        if bisection.suspects_by_kind.is_empty() {
            bisection.suspects = bisection.suspects.saturating_sub(events.map(|it| it.given).sum());
        } else {
            for (suspects, taken) in bisection.suspects_by_kind.iter_mut().zip(events) {
                *suspects = suspects.saturating_sub(taken.read + taken.dropped).min(taken.left);
            }
            bisection.suspects =
                bisection.suspects_by_kind.iter().fold(0, |a, &b| b.saturating_add(a));
        }
        if bisection.suspects == 0 {
            // The events fault only together, which a sender can bring about as often as they like.
            self.strikes = self.strikes.saturating_sub(bisection.has_senders.into());
            if let Some(id) = self.bisection.take().and_then(|it| it.sole_sender) {
                self.blame(Sender { id, can_be_muted: true }, tick, config);
            }
        }
    }

    pub(super) fn on_fault(&mut self, run: FaultedRun<'_>, config: &Config) -> Verdict {
        let (limits, is_present) = (&config.limits, config.rules == Rules::Present);
        let is_costly = matches!(run.kind, FaultKind::Time | FaultKind::Fuel);
        let given: usize = run.events.iter().map(|it| it.given).sum();
        let is_narrowing = given > 0 && self.bisection.as_ref().is_some_and(|it| it.works_without);
        let has_senders = is_present && run.sender.is_some();
        self.good_runs = 0;
        if !is_narrowing {
            self.strikes = self.strikes.saturating_add(1).min(limits.quarantine_after);
            self.faults_in_a_row = self.faults_in_a_row.saturating_add(1);
        }

        let mut verdict = Verdict::Retry;
        // While a sender may be the cause, the strike may yet be taken back.
        let mut is_strike_final = !is_narrowing && !has_senders;
        if is_narrowing && given == 1 {
            verdict = self.set_aside(run, is_costly, config);
            is_strike_final = is_present;
        } else if given > 0 {
            let suspects_by_kind: Vec<usize> =
                run.events.iter().filter(|_| is_present).map(|it| it.read).collect();
            let suspects = given.max(suspects_by_kind.iter().sum());
            let works_without = is_narrowing;
            let sole = run.sender.filter(|it| has_senders && run.is_sole_sender && it.can_be_muted);
            // Each step costs everybody a wait, so the search does not go on among an offender's
            // events, nor through a long burst of one sender's.
            let is_excused = |&sender: &Sender| given < LONG_BURST && !self.is_known(sender);
            if let Some(sender) = sole.filter(|it| is_narrowing && is_costly && !is_excused(it)) {
                self.blame(sender, run.tick, config);
            }
            let sole_sender = sole.map(|it| it.id);
            self.bisection = Some(Bisection {
                suspects,
                suspects_by_kind,
                works_without,
                has_senders,
                sole_sender,
            });
        } else if let Some(bisection) = &mut self.bisection {
            bisection.works_without = false;
            (bisection.has_senders, bisection.sole_sender) = (false, None);
        }
        if is_strike_final {
            self.quarantined = !run.is_critical && self.strikes == limits.quarantine_after;
        }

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

    fn is_known(&self, sender: Sender) -> bool {
        self.offenders.iter().any(|it| it.sender == sender.id)
    }

    /// Takes back the strike that began the bisection, unless the system is to blame after all.
    fn set_aside(&mut self, run: FaultedRun<'_>, is_costly: bool, config: &Config) -> Verdict {
        let is_known = run.sender.is_some_and(|it| self.is_known(it));
        let is_to_blame = if run.sender.is_some() && config.rules == Rules::Present {
            // It fails on everybody: on one sender after another, and it has never served any.
            let kind = run.events.iter().position(|it| it.given > 0).unwrap_or_default();
            self.fails_on_every_event && !is_known && !self.has_served(kind)
        } else {
            // A fault for time or fuel could stall the server, and nobody can be muted for it.
            self.fails_on_every_event || is_costly
        };
        if !is_to_blame {
            self.strikes = self.strikes.saturating_sub(1);
        }
        self.fails_on_every_event = true;
        self.bisection = None;
        let muted = run.sender.is_some_and(|sender| self.blame(sender, run.tick, config));
        Verdict::SetAside { muted }
    }

    /// Remembers an offender, and says whether they are muted, as they are from their second
    /// offence on. Without that, one client could keep the system faulting for everybody.
    fn blame(&mut self, sender: Sender, tick: u64, config: &Config) -> bool {
        let is_known = self.is_known(sender);
        let most = match config.rules {
            Rules::Present => MAX_OFFENDERS,
            Rules::Format1 => MAX_OFFENDERS_IN_FORMAT_1,
        };
        self.offenders.retain(|it| it.sender != sender.id);
        if self.offenders.len() >= most {
            self.offenders.remove(0);
        }
        let is_muted = is_known && sender.can_be_muted && config.limits.mute_ticks > 0;
        let muted_until = if is_muted { tick + u64::from(config.limits.mute_ticks) } else { 0 };
        self.offenders.push(Offender { sender: sender.id, muted_until });
        is_muted
    }
}
