//! A world at one moment between ticks, for another thread to read.

use std::sync::Arc;

use parking_lot::RwLock;

use super::{
    Accounting, Archetype, ColumnStore, Columns, EventQueue, Ids, Ledger, Location, Page, World,
    ledger::Ledgers, locations::Locations, space,
};
use crate::data::schema::{Catalog, DataId, DataKind, Entity};

/// The entities, resources and waiting events of a [`World`], read-only.
///
/// It shares its rows with the world, and has no index of ids, so making one takes time by the page
/// and not by the entity. While it is held, the world's writes to a shared page go to a new buffer.
pub(crate) struct FrozenWorld {
    catalog: Arc<Catalog>,
    archetypes: Vec<Archetype>,
    pages: Vec<Page>,
    /// This and `queues` are indexed by `DataId`.
    columns: Vec<Columns>,
    queues: Vec<EventQueue>,
}

/// All that a [`World`] can be made again from: its rows, and its bookkeeping about them.
pub(crate) struct WorldState {
    pub rows: FrozenWorld,
    pub ledgers: Vec<Ledger>,
    pub accounting: Accounting,
    /// Whether entities may be in a realm that has gone.
    pub may_have_orphans: bool,
}

impl World {
    pub(crate) fn freeze(&self) -> FrozenWorld {
        FrozenWorld {
            catalog: self.catalog.clone(),
            archetypes: self.archetypes.clone(),
            pages: self.pages.clone(),
            columns: self.stores.iter().map(|store| store.read().columns().clone()).collect(),
            queues: self.queues.iter().map(EventQueue::fork).collect(),
        }
    }

    /// Like [`Self::freeze`], and copies what each system has outstanding with the rows as well.
    pub(crate) fn state(&self) -> WorldState {
        WorldState {
            rows: self.freeze(),
            ledgers: self.ledgers.to_vec(),
            accounting: self.accounting.clone(),
            may_have_orphans: self.may_have_orphans,
        }
    }

    /// A live world, which shares its rows with `state` until it writes them. Indexing the ids takes
    /// time by the entity.
    pub(crate) fn from_state(state: &WorldState) -> Self {
        let mut locations = Locations::default();
        for (entity, at) in state.rows.rows() {
            locations.insert(entity, at);
        }
        let mut world = Self::with_locations(state, locations);
        world.track_all();
        world
    }

    /// A copy to try changes on, which shares its rows with this world until it writes them.
    pub(crate) fn fork(&self) -> Self {
        let mut fork = Self::with_locations(&self.state(), self.locations.clone());
        (fork.hierarchy, fork.timers) = (self.hierarchy.clone(), self.timers.clone());
        fork.characters.clone_from(&self.characters);
        for (copy, store) in fork.stores.iter_mut().zip(&self.stores) {
            copy.get_mut().indexes.clone_from(&store.read().indexes);
        }
        fork
    }

    fn with_locations(state: &WorldState, locations: Locations) -> Self {
        let FrozenWorld { catalog, archetypes, pages, columns, queues } = &state.rows;
        let is_free = |&page: &u32| {
            let Page { archetype, ids, .. } = &pages[page as usize];
            ids.is_empty() && archetypes[*archetype as usize].empty_page != Some(page)
        };
        let events = catalog.all().filter(|(_, layout)| layout.kind == DataKind::Event);
        let mut world = Self {
            generation: Default::default(),
            catalog: catalog.clone(),
            archetypes: archetypes.clone(),
            archetype_edges: Default::default(),
            archetype_of: archetypes.iter().map(|it| it.components.clone()).zip(0..).collect(),
            pages: pages.clone(),
            free_pages: (0..pages.len() as u32).filter(is_free).collect(),
            locations,
            accounting: state.accounting.clone(),
            limited: Default::default(),
            plain_archetypes: archetypes.len(),
            space: space::Space::default(),
            builtin: space::Builtin::find(catalog),
            may_have_orphans: state.may_have_orphans,
            ledgers: Ledgers::new(state.ledgers.clone(), columns.len()),
            stores: columns.iter().map(|it| RwLock::new(ColumnStore::new(it.clone()))).collect(),
            tick_start: vec![Columns::default(); columns.len()],
            queues: queues.iter().map(EventQueue::fork).collect(),
            events: events.map(|(event, _)| event).collect(),
            open_pages: Default::default(),
            edit_scratch: Default::default(),
            hierarchy: Default::default(),
            timers: Default::default(),
            characters: Default::default(),
            removals: Default::default(),
            tracked: Default::default(),
        };
        world.find_tracked();
        for archetype in archetypes {
            let rows: usize =
                archetype.pages.iter().map(|&page| pages[page as usize].ids.len()).sum();
            for component in &archetype.components {
                world.stores[component.index()].get_mut().rows += rows;
            }
        }
        world
    }
}

/// Reading.
impl FrozenWorld {
    pub(crate) fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub(crate) fn archetypes(&self) -> &[Archetype] {
        &self.archetypes
    }

    pub(crate) fn archetype_at(&self, at: Location) -> &Archetype {
        &self.archetypes[self.pages[at.page as usize].archetype as usize]
    }

    /// The pages that are in use, in the order that queries visit them.
    pub(crate) fn pages(&self) -> impl Iterator<Item = u32> {
        self.archetypes.iter().flat_map(|archetype| &archetype.pages).copied()
    }

    pub(crate) fn pages_with(&self, component: DataId) -> impl Iterator<Item = u32> {
        let holders = self.archetypes.iter().filter(move |archetype| archetype.has(component));
        holders.flat_map(|archetype| &archetype.pages).copied()
    }

    pub(crate) fn ids(&self, page: u32) -> &[Entity] {
        bytemuck::cast_slice(&self.pages[page as usize].ids)
    }

    pub(crate) fn shared_ids(&self, page: u32) -> &Ids {
        &self.pages[page as usize].ids
    }

    pub(crate) fn columns(&self, data: DataId) -> &Columns {
        &self.columns[data.index()]
    }

    pub(crate) fn queue(&self, event: DataId) -> &EventQueue {
        &self.queues[event.index()]
    }

    pub(crate) fn entity_count(&self) -> usize {
        self.pages.iter().map(|page| page.ids.len()).sum()
    }

    /// Every entity with its place, in the order of [`Self::pages`].
    pub(crate) fn rows(&self) -> impl Iterator<Item = (Entity, Location)> {
        self.pages().flat_map(|page| {
            (0..).zip(self.ids(page)).map(move |(row, &entity)| (entity, Location { page, row }))
        })
    }

    /// Every entity with its place, in id order.
    pub(crate) fn located_entities(&self) -> Vec<(Entity, Location)> {
        let mut entities = Vec::with_capacity(self.entity_count());
        entities.extend(self.rows());
        entities.sort_unstable_by_key(|&(entity, _)| entity);
        entities
    }
}

pub(crate) struct NewPage {
    pub ids: Vec<u64>,
    /// One for each component of its archetype.
    pub columns: Vec<Vec<u8>>,
}

/// Filling one in from a file. The caller checks that the parts fit together.
impl FrozenWorld {
    /// A world of these names, with no rows at all.
    pub(crate) fn empty(catalog: Arc<Catalog>) -> Self {
        let layouts = || catalog.all().map(|(_, layout)| layout);
        Self {
            archetypes: Vec::new(),
            pages: Vec::new(),
            columns: layouts().map(|layout| Columns::new(layout.row_bytes())).collect(),
            queues: layouts().map(EventQueue::new).collect(),
            catalog,
        }
    }

    pub(crate) fn set_resource(&mut self, resource: DataId, row: Vec<u8>) {
        self.columns[resource.index()].set_page(Location::RESOURCE.page, row);
    }

    pub(crate) fn set_queue(&mut self, event: DataId, queue: EventQueue) {
        self.queues[event.index()] = queue;
    }

    /// Adds an archetype of these sorted components. All pages but the last must be full.
    pub(crate) fn add_archetype(&mut self, components: Box<[DataId]>, pages: Vec<NewPage>) {
        let mut archetype =
            Archetype { components, pages: Vec::new(), empty_page: None, is_tracked: false };
        for NewPage { ids, columns } in pages {
            let page = self.pages.len() as u32;
            self.pages.push(Page {
                archetype: self.archetypes.len() as u32,
                rank: archetype.pages.len() as u32,
                ids: ids.into(),
                edits: 0,
            });
            archetype.pages.push(page);
            for (component, column) in archetype.components.iter().zip(columns) {
                self.columns[component.index()].set_page(page, column);
            }
        }
        self.archetypes.push(archetype);
    }
}
