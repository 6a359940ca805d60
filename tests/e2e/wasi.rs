//! What a guest finds behind WASI.

use std::{fs, path::Path};

use serde_json::json;
use tickwright::{FaultKind, Outcome};
use wasmtime::component::{Component, Linker, ResourceTable, ResourceType, types::ComponentItem};
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxView, WasiView, p2::pipe::MemoryOutputPipe};

use crate::support::*;

#[test]
fn there_is_one_folder_and_nothing_else_outside_and_clocks_and_random_numbers_follow_the_tick_and_the_seed()
 {
    let seen = |config: &str, ticks| {
        let mut host = host(&["runtime"], config);
        run(&mut host, ticks);
        resource(&host, "seen")
    };
    let first = seen("", 121);
    assert_eq!(
        [&first["outside"], &first["monotonic_ms"], &first["wall_seconds"]],
        [1, 3000, 946_684_802]
    );
    assert_ne!(first["random"][0], first["random"][1]);
    assert_eq!(first, seen("workers = 3", 121));
    assert_ne!(first["random"], seen("", 120)["random"]);
    assert_ne!(first["random"], seen("seed = 1", 121)["random"]);
}

#[test]
fn a_short_sleep_only_moves_the_guests_clock() {
    let mut host = host(&["runtime"], "plugins.runtime.deed = 'nap'");
    run(&mut host, 61);
    let seen = resource(&host, "seen");
    assert_eq!([&seen["napped_ms"], &seen["first_ready"], &seen["monotonic_ms"]], [7, 1, 2000]);
}

#[test]
fn each_abuse_is_stopped_and_named_while_the_others_run() {
    for (deed, kinds, complaint) in [
        ("sleep", &[FaultKind::Time][..], "it slept for 3600.0s"),
        ("doze", &[FaultKind::Time], "it slept for 81.0ms"),
        ("flood", &[FaultKind::Time], "endless loop"),
        ("dice", &[FaultKind::Quota], "random bytes at once"),
        ("timers", &[FaultKind::Trap, FaultKind::Time], ""),
        ("socket", &[FaultKind::Access], "plugins get no network"),
        ("exit", &[FaultKind::Panic], "it called `exit`"),
        ("abort", &[FaultKind::Panic], "assertion failed: x > 0"),
    ] {
        let mut host = host(&["runtime", "counter"], &format!("plugins.runtime.deed = '{deed}'"));
        let report = host.tick();
        let [fault] = &report.faults[..] else { panic!("{deed} should fault") };
        assert!(&*fault.system == "runtime/act" && kinds.contains(&fault.kind), "{fault}");
        assert_contains(&fault.message, complaint);
        assert_eq!(host.tick().system("counter/count").unwrap().outcome, Outcome::Ran);
    }
}

#[test]
fn prints_go_to_the_log_under_the_systems_name_within_its_rate() {
    let dir = folder(&["runtime"], "plugins.runtime.deed = 'chatter'\ntick.rate = 4");
    let done = tickwright(&[&"run", &dir.path(), &"--ticks", &"5", &"--json"]);
    assert_eq!(done.json_lines().last().unwrap()["faults"], json!(0));
    let lines: Vec<&str> =
        done.stderr.lines().filter(|line| line.contains("system=runtime/act")).collect();
    assert_contains(lines[0], "line 0\\u{1b}[2J");
    assert_contains(lines[20], "dropped 780 log lines");
    assert!(
        lines.len() == 41 && !done.stdout.contains("line 0") && !done.stderr.contains('\u{1b}')
    );
}

struct Stock(WasiCtx, ResourceTable);

impl WasiView for Stock {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

/// What a plugin's first system prints under `wasmtime-wasi` as it comes, on a real folder.
pub fn printed_under_stock_wasi(wasm: &[u8], root: &Path) -> Vec<String> {
    let (engine, printed) = (wasmtime::Engine::default(), MemoryOutputPipe::new(1 << 20));
    let component = Component::new(&engine, wasm).unwrap();
    let mut stock = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut stock).unwrap();
    let ty = component.component_type();
    for (import, item) in ty.imports(&engine).filter(|it| it.0.starts_with("tickwright:")) {
        let ComponentItem::ComponentInstance(items) = item.ty else { continue };
        let mut unused = stock.instance(import).unwrap();
        for (name, item) in items.exports(&engine) {
            match item.ty {
                ComponentItem::Resource(_) => {
                    unused.resource(name, ResourceType::host::<()>(), |_, _| Ok(())).unwrap()
                }
                ComponentItem::ComponentFunc(_) => {
                    unused.func_new(name, |_, _, _, _| wasmtime::bail!("it needs no host")).unwrap()
                }
                _ => {}
            }
        }
    }
    let mut wasi = WasiCtx::builder();
    wasi.stdout(printed.clone()).preopened_dir(root, "/", FsPerms::ReadOnly).unwrap();
    let mut store = wasmtime::Store::new(&engine, Stock(wasi.build(), ResourceTable::new()));
    let instance = stock.instantiate(&mut store, &component).unwrap();
    let systems = component.get_export_index(None, "tickwright:plugin/systems@1.0.0");
    let run = component.get_export_index(systems.as_ref(), "run").unwrap();
    let run = instance.get_typed_func::<(u32, u32, f32), ()>(&mut store, run).unwrap();
    run.call(&mut store, (0, 0, 0.0)).unwrap();
    String::from_utf8_lossy(&printed.contents()).lines().map(String::from).collect()
}

/// What a system logged, in a run's standard error.
pub fn logged_by(stderr: &str, system: &str) -> Vec<String> {
    let lines = stderr.lines().filter_map(|it| it.strip_suffix(&format!(" system={system}")));
    lines
        .map(|it| it.split_once("INFO ").or(it.split_once("WARN ")).unwrap().1.to_owned())
        .collect()
}

pub const TALKATIVE: &str = "limits.log_lines_per_second = 1000";

#[test]
fn a_c_program_finds_files_clocks_and_random_bytes_as_under_stock_wasi() {
    let Some(built) = try_build(&repository().join("tests/languages/c/files")) else { return };
    let (wasm, root) = (&built.plugins()["files"], tempfile::TempDir::new().unwrap());
    let shared = [
        ("assets/notes.txt", "first\nsecond\n"),
        ("assets/maps/cave", "#"),
        ("assets/maps.txt", ""),
    ];
    let own = [("assets/empty", ""), ("assets/maps/deep/pit", "o")];
    write_files(root.path(), &[&shared[..], &own].concat());
    let expected = printed_under_stock_wasi(wasm, root.path());
    assert_eq!(expected[0], "assets/notes.txt: 5 bytes, `first`, end 0");

    let dir = folder(&[], TALKATIVE);
    write_files(dir.path(), &shared);
    let carry = |file: Vec<u8>, (path, text): (&str, &str)| {
        with_section(&file, &path.replace("assets/", "tickwright.asset/"), text)
    };
    fs::write(dir.path().join("files.wasm"), own.into_iter().fold(wasm.clone(), carry)).unwrap();
    let done = tickwright(&[&"run", &dir.path(), &"--ticks", &"1"]);
    assert_eq!(logged_by(&done.stderr, "files/compare"), expected, "{}", done.stderr);
    assert_eq!(
        logged_by(&done.stderr, "files/list"),
        ["in order: . .. empty maps.txt maps notes.txt"]
    );
}

#[test]
fn an_embedder_may_tick_inside_a_runtime_of_its_own() {
    let Some(built) = try_build(&repository().join("tests/languages/c/files")) else { return };
    let mut assets = tickwright::Assets::default();
    assets.insert("notes.txt", &b"first\nsecond\n"[..]);
    let builder =
        builder(&[], "workers = 1").assets(assets).plugin("files", &built.plugins()["files"][..]);
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let outcome = runtime.block_on(async {
        builder.build().unwrap().tick().system("files/compare").unwrap().outcome
    });
    assert_eq!(outcome, Outcome::Ran);
}
