//! Runs the tests of `tests/browser`, which need Node.js, and most of them Chromium.

use std::{
    fs,
    process::Command,
    sync::{LazyLock, Mutex},
};

use crate::{demo::demo_folder, support::*};

static PACKAGES: LazyLock<bool> = LazyLock::new(|| {
    let installed = Command::new("npm")
        .args(["ci", "--no-audit", "--no-fund"])
        .current_dir(repository().join("tests/browser"))
        .output();
    installed
        .inspect(|it| assert!(it.status.success(), "{}", String::from_utf8_lossy(&it.stderr)))
        .is_ok()
});

/// A browser and a stampede take all of a small machine.
pub static TURN: Mutex<()> = Mutex::new(());

/// Reports what is missing.
pub fn has_tools(needs_chromium: bool) -> bool {
    let chromium = std::env::var_os("TICKWRIGHT_CHROMIUM").unwrap_or("chromium".into());
    let missing = if needs_chromium && Command::new(chromium).arg("--version").output().is_err() {
        Some("there is no Chromium; run `sudo apt install chromium`, or set TICKWRIGHT_CHROMIUM")
    } else {
        (!*PACKAGES).then_some("there is no npm; run `sudo apt install nodejs npm`")
    };
    missing.map(report_missing).is_none()
}

fn node_test(file: &str, needs_chromium: bool) {
    if !has_tools(needs_chromium) {
        return;
    }
    let (demo, guests, _turn) = (demo_folder(), folder(&["conformance", "echo"], ""), TURN.lock());
    fs::write(guests.path().join("bank.wasm"), variant("bank", "first")).unwrap();
    let mut node = Command::new("node");
    node.args(["--test", file])
        .current_dir(repository().join("tests/browser"))
        .env("TICKWRIGHT", env!("CARGO_BIN_EXE_tickwright"));
    let output = node
        .env("TICKWRIGHT_DEMO", demo.path())
        .env("TICKWRIGHT_GUESTS", guests.path())
        .env("CARGO_TARGET_DIR", guest_target_dir())
        .env(
            "TICKWRIGHT_CONFORMANCE",
            fs::canonicalize(guests.path().join("conformance.wasm")).unwrap(),
        )
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
fn the_javascript_client_speaks_the_protocol() {
    node_test("client.test.js", false);
}

#[test]
fn the_arena_is_played_in_chromium() {
    node_test("arena.test.js", true);
}

#[test]
fn a_hero_outlasts_a_reload_and_a_kill_and_crosses_to_another_shard() {
    node_test("shards.test.js", true);
}

#[test]
fn the_dashboard_names_the_costliest_system_in_a_stampede_and_disabling_it_helps() {
    node_test("dashboard.test.js", true);
}

#[test]
fn the_guide_leads_from_nothing_to_two_players() {
    node_test("guide.test.js", true);
}

#[test]
fn the_dashboards_controls_act_once_and_say_what_they_did() {
    node_test("dashboard-controls.test.js", true);
}

#[test]
fn the_dashboard_works_behind_a_token_and_shows_failures_saving_and_bandwidth() {
    node_test("dashboard-health.test.js", true);
}

#[test]
fn the_dashboard_fits_a_phone_and_its_rows_stay_under_a_finger() {
    node_test("dashboard-phone.test.js", true);
}
