//! The account of a tick, for people and monitors. The simulation never reads it back.

use std::time::Duration;

use serde_json::{Value, json};

use super::Deployed;
use crate::{
    systems::{
        api::{Fault, Mail},
        executor::{Outcome, SystemReport},
        schedule::{Edge, NoteKind, Plan, PlannedSystem},
    },
    timing::overload::{LoadState, Signal},
    util::rejection::Rejection,
};

const COSTLIEST_NAMED: usize = 3;

/// The host's own work in a tick, around the graph of systems.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Track {
    /// Before the graph: swapping in deploys and queueing events from outside.
    Input,
    /// Before the graph: finding each entity's realm, cell and tier.
    Space,
    /// After the graph: applying commands and trimming event queues.
    Commands,
    /// After the graph: handing messages and the replicated state to the thread that encodes them.
    Replication,
}

impl Track {
    /// All tracks, in the order they run.
    pub const ALL: &[Self] = &[Self::Input, Self::Space, Self::Commands, Self::Replication];

    /// Its name in plans and telemetry.
    pub fn name(self) -> &'static str {
        match self {
            Self::Input => "engine:input",
            Self::Space => "engine:space",
            Self::Commands => "engine:commands",
            Self::Replication => "engine:replication",
        }
    }

    /// Whether it runs before the game's systems, or else after them.
    pub fn precedes_graph(self) -> bool {
        matches!(self, Self::Input | Self::Space)
    }
}

/// One step along the line of overload states.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LevelChange {
    /// The state that the tick ran in.
    pub from: LoadState,
    /// The state from the next tick on.
    pub to: LoadState,
    /// What moved it.
    pub signal: Signal,
    /// Up to three systems that had the most of the signal's measure in this tick, most first.
    pub costliest: Vec<SystemReport>,
}

impl LevelChange {
    pub(crate) fn new(
        from: LoadState,
        to: LoadState,
        signal: Signal,
        systems: &[SystemReport],
    ) -> Self {
        let cost = |system: &SystemReport| match signal {
            Signal::Fuel => u128::from(system.fuel),
            Signal::Backlog => u128::from(system.backlog),
            _ => system.time.as_nanos(),
        };
        let is_load = |system: &SystemReport| !system.limited && system.outcome != Outcome::Faulted;
        let mut costliest: Vec<_> =
            systems.iter().filter(|it| is_load(it) && cost(it) > 0).collect();
        costliest.sort_by_key(|system| std::cmp::Reverse(cost(system)));
        Self {
            from,
            to,
            signal,
            costliest: costliest.into_iter().take(COSTLIEST_NAMED).cloned().collect(),
        }
    }
}

/// What happened in one tick.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TickReport {
    /// The tick's number, counting from 0.
    pub tick: u64,
    /// When it began, by the host's clock.
    pub start: Duration,
    /// How long it took.
    pub duration: Duration,
    /// The fuel of all systems.
    pub fuel: u64,
    /// The overload state that it ran in.
    pub load: LoadState,
    /// The step that it caused, if any.
    pub level_change: Option<LevelChange>,
    /// In plan order.
    pub systems: Vec<SystemReport>,
    /// Runs that were discarded.
    pub faults: Vec<Fault>,
    /// What the runs that committed sent to players and services, in plan order.
    pub mail: Vec<Mail>,
    /// Deploys that went live before this tick's systems ran.
    pub deploys: Vec<Deployed>,
    /// Deploys and rollbacks that failed late, with nobody waiting to hear.
    pub rejections: Vec<Rejection>,
    /// Commands that named a dead entity.
    pub stale_commands: u64,
    /// Commands that were dropped, as the tick's runs together went far past a limit on archetypes,
    /// or that cost an entity its limited plugins' components, as those did.
    pub refused_commands: u64,
    /// Events dropped from full queues.
    pub dropped_events: u64,
    pub(crate) tracks: [Duration; Track::ALL.len()],
}

impl TickReport {
    /// The report of a system, by its full name.
    pub fn system(&self, name: &str) -> Option<&SystemReport> {
        self.systems.iter().find(|system| &*system.name == name)
    }

    /// A copy of just what says where the time went.
    #[cfg(feature = "net")]
    pub(crate) fn timings(&self) -> Self {
        let Self { tick, start, duration, load, tracks, .. } = *self;
        Self {
            tick,
            start,
            duration,
            load,
            tracks,
            systems: self.systems.clone(),
            ..Self::default()
        }
    }

    /// Makes the tick end `now`, with the extra time in `track`, and gives that time.
    pub(crate) fn extend_to(&mut self, now: Duration, track: Track) -> Duration {
        let extra = now.saturating_sub(self.start + self.duration);
        self.duration += extra;
        self.tracks[track as usize] += extra;
        extra
    }

    /// The time that one of the host's own tracks took.
    pub fn track(&self, track: Track) -> Duration {
        self.tracks[track as usize]
    }
}

impl Plan {
    /// The plan with the engine's tracks, as `tickwright check --json` prints it.
    pub fn to_json(&self) -> Value {
        let tracks = |before: bool| {
            Track::ALL.iter().filter(move |it| it.precedes_graph() == before).map(|it| it.name())
        };
        let system = |it: &PlannedSystem| json!({"name": it.name, "phase": it.phase, "priority": it.priority, "kind": it.kind, "options": it.options, "offset": it.offset, "source": it.source});
        let edge = |Edge { from, to, reason }: &Edge| json!({"from": self.systems[*from].name, "to": self.systems[*to].name, "reason": reason.kind(), "data": reason.data()});
        let notes = |warning: bool| -> Vec<&str> {
            let notes =
                self.notes.iter().filter(|note| (note.kind != NoteKind::TickBehind) == warning);
            notes.map(|note| note.message.as_str()).collect()
        };
        json!({
            "before": tracks(true).collect::<Value>(),
            "systems": self.systems.iter().map(system).collect::<Value>(),
            "after": tracks(false).collect::<Value>(),
            "edges": self.edges.iter().map(edge).collect::<Value>(),
            "warnings": notes(true),
            "notes": notes(false),
        })
    }
}
