//! The loop that keeps a host ticking, and feeds it a folder's changes.

mod folder;
mod reconcile;
mod remote;
mod scan;
mod timer_resolution;
mod watcher;

use std::{io, time::Duration};

pub use folder::{FolderError, PluginFolder};
pub use remote::{Remote, RemoteError};

use self::{remote::Order, timer_resolution::FineTimer, watcher::Watcher};
use crate::{
    clock::{Pacer, Sprint, TickSlot},
    host::{Deployed, Host},
    rejection::Rejection,
};

/// Something that happened in [`Driver::run`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum DriverEvent<'a> {
    /// A tick ran. [`Host::report`] tells of it.
    #[non_exhaustive]
    Ticked {
        /// The host, between ticks.
        host: &'a Host,
        /// When the tick ran, by the clock.
        slot: &'a TickSlot,
    },
    /// A deploy went live.
    #[non_exhaustive]
    Deployed {
        /// The host, with its new plan.
        host: &'a Host,
        /// What changed.
        deploy: &'a Deployed,
    },
    /// A deploy was refused, or failed as it went live.
    #[non_exhaustive]
    Rejected {
        /// The next tick to run.
        tick: u64,
        /// Why.
        rejection: &'a Rejection,
    },
    /// A sprint finished or was stopped.
    SprintEnded(Sprint),
}

/// Runs a host on its clock.
pub struct Driver {
    host: Host,
    pacer: Pacer,
    remote: Remote,
    watcher: Option<Watcher>,
}

impl Driver {
    /// Takes over a host. Nothing runs yet.
    pub fn new(host: Host) -> Self {
        let pacer = Pacer::new(&host.config().tick, host.clock().now());
        Self { remote: Remote::new(pacer.meter()), host, pacer, watcher: None }
    }

    /// Deploys the folder's changes from now on. The host should have been built from it.
    pub fn watch(&mut self, folder: PluginFolder) -> io::Result<()> {
        self.watcher = Some(Watcher::start(folder, self.host.deployer(), self.remote.clone())?);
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

    /// Ticks until [`Remote::stop`]. `observe` runs on the tick thread, so it should be quick.
    pub fn run(&mut self, observe: impl FnMut(DriverEvent<'_>)) {
        self.run_for(u64::MAX, observe);
    }

    /// Like [`Self::run`], but for at most this many ticks. The first is due at once.
    pub fn run_for(&mut self, mut ticks: u64, mut observe: impl FnMut(DriverEvent<'_>)) {
        let (_timer, clock) = (FineTimer::request(), self.host.clock().clone());
        self.remote.attach_to_this_thread();
        self.pacer.resume(clock.now());
        loop {
            self.obey_orders(clock.now(), &mut observe);
            if self.remote.take_stop() || ticks == 0 {
                return;
            }
            let Self { host, pacer, remote, .. } = self;
            let next_due = pacer.run_due(&*clock, |slot| {
                host.tick_in(slot);
                announce(
                    host,
                    host.report().tick,
                    (&host.report().deploys, &host.report().rejections),
                    &mut observe,
                );
                observe(DriverEvent::Ticked { host, slot });
                ticks -= 1;
                if ticks == 0 || remote.has_orders() {
                    slot.make_last();
                }
            });
            if ticks > 0 && !remote.has_orders() {
                clock.sleep_until(next_due, pacer.sleep_lead());
            }
        }
    }

    fn obey_orders(&mut self, now: Duration, observe: &mut impl FnMut(DriverEvent<'_>)) {
        let Self { host, pacer, remote, .. } = self;
        loop {
            pacer
                .take_ended_sprint()
                .into_iter()
                .for_each(|sprint| observe(DriverEvent::SprintEnded(sprint)));
            match remote.next_order() {
                Some(Order::Freeze) => pacer.freeze(),
                Some(Order::Unfreeze) => pacer.unfreeze(now),
                Some(Order::Step(ticks)) => pacer.step(ticks, now),
                Some(Order::SetRate(rate)) => pacer.set_rate(rate, now),
                Some(Order::Sprint(ticks)) => pacer.start_sprint(ticks, now),
                Some(Order::StopSprint) => pacer.stop_sprint(now),
                Some(Order::Report(rejection)) => {
                    observe(DriverEvent::Rejected { tick: host.ticks(), rejection: &rejection });
                }
                None => break,
            }
        }
        let changes = host.idle();
        announce(host, host.ticks(), (&changes.deploys, &changes.rejections), observe);
    }
}

fn announce(
    host: &Host,
    tick: u64,
    (deploys, rejections): (&[Deployed], &[Rejection]),
    observe: &mut impl FnMut(DriverEvent<'_>),
) {
    deploys.iter().for_each(|deploy| observe(DriverEvent::Deployed { host, deploy }));
    rejections.iter().for_each(|rejection| observe(DriverEvent::Rejected { tick, rejection }));
}
