//! A queue to one thread, in which a newer item can take the place of one that still waits.

use std::{collections::VecDeque, time::Duration};

use parking_lot::{Condvar, Mutex};

struct Waiting<T> {
    items: VecDeque<T>,
    is_closed: bool,
}

pub(crate) struct Mailbox<T> {
    waiting: Mutex<Waiting<T>>,
    changed: Condvar,
}

/// The mailbox is empty, and nothing more will come.
pub(crate) struct Closed;

impl<T> Default for Mailbox<T> {
    fn default() -> Self {
        let waiting = Waiting { items: VecDeque::new(), is_closed: false };
        Self { waiting: Mutex::new(waiting), changed: Condvar::new() }
    }
}

impl<T> Mailbox<T> {
    /// Adds an item, and gives back the last one before it if that `is_outdated`.
    pub(crate) fn push(&self, item: T, is_outdated: impl FnOnce(&mut T) -> bool) -> Option<T> {
        let mut waiting = self.waiting.lock();
        let outdated = waiting.items.pop_back_if(is_outdated);
        waiting.items.push_back(item);
        self.changed.notify_one();
        outdated
    }

    /// The oldest item, or `None` if there is none within `patience`.
    pub(crate) fn pop(&self, patience: Option<Duration>) -> Result<Option<T>, Closed> {
        let mut waiting = self.waiting.lock();
        let is_idle = |it: &mut Waiting<T>| it.items.is_empty() && !it.is_closed;
        match patience {
            Some(patience) => _ = self.changed.wait_while_for(&mut waiting, is_idle, patience),
            None => self.changed.wait_while(&mut waiting, is_idle),
        }
        match waiting.items.pop_front() {
            None if waiting.is_closed => Err(Closed),
            item => Ok(item),
        }
    }

    pub(crate) fn close(&self) {
        self.waiting.lock().is_closed = true;
        self.changed.notify_one();
    }
}
