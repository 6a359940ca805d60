//! Deals a graph's systems and chunks out to threads. The tick thread is worker 0.

use std::{
    any::Any,
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
    io,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{Job, Span};
use crate::systems::api::{Scratch, with_room_for_guests};

/// How long an idle worker spins, which is about what it costs to put a thread to sleep and wake it again.
const SPIN_BEFORE_SLEEP: Duration = Duration::from_micros(50);
/// A worker's stack is well above what a guest may use.
const WORKER_STACK_BYTES: usize = 4 << 20;

/// What a system needs next.
pub(super) enum Step {
    Done,
    /// This many chunks, on any workers, and then `finish`.
    Chunks(usize),
}

pub(super) struct Worker {
    pub index: usize,
    /// The worker's buffers. `None` while a call has them.
    pub scratch: Option<Box<Scratch>>,
    lap_start: Duration,
}

impl Worker {
    fn new(index: usize) -> Self {
        Self { index, scratch: None, lap_start: Duration::ZERO }
    }

    /// The time since the previous lap. One reading of the clock ends one and starts the next.
    pub(super) fn lap(&mut self, job: &Job) -> Span {
        let now = job.graph.environment.clock.now();
        let start = std::mem::replace(&mut self.lap_start, now);
        Span { worker: self.index, start, duration: now.saturating_sub(start) }
    }
}

#[derive(Clone, Copy)]
enum Task {
    Begin(usize),
    Chunk(usize, usize),
    Finish(usize),
}

/// What is left to do in the present tick.
#[derive(Default)]
struct Tasks {
    job: Option<Job>,
    /// Systems whose predecessors are done, earliest in the plan first.
    ready: BinaryHeap<Reverse<usize>>,
    /// Chunks and finishes of systems that have begun.
    under_way: VecDeque<Task>,
    /// For each system, the predecessors that it waits for, and later its unfinished chunks.
    waiting_on: Vec<usize>,
    systems_left: usize,
    sleepers: usize,
    /// A bug in the host, carried to the tick thread so that it does not wait for ever.
    panic: Option<Box<dyn Any + Send>>,
    closing: bool,
}

#[derive(Default)]
struct Shared {
    tasks: Mutex<Tasks>,
    wake: Condvar,
    /// Rises whenever there are new tasks or the tick ends, so that a spinning worker needs no lock.
    version: AtomicU64,
}

pub(super) struct Pool {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
    own: Worker,
}

impl Pool {
    pub(super) fn start(workers: usize) -> io::Result<Self> {
        let mut pool = Self { shared: Arc::default(), threads: Vec::new(), own: Worker::new(0) };
        for index in 1..workers {
            let shared = pool.shared.clone();
            let thread = thread::Builder::new()
                .name(format!("tw-worker-{index}"))
                .stack_size(WORKER_STACK_BYTES);
            pool.threads.push(thread.spawn(move || {
                shared.work(shared.tasks.lock(), &mut Worker::new(index), |tasks| tasks.closing);
            })?);
        }
        Ok(pool)
    }

    pub(super) fn run(&mut self, job: Job) {
        with_room_for_guests(|| self.run_with_stack(job));
    }

    fn run_with_stack(&mut self, job: Job) {
        if self.threads.is_empty() {
            return self.run_on_one_thread(&job);
        }
        let mut tasks = self.shared.tasks.lock();
        let systems = &job.graph.plan.systems;
        tasks.systems_left = systems.len();
        tasks.waiting_on.clear();
        tasks.waiting_on.extend(systems.iter().map(|system| system.predecessors));
        for &later in job.graph.accounts.iter().flat_map(|it| it.queued_adders().iter().skip(1)) {
            tasks.waiting_on[later] += 1;
        }
        let Tasks { ready, waiting_on, .. } = &mut *tasks;
        ready.extend((0..systems.len()).filter(|&it| waiting_on[it] == 0).map(Reverse));
        tasks.job = Some(job);

        let over = |tasks: &Tasks| tasks.systems_left == 0 || tasks.panic.is_some();
        self.shared.work(tasks, &mut self.own, over);
        let mut tasks = self.shared.tasks.lock();
        tasks.job = None;
        if let Some(panic) = tasks.panic.take() {
            panic::resume_unwind(panic);
        }
    }

    fn run_on_one_thread(&mut self, job: &Job) {
        self.own.lap(job);
        for node in &job.graph.nodes {
            let mut step = node.begin(job, &mut self.own);
            while let Step::Chunks(count) = step {
                for chunk in 0..count {
                    node.run_chunk(job, chunk, &mut self.own);
                }
                step = node.finish(job, &mut self.own);
            }
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.tasks.lock().closing = true;
        self.shared.wake.notify_all();
        for thread in self.threads.drain(..) {
            _ = thread.join();
        }
    }
}

impl Shared {
    fn work(
        &self,
        mut tasks: MutexGuard<'_, Tasks>,
        worker: &mut Worker,
        stop: impl Fn(&Tasks) -> bool,
    ) {
        while !stop(&tasks) {
            let Some((task, job)) = tasks.claim() else {
                self.wait(&mut tasks);
                continue;
            };
            // Each worker that finds more to do wakes one more, so none is woken for nothing.
            if !tasks.ready.is_empty() || !tasks.under_way.is_empty() {
                self.version.fetch_add(1, Relaxed);
                if tasks.sleepers > 0 {
                    self.wake.notify_one();
                }
            }
            // The job is dropped before the task counts as done, which frees the world.
            let perform = AssertUnwindSafe(|| perform(task, job, worker));
            match MutexGuard::unlocked(&mut tasks, || panic::catch_unwind(perform)) {
                Ok(step) => tasks.complete(task, step),
                Err(panic) => tasks.panic = Some(panic),
            }
            if worker.index != 0 && (tasks.systems_left == 0 || tasks.panic.is_some()) {
                self.version.fetch_add(1, Relaxed);
                self.wake.notify_all();
            }
        }
    }

    /// Within a tick more work is likely soon, so it spins a little before it sleeps.
    fn wait(&self, tasks: &mut MutexGuard<'_, Tasks>) {
        let seen = self.version.load(Relaxed);
        if tasks.systems_left > 0 {
            MutexGuard::unlocked(tasks, || {
                let start = Instant::now();
                while self.version.load(Relaxed) == seen && start.elapsed() < SPIN_BEFORE_SLEEP {
                    std::hint::spin_loop();
                }
            });
        }
        if self.version.load(Relaxed) == seen && !tasks.closing {
            tasks.sleepers += 1;
            self.wake.wait(tasks);
            tasks.sleepers -= 1;
        }
    }
}

fn perform(task: Task, job: Job, worker: &mut Worker) -> Option<Step> {
    worker.lap(&job);
    match task {
        Task::Begin(system) => Some(job.graph.nodes[system].begin(&job, worker)),
        Task::Finish(system) => Some(job.graph.nodes[system].finish(&job, worker)),
        Task::Chunk(system, chunk) => {
            job.graph.nodes[system].run_chunk(&job, chunk, worker);
            None
        }
    }
}

impl Tasks {
    fn claim(&mut self) -> Option<(Task, Job)> {
        let job = self.job.as_ref()?;
        let task =
            self.under_way.pop_front().or_else(|| self.ready.pop().map(|it| Task::Begin(it.0)))?;
        Some((task, job.clone()))
    }

    fn complete(&mut self, task: Task, step: Option<Step>) {
        let (Task::Begin(system) | Task::Chunk(system, _) | Task::Finish(system)) = task;
        match step {
            None => {
                self.waiting_on[system] -= 1;
                if self.waiting_on[system] == 0 {
                    self.under_way.push_front(Task::Finish(system));
                }
            }
            Some(Step::Chunks(count)) => {
                self.waiting_on[system] = count;
                self.under_way.extend((0..count).map(|chunk| Task::Chunk(system, chunk)));
            }
            Some(Step::Done) => {
                self.systems_left -= 1;
                let Some(job) = &self.job else { return };
                let queue = job.graph.nodes[system].account().queued_adders();
                let next_in_queue =
                    queue.binary_search(&system).ok().and_then(|it| queue.get(it + 1));
                for &next in job.graph.plan.systems[system].successors.iter().chain(next_in_queue) {
                    self.waiting_on[next] -= 1;
                    if self.waiting_on[next] == 0 {
                        self.ready.push(Reverse(next));
                    }
                }
            }
        }
    }
}
