//! Finding an entity's row by its id.
//!
//! A system hands out ids in a row, so they are kept in small blocks of neighbours, which a hash
//! table finds. A block is freed with its last entity, and so memory follows the living ones.

use foldhash::HashMap;

use super::{Location, PAGE_ROWS};
use crate::{
    data::schema::Entity,
    util::prefetch::{GROUP, prefetch},
};

/// The ids in a block. It is small, since a lone survivor keeps its whole block.
pub(super) const BLOCK_IDS: usize = 32;
/// The slots that a key may take. Any more collisions go to a map that a guest cannot predict.
const PROBES: usize = 4;
/// The keys in a row whose slots are neighbours, and so mostly share a cache line.
const KEYS_PER_LINE: u64 = 4;
const FIRST_SLOTS: usize = 64;

/// The most pages that a [`PackedLocation`] can tell apart.
pub(crate) const MAX_PAGES: usize = u32::MAX as usize / PAGE_ROWS;

/// A [`Location`] in four bytes, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct PackedLocation(u32);

impl PackedLocation {
    pub(super) const NONE: Self = Self(u32::MAX);

    #[inline]
    fn new(at: Location) -> Self {
        Self(at.page * PAGE_ROWS as u32 + u32::from(at.row))
    }

    /// For none, that is a page which no world has.
    #[inline]
    pub(super) fn page(self) -> u32 {
        self.0 / PAGE_ROWS as u32
    }

    #[inline]
    pub(super) fn get(self) -> Option<Location> {
        let row = (self.0 % PAGE_ROWS as u32) as u16;
        (self != Self::NONE).then_some(Location { page: self.page(), row })
    }
}

pub(super) type Block = [PackedLocation; BLOCK_IDS];

/// The first row of a block whose entities all live, and lie in order in one page.
#[inline]
pub(super) fn contiguous_from(block: &Block) -> Option<Location> {
    let first = block[0].get().filter(|at| usize::from(at.row) + BLOCK_IDS <= PAGE_ROWS)?;
    let strays = (0..).zip(block).fold(0, |strays, (n, it)| strays | (it.0 ^ (block[0].0 + n)));
    (strays == 0).then_some(first)
}

#[derive(Clone, Copy)]
struct Slot {
    /// An id divided by [`BLOCK_IDS`].
    key: u64,
    block: u32,
    living: u32,
}

impl Slot {
    const EMPTY: Self = Self { key: u64::MAX, block: 0, living: 0 };
}

#[derive(Clone)]
pub(super) struct Locations {
    /// A power of two of them, at most a quarter in use.
    slots: Vec<Slot>,
    /// Leaves as many bits of a hash as a slot's index has.
    shift: u32,
    overflow: HashMap<u64, Slot>,
    blocks: Vec<Block>,
    free_blocks: Vec<u32>,
    len: usize,
    by_lane: Vec<u64>,
}

impl Default for Locations {
    fn default() -> Self {
        Self {
            slots: vec![Slot::EMPTY; FIRST_SLOTS],
            shift: u64::BITS - FIRST_SLOTS.ilog2(),
            overflow: HashMap::default(),
            blocks: Vec::new(),
            free_blocks: Vec::new(),
            len: 0,
            by_lane: Vec::new(),
        }
    }
}

/// An id's key, and its place in the block.
#[inline]
fn split(entity: Entity) -> (u64, usize) {
    (entity.0 / BLOCK_IDS as u64, entity.0 as usize % BLOCK_IDS)
}

impl Locations {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// How many living entities each lane has. Lanes past the end have none.
    pub(super) fn by_lane(&self) -> &[u64] {
        &self.by_lane
    }

    /// Fibonacci hashing, under which keys in a row do not collide.
    #[inline]
    fn home(&self, key: u64) -> usize {
        let line = (key / KEYS_PER_LINE).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift;
        (line ^ (key % KEYS_PER_LINE)) as usize
    }

    /// The first of the slots for `key` that holds `wanted`.
    #[inline]
    fn probe(&self, key: u64, wanted: u64) -> Option<usize> {
        let home = self.home(key);
        let mut slots = (0..PROBES).map(|probe| home ^ (probe * KEYS_PER_LINE as usize));
        slots.find(|&index| self.slots[index].key == wanted)
    }

    #[inline]
    fn block_number(&self, key: u64) -> Option<usize> {
        let slot = &self.slots[self.home(key)];
        if slot.key == key { Some(slot.block as usize) } else { self.displaced_block_number(key) }
    }

    #[cold]
    #[inline(never)]
    fn displaced_block_number(&self, key: u64) -> Option<usize> {
        let slot = self.probe(key, key).map(|index| &self.slots[index]);
        Some(slot.or_else(|| self.overflow.get(&key))?.block as usize)
    }

    /// The block that holds this id, if any of its entities lives.
    #[inline]
    pub(super) fn block(&self, entity: Entity) -> Option<&Block> {
        self.blocks.get(self.block_number(split(entity).0)?)
    }

    #[inline]
    pub(super) fn get(&self, entity: Entity) -> Option<Location> {
        self.block(entity)?[split(entity).1].get()
    }

    /// Prefetches where the entity's location is kept, and gives that place.
    #[inline(always)]
    pub(super) fn prefetch(&self, entity: Entity) -> &PackedLocation {
        let place = self.block(entity).map_or(&PackedLocation::NONE, |it| &it[split(entity).1]);
        prefetch(place);
        place
    }

    /// As a function of its own, it keeps the tables' addresses in registers.
    #[inline(never)]
    fn prefetch_group<'a>(&'a self, entities: &[Entity], places: &mut [&'a PackedLocation; GROUP]) {
        for (place, &entity) in places[..entities.len()].iter_mut().zip(entities) {
            *place = self.prefetch(entity);
        }
    }

    /// [`Self::get`] for up to a [`GROUP`] of entities.
    #[inline(always)]
    pub(super) fn get_group(
        &self,
        entities: &[Entity],
    ) -> impl ExactSizeIterator<Item = Option<Location>> {
        let mut places = [&PackedLocation::NONE; GROUP];
        self.prefetch_group(entities, &mut places);
        (0..entities.len()).map(move |n| places[n % GROUP].get())
    }

    /// Notes a living entity's new place.
    #[inline]
    pub(super) fn update(&mut self, entity: Entity, at: Location) {
        let (key, index) = split(entity);
        if let Some(block) = self.block_number(key) {
            self.blocks[block][index] = PackedLocation::new(at);
        }
    }

    #[inline]
    pub(super) fn insert(&mut self, entity: Entity, at: Location) {
        let (key, index) = split(entity);
        let slot = match self.probe(key, key) {
            Some(found) => &mut self.slots[found],
            None => {
                self.add_block_if_missing(key);
                match self.probe(key, key) {
                    Some(found) => &mut self.slots[found],
                    None => self.overflow.get_mut(&key).expect("it was just added"),
                }
            }
        };
        let place = &mut self.blocks[slot.block as usize][index];
        if std::mem::replace(place, PackedLocation::new(at)) != PackedLocation::NONE {
            return;
        }
        slot.living += 1;
        self.len += 1;
        if let Some(lane) = entity.lane() {
            if lane >= self.by_lane.len() {
                self.by_lane.resize(lane + 1, 0);
            }
            self.by_lane[lane] += 1;
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, entity: Entity) -> Option<Location> {
        let (key, index) = split(entity);
        let slot = match self.probe(key, key) {
            Some(found) => &mut self.slots[found],
            None => self.overflow.get_mut(&key)?,
        };
        let place = &mut self.blocks[slot.block as usize][index];
        let at = std::mem::replace(place, PackedLocation::NONE).get()?;
        slot.living -= 1;
        if slot.living == 0 {
            self.free_blocks.push(std::mem::replace(slot, Slot::EMPTY).block);
            self.overflow.remove(&key);
        }
        if let Some(lane) = entity.lane() {
            self.by_lane[lane] -= 1;
        }
        self.len -= 1;
        Some(at)
    }

    fn add_block_if_missing(&mut self, key: u64) {
        if self.overflow.contains_key(&key) {
            return;
        }
        let block = self.free_blocks.pop().unwrap_or_else(|| {
            self.blocks.push([PackedLocation::NONE; BLOCK_IDS]);
            self.blocks.len() as u32 - 1
        });
        if 4 * self.blocks.len() > self.slots.len() {
            let doubled = vec![Slot::EMPTY; 2 * self.slots.len()];
            let old = std::mem::replace(&mut self.slots, doubled);
            self.shift -= 1;
            for slot in old.into_iter().chain(std::mem::take(&mut self.overflow).into_values()) {
                if slot.key != Slot::EMPTY.key {
                    self.place(slot);
                }
            }
        }
        self.place(Slot { key, block, living: 0 });
    }

    fn place(&mut self, slot: Slot) {
        match self.probe(slot.key, Slot::EMPTY.key) {
            Some(index) => self.slots[index] = slot,
            None => _ = self.overflow.insert(slot.key, slot),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(n: u64) -> Location {
        Location { page: (n % 1000) as u32, row: (n % 2000) as u16 }
    }

    #[test]
    fn memory_follows_the_living_however_many_ids_have_been_used() {
        let (mut locations, mut survivors) = (Locations::default(), 0);
        for id in 1..300_000 {
            locations.insert(Entity(id), at(id));
            match id.checked_sub(100) {
                Some(old) if old % 10_000 == 1 => survivors += 1,
                Some(old) => assert_eq!(locations.remove(Entity(old)), (old > 0).then(|| at(old))),
                None => {}
            }
        }
        assert_eq!(locations.len(), 100 + survivors);
        assert!(locations.blocks.len() <= survivors + 100 / BLOCK_IDS + 2);
        assert_eq!(locations.get(Entity(10_001)), Some(at(10_001)));
    }

    #[test]
    fn ids_that_collide_are_all_found_moved_and_removed() {
        let mut locations = Locations::default();
        let collides = |line: &u64| line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54 == 0;
        let ids: Vec<u64> = (1..).filter(collides).take(40).map(|line| line * 128 + 5).collect();
        for &id in &ids {
            locations.insert(Entity(id), at(id));
            locations.insert(Entity(id + 1), at(0));
            locations.update(Entity(id + 1), at(id + 1));
        }
        assert!(!locations.overflow.is_empty());
        for id in ids.iter().flat_map(|&id| [id, id + 1]) {
            assert_eq!(locations.get(Entity(id)), Some(at(id)));
            assert_eq!(locations.remove(Entity(id)), Some(at(id)));
            assert_eq!(locations.get(Entity(id)), None);
        }
        assert_eq!((locations.len(), locations.overflow.len()), (0, 0));
    }
}
