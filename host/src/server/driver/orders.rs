//! The queue through which other threads reach the tick loop.

use std::{
    collections::VecDeque,
    path::PathBuf,
    sync::Arc,
    thread::{self, Thread},
};

use parking_lot::Mutex;

use crate::{persistence::files::StoreError, util::rejection::Rejection};

const MAX_ORDERS: usize = 256;

/// `D` is the driver, which this module need not know.
pub(super) enum Order<D> {
    Freeze,
    Unfreeze,
    Step(u64),
    SetRate(f64),
    Sprint(u64),
    StopSprint,
    Tell(Notice),
    Call(Box<dyn FnOnce(&mut D) + Send>),
}

/// Something that one of the driver's threads has for its observer.
pub(super) enum Notice {
    Rejected(Rejection),
    Saved { tick: u64, outcome: Result<PathBuf, StoreError> },
}

/// Queues a notice from any thread.
pub(super) type Notifier = Box<dyn Fn(Notice) -> Result<(), RemoteError> + Send + Sync>;

/// The driver has not yet taken the 256 orders before this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{MAX_ORDERS} orders wait for the tick loop already; try again once it runs")]
#[non_exhaustive]
pub struct RemoteError;

struct Shared<D> {
    waiting: VecDeque<Order<D>>,
    stop: bool,
    /// The thread that runs the loop.
    thread: Option<Thread>,
}

impl<D> Shared<D> {
    fn wake(&self) {
        if let Some(thread) = &self.thread {
            thread.unpark();
        }
    }
}

pub(super) struct Orders<D>(Arc<Mutex<Shared<D>>>);

impl<D> Clone for Orders<D> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<D: 'static> Orders<D> {
    pub(super) fn new() -> Self {
        Self(Arc::new(Mutex::new(Shared { waiting: VecDeque::new(), stop: false, thread: None })))
    }

    pub(super) fn send(&self, order: Order<D>) -> Result<(), RemoteError> {
        let mut shared = self.0.lock();
        if shared.waiting.len() == MAX_ORDERS {
            return Err(RemoteError);
        }
        shared.waiting.push_back(order);
        shared.wake();
        Ok(())
    }

    /// Unlike an order, a stop is never refused.
    pub(super) fn stop(&self) {
        let mut shared = self.0.lock();
        shared.stop = true;
        shared.wake();
    }

    pub(super) fn notifier(&self) -> Notifier {
        let orders = self.clone();
        Box::new(move |notice| orders.send(Order::Tell(notice)))
    }

    /// Makes orders wake the calling thread from now on.
    pub(super) fn attach_to_this_thread(&self) {
        self.0.lock().thread = Some(thread::current());
    }

    /// Whether neither an order nor a stop waits.
    pub(super) fn is_empty(&self) -> bool {
        let shared = self.0.lock();
        !shared.stop && shared.waiting.is_empty()
    }

    pub(super) fn pop(&self) -> Option<Order<D>> {
        self.0.lock().waiting.pop_front()
    }

    pub(super) fn take_stop(&self) -> bool {
        std::mem::take(&mut self.0.lock().stop)
    }
}
