//! Finding the line that is slow, or that a system was stopped at.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;
use tickwright::FaultKind;

use crate::support::*;

fn project(path: &str) -> PathBuf {
    repository().join("tests/languages").join(path)
}

/// Profiles until there are enough samples for shares to mean something.
fn profile(server: &Server, system: &str) -> Value {
    let take = |seconds: u32| server.post("profile", json!({"system": system, "seconds": seconds}));
    [1, 2, 8, 30].into_iter().map(take).find(|it| it["samples"].as_u64() > Some(200)).unwrap()
}

/// The part of the time in stacks that have such a frame.
fn share(profile: &Value, key: &str, value: &str) -> f64 {
    let stacks = profile["stacks"].as_array().unwrap().iter();
    let having = stacks
        .filter(|it| it["frames"].as_array().unwrap().iter().any(|frame| frame[key] == value));
    having.map(|it| it["ms"].as_f64().unwrap()).sum::<f64>() / profile["ms"].as_f64().unwrap()
}

fn serve(project: &Path, config: &str) -> Option<(TempDir, Server)> {
    let dir = TempDir::new().unwrap();
    try_build(project)?.write_to(dir.path()).unwrap();
    write_files(dir.path(), &[("tickwright.toml", config)]);
    let server =
        Server::start(&[&"run", &dir.path(), &"--admin", &"127.0.0.1:0", &"--log", &"error"]);
    Some((dir, server))
}

#[test]
fn a_profile_shows_the_slow_line_of_inlined_rust_and_the_hosts_work() {
    let project = project("rust/basics");
    let Some((_dir, server)) = serve(&project, "plugins.basics.slow = true") else { return };
    let (taken, at) = (profile(&server, "basics/toil"), |text| place_of(&project, "lib.rs", text));
    let [slow, quick] =
        ["The slow call", "The quick call"].map(|it| share(&taken, "place", &at(it)));
    assert!(slow > 4.0 * quick && share(&taken, "name", "churn") >= slow, "{taken}");
    assert!(share(&taken, "name", "selecting and committing rows") > 0.0, "{taken}");
    let has_import = |_| share(&profile(&server, "basics/toil"), "name", "data.write-column") > 0.0;
    assert!((0..20).any(has_import), "{taken}");

    let admin = server.address("admin").to_string();
    let shown =
        tickwright(&[&"ctl", &"--admin", &admin, &"profile", &"basics/toil", &"--seconds", &"2"])
            .stdout;
    assert_contains(&shown, &format!("toil ({})", at("The slow call")));
    for (body, status, part) in [
        (json!({"system": "toil"}), 404, "did you mean `basics/toil`?"),
        (json!({"system": "basics/toil", "seconds": 61}), 400, "from 0.1 to 60"),
    ] {
        let answer = http(server.address("admin"), "POST /v1/profile", &[], &body.to_string());
        assert!(answer.status == status && answer.body.contains(part), "{}", answer.body);
    }
}

#[test]
fn a_stuck_rust_system_names_its_lines() {
    let project = project("rust/basics");
    let wasm = try_build(&project).unwrap().plugins()["basics"].clone();
    let mut host =
        builder(&[], "plugins.basics.stuck = true").plugin("basics", wasm).build().unwrap();
    let fault = host.tick().faults.iter().find(|it| &*it.system == "basics/stick").unwrap().clone();
    assert!(matches!(fault.kind, FaultKind::Time | FaultKind::Fuel), "{fault}");
    assert!(fault.backtrace[0].starts_with("churn (lib.rs:"), "{fault}");
    assert_eq!(
        fault.backtrace[1],
        format!("stick ({})", place_of(&project, "lib.rs", "The stuck call"))
    );
}
