use std::fs;

use serde_json::json;
use tempfile::TempDir;

use crate::support::*;

#[test]
fn run_prints_loaded_ready_and_a_summary() {
    let dir = folder(&["counter"], "");
    fs::write(dir.path().join(".half-written.wasm"), "ignored").unwrap();
    let lines = tickwright(&[
        &"run",
        &dir.path(),
        &"--ticks",
        &"5",
        &"--rate",
        &"200",
        &"--json",
        &"--no-watch",
    ])
    .json_lines();

    let mut expected = host(&["counter"], "");
    run(&mut expected, 5);
    let sha256 = tickwright::Digest::of(guest("counter")).to_string();
    let digest = expected.world().digest().to_string();
    assert_eq!(
        lines,
        [
            json!({"event": "loaded", "tick": 0, "plugin": "counter", "generation": 1, "sha256": sha256}),
            json!({"event": "ready", "admin": null, "listen": null}),
            json!({"event": "summary", "ticks": 5, "tick": 5, "dropped": lines[2]["dropped"], "faults": 0, "entities": 1, "digest": digest}),
        ]
    );
}

#[test]
#[cfg(unix)]
fn bash_completes_commands_flags_and_languages() {
    let script = tickwright(&[&"completions", &"bash"]).stdout;
    let complete = |words: &str| {
        let ask = format!(
            r#"COMP_WORDS=(tickwright {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _tickwright tickwright "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD-1]}}"
            echo "${{COMPREPLY[@]}}""#
        );
        let dir = TempDir::new().unwrap();
        fs::write(dir.path().join("ask"), format!("{script}\n{ask}")).unwrap();
        finish(std::process::Command::new("bash").arg(dir.path().join("ask"))).stdout
    };
    assert_eq!(complete("comp"), "completions\n");
    assert_eq!(complete("dev --shar"), "--shards --shard\n");
    assert_eq!(complete("new game --lang l"), "lua\n");
    assert_eq!(complete("ctl roll"), "rollback\n");
}

#[test]
fn a_token_file_works_as_windows_powershell_writes_it() {
    let dir = folder(&["counter"], "");
    let (file, token) = (dir.path().join("token"), "sixteen-or-more-bytes");
    let text = format!("\u{feff}{token}\r\n");
    fs::write(&file, Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
    let server =
        Server::start(&[&"run", &dir.path(), &"--admin=127.0.0.1:0", &"--admin-token-file", &file]);
    let mut status =
        command(&[&"ctl", &"--admin", &server.address("admin").to_string(), &"status"]);
    assert_eq!(finish(&mut status).status, 1);
    assert_eq!(finish(status.env("TICKWRIGHT_ADMIN_TOKEN", token)).status, 0);
}

#[test]
fn an_endless_loop_is_named_and_the_server_goes_on() {
    let dir = folder(&["faulty", "counter"], "plugins.faulty.misdeed = 'loop'");
    let finished = tickwright(&[&"run", &dir.path(), &"--ticks", &"10", &"--sprint", &"--json"]);
    let lines = finished.json_lines();
    let fault = lines.iter().find(|line| line["event"] == "fault").unwrap();
    assert_eq!(
        [&fault["tick"], &fault["plugin"], &fault["system"]],
        [&json!(2), &json!("faulty"), &json!("faulty/act")]
    );
    assert_eq!([&lines.last().unwrap()["ticks"], &lines.last().unwrap()["faults"]], [10, 1]);
    assert_contains(&finished.stderr, "`faulty/act` faulted on tick 2");
}

#[test]
fn bad_input_gives_one_clear_error() {
    let dir = folder(&["counter"], "");
    let (path, error) = (dir.path(), |command: &str, dir: &std::path::Path| {
        tickwright(&[&command, &dir]).error().to_owned()
    });
    for command in ["run", "check"] {
        assert_contains(&error(command, &path.join("nowhere")), "there is no folder");
        assert_contains(&error(command, &path.join("counter.wasm")), "is a file; give the folder");
    }
    assert_contains(&error("dev", &path.join("nowhere")), "there is no folder");
    assert_contains(&error("dev", path), "holds no plugin project");
    assert_contains(
        tickwright(&[&"run", &path, &"--config", &"nowhere.toml"]).error(),
        "there is no config file",
    );

    fs::write(path.join("tickwright.toml"), "[tick]\nrat = 30\n").unwrap();
    assert_contains(
        &error("run", path),
        "tickwright.toml`: line 2: unknown setting `rat`; did you mean `rate`?",
    );
    fs::remove_file(path.join("tickwright.toml")).unwrap();

    fs::write(path.join("notes.wasm"), "buy milk").unwrap();
    assert_contains(&error("run", path), "`notes.wasm`: the file is not WebAssembly");
    fs::remove_file(path.join("notes.wasm")).unwrap();
    fs::create_dir(path.join("folder.wasm")).unwrap();
    assert_contains(&error("run", path), "it is not a regular file");
}

#[test]
fn a_usage_error_exits_with_2() {
    for flags in [["--rate", "0"], ["--rate", "nan"], ["--workers", "0"], ["--tickz", "1"]] {
        let finished = tickwright(&[&"run", &".", &flags[0], &flags[1]]);
        assert_eq!(finished.status, 2);
        assert_contains(&finished.stderr, flags[0]);
    }
}

#[test]
fn check_prints_the_plan_with_a_reason_for_every_edge() {
    let dir = folder(&["counter", "counter-mod"], "");
    let table = tickwright(&[&"check", &dir.path()]).stdout;
    let words: Vec<String> =
        table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(words[1], "engine:input engine");
    assert_eq!(words[4], "counter/spawn update normal callback plugins/counter/lib.rs:18 startup");
    assert!(
        words.contains(&"counter-mod/label counter/count declared `after`".to_owned()),
        "{table}"
    );

    let plan = &tickwright(&[&"check", &dir.path(), &"--json"]).json_lines()[0];
    assert_eq!(
        plan["systems"][0]["source"],
        json!({"file": "plugins/counter/lib.rs", "line": 23, "function": "count"})
    );
    assert_eq!(
        plan["edges"][0],
        json!({"from": "counter/count", "to": "counter-mod/label", "reason": "after", "data": null})
    );

    let dot = tickwright(&[&"check", &dir.path(), &"--dot"]).stdout;
    assert_contains(
        &dot,
        "\"counter/count\" -> \"counter-mod/label\" [label=\"declared `after`\"];",
    );
}

#[test]
fn build_refuses_a_toolchain_that_is_none() {
    let out = TempDir::new().unwrap();
    let finished = tickwright(&[
        &"build",
        &repository().join("systems"),
        &"--out",
        &out.path(),
        &"--toolchain",
        &out.path(),
    ]);
    assert_contains(
        finished.error(),
        "is not a Rust toolchain with the wasm32-wasip2 or wasm32-unknown-unknown target",
    );
}

#[test]
fn a_folder_of_sources_is_not_taken_for_an_empty_game() {
    let sources = repository().join("systems");
    for command in ["check", "schema"] {
        assert_contains(&tickwright(&[&command, &sources]).stderr, "holds no plugin");
    }
}
