//! A thread that makes and frees instances, since either can take milliseconds.

use std::{
    io,
    sync::mpsc::{self, Receiver, SyncSender},
    thread,
};

/// Beyond this many waiting tasks, the caller does the task itself.
const MAX_WAITING: usize = 4096;

type Task = Box<dyn FnOnce() + Send>;

/// The thread ends when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Nursery(SyncSender<Task>);

impl Nursery {
    pub(crate) fn start(name: &str) -> io::Result<Self> {
        let (sender, tasks) = mpsc::sync_channel::<Task>(MAX_WAITING);
        thread::Builder::new()
            .name(name.into())
            .spawn(|| tasks.into_iter().for_each(|task| task()))?;
        Ok(Self(sender))
    }

    pub(crate) fn make<T: Send + 'static>(
        &self,
        make: impl FnOnce() -> T + Send + 'static,
    ) -> Receiver<T> {
        let (sender, made) = mpsc::sync_channel(1);
        self.submit(Box::new(move || _ = sender.send(make())));
        made
    }

    pub(super) fn retire(&self, garbage: impl Send + 'static) {
        self.submit(Box::new(|| drop(garbage)));
    }

    fn submit(&self, task: Task) {
        if let Err(mpsc::TrySendError::Full(task) | mpsc::TrySendError::Disconnected(task)) =
            self.0.try_send(task)
        {
            task();
        }
    }
}
