//! The arena in `systems/`.

use std::{fs, path::Path};

use tempfile::TempDir;
use tickwright::{Deploy, Level, PluginFolder, VirtualClock};

use crate::support::*;

pub fn demo_folder() -> TempDir {
    let dir = TempDir::new().unwrap();
    DEMO.write_to(dir.path()).unwrap();
    dir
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
    let in_purses: u64 =
        column(&host, "arena.purse", "gold").iter().map(|gold| gold.as_u64().unwrap()).sum();
    assert!(in_purses > 0);
    assert_eq!(in_purses + resource(&host, "arena.treasury")["gold"].as_u64().unwrap(), 1_000_000);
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

    let reset = "census.creatures = 0;";
    fs::write(
        &source,
        original
            .replace(reset, &format!("log::info!(\"born so far: {{}} .\", census.born); {reset}")),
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
