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

use super::{
    BuildError, Language, Log, Toolchain, compiled, files,
    language::SDK_FOLDER,
    package::Code,
    toolchain::{BARE, WASI},
    tools,
};

/// Lets the crate that it names, and no other, use unstable features.
const UNSTABLE_VARIABLE: &str = "RUSTC_BOOTSTRAP";
const SDK_CRATE: &str = "tickwright_sdk";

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
    let config =
        |dir: &Path| fs::read_to_string(dir.join(".cargo/config.toml")).unwrap_or_default();
    let has_own_backend = || {
        std::path::absolute(dir)
            .is_ok_and(|it| it.ancestors().any(|it| config(it).contains("getrandom_backend")))
    };
    let for_target: &[&str] = match toolchain.target {
        // The module becomes a component later, once its lines have been read.
        WASI => &["-Clink-arg=--skip-wit-component"],
        _ if has_own_backend() => &[],
        _ => &["--cfg=getrandom_backend=\"custom\"", "--cfg=tickwright_getrandom"],
    };
    let prints = (toolchain.target == BARE && can_capture_prints(dir, toolchain))
        .then_some("--cfg=tickwright_print");
    let own =
        ["-Ctarget-feature=+simd128"].into_iter().chain(for_target.iter().copied()).chain(prints);
    own.chain(loop_flags.into_iter().flatten()).collect()
}

/// Whether the unstable function that the SDK catches `println!` with is as it expects.
fn can_capture_prints(dir: &Path, toolchain: &Toolchain) -> bool {
    const PROBE: &str = "#![feature(internal_output_capture)] pub fn probe(it: std::sync::Arc<std::sync::Mutex<Vec<u8>>>) { std::io::set_output_capture(Some(it)); }";
    let Ok(scratch) = tempfile::tempdir() else { return false };
    let source = scratch.path().join(format!("{SDK_CRATE}.rs"));
    let mut rustc = toolchain.command("rustc");
    rustc.current_dir(dir).env(UNSTABLE_VARIABLE, SDK_CRATE).args([
        "--crate-type=lib",
        "--emit=metadata",
        "--target",
        BARE,
    ]);
    rustc.args(["--crate-name", SDK_CRATE, "--out-dir"]).arg(scratch.path()).arg(&source);
    fs::write(&source, PROBE).is_ok() && tools::output(&mut rustc).is_some()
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
    log: Log<'_>,
) -> Result<Vec<(String, PathBuf, Code)>, BuildError> {
    let target = toolchain.target;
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
        target,
        "--message-format=json-render-diagnostics",
    ]);
    cargo.arg("--config").arg(format!("target.{target}.rustflags={:?}", rustflags(dir, toolchain)));
    cargo.args([
        "--config",
        "profile.release.debug='line-tables-only'",
        "--config",
        "profile.release.strip='none'",
    ]);
    if target == BARE && std::env::var(UNSTABLE_VARIABLE).as_deref() != Ok("1") {
        cargo.env(UNSTABLE_VARIABLE, SDK_CRATE);
    }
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
    let mut said = Vec::new();
    let artifacts: Vec<Artifact> = thread::scope(|scope| {
        scope.spawn(|| said.extend(lines(stderr).inspect(|line| log(line))));
        lines(stdout).filter_map(|line| serde_json::from_str(&line).ok()).collect()
    });
    if !child.wait().map_err(failed_to_run)?.success() {
        return Err(match failed_dependency(&said).filter(|_| target == BARE) {
            Some(package) => needs_wasi(package, dir, toolchain),
            None => BuildError::Failed(BuildError::does_not_compile(dir)),
        });
    }

    let is_wasm = |file: &&PathBuf| file.extension() == Some("wasm".as_ref());
    let modules = artifacts
        .iter()
        .filter_map(|it| Some((&it.manifest_path, it.filenames.iter().find(is_wasm)?)));
    modules
        .filter_map(|(manifest, module)| wrap(manifest, module, dir, toolchain).transpose())
        .collect()
}

/// A package from a registry that did not compile. Cargo shows a path beside any other.
fn failed_dependency(said: &[String]) -> Option<&str> {
    let mut failed =
        said.iter().filter_map(|it| it.split_once("could not compile `")?.1.split('`').next());
    let is_from_registry =
        |name: &&str| said.iter().any(|it| it.contains(&format!(" {name} v")) && !it.contains('('));
    failed.find(is_from_registry)
}

/// Names a package that needs a system under it, and those that bring it in.
fn needs_wasi(package: &str, dir: &Path, toolchain: &Toolchain) -> BuildError {
    let mut cargo = toolchain.command("cargo");
    cargo.current_dir(dir).args([
        "tree",
        "--target",
        BARE,
        "--edges=normal",
        "--prefix=none",
        "--invert",
        package,
    ]);
    let tree = tools::output(&mut cargo).unwrap_or_default();
    let users =
        tree.lines().skip(1).filter(|it| !it.contains('(')).filter_map(|it| it.split(' ').next());
    let users: Vec<String> = users.map(|it| format!("`{it}`")).collect();
    let through = if users.is_empty() {
        String::new()
    } else {
        format!(", which comes with {},", users.join(", "))
    };
    BuildError::Failed(format!(
        "the crate `{package}`{through} does not work on {BARE}; run `rustup target add {WASI}` and build \
         again, or use the SDK's `Random` and `Tick` in its place"
    ))
}

fn lines(pipe: Option<impl io::Read>) -> impl Iterator<Item = String> {
    let lines =
        pipe.into_iter().flat_map(|pipe| BufReader::new(pipe).split(b'\n')).map_while(Result::ok);
    lines.map(|line| String::from_utf8_lossy(&line).trim_end().to_owned())
}

/// The package's name, folder and component, unless the module is some dependency's and not a plugin.
fn wrap(
    manifest: &Path,
    module: &Path,
    dir: &Path,
    toolchain: &Toolchain,
) -> Result<Option<(String, PathBuf, Code)>, BuildError> {
    // Cargo leaves what dependencies make in `deps`, and lifts out what was asked for.
    if module.parent().and_then(Path::file_name) == Some("deps".as_ref()) {
        return Ok(None);
    }
    let text = fs::read_to_string(manifest).map_err(BuildError::io("read", manifest))?;
    let table: toml::Table = text.parse().unwrap_or_default();
    let name = table.get("package").and_then(|package| package.get("name")?.as_str());
    let name = name
        .ok_or_else(|| BuildError::Failed(format!("`{}` names no package", manifest.display())))?;

    let bytes = files::read(module)?;
    if !exports_systems(&bytes) {
        return Err(BuildError::Failed(format!(
            "`{name}` is no plugin, as it exports no systems; list them at the end of its source, as in `plugin!(first, second);`"
        )));
    }
    if compiled::imports_from(&bytes, "__wbindgen") {
        return Err(needs_wasi("wasm-bindgen", dir, toolchain));
    }
    let code = Code { inputs: dependency_files(module), ..compiled::component(&bytes, name, dir)? };
    Ok(Some((name.to_owned(), manifest.parent().unwrap_or(dir).to_owned(), code)))
}

/// The files that cargo says a module was made from, in a rule for `make`.
fn dependency_files(module: &Path) -> Vec<PathBuf> {
    let rule =
        fs::read_to_string(module.with_extension("d")).unwrap_or_default().replace("\\ ", "\0");
    rule.split_whitespace().skip(1).map(|it| it.replace('\0', " ").into()).collect()
}

fn exports_systems(module: &[u8]) -> bool {
    let sections = Parser::new(0).parse_all(module).filter_map(|payload| match payload {
        Ok(Payload::ExportSection(exports)) => Some(exports),
        _ => None,
    });
    sections.flatten().flatten().any(|export| export.name.starts_with("tickwright:plugin/systems"))
}
