//! What a system declares.

use std::{fmt, panic::Location, sync::Arc};

use serde::Serialize;

use super::Rates;
use crate::{data::schema::View, util::text::printable};

/// How a system uses a component or resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Sees what earlier systems wrote in this tick.
    Read,
    /// Sees the start of the tick, and so waits for no writer.
    Snapshot,
    /// Reads and writes.
    Write,
}

/// One declared access of a system, by which it reaches that data while it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    Entities,
    Column {
        mode: Mode,
        optional: bool,
    },
    With,
    Without,
    Changed,
    /// Makes a query or a whole set that hands over nothing.
    Count,
    /// A whole set, which this many of the next accesses describe.
    All {
        parts: usize,
    },
    Lookup(Mode),
    /// By the field's place in the view.
    Index {
        field: usize,
    },
    Nearby(Mode),
    Resource {
        mode: Mode,
        private: bool,
    },
    Settings,
    /// A limit of 0 leaves it to the config.
    Consume {
        limit: u32,
    },
    Emit,
    Hook,
    Removed {
        limit: u32,
    },
    Timer,
    Spawn,
    Insert,
    Remove,
    Despawn,
    Messages,
    Door,
    /// By its place in the system's `services`.
    Ask {
        service: usize,
    },
}

impl Usage {
    /// The use of an index, and the view with that index. Validation finds a field that is not there.
    pub(crate) fn index(view: View, field: &str) -> (Self, View) {
        let place = view.fields.iter().position(|it| it.name == field).unwrap_or_default();
        (Self::Index { field: place }, view.index(field))
    }

    /// How it touches stored rows during the tick, if it does.
    pub(crate) fn mode(self) -> Option<Mode> {
        match self {
            Self::Column { mode, .. }
            | Self::Lookup(mode)
            | Self::Nearby(mode)
            | Self::Resource { mode, .. } => Some(mode),
            Self::Changed | Self::Index { .. } => Some(Mode::Read),
            _ => None,
        }
    }

    /// Whether it can change or send the data of its views.
    pub(crate) fn alters(self) -> bool {
        self.mode() == Some(Mode::Write)
            || matches!(
                self,
                Self::Emit | Self::Hook | Self::Timer | Self::Spawn | Self::Insert | Self::Remove
            )
    }

    /// Whether it reads a queue.
    pub(crate) fn takes_events(self) -> bool {
        matches!(self, Self::Consume { .. } | Self::Hook | Self::Removed { .. })
    }

    /// Whether it is a part of the query, or of a whole set.
    pub(crate) fn is_query(self) -> bool {
        matches!(
            self,
            Self::Entities
                | Self::Column { .. }
                | Self::With
                | Self::Without
                | Self::Changed
                | Self::Count
        )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Access {
    pub usage: Usage,
    pub views: Vec<Arc<View>>,
    /// The port of the whole set that it is a part of.
    pub set: Option<usize>,
}

/// Where a system is written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Source {
    /// The path, as the system's compiler saw it.
    pub file: String,
    /// Counting from 1.
    pub line: u32,
    /// Empty if it is not known.
    pub function: String,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Everything that a system declares. [`native`](Self::native) turns it into a system.
///
/// Nothing is checked until the system is deployed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SystemSpec {
    pub(crate) name: String,
    pub(crate) source: Option<Source>,
    pub(crate) rates: Rates,
    pub(crate) startup: bool,
    pub(crate) migration: bool,
    pub(crate) validator: bool,
    pub(crate) parallel: bool,
    pub(crate) checkerboard: bool,
    /// The number of chunks, or 0 if it chooses each tick.
    pub(crate) pipeline: Option<u32>,
    /// It is asked before each run whether it wants to.
    pub(crate) has_predicate: bool,
    /// A bit for each tier that its query takes. With none, it takes all.
    pub(crate) tiers: u8,
    /// The kinds of realm that its query takes. With none, it takes all.
    pub(crate) realms: Vec<String>,
    pub(crate) phase: Option<String>,
    pub(crate) after: Vec<String>,
    pub(crate) before: Vec<String>,
    pub(crate) requires: Vec<String>,
    pub(crate) services: Vec<String>,
    /// Indexed by port.
    pub(crate) accesses: Vec<Access>,
}

/// Options.
impl SystemSpec {
    /// A callback system with no access. Its source is the caller's line.
    #[track_caller]
    pub fn new(name: impl Into<String>) -> Self {
        let mut spec = Self { name: name.into(), ..Self::default() };
        spec.source(Location::caller().file(), Location::caller().line(), "");
        spec
    }

    /// Says where the system is written. With no file, errors show no place.
    pub fn source(&mut self, file: &str, line: u32, function: &str) -> &mut Self {
        let (file, function) = (printable(file, 256).into(), printable(function, 128).into());
        self.source =
            Some(Source { file, line, function }).filter(|source| !source.file.is_empty());
        self
    }

    /// Runs only until its first commit, when its plugin first joins a world.
    pub fn startup(&mut self) -> &mut Self {
        self.startup = true;
        self
    }

    /// Runs once, alone, as its deploy goes live. Native systems never change, so it is for plugins.
    pub(crate) fn migration(&mut self) -> &mut Self {
        self.migration = true;
        self
    }

    /// Runs once, before a deploy that changes its plugin, the config or the assets. It may read only
    /// settings and assets, and a failure refuses the deploy.
    pub fn validator(&mut self) -> &mut Self {
        self.validator = true;
        self
    }

    /// Spreads the query's batches over the workers. It may then write only its own rows.
    pub fn parallel(&mut self) -> &mut Self {
        self.parallel = true;
        self
    }

    /// Calls it for each of this many chunks, on any workers. Each owns a slice of the query, if
    /// there is one. To choose the number each tick, see [`NativeSystem::chunks`](super::NativeSystem::chunks).
    pub fn pipeline(&mut self, chunks: u32) -> &mut Self {
        self.pipeline = Some(chunks);
        self
    }

    /// Runs the query in parallel on red cells and then on black ones, which see red's writes. A
    /// batch may write by id to its own cells and to those that share an edge with them.
    pub fn checkerboard(&mut self) -> &mut Self {
        self.checkerboard = true;
        self
    }

    /// Narrows the query to the tiers that are named this way: 0, the nearest to an observer, to 3.
    pub fn tier(&mut self, tier: u8) -> &mut Self {
        self.tiers |= 1 << tier.min(7);
        self
    }

    /// Narrows the query to the kinds of realm that are named this way. The first is `main`.
    pub fn realm(&mut self, kind: impl Into<String>) -> &mut Self {
        self.realms.push(kind.into());
        self
    }

    pub(crate) fn predicate(&mut self) -> &mut Self {
        self.has_predicate = true;
        self
    }

    pub(crate) fn drop_orderings_and_divisors(&mut self) {
        (self.after, self.before, self.requires) = Default::default();
        self.rates =
            Rates { tick_divisor: 1, throttled_tick_divisor: 1, tick_offset: None, ..self.rates };
    }

    /// One of `schedule.phases`.
    pub fn phase(&mut self, name: impl Into<String>) -> &mut Self {
        self.phase = Some(name.into());
        self
    }

    /// Runs after `other`, if that is there: a system of the same plugin, `plugin/system`, or a
    /// whole plugin.
    pub fn after(&mut self, other: impl Into<String>) -> &mut Self {
        self.after.push(other.into());
        self
    }

    /// Runs before `other`, if that is there.
    pub fn before(&mut self, other: impl Into<String>) -> &mut Self {
        self.before.push(other.into());
        self
    }

    /// Runs after `other`, which must be there, and waits while it is faulty.
    pub fn requires(&mut self, other: impl Into<String>) -> &mut Self {
        self.requires.push(other.into());
        self
    }
}

/// Access.
impl SystemSpec {
    /// The query hands over entity ids.
    pub fn entities(&mut self) -> Port {
        self.access(Usage::Entities, [])
    }

    /// The query takes entities that have this component, and hands it over.
    pub fn column(&mut self, view: View, mode: Mode) -> Port {
        self.access(Usage::Column { mode, optional: false }, [view.into()])
    }

    /// The query hands over this component in the batches that have it.
    pub fn optional_column(&mut self, view: View, mode: Mode) -> Port {
        self.access(Usage::Column { mode, optional: true }, [view.into()])
    }

    /// The query takes only entities that have this component.
    pub fn with(&mut self, view: View) -> &mut Self {
        self.access(Usage::With, [view.into()]);
        self
    }

    /// The query takes only entities that lack this component.
    pub fn without(&mut self, view: View) -> &mut Self {
        self.access(Usage::Without, [view.into()]);
        self
    }

    /// The query takes only entities on which one of the components named this way was added, or
    /// altered by another system, since this one last ran. With none, the system is skipped.
    pub fn changed(&mut self, view: View) -> &mut Self {
        self.access(Usage::Changed, [view.into()]);
        self
    }

    /// A whole set: every entity that matches, in each call, also when there are none.
    ///
    /// What `describe` declares belongs to the set and not to the query: ids, columns, `with` and
    /// `without`. Gives the port for [`Batch::count`](super::Batch::count), and what `describe` gave.
    pub fn all<T>(&mut self, describe: impl FnOnce(&mut Self) -> T) -> (Port, T) {
        let port = self.access(Usage::All { parts: usize::MAX }, []);
        let (first, ports) = (self.accesses.len(), describe(self));
        self.accesses[port.0 as usize].usage = Usage::All { parts: self.accesses.len() - first };
        (port, ports)
    }

    /// Entities that have this component, by the value of one of the view's fields.
    pub fn index(&mut self, view: View, field: &str) -> Port {
        let (usage, view) = Usage::index(view, field);
        self.access(usage, [view.into()])
    }

    /// Entities that have this component, by distance. The mode is not [`Mode::Write`].
    pub fn nearby(&mut self, view: View, mode: Mode) -> Port {
        self.access(Usage::Nearby(mode), [view.into()])
    }

    /// A component of any entity, by id.
    pub fn lookup(&mut self, view: View, mode: Mode) -> Port {
        self.access(Usage::Lookup(mode), [view.into()])
    }

    /// A resource that all systems share.
    pub fn resource(&mut self, view: View, mode: Mode) -> Port {
        self.access(Usage::Resource { mode, private: false }, [view.into()])
    }

    /// A resource that only this system sees.
    pub fn private_resource(&mut self, view: View) -> Port {
        self.access(Usage::Resource { mode: Mode::Write, private: true }, [view.into()])
    }

    /// Keys of the plugin's table in the config.
    pub fn settings(&mut self, view: View) -> Port {
        self.access(Usage::Settings, [view.into()])
    }

    /// Takes events, at most `limit` a run or else `events.per_run`.
    pub fn consumes(&mut self, view: View, limit: Option<u32>) -> Port {
        self.access(Usage::Consume { limit: limit.unwrap_or(0) }, [view.into()])
    }

    /// Sends events.
    pub fn emits(&mut self, view: View) -> Port {
        self.access(Usage::Emit, [view.into()])
    }

    /// Takes events before their consumers do, to change or cancel them.
    pub fn hooks(&mut self, view: View) -> Port {
        self.access(Usage::Hook, [view.into()])
    }

    /// Takes the entities that have lost this component, as [`Self::consumes`] takes events.
    pub fn removed(&mut self, view: View, limit: Option<u32>) -> Port {
        self.access(Usage::Removed { limit: limit.unwrap_or(0) }, [view.into()])
    }

    /// Sends events later.
    pub fn timers(&mut self, view: View) -> Port {
        self.access(Usage::Timer, [view.into()])
    }

    /// Spawns entities with these components.
    pub fn spawns(&mut self, views: impl IntoIterator<Item = View>) -> Port {
        self.access(Usage::Spawn, views.into_iter().map(Arc::new))
    }

    /// Adds this component to entities.
    pub fn inserts(&mut self, view: View) -> Port {
        self.access(Usage::Insert, [view.into()])
    }

    /// Takes this component from entities.
    pub fn removes(&mut self, view: View) -> Port {
        self.access(Usage::Remove, [view.into()])
    }

    /// Despawns entities.
    pub fn despawns(&mut self) -> Port {
        self.access(Usage::Despawn, [])
    }

    /// Sends messages to players.
    pub fn messages(&mut self) -> Port {
        self.access(Usage::Messages, [])
    }

    /// Kicks and transfers players, and marks them as blocking a drain.
    pub fn door(&mut self) -> Port {
        self.access(Usage::Door, [])
    }

    /// Asks one of the config's services.
    pub fn asks(&mut self, service: impl Into<String>) -> Port {
        self.services.push(service.into());
        self.access(Usage::Ask { service: self.services.len() - 1 }, [])
    }

    pub(crate) fn access(
        &mut self,
        usage: Usage,
        views: impl IntoIterator<Item = Arc<View>>,
    ) -> Port {
        let port = self.accesses.len();
        let is_open = |&set: &usize| matches!(self.accesses[set].usage, Usage::All { parts } if port - set <= parts);
        let set = self.accesses.last().map(|last| last.set.unwrap_or(port - 1)).filter(is_open);
        self.accesses.push(Access { usage, views: views.into_iter().collect(), set });
        Port(self.accesses.len() as u32 - 1)
    }
}
