//! The arena in `systems/`.

mod heroes;

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::{Value, json};
use tempfile::TempDir;
use tickwright::{
    Assets, Connection, Deploy, Entity, Host, HostBuilder, Level, PluginFolder, VirtualClock,
};

use crate::support::{
    wire::{DATAGRAMS, Wire},
    *,
};

pub fn demo_folder() -> TempDir {
    let dir = TempDir::new().unwrap();
    DEMO.write_to(dir.path()).unwrap();
    dir
}

/// The demo at another size, with `more` at the end of its config.
fn arena(population: u32, radius: u32, more: &str) -> HostBuilder {
    let dir = demo_folder();
    let file = dir.path().join("tickwright.toml");
    let config = fs::read_to_string(&file)
        .unwrap()
        .replace("population = 5000", &format!("population = {population}"))
        .replace("arena_radius = 600.0", &format!("arena_radius = {radius}.0"));
    fs::write(file, config + more).unwrap();
    let builder = PluginFolder::open(dir.path()).unwrap().host_builder();
    builder.clock(VirtualClock::default()).configure(|it| it.wasm.cache_dir = Some(cache_dir()))
}

fn get(host: &Host, entity: Entity, component: &str) -> Value {
    host.world().component(entity, component).unwrap()
}

fn count(host: &Host, component: &str) -> usize {
    host.world().entities_with(component).len()
}

fn gold(host: &Host) -> u64 {
    let purses = column(host, "arena.purse", "gold");
    let in_purses: u64 = purses.iter().map(|gold| gold.as_u64().unwrap()).sum();
    in_purses + resource(host, "arena.treasury")["gold"].as_u64().unwrap()
}

fn hero_of(host: &Host, player: &Connection) -> Entity {
    let seat = get(host, player.player().entity(), "arena.seat");
    Entity(seat["body"].as_str().unwrap().parse().unwrap())
}

fn place(host: &mut Host, entity: Entity, x: f64) {
    host.set_component(entity, "arena.position", &json!({"x": x, "y": 0})).unwrap();
}

#[test]
fn the_digest_depends_on_the_seed_and_not_on_the_workers() {
    std::sync::LazyLock::force(&DEMO);
    let dir = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
    let built = tickwright(&[&"build", &repository().join("systems"), &"--out", &dir.path()]);
    assert_eq!(built.status, 0, "{}", built.stderr);

    let digest = |seed: &str, workers: &str| {
        let flags = [
            &"--ticks" as _,
            &"300" as _,
            &"--sprint" as _,
            &"--seed" as _,
            &seed as _,
            &"--json" as _,
            &"--workers" as _,
            &workers as _,
        ];
        let summary = tickwright(&[&[&"run" as _, &dir.path() as _], &flags[..]].concat())
            .json_lines()
            .pop()
            .unwrap();
        assert_eq!([&summary["ticks"], &summary["faults"]], [300, 0]);
        assert!(summary["entities"].as_u64().unwrap() > 4000);
        summary["digest"].clone()
    };
    let serial = digest("1", "1");
    assert_eq!([digest("1", "2"), digest("1", "5")], [serial.clone(), serial.clone()]);
    assert_ne!(digest("2", "2"), serial);
}

#[test]
fn creatures_fight_die_and_are_replaced_and_no_gold_is_lost() {
    let dir = demo_folder();
    let small = |config: &mut tickwright::Config| {
        let spawning = config.plugins.get_mut("spawning").unwrap();
        spawning.extend([
            ("population".to_owned(), 400.into()),
            ("arena_radius".to_owned(), 150.into()),
        ]);
    };
    let folder = PluginFolder::open_with(dir.path(), None, small).unwrap();
    let mut host = folder.host_builder().clock(VirtualClock::default()).build().unwrap();
    assert!(
        host.plan().notes.iter().all(|note| note.kind == tickwright::NoteKind::TickBehind),
        "{:?}",
        host.plan().notes
    );
    run(&mut host, 600);

    assert!(resource(&host, "arena.census")["born"].as_u64().unwrap() > 500);
    assert!((380..=400).contains(&host.world().entities_with("arena.creature").len()));
    assert!(!host.world().entities_with("arena.spark").is_empty());
    assert!(
        column(&host, "arena.scent", "strength")
            .iter()
            .filter(|it| it.as_f64().unwrap() > 0.01)
            .count()
            > 20
    );
    assert!(!host.world().entities_with("arena.champion").is_empty());
    assert!(resource(&host, "arena.treasury")["gold"].as_u64().unwrap() < 1_000_000);
    assert_eq!(gold(&host), 1_000_000);
}

/// Runs an arena, and checks after each minute that it is mixed, spread out, moving and fighting.
fn assert_stays_alive(host: &mut Host, players: &[Connection], minutes: u32) {
    let length = |it: &Value| it["x"].as_f64().unwrap().hypot(it["y"].as_f64().unwrap());
    let born = |host: &Host| resource(host, "arena.census")["born"].as_u64().unwrap();
    run(host, 1);
    let radius = resource(host, "arena.bounds")["radius"].as_f64().unwrap();
    for minute in 1..=minutes {
        let born_before = born(host);
        for _ in 0..3600 {
            run(host, 1);
            assert_eq!(host.load_state().level, Level::Normal);
            for player in players {
                while player.try_next().is_some() {}
            }
        }

        let creatures = host.world().entities_with("arena.creature");
        let share = |component: &str, holds: &dyn Fn(&Value) -> bool| {
            let some = creatures.iter().filter(|&&it| holds(&get(host, it, component)));
            some.count() as f64 / creatures.len() as f64
        };
        let species = [0, 1, 2].map(|index| share("arena.creature", &|it| it["species"] == index));
        let at_wall = share("arena.position", &|it| length(it) > radius - 20.0);
        // Half of the ground. A crowd that circles just short of the wall leaves it nearly empty.
        let inner = share("arena.position", &|it| length(it) < radius * 0.5_f64.sqrt());
        let moving = share("arena.velocity", &|it| length(it) > 10.0);
        let cell = |&entity: &Entity| {
            let at = get(host, entity, "arena.position");
            ["x", "y"].map(|axis| (at[axis].as_f64().unwrap() / 60.0).floor() as i32)
        };
        let cells: BTreeSet<_> = creatures.iter().map(cell).collect();
        let covered = cells.len() as f64 / (std::f64::consts::PI * (radius / 60.0).powi(2));
        let births = born(host) - born_before;
        let figures = format!(
            "minute {minute}: species {species:.2?}, {at_wall:.3} at the wall, {inner:.2} inner, \
             {moving:.2} moving, {covered:.2} covered, {births} births"
        );
        println!("{figures}");
        assert!(species.iter().all(|&it| it > 0.25), "{figures}");
        assert!(at_wall < 0.1 && inner > 0.35 && moving > 0.8 && covered > 0.5, "{figures}");
        assert!(births > creatures.len() as u64 / 2, "{figures}");
        assert_eq!(gold(host), 1_000_000);
    }
}

#[test]
fn a_small_arena_is_mixed_and_off_the_wall_after_five_minutes() {
    let mut host = arena(100, 100, "").configure(|it| it.workers = Some(1)).build().unwrap();
    let onlooker = admit(&host, "ann");
    assert_stays_alive(&mut host, &[onlooker], 5);
}

#[test]
#[ignore = "it runs 216,000 ticks of the whole arena"]
fn the_arena_is_mixed_and_off_the_wall_after_an_hour() {
    let mut host = arena(5000, 600, "").build().unwrap();
    let players = ["ann", "bob", "cat", "dan"].map(|key| admit(&host, key));
    assert_stays_alive(&mut host, &players, 60);
}

#[test]
fn an_arena_of_one_species_becomes_mixed_again() {
    let mut host = arena(100, 100, "").build().unwrap();
    run(&mut host, 1);
    for creature in host.world().entities_with("arena.creature") {
        host.set_component(creature, "arena.creature", &json!({"species": 2})).unwrap();
    }
    run(&mut host, 2400);
    let species = column(&host, "arena.creature", "species");
    assert!(species.iter().filter(|&it| *it == 2).count() < 60, "{species:?}");
    assert_eq!(gold(&host), 1_000_000);
}

#[test]
fn a_bad_species_table_or_setting_is_refused_and_the_game_goes_on() {
    let mut host = arena(30, 100, "").build().unwrap();
    run(&mut host, 2);
    for (table, reason) in [
        ("hare 42 4", "`hare 42 4` needs a name"),
        ("hare 0 4 20", "`hare 0 4 20` needs a name"),
        ("hare 42 NaN 20", "`hare 42 NaN 20` needs a name"),
        ("# nobody", "must list 1 to 64 species"),
    ] {
        let mut assets = Assets::default();
        assets.insert("species.txt", table.as_bytes());
        assert_contains(&host.deploy(&Deploy::new().assets(assets)).unwrap_err().reason, reason);
    }
    run(&mut host, 2);
    assert_eq!(resource(&host, "arena.census")["by_species"], json!([10, 10, 10]));

    assert_contains(&refusal(arena(30, 0, "")), "`arena_radius` must be");
    let items = "[plugins.items]\ndrop_chance = 2.0";
    assert_contains(&refusal(arena(30, 100, items)), "`drop_chance` must be");
}

#[test]
fn a_stampede_overloads_even_an_infinitely_fast_machine_and_passes() {
    let dir = demo_folder();
    let mut host = PluginFolder::open(dir.path())
        .unwrap()
        .host_builder()
        .clock(VirtualClock::default())
        .build()
        .unwrap();
    for _ in 0..120 {
        assert_eq!(host.tick().load.level, Level::Normal);
    }
    let mut config = host.config().clone();
    config
        .plugins
        .get_mut("stampede")
        .unwrap()
        .extend([("wave".to_owned(), 1.into()), ("seconds".to_owned(), 1.into())]);
    host.deploy(&Deploy::new().config(config)).unwrap();

    let mut levels = vec![Level::Normal];
    while levels.len() == 1 || levels.last() != Some(&Level::Normal) {
        run(&mut host, 1);
        levels.extend(host.report().level_change.iter().map(|change| change.to.level));
        assert!(host.ticks() < 1000, "{levels:?}");
    }
    assert_eq!(levels.iter().max(), Some(&Level::TickRateModulation), "{levels:?}");
    assert_eq!(host.world().entities_with("arena.stampeder"), []);
}

/// Copies the demo's sources. Libraries get other names, to share a target folder with the real ones.
fn copy_demo(to: &Path) {
    let from = repository().join("systems");
    for entry in
        walkdir::WalkDir::new(&from).into_iter().filter_entry(|entry| entry.file_name() != "target")
    {
        let (entry, sdk) = (entry.unwrap(), repository().join("guest-sdk/rust"));
        let target = to.join(entry.path().strip_prefix(&from).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(target).unwrap();
            continue;
        }
        let package = target.parent().unwrap().file_name().unwrap().to_str().unwrap();
        let text = fs::read_to_string(entry.path())
            .unwrap()
            .replace("[lib]\n", &format!("[lib]\nname = \"edited_{package}\"\n"));
        fs::write(&target, text.replace("\"../guest-sdk/rust\"", &format!("{sdk:?}"))).unwrap();
    }
}

#[test]
#[cfg(unix)]
fn editing_a_source_under_dev_changes_the_game_and_keeps_the_world() {
    let project = TempDir::new().unwrap();
    copy_demo(project.path());
    let mut server = Server::start(&[&"dev", &project.path(), &"--rate", &"5"]);
    server.logged("5000 creatures enter the arena");

    let source = project.path().join("spawning/src/lib.rs");
    let original = fs::read_to_string(&source).unwrap();
    fs::write(&source, format!("{original}\nthis is not Rust")).unwrap();
    server.logged("does not compile");

    let line = "bounds.radius = tuning.arena_radius;";
    fs::write(
        &source,
        original
            .replace(line, &format!("log::info!(\"born so far: {{}} .\", census.born); {line}")),
    )
    .unwrap();
    let loaded = server.next("loaded");
    assert_eq!((&loaded["plugin"], &loaded["generation"]), (&"spawning".into(), &2.into()));
    let line = server.logged("born so far: ");
    assert!(
        line.split_once("born so far: ")
            .unwrap()
            .1
            .split(' ')
            .next()
            .unwrap()
            .parse::<u64>()
            .unwrap()
            >= 5000,
        "{line}"
    );

    assert_eq!(server.interrupt()["faults"], 0);
    assert_eq!(
        server.seen.iter().filter(|event| event.to_string().contains("enter the arena")).count(),
        1
    );
}

#[test]
fn at_its_defaults_a_player_is_sent_under_32_kb_a_second_and_what_is_beside_the_hero_is_always_fresh()
 {
    let mut wire = Wire::new(arena(5000, 600, ""), 1);
    wire.run(201);
    wire.join("ann", DATAGRAMS);
    wire.run(120);
    wire.remotes[0].sent.clear();
    let (mut checked, mut seen) = (0, 0);
    for _ in 0..120 {
        let frames = wire.remotes[0].frames;
        wire.run(1);
        let (ann, world) = (&wire.remotes[0], wire.host.world());
        if ann.frames == frames {
            continue;
        }
        let place = |value: Value| ["x", "y"].map(|it| value[it].as_f64().unwrap());
        let distance = |a: [f64; 2], b: [f64; 2]| (a[0] - b[0]).hypot(a[1] - b[1]);
        let hero = place(get(&wire.host, hero_of(&wire.host, &ann.connection), "arena.position"));
        for entity in ann.view().entities() {
            let Some(shown) = entity.component("arena.position") else { continue };
            let truth = world.component(Entity(entity.id().0), "arena.position").map(place);
            if let Some(truth) = truth.filter(|&it| distance(it, hero) < 25.0) {
                assert!(distance(truth, place(json!(shown))) < 0.09, "{truth:?} {shown:?}");
                checked += 1;
            }
            seen += 1;
        }
    }
    let bytes = wire.remotes[0].sent_bytes();
    assert!(bytes <= 2 * 32_000 && checked > 40 * 3 && seen > 40 * 500, "{bytes} {checked} {seen}");
}
