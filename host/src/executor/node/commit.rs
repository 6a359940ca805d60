//! The end of a run: all of it lands, or none.

use super::{Backlog, Node, State};
use crate::{
    executor::{Job, Outcome, pool::Step},
    schema::DataId,
    system::{Failure, FaultKind, Mode},
    world::{Author, Columns, CommandCounts, World},
};

impl State {
    /// Follows a pass.
    pub(super) fn conclude(&mut self, job: &Job) -> Step {
        if self.progress.failure.is_none() {
            self.progress.failure = self.check_population(&job.world).err();
        }
        let rest = self.progress.pass.batches.end..self.run.selection.batches.len();
        if self.progress.failure.is_some() {
            self.discard(job);
        } else if rest.is_empty() {
            self.commit(&job.world);
        } else {
            self.land_first_pass(&job.world);
            self.begin_pass(rest, job);
            return Step::Chunks(self.progress.pass.chunks.len());
        }
        self.checkpoints.iter_mut().for_each(|(_, columns)| columns.clear());
        Step::Done
    }

    /// Lets black cells see red's writes. Nobody else can see them yet, since whoever uses that
    /// data waits for this system, so they can still be taken back.
    fn land_first_pass(&mut self, world: &World) {
        if self.checkpoints.is_empty() {
            let written =
                self.run.system.ports.iter().filter(|port| port.usage.mode() == Some(Mode::Write));
            self.checkpoints.extend(written.map(|port| (port.data().0, Columns::default())));
        }
        self.checkpoints.iter_mut().for_each(|(data, columns)| world.checkpoint(*data, columns));
        self.outputs[..self.progress.chunks]
            .iter_mut()
            .flatten()
            .for_each(|output| world.commit(&mut output.writes, None));
    }

    /// The checkpoints, if a first pass has landed in this run.
    fn live_checkpoints(&self) -> &[(DataId, Columns)] {
        if self.progress.pass.batches.start > 0 { &self.checkpoints } else { &[] }
    }

    fn check_population(&self, world: &World) -> Result<(), Failure> {
        let spawned: u64 =
            self.outputs[..self.progress.chunks].iter().flatten().map(|it| it.spawned).sum();
        let limit = self.run.system.config.limits.entities;
        if spawned > 0 && world.entity_count() as u64 + spawned > limit {
            let what = format_args!("its spawns would take the world past {limit} entities");
            return Err(Failure::over_limit(FaultKind::Quota, what, "entities"));
        }
        Ok(())
    }

    fn commit(&mut self, world: &World) {
        let system = &self.run.system;
        let (mut most_spawned, writer) =
            (0, self.live_checkpoints().is_empty().then_some(self.index));
        for output in self.outputs[..self.progress.chunks].iter_mut().flatten() {
            world.commit(&mut output.writes, writer);
            for (&(event, lane), emitted) in system.emits.iter().zip(&mut output.events) {
                world.queue(event).commit(lane, emitted);
            }
            most_spawned = output.most_spawned_by_a_batch.max(most_spawned);
        }
        self.live_checkpoints()
            .iter()
            .for_each(|(data, before)| world.mark_changes_since(*data, before, self.index));
        for (consumption, lot) in system.consumes.iter().zip(&self.run.lots) {
            world
                .queue(system.ports[consumption.port].data().0)
                .acknowledge(consumption.consumer, lot);
        }
        if let Some(ids) = &mut self.memory.ids {
            ids.advance(most_spawned, self.run.selection.batches.len() as u32);
        }
        if let Some(query) = &system.query {
            self.selector.commit(world, (self.index, query), &self.run.selection);
        }
        let (before, events) =
            (self.memory.backlog, self.run.lots.iter().map(|lot| lot.left).sum());
        // A queue that is full cannot grow, so losing events counts as rising.
        let rising = events > before.events
            || (events > 0 && self.run.lots.iter().any(|lot| lot.dropped > 0));
        self.memory.backlog = Backlog {
            events,
            rising_for: if rising { before.rising_for.saturating_add(1) } else { 0 },
        };
        self.memory.runs += 1;
        self.memory.started = true;
        self.instances.faults_in_a_row = 0;
    }

    /// A trap can leave an instance in any state, so the system gets new ones.
    fn discard(&mut self, job: &Job) {
        self.live_checkpoints().iter().for_each(|(data, before)| job.world.restore(*data, before));
        self.progress.outcome = Outcome::Faulted;
        self.memory.backlog = Backlog::default();
        // Not kept for reuse: a flood may have made them huge.
        job.graph.nursery.retire(std::mem::take(&mut self.outputs));
        self.outputs.resize_with(self.progress.chunks, || None);

        let (system, instances) = (self.run.system.clone(), &mut self.instances);
        let wait = 1u64 << instances.faults_in_a_row.min(32);
        instances.retry_on_tick =
            job.moment.tick + wait.min(system.config.limits.max_backoff_ticks.into());
        instances.faults_in_a_row = instances.faults_in_a_row.saturating_add(1);

        let (spoilt, count) = (
            std::mem::take(&mut instances.runners),
            Node::instance_count(&system, job.graph.workers),
        );
        instances.replacements = Some(job.graph.nursery.make(move || {
            drop(spoilt);
            system.declared.instantiate(count, &system.config.limits)
        }));
    }

    pub(super) fn apply_commands(&mut self, world: &mut World, counts: &mut CommandCounts) {
        let system = &self.run.system;
        let author =
            Author { system: self.index, max_archetypes: system.config.limits.archetypes as usize };
        let shapes = |port: u32| &system.ports[port as usize].shape;
        for output in self.outputs[..self.progress.chunks].iter_mut().flatten() {
            if !output.commands.is_empty() {
                world.apply(&mut output.commands, shapes, author, counts);
            }
        }
        if self.memory.ids.is_some_and(|ids| ids.is_worn()) {
            self.memory.ids = world.take_id_lane();
        }
    }
}
