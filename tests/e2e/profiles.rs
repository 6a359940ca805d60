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
    for import in ["data.read-column", "data.write-column"] {
        let is_seen = |_| share(&profile(&server, "basics/toil"), "name", import) > 0.0;
        assert!((0..20).any(is_seen), "{taken}");
    }
    // The SDK calls the host for each column, and that copy is not the SDK's own time.
    let stacks = taken["stacks"].as_array().unwrap().iter();
    let own =
        stacks.filter(|it| it["frames"].as_array().unwrap().last().unwrap()["name"] == "(SDK)");
    let in_sdk =
        own.map(|it| it["ms"].as_f64().unwrap()).sum::<f64>() / taken["ms"].as_f64().unwrap();
    assert!(in_sdk < slow, "{taken}");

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

/// The system that is switched on, a part of its fault's message, and the innermost frames.
type Case<'a> = (&'a str, &'a str, &'a [&'a str]);

fn shows_the_authors_stack(language: &str, setting: &str, cases: &[Case<'_>]) {
    let Some(built) = try_build(&project(&format!("{language}/faults"))) else { return };
    for (system, message, frames) in cases {
        // Fuel stops a loop here, and time in the last try, so that no other case depends on the machine.
        let by_fuel = "limits = { call_ms = 60_000, run_ms = 60_000, memory_mb = 64 }";
        let by_time = "limits = { fuel_per_call = 1_000_000_000_000 }";
        for limits in [by_fuel, by_time].into_iter().take(if message.contains("endless loop") {
            2
        } else {
            1
        }) {
            let builder = builder(&[], &format!("{limits}\nplugins.faults.{setting} = '{system}'"));
            let builder = builder.configure(|it| it.wasm.cache_dir = Some(cache_dir()));
            let fault = next_fault(
                &mut builder.plugin("faults", &built.plugins()["faults"][..]).build().unwrap(),
            );
            assert!(
                fault.message.contains(message)
                    && fault.backtrace.iter().take(frames.len()).eq(*frames),
                "{fault}"
            );
        }
    }
}

#[test]
fn a_python_fault_shows_the_authors_stack() {
    shows_the_authors_stack(
        "python",
        "fault",
        &[
            (
                "exception",
                "the lock is rusted at helpers.py:10",
                &[
                    "unlock (helpers.py:10)",
                    "Chest.open (helpers.py:6)",
                    "exception (plugin.py:18)",
                ],
            ),
            ("library", "JSONDecodeError", &["JSONDecoder.raw_decode (json/decoder.py:361)"]),
            ("data_file", "a system sees only `assets/`", &[]),
            (
                "endless_loop",
                "endless loop",
                &["spin (helpers.py:15)", "endless_loop (plugin.py:33)"],
            ),
            ("recursion", "RecursionError", &["descend (helpers.py:19)"; 20]),
            ("memory", "MiB of memory", &["hoard (helpers.py:23)", "memory (plugin.py:43)"]),
        ],
    );
}

#[test]
fn a_javascript_fault_shows_the_authors_stack() {
    let nested = [
        "inspect (helpers.js:5)",
        "walk (packages/walker/index.cjs:5)",
        "openChest (plugin.js:12)",
        "run (plugin.js:18)",
    ];
    shows_the_authors_stack(
        "js",
        "run",
        &[
            ("nested", "the item is cursed at helpers.js:5", &nested),
            ("chain", "the item is cursed", &["inspect (helpers.js:5)", "run (plugin.js:29)"]),
            ("rejects", "RangeError: the chest is empty", &["fetchLoot (helpers.js:10)"]),
            ("pending", "still pending", &[]),
            ("endless", "endless loop", &["spin (helpers.js:15)", "run (plugin.js:50)"]),
            ("recursion", "stack", &["descend (helpers.js:23)"; 10]),
        ],
    );
}

#[test]
fn a_lua_fault_shows_the_authors_stack_and_pcall_swallows_no_limit() {
    let project = project("lua/faults");
    let at = |name: &str, file, text| format!("{name} ({})", place_of(&project, file, text));
    let in_plugin = |text| at("anonymous", "plugin.lua", text);
    let (unlock, rusted) =
        (&*at("helpers.unlock", "helpers.lua", "rusted"), "the lock is rusted at helpers.lua:4");
    let (stubbornly, overflow) = (&*at("stubbornly", "plugin.lua", "xpcall("), "ran out of stack");
    shows_the_authors_stack(
        "lua",
        "run",
        &[
            ("error", rusted, &[unlock, &in_plugin("  helpers.unlock()")]),
            (
                "wrapped",
                rusted,
                &[unlock, &in_plugin("wrap(helpers.unlock)"), &in_plugin("  end)()")],
            ),
            ("resumed", rusted, &[unlock, &in_plugin("coroutine.resume")]),
            ("object", "the lid is stuck at plugin.lua:", &[&in_plugin("the lid")]),
            (
                "endless",
                "endless loop",
                &[&at("helpers.spin", "helpers.lua", "turns + 1"), stubbornly],
            ),
            (
                "recursion",
                overflow,
                &[&*at("helpers.descend", "helpers.lua", "1 + helpers.descend"); 20],
            ),
            ("recursion_in_c", overflow, &[&*at("__index", "plugin.lua", ":upper()"); 20]),
            (
                "recursion_of_coroutines",
                overflow,
                &[&*at("helpers.nest", "helpers.lua", "wrap("); 20],
            ),
            (
                "memory",
                "MiB of memory",
                &[&at("helpers.hoard", "helpers.lua", ":rep("), stubbornly],
            ),
            (
                "one_block",
                "more memory than WebAssembly can address",
                &[&in_plugin(":read("), stubbornly],
            ),
            (
                "misfit",
                "faults.chest.coins must be a whole number from 0 to 255, not -1 at plugin.lua:",
                &[],
            ),
            ("lost_write", "faults.chest.coins was changed, though it is only read", &[]),
            ("dot", "call it with a colon", &[&in_plugin("chests.each")]),
            ("dot_on_a_string", "call it with a colon", &[&in_plugin(".with(")]),
            ("longer_column", "coins must stay a table, with an item for each entity", &[]),
            ("replaced_event", "a hook cannot add, replace or remove events", &[]),
        ],
    );
}

#[test]
fn a_profile_of_a_script_shows_its_own_functions() {
    for (language, setting, system, names) in [
        ("python", "fault", "profile", ["slow", "quick"]),
        ("js", "run", "profiled", ["slow", "quick"]),
        ("lua", "run", "profiled", ["helpers.slow", "helpers.quick"]),
    ] {
        let config = format!("limits.call_ms = 1000\nplugins.faults.{setting} = '{system}'");
        let Some((_dir, server)) = serve(&project(&format!("{language}/faults")), &config) else {
            continue;
        };
        let taken = profile(&server, &format!("faults/{system}"));
        let [slow, quick] = names.map(|it| share(&taken, "name", it));
        assert!(slow > 3.0 * quick, "{taken}");
    }
}
