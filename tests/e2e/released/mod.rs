//! Holds the product to what has been released. The lists in `tests/released` only ever grow:
//! with `TICKWRIGHT_RELEASE=1` these tests add to them what is new.

mod rust_api;

use std::{collections::BTreeSet, fs};

use serde_json::{Value, json};
use tickwright::Config;
use wit_component::{ComponentEncoder, StringEncoding};

use crate::support::*;

#[track_caller]
fn hold(list: &str, mut present: BTreeSet<String>) {
    let path = repository().join("tests/released").join(list);
    let released = fs::read_to_string(&path).unwrap();
    let lost: Vec<&str> = released.lines().filter(|line| !present.contains(*line)).collect();
    assert!(lost.is_empty(), "these were released, and have gone or changed: {lost:#?}");
    if std::env::var_os("TICKWRIGHT_RELEASE").is_some() {
        return fs::write(path, present.into_iter().map(|line| line + "\n").collect::<String>())
            .unwrap();
    }
    released.lines().for_each(|line| _ = present.remove(line));
    assert!(
        present.is_empty(),
        "these are new; if they are meant to last, run this with TICKWRIGHT_RELEASE=1: {present:#?}"
    );
}

#[test]
fn the_rust_api_sdk_and_client_keep_every_item() {
    hold("host-api.txt", rust_api::items(&repository().join("host/src")));
    hold("sdk-api.txt", rust_api::items(&repository().join("guest-sdk/rust/src")));
    hold("client-api.txt", rust_api::items(&repository().join("clients/rust/src")));
}

fn keys(prefix: &str, value: &Value, into: &mut BTreeSet<String>) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().for_each(|(key, value)| keys(&format!("{prefix} {key}"), value, into))
        }
        Value::Array(items) if items.first().is_some_and(Value::is_object) => {
            keys(prefix, &items[0], into)
        }
        _ => _ = into.insert(prefix.to_owned()),
    }
}

fn commands(words: &[String], into: &mut BTreeSet<String>) {
    let help =
        tickwright(&words.iter().map(|it| it as _).chain([&"-h" as _]).collect::<Vec<_>>()).stdout;
    let section = |title: &'static str| {
        help.lines()
            .skip_while(move |line| *line != title)
            .skip(1)
            .take_while(|line| !line.is_empty())
    };
    let flags = section("Options:")
        .filter_map(|line| line.split_whitespace().take(2).find(|word| word.starts_with("--")));
    into.extend(
        flags
            .filter(|flag| !["--help", "--log"].contains(flag))
            .chain([""])
            .map(|flag| format!("command {} {flag}", words.join(" ")).trim().to_owned()),
    );
    for name in section("Commands:")
        .filter_map(|line| line.split_whitespace().next())
        .filter(|&name| name != "help")
    {
        commands(&[words, &[name.to_owned()]].concat(), into);
    }
}

#[test]
fn commands_flags_settings_routes_metrics_and_json_fields_all_stay() {
    let mut surface = BTreeSet::new();
    commands(&[], &mut surface);
    keys(
        "setting",
        &json!(
            // The settings of later releases are written only where they are not the default.
            "services.NAME = {}\nsystems.NAME = {}\nsandbox.limited.NAME = {}
            door = { bytes_per_second = 0, resume_seconds = 0 }
            state = { log_ms = 1, log_mb = 1 }
            characters.capacity = 1
            limits = { compile_mb = 1, compile_seconds = 1 }"
                .parse::<Config>()
                .unwrap()
        ),
        &mut surface,
    );

    let dir = colony_folder(
        "door.silence_ms = 200000\ndoor.heartbeat_ms = 10\nplugins.conformance.fail_on = 2",
        &pantry(),
    );
    let config = dir.path().join("tickwright.toml");
    fs::write(
        &config,
        fs::read_to_string(&config).unwrap().replace("[overload]", "[overload]\nfuel_per_tick = 1"),
    )
    .unwrap();
    let mut server = Server::open(dir.path(), &[&"--state", &dir.path().join("state")]);
    server.next("level");
    let _ann = Client::join(server.address("listen"), "ann");
    Client::knock(server.address("listen"), "");
    server.post("snapshot", json!({}));
    let page = fs::read_to_string(repository().join("docs/admin.md")).unwrap();
    for route in page
        .split('`')
        .filter_map(|it| it.trim_start_matches("GET ").strip_prefix("/v1/"))
        .map(|it| it.split('?').next().unwrap())
    {
        let response = http(server.address("admin"), &format!("GET /v1/{route}"), &[], "");
        assert!(!response.body.contains("no such route"), "{route}");
        surface.insert(format!(
            "route {} {route}",
            if response.status == 405 { "POST" } else { "GET" }
        ));
        if ["status", "systems", "plan", "ticks", "players", "slowest"].contains(&route) {
            keys(&format!("answer {route}"), &response.json(), &mut surface);
        }
    }
    let metrics = http(server.address("admin"), "GET /metrics", &[], "").body;
    surface.extend(
        metrics
            .lines()
            .filter_map(|line| Some(format!("metric {}", line.strip_prefix("# TYPE ")?))),
    );
    server.next("health");
    server.interrupt();
    for name in ["loaded", "ready", "fault", "level", "health", "snapshot", "summary"] {
        keys(
            &format!("event {name}"),
            server.seen.iter().find(|it| it["event"] == name).unwrap(),
            &mut surface,
        );
    }
    hold("surface.txt", surface);
}

#[test]
fn a_component_that_imports_all_of_a_released_package_links() {
    assert_links("plugin-1.0.0.wit");
    assert_links("0.1.1/plugin.wit");
}

fn assert_links(file: &str) {
    let mut resolve = wit_parser::Resolve::default();
    let package = resolve.push_file(repository().join("tests/released").join(file)).unwrap();
    let world = resolve.select_world(&[package], None).unwrap();
    let mut module =
        wit_component::dummy_module(&resolve, world, wit_parser::ManglingAndAbi::Standard32);
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)
        .unwrap();
    let component = ComponentEncoder::default().module(&module).unwrap().encode().unwrap();
    // Its functions only trap, so this is as far as it can get.
    assert_contains(
        &refusal(builder(&[], "").plugin("old", component)),
        "it failed to declare its systems: wasm trap: wasm `unreachable`",
    );
}
