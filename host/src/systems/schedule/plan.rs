use std::{fmt, sync::Arc};

use crate::{config::Priority, systems::api::Source};

/// Why one system goes before another. Where there is a name, it is of the data between them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The later one declared `after`.
    After,
    /// The earlier one declared `before`.
    Before,
    /// The later one declared `requires`.
    Requires,
    /// They share the data, and are in different phases.
    Phase(Arc<str>),
    /// The earlier one emits what the later one consumes.
    Event(Arc<str>),
    /// The earlier one writes what the later one reads.
    Access(Arc<str>),
    /// Both write the data and nothing else orders them, so their names do.
    Conflict(Arc<str>),
    /// Both change or search a component with a unique field, and their names order them.
    Keys(Arc<str>),
}

impl Reason {
    /// One word for the variant.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::After => "after",
            Self::Before => "before",
            Self::Requires => "requires",
            Self::Phase(_) => "phase",
            Self::Event(_) => "event",
            Self::Access(_) => "access",
            Self::Conflict(_) => "conflict",
            Self::Keys(_) => "keys",
        }
    }

    /// The component, resource or event that the edge follows from.
    pub fn data(&self) -> Option<&str> {
        match self {
            Self::After | Self::Before | Self::Requires => None,
            Self::Phase(data)
            | Self::Event(data)
            | Self::Access(data)
            | Self::Conflict(data)
            | Self::Keys(data) => Some(data),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::After | Self::Before | Self::Requires => write!(f, "declared `{}`", self.kind()),
            Self::Phase(data) => write!(f, "earlier phase, sharing {data}"),
            Self::Event(data) => write!(f, "emits {data}"),
            Self::Access(data) => write!(f, "writes {data}"),
            Self::Conflict(data) => write!(f, "by name, as both write {data}"),
            Self::Keys(data) => write!(f, "by name, as {data} has a unique field"),
        }
    }
}

/// One system finishes before another begins. Both are indices into [`Plan::systems`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edge {
    /// The earlier system.
    pub from: usize,
    /// The later system.
    pub to: usize,
    /// The first reason that was found for it.
    pub reason: Reason,
}

/// What a [`Note`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoteKind {
    /// Only their names order two systems. `schedule.strict` refuses this.
    OrderedByName,
    /// A derived edge was left out, as it would close a cycle of other derived edges.
    /// `schedule.strict` refuses this.
    EdgeLeftOut,
    /// Phases or explicit order put a consumer or reader first, so it is a tick behind.
    TickBehind,
    /// Two gated systems share an edge, but not their offset.
    OffsetMismatch,
    /// Something that was declared has no effect.
    NoEffect,
    /// Something that is allowed is probably not what was meant, such as an event that nothing emits.
    LikelyMistake,
}

/// Something in a plan that its authors should know.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// What it is about.
    pub kind: NoteKind,
    /// The systems, their source lines and what to do.
    pub message: String,
}

/// A system as it will run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PlannedSystem {
    /// `plugin/system`.
    pub name: Arc<str>,
    /// The name of its phase.
    pub phase: String,
    /// Its priority.
    pub priority: Priority,
    /// Which of its divisors' ticks it runs on, if it has a divisor.
    pub offset: Option<u32>,
    /// `callback`, `query` or `pipeline`.
    pub kind: &'static str,
    /// Its other options, each as it would be declared.
    pub options: Vec<String>,
    /// Where it is written.
    pub source: Option<Source>,
    /// The fewest later systems that keep all of its edges.
    pub(crate) successors: Vec<usize>,
    /// How many systems have it among their successors.
    pub(crate) predecessors: usize,
    pub(crate) requires: Vec<usize>,
}

/// The order of a tick. Systems with no path of edges between them may run at the same time.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// In the order that one worker runs them, and that their events and commands take.
    pub systems: Vec<PlannedSystem>,
    /// Sorted by the later system, then the earlier.
    pub edges: Vec<Edge>,
    /// At most 200 about the order, and as many about likely mistakes.
    pub notes: Vec<Note>,
}
