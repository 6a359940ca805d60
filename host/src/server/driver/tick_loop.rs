//! The paced loop.

use std::{io, path::PathBuf, sync::mpsc::Receiver, time::Duration};

use super::{
    drain::Drain,
    event::{DriverEvent, Observer},
    folder::PluginFolder,
    health::Health,
    orders::{Notice, Order, Orders},
    saver::{self, Saver},
    strain::StrainWarnings,
    timer_resolution::FineTimer,
    undeployed::SharedUndeployed,
    watcher::Watcher,
};
#[cfg(feature = "net")]
use super::{event::Restoration, monitor::Monitor, reconcile::Reloaded};
use crate::{
    host::Host,
    persistence::{characters::CharacterStore, files::StoreError, state_dir::StateDir},
    simulation::Deployed,
    timing::clock::Pacer,
    util::rejection::Rejection,
};

/// Runs a host on its clock.
pub struct Driver {
    host: Host,
    pacer: Pacer,
    orders: Orders<Self>,
    watcher: Option<Watcher>,
    undeployed: SharedUndeployed,
    saver: Option<Saver>,
    #[cfg(feature = "net")]
    monitor: Option<Monitor>,
    /// How the host was restored, for the first line of the history.
    #[cfg(feature = "net")]
    restoration: Option<Restoration>,
    drain: Drain,
    strain: StrainWarnings,
    last_heartbeat: Duration,
}

crate::util::text::debug_by_name!(Driver);

impl Driver {
    /// Takes over a host. Nothing runs yet.
    pub fn new(host: Host) -> Self {
        let now = host.clock().now();
        Self {
            pacer: Pacer::new(&host.config().tick, now),
            #[cfg(feature = "net")]
            restoration: host.is_just_restored().then(|| Restoration::at(host.ticks())),
            host,
            orders: Orders::new(),
            watcher: None,
            undeployed: SharedUndeployed::default(),
            saver: None,
            #[cfg(feature = "net")]
            monitor: None,
            drain: Drain::default(),
            strain: StrainWarnings::default(),
            last_heartbeat: now,
        }
    }

    /// Deploys the folder's changes from now on. The host should have been built from it.
    pub fn watch(&mut self, folder: PluginFolder) -> io::Result<()> {
        self.follow(folder, true)
    }

    /// Like [`Self::watch`], but only when the operator asks for a reload.
    pub fn reload_on_request(&mut self, folder: PluginFolder) -> io::Result<()> {
        self.follow(folder, false)
    }

    fn follow(&mut self, folder: PluginFolder, is_automatic: bool) -> io::Result<()> {
        self.watcher = Some(Watcher::start(
            folder,
            self.host.deployer(),
            self.orders.notifier(),
            self.undeployed.clone(),
            is_automatic,
        )?);
        Ok(())
    }

    /// Keeps a log of changes there, and saves a snapshot every `state.save_seconds`, soon after a deploy
    /// or a switch, and in [`Self::finish`]. Characters are kept there too, unless they have a store.
    pub fn keep_state(&mut self, dir: StateDir) -> io::Result<()> {
        #[cfg(feature = "net")]
        if let Some(restoration) = &mut self.restoration {
            restoration.take_losses(&dir);
        }
        self.host.keep_state(dir)?;
        self.saver = Some(Saver::new(&self.host, self.orders.notifier()));
        Ok(())
    }

    /// Loads and saves characters there. Call it before [`Self::keep_state`] and the first tick.
    /// It fails if the store is set up wrongly, or is not the one that the world has used. An outage is no error.
    pub fn keep_characters(&mut self, store: CharacterStore) -> io::Result<()> {
        self.host.keep_characters(store)
    }

    /// Starts a snapshot now. Its outcome comes through the receiver, and as [`DriverEvent::Saved`].
    pub fn save(&mut self) -> Result<Receiver<Result<PathBuf, StoreError>>, StoreError> {
        let saver = self.saver.as_mut().ok_or_else(|| {
            StoreError("this host has no state folder; start it with `--state DIR`".to_owned())
        })?;
        saver.save(&mut self.host).ok_or_else(|| {
            StoreError("earlier snapshots are still being written; try again after them".to_owned())
        })
    }

    /// Records all from now on into this folder, for a [`Replay`](crate::Replay).
    pub fn record(&mut self, dir: impl Into<PathBuf>) -> Result<(), StoreError> {
        self.host.start_recording(dir.into())
    }

    /// The host.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// The host, for use between runs.
    pub fn host_mut(&mut self) -> &mut Host {
        &mut self.host
    }

    /// The pacer, to see its rate and whether it is frozen or sprinting.
    pub fn pacer(&self) -> &Pacer {
        &self.pacer
    }

    /// A sample of the meters that the metrics also show.
    pub fn health(&self) -> Health {
        Health::of(&self.host, &self.pacer)
    }

    pub(super) fn orders(&self) -> &Orders<Self> {
        &self.orders
    }

    /// Ticks until [`Remote::stop`](crate::Remote::stop), or until a drain is over. `observe` runs on the tick
    /// thread, so it should be quick.
    pub fn run(&mut self, observe: impl FnMut(DriverEvent<'_>)) {
        self.run_for(u64::MAX, observe);
    }

    /// Like [`Self::run`], but for at most this many ticks. The first is due at once.
    pub fn run_for(&mut self, mut ticks: u64, mut observe: impl FnMut(DriverEvent<'_>)) {
        #[cfg(feature = "net")]
        let monitor = self.monitor.clone();
        let observe: Observer<'_> = &mut |event| {
            #[cfg(feature = "net")]
            if let Some(monitor) = &monitor {
                monitor.observe(event);
            }
            observe(event);
        };
        let (_timer, clock) = (FineTimer::request(), self.host.clock().clone());
        self.orders.attach_to_this_thread();
        self.pacer.resume(clock.now());
        loop {
            self.take_orders(observe);
            if self.orders.take_stop() || ticks == 0 {
                return;
            }
            let now = clock.now();
            self.beat_if_due(now, observe);
            if let Some(saver) = &mut self.saver {
                saver.save_if_due(&mut self.host, now);
            }
            if self.drain.is_over(&self.host, &mut self.pacer, now, observe) {
                return;
            }

            let Self { host, pacer, orders, strain, .. } = self;
            let mut next_due = pacer.run_due(&*clock, |slot| {
                host.tick_in(slot);
                host.flush_recording(slot.sprinting);
                let report = host.report();
                announce(host, report.tick, &report.deploys, &report.rejections, observe);
                observe(DriverEvent::Ticked { host, slot });
                strain.announce(report, observe);
                ticks -= 1;
                if ticks == 0 || !orders.is_empty() {
                    slot.make_last();
                }
            });
            if pacer.is_frozen() {
                next_due = next_due
                    .min(host.send_frozen_frame(Duration::from_secs_f64(pacer.rate().recip())));
            }
            if ticks > 0 && orders.is_empty() {
                clock.sleep_until(next_due.min(self.next_heartbeat()), self.pacer.sleep_lead());
            }
        }
    }

    /// Releases all characters, ends the recording, and saves a last snapshot if there is a state folder.
    /// It waits for each, and gives the snapshot's file.
    pub fn finish(&mut self) -> Result<Option<PathBuf>, StoreError> {
        let released = saver::release_characters(&mut self.host);
        self.host.finish_recording();
        let saved = self.saver.take().map(|_| saver::save_last(&mut self.host)).transpose();
        self.host.close_log();
        released.and(saved)
    }

    fn next_heartbeat(&self) -> Duration {
        self.last_heartbeat + Duration::from_millis(self.host.config().door.heartbeat_ms.into())
    }

    fn beat_if_due(&mut self, now: Duration, observe: Observer<'_>) {
        if now < self.next_heartbeat() {
            return;
        }
        // Heartbeats keep to a grid, unless whole periods were missed.
        self.last_heartbeat = self.next_heartbeat();
        if now >= self.next_heartbeat() {
            self.last_heartbeat = now;
        }
        observe(DriverEvent::Heartbeat { host: &self.host, health: &self.health() });
    }

    fn take_orders(&mut self, observe: Observer<'_>) {
        while let Some(order) = self.orders.pop() {
            self.announce_ended_sprint(observe);
            let (now, pacer) = (self.host.clock().now(), &mut self.pacer);
            match order {
                Order::Freeze => pacer.freeze(),
                Order::Unfreeze => pacer.unfreeze(now),
                Order::Step(ticks) => pacer.step(ticks, now),
                Order::SetRate(rate) => pacer.set_rate(rate, now),
                Order::Sprint(ticks) => pacer.start_sprint(ticks, now),
                Order::StopSprint => pacer.stop_sprint(now),
                Order::Tell(Notice::Rejected(rejection)) => {
                    observe(DriverEvent::Rejected {
                        tick: self.host.ticks(),
                        rejection: &rejection,
                    });
                }
                Order::Tell(Notice::Saved { tick, outcome }) => {
                    observe(DriverEvent::Saved { tick, outcome: outcome.as_deref() });
                }
                Order::Call(call) => {
                    self.catch_up(observe);
                    call(self);
                }
            }
        }
        self.catch_up(observe);
    }

    /// Lets in the inputs and deploys that have come since the last tick.
    fn catch_up(&mut self, observe: Observer<'_>) {
        self.announce_ended_sprint(observe);
        let changes = self.host.take_changes();
        announce(&self.host, self.host.ticks(), &changes.deploys, &changes.rejections, observe);
        if self.pacer.is_frozen() {
            self.host.flush_recording(false);
        }
        self.host.checkpoint_between_ticks(self.pacer.is_frozen());
        if let Some(watcher) = &mut self.watcher {
            watcher.follow_revision(self.host.revision());
        }
        #[cfg(feature = "net")]
        if let Some(monitor) = &self.monitor {
            monitor.refresh(&self.host, &self.pacer);
        }
    }

    fn announce_ended_sprint(&mut self, observe: Observer<'_>) {
        if let Some(sprint) = self.pacer.take_ended_sprint() {
            observe(DriverEvent::SprintEnded(sprint));
        }
    }
}

/// For the admin API.
#[cfg(feature = "net")]
impl Driver {
    /// The monitor, which is kept up from the first call on.
    pub(crate) fn monitor(&mut self) -> Monitor {
        let first_event = self.restoration.take().map(|it| it.to_json());
        self.monitor.get_or_insert_with(|| Monitor::new(&self.host, first_event)).clone()
    }

    /// What is in the plugin folder and does not run.
    pub(crate) fn undeployed(&self) -> SharedUndeployed {
        self.undeployed.clone()
    }

    /// Deploys the folder as it is now. `None` if there is no folder, or too many reloads wait.
    pub(crate) fn reload(&self, force: bool) -> Option<Receiver<Result<Reloaded, Rejection>>> {
        self.watcher.as_ref()?.reload(force)
    }
}

fn announce(
    host: &Host,
    tick: u64,
    deploys: &[Deployed],
    rejections: &[Rejection],
    observe: Observer<'_>,
) {
    for deploy in deploys {
        observe(DriverEvent::Deployed { host, deploy });
    }
    for rejection in rejections {
        observe(DriverEvent::Rejected { tick, rejection });
    }
}
