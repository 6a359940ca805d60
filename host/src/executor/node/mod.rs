//! One system in a graph: its state, and the steps of its run.

mod admit;
mod chance;
mod chunk;
mod commit;
mod gates;
mod health;
mod succession;
mod throttle;

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::Receiver,
    },
    time::Duration,
};

use parking_lot::Mutex;

use super::{
    Graph, Job, Outcome, Skip, Span, SystemReport,
    pool::{Step, Worker},
    share::Share,
};
use crate::{
    journal::Chance,
    schema::DataId,
    snapshot::{Backlog, Health, Memory},
    system::{Failure, Fault, Mail, Output, Run, Runner, Selector, SetAside, System},
    world::{Columns, CommandCounts, World},
};

type Instantiated = Result<Vec<Box<dyn Runner>>, Failure>;

/// A system's instances, and how they have fared.
#[derive(Default)]
struct Instances {
    /// One, or one per worker. A slot is empty while a chunk has its runner, and after a fault.
    runners: Vec<Option<Box<dyn Runner>>>,
    replacements: Option<Receiver<Instantiated>>,
    health: Health,
    /// As measured in the last run that had any entities.
    nanos_per_entity: Option<f64>,
    /// The same in parts of a tick, if its plugin is limited.
    load_per_entity: Option<f64>,
}

/// Batches that can run at the same time: all of a run's, or one colour of a checkerboard.
#[derive(Default)]
struct Pass {
    batches: Range<usize>,
    chunks: Range<usize>,
}

/// What has happened in the present tick.
#[derive(Default)]
struct Progress {
    outcome: Outcome,
    time: Duration,
    owed: u32,
    /// Whether the run was set up, if only to ask the system something.
    began: bool,
    /// Of all passes so far.
    chunks: usize,
    pass: Pass,
    failure: Option<Failure>,
    set_aside: Option<SetAside>,
    over_budget: bool,
    /// It left commands or mail for the end of the tick.
    has_commands: bool,
    /// It will never run again.
    was_last: bool,
    /// The bytes of its instances, read while they are in the cache.
    memory: u64,
    /// As it falls out or, in a replay, as it fell out.
    chance: Chance,
}

struct State {
    /// The place in the plan.
    index: usize,
    memory: Memory,
    instances: Instances,
    selector: Selector,
    /// Shared with the calls while they run, and refilled in between.
    run: Arc<Run>,
    /// One per chunk. A slot is empty while the chunk runs.
    outputs: Vec<Option<Box<Output>>>,
    /// What a checkerboard writes, as it was before its first pass landed.
    checkpoints: Vec<(DataId, Columns)>,
    progress: Progress,
    spans: Vec<Span>,
    /// There if its plugin is limited.
    share: Option<Arc<Share>>,
    /// It waits for that share to have credit.
    queued: bool,
}

pub(super) struct Node {
    system: Arc<System>,
    state: Mutex<State>,
    /// Whether systems that require this one have to wait in this tick.
    faulty: AtomicBool,
}

impl Node {
    pub(super) fn name(&self) -> &Arc<str> {
        &self.system.declared.name
    }

    pub(super) fn plugin(&self) -> &Arc<str> {
        &self.system.declared.plugin
    }

    /// The components of its change filter.
    pub(super) fn watched(&self) -> &[DataId] {
        self.system.query.as_ref().map_or(&[], |query| &query.watched)
    }

    /// Starts the system's run, and completes it if it is one chunk.
    pub(super) fn begin(&self, job: &Job, worker: &mut Worker) -> Step {
        let state = &mut *self.state.lock();
        state.progress = Progress::default();
        state.spans.clear();
        state.begin_chance(job);
        let step = match state.admit(job, worker) {
            Err(skip) => {
                state.progress.outcome = Outcome::Skipped(skip);
                Step::Done
            }
            Ok(()) if state.progress.chunks > 1 => Step::Chunks(state.progress.chunks),
            Ok(()) => {
                if state.progress.chunks == 1 {
                    let done = state.lease(job, 0, worker).execute();
                    state.take_back(done, worker);
                }
                state.conclude(job)
            }
        };
        self.end_step(state, &step, job, worker);
        step
    }

    pub(super) fn run_chunk(&self, job: &Job, chunk: usize, worker: &mut Worker) {
        let lease = self.state.lock().lease(job, chunk, worker);
        let done = lease.execute();
        let span = worker.lap(job);
        let mut state = self.state.lock();
        state.take_back(done, worker);
        state.spend(span);
    }

    /// Follows the last chunk.
    pub(super) fn finish(&self, job: &Job, worker: &mut Worker) -> Step {
        let state = &mut *self.state.lock();
        let step = state.conclude(job);
        self.end_step(state, &step, job, worker);
        step
    }

    fn end_step(&self, state: &mut State, step: &Step, job: &Job, worker: &mut Worker) {
        state.spend(worker.lap(job));
        if matches!(step, Step::Done) {
            state.charge_share(job);
            state.progress.memory =
                state.instances.runners.iter().flatten().map(|it| it.memory()).sum();
        }
        let faulty = matches!(
            state.progress.outcome,
            Outcome::Faulted
                | Outcome::Skipped(
                    Skip::BackOff | Skip::Requirement | Skip::Quarantined | Skip::Disabled
                )
        );
        self.faulty.store(faulty, Relaxed);
    }

    /// Ends the system's tick: applies its commands, and says how it went.
    pub(super) fn settle(
        &self,
        world: &mut World,
        report: &mut SystemReport,
        (counts, mail): (&mut CommandCounts, &mut Vec<Mail>),
        (Graph { clock, nursery, .. }, interval): (&Graph, Duration),
    ) -> Option<Fault> {
        let state = &mut *self.state.lock();
        state.report(report);
        if report.outcome == Outcome::Ran {
            let start = report.limited.then(|| clock.now());
            let before = mail.len();
            if state.progress.has_commands {
                state.apply_commands(world, counts, mail);
            }
            report.mail = mail.len() - before;
            if state.progress.was_last {
                // They may have grown large.
                nursery.retire((
                    std::mem::take(&mut state.instances.runners),
                    std::mem::take(&mut state.outputs),
                ));
            }
            if report.entities > 0 {
                state.instances.nanos_per_entity =
                    Some(report.time.as_nanos() as f64 / report.entities as f64);
            }
            if let Some(time) = start.map(|start| clock.now().saturating_sub(start)) {
                report.time += time;
                state.charge_commands(time, interval);
            }
        }
        let Failure { kind, message, backtrace } = state.progress.failure.take()?;
        let (plugin, system) = (self.plugin().clone(), self.name().clone());
        let (set_aside, quarantined) =
            (state.progress.set_aside.take(), state.instances.health.quarantined);
        Some(Fault {
            tick: state.run.moment.tick,
            plugin,
            system,
            kind,
            message,
            backtrace,
            set_aside,
            quarantined,
        })
    }

    /// Switching it on also lifts a quarantine and forgets its faults.
    pub(super) fn switch(&self, on: bool) {
        let state = &mut *self.state.lock();
        state.memory.disabled = !on;
        if on {
            state.instances.health = Health::default();
        }
    }

    pub(super) fn reprieve(&self) {
        self.state.lock().instances.health.reprieve();
    }

    pub(super) fn has_strikes(&self) -> bool {
        self.state.lock().instances.health.has_strikes()
    }
}

impl State {
    fn spend(&mut self, span: Span) {
        self.progress.time += span.duration;
        self.spans.push(span);
    }

    fn report(&mut self, report: &mut SystemReport) {
        std::mem::swap(&mut report.spans, &mut self.spans);
        report.memory = self.progress.memory;
        if self.share.is_some() || self.progress.failure.is_some() || report.chance.is_some() {
            let fault =
                self.progress.failure.as_ref().map(|it| (it.kind.to_string(), it.message.clone()));
            report.chance = Some(Chance { fault, ..self.progress.chance.clone() })
                .filter(|it| *it != Chance::default());
        }
        let Progress { outcome, time, chunks, .. } = self.progress;
        let run = (!matches!(outcome, Outcome::Skipped(_))).then_some(&self.run);
        report.outcome = outcome;
        report.mail = 0;
        report.time = time;
        report.dt = run.map_or(0.0, |run| run.moment.fixed_dt * f64::from(self.progress.owed));
        report.backlog = self.memory.backlog.events;
        report.backlog_rising_for = self.memory.backlog.rising_for;
        report.chunks = chunks;
        report.limited = self.share.is_some();
        report.failing = self.instances.health.is_failing() && !self.memory.disabled;
        (report.over_budget, report.overruns) = (self.progress.over_budget, self.memory.overruns);
        report.fuel = if self.progress.began { self.run.fuel_spent() } else { 0 };
        report.entities = run.map_or(0, |run| run.selection.entities);
        report.batches = run.map_or(0, |run| run.selection.batches.len());
        let lots = run.filter(|_| outcome == Outcome::Ran).map_or(&[][..], |run| &run.lots);
        report.dropped_events = lots.iter().map(|lot| lot.dropped).sum();
    }
}
