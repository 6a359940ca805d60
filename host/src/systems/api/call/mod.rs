//! Everything that a running system can ask of the host.
//!
//! Each method checks its port, its lengths and its quota, since a guest chooses the arguments.
//! After any error the call's output is in no known state, and the run must be discarded.

mod cache;
mod commands;
mod data;
mod difference;
mod events;
mod index;
mod logging;
mod outside;
mod sets;
mod space;
mod timers;

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

pub(super) use cache::OwnCommit;
pub(crate) use cache::{CacheStates, FetchKind, Fetched};
pub(crate) use events::Removals;
pub(crate) use index::KeyRange;
pub(super) use logging::LogGate;
pub(crate) use logging::Severity;
pub(crate) use outside::Request;
pub(crate) use space::Neighbourhoods;

use super::{
    Failure, FaultKind, Mail, Moment, Quota, Run, System, Usage, VisibleAssets, quota::Meter,
    selection::BatchPlan, system::BoundPort,
};
use crate::{
    config::Rules,
    data::{
        schema::derived::REMOVAL_BYTES,
        world::{Buffer, Commands, EventRows, Ids, World, Writes},
    },
    util::bytes::capacity_bytes,
};

/// What a system is called for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum EntryPoint {
    /// To do a batch.
    #[default]
    Run,
    /// To say whether it wants this run: 0 or 1.
    ShouldRun,
    /// To say how many chunks its pipeline has in this run.
    CountChunks,
}

/// What some batches in a row have produced, held until the run commits.
#[derive(Default)]
pub(crate) struct Output {
    pub writes: Writes,
    pub commands: Commands,
    /// One for each of the system's `emits`.
    pub events: Vec<EventRows>,
    /// A bit for each of the system's `consumes` that is a hook, and has revised its events.
    pub revised: u128,
    pub mail: Vec<Mail>,
    pub spawned: u64,
    /// The size of the rows that it spawns or inserts.
    pub added_bytes: u64,
    pub most_spawned_by_a_batch: u32,
}

impl Output {
    pub(crate) fn new(system: &System) -> Self {
        Self {
            events: system.emits.iter().map(|_| EventRows::default()).collect(),
            ..Self::default()
        }
    }

    /// The memory that it keeps from one run to the next.
    pub(crate) fn bytes(&self) -> usize {
        let events: usize = self.events.iter().map(|it| it.bytes.capacity()).sum();
        self.writes.bytes() + self.commands.bytes() + events + capacity_bytes(&self.mail)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.writes.is_empty()
            && self.revised == 0
            && self.mail.is_empty()
            && self.commands.is_empty()
            && self.events.iter().all(|events| events.count == 0)
    }
}

/// Where a call has got to. It is kept out of [`Call`], which is moved several times a batch.
#[derive(Default)]
struct Cursor {
    entry: EntryPoint,
    batch: usize,
    spawned: u32,
    /// A bit for each port whose column this batch has written.
    written: u128,
    cpu_mark: Option<Duration>,
    /// Whether its batches have had their turn, and are only run again to compare.
    is_rerun: bool,
}

/// A worker's buffers for what it hands to systems.
#[derive(Default)]
pub(crate) struct Scratch {
    cursor: Cursor,
    buffers: Buffers,
    found: Buffer,
    ids: Ids,
    space: space::SpaceScratch,
    own_keys: index::OwnKeys,
    /// Aligned for any field, for a native system's writable column.
    pub(super) words: Vec<u64>,
}

impl Scratch {
    pub(crate) fn bytes(&self) -> usize {
        let buffers: usize = self.buffers.0.iter().map(|it| it.capacity()).sum();
        buffers + self.found.capacity() + capacity_bytes(&self.ids) + self.space.bytes()
    }
}

#[derive(Default)]
struct Buffers(Vec<Buffer>);

impl Buffers {
    /// Fills a buffer that nobody holds any more, and shares it.
    fn fill(&mut self, fill: impl FnOnce(&mut Vec<u8>)) -> Buffer {
        /// A native system may keep what it is given. Such buffers are left to it.
        const MAX_BUFFERS: usize = 32;
        let free = self.0.iter().position(|buffer| Arc::strong_count(buffer) == 1);
        let index = free.unwrap_or_else(|| {
            self.0.truncate(MAX_BUFFERS - 1);
            self.0.push(Buffer::default());
            self.0.len() - 1
        });
        let bytes = Arc::make_mut(&mut self.0[index]);
        bytes.clear();
        fill(bytes);
        self.0[index].clone()
    }
}

/// One batch's access to the host. It owns all that it needs, so that it can move into a wasm store.
pub(crate) struct Call {
    world: Arc<World>,
    run: Arc<Run>,
    output: Box<Output>,
    pub(super) scratch: Box<Scratch>,
}

impl Call {
    pub(crate) fn new(
        world: Arc<World>,
        run: Arc<Run>,
        mut output: Box<Output>,
        mut scratch: Box<Scratch>,
    ) -> Self {
        output.revised = 0;
        output.spawned = 0;
        output.added_bytes = 0;
        output.most_spawned_by_a_batch = 0;
        scratch.cursor = Cursor::default();
        Self { world, run, output, scratch }
    }

    pub(crate) fn entry(&self) -> EntryPoint {
        self.scratch.cursor.entry
    }

    pub(crate) fn set_entry(&mut self, entry: EntryPoint) {
        self.scratch.cursor.entry = entry;
    }

    /// Keeps it from logging a second time.
    pub(crate) fn mark_as_rerun(&mut self) {
        self.scratch.cursor.is_rerun = true;
    }

    /// The thread's processor time when the clock last interrupted one of these batches.
    pub(crate) fn cpu_mark(&mut self) -> &mut Option<Duration> {
        &mut self.scratch.cursor.cpu_mark
    }

    pub(crate) fn begin_batch(&mut self, batch: usize) {
        self.scratch.cursor.batch = batch;
        self.scratch.cursor.spawned = 0;
        self.scratch.cursor.written = 0;
        if self.run.system.flags.checkerboard {
            self.output.writes.begin_isolated_batch();
            self.scratch.space.writable_cells.clear();
        }
    }

    pub(crate) fn follows_a_failed_batch(&self) -> bool {
        self.run.first_failed_batch.load(Relaxed) < self.scratch.cursor.batch
    }

    pub(crate) fn finish(mut self) -> (Box<Output>, Box<Scratch>) {
        self.scratch.own_keys.clear();
        (self.output, self.scratch)
    }

    pub(crate) fn run(&self) -> &Run {
        &self.run
    }

    pub(crate) fn quota(&self) -> &Quota {
        self.run.quota()
    }

    pub(crate) fn moment(&self) -> &Moment {
        &self.run.moment
    }

    fn batch(&self) -> &BatchPlan {
        &self.run.selection.batches[self.scratch.cursor.batch]
    }

    pub(crate) fn rows(&self) -> usize {
        self.batch().rows
    }

    /// Seconds that the batch's entities are owed.
    pub(crate) fn dt(&self) -> f64 {
        self.run.moment.fixed_dt * f64::from(self.batch().owed)
    }

    /// The batch's chunk of a pipeline, and the number of chunks. Any other system has one.
    pub(crate) fn chunk(&self) -> (u32, u32) {
        (self.batch().slice, self.run.selection.slices.max(1))
    }

    pub(crate) fn random_seed(&self) -> u64 {
        let system = &self.run.system;
        let parts = [
            self.run.moment.seed,
            system.name_hash,
            self.run.moment.tick,
            self.scratch.cursor.batch as u64 | (self.entry() as u64) << 32,
        ];
        parts.into_iter().fold(0, |seed, part| split_mix(seed ^ part))
    }

    pub(crate) fn charge_fuel(&self, fuel: u64) -> Result<(), Failure> {
        self.run.charge(Meter::Fuel, fuel)
    }

    pub(crate) fn charge_bytes(&self, bytes: u64) -> Result<(), Failure> {
        self.run.charge(Meter::Bytes, bytes)
    }

    pub(crate) fn charge_time(&self, time: Duration) -> Result<(), Failure> {
        self.run.charge(Meter::Nanos, time.as_nanos() as u64)
    }

    pub(crate) fn assets(&self) -> VisibleAssets<'_> {
        self.run.system.visible_assets()
    }

    /// The same as files, which the first release did not give.
    pub(crate) fn files(&self) -> Option<VisibleAssets<'_>> {
        (self.run.system.config.rules == Rules::Present).then(|| self.assets())
    }

    pub(crate) fn read_asset(
        &mut self,
        name: &str,
        offset: u64,
        length: u32,
    ) -> Result<Option<Buffer>, Failure> {
        let Some(asset) = self.run.system.visible_assets().get(name) else { return Ok(None) };
        let rest =
            usize::try_from(offset).ok().and_then(|offset| asset.get(offset..)).unwrap_or_default();
        let part = &rest[..rest.len().min(length as usize)];
        self.run.charge(Meter::Bytes, part.len() as u64)?;
        Ok(Some(self.scratch.buffers.fill(|out| out.extend_from_slice(part))))
    }

    /// Bytes of one row through a port, so that a native system's types can be checked.
    pub(super) fn view_bytes(&self, port: u32) -> Option<usize> {
        let bound = self.run.system.ports.get(port as usize)?;
        Some(match bound.usage {
            Usage::Settings => self.run.system.settings[bound.slot].len(),
            Usage::Removed { .. } => bound.shape.view_bytes() - REMOVAL_BYTES,
            Usage::Timer => bound.projection().view_bytes,
            _ => bound.shape.view_bytes(),
        })
    }
}

impl Run {
    /// The port, if it was declared for this `action`.
    #[inline]
    fn port(
        &self,
        port: u32,
        action: &str,
        allows: impl Fn(Usage) -> bool,
    ) -> Result<&BoundPort, Failure> {
        match self.system.ports.get(port as usize) {
            Some(bound) if allows(bound.usage) => Ok(bound),
            bound => Err(undeclared(port, action, bound)),
        }
    }

    /// Charges for `count` items of `bytes_each`, before any memory is taken for them.
    fn charge_items(&self, meter: Meter, count: usize, bytes_each: usize) -> Result<(), Failure> {
        self.charge(meter, count as u64)?;
        self.charge(Meter::Bytes, count as u64 * bytes_each as u64)
    }
}

/// The output of SplitMix64 from this state.
pub(crate) fn split_mix(state: u64) -> u64 {
    let bits = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

#[cold]
fn undeclared(port: u32, action: &str, bound: Option<&BoundPort>) -> Failure {
    let name = bound.and_then(|bound| bound.shape.parts.first()).map(|part| &part.projection.name);
    let through =
        name.map_or_else(|| format!("port {port}"), |name| format!("its port for `{name}`"));
    let message = format!(
        "it tried to {action} through {through}, which it did not declare; declare that access"
    );
    Failure::of(FaultKind::Access, message)
}

fn check_length(bound: &BoundPort, count: usize, rows: &[u8]) -> Result<(), Failure> {
    let expected = count as u64 * bound.shape.view_bytes() as u64;
    if rows.len() as u64 == expected {
        return Ok(());
    }
    let names: Vec<&str> = bound.shape.parts.iter().map(|it| it.projection.name.as_str()).collect();
    let (given, names) = (rows.len(), names.join("`, `"));
    Err(invalid(format!("it passed {given} bytes, but {count} rows of `{names}` take {expected}")))
}

fn invalid(why: String) -> Failure {
    Failure::of(FaultKind::Data, why)
}
