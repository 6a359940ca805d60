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
