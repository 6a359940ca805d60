use std::time::Duration;

use super::{Changes, Host, TickReport, Track};
use crate::{
    clock::TickSlot,
    executor::{Script, exclusive},
    overload::LoadState,
    system::Moment,
};

impl Host {
    /// Runs one tick, for a caller that keeps its own time. The next is due after as many
    /// intervals as the multiplier of [`Self::load_state`] says.
    pub fn tick(&mut self) -> &TickReport {
        self.tick_in(&mut self.next_slot())
    }

    pub(super) fn next_slot(&self) -> TickSlot {
        TickSlot::on_time(
            Duration::from_secs_f64(1.0 / self.config().tick.rate),
            self.load_state().multiplier,
        )
    }

    /// Runs the tick that a [`Pacer`](crate::Pacer) found due.
    pub fn tick_in(&mut self, slot: &mut TickSlot) -> &TickReport {
        self.run_tick(slot, (self.clock.utc(), self.load_state()), None);
        self.judge_probations();
        self.judge_load(slot);
        if !self.holds_asks {
            self.send_asks();
        }
        &self.report
    }

    pub(super) fn run_tick(
        &mut self,
        slot: &mut TickSlot,
        (utc, load): (Duration, LoadState),
        script: Option<Script>,
    ) {
        let start = self.clock.now();
        let mut lap_start = start;

        self.take_inputs();
        let world = exclusive(&mut self.world);
        self.release.bindings.snapshots.iter().for_each(|&data| world.hold_tick_start(data));
        self.report.tracks[Track::Input as usize] = self.lap(&mut lap_start);
        exclusive(&mut self.world).survey(self.release.bindings.cell_grid());
        self.report.tracks[Track::Space as usize] = self.lap(&mut lap_start);

        self.utc = utc;
        let moment = Moment { real_time: slot.real_time, load, ..self.moment() };
        self.executor.run(&self.world, moment, slot.base_interval, script);
        self.lap(&mut lap_start);

        self.settle(slot.base_interval);
        self.open_asks();
        self.forget_departed();
        self.report.tracks[Track::Commands as usize] = self.lap(&mut lap_start);
        self.post(load.multiplier, slot.base_interval);
        self.report.tracks[Track::Replication as usize] = self.lap(&mut lap_start);

        (self.report.tick, self.report.load) = (self.ticks, load);
        (self.report.start, self.report.duration) = (start, lap_start.saturating_sub(start));
        Changes { deploys: self.report.deploys, rejections: self.report.rejections } =
            std::mem::take(&mut self.unreported);
        self.ticks += 1;
        self.uptime = self.uptime.saturating_add(slot.real_time);
        self.note_tick(slot);
    }

    /// The next tick as far as it is known, with the time of the last. A replay has that too.
    pub(super) fn moment(&self) -> Moment {
        let (tick, fixed_dt, players) =
            (self.ticks, 1.0 / self.config().tick.rate, self.roster.present.len());
        Moment {
            tick,
            fixed_dt,
            utc: self.utc,
            uptime: self.uptime,
            seed: self.seed,
            players,
            ..Moment::default()
        }
    }

    fn lap(&self, start: &mut Duration) -> Duration {
        let now = self.clock.now();
        now.saturating_sub(std::mem::replace(start, now))
    }

    fn settle(&mut self, interval: Duration) {
        let (world, report) = (exclusive(&mut self.world), &mut self.report);
        self.release.bindings.snapshots.iter().for_each(|&data| world.release_tick_start(data));

        report.faults.clear();
        report.mail.clear();
        let commands = self.executor.settle(
            world,
            interval,
            &mut report.systems,
            (&mut report.faults, &mut report.mail),
        );
        (report.stale_commands, report.refused_commands) = (commands.stale, commands.refused);
        report.fuel = report.systems.iter().map(|system| system.fuel).sum();

        let bounds = &self.release.lineup.config.events;
        report.dropped_events = std::mem::take(&mut self.dropped_events)
            + world.settle_events(bounds.queue_length as usize, (bounds.queue_mb as usize) << 20);
    }
}
