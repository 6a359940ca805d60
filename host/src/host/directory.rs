//! The embedder's handle for calls that run elsewhere, which plugins' asks go through as well.

use std::{
    fmt::Display,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use super::Host;
use crate::{
    plugins::PendingDeploys,
    services::{AskError, Call, CallPool},
    simulation::Input,
    timing::clock::Clock,
};

/// No service can have this name.
const EMBEDDER_QUEUE: &str = "(embedder)";

/// What the tick thread does when a call has ended.
pub(super) enum Completion {
    /// The answer to a plugin's ask.
    Input(Input),
    Callback(Callback),
}

impl From<Input> for Completion {
    fn from(input: Input) -> Self {
        Self::Input(input)
    }
}

pub(super) struct Callback {
    queue: &'static str,
    function: Box<dyn FnOnce(&mut Host) + Send>,
}

impl Callback {
    fn completion(
        queue: &'static str,
        function: impl FnOnce(&mut Host) + Send + 'static,
    ) -> Completion {
        Completion::Callback(Self { queue, function: Box::new(function) })
    }

    pub(super) fn run(self, host: &mut Host) {
        if catch_unwind(AssertUnwindSafe(|| (self.function)(host))).is_err() {
            tracing::error!("a callback of an ask to `{}` panicked", self.queue);
        }
    }
}

/// Asks the world outside without waiting for it. It can be cloned and used from any thread.
#[derive(Clone)]
pub struct Directory {
    pool: CallPool<Completion>,
    /// The settings come from the newest release.
    deploys: PendingDeploys,
    clock: Arc<dyn Clock>,
}

crate::util::text::debug_by_name!(Directory);

impl Directory {
    pub(super) fn new(deploys: PendingDeploys, clock: Arc<dyn Clock>) -> Self {
        Self { pool: CallPool::default(), deploys, clock }
    }

    /// Runs `call` on another thread. Unless this gives an error, exactly one of `apply` and
    /// `on_failure` follows, on the tick thread and before some later tick's systems. A panic in
    /// any of the three harms no other ask.
    pub fn ask<T: Send + 'static, E: Display>(
        &self,
        call: impl FnOnce() -> Result<T, E> + Send + 'static,
        apply: impl FnOnce(&mut Host, T) + Send + 'static,
        on_failure: impl FnOnce(&mut Host, AskError) + Send + 'static,
    ) -> Result<(), AskError> {
        self.ask_in(EMBEDDER_QUEUE, call, apply, on_failure)
    }

    /// Like [`Self::ask`], in a queue with threads and bounds of its own.
    pub(crate) fn ask_in<T: Send + 'static, E: Display>(
        &self,
        queue: &'static str,
        call: impl FnOnce() -> Result<T, E> + Send + 'static,
        apply: impl FnOnce(&mut Host, T) + Send + 'static,
        on_failure: impl FnOnce(&mut Host, AskError) + Send + 'static,
    ) -> Result<(), AskError> {
        self.submit(Call {
            queue: queue.to_owned(),
            run: Box::new(move || match call() {
                Ok(answer) => Ok(Callback::completion(queue, |host| apply(host, answer))),
                Err(error) => Err(AskError::Failed(error.to_string())),
            }),
            on_failure: Box::new(move |error| {
                Callback::completion(queue, |host| on_failure(host, error))
            }),
        })
    }

    /// Asks of anybody's that have been neither answered nor failed.
    pub fn pending(&self) -> usize {
        self.pool.pending()
    }

    pub(crate) fn pending_in(&self, queue: &str) -> usize {
        self.pool.pending_in(queue)
    }

    pub(super) fn embedder_asks(&self) -> usize {
        self.pending_in(EMBEDDER_QUEUE)
    }

    pub(super) fn submit(&self, call: Call<Completion>) -> Result<(), AskError> {
        self.pool.submit(call, &self.deploys.newest().artifacts.config.directory, self.clock.now())
    }

    pub(super) fn take_due(&self) -> Vec<Completion> {
        self.pool.take_due(self.clock.now())
    }

    pub(super) fn close(&self) {
        self.pool.close();
    }
}
