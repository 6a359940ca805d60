//! Passes on the events of a hook's inbox that its own run has not.
//!
//! It follows every turn, however that ended, and comes before any later hook or consumer has its own.

use std::ops::Range;

use super::Inner;
use crate::{
    data::{schema::HookFallback, world::World},
    systems::{
        api::{BoundHook, Consumption},
        executor::{Outcome, Skip, Waiting},
    },
};

impl Inner {
    pub(super) fn settle_hooks(&mut self, world: &World, tick: u64) {
        let system = self.run.system.clone();
        for hook in &system.hooks {
            let Consumption { event: inbox, consumer, earlier_producers, .. } =
                system.consumes[hook.consumption];
            let (queue, batch) = (world.queue(inbox), &self.run.event_batches[hook.consumption]);
            let is_revised =
                || self.transaction.outputs().any(|it| it.revised >> hook.consumption & 1 != 0);
            let taken = batch.numbers.clone();
            let waiting = || queue.reached_by([consumer])..queue.end_for(earlier_producers);
            match self.turn.outcome {
                Outcome::Ran if !is_revised() => self.pass_on(world, hook, taken),
                // Its one event was set aside as the cause.
                Outcome::Faulted if queue.cursor(consumer) == taken.end => {
                    self.fall_back(world, hook, taken)
                }
                // It has seen these, and does not want them.
                Outcome::Skipped(Skip::Declined) => self.pass_on(world, hook, taken),
                Outcome::Skipped(Skip::Disabled) => self.pass_on(world, hook, waiting()),
                _ => {}
            }
            let waiting = waiting();
            let overdue = waiting.start..self.first_still_waiting(world, hook, waiting, tick);
            self.fall_back(world, hook, overdue);
        }
    }

    /// Notes when the `waiting` events came, and gives the number of the first that may wait on.
    fn first_still_waiting(
        &mut self,
        world: &World,
        hook: &BoundHook,
        waiting: Range<u64>,
        tick: u64,
    ) -> u64 {
        let system = &*self.run.system;
        let name = &world.catalog().layout(system.emits[hook.emission].event).name;
        if waiting.is_empty() || hook.policy.wait_ticks == 0 || self.faults.quarantined {
            self.state.waiting.remove(name);
            return waiting.end;
        }
        let arrivals = self.state.waiting.entry(name.clone()).or_default();
        if arrivals.back().is_none_or(|it| it.end < waiting.end) {
            arrivals.push_back(Waiting { end: waiting.end, since_tick: tick });
        }
        // Overflow would drop them whatever the fallback is, so no more than half of the queue waits.
        let inbox = world.queue(system.consumes[hook.consumption].event);
        let most = inbox.capacity(&system.config).events as u64 / 2;
        let mut first = waiting.start.max(waiting.end.saturating_sub(most));
        while let Some(overdue) = arrivals.pop_front_if(|it| {
            it.end <= first || tick.saturating_sub(it.since_tick) >= hook.policy.wait_ticks.into()
        }) {
            first = first.max(overdue.end);
        }
        first.min(waiting.end)
    }

    fn fall_back(&mut self, world: &World, hook: &BoundHook, numbers: Range<u64>) {
        self.turn.missed_events += numbers.end - numbers.start;
        match hook.policy.fallback {
            HookFallback::Pass => self.pass_on(world, hook, numbers),
            HookFallback::Drop => self.take_out(world, hook, &numbers),
        }
    }

    fn pass_on(&mut self, world: &World, hook: &BoundHook, numbers: Range<u64>) {
        self.take_out(world, hook, &numbers);
        let (system, passed) = (&self.run.system, &mut self.passed_events);
        let inbox = world.queue(system.consumes[hook.consumption].event);
        inbox.visit(numbers, |_, row| passed.push(row));
        let next = &system.emits[hook.emission];
        world.queue(next.queue).commit(next.producer, passed);
    }

    fn take_out(&self, world: &World, hook: &BoundHook, numbers: &Range<u64>) {
        let Consumption { event: inbox, consumer, .. } = self.run.system.consumes[hook.consumption];
        if !numbers.is_empty() {
            world.queue(inbox).skip_to(consumer, numbers.end);
        }
    }
}
