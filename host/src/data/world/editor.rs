//! Adding, moving and removing rows.
//!
//! A page's buffers may be shared, so each change to one has to make sure that it is not. An editor
//! does that once for each page that it touches: it takes the buffers out, and puts them back when
//! it is dropped. Until then, the world's own columns and ids of those pages are empty.

use std::sync::Arc;

use super::{
    IdRange, Location, PAGE_ROWS, Page, RowRange, World,
    changes::{NO_MARKS, PageMarks, mark_row, marked_rows},
    store::{ColumnStore, reserve_rows},
    tracking::Loss,
};
use crate::{
    data::schema::{DataId, Entity},
    util::bytes::{append_row, with_constant_size},
};

struct OpenColumn {
    bytes: Vec<u8>,
    row_bytes: usize,
}

impl OpenColumn {
    #[inline]
    fn span(&self, row: u16) -> std::ops::Range<usize> {
        let start = usize::from(row) * self.row_bytes;
        start..start + self.row_bytes
    }

    #[inline]
    fn append(&mut self, rows: &[u8]) {
        let total = self.bytes.len() + rows.len();
        reserve_rows(&mut self.bytes, total, self.row_bytes);
        append_row(&mut self.bytes, rows);
    }
}

#[derive(Default)]
struct OpenPage {
    page: u32,
    ids: Vec<u64>,
    /// One for each component of its archetype.
    columns: Vec<OpenColumn>,
    touched: PageMarks,
    /// How many rows have been copied into it from elsewhere.
    moved_rows: u64,
}

impl OpenPage {
    #[inline]
    fn touch(&mut self, row: u16) {
        mark_row(&mut self.touched, row);
    }
}

/// An editor's tables, which the world keeps between editors.
#[derive(Default)]
pub(super) struct OpenPages {
    /// The first `count` are in use.
    pages: Vec<OpenPage>,
    count: usize,
    /// By page, its place in `pages`.
    slots: Vec<Option<u32>>,
}

/// An editor's buffers, which the world keeps between editors.
#[derive(Default)]
pub(super) struct Scratch {
    pub row: Vec<u8>,
    pub removal: Vec<u8>,
    pub components: Vec<DataId>,
    pub places: Vec<usize>,
}

pub(super) struct Editor<'w> {
    pub world: &'w mut World,
    open: OpenPages,
    pub scratch: Scratch,
    /// Whether limited plugins pay for the part of its work that their data makes.
    pub charges_upkeep: bool,
}

impl World {
    pub(super) fn edit(&mut self) -> Editor<'_> {
        self.ledgers.forget_use();
        Editor {
            open: std::mem::take(&mut self.open_pages),
            scratch: std::mem::take(&mut self.edit_scratch),
            world: self,
            charges_upkeep: false,
        }
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        self.settle_families();
        while self.open.count > 0 {
            self.close(self.open.pages[self.open.count - 1].page);
        }
        let World { ledgers, limited, .. } = &mut *self.world;
        for (system, rows) in ledgers.take_moves().filter(|_| self.charges_upkeep) {
            limited.charge_moved_entries(system, rows);
        }
        self.world.open_pages = std::mem::take(&mut self.open);
        self.world.edit_scratch = std::mem::take(&mut self.scratch);
    }
}

impl Editor<'_> {
    /// Adds `count` entities to an archetype. `columns` holds `count` stored rows for each of some
    /// components in turn, and `places` says which of the archetype's each is. Gives how many of them
    /// are gone again, as they cannot have the parent that they name.
    pub(super) fn spawn(
        &mut self,
        archetype: u32,
        ids: IdRange,
        count: usize,
        places: &[usize],
        columns: &[u8],
    ) -> u64 {
        let mut done = 0;
        while done < count {
            let (slot, first) = self.next_row(archetype);
            let fitting = (count - done).min(PAGE_ROWS - usize::from(first.row));
            let (open, world, mut rest) = (&mut self.open.pages[slot], &mut *self.world, columns);
            let components = &world.archetypes[archetype as usize].components;
            for &place in places {
                let column = &mut open.columns[place];
                let all = rest.split_off(..count * column.row_bytes).unwrap_or_default();
                column.append(&all[done * column.row_bytes..][..fitting * column.row_bytes]);
                let rows = RowRange { len: fitting as u16, ..RowRange::of_row(first) };
                world.ledgers.mark(components[place], rows, None);
            }
            for n in 0..fitting {
                let (entity, row) = (ids.nth(done + n), first.row + n as u16);
                open.ids.push(entity.0);
                open.touch(row);
                world.locations.insert(entity, Location { row, ..first });
            }
            done += fitting;
        }
        if self.world.archetypes[archetype as usize].is_tracked {
            self.track_spawned(ids, count)
        } else {
            0
        }
    }

    /// Removes an entity with its children, and says whether it was alive. A character stays until
    /// the host has packed it.
    pub(super) fn despawn(&mut self, entity: Entity) -> bool {
        if self.world.characters.put_off_despawn(entity) {
            return true;
        }
        if !self.world.hierarchy.is_empty() {
            self.despawn_children(entity);
        }
        let Some(at) = self.world.locations.remove(entity) else { return false };
        if self.world.archetype_at(at).is_tracked {
            self.untrack_each(entity, at, Loss::Despawned, |_, _| true);
        }
        let world = &mut *self.world;
        world.may_have_orphans |= world.is_realm(at);
        world.ledgers.move_row(at, None);
        self.close_gap(at);
        true
    }

    /// The stored row of the component at this `place` in the archetype. It opens no page.
    pub(super) fn row(&mut self, at: Location, place: usize) -> &[u8] {
        if let Some(&Some(slot)) = self.open.slots.get(at.page as usize) {
            let column = &self.open.pages[slot as usize].columns[place];
            return &column.bytes[column.span(at.row)];
        }
        let component = self.world.archetype_at(at).components[place];
        self.world.stores[component.index()].get_mut().columns().row(at).unwrap_or_default()
    }

    /// Like [`Self::row`], to change.
    pub(super) fn row_mut(&mut self, at: Location, place: usize) -> &mut [u8] {
        let slot = self.slot(at.page);
        let open = &mut self.open.pages[slot];
        open.touch(at.row);
        let span = open.columns[place].span(at.row);
        &mut open.columns[place].bytes[span]
    }

    /// Moves an entity to an archetype that differs by the component at `place`, and gives its new
    /// location. `added` is that component's stored row, if it is a gain.
    pub(super) fn relocate(
        &mut self,
        entity: Entity,
        from: Location,
        archetype: u32,
        place: usize,
        added: Option<&[u8]>,
    ) -> Location {
        let (target, to) = self.next_row(archetype);
        let source = self.slot(from.page);
        let [source, target] =
            self.open.pages.get_disjoint_mut([source, target]).expect("the archetypes differ");
        let (before, after) = source.columns.split_at(place);
        let (new_before, new_after) = target.columns.split_at_mut(place);
        let (after, new_after) = match added {
            Some(row) => {
                new_after[0].append(row);
                (after, &mut new_after[1..])
            }
            None => (&after[1..], new_after),
        };
        for (old, new) in [(before, new_before), (after, new_after)] {
            for (old, new) in old.iter().zip(new) {
                new.append(&old.bytes[old.span(from.row)]);
            }
        }
        target.ids.push(entity.0);
        target.touch(to.row);
        target.moved_rows += 1;
        self.world.locations.update(entity, to);
        self.world.ledgers.move_row(from, Some(to));
        self.close_gap(from);
        to
    }

    /// Moves an entity to an archetype that has only some of its components.
    pub(super) fn narrow(&mut self, entity: Entity, from: Location, archetype: u32) {
        let (target, to) = self.next_row(archetype);
        let source = self.slot(from.page);
        let [source, target] =
            self.open.pages.get_disjoint_mut([source, target]).expect("the archetypes differ");
        let kept = &self.world.archetypes[archetype as usize];
        let old = self.world.archetype_at(from).components.iter().zip(&source.columns);
        for ((_, old), new) in old.filter(|(it, _)| kept.has(**it)).zip(&mut target.columns) {
            new.append(&old.bytes[old.span(from.row)]);
        }
        target.ids.push(entity.0);
        target.touch(to.row);
        self.world.locations.update(entity, to);
        self.world.ledgers.move_row(from, Some(to));
        self.close_gap(from);
    }

    /// The slot and location of the archetype's next row. The caller must put one there.
    #[inline]
    fn next_row(&mut self, archetype: u32) -> (usize, Location) {
        if let Some(&page) = self.world.archetypes[archetype as usize].pages.last() {
            let slot = self.slot(page);
            let rows = self.open.pages[slot].ids.len();
            if rows < PAGE_ROWS {
                return (slot, Location { page, row: rows as u16 });
            }
        }
        let page = self.add_page(archetype);
        (self.slot(page), Location { page, row: 0 })
    }

    fn add_page(&mut self, index: u32) -> u32 {
        let World { archetypes, pages, free_pages, .. } = &mut *self.world;
        let archetype = &mut archetypes[index as usize];
        let page = archetype.empty_page.take().or_else(|| free_pages.pop()).unwrap_or_else(|| {
            pages.push(Page::default());
            pages.len() as u32 - 1
        });
        pages[page as usize].archetype = index;
        pages[page as usize].rank = archetype.pages.len() as u32;
        archetype.pages.push(page);
        page
    }

    /// Fills a vacated row with its archetype's last, which keeps pages full.
    #[inline]
    fn close_gap(&mut self, gap: Location) {
        let page = self.world.archetype_at(gap).pages.last().copied().unwrap_or(gap.page);
        let (gap_slot, last_slot) = (self.slot(gap.page), self.slot(page));
        let open = &mut self.open.pages[last_slot];
        let Some(moved) = open.ids.pop() else { return };
        let last = Location { page, row: open.ids.len() as u16 };
        open.touch(last.row);

        let (from, to) = (usize::from(last.row), usize::from(gap.row));
        if let Ok([source, target]) = self.open.pages.get_disjoint_mut([last_slot, gap_slot]) {
            for (source, target) in source.columns.iter_mut().zip(&mut target.columns) {
                with_constant_size(
                    source.row_bytes,
                    #[inline(always)]
                    |size| {
                        target.bytes[to * size..][..size]
                            .copy_from_slice(&source.bytes[from * size..][..size]);
                        source.bytes.truncate(from * size);
                    },
                );
            }
        } else {
            for column in &mut self.open.pages[last_slot].columns {
                with_constant_size(
                    column.row_bytes,
                    #[inline(always)]
                    |size| {
                        column.bytes.copy_within(from * size..from * size + size, to * size);
                        column.bytes.truncate(from * size);
                    },
                );
            }
        }
        if last != gap {
            let open = &mut self.open.pages[gap_slot];
            open.ids[to] = moved;
            open.touch(gap.row);
            open.moved_rows += 1;
            self.world.locations.update(Entity(moved), gap);
            self.world.ledgers.move_row(last, Some(gap));
        }
        if last.row == 0 {
            self.retire(page);
        }
    }

    /// Takes an emptied page from its archetype, which keeps one such page and frees any other.
    fn retire(&mut self, page: u32) {
        let index = self.world.pages[page as usize].archetype as usize;
        self.world.archetypes[index].pages.pop();
        let Some(surplus) = self.world.archetypes[index].empty_page.replace(page) else { return };
        self.close(surplus);
        for component in &self.world.archetypes[index].components {
            self.world.stores[component.index()].get_mut().drop_page(surplus);
        }
        self.world.pages[surplus as usize].ids = Arc::default();
        self.world.free_pages.push(surplus);
    }

    /// Where the page is among the open ones. It is opened if need be.
    #[inline]
    fn slot(&mut self, page: u32) -> usize {
        match self.open.slots.get(page as usize) {
            Some(&Some(slot)) => slot as usize,
            _ => self.open(page),
        }
    }

    #[inline(never)]
    fn open(&mut self, page: u32) -> usize {
        let (OpenPages { pages, count, slots }, world) = (&mut self.open, &mut *self.world);
        let slot = std::mem::replace(count, *count + 1);
        if slot == pages.len() {
            pages.push(OpenPage::default());
        }
        slots.resize(world.pages.len(), None);
        slots[page as usize] = Some(slot as u32);

        let (open, Page { archetype, ids, .. }) =
            (&mut pages[slot], &mut world.pages[page as usize]);
        open.page = page;
        open.ids = std::mem::take(Arc::make_mut(ids));
        for component in &world.archetypes[*archetype as usize].components {
            let store = world.stores[component.index()].get_mut();
            let bytes = std::mem::take(store.column_mut(page));
            store.rows -= open.ids.len();
            open.columns.push(OpenColumn { bytes, row_bytes: store.row_bytes() });
        }
        slot
    }

    /// Gives a page's buffers back to the world, if it is open. Another page may take its slot.
    fn close(&mut self, page: u32) {
        let (OpenPages { pages, count, slots }, world) = (&mut self.open, &mut *self.world);
        let Some(slot) = slots.get_mut(page as usize).and_then(Option::take) else { return };
        let (open, home) = (&mut pages[slot as usize], &mut world.pages[page as usize]);
        *Arc::make_mut(&mut home.ids) = std::mem::take(&mut open.ids);
        home.edits += 1;
        let components = &world.archetypes[home.archetype as usize].components;
        let moved_rows = std::mem::take(&mut open.moved_rows);
        for (&component, column) in components.iter().zip(open.columns.drain(..)) {
            if self.charges_upkeep {
                world.limited.charge_moved_rows(component, moved_rows, column.row_bytes);
            }
            let store = world.stores[component.index()].get_mut();
            store.rows += home.ids.len();
            put_back(store, page, column, &open.touched);
        }
        open.touched = NO_MARKS;

        *count -= 1;
        if slot as usize != *count {
            pages.swap(slot as usize, *count);
            slots[pages[slot as usize].page as usize] = Some(slot);
        }
    }
}

fn put_back(store: &mut ColumnStore, page: u32, column: OpenColumn, touched: &PageMarks) {
    /// With more rows than this, going over the whole page is about as quick as following each.
    const MAX_LOGGED_ROWS: u32 = PAGE_ROWS as u32 / 4;
    *store.column_mut(page) = column.bytes;
    if store.is_logged() && touched.iter().map(|it| it.count_ones()).sum::<u32>() <= MAX_LOGGED_ROWS
    {
        for row in marked_rows(touched) {
            store.touch(RowRange::of_row(Location { page, row }));
        }
    } else {
        store.touch(RowRange::of_page(page));
    }
}
