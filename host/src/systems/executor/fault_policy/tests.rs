//! Properties of the fault policy, against a model of a system and its event queue.

use std::collections::VecDeque;

use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::*;

const KINDS: &[FaultKind] = &[FaultKind::Panic, FaultKind::Trap, FaultKind::Time, FaultKind::Fuel];

#[derive(Clone, Copy, Debug, PartialEq)]
struct Event {
    number: usize,
    is_bad: bool,
    sender: Option<Entity>,
}

/// A system that faults when it is broken, or is given a bad event.
#[derive(Default)]
struct Model {
    state: FaultState,
    limits: Limits,
    is_critical: bool,
    tick: u64,
    queue: VecDeque<Event>,
    taken: Vec<Event>,
    set_aside: Vec<(Event, bool)>,
    faults: u32,
}

impl Model {
    /// Goes to the next tick in which the system may run, and runs it. False if it is quarantined.
    fn run(&mut self, is_broken: bool, kind: FaultKind) -> bool {
        if self.state.quarantined {
            return false;
        }
        self.tick += 1;
        while self.state.is_backing_off(self.tick) {
            self.tick += 1;
        }
        let events = self.queue.len().min(self.state.event_allowance());
        if !is_broken && !self.queue.iter().take(events).any(|it| it.is_bad) {
            self.taken.extend(self.queue.drain(..events));
            self.state.on_success(events, &self.limits);
            return true;
        }
        self.faults += 1;
        let sender = self.queue.front().and_then(|it| it.sender);
        let run =
            FaultedRun { tick: self.tick, kind, events, sender, is_critical: self.is_critical };
        if let Verdict::SetAside { muted } = self.state.on_fault(run, &self.limits) {
            assert_eq!(events, 1);
            self.set_aside.push((self.queue.pop_front().unwrap(), muted));
        }
        true
    }

    fn send(&mut self, is_bad: bool, sender: Option<Entity>) {
        let number = self.taken.len() + self.set_aside.len() + self.queue.len();
        self.queue.push_back(Event { number, is_bad, sender });
    }

    fn run_until_empty(&mut self, kind: FaultKind) {
        for _ in 0..10_000 {
            if self.queue.is_empty() {
                return;
            }
            assert!(self.run(false, kind), "it was quarantined");
        }
        panic!("the queue never emptied");
    }
}

fn limits() -> impl Strategy<Value = Limits> {
    (2..12u32, 1..300u32, 1..20u32).prop_map(
        |(quarantine_after, max_backoff_ticks, forgive_after_runs)| Limits {
            quarantine_after,
            max_backoff_ticks,
            forgive_after_runs,
            ..Limits::default()
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_history_keeps_waits_and_strikes_within_their_limits_and_loses_no_event(
        limits in limits(),
        is_critical: bool,
        history in prop::collection::vec((0..4usize, prop::bool::weighted(0.2), prop::bool::weighted(0.2), select(KINDS)), 1..200),
    ) {
        let mut model = Model { limits, is_critical, ..Model::default() };
        for (events, is_bad, is_broken, kind) in history {
            for n in 0..events {
                model.send(is_bad && n == 0, None);
            }
            let faults = model.faults;
            if !model.run(is_broken, kind) {
                prop_assert!(!is_critical && model.state.strikes == model.limits.quarantine_after);
                model.state.allow_retry();
            }
            if model.faults > faults {
                let wait = model.state.retry_on_tick - model.tick;
                prop_assert!((1..=model.limits.max_backoff_ticks.into()).contains(&wait));
            }
            prop_assert!(model.state.strikes <= model.limits.quarantine_after);
        }
        let mut numbers: Vec<usize> = model.taken.iter().map(|it| it.number).collect();
        prop_assert!(numbers.is_sorted());
        numbers.extend(model.set_aside.iter().map(|it| it.0.number));
        numbers.sort_unstable();
        prop_assert!(numbers.iter().copied().eq(0..numbers.len()));
    }

    #[test]
    fn a_broken_system_waits_twice_as_long_each_time_and_is_quarantined_unless_critical(
        limits in limits(),
        is_critical: bool,
        events in 0..50,
        kind in select(KINDS),
    ) {
        let mut model = Model { limits, is_critical, ..Model::default() };
        for _ in 0..events {
            model.send(false, None);
        }
        let mut wait = if matches!(kind, FaultKind::Time | FaultKind::Fuel) { 8 } else { 1 };
        for _ in 0..model.limits.quarantine_after {
            prop_assert!(model.run(true, kind));
            prop_assert_eq!(model.state.retry_on_tick - model.tick, wait.min(model.limits.max_backoff_ticks.into()));
            wait *= 2;
        }
        prop_assert_eq!(model.run(true, kind), is_critical);
        prop_assert_eq!((model.queue.len(), model.set_aside.len()), (events as usize, 0));

        model.state.allow_retry();
        prop_assert!(model.run(true, kind));
        prop_assert_eq!(model.state.quarantined, !is_critical);
    }

    #[test]
    fn one_bad_event_is_found_in_logarithmically_many_faults_and_all_others_arrive(
        limits in limits(),
        (count, bad) in (1..3000usize).prop_flat_map(|count| (Just(count), 0..count)),
        kind in select(KINDS),
    ) {
        let mut model = Model { limits, ..Model::default() };
        for n in 0..count {
            model.send(n == bad, None);
        }
        model.run_until_empty(kind);
        prop_assert_eq!(model.set_aside.iter().map(|it| it.0.number).collect::<Vec<_>>(), [bad]);
        prop_assert!(model.taken.iter().map(|it| it.number).eq((0..count).filter(|&n| n != bad)));
        prop_assert!(model.faults <= count.next_power_of_two().ilog2() + 2);
        prop_assert_eq!(model.state.bisection, None);
    }

    #[test]
    fn cheap_bad_events_among_good_ones_never_add_up_to_a_quarantine(limits in limits(), rounds in 1..60) {
        let mut model = Model { limits, ..Model::default() };
        for _ in 0..rounds {
            model.send(true, None);
            model.send(false, None);
            model.run_until_empty(FaultKind::Panic);
            prop_assert_eq!(model.state.strikes, 0);
        }
    }

    #[test]
    fn good_runs_cancel_one_strike_at_a_time(limits in limits()) {
        let mut model = Model { limits, ..Model::default() };
        let strikes = model.limits.quarantine_after - 1;
        for _ in 0..strikes {
            model.run(true, FaultKind::Trap);
        }
        for run in 1..=strikes * model.limits.forgive_after_runs {
            prop_assert!(model.run(false, FaultKind::Trap) && !model.state.is_failing());
            prop_assert_eq!(model.state.strikes, strikes - run / model.limits.forgive_after_runs);
        }
    }

    #[test]
    fn a_player_is_muted_from_their_second_offence_while_they_are_among_the_last_64(
        senders in prop::collection::vec(0..90u32, 1..200),
        mute_ticks in select(&[0, 600][..]),
    ) {
        let mut model = Model { limits: Limits { mute_ticks, ..Limits::default() }, ..Model::default() };
        let mut latest_first = Vec::new();
        for player in senders.into_iter().map(Entity::of_player) {
            model.send(false, None);
            model.send(true, Some(player));
            model.run_until_empty(FaultKind::Panic);

            let expected = mute_ticks > 0 && latest_first.iter().take(64).any(|&it| it == player);
            let is_muted = |tick| model.state.muted_players(tick).any(|it| it == player);
            prop_assert_eq!(model.set_aside.last().unwrap().1, expected);
            prop_assert_eq!([is_muted(model.tick + 599), is_muted(model.tick + 600)], [expected, false]);
            prop_assert!(model.state.offenders.len() <= 64);
            latest_first.retain(|&it| it != player);
            latest_first.insert(0, player);
        }
    }
}
