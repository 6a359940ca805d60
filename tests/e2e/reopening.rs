//! Whatever a host accepts, it can save and open again.

use std::{collections::BTreeMap, fs};

use proptest::{
    prelude::*,
    sample::{select, subsequence},
    test_runner::RngSeed,
};
use serde_json::json;
use tempfile::TempDir;
use tickwright::{
    Deploy, Digest, FieldType, Host, Mode, Rejection, Replay, Scalar, Snapshot, StateDir,
    SystemSpec, View,
};

use crate::support::{
    generated_guest::{Action, Field, System, generated_guest},
    *,
};

const CONFIG: &str = "workers = 1\nreload.probation_ticks = 0\noverload.queue_growth_ticks = 0\n\
    sandbox.limited.stranger = { grants = ['tickwright.owner', 'b'] }";

/// A host, and the files that it was given.
struct Game {
    host: Host,
    files: BTreeMap<Digest, Vec<u8>>,
}

impl Game {
    fn new() -> Self {
        Self { host: host(&[], CONFIG), files: BTreeMap::new() }
    }

    fn deploy(&mut self, plugin: &str, systems: &[System]) -> Result<(), Rejection> {
        let file = generated_guest(systems);
        self.files.insert(Digest::of(&file), file.clone());
        self.host.deploy(&Deploy::new().plugin(plugin, file))
    }

    fn prune(&mut self) {
        let staging = self.host.deployer().prune().unwrap();
        self.host.idle();
        staging.wait().unwrap();
    }

    /// Saves and restores, and holds the copy to the original for three ticks.
    #[track_caller]
    fn assert_reopens(&mut self) {
        let mut builder = builder(&[], CONFIG).restore(through_bytes(&self.host));
        for loaded in self.host.plugins() {
            builder = builder.plugin(loaded.plugin, self.files[&loaded.sha256].clone());
        }
        let mut copy = builder.build().unwrap();
        for _ in 0..3 {
            run(&mut copy, 1);
            run(&mut self.host, 1);
            assert_eq!(copy.world().digest(), self.host.world().digest());
            assert_eq!(entities_given(&copy), entities_given(&self.host));
        }
    }
}

fn entities_given(host: &Host) -> Vec<usize> {
    host.report().systems.iter().map(|it| it.entities).collect()
}

#[derive(Clone, Debug)]
enum Step {
    Deploy(&'static str, Vec<System>),
    Remove(&'static str),
    RollBack,
    Prune,
}

fn own_data() -> impl Strategy<Value = System> {
    let names = vec!["p", "q", "r", "s"];
    let field = (prop::bool::weighted(0.1), prop::option::weighted(0.2, select(names.clone())));
    let uses = select(vec![
        (Action::Spawn, "a"),
        (Action::Spawn, "b"),
        (Action::Write, "a"),
        (Action::Write, "b"),
        (Action::Read, "a"),
        (Action::Watch, "a"),
        (Action::Migrate, "a"),
        (Action::WriteResource, "resource"),
        (Action::WritePrivate, "state"),
        (Action::Emit, "event"),
        (Action::Consume, "event"),
    ]);
    (uses, subsequence(names, 1..=2).prop_shuffle(), [field.clone(), field]).prop_map(
        |((action, data), names, details)| {
            let field = |(name, (is_required, was)): (&str, (bool, Option<&str>))| {
                let ty = if name == "s" { "u8" } else { "u32" };
                Field { name: name.into(), ty: ty.into(), is_required, was: was.map(String::from) }
            };
            let fields = names.into_iter().zip(details).map(field).collect();
            System { fields, ..System::new(action, data, &[]) }
        },
    )
}

fn builtin_data() -> impl Strategy<Value = System> {
    let uses = select(vec![
        (Action::Read, "tickwright.player", "id", "u32"),
        (Action::Spawn, "tickwright.owner", "player", "entity"),
        (Action::Migrate, "tickwright.owner", "player", "entity"),
        (Action::Write, "tickwright.realm", "divisor", "u32"),
        (Action::Consume, "tickwright.player-input", "player", "entity"),
        (Action::Consume, "tickwright.answer", "tag", "u32"),
    ]);
    (uses, 0..5).prop_map(|((action, data, name, ty), form)| {
        let field = match form {
            0 => format!("mine:{ty}?<{name}"),
            1 => format!("{name}:{ty}?<mine"),
            _ => format!("{name}:{ty}?"),
        };
        System::new(action, data, &[&field])
    })
}

fn step() -> impl Strategy<Value = Step> {
    let plugin = select(vec!["game", "game", "addon", "stranger", "tickwright.answers"]);
    let systems = prop::collection::vec(prop_oneof![4 => own_data(), 1 => builtin_data()], 1..=3);
    prop_oneof![
        6 => (plugin.clone(), systems).prop_map(|(plugin, systems)| Step::Deploy(plugin, systems)),
        1 => plugin.prop_map(Step::Remove),
        1 => Just(Step::RollBack),
        2 => Just(Step::Prune),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_accepted_sequence_of_deploys_saves_restores_and_ticks_on_to_the_same_digest(
        steps in prop::collection::vec(step(), 8..20),
    ) {
        let mut game = Game::new();
        game.host.spawn(&json!({"tickwright.player": {"id": 7}, "tickwright.realm": {}})).unwrap();
        for step in steps {
            let is_accepted = match step {
                Step::Deploy(plugin, systems) => game.deploy(plugin, &systems).is_ok(),
                Step::Remove(plugin) => game.host.deploy(&Deploy::new().remove(plugin)).is_ok(),
                Step::RollBack => game.host.deployer().roll_back(None).is_ok(),
                Step::Prune => game.host.deployer().prune().is_ok(),
            };
            game.host.inbox().inject("tickwright.player-input", &json!({"sequence": 3})).unwrap();
            game.host.idle();
            if is_accepted {
                game.assert_reopens();
            }
        }
    }
}

#[test]
fn a_rename_in_the_hosts_data_is_refused_by_name() {
    for (plugin, action, data, field) in [
        ("game", Action::Consume, "tickwright.player-input", "who:entity?<player"),
        ("stranger", Action::Consume, "tickwright.player-input", "who:entity?<player"),
        ("game", Action::Read, "tickwright.player", "id:u32?<who"),
        ("game", Action::Migrate, "tickwright.owner", "who:entity?<player"),
        ("game", Action::Consume, "tickwright.answer", "who:entity?<subject"),
    ] {
        let refusal =
            Game::new().deploy(plugin, &[System::new(action, data, &[field])]).unwrap_err();
        assert_eq!(refusal.plugins, [plugin]);
        for part in [&format!("`{data}"), "`who`", "use the host's name"] {
            assert_contains(&refusal.reason, part);
        }
    }

    let mut spec = SystemSpec::new("look");
    let view = View::component("tickwright.player").require::<u32>("who").renamed_from("who", "id");
    spec.column(view, Mode::Read);
    let native = builder(&[], "").system(spec.native(|_| Ok(())));
    assert_contains(&refusal(native), "renames `id` of `tickwright.player` to `who`");
}

#[test]
fn private_state_of_a_plugin_that_is_named_like_the_hosts_answers_reopens() {
    let mut game = Game::new();
    game.deploy("tickwright.answers", &[System::new(Action::WritePrivate, "state", &["n:u8"])])
        .unwrap();
    game.assert_reopens();
}

#[test]
fn a_full_row_that_a_prune_pads_past_the_limit_reopens() {
    let mut game = Game::new();
    let wide = |fields: &[&str]| [System::new(Action::Spawn, "a", fields)];
    game.deploy("game", &wide(&["p:u8", "q:[u64; 2047]", "r:[u8; 6]", "gone:u8"])).unwrap();
    game.deploy("game", &wide(&["p:u8", "q:[u64; 2047]", "r:[u8; 6]"])).unwrap();
    game.prune();
    game.assert_reopens();
}

#[test]
fn a_former_name_is_pruned_with_its_field_though_a_limited_plugin_mentions_it() {
    let mut game = Game::new();
    game.deploy("game", &[System::new(Action::Spawn, "a", &["p:u32", "r:u32<q"])]).unwrap();
    game.deploy("game", &[System::new(Action::Spawn, "a", &["p:u32"])]).unwrap();
    game.deploy("stranger", &[System::new(Action::Read, "a", &["p:u32?<q"])]).unwrap();
    game.prune();
    game.assert_reopens();
}

#[test]
fn a_prune_keeps_the_values_of_a_field_that_only_a_migration_renamed() {
    let mut game = Game::new();
    let spawner = System::new(Action::Spawn, "a", &["p:u8"]);
    game.deploy("game", &[spawner.clone(), System::new(Action::Spawn, "unused", &[])]).unwrap();
    run(&mut game.host, 1);
    game.host.inbox().disable("game").unwrap();
    let migration = System::new(Action::Migrate, "a", &["q:u8?<p"]);
    // With no rows left to alter, the migration only renames.
    let entity = game.host.world().entities_with("a")[0];
    game.host.set_component(entity, "a", &json!(null)).unwrap();
    game.deploy("game", &[spawner, migration]).unwrap();
    game.host.set_component(entity, "a", &json!({"p": 9})).unwrap();
    game.prune();
    assert_eq!(column(&game.host, "a", "p"), [9]);
}

#[test]
fn a_native_type_reopens_or_is_refused_however_deep_it_is() {
    let nested = |depth| {
        let wrap = |item, _| FieldType::Array(Box::new(item), 1);
        let ty = (0..depth).fold(FieldType::Scalar(Scalar::U8), wrap);
        let mut spec = SystemSpec::new("keep");
        spec.resource(View::resource("deep").define_as("value", ty), Mode::Read);
        builder(&[], "").system(spec.native(|_| Ok(())))
    };
    let host = nested(64).build().unwrap();
    assert_eq!(through_bytes(&host).world().digest(), host.world().digest());
    assert_contains(&refusal(nested(65)), "`deep` could not be saved");
}

#[test]
fn change_filters_see_a_migration_at_a_restart_as_they_do_at_a_reload() {
    let mut game = Game::new();
    let watch = System::new(Action::Watch, "a", &["p:u8"]);
    game.deploy("game", std::slice::from_ref(&watch)).unwrap();
    game.host.spawn(&json!({"a": {}})).unwrap();
    run(&mut game.host, 2);
    assert_eq!(entities_given(&game.host), [0]);

    let newer = [watch, System::new(Action::Migrate, "a", &["q:u8"])];
    let restart = builder(&[], CONFIG).plugin("game", generated_guest(&newer));
    let mut restarted = restart.restore(through_bytes(&game.host)).build().unwrap();
    game.deploy("game", &newer).unwrap();
    for host in [&mut game.host, &mut restarted] {
        run(host, 1);
        assert_eq!(entities_given(host), [1]);
    }
}

/// A release took a plugin that renames three of the host's fields, and wrote these files under it.
#[test]
fn what_a_release_stored_with_the_hosts_fields_renamed_opens_and_replays() {
    let dir = repository().join("tests/formats/1/renamed");
    let digest = fs::read_to_string(dir.join("digest")).unwrap();
    let replayed = Replay::open(&dir.join("recording")).unwrap().run(|_, _| {}).unwrap();
    assert_eq!(
        (replayed.divergence, replayed.host.world().digest().to_string()),
        (None, digest.trim().into())
    );

    // A rebuilt plugin that still has the rename can be tried against the recording too.
    let rebuilt =
        generated_guest(&[System::new(Action::Read, "tickwright.player", &["n:u32?<id"])]);
    let with_rebuilt = Replay::open(&dir.join("recording")).unwrap().with("renamer", rebuilt);
    assert_eq!(with_rebuilt.run(|_, _| {}).unwrap().ticks, 6);

    let mut saved = Snapshot::open(&dir.join("state")).unwrap();
    assert_eq!(saved.world().digest().to_string(), digest.trim());
    let without = builder(&[], "").restore(saved).build().unwrap();
    assert_eq!(column(&without, "tickwright.owner", "player"), ["72340172838076673"; 6]);
    through_bytes(&without);

    // The build that the world already ran goes on, and holds up no other deploy.
    let state = TempDir::new().unwrap();
    StateDir::open(state.path()).unwrap().save(&replayed.host.snapshot(), 1).unwrap();
    let saved = Snapshot::open(&dir.join("state")).unwrap();
    let file = state.path().join(format!("builds/{}.wasm", saved.plugins()["renamer"]));
    let builder = builder(&[], "").plugin("renamer", fs::read(file).unwrap());
    let mut with = builder.restore(saved).build().unwrap();
    with.deploy(&Deploy::new().plugin("counter", guest("counter"))).unwrap();
    run(&mut with, 3);
    assert_eq!(with.plugins().len(), 2);
    through_bytes(&with);
}
