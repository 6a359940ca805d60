//! Where inputs and deploys from other threads wait for the tick thread, in the order they came.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Incoming, Input, StagedDeploy};

#[derive(Default)]
struct Waiting {
    incoming: Vec<Incoming>,
    /// How many of those are inputs from outside.
    inputs: usize,
}

#[derive(Clone, Default)]
pub(crate) struct InputQueue(Arc<Mutex<Waiting>>);

impl InputQueue {
    /// False, and the input is dropped, if `limit` inputs wait already.
    pub(crate) fn push_input(&self, input: Input, limit: usize) -> bool {
        let mut waiting = self.0.lock();
        if waiting.inputs >= limit {
            return false;
        }
        waiting.inputs += 1;
        waiting.incoming.push(Incoming::Input(input));
        true
    }

    /// For the host's own answers to what a tick asked for, which the ticks therefore bound.
    pub(crate) fn push_own(&self, input: Input) {
        self.0.lock().incoming.push(Incoming::Input(input));
    }

    /// The caller bounds how many deploys wait.
    pub(crate) fn push_deploy(&self, deploy: StagedDeploy) {
        self.0.lock().incoming.push(Incoming::Deploy(Box::new(deploy)));
    }

    pub(crate) fn take(&self) -> Vec<Incoming> {
        std::mem::take(&mut *self.0.lock()).incoming
    }
}
