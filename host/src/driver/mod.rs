//! The loop that keeps a host ticking, and sees to its folder, its heartbeat, its drain and its state.

mod drain;
mod event;
mod folder;
mod health;
mod key_file;
#[cfg(feature = "net")]
pub(crate) mod monitor;
mod reconcile;
mod remote;
mod saver;
mod scan;
mod timer_resolution;
mod watcher;

use std::{io, path::PathBuf, time::Duration};

pub use event::DriverEvent;
pub use folder::{FolderError, PluginFolder};
#[cfg(feature = "net")]
pub(crate) use health::millis;
pub use health::{Health, ShardState};
pub use key_file::KeyFile;
pub use remote::{Remote, RemoteError};

use self::{
    drain::Drain, remote::Order, saver::Saver, timer_resolution::FineTimer, watcher::Watcher,
};
use crate::{
    clock::Pacer,
    host::{Deployed, Host},
    recording::Recorder,
    rejection::Rejection,
    store::{StateDir, StoreError},
};

/// Runs a host on its clock.
pub struct Driver {
    host: Host,
    pacer: Pacer,
    remote: Remote,
    watcher: Option<Watcher>,
    saver: Option<Saver>,
    recorder: Option<Recorder>,
    #[cfg(feature = "net")]
    monitor: Option<monitor::Monitor>,
    drain: Drain,
    last_heartbeat: Duration,
}

crate::text::debug_by_name!(Driver);

type Observer<'a> = &'a mut dyn FnMut(DriverEvent<'_>);

impl Driver {
    /// Takes over a host. Nothing runs yet.
    pub fn new(host: Host) -> Self {
        let now = host.clock().now();
        let pacer = Pacer::new(&host.config().tick, now);
        Self {
            remote: Remote::new(pacer.meter()),
            host,
            pacer,
            watcher: None,
            saver: None,
            recorder: None,
            #[cfg(feature = "net")]
            monitor: None,
            drain: Drain::default(),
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

    fn follow(&mut self, folder: PluginFolder, by_itself: bool) -> io::Result<()> {
        self.watcher =
            Some(Watcher::start(folder, self.host.deployer(), self.remote.clone(), by_itself)?);
        Ok(())
    }

    /// Saves a snapshot there every `state.save_seconds`, soon after a deploy or a switch, and in [`Self::finish`].
    pub fn keep_state(&mut self, dir: StateDir) -> io::Result<()> {
        self.saver = Some(Saver::start(dir, &self.host, self.remote.clone())?);
        Ok(())
    }

    /// Records all from now on into this folder, for a [`Replay`](crate::Replay).
    pub fn record(&mut self, dir: impl Into<PathBuf>) -> Result<(), StoreError> {
        self.recorder.take().into_iter().for_each(|earlier| earlier.finish(&mut self.host));
        self.recorder = Some(Recorder::start(dir.into(), &mut self.host)?);
        Ok(())
    }

    /// A handle for steering the loop from any thread, or from the observer.
    pub fn remote(&self) -> Remote {
        self.remote.clone()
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

    /// Ticks until [`Remote::stop`], or until a drain is over. `observe` runs on the tick thread, so it should be quick.
    pub fn run(&mut self, observe: impl FnMut(DriverEvent<'_>)) {
        self.run_for(u64::MAX, observe);
    }

    /// Like [`Self::run`], but for at most this many ticks. The first is due at once.
    pub fn run_for(&mut self, mut ticks: u64, mut observe: impl FnMut(DriverEvent<'_>)) {
        #[cfg(feature = "net")]
        let monitor = self.monitor.clone();
        let observe: Observer<'_> = &mut |event| {
            #[cfg(feature = "net")]
            monitor.iter().for_each(|monitor| monitor.observe(event));
            observe(event);
        };
        let (_timer, clock) = (FineTimer::request(), self.host.clock().clone());
        self.remote.attach_to_this_thread();
        self.pacer.resume(clock.now());
        loop {
            self.obey_orders(observe);
            if self.remote.take_stop() || ticks == 0 || self.do_chores(clock.now(), observe) {
                return;
            }
            let Self { host, pacer, remote, recorder, .. } = self;
            let next_due = pacer.run_due(&*clock, |slot| {
                host.tick_in(slot);
                recorder.iter_mut().for_each(|recorder| recorder.keep_up(host, slot.sprinting));
                announce(
                    host,
                    host.report().tick,
                    (&host.report().deploys, &host.report().rejections),
                    observe,
                );
                observe(DriverEvent::Ticked { host, slot });
                ticks -= 1;
                if ticks == 0 || remote.has_orders() {
                    slot.make_last();
                }
            });
            if ticks > 0 && !remote.has_orders() {
                clock.sleep_until(next_due.min(self.next_heartbeat()), self.pacer.sleep_lead());
            }
        }
    }

    /// Ends the recording, and saves a last snapshot if there is a state folder. It waits for both,
    /// and gives the snapshot's file.
    pub fn finish(&mut self) -> Result<Option<PathBuf>, StoreError> {
        self.recorder.take().into_iter().for_each(|recorder| recorder.finish(&mut self.host));
        self.saver.take().map(|saver| saver.finish(&self.host)).transpose()
    }

    fn next_heartbeat(&self) -> Duration {
        self.last_heartbeat + Duration::from_millis(self.host.config().door.heartbeat_ms.into())
    }

    /// Says whether a drain is over.
    fn do_chores(&mut self, now: Duration, observe: Observer<'_>) -> bool {
        if now >= self.next_heartbeat() {
            // On a grid, unless whole periods were missed.
            self.last_heartbeat = self.next_heartbeat();
            self.last_heartbeat =
                if now >= self.next_heartbeat() { now } else { self.last_heartbeat };
            observe(DriverEvent::Heartbeat { host: &self.host, health: &self.health() });
        }
        self.saver.iter_mut().for_each(|saver| saver.save_if_due(&self.host, now));
        self.drain.follow(&self.host, &mut self.pacer, now, observe)
    }

    fn obey_orders(&mut self, observe: Observer<'_>) {
        while let Some(order) = self.remote.next_order() {
            let (now, pacer) = (self.host.clock().now(), &mut self.pacer);
            pacer
                .take_ended_sprint()
                .into_iter()
                .for_each(|sprint| observe(DriverEvent::SprintEnded(sprint)));
            match order {
                Order::Freeze => pacer.freeze(),
                Order::Unfreeze => pacer.unfreeze(now),
                Order::Step(ticks) => pacer.step(ticks, now),
                Order::SetRate(rate) => pacer.set_rate(rate, now),
                Order::Sprint(ticks) => pacer.start_sprint(ticks, now),
                Order::StopSprint => pacer.stop_sprint(now),
                Order::Report(rejection) => observe(DriverEvent::Rejected {
                    tick: self.host.ticks(),
                    rejection: &rejection,
                }),
                Order::Saved(tick, outcome) => {
                    observe(DriverEvent::Saved { tick, outcome: outcome.as_deref() })
                }
                Order::Call(call) => {
                    self.catch_up(observe);
                    call(self);
                }
            }
        }
        self.catch_up(observe);
    }

    /// Lets in what has come since the last tick.
    fn catch_up(&mut self, observe: Observer<'_>) {
        self.pacer
            .take_ended_sprint()
            .into_iter()
            .for_each(|sprint| observe(DriverEvent::SprintEnded(sprint)));
        let changes = self.host.idle();
        announce(&self.host, self.host.ticks(), (&changes.deploys, &changes.rejections), observe);
        if self.pacer.is_frozen() {
            self.recorder.iter_mut().for_each(|recorder| recorder.keep_up(&mut self.host, false));
        }
        #[cfg(feature = "net")]
        self.monitor.iter().for_each(|monitor| monitor.refresh(self));
    }
}

fn announce(
    host: &Host,
    tick: u64,
    (deploys, rejections): (&[Deployed], &[Rejection]),
    observe: Observer<'_>,
) {
    deploys.iter().for_each(|deploy| observe(DriverEvent::Deployed { host, deploy }));
    rejections.iter().for_each(|rejection| observe(DriverEvent::Rejected { tick, rejection }));
}
