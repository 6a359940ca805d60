//! Builds a C project with clang.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use wit_component::{StringEncoding, embed_component_metadata};

use super::{
    BuildError, Log, compiled, files,
    language::SDK_FOLDER,
    package::{ASSETS_FOLDER, Code},
    tools, wit,
};
use crate::util::kit;

const OVERRIDE_VARIABLE: &str = "TICKWRIGHT_CLANG";
const CLANGS: [&str; 6] = ["clang-19", "clang", "clang-21", "clang-20", "clang-18", "clang-17"];
const TARGET: [&str; 2] = ["--target=wasm32-wasi", "-mexec-model=reactor"];
/// The three errors are what make a wrong component or an oversized constant fail to compile.
const FLAGS: [&str; 13] = [
    "-std=gnu11",
    "-O2",
    "-msimd128",
    "-mbulk-memory",
    "-mnontrapping-fptoint",
    "-gline-tables-only",
    "-Wall",
    "-Wextra",
    "-Werror=incompatible-pointer-types",
    "-Werror=constant-conversion",
    "-Werror=excess-initializers",
    "-fmacro-backtrace-limit=1",
    "-Wl,--stack-first,-z,stack-size=1048576",
];

pub(super) fn build(dir: &Path, name: &str, log: Log<'_>) -> Result<Code, BuildError> {
    let scratch = tempfile::tempdir().map_err(BuildError::io("write to", &std::env::temp_dir()))?;
    let out = &scratch.path().join("plugin.wasm");
    let chosen = std::env::var(OVERRIDE_VARIABLE).ok().filter(|it| !it.is_empty());
    let clangs = chosen.as_deref().map_or(CLANGS.to_vec(), |clang| vec![clang]);
    // Linking nothing shows that the linker and the C library are there too.
    let probe = [&TARGET[..], &["-x", "c", "-", "-o", out.to_str().unwrap_or_default()]].concat();
    let clang = tools::find(&clangs, &probe).ok_or_else(|| BuildError::MissingTool(format!(
        "there is no clang that builds for WASI; run `sudo apt install clang-19 lld-19 wasi-libc libclang-rt-19-dev-wasm32`, or set {OVERRIDE_VARIABLE} to wasi-sdk's"
    )))?;

    let clang = || {
        let mut command = Command::new(clang);
        command.current_dir(dir).arg(TARGET[0]).args(FLAGS).arg(format!("-I{SDK_FOLDER}/c"));
        command
    };
    let (mut sources, inputs) = sources(dir, clang(), log);
    sources.extend(
        kit::files("c")
            .filter(|(path, _)| path.ends_with(".c"))
            .map(|(path, _)| format!("{SDK_FOLDER}/c/{path}")),
    );
    let mut command = clang();
    command.arg(TARGET[1]).args(sources).arg("-o").arg(out);
    let warnings = tools::run(&mut command, &format!("Compiling {name}"), log)
        .map_err(tools::explain(log, BuildError::does_not_compile(dir)))?;
    warnings.stderr.lines().for_each(log);

    let mut module = files::read(out)?;
    let mut resolve = wit_parser::Resolve::default();
    let world = resolve
        .push_str("plugin.wit", wit())
        .ok()
        .and_then(|package| resolve.select_world(&[package], Some("plugin")).ok());
    embed_component_metadata(
        &mut module,
        &resolve,
        world.expect("the package is valid"),
        StringEncoding::UTF8,
    )
    .map_err(|error| BuildError::not_a_component(name, format_args!("{error:#}")))?;
    Ok(Code { inputs, ..compiled::component(&module, name, dir)? })
}

/// The files to compile, and all that they include. They are relative and sorted, so that faults name
/// `plugin.c` and the bytes do not depend on the folder.
///
/// A library that is copied into a project brings examples and tests, so only `src` is searched.
fn sources(dir: &Path, mut clang: Command, log: Log<'_>) -> (Vec<String>, Vec<PathBuf>) {
    let is_source = |it: &PathBuf| {
        ["c", "cc", "cpp", "cxx"].iter().any(|ending| it.extension() == Some(ending.as_ref()))
    };
    let all = files::authored(dir).filter(is_source).map(|it| files::relative(&it, dir));
    let (mut sources, others): (Vec<_>, Vec<_>) = all
        .filter(|it| !Path::new(it).starts_with(ASSETS_FOLDER))
        .partition(|it| it.ends_with(".c") && (!it.contains('/') || it.starts_with("src/")));
    for source in sources.iter_mut().filter(|it| it.starts_with(['-', '@'])) {
        source.insert_str(0, "./");
    }
    // `-H` names each included file after some dots. What fails here is reported by the build itself.
    let listing =
        clang.args(["-M", "-H"]).args(&sources).output().map(|it| it.stderr).unwrap_or_default();
    let listing = String::from_utf8_lossy(&listing);
    let lines = listing
        .lines()
        .filter_map(|it| it.strip_prefix('.')?.trim_start_matches('.').strip_prefix(' '));
    let mut included: Vec<PathBuf> =
        lines.filter_map(|it| fs::canonicalize(dir.join(it)).ok()).collect();
    included.sort();
    included.dedup();
    let is_included =
        |file: &str| fs::canonicalize(dir.join(file)).is_ok_and(|it| included.contains(&it));
    sources.retain(|it| !(it.starts_with("src/") && is_included(it)));
    for file in others.iter().filter(|it| !is_included(it)) {
        let remedy = if file.ends_with(".c") {
            "move it into `src/`, or include it"
        } else {
            "this SDK builds only C"
        };
        log(&format!("warning: `{}` is left out; {remedy}", dir.join(file).display()));
    }
    (sources, included)
}
