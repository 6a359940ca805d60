//! The one queue through which anything from outside enters a tick.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::deployer::Staged;
use crate::{
    deploy::Release,
    schema::{DataId, DataKind},
    text::{printable, suggest},
};

/// Deploys that can wait for a tick.
pub(super) const MAX_STAGED: usize = 16;

pub(super) enum Input {
    /// A row in the layout of the deploy before it in the queue.
    Event(DataId, Vec<u8>),
    Deploy(Box<Staged>),
}

#[derive(Default)]
struct Queue {
    inputs: Vec<Input>,
    deploys: usize,
    /// The release that will be live once the queue has been taken.
    newest: Arc<Release>,
}

/// Why an event was not injected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InjectError {
    /// No plugin has declared such an event, or the fields do not fit it.
    #[error("{0}")]
    Invalid(String),
    /// Too many wait for the next tick already.
    #[error("too many events wait for the next tick; try later, or raise `events.inbox_length`")]
    Full,
}

/// Sends events to a host's systems, from any thread.
#[derive(Clone, Default)]
pub struct Inbox {
    queue: Arc<Mutex<Queue>>,
}

impl Inbox {
    /// Queues an event for the next tick. `fields` is an object, and those that it leaves out
    /// take their defaults.
    pub fn inject(&self, event: &str, fields: &Value) -> Result<(), InjectError> {
        loop {
            // Encoding happens outside the lock, which the tick thread needs.
            let release = self.newest();
            let (data, row) = encode(&release, event, fields).map_err(InjectError::Invalid)?;
            let mut queue = self.queue.lock();
            if queue.inputs.len() - queue.deploys
                >= release.lineup.config.events.inbox_length as usize
            {
                return Err(InjectError::Full);
            }
            if Arc::ptr_eq(&queue.newest, &release) {
                queue.inputs.push(Input::Event(data, row));
                return Ok(());
            }
        }
    }

    pub(super) fn newest(&self) -> Arc<Release> {
        self.queue.lock().newest.clone()
    }

    pub(super) fn has_room_for_a_deploy(&self) -> bool {
        self.queue.lock().deploys < MAX_STAGED
    }

    pub(super) fn stage(&self, staged: Staged) {
        let mut queue = self.queue.lock();
        let _freed_outside_the_lock = std::mem::replace(&mut queue.newest, staged.release.clone());
        queue.deploys += 1;
        queue.inputs.push(Input::Deploy(Box::new(staged)));
        drop(queue);
    }

    pub(super) fn take(&self) -> Vec<Input> {
        let mut queue = self.queue.lock();
        queue.deploys = 0;
        std::mem::take(&mut queue.inputs)
    }
}

fn encode(release: &Release, event: &str, fields: &Value) -> Result<(DataId, Vec<u8>), String> {
    let catalog = &release.catalog;
    let Some(data) = catalog.id(event).filter(|&data| catalog.layout(data).kind == DataKind::Event)
    else {
        let events = catalog.by_name().filter(|(_, layout)| layout.kind == DataKind::Event);
        let remedy = suggest(event, events.map(|(_, layout)| layout.name.as_str()));
        return Err(format!("there is no event `{}`; {remedy}", printable(event, 120)));
    };
    Ok((data, catalog.layout(data).encode(fields)?))
}
