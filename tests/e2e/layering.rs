//! Holds the source to the layers that `docs/architecture.md` lists.

use std::fs;

use crate::support::repository;

struct Layer {
    modules: Vec<String>,
    forbidden: Vec<String>,
}

fn quoted(cell: &str) -> Vec<String> {
    cell.split('`').skip(1).step_by(2).map(String::from).collect()
}

fn layers() -> Vec<Layer> {
    let page = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let rows = page
        .lines()
        .skip_while(|line| !line.starts_with("| Modules"))
        .skip(2)
        .take_while(|line| line.starts_with('|'));
    let layer = |row: &str| {
        let cells: Vec<&str> = row.split('|').collect();
        Layer { modules: quoted(cells[1]), forbidden: quoted(cells[3]) }
    };
    rows.map(layer).collect()
}

/// Each file's top-level module, its path, and its code without comments and unit tests.
fn sources() -> Vec<(String, String, String)> {
    let root = repository().join("host/src");
    let files = walkdir::WalkDir::new(&root)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let source = |entry: walkdir::DirEntry| {
        let path = entry.path().strip_prefix(&root).unwrap();
        let module =
            path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs").to_owned();
        let text = fs::read_to_string(entry.path()).unwrap().replace(r#"feature = "net""#, "");
        let code = text
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .lines()
            .filter(|line| !line.trim().starts_with("//"));
        (module, path.display().to_string(), code.collect::<Vec<_>>().join("\n"))
    };
    files.map(source).filter(|(module, ..)| module != "lib").collect()
}

/// The first segment of every path that starts with `crate::`, also inside braces.
fn imported_modules(code: &str) -> Vec<String> {
    let word = |text: &str| {
        text.trim_start()
            .chars()
            .take_while(|c| c.is_alphanumeric() || *c == '_')
            .collect::<String>()
    };
    let mut modules = Vec::new();
    for path in code.split("crate::").skip(1) {
        modules.push(word(path));
        let mut depth = 0;
        for (at, c) in path.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => modules.push(word(&path[at + 1..])),
                _ => {}
            }
        }
    }
    modules.retain(|module| !module.is_empty());
    modules
}

#[test]
fn the_scan_finds_nested_imports() {
    assert_eq!(
        imported_modules("use crate::{a::{B, C}, d::E,};\nfn f() { crate::g::h(x, y) }"),
        ["a", "d", "g"]
    );
}

#[test]
fn a_module_uses_only_the_layers_above_it_and_nothing_that_is_forbidden_to_it() {
    let (layers, sources) = (layers(), sources());
    let layer_of =
        |module: &str| layers.iter().position(|layer| layer.modules.iter().any(|it| it == module));
    for (module, path, code) in &sources {
        let own = layer_of(module).unwrap_or_else(|| panic!("`{module}` is in no layer"));
        // The binary is a crate of its own, so the compiler keeps it to the public API.
        for other in
            imported_modules(code).iter().filter(|&other| other != module && module != "cli")
        {
            assert!(layer_of(other).is_some_and(|theirs| theirs < own), "{path} uses `{other}`");
        }
        let outside_wasm = (module != "wasm").then_some("wasmtime");
        for word in layers[own].forbidden.iter().map(String::as_str).chain(outside_wasm) {
            let is_word = |c: char| c.is_alphanumeric() || c == '_';
            assert!(
                !code.split(|c| !is_word(c)).any(|found| found == word),
                "{path} names `{word}`"
            );
        }
    }
    for module in layers.iter().flat_map(|layer| &layer.modules) {
        assert!(sources.iter().any(|(known, ..)| known == module), "there is no module `{module}`");
    }
}
