//! One tick, stage by stage.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use super::{OpenAsk, Simulation, TickConditions, TickInput, TickOutput, TickReport, Track};
use crate::{
    data::{
        replication::SceneTime,
        schema::{DataId, Entity, builtin},
    },
    systems::{
        api::{Ask, Mail, Moment, SentMail},
        executor::{Results, Timing, exclusive},
    },
    timing::overload::{Level, Sample},
};

/// The least fraction of a tick that is left to all limited plugins together.
const LEAST_SPARE: f64 = 0.03;

impl Simulation {
    /// Runs one tick. It also writes an account of the tick over `report`, whose buffers it reuses.
    pub(crate) fn step(&mut self, input: TickInput, report: &mut TickReport) -> TickOutput<'_> {
        let TickInput { incoming, conditions, started_at } = input;
        let TickConditions { real_time, interval, utc, load, .. } = conditions;
        let mut lap_start = started_at;

        // 1. Inputs, deploys and timers.
        let applied = self.apply_all(incoming);
        if self.world.has_timers() {
            self.fire_timers();
        }
        report.tracks[Track::Input as usize] = self.lap(&mut lap_start);

        // 2. Each entity's realm, cell and tier, and what snapshot reads will see.
        let (world, bindings) = (exclusive(&mut self.world), &self.release.bindings);
        world.update_space(&bindings.space);
        let mut cells_time = Duration::ZERO;
        let is_recorded = matches!(conditions.timing, Timing::Recorded(_));
        if bindings.space.uses_cells && (is_recorded || self.executor.needs_cells()) {
            let clock = &self.executor.environment().clock;
            let start = clock.now();
            world.update_cells(&bindings.space);
            cells_time = clock.now().saturating_sub(start);
        }
        for &data in &bindings.tick_start_reads {
            world.hold_tick_start(data);
        }
        report.tracks[Track::Space as usize] = self.lap(&mut lap_start);

        // 3. The systems. Their time is in their own reports.
        self.state.utc = utc;
        let moment = Moment { real_time, load, ..self.moment() };
        self.executor.run(
            &self.world,
            &self.state.roster.keys,
            moment,
            interval,
            conditions.timing.clone(),
        );
        self.lap(&mut lap_start);

        // 4. Their commands, and the characters that come and go.
        self.copy_emitted_messages();
        let loads = self.emitted_load_requests();
        let mut results = self.settle(&conditions, report);
        if !cells_time.is_zero() {
            self.executor.charge_cells(cells_time, interval, &mut results);
        }
        let (asks, mut mail) = self.open_asks(results.mail);
        self.release_despawned_characters();
        self.request_loads(loads);
        self.begin_transfers(&mut mail);
        self.despawn_departed();
        self.release_despawned_characters();
        report.tracks[Track::Commands as usize] = self.lap(&mut lap_start);

        // 5. What players are sent.
        self.advance_acks(&results.skipped_events);
        self.state.uptime = self.state.uptime.saturating_add(real_time);
        let (tick, uptime) = (self.state.tick, self.state.uptime);
        let time =
            SceneTime { tick, uptime, multiplier: load.multiplier, interval, is_frozen: false };
        let to_players = self.player_output(mail, time);
        report.tracks[Track::Replication as usize] = self.lap(&mut lap_start);

        let duration = lap_start.saturating_sub(started_at);
        report.tick = self.state.tick;
        report.load = load;
        report.start = started_at;
        report.duration = duration;
        let sample = Sample {
            duration: duration.saturating_sub(results.load.excluded_time),
            interval,
            fuel: results.load.fuel,
            backlog_rising_for: results.load.backlog_rising_for,
        };
        self.refill_shares(&sample, load.level);
        self.state.tick += 1;
        self.state.simulated_ns = self.state.simulated_ns.saturating_add(moment.tick_ns());

        TickOutput {
            applied,
            to_players,
            asks,
            faults: results.faults,
            diagnoses: results.diagnoses,
            overdrawn: results.overdrawn,
            first_commits: results.first_commits,
            load: sample,
            timing: self.executor.timing_outcomes(),
        }
    }

    /// Applies the commands of the runs that committed, and trims the event queues.
    fn settle(&mut self, conditions: &TickConditions, report: &mut TickReport) -> Results {
        let world = exclusive(&mut self.world);
        for &data in &self.release.bindings.tick_start_reads {
            world.release_tick_start(data);
        }
        let mut results =
            self.executor.settle(world, self.state.tick, conditions.interval, &mut report.systems);
        let dropped_events = world.trim_events(&self.release.artifacts.config);

        report.fuel = report.systems.iter().map(|system| system.fuel).sum();
        for event in results.faults.iter_mut().filter_map(|it| it.set_aside.as_mut()) {
            event.key = event.player.and_then(|it| self.state.roster.present.get(&it).cloned());
        }
        report.faults.clone_from(&results.faults);
        report.mail.clear();
        report.mail.extend(results.mail.iter().map(|sent| sent.mail.clone()));
        report.stale_commands = results.commands.stale;
        report.refused_commands = results.commands.refused + results.commands.stripped;
        report.dropped_events = dropped_events + std::mem::take(&mut self.dropped_events);
        results
    }

    /// Notes the asks among the tick's mail as open, and parts them from the mail for players.
    fn open_asks(&mut self, mut mail: Vec<SentMail>) -> (Vec<Arc<Ask>>, Vec<SentMail>) {
        let mut asks = Vec::new();
        mail.retain(|sent| {
            let Mail::Ask(ask) = &sent.mail else { return true };
            asks.push(ask.clone());
            false
        });
        for ask in &asks {
            let open = OpenAsk { plugin: ask.plugin.clone(), subject: ask.subject, tag: ask.tag };
            self.state.asks.insert(ask.id, open);
        }
        (asks, mail)
    }

    /// Despawns the players whose leave every trusted consumer has consumed, and releases their characters.
    fn despawn_departed(&mut self) {
        let departed = &mut self.state.roster.departed;
        if departed.is_empty() {
            return;
        }
        let world = exclusive(&mut self.world);
        let left = self.release.catalog.id(builtin::LEFT);
        let consumed = left.map_or(u64::MAX, |left| world.queue(left).held_from());
        let mut gone = BTreeSet::new();
        while let Some(departure) = departed.pop_front_if(|it| it.event < consumed) {
            world.destroy(Entity::of_player(departure.player));
            gone.insert(Entity::of_player(departure.player));
        }
        if !gone.is_empty() {
            self.release_characters_of(&gone);
        }
    }

    /// The places of the trusted systems among an event's consumers, each with whether it is working.
    pub(super) fn trusted_consumers(
        &self,
        event: DataId,
    ) -> impl Iterator<Item = (usize, bool)> + Clone {
        let bindings = &self.release.bindings;
        let places = bindings.events.get(&event).map_or(&[][..], |wiring| &wiring.places);
        let trusted = places
            .iter()
            .enumerate()
            .filter(|(_, it)| bindings.systems[**it].declared.sandbox.is_none());
        trusted.map(|(consumer, &system)| (consumer, self.executor.is_working(system)))
    }

    /// Limited plugins get what the others leave, and next to nothing while the shard is degraded.
    fn refill_shares(&self, sample: &Sample, level: Level) {
        let time_load = sample.duration.div_duration_f64(sample.interval);
        let fuel_load = sample.fuel as f64 / self.config().overload.fuel_per_tick as f64;
        let spare = if level == Level::Normal { 1.0 - time_load.max(fuel_load) } else { 0.0 };
        self.executor.refill_shares(spare.max(LEAST_SPARE));
    }
}
