//! Adding, moving and removing rows.

use std::sync::Arc;

use super::{Archetype, CommandSource, IdRange, Location, PAGE_ROWS, Page, RowRange, World};
use crate::data::schema::{DataId, Entity};

impl World {
    /// The archetype with these sorted components, made if the source's limits allow.
    pub(super) fn archetype_for(
        &mut self,
        components: &[DataId],
        source: CommandSource<'_>,
    ) -> Option<u32> {
        if let Some(&known) = self.archetype_of.get(components) {
            return Some(known);
        }
        if self.room_for_archetypes(source).least() == 0 {
            return None;
        }
        *self.accounting.archetypes.entry(source.plugin.to_owned()).or_default() += 1;
        let index = self.archetypes.len() as u32;
        let archetype =
            Archetype { components: components.into(), pages: Vec::new(), empty_page: None };
        self.archetypes.push(archetype);
        self.archetype_of.insert(components.into(), index);
        Some(index)
    }

    pub(super) fn archetype_at(&self, at: Location) -> &Archetype {
        &self.archetypes[self.pages[at.page as usize].archetype as usize]
    }

    /// The archetype of the row at `at`, with `component` added if it lacks it and removed if not.
    pub(super) fn archetype_toggling(
        &mut self,
        at: Location,
        component: DataId,
        source: CommandSource<'_>,
    ) -> Option<u32> {
        let mut components = std::mem::take(&mut self.component_scratch);
        components.clear();
        components.extend_from_slice(&self.archetype_at(at).components);
        match components.binary_search(&component) {
            Ok(index) => _ = components.remove(index),
            Err(index) => components.insert(index, component),
        }
        let archetype = self.archetype_for(&components, source);
        self.component_scratch = components;
        archetype
    }

    /// Adds `count` entities to an archetype. `columns` holds `count` stored rows for each of `components` in turn.
    pub(super) fn spawn(
        &mut self,
        archetype: u32,
        ids: IdRange,
        count: usize,
        components: impl Iterator<Item = DataId> + Clone,
        columns: &[u8],
    ) {
        let mut done = 0;
        while done < count {
            let first = self.next_row(archetype);
            let fitting = (count - done).min(PAGE_ROWS - usize::from(first.row));
            let mut rest = columns;
            for component in components.clone() {
                let store = self.stores[component.index()].get_mut();
                let row_bytes = store.row_bytes();
                store.append(first.page, &rest[done * row_bytes..][..fitting * row_bytes]);
                rest = &rest[count * row_bytes..];
                self.ledgers.mark(
                    component,
                    RowRange { len: fitting as u16, ..RowRange::of_row(first) },
                    None,
                );
                self.may_have_orphans |=
                    self.builtin.is_some_and(|builtin| builtin.in_realm == component);
            }
            let page_ids = Arc::make_mut(&mut self.pages[first.page as usize].ids);
            for n in 0..fitting {
                let (entity, at) =
                    (ids.nth(done + n), Location { row: first.row + n as u16, ..first });
                page_ids.push(entity.0);
                self.locations.set(entity, at);
            }
            done += fitting;
        }
    }

    /// Removes an entity, and says whether it was alive.
    pub(super) fn despawn(&mut self, entity: Entity) -> bool {
        let Some(at) = self.locations.remove(entity) else { return false };
        self.may_have_orphans |=
            self.builtin.is_some_and(|builtin| self.archetype_at(at).has(builtin.realm));
        self.ledgers.move_row(at, None);
        self.close_gap(at);
        true
    }

    /// Moves an entity to an archetype that differs by one component, and gives its new place.
    /// `added` is that component's stored row, if it is a gain.
    pub(super) fn relocate(
        &mut self,
        entity: Entity,
        from: Location,
        archetype: u32,
        added: &[u8],
    ) -> Location {
        let to = self.next_row(archetype);
        for component in &self.archetypes[archetype as usize].components {
            let store = self.stores[component.index()].get_mut();
            self.row_scratch.clear();
            self.row_scratch.extend_from_slice(store.columns().row(from).unwrap_or(added));
            store.append(to.page, &self.row_scratch);
        }
        Arc::make_mut(&mut self.pages[to.page as usize].ids).push(entity.0);
        self.locations.set(entity, to);
        self.ledgers.move_row(from, Some(to));
        self.close_gap(from);
        to
    }

    /// Where the archetype's next row goes. The caller must put one there.
    fn next_row(&mut self, index: u32) -> Location {
        let archetype = &mut self.archetypes[index as usize];
        if let Some(&page) = archetype.pages.last() {
            let rows = self.pages[page as usize].ids.len();
            if rows < PAGE_ROWS {
                return Location { page, row: rows as u16 };
            }
        }
        let page =
            archetype.empty_page.take().or_else(|| self.free_pages.pop()).unwrap_or_else(|| {
                self.pages.push(Page { archetype: index, ids: Arc::default() });
                self.pages.len() as u32 - 1
            });
        self.pages[page as usize].archetype = index;
        archetype.pages.push(page);
        Location { page, row: 0 }
    }

    /// Fills a vacated row with its archetype's last, which keeps pages full.
    fn close_gap(&mut self, gap: Location) {
        let archetype = &mut self.archetypes[self.pages[gap.page as usize].archetype as usize];
        let page = archetype.pages.last().copied().unwrap_or(gap.page);
        let ids = Arc::make_mut(&mut self.pages[page as usize].ids);
        let Some(moved) = ids.pop() else { return };
        let last = Location { page, row: ids.len() as u16 };

        for component in &archetype.components {
            let store = self.stores[component.index()].get_mut();
            let start = usize::from(last.row) * store.row_bytes();
            self.row_scratch.clear();
            self.row_scratch.extend(store.column_mut(page).drain(start..));
            if last != gap {
                store.row_mut(gap).copy_from_slice(&self.row_scratch);
            }
        }
        if last != gap {
            Arc::make_mut(&mut self.pages[gap.page as usize].ids)[usize::from(gap.row)] = moved;
            self.locations.set(Entity(moved), gap);
            self.ledgers.move_row(last, Some(gap));
        }
        if last.row == 0 {
            archetype.pages.pop();
            if let Some(surplus) = archetype.empty_page.replace(page) {
                for component in &archetype.components {
                    self.stores[component.index()].get_mut().drop_page(surplus);
                }
                self.pages[surplus as usize].ids = Arc::default();
                self.free_pages.push(surplus);
            }
        }
    }
}
