//! The step function alone: native systems, one worker and a virtual clock, with no thread, socket or file.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use serde_json::json;

use super::*;
use crate::{
    data::schema::{Entity, View},
    systems::{
        api::{Declared, Failure, Mail, Mode, NativeProgram, NativeSystem, SystemSpec},
        executor::{Environment, Outcome, SystemStates, Timing},
        release::{Artifacts, Build, Change, DeployOptions},
    },
    timing::{clock::VirtualClock, overload::LoadState},
    util::background::Background,
};

const INTERVAL: Duration = Duration::from_millis(10);
const CONFIG: &str = "door.frame_divisor = 2\nservices.bank.plugins = ['game']";

struct Fixture {
    simulation: Simulation,
    report: TickReport,
    clock: VirtualClock,
}

impl Fixture {
    /// `systems` are given the clock, so that they can take time.
    fn new(systems: impl FnOnce(&VirtualClock) -> Vec<NativeSystem>) -> Self {
        let clock = VirtualClock::default();
        let environment = Environment {
            workers: 1,
            clock: Arc::new(clock.clone()),
            background: Background::default(),
            limited_background: Background::default(),
            verifies: false,
        };
        let executor = Executor::new(environment, SystemStates::default()).unwrap();
        let simulation =
            Simulation::new(World::default(), Arc::default(), executor, State::default());
        let mut fixture = Self { simulation, report: TickReport::default(), clock };
        let first = fixture.stage(systems(&fixture.clock));
        fixture.simulation.apply_all(vec![first]);
        fixture
    }

    /// A deploy of the plugin `game`, which follows from the live release.
    fn stage(&self, systems: Vec<NativeSystem>) -> Incoming {
        let base = self.simulation.release().clone();
        let (specs, program) = NativeProgram::of(systems);
        let build = Build::native(Declared::all_of("game", specs, &program).unwrap());
        let artifacts = Artifacts {
            builds: [("game".to_owned(), build)].into(),
            config: Arc::new(CONFIG.parse().unwrap()),
            ..base.artifacts.clone()
        };
        let change = Change::between(&base.artifacts, &artifacts);
        let next = base.next(artifacts, base.history.clone(), &DeployOptions::default()).unwrap();
        let environment = self.simulation.executor().environment();
        Incoming::Deploy(
            StagedDeploy::new(environment, base, next, &change, Deployed::default())
                .unwrap()
                .into(),
        )
    }

    fn step_with(&mut self, incoming: Vec<Incoming>, timing: Timing) -> TickOutput<'_> {
        let (utc, load) = (Duration::ZERO, LoadState::default());
        let conditions =
            TickConditions { real_time: INTERVAL, interval: INTERVAL, utc, load, timing };
        let input = TickInput { incoming, conditions, started_at: self.clock.now() };
        self.simulation.step(input, &mut self.report)
    }

    fn step(&mut self, inputs: impl IntoIterator<Item = Input>) -> TickOutput<'_> {
        self.step_with(inputs.into_iter().map(Incoming::Input).collect(), Timing::Measured)
    }

    fn total(&self) -> u64 {
        self.simulation.world().resource("total").unwrap()["sum"].as_u64().unwrap()
    }
}

fn total() -> View {
    View::resource("total").define("sum", 0u64)
}

/// Writes each `digit` event to the right of `total`, which shows their order.
fn digits(name: &str) -> NativeSystem {
    let mut spec = SystemSpec::new(name);
    let events = spec.consumes(View::event("digit").define("value", 0u64), None);
    let total = spec.resource(total(), Mode::Write);
    spec.native(move |batch| {
        let so_far: u64 = batch.value(total)?;
        let sum = batch.events::<u64>(events)?.iter().fold(so_far, |sum, digit| 10 * sum + digit);
        batch.set_value(total, sum)
    })
}

fn digit(value: u64) -> Input {
    Input::Event { name: "digit".to_owned(), fields: json!({"value": value}) }
}

#[test]
fn inputs_apply_in_order_before_the_systems_and_only_those_that_took_effect_come_out() {
    let mut game = Fixture::new(|_| vec![digits("digits")]);
    let set = Input::Set { entity: None, name: "total".to_owned(), fields: json!({"sum": 7}) };
    let unknown = Input::Event { name: "digti".to_owned(), fields: json!({}) };

    let applied = game.step([digit(1), unknown, digit(2), set.clone()]).applied;
    let inputs = applied.into_iter().map(|it| match it {
        Applied::Input(input) => input,
        Applied::Deploy(_) => panic!("there was no deploy"),
    });
    assert_eq!(inputs.collect::<Vec<_>>(), [digit(1), digit(2), set]);
    assert_eq!((game.total(), game.report.tick), (712, 0));
    assert_eq!((game.simulation.state().tick, game.simulation.state().uptime), (1, INTERVAL));
}

#[test]
fn an_input_does_the_same_between_ticks_as_in_one() {
    let [mut within, mut between] = [(); 2].map(|()| Fixture::new(|_| vec![digits("digits")]));
    let switch = |on| Input::SetEnabled { name: "game".to_owned(), on };
    for inputs in
        [vec![digit(1), Input::Spawn], vec![switch(false), digit(2)], vec![digit(3), switch(true)]]
    {
        within.step(inputs.clone());
        between.simulation.apply_all(inputs.into_iter().map(Incoming::Input).collect());
        between.step([]);
        assert_eq!(within.simulation.world().digest(), between.simulation.world().digest());
    }
    assert_eq!((within.total(), within.simulation.world().entity_count()), (123, 1));
}

#[test]
fn players_get_mail_in_every_tick_and_a_scene_with_their_acks_in_some() {
    let mut spec = SystemSpec::new("echo");
    let inputs = spec.consumes(View::event(builtin::INPUT).require::<Entity>("player"), None);
    let messages = spec.messages();
    let echo = spec.native(move |batch| {
        let senders = batch.events::<Entity>(inputs)?;
        senders.iter().try_for_each(|&sender| batch.send(messages, &[sender], b"heard"))
    });
    let mut game = Fixture::new(|_| vec![echo]);
    assert!(game.step([]).to_players.is_none());

    let (key, role, data) = ("ann".to_owned(), String::new(), String::new());
    let join = Input::Join(Join { player: 4, key, role, epoch: 0, data });
    let sent = game
        .step([join, Input::FromPlayer { player: 4, sequence: 9, data: vec![] }])
        .to_players
        .unwrap();
    let heard = Mail::Message { to: vec![Entity::of_player(4)], bytes: b"heard"[..].into() };
    assert_eq!(sent.mail.into_iter().map(|it| it.mail).collect::<Vec<_>>(), [heard]);
    assert!(sent.last_joined == 4 && sent.scene.is_none() && sent.acks.is_empty());

    let sent = game.step([]).to_players.unwrap();
    assert_eq!(
        (sent.scene.unwrap().time.tick, sent.acks, sent.mail.len()),
        (2, [(4, 9)].into(), 0)
    );
    assert!(game.step([]).to_players.is_none());

    assert!(
        game.step([Input::Leave { player: 4, reason: "closed".to_owned() }]).to_players.is_none()
    );
    assert!(
        !game.simulation.world().contains(Entity::of_player(4)) && game.simulation.is_drained()
    );
}

#[test]
fn an_ask_is_open_until_its_first_answer() {
    let mut spec = SystemSpec::new("ask");
    let bank = spec.asks("bank");
    let answers = spec.consumes(View::event(builtin::ANSWER).require::<u16>("status"), None);
    let total = spec.resource(total(), Mode::Write);
    let ask = spec.native(move |batch| {
        if batch.moment().tick == 0 {
            batch.ask(bank, ("GET", "/gold", b""), Entity::NONE, 0)?;
        }
        let statuses: u64 = batch.events::<u16>(answers)?.iter().map(|&it| u64::from(it)).sum();
        batch.set_value(total, statuses)
    });
    let mut game = Fixture::new(|_| vec![ask]);

    let asks = game.step([]).asks;
    assert_eq!(asks.iter().map(|it| it.path.as_str()).collect::<Vec<_>>(), ["/gold"]);
    assert!(game.step([]).asks.is_empty() && !game.simulation.is_drained());

    let answer =
        |status| Input::Answer { ask: asks[0].id, status, failure: String::new(), body: vec![] };
    game.step([answer(200), answer(500)]);
    assert!(game.total() == 200 && game.simulation.is_drained());
}

#[test]
fn a_deploy_takes_its_place_among_the_inputs_and_a_stale_one_changes_nothing() {
    let mut game = Fixture::new(|_| vec![]);
    let [fresh, stale] = ["fresh", "stale"].map(|name| game.stage(vec![digits(name)]));
    let incoming = vec![Incoming::Input(digit(1)), fresh, Incoming::Input(digit(2)), stale];

    let output = game.step_with(incoming, Timing::Measured);
    let [Applied::Deploy(fresh), Applied::Input(_), Applied::Deploy(stale)] = &output.applied[..]
    else {
        panic!("the first digit came before its event existed");
    };
    assert!(
        fresh.result.is_ok()
            && stale.result.as_ref().is_err_and(|it| it.reason.contains("deploy it again"))
    );
    assert_eq!(output.first_commits, ["game/fresh".into()]);
    assert_eq!((game.total(), &*game.report.systems[0].name), (2, "game/fresh"));
    assert!(game.step([]).first_commits.is_empty());
}

/// Adds 1 to `total` and takes 3 ms, and then fails if `is_broken` is set.
fn fragile(clock: &VirtualClock, is_broken: &Arc<AtomicBool>) -> NativeSystem {
    let (mut spec, clock, is_broken) =
        (SystemSpec::new("fragile"), clock.clone(), is_broken.clone());
    let total = spec.resource(total(), Mode::Write);
    spec.native(move |batch| {
        let so_far: u64 = batch.value(total)?;
        batch.set_value(total, so_far + 1)?;
        batch.charge_fuel(50)?;
        clock.advance(Duration::from_millis(3));
        if is_broken.load(Relaxed) { Err(Failure::new("it broke")) } else { Ok(()) }
    })
}

#[test]
fn a_faulted_run_changes_nothing_and_is_no_load() {
    let is_broken = Arc::new(AtomicBool::new(false));
    let mut game = Fixture::new(|clock| vec![fragile(clock, &is_broken)]);
    let load = game.step([]).load;
    // Reading and writing the resource add two units of fuel each.
    assert_eq!((load.duration, load.fuel), (Duration::from_millis(3), 54));

    is_broken.store(true, Relaxed);
    let output = game.step([]);
    assert_eq!((output.load.duration, output.load.fuel), (Duration::ZERO, 0));
    assert_eq!((&*output.faults[0].system, output.faults[0].tick), ("game/fragile", 1));
    assert_eq!((game.total(), game.report.duration), (1, Duration::from_millis(3)));
}

#[test]
fn one_ticks_timing_output_makes_another_simulation_do_the_same() {
    let is_broken = Arc::new(AtomicBool::new(false));
    let mut live = Fixture::new(|clock| vec![fragile(clock, &is_broken)]);
    let mut replay = Fixture::new(|clock| vec![fragile(clock, &Arc::default())]);
    let mut outcomes = Vec::new();
    for tick in 0..12 {
        is_broken.store((2..5).contains(&tick), Relaxed);
        let timing =
            live.step([]).timing.iter().map(|(name, it)| (name.to_string(), it.clone())).collect();
        replay.step_with(vec![], Timing::Recorded(Arc::new(timing)));
        assert_eq!(live.report.systems[0].outcome, replay.report.systems[0].outcome);
        assert_eq!(live.simulation.world().digest(), replay.simulation.world().digest());
        outcomes.push(replay.report.systems[0].outcome);
    }
    // It faults on ticks 2 and 3, and backs off on tick 4.
    assert_eq!(
        (outcomes.iter().filter(|&&it| it == Outcome::Faulted).count(), replay.total()),
        (2, 9)
    );
}
