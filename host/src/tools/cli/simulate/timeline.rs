//! What a simulation did, in a size that does not grow with its length.

use std::time::Duration;

use tickwright::{LoadState, Outcome, Policy, Signal, TickReport, TickSlot};

use super::scenario::{Scenario, short_name};

const MAX_COLUMNS: u64 = 720;
pub const MAX_PERIODS: usize = 30;

/// A summary of some ticks in a row.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub first_tick: u64,
    pub ticks: u64,
    /// The furthest that any of them was degraded.
    pub state: LoadState,
    /// In ×1 intervals.
    total_load: f64,
    pub most_late: Duration,
    pub dropped: u64,
}

impl Span {
    pub fn mean_load(&self) -> f64 {
        self.total_load / self.ticks.max(1) as f64
    }

    pub fn merge(self, later: Self) -> Self {
        Self {
            first_tick: if self.ticks == 0 { later.first_tick } else { self.first_tick },
            ticks: self.ticks + later.ticks,
            state: self.state.max(later.state),
            total_load: self.total_load + later.total_load,
            most_late: self.most_late.max(later.most_late),
            dropped: self.dropped + later.dropped,
        }
    }
}

/// The ticks between two changes of state.
#[derive(Default)]
pub struct Period {
    pub span: Span,
    /// What began it. The first period has none.
    pub signal: Option<Signal>,
    /// The costliest system, if it began with a step up.
    pub costliest: Option<String>,
}

pub struct Timeline {
    pub policy: Policy,
    pub rate: f64,
    ticks_per_column: u64,
    pub columns: Vec<Span>,
    /// The first ones and the last one.
    pub periods: Vec<Period>,
    pub changes: u64,
    pub whole: Span,
    /// Each system with the number of its runs, in plan order.
    pub runs: Vec<(String, u64)>,
}

impl Timeline {
    pub fn new(policy: Policy, scenario: &Scenario) -> Self {
        Self {
            policy,
            rate: scenario.tick.rate,
            ticks_per_column: scenario.ticks.div_ceil(MAX_COLUMNS),
            columns: Vec::new(),
            periods: vec![Period::default()],
            changes: 0,
            whole: Span::default(),
            runs: Vec::new(),
        }
    }

    pub fn record(&mut self, report: &TickReport, slot: &TickSlot) {
        let tick = Span {
            first_tick: report.tick,
            ticks: 1,
            state: report.load,
            total_load: report.duration.div_duration_f64(slot.base_interval),
            most_late: slot.late,
            dropped: slot.dropped - self.whole.dropped,
        };
        if report.tick.is_multiple_of(self.ticks_per_column) {
            self.columns.push(Span::default());
        }
        let period = self.periods.last_mut().map(|period| &mut period.span);
        for span in [Some(&mut self.whole), self.columns.last_mut(), period].into_iter().flatten() {
            *span = span.merge(tick);
        }

        if self.runs.is_empty() {
            self.runs = report
                .systems
                .iter()
                .map(|system| (short_name(&system.name).to_owned(), 0))
                .collect();
        }
        for ((_, runs), system) in self.runs.iter_mut().zip(&report.systems) {
            *runs += u64::from(system.outcome == Outcome::Ran);
        }

        if let Some(change) = &report.level_change {
            self.changes += 1;
            self.periods.truncate(MAX_PERIODS - 1);
            let blamed = change.costliest.first().filter(|_| change.to > change.from);

            self.periods.push(Period {
                span: Span { first_tick: report.tick + 1, state: change.to, ..Span::default() },
                signal: Some(change.signal),
                costliest: blamed.map(|system| short_name(&system.name).to_owned()),
            });
        }
    }

    pub fn headline(&self) -> String {
        let Self { policy, rate, changes, whole: Span { ticks, dropped, .. }, .. } = self;
        format!(
            "{policy}: {ticks} ticks at {rate} Hz, {changes} changes of state, {dropped} ticks dropped"
        )
    }
}
