//! Properties of the fault policy, against a model of a system and its event queue.

use std::collections::VecDeque;

use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::*;
use crate::config::Limits;

const KINDS: &[FaultKind] = &[FaultKind::Panic, FaultKind::Trap, FaultKind::Time, FaultKind::Fuel];

#[derive(Clone, Copy, Debug, PartialEq)]
struct Event {
    number: usize,
    is_bad: bool,
    sender: Option<u64>,
}

/// A system that takes three kinds of event. It faults when it is broken, or is given a bad one.
#[derive(Default)]
struct Model {
    state: FaultState,
    limits: Limits,
    is_critical: bool,
    /// Whether it takes two bad events in one run to make it fault.
    needs_two: bool,
    tick: u64,
    sent: usize,
    queues: [VecDeque<Event>; 3],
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
        let config = Config { limits: self.limits.clone(), ..Config::default() };
        let muted: Vec<u64> = self.state.muted_senders(self.tick).collect();
        let (mut allowance, mut given, mut events) = (self.state.event_allowance(), vec![], vec![]);
        for (kind, queue) in self.queues.iter().enumerate() {
            let read = queue.len().min(allowance).min(self.state.allowance_of(kind));
            let heard =
                queue.range(..read).filter(|it| it.sender.is_none_or(|it| !muted.contains(&it)));
            let before = given.len();
            given.extend(heard.copied());
            events.push(EventCounts {
                given: given.len() - before,
                read,
                dropped: 0,
                left: queue.len() - read,
            });
            allowance -= read;
        }
        if !is_broken && given.iter().filter(|it| it.is_bad).count() <= self.needs_two.into() {
            for (queue, counts) in self.queues.iter_mut().zip(&events) {
                queue.drain(..counts.read);
            }
            self.taken.extend(given);
            self.state.on_success(self.tick, events.into_iter(), &config);
            return true;
        }
        self.faults += 1;
        let sender =
            given.iter().find_map(|it| it.sender).map(|id| Sender { id, can_be_muted: true });
        let run = FaultedRun {
            tick: self.tick,
            kind,
            events: &events,
            sender,
            is_sole_sender: given.iter().all(|it| it.sender == given[0].sender),
            is_critical: self.is_critical,
        };
        if let Verdict::SetAside { muted } = self.state.on_fault(run, &config) {
            assert_eq!(given.len(), 1);
            let kind = events.iter().position(|it| it.given == 1).unwrap();
            self.queues[kind].drain(..events[kind].read);
            self.set_aside.push((given[0], muted));
        }
        true
    }

    fn send(&mut self, is_bad: bool, sender: Option<u64>) {
        self.send_of(0, is_bad, sender);
    }

    fn send_of(&mut self, kind: usize, is_bad: bool, sender: Option<u64>) {
        self.queues[kind].push_back(Event { number: self.sent, is_bad, sender });
        self.sent += 1;
    }

    fn run_until_empty(&mut self, kind: FaultKind) {
        for _ in 0..10_000 {
            if self.queues.iter().all(VecDeque::is_empty) {
                return;
            }
            assert!(self.run(false, kind), "it was quarantined");
        }
        panic!("the queues never emptied");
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
        prop_assert_eq!((model.queues[0].len(), model.set_aside.len()), (events as usize, 0));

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
    fn a_bad_event_of_any_kind_is_found_whatever_the_traffic_of_the_others(
        limits in limits(),
        traffic: [u8; 3],
        bad_kind in 0..3usize,
        kind in select(KINDS),
    ) {
        let mut model = Model { limits, ..Model::default() };
        for round in 0..40 {
            for (event, &count) in traffic.iter().enumerate() {
                for _ in 0..count {
                    model.send_of(event, false, None);
                }
            }
            if round == 3 {
                model.send_of(bad_kind, true, None);
            }
            prop_assert!(model.run(false, kind));
        }
        prop_assert!(model.faults <= 12 && model.set_aside.len() == 1 && model.set_aside[0].0.is_bad);
        prop_assert_eq!(model.taken.len(), model.sent - 1);
    }

    #[test]
    fn nothing_that_players_send_quarantines_a_system_that_has_served_one(
        mut limits in limits(),
        needs_two: bool,
        bursts in prop::collection::vec((1..30u64, 1..4usize, any::<bool>()), 1..60),
        kind in select(KINDS),
    ) {
        limits.quarantine_after -= 1;
        let mut model = Model { limits, needs_two, ..Model::default() };
        model.send(false, Some(0));
        model.run_until_empty(kind);
        for (sender, count, waits) in bursts {
            for _ in 0..count {
                model.send(true, Some(sender));
            }
            if waits {
                model.run_until_empty(kind);
            }
        }
        model.run_until_empty(kind);
        prop_assert!(model.state.strikes == 0 && !model.state.quarantined);
    }

    #[test]
    fn a_flood_of_bad_events_from_one_player_holds_the_others_up_for_two_searches(
        needs_two: bool,
        count in 4..500usize,
        kind in select(KINDS),
    ) {
        let mut model = Model { needs_two, ..Model::default() };
        for _ in 0..count {
            model.send(true, Some(1));
        }
        model.send(false, Some(2));
        model.run_until_empty(kind);
        prop_assert!(model.faults <= 2 * (count.ilog2() + 3) && model.taken.last().unwrap().sender == Some(2));
    }

    #[test]
    fn a_build_that_has_served_nobody_is_quarantined_by_many_players_and_never_by_one(
        limits in limits(),
        senders in 1..20u32,
        kind in select(KINDS),
    ) {
        let mut model = Model { limits, ..Model::default() };
        for sender in (0..senders).cycle().take(100) {
            model.send(true, Some(sender.into()));
        }
        while !model.queues[0].is_empty() && model.run(false, kind) {
            // Runs without events would cancel strikes.
            model.state.good_runs = 0;
        }
        let forgives = model.limits.forgive_after_runs == 1;
        prop_assert!(forgives || model.state.quarantined == (senders > model.limits.quarantine_after));
    }

    #[test]
    fn a_player_is_muted_from_their_second_offence(
        senders in prop::collection::vec(0..90u64, 1..200),
        mute_ticks in select(&[0, 5][..]),
    ) {
        let mut model = Model { limits: Limits { mute_ticks, ..Limits::default() }, ..Model::default() };
        let mut known = Vec::new();
        for player in senders {
            model.tick += 5;
            model.send(false, None);
            model.send(true, Some(player));
            model.run_until_empty(FaultKind::Panic);

            let expected = mute_ticks > 0 && known.contains(&player);
            let is_muted = |tick| model.state.muted_senders(tick).any(|it| it == player);
            prop_assert_eq!(model.set_aside.last().unwrap().1, expected);
            prop_assert_eq!([is_muted(model.tick + 4), is_muted(model.tick + 5)], [expected, false]);
            known.push(player);
        }
    }
}
