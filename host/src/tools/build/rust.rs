//! Runs cargo, and wraps the modules that it makes as components.

use std::{
    fs,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    process::Stdio,
    thread,
};

use serde::Deserialize;
use wasmparser::{Parser, Payload};

use super::{BuildError, Language, Toolchain, language::SDK_FOLDER, toolchain::TARGET};

/// Every turn of a loop checks fuel and the deadline, so longer turns than LLVM would choose for
/// wasm make small systems about a third faster.
const LOOP_FLAGS: [&str; 8] = [
    "-Cllvm-args=-force-target-max-vector-interleave=8",
    "-Cllvm-args=-force-target-num-scalar-regs=64",
    "-Cllvm-args=-force-target-num-vector-regs=64",
    "-Cllvm-args=-small-loop-cost=200",
    "-Cllvm-args=-unroll-partial-threshold=200",
    // These unroll a loop with a call in it too, as every one that emits or spawns has.
    "-Cllvm-args=-unroll-runtime",
    "-Cllvm-args=-unroll-allow-partial",
    "-Cllvm-args=-unroll-runtime-multi-exit",
];

/// Added to the project's own flags. LLVM's options are not stable, so a compiler that refuses them
/// builds without.
fn rustflags(dir: &Path, toolchain: &Toolchain) -> Vec<&'static str> {
    let mut rustc = toolchain.command("rustc");
    let probe = rustc.current_dir(dir).args(LOOP_FLAGS).args(["--print", "cfg"]).output();
    let loop_flags = probe.is_ok_and(|it| it.status.success()).then_some(LOOP_FLAGS);
    ["-Ctarget-feature=+simd128"].into_iter().chain(loop_flags.into_iter().flatten()).collect()
}

/// The part of cargo's `compiler-artifact` message that matters here.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

pub(super) fn build(
    dir: &Path,
    toolchain: &Toolchain,
    target_dir: Option<&Path>,
    log: &(dyn Fn(&str) + Sync),
) -> Result<Vec<(String, Vec<u8>)>, BuildError> {
    if fs::read_to_string(dir.join("Cargo.toml"))
        .is_ok_and(|it| it.contains(&format!("{SDK_FOLDER}/rust")))
    {
        Language::Rust.write_sdk(dir)?;
    }
    let mut cargo = toolchain.command("cargo");
    cargo.current_dir(dir).args([
        "build",
        "--release",
        "--target",
        TARGET,
        "--message-format=json-render-diagnostics",
    ]);
    cargo.arg("--config").arg(format!("target.{TARGET}.rustflags={:?}", rustflags(dir, toolchain)));
    // These are meant for the machine's own code, and would replace the flags above.
    cargo.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
    if let Some(target_dir) = target_dir {
        cargo
            .arg("--target-dir")
            .arg(std::path::absolute(target_dir).map_err(BuildError::io("find", target_dir))?);
    }
    let failed_to_run = |error: io::Error| {
        BuildError::Failed(format!("cannot run cargo: {error}; install Rust with rustup"))
    };
    let mut child = cargo
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(failed_to_run)?;

    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let artifacts: Vec<Artifact> = thread::scope(|scope| {
        scope.spawn(|| lines(stderr).for_each(|line| log(&line)));
        lines(stdout).filter_map(|line| serde_json::from_str(&line).ok()).collect()
    });
    if !child.wait().map_err(failed_to_run)?.success() {
        return Err(BuildError::Failed(BuildError::does_not_compile(dir)));
    }

    let is_wasm = |file: &&PathBuf| file.extension() == Some("wasm".as_ref());
    let modules = artifacts
        .iter()
        .filter_map(|it| Some((&it.manifest_path, it.filenames.iter().find(is_wasm)?)));
    modules.filter_map(|(manifest, module)| wrap(manifest, module).transpose()).collect()
}

fn lines(pipe: Option<impl io::Read>) -> impl Iterator<Item = String> {
    let lines =
        pipe.into_iter().flat_map(|pipe| BufReader::new(pipe).split(b'\n')).map_while(Result::ok);
    lines.map(|line| String::from_utf8_lossy(&line).trim_end().to_owned())
}

/// The package's name and component, unless the module is some dependency's and not a plugin.
fn wrap(manifest: &Path, module: &Path) -> Result<Option<(String, Vec<u8>)>, BuildError> {
    // Cargo leaves what dependencies make in `deps`, and lifts out what was asked for.
    if module.parent().and_then(Path::file_name) == Some("deps".as_ref()) {
        return Ok(None);
    }
    let text = fs::read_to_string(manifest).map_err(BuildError::io("read", manifest))?;
    let table: toml::Table = text.parse().unwrap_or_default();
    let name = table.get("package").and_then(|package| package.get("name")?.as_str());
    let name = name
        .ok_or_else(|| BuildError::Failed(format!("`{}` names no package", manifest.display())))?;

    let bytes = fs::read(module).map_err(BuildError::io("read", module))?;
    if !exports_systems(&bytes) {
        return Err(BuildError::Failed(format!(
            "`{name}` is no plugin, as it exports no systems; list them at the end of its source, as in `plugin!(first, second);`"
        )));
    }
    let encode =
        || wit_component::ComponentEncoder::default().validate(true).module(&bytes)?.encode();
    let component =
        encode().map_err(|error| BuildError::not_a_component(name, format_args!("{error:#}")))?;
    Ok(Some((name.to_owned(), component)))
}

fn exports_systems(module: &[u8]) -> bool {
    let sections = Parser::new(0).parse_all(module).filter_map(|payload| match payload {
        Ok(Payload::ExportSection(exports)) => Some(exports),
        _ => None,
    });
    sections.flatten().flatten().any(|export| export.name.starts_with("tickwright:plugin/systems"))
}
