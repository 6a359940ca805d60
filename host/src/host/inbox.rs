//! The one queue through which anything from outside enters a tick.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::{Host, asking::answer_to, deployer::Staged};
use crate::{
    deploy::Release,
    directory::Reply,
    journal::Input,
    rejection::Rejection,
    schema::DataKind,
    text::{printable, suggest},
};

/// Deploys that can wait for a tick.
const MAX_STAGED: usize = 16;

pub(super) enum Queued {
    Input(Input),
    Deploy(Box<Staged>),
    Report(Rejection),
}

#[derive(Default)]
struct Queue {
    inputs: Vec<Queued>,
    deploys: usize,
    /// The release that will be live once the queue has been taken, if its deploys succeed.
    newest: Arc<Release>,
    /// The host is gone.
    closed: bool,
}

/// Why something was not queued for the next tick.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InjectError {
    /// There is nothing of that name.
    #[error("{0}")]
    Unknown(String),
    /// The fields do not fit, or the change cannot be made.
    #[error("{0}")]
    Invalid(String),
    /// Too many wait for the next tick already.
    #[error("too many events wait for the next tick; try later, or raise `events.inbox_length`")]
    Full,
}

/// Sends events and orders to a host's systems, from any thread.
#[derive(Clone, Default)]
pub struct Inbox {
    queue: Arc<Mutex<Queue>>,
}

crate::text::debug_by_name!(Inbox);

impl Inbox {
    pub(super) fn following(newest: Arc<Release>) -> Self {
        Self { queue: Arc::new(Mutex::new(Queue { newest, ..Queue::default() })) }
    }

    /// Queues an event for the next tick. `fields` is an object, and those that it leaves out
    /// take their defaults.
    pub fn inject(&self, event: &str, fields: &Value) -> Result<(), InjectError> {
        let catalog = &self.newest().catalog;
        let found = catalog.find(DataKind::Event, event).map_err(InjectError::Unknown)?;
        catalog.layout(found).encode(fields).map_err(InjectError::Invalid)?;
        self.offer(Queued::Input(Input::Event { name: event.to_owned(), fields: fields.clone() }))
    }

    /// Answers a plugin's ask, or fails it, unless it has had its answer.
    pub fn answer(&self, ask: u64, outcome: Result<Reply, String>) -> Result<(), InjectError> {
        self.offer(Queued::Input(answer_to(ask, outcome)))
    }

    /// Switches off a system, by its full name, or all of a plugin's. That outlasts reloads, and
    /// systems that require it wait.
    pub fn disable(&self, name: &str) -> Result<(), InjectError> {
        self.switch(name, false)
    }

    /// Switches on what was disabled or quarantined, and forgets its faults.
    pub fn enable(&self, name: &str) -> Result<(), InjectError> {
        self.switch(name, true)
    }

    fn switch(&self, name: &str, on: bool) -> Result<(), InjectError> {
        let release = self.newest();
        let plugins = release.lineup.builds.keys().map(String::as_str);
        let known = release.plan.systems.iter().map(|system| &*system.name).chain(plugins);
        if !known.clone().any(|known| known == name) {
            let (shown, remedy) = (printable(name, 200), suggest(name, known));
            return Err(InjectError::Unknown(format!(
                "there is no system or plugin `{shown}`; {remedy}"
            )));
        }
        self.offer(Queued::Input(Input::Switch { name: name.to_owned(), on }))
    }

    fn offer(&self, input: Queued) -> Result<(), InjectError> {
        let mut queue = self.queue.lock();
        if queue.inputs.len() - queue.deploys
            >= queue.newest.lineup.config.events.inbox_length as usize
        {
            return Err(InjectError::Full);
        }
        queue.inputs.push(input);
        Ok(())
    }

    pub(super) fn report(&self, rejection: Rejection) {
        if self.offer(Queued::Report(rejection.clone())).is_err() {
            tracing::error!("{rejection}");
        }
    }

    pub(super) fn newest(&self) -> Arc<Release> {
        self.queue.lock().newest.clone()
    }

    pub(super) fn check_room_for_a_deploy(&self) -> Result<(), Rejection> {
        if self.queue.lock().deploys == MAX_STAGED {
            return Err(Rejection::new(
                [],
                format!("{MAX_STAGED} deploys wait for a tick already; try again after one"),
            ));
        }
        Ok(())
    }

    pub(super) fn stage(&self, staged: Staged) {
        let mut queue = self.queue.lock();
        if !queue.closed {
            let freed_outside_the_lock =
                std::mem::replace(&mut queue.newest, staged.release.clone());
            queue.deploys += 1;
            queue.inputs.push(Queued::Deploy(Box::new(staged)));
            drop((queue, freed_outside_the_lock));
        }
    }

    /// Makes later deploys follow from the `live` release, and not from one that has `failed`.
    pub(super) fn withdraw(&self, failed: &Arc<Release>, live: &Arc<Release>) {
        let newest = &mut self.queue.lock().newest;
        if Arc::ptr_eq(newest, failed) {
            newest.clone_from(live);
        }
    }

    pub(super) fn take(&self) -> Vec<Queued> {
        let mut queue = self.queue.lock();
        queue.deploys = 0;
        std::mem::take(&mut queue.inputs)
    }
}

/// Players are disconnected, and whoever waits for a deploy hears that it will not happen.
impl Drop for Host {
    fn drop(&mut self) {
        self.inbox.queue.lock().closed = true;
        self.inbox.take();
        self.door.close();
        self.directory.close();
    }
}
