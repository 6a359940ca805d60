//! The host's side of a guest's cache of look-ups.
//!
//! No call to the host is quick enough to make for each entity, so a guest keeps blocks of rows by
//! id in its own memory. The host decides when a block is worth its copy, and when the blocks are
//! stale. A guest is charged for the look-ups that it makes, whether or not they were cached.

use foldhash::HashSet;

use super::{
    Call,
    data::{columns, reader},
};
use crate::{
    data::{
        schema::{DataId, Entity},
        world::{Buffer, CACHE_BLOCK_IDS, Columns, Generation, World},
    },
    systems::api::{Failure, Mode, Run, System, Usage, quota::Meter, system::BoundPort},
};

/// Copying this many bytes into a guest takes about as long as fetching one row.
const BYTES_PER_FETCH: usize = 1536;
/// An instance that fetches fewer rows than this in a tick has too little to gain from any block.
const MIN_FETCHES: u32 = 32;
/// The most blocks whose use is followed for one port. A guest that touches more gets no others.
const MAX_BLOCKS: usize = 1 << 14;

/// One state of one component.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Version {
    generation: Generation,
    data: DataId,
    number: u64,
}

impl Version {
    fn new(world: &World, bound: &BoundPort, columns: &Columns) -> Self {
        Self { generation: world.generation(), data: bound.data(), number: columns.version() }
    }
}

/// The last commit that wrote through a port. The guest made those writes to its blocks too, so they
/// do not make them stale.
pub(in crate::systems::api) struct OwnCommit {
    port: u32,
    before: Option<Version>,
    /// The versions that it went from and to.
    change: Option<[Version; 2]>,
}

impl OwnCommit {
    pub(in crate::systems::api) fn all_of(system: &System) -> Vec<Self> {
        let writers =
            (0..).zip(&system.ports).filter(|(_, it)| it.usage == Usage::Lookup(Mode::Write));
        writers.map(|(port, _)| Self { port, before: None, change: None }).collect()
    }
}

impl Run {
    /// Calls `commit`, which lands the run's writes, and notes what that did to the data's versions.
    pub(crate) fn track_commit(&self, world: &World, commit: impl FnOnce()) {
        let mut commits = self.own_commits.lock();
        let version = |port: u32| {
            let bound = &self.system.ports[port as usize];
            Version::new(world, bound, &world.columns(bound.data()))
        };
        for own in commits.iter_mut() {
            own.before = Some(version(own.port));
        }
        commit();
        for own in commits.iter_mut() {
            let after = version(own.port);
            if let Some(before) = own.before.filter(|&before| before != after) {
                own.change = Some([before, after]);
            }
        }
    }

    fn is_own_commit(&self, port: u32, change: [Version; 2]) -> bool {
        self.own_commits.lock().iter().any(|own| own.port == port && own.change == Some(change))
    }
}

/// How one instance has used one port since the data last changed.
#[derive(Default)]
struct CacheState {
    version: Option<Version>,
    fetches: usize,
    /// As the guest has reported them, from its blocks or not.
    reads: usize,
    /// The blocks that those fell in, each by its ids divided by [`CACHE_BLOCK_IDS`].
    blocks: HashSet<u64>,
    /// Whether the look-ups before that change were dense, as the next ones then likely are.
    was_dense: bool,
    has_blocks: bool,
    /// The last tick in which it fetched, and how often.
    recent_fetches: (u64, u32),
}

impl CacheState {
    /// Whether copying each block that was touched takes less time than fetching each row did.
    fn is_dense(&self, bound: &BoundPort) -> bool {
        let (blocks, lookups) = (self.blocks.len(), self.fetches.max(self.reads));
        (1..MAX_BLOCKS).contains(&blocks) && lookups / blocks > block_bytes(bound) / BYTES_PER_FETCH
    }

    /// Notes a fetch, and says whether the entity's whole block is worth copying.
    fn note_fetch(&mut self, bound: &BoundPort, entity: Entity, tick: u64) -> bool {
        if self.blocks.len() == MAX_BLOCKS {
            return false;
        }
        self.blocks.insert(entity.0 / CACHE_BLOCK_IDS as u64);
        self.fetches += 1;
        let (last_tick, count) = self.recent_fetches;
        self.recent_fetches = (tick, if last_tick == tick { count.saturating_add(1) } else { 1 });
        self.was_dense
            || (self.has_blocks || self.recent_fetches.1 >= MIN_FETCHES) && self.is_dense(bound)
    }

    fn update(&mut self, run: &Run, port: u32, now: Version) {
        let Some(old) = self.version.replace(now) else { return };
        if old != now && !run.is_own_commit(port, [old, now]) {
            self.was_dense = self.has_blocks && self.is_dense(&run.system.ports[port as usize]);
            (self.fetches, self.reads) = (0, 0);
            self.blocks.clear();
            self.has_blocks = false;
        }
    }
}

/// The most that a block takes.
fn block_bytes(bound: &BoundPort) -> usize {
    CACHE_BLOCK_IDS * (size_of::<u16>() + bound.shape.view_bytes())
}

/// What the host knows of one instance's caches.
#[derive(Default)]
pub(crate) struct CacheStates {
    by_port: Vec<CacheState>,
}

impl CacheStates {
    fn of(&mut self, port: u32) -> &mut CacheState {
        if self.by_port.len() <= port as usize {
            self.by_port.resize_with(port as usize + 1, CacheState::default);
        }
        &mut self.by_port[port as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FetchKind {
    Missing,
    Row,
    /// As `Reader::cache_block` lays it out.
    Block,
}

pub(crate) struct Fetched {
    pub kind: FetchKind,
    pub bytes: Buffer,
}

impl Call {
    /// One entity's row, or the whole block that it is in if that pays and fits in `room` bytes.
    pub(crate) fn fetch(
        &mut self,
        states: &mut CacheStates,
        port: u32,
        entity: Entity,
        room: u64,
    ) -> Result<Fetched, Failure> {
        let bound = self.run.lookup_port(port)?;
        let (world, columns) = (&*self.world, columns(&self.world, bound));
        let state = states.of(port);
        state.update(&self.run, port, Version::new(world, bound, &columns));
        let pays = state.note_fetch(bound, entity, self.run.moment.tick);
        // Another port's writes would not reach the blocks, and a checkerboard's are checked one by one.
        let can_cache =
            !(bound.is_aliased || bound.sees_own_writes && self.run.system.flags.checkerboard);

        let reader = reader(world, bound, &columns, &mut self.output.writes);
        if pays && can_cache && block_bytes(bound) as u64 <= room {
            state.has_blocks = true;
            let bytes = self.scratch.buffers.fill(|out| reader.cache_block(entity, out));
            return Ok(Fetched { kind: FetchKind::Block, bytes });
        }
        let row = world.locate(entity).and_then(|at| reader.row(at));
        let bytes =
            self.scratch.buffers.fill(|out| reader.projection.read(row.unwrap_or_default(), out));
        Ok(Fetched { kind: if row.is_some() { FetchKind::Row } else { FetchKind::Missing }, bytes })
    }

    /// Whether the blocks that the instance was given through this port still hold.
    pub(crate) fn is_cache_valid(
        &self,
        states: &mut CacheStates,
        port: u32,
    ) -> Result<bool, Failure> {
        let (bound, state) = (self.run.lookup_port(port)?, states.of(port));
        state.update(
            &self.run,
            port,
            Version::new(&self.world, bound, &columns(&self.world, bound)),
        );
        Ok(state.has_blocks)
    }

    /// Charges for reads by id that were served by [`Self::fetch`] or from its blocks.
    pub(crate) fn count_reads(
        &self,
        states: &mut CacheStates,
        port: u32,
        count: u32,
    ) -> Result<(), Failure> {
        let bound = self.run.lookup_port(port)?;
        states.of(port).reads += count as usize;
        self.run.charge_items(Meter::Lookups, count as usize, bound.shape.view_bytes())
    }
}
