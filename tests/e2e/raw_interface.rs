//! Plugins from toolchains that know nothing of Tickwright.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;
use tickwright::FaultKind;

use crate::support::*;

/// It outlasts a run of the tests, so that each tool is installed once.
fn tools_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("stock-tools")
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let done = finish(command);
    assert_eq!(done.status, 0, "{command:?}: {}{}", done.stdout, done.stderr);
    done.stdout
}

fn shell(dir: &Path, script: &str) -> String {
    let own =
        [tools_dir().join("bin"), Path::new(env!("CARGO_BIN_EXE_tickwright")).with_file_name("")];
    let path = env::var_os("PATH").unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(dir);
    shell.env("PATH", env::join_paths(own.into_iter().chain(env::split_paths(&path))).unwrap());
    shell.env("CARGO_INSTALL_ROOT", tools_dir()).env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0");
    succeed(shell.env_remove("CARGO_TARGET_DIR"))
}

/// Follows `docs/interface.md`, with its own commands and code.
#[test]
#[cfg(unix)]
fn the_page_leads_from_nothing_to_a_system_in_go_whose_memory_stays_flat() {
    if Command::new("go").arg("version").output().is_err() {
        return report_missing("there is no Go");
    }
    let (dir, commands) = (TempDir::new().unwrap(), blocks("interface.md", "sh"));
    let (project, file) = (dir.path().join("drift"), "export_tickwright_plugin_systems/systems.go");
    let (compile, last) = commands[1].trim_end().rsplit_once('\n').unwrap();
    let source = &blocks("interface.md", "go")[0];
    shell(dir.path(), &commands[0]);
    write_files(&project, &[(file, source)]);
    // The generator's crate holds the one module that the bindings need, so Go needs no network.
    let module = r#"$(ls -d "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/wit-bindgen-go-0.62.0/src/pkg | head -n 1)"#;
    shell(
        &project,
        &format!("go mod edit -replace \"go.bytecodealliance.org/pkg={module}\"\n{compile}"),
    );
    assert_eq!(
        shell(&project, &format!("gofmt -d {file}\nGOOS=wasip1 GOARCH=wasm go vet {file}")),
        ""
    );

    let mut host = host_of(&project, "limits.call_ms = 5000").unwrap();
    assert_memory_is_flat(&mut host);
    assert!(
        column(&host, "drift.position", "x").iter().filter(|x| x.as_f64() > Some(1.0)).count() > 90
    );

    assert_eq!(last, "tickwright dev .");
    let mut server = Server::launch(command(&[&"dev", &"."]).current_dir(&project));
    server.logged("100 entities are moving");
    write_files(
        &project,
        &[(
            file,
            &source.replace(
                "fmt.Println(rows,",
                "panic(fmt.Sprint(\"none of \", rows)); fmt.Println(",
            ),
        )],
    );
    shell(&project, compile);
    assert_eq!(server.next("loaded")["generation"], 2);
    assert_contains(&server.next("fault").to_string(), "panic: none of 100");
}

#[test]
fn the_output_of_jco_runs_as_it_is_and_its_fetch_is_a_fault() {
    if Command::new("npm").arg("--version").output().is_err() {
        return report_missing("there is no npm");
    }
    let jco = tools_dir().join("node_modules/.bin/jco");
    if !jco.exists() {
        let mut npm = Command::new("npm");
        npm.args([
            "install",
            "--no-audit",
            "--no-fund",
            "@bytecodealliance/jco@1.42.0",
            "--prefix",
        ]);
        succeed(npm.arg(tools_dir()));
    }
    let dir = TempDir::new().unwrap();
    assert_eq!(tickwright(&[&"wit", &"--out", &dir.path().join("wit")]).status, 0);
    let mut componentize = Command::new(jco);
    componentize.arg("componentize").arg(repository().join("tests/languages/jco/stock.js"));
    componentize.args(["--wit", "wit", "--world-name", "plugin", "--out", "stock.wasm"]);
    succeed(componentize.current_dir(dir.path()));

    let wasm = fs::read(dir.path().join("stock.wasm")).unwrap();
    let mut host = builder(&[], "limits.call_ms = 5000").plugin("stock", wasm).build().unwrap();
    run(&mut host, 20);
    assert_eq!(resource(&host, "stock.count")["runs"], 20);
    let fault = next_fault(&mut host);
    assert!(fault.kind == FaultKind::Access && fault.message.contains("wasi:http"), "{fault}");
}

#[test]
fn a_file_that_needs_a_feature_which_is_off_is_told_which() {
    let refused = |items| refusal(builder(&[], "").plugin("odd", text_guest(items, "")));
    for (items, feature) in [
        ("(tag $oops) (func (throw $oops))", "off: exception handling; compile it without"),
        (
            "(func (block (result exnref) (try_table (catch_all_ref 0)) (unreachable)) (drop))",
            "off: exception handling;",
        ),
        ("(tag $oops) (func try catch $oops end)", "legacy exception handling"),
        ("(memory 1 1 shared)", "off: threads and atomics;"),
        (
            "(type $box (struct)) (func (drop (struct.new $box)))",
            "off: garbage-collected references;",
        ),
        ("(memory 1 (pagesize 1))", "off: `custom-page-sizes`;"),
        (
            "(memory 1 1 shared) (global externref (ref.null extern))",
            "threads and atomics, and garbage-collected",
        ),
        ("(func (i32.const 1))", "the file is damaged"),
    ] {
        assert_contains(&refused(items), feature);
    }
    let streams = wat::parse_str("(component (component (type (stream u8))))").unwrap();
    let streaming =
        builder(&[], "").plugin("odd", [&text_guest("", "")[..], &streams[8..]].concat());
    assert_contains(&refusal(streaming), "off: the component model's async;");

    let wide = "(i64.mul_wide_u (i64.const -1) (i64.const 2)) (if (i64.ne (i64.const 1)) (then unreachable)) (drop)";
    run(&mut builder(&[], "").plugin("odd", text_guest("", wide)).build().unwrap(), 1);
}

#[test]
fn a_compilers_own_file_gets_its_manifest_and_a_bad_one_is_named() {
    let dir = TempDir::new().unwrap();
    let (project, out) = (dir.path().join("it"), dir.path().join("out"));
    write_files(&project, &[("plugin.toml", "version = '1.2.3'"), ("assets/loot.txt", "gold")]);
    let build = |bytes: &[u8]| {
        fs::write(project.join("plugin.wasm"), bytes).unwrap();
        tickwright(&[&"build", &project, &"--out", &out])
    };
    assert_eq!(build(&text_guest("", "")).status, 0);
    let shown = tickwright(&[&"inspect", &out.join("it.wasm")]).stdout;
    assert!(shown.contains("1.2.3") && shown.contains("loot.txt"), "{shown}");

    for (bytes, complaint) in [
        (fs::read(out.join("it.wasm")).unwrap(), "has made it already"),
        (text_guest("", "")[..100].to_vec(), "is not whole WebAssembly"),
        (Vec::new(), "is not whole WebAssembly"),
        (wat::parse_str("(module)").unwrap(), "cannot become a component"),
    ] {
        assert_contains(build(&bytes).error(), complaint);
    }
}
