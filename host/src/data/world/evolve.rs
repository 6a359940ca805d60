//! Taking on a new catalog, and checking what a migration has altered.

use std::sync::Arc;

use parking_lot::RwLock;

use super::{
    Columns, CommandCounts, CommandSource, EventQueue, Generation, World, space, store::ColumnStore,
};
use crate::data::schema::{Catalog, DataId, DataKind, Entity, Layout, Projection};

impl World {
    /// Takes on a catalog that follows from the present one. New fields get their defaults, and
    /// what it has pruned goes. No removals are queued until it is told which again.
    pub(crate) fn adopt(&mut self, catalog: Arc<Catalog>) {
        // What is stripped goes first, while all rows are as the present catalog has them.
        for (data, layout) in catalog.all().take(self.catalog.layouts().len()) {
            let is_pruned = catalog.id(&layout.name) != Some(data);
            if is_pruned && !std::ptr::eq(self.catalog.layout(data), layout) {
                self.strip(data);
            }
        }
        for (data, layout) in (0..).map(DataId).zip(catalog.layouts()) {
            match self.catalog.layouts().get(data.index()).cloned() {
                None => self.add_name(data, layout),
                Some(old) if Arc::ptr_eq(&old, layout) => continue,
                Some(old) => {
                    let moved = catalog.with_moved_fields(data, &old);
                    if moved != *old {
                        // A field may now have the name that another was indexed under.
                        self.stores[data.index()].get_mut().indexes.clear();
                    }
                    self.convert(data, &moved, layout);
                }
            }
            self.rebuild_indexes(data, layout);
            self.queues[data.index()].set_durable(layout.is_durable);
        }
        self.builtin = space::Builtin::find(&catalog);
        self.catalog = catalog;
        self.generation = Generation::default();
        self.set_removals(std::iter::empty());
    }

    fn add_name(&mut self, data: DataId, layout: &Layout) {
        let mut store = ColumnStore::new(Columns::new(layout.row_bytes()));
        if layout.kind == DataKind::Resource {
            store.set_resource(&layout.defaults);
        }
        if layout.kind == DataKind::Event {
            self.events.push(data);
        }
        self.stores.push(RwLock::new(store));
        self.tick_start.push(Columns::default());
        self.queues.push(EventQueue::new(layout));
    }

    fn convert(&mut self, data: DataId, old: &Layout, layout: &Layout) {
        let projection = Projection::new(&old.as_view(), layout);
        if projection.is_identical() && old.fields.len() == layout.fields.len() {
            return;
        }
        let convert = |count: usize, rows: &[u8]| {
            let mut converted = Vec::with_capacity(count * layout.row_bytes());
            let result = projection.append_new(count, rows, &mut converted);
            debug_assert!(result.is_ok(), "stored rows are canonical");
            converted
        };
        let rows_in = |page: usize| match layout.kind {
            DataKind::Resource => 1,
            _ => self.pages[page].ids.len(),
        };
        let store = self.stores[data.index()].get_mut();
        store.convert(layout.row_bytes(), |page, rows| convert(rows_in(page), rows));
        self.queues[data.index()].convert(layout.row_bytes(), convert);
    }

    /// Takes a component from every entity, and despawns those that had nothing else. Given an
    /// event, it despawns its timers.
    fn strip(&mut self, component: DataId) {
        let holders = self.pages_with(component).flat_map(|page| self.ids(page.page));
        let holders: Vec<Entity> = holders.copied().collect();
        let is_event = self.catalog.layout(component).kind == DataKind::Event;
        let mut editor = self.edit();
        for entity in holders {
            let world = &*editor.world;
            if is_event
                || world
                    .locate(entity)
                    .is_some_and(|at| world.archetype_at(at).components.len() == 1)
            {
                editor.despawn(entity);
            } else {
                editor.set_component(
                    entity,
                    component,
                    None,
                    CommandSource::HOST,
                    &mut CommandCounts::default(),
                );
            }
        }
    }

    /// Whether any row differs from `before` in these bytes. No row may have moved since.
    pub(crate) fn differs(
        &self,
        data: DataId,
        before: &Columns,
        span: &std::ops::Range<usize>,
    ) -> bool {
        let (now, row_bytes) = (self.columns(data), self.catalog.layout(data).row_bytes());
        let pages =
            (0..=self.pages.len() as u32).filter_map(|page| before.page(page).zip(now.page(page)));
        pages.filter(|(old, new)| !Arc::ptr_eq(old, new)).any(|(old, new)| {
            let mut rows = old.chunks_exact(row_bytes).zip(new.chunks_exact(row_bytes));
            rows.any(|(old, new)| old[span.clone()] != new[span.clone()])
        })
    }
}
