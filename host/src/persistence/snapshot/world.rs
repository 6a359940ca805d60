//! A world as a snapshot holds it: a header, and then blocks of rows.
//!
//! These types are the format. Add fields with `#[serde(default)]`, and change or remove none.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Read},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{
    blocks::{Block, BlockKey, Blocks},
    characters::SavedCharacters,
};
use crate::{
    data::{
        schema::{
            Catalog, DataId, DataKind, Entity, FieldType, HookFallback, HookPolicy, Layout,
            Projection, StoredField,
        },
        world::{
            Accounting, EventQueue, EventRows, FrozenWorld, Ledger, Location, MAX_PAGES, NewPage,
            OwedTime, PAGE_ROWS, QueueCursor, RowRange, WorldState,
        },
    },
    util::text::printable,
};

/// An entity, ticks owed, deferrals, and 1 if it has changed.
const LEDGER_ENTRY_BYTES: usize = 17;

#[derive(Deserialize, Serialize)]
pub(super) struct WorldHeader {
    /// In id order.
    names: Vec<SavedLayout>,
    /// One for each name that is an event.
    queues: Vec<SavedQueue>,
    /// The ids of each one's components, and how many entities it has.
    archetypes: Vec<(Vec<u32>, usize)>,
    ledgers: Vec<SavedLedger>,
    #[serde(rename = "tenancy")]
    accounting: SavedAccounting,
    may_have_orphans: bool,
    #[serde(default)]
    pub characters: SavedCharacters,
}

#[derive(Deserialize, Serialize)]
struct SavedLayout {
    kind: DataKind,
    name: String,
    /// A pruned name is there only to keep the ids of later ones as they are.
    pruned: bool,
    /// Name, type and offset.
    fields: Vec<(String, String, usize)>,
    #[serde(with = "serde_bytes")]
    defaults: Vec<u8>,
    aliases: BTreeMap<String, String>,
    /// The indexed fields, each with whether it is unique.
    #[serde(default)]
    indexes: BTreeMap<String, bool>,
    /// The fallback, and the ticks of waiting before it.
    #[serde(default)]
    hooks: Option<(HookFallback, u32)>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    persists: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    durable: bool,
}

#[derive(Deserialize, Serialize)]
struct SavedQueue {
    /// The number of the first event that waits.
    first: u64,
    count: usize,
    /// Each one's name, its cursor, and whether overflow waits for it.
    consumers: Vec<(Arc<str>, u64, bool)>,
    /// For a durable event, the number of the first that waits for a save.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    held_from: Option<u64>,
}

#[derive(Deserialize, Serialize)]
struct SavedLedger {
    system: Arc<str>,
    watched: Vec<u32>,
    /// How many entities it has anything outstanding with.
    entries: usize,
}

#[derive(Deserialize, Serialize)]
struct SavedAccounting {
    lanes: Vec<Arc<str>>,
    archetypes: BTreeMap<String, usize>,
}

impl WorldHeader {
    pub(super) fn of(
        WorldState { rows, ledgers, accounting, may_have_orphans }: &WorldState,
        ledger_entries: &[Vec<u8>],
        characters: SavedCharacters,
    ) -> Self {
        let catalog = rows.catalog();
        let name = |(data, layout): (DataId, &Layout)| SavedLayout {
            kind: layout.kind,
            name: layout.name.clone(),
            pruned: catalog.id(&layout.name) != Some(data),
            fields: layout
                .fields
                .iter()
                .map(|it| (it.name.clone(), it.ty.to_string(), it.offset))
                .collect(),
            defaults: layout.defaults.clone(),
            aliases: layout.aliases.clone(),
            indexes: layout.indexes.clone(),
            hooks: layout.hooks.map(|it| (it.fallback, it.wait_ticks)),
            persists: layout.persists,
            durable: layout.is_durable,
        };
        let queue = |queue: &EventQueue| SavedQueue {
            first: queue.end() - queue.waiting() as u64,
            count: queue.waiting(),
            consumers: queue.cursors().map(|it| (it.consumer, it.next, it.holds)).collect(),
            held_from: queue.gate(),
        };
        let numbers = |components: &[DataId]| components.iter().map(|it| it.0).collect();
        let ledger = |(ledger, entries): (&Ledger, &Vec<u8>)| SavedLedger {
            system: ledger.owner.clone(),
            watched: numbers(&ledger.watched),
            entries: entries.len() / LEDGER_ENTRY_BYTES,
        };
        let entities = |pages: &[u32]| pages.iter().map(|&page| rows.ids(page).len()).sum();
        let events = catalog.all().filter(|(_, layout)| layout.kind == DataKind::Event);
        let Accounting { lanes, archetypes } = accounting.clone();
        Self {
            names: catalog.all().map(name).collect(),
            queues: events.map(|(event, _)| queue(rows.queue(event))).collect(),
            archetypes: rows
                .archetypes()
                .iter()
                .map(|it| (numbers(&it.components), entities(&it.pages)))
                .collect(),
            ledgers: ledgers.iter().zip(ledger_entries).map(ledger).collect(),
            accounting: SavedAccounting { lanes, archetypes },
            may_have_orphans: *may_have_orphans,
            characters,
        }
    }
}

/// The entry of each entity that the ledger's system has anything outstanding with.
pub(super) fn ledger_entries(world: &FrozenWorld, ledger: &Ledger) -> Vec<u8> {
    let mut entries = Vec::new();
    if !ledger.owed_time.is_used() && ledger.watched.is_empty() {
        return entries;
    }
    for (entity, at) in world.rows() {
        let (owed, has_changed) = (ledger.owed_time.get(at), ledger.changed.get(at));
        if has_changed || owed != OwedTime::default() {
            entries.extend(entity.0.to_le_bytes());
            entries.extend(owed.ticks.to_le_bytes());
            entries.extend(owed.deferrals.to_le_bytes());
            entries.push(has_changed.into());
        }
    }
    entries
}

/// Adds the resources, the waiting events and the pages.
pub(super) fn add_rows(world: &FrozenWorld, blocks: &mut Blocks) {
    let column =
        |data, page| Block::Bytes(world.columns(data).page(page).cloned().unwrap_or_default());
    for (data, layout) in world.catalog().all() {
        let key = |minor| BlockKey::new(BlockKey::NAMES, data.0.into(), minor);
        if layout.kind == DataKind::Resource {
            blocks.push(key(0), column(data, Location::RESOURCE.page));
        } else if layout.kind == DataKind::Event && world.queue(data).waiting() > 0 {
            blocks.push(key(1), Vec::from_iter(world.queue(data).waiting_rows()).concat().into());
        }
    }
    for (number, archetype) in (0u64..).zip(world.archetypes()) {
        for (rank, &page) in (0u64..).zip(&archetype.pages) {
            let key = |minor| BlockKey::new(BlockKey::PAGES, number << 32 | rank, minor);
            blocks.push(key(0), Block::Ids(world.shared_ids(page).clone()));
            for (place, &component) in archetype.components.iter().enumerate() {
                blocks.push(key(place + 1), column(component, page));
            }
        }
    }
}

/// Reads the rows that follow a header. It trusts nothing in either.
pub(super) fn read(header: WorldHeader, from: &mut impl Read) -> io::Result<WorldState> {
    let catalog = Arc::new(read_catalog(header.names)?);
    let mut world = FrozenWorld::empty(catalog.clone());
    let mut queues = header.queues.into_iter();
    for (data, layout) in catalog.all() {
        if layout.kind == DataKind::Resource {
            world.set_resource(data, read_rows(layout, 1, from)?);
        } else if layout.kind == DataKind::Event {
            let queue = queues.next().ok_or_else(|| invalid("a queue is missing"))?;
            world.set_queue(data, read_queue(queue, layout, from)?);
        }
    }

    let mut seen = BTreeSet::new();
    for (numbers, entities) in header.archetypes {
        let components = components_of(&catalog, &numbers)?;
        if !numbers.is_sorted_by(|a, b| a < b) || !seen.insert(numbers) {
            return Err(invalid("an archetype is there twice"));
        }
        let pages = read_pages(&catalog, &components, entities, from)?;
        world.add_archetype(components.into(), pages);
    }
    if world.pages().count() > MAX_PAGES {
        return Err(invalid("it has more pages than a world can hold"));
    }
    let entities = world.located_entities();
    let has_none = entities.first().is_some_and(|&(entity, _)| entity == Entity::NONE);
    if has_none || !entities.is_sorted_by(|a, b| a.0 < b.0) {
        return Err(invalid("an entity is there twice, or has no id"));
    }

    let mut ledgers = Vec::new();
    for ledger in header.ledgers {
        ledgers.push(read_ledger(ledger, &catalog, &entities, from)?);
    }
    let SavedAccounting { lanes, archetypes } = header.accounting;
    let accounting = Accounting { lanes, archetypes };
    Ok(WorldState { rows: world, ledgers, accounting, may_have_orphans: header.may_have_orphans })
}

/// Whether the world gave out the lanes of these next ids, once each, and has no entity at or past one.
pub(super) fn accepts_lanes(
    world: &WorldState,
    mut next_ids: impl Iterator<Item = Entity>,
) -> bool {
    let mut last_ids = vec![Some(Entity::NONE); world.accounting.lanes.len()];
    for (entity, _) in world.rows.rows() {
        let Some(lane) = entity.lane() else { continue };
        let Some(last) = last_ids.get_mut(lane) else { return false };
        *last = (*last).max(Some(entity));
    }
    next_ids.all(|next| {
        next.lane().and_then(|lane| last_ids.get_mut(lane)?.take()).is_some_and(|last| last < next)
    })
}

pub(super) fn invalid(why: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.into())
}

fn read_catalog(names: Vec<SavedLayout>) -> io::Result<Catalog> {
    let mut catalog = Catalog::default();
    for saved in names {
        let (shown, is_pruned) = (printable(&saved.name, 200).into_owned(), saved.pruned);
        let layout = read_layout(saved).map_err(|why| invalid(format!("`{shown}`: {why}")))?;
        if !catalog.push(layout, is_pruned) {
            return Err(invalid(format!("`{shown}` is there twice")));
        }
    }
    Ok(catalog)
}

fn read_layout(saved: SavedLayout) -> Result<Layout, String> {
    let SavedLayout {
        kind,
        name,
        pruned,
        fields: saved_fields,
        defaults,
        aliases,
        indexes,
        hooks,
        persists,
        durable,
    } = saved;
    let hooks = hooks.map(|(fallback, wait_ticks)| HookPolicy { fallback, wait_ticks });
    let mut fields = Vec::new();
    for (name, ty, offset) in saved_fields {
        fields.push(StoredField { name, ty: FieldType::parse_stored(&ty)?, offset });
    }
    Layout { kind, name, fields, defaults, aliases, indexes, hooks, persists, is_durable: durable }
        .checked(pruned)
}

fn components_of(catalog: &Catalog, numbers: &[u32]) -> io::Result<Vec<DataId>> {
    let is_component = |&number: &u32| {
        // A timer has a row of its event.
        let layout = catalog.layouts().get(number as usize);
        layout.is_some_and(|it| matches!(it.kind, DataKind::Component | DataKind::Event))
    };
    if !numbers.iter().all(is_component) {
        return Err(invalid("it refers to a component that it does not describe"));
    }
    Ok(numbers.iter().copied().map(DataId).collect())
}

/// Reads `count` items of `each` bytes. Memory is taken only for bytes that are really there.
pub(super) fn read_block(count: usize, each: usize, from: &mut impl Read) -> io::Result<Vec<u8>> {
    let (length, mut block) = (count.saturating_mul(each), Vec::new());
    block.reserve_exact(length.min(1 << 20));
    from.take(length as u64).read_to_end(&mut block)?;
    if block.len() == length { Ok(block) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// Reads rows, and makes them canonical or refuses them.
fn read_rows(layout: &Layout, count: usize, from: &mut impl Read) -> io::Result<Vec<u8>> {
    let block = read_block(count, layout.row_bytes(), from)?;
    let mut rows = Vec::with_capacity(block.len());
    Projection::new(&layout.as_view(), layout)
        .append_new(count, &block, &mut rows)
        .map_err(invalid)?;
    Ok(rows)
}

fn read_queue(saved: SavedQueue, layout: &Layout, from: &mut impl Read) -> io::Result<EventQueue> {
    let SavedQueue { first, count, consumers, held_from } = saved;
    let rows = EventRows::new(count, read_rows(layout, count, from)?);
    let end = first.saturating_add(count as u64);
    let cursors: Vec<_> = consumers
        .into_iter()
        .map(|(consumer, next, holds)| QueueCursor { consumer, next, holds })
        .collect();
    if end >= 1 << 62 || cursors.iter().any(|cursor| cursor.next > end) || held_from > Some(end) {
        return Err(invalid("a cursor is outside its queue"));
    }
    let mut queue = EventQueue::restored(layout, first, rows, cursors);
    queue.set_gate(held_from.filter(|_| layout.is_durable));
    queue.set_durable(layout.is_durable);
    Ok(queue)
}

fn read_pages(
    catalog: &Catalog,
    components: &[DataId],
    mut entities: usize,
    from: &mut impl Read,
) -> io::Result<Vec<NewPage>> {
    let mut pages = Vec::new();
    while entities > 0 {
        let count = entities.min(PAGE_ROWS);
        let ids = read_block(count, size_of::<Entity>(), from)?;
        let ids = ids.as_chunks().0.iter().map(|&id| u64::from_le_bytes(id)).collect();
        let columns = components.iter().map(|&it| read_rows(catalog.layout(it), count, from));
        pages.push(NewPage { ids, columns: columns.collect::<io::Result<_>>()? });
        entities -= count;
    }
    Ok(pages)
}

/// `entities` are in id order.
fn read_ledger(
    saved: SavedLedger,
    catalog: &Catalog,
    entities: &[(Entity, Location)],
    from: &mut impl Read,
) -> io::Result<Ledger> {
    let watched = components_of(catalog, &saved.watched)?;
    let mut ledger = Ledger { owner: saved.system, watched, ..Ledger::default() };
    for entry in
        read_block(saved.entries, LEDGER_ENTRY_BYTES, from)?.chunks_exact(LEDGER_ENTRY_BYTES)
    {
        let entity: Entity = bytemuck::pod_read_unaligned(&entry[..8]);
        let found = entities.binary_search_by_key(&entity, |&(entity, _)| entity);
        let (_, at) =
            entities[found.map_err(|_| invalid("a ledger names an entity that is not there"))?];
        let [ticks, deferrals] = bytemuck::pod_read_unaligned(&entry[8..16]);
        ledger.owed_time.set(at, OwedTime { ticks, deferrals });
        ledger.changed.set(RowRange::of_row(at), entry[16] != 0 && !ledger.watched.is_empty());
    }
    Ok(ledger)
}
