//! A modder who has only a built game, and an operator who has only the mod's file.

use std::{fs, path::Path};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

fn built_arena(dir: &Path) -> std::path::PathBuf {
    let game = dir.join("arena");
    DEMO.write_to(&game).unwrap();
    let config = fs::read_to_string(game.join("tickwright.toml")).unwrap();
    let trusted: Vec<&String> = DEMO.plugins().keys().collect();
    let config = config.replace("population = 5000", "population = 50");
    fs::write(
        game.join("tickwright.toml"),
        format!("{config}\n[sandbox]\nlimit_unnamed = true\ntrusted = {trusted:?}\n"),
    )
    .unwrap();
    game
}

fn edit(path: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(path).unwrap();
    assert_contains(&text, old);
    fs::write(path, text.replace(old, new)).unwrap();
}

fn next_of(server: &mut Server, event: &str, plugin: &str) -> Value {
    server.wait(|it| it["event"] == event && it["plugin"] == plugin)
}

/// Follows `docs/modding.md`, with its own code.
#[test]
#[cfg(unix)]
fn a_mod_is_made_tried_inspected_deployed_upgraded_and_removed() {
    let dir = TempDir::new().unwrap();
    let (game, project) = (built_arena(dir.path()), dir.path().join("shrine"));
    let manifest = project.join("plugin.toml");

    // The modder.
    assert_eq!(tickwright(&[&"new", &project, &"--game", &game]).status, 0);
    let mut dev = Server::start(&[&"dev", &project, &"--game", &game, &"--rate", &"20"]);
    dev.logged("Hello from shrine");
    assert_contains(&http(dev.address("admin"), "GET /game/", &[], "").body, "<canvas");
    write_files(
        &project,
        &[("src/lib.rs", &blocks("modding.md", "rust")[0]), ("assets/blessing.txt", "Be well")],
    );
    dev.wait(|it| {
        it["event"] == "rejected"
            && it["reason"]
                .as_str()
                .unwrap()
                .contains(r#"grants = ["arena.health", "tickwright.messages"]"#)
    });
    fs::write(&manifest, &blocks("modding.md", "toml")[0]).unwrap();
    assert_eq!(next_of(&mut dev, "loaded", "shrine")["version"], "1.0.0");
    dev.logged("Be well");
    assert_eq!(dev.interrupt()["faults"], 0);
    // What the log gives to paste ends with its line.
    assert!(dev.logged("grants = [").ends_with(']'));

    let file = dir.path().join("dist/shrine.wasm");
    let build = || {
        assert_eq!(tickwright(&[&"build", &project, &"--out", &dir.path().join("dist")]).status, 0);
        fs::read(&file).unwrap()
    };
    let first = build();

    // The operator.
    let report = tickwright(&[&"inspect", &file, &"--json"]).json_lines().remove(0);
    assert_eq!(
        [&report["version"], &report["needs"]],
        [&json!("1.0.0"), &json!({"combat": "^1.0"})]
    );
    assert_eq!(
        report["data"],
        json!([{"name": "arena.health", "kind": "component", "access": ["writes"]}])
    );
    let tried = tickwright(&[&"inspect", &file, &"--game", &game]);
    assert!(tried.status == 1 && tried.stdout.contains("blessing.txt"), "{}", tried.stderr);

    let mut live = Server::start(&[&"run", &game, &"--rate", &"20"]);
    let drop_in = |bytes: &[u8]| {
        fs::write(game.join(".new"), bytes).unwrap();
        fs::rename(game.join(".new"), game.join("shrine.wasm")).unwrap();
    };
    let refusal = |live: &mut Server| {
        next_of(live, "rejected", "shrine")["reason"].as_str().unwrap().to_owned()
    };
    drop_in(&first);
    let reason = refusal(&mut live);
    assert_contains(&tried.stderr, &reason);
    let config = fs::read_to_string(game.join("tickwright.toml")).unwrap();
    fs::write(game.join("tickwright.toml"), config + reason.split_once("same keys:").unwrap().1)
        .unwrap();
    assert_eq!(next_of(&mut live, "loaded", "shrine")["version"], "1.0.0");
    live.logged("Be well");

    edit(&manifest, "combat = \"1.0\"", "combat = \"2.0\"\nweather = \"*\"");
    drop_in(&build());
    let reason = refusal(&mut live);
    assert!(
        reason.contains("`combat` ^2.0, which is 1.0.0")
            && reason.contains("`weather` *, which is not there"),
        "{reason}"
    );
    let mut damaged = first.clone();
    let at = first.windows(9).rposition(|it| it == b"version =").unwrap();
    damaged[at + 8] = b'?';
    drop_in(&damaged);
    assert_contains(&refusal(&mut live), "its manifest cannot be used");
    drop_in(&with_section(guest("counter"), "tickwright.manifest", " ".repeat(1 << 20)));
    assert_contains(&refusal(&mut live), "it is over 256 KiB");

    fs::write(&manifest, blocks("modding.md", "toml")[0].replace("\"1.0.0\"", "\"1.1.0\""))
        .unwrap();
    write_files(&project, &[("assets/blessing.txt", "Be better")]);
    drop_in(&build());
    let upgraded = next_of(&mut live, "loaded", "shrine");
    assert_eq!([&upgraded["version"], &upgraded["generation"]], [&json!("1.1.0"), &json!(2)]);
    live.logged("Be better");

    fs::remove_file(game.join("shrine.wasm")).unwrap();
    let removed = next_of(&mut live, "removed", "shrine");
    live.next("health");
    let summary = live.interrupt();
    assert!(
        summary["faults"] == 0 && summary["tick"].as_u64() >= removed["tick"].as_u64(),
        "{summary}"
    );
}

#[test]
fn a_new_mod_in_each_language_runs_limited_in_the_test_host() {
    let dir = TempDir::new().unwrap();
    let game = built_arena(dir.path());
    assert_contains(
        tickwright(&[&"new", &dir.path().join("combat"), &"--game", &game]).error(),
        "the game has a plugin",
    );
    for language in ["c", "cpp", "lua", "python", "js", "ts"] {
        let project = dir.path().join(language);
        assert_eq!(
            tickwright(&[&"new", &project, &"--lang", &language, &"--game", &game]).status,
            0
        );
        if try_build(&project).is_none() {
            continue;
        }
        write_files(dir.path(), &[("script", "{\"tick\":1}\n")]);
        let test = |settings: &[&str]| {
            let script = fs::File::open(dir.path().join("script")).unwrap();
            finish(
                command(&[&"test-host", &project, &"--game", &game]).args(settings).stdin(script),
            )
        };
        let done = test(&[]);
        let ticked = &done.json_lines()[1]["ok"];
        assert!(
            ticked["faults"] == json!([]) && ticked["systems"]["movement/advance"].is_object(),
            "{ticked}"
        );
        assert_contains(&done.stderr, &format!("Hello from {language}"));
        if language == "c" {
            // The game's own terms for it win over what it asks for.
            edit(&project.join("plugin.toml"), "grants = []", "may_despawn = true");
            assert_eq!(test(&[]).status, 0);
            let config =
                fs::read_to_string(game.join("tickwright.toml")).unwrap() + "[sandbox.limited.c]";
            assert_contains(&test(&["--settings", &config]).stderr, "may_despawn = true");
        }
    }

    let project = dir.path().join("mods/pets");
    tickwright(&[&"new", &project, &"--game", &game]);
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.arg("test").current_dir(&project).env("CARGO_TARGET_DIR", guest_target_dir());
    let tested = finish(cargo.env("TICKWRIGHT", env!("CARGO_BIN_EXE_tickwright")));
    assert!(
        tested.stdout.contains("ok. 1 passed") && !tested.stderr.contains("warning"),
        "{}{}",
        tested.stdout,
        tested.stderr
    );
}

/// Follows `docs/growing.md`: each block that begins with a path is that file.
#[test]
fn a_game_is_split_into_plugins_as_the_guide_says_and_keeps_its_world() {
    let dir = TempDir::new().unwrap();
    let (game, out, state) =
        (dir.path().join("drift"), dir.path().join("dist"), dir.path().join("state"));
    let play = || {
        let built = tickwright(&[&"build", &game, &"--out", &out]);
        assert!(built.status == 0 && !built.stderr.contains("warning"), "{}", built.stderr);
        let done = tickwright(&[&"run", &out, &"--state", &state, &"--ticks", &"3", &"--json"]);
        done.json_lines()
    };
    tickwright(&[&"new", &game]);
    play();
    for old in ["src", "tests"] {
        fs::remove_dir_all(game.join(old)).unwrap();
    }
    for block in [blocks("growing.md", "toml"), blocks("growing.md", "rust")].concat() {
        let path = block.lines().next().unwrap().split(' ').nth(1).unwrap();
        write_files(&game, &[(path, &block)]);
    }
    fs::copy(game.join("drift/Cargo.toml"), game.join("wind/Cargo.toml")).unwrap();
    edit(&game.join("wind/Cargo.toml"), "name = \"drift\"", "name = \"wind\"");
    let events = play();
    let loaded: Vec<&Value> =
        events.iter().filter(|it| it["event"] == "loaded").map(|it| &it["plugin"]).collect();
    let summary = events.last().unwrap();
    assert_eq!(loaded, ["drift", "wind"]);
    assert_eq!([&summary["tick"], &summary["entities"], &summary["faults"]], [6, 100, 0]);
}
