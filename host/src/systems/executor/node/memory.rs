//! The memory that a system holds, in its instances and in the host.

use std::sync::Arc;

use super::{Inner, Node, setup::exclusive};
use crate::{
    data::world::World,
    systems::{
        api::{Failure, FaultKind},
        executor::Environment,
    },
};

/// Every so many ticks, a system's memory is measured and its buffers are held against its recent runs.
const REVIEW_TICKS: u64 = 128;
/// Smaller buffers are not worth freeing.
const SMALL_BYTES: u64 = 256 << 10;
/// A run fills at most about eight bytes of buffer for each unit of the host's fuel. With this many
/// times that, the buffers are left over from a peak.
const SPARE_BYTES_PER_FUEL: u64 = 32;

/// A system's parts of its plugin's gauges.
#[derive(Default)]
pub(super) struct Memory {
    needed: u64,
    buffers: u64,
    /// The most of the host's fuel in any run since the last review.
    peak_fuel: u64,
}

impl Inner {
    fn measure_needs(&mut self, world: &World) {
        let mut bytes = self.instances.memory();
        if self.run.system.query.is_some() {
            bytes += (self.selector.bytes()
                + self.run.selection.bytes()
                + world.ledger(self.index).bytes()) as u64;
        }
        self.account.needed_bytes.set(&mut self.memory.needed, bytes);
    }

    fn measure_buffers(&mut self) {
        let events: usize = self.run.event_batches.iter().map(|it| it.rows.capacity()).sum();
        self.account
            .buffer_bytes
            .set(&mut self.memory.buffers, (events + self.transaction.bytes()) as u64);
    }

    /// Fails a limited plugin's run that has taken it past its total. Its instances are held to that
    /// as they grow, and the host's part only here.
    pub(super) fn check_memory(&mut self, world: &World) -> Result<(), Failure> {
        let before = self.memory.needed;
        self.measure_needs(world);
        let searches =
            || self.run.system.searches.iter().any(|it| self.account.indexes.contains(it));
        let limit = self.account.memory_limit();
        // Memory that is lent for a cache is given back anyway.
        if (self.memory.needed > before || searches())
            && self.account.needed_memory(world) > limit
            && !self.instances.are_over_memory_limit()
        {
            let what = format_args!(
                "its plugin's instances, searches and queries took more than {} MiB between them",
                limit >> 20
            );
            return Err(Failure::over_total(FaultKind::Memory, what, "memory_mb_per_plugin"));
        }
        Ok(())
    }

    /// Frees what the host holds for a limited system that has run out of memory.
    pub(super) fn free_needs(&mut self, world: &mut World, environment: &Environment) {
        let run = exclusive(&mut self.run);
        environment
            .background
            .free((std::mem::take(&mut self.selector), std::mem::take(&mut run.selection)));
        for &index in run.system.searches.iter().filter(|it| self.account.indexes.contains(it)) {
            environment.background.free(world.clear_index(index));
        }
    }

    fn free_buffers(&mut self, environment: &Environment) {
        self.transaction.free(&environment.background);
        for batch in &mut exclusive(&mut self.run).event_batches {
            batch.rows = Arc::default();
        }
        self.measure_buffers();
    }

    /// Follows a turn, in which the host's work for the system took `host_fuel`.
    #[inline]
    pub(super) fn settle_memory(
        &mut self,
        world: &World,
        environment: &Environment,
        tick: u64,
        host_fuel: u64,
    ) {
        self.memory.peak_fuel = self.memory.peak_fuel.max(host_fuel);
        let is_review = (tick + self.index as u64).is_multiple_of(REVIEW_TICKS);
        if is_review || (self.turn.began && self.limiter.is_limited()) {
            self.measure_needs(world);
            self.measure_buffers();
        }
        if is_review {
            let enough =
                std::mem::take(&mut self.memory.peak_fuel).saturating_mul(SPARE_BYTES_PER_FUEL);
            if self.memory.buffers > enough.max(SMALL_BYTES) {
                self.free_buffers(environment);
            }
        }
    }
}

/// Between ticks.
impl Node {
    pub(in crate::systems::executor) fn measure_memory(&self, world: &World) {
        let inner = &mut *self.inner.lock();
        inner.measure_needs(world);
        inner.measure_buffers();
    }

    pub(in crate::systems::executor) fn free_buffers(&self, environment: &Environment) {
        self.inner.lock().free_buffers(environment);
    }
}
