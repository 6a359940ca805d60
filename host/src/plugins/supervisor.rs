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
    pending::{FollowUp, Staging},
    probation::Probations,
    trial::{Candidate, Trial},
};
use crate::{
    simulation::{Changes, DeployOutcome, Installed, Simulation},
    systems::{api::Fault, executor::Diagnosis, release::Release},
    util::{
        background::{Background, Threads},
        rejection::Rejection,
    },
};

/// Deploys and rejections that are remembered for a report, if no tick comes to take them.
const MAX_UNREPORTED: usize = 256;

/// Stages the deploys that the host itself decides on. It can be cloned and used from any thread.
#[derive(Clone)]
struct Orders {
    deployer: Deployer,
    /// It does nothing else, so that no rollback has to wait.
    thread: Background,
    report_failure: Sender<Rejection>,
}

impl Orders {
    fn stage(&self, stage: impl FnOnce(&Deployer) -> Result<Staging, Rejection> + Send + 'static) {
        let (deployer, report) = (self.deployer.clone(), self.report_failure.clone());
        self.thread.run(move || {
            if let Err(rejection) = stage(&deployer) {
                _ = report.send(rejection);
            }
        });
    }
}

pub(crate) struct Supervisor {
    orders: Orders,
    /// Orders that could not be staged. Each probation and each overdraft gives at most one.
    failed_orders: Receiver<Rejection>,
    probations: Probations,
    trials: Background,
    /// Frees the builds that nothing needs any more.
    background: Background,
    unreported: Changes,
}

impl Supervisor {
    pub(crate) fn start(
        deployer: Deployer,
        background: Background,
        threads: Threads,
    ) -> io::Result<Self> {
        let (report_failure, failed_orders) = mpsc::channel();
        Ok(Self {
            orders: Orders {
                deployer,
                thread: Background::start("tw-rollback", threads)?,
                report_failure,
            },
            failed_orders,
            probations: Probations::default(),
            trials: Background::start("tw-trial", threads)?,
            background,
            unreported: Changes::default(),
        })
    }

    pub(crate) fn deployer(&self) -> &Deployer {
        &self.orders.deployer
    }

    /// Handles what became of a staged deploy. `live` is the release that runs now.
    pub(crate) fn on_deploy(&mut self, outcome: DeployOutcome, live: &Arc<Release>) {
        let DeployOutcome { staged, is_stale, result } = outcome;
        let Some(mut pending) = self.deployer().pending().remove(&staged) else { return };
        if !result.as_ref().is_ok_and(|it| Arc::ptr_eq(&it.release, &staged)) {
            self.deployer().pending().withdraw(&staged, live);
        }
        match (result, std::mem::replace(&mut pending.follow_up, FollowUp::Nothing)) {
            (Ok(Installed { release, summary, faulty, culprits }), follow_up) => {
                let fresh =
                    if let FollowUp::Probation(change) = follow_up { Some(change) } else { None };
                self.background.free(self.probations.on_deploy(&release, &summary, fresh, faulty));
                _ = pending.result_sender.send(Ok(summary.clone()));
                remember(&mut self.unreported.deploys, summary);
                if let Some(culprits) = culprits {
                    self.set_aside(culprits);
                }
            }
            (Err(_), FollowUp::RollBackAgain(change, fault)) if is_stale => {
                self.orders.stage(move |deployer| deployer.roll_back_failed(&change, *fault));
            }
            (Err(rejection), _) => {
                if pending.result_sender.send(Err(rejection.clone())).is_err() {
                    self.report(rejection);
                }
            }
        }
        self.background.free((staged, pending));
    }

    /// Handles a tick, and has the deploys that failed their probation in it rolled back.
    pub(crate) fn on_tick(
        &mut self,
        simulation: &Simulation,
        faults: &[Fault],
        diagnoses: Vec<Diagnosis>,
        first_commits: &[Arc<str>],
    ) {
        self.deployer().note_tick();
        self.probations.on_tick(faults, first_commits);
        let players = simulation.state().roster.present.len();
        for diagnosis in diagnoses {
            let candidates = self.probations.candidates(&diagnosis, simulation.release());
            let (orders, Diagnosis { fault, cause }) = (self.orders.clone(), diagnosis.clone());
            let blame = move |culprit: &Candidate| {
                if culprit.record.add_fault(cause.sender, players) {
                    let change = culprit.change.clone();
                    orders.stage(move |deployer| deployer.roll_back_failed(&change, fault));
                }
            };
            if let Some(culprit) = candidates.first().filter(|it| !it.needs_trial) {
                blame(culprit);
            } else if let Some(trial) =
                Trial::new(candidates, diagnosis, || simulation.copy_for_trial())
            {
                self.trials.run(move || {
                    if let Some(culprit) = trial.culprit() {
                        blame(culprit);
                    }
                });
            }
        }
    }

    /// Has these limited plugins set aside until their builds or the config change.
    pub(crate) fn set_aside(&self, Rejection { plugins, reason }: Rejection) {
        self.orders.stage(move |deployer| deployer.set_aside(&plugins, &reason));
    }

    /// Keeps a rejection that nobody waits to hear of for the next report.
    pub(crate) fn report(&mut self, rejection: Rejection) {
        remember(&mut self.unreported.rejections, rejection);
    }

    /// The deploys and rejections since the last call.
    pub(crate) fn take_changes(&mut self) -> Changes {
        while let Ok(rejection) = self.failed_orders.try_recv() {
            self.report(rejection);
        }
        std::mem::take(&mut self.unreported)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.deployer().pending().close();
    }
}

fn remember<T>(unreported: &mut Vec<T>, item: T) {
    if unreported.len() == MAX_UNREPORTED {
        unreported.remove(0);
    }
    unreported.push(item);
}
