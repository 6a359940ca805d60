//! Wakes a thread that waits for any of several causes.
//!
//! `Thread::unpark` will not do for a thread that also uses channels: they park it too, and so use up
//! a wake-up that comes while it receives.

use std::{
    sync::mpsc::{self, Receiver, SyncSender},
    time::Duration,
};

/// Wakes a [`Waiter`], from any thread.
#[derive(Clone)]
pub(crate) struct Waker(SyncSender<()>);

pub(crate) struct Waiter {
    woken: Receiver<()>,
    waker: Waker,
}

impl Waker {
    pub(crate) fn wake(&self) {
        // A full channel holds a wake-up already.
        _ = self.0.try_send(());
    }
}

impl Waiter {
    pub(crate) fn new() -> Self {
        let (sender, woken) = mpsc::sync_channel(1);
        Self { woken, waker: Waker(sender) }
    }

    pub(crate) fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Whether it was woken, since the last wait or within `longest`.
    pub(crate) fn wait(&self, longest: Duration) -> bool {
        self.woken.recv_timeout(longest).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wake_up_outlasts_waits_for_other_things_and_counts_once() {
        let waiter = Waiter::new();
        waiter.waker().wake();
        waiter.waker().wake();
        let (_sender, other) = mpsc::channel::<()>();
        assert!(other.recv_timeout(Duration::from_millis(1)).is_err());
        assert!(waiter.wait(Duration::MAX));
        assert!(!waiter.wait(Duration::ZERO));
    }
}
