use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::json;
use tempfile::TempDir;
use tickwright::{Deploy, Driver, DriverEvent, Host, Replay, Replayed, Snapshot, StateDir};

use crate::support::*;

fn segments(dir: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = fs::read_dir(dir)
        .unwrap()
        .map(|it| it.unwrap().path())
        .filter(|it| it.extension() == Some("twr".as_ref()))
        .collect();
    files.sort();
    files
}

/// A sprint waits for its recorder, so every tick is checked.
fn sprint(driver: &mut Driver, ticks: u64) {
    driver.remote().start_sprint(ticks).unwrap();
    driver.run_for(ticks, |_| {});
}

/// Sprints to a fault, and waits for its rollback with no further tick. The driver may let that go
/// live before it returns from the faulty tick, so one observer watches throughout.
fn sprint_until_rollback(driver: &mut Driver) {
    let mut is_rolled_back = false;
    for _ in 0..60_000 {
        let ticks = u64::from(driver.host().report().faults.is_empty());
        driver.remote().start_sprint(ticks).unwrap();
        driver.run_for(ticks, |event| {
            is_rolled_back |=
                matches!(event, DriverEvent::Deployed { deploy, .. } if deploy.rollback.is_some());
        });
        if is_rolled_back {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    panic!("no rollback came");
}

fn record(host: Host, play: impl FnOnce(&mut Driver)) -> (TempDir, Driver) {
    let (dir, mut driver) = (TempDir::new().unwrap(), Driver::new(host));
    driver.record(dir.path()).unwrap();
    play(&mut driver);
    driver.finish().unwrap();
    (dir, driver)
}

fn replay(path: &Path) -> Replayed {
    Replay::open(path)
        .unwrap()
        .builder(|| Host::builder().configure(|it| it.wasm.cache_dir = Some(cache_dir())))
        .run(|_, _| {})
        .unwrap()
}

#[test]
#[cfg(unix)]
fn a_live_run_with_players_a_stampede_faults_answers_and_reloads_replays_without_its_folder() {
    let (pantry, recording, dir) = (pantry(), TempDir::new().unwrap(), crate::demo::demo_folder());
    let file = |name: &str| dir.path().join(name);
    let phases = r#"["first", "pre-update", "update", "post-update", "last", "spawn""#;
    let config = fs::read_to_string(file("tickwright.toml"))
        .unwrap()
        .replace(r#"["spawn""#, phases)
        .replace("strict = true", "")
        .replace("5000", "300")
        .replace("12_000_000", "1_500_000");
    assert!(config.contains("fuel_per_tick = 1_500_000"), "the herd must overload any machine");
    let more = format!(
        "[services.pantry]\nurl = 'http://{}'\nplugins = ['conformance']\nheaders.x = 'hush-hush'\n[record]\nsegment_ticks = 40\n[sandbox.limited.busy]\n[plugins.busy]\nspins = 400000\n",
        pantry.address
    );
    fs::write(
        file("tickwright.toml"),
        config
            .replace("wave = 0", "herd = 3000\nseconds = 0.5")
            .replace("[door]", "[door]\nsilence_ms = 200000")
            + &more,
    )
    .unwrap();
    for (name, bytes) in [
        ("conformance.wasm", guest("conformance")),
        ("busy.wasm", guest("busy")),
        ("bank.wasm", &variant("bank", "first")),
        ("keys", KEY_FILE.as_bytes()),
    ] {
        fs::write(file(name), bytes).unwrap();
    }
    let mut server =
        Server::open(dir.path(), &[&"--record", &recording.path(), &"--workers", &"2"]);
    let token = ticket("ann", "main");
    let ((mut ann, _), bob) = (
        Client::knock(server.address("listen"), &token),
        Client::join(server.address("listen"), "bob"),
    );
    ann.hear("jam");
    ann.say("\x01\x7f\x01");
    ann.say("\x02");
    server.next("level");
    server.post("events/note", json!({"number": 777}));
    assert_eq!(server.next("fault")["system"], "bank/read");
    drop(bob);
    server.post("disable", json!({"system": "ambience"}));
    fs::write(file("bank.wasm"), variant("bank", "cents")).unwrap();
    server.next("migrated");
    server.post("tick/step", json!({"ticks": 5}));
    server.post("prune", json!({}));
    ann.say("while frozen");
    server.post("tick/step", json!({"ticks": 45}));
    let live = server.interrupt();
    drop(dir);

    let replayed = tickwright(&[&"replay", &recording.path(), &"--json", &"--workers", &"3"])
        .json_lines()
        .pop()
        .unwrap();
    ["digest", "ticks", "tick", "faults", "entities"]
        .iter()
        .for_each(|key| assert_eq!(replayed[key], live[key], "{key}"));
    let last = segments(recording.path()).pop().unwrap();
    assert_eq!(json!(replay(&last).host.world().digest()), live["digest"]);
    for bytes in segments(recording.path()).iter().map(|it| fs::read(it).unwrap()) {
        assert!(
            ["hush-hush", SECRET, &token[token.len() - 20..]]
                .iter()
                .all(|secret| !String::from_utf8_lossy(&bytes).contains(secret))
        );
    }
}

#[test]
fn a_fix_is_tried_against_the_recorded_traffic_and_a_rollback_is_replayed() {
    let (dir, driver) = record(bank_host("seed = 1"), |driver| {
        sprint(driver, 5);
        driver.host_mut().deploy(&bank("faulty")).unwrap();
        sprint_until_rollback(driver);
        sprint(driver, 20);
    });
    let same = replay(dir.path());
    assert_eq!(
        (same.faults, same.divergence, same.host.world().digest()),
        (1, None, driver.host().world().digest())
    );

    let misnamed =
        Replay::open(dir.path()).unwrap().with("bank-fixed", guest("bank")).run(|_, _| {});
    assert_contains(&misnamed.err().unwrap().to_string(), "did you mean `bank`?");
    let fix = dir.path().join("bank.wasm");
    fs::write(&fix, variant("bank", "first fixed")).unwrap();
    let lines = tickwright(&[&"replay", &dir.path(), &"--with", &fix, &"--json"]).json_lines();
    assert_eq!(
        (&lines[0], &lines[1]["faults"]),
        (&json!({"event": "diverged", "tick": 9, "earliest": 9, "names": ["account"]}), &json!(0))
    );
}

#[test]
fn the_first_tick_and_name_that_differ_are_reported() {
    let mut host = host(&["forgetful", "counter"], "");
    run(&mut host, 10);
    let (dir, _) = record(host, |driver| sprint(driver, 20));
    let finished = tickwright(&[&"replay", &dir.path()]);
    assert_eq!(finished.status, 1);
    assert_contains(&finished.stderr, "error: the replay first differs on tick 17, in `memory`");
}

#[test]
fn a_recording_is_readable_up_to_its_last_whole_tick_and_damage_is_named() {
    let (dir, _) = record(host(&["counter"], ""), |driver| sprint(driver, 30));
    let file = &segments(dir.path())[0];
    let (whole, mut ticks) = (fs::read(file).unwrap(), Vec::new());
    for cut in (1..1500).step_by(37) {
        fs::write(file, [&whole[..whole.len() - cut], &vec![0; cut % 2 * 4096]].concat()).unwrap();
        let replayed = replay(dir.path());
        assert_eq!(
            (column(&replayed.host, "counter", "count"), replayed.divergence),
            (vec![json!(replayed.ticks - 1)], None)
        );
        ticks.push(replayed.ticks);
    }
    assert!(
        ticks[0] == 30 && ticks.is_sorted_by(|a, b| a >= b) && ticks.last() < Some(&27),
        "{ticks:?}"
    );

    for at in [0, 9, 20, whole.len() / 2, whole.len() - 900] {
        let mut flipped = whole.clone();
        flipped[at] ^= 4;
        fs::write(file, flipped).unwrap();
        assert_contains(
            tickwright(&[&"replay", &dir.path(), &"--log", &"off"]).error(),
            "is damaged before byte",
        );
    }
    assert_contains(
        tickwright(&[&"replay", &TempDir::new().unwrap().path()]).error(),
        "holds no recording",
    );
}

#[test]
fn a_recording_stays_within_its_size() {
    let (dir, driver) =
        record(host(&["counter"], "record.total_mb = 1\nrecord.segment_ticks = 20"), |driver| {
            for n in 0..100u8 {
                let rebuilt = [guest("counter"), &[0, 3, 1, b'x', n]].concat();
                sprint(driver, 20);
                driver.host_mut().deploy(&Deploy::new().plugin("counter", rebuilt)).unwrap();
            }
        });
    assert!(
        segments(dir.path()).iter().map(|it| fs::metadata(it).unwrap().len()).sum::<u64>()
            < 1 << 20
    );
    let replayed = replay(dir.path());
    assert!(
        (100..1000).contains(&replayed.ticks)
            && replayed.host.world().digest() == driver.host().world().digest()
    );
}

/// The files of `tests/formats` were made by a release, and never change.
#[test]
fn what_format_1_stored_still_opens_and_its_plugin_still_runs() {
    let dir = repository().join("tests/formats/1");
    let digests = fs::read_to_string(dir.join("digests")).unwrap();
    let replayed = replay(&dir.join("recording"));
    assert_eq!(replayed.divergence, None);

    // The snapshot names its build by hash, so a fresh one will not do. The recording holds it.
    let state = TempDir::new().unwrap();
    let own = StateDir::open(state.path()).unwrap().save(&replayed.host.snapshot(), 1).unwrap();
    fs::remove_file(own).unwrap();
    let name = "snapshot-00000002-tick-61.tws";
    fs::copy(dir.join("state").join(name), state.path().join(name)).unwrap();

    let mut snapshot = Snapshot::open(state.path()).unwrap();
    let build = format!("builds/{}.wasm", snapshot.plugins()["conformance"]);
    assert!(state.path().join(build).is_file());
    let saved = snapshot.world().digest();
    let mut host = builder(&[], &fs::read_to_string(dir.join("tickwright.toml")).unwrap())
        .plugin("conformance", *b"so that the saved build runs")
        .hold_asks()
        .restore(snapshot)
        .build()
        .unwrap();
    run(&mut host, 50);
    assert_eq!(
        digests,
        format!(
            "replayed {}\nsaved {saved}\nresumed {}\n",
            replayed.host.world().digest(),
            host.world().digest()
        )
    );
}

/// Both hold one game: bad input and joins, a player who reconnects, a mod's tags and its overshoot.
#[test]
fn each_format_of_recording_replays_under_its_own_rules() {
    for dir in ["tests/formats/1/strangers", "tests/formats/2/strangers"] {
        let dir = repository().join(dir);
        let replayed = replay(&dir.join("recording"));
        assert_eq!(replayed.divergence, None, "{dir:?}");
        let digest = fs::read_to_string(dir.join("digest")).unwrap();
        assert_eq!(replayed.host.world().digest().to_string(), digest.trim());
    }
}

#[test]
fn timers_hooks_families_and_a_change_of_assets_replay() {
    let host = crate::guild::guild(guest("guild"), "").build().unwrap();
    let (dir, driver) = record(host, |driver| {
        sprint(driver, 40);
        let assets = crate::guild::assets(&[("motto.txt", "dig")]);
        driver.host_mut().deploy(&Deploy::new().assets(assets)).unwrap();
        sprint(driver, 40);
    });
    let replayed = replay(dir.path());
    assert_eq!((replayed.ticks, replayed.divergence), (80, None));
    assert_eq!(replayed.host.world().digest(), driver.host().world().digest());
    assert_eq!(resource(&replayed.host, "guild.totals")["asset_letters"], 9);
}

/// The snapshot is from the end of the recording. It has timers, indexes, families and rich fields.
#[test]
fn what_format_2_stored_still_opens_and_its_plugin_still_runs() {
    let dir = repository().join("tests/formats/2/guild");
    let replayed = replay(&dir.join("recording"));
    assert_eq!(replayed.divergence, None);
    let state = TempDir::new().unwrap();
    let own = StateDir::open(state.path()).unwrap().save(&replayed.host.snapshot(), 1).unwrap();
    fs::copy(dir.join("snapshot.tws"), own).unwrap();

    let mut snapshot = Snapshot::open(state.path()).unwrap();
    let saved = snapshot.world().digest();
    assert_eq!(saved, replayed.host.world().digest());
    let start = crate::guild::guild(b"so that the saved build runs", "");
    let mut host = start.restore(snapshot).build().unwrap();
    run(&mut host, 50);
    assert_eq!(
        fs::read_to_string(dir.join("digests")).unwrap(),
        format!("saved {saved}\nresumed {}\n", host.world().digest())
    );
}

/// It has typed commands, raw input, a seat that is held and resumed, and a transfer that fails.
#[test]
fn what_format_2_recorded_of_players_still_replays() {
    let dir = repository().join("tests/formats/2/echo");
    let replayed = replay(&dir.join("recording"));
    assert_eq!(replayed.divergence, None);
    let world = replayed.host.world();
    assert_eq!(world.digest().to_string(), fs::read_to_string(dir.join("digest")).unwrap().trim());
    let walker = world.component(world.entities_with("echo.walker")[0], "echo.walker");
    assert_eq!(walker.unwrap(), json!({"steps": 14, "inputs": 2}));
}
