use std::{fmt, sync::Arc, time::Duration};

/// Why a system did not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Skip {
    /// It is a start-up system, and has had its run.
    Started,
    /// It faulted lately, and waits before its next try.
    BackOff,
    /// It kept faulting, and waits for a new build or the operator.
    Quarantined,
    /// The operator has switched it off.
    Disabled,
    /// Its plugin is limited, and has used up its share of the tick.
    OverShare,
    /// A system that it requires is faulty or disabled.
    Requirement,
    /// The tick is not one of its `tick_divisor`'s.
    Divisor,
    /// The shard is overloaded, and the tick is not one of its `throttled_tick_divisor`'s.
    Throttled,
    /// The shard is overloaded, and it is Low and can be shed.
    Shed,
    /// Its predicate said no, or its pipeline chose to have no chunks.
    Declined,
    /// Its change filter found nothing.
    Unchanged,
    /// Its query found nothing and it had no events, so it was not called.
    Empty,
}

impl Skip {
    /// Every reason.
    pub const ALL: &[Self] = &[
        Self::Started,
        Self::BackOff,
        Self::Quarantined,
        Self::Disabled,
        Self::OverShare,
        Self::Requirement,
        Self::Divisor,
        Self::Throttled,
        Self::Shed,
        Self::Declined,
        Self::Unchanged,
        Self::Empty,
    ];
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Started => "started",
            Self::BackOff => "back-off",
            Self::Quarantined => "quarantined",
            Self::Disabled => "disabled",
            Self::OverShare => "over-share",
            Self::Requirement => "requirement",
            Self::Divisor => "divisor",
            Self::Throttled => "throttled",
            Self::Shed => "shed",
            Self::Declined => "declined",
            Self::Unchanged => "unchanged",
            Self::Empty => "empty",
        })
    }
}

/// What became of a system in one tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// Its run committed.
    #[default]
    Ran,
    /// Its run was discarded.
    Faulted,
    /// It had no run.
    Skipped(Skip),
}

/// A period of time that one worker gave to one system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Span {
    /// From 0, which is the tick thread.
    pub worker: usize,
    /// By the host's clock.
    pub start: Duration,
    /// How long it lasted.
    pub duration: Duration,
}

/// One system's part in one tick.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SystemReport {
    /// `plugin/system`.
    pub name: Arc<str>,
    /// Whether it ran, and if not, why.
    pub outcome: Outcome,
    /// Summed over workers, with the host's work of selecting its rows and committing them.
    pub time: Duration,
    /// Seconds of simulated time since its previous run, and 0 if it was skipped.
    pub dt: f64,
    /// The fuel that it burnt, with that of the host's work for it.
    pub fuel: u64,
    /// The part of `fuel` that is the host's work: look-ups, searches, commands, events and copying.
    pub host_fuel: u64,
    /// The entities that its query gave it.
    pub entities: usize,
    /// The calls that they came in.
    pub batches: usize,
    /// The groups of batches that workers claimed.
    pub chunks: usize,
    /// Events that it lost to overflow since its previous run.
    pub dropped_events: u64,
    /// Events that passed or were dropped in this tick without its hooks having had them.
    pub missed_events: u64,
    /// Events that were left waiting after its last turn. One that is shed or faulty has none.
    pub backlog: u64,
    /// For how many turns in a row that number has risen, or events were lost.
    pub backlog_rising_for: u32,
    /// Whether this run burnt more than its soft fuel budget.
    pub over_budget: bool,
    /// How many of its runs have done so.
    pub overruns: u64,
    /// Whether its latest run, in this tick or an earlier one, was a fault.
    pub failing: bool,
    /// Whether its plugin is limited.
    pub limited: bool,
    /// Bytes that its instances hold.
    pub memory: u64,
    /// Where and when its time was spent.
    pub spans: Vec<Span>,
}

impl SystemReport {
    pub(crate) fn new(name: Arc<str>) -> Self {
        Self { name, ..Self::default() }
    }
}
