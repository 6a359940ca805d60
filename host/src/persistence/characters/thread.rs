//! The thread that talks to the store, so that no tick waits for it.

use std::{
    io,
    path::PathBuf,
    sync::{Arc, mpsc},
    time::Duration,
};

use super::{CharacterStore, sync::Syncer};
use crate::{
    persistence::status::SharedStatus,
    simulation::{EventEnds, FrozenCharacters, InputQueue, Lease},
    timing::clock::Clock,
    util::mailbox::Mailbox,
};

/// How long a host that starts waits to hear whether its store is usable.
const CHECK_WAIT: Duration = Duration::from_secs(2);

/// One state of a world. A later one has all that the store needs of it.
pub(in crate::persistence) struct StoreJob {
    pub characters: FrozenCharacters,
    /// The durable events that wait until the store has this state.
    pub held: EventEnds,
    /// If not, the log has failed, and the store must not be written.
    pub is_durable: bool,
    /// The state folder.
    pub dir: Option<PathBuf>,
}

/// Dropping it ends the thread, and does not wait for a store that may never answer.
pub(in crate::persistence) struct StoreThread(Arc<Mailbox<StoreJob>>);

impl StoreThread {
    /// It fails if the store answers, and is of no use to a world with this lease.
    pub(in crate::persistence) fn start(
        store: CharacterStore,
        lease: Option<Lease>,
        inputs: InputQueue,
        status: SharedStatus,
        clock: Arc<dyn Clock>,
    ) -> io::Result<Self> {
        let jobs = Arc::<Mailbox<StoreJob>>::default();
        let (this, (checked, check)) = (Self(jobs.clone()), mpsc::sync_channel(1));
        crate::util::thread::spawn("tw-characters", move || {
            let (mut syncer, mut unfinished, mut retry) = (Syncer::new(store, status), None, None);
            _ = checked.send(syncer.check(lease.as_ref()));
            while let Ok(next) = jobs.pop(retry) {
                let Some(job) = next.or(unfinished.take()) else { continue };
                let step = syncer.sync(&job, clock.now());
                for input in step.inputs {
                    inputs.push_own(input);
                }
                (unfinished, retry) = (step.retry.map(|_| job), step.retry);
            }
        })?;
        check.recv_timeout(CHECK_WAIT).unwrap_or(Ok(())).map_err(io::Error::other)?;
        Ok(this)
    }

    /// What hands it a job, from any thread.
    pub(in crate::persistence) fn sender(&self) -> impl FnOnce(StoreJob) + Send + use<> {
        let jobs = self.0.clone();
        move |job| drop(jobs.push(job, |_| true))
    }
}

impl Drop for StoreThread {
    fn drop(&mut self) {
        self.0.close();
    }
}
