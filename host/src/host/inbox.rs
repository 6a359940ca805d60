//! The handle through which operators and embedders send inputs. It checks each before it is queued.

use serde_json::Value;

use crate::{
    data::schema::DataKind,
    plugins::PendingDeploys,
    services::{Reply, answer_to},
    simulation::{Incoming, Input, InputQueue},
    util::text::{printable, suggest},
};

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
    queue: InputQueue,
    /// Inputs are checked against the release that they will meet.
    deploys: PendingDeploys,
}

crate::util::text::debug_by_name!(Inbox);

impl Inbox {
    pub(super) fn new(queue: InputQueue, deploys: PendingDeploys) -> Self {
        Self { queue, deploys }
    }

    /// Queues an event for the next tick. `fields` is an object, and those that it leaves out
    /// take their defaults.
    pub fn inject(&self, event: &str, fields: &Value) -> Result<(), InjectError> {
        let catalog = &self.deploys.newest().catalog;
        let found = catalog.find(DataKind::Event, event).map_err(InjectError::Unknown)?;
        catalog.layout(found).encode(fields).map_err(InjectError::Invalid)?;
        self.offer(Input::Event { name: event.to_owned(), fields: fields.clone() })
    }

    /// Answers a plugin's ask, or fails it, unless it has had its answer.
    pub fn answer(&self, ask: u64, outcome: Result<Reply, String>) -> Result<(), InjectError> {
        self.offer(answer_to(ask, outcome))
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
        let release = self.deploys.newest();
        let plugins = release.artifacts.builds.keys().map(String::as_str);
        let known = release.plan.systems.iter().map(|system| &*system.name).chain(plugins);
        if !known.clone().any(|known| known == name) {
            let (shown, remedy) = (printable(name, 200), suggest(name, known));
            return Err(InjectError::Unknown(format!(
                "there is no system or plugin `{shown}`; {remedy}"
            )));
        }
        self.offer(Input::SetEnabled { name: name.to_owned(), on })
    }

    fn offer(&self, input: Input) -> Result<(), InjectError> {
        let limit = self.deploys.newest().artifacts.config.events.inbox_length as usize;
        if self.queue.push_input(input, limit) { Ok(()) } else { Err(InjectError::Full) }
    }

    pub(super) fn take(&self) -> Vec<Incoming> {
        self.queue.take()
    }
}
