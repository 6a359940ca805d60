//! The tick thread's side of deploys: it hears how each went, and orders rollbacks.

use std::{
    io,
    sync::{
        Arc,
        mpsc::{self, Receiver, Sender},
    },
};

use super::{
    deployer::Deployer,
    probation::{Failed, Probations},
};
use crate::{
    simulation::{Changes, DeployOutcome},
    systems::{api::Fault, release::Release},
    util::{background::Background, rejection::Rejection},
};

/// Deploys and rejections that are remembered for a report, if no tick comes to take them.
const MAX_UNREPORTED: usize = 256;

pub(crate) struct Supervisor {
    deployer: Deployer,
    probations: Probations,
    /// Stages rollbacks, and does nothing else, so that none has to wait.
    rollbacks: Background,
    /// Frees the builds that nothing needs any more.
    background: Background,
    /// Rollbacks that could not be staged. Each probation orders at most one.
    failed_rollbacks: Receiver<Rejection>,
    report_failed_rollback: Sender<Rejection>,
    unreported: Changes,
}

impl Supervisor {
    pub(crate) fn start(deployer: Deployer, background: Background) -> io::Result<Self> {
        let (report_failed_rollback, failed_rollbacks) = mpsc::channel();
        Ok(Self {
            deployer,
            probations: Probations::default(),
            rollbacks: Background::start("tw-rollback")?,
            background,
            failed_rollbacks,
            report_failed_rollback,
            unreported: Changes::default(),
        })
    }

    pub(crate) fn deployer(&self) -> &Deployer {
        &self.deployer
    }

    /// Handles what became of a staged deploy. `live` is the release that runs now.
    pub(crate) fn on_deploy(&mut self, outcome: DeployOutcome, live: &Arc<Release>) {
        let DeployOutcome { release, result } = outcome;
        let Some(mut pending) = self.deployer.pending().remove(&release) else { return };
        match result {
            Ok(installed) => {
                let ended =
                    self.probations.on_deploy(&release, pending.probation.take(), installed.faulty);
                self.background.free(ended);
                _ = pending.result_sender.send(Ok(installed.summary.clone()));
                remember(&mut self.unreported.deploys, installed.summary);
            }
            Err(rejection) => {
                self.deployer.pending().withdraw(&release, live);
                if pending.result_sender.send(Err(rejection.clone())).is_err() {
                    self.report(rejection);
                }
            }
        }
        self.background.free((release, pending));
    }

    /// Handles a tick, and has the deploys that failed their probation in it rolled back.
    pub(crate) fn on_tick(&mut self, faults: &[Fault], first_commits: &[Arc<str>]) {
        for Failed { change, fault } in self.probations.on_tick(faults, first_commits) {
            let (deployer, report) = (self.deployer.clone(), self.report_failed_rollback.clone());
            self.rollbacks.run(move || {
                if let Err(rejection) = deployer.roll_back_failed(&change, fault) {
                    _ = report.send(rejection);
                }
            });
        }
    }

    /// Keeps a rejection that nobody waits to hear of for the next report.
    pub(crate) fn report(&mut self, rejection: Rejection) {
        remember(&mut self.unreported.rejections, rejection);
    }

    /// The deploys and rejections since the last call.
    pub(crate) fn take_changes(&mut self) -> Changes {
        while let Ok(rejection) = self.failed_rollbacks.try_recv() {
            self.report(rejection);
        }
        std::mem::take(&mut self.unreported)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.deployer.pending().close();
    }
}

fn remember<T>(unreported: &mut Vec<T>, item: T) {
    if unreported.len() == MAX_UNREPORTED {
        unreported.remove(0);
    }
    unreported.push(item);
}
