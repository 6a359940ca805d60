//! Files that are slow or costly to compile.

use std::{fs, path::Path};

use serde_json::json;
use tickwright::Deploy;

use crate::support::*;

const LIMITED: &str = "[sandbox.limited.mod]\n";

fn locals_after_blocks(locals: usize, blocks: usize) -> Vec<u8> {
    let reads: String = (0..locals).map(|local| format!("(drop (local.get {local}))")).collect();
    let (locals, blocks) = (" i32".repeat(locals), "(block)".repeat(blocks));
    text_guest(&format!("(func (export \"f\") (local{locals}) {blocks} {reads})"), "")
}

/// The check of shapes does not know this one: many values wait on the stack over many branches.
fn deep_stack() -> Vec<u8> {
    // Its time grows faster than the square of this, and is over 10 seconds at 5,000. At 20,000 a fast
    // machine soon meets a limited plugin's limit on memory, and so the compiling does not last.
    let size = 8000;
    let loads: String =
        (0..size).map(|at| format!("(i32.load offset={} (local.get 0))", 4 * at)).collect();
    let branches = "(if (local.get 0) (then (i32.store (local.get 0) (local.get 0))))".repeat(size);
    let body = format!("{loads} {branches} {}", "i32.xor ".repeat(size - 1));
    text_guest(&format!("(memory 1) (func (export \"f\") (param i32) (result i32) {body})"), "")
}

/// The text of one file of each thread.
fn of_threads(process: &str, file: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    threads.filter_map(|it| fs::read_to_string(it.path().join(file)).ok()).collect()
}

fn children(parent: u32) -> Vec<String> {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let is_child = |process: &fs::DirEntry| {
        let status = fs::read_to_string(process.path().join("status")).unwrap_or_default();
        status.contains(&format!("\nPPid:\t{parent}\n"))
    };
    processes.filter(is_child).map(|it| it.file_name().into_string().unwrap()).collect()
}

/// How much nicer than this test the compiler of a process is, once it has been at work for a while.
fn niceness_of_compiler(parent: u32) -> i32 {
    let mut found = None;
    eventually(|| {
        let threads = children(parent).into_iter().flat_map(|child| of_threads(&child, "stat"));
        found = threads.filter(|it| it.contains("(tw-compile")).find_map(|stat| {
            let fields: Vec<i32> = stat.split(' ').map(|it| it.parse().unwrap_or(0)).collect();
            (fields[13] > 10).then_some(fields[18])
        });
        found.is_some()
    });
    found.unwrap() - rustix::process::getpriority_process(None).unwrap()
}

fn put(dir: &Path, name: &str, bytes: &[u8]) {
    fs::write(dir.join(".next"), bytes).unwrap();
    fs::rename(dir.join(".next"), dir.join(name)).unwrap();
}

#[test]
fn the_library_refuses_shapes_that_are_known_to_be_costly() {
    let thousand = " i32".repeat(1000);
    let wide_calls = format!(
        "(func $wide (param{thousand}) (result{thousand}) unreachable) (func (export \"f\") {} {} unreachable)",
        "(i32.const 0)".repeat(1000),
        "(call $wide)".repeat(5000)
    );
    let changes: String =
        (0..4000).map(|local| format!("(local.set {local} (i32.const 1))")).collect();
    let nested_loops = format!(
        "(func (export \"f\") (local{}) {} {changes} {})",
        " i32".repeat(4000),
        "loop ".repeat(4000),
        "end ".repeat(4000)
    );
    let nested = (0..40).fold(String::new(), |inner, _| {
        format!("(component $c {inner}) (instance (instantiate $c)) (instance (instantiate $c))")
    });
    let components = wat::parse_str(format!("(component (component {nested}))")).unwrap();

    let mut host = host(&["counter"], LIMITED);
    for (name, bytes, limit) in [
        ("mod", locals_after_blocks(15_000, 30_000), 1024),
        ("game", locals_after_blocks(30_000, 60_000), 4096),
        ("mod", text_guest(&wide_calls, ""), 1024),
        ("mod", text_guest(&nested_loops, ""), 1024),
        ("game", [&text_guest("", "")[..], &components[8..]].concat(), 4096),
    ] {
        let rejection = host.deploy(&Deploy::new().plugin(name, bytes)).unwrap_err();
        assert_contains(&rejection.reason, &format!("compiling it takes over {limit} MiB; "));
    }
    host.deploy(&Deploy::new().plugin("mod", locals_after_blocks(1000, 2000))).unwrap();
}

#[test]
fn the_binary_holds_any_other_shape_to_its_limits() {
    let branches =
        "(if (local.get 0) (then (i32.store (local.get 0) (local.get 0))))".repeat(50_000);
    let branches =
        text_guest(&format!("(memory 1) (func (export \"f\") (param i32) {branches})"), "");
    for (bytes, limit, complaint) in [
        (
            branches,
            "compile_mb = 100",
            "takes over 100 MiB; split its largest functions, or raise `limits.compile_mb`",
        ),
        (
            deep_stack(),
            "compile_seconds = 1",
            "takes over 1 s; split its largest functions, or raise `limits.compile_seconds`",
        ),
    ] {
        let dir = folder(&[], &format!("wasm.cache_mb = 0\nlimits.{limit}"));
        put(dir.path(), "game.wasm", &bytes);
        assert_contains(tickwright(&[&"check", &dir.path()]).error(), complaint);
    }
}

#[test]
fn a_slow_file_delays_no_other_and_its_compiler_ends_when_it_is_replaced() {
    let dir = folder(&["counter"], &format!("wasm.cache_mb = 0\nreload.quiet_ms = 20\n{LIMITED}"));
    put(dir.path(), "keys", KEY_FILE.as_bytes());
    let mut server = Server::open(dir.path(), &[]);
    eventually(|| server.get("status")["tick"] != 0);
    for name in ["mod.wasm", "game.wasm"] {
        put(dir.path(), name, &deep_stack());
        assert!(niceness_of_compiler(server.pid()) > 0);
        put(
            dir.path(),
            "counter.wasm",
            &[guest("counter"), &[0, 2, 1, name.as_bytes()[0]]].concat(),
        );
        assert_eq!(server.next("loaded")["plugin"], "counter");
        assert_eq!(children(server.pid()).len(), 1);

        put(dir.path(), name, &text_guest("", ""));
        assert_eq!(server.next("loaded")["plugin"], name.replace(".wasm", ""));
        eventually(|| children(server.pid()).is_empty());
    }
    assert!(server.seen.iter().all(|it| it["event"] != "rejected"));
}

#[test]
fn the_game_does_not_wait_for_a_limited_plugin_that_came_with_it() {
    let dir = folder(&["counter"], "wasm.cache_mb = 0");
    put(dir.path(), "keys", KEY_FILE.as_bytes());
    let server = Server::open(dir.path(), &[&"--no-watch"]);
    put(dir.path(), "mod.wasm", &deep_stack());
    put(dir.path(), "game.wasm", &text_guest("", ""));
    put(dir.path(), "tickwright.toml", format!("wasm.cache_mb = 0\n{LIMITED}").as_bytes());
    let answer = server.post("reload", json!({}));
    assert_eq!(
        [&answer["loaded"], &answer["compiling"], &answer["held"]],
        [&json!(["game"]), &json!(["mod"]), &json!([])]
    );

    let compiler = Path::new("/proc").join(&children(server.pid())[0]).join("exe");
    drop(server);
    eventually(|| fs::read_link(&compiler).is_err());
}

#[test]
fn compiling_keeps_its_priority_while_there_is_no_tick_to_protect() {
    let dir = folder(&[], "wasm.cache_mb = 0");
    put(dir.path(), "game.wasm", &deep_stack());
    let mut starting =
        command(&[&"run", &dir.path()]).stderr(std::process::Stdio::null()).spawn().unwrap();
    let niceness = niceness_of_compiler(starting.id());
    starting.kill().unwrap();
    starting.wait().unwrap();
    assert_eq!(niceness, 0);
}
