//! Gathers a tick's inputs from the adapters, steps the simulation, and hands them its outputs.

use std::{sync::Arc, time::Duration};

use serde_json::json;

use super::{Host, directory::Completion};
use crate::{
    data::{
        replication::SceneTime,
        schema::{Entity, builtin},
    },
    services::answer_to,
    simulation::{
        Applied, Changes, Incoming, Input, LevelChange, TickConditions, TickInput, TickOutput,
        TickReport, Track,
    },
    systems::{
        api::Ask,
        executor::{SystemReport, Timing},
        release::{Deploy, Release},
    },
    timing::{
        clock::TickSlot,
        overload::{Level, Sample},
    },
    util::rejection::Rejection,
};

impl Host {
    /// Runs one tick, for a caller that keeps its own time. The next is due after as many
    /// intervals as the multiplier of [`Self::load_state`] says.
    pub fn tick(&mut self) -> &TickReport {
        self.tick_in(&mut TickSlot::on_time(self.interval(), self.load_state().multiplier))
    }

    /// Runs the tick that a [`Pacer`](crate::Pacer) found due.
    pub fn tick_in(&mut self, slot: &mut TickSlot) -> &TickReport {
        let started_at = self.clock().now();
        let conditions = TickConditions {
            real_time: slot.real_time,
            interval: slot.base_interval,
            utc: self.clock().utc(),
            load: self.load_state(),
            timing: Timing::Measured,
        };
        let input =
            TickInput { incoming: self.gather(), conditions: conditions.clone(), started_at };
        let tick = self.ticks();
        self.shown_at = Some(started_at);

        let TickOutput {
            applied,
            to_players,
            asks,
            faults,
            diagnoses,
            overdrawn,
            first_commits,
            mut load,
            timing,
        } = self.simulation.step(input, &mut self.report);

        if let Some(recorder) = &mut self.recorder {
            recorder.note_applied(&applied);
            recorder.note_tick(tick, &conditions, timing);
        }
        self.notify_adapters(applied);
        self.report_changes();
        if let Some(to_players) = to_players {
            self.door.send(to_players);
            load.duration +=
                self.report.extend_to(self.simulation.clock().now(), Track::Replication);
        }
        self.deploys.on_tick(&self.simulation, &faults, diagnoses, &first_commits);
        for plugin in overdrawn {
            self.deploys.set_aside(plugin);
        }
        self.detect_overload(&load, slot);
        self.send_asks(asks);
        self.storage.note_change();
        self.storage.poll(&self.simulation);
        &self.report
    }

    /// Compiles and swaps on this thread. While ticks are due, use [`Self::deployer`] instead.
    pub fn deploy(&mut self, deploy: &Deploy) -> Result<(), Rejection> {
        self.apply_waiting();
        let staging = self.deploys.deployer().stage_between_ticks(deploy)?;
        self.apply_waiting();
        staging.wait().map(drop)
    }

    /// Lets staged deploys go live without a tick, as a frozen server needs, and sends players a
    /// frame if they have had none for a while. Gives what no report has told of yet.
    pub fn idle(&mut self) -> Changes {
        let changes = self.take_changes();
        self.checkpoint_between_ticks(true);
        self.send_frozen_frame(self.interval());
        changes
    }

    /// [`Self::idle`] without the frame and the checkpoint.
    pub(crate) fn take_changes(&mut self) -> Changes {
        self.apply_waiting();
        self.deploys.take_changes()
    }

    /// Sends players a frame if one is due while no tick runs, and gives when the next will be.
    pub(crate) fn send_frozen_frame(&mut self, interval: Duration) -> Duration {
        let (now, period) =
            (self.clock().now(), SceneTime::frozen_period(interval, &self.config().door));
        if self.shown_at.is_none_or(|it| now >= it + period) {
            self.shown_at = Some(now);
            if let Some(frame) =
                self.simulation.frozen_output(interval, self.load_state().multiplier)
            {
                self.door.send(frame);
            }
        }
        self.shown_at.unwrap_or(now) + period
    }

    /// The time between ticks at the configured rate.
    pub(super) fn interval(&self) -> Duration {
        Duration::from_secs_f64(1.0 / self.config().tick.rate)
    }

    /// Takes all that waits: the inbox and staged deploys, then the door's, then services' answers.
    fn gather(&mut self) -> Vec<Incoming> {
        let mut incoming = self.inbox.take();
        if incoming.iter().any(|it| matches!(it, Incoming::Deploy(_))) {
            // Whoever stages the next deploy should know how this one went without waiting out a tick.
            self.apply(std::mem::take(&mut incoming));
        }
        let from_door = self
            .door
            .take_inputs(self.simulation.is_congested(), |it| self.simulation.room_for_input(it));
        incoming.extend(from_door.into_iter().map(Incoming::Input));
        for completion in self.directory.take_due() {
            match completion {
                Completion::Input(input) => incoming.push(Incoming::Input(input)),
                Completion::Callback(callback) => {
                    // The embedder's code must see all that came before it.
                    self.apply(std::mem::take(&mut incoming));
                    callback.run(self);
                }
            }
        }
        incoming
    }

    /// Applies all that waits, with no tick.
    pub(super) fn apply_waiting(&mut self) {
        let incoming = self.gather();
        self.apply(incoming);
    }

    fn apply(&mut self, incoming: Vec<Incoming>) {
        let applied = self.simulation.apply_all(incoming);
        self.notify_between_ticks(applied);
    }

    /// Applies one input with no tick. Gives the new entity if it is a spawn.
    pub(super) fn apply_input(&mut self, input: Input) -> Result<Entity, String> {
        let entity = self.simulation.apply_input(&input)?;
        self.notify_between_ticks(vec![Applied::Input(input)]);
        Ok(entity)
    }

    fn notify_between_ticks(&mut self, applied: Vec<Applied>) {
        if let Some(recorder) = &mut self.recorder {
            recorder.note_applied(&applied);
        }
        if applied.iter().any(|it| matches!(it, Applied::Deploy(deploy) if deploy.result.is_ok())) {
            // Readers pair a report's systems with the plan's.
            let systems = self.plan().systems.iter();
            self.report.systems = systems.map(|it| SystemReport::new(it.name.clone())).collect();
        }
        self.notify_adapters(applied);
    }

    /// Tells the adapters of the deploys and switches that have been applied.
    fn notify_adapters(&mut self, applied: Vec<Applied>) {
        for item in applied {
            self.storage.note_change();
            match item {
                Applied::Input(Input::SetEnabled { .. }) => self.revision += 1,
                Applied::Input(_) => {}
                Applied::Deploy(outcome) => {
                    if let Ok(installed) = &outcome.result {
                        self.revision += 1;
                        let Release { artifacts, replication, .. } = &*installed.release;
                        self.door.reconfigure(artifacts.config.clone(), &replication.commands);
                    }
                    self.deploys.on_deploy(*outcome, self.simulation.release());
                }
            }
        }
    }

    /// Adds the deploys and rejections since the last report to this tick's.
    pub(super) fn report_changes(&mut self) {
        let Changes { deploys, rejections } = self.deploys.take_changes();
        self.report.deploys = deploys;
        self.report.rejections = rejections;
    }

    fn detect_overload(&mut self, load: &Sample, slot: &mut TickSlot) {
        let from = self.detector.state();
        // A sprint has no interval to keep, so its ticks say nothing about load.
        let signal = if slot.sprinting {
            None
        } else {
            self.detector.observe(load, &self.simulation.config().overload)
        };
        let to = self.detector.state();
        slot.set_multiplier(to.multiplier);
        self.report.level_change =
            signal.map(|signal| LevelChange::new(from, to, signal, &self.report.systems));

        if to.level == Level::PlayerShedding && from.level != Level::PlayerShedding {
            let name = builtin::CRITICAL_OVERLOAD.to_owned();
            _ = self
                .apply_input(Input::Event { name, fields: json!({"multiplier": to.multiplier}) });
            if let Some(mut callback) = self.on_critical_overload.take() {
                callback(self);
                self.on_critical_overload.get_or_insert(callback);
            }
        }
    }

    fn send_asks(&mut self, asks: Vec<Arc<Ask>>) {
        for ask in asks {
            let id = ask.id;
            if let Some(call) = self.services.call_for(ask, self.simulation.config())
                && let Err(error) = self.directory.submit(call)
            {
                _ = self.apply_input(answer_to(id, Err(error.to_string())));
            }
        }
    }
}
