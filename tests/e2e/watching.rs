//! The binary, reloading a folder.

#![cfg(unix)]

use std::fs;

use crate::support::*;

const QUICK: &str = "[reload]\nquiet_ms = 20\nabsence_ms = 50\n";

#[test]
fn a_changed_file_reloads_and_a_bad_one_leaves_the_old_running() {
    let dir = folder(&["counter"], QUICK);
    let (file, mut server) =
        (dir.path().join("counter.wasm"), Server::start(&[&"run", &dir.path()]));

    fs::write(&file, "not wasm").unwrap();
    let rejected = server.next("rejected");
    assert_eq!(rejected["plugin"], "counter");
    assert_contains(rejected["reason"].as_str().unwrap(), "not WebAssembly");

    fs::write(&file, guest("counter-next")).unwrap();
    let loaded = server.next("loaded");
    assert_eq!(loaded["generation"], 2);
    assert_eq!(loaded["sha256"], tickwright::Digest::of(guest("counter-next")).to_string());
    let summary = server.interrupt();
    assert_eq!([&summary["entities"], &summary["faults"]], [1, 0]);
}

#[test]
fn a_rejected_file_is_tried_again_when_what_it_lacked_arrives() {
    let dir = folder(&[], QUICK);
    let mut server = Server::start(&[&"run", &dir.path()]);
    for (name, bytes) in [("junk", &b"junk"[..]), ("mod", guest("counter-mod"))] {
        fs::write(dir.path().join(format!("{name}.wasm")), bytes).unwrap();
        assert_eq!(server.next("rejected")["plugin"], name);
    }
    fs::write(dir.path().join("counter.wasm"), guest("counter")).unwrap();
    assert_eq!([(); 2].map(|()| server.next("loaded")["plugin"].take()), ["counter", "mod"]);

    fs::remove_file(dir.path().join("mod.wasm")).unwrap();
    assert_eq!(server.next("removed")["plugin"], "mod");
}

#[test]
fn the_config_and_assets_are_watched_too_and_flags_keep_the_last_word() {
    let dir = folder(&["counter"], QUICK);
    let (config, mut server) = (
        dir.path().join("tickwright.toml"),
        Server::start(&[&"run", &dir.path(), &"--seed", &"9"]),
    );
    fs::write(&config, format!("{QUICK}[plugins.counter]\nstpe = 2")).unwrap();
    assert_contains(server.next("rejected")["reason"].as_str().unwrap(), "did you mean `step`?");
    fs::write(&config, format!("seed = 1\n{QUICK}[plugins.counter]\nstep = 2")).unwrap();
    server.next("config");

    fs::create_dir_all(dir.path().join("assets/maps")).unwrap();
    fs::write(dir.path().join("assets/maps/one.txt"), "x").unwrap();
    server.next("assets");
}

fn loaded_sha(server: &mut Server) -> String {
    server.next("loaded")["sha256"].as_str().unwrap().to_owned()
}

/// A build that differs for each number.
fn numbered(number: u32) -> (Vec<u8>, String) {
    let bytes = text_guest(&format!("(memory 1) (global i32 (i32.const {number}))"), "");
    let sha256 = tickwright::Digest::of(&bytes).to_string();
    (bytes, sha256)
}

fn count(server: &Server, event: &str) -> usize {
    server.seen.iter().filter(|it| it["event"] == event).count()
}

#[test]
fn every_way_of_changing_a_file_is_noticed_with_or_without_events() {
    use std::{io::Write, os::unix::fs::symlink};

    // With events, no periodic scan comes to the rescue.
    for events in ["rescan_ms = 3_600_000", "rescan_ms = 20\nfile_events = false"] {
        let parent = tempfile::tempdir().unwrap();
        let dir = parent.path().join("plugins");
        let (file, config) = (
            dir.join("one.wasm"),
            format!("[reload]\nquiet_ms = 10\nabsence_ms = 600_000\n{events}"),
        );
        let fill = |dir: &std::path::Path, number| {
            fs::create_dir(dir).unwrap();
            fs::write(dir.join("tickwright.toml"), &config).unwrap();
            fs::write(dir.join("one.wasm"), numbered(number).0).unwrap();
        };
        fill(&dir, 0);
        fs::write(dir.join(".hidden.wasm"), "junk").unwrap();
        let mut server = Server::start(&[&"run", &dir]);
        let mut number = 0;
        let mut change = |server: &mut Server, how: &dyn Fn(&mut Server, u32, &[u8])| {
            number += 1;
            let (bytes, sha256) = numbered(number);
            how(server, number, &bytes);
            assert_eq!(loaded_sha(server), sha256, "change {number} with {events}");
        };
        let in_place = |_: &mut Server, _, bytes: &[u8]| fs::write(&file, bytes).unwrap();

        change(&mut server, &in_place);
        change(&mut server, &|server, _, bytes| {
            let mut slow = fs::File::create(&file).unwrap();
            slow.write_all(&bytes[..bytes.len() / 2]).unwrap();
            server.next("rejected");
            slow.write_all(&bytes[bytes.len() / 2..]).unwrap();
        });
        change(&mut server, &|_, _, bytes| {
            fs::write(dir.join(".next"), bytes).unwrap();
            fs::rename(dir.join(".next"), &file).unwrap();
        });
        change(&mut server, &|_, _, bytes| {
            fs::remove_file(&file).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(100));
            fs::write(&file, bytes).unwrap();
        });
        // The same length and time of modification, as a copy that keeps times may leave.
        change(&mut server, &|_, _, bytes| {
            let before = fs::metadata(&file).unwrap().modified().unwrap();
            fs::write(&file, bytes).unwrap();
            fs::File::options().append(true).open(&file).unwrap().set_modified(before).unwrap();
        });
        let swap_data = |_: &mut Server, number: u32, _: &[u8]| {
            fill(&dir.join(format!("..{number}")), number);
            symlink(format!("..{number}"), dir.join("..data_tmp")).unwrap();
            fs::rename(dir.join("..data_tmp"), dir.join("..data")).unwrap();
        };
        change(&mut server, &|server, number, bytes| {
            swap_data(server, number, bytes);
            fs::remove_file(&file).unwrap();
            symlink("..data/one.wasm", &file).unwrap();
        });
        change(&mut server, &swap_data);
        change(&mut server, &|_, number, _| {
            fill(&parent.path().join("next"), number);
            fs::rename(&dir, parent.path().join("old")).unwrap();
            fs::rename(parent.path().join("next"), &dir).unwrap();
        });
        change(&mut server, &in_place);
        change(&mut server, &|_, number, _| {
            fs::remove_dir_all(&dir).unwrap();
            fill(&dir, number);
        });
        change(&mut server, &in_place);

        (100..150).for_each(|number| fs::write(&file, numbered(number).0).unwrap());
        while loaded_sha(&mut server) != numbered(149).1 {}
        assert_eq!(server.interrupt()["faults"], 0);
        assert_eq!(count(&server, "removed"), 0);
    }
}

#[test]
fn a_setting_that_needs_a_restart_is_named_and_a_named_config_cannot_just_vanish() {
    let dir = folder(&["counter"], "");
    let config = dir.path().join("live.toml");
    fs::write(&config, QUICK).unwrap();
    let mut server = Server::start(&[&"run", &dir.path(), &"--config", &config]);
    fs::write(&config, format!("workers = 7\n{QUICK}")).unwrap();
    assert_contains(server.next("rejected")["reason"].as_str().unwrap(), "`workers` cannot change");
    fs::remove_file(&config).unwrap();
    assert_contains(server.next("rejected")["reason"].as_str().unwrap(), "there is no config file");
}

#[test]
fn a_rolled_back_file_stays_out_and_its_companion_returns_with_the_fix() {
    let dir = folder(&["counter"], "reload.quiet_ms = 300");
    let put = |name: &str, bytes: &[u8]| {
        fs::write(dir.path().join(format!("{name}.wasm")), bytes).unwrap()
    };
    put("bank", &variant("bank", "first"));
    let mut server = Server::start(&[&"run", &dir.path(), &"--admin", &"127.0.0.1:0"]);
    put("bank", &variant("bank", "cents-traps"));
    assert_contains(server.next("rejected")["reason"].as_str().unwrap(), "halfway");

    put("bank", &variant("bank", "cents-faulty"));
    put("counter", guest("counter-next"));
    assert_eq!(server.next("migrated")["system"], "bank/to_cents");
    assert_eq!(server.next("fault")["system"], "bank/shuffle");
    let undone = server.next("rolled-back");
    assert_eq!(
        (&undone["plugin"], &undone["plugins"]),
        (&"bank".into(), &serde_json::json!(["bank", "counter"]))
    );
    _ = [(); 2].map(|()| server.next("loaded"));

    let reloaded = server.post("reload", serde_json::json!({}));
    assert_eq!(
        [&reloaded["loaded"], &reloaded["held"]],
        [&serde_json::json!([]), &serde_json::json!(["bank", "counter"])]
    );
    put("extra", &numbered(1).0);
    assert_eq!(server.next("loaded")["plugin"], "extra");
    put("bank", &variant("bank", "cents"));
    let expected = [variant("bank", "cents"), guest("counter-next").to_vec()];
    assert_eq!(
        [(); 2].map(|()| loaded_sha(&mut server)),
        expected.map(|it| tickwright::Digest::of(&it).to_string())
    );
    put("bank", &variant("bank", "cents-faulty"));
    assert_contains(server.next("rejected")["reason"].as_str().unwrap(), "was rolled back");
}

#[cfg(target_os = "linux")]
#[test]
fn a_thousand_reloads_leave_memory_mappings_threads_and_descriptors_flat() {
    let cache = tempfile::tempdir().unwrap();
    let wasm = format!("[wasm]\ncache_mb = 1\ncache_dir = '{}'", cache.path().display());
    let dir = folder(&["counter"], &format!("tick.rate = 500\nreload.quiet_ms = 1\n{wasm}"));
    let mut server = Server::start(&[&"run", &dir.path()]);
    let process = std::path::PathBuf::from(format!("/proc/{}", server.pid()));
    let sample = || {
        let read = |name| fs::read_to_string(process.join(name)).unwrap();
        let entries = |name| fs::read_dir(process.join(name)).unwrap().count();
        let resident_pages = read("statm").split(' ').nth(1).unwrap().parse().unwrap();
        [resident_pages, read("maps").lines().count(), entries("task"), entries("fd")]
    };
    // The least of many samples leaves out what a reload that is under way holds.
    let mut lows = [[usize::MAX; 4]; 5];
    for number in 1..=1000 {
        let (bytes, event) = match number % 20 {
            0 => (numbered(number).0[..99].to_vec(), "rejected"),
            10 => (
                text_guest(
                    &format!(
                        "(memory 1) (func $s (drop (i32.const {number})) unreachable) (start $s)"
                    ),
                    "",
                ),
                "rejected",
            ),
            _ if number % 50 == 1 => (variant("bank", &format!("first {number}")), "loaded"),
            _ => (numbered(number).0, "loaded"),
        };
        fs::write(dir.path().join(".next"), bytes).unwrap();
        fs::rename(dir.path().join(".next"), dir.path().join("one.wasm")).unwrap();
        server.next(event);
        lows[(number as usize - 1) / 200]
            .iter_mut()
            .zip(sample())
            .for_each(|(low, now)| *low = now.min(*low));
    }
    let (warm, last) = (lows[2], lows[4]);
    assert!(
        [1024, 16, 0, 0].iter().enumerate().all(|(it, slack)| last[it] <= warm[it] + slack),
        "{lows:?}"
    );
    assert_eq!((count(&server, "rejected"), &server.interrupt()["faults"]), (100, &0.into()));
}
