//! Steps up when the shard is falling behind, and down when it would keep up one step lower.
//!
//! Both are judged on sums over many ticks, with the single worst tick counted as the second
//! worst. So loads that are only a little too high, or that come in bursts, are seen, and one
//! stall is not.

use std::collections::VecDeque;

use super::{
    Level, OverloadSettings, Reading, Signal, Verdict,
    level::{Ladder, RUNGS},
};

/// The ticks that are remembered, unless the settings need more.
const LEAST_WINDOW: usize = 256;
/// A load that fits the step below, but without clear headroom, waits this many times longer.
const TIGHT_FIT_FACTOR: usize = 4;
/// Each step down that has to be taken back makes the next try wait this many times longer...
const BACK_OFF_FACTOR: u64 = 4;
/// ...up to this many times `deescalation_ticks`.
const MOST_BACK_OFF: u64 = 48;
/// A step down counts as taken back if its state is needed again within this many ticks.
const RELAPSE_TICKS: u64 = 1024;

#[derive(Clone, Copy, Debug, Default)]
struct StepDown {
    /// When the rung was last left downwards.
    at: Option<u64>,
    relapses: u32,
}

#[derive(Debug, Default)]
pub(super) struct Adaptive {
    ticks: u64,
    last_step_up: u64,
    /// The loads since the last step, newest first.
    loads: VecDeque<f64>,
    ticks_with_backlog: u32,
    ticks_without_backlog: u32,
    steps_down: [StepDown; RUNGS],
}

/// A sum in which the greatest term counts as the second greatest.
#[derive(Default)]
struct TrimmedSum {
    count: usize,
    total: f64,
    greatest: [f64; 2],
}

impl TrimmedSum {
    fn add(&mut self, term: f64) {
        let [first, second] = self.greatest;
        self.greatest = [first.max(term), second.max(first.min(term))];
        self.total += term;
        self.count += 1;
    }

    /// By how much the terms exceed `each`, in all.
    fn surplus(&self, each: f64) -> f64 {
        let trimmed = if self.count > 1 { self.greatest[0] - self.greatest[1] } else { 0.0 };
        self.total - trimmed - each * self.count as f64
    }
}

impl Adaptive {
    pub(super) fn judge(
        &mut self,
        reading: Reading,
        rung: usize,
        ladder: &Ladder,
        settings: &OverloadSettings,
    ) -> Option<Verdict> {
        let needed = (8 * settings.escalation_ticks as usize)
            .max(TIGHT_FIT_FACTOR * settings.deescalation_ticks as usize);
        let window = LEAST_WINDOW.max(needed);
        self.ticks += 1;
        self.loads.truncate(window - 1);
        self.loads.push_front(reading.load);
        if reading.backlog {
            self.ticks_with_backlog = self.ticks_with_backlog.saturating_add(1);
            self.ticks_without_backlog = 0;
        } else {
            self.ticks_with_backlog = 0;
            self.ticks_without_backlog = self.ticks_without_backlog.saturating_add(1);
        }

        let state = ladder.state(rung)?;
        if self.is_falling_behind(state.multiplier.into(), window, settings) {
            return Some(Verdict::Up(reading.source));
        }
        // Slower ticks would not shorten a queue, so backlog neither leads to them nor keeps them.
        if state.level < Level::ScopeReduction
            && self.ticks_with_backlog >= settings.escalation_ticks
        {
            return Some(Verdict::Up(Signal::Backlog));
        }
        if state.level <= Level::ScopeReduction
            && self.ticks_without_backlog < settings.deescalation_ticks
        {
            return None;
        }
        let lower = ladder.state(ladder.below(rung)?)?;
        self.would_keep_up(rung, lower.multiplier.into(), settings).then_some(Verdict::Down)
    }

    /// Whether some run of the latest ticks has `escalation_ticks` over budget, and has lost as
    /// much time as that many at the threshold would.
    fn is_falling_behind(
        &self,
        multiplier: f64,
        window: usize,
        settings: &OverloadSettings,
    ) -> bool {
        let budget = multiplier * settings.overrun_threshold.min(1.0);
        let tolerated = (multiplier * settings.overrun_threshold - budget)
            * f64::from(settings.escalation_ticks);
        let (mut sum, mut over_budget) = (TrimmedSum::default(), 0);
        self.loads[0] > budget
            && self.loads.iter().any(|&load| {
                sum.add(load);
                over_budget += u32::from(load > budget);
                // Over a whole window any loss counts, or a slight overload would lose ticks for ever.
                let tolerated = if sum.count == window { 0.0 } else { tolerated };
                over_budget >= settings.escalation_ticks && sum.surplus(budget) > tolerated
            })
    }

    /// What is shed cannot be measured, so a step down is always a try, and failed ones back off.
    fn would_keep_up(&self, rung: usize, multiplier: f64, settings: &OverloadSettings) -> bool {
        let quiet = settings.deescalation_ticks as usize;
        let patience = quiet as u64
            * BACK_OFF_FACTOR.saturating_pow(self.steps_down[rung].relapses).min(MOST_BACK_OFF);
        // Counted from the last step up, so that the waits of several rungs overlap.
        if self.ticks - self.last_step_up < patience {
            return false;
        }
        let stayed_below = |share: f64, least_ticks: usize| {
            let mut sum = TrimmedSum::default();
            for &load in self.loads.iter().take(least_ticks.max(patience as usize)) {
                sum.add(load);
            }
            sum.count >= least_ticks && sum.surplus(share * multiplier) < 0.0
        };
        let budget = settings.overrun_threshold.min(1.0);
        stayed_below(settings.deescalation_ratio.min(budget), quiet)
            || stayed_below(budget, TIGHT_FIT_FACTOR * quiet)
    }

    pub(super) fn moved(&mut self, from: usize, to: usize) {
        self.loads.clear();
        self.ticks_with_backlog = 0;
        if to > from {
            self.last_step_up = self.ticks;
            let step_down = &mut self.steps_down[to];
            let relapsed = step_down.at.is_some_and(|at| self.ticks - at <= RELAPSE_TICKS);
            step_down.relapses = if relapsed { step_down.relapses.saturating_add(1) } else { 0 };
        } else {
            self.steps_down[from].at = Some(self.ticks);
        }
    }
}
