//! What `build` and `dev` take from a project, and what they leave alone.

use std::{fs, path::Path};

use tempfile::TempDir;

use crate::{support::*, wasi::logged_by};

const SHOWS_LOOT: &str = r#"#include <tickwright.h>
TW_SETTINGS(Tuning, (TW_U32, count));
TW_SYSTEM(go, TW_CONFIG(Tuning, tuning)) {
    tw_log(TW_INFO, "%lld bytes, count %u", (long long)tw_asset_size("loot.txt"), tuning->count);
}"#;

/// A folder with these files, or `None` on a machine that cannot build C.
fn workspace(files: &[(&str, &str)]) -> Option<TempDir> {
    try_build(&repository().join("tests/languages/c/files"))?;
    let dir = TempDir::new().unwrap();
    write_files(dir.path(), files);
    Some(dir)
}

/// Builds into `out`, and gives what it said.
#[track_caller]
fn build(dir: &TempDir, project: &str) -> String {
    let done =
        tickwright(&[&"build", &dir.path().join(project), &"--out", &dir.path().join("out")]);
    assert_eq!(done.status, 0, "{}", done.stderr);
    done.stderr
}

fn said(dir: &TempDir, system: &str) -> String {
    let done = tickwright(&[&"run", &dir.path().join("out"), &"--ticks", &"1"]);
    assert_eq!(done.status, 0, "{}", done.stderr);
    logged_by(&done.stderr, system).concat()
}

fn read(dir: &TempDir, path: &str) -> String {
    fs::read_to_string(dir.path().join(path)).unwrap()
}

fn is_quiet(said: &str) -> bool {
    !said.contains("WARN") && !said.contains("warning")
}

const TWO_MODS: [(&str, &str); 6] = [
    ("mods/red/plugin.c", SHOWS_LOOT),
    ("mods/red/assets/loot.txt", "red"),
    ("mods/red/tickwright.toml", "plugins.red.count = 1\nsandbox.limited.blue = {}"),
    ("mods/blue/plugin.c", SHOWS_LOOT),
    ("mods/blue/assets/loot.txt", "blue"),
    ("mods/blue/tickwright.toml", "plugins.blue.count = 2\ntick.rate = 5"),
];

#[test]
fn each_project_of_a_folder_carries_its_assets_and_settings_and_the_rest_is_named() {
    let Some(dir) = workspace(&TWO_MODS) else { return };
    assert_contains(&build(&dir, "mods"), "so `tick` of `");
    assert_eq!(
        [said(&dir, "red/go"), said(&dir, "blue/go")],
        ["3 bytes, count 1", "4 bytes, count 2"]
    );
    assert!(!dir.path().join("out/assets").exists());
}

#[test]
fn a_second_project_leaves_the_firsts_files_alone_and_still_has_its_own() {
    let Some(dir) = workspace(&TWO_MODS) else { return };
    assert!(is_quiet(&build(&dir, "mods/red")));
    for _ in 0..2 {
        let warnings = build(&dir, "mods/blue");
        for part in ["loot.txt` clashes", "tickwright.toml` clashes", "`tick` there is left out"] {
            assert_contains(&warnings, part);
        }
    }
    assert_eq!(
        [read(&dir, "out/assets/loot.txt"), read(&dir, "out/tickwright.toml")],
        ["red", TWO_MODS[2].1]
    );
    assert_eq!(
        [said(&dir, "red/go"), said(&dir, "blue/go")],
        ["3 bytes, count 1", "4 bytes, count 2"]
    );
}

#[test]
fn a_project_replaces_what_it_wrote_but_not_what_an_operator_has_edited() {
    let Some(dir) = workspace(&TWO_MODS[..3]) else { return };
    build(&dir, "mods/red");
    write_files(
        dir.path(),
        &[
            ("mods/red/assets/loot.txt", "crimson"),
            ("out/tickwright.toml", "plugins.red.count = 9"),
        ],
    );
    assert!(is_quiet(&build(&dir, "mods/red")));
    write_files(dir.path(), &[("mods/red/tickwright.toml", "plugins.red.count = 3")]);
    assert_contains(&build(&dir, "mods/red"), "was edited there, and is kept");
    assert_eq!(said(&dir, "red/go"), "7 bytes, count 9");
}

fn replaced(dir: &TempDir) -> Vec<Vec<u8>> {
    let all = walkdir::WalkDir::new(dir.path().join("out/.replaced")).sort_by_file_name();
    all.into_iter().flatten().filter_map(|it| fs::read(it.path()).ok()).collect()
}

#[test]
fn a_folder_from_the_first_release_is_brought_up_to_date_and_its_files_are_kept_aside() {
    let old = [("out/red.wasm", "old code"), ("out/assets/loot.txt", "old loot")];
    let Some(dir) = workspace(&[&TWO_MODS[..3], &old].concat()) else { return };
    assert_contains(&build(&dir, "mods/red"), "the old one is kept as");
    assert_eq!(said(&dir, "red/go"), "3 bytes, count 1");
    assert_eq!(replaced(&dir), [b"old loot", b"old code"]);
    assert!(is_quiet(&build(&dir, "mods/red")));
}

#[test]
fn a_mod_with_the_name_of_a_games_plugin_does_not_destroy_it() {
    let namesake = [("other/red/plugin.c", "#include <tickwright.h>\nTW_SYSTEM(go) {}")];
    let Some(dir) = workspace(&[&TWO_MODS[..], &namesake].concat()) else { return };
    build(&dir, "mods");
    let games = fs::read(dir.path().join("out/red.wasm")).unwrap();
    assert_contains(&build(&dir, "other/red"), "is not known to be this project's");
    assert!(replaced(&dir) == [games]);
}

#[test]
fn sources_in_src_are_compiled_once_and_all_that_is_left_out_is_named() {
    let system = |name: &str| {
        format!("#include <tickwright.h>\nTW_SYSTEM({name}) {{ tw_log(TW_INFO, \"ran\"); }}\n")
    };
    let main = format!("#include \"src/included.c\"\n#include \"vendor/lib.c\"\n{}", system("go"));
    let Some(dir) = workspace(&[
        ("it/plugin.c", &main),
        ("it/src/deep/extra.c", &system("extra")),
        ("it/src/included.c", &system("included")),
        ("it/vendor/lib.c", &system("vendored")),
        ("it/vendor/example.c", "int main() {"),
        ("it/extra.cpp", ""),
        ("it/tools/other/plugin.js", ""),
        ("it/tools/plugin.toml", ""),
    ]) else {
        return;
    };
    let warnings = build(&dir, "it");
    let named: Vec<&str> = warnings
        .lines()
        .filter(|it| it.starts_with("warning"))
        .map(|it| it.split('`').nth(1).unwrap())
        .collect();
    let expected = ["vendor/example.c", "extra.cpp", "tools/other/plugin.js", "tools/plugin.toml"];
    assert_eq!(
        named.iter().map(Path::new).collect::<Vec<_>>(),
        expected.map(|it| dir.path().join("it").join(it))
    );
    assert_eq!(["it/extra", "it/included", "it/vendored"].map(|it| said(&dir, it)), ["ran"; 3]);
}

#[test]
fn cpp_in_a_c_project_is_compiled_if_it_uses_the_sdk() {
    let system = |name: &str| {
        format!("#include <tickwright.h>\nTW_SYSTEM({name}) {{ tw_log(TW_INFO, \"ran\"); }}\n")
    };
    let Some(dir) =
        workspace(&[("it/plugin.c", &system("go")), ("it/extra.cpp", &system("extra"))])
    else {
        return;
    };
    if try_build(&dir.path().join("it")).is_some() {
        assert!(!build(&dir, "it").contains("warning"));
        assert_eq!(["it/go", "it/extra"].map(|it| said(&dir, it)), ["ran"; 2]);
    }
}

#[test]
#[cfg(unix)]
fn editors_locks_and_backups_are_passed_over_and_any_other_broken_link_is_named() {
    let litter = [
        "assets/loot.txt~",
        "assets/#loot.txt#",
        "assets/.loot.txt.swp",
        "assets/~$loot.xlsx",
        "src/#extra.c#",
    ];
    for manifest in [&[][..], &[("mods/red/plugin.toml", "")]] {
        let Some(dir) = workspace(&[&TWO_MODS[..2], manifest].concat()) else { return };
        let project = dir.path().join("mods/red");
        write_files(&project, &litter.map(|it| (it, "litter")));
        for lock in ["assets/.#loot.txt", ".#plugin.c"] {
            std::os::unix::fs::symlink("nowhere", project.join(lock)).unwrap();
        }
        assert!(is_quiet(&build(&dir, "mods/red")));
        let carried = tickwright(&[&"inspect", &dir.path().join("out/red.wasm"), &"--json"])
            .json_lines()
            .remove(0);
        let beside = fs::read_dir(dir.path().join("out/assets")).into_iter().flatten().count();
        assert_eq!(
            (carried["assets"].as_array().unwrap().len(), beside),
            (manifest.len(), 1 - manifest.len())
        );
        std::os::unix::fs::symlink("nowhere", project.join("assets/map.txt")).unwrap();
        assert_contains(
            &tickwright(&[&"build", &project, &"--out", &dir.path().join("out")]).stderr,
            "map.txt",
        );
    }
}

#[test]
fn dev_follows_a_file_outside_the_project_that_the_build_read() {
    let source = "#include <tickwright.h>\n#include \"../shared/word.h\"\nTW_SYSTEM(go) { tw_log(TW_INFO, WORD); }";
    let Some(dir) =
        workspace(&[("it/plugin.c", source), ("shared/word.h", "#define WORD \"apple\"")])
    else {
        return;
    };
    let mut server = Server::start(&[&"dev", &dir.path().join("it"), &"--rate", &"5"]);
    server.logged("apple");
    write_files(dir.path(), &[("shared/word.h", "#define WORD \"cherries\"")]);
    server.logged("cherries");
}

/// Edits each file in turn under `dev`, and expects the plugin to log its new word.
fn follows(files: &[(&str, &str)], edits: &[(&str, &str, &str)]) {
    let dir = TempDir::new().unwrap();
    let project = dir.path().join("it");
    write_files(&project, files);
    let Some(first) = try_build(&project) else { return };
    assert!(
        first.plugins() == try_build(&project).unwrap().plugins(),
        "the same source gave other bytes"
    );
    let mut server = Server::start(&[&"dev", &project, &"--rate", &"5"]);
    for (file, text, word) in edits {
        write_files(&project, &[(file, text)]);
        server.logged(word);
    }
}

#[test]
fn a_python_plugin_is_built_again_for_a_data_file_or_an_installed_package() {
    let source = "import tomllib\nfrom pathlib import Path\nimport metal\nfrom tickwright import log, system\n\
        LOOT = tomllib.loads((Path(__file__).parent / 'loot.toml').read_text())\n\
        @system\ndef go() -> None:\n    log.info(f\"{metal.NAME} is {LOOT['gold']}\")\n";
    let package = ".venv/lib/python3/site-packages/metal.py";
    let record = ".venv/lib/python3/site-packages/metal-2.dist-info/RECORD";
    follows(
        &[("plugin.py", source), ("loot.toml", "gold = 1"), (package, "NAME = 'gold'")],
        &[
            ("loot.toml", "gold = 22", "gold is 22"),
            (package, "NAME = 'silver'", "gold is 22"),
            (record, "", "silver is 22"),
        ],
    );
}

#[test]
fn a_javascript_plugin_is_built_again_for_a_data_file_or_an_installed_package() {
    let source = "import { system } from 'tickwright';\nimport name from 'metal';\nimport loot from './loot.json';\n\
        system('go', { run() { console.log(`${name} is ${loot.gold}`); } });";
    let package = "node_modules/metal/index.js";
    follows(
        &[
            ("plugin.js", source),
            ("loot.json", "{\"gold\": 1}"),
            (package, "module.exports = 'gold';"),
        ],
        &[
            ("loot.json", "{\"gold\": 22}", "gold is 22"),
            (package, "module.exports = 'silver';", "silver is 22"),
        ],
    );
}
