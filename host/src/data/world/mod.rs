//! Entities, resources and events, stored as pages of packed columns.
//!
//! While systems run, the world is shared and its structure stands still: only whole runs commit
//! to it, each under the locks of the data that it wrote. Between ticks it has one owner.

mod accounting;
mod apply;
mod archetypes;
mod changes;
mod characters;
mod claims;
mod commands;
mod digest;
mod edit;
mod editor;
mod event_rows;
mod events;
mod evolve;
mod forecast;
mod frozen;
mod hierarchy;
mod ids;
mod index;
mod inspect;
mod ledger;
mod locations;
mod lookup;
#[cfg(test)]
mod model_test;
mod row_table;
mod space;
mod store;
mod timers;
mod tracking;
mod upkeep;
mod writes;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

pub(crate) use accounting::{Accounting, ArchetypeCounts};
pub(crate) use apply::{CommandCounts, CommandSource};
pub(crate) use changes::{NO_MARKS, PageMarks, mark_differences, mark_row, marked_rows};
pub(crate) use claims::Claims;
pub(crate) use commands::{Commands, Effect, Part, Position, Shape};
pub(crate) use event_rows::EventRows;
pub(crate) use events::{EventBatch, EventQueue, QueueCursor, QueueSize};
use fixedbitset::FixedBitSet;
use foldhash::HashMap;
pub(crate) use frozen::{FrozenWorld, NewPage, WorldState};
pub(crate) use hierarchy::MAX_DEPTH;
pub(crate) use ids::{IdLane, IdRange};
pub(crate) use index::FieldIndex;
pub use inspect::{Schema, SchemaField};
pub(crate) use ledger::{Ledger, OwedTime};
pub(crate) use locations::MAX_PAGES;
pub(crate) use lookup::{CACHE_BLOCK_IDS, Reader};
use parking_lot::{MappedRwLockReadGuard, RwLock, RwLockReadGuard};
pub(crate) use row_table::RowTable;
pub(crate) use space::{
    CENTRES_PER_GROUP, Cell, Centre, Grid, IndexKey, MAIN_KIND, Point, SearchLimits, SearchWork,
    Searcher, Slot, Space, SpaceNeeds, SpatialIndex, TIERS,
};
use store::ColumnStore;
pub(crate) use store::{Buffer, Columns};
pub(crate) use timers::{Timer, TimerGroup};
pub(crate) use tracking::Removals;
pub(crate) use upkeep::LimitedData;
pub(crate) use writes::{Writes, WrittenRows};

use crate::{
    config::Config,
    data::schema::{Catalog, DataId, Entity},
};

/// Large enough that a call's fixed cost fades, small enough that a batch stays in the L2 cache.
pub(crate) const PAGE_ROWS: usize = 2048;

/// Entity ids as plain numbers, the form in which they can cross to a guest without a copy.
pub(crate) type Ids = Arc<Vec<u64>>;

/// Where an entity's data lies, until the structure next changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Location {
    pub page: u32,
    pub row: u16,
}

impl Location {
    /// A resource is stored as a column of one row.
    pub(crate) const RESOURCE: Self = Self { page: 0, row: 0 };
}

/// Neighbouring rows of one page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RowRange {
    pub page: u32,
    pub start: u16,
    pub len: u16,
}

impl RowRange {
    pub(crate) fn of_row(at: Location) -> Self {
        Self { page: at.page, start: at.row, len: 1 }
    }

    /// All rows that a page could have.
    pub(crate) fn of_page(page: u32) -> Self {
        Self { page, start: 0, len: PAGE_ROWS as u16 }
    }

    #[inline]
    pub(crate) fn rows(self) -> impl Iterator<Item = Location> {
        (self.start..self.start + self.len).map(move |row| Location { page: self.page, row })
    }

    /// The range's place in a column whose rows take `row_bytes`.
    #[inline]
    pub(crate) fn span(self, row_bytes: usize) -> std::ops::Range<usize> {
        usize::from(self.start) * row_bytes..usize::from(self.start + self.len) * row_bytes
    }
}

/// The entities that have one set of components. All pages but the last are full.
#[derive(Clone, Debug)]
pub(crate) struct Archetype {
    /// Sorted.
    pub components: Box<[DataId]>,
    pub pages: Vec<u32>,
    /// A page that has emptied. It is kept so that a population that hovers at a page's edge allocates nothing.
    empty_page: Option<u32>,
    /// Whether anything follows the single rows of one of its components.
    is_tracked: bool,
}

impl Archetype {
    pub(crate) fn has(&self, component: DataId) -> bool {
        self.components.binary_search(&component).is_ok()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Page {
    archetype: u32,
    /// Its place among its archetype's pages.
    rank: u32,
    pub ids: Ids,
    /// Rises whenever commands touch it.
    pub edits: u64,
}

/// Tells apart worlds, and the catalogs of one world. Versions can be compared only within one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Generation(u64);

impl Default for Generation {
    /// One that has not been before.
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

/// Everything that a game remembers.
#[derive(Default)]
pub struct World {
    generation: Generation,
    catalog: Arc<Catalog>,
    /// In order of first use, which is the order that queries visit them in.
    archetypes: Vec<Archetype>,
    archetype_of: HashMap<Box<[DataId]>, u32>,
    /// Where an archetype leads if a component is put on or taken off.
    archetype_edges: HashMap<(u32, DataId), u32>,
    pages: Vec<Page>,
    free_pages: Vec<u32>,
    locations: locations::Locations,
    accounting: Accounting,
    limited: LimitedData,
    /// How many archetypes have no component of a limited plugin's.
    plain_archetypes: usize,
    space: Space,
    builtin: Option<space::Builtin>,
    /// Whether a realm has gone, or entities were spawned into one that is not there, since the last check.
    may_have_orphans: bool,
    ledgers: ledger::Ledgers,
    hierarchy: hierarchy::Hierarchy,
    timers: timers::Timers,
    characters: characters::Characters,
    /// By component, for those whose removals any system takes.
    removals: HashMap<DataId, Removals>,
    /// A bit for each component whose single rows are followed.
    tracked: FixedBitSet,
    /// This and the next two are indexed by `DataId`.
    stores: Vec<RwLock<ColumnStore>>,
    tick_start: Vec<Columns>,
    queues: Vec<EventQueue>,
    /// The names that are events, whose queues are in use.
    events: Vec<DataId>,
    open_pages: editor::OpenPages,
    edit_scratch: editor::Scratch,
}

crate::util::text::debug_by_name!(World);

/// The columns of one component or resource, as of now or as of the start of the tick.
pub(crate) enum ColumnsRef<'a> {
    Live(MappedRwLockReadGuard<'a, Columns>),
    TickStart(&'a Columns),
}

impl std::ops::Deref for ColumnsRef<'_> {
    type Target = Columns;

    #[inline]
    fn deref(&self) -> &Columns {
        match self {
            Self::Live(columns) => columns,
            Self::TickStart(columns) => columns,
        }
    }
}

impl World {
    pub(crate) fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    pub(crate) fn generation(&self) -> Generation {
        self.generation
    }

    pub(crate) fn archetypes(&self) -> &[Archetype] {
        &self.archetypes
    }

    /// Each page that has the component, whole.
    pub(crate) fn pages_with(&self, component: DataId) -> impl Iterator<Item = RowRange> {
        let holders = self.archetypes.iter().filter(move |archetype| archetype.has(component));
        holders.flat_map(|archetype| &archetype.pages).map(|&page| self.all_of(page))
    }

    pub(crate) fn rows_with(&self, component: DataId) -> impl Iterator<Item = Location> {
        self.pages_with(component).flat_map(RowRange::rows)
    }

    #[inline]
    pub(crate) fn all_of(&self, page: u32) -> RowRange {
        RowRange { page, start: 0, len: self.ids(page).len() as u16 }
    }

    /// Whether entities of this archetype can be in a realm other than the main one.
    pub(crate) fn can_be_in_a_realm(&self, archetype: &Archetype) -> bool {
        self.builtin.is_some_and(|builtin| archetype.has(builtin.in_realm))
    }

    #[inline]
    pub(crate) fn ids(&self, page: u32) -> &[Entity] {
        bytemuck::cast_slice(self.shared_ids(page))
    }

    #[inline]
    pub(crate) fn shared_ids(&self, page: u32) -> &Ids {
        &self.pages[page as usize].ids
    }

    #[inline]
    pub(crate) fn locate(&self, entity: Entity) -> Option<Location> {
        self.locations.get(entity)
    }

    /// Locates up to a [`GROUP`](crate::util::prefetch::GROUP) of entities, quicker than one by one.
    #[inline(always)]
    pub(crate) fn locate_group(
        &self,
        entities: &[Entity],
    ) -> impl ExactSizeIterator<Item = Option<Location>> {
        self.locations.get_group(entities)
    }

    pub(crate) fn columns(&self, data: DataId) -> ColumnsRef<'_> {
        ColumnsRef::Live(RwLockReadGuard::map(
            self.stores[data.index()].read(),
            ColumnStore::columns,
        ))
    }

    /// The columns as they were when [`Self::hold_tick_start`] was called for this data.
    pub(crate) fn tick_start_columns(&self, data: DataId) -> ColumnsRef<'_> {
        ColumnsRef::TickStart(&self.tick_start[data.index()])
    }

    /// Keeps the present columns readable while later runs replace them. It copies no rows.
    pub(crate) fn hold_tick_start(&mut self, data: DataId) {
        self.tick_start[data.index()].share(self.stores[data.index()].get_mut().columns());
    }

    /// Remembers the present columns in `into`, so that later commits can be taken back.
    pub(crate) fn checkpoint(&self, data: DataId, into: &mut Columns) {
        into.share(&self.columns(data));
    }

    pub(crate) fn restore(&self, data: DataId, checkpoint: &Columns) {
        let mut store = self.stores[data.index()].write();
        let changed: Vec<u32> =
            store.columns().pages_changed_since(Some(checkpoint.version())).collect();
        for page in changed {
            if let Some(column) = checkpoint.page(page) {
                self.follow_write(&mut store, data, self.all_of(page), column);
            }
        }
        store.restore(checkpoint);
    }

    /// Lets commands change the columns in place again.
    pub(crate) fn release_tick_start(&mut self, data: DataId) {
        self.tick_start[data.index()].clear();
    }

    /// Ends the tick for every queue, and gives the number of events dropped for want of room.
    pub(crate) fn trim_events(&mut self, config: &Config) -> u64 {
        self.events.iter().map(|event| self.queues[event.index()].trim(config)).sum()
    }

    /// By number. A clone of one shares its ids with the world.
    pub(crate) fn pages(&self) -> &[Page] {
        &self.pages
    }

    pub(crate) fn events(&self) -> &[DataId] {
        &self.events
    }

    pub(crate) fn queue(&self, event: DataId) -> &EventQueue {
        &self.queues[event.index()]
    }

    pub(crate) fn queue_mut(&mut self, event: DataId) -> &mut EventQueue {
        &mut self.queues[event.index()]
    }
}
