//! A thread for work that would hold up a tick, such as making or freeing an instance.

use std::{
    io,
    sync::mpsc::{self, Receiver, SyncSender, TrySendError},
};

/// Beyond this many waiting tasks, the caller does the task itself.
const MAX_WAITING: usize = 4096;

type Task = Box<dyn FnOnce() + Send>;

/// Whose threads background work runs on.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Threads {
    #[default]
    Own,
    /// Each task is done at once, so nothing depends on when a thread gets round to it.
    Callers,
}

/// Runs tasks in order. The thread ends when the last clone is dropped. The default has no
/// thread, and runs each task at once on the caller's.
#[derive(Clone, Default)]
pub(crate) struct Background(Option<SyncSender<Task>>);

impl Background {
    pub(crate) fn start(name: &str, threads: Threads) -> io::Result<Self> {
        if threads == Threads::Callers {
            return Ok(Self::default());
        }
        let (sender, tasks) = mpsc::sync_channel::<Task>(MAX_WAITING);
        crate::util::thread::spawn(name, || {
            for task in tasks {
                task();
            }
        })?;
        Ok(Self(Some(sender)))
    }

    pub(crate) fn run(&self, task: impl FnOnce() + Send + 'static) {
        let Some(sender) = &self.0 else { return task() };
        if let Err(TrySendError::Full(task) | TrySendError::Disconnected(task)) =
            sender.try_send(Box::new(task))
        {
            task();
        }
    }

    /// Runs `make`, and sends its result through the receiver.
    pub(crate) fn make<T: Send + 'static>(
        &self,
        make: impl FnOnce() -> T + Send + 'static,
    ) -> Receiver<T> {
        let (sender, made) = mpsc::sync_channel(1);
        self.run(move || _ = sender.send(make()));
        made
    }

    /// Drops a value that may be slow to free.
    pub(crate) fn free(&self, garbage: impl Send + 'static) {
        self.run(|| drop(garbage));
    }
}
