//! One system in a graph. Its turn in a tick is `begin`, any chunks and `finish`, and then `settle`.
//!
//! The fault policy says whether it may run, the share limiter what fits a limited plugin's share, and
//! the transaction holds what it has done.

mod backpressure;
mod chunk_task;
mod conclude;
mod constraints;
mod events;
mod hooks;
mod instances;
mod limits;
mod memory;
mod settle;
mod setup;
mod share_limiter;
mod transaction;
mod verify;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;

use self::{
    backpressure::Backpressure, instances::Instances, memory::Memory, share_limiter::ShareLimiter,
    transaction::Transaction,
};
use super::{
    Cause, Diagnosis, FaultState, Job, Outcome, Skip, Span, SystemState,
    account::PluginAccount,
    pool::{Step, Worker},
};
use crate::{
    data::{
        schema::DataId,
        world::{Claims, EventRows, World},
    },
    systems::api::{Bindings, Failure, IndexId, Run, Selector, SetAside, System},
    util::rejection::Rejection,
};

pub(super) struct Node {
    system: Arc<System>,
    account: Arc<PluginAccount>,
    inner: Mutex<Inner>,
    /// Whether systems that require this one have to wait in this tick.
    blocks_dependents: AtomicBool,
}

/// All of a node that changes. A chunk runs without the lock on it.
struct Inner {
    /// The place in the plan.
    index: usize,
    state: SystemState,
    faults: FaultState,
    /// The last fault, while its events are being narrowed down.
    undiagnosed: Option<Box<Diagnosis>>,
    instances: Instances,
    account: Arc<PluginAccount>,
    memory: Memory,
    limiter: ShareLimiter,
    backpressure: Backpressure,
    selector: Selector,
    /// Shared with the calls while they run, and refilled in between.
    run: Arc<Run>,
    transaction: Transaction,
    /// A buffer for what its hooks pass on unchanged.
    passed_events: EventRows,
    turn: TurnResult,
    spans: Vec<Span>,
    /// Whether it has been called and has committed since this graph went live.
    has_committed: bool,
}

/// What has come of the system's turn in the present tick.
#[derive(Default)]
struct TurnResult {
    outcome: Outcome,
    time: Duration,
    /// The ticks whose time the run stands for.
    owed: u32,
    /// Whether the run was set up, even if only `should_run` or the chunk count was called.
    began: bool,
    failure: Option<Failure>,
    /// The batch that `failure` came from, if it came from one.
    failed_batch: usize,
    cause: Option<Box<Cause>>,
    /// The events that it has moved past without having had them, each with its number.
    skipped_events: Vec<(DataId, u64)>,
    set_aside: Option<SetAside>,
    /// What the run would do to unique indexes.
    claims: Vec<(IndexId, Claims)>,
    /// The events that met their fallback, as its hooks did not have them in time.
    missed_events: u64,
    /// The time that running its batches again took.
    verifying: Duration,
    over_budget: bool,
    /// It is a start-up system, and will never run again.
    was_last: bool,
    /// The fuel that limited plugins were charged for a part of its commit.
    upkeep: u64,
    /// The bytes of its instances, read while they are in the cache.
    memory: u64,
}

/// The system's turn in a tick.
impl Node {
    /// Starts the system's run, and completes it if it is one chunk.
    pub(super) fn begin(&self, job: &Job, worker: &mut Worker) -> Step {
        let inner = &mut *self.inner.lock();
        inner.turn = TurnResult::default();
        inner.spans.clear();
        inner.transaction.begin();
        inner.limiter.begin(&job.timing, self.name());
        let step = match inner.set_up(job, worker) {
            Err(skip) => {
                inner.turn.outcome = Outcome::Skipped(skip);
                Step::Done
            }
            Ok(()) => match inner.transaction.chunks() {
                0 => inner.conclude(job),
                1 => {
                    let done = inner.start_task(job, 0, worker).execute();
                    inner.finish_task(done, worker);
                    inner.conclude(job)
                }
                chunks => Step::Chunks(chunks),
            },
        };
        self.end_step(inner, &step, job, worker);
        step
    }

    pub(super) fn run_chunk(&self, job: &Job, chunk: usize, worker: &mut Worker) {
        let task = self.inner.lock().start_task(job, chunk, worker);
        let done = task.execute();
        let span = worker.lap(job);
        let mut inner = self.inner.lock();
        inner.finish_task(done, worker);
        inner.add_span(span);
    }

    /// Goes on with the run once the last chunk of a pass is done.
    pub(super) fn finish(&self, job: &Job, worker: &mut Worker) -> Step {
        let inner = &mut *self.inner.lock();
        let step = inner.conclude(job);
        self.end_step(inner, &step, job, worker);
        step
    }

    fn end_step(&self, inner: &mut Inner, step: &Step, job: &Job, worker: &mut Worker) {
        if matches!(step, Step::Done) && !self.system.hooks.is_empty() {
            inner.settle_hooks(&job.world, job.moment.tick);
        }
        inner.add_span(worker.lap(job));
        if matches!(step, Step::Done) {
            if job.graph.environment.verifies {
                inner.turn.time = inner.turn.time.saturating_sub(inner.turn.verifying);
            }
            if inner.turn.began {
                inner.limiter.charge_run(&inner.run, inner.turn.time, job.interval);
            }
            inner.turn.memory = inner.instances.memory();
            if inner.turn.began && inner.instances.are_over_memory_limit() {
                inner.instances.replace(&self.system, &job.graph.environment);
            }
        }
        let blocks = matches!(
            inner.turn.outcome,
            Outcome::Faulted
                | Outcome::Skipped(
                    Skip::BackOff | Skip::Requirement | Skip::Quarantined | Skip::Disabled
                )
        );
        self.blocks_dependents.store(blocks, Relaxed);
    }
}

impl Inner {
    fn add_span(&mut self, span: Span) {
        self.turn.time += span.duration;
        self.spans.push(span);
    }
}

/// Between ticks.
impl Node {
    /// With no `instances`, the node must [inherit](Self::inherit) some before it runs.
    pub(super) fn new(
        bindings: &Bindings,
        index: usize,
        instances: usize,
        account: Arc<PluginAccount>,
    ) -> Result<Self, Rejection> {
        let system = &bindings.systems[index];
        let instances = Instances::new(system, instances).map_err(|failure| {
            system.declared.refuse(format_args!("it failed to start: {failure}"))
        })?;
        let inner = Inner {
            index,
            state: SystemState::default(),
            faults: FaultState::default(),
            undiagnosed: None,
            instances,
            account: account.clone(),
            memory: Memory::default(),
            limiter: ShareLimiter::new(account.share.is_some().then(|| account.clone())),
            backpressure: Backpressure::new(bindings, system),
            selector: Selector::default(),
            run: Arc::new(Run::new(system.clone())),
            transaction: Transaction::default(),
            passed_events: EventRows::default(),
            turn: TurnResult::default(),
            spans: Vec::new(),
            has_committed: false,
        };
        Ok(Self {
            system: system.clone(),
            account,
            inner: Mutex::new(inner),
            blocks_dependents: AtomicBool::new(false),
        })
    }

    /// Takes over from the node of the same name in the previous graph. Faults and measured costs
    /// belong to a build, so they come only with the instances.
    pub(super) fn inherit(&mut self, predecessor: &Self) {
        let (inner, mut old) = (self.inner.get_mut(), predecessor.inner.lock());
        inner.state = old.state.clone();
        if inner.instances.is_empty() {
            inner.instances = std::mem::take(&mut old.instances);
            inner.faults = std::mem::take(&mut old.faults);
            inner.undiagnosed = old.undiagnosed.take();
            inner.limiter.inherit_estimate(&old.limiter);
        }
    }

    pub(super) fn name(&self) -> &Arc<str> {
        &self.system.declared.name
    }

    pub(super) fn plugin(&self) -> &Arc<str> {
        &self.system.declared.plugin
    }

    pub(super) fn account(&self) -> &PluginAccount {
        &self.account
    }

    /// Whether it is limited, and sends events that trusted systems take.
    pub(super) fn feeds_trusted_systems(&self) -> bool {
        !self.inner.lock().backpressure.is_empty()
    }

    pub(super) fn check_backpressure(&self, world: &World) {
        self.inner.lock().backpressure.begin_tick(world);
    }

    /// The components of its change filter.
    pub(super) fn watched(&self) -> &[DataId] {
        self.system.query.as_ref().map_or(&[], |query| &query.watched)
    }

    pub(super) fn state(&self) -> SystemState {
        self.inner.lock().state.clone()
    }

    pub(super) fn set_state(&mut self, state: SystemState) {
        self.inner.get_mut().state = state;
    }

    pub(super) fn faults(&self) -> FaultState {
        self.inner.lock().faults.clone()
    }

    pub(super) fn set_faults(&mut self, faults: FaultState) {
        self.inner.get_mut().faults = faults;
    }

    pub(super) fn allow_retry(&self) {
        self.inner.lock().faults.allow_retry();
    }

    /// Switching it on also lifts a quarantine and forgets its faults.
    pub(super) fn switch(&self, on: bool) {
        let inner = &mut *self.inner.lock();
        inner.state.disabled = !on;
        if on {
            inner.faults =
                FaultState { served_kinds: inner.faults.served_kinds, ..FaultState::default() };
            inner.undiagnosed = None;
        }
    }

    pub(super) fn is_working(&self) -> bool {
        matches!(
            self.inner.lock().turn.outcome,
            Outcome::Ran | Outcome::Skipped(Skip::Divisor | Skip::Throttled)
        )
    }

    pub(super) fn awaits_startup(&self) -> bool {
        self.system.declared.spec.startup && !self.inner.lock().state.started
    }

    /// Keeps a start-up system from running, since its plugin joined the world earlier.
    pub(super) fn cancel_startup(&mut self) {
        if self.awaits_startup() {
            let system = &self.system.declared;
            tracing::warn!(
                "{system} will not run: start-up systems run only when their plugin first joins a world"
            );
            self.inner.get_mut().state.started = true;
        }
    }

    /// Gives the system a lane of ids, if it needs one and has none.
    pub(super) fn provide_ids(&mut self, world: &mut World) {
        let ids = &mut self.inner.get_mut().state.ids;
        if ids.is_none() && self.system.needs_ids() {
            *ids = world.take_id_lane(&self.system.declared.plugin);
        }
    }
}
