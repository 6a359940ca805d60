//! Runs blocking calls on threads, and keeps their results until the tick thread takes them.
//!
//! Calls are grouped in named queues. Each has its own threads and bounds, so that a dead service
//! starves no other.

use std::{
    collections::{BTreeMap, BTreeSet},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::config::DirectorySettings;

/// A thread with nothing to do ends after this long.
const IDLE_TIME: Duration = Duration::from_secs(10);

/// Why an ask got no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AskError {
    /// `directory.max_pending` asks wait already.
    #[error("too many asks are pending")]
    Busy,
    /// `directory.timeout_ms` went by. The call may still take effect.
    #[error("timed out")]
    TimedOut,
    /// The call gave this error, or panicked.
    #[error("{0}")]
    Failed(String),
}

type Run<T> = Box<dyn FnOnce() -> Result<T, AskError> + Send>;
type OnFailure<T> = Box<dyn FnOnce(AskError) -> T + Send>;

/// Work that ends in exactly one `T`, whether it succeeds, fails, panics or times out.
pub(crate) struct Call<T> {
    pub queue: String,
    pub run: Run<T>,
    pub on_failure: OnFailure<T>,
}

struct Pending<T> {
    queue: String,
    deadline: Duration,
    on_failure: OnFailure<T>,
    outcome: Option<Result<T, AskError>>,
}

struct Queue<T> {
    unstarted: BTreeMap<u64, Run<T>>,
    pending: u32,
    threads: u32,
    idle: u32,
    wake: Arc<Condvar>,
}

struct State<T> {
    /// By number.
    pending: BTreeMap<u64, Pending<T>>,
    /// When each call is due to be taken: at its deadline, or at once if it has its outcome.
    due: BTreeSet<(Duration, u64)>,
    queues: BTreeMap<String, Queue<T>>,
    last_number: u64,
}

pub(crate) struct CallPool<T>(Arc<Mutex<State<T>>>);

impl<T> Clone for CallPool<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for CallPool<T> {
    fn default() -> Self {
        let state = State {
            pending: BTreeMap::new(),
            due: BTreeSet::new(),
            queues: BTreeMap::new(),
            last_number: 0,
        };
        Self(Arc::new(Mutex::new(state)))
    }
}

impl<T: Send + 'static> CallPool<T> {
    /// Starts a call, unless its queue is full.
    pub(crate) fn submit(
        &self,
        call: Call<T>,
        settings: &DirectorySettings,
        now: Duration,
    ) -> Result<(), AskError> {
        let Call { queue: name, run, on_failure } = call;
        let state = &mut *self.0.lock();
        let new = || Queue {
            unstarted: BTreeMap::new(),
            pending: 0,
            threads: 0,
            idle: 0,
            wake: Arc::default(),
        };
        let queue = state.queues.entry(name.clone()).or_insert_with(new);
        if queue.pending >= settings.max_pending {
            return Err(AskError::Busy);
        }
        state.last_number += 1;
        let (number, deadline) =
            (state.last_number, now + Duration::from_millis(settings.timeout_ms.into()));
        state
            .pending
            .insert(number, Pending { queue: name.clone(), deadline, on_failure, outcome: None });
        state.due.insert((deadline, number));
        queue.unstarted.insert(number, run);
        queue.pending += 1;
        queue.wake.notify_one();
        if queue.unstarted.len() > queue.idle as usize && queue.threads < settings.threads {
            let pool = self.clone();
            // If no thread can be started, the call times out.
            if crate::util::thread::spawn("tw-ask", move || pool.serve(&name)).is_ok() {
                queue.threads += 1;
            }
        }
        Ok(())
    }

    fn serve(&self, name: &str) {
        let mut state = self.0.lock();
        let mut has_idled = false;
        while let Some(queue) = state.queues.get_mut(name) {
            let Some((number, run)) = queue.unstarted.pop_first() else {
                if has_idled {
                    queue.threads -= 1;
                    return;
                }
                queue.idle += 1;
                has_idled = queue.wake.clone().wait_for(&mut state, IDLE_TIME).timed_out();
                if let Some(queue) = state.queues.get_mut(name) {
                    queue.idle -= 1;
                }
                continue;
            };
            let panicked = |_| Err(AskError::Failed("the call panicked".to_owned()));
            let outcome = MutexGuard::unlocked(&mut state, || {
                catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(panicked)
            });
            let State { pending, due, .. } = &mut *state;
            if let Some(call) = pending.get_mut(&number) {
                due.remove(&(call.deadline, number));
                due.insert((Duration::ZERO, number));
                call.outcome = Some(outcome);
            }
        }
    }

    /// The results of the calls that have ended, in the order they were made, and then of those
    /// that have timed out.
    pub(crate) fn take_due(&self, now: Duration) -> Vec<T> {
        // Closures are the embedder's code, so they are called and dropped outside the lock.
        let (mut ended, mut never_started) = (Vec::new(), Vec::new());
        let mut state = self.0.lock();
        while let Some(&(_, number)) = state.due.first().filter(|it| it.0 <= now) {
            state.due.pop_first();
            let Some(call) = state.pending.remove(&number) else { continue };
            if let Some(queue) = state.queues.get_mut(&call.queue) {
                queue.pending -= 1;
                never_started.extend(queue.unstarted.remove(&number));
            }
            ended.push(call);
        }
        drop(state);
        let result = |call: Pending<T>| {
            call.outcome.unwrap_or(Err(AskError::TimedOut)).unwrap_or_else(call.on_failure)
        };
        ended.into_iter().map(result).collect()
    }

    pub(crate) fn pending(&self) -> usize {
        self.0.lock().pending.len()
    }

    pub(crate) fn pending_in(&self, queue: &str) -> usize {
        self.0.lock().queues.get(queue).map_or(0, |queue| queue.pending as usize)
    }

    /// Drops every call, and lets the threads end.
    pub(crate) fn close(&self) {
        let mut state = self.0.lock();
        let (queues, _pending) =
            (std::mem::take(&mut state.queues), std::mem::take(&mut state.pending));
        drop(state);
        for queue in queues.values() {
            queue.wake.notify_all();
        }
    }
}
