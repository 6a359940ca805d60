//! A thread that notices changes in a plugin folder.
//!
//! File events differ between platforms, stop when the folder is replaced, and never come on some
//! mounts. So an event is only a reason to scan early, and what is scanned decides.

use std::{
    fs, io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc::{self, Receiver, SyncSender},
    },
    thread,
    time::{Duration, Instant},
};

use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};

use super::{
    folder::PluginFolder,
    orders::{Notice, Notifier},
    reconcile::{Reconciler, Request},
    scan::{ASSETS_FOLDER, Listing, Stamp},
    undeployed::{RejectedFiles, SharedUndeployed, Undeployed},
};
use crate::{
    plugins::Deployer,
    util::{
        rejection::Rejection,
        wakeup::{Waiter, Waker},
    },
};

/// A file that never stops changing holds back the others for at most this many quiet periods.
const MAX_QUIET_PERIODS: usize = 100;

const MAX_REQUESTS: usize = 16;

/// Dropping it ends the thread, and any compilation that it has begun.
pub(super) struct Watcher {
    closed: Arc<AtomicBool>,
    /// Set when the host has changed, as by a rollback, of which the thread hears nothing else.
    is_host_revised: Arc<AtomicBool>,
    host_revision: u64,
    waker: Waker,
    #[cfg_attr(not(feature = "net"), expect(dead_code, reason = "the admin API makes them"))]
    requests: SyncSender<Request>,
}

impl Watcher {
    pub(super) fn start(
        folder: PluginFolder,
        deployer: Deployer,
        notify: Notifier,
        undeployed: SharedUndeployed,
        is_automatic: bool,
    ) -> io::Result<Self> {
        let closed = Arc::new(AtomicBool::new(false));
        let is_host_revised = Arc::new(AtomicBool::new(false));
        let (requests, requested) = mpsc::sync_channel(MAX_REQUESTS);
        let waiter = Waiter::new();
        let waker = waiter.waker();
        let watch = Watch {
            reconciler: Reconciler::new(folder, deployer, waiter.waker()),
            waiter,
            notify,
            closed: closed.clone(),
            is_host_revised: is_host_revised.clone(),
            undeployed,
            unreadable: None,
            requested,
            is_automatic,
        };
        crate::util::thread::spawn("tw-watcher", || watch.run())?;
        Ok(Self { closed, is_host_revised, host_revision: 0, waker, requests })
    }

    /// Has the thread look again at what is held back, if the host has changed.
    pub(super) fn follow_revision(&mut self, revision: u64) {
        if std::mem::replace(&mut self.host_revision, revision) != revision {
            self.is_host_revised.store(true, SeqCst);
            self.waker.wake();
        }
    }
}

#[cfg(feature = "net")]
impl Watcher {
    /// Deploys the folder as it is now. `None` if too many reloads wait.
    pub(super) fn reload(
        &self,
        force: bool,
    ) -> Option<Receiver<Result<super::reconcile::Reloaded, Rejection>>> {
        let (done, outcome) = mpsc::sync_channel(1);
        self.requests.try_send(Request { force, done }).ok()?;
        self.waker.wake();
        Some(outcome)
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.closed.store(true, SeqCst);
        self.waker.wake();
    }
}

/// The watcher's thread.
struct Watch {
    reconciler: Reconciler,
    waiter: Waiter,
    notify: Notifier,
    closed: Arc<AtomicBool>,
    is_host_revised: Arc<AtomicBool>,
    undeployed: SharedUndeployed,
    /// Why the folder cannot be read, for as long as that lasts.
    unreadable: Option<String>,
    requested: Receiver<Request>,
    is_automatic: bool,
}

fn millis(count: u32) -> Duration {
    Duration::from_millis(count.into())
}

impl Watch {
    fn run(mut self) {
        let mut events = FileEvents::default();
        while !self.closed.load(SeqCst) {
            while self.reconciler.has_room_for_a_request()
                && let Ok(request) = self.requested.try_recv()
            {
                let outcome = self.reconciler.reload(request);
                self.advance(outcome);
            }
            if !self.is_automatic {
                self.advance(Ok(()));
                self.wait(Duration::MAX);
                continue;
            }
            events.follow(&self.reconciler.folder, self.waiter.waker());
            let outcome = match self.settled_listing() {
                Ok(listing) => {
                    self.reconciler.has_acted |= self.unreadable.take().is_some();
                    if let Some(listing) = listing {
                        self.reconciler.reconcile(listing);
                    }
                    Ok(())
                }
                // A folder that is gone is taken to be in the middle of a swap, however long.
                Err(_) if self.unreadable.is_some() => Ok(()),
                Err(error) => {
                    let dir = self.reconciler.folder.scanner.dir.display();
                    let why = format!(
                        "cannot read the folder `{dir}`: {error}; it is tried again until it can be"
                    );
                    (self.unreadable, self.reconciler.has_acted) = (Some(why.clone()), true);
                    Err(Rejection::new([], why))
                }
            };
            self.advance(outcome);
            // A folder that was replaced meanwhile has had no watch, so it is scanned again.
            if !events.follow(&self.reconciler.folder, self.waiter.waker()) {
                self.wait(millis(self.reconciler.folder.config.reload.rescan_ms));
            }
        }
    }

    /// Deploys what is ready, and tells of each rejection, with that of the `scan` before.
    fn advance(&mut self, scan: Result<(), Rejection>) {
        for rejection in scan.err().into_iter().chain(self.reconciler.advance()) {
            if (self.notify)(Notice::Rejected(rejection.clone())).is_err() {
                tracing::warn!("{rejection}");
            }
        }
        let is_host_revised = self.is_host_revised.swap(false, SeqCst);
        if std::mem::take(&mut self.reconciler.has_acted) || is_host_revised {
            self.publish_undeployed();
        }
    }

    fn publish_undeployed(&self) {
        let mut rejected = self.reconciler.rejected();
        if self.unreadable.is_some() {
            rejected.push(RejectedFiles { files: Vec::new(), reason: self.unreadable.clone() });
        }
        let undeployed = Undeployed { rejected, held: self.reconciler.held_back() };
        *self.undeployed.lock() = Arc::new(undeployed);
    }

    fn wait(&self, longest: Duration) {
        self.waiter.wait(self.reconciler.next_due().unwrap_or(longest).min(longest));
    }

    /// The folder once it has stopped changing, if that differs from what was last acted on.
    fn settled_listing(&mut self) -> io::Result<Option<Listing>> {
        let Reconciler { folder: PluginFolder { scanner, config, .. }, seen, .. } =
            &mut self.reconciler;
        let (mut missing_since, mut changes) = (None, 0);
        let mut listing = scanner.scan(&config.limits);
        while !listing.as_ref().is_ok_and(|listing| listing == seen) && !self.closed.load(SeqCst) {
            thread::sleep(millis(config.reload.quiet_ms));
            let again = scanner.scan(&config.limits);
            let quiet = again.as_ref().ok() == listing.as_ref().ok();
            changes += usize::from(!quiet);
            listing = again;
            // While a file is missing the whole deploy waits, since it may be about to come back.
            let complete = listing
                .as_ref()
                .is_ok_and(|listing| seen.keys().all(|entry| listing.contains_key(entry)));
            missing_since = (!complete).then(|| missing_since.unwrap_or_else(Instant::now));
            let patient = missing_since
                .is_some_and(|since| since.elapsed() < millis(config.reload.absence_ms));
            if (quiet || changes >= MAX_QUIET_PERIODS) && !patient {
                return listing.map(|listing| Some(listing).filter(|listing| listing != seen));
            }
        }
        Ok(None)
    }
}

/// Wakes the watcher when the folder may have changed.
#[derive(Default)]
struct FileEvents {
    watcher: Option<RecommendedWatcher>,
    watched: Option<Stamp>,
}

impl FileEvents {
    /// Renews the watches if the folder has changed, as it may be another by now, and says so.
    fn follow(&mut self, folder: &PluginFolder, waker: Waker) -> bool {
        let PluginFolder { scanner, config, .. } = folder;
        if !config.reload.file_events {
            *self = Self::default();
            return false;
        }
        let stamp = fs::metadata(&scanner.dir).ok().map(|metadata| Stamp::of(&metadata));
        if std::mem::replace(&mut self.watched, stamp) == stamp {
            return false;
        }
        let wake = move |event: notify::Result<notify::Event>| {
            // Scanning raises access events of its own.
            if !event.is_ok_and(|event| event.kind.is_access()) {
                waker.wake();
            }
        };
        self.watcher = notify::recommended_watcher(wake).ok();
        if let Some(watcher) = &mut self.watcher {
            // Where a watch fails, the periodic scan still finds the change.
            _ = watcher.watch(&scanner.dir, RecursiveMode::NonRecursive);
            _ = watcher.watch(&scanner.dir.join(ASSETS_FOLDER), RecursiveMode::Recursive);
            _ = watcher.watch(&scanner.config, RecursiveMode::NonRecursive);
        }
        true
    }
}
