//! A world as a snapshot holds it: an outline, and then blocks of rows. `docs/formats.md` gives their order.

use std::{
    io::{self, Read, Write},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{
    Arrears, Author, EventQueue, Ledger, Location, PAGE_ROWS, Page, Stretch, World,
    events::QueueOutline, tenancy::Tenancy,
};
use crate::schema::{Catalog, DataId, DataKind, Entity, Projection, SavedLayout};

#[derive(Deserialize, Serialize)]
pub(crate) struct Outline {
    names: Vec<SavedLayout>,
    /// One for each name that is an event.
    queues: Vec<QueueOutline>,
    /// The numbers of each one's components, and its entities.
    archetypes: Vec<(Vec<u32>, usize)>,
    ledgers: Vec<LedgerOutline>,
    tenancy: Tenancy,
    may_have_orphans: bool,
}

#[derive(Deserialize, Serialize)]
struct LedgerOutline {
    system: Arc<str>,
    watched: Vec<u32>,
    /// Entities that it has anything outstanding with.
    entries: usize,
}

/// An entity, ticks owed, deferrals, and 1 if it has changed.
const ENTRY_BYTES: usize = 17;

fn invalid(why: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.into())
}

/// Memory is taken only for bytes that are really there.
fn read_block(from: &mut impl Read, count: usize, each: usize) -> io::Result<Vec<u8>> {
    let (length, mut block) = (count.saturating_mul(each), Vec::new());
    block.reserve_exact(length.min(1 << 20));
    from.take(length as u64).read_to_end(&mut block)?;
    if block.len() == length { Ok(block) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

impl World {
    pub(crate) fn outline(&self) -> Outline {
        let numbers = |components: &[DataId]| components.iter().map(|it| it.0).collect();
        let ledger = |it: &Ledger| LedgerOutline {
            system: it.owner.clone(),
            watched: numbers(&it.watched),
            entries: self.entries(it).count(),
        };
        let rows = |pages: &[u32]| pages.iter().map(|&page| self.ids(page).len()).sum();
        Outline {
            names: self.catalog.save(),
            queues: self.events.iter().map(|&event| self.queue(event).outline()).collect(),
            archetypes: self
                .archetypes
                .iter()
                .map(|it| (numbers(&it.components), rows(&it.pages)))
                .collect(),
            ledgers: self.ledgers.all.iter().map(|it| ledger(&it.lock())).collect(),
            tenancy: self.tenancy.clone(),
            may_have_orphans: self.may_have_orphans,
        }
    }

    fn entries(&self, ledger: &Ledger) -> impl Iterator<Item = (Entity, Arrears, bool)> {
        let is_used = ledger.arrears.is_used() || !ledger.watched.is_empty();
        self.archetypes.iter().filter(move |_| is_used).flat_map(|it| &it.pages).flat_map(
            move |&page| {
                let mut changed = ledger.changed.rows(page).peekable();
                let rows = self.all_of(page).rows().zip(self.ids(page));
                let entries = rows.map(move |(at, &entity)| {
                    (entity, ledger.arrears.get(at), changed.next_if_eq(&at.row).is_some())
                });
                entries.filter(|&(_, arrears, changed)| changed || arrears != Arrears::default())
            },
        )
    }

    pub(crate) fn write_rows(&self, out: &mut impl Write) -> io::Result<()> {
        for (data, layout) in (0..).map(DataId).zip(self.catalog.layouts()) {
            match layout.kind {
                DataKind::Event => {
                    self.queue(data).waiting_rows().try_for_each(|row| out.write_all(row))?
                }
                DataKind::Resource => {
                    out.write_all(self.columns(data).row(Location::RESOURCE).unwrap_or_default())?
                }
                _ => {}
            }
        }
        for archetype in &self.archetypes {
            for &page in &archetype.pages {
                out.write_all(bytemuck::cast_slice(self.ids(page)))?;
                archetype.components.iter().try_for_each(|&it| {
                    out.write_all(self.columns(it).page(page).map_or(&[], |it| it))
                })?;
            }
        }
        for ledger in &self.ledgers.all {
            for (entity, Arrears { ticks, deferrals }, changed) in self.entries(&ledger.lock()) {
                out.write_all(
                    &[
                        &entity.0.to_le_bytes()[..],
                        &ticks.to_le_bytes(),
                        &deferrals.to_le_bytes(),
                        &[changed.into()],
                    ]
                    .concat(),
                )?;
            }
        }
        Ok(())
    }

    /// Trusts nothing in the outline or the rows.
    pub(crate) fn read(outline: Outline, from: &mut impl Read) -> io::Result<Self> {
        let mut world = Self::default();
        world.adopt(Arc::new(Catalog::load(outline.names).map_err(invalid)?));
        let (catalog, mut queues) = (world.catalog.clone(), outline.queues.into_iter());
        for (data, layout) in (0..).map(DataId).zip(catalog.layouts()) {
            if layout.kind == DataKind::Resource {
                let row = world.read_rows(data, 1, from)?;
                world.put_resource(data, &row);
            } else if layout.kind == DataKind::Event {
                let queue = queues.next().ok_or_else(|| invalid("a queue is missing"))?;
                let rows = world.read_rows(data, queue.count, from)?;
                *world.queue_mut(data) = EventQueue::from_outline(queue, layout.row_bytes(), rows)
                    .ok_or_else(|| invalid("a cursor is outside its queue"))?;
            }
        }
        for (components, count) in outline.archetypes {
            let components = world.components_of(&components)?;
            world.read_archetype(&components, count, from)?;
        }
        for ledger in outline.ledgers {
            let ledger = world.read_ledger(ledger, from)?;
            world.ledgers.all.push(ledger.into());
        }
        (world.tenancy, world.may_have_orphans) = (outline.tenancy, outline.may_have_orphans);
        Ok(world)
    }

    fn components_of(&self, numbers: &[u32]) -> io::Result<Vec<DataId>> {
        let is_component = |&number: &u32| {
            self.catalog
                .layouts()
                .get(number as usize)
                .is_some_and(|it| it.kind == DataKind::Component)
        };
        match numbers.iter().all(is_component) {
            true => Ok(numbers.iter().copied().map(DataId).collect()),
            false => Err(invalid("it refers to a component that it does not describe")),
        }
    }

    fn read_rows(&self, data: DataId, count: usize, from: &mut impl Read) -> io::Result<Vec<u8>> {
        let layout = self.catalog.layout(data);
        let block = read_block(from, count, layout.row_bytes())?;
        let mut rows = Vec::with_capacity(block.len());
        Projection::new(&layout.as_view(), layout)
            .append_new(count, &block, &mut rows)
            .map_err(invalid)?;
        Ok(rows)
    }

    fn read_archetype(
        &mut self,
        components: &[DataId],
        mut count: usize,
        from: &mut impl Read,
    ) -> io::Result<()> {
        let is_new =
            components.is_sorted_by(|a, b| a < b) && !self.archetype_of.contains_key(components);
        let archetype = self
            .archetype_for(components, Author::HOST)
            .filter(|_| is_new)
            .ok_or_else(|| invalid("an archetype is there twice"))?;
        while count > 0 {
            let (page, rows) = (self.pages.len() as u32, count.min(PAGE_ROWS));
            let ids: Vec<u64> = read_block(from, rows, 8)?
                .as_chunks()
                .0
                .iter()
                .map(|&id| u64::from_le_bytes(id))
                .collect();
            let before = self.locations.len();
            (0..)
                .zip(&ids)
                .for_each(|(row, &id)| self.locations.set(Entity(id), Location { page, row }));
            if self.locations.len() != before + rows || ids.contains(&0) {
                return Err(invalid("an entity is there twice, or has no id"));
            }
            self.pages.push(Page { archetype, ids: ids.into() });
            self.archetypes[archetype as usize].pages.push(page);
            for &component in components {
                *self.stores[component.index()].write().column_mut(page) =
                    self.read_rows(component, rows, from)?;
            }
            count -= rows;
        }
        Ok(())
    }

    fn read_ledger(&self, outline: LedgerOutline, from: &mut impl Read) -> io::Result<Ledger> {
        let mut ledger = Ledger {
            owner: outline.system,
            watched: self.components_of(&outline.watched)?,
            ..Ledger::default()
        };
        for entry in read_block(from, outline.entries, ENTRY_BYTES)?.chunks_exact(ENTRY_BYTES) {
            let at = self
                .locate(bytemuck::pod_read_unaligned(&entry[..8]))
                .ok_or_else(|| invalid("a ledger names an entity that is not there"))?;
            let [ticks, deferrals] = bytemuck::pod_read_unaligned(&entry[8..16]);
            ledger.arrears.set(at, Arrears { ticks, deferrals });
            ledger.changed.set(Stretch::of_row(at), entry[16] != 0 && !ledger.watched.is_empty());
        }
        Ok(ledger)
    }
}
