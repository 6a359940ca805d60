use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tempfile::TempDir;
use tickwright::{Deploy, Digest, Host, Outcome, Skip, Snapshot, SnapshotError, StateDir};

use crate::{demo::demo_folder, support::*};

fn snapshots(dir: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = fs::read_dir(dir)
        .unwrap()
        .map(|it| it.unwrap().path())
        .filter(|it| it.extension() == Some("tws".as_ref()))
        .collect();
    files.sort_by_key(|it| {
        it.file_name().unwrap().to_str().unwrap().split('-').nth(1).map(String::from)
    });
    files
}

fn sprint(
    dir: &Path,
    ticks: u64,
    flags: &[&dyn AsRef<std::ffi::OsStr>],
) -> crate::support::Finished {
    let ticks = ticks.to_string();
    tickwright(
        &[
            &[
                &"run" as _,
                &dir as _,
                &"--sprint" as _,
                &"--json" as _,
                &"--ticks" as _,
                &ticks as _,
            ],
            flags,
        ]
        .concat(),
    )
}

#[test]
fn the_demo_after_170_ticks_a_restart_and_230_more_has_the_digest_of_400() {
    let (dir, state) = (demo_folder(), TempDir::new().unwrap());
    let summary = |ticks, flags: &[&dyn AsRef<std::ffi::OsStr>]| {
        sprint(dir.path(), ticks, flags).json_lines().pop().unwrap()
    };
    let unbroken = summary(400, &[&"--workers", &"2", &"--seed", &"9"]);
    summary(170, &[&"--workers", &"1", &"--seed", &"9", &"--state", &state.path()]);
    let resumed = summary(230, &[&"--workers", &"3", &"--state", &state.path()]);
    assert_eq!(
        [&resumed["ticks"], &resumed["tick"], &resumed["digest"]],
        [&json!(230), &json!(400), &unbroken["digest"]]
    );

    let shown: Value =
        serde_json::from_str(&tickwright(&[&"snapshot", &state.path(), &"--entities"]).stdout)
            .unwrap();
    assert_eq!(
        [&shown["tick"], &shown["seed"], &shown["digest"]],
        [&json!(400), &json!(9), &unbroken["digest"]]
    );
    assert_eq!(
        (
            json!(shown["components"].as_object().unwrap().len()),
            &shown["resources"]["arena.bounds"]["radius"]
        ),
        (unbroken["entities"].clone(), &json!(600.0))
    );
}

#[test]
fn a_restart_after_any_tick_changes_nothing_with_backlogs_filters_divisors_and_faults() {
    let settings = "plugins.busy.jobs_per_tick = 13\nplugins.faulty = { misdeed = 'panic', from_tick = 5, until_tick = 25 }\nsystems.'conformance/walk'.tick_divisor = 2";
    let builder = || {
        colony(settings).plugin("busy", guest("busy")).plugin("faulty", guest("faulty")).configure(
            |it| (it.wasm.cache_dir, it.overload.queue_growth_ticks) = (Some(cache_dir()), 0),
        )
    };
    let (mut unbroken, mut restarted) = (builder().build().unwrap(), builder().build().unwrap());
    for _ in 0..45 {
        restarted = builder().restore(through_bytes(&restarted)).build().unwrap();
        let outcomes = [&mut unbroken, &mut restarted].map(|host| {
            host.tick()
                .systems
                .iter()
                .map(|it| (it.outcome, it.entities, it.dt))
                .collect::<Vec<_>>()
        });
        assert_eq!(
            (&outcomes[0], unbroken.world().digest()),
            (&outcomes[1], restarted.world().digest())
        );
    }
}

#[test]
fn a_restore_follows_the_rules_of_a_reload() {
    let mut host = bank_host("");
    host.inbox().inject("note", &json!({"number": 5})).unwrap();
    host.idle();
    let restore = |host: &Host, build: &str| {
        builder(&[], "").plugin("bank", variant("bank", build)).restore(through_bytes(host))
    };
    for (build, why) in [
        ("cents-traps", "halfway"),
        ("cents-vandal", "which is not new"),
        ("misspelt", "did you mean `gold`?"),
    ] {
        assert_contains(&refusal(restore(&host, build)), why);
    }

    let mut newer = restore(&host, "cents").build().unwrap();
    assert_eq!(newer.tick().deploys[0].migrations, ["bank/to_cents", "bank/to_stars"]);
    assert_eq!((total(&newer, "cents"), &resource(&newer, "notes")["sum"]), (200_000, &json!(5)));
    assert_eq!(restore(&newer, "cents").build().unwrap().tick().deploys[0].migrations, [""; 0]);

    newer.inbox().inject("note", &json!({"number": 2})).unwrap();
    newer.idle();
    let mut absent = builder(&["counter"], "").restore(through_bytes(&newer)).build().unwrap();
    run(&mut absent, 3);
    let mut older = restore(&absent, "first").build().unwrap();
    run(&mut older, 3);
    assert_eq!(resource(&older, "notes")["sum"], 7);
    assert_eq!(
        (total(&older, "gold"), total(&older, "cents"), column(&older, "counter", "count")),
        (2000, 200_000, vec![json!(2)])
    );
}

#[test]
fn restored_players_leave_and_their_ids_are_not_used_again() {
    let mut host = colony("").build().unwrap();
    let ann = admit(&host, "ann");
    run(&mut host, 2);
    let mut restored = colony("").restore(through_bytes(&host)).build().unwrap();
    let (bob, mut sight) = (admit(&restored, "bob"), Sight::default());
    run(&mut restored, 1);
    restored.door().flush();
    sight.read(&bob);
    assert!(sight.messages.contains(&"ann restored".to_owned()) && bob.player().id == 2);
    assert!(!restored.world().contains(ann.player().entity()));
}

#[test]
fn last_good_builds_and_disabled_systems_outlast_a_restart() {
    let (dir, mut host) = (TempDir::new().unwrap(), bank_host(""));
    host.deploy(&bank("faulty")).unwrap();
    next_fault(&mut host);
    rollback(&mut host);
    host.inbox().disable("bank/read").unwrap();
    host.idle();
    let mut state = StateDir::open(dir.path()).unwrap();
    state.save(&host.snapshot(), 5).unwrap();

    for (file, why) in [
        (variant("bank", "faulty"), "was rolled back"),
        (b"rubbish".to_vec(), "not WebAssembly"),
        (variant("bank", "cents-traps"), "halfway"),
    ] {
        let mut host = builder(&[], "")
            .plugin("bank", file)
            .restore(state.newest().unwrap().unwrap().0)
            .build()
            .unwrap();
        assert_contains(&host.tick().rejections[0].reason, why);
        assert_eq!(host.plugins()[0].sha256, Digest::of(&variant("bank", "first")));
        run(&mut host, 20);
        assert_eq!(
            host.report().system("bank/read").unwrap().outcome,
            Outcome::Skipped(Skip::Disabled)
        );
    }
}

#[test]
fn only_the_newest_snapshots_and_their_builds_are_kept() {
    let (dir, mut host) = (TempDir::new().unwrap(), bank_host(""));
    let mut state = StateDir::open(dir.path()).unwrap();
    for n in 0..8 {
        host.deploy(&Deploy::new().plugin("bank", variant("bank", &format!("first {n}")))).unwrap();
        state.save(&host.snapshot(), 3).unwrap();
    }
    assert_eq!(snapshots(dir.path()).len(), 3);
    for file in snapshots(dir.path()) {
        assert!(
            dir.path()
                .join(format!("builds/{}.wasm", Snapshot::open(&file).unwrap().plugins()["bank"]))
                .exists()
        );
    }
    assert!(fs::read_dir(dir.path().join("builds")).unwrap().count() < 8);
}

#[test]
fn any_cut_or_flipped_bit_is_noticed_and_no_resealed_rubbish_panics() {
    let mut host = colony("plugins.conformance.ants = 20").build().unwrap();
    run(&mut host, 60);
    let bytes = bytes_of(&host);
    for at in (0..bytes.len()).step_by(3) {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(
            [&bytes[..at], &flipped]
                .iter()
                .all(|it| matches!(Snapshot::from_bytes(it), Err(SnapshotError::Damaged(_))))
        );
        if let Ok(mut snapshot) = Snapshot::from_bytes(&resealed(flipped)) {
            snapshot.world().digest();
        }
    }
}

fn resealed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.truncate(bytes.len() - 32);
    [&bytes[..], Digest::of(&bytes).as_bytes()].concat()
}

#[test]
fn a_damaged_file_a_newer_format_and_a_second_host_are_each_explained_and_destroy_nothing() {
    let (dir, state) = (folder(&["counter"], "state.keep = 2"), TempDir::new().unwrap());
    let run = |flags: &[&dyn AsRef<std::ffi::OsStr>]| {
        sprint(dir.path(), 10, &[&[&"--state" as _, &state.path() as _], flags].concat())
    };
    let contents =
        || snapshots(state.path()).iter().map(|it| fs::read(it).unwrap()).collect::<Vec<_>>();
    let refused = |why: &str| {
        let (before, finished) = (contents(), run(&[]));
        assert_eq!((finished.status, contents()), (1, before));
        assert_contains(&finished.stderr, why);
    };
    (0..2).for_each(|_| drop(run(&[]).json_lines()));
    let lock = StateDir::open(state.path()).unwrap();
    refused("another host is using");
    drop(lock);

    let (files, whole) = (snapshots(state.path()), contents());
    let mut newer = whole.last().unwrap().clone();
    newer[8] = 99;
    fs::write(files.last().unwrap(), resealed(newer)).unwrap();
    refused("it is in format 99, and this host reads up to 2; upgrade Tickwright");
    files.iter().for_each(|file| fs::write(file, &whole[0][..100]).unwrap());
    refused("no snapshot in");

    fs::write(&files[0], &whole[0]).unwrap();
    let finished = run(&[]);
    assert_contains(&finished.stderr, "passing over the snapshot");
    // The log leads from the oldest snapshot to where the damaged ones were.
    assert_eq!(finished.json_lines().pop().unwrap()["tick"], 30);
    assert!(files.iter().all(|it| it.exists()));
    assert_eq!(run(&[&"--restore", &files[0]]).json_lines().pop().unwrap()["tick"], 20);
    assert!(files[0].exists());
}

#[test]
#[cfg(unix)]
fn a_hundred_kills_at_random_moments_always_leave_a_whole_snapshot() {
    let (dir, state) = (
        folder(&[], "state.save_seconds = 0.001\nstate.keep = 1\ntick.rate = 500"),
        TempDir::new().unwrap(),
    );
    fs::write(dir.path().join("bank.wasm"), variant("bank", "first")).unwrap();
    sprint(dir.path(), 5, &[&"--state", &state.path()]).json_lines();
    let mut tick = 5;
    for round in 0..100 {
        let server = Server::start(&[&"run", &dir.path(), &"--state", &state.path()]);
        assert_eq!(
            server
                .seen
                .iter()
                .find(|it| it["event"] == "restored")
                .map(|it| (&it["tick"], &it["damaged"])),
            Some((&json!(tick), &json!([])))
        );
        std::thread::sleep(std::time::Duration::from_micros(round * 7919 % 40_000));
        drop(server);
        let mut snapshot = Snapshot::open(state.path()).unwrap();
        assert!(snapshot.tick() >= std::mem::replace(&mut tick, snapshot.tick()));
        let world = snapshot.world();
        assert_eq!(
            world
                .entities()
                .iter()
                .map(|&it| world.component(it, "account").unwrap()["gold"].as_u64().unwrap())
                .sum::<u64>(),
            2000
        );
    }
    assert!(tick > 5);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported_and_costs_no_older_snapshot() {
    let (dir, state) = (folder(&["counter"], "state.keep = 1"), TempDir::new().unwrap());
    let mut server = Server::start(&[
        &"run",
        &dir.path(),
        &"--state",
        &state.path(),
        &"--admin",
        &"127.0.0.1:0",
    ]);
    let first = server.post("snapshot", json!({}))["file"].clone();
    std::os::unix::fs::symlink("/dev/full", state.path().join(".unfinished")).unwrap();
    assert_eq!(http(server.address("admin"), "POST /v1/snapshot", &[], "").status, 500);
    assert_contains(server.next("snapshot-failed")["reason"].as_str().unwrap(), "No space left");
    assert_eq!(json!(snapshots(state.path()).last()), first);
    assert_ne!(server.post("snapshot", json!({}))["file"], first);
}

#[test]
fn check_previews_a_deploy_against_a_snapshot_and_changes_nothing() {
    let (dir, state) = (folder(&[], ""), TempDir::new().unwrap());
    StateDir::open(state.path()).unwrap().save(&bank_host("").snapshot(), 1).unwrap();
    let check = |build: &str| {
        fs::write(dir.path().join("bank.wasm"), variant("bank", build)).unwrap();
        tickwright(&[&"check", &dir.path(), &"--snapshot", &state.path(), &"--json"])
    };
    let preview = &check("cents").json_lines()[0]["preview"];
    assert_eq!(
        [&preview["migrations"], &preview["added"]],
        [
            &json!(["bank/to_cents", "bank/to_stars"]),
            &json!(["account:cents", "rank:stars", "rank"])
        ]
    );
    assert!(preview["undeclared"].as_array().unwrap().contains(&json!("account:gold")));
    assert_contains(&check("cents-traps").stderr, "changed nothing, as it faulted");
    assert_eq!(snapshots(state.path()).len(), 1);
}

#[test]
fn a_restart_keeps_all_of_a_rolled_back_deploy_out_until_it_is_mended() {
    let mut host = bank_host("");
    host.deploy(
        &bank("faulty")
            .plugin("counter", guest("counter"))
            .config("events.per_run = 7".parse().unwrap()),
    )
    .unwrap();
    next_fault(&mut host);
    rollback(&mut host);
    let restart = |build: &str| {
        let restarted = builder(&["counter"], "events.per_run = 7")
            .plugin("bank", variant("bank", build))
            .restore(host.snapshot())
            .build()
            .unwrap();
        (restarted.plugins().len(), restarted.config().events.per_run)
    };
    assert_eq!([restart("faulty"), restart("first mended")], [(1, 4096), (2, 7)]);
}

#[test]
fn a_disabled_plugin_stays_off_in_a_build_with_new_systems() {
    let mut host = bank_host("");
    host.inbox().disable("bank").unwrap();
    host.idle();
    let mut host = builder(&[], "")
        .plugin("bank", variant("bank", "yearly"))
        .restore(through_bytes(&host))
        .build()
        .unwrap();
    assert_eq!(
        host.tick().system("bank/yearly").unwrap().outcome,
        Outcome::Skipped(Skip::Disabled)
    );
}
