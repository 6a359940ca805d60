//! The code that authors write without a thought for the sandbox, in each language.

use std::{fs, path::Path};

use tempfile::TempDir;

use crate::{
    support::*,
    wasi::{TALKATIVE, logged_by, printed_under_stock_wasi},
};

const WASI: &str = "wasm32-wasip2";
const BARE: &str = "wasm32-unknown-unknown";

/// `None` if the target is not to be had. Only rustup has the first, so even CI may lack it.
fn build_for(target: &str, project: &str, out: &Path) -> Option<Finished> {
    guest("counter");
    let libdir = finish(std::process::Command::new("rustc").args([
        "--print",
        "target-libdir",
        "--target",
        target,
    ]));
    if target == WASI && !Path::new(libdir.stdout.trim()).is_dir() {
        _ = std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("NOT RUN: `{project}` for {WASI}\n").as_bytes(),
        );
        return None;
    }
    let project = repository().join("tests/languages/rust").join(project);
    Some(finish(
        command(&[&"build", &project, &"--out", &out]).env("TICKWRIGHT_RUST_TARGET", target),
    ))
}

fn log_of(dir: &Path, seed: &str) -> String {
    fs::write(dir.join("tickwright.toml"), format!("{TALKATIVE}\nlimits.call_ms = 5000")).unwrap();
    tickwright(&[&"run", &dir, &"--ticks", &"1", &"--seed", &seed]).stderr
}

#[test]
fn rust_prints_logs_and_rolls_from_the_seed_on_both_targets() {
    for target in [WASI, BARE] {
        let dir = TempDir::new().unwrap();
        let Some(built) = build_for(target, "basics", dir.path()) else { continue };
        assert_eq!(built.status, 0, "{}", built.stderr);
        let log = log_of(dir.path(), "1");
        let said = logged_by(&log, "basics/speak");
        for part in [
            "from println",
            "from eprintln",
            "1 + 1 = 2",
            "from the prelude's log",
            "from the log crate",
            "rolled",
        ] {
            assert_contains(&said.join("\n"), part);
        }
        let again = |seed| logged_by(&log_of(dir.path(), seed), "basics/speak");
        assert!(again("1") == said && again("2") != said, "{target}");
        let clock = if target == WASI {
            "took 0ns"
        } else {
            "use `Tick`, or run `rustup target add wasm32-wasip2`"
        };
        assert_contains(&log, clock);
    }
}

#[test]
fn rust_has_files_as_under_stock_wasi_and_so_a_map_loader_uuid_and_chrono() {
    let (dir, root) =
        (TempDir::new().unwrap(), repository().join("tests/languages/rust/libraries"));
    let Some(built) = build_for(WASI, "libraries", dir.path()) else { return };
    assert_eq!(built.status, 0, "{}", built.stderr);
    let log = log_of(dir.path(), "1");
    let wasm = fs::read(dir.path().join("libraries.wasm")).unwrap();
    assert_eq!(logged_by(&log, "libraries/files"), printed_under_stock_wasi(&wasm, &root), "{log}");
    // The root folder is open too.
    assert_eq!(logged_by(&log, "libraries/hoard"), ["opened 1023"]);
    let said = logged_by(&log, "libraries/crates");
    assert_eq!(said[..2], ["a map 3 wide, of rock", "today is 2000-01-01 00:00:00 UTC"]);
    let again = |seed| logged_by(&log_of(dir.path(), seed), "libraries/crates");
    assert!(again("1") == said && again("2") != said);
}

#[test]
fn on_the_bare_target_a_crate_that_cannot_work_is_named_with_the_remedy() {
    let dir = TempDir::new().unwrap();
    for (project, named) in [("libraries", "the crate `uuid`"), ("dates", "`chrono`")] {
        let said = build_for(BARE, project, dir.path()).unwrap().stderr;
        let error = said.lines().last().unwrap();
        assert!(
            error.contains(named) && error.contains("rustup target add wasm32-wasip2"),
            "{said}"
        );
    }
}

#[test]
fn python_has_its_standard_library_packages_and_files_also_when_limited() {
    let Some(built) = try_build(&repository().join("tests/languages/python/libraries")) else {
        return;
    };
    let dir = TempDir::new().unwrap();
    built.write_to(dir.path()).unwrap();
    let open = tickwright::PluginFolder::open_with(dir.path(), None, |config| {
        config.wasm.cache_dir = Some(cache_dir());
        config.sandbox.limit_unnamed = true;
        config.limits.call_ms = 5000;
    });
    let builder = open.unwrap().host_builder().clock(tickwright::VirtualClock::default());
    let mut host = builder.verify(true).build().unwrap();
    run(&mut host, 20);
    assert_eq!(resource(&host, "libraries.result")["passed"], 15);
}

#[test]
fn javascript_has_packages_promises_that_leak_nothing_and_ids_from_the_seed() {
    let Some(built) = try_build(&repository().join("tests/languages/js/libraries")) else { return };
    let dir = TempDir::new().unwrap();
    built.write_to(dir.path()).unwrap();
    let log = log_of(dir.path(), "1");
    assert!(log.matches("passed").count() == 15 && log.contains("faults=0"), "{log}");
    let id = |seed| logged_by(&log_of(dir.path(), seed), "libraries/crypto");
    assert!(id("1") == logged_by(&log, "libraries/crypto") && id("2") != id("1"));

    let builder =
        builder(&[], "limits.call_ms = 5000").configure(|it| it.wasm.cache_dir = Some(cache_dir()));
    let mut host = builder.plugin("libraries", &built.plugins()["libraries"][..]).build().unwrap();
    run(&mut host, 500);
    // Each tick's promise holds 80 kB, so a leak would have taken 40 MB.
    assert!(host.report().system("libraries/reward").unwrap().memory < 8 << 20);
    assert_eq!(resource(&host, "libraries.rewards")["count"], 500);
}
