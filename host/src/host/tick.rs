use std::time::Duration;

use super::{Changes, Host, TickReport, Track};
use crate::{clock::TickSlot, executor::exclusive, system::Moment};

impl Host {
    /// Runs one tick, for a caller that keeps its own time. The next is due after as many
    /// intervals as the multiplier of [`Self::load_state`] says.
    pub fn tick(&mut self) -> &TickReport {
        let interval = Duration::from_secs_f64(1.0 / self.config().tick.rate);
        self.tick_in(&mut TickSlot::on_time(interval, self.load_state().multiplier))
    }

    /// Runs the tick that a [`Pacer`](crate::Pacer) found due.
    pub fn tick_in(&mut self, slot: &mut TickSlot) -> &TickReport {
        let start = self.clock.now();
        let mut lap_start = start;

        self.take_inputs();
        let world = exclusive(&mut self.world);
        self.release.bindings.snapshots.iter().for_each(|&data| world.hold_tick_start(data));
        self.report.tracks[Track::Input as usize] = self.lap(&mut lap_start);

        exclusive(&mut self.world).survey(self.release.bindings.cell_grid());
        self.report.tracks[Track::Space as usize] = self.lap(&mut lap_start);

        let moment = Moment {
            tick: self.ticks,
            fixed_dt: 1.0 / self.config().tick.rate,
            real_time: slot.real_time,
            utc: self.clock.utc(),
            load: self.load_state(),
            uptime: self.uptime,
        };
        self.executor.run(&self.world, moment, slot.base_interval);
        self.lap(&mut lap_start);

        self.settle(slot.base_interval);
        self.report.tracks[Track::Commands as usize] = self.lap(&mut lap_start);

        self.report.tick = self.ticks;
        self.report.load = moment.load;
        self.report.duration = lap_start.saturating_sub(start);
        Changes { deploys: self.report.deploys, rejections: self.report.rejections } =
            std::mem::take(&mut self.unreported);
        self.ticks += 1;
        self.uptime += slot.real_time;
        self.judge_probations();
        self.judge_load(slot);
        &self.report
    }

    fn lap(&self, start: &mut Duration) -> Duration {
        let now = self.clock.now();
        now.saturating_sub(std::mem::replace(start, now))
    }

    fn settle(&mut self, interval: Duration) {
        let (world, report) = (exclusive(&mut self.world), &mut self.report);
        self.release.bindings.snapshots.iter().for_each(|&data| world.release_tick_start(data));

        report.faults.clear();
        let commands =
            self.executor.settle(world, interval, &mut report.systems, &mut report.faults);
        (report.stale_commands, report.refused_commands) = (commands.stale, commands.refused);
        report.fuel = report.systems.iter().map(|system| system.fuel).sum();

        let bounds = &self.release.lineup.config.events;
        report.dropped_events =
            world.settle_events(bounds.queue_length as usize, (bounds.queue_mb as usize) << 20);
    }
}
