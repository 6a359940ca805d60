//! What a driver tells its observer, and the same as JSON.

use std::path::Path;

use serde_json::{Value, json};

use super::health::Health;
use crate::{
    host::Host,
    persistence::files::StoreError,
    simulation::{Deployed, Loaded, Rollback, TickReport},
    systems::executor::SystemReport,
    timing::clock::{Sprint, TickSlot},
    util::rejection::Rejection,
};

/// Something that happened in [`Driver::run`](crate::Driver::run).
#[derive(Clone, Copy, Debug)]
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
    /// A system was over its soft fuel budget in the tick that just ran, or else was skipped as its
    /// plugin is over its share. It comes at most once in 30 s for a system.
    #[non_exhaustive]
    Strained {
        /// That tick.
        tick: u64,
        /// The system's part of its report.
        system: &'a SystemReport,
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
    /// Comes every `door.heartbeat_ms`, also while frozen, and stops if the loop stalls.
    #[non_exhaustive]
    Heartbeat {
        /// The host, between ticks.
        host: &'a Host,
        /// A sample of its meters.
        health: &'a Health,
    },
    /// A drain began.
    #[non_exhaustive]
    Draining {
        /// The next tick to run.
        tick: u64,
        /// Players who are still here.
        population: usize,
    },
    /// A drain reached its deadline with players still here. Nobody is disconnected.
    #[non_exhaustive]
    DrainOverdue {
        /// The next tick to run.
        tick: u64,
        /// Players who are still here.
        population: usize,
        /// Those of them who block it.
        blocked: usize,
    },
    /// A snapshot was written, or could not be.
    #[non_exhaustive]
    Saved {
        /// The tick that it would go on with.
        tick: u64,
        /// Its file.
        outcome: Result<&'a Path, &'a StoreError>,
    },
}

pub(super) type Observer<'a> = &'a mut dyn FnMut(DriverEvent<'_>);

fn event(name: &str, mut fields: Value) -> Value {
    fields["event"] = name.into();
    fields
}

fn explained(name: &str, tick: u64, Rejection { plugins, reason }: &Rejection) -> Value {
    event(
        name,
        json!({"tick": tick, "plugin": plugins.first(), "plugins": plugins, "reason": reason}),
    )
}

impl DriverEvent<'_> {
    /// The objects that `tickwright run --json` prints for it. Most ticks have none.
    pub fn to_json(self) -> Vec<Value> {
        vec![match self {
            Self::Ticked { host, .. } => return host.report().to_json(),
            Self::Strained { tick, system } if system.over_budget => {
                let SystemReport { name, fuel, overruns, .. } = system;
                event(
                    "overrun",
                    json!({"tick": tick, "system": name, "fuel": fuel, "overruns": overruns}),
                )
            }
            Self::Strained { tick, system } => {
                event("over-share", json!({"tick": tick, "system": system.name}))
            }
            Self::Deployed { deploy, .. } => return deployed(deploy),
            Self::Rejected { tick, rejection } => explained("rejected", tick, rejection),
            Self::SprintEnded(_) => return Vec::new(),
            Self::Heartbeat { health, .. } => event("health", json!(health)),
            Self::Draining { tick, population } => {
                event("draining", json!({"tick": tick, "population": population}))
            }
            Self::DrainOverdue { tick, population, blocked } => event(
                "drain-overdue",
                json!({"tick": tick, "population": population, "blocked": blocked}),
            ),
            Self::Saved { tick, outcome: Ok(file) } => {
                event("snapshot", json!({"tick": tick, "file": file.to_string_lossy()}))
            }
            Self::Saved { tick, outcome: Err(error) } => {
                event("snapshot-failed", json!({"tick": tick, "reason": error.to_string()}))
            }
        }]
    }
}

impl TickReport {
    /// Its faults and its change of level, as `tickwright run --json` prints them.
    pub fn to_json(&self) -> Vec<Value> {
        let level = self.level_change.iter().map(|change| {
            let costliest: Vec<&str> = change.costliest.iter().map(|system| &*system.name).collect();
            let (level, multiplier) = (change.to.level, change.to.multiplier);
            event("level", json!({"tick": self.tick, "level": level, "multiplier": multiplier, "signal": change.signal, "costliest": costliest}))
        });
        self.faults.iter().map(|fault| event("fault", json!(fault))).chain(level).collect()
    }
}

/// The tick that a host was restored at, and what its state folder could not give back.
#[cfg(feature = "net")]
#[derive(Default, serde::Serialize)]
pub(super) struct Restoration {
    tick: u64,
    damaged: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    log: Option<crate::persistence::log::Recovery>,
}

#[cfg(feature = "net")]
impl Restoration {
    pub(super) fn at(tick: u64) -> Self {
        Self { tick, ..Self::default() }
    }

    pub(super) fn take_losses(&mut self, dir: &crate::persistence::state_dir::StateDir) {
        self.damaged = dir.damaged().map(|it| it.to_string_lossy().into_owned()).collect();
        self.log = dir.recovery().cloned();
    }

    pub(super) fn to_json(&self) -> Value {
        event("restored", json!(self))
    }
}

fn deployed(deploy: &Deployed) -> Vec<Value> {
    let (tick, mut events) = (deploy.tick, Vec::new());
    if let Some(rollback) = &deploy.rollback {
        let culprit =
            if let Rollback::Fault(fault) = rollback { Some(&fault.plugin) } else { None };
        let plugins: Vec<&String> =
            deploy.loaded.iter().map(|it| &it.plugin).chain(&deploy.removed).collect();
        events.push(event("rolled-back", json!({"tick": tick, "plugin": culprit, "plugins": plugins, "reason": rollback.to_string()})));
    }
    events.extend(
        deploy
            .migrations
            .iter()
            .map(|system| event("migrated", json!({"tick": tick, "system": system}))),
    );
    for Loaded { plugin, generation, sha256, version } in &deploy.loaded {
        let mut fields =
            json!({"tick": tick, "plugin": plugin, "generation": generation, "sha256": sha256});
        if let Some(version) = version {
            fields["version"] = json!(version);
        }
        events.push(event("loaded", fields));
    }
    events.extend(
        deploy
            .removed
            .iter()
            .map(|plugin| event("removed", json!({"tick": tick, "plugin": plugin}))),
    );
    events.extend(deploy.set_aside.iter().map(|it| explained("set-aside", tick, it)));
    events.extend(deploy.refused.iter().map(|it| explained("rejected", tick, it)));
    events.extend(
        deploy.reassigned.iter().map(|it| event("reassigned", json!({"tick": tick, "reason": it}))),
    );
    if deploy.config_changed {
        events.push(event("config", json!({"tick": tick})));
    }
    if deploy.assets_changed {
        events.push(event("assets", json!({"tick": tick})));
    }
    if !deploy.pruned.is_empty() {
        events.push(event("pruned", json!({"tick": tick, "names": deploy.pruned})));
    }
    events
}
