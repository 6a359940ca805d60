//! Builds a C project with clang.

use std::{fs, path::Path, process::Command};

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};

use super::{BuildError, Log, language::SDK_FOLDER, tools, wit};
use crate::util::kit;

const OVERRIDE_VARIABLE: &str = "TICKWRIGHT_CLANG";
const CLANGS: [&str; 6] = ["clang-19", "clang", "clang-21", "clang-20", "clang-18", "clang-17"];
const TARGET: [&str; 2] = ["--target=wasm32-wasi", "-mexec-model=reactor"];
/// The three errors are what make a wrong component or an oversized constant fail to compile.
const FLAGS: [&str; 12] = [
    "-std=gnu11",
    "-O2",
    "-msimd128",
    "-mbulk-memory",
    "-mnontrapping-fptoint",
    "-Wall",
    "-Wextra",
    "-Werror=incompatible-pointer-types",
    "-Werror=constant-conversion",
    "-Werror=excess-initializers",
    "-fmacro-backtrace-limit=1",
    "-Wl,--stack-first,-z,stack-size=1048576,--strip-debug",
];

pub(super) fn build(
    dir: &Path,
    name: &str,
    out: &Path,
    log: Log<'_>,
) -> Result<Vec<u8>, BuildError> {
    let chosen = std::env::var(OVERRIDE_VARIABLE).ok().filter(|it| !it.is_empty());
    let clangs = chosen.as_deref().map_or(CLANGS.to_vec(), |clang| vec![clang]);
    // Linking nothing shows that the linker and the C library are there too.
    let probe = [&TARGET[..], &["-x", "c", "-", "-o", out.to_str().unwrap_or_default()]].concat();
    let clang = tools::find(&clangs, &probe).ok_or_else(|| BuildError::MissingTool(format!(
        "there is no clang that builds for WASI; run `sudo apt install clang-19 lld-19 wasi-libc libclang-rt-19-dev-wasm32`, or set {OVERRIDE_VARIABLE} to wasi-sdk's"
    )))?;

    // Relative and sorted, so that faults name `plugin.c` and the bytes do not depend on the folder.
    let files = fs::read_dir(dir)
        .map_err(BuildError::io("read", dir))?
        .flatten()
        .map(|it| it.file_name().to_string_lossy().into_owned());
    let mut sources: Vec<String> = files
        .filter(|it| it.ends_with(".c") && !it.starts_with('.'))
        .map(|it| if it.starts_with(['-', '@']) { format!("./{it}") } else { it })
        .collect();
    sources.sort();
    sources.extend(
        kit::files("c")
            .filter(|(path, _)| path.ends_with(".c"))
            .map(|(path, _)| format!("{SDK_FOLDER}/c/{path}")),
    );
    let mut command = Command::new(clang);
    command
        .current_dir(dir)
        .args(TARGET)
        .args(FLAGS)
        .arg(format!("-I{SDK_FOLDER}/c"))
        .args(sources)
        .arg("-o")
        .arg(out);
    let warnings = tools::run(&mut command, &format!("Compiling {name}"), log)
        .map_err(tools::explain(log, BuildError::does_not_compile(dir)))?;
    warnings.lines().for_each(log);

    let mut module = fs::read(out).map_err(BuildError::io("read", out))?;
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
    .and_then(|()| ComponentEncoder::default().validate(true).module(&module))
    .and_then(|encoder| {
        encoder
            .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
            .encode()
    })
    .map_err(|error| BuildError::not_a_component(name, format_args!("{error:#}")))
}
