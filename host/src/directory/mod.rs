//! Calls that run on other threads, and whose answers are applied on the asker's.
//!
//! It knows no transport. Calls are grouped in lanes, each with its own threads and bounds.

#[cfg(feature = "net")]
pub(crate) mod http;

use std::{
    collections::{BTreeMap, BTreeSet},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
    time::Duration,
};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::{
    config::{Config, DirectorySettings},
    system::Ask,
    text::printable,
};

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

/// What a service answers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reply {
    /// As in HTTP.
    pub status: u16,
    /// A plugin can take at most 16,000 bytes, and more is a failure.
    pub body: Vec<u8>,
}

impl Reply {
    /// With this status and body.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, body: body.into() }
    }
}

/// Sends a plugin's ask to the address that the config gives for its service.
pub(crate) fn call_endpoint(config: &Config, ask: &Ask) -> Result<Reply, String> {
    match config.services.get(&ask.service).and_then(|it| Some((it.url.as_deref()?, &it.headers))) {
        #[cfg(feature = "net")]
        Some((url, headers)) => {
            let timeout = Duration::from_millis(config.directory.timeout_ms.into());
            let max_reply_bytes = crate::schema::builtin::ANSWER_BYTES;
            http::Endpoint { url, headers, timeout, max_reply_bytes }.request(
                &ask.method,
                &ask.path,
                &ask.body,
            )
        }
        #[cfg(not(feature = "net"))]
        Some(_) => Err("this host is built without the feature `net`".to_owned()),
        None => Err("the service has no `url`".to_owned()),
    }
}

type Apply<C> = Box<dyn FnOnce(&mut C) + Send>;
pub(crate) type Call<C> = Box<dyn FnOnce() -> Result<Apply<C>, AskError> + Send>;
pub(crate) type OnFailure<C> = Box<dyn FnOnce(&mut C, AskError) + Send>;

struct Pending<C> {
    lane: String,
    deadline: Duration,
    on_failure: OnFailure<C>,
    outcome: Option<Result<Apply<C>, AskError>>,
}

struct Lane<C> {
    unstarted: BTreeMap<u64, Call<C>>,
    pending: u32,
    threads: u32,
    idle: u32,
    wake: Arc<Condvar>,
}

struct Books<C> {
    pending: BTreeMap<u64, Pending<C>>,
    /// When each ask is due to be applied: at its deadline, or at once if it has its outcome.
    due: BTreeSet<(Duration, u64)>,
    lanes: BTreeMap<String, Lane<C>>,
    asked: u64,
}

/// `C` is what callbacks get.
pub(crate) struct Switchboard<C>(Arc<Mutex<Books<C>>>);

impl<C> Clone for Switchboard<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<C> Default for Switchboard<C> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Books {
            pending: BTreeMap::new(),
            due: BTreeSet::new(),
            lanes: BTreeMap::new(),
            asked: 0,
        })))
    }
}

impl<C: 'static> Switchboard<C> {
    /// Unless it gives an error, exactly one of the call's answer and `on_failure` is applied.
    pub(crate) fn ask(
        &self,
        name: &str,
        (settings, now): (&DirectorySettings, Duration),
        call: Call<C>,
        on_failure: OnFailure<C>,
    ) -> Result<(), AskError> {
        let books = &mut *self.0.lock();
        let new = || Lane {
            unstarted: BTreeMap::new(),
            pending: 0,
            threads: 0,
            idle: 0,
            wake: Arc::default(),
        };
        let lane = books.lanes.entry(name.to_owned()).or_insert_with(new);
        if lane.pending >= settings.max_pending {
            return Err(AskError::Busy);
        }
        books.asked += 1;
        let deadline = now + Duration::from_millis(settings.timeout_ms.into());
        books.pending.insert(
            books.asked,
            Pending { lane: name.to_owned(), deadline, on_failure, outcome: None },
        );
        books.due.insert((deadline, books.asked));
        lane.unstarted.insert(books.asked, call);
        lane.pending += 1;
        lane.wake.notify_one();
        if lane.unstarted.len() > lane.idle as usize && lane.threads < settings.threads {
            let (board, name) = (self.clone(), name.to_owned());
            // Without a thread, the ask times out.
            let started =
                thread::Builder::new().name("tw-ask".into()).spawn(move || board.serve(&name));
            lane.threads += u32::from(started.is_ok());
        }
        Ok(())
    }

    fn serve(&self, name: &str) {
        let mut books = self.0.lock();
        let mut rested = false;
        while let Some(lane) = books.lanes.get_mut(name) {
            let Some((id, call)) = lane.unstarted.pop_first() else {
                if rested {
                    return lane.threads -= 1;
                }
                lane.idle += 1;
                rested = lane.wake.clone().wait_for(&mut books, IDLE_TIME).timed_out();
                books.lanes.entry(name.to_owned()).and_modify(|lane| lane.idle -= 1);
                continue;
            };
            let panicked = |_| Err(AskError::Failed("the call panicked".to_owned()));
            let outcome = MutexGuard::unlocked(&mut books, || {
                catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(panicked)
            });
            let Books { pending, due, .. } = &mut *books;
            if let Some(ask) = pending.get_mut(&id) {
                due.remove(&(ask.deadline, id));
                due.insert((Duration::ZERO, id));
                ask.outcome = Some(outcome);
            }
        }
    }

    /// Applies the answers and failures that have come, but none to an ask that a callback makes.
    pub(crate) fn drain(&self, context: &mut C, now: Duration) {
        for Pending { lane, on_failure, outcome, .. } in self.take_due(now) {
            let apply = || match outcome.unwrap_or(Err(AskError::TimedOut)) {
                Ok(apply) => apply(context),
                Err(error) => on_failure(context, error),
            };
            if catch_unwind(AssertUnwindSafe(apply)).is_err() {
                tracing::error!("a callback of an ask to `{}` panicked", printable(&lane, 100));
            }
        }
    }

    fn take_due(&self, now: Duration) -> Vec<Pending<C>> {
        let (mut taken, mut unwanted) = (Vec::new(), Vec::new());
        let books = &mut *self.0.lock();
        while let Some(&(_, id)) = books.due.first().filter(|it| it.0 <= now) {
            books.due.pop_first();
            let Some(ask) = books.pending.remove(&id) else { continue };
            if let Some(lane) = books.lanes.get_mut(&ask.lane) {
                lane.pending -= 1;
                unwanted.extend(lane.unstarted.remove(&id));
            }
            taken.push(ask);
        }
        taken
    }

    pub(crate) fn pending(&self) -> usize {
        self.0.lock().pending.len()
    }

    pub(crate) fn pending_in(&self, lane: &str) -> usize {
        self.0.lock().lanes.get(lane).map_or(0, |lane| lane.pending as usize)
    }

    /// Drops every ask, and lets the threads end.
    pub(crate) fn close(&self) {
        let mut books = self.0.lock();
        let dropped = (std::mem::take(&mut books.lanes), std::mem::take(&mut books.pending));
        drop(books);
        dropped.0.values().for_each(|lane| _ = lane.wake.notify_all());
    }
}
