//! The end of a run: all of it lands, or none.

use super::{
    Backlog, Node, State,
    health::{Incident, sender},
};
use crate::{
    config::Priority,
    executor::{Job, Outcome, Skip, pool::Step},
    schema::{DataId, Layout},
    system::{Failure, FaultKind, Mail, Mode, SetAside, System},
    world::{Author, Columns, CommandCounts, World},
};

/// Each run is checked alone, and those of one tick can make more archetypes between them. Up to
/// this many times the limit, they still land whole.
const ARCHETYPE_LEEWAY: usize = 2;

fn author(system: &System, index: usize, leeway: usize) -> Author<'_> {
    let (of_world, of_plugin) = (system.config.limits.archetypes, system.quota.totals.archetypes);
    let max_archetypes = (of_world as usize * leeway, of_plugin as usize * leeway);
    Author { system: index, plugin: &system.declared.plugin, max_archetypes }
}

impl State {
    /// Follows a pass.
    pub(super) fn conclude(&mut self, job: &Job) -> Step {
        if self.progress.failure.is_none() {
            self.progress.failure = self.check_growth(&job.world).err();
        }
        let rest = self.progress.pass.batches.end..self.run.selection.batches.len();
        self.follow_script(rest.is_empty());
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

    fn check_growth(&self, world: &World) -> Result<(), Failure> {
        let outputs = || self.outputs[..self.progress.chunks].iter().flatten();
        let (spawned, added) = (
            outputs().map(|it| it.spawned).sum::<u64>(),
            outputs().map(|it| it.added_bytes).sum::<u64>(),
        );
        let (system, totals) = (&self.run.system, &self.run.system.quota.totals);
        let refuse =
            |what: String, setting: &str| Err(Failure::over_limit(FaultKind::Quota, what, setting));
        let limit = system.config.limits.entities;
        if spawned > 0 && world.entity_count() as u64 + spawned > limit {
            refuse(format!("its spawns would take the world past {limit} entities"), "entities")
        } else if spawned > 0
            && world.entities_of(&system.declared.plugin) + spawned > totals.entities
        {
            refuse(
                format!("its plugin would have more than {} entities", totals.entities),
                "entities_per_plugin",
            )
        } else if added > 0
            && world.bytes_in(&system.owned, world.catalog()) + added > totals.world_bytes
        {
            refuse(
                format!(
                    "its plugin's components would take more than {} KiB",
                    totals.world_bytes >> 10
                ),
                "world_mb_per_plugin",
            )
        } else if outputs().any(|it| !it.commands.is_empty()) {
            self.check_archetypes(world)
        } else {
            Ok(())
        }
    }

    fn check_archetypes(&self, world: &World) -> Result<(), Failure> {
        let (system, outputs) = (&self.run.system, &self.outputs[..self.progress.chunks]);
        let (in_world, in_plugin) = world.room_for_archetypes(author(system, self.index, 1));
        let queued = outputs.iter().flatten().map(|it| &it.commands);
        let shapes = |port: u32| &system.ports[port as usize].shape;
        if !world.needs_more_archetypes(queued, shapes, in_world.min(in_plugin)) {
            return Ok(());
        }
        let setting = if in_world < in_plugin { "archetypes" } else { "archetypes_per_plugin" };
        let what = "its commands would make too many different sets of components";
        Err(Failure::over_limit(FaultKind::Quota, what, setting))
    }

    fn commit(&mut self, world: &World) {
        let system = &self.run.system;
        let (mut most_spawned, writer) =
            (0, self.live_checkpoints().is_empty().then_some(self.index));
        for output in self.outputs[..self.progress.chunks].iter_mut().flatten() {
            if !output.writes.is_empty() {
                world.commit(&mut output.writes, writer);
            }
            self.progress.has_commands |= !output.commands.is_empty() || !output.mail.is_empty();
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
            rising_for: if rising && !self.instances.health.is_hunting() {
                before.rising_for.saturating_add(1)
            } else {
                0
            },
        };
        self.memory.runs += 1;
        // What other start-up systems spawn exists only from the next tick, so it gets that one too.
        self.memory.started = !self.run.selection.batches.is_empty() || self.memory.runs > 1;
        self.progress.was_last = system.manner.startup && self.memory.started;
        self.instances.health.succeed(self.events_taken(), &system.config.limits);
        self.progress.over_budget = self.run.fuel_spent() > system.manner.fuel_budget;
        self.memory.overruns += u64::from(self.progress.over_budget);
    }

    fn events_taken(&self) -> usize {
        self.run.lots.iter().map(|lot| lot.count).sum()
    }

    fn judge_fault(&mut self, job: &Job) {
        let Some(Failure { kind, .. }) = self.progress.failure else { return };
        let system = &self.run.system;
        let spec = &system.declared.spec;
        let incident = Incident {
            tick: job.moment.tick,
            kind,
            events: self.events_taken(),
            critical: spec.rates.priority == Priority::Critical,
        };
        if !self.instances.health.fail(incident, &system.config.limits) {
            return;
        }
        for (consumption, lot) in
            system.consumes.iter().zip(&self.run.lots).filter(|(_, lot)| lot.count > 0)
        {
            job.world
                .queue(system.ports[consumption.port].data().0)
                .acknowledge(consumption.consumer, lot);
            let view = &spec.accesses[consumption.port].views[0];
            let (health, ticks) = (&mut self.instances.health, system.config.limits.mute_ticks);
            let muted = consumption
                .sender_at
                .is_some_and(|at| health.blame(sender(&lot.rows, at), job.moment.tick, ticks));
            self.progress.set_aside = Some(SetAside {
                event: view.name.clone(),
                fields: Layout::of_view(view).decode(&lot.rows),
                muted,
            });
        }
    }

    /// A trap can leave an instance in any state, so the system gets new ones.
    fn discard(&mut self, job: &Job) {
        self.live_checkpoints().iter().for_each(|(data, before)| job.world.restore(*data, before));
        self.progress.chance.cut_short |= job.script.is_none() && self.was_cut_short();
        if self.progress.chance.cut_short {
            self.progress.failure = None;
            self.progress.outcome = Outcome::Skipped(Skip::OverShare);
            self.memory.owed = self.progress.owed;
        } else {
            self.progress.outcome = Outcome::Faulted;
            self.judge_fault(job);
        }
        self.memory.backlog = Backlog::default();
        // Not kept for reuse: a flood may have made them huge.
        job.graph.nursery.retire(std::mem::take(&mut self.outputs));
        self.outputs.resize_with(self.progress.chunks, || None);

        let (system, instances) = (self.run.system.clone(), &mut self.instances);
        let (spoilt, count) = (
            std::mem::take(&mut instances.runners),
            Node::instance_count(&system, job.graph.workers),
        );
        let nursery = if self.share.is_some() { &job.graph.annex } else { &job.graph.nursery };
        instances.replacements = Some(nursery.make(move || {
            drop(spoilt);
            system.declared.instantiate(count, &system.config.limits)
        }));
    }

    pub(super) fn apply_commands(
        &mut self,
        world: &mut World,
        counts: &mut CommandCounts,
        mail: &mut Vec<Mail>,
    ) {
        let system = &self.run.system;
        let author = author(system, self.index, ARCHETYPE_LEEWAY);
        let shapes = |port: u32| &system.ports[port as usize].shape;
        for output in self.outputs[..self.progress.chunks].iter_mut().flatten() {
            mail.append(&mut output.mail);
            if !output.commands.is_empty() {
                world.apply(&mut output.commands, shapes, author, counts);
            }
        }
        if self.memory.ids.is_some_and(|ids| ids.is_worn()) {
            self.memory.ids = world.take_id_lane(&system.declared.plugin);
        }
    }
}
