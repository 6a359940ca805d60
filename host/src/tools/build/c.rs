//! Builds a C or C++ project with clang.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    BuildError, Language, Log,
    clang::{Clang, Unit},
    compiled, files,
    language::SDK_FOLDER,
    package::{ASSETS_FOLDER, Code},
    tools, wit,
};
use crate::util::kit;

/// The three errors are what make a wrong component or an oversized constant fail to compile.
const FLAGS: [&str; 6] = [
    "-Wall",
    "-Wextra",
    "-Werror=incompatible-pointer-types",
    "-Werror=constant-conversion",
    "-Werror=excess-initializers",
    "-fmacro-backtrace-limit=1",
];
const C_FLAGS: [&str; 1] = ["-std=gnu11"];
/// WASI's C++ library is built without exceptions.
const CPP_FLAGS: [&str; 2] = ["-std=gnu++20", "-fno-exceptions"];
const CPP_ENDINGS: [&str; 3] = [".cc", ".cpp", ".cxx"];

fn is_cpp(source: &str) -> bool {
    CPP_ENDINGS.iter().any(|ending| source.ends_with(ending))
}

fn unit(source: String) -> Unit {
    let own = if is_cpp(&source) { &CPP_FLAGS[..] } else { &C_FLAGS };
    let flags = FLAGS.iter().chain(own).map(|it| it.to_string());
    Unit { source, flags: flags.chain([format!("-I{SDK_FOLDER}/c")]).collect() }
}

pub(super) fn build(
    language: Language,
    dir: &Path,
    name: &str,
    log: Log<'_>,
) -> Result<Code, BuildError> {
    let (candidates, others) = candidates(language, dir);
    let clang = Clang::find(candidates.iter().any(|it| is_cpp(it)))?;
    let (sources, inputs) = choose_sources(&clang, dir, candidates, &others, log);
    let mut units: Vec<Unit> = sources.into_iter().map(unit).collect();
    for unit in &mut units {
        unit.flags.push("-gline-tables-only".to_owned());
    }

    let (sdk, scratch) = (sdk_objects(&clang, log)?, tools::scratch_dir()?);
    let module = tools::announced(&format!("Compiling {name}"), log, || {
        clang.compile(&units, dir, scratch.path())?.lines().for_each(log);
        clang.link(Clang::objects(scratch.path(), units.len()).chain(sdk), &[], scratch.path())
    });
    let mut module = module.map_err(tools::explain(log, BuildError::does_not_compile(dir)))?;
    compiled::embed_world(&mut module, wit(), name)?;
    Ok(Code { inputs, ..compiled::component(&module, name, dir)? })
}

/// The SDK's own sources are the same in every project, so they are compiled once.
fn sdk_objects(clang: &Clang, log: Log<'_>) -> Result<Vec<PathBuf>, BuildError> {
    let sources = kit::files("c").map(|it| it.0).filter(|path| path.ends_with(".c"));
    let units: Vec<Unit> = sources.map(|path| unit(format!("{SDK_FOLDER}/c/{path}"))).collect();
    let name = tools::hashed_name("c-sdk", &["c"], clang.version().as_bytes());
    let dir = tools::made_from_kits(&name, &["c"], |scratch, out| {
        let failed = "this clang cannot compile the SDK; see the errors above, and try clang 19";
        tools::announced("Preparing the C SDK, once", log, || clang.compile(&units, scratch, out))
            .map(drop)
            .map_err(tools::explain(log, failed.to_owned()))
    })?;
    Ok(Clang::objects(&dir, units.len()).collect())
}

/// The sources that may be compiled, and the others. They are relative and sorted, so that faults name
/// `plugin.c` and the bytes do not depend on the folder.
///
/// A library that is copied into a project brings examples and tests, so only `src` is searched. A C
/// project may have C++ for other ends, so that is compiled only if some of it uses the SDK.
fn candidates(language: Language, dir: &Path) -> (Vec<String>, Vec<String>) {
    let all = files::authored(dir).map(|it| files::relative(&it, dir));
    let (mut sources, mut others): (Vec<_>, Vec<_>) = all
        .filter(|it| {
            (it.ends_with(".c") || is_cpp(it)) && !Path::new(it).starts_with(ASSETS_FOLDER)
        })
        .partition(|it| !it.contains('/') || it.starts_with("src/"));
    let uses_sdk = |source: &String| {
        let text = fs::read(dir.join(source)).unwrap_or_default();
        is_cpp(source) && String::from_utf8_lossy(&text).contains("tickwright.h")
    };
    if language == Language::C && !sources.iter().any(uses_sdk) {
        others.extend(sources.extract_if(.., |it| is_cpp(it)));
    }
    for source in sources.iter_mut().filter(|it| it.starts_with(['-', '@'])) {
        source.insert_str(0, "./");
    }
    (sources, others)
}

/// The sources that no other includes, and all files that they include.
fn choose_sources(
    clang: &Clang,
    dir: &Path,
    mut sources: Vec<String>,
    others: &[String],
    log: Log<'_>,
) -> (Vec<String>, Vec<PathBuf>) {
    let mut included: Vec<PathBuf> =
        sources.iter().flat_map(|it| includes(clang, dir, &unit(it.clone()))).collect();
    included.sort();
    included.dedup();
    let is_included =
        |file: &str| fs::canonicalize(dir.join(file)).is_ok_and(|it| included.contains(&it));
    sources.retain(|it| !(it.starts_with("src/") && is_included(it)));
    for file in others.iter().filter(|it| !is_included(it)) {
        let remedy = if file.contains('/') && !file.starts_with("src/") {
            "move it into `src/`, or include it"
        } else {
            "to build C++ in a C project, include <tickwright.h> in it"
        };
        log(&format!("warning: `{}` is left out; {remedy}", dir.join(file).display()));
    }
    (sources, included)
}

/// What fails here is reported by the build itself.
fn includes(clang: &Clang, dir: &Path, Unit { source, flags }: &Unit) -> Vec<PathBuf> {
    // `-H` names each included file after some dots.
    let output = clang.command().current_dir(dir).args(flags).args(["-M", "-H", source]).output();
    let listing = output.map(|it| it.stderr).unwrap_or_default();
    let listing = String::from_utf8_lossy(&listing);
    let paths = listing
        .lines()
        .filter_map(|it| it.strip_prefix('.')?.trim_start_matches('.').strip_prefix(' '));
    paths.filter_map(|it| fs::canonicalize(dir.join(it)).ok()).collect()
}
