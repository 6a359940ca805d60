//! The log of changes: what a kill, a bad disk and damage leave of a world.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::{Value, json};
use tempfile::TempDir;
use tickwright::{Digest, Driver, DriverEvent, Host, Snapshot, StateDir};

use crate::{
    characters::market::{Shard, trade},
    support::*,
};

fn files(dir: &Path, ending: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(dir).unwrap().map(|it| it.unwrap().path());
    let mut found: Vec<_> = all.filter(|it| it.to_str().unwrap().ends_with(ending)).collect();
    found.sort_by_key(|it| {
        it.to_str().unwrap().rsplit_once('/').unwrap().1.split('-').nth(1).map(String::from)
    });
    found
}

/// The folder as a kill would leave it now, if nothing is being written.
fn copy(dir: &Path) -> TempDir {
    let copy = TempDir::new().unwrap();
    for file in [files(dir, ".tws"), files(dir, ".twl")].concat() {
        fs::copy(&file, copy.path().join(file.file_name().unwrap())).unwrap();
    }
    copy
}

/// A host that logs each tick, and the digest before each.
struct Logged {
    driver: Driver,
    dir: TempDir,
    digests: BTreeMap<u64, Digest>,
}

impl Logged {
    fn new(host: Host) -> Self {
        let (mut driver, dir) = (Driver::new(host), TempDir::new().unwrap());
        driver.keep_state(StateDir::open(dir.path()).unwrap()).unwrap();
        let mut this = Self { driver, dir, digests: BTreeMap::new() };
        this.driver.host_mut().idle();
        this.settle();
        this
    }

    fn settle(&mut self) {
        let host = self.driver.host();
        self.digests.insert(host.ticks(), host.world().digest());
        eventually(|| Snapshot::open(self.dir.path()).is_ok_and(|it| it.tick() == host.ticks()));
    }

    fn tick(&mut self) {
        let clock = self.driver.host().clock().clone();
        clock.sleep_until(clock.now() + std::time::Duration::from_secs(1), Default::default());
        run(self.driver.host_mut(), 1);
        self.settle();
    }

    /// Gives the tick that a folder opens at, having checked that the world is that tick's.
    #[track_caller]
    fn reopen(&self, dir: &Path) -> (u64, tickwright::Recovery) {
        let mut state = StateDir::open(dir).unwrap();
        let mut snapshot = state.newest().unwrap().unwrap().0;
        assert_eq!(snapshot.world().digest(), self.digests[&snapshot.tick()]);
        (snapshot.tick(), state.recovery().unwrap().clone())
    }
}

#[test]
fn the_log_leads_to_a_state_that_goes_on_as_if_it_had_never_stopped() {
    let mut logged = Logged::new(bank_host(""));
    for step in 0..12 {
        match step {
            4 => logged.driver.host_mut().deploy(&bank("renamed")).unwrap(),
            6 => _ = logged.driver.save().unwrap().recv().unwrap().unwrap(),
            8 => logged.driver.host().inbox().inject("note", &json!({"number": 3})).unwrap(),
            _ => {}
        }
        logged.tick();
        assert_eq!(logged.reopen(copy(logged.dir.path()).path()).0, logged.driver.host().ticks());
    }
    let recovered = Snapshot::open(logged.dir.path()).unwrap();
    let mut again = builder(&[], "")
        .plugin("bank", variant("bank", "renamed"))
        .restore(recovered)
        .build()
        .unwrap();
    for host in [&mut again, logged.driver.host_mut()] {
        run(host, 50);
    }
    assert_eq!(again.world().digest(), logged.driver.host().world().digest());
}

#[test]
fn it_follows_the_whole_demo_with_its_timers_realms_ledgers_and_characters() {
    let demo = crate::demo::demo_folder();
    let builder = || tickwright::PluginFolder::open(demo.path()).unwrap().host_builder();
    let builder = || {
        builder()
            .clock(tickwright::VirtualClock::default())
            .configure(|it| it.wasm.cache_dir = Some(cache_dir()))
    };
    let mut logged = Logged::new(builder().build().unwrap());
    let _ann = admit(logged.driver.host(), "ann");
    eventually(|| {
        run(logged.driver.host_mut(), 19);
        logged.tick();
        logged.driver.host().ticks() >= 100
            && !logged.driver.host().world().entities_with("arena.hero").is_empty()
    });
    logged.reopen(copy(logged.dir.path()).path());
}

#[test]
fn a_log_that_is_cut_or_damaged_opens_at_a_whole_tick_and_says_what_it_lost() {
    let mut logged = Logged::new(bank_host(""));
    let (first, mut ends) = (logged.driver.host().ticks(), Vec::new());
    for _ in 0..5 {
        logged.tick();
        ends.push(fs::metadata(&files(logged.dir.path(), ".twl")[0]).unwrap().len() as usize);
    }
    let dir = copy(logged.dir.path());
    let log = files(dir.path(), ".twl").remove(0);
    let (whole, mut random) = (fs::read(&log).unwrap(), fastrand::Rng::with_seed(1));
    let edges = ends[..4].iter().flat_map(|&end| [end - 1, end, end + 31, end + 32]);
    for at in edges.chain([0, 23, 24]).chain((0..100).map(|_| random.usize(..ends[4]))) {
        let tick = first + ends.partition_point(|&end| end <= at) as u64;
        fs::write(&log, &whole[..at]).unwrap();
        assert_eq!(logged.reopen(dir.path()).0, tick);

        let mut damaged = whole.clone();
        damaged[at] ^= 0x10;
        fs::write(&log, damaged).unwrap();
        let (opened, recovery) = logged.reopen(dir.path());
        assert_eq!((opened, recovery.snapshot_tick), (tick, first));
        assert!(recovery.lost_bytes as usize >= whole.len() - at);
        assert_eq!(
            recovery.lost_until_tick,
            Some(first + 5).filter(|_| !(ends[3]..ends[3] + 32).contains(&at))
        );
    }

    // A host says so, and keeps the file.
    let mut damaged = whole.clone();
    damaged[ends[1] + 100] ^= 1;
    fs::write(&log, damaged).unwrap();
    let game = folder(&[], "");
    let mut server =
        Server::start(&[&"run", &game.path(), &"--state", &dir.path(), &"--admin", &"127.0.0.1:0"]);
    let lost =
        json!({"from_tick": first, "lost_bytes": ends[4] - ends[1], "lost_until_tick": first + 5});
    let history = server.get("history");
    for events in [&server.seen, history["history"].as_array().unwrap()] {
        let restored = events.iter().find(|it| it["event"] == "restored").unwrap();
        assert_eq!(
            [&restored["tick"], &restored["log"], &restored["damaged"]],
            [&json!(first + 2), &lost, &json!([log])]
        );
    }
    server.logged(&format!("is damaged, and is sound up to tick {}", first + 2));
    server.interrupt();
    assert!(log.exists());
}

#[test]
fn a_snapshot_that_is_damaged_or_was_never_written_costs_nothing() {
    let mut logged = Logged::new(bank_host(""));
    for _ in 0..3 {
        logged.tick();
        logged.driver.save().unwrap().recv().unwrap().unwrap();
    }
    logged.tick();
    let dir = copy(logged.dir.path());
    let (newest, tick) = (files(dir.path(), ".tws").pop().unwrap(), logged.driver.host().ticks());
    assert_eq!(files(dir.path(), ".twl").len(), 2);
    fs::write(&newest, b"TWSNAP").unwrap();
    assert_eq!(logged.reopen(dir.path()).0, tick);
    fs::remove_file(newest).unwrap();
    assert_eq!(logged.reopen(dir.path()).0, tick);
}

#[test]
fn compacting_the_log_and_restarting_push_out_no_history() {
    let config = "state = { keep = 2, log_ms = 1, log_mb = 1, save_seconds = 0 }";
    let mut logged = Logged::new(bank_host(config));
    let history = [(); 2].map(|()| logged.driver.save().unwrap().recv().unwrap().unwrap());
    let bases = |dir: &Path| {
        files(dir, ".tws").into_iter().filter(|it| !history.contains(it)).collect::<Vec<_>>()
    };
    let mut seen = std::collections::BTreeSet::new();
    eventually(|| {
        logged.driver.run_for(2, |event| {
            assert!(!matches!(event, DriverEvent::Saved { outcome: Err(_), .. }))
        });
        seen.extend(bases(logged.dir.path()));
        seen.len() > 3
    });
    let Logged { driver, dir, .. } = logged;
    drop(driver);
    for _ in 0..4 {
        let (mut state, mut driver) =
            (StateDir::open(dir.path()).unwrap(), Driver::new(bank_host(config)));
        state.newest().unwrap();
        driver.keep_state(state).unwrap();
        driver.run_for(1, |_| {});
    }
    assert!(history.iter().all(|it| it.exists()));
    assert!(bases(dir.path()).len() == 2 && files(dir.path(), ".twl").len() <= 2);
}

/// The first release reads the `.tws` file with the highest number, and refuses a format above 1 by name.
#[test]
fn a_folder_of_the_first_release_opens_and_has_no_log_until_that_release_would_refuse_it() {
    let (dir, game) = (copy(&repository().join("tests/formats/1/state")), folder(&[], ""));
    let mut server = Server::start(&[&"run", &game.path(), &"--state", &dir.path()]);
    assert_eq!(server.seen.iter().find(|it| it["event"] == "restored").unwrap()["tick"], 61);
    eventually(|| !files(dir.path(), ".twl").is_empty());
    let [old, newest] = <[_; 2]>::try_from(files(dir.path(), ".tws")).unwrap();
    assert_eq!([old, newest].map(|it| fs::read(it).unwrap()[8]), [1, 2]);
    server.interrupt();

    // A later release's log is refused in the same way.
    let mut header = [&b"TWLOG\0\r\n"[..], &2u32.to_le_bytes(), &[0; 8]].concat();
    header.extend((twox_hash::XxHash3_64::oneshot(&header) as u32).to_le_bytes());
    fs::write(dir.path().join("log-00000099.twl"), header).unwrap();
    let refused = tickwright(&[&"run", &game.path(), &"--state", &dir.path()]);
    assert_contains(
        refused.error(),
        "log-00000099.twl` is in format 2, and this host reads up to 1",
    );
}

#[test]
fn a_killed_host_comes_back_at_its_durable_tick_and_admits_no_ticket_twice() {
    let shard = Shard::new(0, "");
    let server = shard.start_with(&[&"--state", &shard.state()]);
    eventually(|| server.get("status")["log"]["durable_tick"].as_u64() > Some(0));
    let used = ticket("ann", "west");
    Client::knock(server.address("listen"), &used).0.hear("loaded");
    let durable = server.get("status")["log"]["durable_tick"].as_u64();
    drop(server);

    let server = shard.start_with(&[&"--state", &shard.state()]);
    let restored = server.seen.iter().find(|it| it["event"] == "restored").unwrap();
    assert!(
        restored["tick"].as_u64() >= durable && restored["log"]["from_tick"] == 0,
        "{restored}"
    );
    assert_eq!(Client::knock(server.address("listen"), &used).1["detail"], "reused");
}

#[test]
fn a_frozen_host_still_logs_what_changes() {
    let shard = Shard::new(0, "");
    let server = shard.start_with(&[&"--state", &shard.state()]);
    server.post("tick/freeze", json!({}));
    let tick = server.post("tick/step", json!({}))["tick"].as_u64().unwrap();
    let _ann = shard.knock(&server, "ann");
    server.post("tick/step", json!({}));
    eventually(|| {
        Snapshot::open(&shard.state()).is_ok_and(|it| it.tick() > tick && it.players().eq(["ann"]))
    });
}

/// Trades while the disk is out of order, and checks that ticks go on and nothing is confirmed.
fn trade_in_vain(server: &Server, ann: &mut Client, number: u64) {
    ann.say(&format!("give {number}"));
    eventually(|| server.metric(r#"queued_events{event="market.traded"}"#) == Some(1.0));
    let tick = server.get("status")["tick"].as_u64().unwrap();
    ann.until(|it| it.sight.tick > tick + 30);
    assert!(!ann.sight.messages.contains(&format!("traded {number}")));
}

#[test]
fn a_slow_or_full_disk_is_reported_stops_no_tick_and_confirms_nothing() {
    let shard = Shard::new(0, "state.save_seconds = 0\ncharacters.wait_seconds = 0.5");
    let mut server = shard.start_with(&[&"--state", &shard.state()]);
    let [mut ann, _bob] = ["ann", "bob"].map(|key| shard.join(&server, key));
    trade(&mut ann, 1);

    // Opening a pipe that nobody reads waits for ever.
    let pipe = shard.state().join("log-00000002.twl");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    assert_ne!(server.post("snapshot", json!({}))["file"], Value::Null);
    trade_in_vain(&server, &mut ann, 2);
    server.logged("behind, as its disk is slow");
    assert!(server.metric("log_lag_seconds") > Some(1.0));
    let aside = shard.state().join("pipe");
    fs::rename(&pipe, &aside).unwrap();
    drop(fs::File::open(aside).unwrap());
    ann.hear("traded 2");

    let pid = Pid::from_raw(server.pid() as i32);
    let limit = |current| prlimit(pid, Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    limit(Some(100));
    trade_in_vain(&server, &mut ann, 3);
    assert_eq!(server.get("status")["log"]["failing"], true);
    server.logged("File too large");
    shard.knock(&server, "cat").hear("failed store-down");
    limit(None);
    ann.hear("traded 3");

    // Nor is a deleted folder taken for a disk.
    fs::rename(shard.state(), shard.dir().join("moved")).unwrap();
    trade(&mut ann, 4);
    drop(server);
    let mut snapshot = Snapshot::open(&shard.state()).unwrap();
    assert_eq!(snapshot.world().entities_with("market.receipt").len(), 8);
}
