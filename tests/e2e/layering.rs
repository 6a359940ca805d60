//! Holds the source to the layers that `docs/architecture.md` lists.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use crate::support::repository;

/// A row of the page's table.
struct Part {
    layer: u32,
    /// From `host/src`, such as `data/world`.
    path: String,
    forbidden: Vec<String>,
}

struct Source {
    /// From `host/src`, without `.rs` or `/mod.rs`.
    module: String,
    /// Without comments and unit tests.
    code: String,
}

fn page() -> String {
    fs::read_to_string(repository().join("docs/architecture.md")).unwrap()
}

fn quoted(text: &str) -> Vec<String> {
    text.split('`').skip(1).step_by(2).map(String::from).collect()
}

fn parts() -> Vec<Part> {
    let page = page();
    let rows = page.lines().skip_while(|line| !line.starts_with("| Layer")).skip(2);
    let part = |row: &str| {
        let cells: Vec<&str> = row.split('|').collect();
        let layer = cells[1].trim().parse().unwrap();
        Part { layer, path: quoted(cells[2]).remove(0), forbidden: quoted(cells[4]) }
    };
    rows.take_while(|line| line.starts_with('|')).map(part).collect()
}

fn sources() -> Vec<Source> {
    let (root, mut sources) = (repository().join("host/src"), Vec::new());
    for entry in walkdir::WalkDir::new(&root).into_iter().flatten() {
        let path = entry.path().strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
        let Some(module) = path.strip_suffix("/mod.rs").or(path.strip_suffix(".rs")) else {
            continue;
        };
        let text = fs::read_to_string(entry.path()).unwrap().replace(r#"feature = "net""#, "");
        let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code: Vec<&str> = lines.filter(|line| !line.trim().starts_with("//")).collect();
        sources.push(Source { module: module.to_owned(), code: code.join("\n") });
    }
    sources
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_within(module: &str, folder: &str) -> bool {
    format!("{module}/").starts_with(&format!("{folder}/"))
}

/// Reads one path or tree of paths from the start of `text`, and adds each to `paths`.
fn read_paths(text: &mut &str, mut path: Vec<String>, paths: &mut Vec<String>) {
    loop {
        *text = text.trim_start();
        if let Some(rest) = text.strip_prefix('{') {
            *text = rest;
            while !text.trim_start().starts_with('}') {
                read_paths(text, path.clone(), paths);
                let end = text.find([',', '}']).unwrap();
                *text = text[end..].strip_prefix(',').unwrap_or(&text[end..]);
            }
            *text = &text.trim_start()[1..];
            return;
        }
        let (word, rest) = text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()));
        match word {
            "crate" => path.clear(),
            "super" => _ = path.pop(),
            "self" | "" => {}
            _ => path.push(word.to_owned()),
        }
        *text = rest.strip_prefix("::").unwrap_or(rest);
        if !rest.starts_with("::") {
            return paths.push(path.join("/"));
        }
    }
}

/// Every path in the code that starts with `crate`, `super` or `self`, as a path from `host/src`.
fn imports(Source { module, code }: &Source) -> Vec<String> {
    let (mut rest, mut paths) = (code.as_str(), Vec::new());
    let starts = ["crate::", "super::", "self::"];
    while let Some(at) = starts.iter().filter_map(|start| rest.find(start)).min() {
        let is_visibility = rest[..at].ends_with("pub(in ");
        rest = &rest[at..];
        let mut found = Vec::new();
        read_paths(&mut rest, module.split('/').map(String::from).collect(), &mut found);
        if !is_visibility {
            paths.extend(found);
        }
    }
    paths
}

#[test]
fn the_scan_resolves_nested_and_relative_paths() {
    let code = "use crate::{a::{self, B as C}, d::E,};\nuse super::f::G;\npub(in crate::x) fn h() { self::i::j(k) }";
    let source = Source { module: "x/y".to_owned(), code: code.to_owned() };
    assert_eq!(imports(&source), ["a", "a/B", "d/E", "x/f/G", "x/y/i/j"]);
}

#[test]
fn a_part_uses_only_lower_layers_and_nothing_that_is_forbidden_to_it() {
    let (parts, sources) = (parts(), sources());
    let part_of = |path: &str| parts.iter().find(|part| is_within(path, &part.path));
    for source in &sources {
        let Source { module, code } = source;
        let Some(own) = part_of(module) else {
            let is_index = module == "lib" || parts.iter().any(|it| is_within(&it.path, module));
            assert!(is_index && !code.contains("fn "), "`{module}` is in no layer");
            continue;
        };
        // The binary is a crate of its own, so the compiler keeps it to the public API.
        if own.path != "tools/cli" {
            for path in imports(source) {
                let is_allowed =
                    part_of(&path).is_some_and(|it| it.path == own.path || it.layer < own.layer);
                assert!(is_allowed, "`{module}` uses `{path}`");
            }
        }
        for word in code.split(|c| !is_word(c)) {
            let is_forbidden = own.forbidden.iter().any(|it| it == word)
                || (word == "wasmtime" && !is_within(module, "plugins/wasm"));
            assert!(!is_forbidden, "`{module}` names `{word}`");
        }
    }
    for Part { path, .. } in &parts {
        assert!(sources.iter().any(|it| is_within(&it.module, path)), "there is no `{path}`");
    }
}

#[test]
fn the_files_of_the_adapters_and_the_driver_import_in_no_circle() {
    let sources = sources();
    for folder in ["plugins", "persistence/recording", "server/driver"] {
        // An import counts for the innermost file on its path, and a folder's file uses all within.
        let files = || sources.iter().filter(|it| is_within(&it.module, folder));
        let mut uses: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for source in files() {
            let used = uses.entry(&source.module).or_default();
            for path in imports(source) {
                let on_path =
                    files().map(|it| it.module.as_str()).filter(|it| is_within(&path, it));
                used.extend(on_path.max_by_key(|it| it.len()));
            }
            let within = files().map(|it| it.module.as_str());
            used.extend(within.filter(|it| is_within(it, &source.module)));
            used.remove(source.module.as_str());
        }
        while let Some((&leaf, _)) =
            uses.iter().find(|(_, used)| used.iter().all(|it| !uses.contains_key(it)))
        {
            uses.remove(leaf);
        }
        assert!(uses.is_empty(), "there is a circle among {uses:#?}");
    }
}

#[test]
fn every_file_that_the_page_names_is_there() {
    let files: Vec<String> =
        quoted(&page().replace("```", "")).into_iter().filter(|it| it.ends_with(".rs")).collect();
    assert!(files.len() > 20);
    for file in files {
        let is_there =
            ["host/src", "."].iter().any(|it| repository().join(it).join(&file).is_file());
        assert!(is_there, "there is no `{file}`");
    }
}
