//! Deploys that are staged and not yet live, and whoever waits to hear of them.

use std::sync::{
    Arc,
    mpsc::{self, Receiver, SyncSender},
};

use parking_lot::Mutex;

use crate::{
    simulation::{Deployed, InputQueue, StagedDeploy},
    systems::{
        api::Fault,
        release::{Change, Release},
    },
    util::rejection::Rejection,
};

/// Deploys that can wait for a tick.
const MAX_STAGED: usize = 16;

type DeployResult = Result<Deployed, Rejection>;

/// A deploy that waits for the tick thread. If this is dropped, a failure goes to the tick's report.
#[derive(Debug)]
pub struct Staging(Option<Receiver<DeployResult>>);

impl Staging {
    /// For a deploy that has nothing to change.
    pub(super) const UNNEEDED: Self = Self(None);

    /// Waits until the host has tried the deploy, which can still fail in a migration. Gives
    /// `None` if it had nothing to change. On the thread that ticks, call
    /// [`Host::idle`](crate::Host::idle) first.
    pub fn wait(self) -> Result<Option<Deployed>, Rejection> {
        let Some(receiver) = self.0 else { return Ok(None) };
        match receiver.recv() {
            Ok(result) => result.map(Some),
            Err(_) => {
                Err(Rejection::new([], "the host stopped before the deploy went live".to_owned()))
            }
        }
    }
}

/// What is left to do once the tick thread has tried a deploy.
pub(super) enum FollowUp {
    Nothing,
    /// If it went live, this goes on probation.
    Probation(Arc<Change>),
    /// If it was built on a deploy that failed, this rollback is staged again.
    RollBackAgain(Arc<Change>, Box<Fault>),
}

pub(super) struct Pending {
    release: Arc<Release>,
    pub follow_up: FollowUp,
    pub result_sender: SyncSender<DeployResult>,
}

#[derive(Default)]
struct Shared {
    /// The release that will be live if all pending deploys succeed.
    newest: Arc<Release>,
    pending: Vec<Pending>,
    /// The host is gone.
    closed: bool,
}

/// It can be cloned and used from any thread.
#[derive(Clone, Default)]
pub(crate) struct PendingDeploys {
    shared: Arc<Mutex<Shared>>,
    queue: InputQueue,
}

impl PendingDeploys {
    pub(crate) fn new(live: Arc<Release>, queue: InputQueue) -> Self {
        Self { shared: Arc::new(Mutex::new(Shared { newest: live, ..Shared::default() })), queue }
    }

    /// The release that whatever is queued now will meet, unless a deploy before it fails.
    pub(crate) fn newest(&self) -> Arc<Release> {
        self.shared.lock().newest.clone()
    }

    pub(super) fn check_room(&self) -> Result<(), Rejection> {
        if self.shared.lock().pending.len() >= MAX_STAGED {
            let reason =
                format!("{MAX_STAGED} deploys wait for a tick already; try again after one");
            return Err(Rejection::new([], reason));
        }
        Ok(())
    }

    pub(super) fn push(&self, deploy: StagedDeploy, follow_up: FollowUp) -> Staging {
        let (result_sender, receiver) = mpsc::sync_channel(1);
        // The lock is held while it is queued, so that its outcome cannot come first.
        let mut shared = self.shared.lock();
        if !shared.closed {
            shared.newest = deploy.release.clone();
            shared.pending.push(Pending {
                release: deploy.release.clone(),
                follow_up,
                result_sender,
            });
            self.queue.push_deploy(deploy);
        }
        Staging(Some(receiver))
    }

    /// Takes out the deploy that brought this release.
    pub(super) fn remove(&self, release: &Arc<Release>) -> Option<Pending> {
        let pending = &mut self.shared.lock().pending;
        let index = pending.iter().position(|it| Arc::ptr_eq(&it.release, release))?;
        Some(pending.remove(index))
    }

    /// Makes later deploys follow from the `live` release, and not from one that has `failed`.
    pub(super) fn withdraw(&self, failed: &Arc<Release>, live: &Arc<Release>) {
        let newest = &mut self.shared.lock().newest;
        if Arc::ptr_eq(newest, failed) {
            newest.clone_from(live);
        }
    }

    /// Tells whoever waits for a deploy, now or later, that it will not happen.
    pub(super) fn close(&self) {
        let mut shared = self.shared.lock();
        shared.closed = true;
        shared.pending.clear();
        drop(shared);
        self.queue.take();
    }
}
