//! The SDKs for other languages, held to Rust's.

use std::fs;

use serde_json::json;
use tempfile::TempDir;
use tickwright::{Deploy, Digest, Host, Level, Mail, PluginFolder, Reply, VirtualClock};

use crate::{guild, support::*};

fn colony_of(wasm: &[u8], settings: &str) -> Host {
    builder(&[], &colony_config(settings))
        .hold_asks()
        .plugin("conformance", wasm)
        .configure(|it| it.wasm.cache_dir = Some(cache_dir()))
        .build()
        .unwrap()
}

/// Calm, then overloaded to the top, with players throughout. `twin` takes over halfway.
fn scenario(wasm: &[u8], twin: &[u8]) -> (Digest, Vec<Mail>) {
    // An interpreter's gossip can outlast the default deadline on a slow machine.
    let settings = "plugins.conformance.gossip = true\nlimits = { call_ms = 5000, run_ms = 9000 }";
    let (mut host, mut mail) = (colony_of(wasm, settings), Vec::new());
    let [ann, bob] = ["ann", "böb"].map(|key| admit(&host, key));
    for tick in 0..110 {
        match tick {
            10 => ["hi", "b", "t"].iter().for_each(|it| ann.input(1, it.as_bytes())),
            20 => bob.input(1, b"k"),
            30 => host.deploy(&Deploy::new().plugin("conformance", twin)).unwrap(),
            60 => {
                let mut config = host.config().clone();
                config.overload.fuel_per_tick = 1;
                host.deploy(&Deploy::new().config(config)).unwrap();
            }
            _ => {}
        }
        run(&mut host, 1);
        host.door().flush();
        for item in &host.report().mail {
            if let Mail::Ask(ask) = item {
                host.inbox().answer(ask.id, Ok(Reply::new(200, "jam"))).unwrap();
            }
            mail.push(item.clone());
        }
    }
    let totals = resource(&host, "colony.totals");
    assert_eq!(
        (host.load_state().level, &totals["songs"], &totals["answers"], mail.len()),
        (Level::PlayerShedding, &json!(65), &json!(402), 11)
    );
    (host.world().digest(), mail)
}

fn conforms(language: &str, file: &str) {
    let project = repository().join("tests/languages").join(language).join("conformance");
    let Some(built) = try_build(&project) else { return };
    let (own, rust) = (&built.plugins()["conformance"][..], guest("conformance"));
    let expected = scenario(rust, rust);
    for (first, twin) in [(own, own), (rust, own), (own, rust)] {
        assert_eq!(scenario(first, twin), expected);
    }
    let line = 1 + fs::read_to_string(project.join(file))
        .unwrap()
        .lines()
        .position(|it| it.contains("the anthill is flooded"))
        .unwrap();
    let fault = next_fault(&mut colony_of(own, "plugins.conformance.fail_on = 5"));
    assert_eq!((fault.tick, &*fault.system), (5, "conformance/walk"));
    assert_contains(&fault.message, &format!("the anthill is flooded at {file}:{line}"));
}

fn keeps_a_guild(language: &str) {
    let project = repository().join("tests/languages").join(language).join("guild");
    let Some(built) = try_build(&project) else { return };
    let (own, rust) = (&built.plugins()["guild"][..], guest("guild"));
    let expected = guild::scenario(rust, rust);
    for (first, twin) in [(own, own), (rust, own), (own, rust)] {
        assert_eq!(guild::scenario(first, twin), expected);
    }
}

fn has_breadth(language: &str) {
    let (Some(built), out) = (
        try_build(&repository().join("tests/languages").join(language).join("breadth")),
        TempDir::new().unwrap(),
    ) else {
        return;
    };
    built.write_to(out.path()).unwrap();
    let folder =
        PluginFolder::open_with(out.path(), None, |it| it.wasm.cache_dir = Some(cache_dir()))
            .unwrap();
    let clock = VirtualClock::default();
    clock.advance(std::time::Duration::from_secs(1_800_000_000));
    let mut host = folder.host_builder().hold_asks().clock(clock).build().unwrap();
    let mut tags = Vec::new();
    for _ in 0..30 {
        run(&mut host, 1);
        tags.extend(host.report().mail.iter().filter_map(|it| match it {
            Mail::Ask(ask) => Some(ask.tag),
            _ => None,
        }));
    }
    // JavaScript's bindings would cap a number at the largest signed one.
    assert!(!["js", "lua"].contains(&language) || tags.contains(&u32::MAX), "{tags:?}");
    assert!(resource(&host, "breadth.result")["passed"].as_u64() > Some(30));
}

/// A new project in a path with a space, which is then made a mod of a game whose source it lacks.
fn makes_projects(language: &str, (file, declarations, import): (&str, &str, &str), page: &str) {
    let dir = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
    let (project, out) = (dir.path().join("my-mod"), dir.path().join("out"));
    assert_eq!(tickwright(&[&"new", &project, &"--lang", &language]).status, 0);
    assert_contains(
        tickwright(&[&"new", &project, &"--lang", &language]).error(),
        "is there already",
    );
    let game = colony_folder("", &pantry());
    fs::write(game.path().join("guild.wasm"), guest("guild")).unwrap();
    fs::write(
        project.join(declarations),
        tickwright(&[&"schema", &game.path(), &"--lang", &language]).stdout,
    )
    .unwrap();
    let source = fs::read_to_string(project.join(file)).unwrap();
    fs::write(project.join(file), format!("{source}\n{import}\n")).unwrap();
    let Some(built) = try_build(&project) else { return };
    built.write_to(&out).unwrap();
    assert_eq!(try_build(&project).unwrap().plugins(), built.plugins());

    fs::write(out.join("conformance.wasm"), guest("conformance")).unwrap();
    fs::write(out.join("guild.wasm"), guest("guild")).unwrap();
    fs::write(out.join("tickwright.toml"), colony_config("plugins.my-mod.count = 7")).unwrap();
    let mut host = PluginFolder::open(&out)
        .unwrap()
        .host_builder()
        .hold_asks()
        .clock(VirtualClock::default())
        .build()
        .unwrap();
    run(&mut host, 10);
    assert_eq!(column(&host, "my-mod.position", "x").iter().filter(|&x| x != 0.0).count(), 7);
    assert!(host.plan().systems.iter().any(|it| &*it.name == "my-mod/peek" || language == "rust"));

    fs::write(project.join(file), format!("{source}\n)(")).unwrap();
    let broken = tickwright(&[&"build", &project, &"--out", &out]);
    assert!(
        broken.status == 1
            && broken.stderr.contains(file)
            && broken.stderr.contains("does not compile"),
        "{}",
        broken.stderr
    );
    let page = fs::read_to_string(repository().join("docs").join(page)).unwrap();
    let example = page
        .split("```")
        .skip(1)
        .step_by(2)
        .find_map(|block| block.strip_prefix(if language == "ts" { "js" } else { language }))
        .unwrap();
    fs::write(project.join(file), example).unwrap();
    let built = try_build(&project).unwrap();
    let example = builder(&[], "").configure(|it| it.wasm.cache_dir = Some(cache_dir()));
    run(&mut example.plugin("my-mod", &built.plugins()["my-mod"][..]).build().unwrap(), 3);
}

macro_rules! languages {
    ($($name:ident: $file:literal, $declarations:literal, $page:literal, $import:literal;)*) => {$(
        mod $name {
            #[test]
            fn gives_rusts_digest_takes_over_from_it_live_and_names_a_failing_line() {
                super::conforms(stringify!($name), $file);
            }

            #[test]
            fn gives_rusts_digest_with_sets_indexes_children_timers_and_hooks() {
                super::keeps_a_guild(stringify!($name));
            }

            #[test]
            fn uses_the_rest_of_the_interface() {
                super::has_breadth(stringify!($name));
            }

            #[test]
            fn makes_a_project_that_mods_a_game_from_its_schema() {
                super::makes_projects(stringify!($name), ($file, $declarations, $import), $page);
            }
        }
    )*};
}

languages! {
    c: "plugin.c", "game.h", "c.md", "#include \"game.h\"\nTW_SYSTEM(peek, TW_READ(ColonyDiary, diaries), TW_READ(GuildItem, items), TW_INDEX(GuildHero, team, teams)) { (void)diaries; (void)items; (void)teams; }";
    lua: "plugin.lua", "game.lua", "lua.md", "local game = require('game')\ntw.system('peek', { uses = { tw.query(game.ColonyDiary, game.GuildItem), tw.index(game.GuildHero, 'team') }, run = function() end })";
    python: "plugin.py", "game.py", "python.md", "from typing import Annotated\nfrom tickwright import By, Index\nfrom game import ColonyDiary, GuildHero, GuildItem\n@system\ndef peek(diaries: Query[tuple[ColonyDiary, GuildItem]], teams: Annotated[Index[GuildHero], By(\"team\")]) -> None:\n    pass";
    js: "plugin.js", "game.js", "javascript.md", "import { index } from \"tickwright\";\nimport { ColonyDiary, GuildHero, GuildItem } from \"./game.js\";\nsystem(\"peek\", { uses: { diaries: query(ColonyDiary, GuildItem), teams: index(GuildHero, \"team\") }, run() {} });";
}

#[test]
fn rust_makes_a_project_that_mods_a_game_from_its_schema() {
    makes_projects("rust", ("src/lib.rs", "src/game.rs", "mod game;"), "tutorial.md");
}

mod ts {
    use super::*;

    #[test]
    fn gives_rusts_digest_takes_over_from_it_live_and_names_a_failing_line() {
        conforms("ts", "plugin.ts");
    }

    #[test]
    fn makes_a_project_that_mods_a_game_from_its_schema() {
        let import = "import { GuildItem } from './game.ts';\nconst seal = (item: GuildItem) => item.seal;\nsystem('peek', { uses: { items: query(GuildItem) }, run: ({ items }) => items.forEach(seal) });";
        makes_projects("ts", ("plugin.ts", "game.ts", import), "javascript.md");
    }

    #[test]
    fn follows_its_config_and_shows_the_lines_of_its_own_files() {
        let project = repository().join("tests/languages/ts/features");
        let Some(mut host) = host_of(&project, "") else { return };
        let at = |file, text| place_of(&project, file, text);
        assert_eq!(
            next_fault(&mut host).backtrace,
            [
                format!("open ({})", at("rules/chest.ts", "too full")),
                format!("plunder ({})", at("plugin.ts", ".open(10)")),
                format!("run ({})", at("plugin.ts", "plunder({")),
            ]
        );
    }
}

mod cpp {
    use super::*;

    #[test]
    fn gives_rusts_digest_with_sets_indexes_children_timers_and_hooks() {
        keeps_a_guild("cpp");
    }

    #[test]
    fn makes_a_project_that_mods_a_game_from_its_schema() {
        let import = "#include \"game.h\"\nTW_SYSTEM(peek, TW_READ(ColonyDiary, diaries), TW_READ(GuildItem, items), TW_INDEX(GuildHero, team, teams)) {}";
        makes_projects("cpp", ("plugin.cpp", "game.h", import), "c.md");
    }

    #[test]
    fn allocates_for_100_000_ticks_with_flat_memory_and_what_would_throw_is_a_fault() {
        let project = repository().join("tests/languages/cpp/market");
        let Some(mut host) = host_of(&project, "") else { return };
        assert_memory_is_flat(&mut host);
        let ledger = resource(&host, "market.ledger");
        assert_eq!([&ledger["ticks"], &ledger["pears"]], [100_000, 10]);
        assert_contains(ledger["cheapest"].as_str().unwrap(), " plum=");

        let fault = next_fault(&mut host_of(&project, "plugins.market.overreach = true").unwrap());
        assert_contains(&fault.message, "out_of_range");
        let place = place_of(&project, "plugin.cpp", "WARES.at(3)");
        assert!(fault.backtrace.contains(&format!("tw_system_report ({place})")), "{fault}");
    }
}

#[test]
fn a_missing_compiler_gives_the_command_that_installs_it() {
    let dir = TempDir::new().unwrap();
    for (language, remedy) in [
        ("c", "apt install clang-19"),
        ("cpp", "libc++-19-dev-wasm32"),
        ("lua", "apt install python3"),
        ("ts", "apt install nodejs"),
        ("python", "apt install python3"),
        ("js", "apt install nodejs"),
    ] {
        let project = dir.path().join(language);
        tickwright(&[&"new", &project, &"--lang", &language]);
        let output = command(&[&"build", &project, &"--out", &dir.path()])
            .env("PATH", dir.path())
            .env("TICKWRIGHT_CACHE", dir.path())
            .env_remove("TICKWRIGHT_CLANG")
            .output()
            .unwrap();
        assert_contains(&String::from_utf8_lossy(&output.stderr), remedy);
    }
}

#[test]
fn schema_and_wit_describe_a_game_and_the_interface() {
    let game = colony_folder("", &pantry());
    let schema = tickwright(&[&"schema", &game.path(), &"--json"]).json_lines().remove(0);
    assert_eq!(
        (&schema["components"][0]["name"], &schema["phases"][2], &schema["systems"][0]["name"]),
        (&json!("colony.ant"), &json!("update"), &json!("conformance/found"))
    );
    assert!(
        schema["components"][0]["fields"]
            .as_array()
            .unwrap()
            .contains(&json!({"name": "food", "type": "u32", "default": 7}))
    );
    assert_eq!(
        tickwright(&[&"wit"]).stdout,
        fs::read_to_string(repository().join("wit/plugin.wit")).unwrap()
    );
}

/// Follows `docs/tutorial.md`, with its own code.
#[test]
#[cfg(unix)]
fn the_tutorial_leads_from_new_to_a_reloaded_change_and_a_passing_test() {
    let dir = TempDir::new().unwrap();
    let (project, page) = (
        dir.path().join("drift"),
        fs::read_to_string(repository().join("docs/tutorial.md")).unwrap(),
    );
    let blocks: Vec<&str> = page
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix("rust"))
        .collect();
    tickwright(&[&"new", &project]);
    let mut server = Server::start(&[&"dev", &project]);
    server.logged("100 entities are moving");
    fs::write(project.join("src/lib.rs"), blocks[0]).unwrap();
    assert_eq!(server.next("loaded")["generation"], 2);
    server.logged("100 entities have bounced");
    assert_eq!(server.interrupt()["entities"], 100);

    fs::write(project.join("tests/bounce.rs"), blocks[1]).unwrap();
    let mut cargo = std::process::Command::new(env!("CARGO"));
    let tested = cargo
        .arg("test")
        .current_dir(&project)
        .env("CARGO_TARGET_DIR", guest_target_dir())
        .env("TICKWRIGHT", env!("CARGO_BIN_EXE_tickwright"))
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&tested.stdout);
    assert_eq!(
        said.matches("ok. 1 passed").count(),
        2,
        "{said}{}",
        String::from_utf8_lossy(&tested.stderr)
    );
}
